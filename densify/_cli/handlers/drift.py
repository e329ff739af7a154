"""What `drift` does."""

from dataclasses import dataclass, field

import click

from densify._cli.flags import CommandLine
from densify._cli.inputs import Inputs
from densify._cli.run import started
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._display.layouts import Layout
from densify._errors import OptionError
from densify._feedback import counted, notice
from densify._io.reading import read_table
from densify._io.request import Expected, Request
from densify._reports.drift import DriftOptions, find_drift

DRIFTED_STATUS = 3


@dataclass(frozen=True)
class DriftRequest:
    """The flags of `drift`, other than those for reading and writing."""

    choice: ColumnChoice = field(default_factory=ColumnChoice)
    options: DriftOptions = field(default_factory=DriftOptions)
    check: bool = False


def report_drift(line: CommandLine) -> int:
    """Compares the tables, writes the report, and gives the exit status."""
    request = line.request(DriftRequest)
    with started(line) as run:
        tables = (
            _two_tables(run.inputs)
            if request.options.across is None
            else [run.inputs.read(echo=False)]
        )
        report = find_drift(tables, request.choice, request.options)
        reference, *later = report.samples
        compared = later[0].name if len(later) == 1 else f"{len(later):,} later levels"
        rows = counted(sum(len(own.rows) for own in later), "row")
        notice(
            f"{report.verdict()}: {compared} ({rows})"
            f" against {reference.name} ({len(reference.rows):,})"
        )
        table = report.table()
        marked = tuple(number for number, row in enumerate(report.rows) if row.drifted)
        patterns = {"distance": ".3f", "p_value": ".2g"}
        run.outputs.emit([table], Layout(table, marked, patterns=patterns))
        if run.pictures.wanted:
            from densify._display.charts.drift import drift_charts

            run.pictures.draw(drift_charts(report))
    return DRIFTED_STATUS if request.check and report.has_drifted else 0


def _two_tables(inputs: Inputs) -> list[Table]:
    """The reference's names help to find the new table's header, as a model's do a query's."""
    if not inputs.files:
        raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
    if len(inputs.files) != 2:
        raise OptionError(
            f"drift compares two tables, REFERENCE and NEW, but got {len(inputs.files):,}; "
            "a folder is one table, - is standard input, and --across COL splits one table"
        )
    reference = read_table(inputs.files[:1], Request(inputs.reading, needed=inputs.needed))
    expected = Expected(reference.names, frozenset(), reference.origin)
    return [
        reference,
        read_table(inputs.files[1:], Request(inputs.reading, expected, inputs.needed)),
    ]
