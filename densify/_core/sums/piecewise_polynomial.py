"""Sums of compact kernels on one column, such as Epanechnikov's, in O(n log n).

Each kernel is a piecewise polynomial, so the sum is a polynomial between one knot and the next.
Each knot changes its coefficients, which are therefore running totals over the sorted knots.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.chebyshev import cheb2poly, chebtrim, poly2cheb
from numpy.polynomial.polynomial import polyval

from densify._core.arrays import EPSILON, Floats, Ints, spans
from densify._core.kernels import Kernel

CELL_IN_SUPPORTS = 1.01  # A cell is longer than any kernel, so a kernel touches at most two.
SHARE_FOR_DROPPED_TERMS = 1e-3  # of the tolerance
STEEPEST_SHAPE = 2  # No profile or distribution function has a greater slope.
KNOTS_AT_ONCE = 4096
FARTHEST_FACE = 1e5  # in cells; beyond it, rounding could move a row across a kernel's end


@dataclass(frozen=True)
class PiecewisePolynomial:
    """f(t) = Σ jump(t) over the knots at or below t, which is `final` beyond the last one."""

    jumps: dict[float, Polynomial]  # by knot, ascending
    final: float
    error: float  # from the terms that were dropped
    continuous: bool = True

    @property
    def degree(self) -> int:
        """The highest of the jumps' degrees."""
        return max(jump.degree() for jump in self.jumps.values())

    def size_within(self, t: float) -> float:
        """The most that the terms of a jump add up to, without their signs, within ±t."""
        return max(float(polyval(t, np.abs(jump.coef))) for jump in self.jumps.values())

    def expansions(self, kinds: Ints, origins: Floats, widths: Floats, heights: Floats) -> Floats:
        """The coefficients of height × jump(origin + z / width) in z, with one column per jump."""
        powers = _powers(heights, origins, self.degree)
        coefficients = np.zeros_like(powers)
        for kind, taylor in enumerate(self._taylor_matrices):
            coefficients += (taylor @ powers) * (kinds == kind)
        coefficients *= _powers(1.0, 1 / widths, self.degree)
        return coefficients

    @cached_property
    def _taylor_matrices(self) -> Floats:
        """For each jump, row k holds the coefficients of its k-th derivative over k!."""
        matrices = np.zeros((len(self.jumps), self.degree + 1, self.degree + 1))
        for matrix, jump in zip(matrices, self.jumps.values(), strict=True):
            for power, coefficient in enumerate(jump.coef.astype(float)):
                for k in range(power + 1):
                    matrix[k, power - k] = math.comb(power, k) * coefficient
        return matrices


def kernel_shape(kernel: Kernel, tolerance: float) -> PiecewisePolynomial:
    """The profile k(|t|) of a compact kernel."""
    left, right, error = _sides(kernel, tolerance)
    end = kernel.reach if kernel.is_flat else kernel.edge  # A flat kernel includes its faces.
    return PiecewisePolynomial(
        _jumps(end, left, right, 0.0), 0.0, error, continuous=not kernel.is_flat
    )


def cumulative_shape(kernel: Kernel, tolerance: float) -> PiecewisePolynomial:
    """The distribution function of a compact kernel."""
    left, right, error = _sides(kernel, tolerance)
    mass = 2 * right.integ()(kernel.edge)
    left, right = 0.5 + left.integ() / mass, 0.5 + right.integ() / mass
    return PiecewisePolynomial(_jumps(kernel.edge, left, right, 1.0), 1.0, 2 * error)


def _sides(kernel: Kernel, tolerance: float) -> tuple[Polynomial, Polynomial, float]:
    """k(−t) and k(t), and their error. The cosine's series is longer than a tolerance needs."""
    assert kernel.polynomial is not None
    series = poly2cheb(kernel.polynomial.coef)
    kept = chebtrim(series, tolerance * SHARE_FOR_DROPPED_TERMS)
    right = Polynomial(cheb2poly(kept))
    left = Polynomial(cheb2poly(kept) * (-1.0) ** np.arange(len(kept)))
    return left, right, float(np.abs(series[len(kept) :]).sum())


def _jumps(
    end: float, left: Polynomial, right: Polynomial, final: float
) -> dict[float, Polynomial]:
    if left == right:
        return {-end: left, end: final - right}
    return {-end: left, 0.0: right - left, end: final - right}


def _powers(first: Floats | float, x: Floats, degree: int) -> Floats:
    """first × xᵏ, with one row per k."""
    powers = np.empty((degree + 1, len(x)))
    powers[0] = first
    for k in range(degree):
        np.multiply(powers[k], x, out=powers[k + 1])
    return powers


class PiecewisePolynomialSums:
    """Σᵢ heightᵢ f((q − uᵢ)/widthᵢ), for ascending u and widths that are alike.

    The line is cut into cells. Polynomials are written about the middle of the cell that holds
    their knot, which keeps their coefficients small.
    """

    def __init__(
        self, shape: PiecewisePolynomial, u: Floats, heights: Floats, widths: Floats
    ) -> None:
        self.shape = shape
        self.cell_length = CELL_IN_SUPPORTS * 2 * max(shape.jumps) * float(widths.max())
        u, widths = u / self.cell_length, widths / self.cell_length
        knots = (u + np.outer(list(shape.jumps), widths)).ravel()
        order = np.argsort(knots, kind="stable")
        self.knots = knots[order]
        cells = np.floor(self.knots)
        is_first = np.r_[True, cells[1:] > cells[:-1]]
        self.cells = cells[is_first]
        self.firsts = np.append(np.flatnonzero(is_first), len(order))  # each cell's first knot
        opening = order[order < len(u)]
        self.openings, self.closings = knots[opening], np.sort(knots[-len(u) :], kind="stable")
        self.begun = np.r_[0, np.cumsum(heights[opening])]

        # A kernel that began in the cell before counts as if it had ended, less its later jumps.
        self.totals = np.zeros((shape.degree + 1, len(order) + 1))
        later_jumps = np.zeros((shape.degree + 1, len(self.cells)))
        knot_heights = heights.take(order, mode="wrap")
        for span in spans(len(order), KNOTS_AT_ONCE):
            kinds, rows = np.divmod(order[span], len(u))
            width = widths.take(rows)
            middles = (cells[span] + 0.5 - u.take(rows)) / width
            changes = shape.expansions(kinds, middles, width, knot_heights[span])
            totals = np.cumsum(changes, axis=1, out=self.totals[:, 1:][:, span])
            totals += self.totals[:, span.start, None]
            changes *= knots.take(rows) < cells[span]
            starts = np.r_[0, 1 + np.flatnonzero(is_first[span][1:])]
            later = np.add.reduceat(changes, starts, axis=1)
            later_jumps[:, np.searchsorted(self.cells, cells[span][starts])] += later
        self.offsets = -later_jumps - self.totals[:, self.firsts[:-1]]

        # What one knot can add to the error: by the running totals, and by its own rounding.
        largest = np.maximum(self.totals.max(axis=1), -self.totals.min(axis=1))
        largest += np.abs(later_jumps).max(axis=1)
        running_error = EPSILON * (polyval(0.5, largest) + shape.final * self.begun[-1])
        size = shape.size_within(max(shape.jumps) + 1 / widths.min())
        own_error = 4 * (shape.degree + 1) * EPSILON * size + shape.error
        own_error += 4 * EPSILON * (np.abs(self.cells) + 1) * STEEPEST_SHAPE / widths.min()
        cell_heights = np.add.reduceat(knot_heights, self.firsts[:-1])
        self.errors = running_error * np.diff(self.firsts) + own_error * cell_heights

    def read(self, q: Floats) -> tuple[Floats, Floats]:
        """The sums, and a bound on each one's error."""
        q = q / self.cell_length
        own_cell = np.floor(q)
        cell = np.minimum(np.searchsorted(self.cells, own_cell), len(self.cells) - 1)
        passed = np.searchsorted(self.knots, q, side="right")
        from_middle = q - own_cell - 0.5
        local = np.zeros(len(q))
        for totals, offsets in zip(self.totals[::-1], self.offsets[::-1], strict=True):
            local *= from_middle
            local += totals.take(passed) + offsets.take(cell)
        sums = np.where(self.cells[cell] == own_cell, local, 0)

        errors = self.errors[cell]
        far = np.abs(q) > FARTHEST_FACE
        if self.shape.final:
            sums += self.shape.final * self.begun[np.searchsorted(self.openings, own_cell)]
        else:
            opened = np.searchsorted(self.openings, q, side="right")
            outside = (opened == np.searchsorted(self.closings, q, side="right")) & ~far
            sums[outside], errors[outside] = 0, 0
        if not self.shape.continuous:
            errors[far] = np.inf
        return sums, errors
