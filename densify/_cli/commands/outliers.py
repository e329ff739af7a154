"""The flags and the help of `densify outliers`."""

import click

from densify._cli import flags
from densify._cli.commands import shared
from densify._options.catalogue import outliers as catalogue
from densify._options.catalogue.densities import LOWEST
from densify._options.settings import word_setting

_REFUSED_WEIGHTS = click.Option(["--weights"], hidden=True)  # It is there to be told why not.


@flags.command(
    "outliers",
    {
        "What to score (default: each input row, left out in turn)": [
            flags.path("--query", help="The rows of this file, matched by name."),
            shared.SAVE,
            shared.LOAD,
        ],
        "Results": [
            flags.option(catalogue.RATE),
            flags.switch("flagged", "Print only the flagged rows."),
            flags.option(LOWEST),
            flags.option(
                word_setting("report", catalogue.REPORTS, "summary shows what was fitted.")
            ),
            *shared.PICTURES,
        ],
        "Columns": [
            *flags.options_for(
                [*catalogue.COLUMN_CHOICE, *catalogue.COLUMN_KINDS, *catalogue.COLUMN_ROLES]
            ),
            _REFUSED_WEIGHTS,
        ],
        "Reading": shared.READING,
        "Output": [*shared.OUTPUT, *shared.RUNNING],
    },
    [
        "densify outliers penguins.csv --flagged",
        "densify outliers january.csv --save monitor.npz --lowest 10",
        "densify outliers --load monitor.npz february.csv --rate 0.001 --flagged",
    ],
    shared.FILE,
)
def outliers(given: flags.CommandLine) -> None:
    """Find outliers, and name the columns that make them so.

    It fits a robust kernel density estimate to all the columns: numbers and categories, with
    missing values. Each row gets a score (higher is more unusual), a conformal p_value, a flagged
    of 1 or 0, and as its reason the fewest columns without which it is ordinary. To ask whether a
    whole table has changed, use densify drift.
    """
    from densify._cli.handlers.outliers import find_outliers

    find_outliers(given)
