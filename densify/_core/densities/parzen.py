"""The kernel density estimate (Rosenblatt 1956; Parzen 1962).

    p(x) = Σᵢ wᵢ φ((x − xᵢ)/h) / (V Σᵢ wᵢ),  V = Πⱼ hⱼ

φ is the kernel, or Parzen window, and h the bandwidth. The file ends with the search for the least
likely queries.
"""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, sums_of_others
from densify._core.densities.folded import FoldedSums
from densify._core.densities.reflection import Box, Domain
from densify._core.forecast import forecasting
from densify._core.kernels import GAUSSIAN, Window
from densify._core.records import stored
from densify._core.sums.cumulative import CumulativeSums
from densify._core.sums.dispatch import FINEST_TOLERANCE, LATTICE_DIMENSIONS
from densify._core.sums.exact import LOG_NEGLIGIBLE, LowerBoundSums
from densify._core.sums.sources import NO_ROW, Sources
from densify._feedback import counted
from densify._setting_names import command_only, setting

LOWEST_HEIGHT = 1e-300  # so that every height has a logarithm
LOG_NEGLIGIBLE_MASS = LOG_NEGLIGIBLE - 10  # of an image's tail, in a distribution function
PAIRS_WORTH_PRUNING = 5e7
LOG_EDGE_HEIGHT = -4.5  # A default grid ends where a kernel has fallen to this: 3h for a Gaussian.
MOST_BANDWIDTHS_DESCRIBED = 20

SMALLEST_BATCH = 128  # Scoring fewer queries at once takes hardly less time.
ROUNDING = 1e-6  # A bound is lowered by this share of itself and more, to stay one.


@stored(
    "parzen-density",
    "rows",
    "weights",
    "window",
    "tolerance",
    "rule",
    "bounds",
    "stretch",
    "periods",
    copies="counts",
)
@dataclass(frozen=True)
class ParzenDensity:
    """A kernel on each row, folded into the bounds and periods if there are any."""

    name: ClassVar[str] = "parzen"
    extra_measures: ClassVar[tuple[str, ...]] = ()
    fewest_rows: ClassVar[int] = 1

    rows: Floats
    weights: Floats  # positive; times the row's count
    window: Window
    tolerance: float
    rule: str = "given"
    bounds: Box | None = None
    stretch: Floats | None = None  # Row i has the bandwidth h × stretchᵢ.
    periods: Floats | None = None  # ∞ where a column does not wrap
    counts: Floats | None = None  # Row i stands for this many identical rows.

    @cached_property
    def domain(self) -> Domain:
        """The bounds and the periods together."""
        return Domain.of(self.rows.shape[1], self.bounds, self.periods)

    @property
    def row_stretch(self) -> Floats:
        """Each row's bandwidth, as a multiple of h."""
        return np.ones(len(self.rows)) if self.stretch is None else self.stretch

    def log_density(self, x: Floats, leave_out: Ints | None = None) -> Floats:
        """`leave_out` names for each query the row whose count is lowered by 1, or NO_ROW."""
        log_scale = self._log_scale(leave_out)
        if leave_out is None:
            leave_out = np.full(len(x), NO_ROW)
        return self._sums.log_sums(self._embedded(x), leave_out) + log_scale

    def lowest(
        self,
        x: Floats,
        count: int,
        leave_out: Ints | None = None,
        offsets: Floats | None = None,
        ceiling: float = math.inf,
    ) -> tuple[Ints, Floats]:
        """The `count` queries with the lowest log density + offset, and their log densities.

        They come lowest first, with ties in the order of x. Any above `ceiling` are left out.
        """
        shifts = np.zeros(len(x)) + self._log_scale(leave_out)
        if leave_out is None:
            leave_out = np.full(len(x), NO_ROW)
        if offsets is None:
            offsets = np.zeros(len(x))
        x = self._embedded(x)
        search = LowestSearch(self._sums, x, leave_out, shifts + offsets, count, ceiling)
        with self._forecasting(f"ranking {counted(len(x), 'row')}", self._quicker()):
            if self._sums.unfolded.is_quick or len(x) * len(self.rows) < PAIRS_WORTH_PRUNING:
                found, log_sums = search.by_scoring_all()
            else:
                found, log_sums = search.by_pruning(self._partial_sums)
        return found, log_sums + shifts[found]

    def cdf(self, x: Floats) -> Floats:
        """The mass at or below each point of one column. On a period, it counts from 0."""
        with self._forecasting(f"the cdf of {counted(len(x), 'row')}", self._quicker()):
            return np.clip(self._mass_below(x), 0, 1)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """n draws from the density."""
        picked = rng.choice(len(self.rows), n, p=self.weights / self.weights.sum())
        return self.displaced(picked, self.window.kernel.draw(rng, n, self.rows.shape[1]))

    def displaced(self, picked: Ints, units: Floats) -> Floats:
        """The picked rows, each moved by an offset in the units of its own kernel."""
        noise = self.window.offsets(units)
        if self.stretch is not None:
            noise *= self.stretch[picked, None]
        return self.domain.fold(self.rows[picked] + noise)

    def adapted(self) -> "ParzenDensity":
        """Abramson's law: stretchᵢ = (p(xᵢ)/g)^(−½), with g the geometric mean of p at the rows."""
        job = f"{setting('adaptive', True)} on {counted(len(self.rows), 'row')}"
        with forecasting(job, self._quicker("one bandwidth for all rows"), has_more_steps=True):
            log_pilot = self.log_density(self.rows)
        log_mean = np.average(log_pilot, weights=self.weights)
        return replace(self, stretch=np.exp((log_mean - log_pilot) / 2))

    def measures(self, x: Floats, leave_out: Ints | None = None) -> dict[str, Floats]:
        """What is given for each query."""
        quicker = self._quicker(command_only(f"{setting('lowest')} for just the least likely rows"))
        with self._forecasting(f"scoring {counted(len(x), 'row')}", quicker):
            return {"log_density": self.log_density(x, leave_out)}

    def summary(self) -> dict[str, object]:
        """What was chosen: a value for all columns, or an array with one for each."""
        window = self.window
        return {"kernel": window.kernel_name, "rule": self.rule, "bandwidth": window.bandwidth}

    def description(self) -> str:
        """What was chosen, in words."""
        widths = ", ".join(f"{h:.4g}" for h in self.window.bandwidth[:MOST_BANDWIDTHS_DESCRIBED])
        return f"{self.window.kernel_name} kernel, bandwidth {widths} ({self.rule})"

    def extent(self) -> tuple[Floats, Floats]:
        """The corners of a box that holds nearly all the mass, and the whole of each period."""
        radius = self.window.kernel.radius_at(np.array([LOG_EDGE_HEIGHT])).round(6)
        margins = radius * self.window.extent
        if self.stretch is not None:
            margins = np.outer(self.stretch, margins)
        domain = self.domain
        low = np.maximum((self.rows - margins).min(axis=0), domain.low)
        high = np.minimum((self.rows + margins).max(axis=0), domain.high)
        return np.where(domain.wraps, domain.low, low), np.where(domain.wraps, domain.high, high)

    def resolution(self) -> Floats:
        """The standard deviation of a kernel along each column."""
        return self.window.bandwidth * math.sqrt(self.window.kernel.variance(self.rows.shape[1]))

    def _embedded(self, x: Floats) -> Floats:
        """Points in the space where the kernels are summed."""
        return x

    def _forecasting(self, job: str, quicker: str) -> AbstractContextManager[None]:
        has_more_steps = bool(self.domain.axes) or self.stretch is not None
        return forecasting(f"{job} against {len(self.rows):,}", quicker, has_more_steps)

    def _quicker(self, otherwise: str = "") -> str:
        """What would spare a job the sum over all pairs of rows."""
        changes = []
        if self.rows.shape[1] > LATTICE_DIMENSIONS:
            changes.append(f"at most {LATTICE_DIMENSIONS} columns")
        if self.rows.shape[1] > 1 and self.window.kernel is not GAUSSIAN:
            changes.append(setting("kernel", "gaussian"))
        if self.tolerance < FINEST_TOLERANCE:
            changes.append(f"the default {setting('tolerance')}")
        ways = [otherwise, " with ".join(changes), "a sample of the rows"]
        return "quicker: " + ", or ".join(way for way in ways if way)

    @cached_property
    def _heights(self) -> Floats:
        if self.stretch is None:
            return self.weights
        return np.asarray(self.weights / self.stretch ** self.rows.shape[1])

    @cached_property
    def _tallest(self) -> float:
        return float(self._heights.max())

    @cached_property
    def _sources(self) -> Sources:
        heights = self._heights / self._tallest
        np.maximum(heights, LOWEST_HEIGHT, out=heights)
        rows = self.domain.wrap(self.rows)
        return Sources(self.window, rows, heights, self.stretch, self.counts)

    @cached_property
    def _sums(self) -> FoldedSums:
        return FoldedSums(self._sources, self.domain, self.tolerance)

    @cached_property
    def _partial_sums(self) -> LowerBoundSums:
        return LowerBoundSums(self._sums.unfolded.sources)

    @cached_property
    def _cumulative(self) -> CumulativeSums:
        shares = replace(self._sources, heights=self.weights / self.weights.sum())
        terms = 1.0
        if self.domain.axes:
            # A folded mass is the difference of two sums over images, whose errors may add up.
            widths_in_reach = self._image_reach[0, 0] / self.domain.axes[0].width
            terms = 2 * (2 + 2 * widths_in_reach)
        return CumulativeSums(shares, self.tolerance / terms, self._sums.unfolded.approximate)

    @cached_property
    def _weights_left(self) -> Floats:
        """The total weight less one observation of each row, and last, for NO_ROW, all of it."""
        left = sums_of_others(np.zeros(len(self.rows), np.intp), self.weights)
        if self.counts is not None:
            left += self.weights * (1 - 1 / self.counts)
        return np.append(left, self.weights.sum())

    def _log_scale(self, leave_out: Ints | None) -> Floats:
        """What turns the log of a sum of kernels into a log density."""
        total = self.weights.sum() if leave_out is None else self._weights_left[leave_out]
        return np.asarray(math.log(self._tallest) - self.window.log_volume - np.log(total))

    @cached_property
    def _image_reach(self) -> Floats:
        return self._sources.reach(np.array([LOG_NEGLIGIBLE_MASS]))

    def _mass_below(self, x: Floats) -> Floats:
        domain = self.domain
        if not domain.axes:
            return self._cumulative.at(x[:, 0])
        ends = np.clip(x, domain.low, domain.high)
        if domain.wraps[0]:
            ends = np.where(ends == x, x, domain.wrap(x))  # The period itself stays, and gives 1.
        if math.isinf(domain.low[0]):
            return self._folded_mass(ends)
        masses = self._folded_mass(np.vstack([ends, domain.low]))
        return np.asarray(masses[:-1] - masses[-1])

    def _folded_mass(self, x: Floats) -> Floats:
        """The mass folded in below each point, up to a constant: a signed sum over its images."""
        owner, places, signs = self.domain.images(x, np.tile(self._image_reach, (len(x), 1)))
        values = self._cumulative.at(np.r_[x[:, 0], places[:, 0]])
        at_points, at_images = values[: len(x)], values[len(x) :]
        # Far images add nothing once the 1 that the mass reaches on the right is taken off.
        at_images[places[:, 0] >= self.domain.high[0]] -= 1
        return np.asarray(at_points + np.bincount(owner, signs * at_images, len(x)))


class LowestSearch:
    """Finds the `count` queries with the lowest log sum + shift, without scoring most of them.

    Any partial sum is a lower bound. The exact scores of a few queries give a cut-off, and a query
    whose bound is above it is out. The rest get ever larger partial sums, until few are left.
    """

    def __init__(
        self,
        sums: FoldedSums,
        x: Floats,
        leave_out: Ints,
        shifts: Floats,
        count: int,
        ceiling: float,
    ) -> None:
        self.sums = sums
        self.x = x
        self.leave_out = leave_out
        self.shifts = shifts
        self.count = count
        self.ceiling = ceiling
        self.found: Ints = np.empty(0, np.intp)  # the lowest so far, in order
        self.log_sums: Floats = np.empty(0)

    def by_scoring_all(self) -> tuple[Ints, Floats]:
        """The queries, lowest first, and their log sums."""
        self._score(np.arange(len(self.x)))
        return self.found, self.log_sums

    def by_pruning(self, partial: LowerBoundSums) -> tuple[Ints, Floats]:
        """The same, from lower bounds."""
        inside = self.sums.domain.holds(self.x)
        self._score(np.flatnonzero(~inside))
        pending = np.flatnonzero(inside)
        placed = self.sums.unfolded.placed(self.sums.domain.wrap(self.x))
        batch = max(self.count, SMALLEST_BATCH)
        for height in partial.heights:
            if len(pending) <= batch:
                break
            bounds = partial.log_sums(placed[pending], self.leave_out[pending], height)
            bounds += self.shifts[pending] - ROUNDING * (1 + np.abs(bounds))
            hopeful = self._may_be_lower(pending, bounds)
            pending, bounds = pending[hopeful], bounds[hopeful]
            order = np.argsort(bounds, kind="stable")
            self._score(pending[order[:batch]])
            rest = order[batch:]
            pending = np.sort(pending[rest][self._may_be_lower(pending[rest], bounds[rest])])
        self._score(pending)
        return self.found, self.log_sums

    def _may_be_lower(self, queries: Ints, bounds: Floats) -> Bools:
        if len(self.found) < self.count:
            return bounds <= self.ceiling
        last = self.found[-1]
        cutoff = self.log_sums[-1] + self.shifts[last]
        # Outside every compact kernel, any number of queries tie at −∞, and the first ones win.
        return np.asarray((bounds < cutoff) | ((bounds == cutoff) & (queries < last)))

    def _score(self, queries: Ints) -> None:
        if not len(queries):
            return
        log_sums = self.sums.log_sums(self.x[queries], self.leave_out[queries])
        queries, log_sums = np.r_[self.found, queries], np.r_[self.log_sums, log_sums]
        scores = log_sums + self.shifts[queries]
        kept = np.flatnonzero(scores <= self.ceiling)
        if len(kept) > self.count:
            kept = kept[scores[kept] <= np.partition(scores[kept], self.count)[self.count]]
        kept = kept[np.lexsort([queries[kept], scores[kept]])[: self.count]]
        self.found, self.log_sums = queries[kept], log_sums[kept]
