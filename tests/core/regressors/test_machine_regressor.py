"""The kernel machine as a regressor, and as a fit to any matrix of targets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from densify._core.kernel_machine.machine import fit_machine, learn_metric
from densify._core.kernel_machine.training import BY_COLUMN
from densify._core.regressors import kernel_machine
from densify._core.regressors.distribution import fit_distribution
from tests.core.samples import regression_sample


def fitted(x, y, **more):
    return kernel_machine.fit(regression_sample(x, y, **more), kernel_machine.Options())


def rmse(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


def test_any_targets_are_fitted_and_held_out(rng):
    x, queries = rng.uniform(-1, 1, (2, 400, 4))
    truth = lambda x: np.column_stack([5 + np.sin(3 * x[:, 0]), x[:, 0] * x[:, 1]])  # noqa: E731
    targets = truth(x) + rng.normal(0, 0.2, (400, 2))
    fit = fit_machine(regression_sample(x, x[:, 0]), targets)
    assert rmse(fit.machine.predict(queries), truth(queries)) < 0.1
    assert_array_equal(np.sort(fit.held_out_rows), np.arange(400))
    assert 0.19 < rmse(fit.held_out.mean(axis=0), targets[fit.held_out_rows]) < 0.24
    spreads = fit.machine.positions(x).std(axis=0)
    assert_allclose(spreads**2 / np.sum(spreads**2), fit.machine.column_shares, atol=1e-4)
    assert np.sqrt(2 * np.sum(spreads**2)) == pytest.approx(1 / 1.9, rel=1e-3)
    assert fit.machine.column_shares[:2].sum() > 0.95


@pytest.mark.parametrize("tuned", [0, 1])
def test_the_metric_follows_the_tuned_targets(rng, tuned):
    x = rng.normal(size=(150, 2))
    fit = fit_machine(regression_sample(x, x[:, 0]), x, [BY_COLUMN], np.array([tuned]))
    assert fit.machine.column_shares[tuned] > 0.95


@pytest.mark.parametrize("columns", [0, 2])
@pytest.mark.parametrize("n", [1, 5])
def test_features_that_never_vary_give_the_mean(n, columns):
    x, y = np.ones((n, columns)), np.arange(n) + 3.0
    assert_allclose(fitted(x, y).regressor.predict(x), y.mean(), atol=0.05)


def test_the_mean_of_a_skewed_target_is_not_its_median(rng):
    x, queries = rng.uniform(-1, 1, (2, 800, 3))
    model = fitted(x, np.exp(x[:, 0] + rng.normal(0, 0.8, 800))).regressor
    true_means = np.exp(queries[:, 0] + 0.8**2 / 2)
    assert rmse(np.log(model.predict(queries)), np.log(true_means)) < 0.15
    smeared = model.estimates(model.machine.predict_each(queries))[-1] * model.spread + model.centre
    assert smeared.mean() == pytest.approx(true_means.mean(), rel=0.1)
    assert model.column_shares.argmax() == 0


def test_a_mean_respects_the_floor(rng):
    x = rng.normal(size=(300, 2))
    model = fitted(x, np.maximum(x[:, 0], 0) + 2).regressor
    predicted = model.predict(x)
    assert predicted.min() == 2
    assert_allclose(predicted, np.maximum(x[:, 0], 0) + 2, atol=0.15)


def test_units_and_counts_change_nothing(rng):
    x, counts = rng.normal(size=(100, 2)), rng.integers(1, 4, 100)
    y, each = x[:, 0] + rng.normal(size=100), np.repeat(np.arange(100), counts)
    expected = fitted(x[each], y[each]).regressor.predict(x)
    found = fitted(x, 1e9 * y, copies=counts).regressor.predict(x)
    assert_allclose(found / 1e9, expected, atol=5e-3)


@pytest.mark.parametrize("tie", ["groups", "times"])
def test_residuals_are_held_out_by_group_or_time(rng, tie):
    unit = np.repeat(np.arange(80), 5)
    x, y = rng.normal(size=(80, 4))[unit] + rng.normal(0, 0.01, (400, 4)), rng.normal(size=80)[unit]
    alone, tied = fitted(x, y), fitted(x, y, **{tie: unit})
    assert rmse(alone.held_out_predictions, y[alone.held_out_rows]) < 0.3
    assert rmse(tied.held_out_predictions, y[tied.held_out_rows]) > 0.85 * y.std()


def test_intervals_cover_in_each_fifth_of_the_predictions(rng):
    def drawn(n):
        x = rng.random((n, 3))
        return x, np.exp(2 * x[:, 0] + np.sin(5 * x[:, 1]) + (0.1 + x[:, 2]) * rng.normal(size=n))

    (x, y), (queries, new) = drawn(1200), drawn(5000)
    fit = fitted(x, y)
    rows = fit_distribution(regression_sample(x, y), fit).at(
        queries, fit.regressor.predict(queries)
    )
    low, high = rows.quantiles([0.05, 0.95]).T
    covered = ((low <= new) & (new <= high))[np.argsort(rows.mean)]
    assert_allclose(covered.reshape(5, -1).mean(axis=1), 0.9, atol=0.04)


def test_stacking_is_penalised_non_negative_least_squares(rng):
    predictions, mass = rng.normal(size=(3, 200)), rng.uniform(0.5, 2, 200)
    y = [1, 0.3, -0.5] @ predictions + rng.normal(size=200)
    variance = np.average((y - predictions.mean(axis=0)) ** 2, weights=mass)

    def loss(w):
        return mass @ (y - w @ predictions) ** 2 / variance + 30 * np.sum((w - 1 / 3) ** 2)

    expected = optimize.minimize(loss, np.ones(3), bounds=[(0, None)] * 3, tol=1e-12).x
    assert_allclose(kernel_machine.stacking_weights(predictions, y, mass), expected, atol=1e-5)


def test_a_scale_is_learned_from_a_numeric_target(rng):
    x = rng.normal(size=(200, 5))
    assert learn_metric(regression_sample(x, 1e6 * np.abs(x[:, 3]))).column_shares[3] > 0.95
