"""Logistic regression: p(c | x) = softmax(W φ(x) + b), by maximum likelihood.

Where the classes are separated the likelihood has no maximum (Albert and Anderson, 1984), and a
small ridge penalty gives it one. Standard errors are Wald's, or the sandwich's under weights or
groups.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from densify import _limits
from densify._core.arrays import Bools, Floats, Ints, redundant_columns, softmax
from densify._core.classifiers.base import Fit
from densify._core.classifiers.softmax_regression import Separated, SoftmaxProblem, fit_softmax
from densify._core.features.design import Design
from densify._core.features.encoding import (
    Category,
    Encoding,
    LevelEffects,
    effects_of,
    has_many_levels,
    informative,
    term_name,
    with_effects,
)
from densify._core.features.scaling import Scaling
from densify._core.features.terms import Basis, Coefficients, FeatureMap, Term, fit_basis
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import AnyRows, Path, Trial, best_trial, cross_validate
from densify._feedback import listed, notice, warn
from densify._setting_names import setting

SEPARATION_PENALTY = 0.01
PENALTIES = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.001)
# A rare level's indicator is large once standardised, so it takes more to hold its weight down.
PENALTIES_FOR_RARE_LEVELS = (1e6, 1e5, 3e4, 1e4, 3e3, *PENALTIES)
MOST_TUNING_ROWS = 2_000
MOST_TUNING_ROWS_FOR_RARE_LEVELS = 20_000
TUNING_PRECISION = 0.05
MOST_NAMED_TERMS = 5

# Per row: enough to give a maximum, and too little to move a term that the rows settle.
FAINT_PENALTY, FAINTER_PENALTY = 1e-7, 1e-9
FAINT_PRECISION = 1e-4
# From one penalty to the other, the variance of a term that they do not settle grows near 100-fold.
UNSETTLED_GROWTH = 3


@stored(
    "logistic", "encoding", "inner", "feature_map", "outer", "weights", "l2", "levels", "separated"
)
@dataclass(frozen=True)
class Logistic:
    """Weights on the standardised features φ, and the effects of the coded categories' levels."""

    encoding: Encoding
    inner: Scaling  # before φ
    feature_map: FeatureMap
    outer: Scaling  # after φ
    weights: Floats  # one row per class: the intercept, then a weight for each feature
    l2: float
    levels: tuple[LevelEffects, ...]
    separated: bool  # The penalty is there only because the likelihood had no maximum.

    def log_scores(self, x: Floats) -> Floats:
        """W φ(x) + b for each row of `x`."""
        scores = self._basis.apply(x) @ self.weights[:, 1:].T + self.weights[:, 0]
        return with_effects(scores, self.levels, x)

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> Coefficients:
        """The log odds of each other class against the class `reference`, in the data's units.

        `sample` is the one that was fitted, and the intercepts are those under the `priors`.
        """
        terms, to_terms = self._basis.terms(sample.features), self._basis.to_terms
        has_errors = self.separated or not self.l2
        require_reportable(len(terms) * (len(sample.classes) - 1) if has_errors else len(to_terms))
        weights = self.weights.copy()
        weights[:, 0] += np.log(priors / sample.shares)
        slopes = np.hstack([weights @ to_terms.T, *(own.slopes for own in self.levels)])
        estimates = np.delete(slopes - slopes[reference], reference, axis=0)
        if has_errors:
            errors = self._errors(sample, to_terms, reference, terms)
        else:
            errors = np.full_like(estimates, np.nan)
        classes = sample.classes[:reference] + sample.classes[reference + 1 :]
        return Coefficients(classes, terms, estimates, errors, estimates).in_input_order()

    @property
    def _basis(self) -> Basis:
        return Basis(self.encoding, self.inner, self.feature_map, self.outer)

    def _errors(
        self, sample: Sample, to_terms: Floats, reference: int, terms: list[Term]
    ) -> Floats:
        expanded = self._basis.expanded(sample)
        if self.separated or self.levels:
            errors, faulty = _limiting_errors(expanded, self.encoding.coded, to_terms, reference)
        else:
            errors, faulty = _errors_at(self.log_scores(sample.x), expanded, to_terms, reference)
        if faulty.any() and self.separated:
            names = _names(terms, faulty)
            warn(
                f"no standard error for {names}: some rows' classes are perfectly separated, "
                "and only the penalty keeps the estimate finite"
            )
        else:
            warn_of_collinear(terms, faulty)
        return errors


@dataclass(frozen=True)
class Options:
    """The settings that logistic and linear regression take."""

    l2: float | str
    degree: int
    rbf: int | None


def fit(sample: Sample, options: Options) -> Fit:
    """Expands the `sample`'s rows, chooses the `options` that are `auto`, and finds the weights."""
    basis, expanded = fit_basis(sample, options.degree, options.rbf)
    coded = basis.encoding.coded
    l2, trials = chosen_penalty(options.l2, expanded, coded, partial(_path, coded))
    design = Design(expanded, coded)
    # Among many levels, one that a class lacks is the rule, and slow to find by fitting.
    separated = not l2 and any(len(_one_sided_levels(sample, own)) for own in _categories(sample))
    if not separated:
        try:
            weights, slopes = fit_softmax(design, l2)
        except Separated:
            separated = True
    if separated:
        l2 = SEPARATION_PENALTY
        _tell_of_separation(sample, basis.encoding)
        weights, slopes = fit_softmax(design, l2)
    stages = basis.encoding, basis.inner, basis.feature_map, basis.outer
    classifier = Logistic(*stages, weights, l2, effects_of(coded, slopes), separated)
    return Fit(classifier, {"l2": l2}, trials)


def penalties_for(coded: Sequence[Category]) -> Sequence[float]:
    """The candidates for `l2=auto`, strongest first, in a model with these `coded` categories."""
    return PENALTIES_FOR_RARE_LEVELS if has_many_levels(coded) else PENALTIES


def chosen_penalty(
    l2: float | str, expanded: AnyRows, coded: Sequence[Category], path: Path[AnyRows]
) -> tuple[float, tuple[Trial, ...]]:
    """`l2`, or for `auto` the best of `penalties_for(coded)` along the `path` on `expanded`."""
    if not isinstance(l2, str):
        return l2, ()
    most_rows = MOST_TUNING_ROWS_FOR_RARE_LEVELS if has_many_levels(coded) else MOST_TUNING_ROWS
    trials = cross_validate("l2", penalties_for(coded), path, expanded, most_rows)
    return float(best_trial(trials).settings["l2"]), trials


def _path(coded: Sequence[Category], training: Sample, held: Floats) -> Iterator[Floats]:
    """Each fit starts from the one before."""
    design, weights = Design(training, coded), None
    projected = design.project(held)
    for l2 in penalties_for(coded):
        weights = SoftmaxProblem.of(design, l2).solve(weights, TUNING_PRECISION)
        yield projected.scores(weights)


# Separation


def _tell_of_separation(sample: Sample, encoding: Encoding) -> None:
    terms = _separating_terms(sample, encoding)
    cause = f" by {listed(terms, MOST_NAMED_TERMS)}" if terms else ""
    notice(
        f"some rows' classes are perfectly separated{cause}, so a small penalty "
        f"({setting('l2', SEPARATION_PENALTY)}) keeps the coefficients finite; "
        f"{setting('l2', 'auto')} may predict better"
    )


def _categories(sample: Sample) -> list[Category]:
    return [
        Category.of(source, sample.x[:, source], None)
        for source, feature in enumerate(sample.features)
        if feature.levels is not None
    ]


def _separating_terms(sample: Sample, encoding: Encoding) -> list[str]:
    """Levels that some class never has, and numbers on which a class lies all to one side."""
    names = []
    for source in np.flatnonzero(informative(sample)).tolist():
        feature, column = sample.features[source], sample.x[:, source]
        if feature.levels is not None:
            category = Category.of(source, column, None)
            names += [term_name(feature, level) for level in _one_sided_levels(sample, category)]
            continue
        (fill,) = encoding.fills[encoding.sources == source]
        if _has_a_class_to_one_side(np.where(np.isnan(column), fill, column), sample.labels):
            names.append(feature.name)
    return names


def _one_sided_levels(sample: Sample, category: Category) -> Ints:
    """The levels that some class never has."""
    occurs = np.zeros((len(category.levels), len(sample.classes)), bool)
    occurs[category.codes(sample.x), sample.labels] = True
    return np.asarray(category.levels[~occurs.all(axis=1)])


def _has_a_class_to_one_side(column: Floats, labels: Ints) -> bool:
    """Also if several classes are: if at some value no class has rows on both sides."""
    classes = labels.max() + 1
    lowest, highest = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.minimum.at(lowest, labels, column)
    np.maximum.at(highest, labels, column)
    order = np.lexsort((highest, lowest))
    return bool(np.any(np.maximum.accumulate(highest[order])[:-1] <= lowest[order][1:]))


# Standard errors


def require_reportable(coefficients: int) -> None:
    """Refuses a report of so many `coefficients` that their covariance would not fit in memory."""
    _limits.require_at_most(
        _limits.COEFFICIENTS_WITH_ERRORS,
        coefficients,
        "coefficients in a report",
        f"choose fewer columns with {setting('columns')}",
    )


def warn_of_collinear(terms: list[Term], is_collinear: Bools) -> None:
    """Names those of the `terms` that `is_collinear` marks, if there are any."""
    if is_collinear.any():
        names = _names(terms, is_collinear)
        warn(f"{names} are collinear, so they share their effect and have no standard errors")


def _names(terms: list[Term], is_named: Bools) -> str:
    return listed((terms[number].name for number in np.flatnonzero(is_named)), MOST_NAMED_TERMS)


def _errors_at(
    scores: Floats, sample: Sample, to_terms: Floats, reference: int
) -> tuple[Floats, Bools]:
    """For each class but the reference, each term's error; and which terms are collinear.

    The sample's rows hold the features, and `to_terms` turns weights on (1, features) into terms.
    """
    p = softmax(scores)
    unsure = np.count_nonzero(p, axis=1) > 1  # The other rows add nothing, and may be far off.
    design = Design(sample.subset(unsure))
    variances = _Variances(design, p[unsure], to_terms, reference, l2=0.0).reported()
    collinear = np.r_[False, redundant_columns(design.axes)]
    return np.sqrt(np.where(collinear, np.nan, variances)), collinear


def _limiting_errors(
    sample: Sample, coded: Sequence[Category], to_terms: Floats, reference: int
) -> tuple[Floats, Bools]:
    """The errors as a penalty fades to nothing; and which terms the rows do not settle.

    Separated rows are then fitted perfectly, and tell nothing about the other terms.
    """
    design, weights = Design(sample, coded), None
    wald = []
    for penalty in (FAINT_PENALTY, FAINTER_PENALTY):
        l2 = penalty * sample.size
        weights = SoftmaxProblem.of(design, l2).solve(weights, FAINT_PRECISION)
        variances = _Variances(design, softmax(design.x.scores(weights)), to_terms, reference, l2)
        wald.append(variances.wald())
    unsettled = wald[1] >= UNSETTLED_GROWTH * wald[0]
    errors = np.sqrt(np.where(unsettled, np.nan, variances.reported()))
    return errors, np.asarray(unsettled.any(axis=0))


class _Variances:
    """The variance of each term, one row per class but the reference, from the information H."""

    def __init__(
        self, design: Design, p: Floats, to_terms: Floats, reference: int, l2: float
    ) -> None:
        self._design, self._p = design, p
        self._others = others = np.delete(np.arange(p.shape[1]), reference)
        information = design.blocks(len(others), self._covariances)
        information[np.diag_indices_from(information)] += np.tile(design.penalty(l2), len(others))
        self._terms = np.kron(np.eye(len(others)), design.term_weights(to_terms))
        self._solved = np.linalg.solve(information, self._terms.T).T

    def wald(self) -> Floats:
        """tᵀ H⁻¹ t"""
        return self._by_class(np.vecdot(self._solved, self._terms))

    def reported(self) -> Floats:
        """Under weights or groups, the sandwich tᵀ H⁻¹ S H⁻¹ t."""
        labels = self._design.sample.strata
        assert labels is not None
        residuals = (labels[:, None] == self._others) - self._p[:, self._others]
        scatter = self._design.score_scatter(residuals)
        if scatter is None:
            return self.wald()
        return self._by_class(np.vecdot(self._solved @ scatter, self._solved))

    def _covariances(self, row: int, column: int) -> Floats:
        """mass × (diag p − ppᵀ)_ab. 1 − p_a would cancel, so it is the sum of the others."""
        p, mass = self._p, self._design.sample.mass
        a, b = self._others[row], self._others[column]
        if a == b:
            return np.asarray(mass * p[:, a] * np.delete(p, a, axis=1).sum(axis=1))
        return np.asarray(-mass * p[:, a] * p[:, b])

    def _by_class(self, variances: Floats) -> Floats:
        return np.maximum(variances, 0).reshape(len(self._others), -1)
