"""Tables and results: their rows, the names of their columns, and where a cell came from."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from densify import DensifyError
from densify._data.columns import column_of
from densify._data.results import Results, stacked
from densify._data.table import Table, concatenated
from tests.data.tables import table_with


def batch(file, lines, unit="line"):
    table = table_with({"x": [f"{file}{line}" for line in lines]}, name=file, unit=unit)
    return replace(table, lines=np.array(lines, int))


def places(table):
    return [table.place(row) for row in range(len(table))]


def test_rows_keep_their_places_through_joining_taking_and_pickling():
    parts = [("a", [2, 3]), ("a", [6]), ("b", []), ("c", [1, 2], "row"), ("c", [3], "row")]
    table = concatenated([batch(*part) for part in [*parts, ("d", [2])]])
    expected = ["a, line 2", "a, line 3", "a, line 6", "c, row 1", "c, row 2", "c, row 3"]
    expected.append("d, line 2")
    assert (places(table), table.origin.name) == (expected, "a (with 3 more)")
    assert table.columns[0].texts() == ["a2", "a3", "a6", "c1", "c2", "c3", "d2"]
    for rows in ([0, 1], [2, 3, 4, 5], [6, 0, 1], [0, 1, 2], []):
        copy = pickle.loads(pickle.dumps(table.take(np.array(rows, int))))
        assert places(copy) == [expected[row] for row in rows]


def test_batches_of_one_file_keep_its_name():
    assert concatenated([batch("a", [2]), batch("a", [3])]).origin.name == "a"


def test_rows_from_no_file_are_counted_from_one():
    table = pickle.loads(pickle.dumps(concatenated([table_with({"x": "1 2"})] * 2)))
    assert (len(table), table.place(2, 0)) == (4, "the data, row 3, column 'x'")


NAMED = Table(("Mass", "mass", "Höhe", "n", "# x", "n"), (column_of([1]),) * 6)


def test_a_name_is_matched_exactly_or_else_without_its_case():
    names = ("mass", "Mass", "HÖHE", "höhe.", "x", "y")
    assert [NAMED.lookup(name) for name in names] == [1, 0, 2, 2, 4, None]
    assert NAMED.find_all("n", "") == NAMED.find_all("N", "") == [3, 5]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("MASS", "'MASS' could be any of 'Mass', 'mass'"),
        ("n", "duplicate column name 'n', in columns 4 and 6"),
        ("HOHE", "no column 'HOHE' for this; did you mean 'Höhe'"),
        ("mast head", "no column 'mast head' for this; it has 'Mass', 'mass', 'Höhe'"),
    ],
)
def test_a_name_that_fits_no_single_column(name, message):
    with pytest.raises(DensifyError, match=message):
        NAMED.find(name, "this")


def test_results_stand_after_the_user_s_columns():
    own = Results.of_rows(["x", "n", "kind"], [(0.5, 7, "a"), (1.5, 8, "b")], exact=["n"])
    both = table_with({"x": "p q", "z": "r s"}).echoed().beside(own)
    result = stacked([both, both.take(slice(1, 2))])
    assert (result.names, result.echoed, len(result)) == (("x", "z", "x", "n", "kind"), 2, 3)
    assert [result[name].tolist() for name in ("x", "z", "n", "kind")] == [
        [0.5, 1.5, 1.5],
        ["r", "s", "s"],
        [7, 8, 8],
        ["a", "b", "b"],
    ]
    assert [column.exact for column in result.columns[2:4]] == [False, True]
