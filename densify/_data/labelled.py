"""From a table to the labelled rows that a classifier is fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from densify import _limits
from densify._core.arrays import Bools, Floats, Ints
from densify._core.copies import sets_of_copies
from densify._core.sample import Sample
from densify._core.splitting import Scheme
from densify._core.weights import RowWeights
from densify._data import cells
from densify._data.roles import NO_ROLES, RoleChoice, Roles, read_roles
from densify._data.schema import ColumnChoice, Schema, choose_features
from densify._data.subjects import warn_of_repeated_subjects
from densify._data.table import Table
from densify._data.targets import check_labels, warn_of_oddities
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice
from densify._setting_names import setting


@dataclass(frozen=True)
class Labelled:
    """A table's features, and the sample that is made of its usable rows."""

    schema: Schema
    target: str
    sample: Sample
    x: Floats  # one row for each of the table's
    fitted: Bools  # which of them are in the sample
    times: Floats | None = None  # of each of them


def labelled_rows(
    table: Table,
    target: str | None,
    choice: ColumnChoice,
    truth: str | None = None,
    role_choice: RoleChoice = NO_ROLES,
) -> Labelled:
    """Without a `target`, the labels are in the last column that has no other role."""
    role_columns = role_choice.columns(table)
    taken = {setting(role): column for role, column in role_columns.items()}
    if truth is not None:
        taken[setting("truth")] = table.find(truth, setting("truth"))
    column = _target_column(table, target, set(taken.values()))
    taken = {setting("target"): column} | taken
    name = table.names[column]

    classes, codes = _labels(table, column)
    has_label = codes >= 0
    roles = read_roles(
        table, role_columns, choice.missing or "impute", has_label, role_choice.date_format
    )
    if not any(table.lookup(other) == column for other in choice.categorical):
        copies = None if roles.counts is None else np.fmax(roles.counts[has_label], 1)
        check_labels(name, classes, np.bincount(codes[has_label], copies))
    _limits.require_at_most(
        _limits.CLASSES, len(classes), f"classes in {name!r}", f"choose another {setting('target')}"
    )

    schema = choose_features(table, choice, taken, False)
    x = schema.matrix(table)
    complete = schema.usable(x) & roles.complete
    fitted = has_label & complete & roles.counted
    present, labels = np.unique(codes[fitted], return_inverse=True)
    classes = tuple(classes[code] for code in present)
    _require_two_classes(name, classes)
    sample = _sample(x, schema, labels, classes, roles, fitted)

    notice(
        f"predicting {name!r} ({len(classes)} classes, {counted(sample.size, 'row')}) "
        f"from {listed(schema.names)}"
    )
    _notice_rows(~has_label, "with no label: not fitted")
    _notice_rows(has_label & ~complete, "with missing values: dropped")
    _notice_rows(has_label & complete & ~fitted, "with a weight or count of 0: not fitted")
    _notice_rows(np.asarray(np.isnan(sample.x).any(axis=1)), "with missing values: imputed")
    warn_of_oddities(sample)
    if roles.groups is None and roles.times is None:
        sample = replace(sample, scheme=copies_together(sample.x, labels, sample.weights.counts))
        warn_of_repeated_subjects(table, sample, taken.values())
    return Labelled(schema, name, sample, x, fitted, roles.times)


def copies_together(x: Floats, labels: Ints | None, copies: Ints | None) -> Scheme:
    """The scheme of rows that have no groups or times: any copies of a row stay with it.

    Counted rows are left alone, since the user has said that each is an observation.
    """
    groups = sets_of_copies(x, labels) if copies is None else None
    if groups is None:
        return Scheme()
    originals = int(groups.max()) + 1
    notice(
        f"{len(groups) - originals:,} rows are copies of others: "
        "each is kept in one fold with its original"
    )
    return Scheme(groups, found_copies=True)


def _target_column(table: Table, target: str | None, taken: set[int]) -> int:
    if target is not None:
        return table.find(target, setting("target"))
    return max(set(range(len(table.names))) - taken, default=0)


def _labels(table: Table, column: int) -> tuple[tuple[str, ...], Ints]:
    """The classes in order, and the number of each row's class, or NO_LABEL."""
    coded = cells.coded(table, column)
    classes = cells.levels_of(coded.levels, cells.label_gaps(table))
    return classes, cells.codes_of(coded.levels, classes)[coded.codes]


def _require_two_classes(name: str, classes: tuple[str, ...]) -> None:
    if len(classes) < 2:
        found = f"only the class {listed(classes)}" if classes else "no usable rows"
        raise DensifyError(
            f"the target {name!r} has {found}; "
            f"choose one with two classes or more with {setting('target')}"
        )


def _sample(
    x: Floats, schema: Schema, labels: Ints, classes: tuple[str, ...], roles: Roles, fitted: Bools
) -> Sample:
    weights = None if roles.weights is None else roles.weights[fitted]
    return Sample(
        x if fitted.all() else x[fitted],
        schema.features,
        labels,
        classes,
        weights=RowWeights(
            len(labels),
            None if weights is None or np.ptp(weights) == 0 else weights / weights.max(),
            None if roles.counts is None else roles.counts[fitted].astype(np.intp),
        ),
        scheme=Scheme(roles.groups, roles.times).subset(fitted),
        numbers=None if fitted.all() else np.flatnonzero(fitted),
    )


def _notice_rows(rows: Bools, what: str) -> None:
    if rows.any():
        notice(f"{counted(int(rows.sum()), 'row')} {what}")
