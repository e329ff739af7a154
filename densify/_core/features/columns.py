"""The matrix X of a linear model: dense columns, and then perhaps sparse indicators."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.features.levels import Sparse


@dataclass(frozen=True)
class Columns:
    """Weights on the columns come as one row per class."""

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
        """Some of the rows."""
        return Columns(self.dense[span], None if self.sparse is None else self.sparse[span])

    def scores(self, weights: Floats) -> Floats:
        """X Wᵀ"""
        scores = self.dense @ weights[:, : self.dense_width].T
        if self.sparse is not None:
            scores += self.sparse @ weights[:, self.dense_width :].T
        return scores

    def totals(self, values: Floats) -> Floats:
        """Vᵀ X, for one row of values per row of X."""
        totals = values.T @ self.dense
        if self.sparse is None:
            return totals
        return np.hstack([totals, (self.sparse.T @ values).T])

    def sparse_squares(self, values: Floats) -> Floats:
        """Vᵀ X², squared cell by cell, for the sparse columns alone."""
        if self.sparse is None:
            return np.empty((values.shape[1], 0))
        return np.asarray((self.sparse.power(2).T @ values).T)

    def gram(self, weights: Floats) -> Floats:
        """Xᵀ diag(w) X"""
        weighted = self.dense * weights[:, None]
        if self.sparse is None:
            return np.asarray(weighted.T @ self.dense)
        top = self.totals(weighted)
        corner = (self.sparse.T @ self.sparse.multiply(weights[:, None])).toarray()
        return np.block([[top], [top[:, self.dense_width :].T, corner]])
