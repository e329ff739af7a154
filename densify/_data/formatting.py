"""Writes values as a column writes its own: the inverse of reading it.

A value that the column holds is written by taking that cell. Any other number or date is given the
column's type or, in text, the spelling of its cells: $1,200.50, 0,75, 007, 3 Mar 2024.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, thinned
from densify._data.columns import Column, NumberColumn, TextColumn, concatenated_column
from densify._data.dates import SECONDS_IN, DateStyle, measured
from densify._data.spelling import DIGITS

SAMPLED_CELLS = 100
SECOND_DECIMALS = 5  # Days in a float hold no finer time.
MICROSECONDS = 1e6

_GROUPING_MARKS = ("", ",", ".", " ", "'", "’", "\u00a0", "\u2009", "\u202f")
_NUMBER = re.compile(rf"(?P<before>\D*?)(?P<digits>{DIGITS})(?<=\d)(?P<after>[^:]*)")
_DATE_PARTS = re.compile(r"\d+|[^\W\d_]+|.")
_ZONED = re.compile(r"(.*:\d\d(?:[.,]\d+)?)( ?(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)")
_EPOCH = datetime(1970, 1, 1)
_DATE_FIELDS = (
    *(f"{{0:%{code}}}" for code in ("Y", "m", "d", "y", "H", "I", "M", "S", "f", "b", "B")),
    *(f"{{0:%{code}}}" for code in ("a", "A", "p", "Y%m%d", "Y%m%d%H%M", "Y%m%d%H%M%S")),
    *("{0.month}", "{0.day}", "{0.hour}", "{twelve_hour}", "{millisecond:03}", "{quarter}"),
)


def in_seconds(values: Floats, style: DateStyle) -> Floats:
    """Dates, which are read in days, and clock times, which are read in hours, on one scale."""
    return np.round(values * SECONDS_IN[style.unit], SECOND_DECIMALS)


@dataclass(frozen=True)
class ColumnFormat:
    """A real column, with a cell for each of its values. Dates are in seconds."""

    column: Column
    values: Floats  # distinct and ascending, with any NaN last
    rows: Ints  # one that holds each
    date_style: DateStyle | None
    is_category: bool

    @classmethod
    def of(
        cls, column: Column, values: Floats, date_style: DateStyle | None, is_category: bool
    ) -> "ColumnFormat":
        """From the cells, and the value that each was read as."""
        return cls(column, *np.unique(values, return_index=True), date_style, is_category)

    def nearest(self, values: Floats) -> tuple[Ints, Bools]:
        """For each value, the row of the nearest real one, and whether it differs from that."""
        known = self.values[~np.isnan(self.values)]
        places = np.searchsorted((known[1:] + known[:-1]) / 2, values)
        places[np.isnan(values)] = len(self.values) - 1
        return self.rows[places], ~np.isnan(values) & (self.values[places] != values)

    def cells(self, values: Floats) -> Column:
        """A new column like this one."""
        rows, is_new = self.nearest(values)
        return self.written_into(self.column.take(rows), np.flatnonzero(is_new), values[is_new])

    def written_into(self, column: Column, rows: Ints, values: Floats) -> Column:
        """The column, which may be a query's, with these values in these rows."""
        if not len(rows):
            return column
        kind = _arrow_type(column) or _arrow_type(self.column)
        if kind is None or not (_arrow_type(column) or len(rows) == len(column)):
            new: Column = TextColumn(np.array(self.texts(values), object))
        else:
            from densify._data.arrow_columns import ArrowColumn

            new = ArrowColumn.of_cells(self.typed(values, kind))
        places = np.arange(len(column))
        places[rows] = len(column) + np.arange(len(rows))
        return concatenated_column([column, new]).take(places)

    def texts(self, values: Floats) -> list[str]:
        """The values as text. Where the spelling cannot be made out, the nearest real cells."""
        rows, is_new = self.nearest(values)
        texts = self.column.take(rows).texts()
        for place in np.flatnonzero(is_new):
            texts[place] = self._spelling(float(values[place]), texts[place]) or texts[place]
        return texts

    def typed(self, values: Floats, kind: Any) -> Any:
        """The values as Arrow cells of that type, or of another if it cannot hold them."""
        import pyarrow as pa

        from densify._data import arrow
        from densify._data.arrow_columns import typed_cells

        rows, is_new = self.nearest(values)
        is_own_type = kind == _arrow_type(self.column)
        if is_own_type and not is_new.any():
            return typed_cells(self.column.take(rows))
        if pa.types.is_temporal(kind) and not self.is_category:
            return _temporal_cells(values, kind)
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        if is_number and not (self.is_category or self.date_style):
            cells = arrow.from_numbers(values)
        else:
            cells = arrow.from_texts(self.texts(values))
        try:
            return cells.cast(kind)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return typed_cells(self.column.take(rows)) if is_own_type else cells

    @cached_property
    def _spelling(self) -> Callable[[float, str], str | None]:
        """Takes a value and the nearest real cell."""
        places = thinned(np.flatnonzero(~np.isnan(self.values)), SAMPLED_CELLS)
        texts = self.column.take(self.rows[places]).texts()
        values = self.values[places].tolist()
        if self.date_style is None:
            return NumberSpelling.of(texts, values).write
        return DateSpelling.of(texts, values, self.date_style).write


@dataclass(frozen=True)
class Digits:
    """One way to write the digits of a number."""

    decimal_mark: str
    grouping_mark: str
    decimals: int  # at least
    width: int  # of the whole part, at least

    def write(self, value: float) -> str:
        """Without its sign."""
        whole, _, fraction = np.format_float_positional(abs(value)).partition(".")
        whole = f"{int(whole):,}".replace(",", self.grouping_mark).zfill(self.width)
        fraction = fraction.ljust(self.decimals, "0")
        return whole + self.decimal_mark + fraction if fraction else whole


@dataclass(frozen=True)
class NumberSpelling:
    """The digits, and what stands before and after them: a sign, a currency or a unit."""

    digits: Digits
    affixes: dict[bool, tuple[str, str]]  # by whether the number is negative

    @classmethod
    def of(cls, texts: Sequence[str], values: Sequence[float]) -> "NumberSpelling":
        """The one that writes the most of these cells just as they are."""
        matches = zip(map(_NUMBER.fullmatch, texts), values, strict=True)
        found = [(match, value) for match, value in matches if match]
        typed = [match["digits"] for match, _ in found]
        parts = [re.findall(r"\d+", text) for text in typed]
        candidates = product(
            ".,",
            [mark for mark in _GROUPING_MARKS if mark in "".join(typed)],
            sorted({0, *(len(own[-1]) for own in parts if len(own) > 1)}),
            sorted({1, *(len(own[0]) for own in parts if own[0].startswith("0"))}),
        )
        digits = max(
            (Digits(*candidate) for candidate in candidates if candidate[0] != candidate[1]),
            key=lambda own: sum(own.write(value) == match["digits"] for match, value in found),
        )
        # A bare 0 may stand among numbers that have a unit.
        affixes = {value < 0: (match["before"], match["after"]) for match, value in found if value}
        return cls(digits, affixes)

    def write(self, value: float, nearest: str) -> str | None:
        """None if the cells are no plain numbers, as 1:02:30 is not."""
        if not (match := _NUMBER.fullmatch(nearest)):
            return None
        before, after = self.affixes.get(False, ("", match["after"].removesuffix(")")))
        if value < 0:
            before, after = self.affixes.get(True, ("-" + before.removeprefix("+"), after))
        if "e" in match["digits"].lower():
            return before + repr(abs(value)).replace(".", self.digits.decimal_mark) + after
        return before + self.digits.write(value) + after


@dataclass(frozen=True)
class DateSpelling:
    """A field or a constant for each part of a date. There are none if some part is neither."""

    parts: tuple[tuple[str, Callable[[str], str]], ...]  # a template, and a change of case
    style: DateStyle

    @classmethod
    def of(cls, texts: Sequence[str], seconds: Sequence[float], style: DateStyle) -> "DateSpelling":
        """Each part gets the first field that agrees with it in all the cells of the usual form."""
        cells = []
        for text, own in zip(texts, seconds, strict=True):
            local, _, offset = _split_zone(text, style)
            cells.append((_DATE_PARTS.findall(local), _moment(own + offset)))
        usual = Counter(len(parts) for parts, _ in cells).most_common(1)[0][0]
        split, moments = zip(*(cell for cell in cells if len(cell[0]) == usual), strict=True)
        cases: tuple[Callable[[str], str], ...] = (str, str.upper, str.lower)
        fields: dict[tuple[str, ...], tuple[str, Callable[[str], str]]] = {}
        for field, case in product(_DATE_FIELDS, cases):
            fields.setdefault(tuple(case(_field(field, own)) for own in moments), (field, case))
        parts = []
        for typed in zip(*split, strict=True):
            if typed not in fields and len(set(typed)) > 1:
                return cls((), style)
            parts.append(fields.get(typed, (typed[0].replace("{", "{{").replace("}", "}}"), str)))
        return cls(tuple(parts), style)

    def write(self, seconds: float, nearest: str) -> str | None:
        """In the time zone of the nearest cell."""
        if not self.parts:
            return None
        _, zone, offset = _split_zone(nearest, self.style)
        moment = _moment(seconds + offset)
        text = "".join(case(_field(field, moment)) for field, case in self.parts) + zone
        return None if measured(text, self.style.unit, self.style.date_format) is None else text


def _split_zone(text: str, style: DateStyle) -> tuple[str, str, float]:
    """The local time, its zone as typed, and how many seconds that is ahead of UTC."""
    if zoned := _ZONED.fullmatch(text):
        local, utc = (measured(own, style.unit, style.date_format) for own in (zoned[1], text))
        if local is not None and utc is not None:
            return zoned[1], zoned[2], round((local - utc) * SECONDS_IN[style.unit])
    return text, "", 0


def _moment(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def _field(template: str, moment: datetime) -> str:
    return template.format(
        moment,
        twelve_hour=moment.hour % 12 or 12,
        millisecond=moment.microsecond // 1000,
        quarter=(moment.month + 2) // 3,
    )


def _arrow_type(column: Column) -> Any:
    """The type of a column whose cells have one, other than plain text."""
    if not (column.is_arrow or isinstance(column, NumberColumn)):
        return None
    import pyarrow as pa

    from densify._data.arrow_columns import typed_cells

    kind = typed_cells(column.take(slice(0))).type
    return None if kind in (pa.null(), pa.string()) else kind


def _temporal_cells(seconds: Floats, kind: Any) -> Any:
    import pyarrow as pa

    from densify._data import arrow

    if pa.types.is_duration(kind):
        exact = pa.duration("us")
    elif pa.types.is_time(kind):
        exact = pa.time64("us")
    else:
        exact = pa.timestamp("us", kind.tz if pa.types.is_timestamp(kind) else None)
    ticks = arrow.from_numbers(np.rint(seconds * MICROSECONDS).astype(np.int64))
    return ticks.cast(exact).cast(kind, safe=False)
