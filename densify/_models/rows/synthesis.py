"""A synthetic table: which columns it may have, and its rows in their types and spelling."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from densify._core.arrays import Floats, Ints
from densify._core.conditional.synthesis import Synthesizer, fit_synthesizer
from densify._data import cells, dates
from densify._data.results import Results
from densify._data.schema import ColumnChoice, is_counter, is_identifier
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, notice, warn, warn_rows
from densify._models.rows.columns import (
    EMPTY,
    USABLE,
    ModelledColumns,
    sort_columns,
    with_reasons,
)
from densify._setting_names import setting

FEWEST_ROWS = 10
FEWEST_CODE_DIGITS = 8  # Telephone, account and national numbers have at least so many.
FEWEST_WORDS_OF_PROSE = 4
FEWEST_REMARKS = 3


@dataclass(frozen=True)
class SyntheticTable:
    """Draws rows like those of a table."""

    table: Table
    columns: ModelledColumns
    empty: list[int]  # the columns with no values, which stay so
    synthesizer: Synthesizer
    rng: Generator

    @property
    def positions(self) -> list[int]:
        """The real table's columns that the new rows have."""
        return sorted([*self.columns.positions, *self.empty])

    def batches(self, count: int | None) -> Iterator[Floats]:
        """So many rows, or as many as the table has; and then a notice of how many are copies."""
        count = len(self.table) if count is None else count
        copies = breaches = 0
        for batch in self.synthesizer.batches(count, self.rng):
            copies, breaches = copies + batch.copies, breaches + batch.breaches
            yield batch.x
        warn_rows(breaches, "a relation that holds in every real row could not be kept")
        if copies:
            warn(
                "the table has too few combinations of values to avoid copying "
                f"{counted(copies, 'row')} from it; more columns or more rows would help"
            )
        notice(f"made {counted(count, 'row')}; copies of a real row that occurs once: {copies:,}")

    def results(self, x: Floats) -> Results:
        """A batch, as cells."""
        first: Ints = np.zeros(len(x), np.intp)
        written = {column: self.table.columns[column].take(first) for column in self.empty}
        own = zip(self.columns.positions, self.columns.formats, x.T, strict=True)
        written |= {column: style.cells(values) for column, style, values in own}
        names = tuple(self.table.names[column] for column in self.positions)
        return Results(names, tuple(written[column] for column in self.positions), len(names))


def fit_synthetic_table(table: Table, choice: ColumnChoice, seed: int) -> SyntheticTable:
    """Identifiers and free text are left out, since each of their values points to a real row."""
    if len(table) < FEWEST_ROWS:
        raise DensifyError(
            f"{table.origin.name} has {counted(len(table), 'row')}; it takes at least "
            f"{FEWEST_ROWS} to make others like them"
        )
    left_out = sort_columns(table, choice, partial(_may_identify, choice))
    usable, empty = left_out.pop(USABLE, []), left_out.pop(EMPTY, [])
    remedy = f"to keep one, with its real values, name it in {setting('categorical')}"
    if left_out and (choice.columns is not None or not usable):
        raise DensifyError(f"cannot synthesize {with_reasons(table, left_out)}; {remedy}")
    if not usable:
        raise DensifyError(f"{table.origin.name} has no column with values to synthesize")
    if left_out:
        notice(f"left out {with_reasons(table, left_out)}")
    columns, rng = ModelledColumns.of(table, usable, choice), np.random.default_rng(seed)
    dated = [j for j, style in enumerate(columns.formats) if style.date_style]
    synthesizer = fit_synthesizer(columns.x, columns.schema.features, rng, dated)
    return SyntheticTable(table, columns, empty, synthesizer, rng)


def _may_identify(choice: ColumnChoice, table: Table, column: int) -> bool:
    """This is stricter than other commands are. Numbers that the user names are quantities."""
    if is_identifier(table, column):
        return True
    if dates.unit_of(table, column, choice.date_format) != "number":
        return False
    kind = cells.kind_of(table, column)
    if kind == "numbers":
        is_code = is_counter(table, column) or _are_long_codes(cells.numbers(table, column))
        return is_code and choice.columns is None
    return kind == "categories" and _are_names_or_remarks(table, column)


def _are_long_codes(values: Floats) -> bool:
    """Whole numbers of one great length, which are not round as large amounts tend to be."""
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if np.any(distinct % 1) or distinct[0] <= 0 or len(distinct) < FEWEST_ROWS:
        return False
    shortest, longest = (len(str(int(value))) for value in distinct[[0, -1]])
    return shortest == longest >= FEWEST_CODE_DIGITS and bool(np.any(distinct % 10))


def _are_names_or_remarks(table: Table, column: int) -> bool:
    """Texts that never recur, addresses, or a stock answer among sentences that each occur once."""
    coded = cells.coded(table, column)
    counts = dict(zip(coded.levels, np.bincount(coded.codes).tolist(), strict=True))
    filled = [text for text in counts if text not in table.origin.missing_texts]
    once = [text for text in filled if counts[text] == 1]
    remarks = sum(len(text.split()) >= FEWEST_WORDS_OF_PROSE for text in once)
    return (
        len(once) == len(filled) > 1
        or all("@" in text.strip("@") for text in filled)
        or remarks >= max(FEWEST_REMARKS, len(filled) / 2)
    )
