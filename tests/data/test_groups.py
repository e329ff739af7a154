"""Groups that one column or several name."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import densify
from densify._data.groups import NO_GROUP, Grouping, find_columns, members, read_groups
from densify._data.schema import ColumnChoice, choose_features
from densify._io.frames import as_table
from tests.data.tables import table_with


def table_of(**columns):
    return as_table(pd.DataFrame(columns))


def test_groups_are_the_sorted_combinations_that_occur():
    table = table_of(site=["s", "n", "s", "n", ""], shift=[10, 9, 10, 10, 9], x=np.arange(5.0))
    grouping, groups = read_groups(table, find_columns(table, "site, shift", "by"))
    assert grouping.keys == (("n", "9"), ("n", "10"), ("s", "10"))
    assert groups.tolist() == [2, 0, 2, 1, NO_GROUP]
    assert grouping.labels(groups)["shift"].tolist() == ["10", "9", "10", "10", ""]

    schema = choose_features(table, ColumnChoice(("x",)), {}, True)
    query = table_of(shift=["10.0", "9", "9", "9"], site=["s", "s", "n", "w"])
    assert grouping.numbers(query, schema).tolist() == [2, NO_GROUP, 0, NO_GROUP]


def test_a_name_with_a_comma_is_one_column():
    table = table_of(**{"a": [1], "b": [1], "a,b": [1], "town, county": [1]})
    assert find_columns(table, "a,b", "by") == (2,)
    assert find_columns(table, "town, county,a", "by") == (3, 0)


def test_subjects_of_two_columns_are_those_of_their_pairs(rng, cli):
    ward, bed = np.divmod(np.arange(120) // 4, 5)
    table = pd.DataFrame({"x": rng.normal(size=120), "y": rng.choice(["p", "q"], 120)})
    table.assign(ward=ward, bed=bed).to_csv("two.csv", index=False)
    table.assign(who=5 * ward + bed).to_csv("one.csv", index=False)
    expected = cli("classify one.csv -k 3 --group who").numbers("p_q")
    got = cli("classify two.csv -k 3 --group ward,bed")
    assert "30 groups" in got.err
    assert_allclose(got.numbers("p_q"), expected)
    model = densify.fit_classifier(pd.read_csv("two.csv"), "y", k=3, group=["ward", "bed"])
    assert_allclose(model.report("rows").p_q, expected)


def test_three_columns_group_as_tuples_do(rng):
    cells = {
        name: rng.choice(["", *"pqrs"[:size]], 80).tolist()
        for name, size in zip("abc", (2, 4, 3), strict=True)
    }
    rows = list(zip(*cells.values(), strict=True))
    keys = sorted({row for row in rows if all(row)})
    grouping, groups = read_groups(table_with(cells), [0, 1, 2])
    assert (list(grouping.keys), grouping.title) == (keys, "a,b,c")
    assert grouping.names[0] == ", ".join(keys[0])
    assert groups.tolist() == [keys.index(row) if all(row) else NO_GROUP for row in rows]
    assert [own.tolist() for own in members(groups, len(keys))] == [
        [number for number, row in enumerate(rows) if row == key] for key in keys
    ]


def test_some_of_the_groups_are_numbered_afresh():
    grouping, renumbered = Grouping(("a",), (("p",), ("q",), ("r",))).only(np.array([2, 0]))
    assert grouping == Grouping(("a",), (("r",), ("p",)))
    assert renumbered[[0, 1, 2, NO_GROUP]].tolist() == [1, NO_GROUP, 0, NO_GROUP]
    query = table_with({"a": "p q r _", "x": "1 2 4 8"})
    schema = choose_features(query, ColumnChoice(("x",)), {}, True)
    assert grouping.numbers(query, schema).tolist() == [1, NO_GROUP, 0, NO_GROUP]
    assert Grouping().numbers(query, schema).tolist() == [0] * 4


def test_the_only_group_lacks_the_rows_that_name_none():
    assert members(np.array([0, NO_GROUP, 0]), 1)[0].tolist() == [0, 2]


def test_na_is_a_group_unless_the_user_says_otherwise():
    assert read_groups(table_with({"a": "NA EU -"}, na=frozenset("-")), [0])[0].names == (
        "EU",
        "NA",
    )
