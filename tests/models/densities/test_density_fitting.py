"""From a table to a density model, and what the model says of itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from densify._core.densities.base import TooLittleData
from densify._core.sums.sources import NO_ROW
from densify._data.groups import NO_GROUP
from densify._errors import OptionError
from densify._feedback import warn
from densify._models.densities import fitting
from densify._models.densities.model import PointMass, describe, naming_group, no_mass
from tests.data.tables import heard, said, table_with
from tests.models.densities.fits import UNIT, data_of, model_of, refusal, spec_of

GEO = {"lon": "10 11 13", "lat": "50 52 51", "z": "1 5 2"}
KERNEL = "gaussian kernel, bandwidth 1 (given)"


def test_dropped_rows_are_counted_and_a_group_with_no_weight_is_none():
    cells = {"x": "1 _ 3 4 _ 6", "g": "a a b c c c", "w": "1 1 0 0 1 2"}
    data, words = heard(data_of, cells, by="g", weights="w")
    assert words == "notice: dropped 2 rows with missing values"
    assert list(data.grouping.names) == ["a", "c"]
    assert data.groups.tolist() == [0, *[NO_GROUP] * 4, 1]
    assert data.named_groups.tolist() == [0, NO_GROUP, NO_GROUP, 1, NO_GROUP, 1]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (
            {"x": "1 _", "y": "_ 2"},
            {},
            "t.csv has no rows to fit: each has a missing value; see --missing",
        ),
        (
            {"x": "1 _ _", "w": "0 2 3"},
            {"weights": "w"},
            "t.csv has no rows to fit: each has a missing value or no weight; see --missing",
        ),
        (
            GEO,
            {"geo": ("lon", "lat"), "columns": ("lon", "z")},
            "--geo cannot be used with --columns: it names the two columns",
        ),
        (
            {"x": "0 0"},
            {"point_mass": 0},
            "every row is on --point-mass, so none is left to smooth",
        ),
        (
            {"x": "0 1 1"},
            {"point_mass": 1, "log": True},
            "0 has no logarithm; drop the row, or leave the column out of --log",
        ),
        (
            {"x": "1 2"},
            {"spec": f"{UNIT}:bounds=0:", "period": 3},
            "'x' wraps around, so it can have no --bounds; leave them out",
        ),
        (
            {"x": "1 2", "y": "1 2"},
            {"spec": f"{UNIT}:bounds=:9", "period": {"y": 3}},
            "'y' wraps around, so it can have no --bounds; leave both of its ends empty",
        ),
        (
            {"d": "2024-01-01 2024-01-03"},
            {"spec": f"{UNIT}:bounds=2024-01-01:2024-01-01"},
            "--bounds must have LO below HI for 'd'",
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused(cells, options, message):
    assert refusal(model_of, cells, **options).endswith(message)


def test_positions_are_in_the_order_of_geo_whatever_that_of_the_columns():
    data = data_of(GEO, columns=("lat", "lon"), geo=("lon", "lat"))
    assert list(data.schema.names) == ["lon", "lat"]


@pytest.mark.parametrize(("as_dates", "unit"), [(True, "date"), (False, "number")])
def test_digits_may_be_kept_as_numbers_while_other_dates_stay_dates(as_dates, unit):
    cells = {"date": "20240301 20240305 20240402", "day": "2024-03-01 2024-03-02 2024-03-09"}
    data = data_of(cells, ("date", "day"), digits_as_dates=as_dates)
    assert [axis.unit for axis in data.transform.axes] == [unit, "date"]


def test_only_the_smoothed_rows_must_be_within_the_bounds():
    cells = {"x": "1 5 0 9", "w": "1 1 1 0"}
    data, table = data_of(cells, weights="w", point_mass=0), table_with(cells)
    data.require_within_bounds(table, spec_of(f"{UNIT}:bounds=1:5"))
    for bounds, value in (("1:4", 5), ("2:4", 1)):
        words = refusal(data.require_within_bounds, table, spec_of(f"{UNIT}:bounds={bounds}"))
        assert words.endswith(f"'x': {value} is outside --bounds; widen them, or drop the row")


def test_a_bound_of_0_on_a_log_scale_is_no_bound():
    data = data_of({"x": "1 2", "y": "3 4"}, log=("y",))

    def working(bounds):
        return fitting._in_working_units(data, spec_of(f"{UNIT}:bounds={bounds}")).settings[
            "bounds"
        ]

    assert working(":,0:") is None
    assert_allclose(working("0:9"), [[0, 9], [-np.inf, np.log(9)]])


def test_chosen_rows_and_counts_take_the_place_of_the_tables():
    data = data_of({"x": "0 1 2 3", "n": "5 5 5 5"}, counts="n")
    model = data.fit(spec_of(), np.array([True, True, True, False]), np.array([1.0, 0, 3, 7]))
    (estimate,) = model.estimates
    assert (estimate.rows.tolist(), estimate.size) == ([[0], [2]], 4)
    assert_allclose(model.log_density(np.c_[[0.0]]), np.log((norm.pdf(0) + 3 * norm.pdf(2)) / 4))


def test_medians_are_those_of_the_fitted_rows_and_lie_within_a_period():
    cells = {"x": "1 2 6 _ 50", "h": "23 22 _ 2 12", "w": "1 1 1 1 0"}
    model = model_of(cells, weights="w", missing="impute", period={"h": 24})
    assert_allclose(model.fills, [2, 23])
    assert_allclose(*(model.log_density(np.array([[x, 1]])) for x in (np.nan, 2.0)))


def test_a_warning_names_once_all_the_groups_that_it_is_about(monkeypatch):
    fit_group = fitting._fit_group

    def warning_of_pairs(data, x, weights, spec):
        if len(x) == 2:
            warn("a pair")
        return fit_group(data, x, weights, spec)

    monkeypatch.setattr(fitting, "_fit_group", warning_of_pairs)
    cells = {"x": "1 2 3 4 9", "g": "a a b c c"}
    assert said(model_of, cells, by="g") == "warning: g 'a', 'c': a pair"
    assert said(model_of, {"x": "1 2"}) == "warning: a pair"


@pytest.mark.parametrize(
    ("groups", "rows", "is_blamed"), [(21, 41, True), (21, 42, False), (20, 20, False)]
)
def test_many_tiny_groups_are_blamed_on_their_column(groups, rows, is_blamed):
    cells = {"x": np.zeros(rows), "g": [f"g{n % groups:02}" for n in range(rows)]}
    assert refusal(model_of, cells, by="g", point_mass=0) == (
        f"'g' cuts {rows} rows into {groups} groups; give --by a column of categories"
        if is_blamed
        else "g 'g00': every row is on --point-mass, so none is left to smooth"
    )


@pytest.mark.parametrize(
    ("by", "kind", "words"),
    [("g", TooLittleData, "g 'a': no"), (None, TooLittleData, "no"), ("g", OptionError, "no")],
)
def test_only_an_error_in_the_data_names_its_group(by, kind, words):
    with pytest.raises(kind, match=f"^{words}$"), naming_group(by, "a"):
        raise kind("no")


def test_a_point_mass_is_wrapped_weighted_and_counted():
    cells = {"x": "1 25 5", "w": "1 2 3", "n": "4 1 6"}
    model = model_of(cells, weights="w", counts="n", point_mass=49, period=24)
    assert model.point_masses == (PointMass(1, pytest.approx(6 / 24), 5),)
    assert said(describe, model).splitlines() == [
        "notice: parzen on 'x'",
        "notice: 'x' is measured with period 24",
        f"notice: 11 rows, {KERNEL}, point mass of 25.0% at 1",
    ]


def test_the_only_row_of_a_point_mass_takes_it_along_when_left_out():
    (estimate,) = model_of({"x": "0 1 3"}, point_mass=0).estimates
    x, left_out = np.c_[[0.0, 1, 3]], np.array([NO_ROW, 0, 1])
    expected = [norm.pdf([1, 3]).mean(), norm.pdf(2) / 2, norm.pdf(2) / 2]
    assert_allclose(np.exp(estimate.log_density(x, left_out)), expected)
    assert_allclose(estimate.log_density(x[:1], smooth=True), np.log(norm.pdf([1, 3]).sum() / 3))


def test_the_candidates_for_the_lowest_include_impossible_rows_and_the_point_mass():
    (estimate,) = model_of({"x": "0 0 1 2"}, point_mass=0, log=True).estimates
    x = np.c_[[-1.0, 0, -2, 1.5, 0, 900]]
    assert sorted(estimate.lowest(x, 1)) == [0, 1, 5]
    assert sorted(estimate.lowest(x, 1, smooth=True)) == [0, 5]
    assert sorted(estimate.lowest(x[:3], 3)) == [0, 1, 2]


def test_a_query_with_no_logarithm_has_no_radius():
    (estimate,) = model_of({"x": "1 2 4"}, "knn-density:k=2", log=True).estimates
    found = estimate.measures(np.c_[[0.0, 4]])
    assert_allclose(found["radius"], [np.nan, np.log(2)])
    assert_allclose(np.exp(found["log_density"]), [0, 2 / 3 / (2 * np.log(2)) / 4])


def test_the_point_mass_is_the_first_cluster_and_impossible_rows_are_in_none():
    cells, spec = {"x": np.repeat([0, 2, 90], [90, 60, 30])}, "parzen:bandwidth=0.2:bounds=:200"
    (estimate,) = model_of(cells, spec, point_mass=0, log=True).estimates
    assert_array_equal(estimate.clusters(np.c_[[80.0, 0, -1, 2, 300]]), [3, 1, np.nan, 2, np.nan])
    assert_array_equal(estimate.clusters(np.c_[[-1.0]]), [np.nan])


def test_a_flat_kernel_has_modes_on_one_column_only():
    cells, spec = {"x": "1 2", "y": "1 2"}, f"{UNIT}:kernel=hypercube"
    assert refusal(lambda: model_of(cells, spec).estimates[0].modes) == (
        "the hypercube kernel gives flat steps, with no slope to climb on several columns; "
        "for modes, fit with --kernel gaussian"
    )
    assert model_of({"x": "1 1"}, spec).estimates[0].clusters(np.c_[[1.0]]).tolist() == [1]


def test_what_needs_a_mass_of_one_is_refused_by_name():
    (estimate,) = model_of({"x": "1 2 4"}, "knn-density:k=2").estimates
    words = "knn-density does not integrate to 1, so it gives no {}; use {}"
    assert refusal(estimate.sample, 1, None) == words.format("sample", "densify parzen")
    assert refusal(estimate.cdf, np.c_[[1.0]]) == words.format("cdf", "densify parzen")
    assert str(no_mass("knn-density", "band")) == words.format("band", "fit_parzen")


def test_the_extent_holds_every_group():
    model = model_of({"x": np.exp([0, 1, 9]), "g": "a a b"}, by="g", log=True)
    assert_allclose(model.extent(), [[-3], [12]])
    assert_allclose(model.estimates[0].extent(), np.exp([[-3], [4]]))


@pytest.mark.parametrize(
    ("groups", "lines"),
    [
        ("a b c d e", [f"{name}: 1 row, {KERNEL}" for name in "abcde"]),
        ("a b c d e f", ["6 groups by 'g', of 1 row; --report summary shows the fit of each"]),
        (
            "a b c d e f f f",
            ["6 groups by 'g', of 1 to 3 rows; --report summary shows the fit of each"],
        ),
    ],
)
def test_a_few_groups_are_described_and_many_are_counted(groups, lines):
    model = model_of({"x": np.arange(len(groups.split())) ** 2, "g": groups}, by="g")
    assert said(describe, model).splitlines()[1:] == [f"notice: {line}" for line in lines]


@pytest.mark.parametrize(("offset", "zone"), [("", ""), ("+09:00", ", and given in UTC")])
def test_times_that_were_moved_to_utc_are_said_to_be(offset, zone):
    model = model_of({"t": [f"2024-01-0{day}T10:00{offset}" for day in (1, 5)]})
    assert said(describe, model).splitlines()[1] == f"notice: 't' is measured in days{zone}"


def test_a_model_on_the_globe_names_its_units():
    lines = said(describe, model_of(GEO, geo=("lon", "lat"))).splitlines()
    assert lines[1] == "notice: on the globe: densities are per km², and areas in km²"


def test_a_row_of_no_weight_needs_no_logarithm():
    model = model_of({"x": "-1 2", "w": "0 1"}, weights="w", log=True)
    assert_allclose(model.estimates[0].rows, [[2]])


def test_a_column_that_wraps_may_stand_beside_a_bounded_one():
    model = model_of({"x": "1 2", "h": "1 2"}, f"{UNIT}:bounds=0:,:", period={"h": 3})
    assert_allclose(model.extent(), [[0, 0], [5, 3]])


def test_a_point_mass_that_holds_no_row_is_no_mode():
    (estimate,) = model_of({"x": "0 0 1"}, point_mass=7).estimates
    assert estimate.clusters(np.c_[[0.0, 7]]).tolist() == [1, 1]


def test_the_only_row_of_a_point_mass_is_infinite_unless_it_is_left_out():
    assert model_of({"x": "0 1"}, point_mass=0).log_density(np.c_[[0.0]]).tolist() == [np.inf]
