"""What the formats that name their own columns share: Parquet and JSON Lines."""

from dataclasses import dataclass

from densify._data.table import Origin, Table
from densify._io.csv.repeats import RepeatFilter, without_repeats
from densify._io.csv.rows import Row
from densify._io.csv.survey import SAMPLE_LINES
from densify._io.csv.units import MOST_ROWS, second_headers
from densify._io.request import ReadOptions

_NO_DELIMITER = ""


def typed_origin(name: str, options: ReadOptions, unit: str) -> Origin:
    """Of the options, only those about values bear on such a file."""
    return Origin(
        name,
        delimiter=_NO_DELIMITER,
        decimal=options.decimal,
        decimal_given=bool(options.decimal),
        na=frozenset(options.na),
        unit=unit,
    )


@dataclass
class HeadingFilter:
    """A file made from untidy text has its units and repeated headers among the rows."""

    at_start: bool = True
    repeats: RepeatFilter | None = None

    def applied(self, table: Table) -> Table:
        """The next batch without them. A column of numbers shows that it has none."""
        at_start, self.at_start = self.at_start, False
        if any(column.is_literal or column.is_list for column in table.columns):
            return table
        units = _leading_units(table) if at_start else []
        self.repeats = self.repeats or RepeatFilter(table.names, [row.cells for row in units])
        return self.repeats.applied(table.take(slice(len(units), None)))


def _leading_units(table: Table) -> list[Row]:
    first = table.take(slice(SAMPLE_LINES))
    cells = zip(*(column.texts() for column in first.columns), strict=True)
    rows = [Row(number, list(row), "", table.origin.gaps) for number, row in enumerate(cells)]
    rows = without_repeats(rows)
    return second_headers(rows, [table.place(row.line) for row in rows[:MOST_ROWS]])
