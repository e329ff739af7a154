"""How a caller's rows, targets and roles are joined into a table, and a query matched to a fit."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify
from densify._api.base import query_table
from densify._api.inputs import ROLES, TargetTable, column_choice, with_roles
from densify._core import workers
from densify._data.preparation import RoleChoice
from densify._io.frames import as_table
from densify._options.catalogue.general import CATEGORICAL

FRAME = pd.DataFrame({"a": [1, 2, 4], "b": [7, 5, 6], "c": [3, 3, 8]})
LABELS = ["p", "q", "q"]


def joined(x, y):
    return TargetTable.of(x, y, dict.fromkeys(ROLES))


@pytest.mark.parametrize(
    ("x", "y", "names", "target"),
    [
        (FRAME, "B", "a b c", "b"),
        (FRAME, LABELS, "a b c y", "y"),
        (FRAME, pd.Series(LABELS, name="kind"), "a b c kind", "kind"),
        (FRAME, pd.Series(LABELS, name=""), "a b c y", "y"),
        (FRAME, pd.Series(LABELS, name=0), "a b c 0", "0"),
        (FRAME.rename(columns={"c": "y"}), LABELS, "a b y y_", "y_"),
        (FRAME.a.to_numpy(), FRAME.a.rename("x1"), "x1 x1_", "x1_"),
    ],
)
def test_the_target_keeps_its_name_unless_that_is_taken(x, y, names, target):
    own = joined(x, y)
    assert (" ".join(own.table.names), own.target) == (names, target)


def test_a_target_made_from_a_column_that_x_still_holds_is_refused():
    with pytest.raises(densify.DensifyError, match="x still holds the target 'b'; drop that"):
        joined(FRAME, FRAME.b > 5)


@pytest.mark.parametrize(
    ("group", "name"),
    [
        ("a", "a"),
        (["a", "b"], "a,b"),
        (("b",), "b"),
        (FRAME.b, "b"),
        (FRAME.b + 1, "group"),
        (FRAME.b.rename("other"), "group"),
        (["a", "b", "a"], "group"),  # a label for each row
    ],
)
def test_a_role_names_columns_of_the_table_or_becomes_one(group, name):
    table, roles = with_roles(as_table(FRAME), {"group": group, "weights": None})
    assert roles == RoleChoice(group=name)
    assert table.names[3:] == (("group",) if name == "group" else ())


def test_a_short_list_names_columns_only_if_all_of_it_does():
    with pytest.raises(densify.DensifyError, match="x has 3 rows, but group has 2"):
        with_roles(as_table(FRAME), {"group": ["a", "z"]})


def test_columns_that_any_table_types_as_categories_join_those_that_are_named():
    tables = [FRAME.astype({name: "category"}) for name in "bc"]
    assert column_choice([CATEGORICAL], {"categorical": "a"}, *tables).categorical == (*"abc",)


@pytest.mark.parametrize(
    ("fitted", "query", "names", "headed"),
    [
        (FRAME[["a", "b"]], FRAME[["b", "a"]], "b a", True),
        (FRAME[["a", "b"]], np.eye(2), "a b", True),
        (FRAME[["a", "b"]], np.eye(3), "x1 x2 x3", False),
        (np.eye(2), FRAME[["b", "a"]], "x1 x2", True),
        (np.eye(2), FRAME, "a b c", False),
        (np.eye(2), FRAME.set_axis(["id", "x2", "x1"], axis=1), "id x2 x1", True),
        (pd.DataFrame({"x1": [1, 2]}), FRAME[["c"]], "x1", True),
    ],
)
def test_a_query_is_matched_by_name_only_if_both_sides_have_names(fitted, query, names, headed):
    table = query_table(densify.fit_parzen(fitted, bandwidth=1)._model.schema, query)
    assert (" ".join(table.names), table.origin.headed) == (names, headed)


def test_a_frame_as_wide_as_the_fitted_array_may_hold_an_excluded_column_or_the_labels():
    x = FRAME[["a", "b"]].to_numpy()
    model = densify.fit_classifier(x, LABELS, k=1, exclude="x1")
    assert model.predict(FRAME[["a", "b"]]).tolist() == LABELS
    assert model.report("metrics", pd.DataFrame({"x2": FRAME.b, "y": LABELS})).errors[0] == 0


def test_an_array_of_any_other_width_is_refused():
    model = densify.fit_classifier(FRAME.to_numpy(), LABELS, k=1, exclude="x2")
    with pytest.raises(densify.DensifyError, match="5 columns"):
        model.predict(np.eye(5))


def test_a_saved_model_reads_a_frame_with_the_markers_of_missing_values_of_its_fit(cli):
    assert cli("parzen t.csv -b 1 --na gone --save m.npz", t="a\n0\ngone\n").status == 0
    densities = densify.load("m.npz").density(pd.DataFrame({"a": ["0", "gone"]}))
    assert_allclose(densities, [(2 * np.pi) ** -0.5, np.nan])


ROWS = pd.DataFrame({"a": np.arange(24.0) % 7, "b": np.arange(24.0) % 5, "y": np.arange(24) % 2})


@pytest.mark.parametrize(
    "call",
    [
        lambda jobs: densify.fit_parzen(ROWS, bandwidth=1, jobs=jobs).density(ROWS),
        lambda jobs: densify.fit_knn_density(ROWS.a, k=9, jobs=jobs).leave_one_out(),
        lambda jobs: densify.fit_parzen(ROWS.a, bandwidth=1, jobs=jobs).quantile(0.5),
        lambda jobs: densify.fit_classifier(ROWS, "y", model="lda", jobs=jobs).predict(ROWS),
        lambda jobs: densify.fit_classifier(ROWS, "y", model="lda", jobs=jobs).summary(),
        lambda jobs: densify.fit_classifier(ROWS, "y", model="lda", jobs=jobs).explain(ROWS),
        lambda jobs: densify.fit_regressor(ROWS, "a", model="linear", jobs=jobs).predict(ROWS),
        lambda jobs: densify.fit_regressor(ROWS, "a", model="linear", jobs=jobs).summary(),
        lambda jobs: densify.fit_regressor(ROWS, "a", model="linear", jobs=jobs).explain(ROWS),
        lambda jobs: densify.fit_outliers(ROWS, rate=0.5, jobs=jobs).score(ROWS),
        lambda jobs: densify.compare(ROWS, "y", models="lda", jobs=jobs),
        lambda jobs: densify.drift(ROWS, ROWS, columns="a", jobs=jobs),
        lambda jobs: densify.impute(ROWS, jobs=jobs),
        lambda jobs: densify.synthesize(ROWS, columns="a", jobs=jobs),
        lambda jobs: densify.neighbours(ROWS, jobs=jobs),
    ],
)
def test_jobs_limits_the_threads_of_the_fit_and_of_what_is_asked_of_it(call, monkeypatch):
    limit = Mock(wraps=workers._jobs)
    monkeypatch.setattr(workers, "_jobs", limit)
    monkeypatch.setattr(workers, "usable_cores", lambda: 1)
    call(3)
    assert {own.args for own in limit.set.call_args_list} == {(3,)}
    with pytest.raises(densify.DensifyError, match="jobs="):
        call(-2)
