"""The size of a figure, the room that its plots are given, and its legends, fonts and files."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from matplotlib.figure import Figure

from densify._display.charts.axis import Axis
from densify._display.charts.shapes import (
    Confusion,
    Curves,
    DensityMap,
    Overlay,
    Panels,
    Ridges,
    Scores,
    Series,
)
from densify._display.figure import page, style
from densify._display.pictures import Captions

X, Y = Axis("across", 0, 10), Axis("up", 2, 6)
LINE = Series("ten letter", np.r_[0, 10.0], np.r_[3, 5.0])
NAMES = [LINE.name] * 20
NAME_WIDTH = 10 * 11 * 0.62 / 72  # ten characters of 11 points, in inches
TALL = 20 * 0.27 + 1.7  # twenty rows, and the margins
CURVES = Curves("", X, Y, [LINE])
MAP = DensityMap(LINE.name, X, Y, np.eye(2), [], np.empty((0, 2)))
RIDGES, SCORES = Ridges("", X, [LINE] * 20), Scores("", X, NAMES, [])
CONFUSION = Confusion("", NAMES, np.eye(20))


@pytest.fixture
def rooms(monkeypatch):
    """The size that each plot is given. None is drawn."""
    sizes = []
    monkeypatch.setattr(page, "_draw_plot", lambda axes, chart, size: sizes.append(size) or [])
    return sizes


@pytest.mark.parametrize(
    ("chart", "size"),
    [
        (CURVES, (9.6, 5.4)),
        (replace(CURVES, square=True), (7.4, 5.4)),
        (RIDGES, (9.6, TALL)),
        (SCORES, (9.6, TALL)),
        (replace(SCORES, names=["p"]), (9.6, 5.4)),
        (CONFUSION, (TALL + 1 + NAME_WIDTH, TALL + NAME_WIDTH / 2)),
        (MAP, (9.6, 5.4)),
        (replace(MAP, aspect=0.25), (8 + 2.8, 2 + 1.9)),
        (replace(MAP, aspect=2.0), (7.4, 5.2 + 1.9)),
        (Overlay("", [replace(MAP, aspect=0.25)]), (8 + 2.8 + NAME_WIDTH / 2, 2 + 1.9)),
        (Panels("", [CURVES] * 2), (9.6, 0.8 * 5.4)),
        (Panels("", [CURVES] * 4), (9.6, 5.4)),
        (Panels("", [CURVES] * 10), (4 * 2.9 + 1.6, 3 * 2.1 + 1)),
        (Panels("", [CURVES] * 10, shared_axes=False), (4 * 3.9 + 1.6, 3 * 2.9 + 1)),
    ],
)
def test_a_page_grows_with_its_rows_and_panels(chart, size):
    assert page._size(chart) == pytest.approx(size)


def test_charts_side_by_side_share_the_height_of_the_tallest(rooms):
    figure = page._page([CURVES, SCORES, Panels("", [CURVES] * 2)], None)
    widths = np.array([7.2, 3.9 + NAME_WIDTH, 2 * 2.9 + 1.6])
    assert figure.get_size_inches() == pytest.approx([widths.sum(), TALL])
    assert [own.bbox_relative.width for own in figure.subfigs] == pytest.approx(
        widths / sum(widths)
    )
    assert np.array(rooms) == pytest.approx(np.c_[[5.6, 2.3, 2.9, 2.9], [TALL - 1.7] * 4])
    assert not figure.texts


@pytest.mark.parametrize(
    ("chart", "room"),
    [
        (CURVES, (9, 6)),
        (RIDGES, (9 - NAME_WIDTH, 6)),
        (CONFUSION, (9 - NAME_WIDTH, 6)),
        (Panels("", [CURVES] * 5), (3, 3)),
        (Panels("", [SCORES] * 2, shared_axes=False), (4.5 - 0.8 - NAME_WIDTH, 6 - 0.7)),
        (Panels("", [replace(SCORES, names=["a" * 36])] * 2, shared_axes=False), (1, 6 - 0.7)),
    ],
)
def test_a_plot_gets_the_room_that_the_margins_and_names_leave(chart, room, rooms):
    page._draw_chart(Figure(), chart, (9 + 1.6, 6 + 1.7))
    assert rooms[-1] == pytest.approx(room)


def test_only_the_outer_panels_have_numbers_on_their_axes(rooms):
    figure = Figure()
    page._draw_panels(figure, Panels("", [CURVES] * 5), (9, 6))
    numbered = [
        (bool(axes.get_xticklabels()), bool(axes.get_yticklabels())) for axes in figure.axes
    ]
    assert numbered == [(False, True), (False, False), (True, False), (True, True), (True, False)]


def test_shared_panels_have_the_longest_of_their_legends():
    longer = replace(CURVES, series=[LINE, replace(LINE, name="more")])
    _, legend = page._draw_panels(Figure(), Panels("", [CURVES, longer]), (9, 6))
    assert [name for _, name in legend] == [LINE.name, "more"]


def test_a_panel_without_names_has_no_legend():
    figure = Figure()
    page._draw_panels(figure, Panels("", [CURVES, replace(CURVES, series=[])], False), (9, 6))
    assert [axes.get_legend() is not None for axes in figure.axes] == [True, False]


@pytest.mark.parametrize(
    ("chart", "count", "width", "corner", "columns"),
    [
        (CURVES, 4, 3.5, (0, 1), 4),
        (SCORES, 4, 2.75, (0, 1), 2),
        (RIDGES, 4, 1, (0, 1), 1),
        (replace(CURVES, square=True), 15, 9, (1, 1), 1),
        (MAP, 16, 9, (1, 1), 2),
    ],
)
def test_a_legend_is_above_a_wide_chart_and_beside_another(chart, count, width, corner, columns):
    """With its symbol the first name takes 1.35 inches, and each other 0.49."""
    axes = Mock()
    axes.legend.return_value.get_texts.return_value = [Mock()] * count
    page._add_legend(axes, [(None, LINE.name), *[(None, "p")] * (count - 1)], chart, width)
    place = {(0, 1): "lower left", (1, 1): "upper left"}[corner]
    assert axes.legend.call_args.kwargs == {
        "loc": place,
        "bbox_to_anchor": corner,
        "ncols": columns,
    }


def test_a_title_wraps_at_the_characters_that_fit_and_may_be_cut_short():
    room = 1.05 * NAME_WIDTH
    assert page._wrapped("a\x1b bb-cccc dd", room, 11) == "a\\x1b\nbb-cccc dd"
    assert page._wrapped("one two three four five", room, 11, most_lines=2) == "one two\nthree…"


def test_the_title_of_a_panel_has_at_most_two_lines(rooms):
    chart = Panels("", [replace(CURVES, title="word " * 30)])
    axes, _ = page._draw_panels(Figure(), chart, (NAME_WIDTH * 1.05, 2))
    assert axes.get_title() == "word word\nword word…"


def test_fonts_are_chosen_by_name_for_the_letters_that_are_still_wanted(monkeypatch):
    has = {"E": "c", "D": "ab", "C": "a", "B": "a", "A Last Resort": "abc", "A slanted": "abc"}

    def get_font(name):
        if name not in has:
            raise OSError
        return SimpleNamespace(get_charmap=lambda: dict.fromkeys(map(ord, has[name])))

    entries = [
        SimpleNamespace(name=name, fname=name, style="italic" if "slanted" in name else "normal")
        for name in [*has, "A deleted"]
    ]
    fonts = SimpleNamespace(fontManager=SimpleNamespace(ttflist=entries), get_font=get_font)
    monkeypatch.setattr(page, "font_manager", fonts)
    assert page._fonts_with("ab") == ["B", "D"]


@pytest.mark.parametrize(("file_format", "date"), [("svg", b"dc:date"), ("pdf", b"CreationDate")])
def test_a_file_has_no_date(file_format, date):
    assert date not in page._saved(Figure(), file_format)


@pytest.mark.parametrize(("title", "expected"), [(None, "ours"), ("", ""), ("mine", "mine")])
def test_the_title_of_one_chart_is_its_own(title, expected):
    chart = replace(CURVES, title="ours")
    assert Captions(title).applied([chart]) == ([replace(chart, title=expected)], None)


def test_a_name_is_made_safe_and_short():
    assert style.name_text("\n" + "a" * 40 + "z") == r"\n" + "a" * 24 + "…" + "a" * 8 + "z"
    assert style.inches_for(["a", "東京都です"]) == pytest.approx(NAME_WIDTH)
    assert (style.inches_for([]), style.colour(14)) == (0, style.PALETTE[1])
