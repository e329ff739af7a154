"""The monitor's parts against plain formulas, and its error rates in simulations."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import betabinom

from densify._core.outliers import fitting, kernel_density, monitor
from densify._core.outliers.fitting import even_sample, importance_sample, imputed
from densify._core.outliers.kernel_density import Queries, select_bandwidth
from densify._core.outliers.marginals import Marginal, greatest_surprisal, related_pairs
from tests.core.outliers.monitors import axes_of, fitted, kinds_of, mixed


def plain_surprisal(density, x, counts, weights, query, present, left_out=None):
    """−log of the mean of the kernels, one row at a time."""
    points, own = density.axes.place(x), density.axes.place(query[None])
    remaining = counts - (np.arange(len(x)) == left_out)
    numeric = np.flatnonzero(present[:3])
    offsets = (points.numbers - own.numbers)[:, numeric]
    precision = np.linalg.inv(density.covariance[np.ix_(numeric, numeric)])
    exponents = -np.sum(offsets @ precision * offsets, axis=1) / 2
    for column in np.flatnonzero(present[3:]):
        same = x[:, 3 + column] == query[3 + column]
        most = np.log(density.n) + remaining[same].sum() / 5
        exponents -= ~same * min(density.costs[column], most)
    return -logsumexp(exponents, b=weights / counts * remaining / remaining.sum())


def p_values_of(fit, x):
    scores = fit.monitor.scores(Queries(fit.monitor.density.axes.place(x)), ~np.isnan(x))
    return fit.monitor.p_values(scores, fitted=False)


@pytest.mark.parametrize("present", ["11111", "10111", "11010", "00011", "00100"])
@pytest.mark.parametrize("shaped_columns", [0, 40])
def test_the_density_on_any_columns_is_the_plain_sum(rng, monkeypatch, present, shaped_columns):
    monkeypatch.setattr(fitting, "MOST_SHAPED_COLUMNS", shaped_columns)
    monkeypatch.setattr("densify._core.outliers.kernel_density.PAIRS_IN_A_TILE", 500)
    present = np.array([mark == "1" for mark in present])
    x, counts = mixed(rng, 150), rng.integers(1, 3, 150).astype(float)
    fit = fitted(x, counts, categorical=(3, 4))
    density = fit.monitor.density
    plain = partial(plain_surprisal, density, x, counts, density.weights[fit.own])
    new = np.r_[mixed(rng, 20), [[9, -9, 400, 0, -1]]]
    np.testing.assert_allclose(
        density.surprisal(Queries(density.axes.place(new)), present),
        [plain(row, present) for row in new],
    )
    np.testing.assert_allclose(
        density.surprisal(Queries(density.axes.place(x), fit.own), present),
        [plain(row, present, i) for i, row in enumerate(x)],
    )


def test_a_spherical_kernel_takes_other_columns_for_each_row(rng, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_SHAPED_COLUMNS", 0)
    x, new, present = mixed(rng, 150), mixed(rng, 30), rng.random((30, 5)) < 0.6
    fit = fitted(x, categorical=(3, 4))
    density = fit.monitor.density
    plain = partial(plain_surprisal, density, x, np.ones(150), density.weights[fit.own])
    queries = Queries(density.axes.place(np.where(present, new, np.nan)))
    expected = list(map(plain, new, present))
    np.testing.assert_allclose(density.surprisal(queries, present), expected, atol=1e-9)


def test_a_complete_row_scores_its_log_ratio_to_the_median_row(rng):
    x, everything = mixed(rng, 91), np.ones(5, bool)
    x[:, 4] %= 2
    fit = fitted(x, categorical=(3, 4))
    density = fit.monitor.density
    plain = partial(plain_surprisal, density, x, np.ones(91), density.weights[fit.own])
    expected = np.array([plain(row, everything, i) for i, row in enumerate(x)])
    expected -= np.median(expected)
    np.testing.assert_allclose(np.sort(fit.scores), np.sort(expected), atol=1e-7)
    top = np.argsort(-expected)[:4]  # The second ranking leaves the top 5% alone.
    np.testing.assert_allclose(fit.scores[top], expected[top], atol=1e-7)


def test_a_weight_falls_as_a_power_of_the_distance_to_a_fiftieth_of_the_rows(rng):
    x = rng.normal(size=(300, 2))
    x[:3] += 12
    fit = fitted(x)
    density = fit.monitor.density
    points = density.axes.place(x).numbers
    squares = cdist(points, points, "mahalanobis", VI=np.linalg.inv(density.covariance)) ** 2
    distances = np.sort(squares / 2)[:, 7]  # past the row itself and six others
    fence = 1.5 * np.quantile(distances, 0.9, method="averaged_inverted_cdf")
    np.testing.assert_allclose(density.weights[fit.own], np.minimum(fence / distances, 1) ** 10)
    assert density.weights[fit.own[:3]].max() < 1e-6


def test_the_marginal_of_a_number_is_a_kernel_sum_on_rounded_values(rng):
    x = rng.normal(size=(201, 3))
    fit = fitted(x)
    density = fit.monitor.density
    points, weights = density.axes.place(x), density.weights[fit.own]
    binned = np.rint(points.numbers[:, 1] * 5) / 5
    kernels = np.exp(-(((binned[:, None] - binned) * 201 ** (1 / 6)) ** 2) / 2)
    expected = -np.log((kernels - np.eye(201)) @ weights)
    found = Marginal(density, np.array([1])).surprisal(Queries(points, fit.own))
    np.testing.assert_allclose(found, expected - np.median(expected), atol=0.01)


def test_the_marginal_of_two_categories_is_a_smoothed_conditional_share(rng):
    first = np.repeat([0, 1], [300, 100])
    second = np.r_[np.zeros(300), np.arange(100) % 2]
    x = np.column_stack([first, second, np.arange(400) % 20])
    density = fitted(x, categorical=(0, 1)).monitor.density
    asked = Queries(density.axes.place(np.array([[0.0, 0, 0], [0, 1, 0], [1, 1, 0], [-1, 1, 0]])))
    found = Marginal(density, np.array([0, 1])).surprisal(asked)
    shares = np.array([(300 + 7 / 8) / 301, (1 / 8) / 301, (50 + 1 / 8) / 101, 1 / 8])
    np.testing.assert_allclose(found - found[0], np.log(shares[0] / shares))


def test_a_row_with_fewer_marginals_gets_the_bonferroni_factor(rng):
    density = fitted(rng.normal(size=(200, 4))).monitor.density
    marginals = [Marginal(density, np.array([column])) for column in range(4)]
    asked = Queries(density.axes.place(np.array([[0.0, 3, 0, 0]] * 3)))
    present = np.array([[1, 1, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]], bool)
    alone = marginals[1].surprisal(asked)[0]
    found = greatest_surprisal(marginals, asked, present)
    np.testing.assert_allclose(found, [alone, alone + np.log(2), -np.inf])


def test_pairs_are_the_related_columns_with_a_category_first(rng):
    x = rng.normal(size=(600, 7))
    x[:, 1], x[:, 3], x[:, 6] = x[:, 0] + x[:, 1], x[:, 2] ** 2 + x[:, 3] / 3, x[:, 4] > 0
    density = fitted(x, categorical=[6]).monitor.density
    pairs = related_pairs(density, density.centres).tolist()
    assert sorted(map(sorted, pairs)) == [[0, 1], [2, 3], [4, 6]] and [6, 4] in pairs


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


def test_a_cluster_of_outliers_is_not_taken_for_a_tail(rng):
    values = np.r_[rng.normal(size=991), np.full(9, 9.0)]
    assert axes_of(values).place(np.array([[9.0]])).numbers[0, 0] > 5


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


def test_the_kernel_follows_the_neighbours_and_flattens_along_a_tie(rng):
    x = rng.normal(size=(900, 8))
    x[:, 1] = x[:, 0]
    points = axes_of(x).place(x)
    covariance, _ = select_bandwidth(points, spherical=False)
    variances, directions = np.linalg.eigh(covariance)
    assert abs(directions[0, 0] - directions[1, 0]) == pytest.approx(2**0.5)
    assert variances[0] / variances[-1] == pytest.approx(0.02 + 3 * 8 / 900)
    offsets = points.numbers[:, None] - points.numbers
    squares = np.sum(offsets @ np.linalg.inv(covariance) * offsets, axis=2)
    assert np.median(np.sort(squares)[:, 10]) == pytest.approx(1 / 0.08)


def test_tied_rows_leave_the_kernel_a_width_and_set_the_cost_of_a_mismatch():
    x = np.column_stack([np.arange(400) % 2, np.arange(400) // 100]).astype(float)
    covariance, costs = select_bandwidth(axes_of(x, categorical=[1]).place(x), spherical=False)
    variance = (0.36 * 400**-0.2) ** 2
    np.testing.assert_allclose([covariance[0, 0], costs[0]], [variance, 1 / 0.75 / variance])


def test_missing_values_are_imputed_from_the_rows_that_are_alike(rng):
    x = mixed(rng, 1500)
    incomplete = np.where(rng.random(x.shape) < 0.15, np.nan, x)
    filled = imputed(incomplete, np.ones(len(x)), axes_of(incomplete, categorical=(3, 4)))
    known = ~np.isnan(incomplete)
    assert np.array_equal(filled[known], x[known]) and not np.isnan(filled).any()
    assert np.std(filled[:, 0] - filled[:, 1]) < 0.14
    assert np.mean((filled[:, 3] == x[:, 3])[~known[:, 3]]) > 0.9


def test_samples_stand_for_all_the_observations(rng):
    assert even_sample(np.array([2.0, 1, 3]), 99).tolist() == [0, 0, 1, 2, 2, 2]
    assert even_sample(np.array([20.0, 10, 30]), 6).tolist() == [0, 0, 1, 2, 2, 2]
    ranks, counts = rng.permutation(5000) + 1, rng.integers(1, 3, 5000).astype(float)
    kept, weights = importance_sample(counts, ranks**-0.5, 1000)
    assert len(kept) == 1000 and weights.sum() == pytest.approx(counts.sum(), rel=0.05)
    assert set(np.flatnonzero(ranks <= 15)) <= set(kept[weights == counts[kept]])


@pytest.mark.parametrize(("pairs", "centres"), [(10**9, 500), (200_000, 200), (1, 100)])
def test_a_larger_table_gets_fewer_centres_within_limits(rng, monkeypatch, pairs, centres):
    for name, value in (
        ("FEWEST_CENTRES", 100),
        ("MOST_CENTRES", 500),
        ("AFFORDABLE_PAIRS", pairs),
    ):
        monkeypatch.setattr(fitting, name, value)
    fit = fitted(rng.normal(size=(1000, 3)))
    assert len(fit.monitor.density.weights) == centres
    # One fit's share has a standard error of 0.008, so several are averaged.
    fits = [fit, *(fitted(rng.normal(size=(1000, 3))) for _ in range(7))]
    shares = [np.mean(p_values_of(own, rng.normal(size=(2000, 3))) <= 0.05) for own in fits]
    assert np.mean(shares) == pytest.approx(0.05, abs=0.01)


def with_faults(rng, n):
    """Mixed rows with missing values. The first four are one wild cluster."""
    x = np.column_stack([mixed(rng, n), rng.normal(size=(n, 3))])
    x[:, 4] %= 6
    x[rng.random(x.shape) < 0.05] = np.nan
    x[:4] = [0, 0, 25, 1, 1, 0, 0, 0] + np.outer(np.arange(4), [1, 1, 1, 0, 0, 1, 1, 1]) / 50
    return x


@pytest.mark.parametrize(
    ("module", "size", "value"),
    [
        (fitting, "MOST_CENTRES", 400),
        (fitting, "SAMPLE_ROWS", 400),
        (fitting, "TRIMMING_ROWS", 300),
        (fitting, "MOST_REFERENCES", 300),
        (fitting, "MOST_SHAPED_COLUMNS", 7),
        (fitting, "MOST_SHAPED_PATTERNS", 5),
        (fitting, "FEWEST_ROWS_FOR_MARGINALS", 10**6),
        (fitting, "FEWEST_COLUMNS_FOR_MARGINALS", 9),
        (fitting, "USUAL_ROWS", 10**6),
        (fitting, "DONORS", 200),
        (fitting, "MOST_PREDICTORS", 3),
        (kernel_density, "PROBES", 300),
        (kernel_density, "COMMON_SHARE", 2),
        (monitor, "PAIRS_PER_MISSING_COUNT", 1),
        (monitor, "ROWS_WORTH_ALL_WORKERS", 10),
        (monitor, "MOST_MAPS_KEPT", 0),
    ],
)
def test_both_sides_of_each_size_give_like_results(rng, monkeypatch, module, size, value):
    x, new = with_faults(rng, 700), with_faults(rng, 700)
    counts = np.r_[np.ones(4), rng.choice([1.0, 2], 696, p=[0.97, 0.03])]
    before = fitted(x, counts, categorical=(3, 4))
    p_before = p_values_of(before, new)
    monkeypatch.setattr(module, size, value)
    after = fitted(x, counts, categorical=(3, 4))
    p_after = p_values_of(after, new)
    assert np.corrcoef(before.p_values, after.p_values)[0, 1] > 0.9
    assert np.corrcoef(p_before, p_after)[0, 1] > 0.9
    assert np.mean(p_after <= 0.05) == pytest.approx(np.mean(p_before <= 0.05), abs=0.02)
    for p_values in (before.p_values, after.p_values, p_before, p_after):
        assert p_values[:4].max() < 0.015


@pytest.mark.parametrize("hidden", [[0], [0, 5, 7], range(2, 12)])
@pytest.mark.parametrize(("budget", "shaped_columns"), [(10**8, 40), (1, 40), (1, 0)])
def test_rows_with_missing_values_rank_as_complete_rows_do(
    rng, monkeypatch, hidden, budget, shaped_columns
):
    monkeypatch.setattr(monitor, "PAIRS_PER_MISSING_COUNT", budget)
    monkeypatch.setattr(fitting, "MOST_SHAPED_COLUMNS", shaped_columns)
    fit, x = fitted(rng.normal(size=(600, 12))), rng.normal(size=(1500, 12))
    x[:, hidden] = np.nan
    p_values = p_values_of(fit, x)
    assert 0.02 < np.mean(p_values <= 0.05) < 0.08 and 0.4 < np.mean(p_values <= 0.5) < 0.6


def test_the_rate_holds_on_a_wide_table_whose_rows_all_lack_other_cells(rng):
    x = rng.normal(size=(1500, 5)) @ rng.normal(size=(5, 60)) + rng.normal(size=(1500, 60))
    x[rng.random(x.shape) < rng.uniform(0.1, 0.5, (1500, 1))] = np.nan
    x[-1, 7] = 40
    p_values, missing = p_values_of(fitted(x[:500]), x[500:]), np.isnan(x[500:]).sum(axis=1)
    assert p_values[-1] < 0.01
    for rows in (missing < 18, missing >= 18):
        assert 0.06 < np.mean(p_values[rows] <= 0.1) < 0.15


@pytest.mark.parametrize("draw", ["standard_normal", "lognormal"])
def test_the_false_alarm_rate_holds_over_many_fits(rng, draw):
    shares = []
    for _ in range(30):
        x = getattr(rng, draw)(size=(800, 5))
        x[:, 1] += x[:, 0]
        fit = fitted(x[:199])
        assert [np.sum(fit.p_values <= rate) for rate in (0.02, 0.2)] == [3, 39]
        p_values = p_values_of(fit, x[199:])
        shares.append([np.mean(p_values <= rate) for rate in (0.02, 0.2)])
    low, high = np.mean(shares, axis=0)
    assert low == pytest.approx(0.02, abs=0.006) and high == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(("columns", "cluster", "shift"), [(1, 9, 8), (4, 9, 8), (30, 2, 15)])
def test_a_small_cluster_masks_neither_itself_nor_a_new_row(rng, columns, cluster, shift):
    x = rng.normal(size=(1000, columns))
    x[: cluster + 1] /= 50
    x[: cluster + 1, 0] += shift
    fit = fitted(np.r_[x[1:], rng.normal(size=(1, columns))])
    assert fit.p_values[:cluster].max() <= 0.012 and p_values_of(fit, x[:1]) <= 0.014


@pytest.mark.parametrize("minority", [30, 70])
def test_a_minority_is_not_flagged_wholesale_and_masks_no_outlier(rng, minority):
    x = rng.normal(size=(1000, 4))
    x[:minority] += 8
    x[-1] = [-4, 4, 0, 0]
    fit = fitted(x)
    assert np.mean(fit.p_values[:minority] <= 0.05) < 0.3 and fit.p_values[-1] <= 0.01
    assert np.mean(p_values_of(fit, rng.normal(8, 1, (300, 4))) <= 0.05) < 0.3
    # The second ranking puts it next, in case it is a fault.
    assert fit.p_values[:minority].max() < 0.25


def test_the_order_of_columns_with_missing_values_changes_no_score(rng):
    x = mixed(rng, 120)
    x[rng.random(x.shape) < [0.2, 0.2, 0, 0.1, 0.1]] = np.nan
    forward = fitting.fit_monitor(x, np.ones(120), kinds_of(5, [3, 4]))
    backward = fitting.fit_monitor(x[:, ::-1], np.ones(120), kinds_of(5, [0, 1]))
    np.testing.assert_allclose(backward.scores, forward.scores, atol=1e-6)


def test_below_the_top_rows_are_ordered_by_their_best_rank():
    scores = -np.arange(40.0)
    second, third = scores.copy(), np.zeros(40)
    second[30], third[[10, 20, 25]] = 1, 1
    found = fitting._reranked(scores, [second, third], np.ones(40))
    # The top 5% stay. Row 30 is first in one ranking, and rows 2, 10, 20 and 25 are third in one.
    assert np.argsort(-found)[:9].tolist() == [0, 1, 30, 2, 10, 20, 25, 3, 4]
    np.testing.assert_array_equal(np.sort(found), np.sort(scores))


def test_a_rare_level_ranks_next_to_the_top_and_a_missing_one_does_not(rng):
    x = np.column_stack([rng.normal(size=(1000, 20)), rng.integers(0, 2, (1000, 2))])
    x[:40, :20] /= 2
    x[:20, -1], x[20:40, -1] = 2, np.nan
    p_values = fitting.fit_monitor(x, np.ones(1000), kinds_of(22, [20, 21])).p_values
    assert p_values[:20].min() > 0.05 and p_values[:20].max() <= 0.09
    assert p_values[20:40].min() > 0.5


@pytest.mark.parametrize(("n", "m"), [(99, 50), (2000, 2000), (500, 100_000), (10**6, 300)])
def test_the_bound_on_false_alarms_is_that_of_the_beta_binomial(n, m):
    k = (n + 1) // 100
    exact = betabinom(m, k, n + 1 - k).ppf(0.99)
    assert exact <= monitor.false_alarm_bound([n], [m], 0.01) <= 1.02 * exact + 1


def test_the_bound_adds_up_groups_and_is_0_where_no_row_can_be_flagged(rng):
    totals = betabinom(400, 10, 190).rvs((20_000, 5), random_state=rng).sum(axis=1)
    bound = monitor.false_alarm_bound([199] * 5, [400] * 5, 0.05)
    assert bound == pytest.approx(np.quantile(totals, 0.99), abs=3)
    assert monitor.false_alarm_bound([50], [1000], 0.01) == 0
