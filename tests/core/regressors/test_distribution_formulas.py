"""Each stage of the predictive distribution, against its formula on the expanded table."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from densify._core.ordering import subsample
from densify._core.regressors import distribution, target_transform
from densify._core.regressors.base import RegressionFit
from densify._core.regressors.distribution import (
    LEVELS,
    PredictiveDistribution,
    ResidualScale,
    fit_distribution,
)
from densify._core.regressors.target_transform import TargetTransform, fit_transform
from tests.core.samples import regression_sample

# The target transform


def transform_of(y, **roles):
    return fit_transform(regression_sample(np.zeros((len(y), 1)), np.asarray(y, float), **roles))


def rank_score(ranks):
    least = target_transform.LEAST_RANK
    return special.logit(least + (1 - 2 * least) * ranks) / target_transform.LOG_ODDS_SPREAD


def spread(values, mass):
    return np.sqrt(np.cov(values, aweights=mass, ddof=0))


@pytest.mark.parametrize("power", target_transform.POWERS)
def test_a_positive_target_takes_the_box_cox_power_that_makes_it_symmetric(power):
    symmetric, mass = (
        np.array([-0.9, -0.7, -0.1, 0, 0.2, 0.3, 0.9]),
        np.array([2, 3, 2, 5, 4, 1.5, 2]),
    )
    y, shares = 40 * special.inv_boxcox(symmetric, power), mass / mass.sum()
    g, unit = transform_of(y, weights=mass), spread(symmetric, mass)
    ranks = np.cumsum(shares) - shares / 2
    expected = (symmetric / unit + rank_score(ranks)) / 2
    assert_allclose([g.middle_score(y), g.highest_score(y)], [expected, expected])

    last_slope = (y[-1] / 40) ** (power - 1) / 40 / unit / 2
    assert_allclose(g.middle_score(y[-1:] + 9), expected[-1] + 9 * last_slope)
    small = y[:1] / 4
    if power < 1:
        below = (special.boxcox(small / 40, power) / unit + rank_score(0)) / 2
    else:
        below = expected[0] + (small - y[0]) * last_slope
    assert_allclose(g.middle_score(small), below)
    assert_allclose(g.inverse(np.r_[below, expected, -1e9]), np.r_[small, y, 0])


def test_a_point_mass_holds_the_scores_of_its_ranks_and_nearly_half_of_each_gap():
    y, copies = np.array([1.0, 2, 4, 9, 30]), np.array([6, 3, 4, 3, 5])
    g, unit, reach = (
        transform_of(y, copies=copies),
        spread(y, copies),
        target_transform.POINT_MASS_REACH,
    )
    starts = (np.array([1, 4 - 2 * reach, 30 - 21 * reach]) - 4) / unit + rank_score(
        np.r_[0, 9, 16] / 21
    )
    ends = (np.array([1 + reach, 4 + 5 * reach, 30]) - 4) / unit + rank_score(np.r_[6, 13, 21] / 21)
    assert_allclose(g.highest_score(y[::2]), ends / 2)
    assert_allclose(g.middle_score(y[::2]), (starts + ends) / 4)
    assert_allclose(g.inverse(np.array([starts, ends]) / 2), [y[::2], y[::2]])
    assert_allclose(
        g.middle_score(y[1::2]), ((y[1::2] - 4) / unit + rank_score(np.r_[7.5, 14.5] / 21)) / 2
    )
    assert g.has_point_masses


@pytest.mark.parametrize(("weight", "expected"), [(0.24, False), (0.26, True)])
def test_a_point_mass_needs_a_hundredth_of_the_weight(weight, expected):
    weights = np.r_[np.full(4, weight), np.ones(99)]
    assert transform_of(np.r_[np.full(4, 7.5), 0:99], weights=weights).has_point_masses == expected


def test_the_knots_are_weighted_quantiles_and_the_extremes(rng):
    y, w = rng.normal(size=900), rng.uniform(0.2, 3, 900)
    levels = [0, *target_transform.KNOT_LEVELS, 1]
    expected = np.quantile(y, levels, weights=w, method="inverted_cdf")
    assert_array_equal(transform_of(y, weights=w).values, expected)


@pytest.mark.parametrize(("y", "bounds"), [([0, 1, 9], [0, np.inf]), ([-9, -1, 0], [-np.inf, 0])])
def test_zero_is_a_bound_also_where_a_row_lies_on_it(y, bounds):
    line = transform_of(y).straightened()
    assert_array_equal(line.bounds, bounds)
    assert_allclose(np.diff(line.middle_score(np.arange(-20.0, 20))), 1 / np.std(y) / 2)


# The residuals around a prediction


class PlainResiduals:
    """Of the observations one by one, under the transform `g`."""

    def __init__(self, sample, predicted, g):
        self.rows = rows = np.repeat(np.arange(len(sample.y)), sample.weights.observations)
        y, p, w = sample.y[rows], predicted[rows], sample.weights.per_observation[rows]
        w = w / w.sum()
        self.smoothing = w @ np.abs(y - p)
        steps = self.smoothing * distribution.SMOOTHING_STEPS
        m = np.mean([g.middle_score(p + step) for step in steps], axis=0)
        self.residuals = e = g.middle_score(y) - m

        self.correlations = np.eye(len(rows))
        if sample.scheme.groups is not None:
            groups, z = sample.scheme.groups[rows], (e - w @ e) / spread(e, w)
            pairs = (groups[:, None] == groups) - self.correlations
            self.correlations += pairs * max((w * z) @ pairs @ (w * z) / (w @ pairs @ w), 0)

        levels = np.linspace(0, 1, distribution.ANCHORS)
        self.anchors = anchors = np.unique(np.quantile(m, levels, weights=w, method="inverted_cdf"))
        ranks, anchor_ranks = (np.sign(own[:, None] - m) @ w / 2 for own in (m, anchors))
        by_rank = (ranks - anchor_ranks[:, None]) * self.size(w) ** (1 - distribution.KERNEL_POWER)
        by_value = (m - anchors[:, None]) / (distribution.LIKE_PREDICTIONS * w @ np.abs(e))
        kernels = w * np.maximum(stats.norm.pdf(by_rank), stats.norm.pdf(by_value))
        self.weights = kernels / kernels.sum(axis=1, keepdims=True)
        usual_roots = self.weights @ np.sqrt(np.abs(e))
        self.relative_roots = np.sqrt(np.abs(e)) / np.interp(m, anchors, usual_roots)

    def size(self, w):
        return 1 / (w @ self.correlations @ w)

    def quantiles(self, scales=1):
        e, table = self.residuals / scales, []
        for w in self.weights:
            n, order = self.size(w), np.lexsort((w, e))
            at = (n * (np.cumsum(w[order]) - w[order] / 2) + 1 / 2) / (n + 1)
            tail = distribution.TAIL_SCALE * w @ np.abs(e - w @ e)
            least = distribution.LEAST_TAIL_SHARE
            below = e.min() + tail * np.log(np.maximum(LEVELS / at[0], least))
            above = e.max() - tail * np.log(np.maximum((1 - LEVELS) / (1 - at[-1]), least))
            within = np.interp(LEVELS, at, e[order])
            table.append(np.select([at[0] > LEVELS, at[-1] < LEVELS], [below, above], within))
        return table


@pytest.mark.parametrize("groups", [None, "alike", "unlike"])
@pytest.mark.parametrize("noise", ["added", "multiplied", "censored"])
def test_residuals_are_tabulated_by_their_weighted_conformal_quantiles(
    noise, groups, rng, monkeypatch
):
    monkeypatch.setattr(distribution, "LEAST_SCALE_ROWS", np.inf)
    predicted, group = np.exp(rng.uniform(0, 3, 90).round(1)), np.arange(90) // 3 * 2
    shared = rng.normal(size=30).repeat(3) * (
        np.resize([1, -1, 0], 90) if groups == "unlike" else 1
    )
    e = (shared + rng.normal(size=90) / 2) / 4
    y = {"added": predicted + e, "multiplied": predicted * np.exp(e)}
    y["censored"] = np.maximum(predicted + e, 2)
    sample = regression_sample(
        np.zeros((90, 1)),
        y[noise],
        weights=rng.uniform(0.5, 2, 90),
        copies=None if groups == "unlike" else rng.integers(1, 3, 90),
        groups=groups and group,
    )
    held = np.arange(89, 11, -1)
    model = fit_distribution(sample, RegressionFit(None, held, predicted[held]))

    g = fit_transform(sample).straightened() if noise == "added" else fit_transform(sample)
    expected = PlainResiduals(sample.subset(held), predicted[held], g)
    assert_array_equal(model.transform.scores, g.scores)
    assert_allclose(model.smoothing, expected.smoothing)
    assert_allclose(model.anchors, expected.anchors)
    assert_allclose(model.residuals, expected.quantiles(), atol=1e-4)


def test_equal_residuals_of_unequal_weight_may_come_in_any_order(rng):
    y, w = np.array([1, 2, 2, 2, 5, 5, 7, 9.0]), rng.uniform(0.1, 5, 8)
    fit = RegressionFit(None, np.arange(8), np.full(8, 4.0))
    tables = [
        fit_distribution(regression_sample(np.zeros((8, 1)), y[rows], weights=w[rows]), fit)
        for rows in (slice(None), slice(None, None, -1))
    ]
    assert_allclose(tables[0].residuals, tables[1].residuals, atol=1e-12)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_the_scale_is_trusted_as_far_as_it_foretells_unseen_residuals(is_trusted, rng, monkeypatch):
    """A stand-in for the machine is given 40 of the 60 rows, and holds out 30 of those."""
    x = rng.uniform(-1, 1, (60, 2))
    y = rng.normal(size=60) * np.exp(x[:, 0])
    roles = {"weights": rng.uniform(0.5, 2, 60), "copies": rng.integers(1, 3, 60)}
    sample, predicted, sign = regression_sample(x, y, **roles), x[:, 1], 1 if is_trusted else -1
    given, tested = subsample(x, 40), np.arange(39, 9, -1)
    f, seen = sign * x[:, 0], []

    def fit_machine(rows, targets, designs):
        seen.append(np.c_[rows.x, targets])
        machine = SimpleNamespace(predict=lambda queries: sign * queries[:, :1])
        held_out = (f[given[tested]] / 2).reshape(1, -1, 1)
        return SimpleNamespace(machine=machine, held_out_rows=tested, held_out=held_out)

    monkeypatch.setattr(distribution, "MOST_SCALE_ROWS", 40)
    monkeypatch.setattr(distribution, "fit_machine", fit_machine)
    model = fit_distribution(sample, RegressionFit(None, np.arange(60), predicted))
    plain = PlainResiduals(sample, predicted, model.transform)
    targets = plain.relative_roots[np.searchsorted(plain.rows, np.arange(60))] - 1
    assert_allclose(seen[0], np.c_[x, targets][given], atol=1e-6)

    f[given[tested]] /= 2
    unseen = plain.rows[~np.isin(plain.rows, given[:10])]
    w = roles["weights"][unseen]
    products = w * f[unseen] * targets[unseen]
    slope = max(products.sum() - np.linalg.norm(products), 0) / (w @ f[unseen] ** 2)
    assert (slope > 0) == (model.scale is not None) == is_trusted
    assert_allclose(model.at(x, predicted).scales, (1 + slope * x[:, 0]) ** 2, rtol=1e-6)
    assert_allclose(model.residuals, plain.quantiles((1 + slope * f[plain.rows]) ** 2), atol=1e-4)


# The distribution of a row


@pytest.fixture
def rows():
    """Uniform on [5, 7], [7.5, 12.5], [19.5, 20.3] and [14, 34], but within the bounds 6 and 30."""
    g = TargetTransform(np.array([0.0]), np.array([1.0]), 0.5, np.array([6.0, 30]))
    scale = ResidualScale(SimpleNamespace(predict=lambda x: x), 0.5)
    table = np.array([LEVELS - 0.5, 4 * LEVELS - 2, 2.5 * LEVELS - 1.5625])
    model = PredictiveDistribution(g, 0.3, scale, np.array([5.0, 7, 9]), table)
    return model.at(np.array([[0.0], [0], [-9], [9]]), np.array([6.0, 10, 20, 26.5]))


STARTS, WIDTHS = np.array([5, 7.5, 19.5, 14]), np.array([2, 5, 0.8, 20])


def test_a_row_is_shifted_scaled_and_interpolated_between_its_anchors(rows, monkeypatch):
    monkeypatch.setattr(distribution, "QUERY_BLOCK_ROWS", 3)
    levels = np.array([0, 0.2, 0.77, 0.99995, 1])
    assert_allclose(rows.quantiles(levels), np.clip(STARTS + WIDTHS * levels[:, None], 6, 30).T)
    drawn = STARTS + WIDTHS * np.random.default_rng(3).random(4)
    assert_allclose(rows.draw(np.random.default_rng(3)), np.clip(drawn, 6, 30))
    for y in (6, 6.7, 9, 19.50001, 20.29999, 29):
        assert_allclose(rows.cdf(np.full(4, y)), stats.uniform(STARTS, WIDTHS).cdf(y), atol=1e-12)
    assert_array_equal([rows.cdf(np.full(4, y)) for y in (5.9, 30)], [[0] * 4, [1] * 4])


@pytest.mark.parametrize("points", [101, 2001])
def test_the_density_is_a_kernel_estimate_that_is_reflected_at_both_bounds(points, rows):
    grid, draws = np.linspace(2, 34, points), distribution.DENSITY_DRAWS
    evenly = (np.arange(draws) + 0.5) / draws
    for found, start, width in zip(rows.density(grid), STARTS, WIDTHS, strict=True):
        values = np.clip(start + width * evenly, 6, 30)
        h = max(np.abs(values - np.median(values)).mean() / 3, 32 / points)
        kernels = sum(stats.norm.pdf(at[:, None], values, h) for at in (grid, 12 - grid, 60 - grid))
        assert_allclose(found, kernels.mean(axis=1) * (grid >= 6) * (grid <= 30), atol=1e-12)
