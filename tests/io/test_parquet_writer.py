"""Batches of results as one Parquet file."""

from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from densify._data.arrow_columns import ArrowColumn
from densify._data.results import Results
from densify._io import parquet_writer
from densify._io.destination import Destination
from tests.io.files import refusal

pytestmark = pytest.mark.usefixtures("scratch")


def written(batches, precision=None, name="out"):
    with closing(Destination(name)) as file:
        parquet_writer.write_parquet(batches, precision, file)
        file.commit()
    return pq.ParquetFile(name)


@pytest.mark.parametrize(("precision", "third"), [(None, 1 / 3), (2, 0.33)])
def test_only_computed_numbers_are_rounded(precision, third):
    values = np.array([1 / 3, np.nan])
    results = Results.of({"own": values, "p": values, "n\udcff": [12_345, 6]}, exact=["own"])
    assert written([results], precision).read().to_pydict() == {
        "own": [1 / 3, None],
        "p": [third, None],
        "n?": [12_345, 6],
    }


@pytest.mark.parametrize("group_rows", [2, 3, 100])
@pytest.mark.parametrize(
    ("last", "values"),
    [
        (pa.array([None], pa.int8()), [1, 2, 3, 4, 5, None]),
        (pa.array([6.5]), [1, 2, 3, 4, 5, 6.5]),
        (pa.array(["six"]), [*"12345", "six"]),
    ],
)
def test_rows_keep_their_order_as_the_type_widens(last, values, group_rows, monkeypatch):
    monkeypatch.setattr(parquet_writer, "GROUP_ROWS", group_rows)
    parts = (pa.array([1]), pa.array([2, 3, 4, 5]), last)
    file = written(Results.of({"x": ArrowColumn.of_cells(part)}) for part in parts)
    assert file.read()["x"].to_pylist() == values
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    assert sizes[0] == max(sizes) == min(group_rows, len(values))


def test_a_later_batch_of_blanks_changes_no_type(monkeypatch):
    monkeypatch.setattr(parquet_writer, "GROUP_ROWS", 1)
    file = written([Results.of({"x": [1]}), Results.of({"x": [""]})])
    assert file.read()["x"].to_pylist() == [1, None]


def test_floats_are_stored_plainly_and_the_rest_is_packed():
    group = written([Results.of({"x": [0.5], "kind": ["a"]})]).metadata.row_group(0)
    stored = [(own.compression, own.has_dictionary_page) for own in map(group.column, range(2))]
    assert stored == [("UNCOMPRESSED", False), ("SNAPPY", True)]


@pytest.mark.parametrize(("limit", "size"), [("GROUP_ROWS", 2), ("GROUP_BYTES", 16)])
def test_small_batches_add_up_to_row_groups(limit, size, monkeypatch):
    monkeypatch.setattr(parquet_writer, limit, size)
    cells = (ArrowColumn.of_cells(pa.array([n], pa.int64())) for n in range(5))
    file = written(Results.of({"x": own}) for own in cells)
    groups = map(file.read_row_group, range(file.num_row_groups))
    assert [group["x"].to_pylist() for group in groups] == [[0, 1], [2, 3], [4]]


def test_a_packed_file_names_the_column_that_it_cannot_widen(monkeypatch):
    monkeypatch.setattr(parquet_writer, "GROUP_ROWS", 1)
    batches = (
        Results.of({"kind": ["a"] * len(values), "x": ArrowColumn.of_cells(pa.array(values))})
        for values in ([1], [None, 2.5])
    )
    assert refusal(written, batches, name="out.gz") == (
        "column 'x' changes from int64 to double after out.gz was begun; "
        "name a plain Parquet file with --output"
    )
