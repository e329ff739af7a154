"""Where things land in the grid of characters."""

import numpy as np
import pytest

from densify._display.charts.axis import Axis
from densify._display.charts.shapes import (
    Confusion,
    Contour,
    Curves,
    DensityMap,
    Mark,
    Measure,
    Panels,
    Regions,
    Ridges,
    Scores,
    Series,
    Span,
)
from densify._display.terminal import plot
from densify._display.text import width_of

X, Y = Axis("across", 0, 10), Axis("up", 0, 1)
ALONG = np.linspace(0, 10, 201)


class Picture:
    """A drawn chart. `cells` are its lines right of the vertical axis, from the top down."""

    def __init__(self, chart, width=80):
        self.text = plot([chart], width)
        lines = self.text.splitlines()
        rule = next(line for line in lines if "└" in line)
        start = rule.index("└") + 1
        self.width = len(rule) - start
        plotted = [line for line in lines if line[start - 1 : start] in ("│", "┤")]
        self.labels = [line[: start - 1].strip() for line in plotted]
        self.cells = [line[start:] for line in plotted]
        self.ticks = [place - start for place, mark in enumerate(rule) if mark == "┬"]

    def places(self, marks, line=None):
        """The values on the axis X at which any of the marks stand."""
        lines = self.cells if line is None else [self.cells[line]]
        columns = {i for cells in lines for i, mark in enumerate(cells) if mark in marks}
        return (np.array(sorted(columns)) + 0.5) / self.width * 10

    def ends(self, marks, line=None):
        return pytest.approx(self.places(marks, line)[[0, -1]].tolist(), abs=0.15)


def bump(centre):
    return np.maximum(1 - abs(ALONG - centre), 0)


def test_a_line_passes_through_its_points():
    picture = Picture(Curves("", X, Y, [Series("", np.r_[0, 10.0], np.r_[0, 1.0])]))
    braille = [chr(code) for code in range(0x2801, 0x2900)]
    middles = [picture.places(braille, line).mean() for line in range(14)]
    assert middles == pytest.approx(10 * (np.arange(14)[::-1] + 0.5) / 14, abs=0.2)
    assert (picture.labels[0], picture.labels[-1]) == ("1.0", "0")
    assert np.array(picture.ticks) / picture.width * 10 == pytest.approx(range(11), abs=0.15)


def test_each_curve_has_its_letter_and_its_rug():
    series = [Series(name, ALONG, bump(at), rug=np.r_[at]) for name, at in [("p", 3), ("q", 8)]]
    picture = Picture(Curves("", X, Y, series))
    assert [*picture.places("A", 0), *picture.places("B", 0)] == pytest.approx([3, 8], abs=0.2)
    assert [*picture.places("'", -2), *picture.places("'", -1)] == pytest.approx([3, 8], abs=0.1)
    assert "A p   B q" in picture.text
    assert [cells[0] for cells in picture.cells[-2:]] == ["A", "B"]


def test_marks_stand_at_their_values():
    series = Series(
        "",
        ALONG,
        0.5 * bump(5),
        points=[Mark(5, 0.5, "peak")],
        cuts=[Mark(8, 0.9, "cut")],
        spans=[Span(2, 7, 0.9), Span(4, 6, 0.5)],
        spike=Mark(1, 0.3, "spike"),
    )
    picture = Picture(Curves("", X, Y, [series]))
    assert (picture.ends("●"), picture.ends("┊"), picture.ends("┃")) == ([5, 8], [8, 8], [1, 1])
    assert (picture.ends("─", -1), picture.ends("━", -1)) == ([2, 7], [4, 6])
    line = next(number for number, cells in enumerate(picture.cells) if "peak" in cells)
    assert picture.places("●", line + 1) == pytest.approx([5], abs=0.1)
    assert all(word in picture.text for word in ("spike", "cut", "── 90% region", "━━ 50% region"))


def test_a_band_has_an_edge_on_each_side():
    level = np.full(len(ALONG), 0.46)
    picture = Picture(Curves("", X, Y, [Series("", ALONG, level, band=(level - 0.3, level + 0.3))]))
    assert [13 - line for line, cells in enumerate(picture.cells) if cells] == [10, 6, 2]


def test_alarms_stand_out_from_the_dots():
    dots = Series("ordinary", np.r_[1.0], np.r_[0.05], "dots")
    picture = Picture(Curves("", X, Y, [dots, Series("odd", np.r_[7.0], np.r_[1.0], "alarms")]))
    assert picture.ends("×", 0) == [7, 7]
    assert len(picture.cells[-1]) == pytest.approx(picture.width / 10, abs=1)


def test_ridges_rise_on_their_own_lines():
    series = [Series(n, ALONG, bump(at), cuts=[Mark(at, 1)]) for n, at in [("p", 3), ("q", 8)]]
    picture = Picture(Ridges("", X, series))
    assert picture.labels == ["", "p", "", "", "q", ""]
    for top, centre in [(0, 3), (3, 8)]:
        assert picture.ends("▁▂▃▄▅▆▇", top) == [centre - 0.45, centre + 0.45]
        assert picture.ends("▁▂▃▄▅▆▇█", top + 1) == [centre - 0.95, centre + 0.95]
        assert picture.ends("^", top + 2) == [centre, centre]


def test_a_map_is_shaded_from_the_outside_in():
    heights = np.outer(bump(3), ALONG >= 5)  # a ridge at x = 3, in the upper half
    contours = [Contour(0.9, 0.2, True), Contour(0.5, 0.7, True)]
    rows = np.array([[3, 0.8], [8, 0.02]])
    picture = Picture(DensityMap("", X, Y, heights, contours, rows, [Mark(6, 0.97)]))
    assert (picture.ends("░", 5), picture.ends("█", 5)) == ([2.2, 3.8], [2.7, 3.3])
    assert not "".join(picture.cells[11:-1])
    assert (picture.ends("•"), picture.ends("•", -1), picture.ends("▲", 0)) == (
        [8, 8],
        [8, 8],
        [6, 6],
    )
    assert "░ 90% (≥ 0.2)   █ 50% (≥ 0.7)" in picture.text


def test_crowded_modes_keep_their_marks_and_whole_labels():
    marks = [Mark(5, 0.5, "61%"), Mark(5, 0.55, "27%"), Mark(9.9, 0.99, "12%")]
    heights, contours = np.zeros((200, 200)), [Contour(0.5, 0.9, True)]
    cells = Picture(DensityMap("", X, Y, heights, contours, np.empty((0, 2)), marks)).cells
    assert [line.strip() for line in cells if line] == ["12% ▲", "27%", "▲", "▲ 61%"]


def test_the_name_of_the_horizontal_axis_is_centred_under_it():
    picture = Picture(Scores("", X, ["p"], [Measure("", np.array([8.0]))]))
    rule, name = (
        next(line for line in picture.text.splitlines() if part in line) for part in ("└", "across")
    )
    assert name.index("across") + 3 == pytest.approx(len(rule) - picture.width / 2, abs=1)


def test_named_regions_are_parted_by_one_line():
    winners = np.repeat(np.where(ALONG < 4, 0, 1)[:, None], 50, axis=1)
    chart = Regions(
        title="",
        x=X,
        y=Y,
        classes=["p", "q"],
        winners=winners,
        leads=np.ones(winners.shape),
        rows=np.empty((0, 2)),
        labels=np.empty(0, int),
        names=[Mark(8, 0.99, "q")],
    )
    picture = Picture(chart)
    assert {line.count("░") for line in picture.cells} == {1}
    assert picture.ends("░") == [3.9, 3.9]  # the last cell of the first region


def test_a_peak_smaller_than_a_cell_still_shows():
    heights = np.zeros((200, 200))
    heights[100, 100] = 1
    picture = Picture(DensityMap("", X, Y, heights, [Contour(0.5, 0.9, True)], np.empty((0, 2))))
    assert picture.ends("░") == [5, 5]


def test_dots_and_bars_are_on_the_lines_of_their_names():
    values = np.array([8, 3, 30.0])
    measure = Measure("", values, (values - 1, values + 1.5))
    dots = Picture(Scores("", X, ["p", "q", "r"], [measure]))
    assert dots.labels == ["p", "q", "r"]
    assert (dots.ends("●", 0), dots.ends("─", 1), dots.ends(">", 2)) == ([8, 8], [2, 4.5], [10, 10])
    bars = Picture(Scores("", X, ["p", "q", "r"], [measure], bars=True))
    assert (bars.ends("▇", 0), bars.ends("▇", 1)) == ([0, 8], [0, 3])


def test_a_confusion_matrix_is_shaded_by_actual_class():
    lines = plot([Confusion("", ["p", "q"], np.array([[90, 10], [0, 5]]))], 80).splitlines()
    rows = [line for line in lines if "┤" in line]
    assert [(row[0], row[4], row[-1]) for row in rows] == [("p", "█", "░"), ("q", " ", "█")]


@pytest.mark.parametrize("width", [40, 80, 132])
def test_panels_and_long_names_fit_the_width(width):
    names = [f"{'東京 and a long name ' * 6}{number}" for number in range(7)]
    series = [Series(name, ALONG, bump(5)) for name in names]
    panels = Panels("", [Curves(name, X, Y, [Series("", ALONG, bump(5))]) for name in names])
    scores = Scores("", X, names, [Measure("", np.arange(7.0))])
    for chart in (panels, scores, Curves("", X, Y, series), Ridges("", X, series)):
        text = plot([chart], width)
        assert max(map(width_of, text.splitlines())) <= width
        assert all(f" {number}" in text for number in range(7))
