"""Results as a table for people, fitted to the terminal's width.

A number is never cut short: columns fold their headings, hide or move to a further table instead.
"""

import io
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from densify._core.arrays import Floats, Ints
from densify._data.columns import Column, NumberColumn
from densify._data.results import Results, stacked
from densify._data.spelling import MISSING, NUMBER
from densify._display.layouts import Layout
from densify._display.text import colour_wanted, printable, shortened, width_of
from densify._setting_names import setting

DIGITS = 4  # significant ones, unless the user asks for others
MOST_DECIMALS, LEAST_WITH_EXPONENT = 7, 1e9
LEAST_SHARE = 0.01  # A column from this up to 1 looks like shares, and gets DIGITS decimals.
GAP, INDENT = 2, "  "
_BREAKS = re.compile("(?<=[,;: ])")


LEAST_OWN_COLUMNS = 2  # Results make room for this many of the user's columns, if they can.
LEAST_WRAPPED_WIDTH = 14
GAP_MARK = "…"

# A terminal shows this many rows whole. Of more, it shows END_ROWS from each end.
MOST_SCORED_ROWS, MOST_REPORT_ROWS, END_ROWS = 40, 120, 8
LONGEST_CELL = 24  # of the user's own text
CHOSEN_POSTERIOR = "p_predicted"


@dataclass(frozen=True)
class ShownColumn:
    """Its heading and its cells may each have several lines."""

    name: str
    heading: str
    cells: list[str]
    numeric: bool
    style: str = ""

    @classmethod
    def of(cls, name: str, column: Column, pattern: str | None) -> "ShownColumn":
        """`pattern` formats computed numbers. Without one, it is chosen to suit them."""
        if (
            isinstance(column, NumberColumn)
            and not column.exact
            and column.values.dtype.kind == "f"
        ):
            pattern = pattern or _pattern_for(column.values)
            cells = ["" if math.isnan(x) else format(x, f"z{pattern}") for x in column.values]
            return cls(name, printable(name), cells, numeric=True)
        cells = list(map(printable, column.texts()))
        numeric = not column.is_text or all(NUMBER.fullmatch(c) or c in MISSING for c in cells)
        return cls(name, printable(name), cells, numeric)

    @property
    def width(self) -> int:
        """That of its longest line."""
        return max(map(width_of, "\n".join([self.heading, *self.cells]).split("\n")))

    def folded(self) -> "ShownColumn":
        """With its heading on two lines, if that makes it narrower."""
        heading = self.heading
        cuts = [
            match.end() for match in re.finditer(r"(?<=..)[_ ](?=.)|(?<=[a-z])(?=[A-Z])", heading)
        ]
        options = [replace(self, heading=f"{heading[:cut]}\n{heading[cut:]}") for cut in cuts]
        return min([self, *options], key=lambda column: column.width)

    def wrapped(self, width: int) -> "ShownColumn":
        """With long texts broken after spaces and punctuation. Numbers stay whole."""
        if self.numeric:
            return self
        return replace(self, cells=[_wrapped(cell, width) for cell in self.cells])


def total_width(columns: Sequence[ShownColumn]) -> int:
    """Of the columns side by side."""
    return sum(column.width + GAP for column in columns) - GAP


def _wrapped(text: str, width: int) -> str:
    """Further lines are indented. A name is broken at its underscores only if it must be."""
    pieces = []
    for word in _BREAKS.split(text):
        pieces += [word] if width_of(INDENT + word) <= width else re.split("(?<=_)", word)
    lines = [""]
    for piece in pieces:
        if any(map(str.isalnum, lines[-1])) and width_of(lines[-1] + piece) > width:
            lines.append(INDENT)
        lines[-1] += piece
    return "\n".join(lines)


def _pattern_for(values: Floats) -> str:
    """The same decimals all down the column, if that leaves every number two digits."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes) or sizes.max() >= LEAST_WITH_EXPONENT:
        return f".{DIGITS}g"
    if np.all(sizes % 1 == 0):
        return ".0f"
    decimals = max(DIGITS - 1 - math.floor(math.log10(sizes.max())), 0)
    if LEAST_SHARE <= sizes.max() <= 1:
        decimals = DIGITS
    if decimals <= MOST_DECIMALS and sizes.min() >= 10.0 ** (1 - decimals):
        return f".{decimals}f"
    return f".{DIGITS}g"


@dataclass(frozen=True)
class Narrowing:
    """`wanted` names the user's columns to keep longest, and `expendable` results to hide first."""

    width: int
    wanted: Sequence[str] = ()
    expendable: Sequence[Collection[str]] = ()

    def fitted(self, own: list[ShownColumn], results: list[ShownColumn]) -> list[ShownColumn]:
        """The columns to show: some of the user's `own`, and then the results."""
        if total_width(own + results) <= self.width:
            return own + results
        own, results = ([column.folded() for column in part] for part in (own, results))
        room = self.room_for_results(own)
        for names in self.expendable:
            if total_width(results) > room:
                results = [column for column in results if column.name not in names]
        results = _wrapped_to(results, room)
        order = self._by_need(own)
        kept = order[:1]
        for number in order[1:]:
            if total_width(_only(own, [*kept, number]) + results) > self.width:
                break
            kept.append(number)
        return _only(own, kept) + results

    def room_for_results(self, own: list[ShownColumn]) -> int:
        """The width that is left beside the user's most needed columns."""
        if not own:
            return self.width
        needed = _only([column.folded() for column in own], self._by_need(own)[:LEAST_OWN_COLUMNS])
        return self.width - total_width(needed) - GAP

    def panels(self, columns: list[ShownColumn]) -> list[list[ShownColumn]]:
        """Columns that still do not fit go into further tables, each led by what names the rows."""
        leading = [column for column in columns if column.name != GAP_MARK][:2]
        if leading[-1].numeric or total_width(leading) >= self.width / 2:
            leading = leading[:1]
        panels = [columns[:1]]
        for column in columns[1:]:
            if total_width([*panels[-1], column]) > self.width and len(panels[-1]) > len(leading):
                panels.append(list(leading))
            panels[-1].append(column)
        return panels

    def _by_need(self, own: list[ShownColumn]) -> list[int]:
        """Those wanted, and then from the ends inwards: labels come last, and identifiers first."""
        wanted = [name.casefold() for name in self.wanted]
        names = [column.name.casefold() for column in own]
        named = [names.index(name) for name in wanted if name in names]
        inwards = sorted(
            range(len(own)), key=lambda number: min(number + 0.5, len(own) - 1 - number)
        )
        return list(dict.fromkeys([*named, *inwards]))


def _only(columns: list[ShownColumn], kept: Sequence[int]) -> list[ShownColumn]:
    """In their order, with a mark at the first place where some are hidden."""
    shown = [columns[number] for number in sorted(kept)]
    if hidden := set(range(len(columns))) - set(kept):
        cells = [GAP_MARK] * len(columns[0].cells)
        shown.insert(min(hidden), ShownColumn(GAP_MARK, GAP_MARK, cells, False, "dim"))
    return shown


def _wrapped_to(columns: list[ShownColumn], room: int) -> list[ShownColumn]:
    """Wraps the columns of text at one width, the greatest at which all fit the room."""
    widths = [column.width for column in columns if not column.numeric]
    room_for_text = room - (total_width(columns) - sum(widths))
    limit = max(widths, default=0)
    while limit > LEAST_WRAPPED_WIDTH and sum(min(own, limit) for own in widths) > room_for_text:
        limit -= 1
    return [column.wrapped(limit) for column in columns]


@dataclass(frozen=True)
class TableView:
    """With a `width` it is for a terminal, and shows only what fits and what a person will read.

    `wanted` names the input columns that the run is about, which are the last to be hidden.
    """

    width: int | None
    precision: int | None
    layout: Layout | None
    wanted: Sequence[str] = ()

    def render(self, tables: Iterable[Results]) -> str:
        """The batches of one result, as text."""
        table, rows = self._gathered(tables)
        abridged = len(table) < rows
        columns = [self._column(table, number) for number in range(len(table.names))]
        footnotes = list(map(printable, self.layout.footnotes if self.layout else ()))
        panels = [columns]
        if self.width is not None:
            narrowing = Narrowing(self.width, self.wanted, self._expendable(table))
            own, results = columns[: table.echoed], columns[table.echoed :]
            if _posteriors(table) and _least_width(results) > narrowing.room_for_results(own):
                results = self._with_one_posterior(table)
                footnotes.append(f"{CHOSEN_POSTERIOR} is the posterior of the predicted class.")
            columns = narrowing.fitted(own, results)
            panels = narrowing.panels(columns)
        shown = sum(1 for column in columns if column.name in table.names)
        footnotes += _omissions((len(table), rows), (shown, len(table.names)))

        return self._printed(panels, footnotes, abridged)

    def _printed(
        self, panels: list[list[ShownColumn]], footnotes: list[str], abridged: bool
    ) -> str:
        text = io.StringIO()
        console = Console(
            file=text,
            width=self.width or max([total_width(panels[0]), *map(width_of, footnotes)]),
            force_terminal=self.width is not None and colour_wanted(),
            markup=False,
            emoji=False,
            highlight=False,
        )
        for number, panel in enumerate(panels):
            if number:
                console.line()
            console.print(self._rich_table(panel, abridged), crop=False)
        for footnote in footnotes:
            console.print(Text(footnote, "dim"))
        return "".join(f"{line.rstrip()}\n" for line in text.getvalue().split("\n")[:-1])

    def _gathered(self, tables: Iterable[Results]) -> tuple[Results, int]:
        """The rows to show, and how many there are in all."""
        parts: list[Results] = []
        rows = 0
        for table in tables:
            rows += len(table)
            parts.append(table)
            scored = table.echoed or "log_density" in table.names
            if self.width is not None and rows > (MOST_SCORED_ROWS if scored else MOST_REPORT_ROWS):
                ends = [part.take(_ends(len(part))) for part in parts]
                parts = [stacked(ends).take(_ends(sum(map(len, ends))))]
        return stacked(parts), rows

    def _expendable(self, table: Results) -> Sequence[Collection[str]]:
        if self.layout:
            return self.layout.expendable
        return [{"log_density"}] if table.echoed else []

    def _column(self, table: Results, number: int) -> ShownColumn:
        name, own = table.names[number], number < table.echoed
        pattern = None
        if self.precision:
            pattern = f".{self.precision}g"
        elif self.layout and name in self.layout.patterns:
            pattern = self.layout.patterns[name]
        elif table.echoed and name.startswith("p_"):
            pattern = f".{DIGITS}f"
        column = ShownColumn.of(name, table.columns[number], pattern)
        if own and self.width is not None and not column.numeric:
            return replace(column, cells=[shortened(cell, LONGEST_CELL) for cell in column.cells])
        return replace(column, style="cyan") if table.echoed and not own else column

    def _with_one_posterior(self, table: Results) -> list[ShownColumn]:
        """The results, with the posterior of the predicted class in place of one for each class."""
        posteriors = _posteriors(table)
        by_class = {table.names[number]: table.columns[number].array() for number in posteriors}
        chosen = [
            by_class[f"p_{name}"][row] if f"p_{name}" in by_class else np.nan
            for row, name in enumerate(table.columns[posteriors[0] - 1].texts())
        ]
        before, after = slice(posteriors[0]), slice(posteriors[-1] + 1, None)
        fewer = Results(
            (*table.names[before], CHOSEN_POSTERIOR, *table.names[after]),
            (*table.columns[before], NumberColumn(np.array(chosen)), *table.columns[after]),
            table.echoed,
        )
        return [self._column(fewer, number) for number in range(table.echoed, len(fewer.names))]

    def _rich_table(self, columns: list[ShownColumn], abridged: bool) -> Table:
        table = Table(
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),
            width=total_width(columns),
        )
        for column in columns:
            justify: Literal["left", "right"] = "right" if column.numeric else "left"
            table.add_column(
                Text(column.heading), justify=justify, style=column.style, no_wrap=True
            )
        bold_rows = self.layout.bold_rows if self.layout else ()
        for row, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
            in_tail = abridged and row >= END_ROWS
            if in_tail and row == END_ROWS:
                table.add_row(*(Text("⋮") for _ in cells))
            style = "bold green" if row in bold_rows and not in_tail else ""
            table.add_row(*map(Text, cells), style=style)
        return table


def _ends(rows: int) -> Ints:
    numbers = np.arange(rows)
    return numbers[(numbers < END_ROWS) | (numbers >= rows - END_ROWS)]


def _posteriors(table: Results) -> list[int]:
    """The numbers of a classifier's p_CLASS columns. They follow `predicted`."""
    results = range(table.echoed, len(table.names)) if table.echoed else ()
    numbers = [number for number in results if table.names[number].startswith("p_")]
    return numbers if numbers and table.names[numbers[0] - 1].startswith("predicted") else []


def _least_width(columns: Sequence[ShownColumn]) -> int:
    return total_width([column.folded().wrapped(LEAST_WRAPPED_WIDTH) for column in columns])


def _omissions(rows: tuple[int, int], columns: tuple[int, int]) -> list[str]:
    """Each pair is how many are shown, and how many there are."""
    parts = [
        f"{shown:,} of {whole:,} {noun}"
        for noun, (shown, whole) in {"rows": rows, "columns": columns}.items()
        if shown < whole
    ]
    if not parts:
        return []
    return [f"{', '.join(parts)}; a pipe or {setting('output', 'FILE')} gets them all"]
