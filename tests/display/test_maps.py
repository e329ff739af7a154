"""Maps of the globe, overlaid regions, distinct modes and clusters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from densify._display.charts import framing, maps, shapes
from densify._display.charts.axis import Axis
from densify._display.charts.projections import Azimuthal
from densify._display.charts.shapes import Overlay, Panels

RADIUS = 6371.0088
GEO = "parzen t.csv --geo lon,lat"
REACH_OF_95 = np.sqrt(-2 * np.log(0.05))  # in bandwidths, for one Gaussian in the plane


def outline_in_pixels(axes, number):
    """The width and the height of a contour line, from the outside in."""
    lines = [own for own in axes.collections if getattr(own, "filled", True) is False]
    return np.ptp(axes.transData.transform(lines[number].get_paths()[0].vertices), axis=0)


@pytest.mark.parametrize("place", ["0,0", "10.7,60", "180,-17", "-179.9,52", "40,89.9", "0,-90"])
def test_a_round_kernel_is_round_and_fills_the_map_anywhere(place, draw):
    drawn = draw(f"{GEO} -b 50 --plot", t=f"lon,lat\n{place}\n")
    width, height = outline_in_pixels(drawn.axes, 0)
    assert width == pytest.approx(height, rel=0.02)
    assert height / drawn.axes.bbox.height == pytest.approx(REACH_OF_95 / 3, rel=0.04)
    # In a terminal, a character is twice as tall as it is wide.
    shaded = [line for line in drawn.result.err.splitlines() if "░░" in line]
    columns = max(line.rindex("░") - line.index("░") + 1 for line in shaded)
    assert columns / len(shaded) == pytest.approx(2, rel=0.15)


def test_a_map_across_the_date_line_takes_the_short_way(charts):
    chart, got = charts(f"{GEO} -b 50 --report modes", t="lon,lat\n" + "175,0\n-175,0\n" * 30)
    assert (chart.x.low, chart.x.high) == pytest.approx((175 - 1.349, 185 + 1.349), abs=0.01)
    assert set(chart.rows[:, 0]) == {175, 185}
    assert sorted(mark.x for mark in chart.points) == pytest.approx([175, 185])
    assert all(label in got.err for label in ("176°E", "180°", "176°W"))


def test_a_map_of_the_world_is_cut_at_the_date_line(charts, csv):
    longitudes = np.arange(-170, 180, 20)
    chart, _ = charts(f"{GEO} -b 400", t=csv(lon=longitudes, lat=60 * np.sin(longitudes)))
    assert (chart.x.low, chart.x.high) == (-180, 180)


def test_a_stray_position_does_not_shrink_a_city(charts, csv, rng):
    lon, lat = np.r_[0, rng.normal(-74, 0.02, 99)], np.r_[0, rng.normal(40.7, 0.02, 99)]
    chart, _ = charts(f"{GEO} -b 1", t=csv(lon=lon, lat=lat))
    assert max(chart.x.length, chart.y.length) < 0.3
    assert any("Outside the picture: 1 row" in note for note in chart.notes)


def test_a_grid_names_the_corners_of_the_map(charts):
    chart, _ = charts(f"{GEO} -b 50 --grid 0:20:3,55:65:3", t="lon,lat\n10,60\n")
    assert (chart.x.low, chart.x.high, chart.y.low, chart.y.high) == (0, 20, 55, 65)
    assert chart.aspect == pytest.approx(1)  # At 60°, a degree of longitude is half as long.
    assert "The map is 1100 km wide." in chart.notes


def test_a_ring_around_a_pole_is_a_ring(charts, csv):
    longitudes = np.arange(0, 360, 30)
    chart, _ = charts(f"{GEO} -b 300", t=csv(lon=longitudes, lat=[80] * 12))
    chord, angles = 2 * RADIUS * np.sin(np.radians(5)), np.radians(longitudes)
    assert_allclose(chart.rows, chord * np.c_[np.sin(angles), -np.cos(angles)], atol=1e-6)
    parallel = next(line for line in chart.graticule if line.name == "80°N")
    assert_allclose(np.hypot(parallel.x, parallel.y), chord)
    meridian = next(line for line in chart.graticule if line.name == "90°E")
    assert_allclose(meridian.y, 0, atol=1e-6)
    assert meridian.points[0].x > chord
    assert any("North Pole" in note for note in chart.notes)


def test_the_azimuthal_projection_gives_snyders_worked_example():
    """A sphere of radius 3, centred on 40°N 100°W, and the point 20°S 100°E."""
    projection, position = Azimuthal([], np.array([-100.0, 40])), np.array([[100.0, -20]])
    place = projection.forward(position)
    assert_allclose(place * 3 / RADIUS, [[-4.2339303, 4.0257775]], atol=1e-6)
    assert_allclose(projection.inverse(place), position)


def test_degrees_are_written_with_their_hemisphere():
    def texts(*ends, scale):
        return [tick.text for tick in Axis("", *ends, scale).ticks(4)]

    assert texts(-180, 180, scale="longitude") == ["180°", "90°W", "0°", "90°E", "180°"]
    assert texts(-33.91, -33.89, scale="latitude")[:2] == ["33.91°S", "33.905°S"]


@pytest.mark.parametrize(
    "command", [f"{GEO} -b 111 --by g", "parzen t.csv -b 1 --by g --report regions"]
)
def test_the_regions_of_a_few_groups_share_one_map(command, draw):
    drawn = draw(f"{command} --plot", t="lon,lat,g\n0,0,a\n4,0,b\n")
    assert len(drawn.figure.axes) == 1
    assert all(name in drawn.words for name in ("a (1)", "b (1)", "50% region", "95% region"))
    (red, _, blue), (other_red, _, other_blue) = (
        drawn.colour_at(-1.6, 0.6),
        drawn.colour_at(5.6, 0.6),
    )
    assert blue > red  # The first group is blue, and the second orange.
    assert other_red > other_blue
    assert drawn.colour_at(0.4, 0.4)[0] < red
    middle = next(line for line in drawn.result.err.splitlines() if "+" in line and "A" in line)
    runs = [letter for letter, before in zip(middle[1:], middle, strict=False) if letter != before]
    assert "aAa+bBb" in "".join(runs)


def test_groups_that_are_many_or_far_apart_get_panels(charts, csv):
    command = f"{GEO} -b 50 --by g"
    near, _ = charts(command, t=csv(lon=[0, 1], lat=[0, 0], g="ab"))
    many, _ = charts(command, t=csv(lon=range(7), lat=[0] * 7, g="abcdefg"))
    apart, _ = charts(command, t=csv(lon=[0, 100], lat=[0, 0], g="ab"))
    assert (type(near), type(many), type(apart)) == (Overlay, Panels, Panels)
    assert (many.shared_axes, apart.shared_axes) == (True, False)
    assert [own.x.middle for own in apart.charts] == pytest.approx([0, 100])


TWO_HUMPS_AND_A_STRAY = "x,y\n" + "0,0\n" * 60 + "10,0\n" * 39 + "15,0\n"


@pytest.mark.parametrize("columns", ["x", "x,y"])
def test_only_distinct_modes_are_marked_and_the_others_are_counted(columns, charts):
    chart, _ = charts(f"parzen t.csv -c {columns} -b 1 --report modes", t=TWO_HUMPS_AND_A_STRAY)
    marks = chart.series[0].points if columns == "x" else chart.points
    assert [mark.x for mark in marks] == pytest.approx([0, 10], abs=1e-3)
    assert [mark.detail or mark.text for mark in marks] == ["60%", "40%"]
    assert any("1 other mode " in note for note in chart.notes)


def test_rows_on_a_map_are_coloured_by_cluster(draw):
    drawn = draw("parzen t.csv -b 1 --report clusters --plot -q", t=TWO_HUMPS_AND_A_STRAY)
    first, second, stray = (drawn.axes.collections[-2].get_facecolors()[row] for row in (0, 60, 99))
    assert first.tolist() != second.tolist() == stray.tolist()
    assert all(words in drawn.words for words in ("cluster 2", "1: 60%", "2: 40%"))
    assert all(label in drawn.result.err for label in ("[1: 60%]", "[2: 40%]"))
    assert any(line.endswith("  2") for line in drawn.result.err.splitlines())  # the stray row


def test_a_curve_is_cut_into_its_clusters_at_the_valley(charts):
    chart, _ = charts("parzen t.csv -c x -b 1 --report clusters", t=TWO_HUMPS_AND_A_STRAY)
    first, second = chart.series
    assert (first.rug.tolist(), second.rug.tolist()) == ([0], [10, 15])
    assert first.x[np.isfinite(first.y)].max() == pytest.approx(5, abs=0.1)
    assert second.x[np.isfinite(second.y)].min() == pytest.approx(5, abs=0.1)
    assert [mark.x for mark in second.points] == pytest.approx([10], abs=1e-3)


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("parzen -c lon", "lon"),
        ("knn-density -c lon -k 1", "lon (k = 1)"),
        ("knn-density -c lon -k 2 --by g", "lon by g (k = 2)"),
        ("parzen -c lon -b 2 --kernel cosine", "lon (kernel = cosine; bandwidth = 2)"),
        ("parzen -c lon -b scott --adaptive", "lon (bandwidth = scott; adaptive)"),
        ("parzen -c lon,lat -b 1,2.5", "lon and lat (bandwidth = 1, 2.5)"),
        ("parzen --geo lon,lat -b 80", "lon and lat (bandwidth = 80 km)"),
    ],
)
def test_a_title_gives_the_settings_that_were_chosen(command, title, charts, csv):
    table = csv(lon=[1, 2, 4, 7], lat=[3, 1, 2, 5], g="aabb")
    chart, _ = charts(f"{command} t.csv", t=table)
    assert chart.title == f"Density of {title}"


def test_the_band_of_a_cdf_is_drawn_as_it_is_written(charts):
    command = "parzen iris.csv -c sepal_width --cdf --band 0.9 --at 3"
    chart, got = charts(command)
    curve, (row,) = chart.series[0], got.rows
    ends = [np.interp(3, curve.x, end) for end in curve.band]
    assert ends == pytest.approx([float(row["cdf_low"]), float(row["cdf_high"])], abs=1e-4)


SHADES = "Each shade is the smallest region that holds its share."
BRACKETS = "The number of rows is in brackets."
PLANE = "parzen t.csv -c x,y -b 1"


def test_a_map_has_the_density_at_its_nodes_and_only_the_rows_in_view(charts):
    chart, _ = charts(f"{PLANE} --grid 0:4:2,-1:1:2", t="x,y\n9,0\n1,0\n")
    across, up = np.linspace(0, 4, 200), np.linspace(-1, 1, 200)
    expected = np.outer(norm.pdf(across, 1) + norm.pdf(across, 9), norm.pdf(up)) / 2
    assert_allclose(chart.heights, expected, rtol=1e-3)
    assert (chart.rows.tolist(), chart.aspect) == ([[1, 0]], None)
    assert [own.share for own in chart.outlines] == [0.95, 0.5]
    assert chart.notes == [
        "2 rows; gaussian kernel, bandwidth 1, 1 (given).",
        "Outside the picture: 1 row (50%), with x up to 9.",
        SHADES,
    ]


def test_the_rows_in_view_keep_their_own_clusters(charts):
    command = f"{PLANE} --report clusters"
    chart, _ = charts(command, t="x,y\n-900,0\n" + "0,0\n" * 60 + "10,0\n" * 39)
    assert chart.clusters.tolist() == [1 if x == 0 else 2 for x in chart.rows[:, 0]]
    assert (len(chart.rows), chart.title.endswith(", with its clusters")) == (99, True)
    assert chart.notes[2] == "The lines enclose the smallest regions that hold 50% and 95%."
    assert charts(f"{PLANE} --report modes")[0].clusters is None


@pytest.mark.parametrize(("most", "notes"), [(3, ["The points are a sample of 3 rows."]), (4, [])])
def test_a_sample_of_the_rows_says_so(most, notes, charts, csv, monkeypatch):
    monkeypatch.setattr(framing, "MOST_ROWS_SHOWN", most)
    chart, _ = charts(PLANE, t=csv(x=range(4), y=range(4)))
    assert (len(chart.rows), chart.notes[2:]) == (most, notes)


def test_panels_are_of_the_largest_groups_with_fewer_rows_and_nodes(charts, csv, monkeypatch):
    monkeypatch.setattr(shapes, "MOST_PANELS", 2)
    monkeypatch.setattr(maps, "ROWS_IN_A_PANEL", 2)
    chart, _ = charts(f"{PLANE} --by g", t=csv(x=range(6), y=range(6), g="abbccc"))
    assert [(own.title, len(own.rows), own.heights.shape) for own in chart.charts] == [
        ("b (2)", 2, (120, 120)),
        ("c (3)", 2, (120, 120)),
    ]
    assert chart.notes[1:] == [SHADES, BRACKETS, "Only the 2 largest of the 3 groups are drawn."]


def test_overlaid_maps_are_detailed_and_have_their_own_regions(charts, csv):
    table = csv(x=[0, 0, 20], y=[0, 0, 0], g="abb")
    chart, _ = charts(f"{PLANE} --by g --report regions --levels 0.5", t=table)
    assert (type(chart), chart.notes[1:]) == (Overlay, [SHADES, BRACKETS])
    assert [own.heights.shape for own in chart.charts] == [(200, 200)] * 2
    edges = [2 * np.pi * contour.height for own in chart.charts for contour in own.outlines]
    assert edges == pytest.approx([0.5, 0.25], rel=0.03)


@pytest.mark.parametrize(
    ("longitudes", "groups", "options", "kind", "shared"),
    [
        (range(6), "abcdef", "", Overlay, True),
        ([0, 1], "ab", "--report clusters", Panels, True),
        ([0, 100], "ab", "--grid -5:105:2,-20:20:2", Overlay, True),
        ([0, 25], "ab", "", Overlay, True),  # Each kernel is 2.7° wide, of 27.7°.
        ([0, 35], "ab", "", Panels, False),
        ([0, 20, 80, 100], "aabb", "", Overlay, True),
        ([0, 100, 40, 60], "aabc", "", Panels, False),  # Most groups are specks.
    ],
)
def test_groups_share_a_map_unless_most_would_be_specks(
    longitudes, groups, options, kind, shared, charts, csv, monkeypatch
):
    for name, few in {"MAP_POINTS": 10, "PANEL_POINTS": 10, "DRAWS": 10}.items():
        monkeypatch.setattr(maps, name, few)
    table = csv(lon=longitudes, lat=[0] * len(groups), g=groups)
    chart, _ = charts(f"{GEO} -b 50 --by g {options}", t=table)
    apart = "The groups lie far apart, so each has a map of its own."
    assert (type(chart), apart not in chart.notes) == (kind, shared)


@pytest.mark.parametrize(
    ("grid", "points"),
    [
        ("0:1:2,-1:1:2", 200),
        ("0:50:2,-1:1:2", 223),
        ("0:1:2,-30:30:2", 267),
        ("0:170:2,-1:1:2", 600),
    ],
)
def test_a_large_map_has_two_nodes_to_a_bandwidth_within_a_limit(grid, points, charts):
    chart, _ = charts(f"{GEO} -b 50 --grid {grid}", t="lon,lat\n0,0\n")  # A degree is 111.2 km.
    assert chart.heights.shape == (points, points)


def test_a_grid_that_names_no_corners_leaves_the_map_around_its_rows(charts):
    chart, _ = charts(f"{GEO} -b 50 --grid 0:20:3,3", t="lon,lat\n10,0\n")
    assert (chart.x.middle, chart.x.length) == pytest.approx((10, 300 / 111.195), rel=1e-3)


def test_the_region_of_a_flat_kernel_holds_its_whole_plateau(charts):
    chart, _ = charts(f"{PLANE} --kernel hypercube", t="x,y\n0,0\n")
    assert all(0.999 < own.height / chart.heights.max() < 1 for own in chart.contours)


def test_infinite_heights_are_cut_and_stay_inside_every_contour(charts):
    command = "knn-density t.csv -k 2 --grid 0:5:2"
    chart, _ = charts(command, t="x,y\n" + "0,0\n" * 5 + "3,4\n4,3\n5,5\n")
    second, top = np.sort(chart.heights, axis=None)[-2:]
    assert chart.heights[0, 0] == top == 2 * second
    assert chart.contours[-1].height == 0.75 * top


def test_one_logged_column_is_enough_for_a_note_on_the_units(charts):
    chart, _ = charts(f"{PLANE} --log y --report modes", t="x,y\n0,1\n")
    assert (chart.x.scale, chart.y.scale) == ("linear", "log")
    assert chart.notes[-1] == "The density is in the data's units, not in those of the log scale."


def test_the_contours_of_neighbours_hold_shares_of_the_rows_with_their_copies(charts, csv):
    table = csv(x=[0, 1, 10, 20, 30], y=[0] * 5, n=[40, 40, 7, 7, 6])
    chart, _ = charts("knn-density t.csv -c x,y -k 41 --scale none --counts n", t=table)
    # Four fifths of the rows have their 41st neighbour at a distance of 1.
    assert [own.height for own in chart.contours[1:]] == pytest.approx([41 / (100 * np.pi)] * 3)
