"""Logistic regression: p(c | x) = softmax(W φ(x) + b), by maximum likelihood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from densify import _limits
from densify._core.arrays import Floats
from densify._core.classifiers.base import Fit
from densify._core.classifiers.design import Design
from densify._core.classifiers.logistic_errors import limiting_errors, standard_errors
from densify._core.classifiers.separation import one_sided_levels, separating_terms
from densify._core.classifiers.softmax_fit import Separated
from densify._core.features.encoding import Encoding, encode, with_codes
from densify._core.features.feature_maps import FeatureMap, fit_feature_map
from densify._core.features.levels import Category, LevelEffects, effects_of, with_effects
from densify._core.features.scaling import Scaling, standardising
from densify._core.features.terms import INTERCEPT, Coefficients, Term, coded_terms, encoded_terms
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import Trial, best_trial, cross_validate
from densify._feedback import listed, warn
from densify._setting_names import setting

SEPARATION_PENALTY = 0.01
PENALTIES = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.001)
# A rare level's indicator is large once standardised, so it takes more to hold its weight down.
PENALTIES_FOR_RARE_LEVELS = (1e6, 1e5, 3e4, 1e4, 3e3, *PENALTIES)
MOST_TUNING_ROWS = 2_000
MOST_TUNING_ROWS_FOR_RARE_LEVELS = 20_000
TUNING_PRECISION = 0.05
MOST_NAMED_TERMS = 5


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
        """W φ(x) + b"""
        scores = self._features(x) @ self.weights[:, 1:].T + self.weights[:, 0]
        return with_effects(scores, self.levels, x)

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> Coefficients:
        """The log odds of each other class against the reference class, in the data's units."""
        encoding, features = self.encoding, sample.features
        mapped = self.feature_map.terms(encoded_terms(encoding, features))
        terms = [INTERCEPT, *mapped, *coded_terms(encoding, features)]
        has_errors = self.separated or not self.l2
        _limits.require_at_most(
            _limits.COEFFICIENTS_WITH_ERRORS,
            len(terms) * (len(sample.classes) - 1) if has_errors else len(mapped),
            "coefficients in a report",
            f"choose fewer columns with {setting('columns')}",
        )
        to_terms = self.feature_map.in_raw_units(self.inner) @ self.outer.in_raw_units()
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

    def _features(self, x: Floats) -> Floats:
        return self.outer.apply(self.feature_map.apply(self.inner.apply(self.encoding.apply(x))))

    def _errors(
        self, sample: Sample, to_terms: Floats, reference: int, terms: list[Term]
    ) -> Floats:
        mapped = with_codes(sample, self._features(sample.x), self.encoding)
        if self.separated or self.levels:
            errors, faulty = limiting_errors(mapped, self.encoding.coded, to_terms, reference)
        else:
            errors, faulty = standard_errors(mapped, self.log_scores(sample.x), to_terms, reference)
        names = listed((terms[number].name for number in np.flatnonzero(faulty)), MOST_NAMED_TERMS)
        if faulty.any() and self.separated:
            warn(f"no standard error for {names}: only the penalty keeps the estimate finite")
        elif faulty.any():
            warn(f"{names} are collinear, so they share their effect and have no standard errors")
        return errors


@dataclass(frozen=True)
class Options:
    """The settings that this model takes."""

    l2: float | str
    degree: int
    rbf: int | None


def fit(sample: Sample, options: Options) -> Fit:
    """Maps the rows to features, chooses the penalty if it is `auto`, and finds the weights."""
    # Products of columns need every level as a column.
    encoding, x = encode(sample, drop_baselines=True, keep_codes=options.degree == 1)
    mass = sample.weights.uneven_mass
    whole = standardising(x, mass)
    inner = Scaling(
        np.where(encoding.indicators, 0, whole.centre),
        np.where(encoding.indicators, 1, whole.spread),
    )
    z = inner.apply(x)
    feature_map = fit_feature_map(z, mass, encoding, options.degree, options.rbf or 0)
    features = feature_map.apply(z)
    outer = standardising(features, mass)
    mapped = with_codes(sample, outer.apply(features), encoding)
    l2, trials = _chosen_penalty(options.l2, mapped, encoding.coded)
    design, separated = Design(mapped, encoding.coded), False
    try:
        if not l2 and any(len(one_sided_levels(sample, own)) for own in encoding.coded):
            separated = True  # Among many levels it is the rule, and slow to find by fitting.
        else:
            weights, slopes = design.fit(l2)
    except Separated:
        separated = True
    if separated:
        l2 = SEPARATION_PENALTY
        _warn_of_separation(sample, encoding)
        weights, slopes = design.fit(l2)
    levels = effects_of(encoding.coded, slopes)
    classifier = Logistic(encoding, inner, feature_map, outer, weights, l2, levels, separated)
    return Fit(classifier, {"l2": l2}, trials)


def _warn_of_separation(sample: Sample, encoding: Encoding) -> None:
    terms = separating_terms(sample, encoding)
    cause = f" by {listed(terms, MOST_NAMED_TERMS)}" if terms else ""
    warn(
        f"classes are separated{cause}, so the likelihood has no maximum; "
        f"fitted with {setting('l2', SEPARATION_PENALTY)}, but {setting('l2', 'auto')} "
        "may predict better"
    )


def _chosen_penalty(
    l2: float | str, mapped: Sample, coded: Sequence[Category]
) -> tuple[float, tuple[Trial, ...]]:
    if not isinstance(l2, str):
        return l2, ()
    penalties = PENALTIES_FOR_RARE_LEVELS if coded else PENALTIES
    most_rows = MOST_TUNING_ROWS_FOR_RARE_LEVELS if coded else MOST_TUNING_ROWS
    trials = cross_validate("l2", penalties, partial(_path, coded, penalties), mapped, most_rows)
    return float(best_trial(trials).settings["l2"]), trials


def _path(
    coded: Sequence[Category], penalties: Sequence[float], training: Sample, held: Floats
) -> Iterator[Floats]:
    """Each fit starts from the one before."""
    design, weights = Design(training, coded), None
    projected = design.project(held)
    for l2 in penalties:
        weights = design.problem(l2).solve(weights, TUNING_PRECISION)
        yield projected.scores(weights)
