import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from densify._core.conditional import imputation
from densify._core.conditional.imputation import (
    Normal,
    fit_mean_imputer,
    fit_random_imputer,
    fit_ridge_regression,
)
from densify._core.sample import Feature

COVARIANCE = np.array([[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]])
NUMBER = Feature("number")


def filled(x, features=None, seed=None):
    features, wanted = features or [NUMBER] * x.shape[1], np.isnan(x).any(axis=0)
    rng = np.random.default_rng(seed)
    if seed is None:
        return fit_mean_imputer(x, features, wanted).fill(x, rng)
    return fit_random_imputer(x, features, wanted, rng).fill(x, rng)


def hidden(x, rows, columns):
    x = x.astype(float)
    x[rows, columns] = np.nan
    return x


def test_the_normal_gives_the_textbook_conditional_mean():
    mean, row = np.array([1.0, 2, 3]), np.array([[2, np.nan, 0], [np.nan, np.nan, 5], [1, 1, 1]])
    got = Normal(mean, np.linalg.inv(COVARIANCE)).filled(row)
    slopes = np.linalg.solve(COVARIANCE[np.ix_([0, 2], [0, 2])], COVARIANCE[[0, 2], 1])
    assert got == pytest.approx(np.array([[2, 2 + slopes @ [1, -3], 0], [2, 2.6, 5], [1, 1, 1]]))


def test_em_recovers_a_normal_whose_values_are_missing_at_random(rng):
    z = rng.multivariate_normal(np.zeros(3), COVARIANCE, 4000)
    normal = Normal.fit(hidden(z, z[:, 0] > 0.7, 1))
    assert normal.mean == pytest.approx(0, abs=0.05)
    assert np.linalg.inv(normal.precision) == pytest.approx(np.cov(z.T), abs=0.04)


def test_ridge_regression_agrees_with_scikit_learn(rng):
    z = 3 + rng.normal(size=(40, 15))
    targets = z[:, :2] + rng.normal(size=(40, 2))
    slopes, intercepts = fit_ridge_regression(z, targets)
    peer = RidgeCV(imputation.RIDGES).fit(z, targets)
    assert pytest.approx(peer.coef_) == slopes.T
    assert intercepts == pytest.approx(peer.intercept_)


@pytest.mark.parametrize("large", [False, True])
def test_a_curved_mean_is_found_at_any_size(rng, monkeypatch, large):
    if large:
        for name in ("MOST_FITTED_ROWS", "MOST_NORMAL_ROWS"):
            monkeypatch.setattr(imputation, name, 300)
        monkeypatch.setattr(imputation, "FILLED_ROWS", 30)
        monkeypatch.setattr(imputation, "SOLVED_CELLS", 50)
    a, b = np.sort(rng.uniform(-2, 2, 600)), rng.normal(size=600)
    mean = 50 + 10 * (np.sin(2 * a) + b)
    x = hidden(np.column_stack([a, b, mean + rng.normal(size=600)]), slice(0, None, 6), 2)
    got = filled(x)
    assert np.sqrt(np.mean((got[::6, 2] - mean[::6]) ** 2)) < 0.8
    assert np.array_equal(got[~np.isnan(x)], x[~np.isnan(x)])


def test_a_query_may_lack_a_column_that_the_fitted_rows_never_did(rng):
    a = rng.normal(size=300)
    x = np.column_stack([a, a + 0.05 * rng.normal(size=300), np.abs(a)])
    imputer = fit_mean_imputer(x, [NUMBER] * 3, np.ones(3, bool))
    query = np.array([[np.nan, -1.5, np.nan], [np.nan, 1, np.nan]])
    assert imputer.fill(query, rng)[:, 2] == pytest.approx([1.5, 1], abs=0.1)


def test_a_wild_value_does_not_spoil_the_others(rng):
    a = rng.normal(size=300)
    x = hidden(np.column_stack([a, a + 0.1 * rng.normal(size=300)]), slice(30), 1)
    x[-1, 0] = x[-2, 1] = 1e9
    assert np.median(np.abs(filled(x)[:30, 1] - a[:30])) < 0.15


@pytest.mark.parametrize(("levels", "least"), [(4, 0.9), (60, 0.6)])
def test_the_likeliest_of_few_or_many_levels_is_found(rng, levels, least):
    a = rng.uniform(0, levels, 900)
    level = rng.permutation(levels)[a.astype(int)]
    x = hidden(np.column_stack([a, rng.normal(size=900), level]), slice(100), 2)
    got = filled(x, [NUMBER, NUMBER, Feature("level", tuple(map(str, range(levels))))])
    assert np.mean(got[:100, 2] == level[:100]) > least


def test_a_prediction_stays_within_the_limits(rng):
    a = rng.normal(size=200)
    x = hidden(np.column_stack([a, np.maximum(a + 0.3 * rng.normal(size=200), 0)]), slice(20), 1)
    x[0, 0], x[1, 0] = -50, 50
    got = filled(x)[:20, 1]
    assert 0 <= got.min() <= got.max() <= np.nanmax(x[:, 1])


@pytest.mark.parametrize("seed", [None, 1])
def test_a_total_and_its_parts_are_filled_exactly(rng, seed):
    parts = rng.integers(1000, size=(200, 3))
    whole = np.column_stack([parts, parts.sum(axis=1)])
    assert np.array_equal(filled(hidden(whole, range(8), [0, 1, 2, 3] * 2), seed=seed), whole)


def test_two_missing_parts_are_drawn_to_make_up_their_total(rng):
    parts = rng.integers(1000, size=(300, 2))
    drawn = filled(hidden(np.c_[parts, parts.sum(axis=1)], slice(40), slice(2)), seed=1)
    assert np.array_equal(drawn[:, 0] + drawn[:, 1], drawn[:, 2])
    assert np.mean((drawn[:40, :2] >= 0) & (drawn[:40, :2] < 1000)) > 0.95


def test_draws_have_the_conditional_spread_and_keep_two_missing_values_related(rng):
    a, shared = rng.normal(size=(2, 1000))
    x = np.column_stack([a, 2 * a + shared, shared + 0.2 * rng.normal(size=1000)])
    x = hidden(x, slice(300), slice(1, 3))
    first, second = (filled(x, seed=seed)[:300] for seed in (1, 2))
    residuals = first[:, 1] - 2 * first[:, 0]
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 1), abs=0.2)
    assert np.corrcoef(residuals, first[:, 2])[0, 1] > 0.85
    assert abs(np.corrcoef(first[:, 2], second[:, 2])[0, 1]) < 0.35
