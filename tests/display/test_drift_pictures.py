"""What the picture of a drift report holds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from densify._data.drift import Mismatch, PooledColumn
from densify._data.schema import ColumnChoice
from densify._display.charts.axis import Axis
from densify._display.charts.drift import drift_charts
from densify._io.frames import as_table
from densify._reports.drift import ColumnDrift, DriftOptions, DriftReport, NamedSample, find_drift


def chart(old, new):
    tables = [as_table(pd.DataFrame(own)) for own in (old, new)]
    (drawn,) = drift_charts(find_drift(tables, ColumnChoice(), DriftOptions()))
    return drawn


def chart_of(rows, sizes=(2, 2), names="ABCDEFG"):
    """Of a report with these rows, whose samples have these sizes."""
    parts = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    samples = [NamedSample(name, own) for name, own in zip(names, parts, strict=False)]
    (drawn,) = drift_charts(DriftReport(samples, rows, None))
    return drawn


def row(column, distance=0.5, drifted=True, change="", sample=1, partner=None):
    if isinstance(column, str):
        column = PooledColumn(column, np.arange(12.0))
    return ColumnDrift(sample, column, distance, 0.01, drifted, change, partner)


def panel_of(old, new, **kind):
    column = PooledColumn("x", np.r_[old, new].astype(float), **kind)
    return chart_of([row(column)], (len(old), len(new))).charts[0]


def titles(drawn):
    return [panel.title for panel in drawn.charts]


def ends(axis):
    return pytest.approx((axis.low, axis.high))


def test_only_a_changed_columns_densities_are_overlaid(rng):
    old, new, same = rng.normal(size=(3, 8000))
    new[:2000], new[2000:4000] = np.nan, -0.5
    (panel,) = chart({"x": old, "z": same}, {"x": new + 1, "z": same}).charts
    before, after = panel.series
    assert before.y == pytest.approx(stats.norm.pdf(before.x), abs=0.03)
    assert after.y == pytest.approx(stats.norm.pdf(after.x, 1) / 2, abs=0.03)
    assert before.spike is None
    assert after.spike[:2] == (0.5, 0.25)


def test_a_change_of_unit_is_drawn_on_a_log_scale(rng):
    old, new = rng.lognormal(size=(2, 200))
    assert chart({"x": old}, {"x": new * 1000}).charts[0].x.scale == "log"


def test_categories_get_their_shares():
    drawn = chart({"c": ["a", "b"] * 50, "lost": 1}, {"c": ["a", "a", "c", None] * 50})
    (panel,) = drawn.charts
    assert list(panel.names) == ["a", "b", "c", "(missing)"]
    assert [list(own.values) for own in panel.measures] == [[50, 50, 0, 0], [50, 0, 25, 25]]
    assert drawn.notes == ["lost: lost column."]


def test_a_changed_relation_is_drawn_once_as_two_trends(rng):
    x = rng.uniform(-1, 1, 1000)
    (panel,) = chart({"x": x, "y": x}, {"x": x, "y": -x}).charts
    before, after = panel.series
    assert before.y == pytest.approx(before.x)
    assert after.y == pytest.approx(-after.x)


def test_drifted_columns_are_drawn_by_distance_under_their_change():
    drawn = chart_of([row("a", 0.2), row("b", 0.9, False), row("c", 0.4, change="wider")])
    assert titles(drawn) == ["c: wider", "a: distance 0.20"]
    assert (drawn.title, drawn.shared_axes, drawn.notes) == ("2 of 3 columns drifted", False, [])
    assert [own.name for own in drawn.charts[0].measures] == ["A", "B"]


def test_with_no_drift_the_nine_that_differ_most_are_drawn():
    drawn = chart_of([row(name, n / 100, False) for n, name in enumerate("abcdefghijk")])
    assert [title[0] for title in titles(drawn)] == list("kjihgfedc")
    assert (drawn.title, drawn.notes) == ("No drift in 11 columns", ["Not drawn: 'b', 'a'."])


def test_samples_of_one_name_are_told_apart():
    (panel,) = chart_of([row("a")], names="AA").charts
    assert [own.name for own in panel.measures] == ["reference", "new"]


def test_of_many_levels_the_three_that_changed_most_are_drawn_in_their_order():
    distances = {1: 0.1, 2: 0.6, 3: 0.2, 4: 0.9, 5: 0.7}
    rows = [row("a", distance, sample=number) for number, distance in distances.items()]
    drawn = chart_of([*rows, row("b", 0.15, sample=3), row("c", 0.05, sample=2)], [2] * 6)
    assert titles(drawn) == ["a: distance 0.90 (E)", "c: distance 0.05 (C)"]
    assert drawn.notes == ["Not drawn: 2 levels with smaller changes."]
    panel = drawn.charts[0]
    held = {own.name: np.array(panel.names)[own.values > 0].tolist() for own in panel.measures}
    assert list(held.items()) == [
        ("A", ["0", "1"]),
        ("C", ["4", "5"]),
        ("E", ["8", "9"]),
        ("F", ["10", "11"]),
    ]


def test_columns_that_cannot_be_compared_get_bars_of_their_distances():
    rows = [
        row(Mismatch(name, ""), d, change=f"{name} column")
        for name, d in [("new", 0.5), ("lost", 1)]
    ]
    drawn = chart_of(rows)
    assert (drawn.names, drawn.measures[0].values.tolist()) == (["lost", "new"], [1, 0.5])
    assert (drawn.title, drawn.x, drawn.bars) == ("2 of 2 columns drifted", Axis("distance"), True)
    assert drawn.notes == ["lost: lost column.", "new: new column."]


def test_of_many_levels_those_whose_shares_differ_most_have_bars():
    old, new = [0] * 10 + [5] * 2 + [1, 2, 3, 4, 6, 7, 8, 9], [0] * 5 + [5] + [1] * 4
    panel = panel_of(old, new, levels=tuple("abcdefghij"))
    assert panel.names == list("bcdeghij")
    assert [own.values.tolist() for own in panel.measures] == [[5] * 8, [40] + [0] * 7]
    assert (panel.x.label, ends(panel.x)) == ("% of rows, in 8 of 10 levels", (0, 41.6))
    assert panel.bars


def test_up_to_eight_numbers_have_bars():
    panel = panel_of([1, 2, 3, 4], [5, 6, 7, 1234.5678])
    assert (panel.names, panel.x.label) == ([*"1234567", "1235"], "% of rows")
    assert panel_of([1, 2, 3, 4], [5, 6, 7, 8, np.nan]).bars
    assert panel_of([1, 2, 3, 4], [5, 6, 7, 8, 9]).filled


def test_a_few_times_of_day_are_named_as_such():
    assert panel_of([8.25], [17], time_unit="clock").names == ["08:15", "17:00"]


def test_a_density_has_silvermans_bandwidth_and_room_above_it(rng):
    old, new = rng.normal(size=200), np.linspace(-8, 8, 100)
    panel = panel_of(old, new)
    curve = panel.series[0]
    bandwidth = 0.9 * min(old.std(ddof=1), stats.iqr(old) / 1.34) * 200**-0.2
    expected = stats.norm.pdf(curve.x[:, None], old, bandwidth).mean(axis=1)
    assert curve.y == pytest.approx(expected, abs=0.004)
    assert ends(panel.x) == (-9.28, 9.28)
    assert curve.x == pytest.approx(np.linspace(-9.28, 9.28, 801)[1::2])  # the middles of the bins
    assert (panel.y.label, ends(panel.y)) == ("density", (0, 1.04 * curve.y.max()))


def test_whole_numbers_are_no_comb_and_keep_their_mass_above_zero():
    panel = panel_of(np.tile(range(12), 2000), np.arange(12))
    curve = panel.series[0]
    assert ends(panel.x) == (0, 11.88)
    assert curve.y[(curve.x > 4) & (curve.x < 8)] == pytest.approx(1 / 12, rel=0.004)
    assert curve.y.mean() * 11.88 == pytest.approx(1)


@pytest.mark.parametrize(
    ("copies", "of_another", "singles", "is_spike"),
    [
        (3, 1, 10, True),
        (2, 0, 0, False),
        (7, 3, 10, True),
        (6, 3, 10, False),
        (5, 1, 95, False),
        (6, 1, 95, True),
    ],
)
def test_a_spike_stands_well_above_every_other_value(copies, of_another, singles, is_spike):
    new = [0.5] * copies + [1.5] * of_another + list(range(singles))
    spike = panel_of(np.arange(100), new).series[1].spike
    assert (spike and spike[:2]) == ((0.5, copies / len(new)) if is_spike else None)


def test_a_spike_out_of_view_and_a_sample_of_no_values_are_not_drawn():
    panel = panel_of(np.arange(1000), [*range(94), *[1e6] * 6])
    assert (panel.series[1].spike, panel.x.high < 2000) == (None, True)
    assert not panel_of(np.arange(20), [np.nan] * 5).series[1].y.any()


def test_a_small_sample_weighs_as_much_as_a_large_one_in_the_frame():
    assert panel_of(np.arange(1000), [*range(16), *range(10**6, 10**6 + 4)]).x.high > 1e6


@pytest.mark.parametrize(
    ("least", "ratio", "unit", "scale"),
    [
        (1, 250, "number", "log"),
        (1, 150, "number", "linear"),
        (0, 250, "number", "linear"),
        (1, 250, "date", "date"),
    ],
)
def test_a_log_scale_is_for_positive_numbers_of_a_wide_range(least, ratio, unit, scale):
    old = 10 * np.r_[least, np.linspace(1, 1.1, 99)]
    panel = panel_of(old, 10 * ratio * np.linspace(1, 1.1, 100), time_unit=unit)
    assert (panel.x.label, panel.x.scale) == ("x", scale)
    width = np.ptp(panel.x.straightened([panel.x.low, panel.x.high]))
    assert panel.series[1].y.mean() * width == pytest.approx(1)


def test_a_trend_has_the_quartiles_in_each_eighth_of_the_partner_where_both_are_known():
    x, offsets = np.repeat(np.arange(8.0), 5) + np.tile([0, 0.1, 0.2, 0.3, 0.9], 8), [9, 0, 1, 2, 4]
    y = np.repeat(np.arange(8.0), 5) + np.tile(offsets, 8)
    partner = PooledColumn("x", np.r_[x, x, np.nan], time_unit="date")
    column = PooledColumn("y", np.r_[y, -y[:35], [np.nan] * 5, 99])
    (panel,) = chart_of([row(column, partner=partner)], (40, 41)).charts
    old, new = panel.series
    assert (old.name, new.name, old.style) == ("A", "B", "marked")
    np.testing.assert_allclose([old.x, old.y, *old.band], np.arange(8) + np.c_[[0.2, 2, 1, 4]])
    assert new.y.tolist() == list(range(-2, -9, -1))
    assert (panel.x.label, panel.x.scale, ends(panel.x)) == ("x", "date", (-0.08, 7.48))
    assert (panel.y.label, ends(panel.y)) == ("y", (-10.84, 11.84))


def test_a_relation_with_a_category_is_drawn_as_each_column_alone():
    number = PooledColumn("x", np.arange(20.0))
    kind = PooledColumn("kind", np.arange(20.0) % 2, ("p", "q"))
    curves, bars = chart_of([row(number, partner=kind), row(kind, partner=number)], (10, 10)).charts
    assert (curves.x.label, curves.y.label, bars.names) == ("x", "density", ["p", "q"])
