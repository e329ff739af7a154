"""The columns on which a logistic model is solved, and a second look at what seems separated."""

import math
from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Floats, principal_axes
from densify._core.classifiers.softmax_fit import Separated, SoftmaxProblem
from densify._core.features.columns import Columns
from densify._core.features.encoding import split_codes
from densify._core.features.levels import Category, indicators
from densify._core.features.scaling import ROUNDING_NOISE, standardising
from densify._core.sample import Sample
from densify._core.weights import weighted_rows


class Design:
    """Orthogonal columns that span the features: redundancy goes, and the Hessian stays tame.

    The sample's rows hold the features, and then the codes of the `coded` categories. Their
    indicators follow as sparse columns, scaled to the variance 1.
    """

    def __init__(self, sample: Sample, coded: Sequence[Category] = ()) -> None:
        self.sample, self.coded = sample, coded
        features, codes = split_codes(sample.x, len(coded))
        mass = sample.weights.uneven_mass
        self._scaling = standardising(features, mass)
        singular, self.axes = principal_axes(weighted_rows(self._scaling.apply(features), mass))
        self._lengths = singular / math.sqrt(sample.size)
        self.level_scales = np.empty(0)
        if coded:
            shares = sample.mass @ indicators(coded, codes) / sample.size
            spreads = np.sqrt(np.maximum(shares * (1 - shares), 0))
            # A fold may lack a level, whose column then stays 0.
            varies = spreads > ROUNDING_NOISE
            self.level_scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)
        self.x = self.project(sample.x)

    @property
    def basis(self) -> Floats:
        """B for which the dense columns are (1, features) B."""
        rotation = np.zeros((len(self.axes) + 1, len(self._lengths) + 1))
        rotation[0, 0], rotation[1:, 1:] = 1, self.axes / self._lengths
        return self._scaling.in_raw_units() @ rotation

    def project(self, rows: Floats) -> Columns:
        """The columns for any rows."""
        features, codes = split_codes(rows, len(self.coded))
        orthogonal = self._scaling.apply(features) @ (self.axes / self._lengths)
        dense = np.column_stack([np.ones(len(rows)), orthogonal])
        if not self.coded:
            return Columns(dense)
        return Columns(dense, indicators(self.coded, codes).multiply(self.level_scales).tocsr())

    def penalty(self, l2: float) -> Floats:
        """For each column, what puts the penalty l2 on the standardised features' weights."""
        return np.asarray(l2 * np.r_[0, 1 / self._lengths**2, np.ones(len(self.level_scales))])

    def problem(self, l2: float) -> SoftmaxProblem:
        """The penalised loss."""
        sample = self.sample
        # Two classes share one vector w = W₂ − W₁, and ‖w‖² = 2‖W‖².
        strength = 2 * l2 if sample.labels.max() == 1 else l2
        mean_mass = sample.size / len(sample.x)
        penalty = self.penalty(strength / mean_mass)
        return SoftmaxProblem(self.x, sample.labels, sample.mass / mean_mass, penalty, l2 > 0)

    def fit(self, l2: float) -> tuple[Floats, Floats]:
        """Each class's weights on (1, features), and on the indicators of the coded categories."""
        design, weights = self._solved(l2)
        dense, sparse = np.split(weights, [design.x.dense_width], axis=1)
        return dense @ design.basis.T, sparse * design.level_scales

    def _solved(self, l2: float) -> tuple["Design", Floats]:
        labels = self.sample.labels
        try:
            return self, self.problem(l2).solve()
        except Separated as separated:
            # A far row, such as −1e9, runs away too. But if the other rows span the features and
            # have a maximum, then so have all the rows, and it is best sought in their units.
            if self.coded or len(np.unique(labels[separated.still])) <= labels.max():
                raise
            rest = Design(self.sample.subset(separated.still))
            if len(rest._lengths) < len(self._lengths):
                raise
        design, weights = rest._solved(l2)
        x = design.project(self.sample.x).dense
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        mass, no_penalty = self.problem(l2).mass, np.zeros(x.shape[1])
        # Far rows are let out tenfold at a time: at once, their loss would have too sharp a bend.
        for power in range(1, math.ceil(math.log10(lengths.max())) + 2):
            nearer = Columns(x * np.minimum(10.0**power / lengths, 1))
            weights = SoftmaxProblem(nearer, labels, mass, no_penalty, True).solve(weights)
        return design, weights
