import io

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import densify
from densify._io.frames import as_table
from densify._models.rows import neighbours
from tests.data.tables import heard, table_with

LINE = "name,x\n007,0\nb,1\nc,3\nd,7\n"


def assert_lists(found, distances, k):
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    assert list(found) == ["row", "rank", "neighbour", "distance"]
    assert found.row.tolist() == np.repeat(np.arange(1, len(order) + 1), k).tolist()
    assert found["rank"].tolist() == list(range(1, k + 1)) * len(order)
    assert found.neighbour.tolist() == (order.ravel() + 1).tolist()
    assert found.distance.tolist() == pytest.approx(np.take_along_axis(distances, order, 1).ravel())


@pytest.mark.parametrize(
    ("distance", "scale", "metric"),
    [
        ("euclidean", "none", "euclidean"),
        ("manhattan", "none", "cityblock"),
        ("chebyshev", "none", "chebyshev"),
        ("cosine", None, "cosine"),
        ("euclidean", "whiten", "mahalanobis"),
    ],
)
def test_each_distance_agrees_with_scipy(cli, rng, monkeypatch, distance, scale, metric):
    monkeypatch.setattr(neighbours, "LISTED_AT_ONCE", 50)
    x = 1 + rng.normal(size=(40, 3)) @ rng.normal(size=(3, 3))
    more = {"VI": np.linalg.inv(np.cov(x.T))} if scale == "whiten" else {}
    distances = cdist(x, x, metric, **more) + np.diag(np.full(40, np.inf))
    assert_lists(densify.neighbours(x, 3, distance=distance, scale=scale), distances, 3)
    flags = f"-k 3 --distance {distance}" + (f" --scale {scale}" if scale else "")
    result = cli(
        f"neighbors t.csv {flags}", t=pd.DataFrame(x, columns=list("abc")).to_csv(index=False)
    )
    assert_lists(pd.read_csv(io.StringIO(result.out)), distances, 3)


def test_by_default_numbers_are_standardised_and_categories_are_one_hot(rng):
    table = pd.DataFrame({"a": 100 * rng.normal(size=50), "b": rng.choice(list("xyz"), 50)})
    points = np.column_stack([table.a / table.a.std(ddof=0), pd.get_dummies(table.b)])
    query = table[["b", "a"]][:7]
    assert_lists(densify.neighbours(table, query=query), cdist(points[:7], points), 5)


def test_a_column_of_vectors_counts_as_its_numbers(rng):
    x = rng.normal(size=(30, 8))
    found = densify.neighbours(pd.DataFrame({"v": list(x)}), 2, distance="cosine")
    assert_lists(found, cdist(x, x, "cosine") + np.diag(np.full(30, np.inf)), 2)


def test_identifiers_name_the_rows_as_typed_and_are_not_measured(cli):
    result = cli("neighbours t.csv --id name -k 1 --scale none", t=LINE)
    assert result.out == "row,rank,neighbour,distance\n007,1,b,1\nb,1,007,1\nc,1,b,2\nd,1,c,4\n"


def test_a_query_is_named_if_it_has_the_identifiers_and_else_is_numbered(cli):
    command = "neighbours t.csv --id name -k 1 --scale none --query q.csv"
    assert cli(command, t=LINE, q="x,name\n6,01\n").out.endswith("\n01,1,d,1\n")
    assert cli(command, q="x\n6\n0\n").out.endswith("\n1,1,d,1\n2,1,007,0\n")


def test_the_numbers_of_a_streamed_query_run_on():
    table = as_table(np.array([0.0, 1, 3]))
    choice = neighbours.NeighbourChoice(k=1)
    model = neighbours.fit_neighbour_table(table, neighbours.ColumnChoice(), choice, True)
    batches = model.of_queries([table, table.take(slice(0)), table])
    assert [batch["row"].tolist() for batch in batches] == [[1, 2, 3], [], [4, 5, 6]]


def test_dropped_rows_keep_their_numbers(cli):
    result = cli("neighbours t.csv -k 1 --missing drop", t="x,y\n0,0\n,5\n1,1\n9,9\n")
    assert (result.column("row"), result.column("neighbour")) == (["1", "3", "4"], ["3", "1", "3"])
    assert "in 1 row, a value is missing" in result.err


def test_a_twin_is_a_neighbour_and_a_tiny_table_lists_what_it_has(cli):
    result = cli("neighbours t.csv", t="x\n2\n2\n5\n")
    assert result.column("neighbour") == ["2", "3", "1", "3", "1", "2"]
    assert "only 2 rows can be listed" in result.err


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("", "x,y\n1,2\n", "1 usable row, so no neighbours"),
        ("", "x,y\n1,a\n1,a\n", "no column of t.csv varies"),
        ("--id nom", LINE, "no column 'nom' for --id"),
        ("--distance cosine --scale standard", LINE, "leave out --scale"),
    ],
)
def test_errors_name_the_cause(cli, flags, text, message):
    result = cli(f"neighbours t.csv {flags}", t=text)
    assert result.status != 0
    assert message in result.err


def fitted(columns, for_queries, chosen=None, **choice):
    table, choice = table_with(columns), neighbours.NeighbourChoice(**choice)
    chosen = chosen or neighbours.ColumnChoice()
    return heard(neighbours.fit_neighbour_table, table, chosen, choice, for_queries)


@pytest.mark.parametrize(
    ("k", "for_queries", "listed", "words"),
    [
        (2, False, 2, ""),
        (3, True, 3, ""),
        (3, False, 2, "notice: only 2 rows can be listed for each, not 3"),
        (9, True, 3, "notice: only 3 rows can be listed for each, not 9"),
    ],
)
def test_a_query_has_one_more_row_to_choose_from(k, for_queries, listed, words):
    model, said = fitted({"x": "0 1 5"}, for_queries, k=k)
    assert (model.k, said) == (listed, words)


def test_two_rows_that_differ_in_one_column_are_enough():
    model, _ = fitted({"x": "1 4", "y": "2 2"}, False, distance="cosine", scale="none")
    (found,) = model.of_own_rows()
    assert found["neighbour"].tolist() == [2, 1]


def test_dropped_rows_of_a_query_are_counted_and_keep_their_numbers():
    model, _ = fitted({"x": "0 1 5"}, True, neighbours.ColumnChoice(missing="drop"), k=1)
    found, said = heard(list, model.of_queries([table_with({"x": "_ 4 0"})] * 3))
    assert [batch["row"].tolist() for batch in found] == [[2, 3], [5, 6], [8, 9]]
    assert found[2]["neighbour"].tolist() == [3, 1]
    assert said.splitlines() == [f"1 rows, such as None: {neighbours.DROPPED}"] * 3


def test_numeric_identifiers_are_exact_and_are_left_out_beside_excluded_columns():
    columns = {"tag": [0.125, 9.5, 0.25], "x": "0 1 5", "z": "0 90 1"}
    chosen = neighbours.ColumnChoice(exclude=("z",))
    model, _ = fitted(columns, False, chosen, k=1, id="tag")
    assert (list(model.schema.names), model.names.exact) == (["x"], True)
