"""The reports on what a classifier or a regressor chose: `tuning` and `summary`."""

from collections.abc import Mapping

import numpy as np

from densify._core.protocols import HasColumnShares
from densify._core.tuning import best_trial
from densify._data.results import Results
from densify._errors import OptionError
from densify._models.supervised import SupervisedModel, shown

SHARE_DECIMALS = 4


def tuning(model: SupervisedModel) -> Results:
    """Each candidate that an `auto` tried, and its score."""
    trials = model.trials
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


def summary(model: SupervisedModel, own_rows: Mapping[str, str]) -> Results:
    """What was fitted, every setting with its `auto` resolved, and the rows of its own kind."""
    rows = {"model": model.name, "target": model.target, "n": str(model.rows)}
    if model.classes:
        rows["classes"] = ",".join(model.classes)
    rows |= {"features": ",".join(model.schema.columns), "missing": model.schema.missing}
    rows |= {key: shown(value) for key, value in model.settings.items()} | dict(own_rows)
    estimator = model.estimator
    if isinstance(estimator, HasColumnShares) and (shares := estimator.column_shares) is not None:
        for column in np.argsort(-shares, kind="stable"):
            rows[f"share:{model.schema.names[column]}"] = f"{shares[column]:.{SHARE_DECIMALS}f}"
    return Results.of_rows(["setting", "value"], rows.items())
