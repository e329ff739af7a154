"""Migrations of the records of density models."""

from densify._core.records import Fields
from densify._data.transforms import Transform
from densify._io.model_files.migrations.steps import Migrations, adding


def _with_plain_columns(fields: Fields) -> Fields:
    transform = Transform.identity(len(fields["schema"].features))
    return fields | {"transform": transform, "point_masses": None}


FROM_1: Migrations = {
    "density-model": _with_plain_columns,
    "knn-density": adding(copies=None, periods=None),
}

FROM_2: Migrations = {}
