"""The features that a table gives, and how another table's columns are matched to them."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from densify import DensifyError
from densify._core.features.encoding import UNSEEN_LEVEL
from densify._data.dates import DateStyle
from densify._data.schema import ColumnChoice, choose_features, rejoined, without_counters
from densify._setting_names import naming_flags
from tests.data.tables import heard, said, table_with

ROWS = range(40)
MIXED = {
    "": list(ROWS),
    "x": [np.sin(row) for row in ROWS],
    "kind": "q p " * 20,
    "day": "2024-03-09 2024-03-10 " * 20,
    "note": [f"note {row}" for row in ROWS],
    "blank": "_ NA " * 20,
    "tick": "1 _ " * 20,
    "v": [f"[{row}, 0.5]" for row in ROWS],
    "shop_id": "7 3 " * 20,
}


def schema_of(cells, for_density=False, roles=None, **choice):
    return choose_features(table_with(cells), ColumnChoice(**choice), roles or {}, for_density)


def test_the_default_features_and_why_the_others_are_left_out():
    schema, told = heard(schema_of, MIXED)
    assert schema.names == ["x", "kind", "tick", "v[0]", "v[1]"]
    assert (schema.layout, schema.missing, schema.lists) == (tuple(MIXED), "impute", {"v": 2})
    assert told.splitlines() == [
        "notice: left out 'column 1', 'shop_id' (identifiers); 'day' (dates); "
        "'note' (free text); 'blank' (empty)",
        "notice: read as categories: 'kind', 'tick'",
    ]
    schema, told = heard(schema_of, MIXED, for_density=True)
    assert (schema.names, schema.missing) == (["x", "v[0]", "v[1]"], "drop")
    assert "'kind', 'tick' (categories)" in told


def test_any_column_can_be_named_as_a_category():
    schema = schema_of(MIXED, roles={"--target": 1}, categorical=("day", "v", "shop_id"))
    sizes = {feature.name: len(feature.levels) for feature in schema.features}
    assert sizes == {"kind": 2, "day": 2, "tick": 1, "v": 40, "shop_id": 2}


def test_named_features_keep_their_order_and_a_density_takes_a_tick_as_a_number():
    schema = schema_of(MIXED, True, columns=("tick", "kind", "x"), exclude=("kind",))
    assert [(own.name, own.levels) for own in schema.features] == [("tick", None), ("x", None)]


@pytest.mark.parametrize("cells", ["2.5 _ 2.5", "1 _ _", "1 1 1", "1 1 0 _"])
def test_numbers_that_are_no_ticks(cells):
    assert schema_of({"x": cells}).features[0].levels is None


@pytest.mark.parametrize(
    ("columns", "choice", "message"),
    [
        ({"x": []}, {}, "has no rows"),
        (MIXED, {"columns": ("x", "blank")}, "column 'blank' has no values"),
        (MIXED, {"columns": ("x",), "exclude": ("x",)}, "--exclude leaves out every column"),
        (MIXED, {"columns": ("x",), "roles": {"--by": 1}}, "'x' cannot be both a feature and --by"),
        (MIXED, {"exclude": ("y",)}, "no column 'y' for --exclude"),
        (MIXED, {"categorical": ("y",)}, "no column 'y' for --categorical"),
        ({"id": "1 2"}, {}, "no feature left among 'id'"),
        ({"x": "a b"}, {"for_density": True}, "no numeric column left"),
        ({"x": "1e-120 3e-120"}, {}, "'x' varies too little"),
        ({"x": [f"Mar {day}" for day in range(1, 31)]}, {"columns": ("x",)}, "is not a date"),
    ],
)
def test_choices_that_are_refused(columns, choice, message):
    with naming_flags(), pytest.raises(DensifyError, match=message):
        schema_of(columns, **choice)


def test_a_count_of_the_rows_is_pointed_out_only_if_it_was_taken_unasked():
    counted = {"n": list(ROWS), "x": MIXED["x"], "z": MIXED["x"]}
    assert "'n' counts the rows, and is fitted" in said(schema_of, counted)
    for choice in ({"columns": ("n", "x")}, {"exclude": ("n",)}, {"exclude": ("x", "z")}):
        assert said(schema_of, counted, **choice) == ""
    assert said(schema_of, {"n": "1 2 3", "x": "5 9 2"}) == ""


def test_the_schema_keeps_what_a_query_needs():
    columns = {
        "price": "$1,200.50 $3 - $7",
        "x": "1 2 3 5",
        "at": "2024-03-09T10:00+02:00 _ _ _",
        "y": "1.200.000 250.000 1 2",
        "size": "1 2 3 2kg",
    }
    schema, told = heard(
        choose_features,
        table_with(columns, na=frozenset({"none", "-"}), headed=False),
        ColumnChoice(("price", "x", "at")),
        {"--target": 3, "--by": 4, "--time": None, "--group": None},
        for_density=False,
    )
    assert (schema.na, schema.headed, schema.units) == (("-", "none"), False, {"price": "$"})
    assert {name: style.mark for name, style in schema.styles.items()} == {"price": ".", "y": ","}
    assert schema.dates == {"at": DateStyle("timestamp", None, is_shifted=True)}
    assert told == "notice: read as numbers without their units: 'price' in $"
    assert schema.text("x", 1234.56789) == "1234.57"


def test_categories_that_differ_only_in_case_are_warned_of():
    assert "in 'c', the categories 'Red', 'red' differ" in said(schema_of, {"c": "red Red blue"})


def test_a_density_is_not_told_to_read_codes_as_categories():
    assert "looks like codes" in said(schema_of, {"zip": "11 25 73"})
    assert said(schema_of, {"zip": "11 25 73"}, for_density=True) == ""


def test_names_are_mended_wherever_commas_cut_them():
    table = table_with({"a": "1", "mass, g": "1", "x,y,z": "1"})
    parts = ("a", "X", "y", "z", "mass", "g", "mass")
    assert rejoined(table, parts) == ["a", "x,y,z", "mass, g", "mass"]


def test_counters_join_the_columns_that_were_excluded():
    table = table_with({name: list(ROWS) for name in ("id", "m", "n", "o")} | {"x": MIXED["x"]})
    choice = ColumnChoice(exclude=("m",), categorical=("o",))
    assert without_counters(table, choice).exclude == ("m", "n")
    assert heard(without_counters, table, choice, taken=[2]) == (choice, "")


@pytest.fixture
def schema():
    columns = {"y": "1.200.000 250.000 3", "x": "1 2 4", "c": "b 1 Yes"}
    return schema_of(columns, roles={"--target": 0})


def test_a_query_s_categories(schema):
    query = table_with({"c": "b new YES 1.0 NA - old", "x": "1 2 3 4 5 6 7"}, na=frozenset("-"))
    x, told = heard(schema.matrix, query)
    assert_array_equal(x[:, 1], [2, UNSEEN_LEVEL, 1, 0, nan, nan, UNSEEN_LEVEL])
    assert told.startswith("2 rows, such as new: 'c' holds a category that training never saw")
    assert said(schema.matrix, query, warn_of_unseen=False) == ""


def test_a_query_without_names_has_all_the_columns_or_just_the_features(schema):
    whole = table_with({"x1": "310.500", "x2": "7", "x3": "b"}, headed=False)
    features = table_with({"x1": "7.5", "x2": "b"}, headed=False)
    assert (schema.matrix(whole).tolist(), schema.matrix(features).tolist()) == (
        [[7, 2]],
        [[7.5, 2]],
    )
    assert (schema.column_of(whole, "y"), schema.column_of(features, "y")) == (0, None)
    assert schema.numbers(whole, 0).tolist() == [310_500]
    assert schema.numbers(table_with({"x1": "310.500"}, headed=False), 0).tolist() == [310.5]
    with pytest.raises(DensifyError, match="no header and 1 column, but the model needs 2"):
        schema.matrix(table_with({"x1": "7"}, headed=False))


def test_a_column_is_read_in_the_style_of_its_very_name():
    schema = schema_of({"P": "1.200.000 250.000", "p": "1.5 2.5"})
    query = table_with({"P": "310.500", "p": "310.500"})
    assert [schema.numbers(query, j)[0] for j in (0, 1)] == [310_500, 310.5]
    assert schema.numbers(query, 1, "P").tolist() == [310_500]


def test_a_long_blank_column_is_warned_of(schema):
    blank = table_with({"x": "_ " * 40, "c": "_ " + "b " * 39})
    assert said(schema.matrix, blank).splitlines() == [
        "40 rows, such as None: 'x' is blank throughout; the model needs it"
    ]
    assert said(schema.matrix, blank, warn_of_blank=False) == ""
    assert said(schema.matrix, blank.take(slice(3))) == ""


def test_units_in_a_query():
    plain, weights = schema_of({"x": "1 2"}), schema_of({"x": "1kg 2kg"})
    assert heard(weights.matrix, table_with({"x": "3"})) == ([[3]], "")
    assert said(schema_of({"x": "1% 2%"}).matrix, table_with({"x": "0 _"})) == ""
    with pytest.raises(DensifyError, match="in 'kg', but the model was fitted with no unit"):
        plain.matrix(table_with({"x": "0 " * 200 + "3kg"}))


def test_a_gap_within_a_list_is_located():
    schema = schema_of({"v": MIXED["v"]}, missing="error")
    with pytest.raises(DensifyError, match="row 2, column 'v': the value is missing"):
        schema.matrix(table_with({"v": ["[1, 2]", "[3, nan]", ""]}))
    assert schema.matrix(table_with({"v[1]": "5", "v[0]": "4"})).tolist() == [[4, 5]]
    with pytest.raises(DensifyError, match="each cell must be a list of 2 numbers"):
        schema.matrix(table_with({"v": ["[1, two]"]}))
