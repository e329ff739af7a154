"""Gaussian kernel sums by binning: spread the rows on a lattice, convolve, and interpolate.

This is the binned kernel density estimate (Wand 1994), with cubic or quintic B-splines in place of
linear binning, and a kernel that undoes their smoothing. Only aliasing is left, and a second
convolution bounds it. Far in the tails that bound is too large, and `TailSums` takes over.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints, spans, take_rows, thinned
from densify._core.neighbours.tree import TreeSearch, locality_order
from densify._core.ordering import distinct_rows
from densify._core.sums.exact import ExactSums
from densify._core.sums.sources import Sources, positions
from densify._core.workers import map_blocks

CUBIC, QUINTIC = 4, 6  # orders
ALIASES = 5  # Each of two splines has two first aliases, and one more covers the higher ones.

CHUNK = 1 << 15
BINNED_AT_ONCE, SORTED_AT_ONCE = 1 << 15, 1 << 18  # rows
MOST_BINNED_PARTS = 4
STRIPS = 255  # NumPy sorts 8-bit keys by radix, in one pass.
MOST_NODES_A_TERM = 1
BAND_NODES = 48  # convolved by one matrix product
COARSEST_TOLERANCE = 1e-3
FINEST_CUBIC_TOLERANCE = 3e-5  # Cubic splines are quicker on two columns, down to this.
# A query this many bandwidths from its nearest row is still vouched for.
VOUCHED_DISTANCE = {1: 5.0, 2: 3.0, 3: 3.0}
LOG_FAINTEST_SUM = -8.0  # Cutting the kernel is within the tolerance of sums down to this.
WIDEST_CLEARANCE = 30.0  # in bandwidths; a Gaussian has all but underflowed there
TINY = 1e-300

NODES_A_SIDE = {1: 1 << 18, 2: 1600, 3: 260}
MOST_NODES = 48_000_000  # over all lattices, at up to 12 bytes each
FARTHEST_REGION = 1e8  # in bandwidths; beyond it, positions lose too many digits
# Costs, in pairs of the exact path.
COST_OF_A_NODE = 10
COST_OF_A_QUERY = 500
COST_WORTH_A_LATTICE = 2e6
MOST_LATTICES = 64

TAIL_CELL = 2.0  # in bandwidths
TAIL_CELLS_A_SIDE = {1: 1 << 16, 2: 512, 3: 96}
RIM_SHARE = 0.015  # of the rows
ROWS_TO_FIND_THE_CORE = 100_000


def stencil(position: Floats, order: int) -> tuple[Ints, Floats]:
    """The first of the `order` nodes around each position, and their weights, row by node."""
    whole = np.floor(position)
    powers = np.empty((order, len(position)))
    powers[0] = 1
    np.subtract(position, whole, out=powers[1])
    for degree in range(2, order):
        np.multiply(powers[degree - 1], powers[1], out=powers[degree])
    return whole.astype(np.intp) - (order // 2 - 1), _pieces(order) @ powers


@cache
def _pieces(order: int) -> Floats:
    """Node j weighs B(t + p − 1 − j), where B(s) = Σᵢ (−1)ⁱ C(p, i) (s − i)₊ᵖ⁻¹ / (p − 1)!."""
    degree = order - 1
    coefficients = [
        [
            math.comb(degree, power)
            * sum(
                (-1) ** i * math.comb(order, i) * (degree - node - i) ** (degree - power)
                for i in range(order - node)
            )
            for power in range(order)
        ]
        for node in range(order)
    ]
    return np.asarray(np.array(coefficients) / math.factorial(degree))


def deconvolved_gaussian(u: Floats, step: float, order: int) -> Floats:
    """The kernel G for which spline ∗ G ∗ spline = exp(−u²/2).

    Its Fourier integral, taken along the line through the saddle point, is
    G(u) = exp(−u²/2) E[S(z + iu)⁻²] with z normal and S(ω) = sinc(ω step / 2π)ᵖ.
    """
    return np.asarray(np.exp(-(u**2) / 2) * _mean(np.sinc(_saddle(u, step)) ** (-2 * order)).real)


def aliasing_error(u: Floats, step: float, order: int) -> Floats:
    """A bound on the relative error of one term at distance u, along one axis.

    A first alias has the relative size |ω step / 2π|ᵖ.
    """
    return ALIASES * _mean(np.abs(_saddle(u, step)) ** order)


_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(12)


def _saddle(u: Floats, step: float) -> np.typing.NDArray[np.complex128]:
    return np.asarray((_NODES + 1j * u[:, None]) * step / (2 * math.pi))


def _mean(values: np.typing.NDArray[np.number]) -> Floats:
    return np.asarray(values @ _WEIGHTS / _WEIGHTS.sum())


@dataclass(frozen=True)
class Resolution:
    """Lengths are in bandwidths."""

    order: int  # of the B-splines
    step: float
    cutoff: float  # where the kernel is cut
    padding: float  # how far a lattice reaches beyond its rows

    @property
    def error_stride(self) -> int:
        """Errors vary slowly, so on the fine lattice of cubic splines every second node will do."""
        return 2 if self.order == CUBIC else 1

    @classmethod
    def for_tolerance(
        cls, tolerance: float, d: int, total_height: float, read_outside: bool = False
    ) -> "Resolution":
        """Fine enough for the tolerance. `read_outside` says that many queries lie off the rows."""
        tolerance = min(tolerance, COARSEST_TOLERANCE)
        order = CUBIC if d == 2 and tolerance >= FINEST_CUBIC_TOLERANCE else QUINTIC
        error_at_step_1 = aliasing_error(np.array([VOUCHED_DISTANCE[d]]), 1.0, order)[0]
        step = (tolerance / error_at_step_1) ** (1 / order)
        cutoff = math.sqrt(2 * (math.log(total_height / tolerance) - LOG_FAINTEST_SUM))
        cutoff += order * step / 2
        if d < 3 or read_outside:
            return cls(order, step, cutoff, cutoff)
        return cls(order, step, cutoff, VOUCHED_DISTANCE[d])  # In a volume, margins are dear.


class Lattice:
    """The sums at evenly spaced nodes, and the relative error of what is read near each."""

    def __init__(
        self, points: Floats, heights: Floats, corners: Floats, resolution: Resolution
    ) -> None:
        """`corners` are the low and the high one of the box that holds the points."""
        self.resolution = resolution
        order, step, stride = resolution.order, resolution.step, resolution.error_stride
        self.low, self.high = corners[0] - resolution.padding, corners[1] + resolution.padding
        self.origin = self.low - order * step
        self.shape = tuple(((self.high - self.origin) / step).astype(int) + order + 1)
        self.strides = _strides(self.shape)
        self.total_height = float(heights.sum())

        taps = int(resolution.cutoff / step)
        u = np.linspace(-taps * step, taps * step, 2 * taps + 1)
        kernel = deconvolved_gaussian(u, step, order)
        # A query reads the error at the nearest node that has one, up to half a stride away.
        inflated = kernel * (1 + aliasing_error(np.abs(u) + stride * step / 2, step, order))
        binned = self._bin(points, heights)
        values = _convolve(binned, kernel)
        self.values = values.ravel()
        # Πⱼ (1 + errorⱼ) − 1 bounds a term's error, so one more convolution bounds a sum's.
        upper = _convolve(binned, inflated, stride)
        values = values[(slice(None, None, stride),) * values.ndim]
        upper -= values
        upper /= np.maximum(values, TINY)
        # A spline's weight can round to just below 0, and leave a node that vouches for nothing.
        upper[(values <= 0) | (np.abs(upper) > 1)] = 1
        self.relative_errors = upper.astype(np.float32)

    def read(self, points: Floats) -> tuple[Floats, Floats]:
        """The sums at the points, and a bound on each one's error."""
        clipped = np.clip(points, self.low, self.high)
        base, weights = self._stencils(clipped)
        sums = self._gather(base, weights, 0)
        spacing = self.resolution.step * self.resolution.error_stride
        nearest = np.rint((clipped - self.origin) / spacing) @ _strides(self.relative_errors.shape)
        # Splines blur the cut by a few steps.
        cut = self.resolution.cutoff - self.resolution.order * self.resolution.step / 2
        errors = np.abs(sums * self.relative_errors.take(nearest.astype(np.intp)))
        errors += self.total_height * math.exp(-(cut**2) / 2)
        (outside,) = np.nonzero(np.any(points != clipped, axis=1))
        clearance = np.abs(points[outside] - clipped[outside]).max(axis=1) + self.resolution.padding
        sums[outside] = 0
        errors[outside] = self.total_height * np.exp(
            -(np.minimum(clearance, WIDEST_CLEARANCE) ** 2) / 2
        )
        return sums, errors

    def _stencils(self, points: Floats) -> tuple[Ints, list[Floats]]:
        base, weights = np.zeros(len(points), np.intp), []
        for column, origin, stride in zip(points.T, self.origin, self.strides, strict=True):
            first, weight = stencil((column - origin) / self.resolution.step, self.resolution.order)
            base += first * stride
            weights.append(weight)
        return base, weights

    def _bin(self, points: Floats, heights: Floats) -> Floats:
        """Each part of the rows gets a lattice of its own, so that threads can share the work."""
        parts = min(math.ceil(len(points) / math.prod(self.shape)), MOST_BINNED_PARTS)
        rows = spans(len(points), max(math.ceil(len(points) / parts), CHUNK))
        first, *others = map_blocks(
            lambda part: self._bin_part(points[part], heights[part]), rows, "Binning"
        )
        for other in others:
            first += other
        return first.reshape(self.shape)

    def _bin_part(self, points: Floats, heights: Floats) -> Floats:
        lattice = np.zeros(math.prod(self.shape))
        nodes = range(self.resolution.order)
        for some_points, some_heights in self._chunks(points, heights):
            base, (*leading, last) = self._stencils(some_points)
            last *= some_heights
            lowest = base.min()
            index = (base + (np.array(nodes) - lowest)[:, None]).ravel()
            touched = base.max() - lowest + len(nodes)
            for corner in itertools.product(nodes, repeat=len(leading)):
                terms = last
                for weight, node in zip(leading, corner, strict=True):
                    terms = terms * weight[node]
                start = lowest + int(np.dot(corner, self.strides[:-1]))
                _add_at(lattice[start : start + touched], index, terms.ravel())
        return lattice

    def _chunks(self, points: Floats, heights: Floats) -> Iterator[tuple[Floats, Floats]]:
        """In a plane, each chunk of the points lies in a narrow strip, and so touches few nodes."""
        for block in spans(len(points), SORTED_AT_ONCE):
            x, h = points[block], heights[block]
            if len(self.shape) == 2:
                strips = (x[:, 0] - self.low[0]) * (STRIPS / (self.high[0] - self.low[0]))
                order = np.argsort(strips.astype(np.uint8), kind="stable")
                x, h = take_rows(np.asfortranarray(x), order), h.take(order)
            for chunk in spans(len(x), BINNED_AT_ONCE):
                yield x[chunk], h[chunk]

    def _gather(self, base: Ints, weights: list[Floats], offset: int) -> Floats:
        if not weights:
            return self.values[offset:].take(base, mode="clip")
        stride = self.strides[-len(weights)]
        total = np.zeros(len(base))
        for node, weight in enumerate(weights[0]):
            inner = self._gather(base, weights[1:], offset + node * stride)
            inner *= weight
            total += inner
        return total


def _add_at(nodes: Floats, index: Ints, terms: Floats) -> None:
    """`bincount` takes a pass over all the nodes, but unlike `add.at` it lets other threads run."""
    if len(nodes) <= MOST_NODES_A_TERM * len(terms):
        nodes += np.bincount(index, terms)
    else:
        np.add.at(nodes, index, terms)


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _convolve(values: Floats, kernel: Floats, stride: int = 1) -> Floats:
    """At each `stride`th node, by direct sums: an FFT's noise floor would swamp the tails."""
    if values.ndim == 1:
        return np.convolve(values, kernel)[len(kernel) // 2 :][: len(values) : stride]
    for _ in range(values.ndim):
        values = _convolve_first_axis(values, kernel, stride)
    return values


def _convolve_first_axis(values: Floats, kernel: Floats, stride: int) -> Floats:
    """Products with a band matrix. The axis moves to the end, so that the next one is first."""
    length, taps = len(values), len(kernel) // 2
    flat, nodes = values.reshape(length, -1), np.arange(0, length, stride)
    result = np.empty((flat.shape[1], len(nodes)))
    padded: Array = np.r_[0, kernel, 0]

    def fill(out: slice) -> None:
        targets = nodes[out]
        source = np.arange(max(targets[0] - taps, 0), min(targets[-1] + 1 + taps, length))
        band = padded.take(source[:, None] - targets + taps + 1, mode="clip")
        np.matmul(flat[source[0] : source[-1] + 1].T, band, out=result[:, out])

    map_blocks(fill, spans(len(nodes), BAND_NODES), "Smoothing")
    return result.reshape(*values.shape[1:], len(nodes))


class GridSums:
    """Lattices over the crowded regions only, so that outliers do not stretch them.

    Space is cut into cubic regions, with the median in the middle of one.
    """

    def __init__(self, sources: Sources, tolerance: float, read_outside: bool = False) -> None:
        self.sources = sources
        units, d = sources.row_units, sources.rows.shape[1]
        self.resolution = Resolution.for_tolerance(
            tolerance, d, sources.heights.sum(), read_outside
        )
        cutoff, step = self.resolution.cutoff, self.resolution.step
        self.side = NODES_A_SIDE[d] * step - 2 * cutoff
        self.lattices: list[tuple[Floats, float, Lattice]] = []
        nodes_left: float = MOST_NODES
        corners = _corners(units)
        for centre, exact_cost in self._crowded_regions():
            points, heights, box = units, sources.heights, corners
            whole = _in_cube(corners, centre, self.side / 2 + cutoff).all()
            if not whole:
                near = np.flatnonzero(_in_cube(units, centre, self.side / 2 + cutoff))
                points, heights = take_rows(units, near), heights[near]
                box = _corners(points)
            nodes = np.prod((box[1] - box[0] + 2 * self.resolution.padding) / step)
            if nodes <= min(nodes_left, exact_cost / COST_OF_A_NODE):
                nodes_left -= nodes
                order = _cache_order(points)
                lattice = Lattice(points[order], heights[order], box, self.resolution)
                self.lattices.append((centre, np.inf if whole else self.side / 2, lattice))
                if whole:
                    break

    def read(self, queries: Floats) -> tuple[Floats, Floats]:
        """The sums, and a bound on each one's error, infinite where there is no lattice."""
        sums, errors = np.zeros(len(queries)), np.full(len(queries), np.inf)
        order = _cache_order(queries)
        queries = queries[order]

        def fill(chunk: slice) -> None:
            units = np.asfortranarray(self.sources.units(queries[chunk]))
            for centre, half_side, lattice in self.lattices:
                inside = _in_cube(units, centre, half_side)
                where = slice(None) if inside.all() else np.flatnonzero(inside)
                sums[chunk][where], errors[chunk][where] = lattice.read(units[where])

        map_blocks(fill, spans(len(queries), CHUNK), "Reading the grid")
        if not isinstance(order, slice):
            sums[order], errors[order] = sums.copy(), errors.copy()
        return sums, errors

    def _crowded_regions(self) -> list[tuple[Floats, float]]:
        """Each region's centre, and what scoring its rows exactly would cost, dearest first."""
        sample = thinned(self.sources.row_units)
        rows_each = len(self.sources.rows) / len(sample)
        sample = sample[np.abs(sample).max(axis=1) < FARTHEST_REGION]
        cells = distinct_rows(np.floor(sample / (2 * self.resolution.cutoff)))
        centres = np.rint(sample / self.side) * self.side
        regions = distinct_rows(centres)
        cost_a_row = COST_OF_A_QUERY + (cells.counts[cells.group] - 1) * rows_each
        costs = np.bincount(regions.group, cost_a_row * rows_each)
        dearest = np.argsort(-costs, kind="stable")[:MOST_LATTICES]
        return [
            (centres[regions.first[i]], costs[i])
            for i in dearest
            if costs[i] > COST_WORTH_A_LATTICE
        ]


def _corners(points: Floats) -> Floats:
    return np.array([(column.min(), column.max()) for column in points.T]).T


def _cache_order(points: Floats) -> Ints | slice:
    """A lattice in three dimensions is far larger than the cache, so sorting pays."""
    return locality_order(points) if points.shape[1] == 3 else slice(None)


def _in_cube(points: Floats, centre: Floats, half_side: float) -> Bools:
    inside = np.ones(len(points), bool)
    for column, middle in zip(points.T, centre, strict=True):
        inside &= (column >= middle - half_side) & (column <= middle + half_side)
    return inside


def _tail_cells(units: Floats) -> Ints:
    """The cell of each point, in a cube of cells about the origin."""
    side = TAIL_CELLS_A_SIDE[units.shape[1]]
    places = units * (1 / TAIL_CELL)
    places += side // 2
    np.floor(places.clip(0, side - 1, out=places), out=places)
    return np.asarray(places @ _strides((side,) * units.shape[1]), np.intp)


class TailSums:
    """Sums in the tails over the outlying rows alone, which spares a k-d tree of every row.

    Those rows, of the emptiest cells, are the `rim`. The other cells are the core.
    """

    def __init__(self, sources: Sources, log_negligible: float) -> None:
        self.sources = sources
        n, d = sources.rows.shape
        side = TAIL_CELLS_A_SIDE[d]
        units = sources.row_units
        sample = _tail_cells(thinned(units, ROWS_TO_FIND_THE_CORE))
        counts = np.bincount(sample, minlength=side**d)
        ascending = np.sort(counts[counts > 0])
        emptiest = np.searchsorted(np.cumsum(ascending), RIM_SHARE * len(sample))
        crowded = counts >= ascending[emptiest]
        # Border cells hold whatever lies beyond them, so they cannot be core.
        core = np.pad(crowded.reshape((side,) * d)[(slice(1, -1),) * d], 1)
        in_core = map_blocks(
            lambda chunk: core.take(_tail_cells(units[chunk])), spans(n, CHUNK), "Sorting rows"
        )
        self.rim = np.flatnonzero(~np.concatenate(in_core))
        self.exact = ExactSums(sources.subset(self.rim), log_negligible)
        self.core_centres = (np.argwhere(core) - side // 2 + 0.5) * TAIL_CELL
        self.log_total = math.log(sources.heights.sum())

    def read(self, queries: Floats, leave_out: Ints) -> tuple[Floats, Floats]:
        """The log of the rim's sums, and of a bound on what the core would add."""
        log_sums = np.full(len(queries), -np.inf)
        if not (len(self.rim) and len(self.core_centres)):
            return log_sums, np.full(len(queries), np.inf)
        core, units = TreeSearch(self.core_centres, 2), self.sources.units(queries)
        blocks = [units[span] for span in spans(len(units), core.block_queries)]
        found = map_blocks(lambda block: core.nearest(block, 1)[0][:, 0], blocks, "Summing kernels")
        half_diagonal = TAIL_CELL * math.sqrt(queries.shape[1]) / 2
        clearances = np.maximum(np.concatenate(found) - half_diagonal, 0)
        log_bounds = self.log_total - clearances**2 / 2
        if (hopeful := log_bounds < 0).any():
            own = positions(leave_out[hopeful], self.rim)
            log_sums[hopeful] = self.exact.log_sums(queries[hopeful], own)
        return log_sums, log_bounds
