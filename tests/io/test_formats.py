"""Every format gives what the same table gives as CSV."""

import bz2
import datetime
import decimal
import gzip
import json
import lzma
import os
import pickle
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from densify import DensifyError, DensifyWarning
from densify._cli import inputs
from densify._io import parquet, parquet_writer, source
from densify._io.reading import read_batches, read_parts, read_table
from densify._io.request import Needed, Request
from tests.io.files import columns_of

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
TYPED = pa.table(
    {
        "id": [2**53 + 1, None],
        "x": pa.array([0.1, 2], pa.float32()),
        "y": [1e-5, None],
        "price": [decimal.Decimal("1.50"), decimal.Decimal("2.25")],
        "flag": [True, False],
        "kind": pa.array([" a", None]).dictionary_encode(),
        "day": [datetime.date(2024, 3, 9), None],
        "when": [datetime.datetime(2024, 3, 9, 10), datetime.datetime(2024, 3, 9, 0, 0, 0, 500)],
        "tags": [[1, 2], None],
    }
)


def save(frame, name):
    if name.endswith(".jsonl"):
        frame.to_json(name, orient="records", lines=True)
    elif name.endswith(".xlsx"):
        frame.to_excel(name, index=False)
    else:
        frame.to_parquet(name, row_group_size=100)


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.xlsx"])
def test_typed_formats_give_the_results_of_csv(name, cli):
    frame = pd.read_csv("penguins.csv")
    frame.insert(1, "seen", 20240301 + frame.index % 28)
    frame.to_csv("t.csv", index=False)
    save(frame, name)
    got, expected = (cli(f"classify {file} -m lda --query {file}") for file in (name, "t.csv"))
    for column in ("seen", "sex", "predicted", "p_Adelie"):
        assert got.column(column) == expected.column(column)
    assert "'seen' (dates)" in got.err


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_in_and_out(suffix, cli):
    header, *rows = Path("iris.csv").read_bytes().splitlines(keepends=True)
    pack = PACKERS[suffix]
    Path("packed").write_bytes(pack(header + b"".join(rows[:70])) + pack(b"".join(rows[70:])))
    cli(f"parzen packed -b 1 -o out.{suffix}")
    assert Path(f"out.{suffix}").read_bytes()[:3] == pack(b"")[:3]
    assert columns_of(f"out.{suffix}")["density"] == cli("parzen iris.csv -b 1").column("density")


def test_formats_are_known_in_a_pipe(scratch):
    pq.write_table(pa.table({"x": [1, 2]}), "t.parquet")
    for pack in (bytes, gzip.compress):
        ours, theirs = os.pipe()
        os.write(theirs, pack(Path("t.parquet").read_bytes()))
        os.close(theirs)
        assert columns_of(f"/dev/fd/{ours}") == {"x": ["1", "2"]}
        os.close(ours)


def test_text_that_starts_like_another_format_is_text(scratch):
    for name in ("PAR1", "BZh9", "{a}"):
        Path("t").write_text(f"{name},y\n1,2\n")
        assert columns_of("t") == {name: ["1"], "y": ["2"]}


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.xlsx", *PACKERS])
def test_a_file_cut_short_is_named(name, cli):
    if name in PACKERS:
        Path(name).write_bytes(PACKERS[name](Path("iris.csv").read_bytes()))
    else:
        save(pd.read_csv("iris.csv"), name)
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    got = cli(f"parzen {name} -o out.csv")
    cause = "line 150: this is not JSON" if name == "t.jsonl" else "cut short"
    assert (got.status, name in got.err, cause in got.err) == (1, True, True)
    assert not Path("out.csv").exists()


def test_a_flipped_bit_in_our_own_parquet_is_noticed(cli):
    cli("simulate normal -n 1000 -o t.parquet")
    data = bytearray(Path("t.parquet").read_bytes())
    data[4000] ^= 1
    Path("t.parquet").write_bytes(data)
    assert "damaged" in cli("parzen t.parquet").err


@pytest.mark.parametrize("page_index", [False, True])
def test_parquet_files_joined_by_cat_are_refused(page_index, cli):
    for name, values in {"a": [1.5, 2.5], "b": [3.5, 4.5]}.items():
        pq.write_table(pa.table({"x": values}), name, write_page_index=page_index)
    Path("both").write_bytes(Path("a").read_bytes() + Path("b").read_bytes())
    assert "several Parquet files end to end" in cli("parzen both").err
    assert cli("parzen a b").column("x") == ["1.5", "2.5", "3.5", "4.5"]


def test_a_misnamed_file_and_a_folder_are_explained(cli):
    Path("t.parquet").write_text("version 1\nsize 12\n")
    Path("data").mkdir()
    assert "does not start as Parquet files do" in cli("parzen t.parquet").err
    assert "holds no data file" in cli("parzen data").err


def test_typed_cells_are_spelled_as_in_csv(scratch):
    pq.write_table(TYPED, "t.parquet")
    assert columns_of("t.parquet") == {
        "id": ["9007199254740993", ""],
        "x": ["0.1", "2"],
        "y": ["1e-05", ""],
        "price": ["1.50", "2.25"],
        "flag": ["true", "false"],
        "kind": ["a", ""],
        "day": ["2024-03-09", ""],
        "when": ["2024-03-09 10:00:00", "2024-03-09 00:00:00.000500"],
        "tags": ["[1, 2]", ""],
    }


def test_a_pandas_index_is_not_the_default_target(cli):
    pd.read_csv("iris.csv").sample(frac=1, random_state=0).to_parquet("t.parquet")
    for options in ("", "-c petal_width"):
        got, expected = (
            cli(f"classify {file} -m lda --query iris.csv {options}")
            for file in ("t.parquet", "iris.csv")
        )
        assert got.column("predicted") == expected.column("predicted")


def test_an_option_that_no_file_heeds_is_warned_of(cli):
    pq.write_table(pa.table({"x": [1, 2]}), "t.parquet")
    assert "--no-header has no effect on t.parquet" in cli("parzen t.parquet --no-header").err
    assert "--sheet has no effect on iris.csv" in cli("parzen iris.csv --sheet A --skip-rows 0").err
    for options in ("t.parquet --query q.csv", "t.parquet q.csv", "q.csv"):
        assert "no effect" not in cli(f"parzen {options} -b 1 --delimiter :", q="x\n1\n3\n").err


def test_typed_input_keeps_its_types(cli):
    pq.write_table(TYPED, "t.parquet")
    cli("parzen t.parquet -c y -b 1 -o out.parquet")
    out = pq.read_table("out.parquet")
    assert out.select(TYPED.column_names).equals(pq.read_table("t.parquet"))
    assert out["density"].to_pylist() == [pytest.approx(0.3989422804014327, rel=1e-14), None]
    first = json.loads(cli("parzen t.parquet -c y -b 1 --format jsonl").out.splitlines()[0])
    assert [first[name] for name in ("id", "x", "flag", "kind")] == [2**53 + 1, 0.1, True, "a"]


def test_text_input_stays_text_in_parquet(cli):
    cli("parzen t.csv -b 1 --loo --format parquet --precision 2 -o out", t="id,x\n007,1.50\n,2.5\n")
    out = pq.read_table("out").to_pydict()
    assert (out["id"], out["x"], out["density"]) == (["007", None], ["1.50", "2.5"], [0.24, 0.24])
    assert cli("parzen t.csv -o out.parquet --spreadsheet").status == 2


def test_a_later_batch_widens_the_types(cli, monkeypatch):
    monkeypatch.setattr(parquet_writer, "GROUP_ROWS", 2)
    pq.write_table(pa.table({"x": [1, 2, 3], "note": pa.nulls(3)}), "a")
    pq.write_table(pa.table({"x": [2.5], "note": ["late"]}), "b")
    cli("parzen a -b 1 --save m")
    cli("parzen --load m a b -o out.parquet")
    out = pq.read_table("out.parquet").to_pydict()
    assert (out["x"], out["note"]) == ([1, 2, 3, 2.5], [None, None, None, "late"])
    assert "'x' changes from int64 to double" in cli("parzen --load m a b -o out.parquet.gz").err


def test_a_failed_run_does_not_end_its_parquet_stream(cli, monkeypatch):
    monkeypatch.setattr(parquet_writer, "GROUP_ROWS", 2)
    cli("parzen a.csv -b 1 --save m", a="x\n1\n2\n", b="x\n3\n4\noops\n")
    with Path("out").open("wb") as stream:
        got = cli(f"parzen --load m a.csv b.csv --format parquet -o /dev/fd/{stream.fileno()}")
    assert got.status == 1
    assert Path("out").read_bytes().startswith(b"PAR1")
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table("out")


def test_a_parquet_query_with_no_rows(cli):
    pq.write_table(pa.table({"x": pa.nulls(0, pa.int8())}), "q.parquet")
    cli("parzen t.csv -b 1 --query q.parquet -o out.parquet", t="x\n1\n")
    assert pq.read_schema("out.parquet").types == [pa.int8(), pa.float64(), pa.float64()]


def test_parquet_parts_are_small_and_read_their_own_rows(scratch, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2000)
    numbers = list(range(5000))
    pq.write_table(pa.table({"x": numbers, "y": numbers, "z": numbers}), "a", row_group_size=1000)
    pq.write_table(pa.table({"z": [7], "y": [8], "x": [9]}), "b")
    sent = list(map(pickle.dumps, read_parts(["a", "b"], Request(needed=Needed(("z",))))))
    monkeypatch.chdir("..")
    tables = [pickle.loads(part).read() for part in sent]
    assert max(map(len, sent)) < 1500
    assert [table.place(0) for table in tables] == [
        "a, row 1",
        "a, row 2001",
        "a, row 4001",
        "b, row 1",
    ]
    assert [source for t in tables for source in t.columns[2].texts()] == list(
        map(str, [*numbers, 7])
    )
    assert not tables[0].columns[1].is_read
    (scratch / "b").write_text("x\n1\n")
    with pytest.raises(DensifyError, match="has changed"):
        pickle.loads(sent[-1]).read()


def test_json_keys_may_be_absent_or_in_any_order(scratch):
    Path("t").write_text('{"a": 1, "z": "01"}\n\n{"a": 2.5, "b": {"c": null}, "z": 1}\n{"z": true}')
    assert list(columns_of("t").items()) == [
        ("a", ["1", "2.5", ""]),
        ("b", ["", '{"c": null}', ""]),
        ("z", ["01", "1", "true"]),
    ]
    assert read_table(["t"], Request()).place(1) == "t, line 3"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1}]', "line 1: an array"),
        ('{"a": 1}\n7\n', "line 2: .* not a JSON object"),
        ("{}", "no keys"),
        ('// export\n{"a": 1}\n{"a": 2}\n', "line 1: this is not JSON"),
    ],
)
def test_what_is_not_json_lines(content, message, scratch):
    Path("t").write_text(content)
    with pytest.raises(DensifyError, match=message):
        columns_of("t")


def test_half_an_emoji_and_a_repeated_key(scratch):
    Path("t").write_text('{"a": 1, "a": 2, "note": "cut \\ud83d"}')
    with pytest.warns(DensifyWarning, match="duplicate key 'a'"):
        assert columns_of("t") == {"a": ["2"], "note": ["cut ?"]}


def test_long_json_changes_its_types_and_keys_midway(scratch, monkeypatch):
    for name, size in {
        "LARGE_FILE_BYTES": 0,
        "FIRST_BLOCK_BYTES": 300,
        "LARGEST_BLOCK_BYTES": 300,
    }.items():
        monkeypatch.setattr(source, name, size)
    records = [{"n": row, "day": "2024-03-09T10:00:00"} for row in range(100)]
    records[50]["n"], records[80]["late"] = 0.5, "z"
    Path("t").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert columns_of("t") == {
        key: [str(record.get(key, "")) for record in records] for key in ("n", "day", "late")
    }
    with pytest.warns(DensifyWarning, match="'late' is not in its first lines"):
        assert {batch.names for batch in read_batches(["t"], Request())} == {("n", "day")}


@pytest.fixture
def workbook(scratch):
    book = openpyxl.Workbook()
    book.active.title = "Empty"
    cover = book.create_sheet("Cover")
    for row in [["Exported"], ["by", "us"], ["for you"]]:
        cover.append(row)
    hidden = book.create_sheet("Hidden")
    hidden.append([9])
    hidden.append([8])
    hidden.sheet_state = "hidden"
    first, second = book.create_sheet("Spring"), book.create_sheet("Autumn")
    day = datetime.date(2024, 3, 9)
    for row in [[], [None, "Survey"], [], [None, "day", "x", "code"], [None, day, 1.5, "01"]]:
        first.append(row)
    first.append([])
    first.append([None, day, "oops", "1"])
    first.append([None, day, 2, "2"])
    for row in [["x"], [7], [8]]:
        second.append(row)
    book.save("t.xlsx")


def test_a_workbook_s_first_sheet_that_shows_a_table(workbook, cli):
    assert columns_of("t.xlsx") == {
        "day": ["2024-03-09"] * 3,
        "x": ["1.5", "oops", "2"],
        "code": ["01", "1", "2"],
    }
    for options in ("", "--skip-rows 3"):
        got = cli(f"parzen t.xlsx {options}")
        assert "t.xlsx, row 7, column 'x': 'oops'" in got.err
    assert "reading the sheet 'Spring'" in got.err


def test_choosing_a_sheet(workbook, cli):
    pd.DataFrame({"x": [3]}).to_excel("q.xlsx", index=False)
    assert cli("parzen t.xlsx --sheet autumn -b 1").column("x") == ["7", "8"]
    assert cli("parzen t.xlsx --sheet Autumn -b 1 --query q.xlsx").column("x") == ["3"]
    assert "no sheet 'Winter'; it has 'Empty'" in cli("parzen t.xlsx --sheet Winter").err


def test_several_files_are_one_table(cli):
    pq.write_table(pa.table({"y": ["d"], "x": [4.25]}), "d.parquet")
    files = {"a": "x,y\n1.5,a\n", "b": "Title\nY;X\nb;2,5\n", "c": "3,c\n", "e": "x,y\n"}
    got = cli("parzen a.csv b.csv c.csv d.parquet e.csv -b 1", **files)
    assert (got.column("x"), got.column("y")) == (["1.5", "2.5", "3", "4.25"], list("abcd"))
    cli("parzen a.csv -b 1 --save m")
    assert cli("parzen --load m a.csv b.csv c.csv d.parquet").column("y") == list("abcd")


def test_the_default_target_is_the_first_file_s_last_column(cli):
    files = {"a": "x,w,y\n1,0,a\n2,0,a\n", "b": "w,y,x\n0,b,8\n0,b,9\n", "q": "x\n7\n"}
    got = cli("classify a.csv b.csv -c x -k 1 --query q.csv", **files)
    assert got.column("predicted") == ["b"]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (
            "x,z\n1,2\n",
            "b.csv does not have the columns of a.csv: it lacks 'y', and has 'z' as well",
        ),
        ("1,2,3\n", "b.csv has no header and 3 columns, but a.csv has 2"),
        ("y,x\n1,2\n3,4\n5,oops\n", "b.csv, line 4, column 'x': 'oops'"),
        ("", "b.csv is empty"),
    ],
)
def test_the_file_at_fault_is_named(later, message, cli):
    got = cli("parzen a.csv b.csv a.csv", a="x,y\n1,2\n3,5\n", b=later)
    assert (got.status, message in got.err) == (1, True)


def test_a_bad_list_of_files_fails_before_any_is_read(cli):
    assert "cannot read nowhere" in cli("parzen a.csv nowhere", a="").err
    assert cli("parzen - -").status == 2
    assert cli("parzen iris.csv a.csv --save a.csv").status == 2


def test_patterns_are_expanded_where_the_shell_does_not(cli, monkeypatch):
    assert cli("parzen part?.csv -b 1", part2="x\n2\n", part1="x\n1\n").status == 1
    monkeypatch.setattr(inputs, "ON_WINDOWS", True)
    assert cli("parzen part?.csv -b 1").column("x") == ["1", "2"]
