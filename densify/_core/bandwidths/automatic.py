"""The `auto` bandwidth of one column: cross-validation, shrunk towards Sheather–Jones.

Three things mislead cross-validation on real data, and each has a guard:

- Heaping: values that more rows share than rounding explains, such as answers on round numbers,
  zeros and caps. Cross-validation takes each heap for a peak, and draws a comb.
- A jump at the end of the range, whose squared error outweighs that of all the rest.
- One sharp peak, which does the same, and leaves the rest a row of spurious modes.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats
from densify._core.bandwidths import preparation, rules
from densify._core.bandwidths.preparation import FLOOR_IN_STEPS, FrequencyTable, Interval
from densify._core.bandwidths.univariate import (
    REACH,
    PairDistances,
    sheather_jones,
    shrunk_least_squares,
)

MOST_POINT_MASSES = 2  # such as a floor and a cap; more would be heaping
CREDIBLE_RATIO = 2  # Rounding explains a count of up to this many times its neighbour's.
TALLEST_HEAPS = 60  # enough to show how far apart heaps stand
STANDARD_ERRORS = 2
# Keeping a frequency adds its noise to the error, and dropping it adds its power less the noise.
WORTH_KEEPING = 2

VISIBLE = 1 / 20  # of the highest peak
UNSEEN = 1e-3
PEAK_STANDARD_ERRORS = 5  # from a dip to a peak; each of the two is an extreme of its own noise
MOST_SPURIOUS_MODES = 5
WIDENING = 1.1

FEWEST_ROWS_TO_SEARCH = 8
FEW_TIES = 1.05  # rows at a row's value, on average; so few move no bandwidth
LEAST_AT_A_JUMP = 1 / 3  # of Silverman's bandwidth
POINT_MASS_LEAVES = 0.98  # of the rows, at most, when it is cut down


@dataclass(frozen=True)
class Heaps:
    """How the weight of each value compares with that of the values one rounding step away."""

    table: FrequencyTable
    step: float

    def without_point_masses(self) -> "Heaps":
        """Cuts the tallest few down to the next, so that they do not choose h for the rest."""
        counts = self.table.counts
        next_tallest = np.sort(counts)[-min(MOST_POINT_MASSES + 1, len(counts))]
        beside = np.maximum(*self._beside(counts))
        credible = np.maximum(next_tallest, 1 + CREDIBLE_RATIO * beside)
        return Heaps(self.table.thinned_to(np.minimum(counts, credible)), self.step)

    @cached_property
    def dispersion(self) -> float:
        """Σ(a − 2b + c)²/6 over successive steps, against what chance gives. Rounding gives 1.

        Where every row is repeated k times it is k: the factor by which heaps multiply the noise.
        """
        weights = self.table.weights
        before, after = self._beside(weights)
        two_apart = before @ after + (weights[:-1] * weights[1:])[self._steps_between == 2].sum()
        total = 6 * weights @ weights - 8 * weights @ after + 2 * two_apart
        # A density may start with a jump, so the differences that reach past an end are left out.
        for end, inner in ((weights[0], after[0]), (weights[-1], before[-1])):
            total -= end**2 + (inner - 2 * end) ** 2
        return float(total / 6 / self.table.squares.sum())

    @property
    def are_present(self) -> bool:
        """Whether the dispersion is beyond chance. Over m steps, its standard error is 2/√m."""
        shares = self.table.weights / self.table.weights.sum()
        return self.dispersion > 1 + STANDARD_ERRORS * 2 * math.sqrt(shares @ shares)

    def spacing(self) -> float:
        """The typical distance from a heap to the nearest value that is at least half as tall."""
        values, weights = self.table.values, self.table.weights
        beside = np.mean(self._beside(weights), axis=0)
        excess = weights * (weights - beside) - self.table.squares
        tallest = np.argsort(-excess, kind="stable")[:TALLEST_HEAPS]
        tallest = tallest[excess[tallest] > 0]
        if not len(tallest):
            return 0.0
        distances = np.empty(len(tallest))
        for number, heap in enumerate(tallest):
            away = np.abs(values[weights >= weights[heap] / 2] - values[heap])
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
        return np.asarray(np.rint(np.diff(self.table.values) / self.step))


def smoothing_heaps_away(
    pairs: PairDistances, dispersion: float, least: float, most: float
) -> float:
    """The h with the least squared error, if all detail that is lost among the heaps is noise.

    The sample's spectrum is cut off where it sinks to the heaps' level, as Chiu (1992) cuts it off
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


def without_spurious_modes(pairs: PairDistances, h: float, most: float, dispersion: float) -> float:
    """h, widened as far as `most` until the estimate has few spurious modes."""
    while h < most and _spurious_modes(pairs, h, dispersion) > MOST_SPURIOUS_MODES:
        h = min(WIDENING * h, most)
    return h


def _spurious_modes(pairs: PairDistances, h: float, dispersion: float) -> float:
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
class ColumnTies:
    """What ties say about a column."""

    table: FrequencyTable  # with its point masses cut down
    floor: float  # the least h that its rounding supports
    heaps: Heaps | None  # None if rounding explains the ties that are left
    has_point_mass: bool

    @classmethod
    def of(cls, table: FrequencyTable) -> "ColumnTies":
        """Of a column that is not constant."""
        if np.average(table.counts, weights=table.counts) < FEW_TIES:
            return cls(table, 0.0, None, has_point_mass=False)
        step = preparation.regular_step(table.values)
        heaps = Heaps(table, step or float(np.diff(table.values).min())).without_point_masses()
        has_point_mass = bool(heaps.table.counts.sum() < POINT_MASS_LEAVES * table.counts.sum())
        return cls(
            heaps.table, FLOOR_IN_STEPS * step, heaps if heaps.are_present else None, has_point_mass
        )


def automatic(ties: ColumnTies, interval: Interval) -> float:
    """Blends cross-validation with Sheather–Jones, unless heaps would mislead it."""
    table, n = ties.table, ties.table.size
    spread, detail = preparation.scales(table.values, table.spread())
    silverman = rules.SILVERMANS_FACTOR * spread * float(n**-0.2)
    if n < FEWEST_ROWS_TO_SEARCH:
        return max(silverman, ties.floor)
    least, most = preparation.search_range(spread, detail, ties.floor, float(n**-0.2))
    pairs = PairDistances.of(table, least, most, interval)
    plug_in = sheather_jones(pairs, spread, least, most)
    if ties.heaps is None:
        # With many rows, cross-validation can see the ripple of rounding until it is below 1/n.
        unseen = ties.floor / FLOOR_IN_STEPS * math.sqrt(math.log(n) / 2) / math.pi
        h = shrunk_least_squares(pairs, plug_in, max(least, min(unseen, plug_in)), most)
    else:
        h = smoothing_heaps_away(pairs, ties.heaps.dispersion, least, most)
        # A few tall heaps drown nearly all detail, but hiding them takes only their spacing.
        h = max(plug_in, min(h, max(silverman, FLOOR_IN_STEPS * ties.heaps.spacing())))
    if not interval.wraps and ends_in_a_jump(table):
        h = max(h, plug_in, LEAST_AT_A_JUMP * silverman)
    dispersion = 1.0 if ties.heaps is None else ties.heaps.dispersion
    return without_spurious_modes(pairs, h, most, dispersion)


def ends_in_a_jump(table: FrequencyTable) -> bool:
    """Whether the √n rows at either end lie closer together than most such runs do.

    The squared error at a jump or a pole outweighs that of all the rest, which is left as noise.
    """
    runs = math.isqrt(int(table.size))
    totals = np.cumsum(table.weights)
    lengths = np.diff(np.interp(np.linspace(0, totals[-1], runs + 1), totals, table.values))
    return bool(min(lengths[0], lengths[-1]) <= np.median(lengths))
