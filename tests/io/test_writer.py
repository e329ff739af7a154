import gzip
import json
import os
from pathlib import Path

import pytest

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
