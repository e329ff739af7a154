"""The k-nearest-neighbour density: p(x) = k / (n V), V the ball that reaches k rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from densify._core.arrays import Array, Floats, Ints, log, sums_by
from densify._core.bandwidths.preparation import unrolled
from densify._core.densities.base import (
    DensitySample,
    TooLittleData,
    constant_columns,
    row_count,
)
from densify._core.distances import MINKOWSKI_POWER, log_unit_ball_volume
from densify._core.forecast import forecasting
from densify._core.neighbours.index import NeighbourIndex
from densify._core.ordering import distinct_rows
from densify._core.records import stored
from densify._core.sums.sources import NO_ROW
from densify._feedback import counted, listed, warn, warn_rows
from densify._setting_names import setting

WIDELY_DIFFERENT_SPREADS = 10
MARGIN = 0.1  # of the rows' range, on each side of a default grid


@stored("knn-density", "rows", "k", "distance", "scale", "periods", copies="counts")
@dataclass(frozen=True)
class KnnDensity:
    """p(x) = k / (n V), where V is the volume of the smallest ball around x with k rows."""

    rows: Floats
    k: int
    distance: str
    scale: Floats  # Distances are measured after dividing each column by this.
    counts: Floats | None = None
    periods: Floats | None = None  # ∞ for a column that does not wrap
    name: ClassVar[str] = "knn-density"
    extra_measures: ClassVar[tuple[str, ...]] = ("radius",)

    @property
    def fewest_rows(self) -> int:
        """It needs its k neighbours."""
        return self.k

    @property
    def weights(self) -> Floats:
        """Every observation counts the same."""
        return np.ones(len(self.rows)) if self.counts is None else self.counts

    def log_density(self, x: Floats, leave_out: Ints | None = None) -> Floats:
        """`leave_out` names, for each query, the row of which one observation must not count."""
        return self.measures(x, leave_out)["log_density"]

    def radius_and_log_density(
        self, x: Floats, leave_out: Ints | None = None
    ) -> tuple[Floats, Floats]:
        """The distance to the k-th nearest row, and log p(x)."""
        if leave_out is None:
            return self._measured(x, None)
        radius, log_density = np.empty((2, len(x)))
        leaving = leave_out != NO_ROW
        for queries, own in ((leaving, leave_out[leaving]), (~leaving, None)):
            if queries.any():
                radius[queries], log_density[queries] = self._measured(x[queries], own)
        return radius, log_density

    def measures(self, x: Floats, leave_out: Ints | None = None) -> dict[str, Floats]:
        """The radius and the log density, with a warning where the radius is 0."""
        radius, log_density = self.radius_and_log_density(x, leave_out)
        self._warn_of_zero(radius, leave_out is not None)
        return {"radius": radius, "log_density": log_density}

    def lowest(
        self, x: Floats, count: int, leave_out: Ints | None = None, offsets: Floats | None = None
    ) -> tuple[Ints, Floats]:
        """The `count` queries with the least log density plus offset, and their log densities."""
        log_density = self.radius_and_log_density(x, leave_out)[1]
        ranked = log_density if offsets is None else log_density + offsets
        positions = np.argsort(ranked, kind="stable")[:count]
        return positions, log_density[positions]

    def extent(self) -> tuple[Floats, Floats]:
        """The rows' range with a margin, or one period."""
        low, high = self.rows.min(axis=0), self.rows.max(axis=0)
        margin = np.where(high > low, MARGIN * (high - low), 1)
        low, high = low - margin, high + margin
        for column, period in self._circles:
            low[column], high[column] = 0, period
        return low, high

    def resolution(self) -> Floats:
        """It has no set width."""
        return np.full(self.rows.shape[1], np.inf)

    def summary(self) -> dict[str, object]:
        """What was chosen."""
        return {"k": self.k, "distance": self.distance}

    def description(self) -> str:
        """What was chosen, in a few words."""
        return f"k = {self.k}, {self.distance} distance"

    def _measured(self, x: Floats, leave_out: Ints | None) -> tuple[Floats, Floats]:
        n, d = row_count(self.rows, self.counts), self.rows.shape[1]
        if leave_out is not None:
            n -= 1
        if self.k > n:
            raise TooLittleData(
                f"leaving a row out leaves {n:,}, too few for k = {self.k}; lower {setting('k')}"
            )
        radius = self._radius(self._scaled(self._wrapped(x)), leave_out)
        unit_ball = log_unit_ball_volume(d, MINKOWSKI_POWER[self.distance])
        log_volume = unit_ball + d * log(radius) + np.log(self.scale).sum()
        return radius, math.log(self.k / n) - log_volume

    @property
    def _circles(self) -> list[tuple[int, float]]:
        periods = () if self.periods is None else self.periods
        return [(column, period) for column, period in enumerate(periods) if period < math.inf]

    def _wrapped(self, x: Floats) -> Floats:
        if self._circles:
            x = x.copy()
        for column, period in self._circles:
            x[:, column] %= period
        return x

    def _scaled(self, x: Floats) -> Floats:
        return x if np.all(self.scale == 1) else (x - self._centre) / self.scale

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(np.median(self.rows, axis=0))

    def _searched(self) -> Floats:
        """The rows, and after them their images one period to either side."""
        rows = self._wrapped(self.rows)
        for column, period in self._circles:
            turn = np.zeros(rows.shape[1])
            turn[column] = period
            rows = np.vstack([rows, rows - turn, rows + turn])
        return self._scaled(rows)

    @cached_property
    def _index(self) -> NeighbourIndex:
        rows = self._searched()
        counts = None if self.counts is None else np.resize(self.counts, len(rows))
        return NeighbourIndex(rows, self.distance, self.k, counts)

    @cached_property
    def _line(self) -> tuple[Floats, Floats]:
        """One column in ascending order, and how many observations lie at or before each value."""
        values = self._searched()[:, 0]
        if self.counts is None:
            return np.sort(values), np.arange(1.0, len(values) + 1)
        order = np.argsort(values)
        return values[order], np.cumsum(np.resize(self.counts, len(values))[order])

    def _runs(self, k: int) -> tuple[Floats, Floats]:
        """The first and the last value of each run of k observations along the line."""
        values, totals = self._line
        if self.counts is None:
            return values[: len(values) - k + 1], values[k - 1 :]
        # A run changes only where its first or its last observation moves on to the next value.
        firsts = np.unique(np.clip(np.r_[0, totals, totals - k + 1], 0, totals[-1] - k))
        starts, ends = values[np.searchsorted(totals, [firsts, firsts + k - 1], side="right")]
        return starts, ends

    def _radius(self, x: Floats, leave_out: Ints | None) -> Floats:
        if x.shape[1] > 1:
            quicker = f"quicker: fewer columns, with {setting('columns')}, or fewer rows"
            with forecasting(f"scoring {counted(len(x), 'row')}", quicker):
                return self._index.summarise(
                    x, self.k, lambda found, _: found.radius(self.k), leave_out, ties=False
                )
        # On a line the k nearest rows are a run: the one whose midpoint is nearest to x.
        k, q = self.k, x[:, 0]
        if leave_out is not None:
            k += 1  # The row itself is the nearest.
        starts, ends = self._runs(k)
        after = np.searchsorted(starts + (ends - starts) / 2, q)
        runs = np.clip([after - 1, after], 0, len(starts) - 1)
        return np.asarray(np.maximum(q - starts[runs], ends[runs] - q).min(axis=0))

    @cached_property
    def _most_ties(self) -> int:
        return int(sums_by(distinct_rows(self._wrapped(self.rows)).group, self.weights).max())

    def _warn_of_zero(self, radius: Floats, leaving_out: bool) -> None:
        count = int(np.count_nonzero(radius == 0))
        if not count:
            return
        remedy = "no k would do: all rows are the same"
        if self._most_ties < row_count(self.rows, self.counts):
            enough = self._most_ties if leaving_out else self._most_ties + 1
            remedy = f"{setting('k', enough)} would do"
        warn_rows(
            count, f"k = {self.k} rows lie at that very point, so the density is inf; {remedy}"
        )


def neighbours_for(alpha: float, n: int) -> int:
    """k = α√n, to the nearest integer."""
    return max(1, math.floor(alpha * math.sqrt(n) + 0.5))


def require_rows(k: int, n: int) -> None:
    """An error if there are fewer than k rows."""
    if k > n:
        raise TooLittleData(
            f"k = {k:,} is more than the {counted(n, 'row')}; "
            f"lower {setting('k')} or {setting('alpha')}"
        )


@dataclass(frozen=True)
class Options:
    """The settings that this model takes."""

    k: int | None
    alpha: float | None
    distance: str
    scale: str


def fit(sample: DensitySample, options: Options) -> KnnDensity:
    """Chooses k and the scale of each column."""
    k = options.k or neighbours_for(options.alpha or 1.0, sample.weights.size)
    require_rows(k, sample.weights.size)
    names, spreads, constant = np.array(sample.names), _spreads(sample), constant_columns(sample.x)
    if options.scale == "none":
        _warn_of_units(spreads[~constant], names[~constant])
        spreads = np.ones(len(names))
    elif constant.any():
        raise TooLittleData(
            f"constant {listed(names[constant])} cannot be standardised; "
            f"leave it out with {setting('exclude')}"
        )
    return KnnDensity(sample.x, k, options.distance, spreads, sample.counts, sample.periods)


def _spreads(sample: DensitySample) -> Floats:
    """The standard deviation of each column, with the divisor n."""
    spreads, masses = [], sample.masses
    for number, column in enumerate(sample.x.T):
        values = column
        if sample.periods is not None and sample.periods[number] < math.inf:
            values, _ = unrolled(column, masses, sample.periods[number])
        squares = (values - np.average(values, weights=masses)) ** 2
        spreads.append(math.sqrt(np.average(squares, weights=masses)))
    return np.array(spreads)


def _warn_of_units(spreads: Floats, names: Array) -> None:
    if len(spreads) and spreads.max() > WIDELY_DIFFERENT_SPREADS * spreads.min():
        warn(
            f"{listed([names[spreads.argmax()]])} spreads {spreads.max() / spreads.min():,.0f} "
            f"times as widely as {listed([names[spreads.argmin()]])} and will rule the distances; "
            f"consider {setting('scale', 'standard')}"
        )
