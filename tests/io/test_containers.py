"""Compressed files, Parquet, folders, workbooks and JSON Lines lose and change nothing."""

import bz2
import datetime
import gzip
import json
import lzma
import re
import subprocess
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from densify import DensifyError, DensifyWarning
from densify._data import cells
from densify._io import parquet, source
from densify._io.reading import read_parts, read_table
from densify._io.request import Needed, Request
from tests.io.files import columns_of, new_sheet, write_files

pytestmark = pytest.mark.usefixtures("scratch")
FIRST, SECOND = b"x\n1\n2\n", b"3\n4\n"


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("place", [0, 20, -12])
def test_a_damaged_later_stream_is_an_error(pack, place):
    later = bytearray(pack(SECOND * 50))
    later[place] ^= 0xFF
    Path("t").write_bytes(pack(FIRST) + later)
    with pytest.raises(DensifyError, match="damaged"):
        columns_of("t")


@pytest.mark.parametrize("padding", [0, 4, 200_000])
def test_padding_around_xz_streams(padding):
    Path("t").write_bytes(
        b"".join(lzma.compress(part) + bytes(padding) for part in (FIRST, SECOND))
    )
    assert columns_of("t") == {"x": ["1", "2", "3", "4"]}


def test_our_zstd_has_a_checksum(cli):
    cli("parzen t.csv -o out.csv.zst", t=FIRST)
    assert zstandard.get_frame_parameters(Path("out.csv.zst").read_bytes()).has_checksum


def test_valid_files_of_other_kinds_are_not_called_damaged(cli):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", FIRST)
    pd.DataFrame({"x": [1, 2]}).to_feather("feather.parquet")
    for file, cause in {"t.zip": "unzip it", "feather.parquet": "Feather"}.items():
        message = cli(f"parzen {file}").err
        assert cause in message
        assert "damaged" not in message
    with (
        pytest.raises(DensifyError, match=r"a type or a feature .* \(128 bits\)"),
        source.damage_named("t", "Parquet"),
    ):
        raise pa.ArrowNotImplementedError("128 bits")


def test_int96_reaches_the_year_9999():
    ends = pa.table({"end": [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31)]})
    pq.write_table(ends, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert columns_of("t.parquet") == {"end": ["0001-01-01 00:00:00", "9999-12-31 00:00:00"]}


def test_a_named_range_index_is_a_column_in_every_part(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    frame = pd.DataFrame({"v": list("abcde")}, pd.RangeIndex(10, 20, 2, name="key"))
    frame.to_parquet("t.parquet", row_group_size=2)
    assert columns_of("t.parquet") == {"key": ["10", "12", "14", "16", "18"], "v": list("abcde")}
    parts = read_parts(["t.parquet"], Request(needed=Needed(("key",))))
    keys = [part.read().columns[0].texts() for part in parts]
    assert keys == [["10", "12"], ["14", "16"], ["18"]]


def test_an_unnamed_index_is_a_column_only_if_it_is_no_row_number():
    frame = pd.DataFrame({"v": [1, 2, 3, 4]})
    frame.to_parquet("whole.parquet")
    frame.iloc[[0, 1, 3]].to_parquet("filtered.parquet")
    frame.set_axis(list("abcd")).to_parquet("named.parquet")
    assert columns_of("filtered.parquet", "whole.parquet") == {"v": list("1241234")}
    assert columns_of("named.parquet")["__index_level_0__"] == list("abcd")
    assert columns_of("whole.parquet", "named.parquet") == {"v": list("12341234")}
    joined = columns_of("named.parquet", "whole.parquet")
    assert joined == {"__index_level_0__": [*"abcd", "", "", "", ""], "v": list("12341234")}


def test_periods_and_intervals_with_and_without_pandas_loaded(cli):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2024-02", None], freq="M"),
            "quarter": pd.PeriodIndex(["2024Q3", "1969Q4"], freq="Q"),
            "hour": pd.PeriodIndex(["2024-02-03 04:00", "2024-02-03 05:00"], freq="h"),
            "band": pd.IntervalIndex.from_breaks([0, 5, 10]),
            "x": [1.5, 2.5],
        }
    )
    frame.to_parquet("t.parquet")
    assert columns_of("t.parquet") == {
        "month": ["2024-02-01", ""],
        "quarter": ["2024-07-01", "1969-10-01"],
        "hour": ["2024-02-03 04:00:00", "2024-02-03 05:00:00"],
        "band": ["(0, 5]", "(5, 10]"],
        "x": ["1.5", "2.5"],
    }
    command = [sys.executable, "-m", "densify", "parzen", "t.parquet"]
    assert (
        subprocess.run(command, capture_output=True, text=True).stdout
        == cli("parzen t.parquet").out
    )


def test_decimals_are_echoed_in_full_and_match_as_their_values():
    values = pa.array(map(Decimal, ["0", "10", "2.5"]), pa.decimal128(20, 10))
    pq.write_table(pa.table({"y": values}), "t.parquet")
    assert columns_of("t.parquet")["y"] == ["0.0000000000", "10.0000000000", "2.5000000000"]
    assert cells.coded(read_table(["t.parquet"], Request()), 0).texts() == ["0", "10", "2.5"]


@pytest.mark.parametrize(("year", "kind"), [(2024, pa.timestamp("ns")), (9999, pa.string())])
def test_timestamps_of_two_units_join(year, kind):
    for name, own_year, unit in (("a", year, "ms"), ("b", 2020, "ns")):
        moments = pa.array([datetime.datetime(own_year, 1, 2, 3)], pa.timestamp(unit))
        pq.write_table(pa.table({"t": moments}), name)
    joined = read_table(["a", "b"], Request()).columns[0]
    assert joined.texts() == [f"{year}-01-02 03:00:00", "2020-01-02 03:00:00"]
    assert joined.cells.type == kind


def test_a_partitioned_folder_is_one_table():
    table = pa.table({"x": [1, 2, 3], "year": [2023, 2024, 2024], "city": ["a/b c", "Oslo", None]})
    pq.write_to_dataset(table, "run=7", partition_cols=["year", "city"])
    write_files({"run=7/_SUCCESS": "done", "run=7/.crc": "?", "run=7/_temporary/a.csv": "z\n1\n"})
    assert columns_of("run=7") == {
        "x": ["1", "2", "3"],
        "year": ["2023", "2024", "2024"],
        "city": ["a/b c", "Oslo", ""],
    }


def test_a_folder_of_text_is_read_in_natural_order():
    write_files({"d/part-10.csv": "x\n10\n", "d/part-2.csv": "x\n2\n", "d/part-3.csv": ""})
    assert columns_of("d") == {"x": ["2", "10"]}


def test_named_files_get_the_folder_keys_that_tell_them_apart():
    write_files({"v=1/k=a/t.csv": "x\n1\n", "v=1/k=b/t.csv": "x\n2\n"})
    assert columns_of("v=1/k=a/t.csv", "v=1/k=b/t.csv") == {"x": ["1", "2"], "k": ["a", "b"]}
    assert columns_of("v=1/k=a", "v=1/k=b") == {"x": ["1", "2"], "k": ["a", "b"]}
    assert columns_of("v=1/k=a/t.csv") == {"x": ["1"]}


def test_a_table_with_a_transaction_log_is_refused():
    write_files({"d/a.csv": "x\n1\n", "d/_delta_log/0.json": "{}"})
    with pytest.raises(DensifyError, match="Delta Lake"):
        columns_of("d")


def test_a_merged_cell_holds_for_all_that_it_spans():
    rows = [
        ["Trial"],
        ["plot", "a", "b"],
        ["north", 1, 2],
        [None, 3],
        ["south", 5, 6],
        [None, 7, 8],
    ]
    sheet = new_sheet([None, *row] for row in rows)
    for cells_merged in ("B1:D1", "B3:B4", "C4:D4", "B5:B6"):
        sheet.merge_cells(cells_merged)
    sheet.parent.save("t.xlsx")
    assert columns_of("t.xlsx") == {
        "plot": ["north", "north", "south", "south"],
        "a": ["1", "3", "5", "7"],
        "b": ["2", "3", "6", "8"],
    }


@pytest.mark.parametrize(
    ("style", "hours", "expected"),
    [
        ("mm:ss", [0.25, 0.5], ["900 s", "1800 s"]),
        ("mm:ss.00", [0.25, 25], ["900 s", "90000 s"]),
        ("h:mm", [23, 24, 49], ["82800 s", "86400 s", "176400 s"]),
        ("h:mm", [8, 23], ["08:00:00", "23:00:00"]),
    ],
)
def test_durations_do_not_wrap(style, hours, expected):
    sheet = new_sheet([["time"], *([own / 24] for own in hours)])
    for cell in sheet["A"][1:]:
        cell.number_format = style
    sheet.parent.save("t.xlsx")
    assert columns_of("t.xlsx") == {"time": expected}


def save_formulas(values):
    """As libraries and spreadsheets do, with these values beside the formulas."""
    new_sheet([["x", "y"], [1, "=A2-1"], [2, "=A3-1"]]).parent.save("plain.xlsx")
    stored = iter(values)
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("t.xlsx", "w") as archive:
        for name in plain.namelist():
            xml = re.sub(
                r"<v ?/>|<v></v>", lambda _: f"<v>{next(stored)}</v>", plain.read(name).decode()
            )
            archive.writestr(name, xml)


@pytest.mark.parametrize("stored", ["", "0"])
def test_formulas_that_were_never_computed_are_missing(stored):
    save_formulas([stored] * 2)
    with pytest.warns(DensifyWarning, match="2 formulas with no computed value, from cell B2"):
        assert columns_of("t.xlsx") == {"x": ["1", "2"], "y": ["", ""]}


@pytest.mark.filterwarnings("error")
def test_computed_formulas_give_their_values():
    save_formulas([0, 1])
    assert columns_of("t.xlsx")["y"] == ["0", "1"]


def test_a_stray_cell_is_named_before_it_takes_the_memory():
    sheet = new_sheet([["x"], [1], [2]])
    sheet["C5000"] = " "
    sheet["Z1048576"].number_format = "0.0"  # A style alone is no value.
    sheet.parent.save("t.xlsx")
    assert columns_of("t.xlsx") == {"x": ["1", "2"]}
    sheet["Z1048576"] = " "
    sheet.parent.save("t.xlsx")
    with pytest.raises(DensifyError, match="cell Z1048576"):
        columns_of("t.xlsx")


def test_a_stray_cell_far_to_the_right():
    sheet = new_sheet([["x"], *([row] for row in range(40))])
    sheet["XFD3"] = " "
    sheet.parent.save("t.xlsx")
    assert columns_of("t.xlsx") == {"x": list(map(str, range(40)))}


def test_a_far_date_and_a_new_kind_of_error_do_not_stop_a_workbook():
    sheet = new_sheet([["x", "day"], [1, 1e12], [2, 45000], ["#N/A", 45001]])
    sheet["B2"].number_format = "yyyy-mm-dd"
    sheet["A3"].value, sheet["A3"].data_type = "#SPILL!", "e"
    sheet.parent.save("t.xlsx")
    assert columns_of("t.xlsx")["x"] == ["1", "", ""]


@pytest.mark.parametrize("first", [float("nan"), None, 0.5])
@pytest.mark.parametrize("large", [False, True])
def test_long_ids_in_json_lines(first, large, monkeypatch):
    if large:
        for name, size in {
            "LARGE_FILE_BYTES": 0,
            "FIRST_BLOCK_BYTES": 60,
            "LARGEST_BLOCK_BYTES": 60,
        }.items():
            monkeypatch.setattr(source, name, size)
    ids = [first] * 20 + [2**60 + row for row in range(20)]
    Path("t").write_text("".join(json.dumps({"id": own, "x": 1}) + "\n" for own in ids))
    assert columns_of("t")["id"][20:] == list(map(str, ids[20:]))


@pytest.mark.parametrize("orient", ["columns", "split", "table"])
def test_one_json_object_is_named_as_such(orient):
    pd.DataFrame({"x": np.arange(5.0), "y": np.arange(5.0)}).to_json("t.json", orient=orient)
    with pytest.raises(DensifyError, match="single JSON object"):
        columns_of("t.json")


@pytest.mark.parametrize("large", [False, True])
def test_a_file_that_opens_with_a_comment_may_have_more(large, monkeypatch):
    if large:
        monkeypatch.setattr(source, "LARGE_FILE_BYTES", 0)
    Path("t").write_text("# seed = 4\na,b\n# step sizes\n# 0.5, 0.7\n1,2\n3,4\n#\n# took 2 s\n")
    assert columns_of("t") == {"a": ["1", "3"], "b": ["2", "4"]}
    assert read_table(["t"], Request()).lines.tolist() == [5, 6]


def test_a_footnote_is_named_as_one():
    Path("t").write_text("a,b\n" + "x,1\ny,2\n" * 5 + "\nSource: a survey\n")
    with pytest.raises(DensifyError, match=r"line 13.* a note"):
        columns_of("t")
