"""Small tables, and what the code says of them."""

from densify._data.columns import column_of
from densify._data.table import Origin, Table
from densify._feedback import Recorder, listening
from densify._setting_names import naming_flags


def table_with(columns, **origin):
    """From each name's cells. A string stands for its words, among which `_` is a blank."""
    typed = (
        column_of(["" if word == "_" else word for word in own.split()])
        if isinstance(own, str)
        else column_of(own)
        for own in columns.values()
    )
    return Table(tuple(columns), tuple(typed), Origin(**origin))


def heard(function, *arguments, **keywords):
    """The result, and the notices and warnings as a command words them, each on a line."""
    recorder = Recorder()
    with naming_flags(), listening(recorder):
        result = function(*arguments, **keywords)
    lines = (
        f"{own.rows} rows, such as {own.example}: {own.message}"
        if own.kind == "rows"
        else f"{own.kind}: {own.message}"
        for own in recorder.remarks
    )
    return result, "\n".join(lines)


def said(function, *arguments, **keywords):
    return heard(function, *arguments, **keywords)[1]
