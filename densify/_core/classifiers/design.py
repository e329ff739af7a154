"""The columns on which a logistic model is solved, and a second look at what seems separated."""

import math

import numpy as np

from densify._core.arrays import Floats, Ints, principal_axes
from densify._core.classifiers.scaling import standardising
from densify._core.classifiers.softmax_fit import Separated, SoftmaxProblem


class Design:
    """Orthogonal columns that span the features: redundancy goes, and the Hessian stays tame."""

    def __init__(self, features: Floats) -> None:
        self.features, self.scaling = features, standardising(features)
        singular, self.axes = principal_axes(self.scaling.apply(features))
        self.lengths = singular / np.sqrt(len(features))
        self.x = self.project(features)

    @property
    def basis(self) -> Floats:
        """B for which the columns are (1, features) B."""
        rotation = np.zeros((len(self.axes) + 1, len(self.lengths) + 1))
        rotation[0, 0], rotation[1:, 1:] = 1, self.axes / self.lengths
        return self.scaling.in_raw_units() @ rotation

    def project(self, features: Floats) -> Floats:
        columns = self.scaling.apply(features) @ (self.axes / self.lengths)
        return np.column_stack([np.ones(len(features)), columns])

    def problem(self, labels: Ints, l2: float) -> SoftmaxProblem:
        # Two classes share one vector w = W₂ − W₁, and ‖w‖² = 2‖W‖².
        strength = 2 * l2 if labels.max() == 1 else l2
        return SoftmaxProblem(self.x, labels, np.r_[0, strength / self.lengths**2], l2 > 0)

    def fit(self, labels: Ints, l2: float) -> Floats:
        """A row of weights on (1, features) for each class."""
        design, weights = self._solved(labels, l2)
        return weights @ design.basis.T

    def _solved(self, labels: Ints, l2: float) -> tuple["Design", Floats]:
        try:
            return self, self.problem(labels, l2).solve()
        except Separated as separated:
            # A far row, such as −1e9, runs away too. But if the other rows span the features and
            # have a maximum, then so have all the rows, and it is best sought in their units.
            still = separated.still
            if len(np.unique(labels[still])) <= labels.max():
                raise
            rest = Design(self.features[still])
            if len(rest.lengths) < len(self.lengths):
                raise
        design, weights = rest._solved(labels[still], l2)
        x = design.project(self.features)
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        # Far rows are let out tenfold at a time: at once, their loss would have too sharp a bend.
        for power in range(1, math.ceil(math.log10(lengths.max())) + 2):
            nearer = x * np.minimum(10.0**power / lengths, 1)
            weights = SoftmaxProblem(nearer, labels, np.zeros(x.shape[1]), True).solve(weights)
        return design, weights
