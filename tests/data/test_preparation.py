"""Which rows of a table are fitted, and with what weights, groups, times and targets."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from densify import DensifyError, _limits
from densify._data.preparation import RoleChoice, TargetColumn, prepare
from densify._data.schema import ColumnChoice
from densify._data.supervised import (
    Targets,
    labelled_rows,
    numeric_rows,
    query_targets,
    with_duplicates_grouped,
)
from densify._setting_names import naming_flags
from tests.data.tables import heard, said, table_with

ALL, DROP, STRICT = ColumnChoice(), ColumnChoice(missing="drop"), ColumnChoice(missing="error")

# Rows 1 to 6 each have one thing that keeps them out of the fit.
GAPPY = {
    "x": "1.5 _ 3 4 5 6 7 8 9.5 2",
    "y": "7 9 _ 8 8 9 7 9 7 12",
    "w": "2 1 1 _ 0 1 1 8 4 1",
    "n": "3 1 1 1 5 0 _ 1 2 4",
}
KEPT = [0, 7, 8, 9]
WEIGHTED = RoleChoice(weights="w", counts="n")


@pytest.mark.parametrize("rows_of", [labelled_rows, numeric_rows])
def test_only_whole_rows_with_a_target_and_some_weight_are_fitted(rows_of):
    data, told = heard(rows_of, table_with(GAPPY), None, DROP, WEIGHTED)
    sample = data.sample
    assert (data.target, data.schema.names, sample.row_numbers.tolist()) == ("y", ["x"], KEPT)
    assert sample.x[:, 0].tolist() == [1.5, 8, 9.5, 2]
    assert_allclose(sample.weights.relative, [0.25, 1, 0.5, 0.125])
    assert sample.weights.counts.tolist() == [3, 1, 2, 4]
    assert np.flatnonzero(~data.table.complete).tolist() == [1, 3, 6]
    assert np.flatnonzero(data.targets.present).tolist() == KEPT
    for words in (
        "10 rows) from 'x'",
        "1 row with no",
        "3 rows with missing values: dropped",
        "2 rows with a weight or count of 0",
    ):
        assert words in told
    assert "imputed" not in told


def test_the_classes_are_those_of_the_fitted_rows():
    data, told = heard(labelled_rows, table_with(GAPPY), "y", DROP, WEIGHTED)
    assert (data.classes, data.sample.labels.tolist()) == (("7", "9", "12"), [0, 1, 0, 2])
    assert data.targets.given.tolist() == [0, -1, -1, -1, -1, -1, -1, 1, 0, 2]
    assert "only one row has the class '9'," in told


def test_a_numeric_target_counts_only_in_the_fitted_rows():
    data = numeric_rows(table_with(GAPPY), "y", DROP, WEIGHTED)
    assert (data.classes, data.sample.y.tolist()) == ((), [7, 9, 7, 12])
    assert_array_equal(data.targets.values, [7, *[nan] * 6, 9, 7, 12])


def test_a_row_that_is_not_counted_has_a_harmless_weight():
    roles = prepare(table_with(GAPPY), DROP, WEIGHTED).roles
    assert np.flatnonzero(~roles.complete).tolist() == [3, 6]
    assert np.flatnonzero(~roles.counted).tolist() == [3, 4, 5, 6]
    assert roles.weights.relative.tolist() == [2, 1, 1, 1, 1, 1, 1, 8, 4, 1]
    assert roles.weights.counts.tolist() == [3, 1, 1, 1, 1, 1, 1, 1, 2, 4]


def test_weights_count_only_against_one_another():
    def rows(weights):
        return prepare(table_with({"x": "1 2 4", "w": weights}), ALL, RoleChoice("w")).rows

    assert (rows("5 5 5").weights.relative, rows("5 5 5").numbers) == (None, None)
    assert (rows("0 5 5").weights.relative, rows("0 5 5").numbers.tolist()) == (None, [1, 2])
    assert rows("1e-250 1e90 2e90").numbers.tolist() == [1, 2]
    assert_allclose(rows("1e-305 2e-305 4e-305").weights.relative, [0.25, 0.5, 1])


def test_gaps_in_the_features_are_imputed_unless_it_is_a_density():
    table = table_with({"x": "1 _ 4 _ 7", "z": "2 _ 1 5 6", "y": "a b a b a"})
    assert "2 rows with missing values: imputed" in said(labelled_rows, table, "y", ALL)
    assert prepare(table, ALL, for_density=True).rows.numbers.tolist() == [0, 2, 4]


def test_times_follow_the_fitted_rows_and_share_the_date_format():
    table = table_with({"d": "01/02/1970 _ 03/01/1970", "e": "02/01/1970 03/01/1970 04/01/1970"})
    roles = RoleChoice(time="d", date_format="dmy")
    rows = prepare(table, ColumnChoice(("e",), missing="drop"), roles).rows
    assert (rows.scheme.times.tolist(), rows.x[:, 0].tolist()) == ([31, 2], [1, 3])
    own_format = ColumnChoice(("e",), missing="drop", date_format="mdy")
    assert prepare(table, own_format, roles).rows.x[:, 0].tolist() == [31, 90]


def test_each_row_without_a_subject_is_alone():
    table = table_with({"x": "1 2 4 8 9 3", "who": "_ _ q p q _", "y": "a b a b a _"})
    data, told = heard(labelled_rows, table, "y", ALL, RoleChoice(group="who"))
    groups = data.sample.scheme.groups
    assert (len(set(groups)), groups[2]) == (4, groups[4])
    assert "2 rows with no 'who'" in told


def test_a_row_that_names_no_group_of_its_own_model_is_left_out():
    table = table_with({"x": "1 2 4 8", "site": "n N _ n"})
    prepared, told = heard(prepare, table, ALL, RoleChoice(by="site"))
    assert prepared.roles.by_numbers.tolist() == [1, 0, -1, 1]
    assert prepared.fitted.tolist() == [True, True, False, True]
    assert "the groups 'N', 'n' differ only in case" in told


@pytest.mark.parametrize("role", ["weights", "counts", "time", "group"])
def test_a_role_must_be_filled_only_where_there_is_a_target(role):
    table = table_with({"x": "1 2 4 8", "r": "1 _ 2 _", "y": "a a b b"})

    def fitted(present):
        target = TargetColumn(2, np.array(present, bool))
        return prepare(table, STRICT, RoleChoice(**{role: "r"}), target).fitted.tolist()

    assert fitted([1, 0, 1, 0]) == [True, False, True, False]
    with pytest.raises(DensifyError, match=f"row 4, column 'r': .* missing, but {role}= needs"):
        fitted([1, 0, 1, 1])


@pytest.mark.parametrize(
    ("cells", "roles", "message"),
    [
        ("1 -1 2", {"weights": "r"}, "row 2, column 'r': --weights must be 0 or more"),
        ("1 2 -1", {"counts": "r"}, "row 3, column 'r': --counts must be 0 or more"),
        ("1 _ 2", {"weights": "r"}, "row 2, column 'r': the value is missing"),
        ("1 2.5 2", {"counts": "r"}, "row 2, column 'r': --counts must be whole"),
        ("4e15 4e15 4e15", {"counts": "r"}, "more rows than can be counted"),
        ("p q p", {"time": "r"}, "--time needs numbers or dates"),
        ("1 2 3", {"weights": "r", "counts": "r"}, "^--weights and --counts need different"),
        ("1 2 3", {"weights": "r", "by": "x,r"}, "^--weights and part 2 of --by need"),
        ("1 2 3", {"weights": "y"}, "^--target and --weights need different"),
        ("1 2 3", {"weights": "x,r"}, "no column 'x,r' for --weights"),
        ("1 2 3", {"group": "r", "time": "x"}, "--group cannot be used with --time"),
    ],
)
def test_roles_that_are_refused(cells, roles, message):
    table = table_with({"x": "1 2 4", "r": cells, "y": "3 9 5"})
    with naming_flags(), pytest.raises(DensifyError, match=message):
        numeric_rows(table, "y", ALL, RoleChoice(**roles))


@pytest.mark.parametrize(
    ("rows_of", "cells", "message"),
    [
        (labelled_rows, "a a _", "has only the class 'a'"),
        (labelled_rows, "_ _ _", "has no usable rows"),
        (numeric_rows, "1 2 _", "has 2 usable rows, but a regression needs 3"),
        (numeric_rows, "2.5 2.5 2.5", "is 2.5 in every row"),
        (numeric_rows, "_ _ _", "has no values"),
        (numeric_rows, "a b a", "holds categories, not numbers"),
    ],
)
def test_targets_that_leave_nothing_to_learn(rows_of, cells, message):
    with pytest.raises(DensifyError, match=f"the target 'y' {message}"):
        rows_of(table_with({"x": "1 2 4", "y": cells}), "y", ALL)


def test_the_limit_on_classes(monkeypatch):
    monkeypatch.setattr(_limits, "CLASSES", 2)
    with pytest.raises(DensifyError, match="3 classes in 'y'"):
        labelled_rows(table_with({"x": "1 2 4", "y": "a b c"}), "y", ALL)


def test_counted_rows_make_a_label_of_what_would_be_an_identifier(rng):
    names = [f"kind {row}" for row in range(30)]
    table = table_with({"x": rng.normal(size=30), "y": names, "n": [3] * 30})
    assert len(labelled_rows(table, "y", ALL, RoleChoice(counts="n")).classes) == 30
    with pytest.raises(DensifyError, match="30 different values in 30 rows"):
        labelled_rows(table, "y", ColumnChoice(categorical=("n",)))


def test_duplicates_share_a_fold_unless_a_role_says_what_they_are(rng):
    originals = rng.permutation(np.r_[np.arange(60), np.arange(20)])
    x, z, y = rng.normal(size=(3, 60))[:, originals]
    table = table_with({"x": x, "z": z, "y": y, "r": np.arange(1, 81)})
    data, told = heard(numeric_rows, table, "y", ColumnChoice(("x", "z")))
    groups = data.sample.scheme.groups
    assert_array_equal(groups[:, None] == groups, originals[:, None] == originals)
    assert data.sample.scheme.found_duplicates
    assert "20 rows are copies" in told
    for role in ("counts", "group", "time"):
        rows = numeric_rows(table, "y", ALL, RoleChoice(**{role: "r"})).sample
        assert not with_duplicates_grouped(rows).scheme.found_duplicates


@pytest.fixture
def schema():
    return labelled_rows(table_with({"x": "1 2", "y": "1 b"}), "y", ALL).schema


def test_a_query_s_new_labels_follow_the_classes(schema):
    query = table_with({"Y": "b z 1.0 _ ? c z -"}, na=frozenset("-"))
    targets, told = heard(query_targets, query, schema, "y", ("1", "b"), True)
    assert (targets.labels, targets.has_column) == (("1", "b", "?", "c", "z"), True)
    assert targets.given.tolist() == [1, 4, 0, -1, 2, 3, 4, -1]
    assert np.flatnonzero(~targets.present).tolist() == [3, 7]
    assert told.startswith("4 rows, such as z: the label is one that training never saw")


def test_a_query_s_numeric_targets(schema):
    targets = query_targets(table_with({"y": "2.5 _ 4"}), schema, "y", (), True)
    assert_array_equal(targets.given, [2.5, nan, 4])
    assert targets.present.tolist() == [True, False, True]


@pytest.mark.parametrize(("classes", "missing"), [(("1", "b"), -1), ((), nan)])
def test_a_query_without_the_target(classes, missing, schema):
    query = table_with({"x": "1 2"})
    targets = query_targets(query, schema, "y", classes, required=False)
    assert_array_equal(targets.given, [missing] * 2)
    assert (targets.present.any(), targets.has_column, targets.labels) == (False, False, classes)
    with pytest.raises(DensifyError, match="no column 'y', so nothing can be scored"):
        query_targets(query, schema, "y", classes, required=True)


def test_some_of_the_targets():
    targets = Targets(np.array([1, 0, 2, 1]), np.array([1, 1, 0, 1], bool), tuple("abc"))
    assert targets.take(np.array([2, 1])).values.tolist() == [-1, 0]
    assert targets.only(np.array([0, 1, 1, 1], bool)).values.tolist() == [-1, 0, -1, 1]
