"""The reports on what a classifier chose."""

from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.base import Classifier
from densify._core.features.spaces import LearnedSpace
from densify._core.tuning import best_trial
from densify._data.results import Results
from densify._errors import OptionError
from densify._models.classifiers import ClassifierModel, shown

SHARE_DECIMALS = 4


def tuning(model: ClassifierModel) -> Results:
    """Each candidate that an `auto` tried, and its score."""
    trials = model.fit.trials
    if not trials:
        raise OptionError(f"{model.name} tuned nothing; set one of its options to auto")
    # The kernel machine tunes each of its sums apart.
    sums = {trial.settings.get("sum") for trial in trials}
    best = [best_trial([own for own in trials if own.settings.get("sum") == name]) for name in sums]
    rows = [
        [*trial.settings.values(), trial.score, "yes" if trial in best else "no"]
        for trial in trials
    ]
    return Results.of_rows([*trials[0].settings, "score", "chosen"], rows)


def summary(model: ClassifierModel) -> Results:
    """What was fitted, and every setting with its `auto` resolved."""
    decision = model.decision
    rows = {
        "model": model.name,
        "target": model.target,
        "n": str(model.rows),
        "classes": ",".join(model.classes),
        "features": ",".join(model.schema.names),
        "missing": model.schema.missing,
        **{key: shown(value) for key, value in model.settings.items()},
        "priors": _named(model.classes, decision.priors),
        "costs": _named(model.classes, decision.costs),
    }
    if len(model.classes) == 2:
        rows["positive"] = model.classes[decision.positive]
    if decision.threshold is not None:
        rows["threshold"] = shown(decision.threshold)
    shares = _column_shares(model.fit.classifier)
    if shares is not None:
        for column in np.argsort(-shares, kind="stable"):
            rows[f"share:{model.schema.names[column]}"] = f"{shares[column]:.{SHARE_DECIMALS}f}"
    return Results.of_rows(["setting", "value"], rows.items())


def _column_shares(classifier: Classifier) -> Floats | None:
    """How much each column counts in a learned metric, if the classifier has one."""
    space = getattr(classifier, "space", None)
    if isinstance(space, LearnedSpace):
        return space.metric.column_shares
    return getattr(classifier, "column_shares", None)


def _named(names: Sequence[str], amounts: Floats) -> str:
    pairs = zip(names, amounts.tolist(), strict=True)
    return ",".join(f"{name}={shown(amount)}" for name, amount in pairs)
