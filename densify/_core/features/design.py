"""The design matrix X of a linear model, its Gram matrix, and its sandwich covariance.

X has dense columns, and then perhaps the sparse one-hot columns of categories with many levels.
Weights on the columns come as one row per class, or as a single row for a number.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats, quick_axes
from densify._core.distances import split_codes
from densify._core.features.encoding import Category, Sparse, indicators
from densify._core.features.scaling import ROUNDING_NOISE, standardising
from densify._core.sample import Rows
from densify._core.weights import weighted_rows

LinearMap = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Columns:
    """The matrix X."""

    dense: Floats
    sparse: Sparse | None = None

    @property
    def dense_width(self) -> int:
        """The number of dense columns."""
        return int(self.dense.shape[1])

    @property
    def width(self) -> int:
        """The number of all columns."""
        return self.dense_width if self.sparse is None else self.dense_width + self.sparse.shape[1]

    def rows(self, span: slice) -> "Columns":
        """The rows in a `span`."""
        return Columns(self.dense[span], None if self.sparse is None else self.sparse[span])

    def scaled(self, factors: Floats) -> "Columns":
        """With each row times its entry of `factors`."""
        sparse = None if self.sparse is None else self.sparse.multiply(factors[:, None]).tocsr()
        return Columns(self.dense * factors[:, None], sparse)

    def scores(self, weights: Floats) -> Floats:
        """X Wᵀ for the `weights` W. It is stored by column, which makes sums over classes quick."""
        scores = (weights[:, : self.dense_width] @ self.dense.T).T
        if self.sparse is not None:
            scores += self.sparse @ weights[:, self.dense_width :].T
        return scores

    def totals(self, values: Floats) -> Floats:
        """Vᵀ X, where the `values` V have a row for each row of X."""
        totals = values.T @ self.dense
        if self.sparse is None:
            return totals
        return np.hstack([totals, (self._by_level @ values).T])

    def sparse_squares(self, values: Floats) -> Floats:
        """Vᵀ X² for the `values` V, squared cell by cell, for the sparse columns alone."""
        if self.sparse is None:
            return np.empty((values.shape[1], 0))
        return np.asarray((self._by_level.power(2) @ values).T)

    def gram(self, weights: Floats) -> "Gram":
        """Xᵀ diag(w) X for the rows' `weights` w."""
        top = self.totals(self.dense * weights[:, None])
        if self.sparse is None:
            return Gram(top, None)
        weighted = self._by_level.copy()
        weighted.data *= weights[weighted.indices]
        return Gram(top, weighted @ self.sparse)

    @cached_property
    def _by_level(self) -> Sparse:
        assert self.sparse is not None
        return self.sparse.T.tocsr()


@dataclass(frozen=True)
class Gram:
    """A symmetric matrix, as the rows of the dense columns and the block of the sparse ones."""

    top: Floats
    corner: Sparse | None

    @property
    def diagonal(self) -> Floats:
        """Its diagonal."""
        dense = np.diagonal(self.top)
        return dense if self.corner is None else np.r_[dense, self.corner.diagonal()]

    def times(self, weights: Floats) -> Floats:
        """The matrix times each row of `weights`, at a cost that does not grow with X's rows."""
        width = len(self.top)
        product = weights[:, :width] @ self.top
        if self.corner is not None:
            product[:, :width] += weights[:, width:] @ self.top[:, width:].T
            product[:, width:] += (self.corner @ weights[:, width:].T).T
        return product

    def toarray(self) -> Floats:
        """The whole matrix."""
        if self.corner is None:
            return self.top
        return np.block([[self.top], [self.top[:, len(self.top) :].T, self.corner.toarray()]])


class Design:
    """An intercept, and orthogonal columns that span the features, so that redundancy goes.

    The `sample`'s rows hold the features, and then the codes of the `coded` categories. Their
    one-hot columns follow as sparse ones, scaled to the variance 1.
    """

    def __init__(self, sample: Rows, coded: Sequence[Category] = ()) -> None:
        self.sample, self.coded = sample, coded
        features, codes = split_codes(sample.x, len(coded))
        mass = sample.weights.uneven_mass
        self._scaling = standardising(features, mass)
        singular, self.axes = quick_axes(weighted_rows(self._scaling.apply(features), mass))
        self._lengths = singular / math.sqrt(sample.size)
        self.level_scales = np.empty(0)
        if coded:
            shares = np.concatenate(
                [
                    np.bincount(column, mass, len(category.levels))[1:] / sample.size
                    for column, category in zip(codes.T, coded, strict=True)
                ]
            )
            spreads = np.sqrt(np.maximum(shares * (1 - shares), 0))
            # A fold may lack a level, whose column then stays 0.
            varies = spreads > ROUNDING_NOISE
            self.level_scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)
        self.x = self.project(sample.x)

    @property
    def rank(self) -> int:
        """How many independent features there are, and coded levels that vary."""
        return len(self._lengths) + int(np.count_nonzero(self.level_scales))

    def project(self, rows: Floats) -> Columns:
        """The columns for any `rows` like the sample's."""
        features, codes = split_codes(rows, len(self.coded))
        dense = np.ones((len(rows), len(self._lengths) + 1))
        dense[:, 1:] = self._scaling.apply(features) @ (self.axes / self._lengths)
        if not self.coded:
            return Columns(dense)
        sparse = indicators(self.coded, codes)
        sparse.data *= self.level_scales[sparse.indices]
        return Columns(dense, sparse)

    def penalty(self, l2: float) -> Floats:
        """For each column, what puts the penalty `l2` on the standardised features' weights."""
        return np.asarray(l2 * np.r_[0, 1 / self._lengths**2, np.ones(len(self.level_scales))])

    def feature_weights(self, weights: Floats) -> tuple[Floats, Floats]:
        """`weights` on the columns, as weights on (1, features) and on the coded levels."""
        dense, sparse = np.split(weights, [self.x.dense_width], axis=1)
        return dense @ self._basis.T, sparse * self.level_scales

    def term_weights(self, to_terms: Floats) -> Floats:
        """Each term's coefficient, as a combination of the weights on the columns.

        `to_terms` turns weights on (1, features) into terms. The coded levels come after those.
        """
        dense, levels = to_terms @ self._basis, len(self.level_scales)
        weights = np.zeros((len(dense) + levels, self.x.width))
        weights[: len(dense), : dense.shape[1]] = dense
        np.fill_diagonal(weights[len(dense) :, dense.shape[1] :], self.level_scales)
        return weights

    def blocks(self, count: int, weights: Callable[[int, int], Floats]) -> Floats:
        """The symmetric matrix of `count`² blocks, in which (a, b) is Σᵢ `weights`(a, b)ᵢ xᵢxᵢᵀ."""
        width = self.x.width
        blocks = np.empty((count, width, count, width))
        for a in range(count):
            for b in range(a, count):
                blocks[a, :, b] = blocks[b, :, a] = self.x.gram(weights(a, b)).toarray()
        return blocks.reshape(count * width, -1)

    @property
    def groups(self) -> int | None:
        """How many groups the user named, if any."""
        scheme = self.sample.scheme
        if scheme.groups is None or scheme.found_duplicates:
            return None
        return len(np.unique(scheme.groups))

    def score_scatter(self, residuals: Floats) -> Floats | None:
        """The meat of the sandwich: Σ ssᵀ over the gradients s of the groups, or of the rows.

        `residuals` has a column for each row of weights. The result is None for rows of equal
        weight that stand alone, and has the factor G/(G − 1) for G groups.
        """
        sample = self.sample
        if (groups := self.groups) is not None:
            gradients = np.hstack([self._group_totals(own * sample.mass) for own in residuals.T])
            return gradients.T @ gradients * (groups / (groups - 1) if groups > 1 else np.nan)
        if sample.weights.relative is None:
            return None
        squared_weights = sample.mass**2 / sample.weights.observations
        return self.blocks(
            residuals.shape[1], lambda a, b: squared_weights * residuals[:, a] * residuals[:, b]
        )

    def _group_totals(self, values: Floats) -> Floats:
        from scipy.sparse import csr_array

        assert self.sample.scheme.groups is not None
        group = np.unique(self.sample.scheme.groups, return_inverse=True)[1]
        by_group: Sparse = csr_array((values, (group, np.arange(len(values)))))
        if self.x.sparse is None:
            return np.asarray(by_group @ self.x.dense)
        return np.hstack([by_group @ self.x.dense, (by_group @ self.x.sparse).toarray()])

    @property
    def _basis(self) -> Floats:
        """B for which the dense columns are (1, features) B."""
        rotation = np.zeros((len(self.axes) + 1, len(self._lengths) + 1))
        rotation[0, 0], rotation[1:, 1:] = 1, self.axes / self._lengths
        return self._scaling.in_raw_units() @ rotation


def conjugate_gradients(
    times: LinearMap, precondition: LinearMap, right: Floats, reduction: float, most_steps: int
) -> Floats:
    """Solves A x = `right`, where `times` multiplies by the positive semi-definite A.

    It stops once rᵀPr has fallen by `reduction`, for the residual r and the P by which
    `precondition` multiplies, or after `most_steps`.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    enough = max(size * reduction, 0)
    for _ in range(most_steps):
        if size <= enough:
            break
        bent = times(direction)
        curvature = np.vdot(direction, bent)
        if curvature <= 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * bent
        guess = precondition(residual)
        previous, size = size, np.vdot(residual, guess)
        direction = guess + size / previous * direction
    return solution
