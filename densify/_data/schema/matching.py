"""A model's features, and how to find the same ones in another table."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.features.encoding import UNSEEN_LEVEL
from densify._core.records import stored
from densify._core.sample import Feature
from densify._data import cells
from densify._data.spelling import folded
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, listed, warn, warn_rows
from densify._setting_names import setting

ROWS_THAT_SHOW_A_BLANK_COLUMN = 30  # Fewer may all be gaps by chance.


@stored("schema", "features", "layout", "missing", "na", "units")
@dataclass(frozen=True)
class Schema:
    """What a model knows of the table that it was fitted on."""

    features: tuple[Feature, ...]
    layout: tuple[str, ...]  # every column of the training table, for a query with no header
    missing: str
    na: tuple[str, ...]
    units: dict[str, str]  # of the features that had one, such as $ or %

    @property
    def names(self) -> list[str]:
        """The features' names."""
        return [feature.name for feature in self.features]

    def column_of(self, table: Table, name: str) -> int | None:
        """By name, or by position if the table has no header."""
        if table.origin.headed:
            return table.lookup(name)
        for layout in (self.layout, self.names):
            if len(layout) == len(table.names):
                return layout.index(name) if name in layout else None
        raise DensifyError(
            f"{table.origin.name} has no header and {counted(len(table.names), 'column')}, "
            f"but the model needs {len(self.names)}: {listed(self.names)}"
        )

    def matrix(self, table: Table, warn_of_unseen: bool = True) -> Floats:
        """One column per feature: numbers, or the numbers of levels, with NaN in the gaps."""
        x = np.empty((len(table), len(self.features)), order="F")
        for values, feature in zip(x.T, self.features, strict=True):
            column = self.column_of(table, feature.name)
            if column is None:
                column = table.find(feature.name, "the model")
            if feature.levels is None:
                values[:] = cells.numbers(table, column)
                _require_unit(table, column, self.units.get(feature.name, ""))
            else:
                values[:] = _level_numbers(table, column, feature.levels, warn_of_unseen)
            if self.missing == "error" and (gaps := np.isnan(values)).any():
                raise DensifyError(
                    f"{table.place(int(gaps.argmax()), column)}: the value is missing; "
                    f"fill it in, or use {setting('missing', 'drop')}"
                )
            if len(table) >= ROWS_THAT_SHOW_A_BLANK_COLUMN and np.isnan(values).all():
                warn_rows(len(table), f"{feature.name!r} is blank throughout; the model needs it")
        return x

    def usable(self, x: Floats) -> Bools:
        """The rows that are not dropped for a gap."""
        if self.missing != "drop":
            return np.ones(len(x), bool)
        return np.asarray(~np.isnan(x).any(axis=1))


def _require_unit(table: Table, column: int, fitted_unit: str) -> None:
    """Bare numbers are taken to be in the unit that was fitted."""
    unit = cells.unit_of(table, column)
    place = f"{table.origin.name}, column {table.names[column]!r}"
    if unit == "" and fitted_unit == "%":
        warn(f"{place}: the model was fitted on percentages, so 12 is read as 12%, and not 0.12")
    elif unit and unit != fitted_unit:
        fitted = f"on {fitted_unit!r}" if fitted_unit else "with no unit"
        raise DensifyError(
            f"{place}: the numbers are in {unit!r}, but the model was fitted {fitted}; "
            "write them as the training rows were written"
        )


def _level_numbers(table: Table, column: int, levels: tuple[str, ...], warns: bool) -> Floats:
    distinct = cells.coded(table, column)
    numbers = cells.codes_of(distinct.levels, [*levels, *table.origin.gaps], UNSEEN_LEVEL)
    if np.any(numbers == UNSEEN_LEVEL):
        _match_by_case(distinct.levels, levels, numbers)
    codes = numbers[distinct.codes]
    if warns and len(unseen := np.flatnonzero(codes == UNSEEN_LEVEL)):
        message = (
            f"{table.names[column]!r} holds a category that training never saw, so it is skipped"
        )
        warn_rows(len(unseen), message, example=cells.text_at(table, int(unseen[0]), column))
    return np.where(codes >= len(levels), np.nan, codes)


def _match_by_case(texts: tuple[str, ...], levels: tuple[str, ...], numbers: Ints) -> None:
    """An unseen `YES` gets the number of `Yes`, unless case told the training levels apart."""
    by_folded = {folded(level): number for number, level in enumerate(levels)}
    if len(by_folded) == len(levels):
        for code in np.flatnonzero(numbers == UNSEEN_LEVEL):
            numbers[code] = by_folded.get(folded(texts[code]), UNSEEN_LEVEL)
