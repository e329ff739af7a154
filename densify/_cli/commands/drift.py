"""The flags and the help of `densify drift`."""

import click

from densify._cli import flags
from densify._cli.commands import shared
from densify._options.catalogue import drift as catalogue
from densify._options.settings import word_setting

_TABLES = click.Argument(
    ["file"], nargs=-1, metavar="REFERENCE NEW", type=click.Path(readable=False)
)


@flags.command(
    "drift",
    {
        "What to compare (default: NEW with REFERENCE)": flags.options_for(
            [catalogue.ACROSS, catalogue.GROUP]
        ),
        "Results": [
            *flags.options_for([catalogue.RATE, catalogue.MIN_DISTANCE]),
            flags.switch("check", "Exit with status 3 if any column has drifted."),
            flags.option(word_setting("report", catalogue.REPORTS, "A row for each column.")),
            *shared.PICTURES,
        ],
        "Columns": flags.options_for(catalogue.COLUMN_CHOICE),
        "Reading": shared.READING,
        "Output": [*shared.OUTPUT, *shared.LOCAL_RUNNING],
    },
    [
        "densify drift january.csv february.csv --plot",
        "densify drift usual.parquet tonight.csv --min-distance 0.05 --check",
        "densify drift penguins.csv --across species",
    ],
    _TABLES,
)
def drift(line: flags.CommandLine) -> int:
    """Say whether two tables come from one population, and how they differ.

    Permutation tests look for changes of level, spread, tails, rounding, missing values,
    categories, and relations between columns. Each column gets a distance (total variation: the
    share of rows that would have to change), a p_value, a drifted of 1 or 0, and its change in
    words. Identifiers, counters and dates are left out.
    """
    from densify._cli.handlers.drift import report_drift

    return report_drift(line)
