"""The settings of the outlier monitor."""

from dataclasses import replace
from typing import Any

from densify._options import parsers
from densify._options.catalogue.densities import COUNTS, DATE_FORMAT, LOG, PERIOD, share
from densify._options.catalogue.general import CATEGORICAL, COLUMN_SETTINGS
from densify._options.settings import Setting

DEFAULT_RATE = 0.01
REPORTS = ("rows", "summary")


def _missing(given: Any) -> str:
    try:
        return parsers.choice("drop", "error")(given)
    except ValueError:
        raise ValueError(
            "drop or error (without it, a row is scored on the cells it has)"
        ) from None


RATE = Setting("rate", share, "P", "The share of ordinary rows that may be flagged.", DEFAULT_RATE)
COLUMN_CHOICE = (
    *(own for own in COLUMN_SETTINGS if own.name != "missing"),
    CATEGORICAL,
    Setting(
        "missing",
        _missing,
        "drop|error",
        "A row with a missing value. [default: score it on the cells that it has]",
    ),
)
COLUMN_KINDS = (
    replace(LOG, help="Compare these skewed, positive columns by ratio, on a log scale."),
    PERIOD,
    DATE_FORMAT,
)
COLUMN_ROLES = (COUNTS, Setting("by", str, "A,B", "Judge each row within its own group."))
