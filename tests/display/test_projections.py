"""The part of the globe that a map shows, and its lines of longitude and latitude."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._display.charts.axis import Axis
from densify._display.charts.projections import Azimuthal, Equirectangular, Frame, frame_on_globe

RADIUS = 6371.0088
DEGREE = RADIUS * np.pi / 180  # in km


def box(west, east, south, north):
    return Equirectangular.between(["lon", "lat"], [west, south], [east, north])


def around(positions, radius=0.0, weights=1.0):
    positions, ones = np.array(positions, float), np.ones(len(positions))
    return frame_on_globe(["lon", "lat"], [(positions, ones * weights, ones * radius)])


def corners(frame):
    return pytest.approx([end for axis in frame.axes for end in (axis.low, axis.high)], abs=1e-6)


def test_ordinary_columns_have_no_projection():
    frame = Frame([Axis("a"), Axis("b")])
    assert (frame.aspect, frame.notes, frame.graticule()) == (None, [], [])


def test_only_a_regional_map_gives_its_width():
    assert box(0, 60, 50, 70).notes == ["The map is 3300 km wide."]
    assert box(0, 61, 50, 70).notes == []
    assert box(0, 60, 50, 70).axes == [
        Axis("lon", 0, 60, "longitude"),
        Axis("lat", 50, 70, "latitude"),
    ]


@pytest.mark.parametrize(
    ("south", "north", "expected"),
    [(-60, 30, 2), (-10, 60, 2), (30, 60, 3**0.5), (-60, -30, 3**0.5)],
)
def test_convergence_is_the_longest_parallel_over_the_shortest(south, north, expected):
    assert box(0, 1, south, north).convergence == pytest.approx(expected)


@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        ([[0, -5], [10, 5]], [0, 10, -5, 5]),
        ([[0, -1], [50, 1]], [0, 50, -10, 10]),  # at least 0.4 times as high as it is wide
        ([[9, -25], [11, 25]], [-10, 30, -25, 25]),  # at most 1.25 times
        ([[x, (-1) ** x] for x in range(-170, 171, 5)], [-180, 180, -72, 72]),
    ],
)
def test_a_map_is_widened_about_its_middle_if_it_would_be_a_strip(positions, expected):
    frame = around(positions)
    assert corners(frame) == expected
    assert [(axis.label, axis.scale) for axis in frame.axes] == [
        ("lon", "longitude"),
        ("lat", "latitude"),
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_widened_map_stops_at_the_pole(sign):
    frame = around([[x, sign * (30 + (-1) ** x)] for x in range(-170, 171, 5)])
    reach = 72 * np.cos(np.radians(30))
    assert corners(frame) == [-180, 180, *sorted([sign * (30 - reach), sign * 90])]


def test_a_far_position_is_left_out_unless_it_weighs_much():
    positions = [*([x, x] for x in np.linspace(-1, 1, 99)), [100, 0], [100, 0]]
    assert corners(around(positions)) == [-1, 1, -1, 1]
    assert around(positions, weights=np.r_[[1] * 99, 20, 20]).axes[0].high == pytest.approx(100)
    assert corners(around([*positions[:99], [0, 40]])) == [-1, 1, -1, 1]


@pytest.mark.parametrize(("sign", "place"), [(1, "60°N 20°E"), (-1, "60°S 20°W")])
def test_a_tall_map_at_high_latitude_is_azimuthal_about_the_middle_of_its_rows(sign, place):
    frame = around(sign * np.array([[20, 50], [20, 70]]), radius=100)
    reach = 2 * RADIUS * np.sin(np.radians(5)) + 100
    assert_allclose(frame.centre, [sign * 20, sign * 60])
    assert corners(frame) == [-reach / 1.25, reach / 1.25, -reach, reach]
    assert [axis.label for axis in frame.axes] == ["easting (km)", "northing (km)"]
    assert frame.aspect == pytest.approx(1.25)
    assert frame.notes == [f"Lambert's azimuthal equal-area projection, centred on {place}."]


@pytest.mark.parametrize(("sign", "name"), [(1, "North"), (-1, "South")])
def test_a_map_that_shows_a_pole_is_centred_on_it(sign, name):
    frame = around([[30, sign * 88]], radius=5 * DEGREE)
    assert frame.centre.tolist() == [0, sign * 90]
    assert frame.notes[0].endswith(f"centred on the {name} Pole.")


def test_a_map_that_reaches_far_from_the_pole_keeps_its_own_centre():
    frame = around([[0, 10], [0, 90]], radius=100)
    assert_allclose(frame.centre, [0, 50], atol=1e-9)


@pytest.mark.parametrize(
    ("latitude", "radius", "kind"),
    [(74, 1, Azimuthal), (76, 1, Equirectangular), (74, 200, Equirectangular)],
)
def test_an_azimuthal_map_reaches_at_most_75_degrees(latitude, radius, kind):
    assert type(around([[0, -latitude], [0, latitude], [0, 0]], radius)) is kind


def test_a_place_beyond_the_rim_is_the_antipode():
    frame = Azimuthal([], np.array([30.0, 40]))
    assert_allclose(frame.inverse(np.array([[3 * RADIUS, 0]])), [[-150, -40]])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_graticule_follows_its_labels_across_the_date_line(sign):
    frame = Azimuthal([Axis("", -1000, 1000)] * 2, np.array([180.0, sign * 60]))
    lines = {line.name: line for line in frame.graticule()}
    parallels = {f"{own}°{'N' if sign > 0 else 'S'}": sign * own for own in (55, 60, 65)}
    meridians = {"160°E": 160, "170°E": 170, "180°": 180, "170°W": 190, "160°W": 200}
    assert lines.keys() == parallels.keys() | meridians.keys()
    for name, line in lines.items():
        longitudes, latitudes = frame.inverse(np.c_[line.x, line.y]).T
        (label,) = line.points
        assert (label.text, line.style) == (name, "guide")
        assert max(abs(label.x), abs(label.y)) <= 1000
        if name in parallels:
            assert_allclose(latitudes, parallels[name])
            # It is labelled half a sixth of the range of longitudes east of the middle.
            place = frame.inverse(np.array([label[:2]]))[0, 0] % 360
            assert place == pytest.approx(180 + np.ptp(longitudes % 360) / 12, abs=0.1)
        else:
            assert_allclose(longitudes % 360, meridians[name])
    assert lines["180°"].points[0].y == pytest.approx(-sign * 1000, abs=10)  # nearest the equator


def test_around_a_pole_there_are_twelve_meridians():
    frame = Azimuthal([Axis("", -1000, 1000)] * 2, np.array([0.0, 90]))
    names = [line.name for line in frame.graticule() if not line.name.endswith("N")]
    others = [f"{degrees}°{side}" for degrees in range(30, 180, 30) for side in "EW"]
    assert sorted(names) == sorted(["0°", "180°", *others])
