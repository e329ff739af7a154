"""The groups of flags that commands share."""

import codecs
from dataclasses import replace
from pathlib import PurePath

import click

from densify._cli.flags import option, options_for, path, switch, text
from densify._options import parsers
from densify._options.catalogue.classifiers import DECISION_SETTINGS
from densify._options.catalogue.general import CATEGORICAL, COLUMN_SETTINGS, JOBS, SEED
from densify._options.settings import Setting, word_setting

SAVE = path("--save", metavar="MODEL", help="Store the fitted model in this file.")
LOAD = path("--load", metavar="MODEL", help="Score FILE with a stored model.")
TARGET = text("target", "COL", "The column to predict. [default: the last]", "-t")
COLUMNS = options_for(COLUMN_SETTINGS)
LABELS_AND_COLUMNS = [TARGET, *COLUMNS, option(CATEGORICAL)]
DECISION = options_for(DECISION_SETTINGS)

CLUSTER = text("cluster", "ADDRESS|local", "Spread the work over a Dask cluster; local starts one.")
LOCAL_RUNNING = [
    *options_for([SEED, JOBS]),
    switch("quiet", "Say only warnings and errors.", "-q"),
]
RUNNING = [*LOCAL_RUNNING, CLUSTER]


def _delimiter(given: str) -> str:
    named = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
    delimiter = named.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError("one character, or tab or space")
    return delimiter


def _encoding(given: str) -> str:
    try:
        "".encode(given) + codecs.getincrementaldecoder(given)().decode(b"").encode()
    except (LookupError, ValueError):
        raise ValueError("a text encoding, such as cp1252 or utf-16") from None
    return given


def _tag(given: str) -> tuple[str, str]:
    key, equals, value = given.partition("=")
    if not (key and equals):
        raise ValueError("KEY=VALUE")
    return key, value


FILE = click.Argument(["file"], nargs=-1, metavar="[FILE]...", type=click.Path(readable=False))

_DELIMITER = Setting(
    "delimiter", _delimiter, "CHAR", "The separator between cells. [default: detected]"
)
_DECIMAL = Setting(
    "decimal",
    parsers.choice(".", ","),
    ".|,",
    "The decimal mark. The other one may then group thousands.",
)
_SKIP_ROWS = Setting("skip_rows", parsers.whole(0), "N", "Skip this many lines above the table.")
_ENCODING = Setting("encoding", _encoding, "NAME", "The encoding of text files.", "UTF-8")
_NA = Setting("na", str.strip, "TEXT", "Also read this text as missing. Repeatable.")
READING = [
    text("sheet", "NAME", "The sheet of an Excel workbook. [default: the first]"),
    option(_DELIMITER),
    option(_DECIMAL),
    option(_SKIP_ROWS),
    click.Option(
        ["--header/--no-header"], default=None, help="Whether the first row names the columns."
    ),
    option(_ENCODING),
    option(_NA, multiple=True),
]

_PRECISION = Setting(
    "precision", parsers.whole(1, 17), "N", "Significant digits. [default: 12, and 4 in a table]"
)
_TAG = Setting("tag", _tag, "KEY=VALUE", "Add a constant first column. Repeatable.")


def output(*more_formats: str) -> list[click.Option]:
    """The flags that say how to write, for a command that has these formats too."""
    endings = " or ".join(f"NAME.{name}" for name in ("parquet", *more_formats))
    formats = word_setting(
        "format",
        ("table", "csv", "jsonl", "parquet", *more_formats),
        f"Without it: a table at a terminal, the format of -o {endings}, else CSV.",
    )
    return [
        path("-o", "--output", help="Write to this file. It is replaced only if the run succeeds."),
        option(replace(formats, default=None)),
        option(_PRECISION),
        option(_TAG, multiple=True),
        switch("spreadsheet", "Write CSV for Excel: a byte-order mark, and formulas kept as text."),
    ]


OUTPUT = output()


def _figure(given: str) -> str:
    if PurePath(given).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("a name that ends in .png, .svg or .pdf")
    return given


PICTURES = [
    switch("plot", "Draw in the terminal, on standard error."),
    option(Setting("figure", _figure, "FILE", "Draw to a .png, .svg or .pdf file.")),
    text("title", "TEXT", "A title for the picture."),
    text("xlabel", "TEXT", "A label for its horizontal axis."),
    text("ylabel", "TEXT", "A label for its vertical axis."),
]
