"""Which columns, rows and ranges a chart shows, and how a chart is rearranged."""

from dataclasses import replace

import numpy as np
import pytest

from densify._core.sample import Feature
from densify._data.transforms import ColumnScale
from densify._display.charts import framing, shapes
from densify._display.charts.axis import Axis
from densify._display.charts.shapes import Confusion, Curves, Overlay, Ridges, Scores, Series
from densify._errors import OptionError

A, B, C, KIND = Feature("a"), Feature("b"), Feature("c"), Feature("kind", ("p", "q"))


def framed(whole, *groups):
    axis = framing.framed(whole, [(np.array(own, float), np.ones(len(own))) for own in groups])
    return pytest.approx((axis.low, axis.high))


@pytest.mark.parametrize(
    ("features", "drawable"),
    [([A], True), ([A, B], True), ([A, B, C], False), ([KIND], False), ([A, KIND], False)],
)
def test_one_or_two_numbers_are_drawable(features, drawable):
    assert framing.is_drawable(features) is drawable


def test_a_refusal_lists_the_columns_to_choose_from():
    with pytest.raises(OptionError, match=r"numeric columns; choose from 'a', 'kind' with \W*col"):
        framing.require_drawable([A, KIND])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (ColumnScale(), Axis("x")),
        (ColumnScale(log=True), Axis("x", scale="log")),
        (ColumnScale("date"), Axis("x", scale="date")),
        (ColumnScale("timestamp"), Axis("x", scale="date")),
        (ColumnScale("clock", period=24), Axis("x", scale="clock", period=24)),
    ],
)
def test_an_axis_suits_how_its_column_is_measured(column, expected):
    assert framing.axis_for("x", column) == expected


def test_a_period_is_never_cut():
    values = [*np.linspace(0, 1, 101), 20]
    assert framed(Axis("x", 0, 24), values) == (0, 1.04)
    assert framed(Axis("x", 0, 24, period=24), values) == (0, 24)


def test_it_takes_ten_rows_to_leave_one_out():
    assert framed(Axis("x", 0, 1e6), [*range(8), 1e6]) == (0, 1e6)
    assert framed(Axis("x", 0, 1e6), [*range(9), 1e6]) == (0, 8.32)


@pytest.mark.parametrize("sign", [1, -1])
def test_of_few_rows_one_can_be_left_out_at_either_end(sign):
    values = sign * np.r_[np.arange(11), 1e6]
    assert framed(Axis("x").spanning(values), values) == sorted([0, sign * 10.4])


def test_the_inner_quantiles_are_one_row_further_in():
    assert framing._inner_quantiles(np.arange(10.0)[::-1], np.ones(10), 0.25) == (3, 6)


def test_a_wide_frame_with_no_far_rows_is_kept():
    assert framed(Axis("x", -1e3, 1e3), range(20)) == (-1e3, 1e3)
    assert framed(Axis("x", -1e3, 1e3), [5] * 20) == (-1e3, 1e3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("start", "kept"), [(-20, -20), (-5000, -30)])
def test_the_end_with_no_far_rows_keeps_up_to_a_third_of_the_bulk_as_margin(sign, start, kept):
    whole = Axis("x", *sorted([sign * start, sign * 1e6]))
    values = sign * np.r_[np.arange(91), 1e6]
    assert framed(whole, values) == sorted([sign * kept, sign * 93.6])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_middle_of_a_small_group_is_kept_on_either_side(sign):
    near, far = sign * np.r_[np.arange(1000), 1e9], sign * np.full(4, 1e5)
    whole = Axis("x").spanning(near)
    assert framed(whole, near, far) == sorted([0, sign * 1.04e5])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_heap_far_from_the_other_rows_stays_in_view(sign):
    values = sign * np.r_[np.zeros(3000), np.linspace(900, 1000, 101), 1e6]
    assert framed(Axis("x").spanning(values), values) == sorted([0, sign * 1040])


def test_on_a_log_scale_the_margin_is_a_share_of_the_decades():
    values = [*np.geomspace(1, 1e5, 101), 1e100]
    assert framed(Axis("x", 1, 1e100, "log"), values) == (1, 10**5.2)


def test_the_note_gives_both_ends_of_a_column_and_skips_one_that_is_in_view():
    rows = np.array([[0.0, -7], [1, 30], [0.5, 0.5]])
    assert framing.outside_note([Axis("a"), Axis("b")], rows, np.ones(3), 8) == [
        "Outside the picture: 2 rows (25%), with b down to -7 and up to 30."
    ]


def test_a_sample_is_in_order_without_repeats_and_always_the_same():
    numbers = np.arange(1000, 2000)
    sample = framing.some_of(numbers, 400)
    assert sample.tolist() == sorted(set(sample) & set(numbers)) and len(sample) == 400
    assert sample.tolist() == framing.some_of(numbers, 400).tolist()
    assert framing.some_of(np.array([3, 1]), 5).tolist() == [3, 1]
    assert sample.mean() == pytest.approx(1500, abs=50)


def test_a_rug_has_one_tick_for_each_place_in_view():
    values = np.array([700.5, 3.2, 3.7, -1, 4.5, 1001, np.nan])
    assert framing.rug(Axis("", 0, 1000), values).tolist() == [3.2, 4.5, 700.5]


def test_a_label_that_is_not_given_is_kept():
    x, y = Axis("x", 2, 3), Axis("y", 4, 5)
    across, up = replace(x, label="across"), replace(y, label="up")
    curves, counts = Curves("", x, y, []), np.ones((1, 1))
    for chart, with_x, with_y in [
        (curves, {"x": across}, {"y": up}),
        (Ridges("", x, [], "y"), {"x": across}, {"y_label": "up"}),
        (Scores("", x, [], [], y_label="y"), {"x": across}, {"y_label": "up"}),
        (Confusion("", ["a"], counts), {"x_label": "across"}, {"y_label": "up"}),
        (
            Overlay("", [curves]),
            {"charts": [replace(curves, x=across)]},
            {"charts": [replace(curves, y=up)]},
        ),
    ]:
        assert vars(shapes.relabelled(chart, "across", None)) == vars(chart) | with_x
        assert vars(shapes.relabelled(chart, None, "up")) == vars(chart) | with_y
    assert shapes.relabelled(curves, "", None).x.label == ""


def test_settings_are_written_as_short_numbers_lists_and_flags():
    settings = {"k": 1, "a": np.array([1 / 3, 2]), "b": (1, 2), "c": [0.5], "on": True, "d": False}
    text = " (k = 1; a = 0.3333, 2; b = 1, 2; c = 0.5; on; d = False)"
    assert (shapes.settings_text(settings), shapes.settings_text({})) == (text, "")


def test_only_lines_get_a_colour_of_their_own():
    styles = ["line", "marked", "rough", "guide", "dots", "alarms"]
    assert [own for own in styles if Series("", [], [], own).is_keyed] == styles[:3]


def test_confusion_is_shaded_by_the_share_of_each_actual_class_if_it_occurs():
    chart = Confusion("", "abc", np.array([[1, 3, 0], [0, 0, 0], [0.1, 0, 0.4]]))
    np.testing.assert_allclose(chart.shares, [[0.25, 0.75, 0], [0, 0, 0], [0.2, 0, 0.8]])
