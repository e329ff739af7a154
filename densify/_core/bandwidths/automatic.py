"""The `auto` bandwidth of one column."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats
from densify._core.bandwidths import preparation, rules
from densify._core.bandwidths.preparation import FLOOR_IN_STEPS, FrequencyTable, Interval
from densify._core.bandwidths.univariate import REACH, PairDistances, blended, sheather_jones

LONE_PILES = 2  # such as a floor and a cap; they are features, where more would be a texture
CREDIBLE_RATIO = 2  # Rounding explains a count of up to this many times its neighbour's.
TALLEST_PILES = 60  # enough to show how far apart piles stand
STANDARD_ERRORS = 2
# Keeping a frequency adds its noise to the error, and dropping it adds its power less the noise.
WORTH_KEEPING = 2

VISIBLE = 1 / 20  # of the highest peak
UNSEEN = 1e-3
PEAK_STANDARD_ERRORS = 5  # from a dip to a peak; each of the two is an extreme of its own noise
MOST_FALSE_PEAKS = 5
WIDENING = 1.1

FEWEST_ROWS_TO_SEARCH = 8
FEW_TIES = 1.05  # rows at a row's value, on average; so few move no bandwidth
LEAST_AT_A_CLIFF = 1 / 3  # of Silverman's bandwidth
LONE_PILE_LEAVES = 0.98  # of the rows; cutting off less than the rest is no sign of one


@dataclass(frozen=True)
class Piles:
    """How the weight of each value compares with that of the values one rounding step away."""

    tally: FrequencyTable
    step: float

    def without_lone_piles(self) -> "Piles":
        """Cuts the tallest few down to the next, so that they do not choose h for the rest."""
        counts = self.tally.counts
        next_tallest = np.sort(counts)[-min(LONE_PILES + 1, len(counts))]
        beside = np.maximum(*self._beside(counts))
        credible = np.maximum(next_tallest, 1 + CREDIBLE_RATIO * beside)
        return Piles(self.tally.thinned_to(np.minimum(counts, credible)), self.step)

    @cached_property
    def dispersion(self) -> float:
        """Σ(a − 2b + c)²/6 over successive steps, against what chance gives. Rounding gives 1.

        Where every row comes in k copies it is k: the factor by which piles multiply the noise.
        """
        weights = self.tally.weights
        before, after = self._beside(weights)
        two_apart = before @ after + (weights[:-1] * weights[1:])[self._steps_between == 2].sum()
        total = 6 * weights @ weights - 8 * weights @ after + 2 * two_apart
        # A density may start with a jump, so the differences that reach past an end are left out.
        for end, inner in ((weights[0], after[0]), (weights[-1], before[-1])):
            total -= end**2 + (inner - 2 * end) ** 2
        return float(total / 6 / self.tally.squares.sum())

    @property
    def are_present(self) -> bool:
        """Whether the dispersion is beyond chance. Over m steps, its standard error is 2/√m."""
        shares = self.tally.weights / self.tally.weights.sum()
        return self.dispersion > 1 + STANDARD_ERRORS * 2 * math.sqrt(shares @ shares)

    def spacing(self) -> float:
        """The typical distance from a pile to the nearest value that is at least half as tall."""
        values, weights = self.tally.values, self.tally.weights
        beside = np.mean(self._beside(weights), axis=0)
        excess = weights * (weights - beside) - self.tally.squares
        tallest = np.argsort(-excess, kind="stable")[:TALLEST_PILES]
        tallest = tallest[excess[tallest] > 0]
        if not len(tallest):
            return 0.0
        distances = np.empty(len(tallest))
        for number, pile in enumerate(tallest):
            away = np.abs(values[weights >= weights[pile] / 2] - values[pile])
            distances[number] = away.min(initial=math.inf, where=away > 0)
        median = np.quantile(distances, 0.5, weights=excess[tallest], method="inverted_cdf")
        return float(median)

    def _beside(self, amounts: Floats) -> tuple[Floats, Floats]:
        """For each value, the amounts one step below and one step above it, which may be 0."""
        adjacent = self._steps_between == 1
        return np.r_[0, np.where(adjacent, amounts[:-1], 0)], np.r_[
            np.where(adjacent, amounts[1:], 0), 0
        ]

    @cached_property
    def _steps_between(self) -> Floats:
        return np.asarray(np.rint(np.diff(self.tally.values) / self.step))


def smoothing_piles_away(
    pairs: PairDistances, dispersion: float, least: float, most: float
) -> float:
    """The h with the least squared error, if all detail that is lost among the piles is noise.

    The sample's spectrum is cut off where it sinks to the piles' level, as Chiu (1992) cuts it off
    at the level of plain noise. Power beyond the cut is error, however strong it is.
    """
    power, frequencies = pairs.power, pairs.frequencies
    cut = int(np.argmax(np.cumsum(power - WORTH_KEEPING * dispersion))) + 1
    while cut + 1 < len(power) and power[cut + 1] < power[cut]:
        cut += 1  # on to the foot of the slope
    signal = np.zeros(len(power))
    signal[:cut] = power[:cut] - _noise_level(power[cut : 2 * cut + 1], dispersion)
    candidates = np.geomspace(least, most, 81)
    errors = []
    for h in candidates:
        passed = np.searchsorted(frequencies, REACH / h)
        gain = np.exp(-((frequencies[:passed] * h) ** 2) / 2)
        errors.append(power[:passed] @ gain**2 - 2 * signal[:passed] @ gain)
    return float(candidates[np.argmin(errors)])


def _noise_level(power: Floats, dispersion: float) -> float:
    """Regular heaps are quiet between their harmonics, and irregular ones are loud everywhere."""
    if not len(power):
        return dispersion
    mean = float(np.median(power)) / math.log(2)  # as the power of noise is exponential
    return min(max(mean, 1), dispersion)


def without_false_peaks(pairs: PairDistances, h: float, most: float, dispersion: float) -> float:
    """h, widened as far as `most` until the estimate has few false peaks."""
    while h < most and _false_peaks(pairs, h, dispersion) > MOST_FALSE_PEAKS:
        h = min(WIDENING * h, most)
    return h


def _false_peaks(pairs: PairDistances, h: float, dispersion: float) -> float:
    heights = pairs.estimate(h)
    heights[heights < UNSEEN * heights.max()] = 0  # so that empty stretches have no turns
    heights = np.roll(heights, -int(heights.argmin()))
    rising = np.diff(heights) > 0
    turns = heights[np.r_[True, rising[1:] != rising[:-1], True]]
    visible = VISIBLE * float(turns.max())
    # p̂ has the variance p/(2√π n h), so that of √p̂ is the same everywhere.
    root_error = math.sqrt(dispersion / (2 * math.sqrt(math.pi) * pairs.n * h)) / 2
    seen = _peaks(turns, visible, 0)
    return (seen - _peaks(turns, visible, PEAK_STANDARD_ERRORS * root_error)) / pairs.sheets


def _peaks(turns: Floats, least_change: float, least_root_change: float) -> int:
    """How often the heights rise by enough, and then fall by enough."""
    heights = turns.tolist()
    peaks, extreme, climbing = 0, heights[0], False
    for height in [*heights, heights[0]]:
        if (height > extreme) == climbing:
            extreme = height
        elif (
            abs(height - extreme) >= least_change
            and abs(math.sqrt(height) - math.sqrt(extreme)) >= least_root_change
        ):
            if climbing:
                peaks += 1
            extreme, climbing = height, not climbing
    return peaks


@dataclass(frozen=True)
class ColumnSurvey:
    """What ties say about a column."""

    tally: FrequencyTable  # with its lone piles cut down
    floor: float  # the least h that its rounding supports
    piles: Piles | None  # None if rounding explains the ties that are left
    thinned: bool  # whether there was a lone pile

    @classmethod
    def of(cls, tally: FrequencyTable) -> "ColumnSurvey":
        """Surveys a column that is not constant."""
        if np.average(tally.counts, weights=tally.counts) < FEW_TIES:
            return cls(tally, 0.0, None, thinned=False)
        step = preparation.regular_step(tally.values)
        piles = Piles(tally, step or float(np.diff(tally.values).min())).without_lone_piles()
        thinned = bool(piles.tally.counts.sum() < LONE_PILE_LEAVES * tally.counts.sum())
        return cls(
            piles.tally, FLOOR_IN_STEPS * step, piles if piles.are_present else None, thinned
        )


def automatic(survey: ColumnSurvey, interval: Interval) -> float:
    """Blends cross-validation with Sheather–Jones, unless piles would mislead it."""
    tally, n = survey.tally, survey.tally.size
    spread, detail = preparation.scales(tally.values, tally.spread())
    silverman = rules.SILVERMANS_FACTOR * spread * float(n**-0.2)
    if n < FEWEST_ROWS_TO_SEARCH:
        return max(silverman, survey.floor)
    least, most = preparation.search_range(spread, detail, survey.floor, float(n**-0.2))
    pairs = PairDistances.of(tally, least, most, interval)
    plug_in = sheather_jones(pairs, spread, least, most)
    if survey.piles is None:
        # With many rows, cross-validation can see the ripple of rounding until it is below 1/n.
        unseen = survey.floor / FLOOR_IN_STEPS * math.sqrt(math.log(n) / 2) / math.pi
        h = blended(pairs, plug_in, max(least, min(unseen, plug_in)), most)
    else:
        h = smoothing_piles_away(pairs, survey.piles.dispersion, least, most)
        # A few tall piles drown nearly all detail, but hiding them takes only their spacing.
        h = max(plug_in, min(h, max(silverman, FLOOR_IN_STEPS * survey.piles.spacing())))
    if not interval.wraps and ends_in_a_cliff(tally):
        h = max(h, plug_in, LEAST_AT_A_CLIFF * silverman)
    dispersion = 1.0 if survey.piles is None else survey.piles.dispersion
    return without_false_peaks(pairs, h, most, dispersion)


def ends_in_a_cliff(tally: FrequencyTable) -> bool:
    """Whether the √n rows at either end lie closer together than most such runs do.

    The squared error at a jump or a pole outweighs that of all the rest, which is left as noise.
    """
    runs = math.isqrt(int(tally.size))
    totals = np.cumsum(tally.weights)
    lengths = np.diff(np.interp(np.linspace(0, totals[-1], runs + 1), totals, tally.values))
    return bool(min(lengths[0], lengths[-1]) <= np.median(lengths))
