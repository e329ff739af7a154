import numpy as np
import pytest
from scipy.stats import norm

from densify._display.charts.shapes import Curves, Panels, Ridges

TWO_PEAKS = "x\n0\n0\n0\n10\n"  # With -b 1, this is ¾ N(0, 1) + ¼ N(10, 1).


def two_peaks(x):
    return 0.75 * norm.pdf(x) + 0.25 * norm.pdf(x, 10)


def test_the_curve_is_the_density_and_the_rug_is_the_rows(draw):
    drawn = draw("parzen t.csv -b 1", t=TWO_PEAKS)
    x, y = drawn.axes.lines[0].get_data()
    np.testing.assert_allclose(y, two_peaks(x))
    assert drawn.axes.get_xlim() == pytest.approx((-3, 13))
    bottom, top = drawn.axes.get_ylim()
    assert bottom < 0 < y.max() < top < 1.1 * y.max()
    rug = drawn.axes.collections[-1].get_segments()
    assert [tick[0, 0] for tick in rug] == [0, 10]
    assert all(bottom < height < 0 for height in rug[0][:, 1])
    assert "4 rows; gaussian kernel, bandwidth 1" in drawn.words


def test_a_peak_narrower_than_the_steps_of_the_curve_keeps_its_height(charts):
    chart, _ = charts("parzen t.csv -b 1e-6", t="x\n0\n3.14159\n10\n")
    curve = chart.series[0]
    assert np.interp(3.14159, curve.x, curve.y) == pytest.approx(norm.pdf(0, scale=1e-6) / 3)


def test_the_ends_of_a_grid_are_the_frame(charts):
    chart, got = charts("parzen t.csv -b 1 --grid -1:4:3", t=TWO_PEAKS)
    assert (chart.x.low, chart.x.high) == (-1, 4)
    assert "1 row (25%), with x up to 10" in " ".join(got.err.split())


def test_a_heavy_tail_is_left_outside_and_counted_with_its_copies(charts, csv):
    chart, _ = charts(
        "parzen t.csv -c ms --counts n -b 2", t=csv(ms=[*range(99), 30_000], n=[2] * 100)
    )
    assert chart.x.high < 120
    assert "Outside the picture: 2 rows (1%), with ms up to 30,000." in chart.notes


def test_on_a_log_axis_areas_are_shares(draw):
    axes = draw("parzen t.csv --log x -b 0.5", t="x\n100\n").axes
    x, y = axes.lines[0].get_data()
    np.testing.assert_allclose(y, norm.pdf(np.log(x), np.log(100), 0.5))
    assert (axes.get_xscale(), axes.get_ylabel()) == ("log", "density of log x")


def test_on_a_log_axis_a_mode_stands_on_its_peak(charts):
    chart, _ = charts("parzen t.csv --log x -b 0.5 --report modes", t="x\n100\n")
    curve, (mode,) = chart.series[0], chart.series[0].points
    assert mode.x == pytest.approx(100 * np.exp(-0.25), rel=1e-4)  # exp(μ − σ²)
    assert mode.y == pytest.approx(curve.y.max(), rel=1e-4)


@pytest.mark.parametrize(
    ("cells", "options", "label", "median"),
    [
        ("2024-03-01\n2024-03-31", "-b 20", "2024-04", "2024-03-16"),
        ("08:00\n10:00", "-b 0.5", "18:00", "09:00"),
        ("8\n10", "-b 0.5 --period x=24", "18", "9"),
    ],
)
def test_dates_and_hours_are_written_as_such(cells, options, label, median, charts):
    command = f"parzen t.csv -c x {options} --report quantiles --levels 0.5"
    chart, _ = charts(command, t=f"x\n{cells}\n")
    assert label in [tick.text for tick in chart.x.ticks(8)]
    assert chart.series[0].cuts[0].detail == median


def test_a_point_mass_is_a_spike_beside_the_rest(draw):
    drawn = draw("parzen t.csv -b 1 --point-mass 0", t=TWO_PEAKS)
    curve, spike = drawn.axes.lines
    np.testing.assert_allclose(curve.get_ydata(), 0.25 * norm.pdf(curve.get_xdata(), 10))
    assert "75% at 0" in drawn.words
    low, _ = drawn.axes.get_xlim()
    assert low < spike.get_xdata()[0] < 7
    assert min(drawn.axes.get_xticks()) >= 7  # 0 is off the scale, so the spike is at no tick.


def test_the_cdf_jumps_at_a_point_mass(charts):
    chart, _ = charts("parzen t.csv -b 5 --point-mass 0 --cdf", t=TWO_PEAKS)
    x, y = chart.series[0].x, chart.series[0].y
    np.testing.assert_allclose(y, 0.75 * (x >= 0) + 0.25 * norm.cdf(x, 10, 5))
    assert np.diff(x)[np.diff(y).argmax()] < 1e-9


@pytest.mark.parametrize("options", ["", "--log body_mass_g"])
def test_the_band_is_that_of_the_table(options, charts):
    command = f"parzen penguins.csv -c body_mass_g {options} --band 0.8 --grid 3000:6000:2"
    chart, got = charts(command)
    stretch = np.array([3000, 6000]) if options else 1
    for edge, name in zip(chart.series[0].band, ["density_low", "density_high"], strict=True):
        np.testing.assert_allclose(edge[[0, -1]], got.numbers(name) * stretch)
    assert "pointwise 80% interval" in " ".join(chart.notes)


def test_a_band_is_painted_around_the_curve(draw):
    drawn = draw("parzen penguins.csv -c body_mass_g --band 0.95 --at 3700")
    low, high = (drawn.result.numbers(f"density_{end}")[0] for end in ("low", "high"))
    width = high - low
    painted = [
        drawn.colour_at(3700, y).min() < 0.85 for y in low + width * np.r_[-0.2, 0.2, 0.8, 1.1]
    ]
    assert painted == [False, True, True, False]


def test_quantiles_are_marked_and_labelled(draw):
    drawn = draw("parzen t.csv -b 2 --report quantiles --levels 0.1,0.9999", t="x\n5\n")
    expected = norm.ppf([0.1, 0.9999], 5, 2)
    assert [line.get_xdata()[0] for line in drawn.axes.lines[1:]] == pytest.approx(expected)
    assert drawn.axes.get_xlim()[1] > expected[1]
    label = drawn.axes.texts[0]
    assert label.get_text() == "10%\n2.44"
    low, high = drawn.axes.get_xlim()
    assert low + label.get_position()[0] * (high - low) == pytest.approx(expected[0])


def test_modes_are_marked_with_their_shares(draw):
    axes = draw("parzen t.csv -b 1 --report modes", t="x\n" + "0\n0\n0\n10\n" * 20).axes
    points = next(dots for dots in axes.collections if len(dots.get_offsets()) == 2).get_offsets()
    np.testing.assert_allclose(points, [[0, two_peaks(0)], [10, two_peaks(10)]], atol=1e-5)
    assert [text.get_text().split("\n")[1] for text in axes.texts] == ["75%", "25%"]


def test_regions_are_shaded_darker_inside(draw):
    drawn = draw("parzen t.csv -b 1 --report regions", t="x\n0\n")
    # The 50% region ends at 0.67, and the 95% region at 1.96.
    shades = [drawn.colour_at(x, 0.015)[0] for x in (0.6, 0.75, 1.9, 2.05)]
    assert shades[0] < shades[1] == shades[2] < shades[3] == 1


def test_a_few_groups_are_overlaid_in_different_colours(draw, csv):
    axes = draw("parzen t.csv --by g -b 1", t=csv(x=[0, 5, 9], g="abc")).axes
    peaks = [line.get_xdata()[line.get_ydata().argmax()] for line in axes.lines]
    assert peaks == [0, 5, 9]
    assert len({line.get_color() for line in axes.lines}) == 3
    assert [text.get_text() for text in axes.get_legend().texts] == ["a", "b", "c"]


def test_many_groups_are_ridges_in_the_order_of_their_medians(draw, csv):
    names = "abcdefghijklmnop"
    axes = draw("parzen t.csv --by g -b 1", t=csv(x=range(16, 0, -1), g=names)).axes
    at = dict(
        zip((text.get_text() for text in axes.get_yticklabels()), axes.get_yticks(), strict=True)
    )
    assert sorted(at, key=at.get) == list(names)  # The least median is on top.
    for line in axes.lines:
        x, y = line.get_data()
        assert y.min() < at[names[16 - int(x[y.argmax()])]] < y.max() < y.min() + 1


@pytest.mark.parametrize(
    ("options", "groups", "kind"),
    [
        ("", 4, Curves),
        ("", 5, Ridges),
        ("--report quantiles", 2, Ridges),
        ("--cdf", 6, Curves),
        ("--cdf", 7, Panels),
        ("--band 0.9", 5, Panels),
    ],
)
def test_the_form_suits_the_number_of_groups(options, groups, kind, charts, csv):
    chart, _ = charts(
        f"parzen t.csv -c x --by g -b 1 {options}", t=csv(x=range(groups), g=range(groups))
    )
    assert isinstance(chart, kind)


def test_a_tall_group_does_not_flatten_the_others(charts, csv):
    table = csv(x=[0, 0.01, 0.02, 0, 10, 20], g="aaabbb")
    chart, _ = charts("parzen t.csv --by g -b scott", t=table)
    assert [series.y.max() for series in chart.series] == [1, 1]


def test_numbered_groups_keep_their_order_and_their_own_quantiles(charts, csv):
    command = "parzen t.csv -c x --by g -b 1 --report quantiles --levels 0.5"
    chart, _ = charts(command, t=csv(x=[30, 10, 20], g=[1, 2, 3]))
    assert [series.name for series in chart.series] == ["1", "2", "3"]
    assert [series.cuts[0].x for series in chart.series] == pytest.approx([30, 10, 20])


def test_of_too_many_groups_the_largest_are_drawn(charts, csv):
    groups = [*range(70), *range(10, 70)]
    chart, _ = charts("parzen t.csv -c x --by g -b 1", t=csv(x=groups, g=groups))
    assert [int(series.name) for series in chart.series] == list(range(10, 70))
    assert "Only the 60 largest of the 70 groups are drawn." in chart.notes


def test_contours_hold_their_share_of_the_mass(charts):
    chart, _ = charts("parzen t.csv -b 1,2 --grid 0:1:2", t="x,y\n0,0\n")
    # Of a normal, the region above (1 − s) times the peak holds the share s, in view or not.
    peak = 1 / (2 * np.pi * 1 * 2)
    for contour in chart.contours:
        assert 1 - contour.height / peak == pytest.approx(contour.share, abs=0.015)
    assert [contour.share for contour in chart.contours if contour.outlined] == [0.95, 0.5]


def test_a_map_is_not_transposed(draw):
    drawn = draw("parzen t.csv -b 2,0.5 --grid -6:6:2", t="x,y\n0,1\n")
    shades = [drawn.colour_at(x, y)[0] for x, y in [(1, 1), (2, 1), (4, 1), (1, 4)]]
    assert shades[0] < shades[1] < shades[2] < shades[3] == 1
    assert (drawn.axes.get_xlabel(), drawn.axes.get_ylabel()) == ("x", "y")


def test_a_map_shows_the_regions_and_modes_of_its_report(charts):
    chart, _ = charts("parzen t.csv -b 1 --report regions --levels 0.2,0.9", t="x,y\n3,7\n")
    assert [contour.share for contour in chart.contours] == [0.9, 0.2]
    heights = [contour.height * 2 * np.pi for contour in chart.contours]
    assert heights == pytest.approx([0.1, 0.8], rel=0.01)
    chart, _ = charts("parzen t.csv -b 1 --report modes")
    assert [mark[:3] for mark in chart.points] == [pytest.approx((3, 7, "100%"))]


def test_each_group_has_its_own_map_on_shared_axes(draw, csv):
    figure = draw("parzen t.csv --by g -b 1", t=csv(x=[0, 9, 9], y=[5, 1, 1], g="abb")).figure
    assert [axes.get_title("left") for axes in figure.axes] == ["a (1)", "b (2)"]
    assert [axes.collections[-1].get_offsets()[0].tolist() for axes in figure.axes] == [
        [0, 5],
        [9, 1],
    ]
    assert [axes.get_xlim() for axes in figure.axes] == [pytest.approx((-3, 12))] * 2


def test_neighbours_on_a_heap_run_off_the_top(charts):
    chart, _ = charts("knn-density t.csv -k 2", t=TWO_PEAKS)
    curve = chart.series[0]
    assert np.interp(0, curve.x, curve.y) == chart.y.high
    assert np.interp(4, curve.x, curve.y) == pytest.approx(2 / (4 * 2 * 4), rel=1e-4)
    assert "infinite" in chart.notes[-1]


@pytest.mark.parametrize(("value", "expected"), [(-50, -3.24), (1, 1), (50, 3.24)])
def test_a_spike_out_of_view_stands_beyond_the_nearer_end(value, expected, charts):
    chart, _ = charts(f"parzen t.csv -b 1 --point-mass {value}", t=f"x\n0\n{value}\n")
    spike = chart.series[0].spike  # The curve runs from -3 to 3.
    assert (spike.x, spike.y) == pytest.approx((expected, 0.5), abs=0.02)
    assert chart.x.holds([-3, spike.x, 3]).all()
