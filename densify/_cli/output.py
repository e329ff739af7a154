"""Sends a run's table to its reader: a person or a program."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from densify._data.columns import CodedColumn
from densify._data.results import Results
from densify._display.layouts import Layout
from densify._display.messages import Messenger
from densify._display.text import legible, printable, terminal_width
from densify._errors import OptionError
from densify._feedback import notice, warn
from densify._io.compression import unpacked_name
from densify._io.destination import Destination
from densify._io.parquet import PARQUET_SUFFIXES
from densify._io.writer import DEFAULT_PRECISION, Printer, write_text

if TYPE_CHECKING:
    from densify._io.geojson import Shape
    from densify._io.model_files import Model


@dataclass(frozen=True)
class Style:
    """The flags that say how results are written."""

    format: str | None = None
    precision: int | None = None
    tag: tuple[tuple[str, str], ...] = ()
    spreadsheet: bool = False
    # A narrow terminal keeps the columns that the run is about.
    columns: tuple[str, ...] = ()
    target: str | None = None
    by: str | None = None


@dataclass(frozen=True)
class Outputs:
    """The files of a run's table and of its model."""

    style: Style
    file: Destination
    model_file: Destination | None
    messenger: Messenger

    def __post_init__(self) -> None:
        if self.format == "parquet" and self.file.is_terminal:
            raise OptionError("Parquet cannot be read at a terminal; name a file with -o")
        if self.format in ("parquet", "geojson") and self.style.spreadsheet:
            kind = "Parquet" if self.format == "parquet" else "GeoJSON"
            raise OptionError(f"--spreadsheet is for CSV, and cannot be used with {kind} output")
        if self.file.path.lower().endswith(".xlsx"):
            warn(
                f"{self.file.name} will hold text, not a workbook; for Excel, "
                "give it a name that ends in .csv, and add --spreadsheet"
            )

    @property
    def format(self) -> str:
        """The one that was asked for, or else the one that suits the file."""
        if self.style.format:
            return self.style.format
        if unpacked_name(self.file.path).endswith(PARQUET_SUFFIXES):
            return "parquet"
        if unpacked_name(self.file.path).endswith(".geojson"):
            return "geojson"
        return "table" if self.file.is_terminal else "csv"

    def save(self, model: "Model") -> None:
        """Stores the model, if --save asks for it."""
        if self.model_file:
            from densify._io.model_files import model_bytes

            with suppress(BrokenPipeError):
                self.model_file.write(model_bytes(model))

    def emit(self, tables: Iterable[Results], layout: Layout | None = None) -> bool:
        """Writes the run's one table, in `layout` for people. False if the pipe was closed."""
        if self.format == "geojson":
            raise OptionError(
                "GeoJSON is for densify parzen with --report regions or modes; "
                "for this table, use --format csv"
            )
        # A reader that has seen enough closes the pipe. That is no failure, and --save goes on.
        with suppress(BrokenPipeError):
            if self.format == "table":
                self._show([layout.table] if layout else tables, layout)
            else:
                self._write(self._ready(tables))
                self.messenger.flush()
            return True
        return False

    def emit_features(self, table: Results, shapes: Sequence["Shape"]) -> None:
        """Writes the run's one table as GeoJSON, with a shape for each row."""
        from densify._io.geojson import feature_collection

        (properties,) = self._ready([table])
        with suppress(BrokenPipeError):
            self._send(feature_collection(properties, shapes, self.style.precision))
            self.messenger.flush()

    def _show(self, tables: Iterable[Results], layout: Layout | None) -> None:
        from densify._display.tables import TableView

        width = terminal_width(1) if self.file.is_terminal else None
        by = self.style.by or ""
        wanted = [*filter(None, [self.style.target, by, *by.split(",")]), *self.style.columns]
        view = TableView(width, self.style.precision, layout, wanted=wanted)
        text = view.render(self._ready(tables))
        self.messenger.flush()
        if self.file.is_terminal:
            self._display(text)
        else:
            self.file.write_packed(text.encode(errors="surrogateescape"))

    def _write(self, tables: Iterable[Results]) -> None:
        if self.format == "parquet":
            from densify._io.parquet_writer import write_parquet

            write_parquet(tables, self.style.precision, self.file)
            return
        precision = self.style.precision or DEFAULT_PRECISION
        printer = Printer(self.format == "jsonl", precision, self.style.spreadsheet)
        write_text(tables, printer, self._send)

    def _send(self, data: bytes | memoryview) -> None:
        if not self.file.is_terminal:
            self.file.write_packed(data)
            return
        # The user's cells may hold control codes, which a terminal would obey.
        lines = bytes(data).decode(errors="surrogateescape").split("\n")
        self._display("\n".join(map(printable, lines)))

    def _display(self, text: str) -> None:
        """Files and pipes get UTF-8, but a terminal gets its own encoding."""
        self.messenger.hide_progress()
        self.file.write(legible(text, sys.stdout).encode(sys.stdout.encoding))

    def _ready(self, tables: Iterable[Results]) -> Iterator[Results]:
        needs_keys = self.format in ("jsonl", "parquet", "geojson")
        return (_named_apart(self._tagged(table), needs_keys) for table in tables)

    def _tagged(self, table: Results) -> Results:
        if not self.style.tag:
            return table
        tags = Results.of(
            {key: CodedColumn.constant(value, len(table)) for key, value in self.style.tag}
        )
        echoed = table.echoed + len(tags.names) if table.echoed else 0
        return replace(tags.beside(table), echoed=echoed)


def _named_apart(table: Results, blanks_too: bool) -> Results:
    """A column whose name is taken gets _2."""
    taken = set(table.names)
    if len(taken) == len(table.names):
        return table
    names: list[str] = []
    last_numbers: dict[str, int] = {}
    for name in table.names:
        if name not in last_numbers or not (name or blanks_too):
            last_numbers[name] = 1
            names.append(name)
            continue
        free = name
        while free in taken:
            last_numbers[name] += 1
            free = f"{name}_{last_numbers[name]}"
        notice(f"the name {name!r} is taken, so the later column is {free!r}")
        names.append(free)
    return replace(table, names=tuple(names))
