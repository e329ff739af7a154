"""The cumulative distribution function of a kernel density estimate on one column."""

import math
from functools import cached_property

import numpy as np

from densify._core.arrays import EPSILON, Floats, Ints, spans, sums_by
from densify._core.kernels import GAUSSIAN, Kernel
from densify._core.sums.adaptive_grid import BAND_RATIO, Patches
from densify._core.sums.dispatch import OneColumnSums
from densify._core.sums.grid import CUBIC, stencil
from densify._core.sums.piecewise_polynomial import STEEPEST_SHAPE
from densify._core.sums.sources import Sources
from densify._core.workers import map_blocks

ERROR_IN_TOLERANCES = 0.01  # The promise: an absolute error of at most this share of the tolerance.
LOG_SPENT = -40.0  # Where a kernel has fallen to this, the rest of its mass rounds to nothing.
COARSEST_ERROR = 1e-6
QUERIES_AT_ONCE = 64
ROWS_AT_ONCE = 1024
ROUNDING = 4 * EPSILON
LAST_NODE = 1e15  # far beyond every row that is on a lattice, and still a whole number


class CumulativeSums:
    """Σᵢ heightᵢ F((q − xᵢ)/hᵢ), with F the kernel's distribution function and Σ heightᵢ = 1."""

    def __init__(self, sources: Sources, tolerance: float, approximate: bool) -> None:
        self.sources = sources
        self.error = tolerance * ERROR_IN_TOLERANCES
        self.approximate = approximate

    def at(self, x: Floats) -> Floats:
        """The sums at these points."""
        if not self.approximate:
            return self._exactly(x)
        if self.sources.window.kernel is GAUSSIAN:
            return self._gaussian.at(x)
        sums, errors = self._line.read(x[:, None])
        if (doubted := errors > self.error / 2).any():
            sums[doubted] = self._exactly(x[doubted])
        return sums

    def _exactly(self, x: Floats) -> Floats:
        return np.asarray(sum(part.at(x) for part in self._exact_parts))

    @cached_property
    def _exact_parts(self) -> list["_Exact"]:
        return [_Exact.of(self.sources.subset(band)) for band in self.sources.bands(BAND_RATIO[1])]

    @cached_property
    def _line(self) -> OneColumnSums:
        return OneColumnSums(
            _on_fewer_rows(self.sources, self.error / 2), self.error, cumulative=True
        )

    @cached_property
    def _gaussian(self) -> "_Gaussian":
        return _Gaussian(self.sources, min(self.error, COARSEST_ERROR))


def _on_fewer_rows(sources: Sources, error: float) -> Sources:
    """Crowded rows of one width, each shared between the two nearest nodes of a fine lattice.

    That interpolates F linearly, so it is off by at most step² max|F″| / 8. That is half of the
    error, and rounding has the other half.
    """
    if sources.stretch is not None or sources.window.kernel.is_flat:
        return sources
    spacing = sources.window.bandwidth[0] * math.sqrt(4 * error / STEEPEST_SHAPE)
    low, high = sources.rows.min(), sources.rows.max()
    keeps_digits = ROUNDING * max(-low, high) < error * sources.window.bandwidth[0]
    if not keeps_digits or (high - low) / spacing > len(sources.rows):
        return sources
    positions = (sources.rows[:, 0] - low) / spacing
    below = positions.astype(np.intp)
    upper = sources.heights * (positions - below)
    heights = sums_by(below + 1, upper)
    heights[:-1] += sums_by(below, sources.heights - upper)
    nodes = np.flatnonzero(heights)
    return Sources(sources.window, low + spacing * nodes[:, None], heights[nodes])


class _Gaussian:
    """Lattices for the bulk of the rows, and exact sums for those that are scattered or far off."""

    def __init__(self, sources: Sources, error: float) -> None:
        self.sources = sources
        self.binned: list[_Binned] = []
        self.exact: list[_Exact] = []
        units, heights, widths = sources.row_units[:, 0], sources.heights, sources.widths
        for band in sources.bands(BAND_RATIO[1]):
            # Far from the centre, a position has too few digits left.
            left_over = np.abs(units[band]) * ROUNDING > error * widths[band]
            near = band[~left_over]
            if len(near) and sources.stretch is None:
                self.binned.append(_Binned(units[near], heights[near], 1.0, error))
            elif len(near):
                # The nodes of a lattice stand in for the band's rows, and all have one width.
                share = error / 4
                patches = Patches(units[near, None], widths[near], heights[near], share, share)
                self.binned.append(_Binned(*patches.nodes(), patches.shared_width, 2 * share))
                left_over[~left_over] = patches.scattered
            if left_over.any():
                self.exact.append(_Exact.of(sources.subset(band[left_over])))

    def at(self, x: Floats) -> Floats:
        units = self.sources.units(x[:, None])[:, 0]
        sums = [part.at(units) for part in self.binned] + [part.at(x) for part in self.exact]
        return np.asarray(sum(sums))


class _Exact:
    """A query sums the kernels that are in reach, and counts those below them in full."""

    def __init__(self, kernel: Kernel, rows: Floats, masses: Floats, widths: Floats) -> None:
        order = np.argsort(rows)
        self.kernel = kernel
        self.rows, self.masses, self.widths = rows[order], masses[order], widths[order]
        self.totals = np.r_[0, np.cumsum(self.masses)]
        self.reach = widths.max(initial=0) * kernel.radius_at(np.array([LOG_SPENT]))[0]

    @classmethod
    def of(cls, sources: Sources) -> "_Exact":
        widths = sources.window.bandwidth * sources.widths
        return cls(sources.window.kernel, sources.rows[:, 0], sources.heights, widths)

    def at(self, queries: Floats) -> Floats:
        if not (len(self.rows) and len(queries)):
            return np.zeros(len(queries))
        points, inverse = np.unique(queries, return_inverse=True)
        blocks = [points[span] for span in spans(len(points), QUERIES_AT_ONCE)]
        return np.concatenate(map_blocks(self._at_ascending, blocks, "Integrating"))[inverse]

    def _at_ascending(self, q: Floats) -> Floats:
        first = np.searchsorted(self.rows, q[0] - self.reach)
        # Below the first row the nearest ones still count, so that the tail keeps its digits.
        last = np.searchsorted(self.rows, max(q[-1], self.rows[0]) + self.reach, side="right")
        sums = np.full(len(q), self.totals[first])
        for span in spans(last - first, ROWS_AT_ONCE):
            near = slice(first + span.start, first + span.stop)
            shares = self.kernel.cdf((q[:, None] - self.rows[near]) / self.widths[near])
            sums += shares @ self.masses[near]
        return sums


class _Binned:
    """Gaussian kernels of one width, summed between the lattice nodes that are in use.

    Two cubic splines add a variance of 2 step²/3, which the kernel gives up. What remains is an
    absolute error below step⁴/100.
    """

    def __init__(self, rows: Floats, masses: Floats, width: float, error: float) -> None:
        step = (100 * error) ** 0.25
        self.spacing = step * width
        nodes, index, shares = self._stencils(rows)
        widths = np.full(len(nodes), width * math.sqrt(1 - 2 * step**2 / 3))
        self.nodes = _Exact(GAUSSIAN, nodes, sums_by(index, shares * masses), widths)

    def at(self, queries: Floats) -> Floats:
        nodes, index, shares = self._stencils(queries)
        return np.asarray(np.einsum("ij,ij->j", self.nodes.at(nodes)[index], shares))

    def _stencils(self, x: Floats) -> tuple[Floats, Ints, Floats]:
        """The nodes in use, and for each point its nodes among them and their shares."""
        first, shares = stencil(np.clip(x / self.spacing, -LAST_NODE, LAST_NODE), CUBIC)
        cells, cell = np.unique(first, return_inverse=True)
        nodes, node = np.unique(cells + np.arange(CUBIC)[:, None], return_inverse=True)
        return nodes * self.spacing, node.reshape(CUBIC, -1)[:, cell], shares
