"""From a table to the rows that a classifier or a regressor is fitted on, and a query's targets."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from densify import _limits
from densify._core.arrays import Array, Bools, Floats, Ints
from densify._core.duplicates import duplicate_sets
from densify._core.sample import RegressionSample, Rows, Sample
from densify._core.splitting import Scheme
from densify._data import cells
from densify._data.groups import read_labels
from densify._data.preparation import (
    NO_ROLES,
    PreparedTable,
    RoleChoice,
    TargetColumn,
    positions,
    prepare,
)
from densify._data.schema import ColumnChoice, Schema
from densify._data.subjects import warn_of_repeated_subjects
from densify._data.table import Table
from densify._data.targets import check_labels, target_numbers, warn_of_classes, warn_of_features
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice, warn_rows
from densify._setting_names import setting

AnyRows = TypeVar("AnyRows", bound=Rows)

FEWEST_ROWS_TO_REGRESS = 3  # One is held out, and the others must show a spread.
BAND_EDGES = (0.25, 0.5, 0.75)  # cut a numeric target into classes, for the checks of leakage


@dataclass(frozen=True)
class Targets:
    """The label numbers, or the numbers, of some rows."""

    given: Array  # NO_LABEL or NaN where a row has none
    present: Bools  # the rows that have one, and count when predictions are scored
    labels: tuple[str, ...] = ()  # the classes, and then any labels that training never saw
    has_column: bool = True

    @property
    def values(self) -> Array:
        """Those that count, with the others missing."""
        return np.where(self.present, self.given, cells.NO_LABEL if self.labels else np.nan)

    def take(self, rows: Array | slice) -> "Targets":
        """Those of some of the rows."""
        return replace(self, given=self.given[rows], present=self.present[rows])

    def only(self, rows: Bools) -> "Targets":
        """With no other rows counting."""
        return replace(self, present=self.present & rows)


@dataclass(frozen=True)
class TrainingData(Generic[AnyRows]):
    """A prepared table, its targets, and the sample that is made of its usable rows."""

    table: PreparedTable
    target: str
    targets: Targets  # one for each row of the table
    sample: AnyRows

    @property
    def schema(self) -> Schema:
        """The features."""
        return self.table.schema

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels of the fitted rows, or none for a numeric target."""
        return self.targets.labels


def labelled_rows(
    table: Table, target: str | None, choice: ColumnChoice, roles: RoleChoice = NO_ROLES
) -> TrainingData[Sample]:
    """Without a `target`, the labels are in the last column that has no other role."""
    column = _target_column(table, target, roles)
    name = table.names[column]
    classes, codes = read_labels(table, column)
    has_label = codes != cells.NO_LABEL
    if not any(table.lookup(other) == column for other in choice.categorical):
        sizes = np.bincount(codes[has_label], _counts(table, roles, has_label))
        check_labels(name, classes, sizes)
    _limits.require_at_most(
        _limits.CLASSES, len(classes), f"classes in {name!r}", f"choose another {setting('target')}"
    )
    prepared = prepare(table, choice, roles, TargetColumn(column, has_label))

    present, labels = np.unique(codes[prepared.fitted], return_inverse=True)
    classes = tuple(classes[code] for code in present)
    _require_two_classes(name, classes)
    sample = Sample(**vars(prepared.rows), labels=labels, classes=classes)
    size = f"{len(classes)} classes, {counted(sample.size, 'row')}"
    _describe(prepared, f"{name!r} ({size})", has_label, "label", sample)
    warn_of_classes(sample)

    codes = np.full(len(table), cells.NO_LABEL)
    codes[prepared.fitted] = labels
    warn_of_features(sample, labels, prepared.schema)
    sample = _guarded_against_leaks(table, sample, labels, column, roles)
    return TrainingData(prepared, name, Targets(codes, prepared.fitted, classes), sample)


def numeric_rows(
    table: Table, target: str | None, choice: ColumnChoice, roles: RoleChoice = NO_ROLES
) -> TrainingData[RegressionSample]:
    """As `labelled_rows`, for a target of numbers."""
    column = _target_column(table, target, roles)
    name, y = table.names[column], target_numbers(table, column)
    has_target = ~np.isnan(y)
    prepared = prepare(table, choice, roles, TargetColumn(column, has_target))

    sample = RegressionSample(**vars(prepared.rows), y=y[prepared.fitted])
    _require_spread(name, sample)
    _describe(prepared, f"{name!r} ({counted(sample.size, 'row')})", has_target, "target", sample)

    bands = np.searchsorted(sample.weights.quantiles(sample.y, BAND_EDGES), sample.y)
    warn_of_features(sample, bands, prepared.schema)
    sample = _guarded_against_leaks(table, sample, bands, column, roles)
    return TrainingData(prepared, name, Targets(y, prepared.fitted), sample)


def query_targets(
    table: Table, schema: Schema, target: str, classes: tuple[str, ...], required: bool
) -> Targets:
    """The targets in another table: labels if there are `classes`, and else numbers."""
    column = schema.column_of(table, target)
    if column is None and required:
        raise DensifyError(
            f"{table.origin.name} has no column {target!r}, so nothing can be scored"
        )
    if column is None:
        missing = np.full(len(table), cells.NO_LABEL if classes else np.nan)
        return Targets(missing, np.zeros(len(table), bool), classes, has_column=False)
    if classes:
        return _query_labels(table, column, classes)
    y = schema.numbers(table, column, target)
    return Targets(y, ~np.isnan(y))


def with_duplicates_grouped(rows: AnyRows) -> AnyRows:
    """Where rows have no groups or times, any duplicates of a row stay in one fold with it.

    Counted rows are left alone, since the user has said that each is an observation.
    """
    if rows.scheme.units() is not None or rows.weights.counts is not None:
        return rows
    groups = duplicate_sets(rows.x, rows.target)
    if groups is None:
        return rows
    originals = int(groups.max()) + 1
    notice(
        f"{len(groups) - originals:,} rows are copies of others: "
        "each is kept in one fold with its original"
    )
    return replace(rows, scheme=Scheme(groups, found_duplicates=True))


def _target_column(table: Table, target: str | None, roles: RoleChoice) -> int:
    taken = positions(roles.columns(table))
    if target is not None:
        return table.find(target, setting("target"))
    return max(set(range(len(table.names))) - taken, default=0)


def _counts(table: Table, roles: RoleChoice, rows: Bools) -> Floats | None:
    if roles.counts is None:
        return None
    return np.fmax(cells.numbers(table, table.find(roles.counts, setting("counts")))[rows], 1)


def _require_two_classes(name: str, classes: tuple[str, ...]) -> None:
    if len(classes) < 2:
        found = f"only the class {listed(classes)}" if classes else "no usable rows"
        raise DensifyError(
            f"the target {name!r} has {found}; "
            f"choose one with two classes or more with {setting('target')}"
        )


def _require_spread(name: str, sample: RegressionSample) -> None:
    if sample.size < FEWEST_ROWS_TO_REGRESS:
        raise DensifyError(
            f"the target {name!r} has {counted(sample.size, 'usable row')}, "
            f"but a regression needs {FEWEST_ROWS_TO_REGRESS} or more"
        )
    if np.ptp(sample.y) == 0:
        raise DensifyError(
            f"the target {name!r} is {sample.y[0]:g} in every row; "
            f"choose one that varies with {setting('target')}"
        )


def _describe(table: PreparedTable, target: str, present: Bools, noun: str, sample: Rows) -> None:
    notice(f"predicting {target} from {listed(table.schema.names)}")
    for rows, what in (
        (~present, f"with no {noun}: not fitted"),
        (present & ~table.complete, "with missing values: dropped"),
        (present & table.complete & ~table.fitted, "with a weight or count of 0: not fitted"),
        (np.isnan(sample.x).any(axis=1), "with missing values: imputed"),
    ):
        if rows.any():
            notice(f"{counted(int(rows.sum()), 'row')} {what}")


def _guarded_against_leaks(
    table: Table, sample: AnyRows, labels: Ints, target: int, roles: RoleChoice
) -> AnyRows:
    """Keeps duplicates together, and warns of subjects that would make held-out scores too good."""
    if roles.group is not None or roles.time is not None:
        return sample
    sample = with_duplicates_grouped(sample)
    warn_of_repeated_subjects(table, sample, labels, {target, *positions(roles.columns(table))})
    return sample


def _query_labels(table: Table, column: int, classes: tuple[str, ...]) -> Targets:
    coded = cells.coded(table, column)
    texts = ["" if text in table.origin.na else text for text in coded.levels]
    used = [texts[code] for code in np.flatnonzero(np.bincount(coded.codes))]
    labels = (*classes, *cells.levels_of(used, frozenset([*classes, ""])))
    numbers = cells.codes_of(texts, labels)[coded.codes]
    if len(unseen := np.flatnonzero(numbers >= len(classes))):
        message = "the label is one that training never saw, which counts as an error"
        warn_rows(len(unseen), message, texts[coded.codes[unseen[0]]])
    return Targets(numbers, numbers != cells.NO_LABEL, labels)
