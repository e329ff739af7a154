"""Regions and modes as GeoJSON, checked with shapely against their tables."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

import densify
from densify._core.answers import contours
from densify._data.results import Results
from densify._io.geojson import feature_collection
from tests.core.densities.globe import PLACES, R, as_csv, placed


def shapes(collection):
    """Valid, with outer rings anticlockwise and holes clockwise."""
    assert collection["type"] == "FeatureCollection"
    for feature in collection["features"]:
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.geom_type == "MultiPolygon" and shape.is_valid
        assert all(part.exterior.is_ccw for part in shape.geoms)
        assert not any(hole.is_ccw for part in shape.geoms for hole in part.interiors)
        yield feature["properties"], shape


def square_km(shape):
    """In Lambert's cylindrical projection, which keeps areas."""

    def projected(points):
        lon, lat = np.radians(points.T)
        return R * np.column_stack([lon, np.sin(lat)])

    return shapely.transform(shape, projected).area


def ring_and_island(rng):
    turns = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    ring = 100 * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.vstack([ring, rng.normal(0, 4, (12, 2)), rng.normal([0, 900], 4, (12, 2))])


def test_holes_and_islands(rng):
    model = densify.fit_parzen(ring_and_island(rng), bandwidth=10)
    [(row, shape)] = shapes(model.geojson(levels=0.9))
    assert sorted(len(part.interiors) for part in shape.geoms) == [0, 0, 1]
    assert shapely.contains_xy(shape, [0, 50, 100, 0], [0, 0, 0, 900]).tolist() == [1, 0, 1, 1]
    assert shape.area == pytest.approx(row["size"], rel=0.01)
    assert_allclose(model.density(shapely.get_coordinates(shape)), row["density"], 0.02)


@pytest.mark.parametrize("centre", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("adaptive", [False, True])
def test_areas_on_the_globe_are_those_of_the_table(centre, adaptive, rng):
    rows = placed(centre, ring_and_island(rng))
    model = densify.fit_parzen(rows, geo=True, bandwidth=12, adaptive=adaptive)
    drawn = model.sample(3000)
    for row, shape in shapes(model.geojson()):
        assert shapely.box(-180, -90, 180, 90).covers(shape)
        assert square_km(shape) == pytest.approx(row["size"], rel=0.02)
        assert shapely.contains_xy(shape, *drawn.T).mean() == pytest.approx(row["level"], abs=0.03)


def test_a_region_is_cut_at_the_date_line_and_caps_a_pole():
    def outline(centre, h=100):
        [(_, shape)] = shapes(
            densify.fit_parzen([centre], geo=True, bandwidth=h).geojson(levels=0.5)
        )
        return np.array(sorted(part.bounds for part in shape.geoms))

    r = np.degrees(100 * np.sqrt(2 * np.log(2)) / R)
    assert_allclose(outline((180, 0)), [[-180, -r, r - 180, r], [180 - r, -r, 180, r]], atol=1e-3)
    assert_allclose(outline((270, 0)), [[-90 - r, -r, r - 90, r]], atol=1e-3)
    assert_allclose(outline((30, -90)), [[-180, -90, 180, r - 90]], atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"log": "x1"},
        {"bounds": [(0, None), (None, 3.5)]},
        {"period": {"x2": 3}},
        {"covariance": "full"},
        {"kernel": "epanechnikov"},
        {"kernel": "hypercube", "bandwidth": 1.5},
    ],
    ids=str,
)
def test_any_two_columns_have_the_area_of_the_table(options, rng):
    rows = np.column_stack([rng.exponential(size=150), 3.5 - rng.exponential(size=150)])
    model = densify.fit_parzen(rows, **{"bandwidth": 0.4} | options)
    is_flat = options.get("kernel") == "hypercube"  # Its outline holds the whole of a plateau.
    for row, shape in shapes(model.geojson(levels=[0.5, 0.9])):
        assert shape.area == pytest.approx(row["size"], rel=0.1 if is_flat else 0.02)


@pytest.mark.parametrize(("limit", "value"), [("MOST_NODES", 20_000), ("MOST_CELLS", 6_000)])
def test_a_coarser_grid_gives_about_the_same_outline(limit, value, monkeypatch):
    model = densify.fit_parzen(np.arange(200.0).repeat(2).reshape(-1, 2) / 3, bandwidth=0.6)
    monkeypatch.setattr(contours, "STEPS_IN_A_BANDWIDTH", 8)
    [(_, fine)] = shapes(model.geojson(levels=0.95))
    monkeypatch.setattr(contours, limit, value)
    [(_, coarse)] = shapes(model.geojson(levels=0.95))
    assert shapely.get_num_coordinates(coarse) < shapely.get_num_coordinates(fine)
    assert coarse.symmetric_difference(fine).area < 0.03 * fine.area


def test_a_bandwidth_below_the_digits_of_the_coordinates_is_refused():
    with pytest.raises(densify.DensifyError, match="too small to outline"):
        densify.fit_parzen([[5e6, 3]], bandwidth=1e-9).geojson()


def test_the_command_writes_the_table_as_properties(cli):
    table = as_csv([("a", 350, 10), ("b", 20, -30)], "animal,lon,lat")
    fit = "parzen t.csv --geo lon,lat --by animal -b 5 --tag year=2024"
    assert cli(f"{fit} --report regions -o r.geojson", t=table).status == 0
    found = list(shapes(json.loads(Path("r.geojson").read_text())))
    lines = cli(f"{fit} --report regions --format jsonl").out.splitlines()
    assert [row for row, _ in found] == list(map(json.loads, lines))
    assert_allclose([s.centroid.coords[0] for _, s in found[1:3]], [[-10, 10], [20, -30]], 1e-4)
    modes = json.loads(cli(f"{fit} --report modes --format geojson").out)["features"]
    assert [mode["geometry"]["type"] for mode in modes] == ["Point", "Point"]
    assert_allclose([mode["geometry"]["coordinates"] for mode in modes], [[-10, 10], [20, -30]])
    assert [mode["properties"]["distinct"] for mode in modes] == [1, 1]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("parzen iris.csv -c sepal_length,sepal_width --format geojson", "--report regions"),
        ("parzen iris.csv --report modes -o m.geojson", "two columns, not 4"),
        ("parzen iris.csv --report modes --format geojson --spreadsheet", "for CSV"),
        ("classify iris.csv -m lda -o c.geojson", "densify parzen"),
    ],
)
def test_a_table_with_no_shapes_is_refused(command, words, cli):
    got = cli(command)
    assert got.status == 2 and words in got.err and not list(Path().glob("*.geojson"))


@pytest.mark.parametrize(("precision", "third"), [(None, 0.333333333333), (2, 0.33)])
def test_the_precision_rounds_the_properties_and_not_the_point(precision, third):
    table, point = Results.of({"p": np.array([1 / 3])}), np.array([1 / 3, 2 / 3])
    assert json.loads(feature_collection(table, [point], precision))["features"] == [
        {
            "type": "Feature",
            "properties": {"p": third},
            "geometry": {"type": "Point", "coordinates": [1 / 3, 2 / 3]},
        }
    ]


@pytest.mark.parametrize(
    ("x", "y"), [([0, 0.3, 30], [0, 20, 50]), ([0, 20, 50], [0, 0.3, 30])], ids=["x", "y"]
)
def test_vertices_are_rounded_far_below_the_finest_step(x, y):
    values = np.full((3, 3), -1.0)
    values[1, 1] = 6  # The contour lies 6/7 of the way to each neighbour.
    grid = contours.ContourGrid(np.array(x, float), np.array(y, float), values)
    [(_, shape)] = shapes(json.loads(feature_collection(Results.of({"n": [1]}), [[grid]], 2)))
    corners = [(own[1] + 6 * own[end]) / 7 for end in (0, 2) for own in (x, y)]
    assert_allclose(shape.bounds, np.round(corners, 7), rtol=0, atol=1e-12)
