from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from densify._display.charts import framing
from densify._display.charts.axis import Axis, clock_text, degree_text, nodes, number_text
from densify._display.text import abbreviated, rough_percent


def days(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds() / 86400


def frame(values, weights=None, scale="linear"):
    values = np.array(values, float)
    weights = np.ones(len(values)) if weights is None else np.array(weights, float)
    return framing.framed(Axis("x", scale=scale).spanning(values), [(values, weights)])


@pytest.mark.parametrize(
    ("axis", "most", "expected"),
    [
        (Axis("", -0.03, 0.21), 5, {0: "0", 0.05: "0.05", 0.1: "0.10", 0.15: "0.15", 0.2: "0.20"}),
        (Axis("", 1985, 2021), 4, {1990: "1990", 2000: "2000", 2010: "2010", 2020: "2020"}),
        (Axis("", 1, 12_000), 3, {5000: "5,000", 10_000: "10,000"}),
        (Axis("", 0, 2.5e-9), 3, {0: "0", 1e-9: "1e-09", 2e-9: "2e-09"}),
        (Axis("", 0, 2.2, "count"), 9, {0: "0", 1: "1", 2: "2"}),
        (Axis("", 0.9, 11, "log"), 5, {1: "1", 2: "2", 5: "5", 10: "10"}),
        (Axis("", 0.9, 110, "log"), 4, {1: "1", 3: "3", 10: "10", 30: "30", 100: "100"}),
        (Axis("", 0.005, 2e4, "log"), 3, {0.01: "0.01", 1: "1", 100: "100", 1e4: "10,000"}),
        (Axis("", 21, 49, "log"), 3, {30: "30", 40: "40"}),
        (Axis("", -2, 200, "asinh"), 4, {0: "0", 1: "1", 10: "10", 100: "100"}),
        (Axis("", 0, 24, period=24), 5, {0: "0", 6: "6", 12: "12", 18: "18", 24: "24"}),
        (Axis("", 0, 360, period=360), 3, {0: "0", 120: "120", 240: "240", 360: "360"}),
        (Axis("", 7.9, 9.1, "clock"), 3, {8: "08:00", 8.5: "08:30", 9: "09:00"}),
        (Axis("", -1, 3.2, ticked=(0.5, 2.5)), 2, {1: "1", 2: "2"}),
        (Axis("", -12_000, -1), 3, {-10_000: "-10,000", -5000: "-5,000"}),
        (Axis("", 0, 2e15), 2, {0: "0", 1e15: "1e+15", 2e15: "2e+15"}),
        (Axis("", 0, 2e-6), 2, {0: "0", 1e-6: "0.000001", 2e-6: "0.000002"}),
        (Axis("", 0.1, 0.3), 2, {0.1: "0.1", 0.2: "0.2", 0.3: "0.3"}),
        (Axis("", 0.1 + 0.2, 0.5), 2, {0.3: "0.3", 0.4: "0.4", 0.5: "0.5"}),
        (Axis("", 1, 10, "log"), 3, {1: "1", 2: "2", 5: "5", 10: "10"}),
        (Axis("", 1, 10, "log"), 2, {1: "1", 3: "3", 10: "10"}),
        (Axis("", -2, 5, "asinh"), 4, {-2: "-2", 0: "0", 2: "2", 4: "4"}),
        (Axis("", 0, 10, "asinh"), 3, {0: "0", 1: "1", 3: "3", 10: "10"}),
        (Axis("", 2, 200, "asinh"), 4, {10: "10", 100: "100"}),
        (Axis("", 0, 7, period=7), 7, {day: str(day) for day in range(8)}),
        (Axis("", 6, 12, period=24), 3, {6: "6", 8: "8", 10: "10", 12: "12"}),
        (Axis("", 0, 1, period=1), 2, {0: "0", 0.5: "0.5", 1: "1.0"}),
        (Axis("", 1, 2, period=24), 2, {1: "1.0", 1.5: "1.5", 2: "2.0"}),
        (Axis("", 5, 18, "clock"), 3, {6: "06:00", 12: "12:00", 18: "18:00"}),
        (Axis("", 0, 48, "clock"), 1, {0: "00:00", 24: "24:00", 48: "48:00"}),
        (Axis("", -20, 20, "latitude"), 3, {-15: "15°S", 0: "0°", 15: "15°N"}),
        (Axis("", 170, 190, "longitude"), 2, {170: "170°E", 180: "180°", 190: "170°W"}),
    ],
)
def test_ticks_are_round(axis, most, expected):
    values, texts = zip(*axis.ticks(most), strict=True)
    assert values == pytest.approx(list(expected))
    assert list(texts) == list(expected.values())


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("1947-05-01", "1981-01-01", ["1950", "1960", "1970", "1980"]),
        ("2023-12-20", "2024-10-10", ["2024-01", "2024-04", "2024-07", "2024-10"]),
        ("2024-02-27 12:00", "2024-03-01 12:00", ["2024-02-28", "2024-02-29", "2024-03-01"]),
        (
            "2024-03-01 05:00",
            "2024-03-01 06:40",
            [f"2024-03-01 0{t}" for t in ("5:00", "5:30", "6:00", "6:30")],
        ),
    ],
)
def test_date_ticks_start_a_unit_of_the_calendar(start, end, expected):
    values, texts = zip(*Axis("", days(start), days(end), "date").ticks(4), strict=True)
    assert list(texts) == expected
    assert values == pytest.approx(
        [days(text + "-01-01"[len(text) - 4 :]) for text in expected], abs=1e-6
    )


def test_labels_side_by_side_do_not_touch():
    axis = Axis("", 0, 100_000)
    assert [tick.value for tick in axis.ticks_within(110)] == list(range(0, 100_001, 10_000))
    assert [tick.value for tick in axis.ticks_within(60)] == list(range(0, 100_001, 20_000))
    assert [tick.value for tick in axis.ticks_within(12)] == [0, 100_000]


@pytest.mark.parametrize(("scale", "middle"), [("linear", 50.5), ("log", 10), ("asinh", 10.96)])
def test_the_middle_of_an_axis(scale, middle):
    axis = Axis("", 1, 100, scale)
    assert axis.spaced(3) == pytest.approx([1, middle, 100], rel=1e-3)
    assert axis.fraction(middle) == pytest.approx(0.5, abs=1e-3)


def test_a_value_has_the_digits_that_its_axis_needs():
    assert Axis("", 0, 100).text(53.216) == "53.2"
    assert Axis("", 1000, 1001).text(1000.2163) == "1000.216"
    assert Axis("", 0, 1e6).text(123_456.7) == "123,457"
    assert Axis("", 0, 24, "clock").text(8.25) == "08:15"
    week = Axis("", days("2024-03-01"), days("2024-03-08"), "date")
    assert week.text(days("2024-03-02 08:15")) == "2024-03-02 08:15"
    assert replace(week, low=0).text(days("2024-03-02 08:15")) == "2024-03-02"


def test_seconds_have_ticks_on_a_very_short_axis():
    axis = Axis("", days("2024-03-01 05:00:03"), days("2024-03-01 05:00:50"), "date")
    assert [text for _, text in axis.ticks(4)] == [f"2024-03-01 05:00:{s}" for s in (15, 30, 45)]


def test_of_labels_with_no_room_the_first_and_the_last_remain():
    assert [tick.value for tick in Axis("", 3, 97).ticks_within(4)] == [10, 90]


def test_an_axis_with_no_round_value_has_no_ticks():
    assert Axis("", 0.2, 0.8, "count").ticks_within(40) == []


def test_labels_need_room_where_they_are_closest():
    axis = Axis("", 1, 10, "log")  # From 1 to 2 is 30% of it, and the longest label needs 5.
    assert [tick.value for tick in axis.ticks_within(17)] == [1, 2, 5, 10]
    assert [tick.value for tick in axis.ticks_within(16)] == [1, 3, 10]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "0"),
        (-1234.56, "-1235"),
        (0.000012346, "0.00001235"),
        (1e-6, "0.000001"),
        (1.23456e-7, "1.235e-07"),
        (10_000, "10,000"),
        (-123_456.7, "-123,457"),
        (1e15, "1e+15"),
    ],
)
def test_a_number_has_four_digits_and_its_whole_part(value, text):
    assert number_text(value) == text


def test_times_and_degrees_are_rounded_to_the_nearest():
    assert clock_text(8 + 59.6 / 60) == "09:00"
    assert degree_text(-360 - 1e-12, "EW", 3) == "0°"
    assert Axis("", -90, 90, "latitude").text(-33.912) == "33.9°S"
    assert Axis("", -1001, -1000).text(-1000.2163) == "-1000.216"
    assert Axis("", 0, 14, "date").text(1.5) == "1970-01-02 12:00"


def test_a_margin_is_a_share_of_the_length_on_the_page():
    axis = Axis("x", scale="log").spanning([1000, 10, -5], 0.5)
    assert (axis.label, axis.scale) == ("x", "log")
    assert (axis.low, axis.high, axis.middle, axis.length) == pytest.approx((1, 1e4, 100, 9999))


def test_an_axis_holds_its_ends_and_no_missing_value():
    assert Axis("", 1, 2).holds([0.9, 1, 2, 2.1, np.nan]).tolist() == [0, 1, 1, 0, 0]


def test_the_last_axis_of_a_grid_runs_fastest():
    grid = nodes([Axis("", 0, 2), Axis("", 1, 100, "log")], 3)
    np.testing.assert_allclose(grid, [[x, y] for x in (0, 1, 2) for y in (1, 10, 100)])


def test_shares_are_never_rounded_to_none_or_all():
    shares = [0, 0.00004321, 0.123, 0.9996, 1]
    assert list(map(rough_percent, shares)) == ["0%", "0.0043%", "12%", "99.96%", "100%"]


def test_a_long_name_keeps_its_end():
    assert abbreviated("temperature of the inlet A", 16) == "temperature…et A"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_far_row_is_left_outside(sign):
    axis = frame(sign * np.r_[np.arange(101), 1e6])
    assert sorted([sign * axis.low, sign * axis.high]) == pytest.approx([0, 104])


def test_the_fence_is_five_interquartile_ranges_out():
    bulk = np.arange(1001) / 10  # The quartiles are 25 and 75, so the fence is at 325.
    assert 320 < frame([*bulk, 320, 1e6]).high < 340
    assert frame([*bulk, 330, 1e6]).high < 110


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).normal(size=5000),
        [*range(90), *range(10_000, 10_010)],  # a tenth of the rows is no stray few
        [*np.arange(1001) / 10, 300, 400],  # leaving out 400 would gain little
        [1, 2, 3, 4, 5, 1e6],
    ],
)
def test_ordinary_rows_are_all_in_view(values):
    assert frame(values).holds(values).all()


def test_the_frame_follows_the_weights_and_the_scale():
    values = [*range(1, 100), 1e6, 1e6 + 1]
    assert frame(values).high < 200
    assert frame(values, [1] * 99 + [20, 20]).high > 1e6
    assert frame(np.geomspace(1, 1e30, 100), scale="log").high == 1e30


def test_a_column_of_mostly_zeros_is_framed_by_the_rest():
    axis = frame([0] * 3000 + list(range(1, 101)) + [1e6])
    assert (axis.low, axis.high) == pytest.approx((0, 104))


def test_a_small_group_far_away_stays_in_view():
    near, far = np.arange(1000.0), np.arange(10.0) + 1e5
    groups = [(values, np.ones(len(values))) for values in (near, far)]
    assert framing.framed(Axis("x", 0, 2e5), groups).holds(far).all()


def test_the_note_counts_what_is_outside():
    rows, copies = np.array([[-7.0, 0], [0.5, 0.5], [0.5, 30]]), np.array([1.0, 5, 2])
    assert framing.outside_note([Axis("a"), Axis("b")], rows, copies, 10) == [
        "Outside the picture: 3 rows (30%), with a down to -7 and b up to 30."
    ]
    assert framing.outside_note([Axis("a", -7, 1), Axis("b", 0, 30)], rows, copies, 10) == []


@pytest.mark.parametrize(
    ("scale", "values", "expected"),
    [
        ("linear", [-4, np.nan, np.inf], (-6, -2)),
        ("linear", [0], (0, 1)),
        ("log", [8, 0], (4, 12)),
        ("date", [20_000], (19_999, 20_001)),
        ("clock", [8], (7, 9)),
        ("linear", [np.nan], (0.5, 1.5)),
    ],
)
def test_an_axis_of_one_value_still_has_a_length(scale, values, expected):
    axis = Axis("", scale=scale).spanning(values)
    assert (axis.low, axis.high) == expected
