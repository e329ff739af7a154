"""The coefficients of a linear classifier."""

import math

import numpy as np

from densify._core.arrays import Floats
from densify._core.features.terms import Coefficients
from densify._core.sample import Sample
from densify._data.results import Results
from densify._errors import DensifyError, OptionError
from densify._models.classifiers.model import ClassifierModel
from densify._setting_names import setting

NORMAL_975 = 1.959963984540054  # the 97.5% point of the normal distribution


def coefficients(model: ClassifierModel, sample: Sample) -> Results:
    """One row per class and term, for a model and the sample that it was fitted to."""
    found = _found(model, sample)
    estimates, errors = found.estimates.ravel(), found.errors.ravel()
    lows, highs = estimates - NORMAL_975 * errors, estimates + NORMAL_975 * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        z: Floats = estimates / errors
    names = np.array([term.name for term in found.terms], object)
    references = np.array([term.reference for term in found.terms], object)
    return Results.of(
        {
            "class": np.array(found.classes, object).repeat(len(names)),
            "term": np.tile(names, len(found.classes)),
            "estimate": estimates,
            "se": errors,
            "z": z,
            "p_value": [math.erfc(abs(value) / math.sqrt(2)) for value in z],
            "ci_low": lows,
            "ci_high": highs,
            "odds_ratio": _odds(found.log_odds.ravel()),
            "odds_low": _odds(lows),
            "odds_high": _odds(highs),
            "reference": np.tile(references, len(found.classes)),
        }
    )


def _found(model: ClassifierModel, sample: Sample) -> Coefficients:
    classifier, decision = model.fit.classifier, model.decision
    if not hasattr(classifier, "coefficients"):
        raise DensifyError("no feature varies, so there are no coefficients")
    if not decision.priors.all():
        raise OptionError(
            f"a class with a prior of 0 has no coefficients; raise it in {setting('priors')}"
        )
    reference = 1 - decision.positive if len(model.classes) == 2 else 0
    found: Coefficients = classifier.coefficients(sample, decision.priors, reference)
    return found


def _odds(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(log_odds)
