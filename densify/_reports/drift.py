"""The drift report: which columns differ between two samples, or between the levels of a column."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Ints
from densify._core.drift.comparison import ColumnComparison, compare_samples
from densify._core.drift.permutation import Samples, holm
from densify._data import cells, dates
from densify._data.drift import Mismatch, PooledColumn, pool_columns, with_names_of
from densify._data.groups import NO_GROUP, find_columns, members, read_groups
from densify._data.results import Results
from densify._data.schema import ColumnChoice
from densify._data.subjects import may_name_subjects
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice, warn
from densify._options.catalogue.drift import DEFAULT_RATE
from densify._reports.drift_wording import describe_change, strongest_relation
from densify._setting_names import setting

FEWEST_ROWS = 10
FEWEST_SUBJECTS_TO_WARN_OF = 10  # A column with fewer values may be a school's subjects.
LEAST_ROWS_PER_SUBJECT_TO_WARN_OF = 1.5


@dataclass(frozen=True)
class DriftOptions:
    """The settings of a drift test, other than the choice of columns."""

    rate: float = DEFAULT_RATE
    min_distance: float = 0.0
    across: str | None = None
    group: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class NamedSample:
    """A table, or a level of a column, as its rows among those of the pooled columns."""

    name: str
    rows: Ints


@dataclass(frozen=True)
class ColumnDrift:
    """A row of the report. `partner` is the other column, if only a relation with it changed."""

    sample: int
    column: PooledColumn | Mismatch
    distance: float
    p_value: float
    drifted: bool
    change: str
    partner: PooledColumn | None = None


@dataclass(frozen=True)
class DriftReport:
    """The first of the `samples` is the reference. `labels` has a row to name each of them."""

    samples: list[NamedSample]
    rows: list[ColumnDrift]
    labels: Results | None

    @property
    def has_drifted(self) -> bool:
        """Whether any column is marked."""
        return any(row.drifted for row in self.rows)

    def table(self) -> Results:
        """A row for each column of each later sample."""
        table = Results.of_rows(
            ("column", "distance", "p_value", "drifted", "change"),
            ((r.column.name, r.distance, r.p_value, int(r.drifted), r.change) for r in self.rows),
            exact=["drifted"],
        )
        if self.labels is None:
            return table
        return self.labels.take(np.array([row.sample for row in self.rows])).beside(table)

    def verdict(self) -> str:
        """Such as `2 of 5 columns drifted`."""
        columns = counted(len({row.column.name for row in self.rows}), "column")
        drifted = {row.column.name for row in self.rows if row.drifted}
        return f"{len(drifted):,} of {columns} drifted" if drifted else f"no drift in {columns}"


def find_drift(tables: Sequence[Table], choice: ColumnChoice, options: DriftOptions) -> DriftReport:
    """Compares the reference and the new table, or the levels of `across` in one table."""
    if options.across is None:
        tables = [tables[0], with_names_of(*tables)]
        ends = np.cumsum([len(table) for table in tables])
        samples = [
            NamedSample(table.origin.name, np.arange(end - len(table), end))
            for table, end in zip(tables, ends, strict=True)
        ]
        labels, taken = None, []
    else:
        samples, labels = _levels(tables[0], options.across)
        taken = list(labels.names)
    subjects = None
    if options.group is not None:
        subjects, names = _subjects(tables, options.group)
        taken += names
        samples = [NamedSample(own.name, own.rows[subjects[own.rows] >= 0]) for own in samples]
    columns, mismatches = pool_columns(tables, choice, taken)
    judged = _large_enough(samples, subjects, options, len(columns))
    samples = [samples[number] for number in judged]
    rows = _report_rows(columns, mismatches, samples, subjects, options)
    report = DriftReport(samples, rows, None if labels is None else labels.take(np.array(judged)))
    if report.has_drifted and subjects is None:
        _warn_of_repeated_subjects(tables[0], samples[0].rows, taken)
    return report


def _levels(table: Table, across: str) -> tuple[list[NamedSample], Results]:
    """Numbers and dates go in their own order, and words in the order in which they first occur."""
    columns = find_columns(table, across, setting("across"))
    grouping, groups = read_groups(table, columns)
    if len(grouping) < 2:
        raise DensifyError(
            f"{setting('across')} needs two levels or more, "
            f"but {grouping.title!r} has {listed(grouping.names) or 'none'}"
        )
    if blank := int(np.count_nonzero(groups == NO_GROUP)):
        notice(f"dropped {counted(blank, 'row')} with no {grouping.title!r}")
    all_rows, names = np.arange(len(table)), grouping.names
    rows = [all_rows[own] for own in members(groups, len(grouping))]
    first_rows = np.array([own[0] for own in rows])
    order = np.lexsort([_sort_key(table, column, first_rows) for column in reversed(columns)])
    samples = [NamedSample(f"{grouping.title} {names[n]}", rows[n]) for n in order]
    return samples, grouping.labels(order)


def _sort_key(table: Table, column: int, rows: Ints) -> Array:
    """For these rows, the column's number or date, or else the first row with the same word."""
    if cells.kind_of(table, column) in ("numbers", "dates"):
        with suppress(DensifyError):  # Labels need only look like numbers.
            return dates.times(table, column)[rows]
    codes = cells.coded(table, column).codes
    return np.asarray(np.unique(codes, return_index=True)[1][codes[rows]])


def _subjects(tables: Sequence[Table], group: str) -> tuple[Ints, tuple[str, ...]]:
    """Each pooled row's subject within its own table, and the columns that name the subjects."""
    found = [read_groups(table, find_columns(table, group, setting("group"))) for table in tables]
    subjects = np.concatenate([numbers for _, numbers in found])
    if blank := int(np.count_nonzero(subjects == NO_GROUP)):
        notice(f"dropped {counted(blank, 'row')} with no {group!r}")
    return subjects, found[0][0].columns


def _large_enough(
    samples: list[NamedSample], subjects: Ints | None, options: DriftOptions, columns: int
) -> list[int]:
    """The numbers of the samples that can be judged: the reference, and at least one more."""
    unit = "row" if subjects is None else "subject"
    sizes = [
        len(own.rows if subjects is None else np.unique(subjects[own.rows])) for own in samples
    ]

    def shortfall(number: int) -> str | None:
        for own in (samples[0], samples[number]):
            if len(own.rows) < FEWEST_ROWS:
                rows = counted(len(own.rows), "row")
                return f"too few rows to judge: {own.name} has {rows}, and {FEWEST_ROWS} are needed"
        # No permutation test gives less than 2 over the number of ways to split the units.
        old, new = sizes[0], sizes[number]
        log_splits = math.lgamma(old + new + 1) - math.lgamma(old + 1) - math.lgamma(new + 1)
        if math.log(2 * max(columns, 1) / options.rate) > log_splits:
            return (
                f"too few {unit}s to judge: with {old:,} in {samples[0].name} and {new:,} in "
                f"{samples[number].name}, no change could show at {setting('rate', options.rate)}"
            )
        return None

    shortfalls = {number: shortfall(number) for number in range(1, len(samples))}
    if all(shortfalls.values()):
        raise DensifyError(str(shortfalls[1]))
    if small := [samples[number].name for number, why in shortfalls.items() if why]:
        warn(f"too few {unit}s to judge, and so left out: {listed(small)}")
    return [0, *(number for number, why in shortfalls.items() if not why)]


def _report_rows(
    columns: list[PooledColumn],
    mismatches: list[Mismatch],
    samples: list[NamedSample],
    subjects: Ints | None,
    options: DriftOptions,
) -> list[ColumnDrift]:
    """One false-alarm rate covers all the columns of all the later samples."""
    later = range(1, len(samples))
    threshold = options.rate / max(len(columns) * len(later), 1)
    compared: list[list[ColumnComparison]] = []
    for number in later:
        rows, pair = _pair(samples[0], samples[number], subjects)
        variables = [column.variable.take(rows) for column in columns]
        compared.append(compare_samples(variables, pair, threshold, options.seed))
    adjusted = holm(np.array([found.p_value for own in compared for found in own]))

    report = []
    for number, p_values in zip(later, np.split(adjusted, len(later)), strict=True):
        old, new = samples[0].rows, samples[number].rows
        own = [ColumnDrift(number, column, 1.0, 0.0, True, column.change) for column in mismatches]
        for column, found, p_value in zip(columns, compared[number - 1], p_values, strict=True):
            drifted, change, partner = False, "", None
            if p_value <= options.rate:
                drifted = found.distance >= options.min_distance or bool(found.relations)
                change = describe_change(column, found, columns, old, new, threshold)
                if not found.marginals:
                    partner = columns[strongest_relation(found).partners[0]]
            own.append(
                ColumnDrift(number, column, found.distance, p_value, drifted, change, partner)
            )
        report += sorted(own, key=lambda row: (not row.drifted, -row.distance))
    return report


def _pair(old: NamedSample, new: NamedSample, subjects: Ints | None) -> tuple[Ints, Samples]:
    """The rows of two samples. A subject that is in both counts as two, which is conservative."""
    rows = np.concatenate([old.rows, new.rows])
    is_new = np.arange(len(rows)) >= len(old.rows)
    if subjects is None:
        return rows, Samples(is_new)
    apart = np.where(is_new, subjects[rows] + len(subjects), subjects[rows])
    return rows, Samples(is_new, np.unique(apart, return_inverse=True)[1])


def _warn_of_repeated_subjects(table: Table, rows: Ints, taken: Sequence[str]) -> None:
    """Rows of one subject are not independent, and tests that assume so give false alarms."""
    for name, column in zip(table.names, table.columns, strict=True):
        if name and name not in taken and column.is_read and may_name_subjects(name):
            subjects = len(column.take(rows).coded().levels)
            most = len(rows) / LEAST_ROWS_PER_SUBJECT_TO_WARN_OF
            if FEWEST_SUBJECTS_TO_WARN_OF <= subjects <= most:
                warn(
                    f"{name!r} repeats ({subjects:,} values in {len(rows):,} rows), so chance may "
                    f"pass for drift; test whole subjects with {setting('group', name)}"
                )
                return
