"""The settings of `synthesize`, `impute` and `neighbours`."""

from dataclasses import replace

from densify._options import parsers
from densify._options.catalogue.densities import DATE_FORMAT
from densify._options.catalogue.general import CATEGORICAL, COLUMN_SETTINGS, ROW_DISTANCE
from densify._options.settings import Setting, word_setting

_COLUMNS, _EXCLUDE, _MISSING = COLUMN_SETTINGS

ROWS = Setting("n", parsers.whole(1), "ROWS", "How many rows to make. [default: as many as FILE]")
SYNTHESIS_COLUMNS = (
    replace(_COLUMNS, help="Make only these columns."),
    _EXCLUDE,
    CATEGORICAL,
    DATE_FORMAT,
)

DRAW = Setting(
    "draw",
    parsers.switch,
    "",
    "Draw each value at random. For multiple imputation, repeat with other seeds.",
    False,
)
MARK = Setting(
    "mark", parsers.switch, "", "Add a column, imputed, that names the filled columns.", False
)
IMPUTATION_COLUMNS = (
    replace(_COLUMNS, help="Use and fill only these columns. The others are passed on."),
    replace(_EXCLUDE, help="Pass these columns on, neither used nor filled."),
    CATEGORICAL,
    DATE_FORMAT,
)

NEIGHBOURS = Setting("k", parsers.whole(1), "K", "How many neighbours to list for each row.", 5)
NEIGHBOUR_SCALE = word_setting(
    "scale", ("standard", "none", "whiten"), "The units in which to measure distance."
)
ID = Setting("id", str, "COL", "Name the rows by this column. [default: number them from 1]")
NEIGHBOUR_SETTINGS = (NEIGHBOURS, ID, ROW_DISTANCE, NEIGHBOUR_SCALE)
NEIGHBOUR_COLUMNS = (
    replace(_COLUMNS, help="Measure distance in these columns."),
    _EXCLUDE,
    CATEGORICAL,
    replace(_MISSING, help="What to do with a row that has a missing value. [default: impute]"),
    DATE_FORMAT,
)
