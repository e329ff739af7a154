"""The monitor's parts against plain formulas."""

import numpy as np
import pytest
from scipy.special import logsumexp

from densify._core.outliers import fitting, scorer
from densify._core.outliers.axes import ColumnKinds, fit_axes
from densify._core.outliers.density import Queries
from densify._core.outliers.filling import filled_rows
from densify._core.outliers.rows import even_sample, rarity, thinned_rows
from densify._core.outliers.window import fit_window


def kinds_of(d, categorical=(), logged=(), periods=None):
    columns = np.arange(d)
    periods = np.full(d, np.inf) if periods is None else np.array(periods, float)
    return ColumnKinds(np.isin(columns, categorical), np.isin(columns, logged), periods)


def axes_of(x, **kinds):
    x = np.reshape(x, (len(x), -1)).astype(float)
    return fit_axes(x, np.ones(len(x)), kinds_of(x.shape[1], **kinds))


def mixed(rng, n):
    """Two tied numbers, a free one, a common category and one with many rare levels."""
    a = rng.normal(size=n)
    columns = [a, a + rng.normal(size=n) / 9, rng.normal(size=n), a > 0, rng.zipf(1.6, n) % 40]
    return np.column_stack(columns).astype(float)


def plain_surprise(density, x, counts, query, present, left_out=None):
    """−log of the mean of the windows, one row at a time."""
    points, own = density.axes.place(x), density.axes.place(query[None])
    counts = counts - (np.arange(len(x)) == left_out)
    numeric = np.flatnonzero(present[:3])
    offsets = (points.numbers - own.numbers)[:, numeric]
    precision = np.linalg.inv(density.covariance[np.ix_(numeric, numeric)])
    exponents = -np.sum(offsets @ precision * offsets, axis=1) / 2
    for column in np.flatnonzero(present[3:]):
        same = x[:, 3 + column] == query[3 + column]
        most = np.log(density.n) + counts[same].sum() / 5
        exponents -= ~same * min(density.costs[column], most)
    return -logsumexp(exponents, b=counts / counts.sum())


@pytest.mark.parametrize("present", ["11111", "10111", "11010", "00011", "00100"])
def test_the_density_on_any_columns_is_the_plain_sum(rng, present):
    present = np.array([mark == "1" for mark in present])
    x, counts = mixed(rng, 150), rng.integers(1, 3, 150).astype(float)
    fit = fitting.fit_monitor(x, counts, kinds_of(5, (3, 4)))
    density = fit.monitor.scorer.density
    new = np.r_[mixed(rng, 20), [[9, -9, 400, 0, -1]]]
    np.testing.assert_allclose(
        density.surprise(Queries(density.axes.place(new)), present),
        [plain_surprise(density, x, counts, row, present) for row in new],
    )
    np.testing.assert_allclose(
        density.surprise(Queries(density.axes.place(x), fit.own), present),
        [plain_surprise(density, x, counts, row, present, i) for i, row in enumerate(x)],
    )


def test_a_whole_row_scores_its_log_ratio_to_the_median_row(rng):
    x, ones = mixed(rng, 101), np.ones(101)
    x[:, 4] %= 2
    fit = fitting.fit_monitor(x, ones, kinds_of(5, (3, 4)))
    density, whole = fit.monitor.scorer.density, np.ones(5, bool)
    plain = np.array([plain_surprise(density, x, ones, row, whole, i) for i, row in enumerate(x)])
    np.testing.assert_allclose(fit.scores, plain - np.median(plain), atol=1e-7)


def test_an_axis_is_standard_whatever_a_few_far_values_do(rng):
    values = rng.normal(50, 3, 2000)
    plain, spoiled = axes_of(values), axes_of(np.r_[values, [1e12] * 5])
    assert plain.described(0) == ("number", pytest.approx(50, abs=0.3), pytest.approx(values.std()))
    assert spoiled.spreads == pytest.approx(plain.spreads, rel=0.06)
    assert spoiled.bends == plain.bends == 8
    z = (65 - plain.centres) / plain.spreads
    assert plain.place(np.array([[65.0]])).numbers[0] == pytest.approx(8 * np.arcsinh(z / 8))


def test_a_long_tail_is_drawn_in_to_that_of_a_normal_column(rng):
    values = np.where(rng.random(5000) < 0.1, rng.exponential(size=5000), 0)
    placed = axes_of(values).place(values[:, None]).numbers
    assert 3.0 < np.quantile(placed, 0.995) < 3.25


def test_a_rare_flag_is_not_far_and_a_constant_has_no_room():
    flag = axes_of(np.arange(10_000) < 3)
    assert 3 < flag.place(np.ones((1, 1))).numbers[0, 0] < 5
    constant = axes_of([0.3, 0.1 + 0.2, 0.3])
    near, far = constant.place(np.array([[0.1 + 0.2], [0.3001]])).numbers[:, 0]
    assert abs(near) < 1e-6 and far > 30


def test_a_periodic_column_is_a_circle_of_spread_one(rng):
    hours = rng.normal(23, 2, 3000)
    axes = axes_of(hours, periods=[24])
    assert axes.described(0) == ("periodic", pytest.approx(23, abs=0.1), pytest.approx(1.87, 0.05))
    points = axes.place(np.r_[hours, 1, 25][:, None]).numbers
    assert points[:-2].var(axis=0).sum() == pytest.approx(1)
    np.testing.assert_allclose(points[-1], points[-2])


def test_the_window_follows_the_neighbours_and_flattens_along_a_tie(rng):
    x = rng.normal(size=(900, 8))
    x[:, 1] = x[:, 0]
    points = axes_of(x).place(x)
    covariance, _ = fit_window(points)
    variances, directions = np.linalg.eigh(covariance)
    assert abs(directions[0, 0] - directions[1, 0]) == pytest.approx(2**0.5)
    assert variances[0] / variances[-1] == pytest.approx(0.02 + 3 * 8 / 900)
    offsets = points.numbers[:, None] - points.numbers
    squares = np.sum(offsets @ np.linalg.inv(covariance) * offsets, axis=2)
    assert np.median(np.sort(squares)[:, 10]) == pytest.approx(1 / 0.08)


def test_tied_rows_leave_the_window_a_width_and_set_the_cost_of_a_mismatch():
    x = np.column_stack([np.arange(400) % 2, np.arange(400) // 100]).astype(float)
    covariance, costs = fit_window(axes_of(x, categorical=[1]).place(x))
    variance = (0.36 * 400**-0.2) ** 2
    np.testing.assert_allclose([covariance[0, 0], costs[0]], [variance, 1 / 0.75 / variance])


def test_gaps_are_filled_from_the_rows_that_are_alike(rng):
    x = mixed(rng, 1500)
    gappy = np.where(rng.random(x.shape) < 0.15, np.nan, x)
    filled = filled_rows(gappy, np.ones(len(x)), axes_of(gappy, categorical=(3, 4)))
    known = ~np.isnan(gappy)
    assert np.array_equal(filled[known], x[known]) and not np.isnan(filled).any()
    assert np.std(filled[:, 0] - filled[:, 1]) < 0.14
    assert np.mean((filled[:, 3] == x[:, 3])[~known[:, 3]]) > 0.9


def test_samples_stand_for_all_the_copies(rng):
    assert even_sample(np.array([2.0, 1, 3]), 99).tolist() == [0, 0, 1, 2, 2, 2]
    assert even_sample(np.array([20.0, 10, 30]), 6).tolist() == [0, 0, 1, 2, 2, 2]
    surprise, copies = rng.exponential(size=5000), rng.integers(1, 3, 5000).astype(float)
    kept, weights = thinned_rows(copies, rarity(surprise, copies), 1000)
    assert len(kept) == 1000 and weights.sum() == pytest.approx(copies.sum(), rel=0.05)
    assert set(np.argsort(-surprise)[:15]) <= set(kept[weights == copies[kept]])


def test_thinning_keeps_the_ranks_and_a_small_cluster(rng, monkeypatch):
    x, ones = rng.normal(size=(2500, 3)), np.ones(2500)
    x[:12] = 7 + x[:12] / 50
    monkeypatch.setattr(fitting, "SAMPLE_ROWS", 250)
    full = fitting.fit_monitor(x, ones, kinds_of(3))
    monkeypatch.setattr(fitting, "MOST_CENTRES", 1000)
    thin = fitting.fit_monitor(x, ones, kinds_of(3))
    assert len(thin.monitor.scorer.density.weights) == 1000
    assert set(np.argsort(-full.scores)[:15]) <= set(np.argsort(-thin.scores)[:25])
    assert np.corrcoef(full.scores, thin.scores)[0, 1] > 0.9
    assert np.all(thin.monitor.p_values(thin.scores[:12], fitted=True) > 0.1)


@pytest.mark.parametrize("hidden", [[0], [0, 5, 7], range(2, 12)])
@pytest.mark.parametrize("budget", [10**8, 1])
def test_rows_with_gaps_rank_as_whole_rows_do(rng, monkeypatch, hidden, budget):
    monkeypatch.setattr(scorer, "PAIRS_PER_GAP_COUNT", budget)
    monitor = fitting.fit_monitor(rng.normal(size=(600, 12)), np.ones(600), kinds_of(12)).monitor
    x = rng.normal(size=(1500, 12))
    x[:, hidden] = np.nan
    scores = monitor.scores(Queries(monitor.scorer.density.axes.place(x)), ~np.isnan(x))
    p_values = monitor.p_values(scores, fitted=False)
    assert 0.02 < np.mean(p_values <= 0.05) < 0.08 and 0.4 < np.mean(p_values <= 0.5) < 0.6
