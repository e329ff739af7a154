"""Linear discriminant analysis (Fisher, 1936): p(c | x) ∝ π_c N(x | μ_c, Σ).

Its log is the discriminant function γ_c + x·β_c, with β_c = Σ⁻¹ μ_c.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.base import Fit
from densify._core.classifiers.gaussians import (
    POOLED,
    SHRINKAGES,
    Covariance,
    Options,
    chosen_shrinkage,
    in_shrinking_space,
    shrinking_space,
    tell_of_singular,
)
from densify._core.distances import split_codes
from densify._core.features.design import Columns, conjugate_gradients
from densify._core.features.encoding import (
    Category,
    Encoding,
    LevelEffects,
    effects_of,
    encode,
    indicators,
    with_codes,
    with_effects,
)
from densify._core.features.scaling import (
    FALLBACK_SHRINKAGE,
    LEAST_WITHIN_SPREAD,
    Scaling,
    means_and_residuals,
    pooled_divisor,
    standardising,
)
from densify._core.features.terms import Coefficients, discriminants
from densify._core.records import stored
from densify._core.sample import Sample

REDUCTION = 1e-22  # of the squared residual
MOST_STEPS = 2_000
NO_SPREAD = 1e-9  # a variance within the classes, as a share of the total one
RANK_CUTOFF = 1e-13


@stored("lda", "encoding", "scaling", "means", "covariance", "shares")
@dataclass(frozen=True)
class Lda:
    """The classes' means and their one covariance, in scaled units."""

    encoding: Encoding
    scaling: Scaling
    means: Floats
    covariance: Covariance
    shares: Floats

    def log_scores(self, x: Floats) -> Floats:
        """γ_c + x·β_c for each row of `x`."""
        z = self.scaling.apply(self.encoding.apply(x))
        return _scores(z, self.means, self.covariance, self.shares)

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> Coefficients:
        """β_c = Σ⁻¹ μ_c and γ_c = log π_c − μ_c·β_c / 2, about the data's own origin.

        `sample` was fitted, π are the `priors`, and log odds are against the class `reference`.
        """
        means = self.means - self.scaling.apply(np.zeros(len(self.scaling.centre)))
        slopes = self.covariance.solve(means)
        intercepts = np.log(priors) - np.vecdot(means, slopes) / 2
        estimates = np.column_stack([intercepts, self.scaling.slopes(slopes)])
        return discriminants(sample, self.encoding, estimates, reference)


def fit(sample: Sample, options: Options) -> Fit:
    """Estimates the `sample`'s means and covariance, and chooses any `options` left `auto`."""
    ddof = options.ddof
    encoding, x = encode(sample, drop_baselines=True)
    if encoding.coded:
        return _fit_coded(sample, encoding, x, options.shrinkage, ddof)
    encoded = replace(sample, x=x)
    path = in_shrinking_space(partial(_path, ddof), ddof)
    shrinkage, trials = chosen_shrinkage(options.shrinkage, encoded, path)
    scaling, shrinkage = shrinking_space(encoded, encoding.names(sample.features), shrinkage, ddof)
    means, covariance = _estimate(replace(sample, x=scaling.apply(x)), ddof, shrinkage > 0)
    classifier = Lda(encoding, scaling, means, covariance.shrunk(shrinkage), sample.shares)
    return Fit(classifier, {"shrinkage": shrinkage}, trials)


def _estimate(sample: Sample, ddof: int, to_shrink: bool) -> tuple[Floats, Covariance]:
    means, residuals = means_and_residuals(sample.x, sample)
    return means, Covariance.of(residuals, pooled_divisor(sample, ddof), to_shrink)


def _path(ddof: int, training: Sample, held: Floats) -> Iterator[Floats]:
    means, covariance = _estimate(training, ddof, to_shrink=True)
    for shrinkage in SHRINKAGES:
        yield _scores(held, means, covariance.shrunk(shrinkage), training.shares)


def _scores(z: Floats, means: Floats, covariance: Covariance, shares: Floats) -> Floats:
    slopes = covariance.solve(means)
    return np.asarray(z @ slopes.T - np.vecdot(means, slopes) / 2 + np.log(shares))


# Categories of many levels. Only Σ⁻¹ μ_c is needed, so Σ is never formed.


@stored("coded-lda", "encoding", "scaling", "weights", "levels")
@dataclass(frozen=True)
class CodedLda:
    """The discriminant functions themselves."""

    encoding: Encoding
    scaling: Scaling
    weights: Floats  # one row per class: the intercept, then a weight for each scaled column
    levels: tuple[LevelEffects, ...]

    def log_scores(self, x: Floats) -> Floats:
        """γ_c + x·β_c for each row of `x`."""
        z = self.scaling.apply(self.encoding.apply(x))
        return with_effects(z @ self.weights[:, 1:].T + self.weights[:, 0], self.levels, x)

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> Coefficients:
        """β_c = Σ⁻¹ (μ_c − μ) and γ_c, in the data's units.

        `sample` was fitted, π are the `priors`, and log odds are against the class `reference`.
        """
        weights = self.weights @ self.scaling.in_raw_units().T
        weights[:, 0] += np.log(priors / sample.shares)
        estimates = np.hstack([weights, *(own.slopes for own in self.levels)])
        return discriminants(sample, self.encoding, estimates, reference)


def _fit_coded(
    sample: Sample, encoding: Encoding, x: Floats, shrinkage: float | str, ddof: int
) -> Fit:
    """`x` holds the sample's encoded columns."""
    scaling = standardising(x, sample.weights.uneven_mass)
    scaled = with_codes(sample, scaling.apply(x), encoding)
    shrinkage, trials = chosen_shrinkage(
        shrinkage, scaled, partial(_coded_path, encoding.coded, ddof)
    )
    scatter = _Scatter(scaled, encoding.coded, ddof)
    solution = scatter.discriminants(shrinkage)
    if solution is None:
        tell_of_singular(POOLED, "some combination of columns and levels is constant in each class")
        shrinkage = FALLBACK_SHRINKAGE
        solution = scatter.discriminants(shrinkage)
        assert solution is not None
    weights, slopes = np.split(solution, [x.shape[1] + 1], axis=1)
    classifier = CodedLda(encoding, scaling, weights, effects_of(encoding.coded, slopes))
    return Fit(classifier, {"shrinkage": shrinkage}, trials)


def _columns(rows: Floats, coded: Sequence[Category]) -> Columns:
    numbers, codes = split_codes(rows, len(coded))
    return Columns(numbers, indicators(coded, codes))


def _coded_path(
    coded: Sequence[Category], ddof: int, training: Sample, held: Floats
) -> Iterator[Floats]:
    scatter, columns = _Scatter(training, coded, ddof), _columns(held, coded)
    for shrinkage in SHRINKAGES:
        solution = scatter.discriminants(shrinkage)
        assert solution is not None
        yield columns.scores(solution[:, 1:]) + solution[:, 0]


class _Scatter:
    """The covariances of a sample's dense and sparse columns.

    Σ is the total covariance T less that of the class means, which has a low rank. T may be
    singular, as when one category lies within another, but T b = μ_c − μ always has a solution.
    Conjugate gradients find it, and Woodbury's identity then gives Σ⁻¹ (μ_c − μ).
    """

    def __init__(self, sample: Sample, coded: Sequence[Category], ddof: int) -> None:
        x = _columns(sample.x, coded)
        self._shares = sample.shares
        mass = sample.mass[:, None] / pooled_divisor(sample, ddof)
        by_class = np.where(sample.labels[:, None] == np.arange(len(self._shares)), mass, 0)
        self._sizes = by_class.sum(axis=0)
        means = x.totals(by_class) / self._sizes[:, None]
        self._centre = self._shares @ means
        self._offsets = means - self._centre
        centred = Columns(x.dense - self._centre[: x.dense_width], x.sparse)
        self._gram = centred.gram(mass[:, 0])
        self._dense_total = self._gram.top[:, : x.dense_width]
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
        width = len(self._dense_total)
        target = shrinkage * self._within
        dense = (1 - shrinkage) * self._dense_total + np.diag(target[:width])
        inverse = np.linalg.pinv(dense, RANK_CUTOFF, hermitian=True)
        diagonal = ((1 - shrinkage) * self._totals + target)[width:]
        diagonal[diagonal <= 0] = np.inf  # A fold may lack a level, whose slope then stays 0.

        def times(slopes: Floats) -> Floats:
            total = self._gram.times(slopes)
            shares = self._centre[width:]  # The sparse columns are not centred.
            total[:, width:] -= self._sizes.sum() * np.outer(slopes[:, width:] @ shares, shares)
            return np.asarray((1 - shrinkage) * total + target * slopes)

        def precondition(residual: Floats) -> Floats:
            return np.hstack([residual[:, :width] @ inverse, residual[:, width:] / diagonal])

        return conjugate_gradients(times, precondition, self._offsets, REDUCTION, MOST_STEPS)
