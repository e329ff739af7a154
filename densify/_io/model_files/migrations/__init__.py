"""Brings the records of an older format version up to date."""

from densify._core.records import Fields
from densify._io.model_files.migrations import (
    classifiers,
    densities,
    machine,
    outliers,
    sums,
    supervised,
    tables,
)
from densify._io.model_files.migrations.steps import Migrations

# For each older version, how the records that changed become those of the next.
_FROM_VERSION: dict[int, Migrations] = {
    1: classifiers.FROM_1 | densities.FROM_1 | sums.FROM_1 | tables.FROM_1,
    2: classifiers.FROM_2
    | densities.FROM_2
    | machine.FROM_2
    | outliers.FROM_2
    | sums.FROM_2
    | supervised.FROM_2
    | tables.FROM_2,
}


def migrated(tag: str, fields: Fields, version: int) -> Fields:
    """A record's fields as this release stores them. The records inside it are already built."""
    for older, migrations in _FROM_VERSION.items():
        if version <= older and tag in migrations:
            fields = migrations[tag](fields)
    return fields
