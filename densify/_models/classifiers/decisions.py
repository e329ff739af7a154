"""The priors, costs, positive class and threshold that a user asks for."""

from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.decision import Decision
from densify._core.sample import Sample
from densify._data import cells
from densify._errors import OptionError
from densify._feedback import listed, notice
from densify._setting_names import setting

ROUNDING_OF_PRIORS = 0.011  # so that 0.33, 0.33 and 0.33 will do
SECOND_CLASS = 1


@dataclass(frozen=True)
class DecisionChoice:
    """What is None stays as it was."""

    priors: dict[str, float] | str | None = None
    costs: dict[str, float] | None = None
    positive: str | None = None
    threshold: float | None = None

    def for_sample(self, sample: Sample) -> Decision:
        """The decision for a new model, whose priors are otherwise the training shares."""
        shares = sample.shares
        plain = Decision(shares, shares, np.ones(len(shares)), SECOND_CLASS, None)
        return self.applied_to(plain, sample.classes)

    def applied_to(self, decision: Decision, classes: tuple[str, ...]) -> Decision:
        """The decision, with what the user has changed."""
        if (self.positive is not None or self.threshold is not None) and len(classes) != 2:
            raise OptionError(
                f"{setting('positive')} and {setting('threshold')} need two classes, "
                f"not {len(classes)}; see {setting('costs')}"
            )
        if self.priors is not None:
            decision = replace(decision, priors=_priors(self.priors, classes))
        if self.costs is not None:
            costs = _by_class(self.costs, classes, "costs", default=1.0)
            decision = replace(decision, costs=costs, threshold=None)
        if self.positive is not None:
            decision = replace(decision, positive=_number(self.positive, classes, "positive"))
        if self.threshold is not None:
            decision = replace(decision, threshold=self.threshold)
        if self.threshold is not None and self.costs is not None:
            notice(
                f"{setting('threshold')} decides; "
                f"{setting('costs')} only prices the thresholds report"
            )
        return decision


def _priors(given: dict[str, float] | str, classes: tuple[str, ...]) -> Floats:
    if isinstance(given, str):  # `equal`
        return np.full(len(classes), 1 / len(classes))
    priors = _by_class(given, classes, "priors", default=np.nan)
    if np.isnan(priors).any() or abs(priors.sum() - 1) >= ROUNDING_OF_PRIORS:
        raise OptionError(
            f"{setting('priors')} must name each of {listed(classes)}, and add up to 1"
        )
    return np.asarray(priors / priors.sum())


def _by_class(
    amounts: dict[str, float], classes: tuple[str, ...], name: str, default: float
) -> Floats:
    values = np.full(len(classes), default)
    for label, amount in amounts.items():
        values[_number(label, classes, name)] = amount
    return values


def _number(label: str, classes: tuple[str, ...], name: str) -> int:
    """The class that the setting of that name means, in whichever spelling."""
    (number,) = cells.codes_of([label.strip()], classes)
    if number == cells.NO_LABEL:
        raise OptionError(f"{setting(name)} names {label!r}, but the classes are {listed(classes)}")
    return int(number)
