"""The axes, colours, dot sizes and layers of each kind of plot. Nothing is rendered."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from densify._display.charts.axis import Axis
from densify._display.charts.shapes import (
    Confusion,
    Contour,
    Curves,
    DensityMap,
    Mark,
    Measure,
    Overlay,
    Regions,
    Ridges,
    Scores,
    Series,
)
from densify._display.figure import page, plots, style

X, Y = Axis("across", 1, 9), Axis("up", 2, 6)
LINE = Series("p", np.r_[1, 9.0], np.r_[3, 5.0])
ROWS, RAMP = np.array([[2.0, 3], [8, 5], [5, 4]]), np.array([[0, 0], [1, 1]])
MAP = DensityMap("", X, Y, RAMP, [Contour(0.9, 0.2, False), Contour(0.5, 0.6, True)], ROWS)
REGIONS = Regions("", X, Y, "pq", RAMP, np.ones((2, 2)), ROWS, np.r_[0, 1, -1])
SCORES = Scores("", X, "pq", [Measure("", np.r_[3, 4.0], (np.r_[2, 3], np.r_[4, 5]))], y_label="up")


def drawn(chart, size=(8, 4)):
    """The axes, and the legend's artists by name."""
    axes = Figure().add_subplot()
    return axes, {name: artist for artist, name in page._draw_plot(axes, chart, size)}


@pytest.mark.parametrize(
    ("chart", "across", "up"),
    [
        (Curves("", X, Y, [replace(LINE, rug=np.r_[2.0]), LINE]), (1, 9), (2 - 0.03 * 4, 6)),
        (Ridges("", X, [LINE, LINE], "up"), (1, 9), (-0.15, 2)),
        (MAP, (1, 9), (2, 6)),
        (Overlay("", [MAP]), (1, 9), (2, 6)),
        (REGIONS, (1, 9), (2, 6)),
        (SCORES, (1, 9), (1.6, -0.6)),
        (Confusion("", "pq", np.zeros((2, 2)), "across", "up"), (-0.5, 1.5), (1.5, -0.5)),
    ],
)
def test_each_plot_has_the_labels_and_ranges_of_its_chart(chart, across, up):
    axes, _ = drawn(chart)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("across", "up")
    assert [*axes.get_xlim(), *axes.get_ylim()] == pytest.approx([*across, *up])


def test_a_log_axis_has_only_our_ticks():
    axis = Axis("", 1, 1000, "log")
    axes, _ = drawn(Curves("", axis, axis, []))
    assert len(axes.get_xticks(minor=True)) == len(axes.get_yticks(minor=True)) == 0


@pytest.mark.parametrize(
    ("chart", "areas"),
    [
        (MAP, [9]),
        (replace(MAP, aspect=1.0), [5]),
        (replace(MAP, clusters=np.r_[1, 1, 2]), [18]),
        (Overlay("", [replace(MAP, rows=np.full((600, 2), 3.0))] * 2), [4.5, 4.5]),
        (REGIONS, [10, 30, 30]),
    ],
)
def test_rows_lie_above_the_regions_as_dots_that_suit_the_plot(chart, areas):
    """On a map, the area is 1 more than the width in inches. 1,200 rows halve it."""
    artists = drawn(chart)[0].collections
    dots = [own for own in artists if isinstance(own, PathCollection)]
    assert [own.get_sizes()[0] for own in dots] == pytest.approx(areas)
    assert min(own.zorder for own in dots) > max(own.zorder for own in set(artists) - set(dots))


def test_only_an_outlined_region_has_an_edge_in_the_legend():
    _, legend = drawn(MAP)
    assert [legend[name].get_edgecolor()[3] for name in ("90%", "50%")] == [0, 1]


def test_a_region_is_its_classs_colour_mixed_with_white():
    fills = [own for own in drawn(REGIONS)[0].collections if getattr(own, "filled", False)]
    colours = np.array([to_rgb(own) for own in style.PALETTE[:2]])
    tints = np.array([own.get_facecolor()[0, :3] for own in fills])
    assert tints == pytest.approx(0.22 * colours + 0.78)


def test_a_name_in_a_region_is_cut_short_and_kept_inside_the_room_that_the_legend_leaves():
    (label,) = drawn(replace(REGIONS, names=[Mark(1, 4, "a" * 20 + "wxyz")]))[0].texts
    assert label.get_text() == "a" * 12 + "…wxyz"
    letter = style.inches_for(["a"])
    assert label.get_position()[0] == pytest.approx((17 * letter + 0.12) / 2 / (8 - letter - 0.6))


@pytest.mark.parametrize(("bars", "colour"), [(False, style.BLUE), (True, style.INK)])
def test_an_interval_has_the_colour_of_its_dot_but_shows_against_its_bar(bars, colour):
    whiskers = drawn(replace(SCORES, bars=bars))[0].collections[-1]
    assert to_hex(whiskers.get_color()[0]) == colour.lower()


def test_dots_are_spread_if_any_row_has_several():
    measures = [Measure("p", np.r_[3, 4.0]), Measure("q", np.r_[5, np.nan])]
    _, legend = drawn(replace(SCORES, measures=measures))
    assert [legend[name].get_offsets()[0, 1] for name in "pq"] == pytest.approx([-0.1, 0.1])
    assert plots._written_alike(np.r_[10, 0.5]) == ["10.0", "0.5"]


@pytest.mark.parametrize(("letters", "slanted"), [(10, False), (11, True)])
def test_the_names_of_a_matrix_slant_if_the_longest_is_wider_than_a_cell(letters, slanted):
    axes, _ = drawn(Confusion("", ["p", "q" * letters], np.eye(2)), (2, 2))
    assert (axes.get_xticklabels()[0].get_rotation() > 0) == slanted


def test_one_chart_keeps_its_own_size_under_the_largest_title():
    figure = page._page([Curves("ours", X, Y, [], notes=["So."])], "mine")
    assert figure.get_size_inches() == pytest.approx([9.6, 5.4])
    sizes = {own.get_text(): own.get_size() for own in [*figure.texts, *figure.subfigs[0].texts]}
    assert sizes["mine"] > sizes["ours"] > sizes["So."]
