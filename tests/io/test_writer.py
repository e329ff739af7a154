import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest

from densify._data.arrow_columns import ArrowColumn
from densify._data.results import Results
from densify._io import arrow_writer, writer
from densify._io.writer import Printer, write_text

TYPED = 'id,note,x\n0042,"a, ""b""",1.50\n9007199254740993,=1+1,-2\n7,,NA\n'


def test_cells_come_back_as_typed(cli):
    got = cli("parzen t.csv -b 1", t=TYPED)
    assert [list(row.values())[:3] for row in got.rows] == [
        ["0042", 'a, "b"', "1.50"],
        ["9007199254740993", "=1+1", "-2"],
        ["7", "", "NA"],
    ]
    assert got.rows[2]["density"] == ""


def test_precision_rounds_results_but_not_coordinates(cli):
    assert cli("parzen t.csv -b 1 --at 0", t="0\n").column("density") == ["0.398942280401"]
    got = cli("parzen t.csv -b 1 --at 0.000123456789 --precision 3")
    assert (got.column("x1"), got.column("density")) == (["0.000123456789"], ["0.399"])


def test_json_lines(cli):
    got = cli("parzen t.csv -b 1 --kernel hypercube --loo --format jsonl --tag run=a", t=TYPED)
    first, _, last = map(json.loads, got.out.splitlines())
    assert first == {
        "run": "a",
        "id": "0042",
        "note": 'a, "b"',
        "x": "1.50",
        "density": 0,
        "log_density": "-inf",
    }
    assert last["density"] is None


def test_spreadsheet_keeps_formulas_as_text(cli):
    got = cli("parzen t.csv -b 1 --spreadsheet", t=TYPED.replace("note", "@note"))
    assert got.out.startswith("\ufeffid,'@note,x")
    assert ",'=1+1,-2," in got.out


def test_a_taken_name_gets_a_number(cli):
    got = cli("parzen t.csv -b 1", t="density,density_2\n1,2\n")
    assert got.names == ["density", "density_2", "density_3", "log_density"]
    assert "density_3" in got.err


def test_a_failed_run_leaves_files_as_they_were(cli):
    for name in ("out", "model"):
        Path(name).write_text("old")
    before = {*Path().iterdir(), Path("q.csv")}
    got = cli(
        "parzen iris.csv -c petal_width --query q.csv -o out --save model",
        q="petal_width\n1\n2\nx\n",
    )
    assert (got.status, Path("out").read_text(), Path("model").read_text()) == (1, "old", "old")
    assert set(Path().iterdir()) == before


def test_output_keeps_links_and_modes_and_can_be_zipped(cli):
    Path("real").touch(0o640)
    Path("link").symlink_to("real")
    expected = cli("simulate normal -n 3").out
    for name in ("link", "out.csv.gz"):
        cli(f"simulate normal -n 3 -o {name}")
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == (expected, 0o640)
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == expected
    assert cli("simulate normal -n 3 -o /dev/stdout").out == expected


@pytest.mark.parametrize("path", ["no/such/folder", ".", *filter(os.path.exists, ["/dev/full"])])
def test_an_unwritable_path_is_named(path, cli):
    got = cli(f"simulate normal -o {path}")
    assert (got.status, f"cannot write {path}" in got.err) == (1, True)


def test_json_keys_are_distinct(cli):
    got = cli("parzen t.csv -b 1 --format jsonl", t=",,v\na,b,1\nc,d,2\n")
    assert got.out.startswith('{"": "a", "_2": "b", "v": "1"')


@pytest.mark.parametrize(
    ("text", "plain", "for_a_spreadsheet"),
    [
        *((start + "a", start + "a", f"'{start}a") for start in "=+-@\t"),
        ("\ra", '"\ra"', '"\'\ra"'),
        ("+1.5", "+1.5", "+1.5"),
        ("a=b", "a=b", "a=b"),
        ("a\nb", '"a\nb"', '"a\nb"'),
        ('5"', '"5"""', '"5"""'),
        ("=a,b", '"=a,b"', '"\'=a,b"'),
    ],
)
def test_each_mark_alone_is_quoted_or_kept_from_being_a_formula(text, plain, for_a_spreadsheet):
    table = Results.of({"note": [text, "b"]})
    for spreadsheet, cell in ((False, plain), (True, for_a_spreadsheet)):
        printer = Printer(False, 12, spreadsheet)
        assert printer.lines(table).decode() == f"{cell}\nb\n"
        assert bytes(arrow_writer.lines(printer, table)).decode() == f"{cell}\nb\n"


def sent(tables, as_json=False):
    pieces = []
    write_text(tables, Printer(as_json, 3, False), pieces.append)
    return list(map(bytes, pieces))


def test_lists_and_infinities_in_both_formats():
    lists = ArrowColumn.of_values([[1, 2], None])
    table = Results.of({'é"': lists, "x": np.array([np.inf, 2 / 3]), "t": ["é", ""]})
    assert b"".join(sent([table])).decode() == '"é""",x,t\n"[1, 2]",inf,é\n,0.667,\n'
    assert b"".join(sent([table], as_json=True)).decode().splitlines() == [
        '{"é\\"": [1, 2], "x": "inf", "t": "é"}',
        '{"é\\"": null, "x": 0.667, "t": null}',
    ]


def test_the_header_comes_once_and_bytes_that_are_no_text_pass_through():
    tables = [Results.of({"n\udcff": [cell]}) for cell in ("a", "\udcfe")]
    assert sent(tables) == [b"n\xff\n", b"a\n", b"\xfe\n"]


def test_a_piece_holds_a_bounded_number_of_cells(monkeypatch):
    monkeypatch.setattr(writer, "CELLS_AT_ONCE", 1000)
    table = Results.of(dict.fromkeys("ab", np.arange(1100)))
    assert [piece.count(b"\n") for piece in sent([table])] == [1, 500, 500, 100]


def test_arrow_prints_long_batches_once_the_cells_add_up_or_if_it_holds_them(monkeypatch):
    monkeypatch.setattr(writer, "CELLS_BEFORE_ARROW", 8)
    monkeypatch.setattr(writer, "FEWEST_ROWS_FOR_ARROW", 2)
    monkeypatch.setattr(arrow_writer, "lines", lambda printer, table: b"Arrow")
    two, one = Results.of({"a": [1, 2], "b": [3, 4]}), Results.of({"a": [5], "b": [6]})
    assert sent([two, two, two, one])[1:] == [b"1,3\n2,4\n", b"1,3\n2,4\n", b"Arrow", b"5,6\n"]
    held = Results.of({"a": [1, 2], "b": ArrowColumn.of_values([3, 4])})
    assert sent([held])[1:] == [b"Arrow"]
