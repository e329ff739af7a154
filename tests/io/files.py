"""Files for the readers, and the tables that they give."""

from pathlib import Path

import openpyxl
import pytest

from densify import DensifyError
from densify._io.reading import read_table
from densify._io.request import Request
from densify._setting_names import naming_flags


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def new_sheet(rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def rows_of(table):
    """The names, and then each row, with commas between the cells."""
    rows = zip(*(column.texts() for column in table.columns), strict=True)
    return [",".join(row) for row in (table.names, *rows)]


def columns_of(*paths):
    table = read_table(paths, Request())
    return {name: column.texts() for name, column in zip(table.names, table.columns, strict=True)}


def refusal(function, *arguments, **keywords):
    """The message of its error, as a command words it."""
    with naming_flags(), pytest.raises(DensifyError) as caught:
        function(*arguments, **keywords)
    return str(caught.value)
