"""The terms of a linear model, and their coefficients."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.features.encoding import Encoding, level_name, term_name
from densify._core.sample import Feature, Sample


@dataclass(frozen=True)
class Term:
    """A column of a linear model."""

    name: str
    reference: str = ""  # the level that an indicator is measured against
    source: float = np.inf  # the feature that it stands for, if there is just one


INTERCEPT = Term("intercept", source=-1)


@dataclass(frozen=True)
class Coefficients:
    """One row per class, and one column per term. What is not valid is NaN."""

    classes: tuple[str, ...]
    terms: list[Term]
    estimates: Floats
    errors: Floats
    log_odds: Floats  # against the reference class

    def in_input_order(self) -> "Coefficients":
        """With the terms in the order of their features, and then those made of several."""
        order = np.argsort([term.source for term in self.terms], kind="stable")
        return Coefficients(
            self.classes,
            [self.terms[number] for number in order],
            self.estimates[:, order],
            self.errors[:, order],
            self.log_odds[:, order],
        )


def discriminants(
    sample: Sample, encoding: Encoding, estimates: Floats, reference: int
) -> Coefficients:
    """From each class's own intercept and slopes, which have no standard errors."""
    features = sample.features
    terms = [INTERCEPT, *encoded_terms(encoding, features), *coded_terms(encoding, features)]
    log_odds = estimates - estimates[reference]
    log_odds[reference] = np.nan
    errors = np.full_like(estimates, np.nan)
    return Coefficients(sample.classes, terms, estimates, errors, log_odds).in_input_order()


def encoded_terms(encoding: Encoding, features: tuple[Feature, ...]) -> list[Term]:
    """A term for each of the encoding's output columns."""
    columns = zip(encoding.sources, encoding.levels, encoding.baselines, strict=True)
    return [_term(features, source, level, baseline) for source, level, baseline in columns]


def coded_terms(encoding: Encoding, features: tuple[Feature, ...]) -> list[Term]:
    """A term for every level of the coded categories but their first."""
    return [
        _term(features, category.source, level, category.levels[0])
        for category in encoding.coded
        for level in category.levels[1:]
    ]


def _term(features: tuple[Feature, ...], source: int, level: int, baseline: int) -> Term:
    feature = features[source]
    return Term(term_name(feature, level), level_name(feature, baseline), source)
