"""Which rows of another table are scored, and with which of the training table's roles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify import DensifyError
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.supervised import numeric_rows
from densify._evaluation.queries import QueryReader, QueryTest, role_columns
from densify._evaluation.regression import Regression
from densify._feedback import Recorder, collected_warnings, listening
from densify._io.frames import as_table
from densify._models.registry import REGRESSORS
from densify._options.settings import make_spec
from densify._reports.regressors import NumberColumns

NAN = np.nan


def table_of(**columns):
    return as_table(pd.DataFrame(columns))


def line(missing="impute"):
    """The model y = 2x."""
    table = table_of(x=[0, 1.5, 2, 4], y=[0, 3, 4, 8])
    data = numeric_rows(table, "y", ColumnChoice(missing=missing))
    return Regression(0.9).fit(data, make_spec(REGRESSORS, "linear"))


def test_only_weights_counts_and_groups_are_looked_for_and_each_needs_all_its_columns():
    table = table_of(**{name: [1] for name in ("x", "n", "a", "b", "c,d", "w", "t")})
    schema = line().schema

    def found(**roles):
        with listening(recorder := Recorder()):
            columns = role_columns(table, schema, RoleChoice(**roles))
        return columns, [remark.message for remark in recorder.remarks]

    every = {"weights": (5,), "counts": (1,), "group": (3, 2)}
    assert found(weights="w", counts="n", group="b, a", by="a", truth="t") == (every, [])
    assert found(weights="c,d", time="gone") == ({"weights": (4,)}, [])
    notice = f"{table.origin.name} has no 'a,gone', so group= is for the fit alone"
    assert found(counts="n", group="a,gone") == ({"counts": (1,)}, [notice])


def test_a_row_without_its_features_its_target_or_any_weight_is_not_scored():
    reader = QueryReader(line("drop").schema, "y", (), RoleChoice(weights="w", group="g"))
    table = table_of(
        x=[1, NAN, 3, 4, 5, 6], y=[7, 7, NAN, 7, 8, 9], w=[2, 1, 1, 0, 3, 5], g=[*"pppqqp"]
    )
    query = reader.read(table, need_targets=True)
    assert_array_equal(query.targets.values, [7, NAN, NAN, NAN, 8, 9])
    scored = query.scored()
    assert_array_equal([scored.x[:, 0], scored.targets.values], [[1, 5, 6], [7, 8, 9]])
    assert_array_equal([scored.rows.weights.relative, scored.rows.groups], [[2, 3, 5], [0, 1, 0]])


def test_a_query_without_targets_needs_no_roles_and_cannot_be_scored():
    reader = QueryReader(line().schema, "y", (), RoleChoice(weights="w"), roles_required=True)
    query = reader.read(table_of(x=[1, 2]), need_targets=False)
    assert (query.rows.weights.size, query.targets.present.any()) == (2, False)
    with pytest.raises(DensifyError, match="no column 'y', so nothing can be scored"):
        reader.read(table_of(x=[1, 2]), need_targets=True)


@pytest.mark.parametrize(
    "ask", [lambda test: test.outcome, lambda test: list(test.rows(NumberColumns()))]
)
def test_a_far_row_is_warned_of_whether_it_is_scored_or_written(ask):
    test = QueryTest(Regression(0.9), line(), [table_of(x=[1, 400], y=[2, 3])])
    with collected_warnings() as warnings:
        ask(test)
    assert [own.startswith("in 1 row, 'x' is far outside") for own in warnings] == [True]


@pytest.mark.parametrize("report", ["outcome", "importance"])
def test_scores_need_a_column_of_targets(report):
    test = QueryTest(Regression(0.9), line(), [table_of(x=[1, 2])])
    with pytest.raises(DensifyError, match="no column 'y'"):
        getattr(test, report)()


def test_the_outcome_joins_the_batches_and_needs_no_groups():
    batches = [table_of(x=[1, 2], y=[3, NAN], w=[2, 9]), table_of(x=[3], y=[5], w=[6])]
    test = QueryTest(Regression(0.9), line(), batches, RoleChoice(weights="w", group="g"), True)
    assert_allclose([test.outcome.actual, test.outcome.predicted], [[3, 5], [2, 6]])
    assert_allclose(test.outcome.mass, [0.5, 1.5])
    assert test.ranking_outcome is test.outcome


def test_importance_reads_every_batch_and_its_error_counts_groups():
    """With no residual, a row's loss rises by 4 (x − x′)², where x′ is any row's value."""
    x = np.array([0, 0.5, 1, 2, 3.5, 4])
    frame = pd.DataFrame({"x": x, "y": 2 * x, "g": [*"pqqqrp"]})

    def importance(seed):
        batches = [as_table(frame[:2]), as_table(frame[2:])]
        test = QueryTest(Regression(0.9), line(), batches, RoleChoice(group="g"), seed=seed)
        return test.importance()

    rises = 4 * np.mean((x[:, None] - x) ** 2, axis=1)
    by_group = np.bincount([0, 1, 1, 1, 2, 0], rises - rises.mean()) * 3 / 6
    found = importance(0)
    assert_allclose(found["importance"], rises.mean(), rtol=0.15)
    assert_allclose(found["se"], by_group.std(ddof=1) / np.sqrt(3), rtol=0.2)
    assert importance(0)["se"] == found["se"] != importance(1)["se"]


def test_rows_that_are_dropped_or_have_no_weight_are_left_out_of_the_totals():
    table = table_of(x=[NAN, 1, 2, 3], y=[5, 3, 9, 9], w=[7, 2, 0, 3])
    test = QueryTest(Regression(0.9), line("drop"), [table], RoleChoice(weights="w"))
    ((written, totals),) = test.rows(NumberColumns())
    assert_allclose(written["predicted"], [NAN, 2, 4, 6])
    assert_array_equal(written["cdf"], [NAN, 1, 1, 1])
    assert (totals.rows, totals.weight, totals.squared_error) == pytest.approx((2, 5, 2 + 3 * 9))
