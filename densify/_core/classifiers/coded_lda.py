"""LDA with categories of many levels. It needs only Σ⁻¹ μ_c, so Σ is never formed.

Σ is the total covariance T less that of the class means, which has a low rank. T may be singular,
as when one category lies within another, but T b = μ_c − μ always has a solution. Conjugate
gradients find it from sparse products, and Woodbury's identity then gives Σ⁻¹ (μ_c − μ).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers import conjugate_gradients
from densify._core.classifiers.base import Fit, pooled_divisor
from densify._core.classifiers.gaussians import POOLED, SHRINKAGES, chosen_shrinkage, warn_singular
from densify._core.features.columns import Columns
from densify._core.features.encoding import Encoding, split_codes, with_codes
from densify._core.features.levels import (
    Category,
    LevelEffects,
    effects_of,
    indicators,
    with_effects,
)
from densify._core.features.scaling import (
    FALLBACK_SHRINKAGE,
    LEAST_WITHIN_SPREAD,
    Scaling,
    standardising,
)
from densify._core.features.terms import Coefficients, discriminants
from densify._core.records import stored
from densify._core.sample import Sample

REDUCTION = 1e-22  # of the squared residual
MOST_STEPS = 2_000
NO_SPREAD = 1e-9  # a variance within the classes, as a share of the total one
RANK_CUTOFF = 1e-13


@stored("coded-lda", "encoding", "scaling", "weights", "levels")
@dataclass(frozen=True)
class CodedLda:
    """The discriminant functions themselves."""

    encoding: Encoding
    scaling: Scaling
    weights: Floats  # one row per class: the intercept, then a weight for each scaled column
    levels: tuple[LevelEffects, ...]

    def log_scores(self, x: Floats) -> Floats:
        """γ_c + x·β_c"""
        z = self.scaling.apply(self.encoding.apply(x))
        return with_effects(z @ self.weights[:, 1:].T + self.weights[:, 0], self.levels, x)

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> Coefficients:
        """β_c = Σ⁻¹ (μ_c − μ) and γ_c, in the data's units."""
        weights = self.weights @ self.scaling.in_raw_units().T
        weights[:, 0] += np.log(priors / sample.shares)
        estimates = np.hstack([weights, *(own.slopes for own in self.levels)])
        return discriminants(sample, self.encoding, estimates, reference)


def fit_coded(
    sample: Sample, encoding: Encoding, x: Floats, shrinkage: float | str, ddof: int
) -> Fit:
    """`x` holds the sample's encoded columns."""
    scaling = standardising(x, sample.weights.uneven_mass)
    scaled = with_codes(sample, scaling.apply(x), encoding)
    shrinkage, trials = chosen_shrinkage(shrinkage, scaled, partial(_path, encoding.coded, ddof))
    scatter = _Scatter(scaled, encoding.coded, ddof)
    solution = scatter.discriminants(shrinkage)
    if solution is None:
        warn_singular(POOLED, "some combination of columns and levels is constant in each class")
        shrinkage = FALLBACK_SHRINKAGE
        solution = scatter.discriminants(shrinkage)
        assert solution is not None
    weights, slopes = np.split(solution, [x.shape[1] + 1], axis=1)
    classifier = CodedLda(encoding, scaling, weights, effects_of(encoding.coded, slopes))
    return Fit(classifier, {"shrinkage": shrinkage}, trials)


def _columns(rows: Floats, coded: Sequence[Category]) -> Columns:
    numbers, codes = split_codes(rows, len(coded))
    return Columns(numbers, indicators(coded, codes))


def _path(coded: Sequence[Category], ddof: int, training: Sample, held: Floats) -> Iterator[Floats]:
    scatter, columns = _Scatter(training, coded, ddof), _columns(held, coded)
    for shrinkage in SHRINKAGES:
        solution = scatter.discriminants(shrinkage)
        assert solution is not None
        yield columns.scores(solution[:, 1:]) + solution[:, 0]


class _Scatter:
    """The covariances of a sample's columns, as products."""

    def __init__(self, sample: Sample, coded: Sequence[Category], ddof: int) -> None:
        self._x = x = _columns(sample.x, coded)
        self._shares = sample.shares
        self._mass = sample.mass[:, None] / pooled_divisor(sample, ddof)
        by_class = np.where(sample.labels[:, None] == np.arange(len(self._shares)), self._mass, 0)
        self._sizes = by_class.sum(axis=0)
        means = x.totals(by_class) / self._sizes[:, None]
        self._centre = self._shares @ means
        self._offsets = means - self._centre
        centred = x.dense - self._centre[: x.dense_width]
        self._dense_total = centred.T @ (centred * self._mass)
        level_shares = self._centre[x.dense_width :]
        level_totals = self._sizes.sum() * level_shares * (1 - level_shares)
        self._totals = np.r_[np.diag(self._dense_total), level_totals]
        within = self._totals - self._sizes @ self._offsets**2
        least = LEAST_WITHIN_SPREAD**2 * self._totals / self._sizes.sum()
        self._within = np.where(within > NO_SPREAD * self._totals, within, least)

    def discriminants(self, shrinkage: float) -> Floats | None:
        """Each class's intercept and slopes, or None if Σ is singular."""
        solved = self._solve(shrinkage)
        roots = np.sqrt((1 - shrinkage) * self._sizes)
        products = self._offsets @ solved.T
        # Its eigenvalues are the shares of the total variance that lie within the classes.
        remainder = np.eye(len(roots)) - roots[:, None] * products * roots
        if shrinkage == 0 and np.linalg.eigvalsh(remainder).min() < NO_SPREAD:
            return None
        slopes = solved + (products * roots) @ np.linalg.solve(remainder, roots[:, None] * solved)
        intercepts = np.log(self._shares) - np.vecdot(self._centre + self._offsets / 2, slopes)
        return np.column_stack([intercepts, slopes])

    def _solve(self, shrinkage: float) -> Floats:
        """((1 − S) T + S diag Σ)⁻¹ (μ_c − μ)"""
        width = self._x.dense_width
        target = shrinkage * self._within
        dense = (1 - shrinkage) * self._dense_total + np.diag(target[:width])
        inverse = np.linalg.pinv(dense, RANK_CUTOFF, hermitian=True)
        diagonal = ((1 - shrinkage) * self._totals + target)[width:]
        diagonal[diagonal <= 0] = np.inf  # A fold may lack a level, whose slope then stays 0.

        def times(slopes: Floats) -> Floats:
            scores = self._x.scores(slopes) - slopes @ self._centre
            total = self._x.totals(scores * self._mass)
            return np.asarray((1 - shrinkage) * total + target * slopes)

        def precondition(residual: Floats) -> Floats:
            return np.hstack([residual[:, :width] @ inverse, residual[:, width:] / diagonal])

        return conjugate_gradients.solve(times, precondition, self._offsets, REDUCTION, MOST_STEPS)
