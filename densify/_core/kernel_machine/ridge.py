"""Kernel ridge regression, α = (K + Λ)⁻¹t, and its held-out predictions without refitting."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans

LEAST_RIDGE, MOST_RIDGE = 1e-3, 1e12  # what single precision can factor
RIDGE_RETRY = 4.0
SMALLEST_BLOCK = 48
TRIANGLE_STRIP = 128


@dataclass(frozen=True)
class HeldOut:
    """What the other rows say of some points."""

    predictions: Floats
    # The variance of a prediction over the point's ridge: how much the point's own rows would add.
    own_pull: Floats


@dataclass(frozen=True)
class Judged:
    """The last rows of a fit, and the triangular R for which RᵀR is their part of (K + Λ)⁻¹."""

    root: Array
    innovations: Array  # R⁻ᵀα: what is new in each target, given the rows before it
    ridges: Floats
    targets: Floats

    def leave_one_out(self) -> HeldOut:
        """tᵢ − αᵢ / (K + Λ)⁻¹ᵢᵢ."""
        diagonal = np.einsum("ij,ij->j", self.root, self.root).astype(float)
        misses = self.root.T @ self.innovations / diagonal[:, None]
        return HeldOut(self.targets - misses, np.maximum(1 / (diagonal * self.ridges) - 1, 0))

    def leave_group_out(self, groups: Ints) -> HeldOut:
        """t_g − ((K + Λ)⁻¹_gg)⁻¹ α_g for each group g."""
        predictions = self.leave_one_out().predictions
        for rows in _members(groups):
            if len(rows) > 1:
                columns = self.root[:, rows].astype(float)
                misses = np.linalg.solve(columns.T @ columns, columns.T @ self.innovations)
                predictions[rows] = self.targets[rows] - misses
        return HeldOut(predictions, np.zeros(len(groups)))

    def from_earlier(self, blocks: Ints) -> HeldOut:
        """t_b − R_bb⁻¹ (R⁻ᵀα)_b predicts block b from the rows before it. Blocks are in order."""
        predictions = self.targets.copy()
        for rows in _members(blocks):
            own = self.root[np.ix_(rows, rows)]
            predictions[rows] -= np.linalg.solve(own, self.innovations[rows])
        return HeldOut(predictions, np.zeros(len(blocks)))


@dataclass(frozen=True)
class RidgeFit:
    """The weights α, and the means to hold out the rows that were to be judged."""

    coefficients: Array
    judged: Judged


def fit_ridge(matrix: Array, targets: Floats, ridges: Floats, judged: int = 0) -> RidgeFit:
    """Solves for α. The last `judged` rows can then be held out, which takes more time.

    If rounding makes K + Λ indefinite, the least ridge is raised.
    """
    least = LEAST_RIDGE
    while True:
        ridges = np.clip(ridges, least, MOST_RIDGE)
        try:
            coefficients, root, news = _solve(matrix, ridges, targets.astype(matrix.dtype), judged)
        except np.linalg.LinAlgError:
            if least > MOST_RIDGE:
                raise
            least *= RIDGE_RETRY
        else:
            last = slice(len(matrix) - judged, None)
            return RidgeFit(coefficients, Judged(root, news, ridges[last], targets[last]))


def _solve(
    matrix: Array, ridges: Floats, targets: Array, judged: int
) -> tuple[Array, Array, Array]:
    """α, and the root and innovations of the judged rows. The others are eliminated by halves."""
    if len(matrix) == judged:
        root = _inverse_factor(matrix, ridges)
        innovations = root @ targets
        return root.T @ innovations, root, innovations
    cut = min(len(matrix) - judged, max(len(matrix) // 2, SMALLEST_BLOCK))
    first = _inverse_factor(matrix[:cut, :cut], ridges[:cut])
    factor, complement = _eliminated(matrix, first)
    known = first @ targets[:cut]
    later, root, innovations = _solve(
        complement, ridges[cut:], targets[cut:] - factor.T @ known, judged
    )
    return np.vstack([first.T @ (known - factor @ later), later]), root, innovations


def _inverse_factor(matrix: Array, ridges: Floats) -> Array:
    """The inverse of the Cholesky factor of K + Λ.

    Matrix products let other threads run, and keep single precision. NumPy's own Cholesky works
    in double precision, and SciPy takes longer to import than a small table does to fit.
    """
    root = np.zeros(matrix.shape, matrix.dtype)
    _fill_inverse_factor(root, matrix, ridges)
    return root


def _fill_inverse_factor(root: Array, matrix: Array, ridges: Floats) -> None:
    if len(matrix) <= SMALLEST_BLOCK:
        root[:] = np.linalg.inv(np.linalg.cholesky(matrix + np.diag(ridges)))
        return
    half = len(matrix) // 2
    first, second, corner = root[:half, :half], root[half:, half:], root[half:, :half]
    _fill_inverse_factor(first, matrix[:half, :half], ridges[:half])
    factor, complement = _eliminated(matrix, first)
    _fill_inverse_factor(second, complement, ridges[half:])
    product = _lower_times(second, factor.T)
    np.negative(product, out=product)
    for strip in spans(half, TRIANGLE_STRIP):
        np.matmul(product[:, strip.start :], first[strip.start :, strip], out=corner[:, strip])


def _eliminated(matrix: Array, first: Array) -> tuple[Array, Array]:
    """F = R₁K₁₂, and the Schur complement K₂₂ − FᵀF."""
    cut = len(first)
    factor = _lower_times(first, matrix[:cut, cut:])
    complement = factor.T @ factor
    return factor, np.subtract(matrix[cut:, cut:], complement, out=complement)


def _lower_times(lower: Array, other: Array) -> Array:
    """A lower triangular matrix times another, skipping most of the zeros."""
    product = np.empty((len(lower), other.shape[1]), lower.dtype)
    for strip in spans(len(lower), TRIANGLE_STRIP):
        np.matmul(lower[strip, : strip.stop], other[: strip.stop], out=product[strip])
    return product


def _members(units: Ints) -> list[Ints]:
    if not len(units):
        return []
    order = np.argsort(units, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(units[order])) + 1)
