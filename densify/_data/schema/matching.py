"""The schema: a model's features, how their cells are read, and how a query's columns match."""

from dataclasses import dataclass, field, replace

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.features.encoding import UNSEEN_LEVEL
from densify._core.records import stored
from densify._core.sample import Feature
from densify._data import cells
from densify._data.columns import copy_rows
from densify._data.dates import DateStyle, Times, read_times, written
from densify._data.spelling import NumberStyle, folded, item_names
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, listed, warn, warn_rows
from densify._options.parsers import number_text
from densify._setting_names import setting

ROWS_THAT_SHOW_A_BLANK_COLUMN = 30  # Fewer may all be missing by chance.


@stored(
    "schema", "features", "layout", "missing", "na", "units", "styles", "dates", "lists", "headed"
)
@dataclass(frozen=True)
class Schema:
    """What a model knows of the table that it was fitted on."""

    features: tuple[Feature, ...]
    layout: tuple[str, ...]  # every column of the training table, for a query with no header
    missing: str
    na: tuple[str, ...]
    units: dict[str, str]  # of the features that had one, such as $ or %
    styles: dict[str, NumberStyle] = field(default_factory=dict)  # where not plain decimal points
    dates: dict[str, DateStyle] = field(default_factory=dict)  # of the features that are dates
    lists: dict[str, int] = field(default_factory=dict)  # the length of each list column's lists
    headed: bool = True  # False if the columns had no names, as an array's have not

    @property
    def names(self) -> list[str]:
        """The features' names. A list column `v` gives the features `v[0]`, `v[1]`, …"""
        return [feature.name for feature in self.features]

    @property
    def columns(self) -> list[str]:
        """The names of the table's columns that hold the features."""
        lists = {item: name for name, n in self.lists.items() for item in item_names(name, n)}
        return list(dict.fromkeys(lists.get(name, name) for name in self.names))

    def with_date_format(self, date_format: str) -> "Schema":
        """For a query whose dates are written in another way."""
        dates = {name: replace(own, date_format=date_format) for name, own in self.dates.items()}
        return replace(self, dates=dates)

    def text(self, name: str, value: float) -> str:
        """A numeric feature's value for a message: a date or a time as such, else to 6 digits."""
        if name in self.dates:
            return written(np.array([value]), self.dates[name].unit)[0]
        return number_text(float(f"{value:.6g}"))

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

    def numbers(self, table: Table, column: int, name: str | None = None) -> Floats:
        """A numeric column, read as the training table's column of that `name` was.

        The name is by default the column's own. It may be that of a target, or of weights.
        """
        if name is None:
            name = self._fitted_name(table, column)
        own = table.columns[column]
        if isinstance(own, Times):
            return own.values
        if style := self.dates.get(name):
            return read_times(table, column, style.unit, style.date_format).values
        return cells.numbers(table, column, self.styles.get(name))

    def matrix(
        self, table: Table, warn_of_unseen: bool = True, warn_of_blank: bool = True
    ) -> Floats:
        """One column per feature: numbers, or the numbers of levels, with NaN where missing."""
        x = np.empty((len(table), len(self.features)), order="F")
        # An array has a column for each of a list's numbers, and so no column of lists.
        lists = {f"{name}[0]": name for name in self.lists if table.lookup(f"{name}[0]") is None}
        start = 0
        while start < len(self.features):
            feature = self.features[start]
            name = lists.get(feature.name, feature.name)
            column = self.column_of(table, name)
            if column is None:
                column = table.find(name, "the model")
            block = x[:, start : start + self.lists.get(name, 1)]
            if name in self.lists:
                copy_rows(cells.vectors(table, column, self.lists[name]), block)
            elif feature.levels is not None:
                block[:, 0] = _level_numbers(table, column, feature.levels, warn_of_unseen)
            else:
                block[:, 0] = self.numbers(table, column, name)
                if name not in self.dates:
                    _require_unit(table, column, block[:, 0], self.units.get(name, ""))
            missing = np.isnan(block)
            if self.missing == "error":
                _require_filled(table, column, missing)
            if warn_of_blank and len(table) >= ROWS_THAT_SHOW_A_BLANK_COLUMN and missing.all():
                warn_rows(len(table), f"{name!r} is blank throughout; the model needs it")
            start += block.shape[1]
        return x

    def usable(self, x: Floats) -> Bools:
        """The rows that are not dropped for a missing value."""
        if self.missing != "drop" or not np.isnan(x.min(initial=0)):  # The minimum keeps a NaN.
            return np.ones(len(x), bool)
        return np.asarray(~np.isnan(x).any(axis=1))

    def _fitted_name(self, table: Table, column: int) -> str:
        if not table.origin.headed and len(table.names) == len(self.layout):
            return self.layout[column]
        name = table.names[column]
        alike = (own for own in self.layout if folded(own) == folded(name))
        return name if name in self.layout else next(alike, name)


def _require_filled(table: Table, column: int, missing: Bools) -> None:
    if missing.any():
        raise DensifyError(
            f"{table.place(int(missing.any(axis=1).argmax()), column)}: the value is missing; "
            f"fill it in, or use {setting('missing', 'drop')}"
        )


def _require_unit(table: Table, column: int, values: Floats, fitted_unit: str) -> None:
    """Bare numbers are taken to be in the unit that was fitted."""
    unit = cells.unit_of(table, column, values)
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
    numbers = cells.codes_of(distinct.levels, [*levels, *table.origin.missing_texts], UNSEEN_LEVEL)
    if np.any(numbers == UNSEEN_LEVEL):
        _match_by_case(distinct.levels, levels, numbers)
    codes = numbers[distinct.codes]
    if warns and len(unseen := np.flatnonzero(codes == UNSEEN_LEVEL)):
        name = table.names[column]
        message = f"{name!r} holds a category that training never saw, so that cell is skipped"
        warn_rows(len(unseen), message, example=cells.text_at(table, int(unseen[0]), column))
    return np.where(codes >= len(levels), np.nan, codes)


def _match_by_case(texts: tuple[str, ...], levels: tuple[str, ...], numbers: Ints) -> None:
    """An unseen `YES` gets the number of `Yes`, unless case told the training levels apart."""
    by_folded = {folded(level): number for number, level in enumerate(levels)}
    if len(by_folded) == len(levels):
        for code in np.flatnonzero(numbers == UNSEEN_LEVEL):
            numbers[code] = by_folded.get(folded(texts[code]), UNSEEN_LEVEL)
