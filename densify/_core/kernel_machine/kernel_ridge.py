"""Kernel ridge regression, and its cross-validated predictions in closed form.

    f(u) = Σᵢ αᵢ φ(‖u − uᵢ‖),    α = (K + Λ)⁻¹ t,    Kᵢⱼ = φ(‖uᵢ − uⱼ‖)

Λ is diagonal: the ridge over each row's weight. One Cholesky factorisation, K + Λ = UᵀU, also gives
what refitting without a row, a group or the later rows would (Rasmussen and Williams, Gaussian
Processes for Machine Learning, 2006, section 5.4.2).
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from densify._core.arrays import Array, Floats, Ints, log, spans

Kernel = Literal["exponential", "gaussian"]

# Distances are √(r² + this²), so that the root does not magnify rounding errors near r = 0.
LEAST_DISTANCE = 0.002
LEAST_RIDGE, MOST_RIDGE = 1e-3, 1e12  # what single precision can factor
RIDGE_RETRY = 4.0
CACHED_CELLS = 1 << 17
LEAST_BLOCK, MOST_BLOCKS = 32, 32  # rows in a block of the factorisation, and blocks
TRIANGLE_STRIP = 256
CORNER = 1e30  # far above any element of the inverse of K + Λ


def kernel_matrix(kernel: Kernel, u: Array, v: Array) -> Array:
    """φ(‖uᵢ − vⱼ‖): exp(−r), or exp(−r²)."""
    left = np.column_stack([u, np.vecdot(u, u), np.ones(len(u), u.dtype)])
    right = np.column_stack(
        [2 * v, -np.ones(len(v), v.dtype), -np.vecdot(v, v) - LEAST_DISTANCE**2]
    )
    matrix = np.empty((len(u), len(v)), left.dtype)
    for block in spans(len(u), CACHED_CELLS // len(v)):
        part = np.matmul(left[block], right.T, out=matrix[block])  # −(‖u‖² − 2u·v + ‖v‖²)
        if kernel == "exponential":
            np.negative(np.sqrt(np.abs(part, out=part), out=part), out=part)
        np.exp(part, out=part)
    return matrix


def kernel_slopes(kernel: Kernel, matrix: Array) -> Array:
    """−φ′(r)/r up to a constant factor, from the values φ(r)."""
    if kernel == "gaussian":
        return matrix
    distances = log(matrix)
    np.maximum(np.negative(distances, out=distances), LEAST_DISTANCE, out=distances)
    return np.asarray(np.divide(matrix, distances, out=distances))


@dataclass(frozen=True)
class RidgeFit:
    """The coefficients α, and what it takes to hold out the test rows, which are the last ones."""

    coefficients: Array
    # The rest is for the test rows alone.
    inverse_factor: Array  # R = U⁻ᵀ, so that RᵀR is their part of H = (K + Λ)⁻¹
    innovations: Array  # U⁻ᵀt: what is new in each target, given the rows before it
    ridges: Floats
    targets: Floats

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """The predictions tᵢ − αᵢ / Hᵢᵢ, and the odds h / (1 − h) of each row's leverage h."""
        factor = self.inverse_factor
        diagonal = np.einsum("ij,ij->j", factor, factor).astype(float)
        residuals = factor.T @ self.innovations / diagonal[:, None]
        return self.targets - residuals, np.maximum(1 / (diagonal * self.ridges) - 1, 0)

    def leave_group_out(self, groups: Ints) -> Floats:
        """t_g − (H_gg)⁻¹ α_g for each group g."""
        predictions, _ = self.leave_one_out()
        for rows in _members(groups):
            if len(rows) > 1:
                columns = self.inverse_factor[:, rows].astype(float)
                residuals = np.linalg.solve(columns.T @ columns, columns.T @ self.innovations)
                predictions[rows] = self.targets[rows] - residuals
        return predictions

    def from_earlier(self, blocks: Ints) -> Floats:
        """t_b − R_bb⁻¹ (U⁻ᵀt)_b predicts block b from the rows before it. Blocks are in order."""
        predictions = self.targets.copy()
        for rows in _members(blocks):
            own = self.inverse_factor[np.ix_(rows, rows)]
            predictions[rows] -= np.linalg.solve(own, self.innovations[rows])
        return predictions


def fit_ridge(matrix: Array, targets: Floats, ridges: Floats, test_rows: int = 0) -> RidgeFit:
    """Solves for α. If rounding makes K + Λ indefinite, the least ridge is raised.

    Args:
        matrix: K, whose precision is that of the fit.
        targets: t, one column for each function to fit.
        ridges: The diagonal of Λ.
        test_rows: How many of the last rows can be held out afterwards, which takes more time.
    """
    least = LEAST_RIDGE
    while True:
        ridges = np.clip(ridges, least, MOST_RIDGE)
        try:
            return _solve(matrix, targets, ridges, len(matrix) - test_rows)
        except np.linalg.LinAlgError:
            if least > MOST_RIDGE:
                raise
            least *= RIDGE_RETRY


def _solve(matrix: Array, targets: Floats, ridges: Floats, first_test: int) -> RidgeFit:
    """A blocked Cholesky factorisation of [K + Λ, t] into [U, U⁻ᵀt], then back substitution.

    It is made of matrix products, which keep single precision and let other threads run. NumPy's
    own factorisation works in double precision, and SciPy's holds the interpreter's lock.
    """
    size = len(matrix)
    block_rows = max(LEAST_BLOCK, size // MOST_BLOCKS)
    test_blocks = spans(size - first_test, block_rows)
    blocks = spans(first_test, block_rows) + [
        slice(first_test + block.start, first_test + block.stop) for block in test_blocks
    ]
    upper = np.hstack([matrix, targets], dtype=matrix.dtype)
    upper[np.diag_indices(size)] += ridges
    inverses = []  # of the diagonal blocks of Uᵀ
    for block in blocks:
        done = upper[: block.start]
        panel = done[:, block].T @ done[:, block.start :]
        np.subtract(upper[block, block.start :], panel, out=panel)
        inverses.append(_inverse_factor(panel[:, : len(panel)]))
        np.matmul(inverses[-1], panel, out=upper[block, block.start :])

    innovations = upper[:, size:]
    coefficients = np.empty_like(innovations)
    for block, inverse in zip(reversed(blocks), reversed(inverses), strict=True):
        later = upper[block, block.stop : size] @ coefficients[block.stop :]
        coefficients[block] = inverse.T @ (innovations[block] - later)

    test = slice(first_test, size)
    test_inverses = inverses[len(blocks) - len(test_blocks) :]
    inverse_factor = _lower_inverse(upper[test, test].T, test_blocks, test_inverses)
    return RidgeFit(
        coefficients, inverse_factor, innovations[test].copy(), ridges[test], targets[test]
    )


def _inverse_factor(matrix: Array) -> Array:
    """L⁻¹, where LLᵀ is the matrix A.

    The Cholesky factor of [[A, I], [I, cI]] has L⁻ᵀ below L, for any c that is large enough. That
    is quicker than NumPy's inverse, which does not know that L is triangular.
    """
    size = len(matrix)
    bordered = _border(size).copy()
    bordered[:size, :size] = matrix
    return np.linalg.cholesky(bordered)[size:, :size].T.astype(matrix.dtype)


@cache
def _border(size: int) -> Floats:
    return np.asarray(np.kron([[0, 1], [1, CORNER]], np.eye(size)), float)


def _lower_inverse(lower: Array, blocks: list[slice], inverses: list[Array]) -> Array:
    """The inverse of a lower triangular matrix, given those of its diagonal blocks."""
    result = np.zeros(lower.shape, lower.dtype)
    for block, inverse in zip(blocks, inverses, strict=True):
        result[block, block] = inverse
        left = -inverse @ lower[block, : block.start]
        for strip in spans(block.start, TRIANGLE_STRIP):  # This skips most of the zeros.
            rows = slice(strip.start, block.start)
            np.matmul(left[:, rows], result[rows, strip], out=result[block, strip])
    return result


def _members(units: Ints) -> list[Ints]:
    if not len(units):
        return []
    order = np.argsort(units, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(units[order])) + 1)
