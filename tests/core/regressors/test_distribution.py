"""The predictive distribution, where the true one is known."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from densify._core.regressors import distribution
from densify._core.regressors.base import RegressionFit
from densify._core.regressors.target_transform import fit_transform
from tests.core.samples import regression_sample


def fitted(x, y, predicted, **more):
    """The distribution around given held-out predictions."""
    fit = RegressionFit(None, np.arange(len(y)), np.asarray(predicted, float))
    return distribution.fit_distribution(regression_sample(x, y * 1.0, **more), fit)


def around_a_constant(y, rows=1, **more):
    model = fitted(np.zeros((len(y), 1)), y, np.full(len(y), y.mean()), **more)
    return model.at(np.zeros((rows, 1)), np.full(rows, y.mean()))


def by_fifths(values, of):
    return np.array([part.mean() for part in np.array_split(values[np.argsort(of)], 5)])


LAWS = {
    "even spread": lambda x: stats.norm(10 * x[:, 0], 1),
    "spread that grows with the mean": lambda x: stats.norm(10 * x[:, 0], 0.2 + 2 * x[:, 0]),
    "spread in another column": lambda x: stats.norm(10 * x[:, 0], 0.2 + 2 * x[:, 1]),
    "skew": lambda x: stats.lognorm(0.7, scale=np.exp(3 * x[:, 0])),
    "skew that turns": lambda x: stats.beta(1 + 8 * x[:, 0], 9 - 8 * x[:, 0]),
    "almost no noise": lambda x: stats.norm(1000 * x[:, 0] ** 2, 1),
}


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_both_tails_hold_their_share_in_each_fifth(rng, law):
    x, queries = rng.random((2, 2500, 2))
    model = fitted(x, law(x).rvs(random_state=rng), law(x).mean())
    truth = law(queries)
    low, high = model.at(queries, truth.mean()).quantiles([0.05, 0.95]).T
    for column in queries.T:  # The first orders the predictions.
        below, above = by_fifths(truth.cdf(low), column), by_fifths(truth.sf(high), column)
        assert_allclose([below, above], 0.05, atol=0.035)
        assert_allclose(below + above, 0.1, atol=0.045)


@pytest.mark.parametrize("limit", ["MOST_RESIDUALS", "MOST_SCALE_ROWS"])
@pytest.mark.parametrize("role", ["weights", "groups", "times"])
def test_a_subsample_of_the_residuals_gives_like_intervals(rng, monkeypatch, limit, role):
    law, x = LAWS["spread in another column"], rng.random((900, 2))
    y = law(x).rvs(random_state=rng)
    more = {role: rng.uniform(0.5, 2, 900) if role != "groups" else np.arange(900) // 4}
    true_widths = np.diff(law(x).interval(0.8), axis=0)[0]
    for size in (900, 600):
        monkeypatch.setattr(distribution, limit, size)
        rows = fitted(x, y, law(x).mean(), **more).at(x, law(x).mean())
        ratios = np.diff(rows.quantiles([0.1, 0.9]))[:, 0] / true_widths
        assert_allclose(by_fifths(ratios, x[:, 1]), 1, atol=0.45)  # They span a factor of 5.


@pytest.mark.parametrize("n", [19, 39])  # on both sides of LEAST_SCALE_ROWS
def test_the_ith_of_n_residuals_is_at_the_level_i_over_n_plus_one(rng, n):
    y = np.sort(rng.normal(size=n))
    levels = np.arange(1, n + 1) / (n + 1)
    assert_allclose(around_a_constant(y).quantiles(levels)[0], y, atol=0.05)
    assert_allclose(around_a_constant(y, n).cdf(y)[1:-1], levels[1:-1], atol=0.015)


def test_a_few_residuals_still_give_an_interval_that_covers(rng):
    samples = rng.normal(size=(200, 9))
    ends = np.vstack([around_a_constant(y).quantiles([0.05, 0.95]) for y in samples])
    assert np.diff(stats.norm.cdf(ends)).mean() == pytest.approx(0.9, abs=0.03)  # The range: 0.8.


def test_quantiles_cdf_draws_and_density_are_of_one_distribution(rng):
    law, x = LAWS["spread in another column"], rng.random((600, 2))
    model = fitted(x, law(x).rvs(random_state=rng), law(x).mean())
    rows = pickle.loads(pickle.dumps(model)).at(x, law(x).mean())
    assert_array_equal(rows.mean, law(x).mean())
    assert np.all(np.diff(rows.quantiles(np.linspace(0, 1, 301))) >= 0)
    for level in (0.1, 0.5, 0.93):
        assert_allclose(rows.cdf(rows.quantiles([level])[:, 0]), level, atol=1e-9)
    assert stats.kstest(rows.cdf(rows.draw(rng)), "uniform").pvalue > 0.01
    assert_array_equal(rows.cdf(np.resize([-99, np.nan, 99], 600))[:3], [0, np.nan, 1])

    grid, some = np.linspace(-15, 25, 2001), model.at(x[:3], law(x).mean()[:3])
    integrals = np.cumsum(some.density(grid), axis=1) * 0.02
    for own, quantiles in zip(integrals, some.quantiles([0.1, 0.5, 0.9]), strict=True):
        assert_allclose(np.interp(quantiles, grid, own), [0.1, 0.5, 0.9], atol=0.03)


def test_a_density_keeps_its_mass_above_the_floor(rng):
    grid = np.linspace(-2, 12, 1401)
    density = around_a_constant(rng.exponential(size=2000)).density(grid)[0]
    assert not density[grid < 0].any()
    assert density.sum() * 0.01 == pytest.approx(1, abs=0.01)
    assert_allclose(density[[250, 300, 400]], np.exp([-0.5, -1, -2]), rtol=0.15)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_point_mass_at_a_bound_has_its_chance(rng, sign):
    """y is censored at 5: 5 + max(z + noise, 0), or its mirror image."""
    z, queries = rng.uniform(-2, 2, 2000), np.array([-1.5, -0.5, 0.5, 1.5])
    mean = lambda z: 5 + sign * (z * stats.norm.cdf(z) + stats.norm.pdf(z))  # noqa: E731
    y = 5 + sign * np.maximum(z + rng.normal(size=2000), 0)
    rows = fitted(z[:, None], y, mean(z)).at(queries[:, None], mean(queries))
    values = rows.quantiles(np.linspace(0, 1, 1000))
    assert np.min(sign * (values - 5)) == 0
    assert_allclose(np.mean(values == 5, axis=1), stats.norm.cdf(-queries), atol=0.08)
    jump = rows.cdf(np.full(4, 5.0)) - rows.cdf(np.full(4, 5 - 1e-9))
    assert_allclose(jump, stats.norm.cdf(-queries), atol=0.08)


def test_a_point_mass_inside_the_range_is_drawn(rng):
    x = rng.random((1500, 1))
    y = np.where(rng.random(1500) < 0.4, 40, rng.normal(35 + 10 * x[:, 0], 10))
    rows = fitted(x, y, 16 + 0.6 * (35 + 10 * x[:, 0])).at(x, 16 + 0.6 * (35 + 10 * x[:, 0]))
    assert np.mean(rows.draw(rng) == 40) == pytest.approx(0.4, abs=0.06)


def test_counts_get_whole_quantiles_and_their_cdf(rng):
    rates = rng.uniform(1, 4, 2000)
    rows = fitted(rates[:, None], rng.poisson(rates), rates).at(rates[:, None], rates)
    medians = rows.quantiles([0.5])
    assert np.mean(medians == np.rint(medians)) > 0.98
    assert np.abs(rows.cdf(np.full(2000, 2.0)) - stats.poisson.cdf(2, rates)).mean() < 0.03


def test_the_lower_tail_of_a_skewed_price_stays_clear_of_zero(rng):
    x = rng.normal(size=(1500, 1))
    law = lambda x: stats.lognorm(0.2, scale=np.exp(0.5 * x[:, 0]))  # noqa: E731
    cheap = np.array([[-3.0]])
    model = fitted(x, law(x).rvs(random_state=rng), law(x).mean())
    low = model.at(cheap, law(cheap).mean()).quantiles([0.05])[0]
    assert 0.5 < low[0] / law(cheap).ppf(0.05)[0] < 1.2


def test_an_interval_follows_a_prediction_beyond_the_fitted_targets(rng):
    x = rng.normal(size=(500, 1))
    model = fitted(x, 3 * x[:, 0] + rng.normal(size=500), 3 * x[:, 0])
    low, high = model.at(np.array([[-9.0], [9.0]]), np.array([-27.0, 27])).quantiles([0.05, 0.95]).T
    assert np.all((low < [-28, 26]) & (high > [-26, 28]) & (high - low < 10))


def test_counts_give_what_the_repeated_rows_do(rng):
    x, counts = rng.random((150, 2)), rng.integers(1, 4, 150)
    y, each = rng.normal(x[:, 0], 0.1 + x[:, 1]), np.repeat(np.arange(150), counts)
    counted, repeated = fitted(x, y, x[:, 0], copies=counts), fitted(x[each], y[each], x[each, 0])
    expected = repeated.at(x, x[:, 0]).quantiles([0.05, 0.5, 0.9])
    assert_allclose(counted.at(x, x[:, 0]).quantiles([0.05, 0.5, 0.9]), expected, atol=1e-4)


def test_weights_tilt_the_distribution(rng):
    y = rng.normal(size=4000)
    found = around_a_constant(y, weights=np.exp(y / 2)).quantiles([0.1, 0.5, 0.9])[0]
    assert_allclose(found, stats.norm.ppf([0.1, 0.5, 0.9], loc=0.5), atol=0.1)


@pytest.mark.parametrize("cells", [1, 3, 40])
def test_leave_one_out_means_do_not_give_their_residuals_away(rng, cells):
    cell, size = np.arange(600) % cells, 600 // cells
    y = cell + rng.normal(size=600)
    means, x = np.bincount(cell, y) / size, np.arange(cells)[:, None] * 1.0
    model = fitted(x[cell], y, (size * means[cell] - y) / (size - 1))
    assert_allclose(np.diff(model.at(x, means).quantiles([0.05, 0.95])), 3.4, rtol=0.3)


def test_residuals_that_are_alike_within_groups_count_as_the_groups(rng):
    effects, groups = np.sort(rng.normal(size=9)), np.arange(450) // 50
    y = effects[groups] + rng.normal(0, 1e-3, 450)
    found = around_a_constant(y, groups=groups).quantiles(np.arange(1, 10) / 10)[0]
    assert_allclose(found, effects, atol=0.01)
    noise = rng.normal(size=450)
    assert_allclose(
        around_a_constant(noise, groups=groups).quantiles([0.05, 0.95]),
        around_a_constant(noise).quantiles([0.05, 0.95]),
        atol=0.15,
    )


@pytest.mark.parametrize("n", [1, 2, 50])
@pytest.mark.parametrize("value", [-3.0, 0.0, 7.0])
def test_a_constant_target_is_certain(n, value):
    rows = around_a_constant(np.full(n, value), 2)
    assert_allclose(rows.quantiles([0.01, 0.99]), value)
    assert_array_equal(rows.cdf(np.array([value - 0.1, value])), [0, 1])


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        ([1, 2, 3], [0, np.inf]),
        ([-1, -2, -3], [-np.inf, 0]),
        ([-1, 2, 2, 2], [-np.inf, np.inf]),
        ([-1] * 4 + [0] + [9] * 4, [-1, 9]),
        ([2] * 4 + list(range(3, 500)), [0, np.inf]),
    ],
)
def test_bounds_are_point_masses_or_zero(values, bounds):
    sample = regression_sample(np.zeros((len(values), 1)), np.array(values, float))
    assert_array_equal(fit_transform(sample).bounds, bounds)


@pytest.mark.parametrize("skewed", [False, True])
def test_the_transform_is_the_mean_of_a_standard_score_and_the_log_odds_of_the_rank(skewed):
    ranks = (np.arange(2000) + 0.5) / 2000
    z = stats.norm.ppf(ranks)
    y = np.exp(z) if skewed else 5 * z - 2
    transform = fit_transform(regression_sample(np.zeros((2000, 1)), y))
    expected = (z + stats.zscore(stats.logistic.ppf(0.05 + 0.9 * ranks))) / 2
    assert_allclose(transform.middle_score(y)[10:-10], expected[10:-10], atol=0.03)
    beyond = np.r_[y, 2 * y[-1]]
    assert_allclose(transform.inverse(transform.middle_score(beyond)), beyond, atol=1e-9)
