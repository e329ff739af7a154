"""The marks, notes and axes of a density on one column."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from densify._display.charts import density, estimates, shapes
from densify._display.charts.shapes import Curves, Mark, Ridges, Series

UNIT = "parzen t.csv -c x -b 1"  # Its curves reach 3 beyond the rows.
PEAK = norm.pdf(0)
MODES = "Each distinct mode is marked, with the share of the rows that climb to it."
SCALED = "Each curve is scaled to its own peak."


def ends(axis):
    return pytest.approx((axis.low, axis.high))


@pytest.mark.parametrize(
    ("cell", "options", "label", "units"),
    [
        ("5", "", "density", ""),
        ("5", "--log x", "density of log x", ", x on a log scale"),
        ("5", "--log x --report regions", "density", ", x on a log scale"),
        ("2024-03-01", "", "density per day", ", x in days"),
        ("08:00", "", "density per hour", ", x in hours with period 24"),
    ],
)
def test_the_height_and_the_bandwidth_have_their_units(cell, options, label, units, charts):
    chart, _ = charts(f"{UNIT} {options}", t=f"x\n{cell}\n")
    assert (chart.y.label, chart.filled) == (label, True)
    assert chart.notes[0] == f"1 row{units}; gaussian kernel, bandwidth 1 (given)."


IN_DATA_UNITS = "The density is in the data's units, not in those of the log scale."


@pytest.mark.parametrize(
    ("options", "ending", "notes"),
    [
        ("--report summary", "", []),
        ("--report regions", ", with its regions", []),
        ("--report modes", ", with its modes", [MODES]),
        ("--log x --report regions", ", with its regions", [IN_DATA_UNITS]),
        ("--log x --report clusters", ", with its clusters", [MODES, IN_DATA_UNITS]),
        (
            "--log x --report quantiles --levels 0.1,0.5",
            ", with its quantiles",
            ["The marks are at 10%, 50%."],
        ),
    ],
)
def test_the_title_and_notes_say_what_a_report_marks(options, ending, notes, charts):
    chart, _ = charts(f"{UNIT} {options}", t="x\n5\n")
    assert (chart.title, chart.notes[1:]) == (f"Density of x (bandwidth = 1){ending}", notes)


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("parzen -c x -b 1 --bounds 0:", "x (bandwidth = 1; bounded)"),
        ("parzen -c x,y -b 2,2", "x and y (bandwidth = 2)"),
        (
            "parzen -c x,y -b scott --covariance full",
            "x and y (bandwidth = scott; covariance = full)",
        ),
        ("parzen -c x --alpha 6", "x (bandwidth = 2)"),  # 6 / √9
        ("knn-density -c x --by g", "x by g"),  # The groups differ in k.
    ],
)
def test_a_title_gives_the_settings_that_all_groups_share(command, title, charts, csv):
    size = 9 if "parzen" in command else 40
    table = csv(x=range(size), y=np.arange(size) % 4, g="aaaabbbb" + "c" * (size - 8))
    chart, _ = charts(f"{command} t.csv", t=table)
    assert chart.title == f"Density of {title}"


@pytest.mark.parametrize(
    ("options", "top"),
    [
        ("", 1.05 * PEAK),
        ("--report modes", 1.25 * PEAK),
        ("--report quantiles", 1.25 * PEAK),
        ("--point-mass 1", 1.25 * PEAK / 2),
    ],
)
def test_labels_get_room_above_the_curve(options, top, charts):
    chart, _ = charts(f"{UNIT} {options}", t="x\n0\n" + "1\n" * ("mass" in options))
    assert ends(chart.y) == (0, top)


@pytest.mark.parametrize(
    ("heights", "upper", "peak"),
    [
        ([1, 3, np.inf, np.nan], None, 3),
        ([0, np.inf], None, 1),
        ([1, 3], [2, 4], 4),
        ([1, 3], [9, 4], 6),
        ([1, 3], [1, 2], 3),
    ],
)
def test_a_peak_is_finite_and_allows_for_a_band_up_to_twice_as_high(heights, upper, peak):
    band = upper and (np.zeros(2), np.array(upper, float))
    assert density.peak_of(Series("", np.zeros(2), np.array(heights, float), band=band)) == peak


def test_a_quantile_on_the_point_mass_has_no_line(charts):
    command = f"{UNIT} --point-mass 0 --report quantiles --levels 0.25,0.75"
    chart, _ = charts(command, t="x\n0\n10\n")
    (cut,) = chart.series[0].cuts
    assert cut == pytest.approx(Mark(10, 1.05 * PEAK / 2, "75%", "10"))
    assert chart.notes[-1] == "Any that fall on the point mass are not drawn."


@pytest.mark.parametrize(
    ("report", "words"), [("modes", ("10", "25%")), ("clusters", ("2: 25%", "10"))]
)
def test_a_point_mass_is_a_spike_and_not_a_marked_mode(report, words, charts):
    chart, _ = charts(f"{UNIT} --point-mass 0 --report {report}", t="x\n0\n0\n0\n10\n")
    (curve,) = chart.series
    (mode,) = curve.points
    assert mode == pytest.approx(Mark(10, PEAK / 4, *words))
    assert curve.spike[1:3] == (0.75, "75% at 0")


@pytest.mark.parametrize(
    ("value", "frame", "place", "ticked"),
    [
        (-2.8, (-3, 3), -2.8, None),
        (2.8, (-3, 3), 2.8, None),
        (-2.95, (-3.36, 3), -2.95, None),
        (2.95, (-3, 3.36), 2.95, None),
        (9, (-3, 3.36), 3.36 - 0.02 * 6.36, (-3, 3)),
    ],
)
def test_a_spike_near_an_end_gets_room_at_that_end(value, frame, place, ticked, charts):
    chart, _ = charts(f"{UNIT} --point-mass {value}", t=f"x\n0\n{value}\n")
    assert (ends(chart.x), chart.series[0].spike.x) == (frame, pytest.approx(place))
    assert chart.x.ticked == (ticked and pytest.approx(ticked))


def test_the_shares_of_several_spikes_move_to_the_legend(charts, csv):
    table = csv(x=[0, 1, 0, 1, 1, 1, 2], g="aabbbbc")
    chart, _ = charts(f"{UNIT} --by g --point-mass 0", t=table)
    assert [(own.aside, own.spike) for own in chart.series] == [
        ("50% at 0", Mark(0, 0.5)),
        ("25% at 0", Mark(0, 0.25)),
        ("", None),
    ]
    assert chart.notes == ["7 rows, with a parzen estimate for each group."]


def test_a_ridge_has_its_size_and_its_marks_scaled_with_it(charts, csv):
    table = csv(x=[0, 9, 9, 9, 2], g="aaaab")
    chart, _ = charts(f"{UNIT} --by g --point-mass 0 --report quantiles --levels 0.625", t=table)
    assert [(own.name, own.aside) for own in chart.series] == [
        ("b", "n = 1"),
        ("a", "25% at 0, n = 4"),
    ]
    assert chart.series[1].cuts[0][:2] == pytest.approx((9, 1.05))
    assert (chart.notes[1], chart.notes[-1]) == ("The marks are at 62.5%.", SCALED)
    chart, _ = charts(f"{UNIT} --by g --report modes", t=csv(x=range(5), g="abcde"))
    assert [own.points[0].y for own in chart.series] == pytest.approx([1] * 5)


@pytest.mark.parametrize(
    ("names", "order"),
    [(["-2", "-1"], ["-2", "-1"]), (["1st", "2nd"], ["1st", "2nd"]), (["1", "b"], ["b", "1"])],
)
def test_ridges_are_sorted_by_median_unless_all_are_numbered(names, order, charts, csv):
    table = csv(x=[5, 5, 5, 4, 4, 13], g=np.repeat(names, 3))
    chart, _ = charts(f"{UNIT} --by g --report regions", t=table)
    assert [own.name for own in chart.series] == order


def test_each_ridge_has_the_regions_of_its_own_pair_of_groups(charts, csv):
    table = csv(x=[0, 10, 20], g="aab", h="pqp")
    chart, _ = charts(f"{UNIT} --by g,h --report regions --levels 0.5", t=table)
    reach = norm.ppf(0.75)
    expected = [[[x - reach, x + reach, 0.5]] for x in (0, 10, 20)]
    assert_allclose([own.spans for own in chart.series], expected, atol=1e-3)


@pytest.mark.parametrize(("humps", "kind"), [(11, Curves), (13, Ridges)])
def test_peaks_over_twelve_times_apart_are_ridges(humps, kind, charts, csv):
    table = csv(x=[0, *range(0, 10 * humps, 10)], g="a" + "b" * humps)
    assert type(charts(f"{UNIT} --by g", t=table)[0]) is kind


def test_the_clusters_of_several_groups_are_marked_on_whole_curves(charts, csv):
    chart, _ = charts(f"{UNIT} --by g --report clusters", t=csv(x=[0, 5], g="ab"))
    assert [(own.name, own.points[0].text) for own in chart.series][1] == ("b", "5")


def test_clusters_meet_and_only_the_highest_are_named(charts, csv, monkeypatch):
    for module in (density, estimates):
        monkeypatch.setattr(module, "MOST_MODES", 2)
    table = csv(x=[0, 10, 20], n=[500, 300, 200])
    chart, _ = charts(f"{UNIT} --counts n --report clusters", t=table)
    assert [(own.name, own.rug.tolist(), [m.text for m in own.points]) for own in chart.series] == [
        ("cluster 1", [0], ["1: 50%"]),
        ("cluster 2", [10], ["2: 30%"]),
        ("", [], []),
    ]
    first, second, _ = (own.x[np.isfinite(own.y)] for own in chart.series)
    assert first[-1] == second[0]
    assert chart.notes[1:] == [MODES, "Not marked, for want of room: 1 lower distinct mode."]


def test_unmarked_modes_are_counted_over_all_groups():
    groups = [np.arange(15) < 14, np.arange(16) < 13, np.array([True])]
    assert estimates._mode_notes(groups) == [
        MODES,
        "Not marked, for want of room: 3 lower distinct modes.",
        "Not marked: 4 other modes that sampling noise explains.",
    ]


def test_far_quantiles_widen_the_frame_only_for_one_group(charts, csv):
    command, far = f"{UNIT} --report quantiles --levels", norm.ppf(0.9999)
    assert ends(charts(f"{command} 0.5,0.9999", t="x\n0\n")[0].x) == (-3, 1.04 * far)
    assert ends(charts(f"{command} 0.0001,0.5")[0].x) == (-1.04 * far, 3)
    assert ends(charts(f"{command} 0.002,0.998")[0].x) == (-3, 3)
    assert ends(charts(f"{command} 0.5,0.9999 --by g", t=csv(x=[0, 0], g="ab"))[0].x) == (-3, 3)


def test_a_cdf_has_its_rug_and_says_what_its_band_is(charts):
    chart, _ = charts(f"{UNIT} --cdf --band 0.9", t="x\n0\n4\n")
    assert chart.title == "Cumulative distribution of x (bandwidth = 1)"
    assert (chart.y.label, ends(chart.y), chart.filled) == ("share at or below", (0, 1.02), False)
    assert chart.series[0].rug.tolist() == [0, 4]
    assert chart.notes[1:] == ["The band is a pointwise 90% interval. It ignores smoothing bias."]


def test_quantiles_on_a_cdf_are_labelled_only_for_one_group(charts, csv):
    command = f"{UNIT} --cdf --report quantiles --levels 0.5"
    alone, _ = charts(command, t=csv(x=[2, 4], g="ab"))
    both, _ = charts(f"{command} --by g")
    assert alone.series[0].cuts[0] == pytest.approx(Mark(3, 0.5, "50%", "3"))
    assert [own.cuts[0] for own in both.series] == [pytest.approx(Mark(x, 0.5)) for x in (2, 4)]


def test_a_cdf_stops_short_of_a_point_mass_out_of_view(charts):
    chart, _ = charts(f"{UNIT} --cdf --point-mass 9", t="x\n0\n9\n")
    assert (chart.series[0].x.max(), ends(chart.x)) == (pytest.approx(3), (-3, 3.36))


@pytest.mark.parametrize("options", ["--cdf", "--band 0.9"])
def test_there_is_room_for_fewer_panels_than_ridges(options, charts, csv, monkeypatch):
    monkeypatch.setattr(shapes, "MOST_PANELS", 2)
    chart, _ = charts(f"{UNIT} --by g {options}", t=csv(x=range(5), g="abbcc"))
    assert [own.name for own in chart.series] == ["b", "c"]
    assert chart.notes[1] == "Only the 2 largest of the 3 groups are drawn."


def test_far_rows_are_counted_over_all_groups_whatever_the_scale_of_their_weights(charts, csv):
    x, weights = [*range(60), *range(39), 9000], [1e-6] * 60 + [1e6] * 39 + [3e6]
    chart, _ = charts(f"{UNIT} --by g --weights w", t=csv(x=x, w=weights, g="a" * 60 + "b" * 40))
    # The far row has 7% of its group's weight, which is 3% of the whole.
    assert chart.notes[1] == "Outside the picture: 1 row (1%), with x up to 9000."


def test_heavy_far_rows_stay_in_view(charts, csv):
    table = csv(x=[*range(98), 9000, 9001], w=[1] * 98 + [10, 10])
    assert charts(f"{UNIT} --weights w", t=table)[0].x.high == pytest.approx(9004)


@pytest.mark.parametrize("grid", ["5", "2:2:1"])
def test_a_grid_with_no_range_leaves_the_frame_alone(grid, charts):
    assert ends(charts(f"{UNIT} --grid {grid}", t="x\n0\n")[0].x) == (-3, 3)


def test_one_group_with_an_infinite_height_is_enough_for_a_note(charts, csv):
    table = csv(x=[0, 0, 3, 1, 2, 4], g="aaabbb")
    chart, _ = charts("knn-density t.csv -k 2 --by g", t=table)
    assert "Where k or more rows are equal, the estimate is infinite." in chart.notes


def test_one_group_with_a_quantile_to_mark_is_enough_for_ridges(charts, csv):
    command = f"{UNIT} --by g --point-mass 0 --report quantiles --levels 0.5"
    chart, _ = charts(command, t=csv(x=[0, 0, 1, 2], g="aaab"))
    assert (type(chart), [len(own.cuts) for own in chart.series]) == (Ridges, [0, 1])


def test_groups_weigh_by_their_numbers_of_observations_in_the_frame(charts, csv):
    # A fifth of the second group is far out, which is too much only if that group is large.
    x, groups = [*range(50), *range(16), *range(9000, 9004)], "a" * 50 + "b" * 20
    for copies, far in [(1, False), (10, True)]:
        table = csv(x=x, g=groups, n=[10] * 50 + [copies * 5] * 20)
        chart, _ = charts(f"{UNIT} --by g --counts n", t=table)
        assert chart.x.holds(9000) == far
