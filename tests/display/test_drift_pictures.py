"""What the picture of a drift report holds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from densify._data.schema import ColumnChoice
from densify._display.charts.drift import drift_charts
from densify._io.frames import as_table
from densify._reports.drift import DriftOptions, find_drift


def chart(old, new):
    tables = [as_table(pd.DataFrame(own)) for own in (old, new)]
    (drawn,) = drift_charts(find_drift(tables, ColumnChoice(), DriftOptions()))
    return drawn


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
