"""The centre, spread and bend of each column, and where they put a row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from densify._core.outliers import axes
from densify._core.outliers.axes import BENDS, Axes, squared_correlations
from tests.core.outliers.monitors import axes_of

NAN = np.nan


def quantile(values, level):
    return np.quantile(values, level, method="averaged_inverted_cdf")


def plain_axis(values):
    deviations = values - np.median(values)
    sizes = np.abs(deviations)
    middle, quartile = quantile(sizes[sizes > 0], [0.5, 0.75])
    fenced = deviations.clip(-axes.FENCE * quartile, axes.FENCE * quartile)
    spread = max(fenced.std(), middle / axes.USUAL_DEVIATION)
    z = sizes[sizes <= axes.WILD * quartile] / spread
    end = quantile(z, max(min(1 - axes.TAIL_SHARE, 1 - 1.5 / len(z)), 0.5))
    inner, outer = quantile(z, axes.TAIL_STEPS)
    if inner:
        end = min(end, outer + axes.TAIL_GROWTH * (outer - inner))
    bend = next((b for b in BENDS if b * np.arcsinh(end / b) <= axes.TAIL_END), BENDS[-1])
    return np.median(values), spread, bend


@pytest.mark.parametrize("rows", [40, 900])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: 7 - rng.lognormal(size=n),
        lambda rng, n: 1e-3 * rng.standard_t(2, n),
        lambda rng, n: np.r_[rng.normal(size=n - n // 70), [7] * (n // 70)],
        lambda rng, n: np.r_[rng.laplace(size=n - 3), -1e6, 9, 12],
        lambda rng, n: np.r_[[-4] * (n - n // 20), rng.exponential(size=n // 20)],
        lambda rng, n: np.r_[[0] * (n - 4), 1, 2, 3, 9],
    ],
)
def test_an_axis_is_that_of_the_rows_written_out(rng, draw, rows):
    values, counts = draw(rng, rows), rng.integers(1, 4, rows)
    found = axes_of(np.r_[NAN, values], np.r_[50.0, counts])
    expected = plain_axis(values.repeat(counts))
    assert_allclose(np.r_[found.centres, found.spreads, found.bends], expected)


@pytest.mark.parametrize(("value", "unit"), [(-500, 500), (0, 1)])
def test_a_constant_has_a_tiny_spread_in_its_own_unit(value, unit):
    found = axes_of([value] * 3)
    assert (found.spreads / unit, found.bends) == (pytest.approx(axes.CONSTANT_SPREAD), BENDS[0])
    assert axes_of([value] * 3, periods=[7]).spreads == axes.CONSTANT_SPREAD


def test_a_periodic_column_has_the_circular_mean_and_variance(rng):
    values, counts = rng.normal(-1, 1, 50), rng.integers(1, 9, 50)
    found = axes_of(np.r_[NAN, values], np.r_[50.0, counts], periods=[7]).described(0)
    length = 1 - stats.circvar(values.repeat(counts), 7)
    expected = stats.circmean(values.repeat(counts), 7), np.sqrt(1 - length**2) * 7 / (2 * np.pi)
    assert found[1:] == pytest.approx(expected)


AXES = Axes(
    categorical=np.array([False, True, False, False]),
    periods=np.array([24, np.inf, np.inf, np.inf]),
    centres=np.array([np.pi / 2, 1, 10, -3]),
    spreads=np.array([0.5, 1, 2, 4]),
    bends=np.array([1, 1, 3, 0.8]),
)


def test_numbers_come_before_the_two_axes_of_a_circle():
    points = AXES.place(np.array([[10.0, 2, 16, -7], [NAN, NAN, 10, NAN]]))
    expected = [[3 * np.arcsinh(1), -0.8 * np.arcsinh(1.25), -1, np.sqrt(3)], [0, NAN, NAN, NAN]]
    assert_allclose(points.numbers, expected)
    assert_allclose(points.levels, [[2], [NAN]])
    assert (AXES.number_columns.tolist(), AXES.level_columns.tolist()) == ([2, 3, 0, 0], [1])


def test_the_commonest_levels_get_centred_indicators_and_missing_values_get_0(monkeypatch):
    monkeypatch.setattr(axes, "LEVELS_WITH_INDICATORS", 2)
    x = np.full((7, 4), 10.0)
    x[:, 1], x[:2, 2] = [0, 2, 2, 2, 1, 1, NAN], [NAN, 16]
    encoded, owners = AXES.one_hot(AXES.place(x))
    assert owners.tolist() == [2, 3, 0, 0, 1, 1]
    assert_allclose(encoded[:, 0], np.arcsinh(1) / 2 * np.array([0, 5, -1, -1, -1, -1, -1]))
    assert_allclose(6 * encoded[:, 4:].T, [[-3, 3, 3, 3, -3, -3, 0], [-2, -2, -2, -2, 4, 4, 0]])


def test_squared_correlations_are_0_for_a_constant(rng):
    x = 5 + rng.normal(size=(30, 3)) @ rng.normal(size=(3, 3))
    found = squared_correlations(np.c_[x, np.full(30, 0.1)])
    assert_allclose(found, np.pad(np.corrcoef(x.T) ** 2, (0, 1)), atol=1e-8)
