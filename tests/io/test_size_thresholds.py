"""On both sides of each size at which a reader or a writer changes method, results are the same."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from densify._data import arrow_columns, cells, columns
from densify._io import frames, parquet, parquet_writer, source, writer
from densify._io.csv import reader
from densify._io.reading import read_table
from densify._io.request import Needed, Request

ROWS = 600
SMALL_BLOCKS = [(source, "FIRST_BLOCK_BYTES", 2000), (source, "LARGEST_BLOCK_BYTES", 3000)]
LARGE_FILE = [(source, "LARGE_FILE_BYTES", 0), *SMALL_BLOCKS]
READERS = {
    "text in blocks": ("t.csv", SMALL_BLOCKS),
    "text by Arrow": ("t.csv", LARGE_FILE),
    "text too wide for Arrow": ("t.csv", [*LARGE_FILE, (reader, "MOST_COLUMNS_FOR_ARROW", 1)]),
    "numbers in pieces": ("t.csv", [*LARGE_FILE, (arrow_columns, "ROWS_PARSED_AT_ONCE", 70)]),
    "kinds from a sample": ("t.csv", [(cells, "SAMPLED_CELLS", 50)]),
    "JSON by Arrow": ("t.jsonl", LARGE_FILE),
    "Parquet in batches": ("t.parquet", [(parquet, "BATCH_ROWS", 70)]),
    "wide Parquet": ("t.parquet", [(parquet, "BATCH_CELLS", 500)]),
    "lists in blocks": ("t.parquet", [(columns, "ROWS_COPIED_AT_ONCE", 70)]),
}
BY_ARROW = [(writer, "CELLS_BEFORE_ARROW", 0), (writer, "FEWEST_ROWS_FOR_ARROW", 1)]


@pytest.fixture(params=[0, 1])
def table(request, scratch):
    """Groups, times, weights, lists, and a rare class and a million in the last rows alone."""
    rng = np.random.default_rng(request.param)
    label = np.r_[rng.choice(["a", "b"], ROWS - 12), ["rare"] * 12]
    price = np.r_[rng.integers(100_000, 999_999, ROWS - 1), 1_200_000]
    frame = pd.DataFrame(
        {
            "subject": [f"s{row // 3}" for row in range(ROWS)],
            "day": pd.date_range("2024-01-01", periods=ROWS).astype(str)[rng.permutation(ROWS)],
            "x": np.where(rng.random(ROWS) < 0.05, np.nan, rng.normal(label == "a").round(9)),
            "price": [f"{value:,}".replace(",", ".") for value in price],
            "colour": rng.choice(["red", "dark, blue", '"green"', None], ROWS),
            "v": rng.normal(size=(ROWS, 2)).round(3).tolist(),
            "w": rng.uniform(0.5, 2, ROWS).round(7),
            "label": label,
        }
    )
    frame.to_csv("t.csv", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_parquet("t.parquet", row_group_size=250)
    return frame


def lower(monkeypatch, limits):
    for module, name, size in limits:
        monkeypatch.setattr(module, name, size)


@pytest.mark.parametrize("roles", ["--group subject --weights w", "--time day -x w,subject"])
@pytest.mark.parametrize(("file", "limits"), READERS.values(), ids=READERS)
def test_readers(file, limits, roles, table, cli, monkeypatch):
    command = f"classify {{0}} -m lda {roles} {{1}}"
    answers = ("--report classes", "--query {0}")
    small = [cli(command.format("t.csv", answer.format("t.csv"))) for answer in answers]
    lower(monkeypatch, limits)
    large = [cli(command.format(file, answer.format(file))) for answer in answers]
    assert large[0].rows == small[0].rows
    assert_allclose(large[1].numbers("p_rare"), small[1].numbers("p_rare"), rtol=1e-9)
    assert large[1].column("price") == table.price.tolist()


@pytest.mark.parametrize("limits", [[], LARGE_FILE], ids=["small", "large"])
def test_a_late_million_settles_the_whole_column(limits, table, monkeypatch):
    lower(monkeypatch, limits)
    read = read_table(["t.csv"], Request(needed=Needed(("price",))))
    assert cells.numbers(read, 3).tolist() == [int(p.replace(".", "")) for p in table.price]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/fd")
@pytest.mark.parametrize("size", [0, 10**9], ids=["large", "small"])
def test_pipes(size, table, monkeypatch):
    lower(monkeypatch, [(source, "LARGE_STREAM_BYTES", size), *SMALL_BLOCKS])
    with subprocess.Popen(["cat", "t.csv"], stdout=subprocess.PIPE) as cat:
        read = read_table([f"/dev/fd/{cat.stdout.fileno()}"], Request())
    assert read.columns[4].is_arrow == (size == 0)
    assert read.columns[4].texts() == table.colour.fillna("").tolist()
    assert_allclose(cells.numbers(read, 2), table.x, rtol=0)


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("style", ["--format csv", "--format jsonl", "--spreadsheet --precision 3"])
def test_text_writers(file, style, table, cli, monkeypatch):
    command = f"classify {file} -m lda --group subject --weights w {style}"
    lower(monkeypatch, [(writer, "FEWEST_ROWS_FOR_ARROW", 10**9)])
    by_python = cli(command).out
    assert by_python.count("\n") >= ROWS
    lower(monkeypatch, BY_ARROW)
    assert cli(command).out == by_python
    lower(monkeypatch, [(writer, "CELLS_AT_ONCE", 100), (writer, "PIECES_AT_ONCE", 3)])
    assert cli(command).out == by_python


@pytest.mark.parametrize("limit", ["GROUP_ROWS", "GROUP_BYTES"])
def test_parquet_row_groups(limit, table, cli, monkeypatch):
    command = "classify t.csv -m lda -x subject --query t.jsonl -o"
    cli(command, "one.parquet")
    lower(monkeypatch, [(parquet_writer, limit, 50), *SMALL_BLOCKS])
    cli(command, "many.parquet")
    assert pq.ParquetFile("many.parquet").num_row_groups > 1
    pd.testing.assert_frame_equal(pd.read_parquet("many.parquet"), pd.read_parquet("one.parquet"))


@pytest.mark.parametrize("extra", [0, 1])
def test_float32_arrays(extra, rng):
    x = rng.normal(size=(20, frames.MOST_COLUMNS_READ_AS_PRINTED + extra)).round(3)
    read = frames.as_table(x.astype(np.float32))
    values = [cells.numbers(read, column) for column in range(x.shape[1])]
    assert_allclose(np.transpose(values), x, rtol=1e-7)
