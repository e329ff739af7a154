"""Migrations of the records of density models."""

from densify._core.records import Fields
from densify._data.groups import Grouping
from densify._data.transforms import Transform
from densify._io.model_files.migrations.steps import Migrations, adding


def _with_plain_columns(fields: Fields) -> Fields:
    transform = Transform.identity(len(fields["schema"].features))
    return fields | {"transform": transform, "point_masses": None}


def _with_grouping(fields: Fields) -> Fields:
    fields = dict(fields)
    by, groups = fields.pop("by"), fields.pop("groups")
    grouping = Grouping() if by is None else Grouping((by,), tuple((name,) for name in groups))
    return fields | {"grouping": grouping}


FROM_1: Migrations = {
    "density-model": _with_plain_columns,
    "knn-density": adding(copies=None, periods=None),
}

FROM_2: Migrations = {"density-model": _with_grouping, "transform": adding(geo=False)}
