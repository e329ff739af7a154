"""Where things land in the grid of characters."""

from dataclasses import replace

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
    Overlay,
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


def test_the_parts_of_a_chart_come_in_reading_order_and_the_legend_flows():
    series = [Series(name * 12, ALONG, bump(5), aside="few" * (name == "r")) for name in "pqr"]
    lines = plot([Curves("Title", X, Y, series, notes=["One.", "Two."])], 40, "Page").splitlines()
    assert lines[:5] == ["", "Page", "", "Title", "↑ up"]
    assert lines[-3:] == [f"  A {'p' * 12}   B {'q' * 12}", f"  C {'r' * 12} (few)", "One. Two."]


def test_only_curves_use_up_letters():
    styles = ["guide", "line", "dots", "rough", "alarms", "marked"]
    text = plot([Curves("", X, Y, [Series(own, ALONG, bump(5), own) for own in styles])], 80)
    assert text.splitlines()[-1] == "  ⠂⠄⠂ guide   A line   ⠂ dots   B rough   × alarms   C marked"


def test_strips_are_stacked_below_a_curve_that_keeps_its_whole_height():
    level = Series("", ALONG, np.full(len(ALONG), 0.04), rug=np.r_[1.0], spans=[Span(2, 3, 0.5)])
    points = Series("", np.r_[4, 6, 12.0], np.r_[0.25, 0.75, 0.5], "alarms", rug=np.empty(0))
    picture = Picture(Curves("", X, Y, [level, points]))
    assert len(picture.cells) == 16 and picture.labels[13:] == ["0", "", ""]
    assert len(picture.cells[13].strip()) == picture.width
    assert (picture.ends("─", 14), picture.ends("'", 15)) == ([2, 3], [1, 1])
    assert (picture.ends("×", 10), picture.ends("×", 3)) == ([4, 4], [6, 6])
    assert picture.ends("×") == [4, 6] and "A" not in picture.cells[15]
    assert picture.text.splitlines()[-1] == "  ── 50% region   ' rows"


def test_a_cut_reaches_its_height_and_a_spike_the_top_but_neither_enters_a_strip():
    cuts = [Mark(4, 0.25), Mark(11, 0.5)]
    series = Series("", ALONG, np.ones(len(ALONG)), rug=np.r_[9.0], cuts=cuts, spike=Mark(7, 0.1))
    picture = Picture(Curves("", X, Y, [series]))

    def lines_with(mark):
        return [line for line, cells in enumerate(picture.cells) if mark in cells]

    assert (lines_with("●"), lines_with("┊")) == ([10], [11, 12, 13])
    assert lines_with("┃") == list(range(14))


@pytest.mark.parametrize(("count", "marked"), [(3, 2), (50, 0)])
def test_the_points_of_a_measured_line_are_marked_if_they_are_few_and_in_view(count, marked):
    series = Series("", np.linspace(2, 8, count), np.linspace(0.25, 1.25, count), "marked")
    picture = Picture(Curves("", X, Y, [series]))
    assert len(picture.places("•")) == marked
    assert not marked or (picture.ends("•", 10), picture.ends("•", 3)) == ([2, 2], [5, 5])


def test_a_guide_is_dotted_where_a_line_is_solid():
    def share_inked(style):
        series = Series("", np.r_[0, 10.0], np.r_[0, 0.0], style)
        picture = Picture(Curves("", X, Y, [series]))
        return len(picture.cells[-1].replace(" ", "")) / picture.width

    assert share_inked("guide") < 0.7 and share_inked("line") == 1


def test_a_letter_stands_in_the_middle_of_a_plateau_and_gives_way_to_an_earlier_one():
    plateau = np.where((ALONG >= 2) & (ALONG <= 6), 1, 0.1)
    picture = Picture(Curves("", X, Y, [Series(name, ALONG, plateau) for name in "pq"]))
    (first,), (second,) = picture.places("A", 0), picture.places("B", 0)
    assert first == pytest.approx(4, abs=0.1)
    assert abs(second - first) * picture.width / 10 == pytest.approx(2)


def test_curves_with_bands_get_panels_side_by_side():
    series = [Series(n, ALONG, bump(at), band=(bump(at),) * 2) for n, at in [("p", 2), ("q", 7)]]
    lines = plot([Curves("", X, Y, series)], 80).splitlines()
    heading, top = lines[2:4]
    assert heading.split() == ["p", "q"] and lines[-1].strip() == "across"
    assert lines[1] == "↑ up" and top.count("1.0") == 1
    starts = [place + 1 for place, mark in enumerate(top) if mark == "┤"]
    assert [heading.index(name) + 1 for name in "pq"] == starts
    width = lines[-3].index(" ", starts[0]) - starts[0]
    for start, centre in zip(starts, [2, 7], strict=True):
        inked = [place for place, mark in enumerate(top[start : start + width]) if mark != " "]
        assert (np.mean(inked) + 0.5) / width * 10 == pytest.approx(centre, abs=0.3)


@pytest.mark.parametrize(
    ("count", "width", "rows"),
    [(3, 80, ["ab", "c"]), (2, 40, ["a", "b"]), (9, 80, ["abc", "def", "ghi"])],
)
def test_panels_fill_rows_in_their_order(count, width, rows):
    panels = [Curves(f"<{name}>", X, Y, []) for name in "abcdefghi"[:count]]
    lines = plot([Panels("", panels)], width).splitlines()
    assert ["".join(filter(str.isalpha, line)) for line in lines if "<" in line] == rows


def test_a_ridge_is_built_of_eighths_and_has_its_spike_regions_and_modes_in_place():
    steps = np.select([ALONG < 2, ALONG < 4, ALONG < 6, ALONG < 8], [0.005, 0.1, 0.5, 0.7], 5)
    marks = {"points": [Mark(9, 1), Mark(12, 1)], "spike": Mark(1, 0.5)}
    spans = [Span(3, 5, 0.5), Span(-9, -1, 0.5), Span(11, 12, 0.5)]
    picture = Picture(Ridges("", X, [Series("p", ALONG, steps, spans=spans, aside="9", **marks)]))
    columns = (np.array([0.5, 3, 5, 7, 9]) / 10 * picture.width).astype(int)
    # Of 15 eighths, the heights fill none, 2, 8, 11 and all.
    assert ["".join(line[c] for c in columns) for line in picture.cells[:2]] == ["   ▃▇", " ▂███"]
    assert (picture.labels, picture.ends("┃", 1)) == (["", "p  9", ""], [1, 1])
    assert (picture.ends("─", 2), picture.ends("^", 2)) == ([3, 5], [9, 9])
    assert "── 50% region" in picture.text


def test_many_ridges_have_one_line_each():
    names = [str(number) for number in range(30)]
    assert Picture(Ridges("", X, [Series(name, ALONG, bump(5)) for name in names])).labels == names


def slope(title="", rising=True, **more):
    """A map whose height is x, or 10 − x."""
    heights = np.repeat((ALONG if rising else 10 - ALONG)[:, None], 7, axis=1)
    contours = [Contour(0.9, 4, True), Contour(0.7, 6, False), Contour(0.5, 8, True)]
    return replace(DensityMap(title, X, Y, heights, contours, np.empty((0, 2))), **more)


def test_a_map_with_fewer_nodes_than_lines_has_no_gaps():
    picture = Picture(slope())
    assert len(set(picture.cells)) == 1
    assert [picture.ends(shade) for shade in "░▓█"] == [[4, 6], [6, 8], [8, 10]]


def test_a_cell_of_an_overlay_has_the_letter_of_the_group_that_it_lies_deepest_in():
    picture = Picture(Overlay("", [slope("p"), slope("q", rising=False, points=[Mark(1, 0.01)])]))
    assert [picture.ends(mark, 0) for mark in "Bb+aA"] == [[0, 2], [2, 4], [4, 6], [6, 8], [8, 10]]
    assert picture.ends("▲", -1) == [1, 1]
    legend = "A p B q capitals: 50% region small letters: 90% region + overlap ▲ modes"
    assert " ".join(picture.text.split()).endswith(legend)


def test_rows_show_their_cluster_up_to_the_last_digit():
    rows = np.array([[1, 0.99], [5, 0.01], [8, 0.01]])
    picture = Picture(slope(rows=rows, clusters=np.array([1, 9, 10])))
    assert (picture.ends("1", 0), picture.ends("9", -1)) == ([1, 1], [5, 5])
    assert picture.ends("•", -1) == [8, 8] and "█" not in picture.text


@pytest.mark.parametrize(("aspect", "lines"), [(0.25, 9), (1.0, 20), (0.01, 4)])
def test_a_map_keeps_its_aspect_in_characters_twice_as_tall_as_wide(aspect, lines):
    picture = Picture(slope(aspect=aspect))
    assert len(picture.cells) == lines
    assert picture.width == pytest.approx(min(2 * lines / aspect, 74), abs=2)


def test_a_graticule_is_dotted_within_the_map_and_labelled_inside_it():
    x = np.linspace(-5, 15, 400)
    line = Series("", x, np.full(400, 0.52), "guide", points=[Mark(10, 0.01, "80°N")])
    picture = Picture(slope(heights=np.zeros((9, 9)), graticule=[line]))
    assert [number for number, cells in enumerate(picture.cells) if cells] == [9, 19]
    assert 0.3 < len(picture.cells[9].replace(" ", "")) / picture.width < 0.5
    assert picture.cells[19] == "80°N".rjust(picture.width)


def test_a_cell_of_several_rows_shows_their_commonest_class():
    winners = np.where((ALONG[:, None] > 3) & (ALONG > 7.5), 1, 0)
    rows = np.array([[2, 0.01]] * 3 + [[6, 0.01], [9, 0.99]])
    chart = Regions("", X, Y, "pq", winners, winners, rows, np.array([0, 1, 1, -1, 0]))
    picture = Picture(chart)
    assert (picture.ends("B", -1), picture.ends("•", -1)) == ([2, 2], [6, 6])
    assert (picture.ends("A"), picture.ends("░")) == ([9, 9], [3, 10])
    assert ["░" in cells for cells in picture.cells] == [True] * 5 + [False] * 15
    assert picture.text.splitlines()[-1] == "  ·· A p   ░░ B q"
    named = Picture(replace(chart, names=[Mark(5, 0.52, "name")]))
    assert named.ends("[]", 9) == [4.65, 5.35] and named.ends("░", 4) != named.ends("░", 5)
    assert named.text.splitlines()[-1] == "  A p   B q"


def test_scores_have_a_guide_and_the_first_measure_on_top():
    measures = [
        Measure("first", np.array([2, np.nan, -5])),
        Measure("absent", np.full(3, np.nan)),
        Measure("third", np.array([2, 7, np.nan]), (np.full(3, np.nan), np.full(3, 9))),
    ]
    picture = Picture(Scores("", X, "pqr", measures, guide=4))
    assert [cells.split() for cells in picture.cells] == [["●", "┊"], ["┊", "◆"], ["<", "┊"]]
    assert (picture.ends("┊"), picture.ends("◆")) == ([4, 4], [7, 7])
    assert picture.text.splitlines()[-1] == "  ● first   ◆ third"


def test_bars_start_from_zero_in_either_direction():
    chart = Scores("", Axis("", -4, 6), "pqr", [Measure("", np.array([-3, 0, 2]))], bars=True)
    picture = Picture(chart)  # Its places count from the left end.
    assert [picture.ends("▇▏", line) for line in range(3)] == [[1, 4], [4, 4], [4, 6]]
    assert picture.cells[1].strip() == "▏"


def test_each_shade_of_a_confusion_matrix_starts_at_the_share_in_its_legend():
    counts = np.array([[75, 25, 0], [1, 50, 49], [5, 4, 91]])
    lines = plot([Confusion("", ["p", "qq", "r"], counts)], 16).splitlines()
    assert lines[2:6] == [" p ┤███ ▒▒▒", "qq ┤··· ▓▓▓ ▒▒▒", " r ┤░░░ ··· ███", "    p   qq  r"]
    assert " ".join(" ".join(lines[6:]).split()) == "· some ░ ≥ 5% ▒ ≥ 25% ▓ ≥ 50% █ ≥ 75%"
