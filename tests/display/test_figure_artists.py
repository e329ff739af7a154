"""What matplotlib is given to draw for each kind of chart. Nothing is rendered."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from densify._display.charts.axis import Axis
from densify._display.charts.shapes import (
    Confusion,
    Contour,
    Curves,
    DensityMap,
    Mark,
    Measure,
    Overlay,
    Panels,
    Regions,
    Ridges,
    Scores,
    Series,
    Span,
)
from densify._display.figure import plots, style
from densify._display.pictures import Captions, figure_of

X, Y = Axis("across", 0, 10), Axis("up", 2, 6)
SIZE = (8.0, 4.0)
ALONG, HEIGHTS = np.array([0.0, 4, 10]), np.array([3.0, 5, 2])


def drawn(plot, chart, size=SIZE):
    """The axes, and the legend's artists by name."""
    axes = Figure().add_subplot()
    return axes, {name: artist for artist, name in plot(axes, chart, size)}


def corners(area):
    return {tuple(own) for own in area.get_paths()[0].vertices.round(9).tolist()}


def texts(labels):
    return [label.get_text() for label in labels]


def contour_sets(axes, filled):
    return [c for c in axes.collections if isinstance(c, ContourSet) and c.filled == filled]


def scatters(axes):
    return [own for own in axes.collections if not isinstance(own, ContourSet)]


def test_each_style_of_series_is_drawn_at_its_values_and_only_curves_use_up_colours():
    styles = ["guide", "line", "dots", "marked", "alarms", "rough"]
    series = [Series(own, ALONG, HEIGHTS + n / 10, own) for n, own in enumerate(styles)]
    series[1] = replace(series[1], aside="n = 3")
    axes, legend = drawn(plots.curves, Curves("", X, Y, [*series, Series("", ALONG, HEIGHTS)]))
    assert list(legend) == ["guide", "line (n = 3)", "dots", "marked", "alarms", "rough"]
    for own, artist in zip(series, legend.values(), strict=True):
        is_scatter = own.style in ("dots", "alarms")
        assert_allclose(
            artist.get_offsets() if is_scatter else artist.get_xydata(), np.c_[own.x, own.y]
        )
    guide, line, marked, rough, _ = axes.lines
    assert [own.get_color() for own in (line, marked, rough)] == list(style.PALETTE[:3])
    assert [own.get_linestyle() for own in (guide, line)] == ["--", "-"]
    assert [own.get_marker() for own in (line, marked)] == ["None", "o"]
    assert rough.get_zorder() < line.get_zorder()
    assert (axes.get_xlim(), axes.get_ylim(), axes.get_box_aspect()) == ((0, 10), (2, 6), None)


def test_a_band_a_region_and_marks_stand_at_their_values():
    marks = {"points": [Mark(4, 5, "top")], "cuts": [Mark(7, 3.5, "cut", "7")]}
    band = (HEIGHTS - 0.5, HEIGHTS + 1)
    series = Series("", ALONG, HEIGHTS, band=band, spans=[Span(2, 7, 0.8)], **marks)
    axes, legend = drawn(plots.curves, Curves("", X, Y, [series], filled=True, square=True))
    painted_band, region, point = axes.collections
    assert corners(painted_band) == {(0, 2.5), (4, 4.5), (10, 1.5), (0, 4), (4, 6), (10, 3)}
    assert corners(region) == {(2, 0), (4, 0), (7, 0), (2, 4), (4, 5), (7, 3.5)}
    assert point.get_offsets().tolist() == [[4, 5]]
    assert axes.lines[1].get_xydata().tolist() == [[7, 0], [7, 3.5]]
    assert (texts(axes.texts), list(legend)) == (["top", "cut\n7"], ["80% region"])
    assert axes.get_box_aspect() == 1


@pytest.mark.parametrize(("filled", "count", "areas"), [(True, 2, 2), (False, 2, 0), (True, 6, 0)])
def test_the_areas_under_a_few_densities_are_filled(filled, count, areas):
    axes, _ = drawn(plots.curves, Curves("", X, Y, [Series("", ALONG, HEIGHTS)] * count, filled))
    outline = {(0, 0), (4, 0), (10, 0), (0, 3), (4, 5), (10, 2)}
    assert list(map(corners, axes.collections)) == [outline] * areas


def test_each_rug_has_a_strip_of_its_own_below_the_curves():
    rugs = [[1.0, 2], [], [9.0]]
    series = [Series("", ALONG, HEIGHTS, rug=np.array(rug)) for rug in rugs]
    axes, _ = drawn(plots.curves, Curves("", X, Y, series))
    upper, lower = (np.array(own.get_segments()) for own in axes.collections)
    assert (upper[:, 0, 0].tolist(), lower[:, 0, 0].tolist()) == ([1, 2], [9])
    heights = [axes.get_ylim()[0], *lower[0, :, 1], *upper[0, :, 1], Y.low]
    assert np.all(np.diff(heights) > 0)
    assert [to_hex(own.get_color()[0]).upper() for own in axes.collections] == [
        style.PALETTE[0],
        style.PALETTE[2],
    ]


def test_a_spike_rises_from_the_axis_whatever_its_share():
    series = Series("", ALONG, HEIGHTS, spike=Mark(3, 0.01, "1% at 3"))
    axes, _ = drawn(plots.curves, Curves("", X, Y, [series]))
    (left, bottom), (right, top) = axes.lines[1].get_xydata()
    assert (left, right, bottom, texts(axes.texts)) == (3, 3, Y.low, ["1% at 3"])
    assert Y.middle < top < Y.high


def test_the_legend_of_nested_regions_has_the_paint_of_all_their_coats():
    spans = [Span(3, 5, 0.5), Span(1, 9, 0.9), Span(6, 7, 0.5)]
    axes, legend = drawn(plots.curves, Curves("", X, Y, [Series("", ALONG, HEIGHTS, spans=spans)]))
    coat = axes.collections[0].get_alpha()
    assert list(legend) == ["90% region", "50% region"]
    assert [own.get_alpha() for own in legend.values()] == pytest.approx(
        [coat, coat + (1 - coat) * coat]
    )


def test_everything_on_a_ridge_is_raised_and_scaled_with_it():
    y, h = np.array([0.2, 1, 0]), plots.RIDGE_HEIGHT
    details = {"points": [Mark(4, 1)], "cuts": [Mark(7, 0.5)], "spike": Mark(1, 0.25)}
    first = Series("p", ALONG, y, band=(y / 2, y), spans=[Span(4, 7, 0.5)], aside="9", **details)
    axes, legend = drawn(plots.ridges, Ridges("", X, [first, Series("q", ALONG, y, aside="2")]))
    curve, cut, spike, second = (line.get_xydata() for line in axes.lines)
    assert_allclose([curve, second], [np.c_[ALONG, 1 + h * y], np.c_[ALONG, h * y]])
    assert_allclose([cut, spike], [[[7, 1], [7, 1 + h / 2]], [[1, 1], [1, 1 + h / 4]]])
    band, region, point, second_fill = axes.collections

    def raised(base, *places):
        return {(x, round(base + h * up, 9)) for x, up in places}

    assert corners(band) == raised(1, (0, 0.1), (4, 0.5), (10, 0), (0, 0.2), (4, 1))
    assert corners(region) == raised(1, (4, 0), (7, 0), (4, 1), (7, 0.5))
    assert corners(second_fill) == raised(0, (0, 0), (4, 0), (10, 0), (0, 0.2), (4, 1))
    assert_allclose(point.get_offsets(), [[4, 1 + h]])
    right = axes.child_axes[0]
    assert (texts(axes.get_yticklabels()), texts(right.get_yticklabels())) == (
        ["p", "q"],
        ["9", "2"],
    )
    assert np.floor([axes.get_yticks(), right.get_yticks()]).tolist() == [[1, 0]] * 2
    assert axes.get_ylim()[0] < 0 and axes.get_ylim()[1] >= 1 + h
    assert list(legend) == ["50% region"]


def ramp(title="", **more):
    """Its height is x, on a grid with more nodes across than up."""
    heights = np.repeat(np.linspace(0, 10, 6)[:, None], 3, axis=1)
    contours = [Contour(0.9, 1, True), Contour(0.7, 5, False), Contour(0.5, 7, True)]
    rows = np.array([[1.0, 3], [8, 5], [9, 4]])
    return replace(DensityMap(title, X, Y, heights, contours, rows), **more)


def left_edges(sets):
    return pytest.approx([own.get_paths()[0].vertices[:, 0].min() for own in sets])


def test_a_map_fills_every_contour_and_outlines_some():
    axes, legend = drawn(plots.density_map, ramp(points=[Mark(8, 3, "60%")]))
    fills = contour_sets(axes, True)
    assert (left_edges(fills), left_edges(contour_sets(axes, False))) == ([1, 5, 7], [1, 7])
    assert list(legend) == ["50%", "70%", "90%", "mode"]
    shades = [own.get_facecolor()[0] for own in fills]
    assert shades[0][0] > shades[1][0] > shades[2][0]
    keys = [legend[name].get_facecolor() for name in ("90%", "70%", "50%")]
    assert list(map(to_hex, keys)) == list(map(to_hex, shades))
    rows, modes = (own.get_offsets().tolist() for own in scatters(axes))
    assert (rows, modes, texts(axes.texts)) == ([[1, 3], [8, 5], [9, 4]], [[8, 3]], [" 60% "])


def test_a_map_of_clusters_colours_the_rows_as_its_legend_says():
    axes, legend = drawn(plots.density_map, ramp(clusters=np.array([2, 1, 2])))
    assert (contour_sets(axes, True), left_edges(contour_sets(axes, False))) == ([], [1, 7])
    first, second = (legend[f"cluster {n}"].get_color().lower() for n in (1, 2))
    assert first == style.BLUE.lower() != second
    assert list(map(to_hex, scatters(axes)[0].get_facecolor())) == [second, first, second]


def test_an_overlay_has_each_groups_outlines_rows_and_modes_in_its_colour():
    line = Series("80°N", ALONG, HEIGHTS, "guide", points=[Mark(4, 5, "80°N")])
    other = ramp(
        "q", heights=2 * ramp().heights, rows=np.array([[5.0, 5]]), points=[Mark(2, 3, "1")]
    )
    chart = Overlay("", [ramp("p", aspect=0.5, graticule=[line]), other])
    axes, legend = drawn(plots.overlay, chart)
    assert list(legend) == ["p", "q", "90% region", "50% region"]
    assert left_edges(contour_sets(axes, False)) == [1, 7, 0.5, 3.5]
    assert left_edges(contour_sets(axes, True)) == [1, 7, 0.5, 3.5]
    dots = scatters(axes)
    assert [own.get_offsets()[0].tolist() for own in dots] == [[1, 3], [5, 5], [2, 3]]
    colours = [to_hex(legend[name].get_edgecolor()) for name in "pqq"]
    assert [to_hex(own.get_facecolor()[0]) for own in dots] == colours
    assert colours[0] != colours[1]
    assert_allclose(axes.lines[0].get_xydata(), np.c_[ALONG, HEIGHTS])
    assert (texts(axes.texts), axes.get_box_aspect()) == ([" 1 ", "80°N"], 0.5)


def test_a_boundary_lies_where_the_leads_cancel_and_rare_classes_are_on_top():
    x = np.repeat(np.linspace(0, 10, 6)[:, None], 3, axis=1)
    rows, labels = np.array([[1.0, 3], [2, 4], [8, 5], [9, 3]]), np.array([0, 0, 2, -1])
    winners, names = np.where(x < 4.5, 0, 2), [Mark(2, 4, "p")]
    chart = Regions("", X, Y, "pqr", winners, abs(x - 4.5), rows, labels, names)
    axes, legend = drawn(plots.regions, chart)
    assert left_edges(contour_sets(axes, True)) == [0, 4.5]
    assert left_edges(contour_sets(axes, False)) == [4.5, 4.5]
    unknown, common, absent, rare = scatters(axes)
    assert [own.get_offsets().tolist() for own in (unknown, common, absent, rare)] == [
        [[9, 3]],
        [[1, 3], [2, 4]],
        [],
        [[8, 5]],
    ]
    assert rare.get_zorder() > common.get_zorder()
    assert to_hex(rare.get_facecolor()[0]) == legend["r"].get_color().lower()
    assert len({own.get_marker() for own in legend.values()}) == 3
    assert axes.texts[0].get_position() == pytest.approx((0.2, 0.5))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([12_345, np.nan, 2], ["12,345", "", "2"]),
        ([1234.56, 2, np.nan], ["1,235", "2", ""]),
        ([-12.345, 2.01, -0.01], ["-12.3", "2.0", "0.0"]),
        ([9.87654, 0.1, 1], ["9.877", "0.100", "1.000"]),
        ([0.0012345, 0.0001, 0], ["0.00123", "0.00010", "0.00000"]),
    ],
)
def test_rows_with_one_value_each_have_it_written_beside_them(values, expected):
    first = np.arange(3) == 0
    measures = [Measure("", np.where(rows, values, np.nan)) for rows in (first, ~first)]
    axes, _ = drawn(plots.scores, Scores("", X, "pqr", measures))
    assert texts(axes.child_axes[0].get_yticklabels()) == expected
    assert axes.collections[0].get_offsets()[0].tolist() == [values[0], 0]


def test_dots_that_share_a_row_are_spread_about_it_with_their_intervals():
    values = np.array([2.0, 7])
    measures = [
        Measure("p", values, (values - 1, values + 2)),
        Measure("none", np.full(2, np.nan)),
        Measure("q", values + 1, faint=True),
    ]
    axes, legend = drawn(plots.scores, Scores("", X, "uv", measures, guide=3))
    assert (list(legend), axes.child_axes) == (["p", "q"], [])
    p, q = (own.get_offsets() for own in legend.values())
    assert_allclose((p + q) / 2, [[2.5, 0], [7.5, 1]])
    assert 0 < q[0, 1] < 0.5
    whiskers = np.array(axes.collections[1].get_segments())
    assert_allclose(whiskers[:, :, 0], [[1, 4], [6, 9]])
    assert_allclose(whiskers[:, 0, 1], p[:, 1])
    assert [to_hex(own.get_facecolor()[0]).upper() for own in legend.values()] == [
        style.BLUE,
        style.GREY,
    ]
    assert list(axes.lines[0].get_xdata()) == [3, 3]
    bottom, top = axes.get_ylim()
    assert top < -0.5 and bottom > 1.5


def test_a_confusion_matrix_writes_the_counts_that_are_not_zero_in_a_legible_ink():
    counts = np.array([[9.0, 1, 0], [0, 0, 0], [1, 0, 3]])
    axes, _ = drawn(plots.confusion, Confusion("", "pqr", counts))
    assert_allclose(axes.images[0].get_array(), [[0.9, 0.1, 0], [0, 0, 0], [0.25, 0, 0.75]])
    assert axes.images[0].get_clim() == (0, 1)
    assert {t.get_position(): (t.get_text(), t.get_color() == "white") for t in axes.texts} == {
        (0, 0): ("9", True),
        (1, 0): ("1", False),
        (0, 2): ("1", False),
        (2, 2): ("3", True),
    }
    assert texts(axes.get_xticklabels()) == texts(axes.get_yticklabels()) == list("pqr")
    tiny, _ = drawn(plots.confusion, Confusion("", "pqr", counts), size=(0.2, 4))
    assert (len(tiny.texts), axes.get_xticklabels()[0].get_rotation()) == (0, 0)
    assert tiny.get_xticklabels()[0].get_rotation() > 0


def test_curved_scales_and_our_ticks_reach_both_axes():
    chart = Curves("", Axis("", 0.9, 1100, "log"), Axis("", -1, 2000, "asinh"), [])
    axes, _ = drawn(plots.curves, chart, size=(2.5, 2.2))
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "asinh")
    assert texts(axes.get_xticklabels()) == ["1", "10", "100", "1000"]
    assert texts(axes.get_yticklabels()) == ["0", "1", "10", "100", "1000"]
    assert axes.get_yticks().tolist() == [0, 1, 10, 100, 1000]


def placed(marks, sides=style.AROUND, avoided=()):
    """Each label that finds room, and whether it is to the right of its mark and above it."""
    labels = style.Labels(Figure().add_subplot(), X, Y, SIZE)
    labels.keep_clear(avoided)
    labels.add(marks, sides)
    by_text = {mark.text: mark for mark in marks}
    found = {}
    for label in labels.axes.texts:
        mark = by_text[label.get_text().split("\n")[0]]
        offset = np.subtract(label.get_position(), [mark.x / 10, (mark.y - 2) / 4])
        found[label.get_text()] = tuple(np.sign(offset.round(9)).tolist())
    return found


def test_a_label_takes_the_first_side_that_is_free_and_inside():
    assert placed([Mark(5, 4, "a"), Mark(5, 4, "b"), Mark(5, 4, "c")], style.BESIDE) == {
        "a": (1, 0),
        "b": (-1, 0),
    }
    assert placed([Mark(9.9, 4, "a"), Mark(1, 4, "b")], style.BESIDE) == {"a": (-1, 0), "b": (1, 0)}
    assert placed([Mark(5, 3, "a"), Mark(5, 6, "b")]) == {"a": (0, 1), "b": (0, -1)}
    assert placed([Mark(0, 3, "a"), Mark(10, 3, "b")], style.ABOVE) == {"a": (1, 1), "b": (-1, 1)}
    assert placed([Mark(5, 4, "a")], style.BESIDE, avoided=[Mark(5.1, 4)]) == {"a": (-1, 0)}
    assert placed([Mark(11, 4, "a"), Mark(5, 1.99, "b"), Mark(5, 4, "")]) == {}


def test_crowded_labels_give_up_their_details():
    marks = [Mark(4, 3, "a", "a long detail"), Mark(5, 3, "b", "a long detail")]
    assert list(placed(marks, style.ABOVE)) == ["a", "b"]
    assert list(placed(marks[:1], style.ABOVE)) == ["a\na long detail"]


def test_a_map_is_as_large_as_fits_with_its_aspect():
    assert [style.fitted((8, 4), aspect) for aspect in (None, 0.25, 2)] == [(8, 4), (8, 2), (2, 4)]


def line(title, name="p", **more):
    return Curves(title, X, Y, [Series(name, ALONG, HEIGHTS)], **more)


def test_shared_axes_are_labelled_on_the_outside_and_have_one_legend():
    figure = figure_of([Panels("All", [line(title) for title in "abcde"], notes=["One.", "Two."])])
    panels = figure.axes
    assert [axes.get_subplotspec().get_geometry()[:3] for axes in panels] == [
        (2, 3, number) for number in range(5)
    ]
    assert [axes.get_title("left") for axes in panels] == list("abcde")
    assert [axes.get_ylabel() for axes in panels] == ["up", "", "", "up", ""]
    assert [axes.get_xlabel() for axes in panels] == ["", "", "across", "across", "across"]
    assert [axes.get_legend() is not None for axes in panels] == [False, False, True, False, False]
    assert texts(figure.subfigs[0].texts) == ["All", "One. Two."]


@pytest.mark.parametrize(("names", "expected"), [("pp", [[], ["p"]]), ("pq", [["p"], ["q"]])])
def test_unlike_panels_have_their_own_legends(names, expected):
    panels = figure_of([Panels("", [line("", name) for name in names], shared_axes=False)]).axes
    assert [texts(getattr(axes.get_legend(), "texts", ())) for axes in panels] == expected
    assert [axes.get_ylabel() for axes in panels] == ["up", "up"]


def test_the_users_labels_go_on_the_first_of_several_charts_and_the_title_above_all():
    figure = figure_of([line("first"), line("second")], Captions("Both", "mine", ""))
    assert [own.get_suptitle() for own in (figure, *figure.subfigs)] == ["Both", "first", "second"]
    labels = [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes]
    assert labels == [("mine", ""), ("across", "up")]


def gridded(axes):
    return [own.get_gridlines()[0].get_visible() for own in (axes.xaxis, axes.yaxis)]


@pytest.mark.parametrize(
    ("plot", "chart", "grid"),
    [
        (plots.curves, line(""), [True, True]),
        (plots.curves, line("", filled=True), [False, True]),
        (plots.scores, Scores("", X, "p", [Measure("", np.ones(1))]), [True, False]),
        (plots.density_map, ramp(), [False, False]),
        (plots.density_map, ramp(aspect=1.0), [True, True]),
        (plots.density_map, ramp(aspect=1.0, graticule=line("").series), [False, False]),
    ],
)
def test_grid_lines_follow_the_axes_that_are_read(plot, chart, grid):
    assert gridded(drawn(plot, chart)[0]) == grid


@pytest.mark.parametrize(
    ("count", "more", "areas"),
    [
        (3, {}, 3),
        (4, {}, 0),
        (1, {"band": (HEIGHTS,) * 2}, 1),
        (1, {"spans": [Span(1, 2, 0.5)]}, 1),
    ],
)
def test_a_band_or_a_region_takes_the_place_of_the_fill(count, more, areas):
    chart = Curves("", X, Y, [Series("", ALONG, HEIGHTS, **more)] * count, filled=True)
    assert len(drawn(plots.curves, chart)[0].collections) == areas


def test_a_labelled_alarm_keeps_its_cross_and_a_cut_of_a_density_is_labelled_only_above():
    marks = {"points": [Mark(4, 5, "odd")], "cuts": [Mark(7, 6, "cut")]}
    chart = Curves("", X, Y, [Series("", ALONG, HEIGHTS, "alarms", **marks)])
    axes, _ = drawn(plots.curves, chart)
    assert (len(axes.collections), texts(axes.texts)) == (1, ["odd", "cut"])
    assert texts(drawn(plots.curves, replace(chart, filled=True))[0].texts) == ["odd"]


@pytest.mark.parametrize(("rows", "area"), [(0, 30), (300, 30), (1200, 15)])
def test_dots_shrink_with_the_root_of_their_number(rows, area):
    assert plots._dot_area(rows, 30) == pytest.approx(area)


def test_a_map_labels_its_graticule_and_draws_no_edge_where_there_is_none():
    meridian = Series("", ALONG, HEIGHTS, "guide", points=[Mark(5, 4, "5°E")])
    contours = [Contour(0.9, -1, True), Contour(0.5, 11, True)]
    axes, legend = drawn(plots.density_map, ramp(contours=contours, graticule=[meridian]))
    assert (contour_sets(axes, False), list(legend)) == ([], ["50%", "90%"])
    assert [(own.get_text(), own.get_position()) for own in axes.texts] == [("5°E", (0.5, 0.5))]


@pytest.mark.parametrize(("clusters", "colour"), [(None, style.ALARM), ([1, 1, 1], style.INK)])
def test_the_label_of_a_mode_avoids_the_next_mode(clusters, colour):
    chart = ramp(points=[Mark(5, 4, "a"), Mark(5.2, 4, "b")], clusters=clusters)
    axes, legend = drawn(plots.density_map, chart)
    first, second = (own.get_position()[0] for own in axes.texts)
    assert first < 0.5 and second > 0.52
    assert to_hex(legend["mode"].get_facecolor()[0]) == colour.lower()


@pytest.mark.parametrize(("rows", "bars", "stripes"), [(2, False, 0), (3, False, 2), (3, True, 0)])
def test_every_other_row_of_several_dots_is_striped(rows, bars, stripes):
    axes, _ = drawn(plots.scores, Scores("", X, "pqr"[:rows], [Measure("", np.ones(rows))], bars))
    striped = [own for own in axes.patches if own.get_zorder() == 0]
    assert [(own.get_y(), own.get_height()) for own in striped] == [(-0.5, 1), (1.5, 1)][:stripes]


@pytest.mark.parametrize(
    ("height", "measures", "thickness"), [(1, 1, 0.7), (4, 1, 0.2), (4, 2, 0.1)]
)
def test_the_bars_of_a_row_are_no_thicker_than_four_tenths_of_an_inch(height, measures, thickness):
    chart = Scores("", X, "pq", [Measure("", np.ones(2))] * measures, bars=True)
    axes, legend = drawn(plots.scores, chart, (8, height))
    assert (axes.patches[0].get_height(), legend) == (pytest.approx(thickness), {})


def test_scores_without_rows_have_no_axes():
    axes, legend = drawn(plots.scores, Scores("", X, [], []))
    assert (axes.axison, legend) == (False, {})


@pytest.mark.parametrize(
    ("size", "points"),
    [((8, 4), 16), ((0.6, 4), 0.3 / 3.5 * 72 / 0.62), ((8, 0.4), 0.2 * 72 / 1.35)],
)
def test_the_counts_of_a_matrix_shrink_to_fit_their_cells(size, points):
    axes, _ = drawn(plots.confusion, Confusion("", "pq", np.diag([100.0, 1])), size)
    assert [own.get_size() for own in axes.texts] == pytest.approx([points] * 2)


@pytest.mark.parametrize(("size", "across", "up"), [((8, 5.5), 11, 9), ((3, 0.5), 6, 3)])
def test_a_smaller_plot_has_fewer_ticks(size, across, up):
    axes, _ = drawn(plots.curves, line(""), size)
    assert (len(axes.get_xticks()), len(axes.get_yticks())) == (across, up)


def test_a_label_is_half_its_size_from_its_mark_and_clear_of_earlier_labels():
    labels = style.Labels(Figure().add_subplot(), X, Y, SIZE)
    for _ in range(2):
        labels.add([Mark(5, 4, "a", "four")], [(1, 1), (-2, -2)])
    half = np.array([4 * 11 * 0.62 / 72 + 0.12, 2 * 11 * 1.35 / 72 + 0.12]) / SIZE / 2
    assert_allclose([own.get_position() for own in labels.axes.texts], [0.5 + half, 0.5 - 2 * half])
