"""A table with its missing values filled in, and every other cell as it was."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from densify._core.arrays import Floats, Ints
from densify._core.conditional.imputation import Imputer, fit_mean_imputer, fit_random_imputer
from densify._data.columns import CodedColumn
from densify._data.formatting import ColumnFormat
from densify._data.results import Results
from densify._data.schema import ColumnChoice, is_identifier
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice, warn
from densify._models.rows.columns import (
    EMPTY,
    USABLE,
    ModelledColumns,
    sort_columns,
    with_reasons,
)

MARK = "imputed"


@dataclass(frozen=True)
class Filling:
    """The values for the missing cells of one column."""

    feature: int
    column: int  # in the table that is filled
    rows: Ints
    values: Floats
    format: ColumnFormat


@dataclass(frozen=True)
class TableImputer:
    """It learns from one table, and nothing from those that it fills."""

    columns: ModelledColumns
    imputer: Imputer

    def fillings(self, table: Table, rng: Generator, is_fitted: bool = False) -> list[Filling]:
        """One for each column with missing values, in the table's order."""
        schema = self.columns.schema
        x = self.columns.x if is_fitted else self.columns.matrix(table)
        filled, found = self.imputer.fill(x, rng), []
        for feature, (name, style) in enumerate(
            zip(schema.names, self.columns.formats, strict=True)
        ):
            rows, column = np.flatnonzero(np.isnan(x[:, feature])), schema.column_of(table, name)
            if len(rows) and column is not None:
                found.append(Filling(feature, column, rows, filled[rows, feature], style))
        return sorted(found, key=lambda filling: filling.column)

    def completed(
        self, tables: Iterable[Table], seed: int, mark: bool, is_fitted: bool
    ) -> Iterator[Results]:
        """Each table filled in; and then a notice of how much was."""
        rng, counts = filling_stream(seed), Counter[str]()
        for table in tables:
            fillings, written = self.fillings(table, rng, is_fitted), list(table.columns)
            for own in fillings:
                written[own.column] = own.format.written_into(
                    written[own.column], own.rows, own.values
                )
                counts[table.names[own.column]] += len(own.rows)
            results = Results(table.names, tuple(written), len(written))
            yield results.beside(Results.of({MARK: marks(table, fillings)})) if mark else results
        if counts:
            notice(f"filled {counted(counts.total(), 'missing value')}, in {listed(counts)}")
        else:
            notice("there was no missing value to fill")


def fit_table_imputer(
    table: Table, choice: ColumnChoice, draw: bool, seed: int, for_queries: bool
) -> TableImputer:
    """Without `for_queries`, only the columns that have missing values are fitted."""
    left_out = sort_columns(table, choice, is_identifier)
    usable = left_out.pop(USABLE, [])
    if not usable:
        reasons = f", only {with_reasons(table, left_out)}" if left_out else ""
        raise DensifyError(f"{table.origin.name} has no numbers, dates or categories{reasons}")
    for column in left_out.pop(EMPTY, []):
        warn(f"{table.names[column]!r} is missing in every row, so it cannot be filled")
    if left_out:
        notice(f"neither used nor filled: {with_reasons(table, left_out)}")
    columns = ModelledColumns.of(table, usable, choice)
    x, features = columns.x, columns.schema.features
    for name, values in zip(columns.schema.names, x.T, strict=True):
        if np.isnan(values).mean() > 1 / 2 and np.nanmin(values) == np.nanmax(values):
            warn(f"{name!r} has one value and is mostly blank; every blank will get that value")
    wanted = np.asarray(np.isnan(x).any(axis=0) | for_queries)
    if draw:
        rng = np.random.default_rng(seed)
        return TableImputer(columns, fit_random_imputer(x, features, wanted, rng))
    return TableImputer(columns, fit_mean_imputer(x, features, wanted))


def filling_stream(seed: int) -> Generator:
    """The random numbers of the draws, which are not those of the fit."""
    return np.random.default_rng([seed, 1])


def marks(table: Table, fillings: list[Filling]) -> CodedColumn:
    """For each row, the names of the columns that were filled, joined by `;`."""
    filled = np.zeros((len(table), len(table.names)), bool)
    for own in fillings:
        filled[own.rows, own.column] = True
    patterns, codes = np.unique(filled, axis=0, return_inverse=True)
    names = np.array(table.names, object)
    return CodedColumn(codes.ravel(), tuple(";".join(names[pattern]) for pattern in patterns))
