"""Linear regression: E[y | x] = w·φ(x) + b, by least squares with an optional ridge penalty.

It minimises Σᵢ massᵢ (yᵢ − w·φ(xᵢ) − b)² + l2 ‖w‖², on the standardised features of logistic
regression. Standard errors are the classical ones, or the sandwich's under weights (HC1) or
groups (CR1).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from densify._core.arrays import Bools, Floats, redundant_columns
from densify._core.classifiers.logistic import Options as Options
from densify._core.classifiers.logistic import (
    chosen_penalty,
    penalties_for,
    require_reportable,
    warn_of_collinear,
)
from densify._core.features.design import Design, conjugate_gradients
from densify._core.features.encoding import Category, LevelEffects, effects_of, with_effects
from densify._core.features.scaling import standardising
from densify._core.features.terms import Basis, Term, fit_basis
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.sample import RegressionSample
from densify._core.tuning import held_out_predictions

REDUCTION = 1e-22  # of the squared residual of the normal equations
MOST_STEPS = 2_000
RANK_CUTOFF = 1e-11  # of the largest eigenvalue of XᵀX
ESTIMABLE = 1e-8  # the most of a coefficient's squared length that may lie in the null space


@stored("linear-regressor", "basis", "weights", "levels", "l2")
@dataclass(frozen=True)
class LinearRegression:
    """Weights on the standardised features φ, and the effects of the coded categories' levels."""

    basis: Basis
    weights: Floats  # the intercept, then a weight for each feature
    levels: tuple[LevelEffects, ...]
    l2: float

    def predict(self, x: Floats) -> Floats:
        """w·φ(x) + b for each row of `x`."""
        means = self.basis.apply(x) @ self.weights[1:] + self.weights[0]
        return with_effects(means[:, None], self.levels, x)[:, 0]

    def estimates(self, sample: RegressionSample) -> tuple[list[Term], Floats, Floats, float]:
        """The terms, their coefficients, their standard errors, and the degrees of freedom.

        `sample` is the one that was fitted. Under a penalty, the last two are NaN.
        """
        terms, to_terms = self.basis.terms(sample.features), self.basis.to_terms
        require_reportable(len(to_terms) if self.l2 else len(terms))
        estimates = np.hstack([to_terms @ self.weights, *(own.slopes[0] for own in self.levels)])
        errors, freedom = np.full(len(terms), np.nan), np.nan
        if not self.l2:
            design = Design(self.basis.expanded(sample), self.basis.encoding.coded)
            residuals = sample.y - self.predict(sample.x)
            errors, is_collinear, freedom = _standard_errors(design, residuals, to_terms)
            warn_of_collinear(terms, is_collinear)
        order = np.argsort([term.source for term in terms], kind="stable")
        return [terms[number] for number in order], estimates[order], errors[order], freedom


def fit(sample: RegressionSample, options: Options) -> RegressionFit:
    """Expands the `sample`'s rows, chooses the `options` that are `auto`, and finds the weights."""
    basis, expanded = fit_basis(sample, options.degree, options.rbf)
    coded = basis.encoding.coded
    path = partial(_predictions, coded, penalties_for(coded))
    l2, trials = chosen_penalty(options.l2, expanded, coded, path)
    equations = _NormalEquations(expanded, coded)
    weights, slopes = equations.design.feature_weights(equations.solve(l2))
    regressor = LinearRegression(basis, weights[0], effects_of(coded, slopes), l2)
    rows, predictions = held_out_predictions(
        expanded, lambda training, x: next(_predictions(coded, [l2], training, x))
    )
    return RegressionFit(regressor, rows, predictions, {"l2": l2}, trials)


def _predictions(
    coded: Sequence[Category], penalties: Sequence[float], training: RegressionSample, held: Floats
) -> Iterator[Floats]:
    equations = _NormalEquations(training, coded)
    projected = equations.design.project(held)
    for l2 in penalties:
        yield projected.scores(equations.solve(l2))[:, 0]


class _NormalEquations:
    """(XᵀMX + penalty) w = XᵀMy, by conjugate gradients.

    The dense columns are orthogonal, so without coded categories the first step all but solves it.
    """

    def __init__(self, sample: RegressionSample, coded: Sequence[Category]) -> None:
        self.design = Design(sample, coded)
        y, mass = sample.y[:, None], sample.mass
        self._units = standardising(y, sample.weights.uneven_mass)
        self._gram = self.design.x.gram(mass)
        self._right = self.design.x.totals(self._units.apply(y) * mass[:, None])

    def solve(self, l2: float) -> Floats:
        """The weights on the design's columns, as one row."""
        penalty = self.design.penalty(l2)
        diagonal = self._gram.diagonal + penalty
        diagonal[diagonal <= 0] = np.inf  # A fold may lack a level, whose weight then stays 0.
        weights = conjugate_gradients(
            lambda w: self._gram.times(w) + penalty * w,
            lambda residual: residual / diagonal,
            self._right,
            REDUCTION,
            MOST_STEPS,
        )
        weights *= self._units.spread
        weights[:, 0] += self._units.centre
        return weights


def _standard_errors(
    design: Design, residuals: Floats, to_terms: Floats
) -> tuple[Floats, Bools, float]:
    """Each term's error, which terms are collinear, and the degrees of freedom."""
    sample, terms = design.sample, design.term_weights(to_terms)
    squares, axes = np.linalg.eigh(design.x.gram(sample.mass).toarray())
    is_spanned = squares > RANK_CUTOFF * squares[-1]
    along = terms @ axes
    is_collinear = np.sum(along[:, ~is_spanned] ** 2, axis=1) > ESTIMABLE * np.sum(along**2, axis=1)
    is_collinear[1 : len(to_terms)] |= redundant_columns(design.axes)
    n, rank = sample.size, int(np.count_nonzero(is_spanned))
    if n <= rank:
        return np.full(len(terms), np.nan), is_collinear, np.nan
    solved = (along[:, is_spanned] / squares[is_spanned]) @ axes[:, is_spanned].T  # (XᵀMX)⁻¹ t
    scatter, groups = design.score_scatter(residuals[:, None]), design.groups
    if scatter is None:
        variances = np.vecdot(solved, terms) * (sample.mass @ residuals**2) / (n - rank)
    else:
        correction = (n if groups is None else n - 1) / (n - rank)
        variances = np.vecdot(solved @ scatter, solved) * correction
    errors = np.sqrt(np.where(is_collinear, np.nan, np.maximum(variances, 0)))
    return errors, is_collinear, n - rank if groups is None else groups - 1
