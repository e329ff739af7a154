"""The formats that can be read. A new one is a file with its reader, and a line here."""

import re

from densify._errors import DensifyError
from densify._io.base import Format
from densify._io.compression import unpacked_name
from densify._io.csv.reader import read_csv
from densify._io.json_lines import read_json_lines
from densify._io.parquet import PARQUET_SUFFIXES, parquet_parts, read_parquet
from densify._io.source import Source
from densify._io.workbook import read_workbook

_PARQUET = rb"PAR1[^\s -~]"
_ZIP_OR_OLD_OFFICE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_OBJECT_START = rb'\{\s*(\}|"[^"\n]*"\s*:)'
# An object on the second line counts too, so that a faulty first line is named as one.
_JSON = rb"(\xef\xbb\xbf)?\s*(\[\s*)?%s|.*\n(?=.*\}\r?\n)%s" % (_OBJECT_START, _OBJECT_START)

FORMATS = (
    Format("Parquet", _PARQUET, read_parquet, suffixes=PARQUET_SUFFIXES, parts=parquet_parts),
    Format(
        "Excel", _ZIP_OR_OLD_OFFICE, read_workbook, ("sheet", "skip_rows", "header"), (".xlsx",)
    ),
    Format("JSON Lines", _JSON, read_json_lines, ("encoding",)),
    Format("delimited text", rb"", read_csv, ("delimiter", "skip_rows", "header", "encoding")),
)


_OTHER_FORMATS = {
    rb"PARE[^\s -~]": "an encrypted Parquet file",
    rb"ARROW1\0\0": "an Arrow (Feather) file",
    rb"\x93NUMPY": "a NumPy array",
    rb"SQLite format 3\0": "an SQLite database",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive",
}


def format_of(source: Source) -> Format:
    """The first format whose signature the source has."""
    for signature, name in _OTHER_FORMATS.items():
        if re.match(signature, source.head):
            raise DensifyError(
                f"cannot read {source.name}: it is {name}; save its table as CSV or plain Parquet"
            )
    for candidate in FORMATS:
        if re.match(candidate.signature, source.head):
            return candidate
        if source.head and unpacked_name(source.path).endswith(candidate.suffixes):
            raise DensifyError(
                f"cannot read {source.name}: it does not start as {candidate.name} files do, so it "
                "is misnamed or damaged; if it is text, give it a name that ends in .csv"
            )
    raise AssertionError("any file can be tried as delimited text")
