"""The points at which a density is scored, and the columns that come back."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from densify import _limits
from densify._data.results import Results
from densify._data.transforms import ColumnScale, Transform
from densify._models.densities import grids, scoring
from densify._models.densities.scoring import DensityScorer
from tests.data.tables import heard, table_with
from tests.models.densities.fits import data_of, model_of, refusal, spec_of

NAMES, PLANE = ("a", "b"), Transform.identity(2)
GLOBE = Transform(PLANE.axes, geo=True)
GROUPED = {"x": "0 2 10", "g": "a a b"}


@pytest.mark.parametrize(
    ("points", "transform", "message"),
    [
        ([(1, 2), (1,)], PLANE, "--at has 1 value for 2 columns: 'a', 'b'"),
        ([(1, 2, 3)], PLANE, "--at has 3 values for 2 columns: 'a', 'b'"),
        ([(0, 0), (100, 95)], GLOBE, "--at: 95 is no latitude"),
    ],
)
def test_faulty_points_are_refused(points, transform, message):
    assert refusal(grids.given_points, points, NAMES, transform).startswith(message)


@pytest.mark.parametrize(
    ("grid", "transform", "message"),
    [
        ([(0, 1, 2)] * 3, PLANE, "--grid has 3 axes for 2 columns: 'a', 'b'"),
        ([(0, 1, 2), (5, 4, 2)], PLANE, "--grid must have LO below HI, not 5:4"),
        ([(0, 100, 2)], GLOBE, "--grid: 100 is no latitude"),
        ([(-200, 0, 2), (0, 1, 2)], GLOBE, "--grid: -200 is no longitude"),
        ([(None, None, 11)], PLANE, "121 grid cells are past the limit of 99; lower --grid, or"),
    ],
)
def test_faulty_grids_are_refused(grid, transform, message, monkeypatch):
    monkeypatch.setattr(_limits, "GRID_CELLS", 99)
    assert refusal(grids.check_grid, grid, NAMES, transform).startswith(message)


def test_only_the_longitudes_of_a_grid_may_pass_90():
    grid = [(100, 170, 3), (None, None, 4)]
    assert grids.check_grid(grid, NAMES, GLOBE) == grid


@pytest.mark.parametrize(
    ("axis", "low", "high", "ticks"),
    [
        (ColumnScale(), -0.3, 0.1, [-0.3, -0.2, -0.1, 0, 0.1]),
        (ColumnScale(), -900.3, -0.3, [-900.3, -600.3, -300.3, -0.3]),
        (ColumnScale(), 1, 1 + 2**-49, [1, 1 + 2**-50, 1 + 2**-49]),
        (ColumnScale(), 0, 2.0**-99, [0, 2.0**-100, 2.0**-99]),
        (ColumnScale(log=True), 2, 32, [2, 4, 8, 16, 32]),
        (ColumnScale("clock"), 0, 100 / 3600, [s / 3600 for s in (0, 33, 67, 100)]),
        (ColumnScale("clock"), 0, 2**-8, [0, 2**-9, 2**-8]),
    ],
)
def test_ticks_are_rounded_unless_they_are_too_close(axis, low, high, ticks):
    assert grids._ticks(axis, low, high, len(ticks)).tolist() == ticks


@pytest.mark.parametrize(
    ("cells", "ends"), [(5, (7, 23)), (4, (6, 24)), (7, (6, 24)), (16, (0, 30)), (17, None)]
)
def test_a_grid_of_dates_is_centred_on_whole_days_if_it_has_room(cells, ends):
    model = model_of({"d": "1970-01-11 1970-01-21"}, "parzen:bandwidth=0.9")
    assert_allclose(grids.default_ends(model, 0, cells), ends or (7.3, 22.7))


def test_the_ends_of_a_log_grid_can_be_written():
    model = model_of({"x": "1 2"}, "parzen:bandwidth=900", log=True)
    assert_allclose(np.log(grids.default_ends(model, 0, 5)), [-700, 700])


def narrowed(ends, rows):
    return (
        f"warning: the grid of 'x' runs from {ends}, and leaves out {rows}; "
        "to choose its ends, use --grid LO:HI:N"
    )


TOO_COARSE = (
    "warning: the grid steps over the detail of 'x', so it misses much of the mass; "
    "use --grid 1004, or give its ends as LO:HI:N"
)


@pytest.mark.parametrize(
    ("weights", "options", "cells", "ends", "words"),
    [
        ("1 30 30 1", {}, 20, (997, 1007), narrowed("997 to 1007", "2 far rows")),
        ("90 1 1 1", {}, 20, (-3, 3), narrowed("-3 to 3", "3 far rows")),
        ("1 30 30 1", {}, 19, (-3, 2003), ""),
        ("1 30 30 1", {}, 1004, (-3, 2003), ""),
        ("1 30 30 1", {"period": 3000}, 20, (0, 3000), ""),
        ("1 4 4 1", {}, 20, (-3, 2003), TOO_COARSE),
        ("1 1 900 1", {"by": "g"}, 20, (-3, 2003), TOO_COARSE),
    ],
)
def test_a_default_grid_is_narrowed_to_nine_tenths_of_the_weight(
    weights, options, cells, ends, words
):
    table = {"y": "1 2 3 4", "x": "0 1000 1004 2000", "w": weights, "g": "a a b b"}
    model = model_of(table, columns=("y", "x"), weights="w", **options)
    found, said = heard(grids.default_ends, model, 1, cells)
    assert (found, said) == (pytest.approx(ends), words)


def test_a_narrowed_grid_keeps_within_the_bounds_and_is_given_in_the_units_of_the_data():
    table = {"x": np.exp([0, 1, 200]), "w": "30 30 1"}
    model = model_of(table, "parzen:bandwidth=1:bounds=1:", weights="w", log=True)
    ends, words = heard(grids.default_ends, model, 0, 20)
    assert_allclose(ends, [1, math.exp(4)])
    assert words == narrowed(f"1 to {math.exp(4):.6g}", "1 far row")


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (1064, narrowed("994 to 1070", "1 far row")),
        (1065, TOO_COARSE.replace("1004", "2255")),
    ],
)
def test_a_narrowed_grid_has_steps_of_two_bandwidths_and_margins_of_three(last, words):
    """20 points span 38 bandwidths, of which 32 are left for the rows."""
    table = {"x": [1000, last, 10_001], "w": "30 30 1"}
    model = model_of(table, "parzen:bandwidth=2", weights="w")
    assert heard(grids.default_ends, model, 0, 20)[1] == words


def test_a_grid_with_steps_of_two_bandwidths_is_kept_wherever_it_lies():
    model = model_of({"x": "1000 1064"}, "parzen:bandwidth=2")
    assert heard(grids.default_ends, model, 0, 20) == ((994, 1070), "")


def test_a_narrowed_grid_on_the_globe_runs_across_the_date_line():
    table = {"lon": "179.99 -179.99 -120", "lat": "-0.01 0.01 50", "w": "30 30 1"}
    model = model_of(table, weights="w", geo=True)
    for column, middle in enumerate([180, 0]):
        low, high = grids.default_ends(model, column, 20)
        assert (low % 360, high % 360) == pytest.approx(
            np.add(middle, [-0.04, 0.04]) % 360, abs=0.02
        )


def test_long_steps_are_kept_if_the_rows_are_spread_evenly_between_them():
    model = model_of({"x": np.linspace(0, 100, 400)})
    assert heard(grids.default_ends, model, 0, 25) == (pytest.approx((-3, 103)), "")


def test_errors_of_mass_cancel_only_at_the_same_point():
    offsets, shares = np.array([0.5, 2, 8]), np.array([0.2, 0.3, 0.5])
    errors = shares * (
        5 * (norm.pdf([0.5, 2, 3], scale=0.8) + norm.pdf([4.5, 3, 2], scale=0.8)) - 1
    )
    expected = abs(errors[0] + errors[1]) + abs(errors[2])
    assert grids._mass_misplaced(offsets, shares, 5, 0.8) == pytest.approx(expected)


def test_the_fullest_run_includes_both_of_its_ends():
    values, shares = np.array([0, 1, 2, 5, 7, 20]), np.array([1, 1, 1, 2, 2, 3])
    assert grids._fullest_run(values, shares, 2) == (3, 4)


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ({"cdf": True}, "density log_density cdf"),
        ({"band": 0.9}, "density log_density density_low density_high"),
        (
            {"cdf": True, "band": 0.9},
            "density log_density cdf density_low density_high cdf_low cdf_high",
        ),
        ({"clusters": True}, "cluster"),
    ],
)
def test_each_request_adds_its_columns(asked, names):
    scorer = DensityScorer(model_of(GROUPED, by="g"), **asked)
    first, second = scoring.score_points(scorer, np.c_[[1.0]])
    assert first.names == ("g", "x", *names.split())
    assert [*first["g"], *second["g"]] == ["a", "b"]


def test_a_band_is_infinite_on_the_point_mass_and_holds_the_estimate_elsewhere(rng):
    model = model_of({"x": np.r_[0, 0, rng.normal(size=60)]}, "parzen:bandwidth=0.3", point_mass=0)
    (found,) = scoring.score_points(DensityScorer(model, cdf=True, band=0.9), np.c_[[0, 0.5]])
    assert (found["density_low"][0], found["density_high"][0]) == (np.inf, np.inf)
    for name in ("density", "cdf"):
        assert found[f"{name}_low"][1] < found[name][1] < found[f"{name}_high"][1] < 1


@pytest.mark.parametrize(("x", "kind", "clusters"), [(9, "i", [1, 2]), (np.nan, "f", [1, np.nan])])
def test_clusters_are_integers_unless_a_row_has_none(x, kind, clusters):
    scorer = DensityScorer(model_of({"x": np.repeat([0, 10], [60, 30])}), clusters=True)
    found = scoring.score_table(scorer, table_with({"x": [0.5, x]}))["cluster"]
    assert found.dtype.kind == kind
    assert_array_equal(found, clusters)


def test_a_group_that_was_not_fitted_is_warned_of_but_a_blank_one_is_not():
    query = table_with({"x": "1 1 _ 9 1 1", "g": "_ z a b y a"})
    found, words = heard(scoring.score_table, DensityScorer(model_of(GROUPED, by="g")), query)
    assert_allclose(found["density"], norm.pdf([np.nan, np.nan, np.nan, 1, np.nan, 1]))
    assert words.splitlines()[-1] == "2 rows, such as z: 'g' names a group with no density"


def test_a_query_with_only_some_of_the_group_columns_is_refused():
    scorer = DensityScorer(model_of(GROUPED | {"h": "p p q"}, by="g,h"))
    assert "'h'" in refusal(scoring.score_table, scorer, table_with({"x": "1", "g": "a"}))


@pytest.mark.parametrize(("count", "rows"), [(2, [4, 1]), (9, [4, 1, 5, 3])])
def test_the_least_likely_rows_of_all_batches_keep_their_order_in_a_tie(count, rows):
    table = Results.of({"row": [1, 2, 3, 4, 5], "log_density": [-2, np.nan, 0, -np.inf, -2]})
    batches = [table.take(slice(2)), table.take(slice(2, 4)), table.take(slice(4, 5))]
    assert scoring.least_likely(batches, count)["row"].tolist() == rows


def left_out(cells, spec):
    data = data_of(cells, by="g")
    model = data.fit(spec_of(spec))
    rows = data.own_rows(model, Results.of({"x": data.x[:, 0]}), leave_out=True)
    (found,) = scoring.score_rows(DensityScorer(model), rows)
    return found


def test_a_group_needs_more_than_k_rows_to_leave_one_out():
    cells = {"x": "50 0 1 0 1 3", "g": "a b b c c c"}
    found, words = heard(left_out, cells, "knn-density:k=2")
    assert_allclose(found["radius"], [np.nan, np.nan, np.nan, 3, 2, 3])
    last = words.splitlines()[-1]
    assert last == "warning: g 'b': too few rows to leave one out, so the results are empty"


@pytest.mark.parametrize(
    ("groups", "k", "message"),
    [
        ("a b c d", 1, "--loo needs at least two rows"),
        ("a a b b", 2, "g 'a': leaving a row out leaves 1, too few for k = 2; lower -k"),
    ],
)
def test_leaving_out_is_refused_if_every_group_is_too_small(groups, k, message):
    assert refusal(left_out, {"x": "0 1 5 7", "g": groups}, f"knn-density:k={k}") == message


def test_many_tied_rows_keep_their_order():
    table = Results.of({"row": np.arange(300), "log_density": np.arange(300) % 3 / 2})
    assert_array_equal(scoring.least_likely([table], 100)["row"], np.arange(0, 300, 3))
