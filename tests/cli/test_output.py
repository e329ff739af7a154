"""How a table reaches a file, a pipe or a terminal."""

import gzip
import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from densify._cli.flags import CommandLine
from densify._cli.output import Outputs, Style
from densify._cli.pictures import PictureChoice, Pictures
from densify._cli.run import started
from densify._data.columns import column_of
from densify._data.results import Results
from densify._display.layouts import Layout
from densify._errors import OptionError

THIRDS = Results.of({"x": np.array([1 / 3, 2 / 3])})
PLACES = [np.array([1.0, 2.0]), np.array([3.0, 4.0])]


def outputs(path="-", terminal=False, **style):
    return Outputs(Style(**style), Mock(path=path, is_terminal=terminal), None, Mock())


def written(to):
    write = to.file.write if to.file.is_terminal else to.file.write_packed
    return b"".join(bytes(call.args[0]) for call in write.call_args_list).decode()


def named(*names, echoed=0):
    return Results(names, tuple(column_of([str(j)]) for j in range(len(names))), echoed)


@pytest.mark.parametrize(
    ("path", "terminal", "asked", "expected"),
    [
        ("-", False, None, "csv"),
        ("-", True, None, "table"),
        ("-", True, "jsonl", "jsonl"),
        ("out.PARQUET", False, None, "parquet"),
        ("out.parquet.gz", False, None, "parquet"),
        ("out.parquet", False, "csv", "csv"),
        ("out.GeoJSON.gz", False, None, "geojson"),
        ("out.geojson.csv", False, None, "csv"),
    ],
)
def test_the_format_that_is_asked_for_or_else_suits_the_file(path, terminal, asked, expected):
    assert outputs(path, terminal, format=asked).format == expected


def test_parquet_is_kept_from_a_terminal():
    with pytest.raises(OptionError, match=r"^Parquet cannot be read at a terminal; name a file"):
        outputs(terminal=True, format="parquet")


def test_only_the_name_of_a_workbook_gets_a_warning(cli):
    assert cli("simulate normal -n 1 -o out.csv").err == ""
    assert cli("simulate normal -n 1 -o out.XLSX").err == (
        "warning: out.XLSX will hold text, not a workbook; for Excel, "
        "give it a name that ends in .csv, and add --spreadsheet\n"
    )


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ({}, "x\n0.333333333333\n0.666666666667\n"),
        ({"precision": 2}, "x\n0.33\n0.67\n"),
        ({"precision": 1, "tag": (("a", "1"), ("b", "two"))}, "a,b,x\n1,two,0.3\n1,two,0.7\n"),
    ],
)
def test_batches_are_written_as_one_table(style, text):
    to = outputs(**style)
    assert to.emit([THIRDS.take(slice(0, 1)), THIRDS.take(slice(1, 2))]) is True
    assert written(to) == text


@pytest.mark.parametrize("kind", ["csv", "table"])
def test_a_layout_is_only_for_people(kind):
    to = outputs(format=kind, precision=2, tag=(("run", "one"),))
    to.emit([THIRDS], Layout(Results.of({"z": np.array([1 / 7])}), footnotes=("A note.",)))
    text = written(to)
    assert [own in text for own in ("0.14", "A note.", "0.33")] == [
        kind == "table",
        kind == "table",
        kind == "csv",
    ]
    assert "one" in text and "0.143" not in text
    to.messenger.flush.assert_called_once()


@pytest.mark.parametrize(("terminal", "width"), [(True, 71), (False, None)])
def test_a_table_is_told_its_width_and_the_columns_to_keep(terminal, width, spy, monkeypatch):
    monkeypatch.setattr("densify._cli.output.terminal_width", {1: 71}.get)
    view = spy("densify._display.tables.TableView")
    to = outputs("-", terminal, format="table", precision=3, columns=("c",), target="y", by="g,h")
    to.emit([THIRDS])
    view.assert_called_once_with(width, 3, None, wanted=["y", "g,h", "g", "h", "c"])
    assert "0.667" in written(to)
    assert to.messenger.hide_progress.called == terminal


@pytest.mark.parametrize(("echoed", "with_tags"), [(0, 0), (1, 3)])
def test_tags_count_among_the_users_columns_if_there_are_any(echoed, with_tags, monkeypatch):
    render = Mock(return_value="")
    monkeypatch.setattr("densify._display.tables.TableView.render", render)
    outputs(format="table", tag=(("s", "1"), ("t", "2"))).emit([named("a", "b", echoed=echoed)])
    (table,) = render.call_args.args[0]
    assert (table.names, table.echoed) == (("s", "t", "a", "b"), with_tags)


@pytest.mark.parametrize(("terminal", "cell"), [(True, r"\x1b[2J"), (False, "\x1b[2J")])
def test_control_codes_are_spelled_out_only_at_a_terminal(terminal, cell):
    to = outputs("-", terminal, format="csv")
    to.emit([Results.of({"x": ["\x1b[2J", "b"]})])
    assert written(to) == f"x\n{cell}\nb\n"


def test_a_terminal_gets_its_own_encoding(monkeypatch):
    to = outputs("-", True, format="csv")
    monkeypatch.setattr("densify._cli.output.sys", Mock(stdout=Mock(encoding="cp1252")))
    to.emit([Results.of({"x": ["é語"]})])
    assert b"".join(call.args[0] for call in to.file.write.call_args_list) == b"x\n\xe9\\u8a9e\n"


@pytest.mark.parametrize("kind", ["csv", "table"])
def test_a_closed_pipe_is_reported_and_not_raised(kind):
    to = outputs(format=kind)
    to.file.write_packed.side_effect = BrokenPipeError
    assert to.emit([THIRDS]) is False


def test_features_get_the_tags_and_the_precision():
    to = outputs(format="geojson", precision=2, tag=(("x", "tag"),))
    to.emit_features(THIRDS, PLACES)
    features = json.loads(written(to))["features"]
    assert [own["properties"] for own in features] == [{"x": "tag", "x_2": x} for x in (0.33, 0.67)]
    assert [own["geometry"]["coordinates"] for own in features] == [[1, 2], [3, 4]]
    to.messenger.flush.assert_called_once()


@pytest.mark.parametrize(
    ("names", "header"),
    [
        (("a", "b", "a", "a", "b"), "a,b,a_2,a_3,b_2"),
        (("a", "a", "a_2", "a_3", "a_2"), "a,a_4,a_2,a_3,a_2_2"),
        (("", "a", "", "a"), ",a,,a_2"),
    ],
)
def test_a_name_that_is_taken_gets_the_next_free_number(names, header):
    to = outputs()
    to.emit([named(*names)])
    assert written(to).splitlines()[0] == header


def test_a_renamed_column_is_announced(cli):
    got = cli("simulate normal -n 1 --tag x1=a")
    assert got.names == ["x1", "x1_2"]
    assert got.err == "the name 'x1' is taken, so the later column is 'x1_2'\n"


def test_blank_names_are_told_apart_where_they_are_keys(monkeypatch):
    table, keys = named("", ""), ["", "_2"]
    lines, shapes = outputs(format="jsonl"), outputs(format="geojson")
    lines.emit([table])
    shapes.emit_features(table, PLACES[:1])
    assert list(json.loads(written(lines))) == keys
    assert list(json.loads(written(shapes))["features"][0]["properties"]) == keys
    write = Mock()
    monkeypatch.setattr("densify._io.parquet_writer.write_parquet", write)
    outputs(format="parquet").emit([table])
    assert [list(own.names) for own in write.call_args.args[0]] == [keys]


def test_parquet_is_rounded_only_on_request(cli):
    for flag, edge in (("", 0.1**0.5), ("--precision 2", 0.32)):
        cli(f"curse --dims 2 -n 8 -o out.parquet {flag}")
        assert pd.read_parquet("out.parquet").edge[0] == pytest.approx(edge, rel=1e-14, abs=0)


def test_a_table_for_people_is_compressed_too(cli):
    command = "simulate normal -n 2 --format table"
    cli(f"{command} -o out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()).decode() == cli(command).out


@pytest.mark.parametrize(("plot", "figure"), [(True, None), (False, "f.PDF"), (True, "f.PDF")])
def test_charts_go_only_where_they_are_asked_for(plot, figure, monkeypatch, capsys):
    as_text, as_page = Mock(return_value="text\n"), Mock(return_value=b"page")
    monkeypatch.setattr("densify._display.terminal.plot", as_text)
    monkeypatch.setattr("densify._display.figure.page.render", as_page)
    monkeypatch.setattr("densify._display.charts.shapes.relabelled", lambda *given: given)
    monkeypatch.setattr("densify._cli.pictures.terminal_width", {2: 71}.get)
    file = Mock() if figure else None
    Pictures(PictureChoice(plot, figure, "top", "across", "up"), file).draw(["first", "second"])
    charts = [("first", "across", "up"), "second"]
    assert [call.args for call in as_text.call_args_list] == [(charts, 71, "top")] * plot
    assert capsys.readouterr() == ("", "text\n" * plot)
    assert as_page.called == bool(figure)
    if figure:
        as_page.assert_called_once_with(charts, "pdf", "top")
        file.write.assert_called_once_with(b"page")


def test_only_a_figure_needs_matplotlib(cli, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert cli("curse --dims 2 -n 8 --plot").status == 0
    got = cli("curse --dims 2 -n 8 --figure f.png")
    assert (got.out, got.err.partition(",")[0]) == ("", "error: --figure needs matplotlib")


@pytest.mark.parametrize(("terminal", "kind"), [(False, "table"), (True, "csv")])
def test_a_byte_that_is_not_utf_8_does_not_stop_the_writing(terminal, kind):
    to = outputs("-", terminal, format=kind)
    assert to.emit([Results.of({"x": ["caf\udce9", "tea"]})])
    write = to.file.write if terminal else to.file.write_packed
    assert b"tea" in b"".join(bytes(call.args[0]) for call in write.call_args_list)


def test_a_run_hides_numpys_warnings_and_clears_its_progress_if_it_fails(monkeypatch):
    hide = Mock()
    monkeypatch.setattr("densify._display.messages.Messenger.hide_progress", hide)
    with pytest.raises(KeyError), started(CommandLine({})):
        assert set(np.geterr().values()) == {"ignore"}
        raise KeyError
    hide.assert_called_once()
