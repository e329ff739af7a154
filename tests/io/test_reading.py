"""Several files, and several batches of one file, as one table."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from densify import DensifyError, _limits
from densify._data import cells
from densify._feedback import Listener, listening
from densify._io import parquet, source
from densify._io.csv.extra_headers import HeadingFilter, RepeatFilter
from densify._io.reading import input_files, read_batches, read_parts, read_table
from densify._io.request import Expected, Needed, ReadOptions, ReadPart, Request
from tests.data.tables import heard, said, table_with
from tests.io.files import new_sheet, refusal, rows_of, write_files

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
        ({"a b": ["1", "A B", "2"], "cD": ["3", "cd", "4"]}, "1,3 2,4", "notice"),
        ({"mass": "1 Mass 2"}, "1 2", "notice"),
        ({"Mass": "1 mass MASS 2"}, "1 2", "notice"),
        ({"kind": "p kind q", "x": "1 x 2"}, "p,1 q,2", "notice"),
        ({"kind": "p kind q", "7": "1 7 2"}, "p,1 q,2", "warning"),
        ({"a": "p a q", "b": [1, 2, 3]}, "p,1 a,2 q,3", ""),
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


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (b"PARE\x15", "an encrypted Parquet file"),
        (b"ARROW1\0\0", "an Arrow (Feather) file"),
        (b"\x93NUMPY", "a NumPy array"),
        (b"SQLite format 3\0", "an SQLite database"),
        (b"7z\xbc\xaf", "an archive"),
        (b"Rar!\x1a", "an archive"),
    ],
)
def test_a_format_that_is_not_read_is_named(head, kind):
    Path("t").write_bytes(head)
    message = f"cannot read t: it is {kind}; save its table as CSV or plain Parquet"
    assert refusal(read_table, ["t"], Request()) == message


@pytest.mark.parametrize(
    ("name", "kind"), [("t.pq", "Parquet"), ("T.PARQUET.gz", "Parquet"), ("t.xlsx", "Excel")]
)
def test_text_is_refused_under_the_name_of_another_format(name, kind):
    write_files({name: "x\n1\n"})
    assert refusal(read_table, [name], Request()) == (
        f"cannot read {name}: it does not start as {kind} files do, so it is misnamed or damaged; "
        "if it is text, give it a name that ends in .csv"
    )
    write_files({name: ""})
    assert refusal(read_table, [name], Request()) == f"{name} is empty: it has no rows"


@pytest.mark.parametrize(
    ("name", "kind", "idle"),
    [
        ("t.parquet", "Parquet", "--delimiter --skip-rows --header --encoding --sheet"),
        ("t.xlsx", "Excel", "--delimiter --encoding"),
        ("t.jsonl", "JSON Lines", "--delimiter --skip-rows --header --sheet"),
        ("t.csv", "delimited text", "--sheet"),
    ],
)
def test_the_options_that_each_format_ignores(name, kind, idle):
    pq.write_table(pa.table({"x": [1]}), "t.parquet")
    new_sheet([["x"], [1]]).parent.save("t.xlsx")
    write_files({"t.jsonl": '{"x": 1}', "t.csv": "x\n1"})
    options = ReadOptions(";", skip_rows=0, header=True, encoding="utf-8", sheet="Sheet")
    assert said(read_table, [name], Request(options, only_file=True)).splitlines() == [
        f"warning: {flag} has no effect on {name}, which is read as {kind}" for flag in idle.split()
    ]


@pytest.mark.parametrize(
    ("later", "fault"), [("x\n1", "lacks 'y'"), ("y,Z,x\n1,2,3", "has 'Z' as well")]
)
def test_a_later_file_with_one_fault(later, fault):
    assert refusal(read, "x,y\n1,2", later) == (
        f"b does not have the columns of a: it {fault}; "
        "files that are read as one table need the same columns, in any order"
    )


def test_each_later_file_has_its_own_order_and_lines():
    table = read("x,y\n1,2", "y,x\n\n3,4", "x,y\n5,6")
    assert rows_of(table) == ["x,y", "1,2", "4,3", "5,6"]
    assert list(map(table.place, range(3))) == ["a, line 2", "b, line 3", "c, line 2"]


def test_the_options_hold_for_every_file_if_the_first_has_no_header():
    table = read("7,8\n1,2", "7,8\n3,4", options=ReadOptions(skip_rows=1))
    assert rows_of(table) == ["x1,x2", "1,2", "3,4"]


def test_a_file_that_shows_no_decimal_mark_takes_that_of_its_like():
    assert cells.numbers(read("x\ty\n1,234\t1", "x\ty\n2,5\t1"), 0).tolist() == [1.234, 2.5]


def test_a_folder_s_own_keys_follow_and_overrule_those_above_it():
    write_files({f"j={n}/k={n}/k=in%20{n}/m={n}/t": "x\n0" for n in (1, 2)})
    files = input_files(["j=1/k=1", "j=2/k=2"])
    assert [list(file.partitions.items()) for file in files] == [
        [("j", n), ("k", f"in {n}"), ("m", n)] for n in "12"
    ]
    assert [file.partitions for file in input_files(["k=1.csv", "k=2.csv"])] == [{}, {}]


def test_a_folder_named_as_standard_input_is_not_read():
    write_files({"-/t": "x\n1"})
    assert [file.path for file in input_files(["-"])] == ["-"]


def test_folders_that_cannot_be_read():
    write_files({"d/a": "x\n1", "d/.hoodie/log": "1"})
    assert refusal(input_files, ["d"]) == (
        "cannot read d: it is a Hudi table, whose files may hold deleted rows; "
        "export it as plain Parquet"
    )
    Path("e").mkdir()
    Path("e/link").symlink_to("nowhere")
    assert refusal(input_files, ["e"]) == "cannot read e/link: No such file or directory"


def test_the_progress_of_reading_is_counted_in_bytes_of_the_file():
    steps = []

    class Watcher(Listener):
        @contextmanager
        def progress(self, label, total, threads=None):
            yield lambda done: steps.append((label, done, total))

    with listening(Watcher()):
        read('{"x": 1}\n')
    assert steps == [("Reading a", 9, 9)]


def test_a_packed_parquet_file_is_read_at_once_and_not_left_to_workers():
    pq.write_table(pa.table({"x": [1]}), "t")
    Path("packed").write_bytes(gzip.compress(Path("t").read_bytes()))
    [part] = read_parts(["packed"], Request())
    assert (type(part), rows_of(part.read())) == (ReadPart, ["x", "1"])


def test_a_parquet_file_s_words_are_read_in_case_they_name_a_total():
    def columns_read(frame):
        frame.to_parquet("t")
        return [own.is_read for own in read_table(["t"], Request(needed=Needed(("y",)))).columns]

    frame = pd.DataFrame({"n": [1], "kind": ["a"], "note": ["b"], "y": [2]})
    assert columns_read(frame) == [True, True, False, True]
    assert columns_read(frame.rename_axis("key")) == [True, True, False, False, True]


def test_a_parquet_file_may_have_too_many_columns(monkeypatch):
    monkeypatch.setattr(_limits, "COLUMNS", 1)
    pd.DataFrame({"x": [1]}).rename_axis("key").to_parquet("t")
    assert refusal(read_table, ["t"], Request()).startswith("2 columns in t are past")


def test_a_whole_parquet_file_of_numbers_is_one_batch(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    for more, sizes in (([1] * 5, [5]), (["a"] * 5, [2, 2, 1])):
        pq.write_table(pa.table({"x": range(5), "more": more}), "t")
        assert list(map(len, read_batches(["t"], Request(whole=True)))) == sizes


def test_every_part_of_a_parquet_file_has_its_own_rows_and_the_options(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 3)
    pq.write_table(pa.table({"x": range(1, 10)}), "t", row_group_size=2)
    tables = [part.read() for part in read_parts(["t"], Request(ReadOptions(na=("-",))))]
    assert [table.lines.tolist() for table in tables] == [[1, 2, 3, 4], [5, 6, 7, 8], [9]]
    assert [rows_of(table)[1:] for table in tables] == [[*"1234"], [*"5678"], ["9"]]
    assert tables[-1].origin.na == {"-"}


@pytest.mark.parametrize(
    ("frequency", "text"),
    [("D", "2024-03-09"), ("15min", "2024-03-09 10:30:00"), ("s", "2024-03-09 10:30:20")],
)
def test_a_period_shorter_than_a_day_keeps_its_time(frequency, text):
    pd.DataFrame({"t": pd.PeriodIndex(["2024-03-09 10:30:20"], freq=frequency)}).to_parquet("t")
    assert rows_of(read_table(["t"], Request())) == ["t", text]


def test_an_open_interval_and_a_missing_one():
    bands = pd.IntervalIndex.from_tuples([(0.5, 1.5), None], "neither")
    pd.DataFrame({"band": bands}).to_parquet("t")
    assert rows_of(read_table(["t"], Request())) == ["band", "(0.5, 1.5)", ""]


def test_only_a_row_of_all_different_names_is_a_header_in_another_order():
    repeats = RepeatFilter(("a", "b"), [])
    assert refusal(repeats.applied, table_with({"a": "1 a b b", "b": "2 b a a"})) == (
        "the data, row 3: the header comes again with its columns in another order; "
        "if files were joined, name them one by one instead"
    )
    table = table_with({"a": "1 2 b", "b": "3 4 other"})
    assert repeats.applied(table) is table


def test_a_column_that_was_not_read_hides_no_repeated_header():
    table = read("w,x,y\n1,2,3\nw,x,y\n4,5,6", needed=Needed(("y",)))
    assert rows_of(table) == ["w,x,y", "1,,3", "4,,6"]


@pytest.mark.parametrize("typed", [[None, 1, 2], [None, [1], [2]]], ids=["numbers", "lists"])
def test_a_typed_column_shows_that_there_is_no_row_of_units(typed):
    pq.write_table(pa.table({"x": ["[mm]", "1", "2"], "y": typed}), "t")
    assert read_table(["t"], Request()).columns[0].texts() == ["[mm]", "1", "2"]
