"""Long results are printed by Arrow, to the very bytes that Python's own formats give."""

import csv
import io
import json

import numpy as np
import pytest

from densify._data.arrow import from_texts
from densify._data.arrow_columns import ArrowColumn
from densify._data.columns import CodedColumn
from densify._data.results import Results
from densify._io import arrow_writer
from densify._io.writer import Printer, write_text

EDGES = [0, -0.0, 1, 0.5, 2.5, 0.125, 1e-4, 1e-5, 1e10, 1e12, 1e16, 5e-324, 1e308, np.inf, -np.inf]
TEXTS = ["", "a", "a,b", 'say "x"', "two\nlines", "é\\", "=1+1", "-2", "-a", "inf", "100%s", "\x01"]


@pytest.fixture
def values(rng):
    powers = 10.0 ** np.arange(-20, 20)
    return np.concatenate(
        [
            rng.normal(size=3000) * 10.0 ** rng.integers(-12, 18, 3000),
            rng.normal(size=500) * 10.0 ** rng.integers(-310, 307, 500),
            rng.integers(10**12, 10**13, 500) // 10 * 10 + 5,  # ties in the 13th digit
            (rng.integers(10**11, 10**12, 500) + 0.5) / 1e12,
            np.outer(powers, [1, 1 - 1e-16, 1 - 4e-13, 1 - 6e-13, -0.99999]).ravel(),
            EDGES,
        ]
    )


def printed(columns, exact=(), as_json=False, precision=12, spreadsheet=False):
    printer, table = Printer(as_json, precision, spreadsheet), Results.of(columns, exact)
    quick = bytes(arrow_writer.lines(printer, table))
    assert quick == printer.lines(table)
    return quick.decode()


@pytest.mark.parametrize("precision", [1, 4, 12, 13, 14, 17])
def test_rounded_numbers(precision, values):
    expected = [f"{value + 0.0:.{precision}g}" for value in values]
    assert printed({"x": values}, precision=precision).split() == expected


def test_exact_numbers_read_back(values):
    assert list(map(float, printed({"x": values}, exact=["x"]).split())) == values.tolist()


def test_gaps_and_whole_numbers():
    columns = {"x": np.array([np.nan, 1e-7]), "n": np.array([2**62 + 1, -3])}
    assert printed(columns) == ",4611686018427387905\n1e-07,-3\n"


@pytest.fixture
def text_columns():
    coded = CodedColumn(np.arange(2 * len(TEXTS)) % len(TEXTS), tuple(TEXTS))
    return {"a%s": TEXTS * 2, "b": coded, "c": ArrowColumn.of_texts(from_texts(TEXTS * 2))}


def test_csv_text_reads_back(text_columns):
    rows = list(csv.reader(io.StringIO(printed(text_columns))))
    assert rows == [[text] * 3 for text in TEXTS * 2]


def test_only_formulas_are_marked_for_a_spreadsheet(text_columns):
    rows = csv.reader(io.StringIO(printed(text_columns, spreadsheet=True)))
    assert {row[2] for row in rows} - set(TEXTS) == {"'=1+1", "'-a"}


def test_json_reads_back(text_columns):
    x = np.resize([1.5, np.nan, -np.inf], 2 * len(TEXTS))
    rows = list(map(json.loads, printed(text_columns | {"x": x}, as_json=True).splitlines()))
    assert [row["a%s"] for row in rows] == [text or None for text in TEXTS * 2]
    assert [row["x"] for row in rows[:3]] == [1.5, None, "-inf"]


def test_a_long_table_keeps_its_order():
    rows, sent = 1_100_000, []
    write_text([Results.of({"n": np.arange(rows)})], Printer(False, 12, False), sent.append)
    assert b"".join(sent).decode() == "\n".join(["n", *map(str, range(rows)), ""])
