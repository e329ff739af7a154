"""Each warning about a density: its wording, and both sides of each of its conditions."""

import numpy as np
import pytest
from scipy.stats import norm

from densify._core.bandwidths.preparation import FrequencyTable
from densify._data.preparation import RoleChoice
from densify._feedback import collected_warnings
from densify._models.densities import advice
from tests.data.tables import heard, said, table_with
from tests.models.densities.fits import data_of, model_of, spec_of

NORMAL = norm.ppf((np.arange(200) + 0.5) / 200)
SKEWED = np.exp(1.6 * NORMAL)
GEOMETRIC = np.geomspace(1, 1000, 100)
TOO_SKEWED = "so skewed that no one bandwidth suits both the bulk and the tail; use --log"
SMEARED = "which the kernels will smear; use --point-mass"


def advised(cells, spec="parzen", **options):
    roles = RoleChoice(options.get("weights"), options.get("counts"), by=options.get("by"))
    words = said(advice.advise, table_with(cells), data_of(cells, **options), spec_of(spec), roles)
    return words.removeprefix("warning: ")


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ({"x": SKEWED}, {}, f"'x' is {TOO_SKEWED} x"),
        ({"x": SKEWED}, {"spec": "knn-density"}, ""),
        ({"x": SKEWED}, {"period": 1000}, ""),
        ({"x": GEOMETRIC, "w": GEOMETRIC**-0.2}, {"weights": "w"}, f"'x' is {TOO_SKEWED} x"),
        (
            {"x": np.r_[-1, SKEWED], "w": [0] + [0.5] * 200},
            {"weights": "w"},
            f"'x' is {TOO_SKEWED} x",
        ),
        ({"x": np.r_[-1, SKEWED]}, {"point_mass": -1}, f"'x' is {TOO_SKEWED} x"),
        ({"a": "1 _", "b": "_ 2"}, {"missing": "impute"}, ""),
        (
            {"x": np.r_[[1234.5678] * 10, NORMAL[:10]]},
            {},
            f"50% of 'x' is exactly 1234.5678, {SMEARED} 1234.5678",
        ),
        ({"x": SKEWED, "w": np.where(SKEWED > 5, 1e-4, 1)}, {"weights": "w"}, ""),
        ({"x": SKEWED, "k": np.where(SKEWED > 5, 1, 900)}, {"counts": "k"}, ""),
        ({"x": np.r_[0, 1e-9, SKEWED]}, {"point_mass": 1e-9}, ""),
        ({"a": SKEWED, "b": SKEWED[::-1]}, {}, f"'a', 'b' are {TOO_SKEWED} a,b"),
        ({"a": np.r_[0, SKEWED], "b": np.r_[1, SKEWED]}, {}, f"'b' is {TOO_SKEWED} b"),
        (
            {"a": np.r_[np.nan, SKEWED], "b": np.r_[1, NORMAL]},
            {"missing": "impute"},
            f"'a' is {TOO_SKEWED} a",
        ),
        ({"x": np.r_[[7] * 10, NORMAL[:10]]}, {}, f"50% of 'x' is exactly 7, {SMEARED} 7"),
        ({"x": np.r_[[7] * 10, NORMAL[:9]]}, {}, ""),
        ({"x": np.r_[[7] * 200, NORMAL]}, {"point_mass": 9}, ""),
        (
            {"x": np.r_[[1] * 100, SKEWED**2]},
            {},
            f"33% of 'x' is exactly 1, {SMEARED} 1 and, as the rest is very skewed, --log x",
        ),
        ({"x": np.r_[0, [1] * 100, SKEWED**2]}, {}, f"33% of 'x' is exactly 1, {SMEARED} 1"),
        (
            {"t": ["08:15"] * 30 + [f"{hour}:00" for hour in range(10, 20)]},
            {},
            f"75% of 't' is exactly 08:15, {SMEARED} 08:15",
        ),
    ],
)
def test_advice_on_the_shape_of_a_column(cells, options, words):
    assert advised(cells, **options) == words


@pytest.mark.parametrize(
    ("weights", "count", "peak"),
    [
        ([1, 1, 4, 1, 1, 1], 10, 2),
        ([1, 1, 4, 1, 1, 1], 9, None),
        ([1, 1, 4, 1, 1], 10, None),
        ([1, 2, 7, 1, 1, 1], 10, None),
        ([1, 1, 7, 2, 1, 1], 10, None),
        ([7, 1, 1, 1, 1, 6], 10, 0),
        ([7, 1, 1, 2, 1, 2], 10, None),
        ([1] * 20 + [5], 10, 20),
        ([1] * 21 + [5], 10, None),
    ],
)
def test_a_point_mass_is_a_fifth_of_the_weight_and_four_times_its_rivals(weights, count, peak):
    weights, size = np.array(weights, float), len(weights)
    tied = FrequencyTable(np.arange(size), np.full(size, count), weights, weights)
    assert advice._point_mass(tied) == peak


@pytest.mark.parametrize(
    ("column", "is_skewed"),
    [
        ([2] * 15 + [5] * 4 + [41], True),
        ([2] * 15 + [5] * 4 + [40], False),
        ([2] * 15 + [4] * 4 + [900], False),
        ([2] * 14 + [5] * 4 + [41, 0], False),
        ([2] * 15 + [5] * 4 + [41, -1], False),
        ([2] * 15 + [5] * 4 + [41] + [0] * 99, True),
    ],
)
def test_a_skew_is_a_long_tail_of_twenty_positive_rows(column, is_skewed):
    assert advice._is_skewed(np.array(column, float), np.ones(len(column))) == is_skewed


def flat(lon, lat):
    return (
        f"{lon!r}, {lat!r} look like longitude and latitude, but are fitted as a flat plane; "
        f"for distances in km and areas in km², use --geo {lon},{lat}"
    )


@pytest.mark.parametrize(
    ("names", "shift", "geo", "words"),
    [
        ("lon lat", 0, (), flat("lon", "lat")),
        ("Latitude Longitude", 0, (), flat("Longitude", "Latitude")),
        ("pickupLat pickup_lng", 100, (), flat("pickup_lng", "pickupLat")),
        ("long lat", 0, (), flat("long", "lat")),
        ("lon lat", 100, (), ""),
        ("lon late", 0, (), ""),
        ("along lat", 0, (), ""),
        ("lat_lon z", 0, (), ""),
        ("lon lat", 0, True, ""),
        (
            "lat lon",
            0,
            ("lat", "lon"),
            "--geo takes the longitude first, but 'lat' sounds like the latitude; "
            "use --geo lon,lat",
        ),
    ],
)
def test_columns_that_are_named_as_positions(names, shift, geo, words):
    cells = dict(zip(names.split(), [[1.5, 4.2, 2.1], np.add([3.3, 1.9, 7.4], shift)], strict=True))
    assert advised(cells, geo=geo) == words


def test_positions_on_the_globe_are_never_skewed():
    assert advised({"a": SKEWED / 2, "b": SKEWED[::-1] / 2}, geo=True) == ""


@pytest.mark.parametrize(
    ("values", "are_counts"),
    [
        ([15, 5, 0], True),
        ([15, 4, 0], False),
        ([30, 5.5], False),
        ([30, -1], False),
        ([2] * 12 + [0] * 9, True),
        ([2] * 12 + [1], False),
    ],
)
def test_counts_are_whole_and_stand_for_twice_as_many_rows(values, are_counts):
    assert advice._are_counts(np.array(values, float)) == are_counts


@pytest.mark.parametrize(
    ("columns", "fills"),
    [
        ([[0, 1, 2, 3, 9]], True),
        ([[0, 1, 2, 3, 10]], False),
        ([[0, 0.5, 1, 1.5, 4.5]], True),
        ([[0, 0.5, 1, 1.5, 5]], False),
        ([[0, 1e-9, 3e-9, 5e-9]], False),
        ([[0, 1]], False),
        ([[0, 1, 2, 0, 1], [0, 1, 2, 1, 2]], True),
        ([[0, 1, 2, 0], [0, 1, 2, 1]], False),
        ([[0, 1, 2] * 2, [0, 0, 0, 1, 1, 1]], False),
    ],
)
def test_rows_fill_a_grid_if_they_take_half_of_its_cells(columns, fills):
    assert advice._fills_a_grid(np.array(columns, float).T) == fills


UNUSED = (
    "'n' looks like counts of 60 rows, but each line is fitted as one row; "
    "if they are counts, use --counts n"
)
AS_WEIGHTS = (
    "'n' looks like counts of 60 rows, but as weights they are worth 3, which widens the "
    "bandwidth; if they are counts, use --counts n"
)
X = {"columns": ("x",)}


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ({"x": "1 2 7 30", "n": "20 30 _ 10"}, X, UNUSED),
        ({"x": "30 7 2 1", "n": "20 30 4 6"}, X, UNUSED),
        ({"x": "7 1 30 2", "n": "4 6 20 30"}, X, UNUSED),
        ({"x": "7 1 30 2", "n": "20 30 4 6"}, X, ""),
        ({"x": "3 1 4 2", "n": "20 30 4 6"}, X, UNUSED),
        ({"x": "7 1 30 2", "n": "5 5 20 30"}, X, UNUSED),
        ({"x": "7 1 30 2", "n": "30 20 5 5"}, X, UNUSED),
        ({"x": "1 2 7", "n": "20 30 10.5"}, {"weights": "n"}, ""),
        ({"x": "1 2 3", "k": "20 30 10", "z": "a b a"}, X, ""),
        ({"x": "1 2 3", "n": "a b c"}, X, ""),
        ({"x": "1 2 3", "n": "20 30 10", "count": "9 9 9"}, X, UNUSED),
        ({"n": "10 20 30"}, {}, ""),
        ({"x": "1 2 3", "n": "20 30 10"}, {"by": "n"}, ""),
        ({"x": "1 2 3 1 2 3", "n": "5 15 10 9 11 10", "g": "a a a b b b"}, X | {"by": "g"}, UNUSED),
        ({"x": "1 2 7", "n": "20 30 10"}, {"weights": "n"}, AS_WEIGHTS),
        ({"x": "1 2 7", "n": "20 30 10"}, {"weights": "n", "spec": "parzen:bandwidth=1"}, ""),
        ({"x": "1 2 7", "n": "9 8 2"}, {"weights": "n"}, ""),
        ({"x": NORMAL[:30], "n": [1] * 29 + [2]}, {"weights": "n"}, ""),
        ({"x": "1 2 7", "n": "20 30 10", "k": "2 1 1"}, {"weights": "n", "counts": "k"}, ""),
    ],
)
def test_a_column_that_looks_like_counts(cells, options, words):
    assert advised(cells, **options) == words


def test_a_table_too_long_to_examine_whole_is_no_table_of_counts(monkeypatch):
    monkeypatch.setattr(advice, "MOST_ROWS_EXAMINED", 3)
    assert advised({"x": "1 2 3 4 5 6", "n": "50 40 30 20 10 5"}, **X) == ""


@pytest.mark.parametrize(("hours", "is_warned"), [("23 0.5", True), ("2.5 12", False)])
def test_a_cdf_that_starts_among_the_rows_of_some_group_is_warned_of(hours, is_warned):
    model = model_of({"h": f"11 12 {hours}", "g": "a a b b"}, by="g", period=24)
    assert said(advice.advise_of_cdf, model, None) == is_warned * (
        "warning: the cdf of 'h' is counted from 0, in the midst of its rows; "
        "--report quantiles counts from where they are fewest"
    )


def test_only_the_first_group_with_a_tie_is_warned_of():
    cells = {"x": "1 2 1 4 1 4", "n": "1 1 300 100 100 300", "g": "a a b b c c"}
    model = model_of(cells, "parzen:bandwidth=0.1", by="g", counts="n")
    assert said(advice.advise_of_cdf, model, None) == (
        "warning: 75% of the rows of g 'b' have 'x' at most 1, but the cdf there is 0.375, since "
        "smoothing puts half of the tied values above it; ask half way to the next value, "
        "with --at 2.5"
    )


@pytest.mark.parametrize(
    ("x", "counts", "options", "asked", "tie"),
    [
        ([1, 2, 8], [100, 200, 100], {}, None, (2, 0.75, 5)),
        ([1, 2, 8], [100, 200, 100], {}, [8.0, 5], (8, 1, 11)),
        ([1, 2, 8], [100, 200, 100], {"log": True}, [2.0], (2, 0.75, 4)),
        ([1, 2, 8], [100, 200, 100], {"point_mass": 1}, None, (2, 0.75, 5)),
        ([1, 2, 8], [100, 200, 100], {"point_mass": 8}, None, (2, 0.75, 2.5)),
        ([1] * 30 + [2] * 10, [1] * 40, {}, None, (1, 0.75, 1.5)),
        ([1], [400], {}, None, None),
        ([1, 2, 3], [200, 10, 1], {}, [2.0], None),
        ([1, 2], [11, 2], {}, None, (1, 11 / 13, 1.5)),
        ([1, 2], [9, 2], {}, None, None),
        ([1, 2], [900, 99_100], {}, [1.0], None),
        ([1, 2, 3], [200, 19, 181], {}, [2.0], None),
        ([1, 2, 3], [200, 21, 179], {}, [2.0], (2, 221 / 400, 2.5)),
    ],
)
def test_a_tie_matters_if_it_is_larger_than_the_sampling_error(x, counts, options, asked, tie):
    if max(counts) > 1:
        options = options | {"counts": "n"}
    (estimate,) = model_of({"x": x, "n": counts}, **X, **options).estimates
    found = advice._largest_tie(estimate, None if asked is None else np.array(asked))
    assert found == (tie and pytest.approx(tie))


UNIT_RANGE = np.linspace(0, 1, 20)


@pytest.mark.parametrize(
    ("rows", "draws", "options", "fault"),
    [
        (UNIT_RANGE, [-0.1, 0.5], {}, "falls below 0"),
        (UNIT_RANGE, [0.5, 1.1], {}, "rises above 1"),
        (UNIT_RANGE, [0, 1], {}, None),
        (UNIT_RANGE[1:], [-1, 2], {}, None),
        (UNIT_RANGE - 0.1, [-1, 2], {}, None),
        (UNIT_RANGE + 0.1, [0.5, 2], {}, None),
        (UNIT_RANGE + 0.1, [-1, 2], {"log": True}, None),
        (np.arange(20) % 10, [0.5], {}, "gets fractions"),
        (np.arange(20) % 11, [0.5], {}, None),
        (np.arange(20) % 10 / 2, [0.5], {}, None),
        (np.arange(60) % 20, [0.5], {}, "gets fractions"),
        (np.arange(60) % 21, [0.5], {}, None),
    ],
)
def test_draws_are_impossible_only_beside_twenty_rows_that_keep_a_limit(
    rows, draws, options, fault
):
    words = advice.impossible_draws(model_of({"x": rows}, **options), 0, np.c_[draws])
    assert words is None if fault is None else f": 'x' {fault}; for rows" in words


def test_the_first_column_with_impossible_draws_is_named_and_the_others_are_counted():
    cells, drawn = {"a": UNIT_RANGE, "b": UNIT_RANGE[::-1]}, np.array([[2.0, -1]])
    assert heard(advice.impossible_draws, model_of(cells), 0, drawn)[0] == (
        "the draws have values that no row has: 'a' rises above 1 (1 more column too); for rows "
        "that keep limits, whole numbers and categories, use densify synthesize, or else fit with "
        "--bounds"
    )
    assert advice.impossible_draws(model_of(cells, geo=True), 0, drawn) is None


def test_a_heavy_weight_on_one_row_is_no_tie():
    model = model_of({"x": NORMAL, "w": [500] + [1] * 199}, weights="w")
    assert said(advice.advise_of_cdf, model, None) == ""


@pytest.mark.parametrize(("value", "typed"), [(7, "7"), (7.5, "7.5"), (1e20, "1e+20")])
def test_python_is_told_of_a_point_mass_as_a_number(value, typed):
    cells = {"x": np.r_[[value] * 10, NORMAL[:10]]}
    with collected_warnings() as warnings:
        advice.advise(table_with(cells), data_of(cells), spec_of(), RoleChoice())
    assert warnings[-1].endswith(f"; use point_mass={typed}")


def test_a_tie_without_groups_names_none():
    model = model_of({"x": "0.1 0.2", "n": "300 100"}, "parzen:bandwidth=0.001", counts="n")
    words = said(advice.advise_of_cdf, model, None)
    assert words.startswith("warning: 75% of the rows have 'x'") and words.endswith("--at 0.15")
