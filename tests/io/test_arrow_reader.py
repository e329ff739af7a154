"""Large files are cut by Arrow, and must give what small ones do."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from densify import DensifyError
from densify._data import cells
from densify._data.columns import NumberColumn
from densify._io import source
from densify._io.csv import arrow_reader
from densify._io.reading import read_batches, read_table
from densify._io.request import Needed, Request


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
