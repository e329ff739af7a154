import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeCV

from densify._core.conditional import imputation
from densify._core.conditional.imputation import (
    Normal,
    NormalModel,
    Regression,
    StandardColumn,
    Vote,
    fit_mean_imputer,
    fit_random_imputer,
    fit_ridge_regression,
)
from densify._core.conditional.matching import column_targets, machine_for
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


@pytest.mark.parametrize(
    ("values", "limits"),
    [(np.r_[-900, 1:100, 5000], (-97, 197)), (np.r_[[2] * 200, 7], (-3, 7)), ([4, 4], (4, 4))],
)
def test_a_number_is_standardised_with_its_wild_values_pulled_in(values, limits):
    """The limits lie as far beyond the central 98% as that is long, or failing that the range."""
    column, tame = StandardColumn.of(np.r_[values, np.nan], NUMBER), np.clip(values, *limits)
    asked = np.array([-1e6, 4, 1e6, np.nan])
    expected = (asked.clip(*limits) - tame.mean()) / (tame.std() or 1)
    assert_allclose(column.encode(asked)[:, 0], expected)
    assert_allclose(column.decode(expected[:, None]), asked.clip(*limits))


def test_a_category_is_the_indicators_of_its_commonest_levels(monkeypatch):
    monkeypatch.setattr(imputation, "MOST_INDICATORS", 2)
    column = StandardColumn.of(np.array([0, 1, 1, 3, 3, 3, np.nan]), Feature("", tuple("abcd")))
    assert_allclose(column.encode(np.array([1, 0, np.nan])), [[0, 1], [0, 0], [np.nan] * 2])
    assert column.decode(np.array([[0.2, 0.5], [0.1, -1]])).tolist() == [1, 3]


def conditional(mean, covariance, row):
    """The mean and the covariance of a whole row, given the values that it has."""
    known = ~np.isnan(row)
    slopes = covariance[:, known] @ np.linalg.inv(covariance[np.ix_(known, known)])
    return mean + slopes @ (row - mean)[known], covariance - slopes @ covariance[known]


def test_each_step_of_em_is_the_textbook_one(rng, monkeypatch):
    monkeypatch.setattr(imputation, "SOLVED_CELLS", 9)
    z = rng.multivariate_normal([3, -1, 0], COVARIANCE, 25)
    z[rng.random(z.shape) < 0.35] = np.nan
    mean, covariance = np.nanmean(z, axis=0), np.eye(3)
    for _ in range(imputation.EM_STEPS):
        rows, spreads = zip(*(conditional(mean, covariance, row) for row in z), strict=True)
        rest = sum(spreads) + imputation.PRIOR_ROWS * np.eye(3)
        mean, covariance = np.mean(rows, axis=0), np.cov(np.transpose(rows), ddof=0) + rest / 25
    found = Normal.fit(z)
    assert_allclose(found.mean, mean)
    assert_allclose(np.linalg.inv(found.precision), covariance)


def test_a_draw_of_the_normal_has_the_conditional_mean_and_covariance(rng, monkeypatch):
    monkeypatch.setattr(imputation, "FILLED_ROWS", 7000)
    mean, row = np.array([1.0, 2, 3]), np.array([np.nan, np.nan, 5])
    columns = (StandardColumn(None, -99, 99, mean=10, spread=2),) * 3
    model = NormalModel(columns, Normal(mean, np.linalg.inv(COVARIANCE)))
    rows = np.tile(10 + 2 * row, (20_000, 1))
    drawn, expected = (model.completed(rows, rng) - 10) / 2, conditional(mean, COVARIANCE, row)
    assert_allclose(drawn.mean(axis=0), expected[0], atol=0.03)
    assert_allclose(np.cov(drawn.T), expected[1], atol=0.03)
    assert np.isnan(rows[:, :2]).all()


def test_the_inputs_of_a_column_are_filled_without_it(rng):
    x = 5 + 3 * rng.multivariate_normal(np.zeros(3), COVARIANCE, 50)
    model = NormalModel.fit(x, [NUMBER] * 3)
    rows = np.array([[np.nan, 50, 7], [2, -50, np.nan]])
    z, inputs = model.inputs_of(1, rows, to_fill=np.array([True, False]))
    covariance, means, spreads = np.linalg.inv(model.normal.precision), x.mean(0), x.std(0)
    standard = hidden((rows - means) / spreads, slice(None), 1)
    expected = np.array([conditional(model.normal.mean, covariance, row)[0] for row in standard])
    assert_allclose(z, expected[:, [0, 2]])
    assert_allclose(inputs, [[means[0] + spreads[0] * expected[0, 0], 7], [2, np.nan]])


@pytest.mark.parametrize("rows", [3, 5, 8, 12, 20])
def test_the_ridge_of_a_few_rows_is_that_of_scikit_learn(rng, rows):
    z = rng.normal(size=(rows, 2))
    targets = 4 + z[:, :1] + rng.normal(size=(rows, 1)) / 2
    peer = RidgeCV(imputation.RIDGES).fit(z, targets[:, 0])
    assert_allclose(fit_ridge_regression(z, targets)[0][:, 0], peer.coef_)


@pytest.mark.parametrize("rows", [20, 80])
def test_the_two_machines_are_stacked_by_their_held_out_predictions(rng, monkeypatch, rows):
    calls, fit_machine, stacked = [], imputation.fit_machine, []
    monkeypatch.setattr(
        imputation,
        "fit_machine",
        lambda *given: calls.append((given, fit_machine(*given))) or calls[-1][1],
    )

    def stacking_weights(predictions, truth, mass):
        stacked.append((predictions, truth))
        return optimize.nnls(predictions.T, truth)[0]

    monkeypatch.setattr(imputation, "stacking_weights", stacking_weights)
    x = rng.normal(size=(2 * rows, 3))
    x[:, 1] += 2 * x[:, 0] + np.abs(x[:, 2])
    x[: imputation.FEWEST_MISSING_TO_LEARN, 0], x[-3:, 2] = np.nan, np.nan
    model, x = NormalModel.fit(x, [NUMBER] * 3), x[np.r_[: rows - 3, -3:0]]
    regression = Regression.fit(x, [NUMBER] * 3, 1, model)

    z, inputs = model.inputs_of(1, x, np.array([False, True]))
    y = model.columns[1].encode(x[:, 1])
    linear = RidgeCV(imputation.RIDGES).fit(z, y[:, 0]).predict(z)[:, None]
    ((seen, first, _), direct), ((_, second, _), rest) = calls
    assert_allclose(np.c_[seen.x, first, second], np.c_[inputs, y, y - linear], atol=1e-9)
    members = [*direct.machine.predict_each(inputs), *rest.machine.predict_each(inputs) + linear]
    weights = np.full(len(members), 1 / len(members))
    if rows >= imputation.FEWEST_ROWS_TO_STACK:
        held_out = [own.held_out[:, np.argsort(own.held_out_rows)] for own in (direct, rest)]
        held_out = np.vstack([held_out[0], held_out[1] + linear])[..., 0]
        assert_allclose(np.vstack(stacked[0]), np.vstack([held_out, y.T]) - y.mean(), atol=1e-6)
        weights = stacking_weights(*stacked[0], None)
    expected = y.mean() + weights @ (np.array(members)[..., 0] - y.mean())
    assert_allclose(regression.predict(x), model.columns[1].decode(expected[:, None]), atol=1e-6)


def test_the_nearest_rows_vote_by_the_inverse_of_their_rank(rng):
    others, level = rng.normal(size=(80, 2)), Feature("level", tuple("abcd"))
    levels = np.digitize(others[:, 0] + rng.normal(size=80), [-1, 0, 1]).astype(float)
    machine = machine_for(others, [NUMBER] * 2, column_targets(levels, level), 80)
    queries = rng.normal(size=(40, 2))
    nearest = cdist(machine.positions(queries), machine.positions(others)).argsort()
    votes = levels[nearest[:, : imputation.VOTERS]].astype(int)
    expected = [np.bincount(own, 1 / np.arange(1, len(own) + 1)).argmax() for own in votes]
    vote = Vote.among(np.insert(others, 1, levels, axis=1), 1, machine)
    assert vote.predict(np.insert(queries, 1, np.nan, axis=1)).tolist() == expected


def test_a_level_beyond_the_commonest_can_be_predicted(rng):
    levels = np.repeat(np.arange(imputation.MOST_INDICATORS + 1), 8)[:-2]
    x = hidden(np.c_[levels + rng.random(len(levels)) / 9, levels], -1, 1)
    features = [NUMBER, Feature("level", tuple(map(str, range(levels[-1] + 1))))]
    assert filled(x, features)[-1, 1] == levels[-1]


def test_a_formula_is_used_where_it_is_tight_and_has_its_terms(rng):
    start, other = rng.uniform(0, 1000, (2, 80)).round()
    imputer = fit_mean_imputer(np.c_[start, other, start + other], [NUMBER] * 3, np.arange(3) == 2)
    found = imputer.fill(np.array([[5000, 900, np.nan], [np.nan, 500, np.nan]]), rng)
    assert found[0, 2] == 5900 and found[1, 2] == pytest.approx(1000, abs=150)
    assert found[1, 2] % 1 == 0 and np.isnan(found[1, 0])
    loose = hidden(np.c_[start, other, start + other**2 / 5000], 0, 2)
    assert filled(loose)[0, 2] == pytest.approx(start[0] + other[0] ** 2 / 5000, abs=8)


def test_draws_obey_the_rules_of_the_known_cells_and_follow_a_curve(rng):
    a = rng.uniform(-2, 2, 300)
    x = np.c_[a, a + rng.exponential(3, 300), a**2 + rng.normal(size=300) / 20]
    x = hidden(hidden(x, slice(100), 1), slice(60, 160), 2)
    drawn = filled(x, seed=1)
    assert np.all(drawn[:, 1] > a) and np.std(drawn[60:160, 2] - a[60:160] ** 2) < 0.3
    assert np.isin(drawn[:100, 1], x[100:, 1]).all()
