"""Several files, and several batches of one file, as one table."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from densify import DensifyError
from densify._data import cells
from densify._io import parquet, source
from densify._io.csv.extra_headers import HeadingFilter, RepeatFilter
from densify._io.reading import input_files, read_batches, read_parts, read_table
from densify._io.request import Expected, Needed, ReadOptions, ReadPart, Request
from tests.data.tables import heard, said, table_with
from tests.io.files import rows_of, write_files

pytestmark = pytest.mark.usefixtures("scratch")


def read(*texts, **request):
    files = dict(zip("abc", texts, strict=False))
    write_files(files)
    return read_table(list(files), Request(**request))


@pytest.mark.parametrize(
    ("texts", "rows"),
    [
        (["x,X\n1,2\n", "X,x\n3,4\n"], "x,X 1,2 4,3"),
        (["n,x,n\n1,2,3\n", "N,N,X\n4,5,6\n"], "n,x,n 1,2,3 4,6,5"),
        (["1,2\n", "3,4\n"], "x1,x2 1,2 3,4"),
        (["2019,2020,y\n1,2,3\n", "y,2020,2019\n4,5,6\n"], "2019,2020,y 1,2,3 6,5,4"),
    ],
)
def test_later_files_are_matched_to_the_first(texts, rows):
    assert rows_of(read(*texts)) == rows.split()


def test_a_later_file_without_a_header_has_the_first_one_s_names():
    expected = Expected(("c", "d"), frozenset({"red"}), None)
    write_files({"a": "c,d\nred,big\n", "b": "red,small\n"})
    _, later = read_batches(["a", "b"], Request(expected=expected))
    assert (rows_of(later), later.origin.headed) == (["c,d", "red,small"], True)


def test_a_later_file_s_columns_are_needed_by_name():
    table = read("w,x,y,z\n1,2,3,4\n", "w,z,y,x\n5,6,7,8\n", needed=Needed((), last_labels=1))
    assert rows_of(table)[1:] == ["1,,,4", "5,,,6"]


def test_files_with_different_decimal_marks():
    table = read(
        "n;x;p;t\n007;1,5;1.200,5;a,b\n",
        "n,x,p,t\n008,2.5,3,c\n",
        "n;x;p;t\n009;1,234;1.300.000;d\n",
    )
    assert [cells.numbers(table, j).tolist() for j in (1, 2)] == [
        [1.5, 2.5, 1.234],
        [1200.5, 3, 1.3e6],
    ]
    assert (table.columns[0].texts(), table.columns[3].texts()[0]) == (["007", "008", "009"], "a,b")


def test_files_with_one_decimal_mark_keep_their_cells():
    assert read("x;y\n1,50;1\n", "x;y\n2,50;1\n").columns[0].texts() == ["1,50", "2,50"]
    assert read("x;y\n1.50;1\n", "x;y\n2;1\n").columns[0].texts() == ["1.50", "2"]


def test_a_file_that_shows_its_mark_keeps_it():
    table = read("x;y\n1.5;1.234\n", "x;y\n2,5;1,234\n")
    assert cells.numbers(table, 1).tolist() == [1.234, 1.234]


def test_the_keys_of_folders():
    paths = ["j=1/k=a=b/t", "k= c /t", "j=2/=3/k=d/t"]
    assert [file.partitions for file in input_files(paths)] == [{"k": k} for k in ("a=b", "c", "d")]
    write_files({"k=1/j=a/t": "x,j\n1,own\n", "k=2/j=b/t": "x,j\n2,own\n"})
    assert rows_of(read_table(["k=1", "k=2"], Request())) == ["x,j,k", "1,own,1", "2,own,2"]


def test_an_idle_option_is_warned_of_only_if_no_other_file_could_use_it():
    line, options = '{"x": 1}\n', ReadOptions(delimiter=";", encoding="utf-8")
    told = said(read, line, options=options, only_file=True)
    assert told == "warning: --delimiter has no effect on a, which is read as JSON Lines"
    assert said(read, line, line, options=options, only_file=True) == ""


def test_a_typed_file_heeds_the_options_about_values():
    options = ReadOptions(decimal=",", na=("-",))
    table = read('{"x": "1.234"}\n{"x": "-"}\n', options=options)
    assert str(cells.numbers(table, 0).tolist()) == "[1234.0, nan]"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('{"b": 1}\n{" a ": 2, "b": 3, "d": 4}\n{"b": 5, "c": 6}', "a,b,c,d ,1,, 2,3,,4 ,5,6,"),
        ('{"x": 1, "v": [2]}', "x,v 1,[2]"),
        ('{"v": [1]}\n{"v": [2]}', "v [1] [2]"),
    ],
)
def test_the_columns_of_json_lines(text, rows):
    assert rows_of(read(text)) == rows.split()


def test_a_streamed_object_may_be_one_row_of_lists():
    Path("t").write_text('{"v": [1]}\n')
    assert rows_of(next(read_batches(["t"], Request()))) == ["v", "[1]"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("", None),
        ('{"n": 1} {"n": 2}', "not JSON"),
        ('{"n":\n1}', "not JSON"),
        ("7", "not a JSON object"),
    ],
)
@pytest.mark.parametrize("line", [31, 32, 33])
def test_long_json_keeps_its_line_numbers(fault, message, line, monkeypatch):
    for name, size in {
        "LARGE_FILE_BYTES": 0,
        "FIRST_BLOCK_BYTES": 30,
        "LARGEST_BLOCK_BYTES": 30,
    }.items():
        monkeypatch.setattr(source, name, size)
    lines = [json.dumps({"n": number}) for number in range(1, 50)]
    lines[line - 1] = fault
    if message:
        with pytest.raises(DensifyError, match=f"line {line}: this is {message}"):
            read("\n".join(lines))
    else:
        table = read("\n".join(lines))
        assert list(map(str, table.lines)) == table.columns[0].texts()
        assert len(table) == 48


@pytest.mark.parametrize("names", ["a b c d", "a b a d", "a b.x b d"])
def test_some_columns_of_a_parquet_file(names):
    pq.write_table(pa.Table.from_arrays([[1], [2], [3], [4]], names.split()), "t")
    table = read_table(["t"], Request(needed=Needed(("d",))))
    assert rows_of(table) == [names.replace(" ", ","), "1,,,4"]


def test_a_pandas_index_comes_first():
    frame = pd.DataFrame({" x ": [1, 2], "key": [7, 3], "y": [5, 6]})
    frame.set_index("key").to_parquet("t")
    assert rows_of(read_table(["t"], Request())) == ["key,x,y", "7,1,5", "3,2,6"]
    frame[["y"]].set_axis(pd.period_range("2024-01", periods=2, freq="M")).to_parquet("t")
    assert rows_of(read_table(["t"], Request()))[1] == "2024-01-01,5"
    pq.write_table(pa.table({"__index_level_0__": [7], "y": [5]}), "t")
    assert rows_of(read_table(["t"], Request()))[1] == "7,5"


def test_a_range_index_is_left_out_if_it_is_a_column_or_no_longer_fits():
    frame = pd.DataFrame({"y": [5, 6, 7]}, pd.RangeIndex(1, 4, name="key"))
    pq.write_table(pa.Table.from_pandas(frame).slice(1), "t")
    assert rows_of(read_table(["t"], Request())) == ["y", "6", "7"]
    frame.rename_axis("y").to_parquet("t")
    assert rows_of(read_table(["t"], Request())) == ["y", "5", "6", "7"]


@pytest.mark.parametrize(("closed", "text"), [("left", "[0, 5)"), ("both", "[0, 5]")])
def test_intervals_and_tensors(closed, text):
    pd.DataFrame({"band": pd.IntervalIndex.from_breaks([0, 5], closed)}).to_parquet("t")
    kind = pa.fixed_shape_tensor(pa.int8(), [2])
    tensors = pa.ExtensionArray.from_storage(kind, pa.array([[1, 2]], kind.storage_type))
    pq.write_table(pq.read_table("t").append_column("v", tensors), "u")
    band, vectors = read_table(["u"], Request()).columns
    assert (band.texts(), vectors.is_list) == ([text], True)


def test_a_stream_of_parquet_comes_in_batches_of_few_cells(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 40)
    pq.write_table(pa.table({"x": range(50), "y": range(50)}), "flat")
    pq.write_table(pa.table({"x": range(10), "v": [[1] * 9] * 10}), "lists")
    assert list(map(len, read_batches(["flat"], Request()))) == [20, 20, 10]
    batches = list(read_batches(["lists"], Request()))
    assert [batch.lines.tolist() for batch in batches] == [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10]]


def test_only_the_first_part_of_a_parquet_file_may_open_with_units(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 3)
    pq.write_table(pa.table({"x": ["[mm]", "1", "2", "[cm]", "3", "4"]}), "t", row_group_size=3)
    parts = list(read_parts(["t"], Request()))
    assert not any(isinstance(part, ReadPart) for part in parts)
    assert [rows_of(part.read())[1:] for part in parts] == [["1", "2"], ["[cm]", "3", "4"]]


def test_parquet_files_with_nothing_in_them():
    pq.ParquetWriter("t", pa.schema({"v": pa.list_(pa.int8())})).close()
    assert [rows_of(part.read()) for part in read_parts(["t"], Request())] == [["v"]]
    pq.write_table(pa.table({}), "t")
    with pytest.raises(DensifyError, match="it has no columns"):
        read_table(["t"], Request())


@pytest.mark.parametrize(
    ("columns", "kept", "told"),
    [
        ({"a": "1 A 2", "b": "p b q"}, "1,p 2,q", "notice: the data, row 2 repeats the header"),
        ({"a": "a", "b": "b"}, "", "notice"),
        ({"a": "1 a 2", "b": "p q r"}, "1,p a,q 2,r", ""),
        ({"a": "1 b 2", "b": "p b r"}, "1,p b,b 2,r", ""),
        ({"a": "p a q"}, "p a q", ""),
        ({"a": "a a q", "b": "r b s"}, "a,r q,s", "warning"),
        ({"a": "a a q", "b": "r b b"}, "a,r a,b q,b", ""),
        ({"": "0 7 1", "b": "1 b 2"}, "0,1 1,2", "notice"),
        ({"1": "5 1 1", "2": "6 2 2"}, "5,6 1,2 1,2", "2 rows, such as the data, row 2"),
    ],
)
def test_a_row_of_names_is_skipped_only_if_it_is_unlike_the_data(columns, kept, told):
    table, remarks = heard(RepeatFilter(tuple(columns), []).applied, table_with(columns))
    assert rows_of(table)[1:] == kept.split()
    assert remarks.startswith(told) if told else not remarks


def test_a_title_is_skipped_only_where_the_whole_row_repeats_it():
    table = table_with({"a": "Title Title _ 1", "b": "_ 5 _ _"})
    repeats = RepeatFilter(table.names, [["Title"], [""]])
    assert rows_of(repeats.applied(table))[1:] == ["Title,5", ",", "1,"]


def test_later_batches_lose_the_units_of_the_first_and_are_not_told_of_again():
    headings, batches = HeadingFilter(), ["[mm] 1 x 2", "[cm] 3 x [mm] 4 5"]
    first, second = (heard(headings.applied, table_with({"x": own})) for own in batches)
    assert (rows_of(first[0])[1:], "repeats the header" in first[1]) == (["1", "2"], True)
    assert (rows_of(second[0])[1:], second[1]) == (["[cm]", "3", "4", "5"], "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4\n5\n", "line 4: 1 cell where the table has 2 columns; fix the row"),
        ("a,b\n1,2\n3,4\np,q,r\n", "line 4: 3 cells where the table has 2 columns; fix the row"),
        ('a,b\n1,2\n3,"4\n', "line 3: a quote is never closed; remove"),
        ('a,b\n1,"p\n2,q\n3,r"\n', "line 2: a stray quote swallows the rows down to line 4"),
    ],
)
def test_a_faulty_row_gets_the_advice_that_fits_it(text, message):
    with pytest.raises(DensifyError, match=message):
        read(text)


def test_rows_of_empty_quoted_cells_and_rows_that_start_with_a_hash():
    assert rows_of(read('a,b\n1,2\n""\n# 3,4\n')) == ["a,b", "1,2", "# 3,4"]
    assert "skipped the comment lines" in said(read, "# made today\na,b\n1,2\n# 3,4\n5,6\n")
