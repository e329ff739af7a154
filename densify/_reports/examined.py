"""Gives the score report that is asked for, from folds or from a query, and says what it hides."""

from densify._core.classifiers.decision import Decision
from densify._data.results import Results
from densify._errors import OptionError
from densify._evaluation.folds import CrossValidation
from densify._evaluation.queries import QueryTest
from densify._evaluation.tally import Tally
from densify._feedback import notice, warn
from densify._models.classifiers import DecisionChoice
from densify._reports import classifiers
from densify._setting_names import setting

Examination = CrossValidation | QueryTest

CLEAR_MAJORITY = 2 / 3
_USUALLY_POSITIVE = ("1", "1.0", "true", "t", "yes", "y", "positive", "pos")
_ABOUT_THE_POSITIVE_CLASS = ("thresholds", "calibration", "coefficients")


def score_report(name: str, examination: Examination) -> Results:
    """One of SCORE_REPORTS."""
    decision = examination.decision
    if name == "importance":
        return classifiers.importance(examination.schema.names, *examination.importance())
    if name == "thresholds":
        if len(decision.priors) != 2:
            raise OptionError(
                f"the thresholds report needs two classes, not {len(decision.priors)}; "
                "see the classes report"
            )
        costs = decision.costs[[decision.positive, 1 - decision.positive]]
        return classifiers.thresholds(examination.outcome, decision.positive, costs)
    outcome = examination.outcome
    if name == "calibration":
        return classifiers.calibration(outcome, examination.labels, decision.positive)
    warn_of_missed_classes(Tally.of(outcome), examination)
    if name == "confusion":
        return classifiers.confusion(outcome, examination.labels)
    if name == "classes":
        return classifiers.classes(outcome, examination.labels)
    return classifiers.metrics(outcome, examination.ranking_outcome)


def warn_of_missed_classes(tally: Tally, examination: Examination) -> None:
    """The baseline is meant to predict one class only, so it gets no warning."""
    if examination.model_name != "baseline":
        classes = tuple(examination.labels[: len(tally.predicted)])
        tally.warn_of_classes_never_predicted(examination.model_name, classes, examination.decision)


def mention_positive_class(
    report: str, classes: tuple[str, ...], decision: Decision, choice: DecisionChoice
) -> None:
    """Says which class is positive, where that matters and the user did not name it.

    It is a warning if the choice looks wrong, since the class to detect is seldom the common one.
    """
    matters = report in _ABOUT_THE_POSITIVE_CLASS or choice.threshold is not None
    named = choice.positive is not None or decision.positive == 0  # A saved model may name it.
    if len(classes) != 2 or named or not matters:
        return
    positive, other = classes[decision.positive], classes[1 - decision.positive]
    remedy = f"for {other!r}, use {setting('positive', other)}"
    common = decision.shares[decision.positive] > CLEAR_MAJORITY
    if common and positive.lower() not in _USUALLY_POSITIVE:
        warn(f"the positive class is {positive!r}, the more common one; {remedy}")
    else:
        notice(f"the positive class is {positive!r}; {remedy}")
