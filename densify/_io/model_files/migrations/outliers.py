"""Migrations of the records of the outlier monitor."""

import numpy as np

from densify._core.records import Fields
from densify._data.groups import Grouping
from densify._io.model_files.migrations.steps import Migrations, adding


def _without_logs(fields: Fields) -> Fields:
    """The model's transform, which names the same columns, now takes the logarithms."""
    return {name: value for name, value in fields.items() if name != "logged"}


def _with_grouping(fields: Fields) -> Fields:
    keys = tuple((group.name,) for group in fields["groups"])
    return fields | {"by": Grouping() if fields["by"] is None else Grouping((fields["by"],), keys)}


FROM_2: Migrations = {
    "outlier-axes": _without_logs,
    "outlier-density": adding(spherical=False),
    "outlier-monitor": adding(joint_share=0.0, pairs=np.empty((0, 2), np.intp), marginal_map=None),
    "outlier-group": adding(profiles=None),
    "outlier-model": _with_grouping,
}
