"""Brings the records of a model file of an older format version up to date."""

from collections.abc import Callable

import numpy as np

from densify._core.features.spaces import ScaledSpace
from densify._core.records import Fields
from densify._data.groups import Grouping
from densify._data.transforms import Transform

Migration = Callable[[Fields], Fields]


def migrated(tag: str, fields: Fields, version: int) -> Fields:
    """A record's fields as this release stores them. The records inside it are already built."""
    for older, migrations in _FROM_VERSION.items():
        if version <= older and tag in migrations:
            fields = migrations[tag](fields)
    return fields


def _adding(**new_fields: object) -> Migration:
    """Gives a record new fields, with the values that keep its old behaviour."""
    return lambda fields: fields | new_fields


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}


def _with_space(fields: Fields) -> Fields:
    """The encoding and the scaling form one record, in whose place a learned metric can stand."""
    space = ScaledSpace(fields["encoding"], fields["scaling"])
    return _without(fields, "encoding", "scaling") | {"space": space}


def _unweighted_knn(fields: Fields) -> Fields:
    return _with_space(fields) | {"weights": None, "copies": None, "numbers": None}


def _with_plain_columns(fields: Fields) -> Fields:
    transform = Transform.identity(len(fields["schema"].features))
    return fields | {"transform": transform, "point_masses": None}


def _grouping(column: str | None, names: list[str]) -> Grouping:
    return Grouping() if column is None else Grouping((column,), tuple((name,) for name in names))


def _densities_with_grouping(fields: Fields) -> Fields:
    grouping = _grouping(fields["by"], fields["groups"])
    return _without(fields, "by", "groups") | {"grouping": grouping}


def _monitors_with_grouping(fields: Fields) -> Fields:
    return fields | {"by": _grouping(fields["by"], [group.name for group in fields["groups"]])}


def _machine_apart_from_calibration(fields: Fields) -> Fields:
    """The regressions, which may have any targets, form a record of their own."""
    from densify._core.kernel_machine.machine import KernelMachine

    calibration = fields["calibration"]
    machine = KernelMachine(
        encodings=fields["level_shares"],
        coordinates=fields["features"],
        rows=fields["rows"],
        members=fields["members"],
        means=calibration.shares,
        column_shares=fields["column_shares"],
    )
    return {"machine": machine, "calibration": calibration}


def _no_slope_for_rarity(fields: Fields) -> Fields:
    return fields | {"slopes": np.append(fields["slopes"], 0.0)}


def _without_logs(fields: Fields) -> Fields:
    """The model's transform, which names the same columns, takes the logarithms."""
    return _without(fields, "logged")


# For each older version, and by tag, how the records that changed become those of the next.
_FROM_VERSION: dict[int, dict[str, Migration]] = {
    1: {
        "classifier-model": _adding(typical=None),
        "density-model": _with_plain_columns,
        "encoding": _adding(coded=()),
        "knn": _unweighted_knn,
        "knn-density": _adding(copies=None, periods=None),
        "logistic": _adding(levels=(), separated=False),
        "parzen": _with_space,
        "parzen-density": _adding(periods=None, copies=None),
        "qda": _adding(levels=()),
        "schema": _adding(units={}),
    },
    2: {
        "classifier-model": _adding(spellings=None),
        "density-model": _densities_with_grouping,
        "kernel-machine": _machine_apart_from_calibration,
        "machine-calibration": _no_slope_for_rarity,
        "outlier-axes": _without_logs,
        "outlier-density": _adding(spherical=False),
        "outlier-group": _adding(profiles=None),
        "outlier-model": _monitors_with_grouping,
        "outlier-monitor": _adding(
            joint_share=0.0, pairs=np.empty((0, 2), np.intp), marginal_map=None
        ),
        "schema": _adding(styles={}, dates={}, lists={}, headed=True),
        "transform": _adding(geo=False),
    },
}
