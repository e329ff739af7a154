"""The flags and the help of `densify parzen` and `densify knn-density`."""

from collections.abc import Sequence
from dataclasses import replace

import click

from densify._cli import flags
from densify._cli.commands import shared
from densify._cli.commands.shared import COLUMNS, LOAD, PICTURES, READING, RUNNING, SAVE
from densify._cli.flags import Sections, model_options, option, options_for, path, switch, text
from densify._options import parsers
from densify._options.catalogue.densities import (
    ANSWERS,
    AT,
    BAND,
    COUNTS,
    DATE_FORMAT,
    GRID,
    KNN_SETTINGS,
    LEVELS,
    LOG,
    LOWEST,
    PARZEN_SETTINGS,
    TRANSFORM_SETTINGS,
    WEIGHTS,
)
from densify._options.settings import Setting, word_setting

_PARZEN_REPORT = word_setting(
    "report",
    ("rows", *ANSWERS, "summary"),
    "The table to give. regions gives highest-density regions, clusters gives each row its "
    "distinct mode, and summary shows what was fitted.",
)
_SAMPLE = Setting("sample", parsers.whole(1), "N", "Draw N random rows from the estimate.")

# The reports of parzen are parsed, so that the refusal can give its reason.
_KNN_REPORT = replace(
    word_setting("report", ("rows", "summary"), "summary shows what was fitted."),
    parse=parsers.choice("rows", "summary", *ANSWERS),
)


def density_sections(
    estimate: Sequence[Setting],
    roles: Sequence[Setting],
    kinds: Sequence[Setting],
    results: Sequence[click.Option],
    formats: Sequence[str] = (),
) -> Sections:
    """The sections of a density's help, with the flags that are its own among the shared ones."""
    return {
        "Columns": [
            *COLUMNS,
            text("by", "A,B", "Fit one density for each group of these columns."),
            *options_for([*roles, COUNTS]),
        ],
        "Where to score (default: at the input rows)": [
            option(GRID),
            option(AT, multiple=True),
            path("--query", help="At the rows of this file, matched by column name."),
            switch("loo", "At each input row, with that row left out."),
        ],
        "Results": [*results, option(LOWEST), *PICTURES, SAVE, LOAD],
        "Kinds of column": options_for(kinds),
        "Estimate": model_options(estimate),
        "Reading": READING,
        "Output": [*shared.output(*formats), *RUNNING],
    }


@flags.command(
    "parzen",
    density_sections(
        PARZEN_SETTINGS,
        [WEIGHTS],
        TRANSFORM_SETTINGS,
        [
            flags.option(_PARZEN_REPORT),
            flags.option(LEVELS),
            flags.switch("cdf", "Add the share of the mass at or below each point (one column)."),
            flags.option(BAND),
            flags.option(_SAMPLE),
        ],
        ["geojson"],
    ),
    [
        "densify parzen penguins.csv -c flipper_length_mm --grid 200 --plot",
        "densify parzen penguins.csv --loo --lowest 5",
        "densify parzen claims.csv -c amount --log amount --point-mass 0 --report quantiles",
        "densify parzen flights.csv -c hour --period hour=24 --by carrier --grid 97",
        "densify parzen fixes.csv --geo lon,lat --by animal --report regions -o ranges.geojson",
    ],
    shared.FILE,
)
def parzen(given: flags.CommandLine) -> None:
    """Fit a kernel density estimate (Parzen windows).

    It is the average of one kernel, a smooth bump, for each row, over the numeric columns of FILE
    or of standard input. The bandwidth, which is the kernels' width, is chosen from the data.
    Regions and modes on two columns can be written as GeoJSON, with -o NAME.geojson.
    """
    from densify._cli.handlers.densities import estimate

    estimate("parzen", given)


@flags.command(
    "knn-density",
    density_sections(KNN_SETTINGS, [], [LOG, DATE_FORMAT], [flags.option(_KNN_REPORT)]),
    [
        "densify knn-density points.csv --alpha 1 --loo --lowest 10",
        "densify knn-density iris.csv -c petal_length -k 15 --grid 100 --plot",
    ],
    shared.FILE,
)
def knn_density(given: flags.CommandLine) -> None:
    """Estimate a density from the k nearest neighbours.

    p(x) = k / (n V), where V is the volume of the smallest ball around x that holds k rows.
    This estimate does not integrate to 1: use it to rank rows, and parzen for probabilities.
    """
    from densify._cli.handlers.densities import estimate

    estimate("knn-density", given)
