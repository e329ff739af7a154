"""The coordinates in which the kernel machine measures distance.

A category is one-hot encoded. A number takes one of three forms:

    standard   its standard score s, softly clipped: 6 tanh(s / 6)
    mixed      the mean of that and its standardised rank, which evens out skew
    ramps      the mixed score in a piecewise linear encoding (Gorishniy, Rubachev and Babenko,
               On embeddings for numerical features in tabular deep learning, 2022)
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints, spans, sums_by, varying
from densify._core.features.encoding import MISSING_LEVEL, require_room
from densify._core.records import stored
from densify._core.weights import quantiles
from densify._core.workers import map_blocks

Form = Literal["standard", "mixed", "ramps"]

CLIP = 6.0  # standard deviations, which a value nears but never reaches
OUTLIER_RANGES = 5.0  # times the range of all but the outermost values
KNOTS = 65  # quantiles between which a rank is interpolated
MOST_RAMPS = 8  # of one column
RAMP_BUDGET = 512  # of all columns
RAMP_SPREAD = 0.8  # of a column's ramps together
MOST_INDICATORS = 32  # of one category
BLOCK_CELLS = 1 << 20


@stored("machine-numbers", "sources", "medians", "centres", "spreads", "knots", "ranks")
@dataclass(frozen=True)
class NumericScores:
    """The numeric columns that vary. A missing value counts as the median."""

    sources: Ints
    medians: Floats
    centres: Floats
    spreads: Floats
    knots: Floats  # quantiles, one row per column
    ranks: Floats  # the standardised rank of each knot

    def standard(self, x: Floats) -> Floats:
        """Standard scores, softly clipped so that an outlier cannot rule a distance."""
        with np.errstate(over="ignore"):
            scores = (self._filled(x) - self.centres) / self.spreads
        return np.asarray(CLIP * np.tanh(scores / CLIP))

    def mixed(self, x: Floats) -> Floats:
        """The mean of the standard score and the standardised rank, which evens out skew."""
        ranks = self._filled(x)
        for column, knots, knot_ranks in zip(ranks.T, self.knots, self.ranks, strict=True):
            column[:] = np.interp(column, knots, knot_ranks)
        return (self.standard(x) + ranks) / 2

    def _filled(self, x: Floats) -> Floats:
        values = x[:, self.sources]
        return np.where(np.isnan(values), self.medians, values)


@stored("machine-ramps", "columns", "starts", "widths", "heights")
@dataclass(frozen=True)
class Ramps:
    """Each ramp rises between two quantiles of a column, so a metric can weigh them one by one."""

    columns: Ints
    starts: Floats
    widths: Floats
    heights: Floats

    def of(self, mixed: Floats) -> Floats:
        """One coordinate per ramp."""
        risen = np.clip((mixed[:, self.columns] - self.starts) / self.widths, 0, 1)
        return np.asarray(risen * self.heights)


@stored("machine-indicators", "sources", "levels", "shares", of_gaps="of_missing")
@dataclass(frozen=True)
class OneHot:
    """A 0 or 1 for each common level of a category, and for a number that is missing."""

    sources: Ints
    levels: Ints
    shares: Floats
    of_missing: Bools  # whether it marks the missing values of a numeric column

    def mark(self, x: Floats, zeros: Array) -> None:
        """Writes the indicators. A level with none gets each one's mean, which favours none."""
        for source in np.unique(self.sources):
            own, codes = np.flatnonzero(self.sources == source), x[:, source]
            if self.of_missing[own].any():
                zeros[:, own] = np.isnan(codes)[:, None]
                continue
            codes = np.nan_to_num(codes, nan=MISSING_LEVEL)
            own = own[np.argsort(self.levels[own])]
            places = own[np.searchsorted(self.levels[own[:-1]], codes)]
            known = self.levels[places] == codes
            zeros[known, places[known]] = 1
            zeros[np.ix_(~known, own)] = self.shares[own]


@stored("machine-features", "numbers", "ramps", "indicators")
@dataclass(frozen=True)
class Coordinates:
    """The coordinates in which a metric is learned."""

    numbers: NumericScores
    ramps: Ramps
    indicators: OneHot

    def of(self, x: Floats, form: Form) -> Floats:
        """The coordinates of some rows: the numbers in this form, then the indicators."""
        coordinates = np.zeros((len(x), len(self.sources(form))))
        self._write(x, form, coordinates)
        return coordinates

    def of_table(self, x: Floats, form: Form) -> Array:
        """As `of`, in single precision and a block at a time, for a whole table."""
        width = len(self.sources(form))
        require_room(len(x), width, "leave out some columns")
        coordinates = np.zeros((len(x), width), np.float32)
        blocks = spans(len(x), max(BLOCK_CELLS // max(width, 1), 256))
        map_blocks(lambda rows: self._write(x[rows], form, coordinates[rows]), blocks, "Encoding")
        return coordinates

    def sources(self, form: Form) -> Ints:
        """The column that each coordinate comes from."""
        numeric = self.numbers.sources
        if form == "ramps":
            numeric = numeric[self.ramps.columns]
        return np.concatenate([numeric, self.indicators.sources])

    def _write(self, x: Floats, form: Form, zeros: Array) -> None:
        numbers = self.numbers.standard(x) if form == "standard" else self.numbers.mixed(x)
        if form == "ramps":
            numbers = self.ramps.of(numbers)
        zeros[:, : numbers.shape[1]] = numbers
        self.indicators.mark(x, zeros[:, numbers.shape[1] :])


def fit_coordinates(x: Floats, mass: Floats, is_category: Bools) -> Coordinates:
    """Settles the coordinates from the training rows. The targets play no part."""
    numbers = fit_scores(x, mass, np.flatnonzero(~is_category))
    return Coordinates(
        numbers, _fit_ramps(numbers.mixed(x), mass), _fit_one_hot(x, mass, is_category)
    )


def mixed_scores(values: Floats, mass: Floats) -> Floats:
    """The mixed form of one column, or zeros if it is constant."""
    column = values[:, None]
    return np.asarray(fit_scores(column, mass, np.array([0])).mixed(column).sum(axis=1))


def variances(z: Array, mass: Floats) -> Floats:
    """The weighted variance of each column."""
    shares = (mass / mass.sum()).astype(z.dtype)
    return np.asarray(shares @ np.square(z - shares @ z), float)


def fit_scores(x: Floats, mass: Floats, numeric: Ints) -> NumericScores:
    """The scores of those of these columns that vary, among rows of this mass."""
    sources = numeric[np.fmin.reduce(x[:, numeric]) < np.fmax.reduce(x[:, numeric])]
    medians, centres, spreads = np.empty((3, len(sources)))
    knots, ranks = np.empty((2, len(sources), KNOTS))
    for number, source in enumerate(sources):
        known = ~np.isnan(x[:, source])
        distinct, position = np.unique(x[known, source], return_inverse=True)
        sizes = sums_by(position, mass[known])
        knots[number], ranks[number] = _ranks(distinct, sizes)
        medians[number] = knots[number, KNOTS // 2]
        centres[number], spreads[number] = _moments(distinct, sizes, knots[number])
    return NumericScores(sources, medians, centres, spreads, knots, ranks)


def _moments(distinct: Floats, sizes: Floats, knots: Floats) -> tuple[float, float]:
    """The mean and standard deviation, with outliers pulled in so as not to flatten the rest."""
    offsets = distinct - knots[KNOTS // 2]
    if usual_range := knots[-2] - knots[1]:
        offsets = np.clip(offsets, -OUTLIER_RANGES * usual_range, OUTLIER_RANGES * usual_range)
    unit = np.abs(offsets).max()  # Squares of the offsets themselves could overflow.
    spread = unit * np.sqrt(variances(offsets[:, None] / unit, sizes)[0])
    return knots[KNOTS // 2] + np.average(offsets, weights=sizes), spread


def _ranks(distinct: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Evenly spaced quantiles, and their standardised mid-ranks."""
    shares = sizes / sizes.sum()
    ranks = np.cumsum(shares) - shares / 2 - 1 / 2
    knots = np.r_[distinct[0], quantiles(distinct, sizes, _inner_levels(KNOTS - 1)), distinct[-1]]
    return knots, np.interp(knots, distinct, ranks) / np.sqrt(shares @ ranks**2)


def _fit_ramps(mixed: Floats, mass: Floats) -> Ramps:
    """Heights of √width make the squared distance between two values nearly their difference."""
    count = int(np.clip(RAMP_BUDGET // max(mixed.shape[1], 1), 1, MOST_RAMPS))
    parts = [np.empty((4, 0))]
    for number in np.flatnonzero(varying(mixed)):
        distinct, position = np.unique(mixed[:, number], return_inverse=True)
        sizes = sums_by(position, mass)
        edges = _ramp_edges(distinct, sizes, count)
        starts, widths = edges[:-1], np.diff(edges)
        ramps = np.clip((distinct[:, None] - starts) / widths, 0, 1) * np.sqrt(widths)
        heights = np.sqrt(widths / variances(ramps, sizes).sum()) * RAMP_SPREAD
        parts.append(np.array([np.full(len(starts), number), starts, widths, heights]))
    columns, starts, widths, heights = np.hstack(parts)
    return Ramps(columns.astype(np.intp), starts, widths, heights)


def _ramp_edges(distinct: Floats, sizes: Floats, count: int) -> Floats:
    if len(distinct) <= count + 1:
        return distinct
    edges = np.union1d(distinct[[0, -1]], quantiles(distinct, sizes, _inner_levels(count)))
    if len(edges) > count // 2 + 1:
        return edges
    # One value, such as 0, holds most rows. The other values get ramps too.
    return np.union1d(edges, quantiles(distinct, None, _inner_levels(count // 2)))


def _inner_levels(parts: int) -> list[float]:
    return [part / parts for part in range(1, parts)]


def _fit_one_hot(x: Floats, mass: Floats, is_category: Bools) -> OneHot:
    parts = [np.empty((3, 0))]
    for source in np.flatnonzero(is_category | np.isnan(x).any(axis=0)):
        missing = np.isnan(x[:, source])
        codes = np.where(missing, MISSING_LEVEL, x[:, source] if is_category[source] else 0)
        levels, first, position = np.unique(codes, return_index=True, return_inverse=True)
        if len(levels) == 1:
            continue
        shares = sums_by(position, mass) / mass.sum()
        if is_category[source]:
            kept = np.lexsort((first, -shares.astype(np.float32)))[:MOST_INDICATORS]
        else:
            kept = np.flatnonzero(levels == MISSING_LEVEL)
        parts.append(np.array([np.full(len(kept), source), levels[kept], shares[kept]]))
    table = np.hstack(parts)
    sources, levels = table[:2].astype(np.intp)
    return OneHot(sources, levels, table[2], ~is_category[sources])
