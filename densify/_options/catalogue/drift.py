"""The settings of a drift test."""

from dataclasses import replace
from typing import Any

from densify._options import parsers
from densify._options.catalogue.densities import DATE_FORMAT, share
from densify._options.catalogue.general import CATEGORICAL, COLUMN_SETTINGS
from densify._options.settings import Setting

DEFAULT_RATE = 0.01
REPORTS = ("columns",)


def _distance(given: Any) -> float:
    try:
        distance = parsers.number(given)
    except ValueError:
        distance = -1
    if not 0 <= distance <= 1:
        raise ValueError("a share from 0 to 1 (5% is 0.05)")
    return distance


RATE = Setting(
    "rate", share, "P", "The chance of any false alarm, for the whole table.", DEFAULT_RATE
)
MIN_DISTANCE = Setting(
    "min_distance",
    _distance,
    "D",
    "Mark a column only if its distance is at least this, or if a relation changed.",
    0.0,
)
ACROSS = Setting(
    "across", str, "COL", "In one FILE, compare each later level of COL with the first."
)
GROUP = Setting("group", str, "COL", "Test whole subjects, where each has several rows. Also A,B.")

_COLUMNS, _EXCLUDE = (own for own in COLUMN_SETTINGS if own.name in ("columns", "exclude"))
COLUMN_CHOICE = (
    replace(_COLUMNS, help="Compare just these columns, even identifiers or dates."),
    _EXCLUDE,
    CATEGORICAL,
    DATE_FORMAT,
)
