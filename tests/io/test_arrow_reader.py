"""Large files are cut by Arrow, and must give what small ones do."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from densify import DensifyError
from densify._data import cells
from densify._data.arrow import from_texts
from densify._data.arrow_columns import ArrowColumn
from densify._data.columns import NumberColumn
from densify._data.table import Origin
from densify._io import source
from densify._io.csv import arrow_reader
from densify._io.csv.dialect import NO_DELIMITER, SPACES, WIDE_SPACES
from densify._io.reading import read_batches, read_table
from densify._io.request import Expected, Needed, Request
from densify._io.source import Block


@pytest.fixture
def as_large(monkeypatch):
    """Makes every file count as large, and cuts it into blocks of a few lines."""

    def switch():
        for name, size in {
            "LARGE_FILE_BYTES": 0,
            "FIRST_BLOCK_BYTES": 4000,
            "LARGEST_BLOCK_BYTES": 150,
        }.items():
            monkeypatch.setattr(source, name, size)

    return switch


ODD_CELLS = [
    "",
    " a ",
    '"b{0}c"',
    '"two\nlines"',
    '"say ""x"""',
    '12"',
    "\xa0é",
    ' "p{0}q"',
    '"r" ',
]
ODD_LINES = ["", "{0}{0}", '""{0} {0}', "u{0}w{0}v", "  "]
FAULTS = ['1{0}"open{0}2', "1{0}2", "1{0}a{0}2{0}3", "v{0}w{0}u", '1{0}"{0}2\n3{0}"{0}4']


def untidy_file(rng):
    """Rows of u, w and v, and for each the line that it starts on."""
    delimiter, trail = rng.choice(",;\t|"), rng.random() < 0.2
    lines = [delimiter.join("uwv") + delimiter * trail]
    for row in range(420):
        word = "word" if row < 250 or rng.random() < 0.9 else rng.choice(ODD_CELLS)
        lines.append(
            f"{row}{{0}}{word}{{0}}{rng.random():.9f}".format(delimiter) + delimiter * trail
        )
        if row > 250 and rng.random() < 0.03:
            lines.append(rng.choice(ODD_LINES).format(delimiter))
    if rng.random() < 0.4:
        lines.insert(rng.randint(300, 420), rng.choice(FAULTS).format(delimiter))
    return rng.choice(["\n", "\r\n"]).join(lines)


def outcome(needed=None):
    try:
        table = read_table(["t.csv"], Request(needed=needed))
    except DensifyError as error:
        return str(error)
    return table.lines.tolist(), table.columns[1].texts(), cells.numbers(table, 2).tolist()


@pytest.mark.parametrize("seed", range(25))
def test_untidy_files_read_alike_at_any_size(seed, scratch, as_large):
    Path("t.csv").write_bytes(untidy_file(random.Random(seed)).encode())
    small = outcome()
    as_large()
    assert outcome() == small
    assert outcome(Needed(("v", "w"))) == small


@pytest.mark.parametrize("line", ["{},{}", "{}\t{}", " {}   {}", '"{}","{}"', "{};{};", "{} , {}"])
def test_regular_blocks_take_the_quick_way(line, scratch, as_large, monkeypatch):
    Path("t.csv").write_text("".join(line.format(row, row / 4) + "\n" for row in range(900)))
    cuts, cut_block = [], arrow_reader.cut_block
    monkeypatch.setattr(
        arrow_reader, "cut_block", lambda *a: cuts.append(cut_block(*a)) or cuts[-1]
    )
    as_large()
    table = read_table(["t.csv"], Request())
    assert len(cuts) > 5
    assert None not in cuts
    assert cells.numbers(table, 1).tolist() == [row / 4 for row in range(900)]
    assert table.place(899) == "t.csv, line 900"


def test_a_gap_is_no_blank_row_where_columns_are_skipped(scratch, as_large):
    Path("t.csv").write_text("x,y,z\n" + "1,2,3\n" * 900 + ",,3\n,,\n4,5,6\n")
    as_large()
    table = read_table(["t.csv"], Request(needed=Needed(("x",))))
    assert (table.columns[0].texts()[-3:], table.lines[-2:].tolist()) == (
        ["1", "", "4"],
        [902, 904],
    )


def test_only_the_needed_columns_are_held_and_measurements_as_numbers(scratch, as_large):
    row = "{0},1.234567891,0.10000000,250.10,00000012,7.50000000,9\n"
    Path("t.csv").write_text("id,a,b,code,zip,label,z\n" + "".join(map(row.format, range(900))))
    as_large()
    needed = Needed(("B", "code", "zip"), labels=("label",))
    table = read_table(["t.csv"], Request(needed=needed))
    assert [column.is_read for column in table.columns] == [1, 0, 1, 1, 1, 1, 0]
    assert isinstance(table.columns[2], NumberColumn)
    last = [column.texts()[-1] for column in table.columns]
    assert last == ["899", "", "0.1", "250.10", "00000012", "7.50000000", ""]


def test_a_late_fault_among_measurements_is_located(cli, as_large):
    as_large()
    got = cli("parzen t.csv --grid 5", t="x\n" + "1.23456789\n" * 900 + "oops\n2.3456789\n")
    assert "line 902, column 'x': 'oops'" in got.err


def test_unneeded_columns_change_no_result(cli):
    query = "--query penguins.csv --report metrics"
    narrow = "".join(
        ",".join(line.split(",")[j] for j in (1, 2, -1)) + "\n"
        for line in Path("penguins.csv").read_text().splitlines()
    )
    first, second, _ = narrow.partition("\n")[0].split(",")
    chosen = cli(f"classify penguins.csv -m lda -c {first},{second.upper()} {query}")
    assert chosen.rows == cli(f"classify t.csv -m lda {query}", t=narrow).rows


def test_a_batch_pickles_to_about_its_own_size(scratch, as_large):
    Path("t.csv").write_text("x,y\n" + "".join(f"{row},a{row % 3}\n" for row in range(3000)))
    as_large()
    batch = next(read_batches(["t.csv"], Request())).take(slice(100, 400))
    cells.numbers(batch, 0)
    data = pickle.dumps(batch)
    copy = pickle.loads(data)
    assert len(data) < 300 * len("399,a0") + 300 * 2 * np.int32().nbytes + 1000
    assert (copy.columns[0].texts()[0], copy.place(299, 1)) == (
        "100",
        "t.csv, line 401, column 'y'",
    )


def cut(text, delimiter, width=2):
    """The rows with `/` between their cells, or None if Arrow leaves the block to Python."""
    got = arrow_reader.cut_block(Block.of(text.split("\n"), 1), delimiter, width, range(width))
    if got is None:
        return None
    columns, blank = got
    rows = list(zip(*(column.texts() for column in columns.values()), strict=True))
    assert blank.tolist() == [not any(row) for row in rows]
    return list(map("/".join, rows))


@pytest.mark.parametrize(
    ("text", "delimiter", "width", "rows"),
    [
        ("1\t\t2\n\t3\t4", SPACES, 2, ["1/2", "3/4"]),
        ("  New York  8  \nOslo \t1", WIDE_SPACES, 2, ["New York/8", "Oslo/1"]),
        ("a, b\nc;d", NO_DELIMITER, 1, ["a, b", "c;d"]),
        ("\n1,\n,2\n , ", ",", 2, ["/", "1/", "/2", "/"]),
        ("a\xa0,b\nc,d ", ",", 2, ["a/b", "c/d"]),
        ('"a ""b""","c"\n"",d', ",", 2, ['a "b"/c', "/d"]),
        ('"a"\n"b"', ",", 1, ["a", "b"]),
        ("1,2,,\n3,4,,", ",", 2, ["1/2", "3/4"]),
        ("1,2,,\n3,4,,5", ",", 2, None),
        ("1§2", "§", 2, None),
        ("1\n2", ",", 2, None),
        ("\n", ",", 2, None),
        ("1,2\n3", ",", 2, None),
        ('1,"a\nb"\n2,c', ",", 2, None),
        ('1,a\n2,"b', ",", 2, None),
        ('1,a\n2, "b"', ",", 2, None),
        (' "a",1\nb,2', ",", 2, None),
        ('"a  b" 1', SPACES, 2, None),
        ('"a  b"  1', WIDE_SPACES, 2, None),
        ('a\n""', ",", 1, None),
        ("1," + "a" * 140_000, ",", 2, None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_which_blocks_arrow_cuts(text, delimiter, width, rows):
    assert cut(text, delimiter, width) == rows


@pytest.mark.parametrize(
    ("texts", "origin", "numbers"),
    [
        (["1.23456", "7.00000"], {}, [1.23456, 7]),
        (["1.75000000000", "7"], {}, [1.75, 7]),
        (["1.23456789012", "-"], {"na": frozenset("-")}, [1.23456789012, np.nan]),
        (["1.2345", "7.0000"], {}, None),
        (["1.23456", "7.00000"], {"decimal": ","}, None),
        (["250.125", "300.500"], {}, None),
        (["1.00000", "7.00000"], {}, None),
        (["1.23456", "unknown"], {}, None),
        (["1.23456", "-1.5e200"], {}, None),
    ],
)
def test_only_long_decimals_lose_their_spelling(texts, origin, numbers):
    column = ArrowColumn.of_texts(from_texts(texts))
    held = arrow_reader.as_numbers_if_measured(column, Origin(**origin))
    if numbers is None:
        assert held is column
    else:
        np.testing.assert_equal((held.values, held.exact), (np.array(numbers), True))


@pytest.mark.parametrize(
    ("header", "is_query", "whole", "text"),
    [
        ("x1,x2\n", True, True, "0.5"),
        ("", False, True, "0.5"),
        ("", True, True, "0.5000000"),
        ("x1,x2\n", False, False, "0.5000000"),
    ],
)
def test_a_stream_and_a_query_matched_by_position_keep_their_spelling(
    header, is_query, whole, text, scratch, as_large
):
    Path("t.csv").write_text(header + "0.5000000,7\n" * 3)
    as_large()
    expected = Expected(("x1", "x2"), frozenset(), None) if is_query else None
    [table] = read_batches(["t.csv"], Request(expected=expected, needed=Needed(), whole=whole))
    assert table.columns[0].texts() == [text] * 3


def test_measurements_are_held_as_numbers_once_a_repeated_header_is_gone(scratch, as_large):
    Path("t.csv").write_text("x\n0.50000000000\n" * 2)
    as_large()
    assert read_table(["t.csv"], Request(needed=Needed())).columns[0].texts() == ["0.5"] * 2
