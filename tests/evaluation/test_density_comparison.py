"""Which densities are compared, on which rows, and what is noted of each."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from densify import DensifyError
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.transforms import TransformChoice
from densify._evaluation import density_comparison
from densify._evaluation.comparison import ComparisonChoice, Entry
from densify._evaluation.density_comparison import compare_densities
from densify._evaluation.plan import Plan
from densify._feedback import collected_warnings
from densify._io.frames import as_table
from densify._models.densities.fitting import density_data
from densify._models.densities.model import DENSITIES
from densify._options.settings import expand_specs
from tests.reference import log_parzen

NAN = np.nan
NARROW, WIDE = "parzen:bandwidth=0.5", "parzen:bandwidth=3"
RULES = [f"parzen:bandwidth={rule}" for rule in ("auto", "scott", "silverman", "lscv", "mlcv")]
ADAPTIVE = "parzen:adaptive=true"


def table_of(**columns):
    return as_table(pd.DataFrame(columns))


def compared(table, models, query=None, folds=2, kinds=None, **roles):
    roles = RoleChoice(**roles)
    data = density_data(table, ColumnChoice(), roles, TransformChoice(**kinds or {}))
    specs, plan = expand_specs(DENSITIES, models), Plan(folds, test_table=query)
    return compare_densities(table, data, specs, plan, roles, ComparisonChoice(per_fold=True))


@pytest.mark.parametrize(
    ("columns", "options", "others"),
    [
        ("x", {}, ["parzen:bandwidth=sj", ADAPTIVE, "knn-density"]),
        ("xy", {}, ["parzen:covariance=full", ADAPTIVE, "knn-density"]),
        ("xn", {"counts": "n"}, ["parzen:bandwidth=sj", ADAPTIVE, "knn-density"]),
        ("xn", {"weights": "n"}, ["parzen:bandwidth=sj", ADAPTIVE]),
        ("x", {"kinds": {"point_mass": 1}}, ["parzen:bandwidth=sj", ADAPTIVE]),
        ("xy", {"kinds": {"period": {"y": 10}}}, ["parzen:covariance=full", ADAPTIVE]),
        ("xy", {"kinds": {"geo": ("x", "y")}}, [ADAPTIVE]),
    ],
)
def test_the_default_models_are_those_that_suit_the_table(columns, options, others, monkeypatch):
    def list_only(work, specs, folding, loud):
        assert not loud
        return [Entry(spec.text, spec, []) for spec in specs]

    monkeypatch.setattr(density_comparison, "run_models", list_only)
    values = {"x": [1, 2.5, 4.5, 8], "y": [3.5, 1, 7, 2], "n": [1, 2, 1, 3]}
    found = compared(table_of(**{name: values[name] for name in columns}), [], **options)
    assert list(found.ranking["model"]) == RULES + others
    assert list(found.ranking["note"]) == [""] * len(found.ranking)
    assert (found.winner, found.specs, found.held_out) == (None, {}, "")


def test_bounds_refuse_only_the_spec_that_has_them_and_name_the_row():
    table, tight = table_of(x=[1, 2.5, 4.5, 8]), f"{NARROW}:bounds=0:5"
    with collected_warnings() as warnings:
        found = compared(table, [tight, f"{NARROW}:bounds=0:9"])
    note = f"failed: {table.place(3, 0)}: 8 is outside bounds=; widen them, or drop the row"
    assert list(found.ranking["note"]) == ["", note]
    assert warnings == [f"{tight}: {note}"]
    assert found.winner.text == f"{NARROW}:bounds=0:9"


def test_a_named_models_warning_is_passed_on(monkeypatch):
    told = []
    monkeypatch.setattr(
        density_comparison,
        "run_models",
        lambda *_, loud: told.append(loud) or [Entry("", None, [])],
    )
    compared(table_of(x=[1, 2.5, 4.5, 8]), [NARROW])
    assert told == [True]


def test_the_truth_ranks_the_models_but_the_error_is_the_likelihoods(rng):
    """The truth is that of the wide kernels, although the narrow ones fit the rows better."""
    x = rng.normal(size=(12, 1))
    logs = {h: log_parzen(x, x, h, left_out=np.arange(12)) for h in (0.5, 3)}
    truth = np.exp(logs[3])
    found = compared(table_of(x=x[:, 0], p=truth), [NARROW, WIDE], folds="loo", truth="p")
    assert (found.metric, found.measured, found.winner.text) == ("rmse", "log_likelihood", WIDE)
    assert found.ranking.names == ("model", "n", "log_likelihood", "se", "rmse", "note")
    errors = [logs[h].std(ddof=1) * np.sqrt(1 / 12 + 1 / 11) for h in (3, 0.5)]
    assert_allclose(found.ranking["se"], errors)
    assert_allclose(np.column_stack(found.truth), np.c_[x, truth])

    blind = compared(table_of(x=x[:, 0]), [WIDE, NARROW], folds="loo")
    assert (blind.metric, blind.winner.text, blind.truth) == ("log_likelihood", NARROW, None)
    assert_array_equal(blind.ranking["rmse"], [NAN, NAN])
    assert (blind.close, blind.held_out) == (None, "12 rows")


def test_a_query_has_its_own_truth_and_its_rows_without_a_value_or_a_weight_are_skipped():
    table = table_of(x=[0.5, 2.5], w=[1, 3], p=[9, 9])
    query = table_of(p=[-1, 0, -1, 0.25], w=[1, 1, 0, 4], x=[NAN, 1, 7, 2])
    found = compared(table, [NARROW], query, weights="w", truth="p")
    density = stats.norm([[0.5], [2.5]], 0.5).pdf([1, 2]).T @ [0.25, 0.75]
    expected = [2, np.log(density) @ [0.2, 0.8], np.sqrt((density - [0, 0.25]) ** 2 @ [0.2, 0.8])]
    assert_allclose([found.ranking[name][0] for name in ("n", "log_likelihood", "rmse")], expected)
    assert_array_equal(np.column_stack(found.truth), [[1, 0], [2, 0.25]])


@pytest.mark.parametrize("bad", [-0.1, NAN])
def test_the_first_scored_row_whose_truth_is_no_density_is_named(bad):
    table = table_of(x=[NAN, 1, 2.5, 4.5, 8], p=[-1, 0.1, bad, 0.1, -1])
    with pytest.raises(DensifyError) as error:
        compared(table, [NARROW], truth="p")
    assert str(error.value) == f"{table.place(2, 1)}: truth= must be a density"


def test_rows_on_a_point_mass_are_fitted_but_not_scored_even_if_they_fill_a_fold():
    x, truth = np.array([0, 1.5, 0, 2, 3.5]), np.array([9, 0.1, 9, 0.2, 0.3])
    options = {"folds": "loo", "kinds": {"point_mass": 0}, "truth": "p"}
    found = compared(table_of(x=x, p=truth), [NARROW], **options)
    smooth = x[x > 0, None]
    logs = log_parzen(smooth, smooth, 0.5, left_out=np.arange(3)) + np.log(2 / 4)
    expected = [3, logs.mean(), np.sqrt(np.mean((np.exp(logs) - truth[x > 0]) ** 2))]
    assert_allclose([found.ranking[name][0] for name in ("n", "log_likelihood", "rmse")], expected)
    assert_allclose(found.ranking["se"], logs.std(ddof=1) * np.sqrt(1 / 3 + 1 / 4))


def test_one_row_outside_every_kernel_in_one_fold_is_noted():
    found = compared(
        table_of(x=[0.1, 0.2, 0.4, 50]), ["parzen:kernel=tophat:bandwidth=1", WIDE], folds="loo"
    )
    assert list(found.ranking["note"]) == ["", "some held-out rows lie outside every kernel"]
    assert np.isinf(found.per_fold["log_likelihood"]).sum() == 1


def test_neighbours_win_only_against_a_truth_and_keep_the_note_of_a_failure():
    x = [1, 2.5, 4.5, 8, 9.5, 12]
    assert compared(table_of(x=x), ["knn-density:k=2"]).winner is None
    found = compared(table_of(x=x, p=[0.1] * 6), ["knn-density:k=2"], truth="p")
    assert found.winner.text == "knn-density:k=2"
    with collected_warnings():
        (note,) = compared(table_of(x=x), ["knn-density:k=50"]).ranking["note"]
    assert note.startswith("failed: ")
