"""What fitted classifiers and regressors have in common."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from densify._core.arrays import Floats
from densify._core.sample import Rows
from densify._core.tuning import Choice, Trial
from densify._data.schema import Schema
from densify._options.settings import Spec

SCORED_CELLS = 1 << 24  # of the rows that are predicted at once
MOST_DESCRIBED_VALUES = 8
TYPICAL_LEVELS = (1 / 6, 1 / 2, 5 / 6)  # the middles of the thirds of a column


class SupervisedModel(Protocol):
    """A fitted model that predicts a target column from the others."""

    @property
    def schema(self) -> Schema:
        """Its features."""

    @property
    def target(self) -> str:
        """The name of the column that it predicts."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels, or none for a numeric target."""

    @property
    def name(self) -> str:
        """The kind of model, as the registry names it."""

    @property
    def settings(self) -> dict[str, Choice]:
        """Every setting, with each `auto` resolved."""

    @property
    def chosen(self) -> dict[str, Choice]:
        """The settings that the fit decided for itself."""

    @property
    def trials(self) -> tuple[Trial, ...]:
        """The candidates that tuning tried."""

    @property
    def rows(self) -> int:
        """How many rows it was fitted on."""

    @property
    def typical(self) -> Floats | None:
        """Each feature's quantiles at TYPICAL_LEVELS, one row per level."""

    @property
    def estimator(self) -> object:
        """The classifier or regressor inside, which may follow any of `_core/protocols.py`."""

    def warn_of_extrapolation(self, x: Floats) -> None:
        """Warns of query rows that lie too far from the fitted ones to be predicted well."""


def resolved_settings(
    spec: Spec, chosen: Mapping[str, Choice]
) -> tuple[dict[str, Choice], dict[str, Choice]]:
    """Every setting of a fit, and those of them that it decided for itself."""
    decided = {key: value for key, value in chosen.items() if value != spec.settings.get(key)}
    settings = {key: value for key, value in (spec.settings | decided).items() if value is not None}
    return settings, decided


def typical_values(rows: Rows) -> Floats:
    """Each feature's quantiles at TYPICAL_LEVELS, one row per level."""
    return np.column_stack([rows.weights.quantiles(column, TYPICAL_LEVELS) for column in rows.x.T])


def describe(name: str, choices: Sequence[dict[str, Choice]]) -> str:
    """What one fit chose, or what the fits of several folds did."""
    parts = []
    for key in dict.fromkeys(key for chosen in choices for key in chosen):
        values = [shown(value) for value in sorted({own[key] for own in choices if key in own})]
        if len(values) > MOST_DESCRIBED_VALUES:
            values[MOST_DESCRIBED_VALUES:] = ["…"]
        parts.append(f"{key} = {', '.join(values)}")
    return f"{name}: {'; '.join(parts)}" if parts else name


def shown(value: Choice) -> str:
    """A setting's value as a user would type it."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)
