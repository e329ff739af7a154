"""The colours of a terminal chart, and what it leaves out or has no room for."""

from dataclasses import replace

import numpy as np
import pytest

from densify._display.canvas import COLOURS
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
from densify._display.terminal import plot

X, Y = Axis("across", 0, 10), Axis("up", 0, 1)
ALONG = np.linspace(0, 10, 101)
LEVEL = np.full(101, 0.5)
FIRST, SECOND, THIRD = COLOURS[:3]


def lines(chart, width=80):
    return plot([chart], width).splitlines()


def cells(chart):
    """The lines right of the vertical axis, from the top down."""
    drawn = (line.replace("┤", "│") for line in lines(chart))
    return [line.split("│", 1)[1] for line in drawn if "│" in line]


def inked(chart):
    return "".join("".join(cells(chart)).split())


@pytest.fixture
def styles(monkeypatch):
    """The styles that each character of a chart's canvas has. All Braille counts as ⠂."""

    def find(chart):
        found = {}

        def keep(mark, style):
            if mark != " ":
                found.setdefault("⠂" if "⠀" <= mark <= "⣿" else mark, set()).add(style)
            return mark

        monkeypatch.setattr("densify._display.canvas.painted", keep)
        plot([chart], 80)
        return found

    return find


def slope(title="", rising=True, **more):
    """A map whose height is x, or 10 − x."""
    heights = np.repeat((ALONG if rising else 10 - ALONG)[:, None], 7, axis=1)
    contours = [Contour(0.9, 6, True), Contour(0.5, 8, True)]
    return replace(DensityMap(title, X, Y, heights, contours, np.empty((0, 2))), **more)


def test_a_curves_letter_band_rug_and_region_have_its_colour(styles):
    plain = Series("p", ALONG, LEVEL / 2)
    details = {"band": (LEVEL + 0.2, LEVEL + 0.4), "rug": np.r_[1.0], "spans": [Span(1, 3, 0.5)]}
    series = [Series("", ALONG, LEVEL / 9, "guide"), plain, Series("q", ALONG, LEVEL, **details)]
    assert styles(Curves("", X, Y, series)) == {
        "⠂": {"dim", FIRST, SECOND, f"dim {SECOND}"},
        "A": {f"bold {FIRST}"},
        "B": {f"bold {SECOND}"},
        "'": {SECOND},
        "─": {SECOND},
    }


def test_dots_are_not_joined_and_a_labelled_alarm_keeps_its_cross(styles):
    dots = Series("", np.r_[1, 9, 11, 5.0], np.r_[0.1, 0.1, 0.5, 2], "dots")
    alarms = Series("", np.r_[5.0], np.r_[0.5], "alarms", points=[Mark(5, 0.5, "7")])
    chart = Curves("", X, Y, [dots, alarms])
    assert styles(chart) == {"⠂": {FIRST}, "×": {"bold red"}, "7": {"bold"}}
    assert len(inked(chart)) == 4


def test_neighbouring_ridges_differ_in_colour(styles):
    series = [Series(n, ALONG, LEVEL * up) for n, up in zip("pqr", [0.1, 0.2, 0.3], strict=True)]
    assert styles(Ridges("", X, series)) == {"▁": {FIRST}, "▂": {SECOND}, "▃": {FIRST}}


def test_clusters_groups_and_classes_have_their_colours_in_order(styles):
    rows = np.array([[1, 0.5], [9, 0.5]])
    assert styles(slope(rows=rows, clusters=np.r_[1, 3])) == {"1": {FIRST}, "3": {THIRD}}
    bold = {"A": {f"bold {FIRST}"}, "B": {f"bold {SECOND}"}}
    overlay = Overlay("", [slope(), slope(rising=False)])
    assert styles(overlay) == bold | {"a": {FIRST}, "b": {SECOND}}
    winners = np.array([[0], [1]])
    regions = Regions("", X, Y, "pq", winners, winners, rows, np.r_[0, 1])
    assert styles(regions) == bold | {"·": {f"dim {FIRST}"}, "░": {f"dim {SECOND}"}}


def test_a_faint_measure_has_no_colour(styles):
    measures = [Measure("", np.r_[1.0], faint=True), Measure("", np.r_[5.0], (np.r_[4], np.r_[6]))]
    chart = Scores("", X, "p", measures)
    assert styles(chart) == {"●": {""}, "○": {SECOND}, "─": {SECOND}}
    assert lines(chart)[-1].strip() == "across"  # Without names there is no legend.


@pytest.mark.parametrize(
    ("chart", "label"),
    [
        (Curves("", X, Y, []), ["↑ up"]),
        (Curves("", X, Axis(""), []), []),
        (Overlay("", [slope()]), ["↑ up"]),
        (Panels("", [slope(), slope()]), ["↑ up"]),
        (Panels("", [slope(), slope(y=Axis("other"))], shared_axes=False), ["↑ up", "↑ other"]),
        (Ridges("", X, [Series("", ALONG, LEVEL)], "group"), ["↑ group"]),
        (Confusion("", "p", np.ones((1, 1))), ["actual ↓ predicted →"]),
    ],
)
def test_each_vertical_axis_is_named_once(chart, label):
    assert [line for line in lines(chart) if "↑" in line or "↓" in line] == label


def test_a_chart_among_others_with_axes_of_their_own_is_lower():
    chart = Curves("", X, Y, [])
    assert (len(cells(chart)), len(cells(Panels("", [chart], shared_axes=False)))) == (14, 9)


def test_several_charts_follow_one_another():
    first, second = Curves("one", X, Y, []), slope("two")
    assert plot([first, second], 80) == plot([first], 80) + plot([second], 80)


def test_notes_wrap_but_not_within_a_flag():
    chart = Curves("", X, Y, [], notes=["a" * 30, "--point-mass"])
    assert lines(chart, 40)[-2:] == ["a" * 30, "--point-mass"]


@pytest.mark.parametrize(("width", "count"), [(41, 1), (40, 2)])
def test_a_legend_may_fill_its_line(width, count):
    chart = Curves("", X, Y, [Series(name * 16, ALONG, LEVEL) for name in "pq"])
    assert sum("pp" in line or "qq" in line for line in lines(chart, width)) == count


@pytest.mark.parametrize(("count", "width", "across"), [(8, 80, 2), (2, 71, 2), (2, 70, 1)])
def test_a_wide_panel_needs_34_columns_beside_the_labels(count, width, across):
    chart = Panels("", [Curves("<>", X, Y, [])] * count)
    assert {line.count("<>") for line in lines(chart, width)} == {0, across}


def test_panels_of_unequal_height_are_drawn_whole():
    rug = Series("", ALONG, LEVEL, rug=np.r_[5.0])
    text = plot([Panels("", [Curves("", X, Y, []), Curves("", X, Y, [rug])])], 80)
    assert text.count("└") == text.count("10") == 2


def test_the_legend_of_a_map_says_what_its_marks_are():
    assert lines(slope())[-1] == "  ░ 90% (≥ 6)   █ 50% (≥ 8)   • rows outside"
    assert lines(Panels("", [slope(), slope()]))[-1] == "  ░ 90%   █ 50%   • rows outside"
    assert lines(slope(clusters=np.empty(0, int)))[-1] == "  1-9 rows, by cluster"


def test_an_overlay_is_blank_outside_all_regions_and_names_only_the_letters_that_it_has():
    contours = [Contour(0.9, 1, False), Contour(0.5, 8, True)]
    chart = Overlay("", [slope("p", contours=contours), slope("q", False, contours=contours)])
    assert set(inked(chart)) == {"A", "B"}
    assert lines(chart)[-1] == "  A p   B q   capitals: 50% region   + overlap"


def test_modes_out_of_view_are_left_out_and_those_among_clusters_have_brackets():
    points = [Mark(11, 0.5, "x"), Mark(5, 2, "y"), Mark(5, 0.5, "1")]
    chart = slope(heights=np.zeros((9, 9)), points=points)
    assert (inked(chart), inked(replace(chart, clusters=np.empty(0, int)))) == ("1▲", "[1]▲")


def test_a_meridian_is_dotted_as_closely_as_a_parallel_and_its_label_is_centred():
    up = np.linspace(0, 1, 400)
    line = Series("", np.full(400, 5.0), up, "guide", points=[Mark(2, 0.99, "120°E")])
    top, *others = cells(slope(heights=np.zeros((9, 9)), graticule=[line]))
    assert top.index("0") == int(0.2 * 74)
    assert sum(map(bool, others)) == pytest.approx(19 * 2 / 2.5, abs=1.5)


@pytest.mark.parametrize(
    "series",
    [
        Series("p", ALONG, LEVEL * np.nan),
        Series("", ALONG, LEVEL * np.nan, points=[Mark(5, np.nan, "x"), Mark(11, 0.5, "y")]),
    ],
)
def test_what_has_no_height_gets_no_mark(series):
    assert inked(Curves("", X, Y, [series])) == ""


def test_a_letter_marks_the_highest_point_in_view():
    series = Series("p", np.r_[2, 5, 20.0], np.r_[0.6, 0.3, 1])
    assert [line.index("A") for line in cells(Curves("", X, Y, [series])) if "A" in line] == [14]


@pytest.mark.parametrize(("count", "marked"), [(12, 12), (13, 0)])
def test_up_to_twelve_points_are_marked(count, marked):
    series = Series("", np.linspace(0, 10, count), LEVEL[:count], "marked")
    assert inked(Curves("", X, Y, [series])).count("•") == marked


@pytest.mark.parametrize(
    ("count", "marks", "height"),
    [
        (12, {}, 24),
        (13, {}, 13),
        (2, {"cuts": [Mark(5, 1)]}, 6),
        (2, {"points": [Mark(5, 1)]}, 6),
        (2, {"spans": [Span(4, 5, 0.5)]}, 6),
    ],
)
def test_ridges_get_a_line_for_marks_if_any_has_some(count, marks, height):
    series = [Series("", ALONG, LEVEL, **marks), *[Series("", ALONG, LEVEL)] * (count - 1)]
    assert len(cells(Ridges("", X, series))) == height


def test_the_words_beside_ridges_are_aligned():
    series = [Series("p", ALONG, LEVEL, aside="100"), Series("q", ALONG, LEVEL, aside="7")]
    labels = [line.split(" ┤")[0] for line in lines(Ridges("", X, series)) if "┤" in line]
    assert labels == ["p  100", "q    7"]


def test_a_region_that_ends_at_the_edge_of_the_view_has_one_cell():
    series = Series("", ALONG, LEVEL * np.nan, spans=[Span(-5, 0, 0.5), Span(10, 15, 0.5)])
    assert inked(Curves("", X, Y, [series])) == "──"


def test_scores_without_rows_have_only_a_title():
    assert lines(Scores("Nothing", X, [], [])) == ["", "Nothing"]


def test_control_characters_are_spelled_out_in_every_part_of_a_chart():
    name = "\x1b[2J"
    x, y, series = Axis(name, 0, 10), Axis(name), [Series(name, ALONG, LEVEL)]
    curves = Curves(name, x, y, [replace(series[0], points=[Mark(5, 0.5, name)])], notes=[name])
    winners = np.zeros((2, 2), int)
    charts = [
        curves,
        Panels(name, [curves, curves]),
        Ridges(name, x, series, name),
        Overlay(name, [slope(name)]),
        Regions(name, x, y, [name], winners, winners, np.empty((0, 2)), np.empty(0, int)),
        Scores(name, x, [name], [Measure(name, np.r_[1.0])]),
        Confusion(name, [name], np.ones((1, 1)), name, name),
    ]
    assert "\x1b" not in plot(charts, 80, name)
