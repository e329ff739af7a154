"""Densities on the globe, against the von Mises-Fisher formula and spherical trigonometry."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import densify
from densify._core.densities import sphere
from tests.core.densities.globe import PLACES, R, kernels, kilometres, placed
from tests.reference import csv_text

everywhere = pytest.mark.parametrize("centre", PLACES.values(), ids=PLACES)


def fitted(rows, **options):
    return densify.fit_parzen(rows, geo=True, **options)


def bandwidth(rows, **options):
    return fitted(rows, **options).summary()["bandwidth"][0]


@everywhere
@pytest.mark.parametrize("h", [40, 9000])
def test_weights_counts_and_rows_left_out_follow_the_formula(centre, h, rng):
    rows, queries = placed(centre, rng.normal(0, 100, (2, 40, 2)).reshape(-1, 2)).reshape(2, 40, 2)
    weights, counts = rng.uniform(1, 3, 40), rng.integers(1, 4, 40)
    model, mass = fitted(rows, bandwidth=h, weights=weights, counts=counts), weights * counts
    expected = kernels(queries, rows, h) @ mass / mass.sum()
    assert_allclose(model.density(queries), expected, 1e-9)
    assert_allclose(model.density(np.c_[queries[:, 0] % 360, queries[:, 1]]), expected)
    others = mass - np.diag(weights)
    expected = (kernels(rows, rows, h) * others).sum(axis=1) / others.sum(axis=1)
    assert_allclose(np.exp(model.leave_one_out()), expected, 1e-9)
    least = model.report("rows", loo=True, lowest=3)
    assert_allclose(least["density"], np.sort(expected)[:3], 1e-9)


@pytest.mark.parametrize("h", [60, 6000])
def test_adaptive_kernels_follow_abramsons_law(h, rng):
    rows = placed(PLACES["north"], rng.normal(0, 2 * h / 3, (30, 2)))
    pilot = kernels(rows, rows, h).mean(axis=1)
    widths = h * (pilot / stats.gmean(pilot)) ** -0.5
    got = fitted(rows, bandwidth=h, adaptive=True).density(rows)
    assert_allclose(got, kernels(rows, rows, widths).mean(axis=1), 1e-9)


@pytest.mark.parametrize("n", [5000, 5001])
@pytest.mark.parametrize("spread", [3, 15], ids=["dense grid", "sparse grid"])
def test_exact_sums_and_grids_agree_within_the_tolerance(n, spread, rng):
    rows, weights = placed((179, 70), rng.normal(0, 20 * spread, (n, 2))), rng.uniform(1, 2, n)
    got = fitted(rows, bandwidth=20, weights=weights).leave_one_out()[:100]
    others = weights * (1 - np.eye(100, n))
    expected = (kernels(rows[:100], rows, 20) * others).sum(axis=1) / others.sum(axis=1)
    assert_allclose(np.exp(got), expected, 1e-4)


@everywhere
@pytest.mark.parametrize("h", [50, 7000])
def test_one_kernel_has_the_areas_and_the_draws_of_its_law(centre, h):
    """1 − cos θ is exponential with the rate κ, cut off at 2. A cap's area is 2πR²(1 − cos θ)."""
    kappa = (R / h) ** 2
    law, model = stats.truncexpon(2 * kappa, scale=1 / kappa), fitted([centre], bandwidth=h)
    assert_allclose(model.report("regions")["size"], 2 * np.pi * R**2 * law.ppf([0.5, 0.95]), 1e-3)
    drawn = model.sample(5000, seed=1)
    assert stats.kstest(1 - np.cos(kilometres(drawn, centre) / R), law.cdf).pvalue > 0.01
    east, west = placed(centre, np.array([[1.0, 1], [-1, -1]]))
    assert np.mean(kilometres(drawn, east) < kilometres(drawn, west)) == pytest.approx(
        0.5, abs=0.04
    )


@everywhere
def test_modes_and_clusters_do_not_depend_on_the_place(centre, rng):
    offsets = np.vstack([rng.normal(0, 3, (140, 2)), rng.normal([25, 0], 3, (60, 2))])
    flat = densify.fit_parzen(offsets, bandwidth=2.5).report("modes")
    model = fitted(placed(centre, offsets), bandwidth=2.5)
    found = model.report("modes")
    assert kilometres(found.iloc[:, :2].values, placed(centre, flat.values[:, :2])).max() < 1e-3
    assert_allclose(found.iloc[:, 2:], flat.iloc[:, 2:], 1e-4)
    assert model.report("clusters")["cluster"].tolist() == [1] * 140 + [2] * 60
    new = placed(centre, np.array([[30.0, 4], [-7, 0]]))
    assert model.report("clusters", new)["cluster"].tolist() == [2, 1]


def test_a_band_is_that_of_the_plane(rng):
    offsets = rng.normal(0, 5, (200, 2))
    flat = densify.fit_parzen(offsets, bandwidth=2).report("rows", band=0.9)
    found = fitted(placed((180, 60), offsets), bandwidth=2).report("rows", band=0.9)
    assert_allclose(found.iloc[:, 2:], flat.iloc[:, 2:], 1e-4)


@everywhere
def test_scotts_rule_and_alpha_are_in_km(centre, rng):
    offsets = rng.normal(0, [30, 10], (64, 2))
    expected = np.sqrt(offsets.var(axis=0, ddof=1).mean()) / 2
    assert_allclose(bandwidth(placed(centre, offsets), bandwidth="scott"), expected, 1e-4)
    assert_allclose(bandwidth(placed(centre, offsets), alpha=80), 10)


@pytest.mark.parametrize("rule", ["auto", "lscv"])
def test_cross_validation_minimises_its_loss(rule, rng):
    offsets = rng.normal(0, 20, (150, 2)) + rng.choice([0, 200], (150, 1))
    rows, others = placed((180, 50), offsets), (1 - np.eye(150)) / 149

    def loss(h):
        left_out = (kernels(rows, rows, h) * others).sum(axis=1)
        if rule == "auto":
            return -np.log(left_out).mean()
        return kernels(rows, rows, h * np.sqrt(2)).mean() - 2 * left_out.mean()

    best = optimize.minimize_scalar(loss, bounds=(4, 40), options={"xatol": 1e-3}).x
    assert bandwidth(rows, bandwidth=rule) == pytest.approx(best, rel=0.03)


def test_ties_and_a_far_row_leave_the_bandwidth_alone(rng):
    rows = placed((10, 50), rng.normal(0, 2, (200, 2)) + rng.choice([0, 30], (200, 1)))
    plain = bandwidth(rows)
    assert bandwidth(np.vstack([rows, rows[[0] * 300]])) == pytest.approx(plain, rel=0.02)
    assert bandwidth(np.vstack([rows, [0, 0]])) == pytest.approx(plain, rel=0.05)
    counts = rng.integers(1, 5, 200)
    assert bandwidth(rows, counts=counts) == pytest.approx(bandwidth(rows.repeat(counts, axis=0)))


def test_a_subsample_gives_about_the_bandwidth_of_all_the_rows(rng, monkeypatch):
    rows = placed((10, 50), rng.normal(0, 2, (1200, 2)) + rng.choice([0, 30], (1200, 1)))
    whole = bandwidth(rows)
    monkeypatch.setattr(sphere, "MOST_ROWS_VALIDATED", 300)
    assert bandwidth(rows) == pytest.approx(whole, rel=0.15)


def test_too_few_positions_to_validate_get_scotts_rule(rng):
    rows = placed((10, 50), rng.normal(0, 1, (10, 2)) + [[0], [50]] * 5)
    assert bandwidth(rows[:9]) == bandwidth(rows[:9], bandwidth="scott")
    assert bandwidth(rows) < bandwidth(rows, bandwidth="scott") / 5


@everywhere
def test_the_default_grid_holds_the_mass(centre, rng):
    rows = placed(centre, rng.normal(0, 60, (30, 2)))
    lon, lat, density, _ = fitted(rows, bandwidth=40).report("rows", grid=90).values.T
    per_degree = (density * np.cos(np.radians(lat)) * np.radians(R) ** 2).reshape(90, 90)
    assert np.trapezoid(np.trapezoid(per_degree, lat[:90]), lon[::90]) == pytest.approx(1, abs=3e-3)
    assert np.ptp(lon) == 360 if abs(centre[1]) > 89 else np.ptp(lon) < 10


def test_longitudes_come_back_as_they_were_counted():
    for given, west in (([[359.9, 0], [359.7, 0]], 0), ([[-0.1, 0], [-0.3, 0]], -180)):
        model = fitted(given, bandwidth=50)
        assert model.report("modes")["x1"][0] == pytest.approx(given[0][0] - 0.1)
        longitudes = model.sample(200)[:, 0]
        assert west <= longitudes.min() and longitudes.max() <= west + 360


def test_groups_share_a_grid_across_the_date_line_and_are_saved(cli):
    table = "lat,g,lon\n10,a,179\n11,b,-179\n"
    got = cli("parzen t.csv --geo lon,lat --by g -b 30 --grid 5 --save m.npz", t=table)
    assert got.names == ["g", "lon", "lat", "density", "log_density"]
    assert_allclose(got.numbers("lon")[[0, -1]], [178.18, 181.82], atol=0.01)
    assert "30 km" in got.err and cli("parzen --load m.npz --grid 5").out == got.out
    typed = cli("parzen --load m.npz --grid 179:181:3,10:11:2")
    assert typed.numbers("lon")[:6].tolist() == [179, 179, 180, 180, 181, 181]
    assert_allclose(typed.numbers("density")[[0, -1]], 1 / (2 * np.pi * 900))
    assert "line 3" in cli("parzen --load m.npz q.csv", q="lon,lat\n1,2\n3,91\n").err
    frame = pd.read_csv("t.csv")
    python = densify.fit_parzen(frame, geo=["lon", "lat"], by="g", bandwidth=30)
    assert_allclose(python.report("rows", grid=5)["density"], got.numbers("density"))


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--geo lat,lon", 1, "line 3, column 'lon': 120.5 is no latitude"),
        ("--geo far,lat", 1, "line 2, column 'far': -200 is no longitude"),
        ("--geo lon", 2, "two columns"),
        ("--geo lon,lat -c lon,far", 2, "names the two columns"),
        ("--geo lon,lat -b 1,2", 2, "one number, in km"),
        ("--geo lon,lat -b sj", 2, "von Mises-Fisher"),
        ("--geo lon,lat --kernel tophat", 2, "von Mises-Fisher"),
        ("--geo lon,lat --covariance full", 2, "von Mises-Fisher"),
        ("--geo lon,lat --bounds 0:", 2, "whole globe"),
        ("--geo lon,lat --log lon", 2, "degrees"),
        ("--geo lon,lat --period lon=360", 2, "degrees"),
        ("--geo lon,lat --missing impute", 2, "median"),
        ("--geo lon,lat --at 0,95", 2, "95 is no latitude"),
        ("--geo lon,lat --grid 0:100:5", 2, "100 is no latitude"),
    ],
)
def test_refusals(flags, status, words, cli):
    got = cli(f"parzen t.csv {flags}", t="lon,lat,far\n10.5,20.1,-200\n120.5,30.2,5\n")
    assert got.status == status and words in got.err


def test_one_position_has_no_automatic_bandwidth():
    with pytest.raises(densify.DensifyError, match="one position"):
        fitted([[180, 5], [-180, 5]])


@pytest.mark.parametrize(
    ("header", "scale", "flags", "hint"),
    [
        ("lon,lat", 1, "", "--geo lon,lat"),
        ("Latitude,Longitude", 1, "", "--geo Longitude,Latitude"),
        ("location-long,decimalLatitude", 1, "", "--geo location-long,decimalLatitude"),
        ("lat,lon", 1, "--geo lat,lon", "--geo lon,lat"),
        ("lon,lat", 1, "--geo lon,lat", None),
        ("lon,lat", 1, "-c lat", None),
        ("lon,lat", 1000, "", None),
        ("salon,latency", 1, "", None),
    ],
)
def test_columns_that_look_like_positions_get_one_hint(header, scale, flags, hint, cli, rng):
    table = csv_text(header, *rng.normal(40, 1, (30, 2)).T * scale)
    lines = cli(f"parzen t.csv -q -b 9 {flags}", t=table).err.splitlines()
    assert [line.endswith(f"use {hint}") for line in lines] == ([True] if hint else [])


def test_a_left_out_density_is_the_weighted_mean_of_the_other_kernels(rng):
    rows, shares = placed((10, 50), rng.normal(0, 20, (12, 2))), rng.dirichlet(np.ones(12))
    lon, lat = np.radians(rows.T)
    points = R * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    left_out = np.average(kernels(rows, rows, 15), axis=1, weights=(1 - np.eye(12)) * shares)
    square = shares @ kernels(rows, rows, 15 * np.sqrt(2)) @ shares
    got = sphere._CrossValidation(points, shares).least_squares(15)
    assert got == pytest.approx(square - 2 * shares @ left_out, rel=1e-4)
