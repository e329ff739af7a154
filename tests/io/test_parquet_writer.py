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

pytestmark = pytest.mark.usefixtures("scratch")


def written(batches, precision=None):
    with closing(Destination("out")) as file:
        parquet_writer.write_parquet(batches, precision, file)
        file.commit()
    return pq.ParquetFile("out")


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
