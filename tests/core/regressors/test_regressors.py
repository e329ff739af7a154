"""The baseline, knn, Nadaraya–Watson and least squares, against plain formulas and peers."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler, scale

from densify import DensifyWarning
from densify._core.features import encoding
from densify._core.regressors import baseline, knn, linear, parzen
from tests import reference
from tests.core.samples import regression_sample, scores, tried


def fit_baseline(sample):
    return baseline.fit(sample, baseline.Options())


def fit_knn(sample, k="auto", distance="euclidean", vote="uniform", scale="none"):
    return knn.fit(sample, knn.Options(k, None, distance, vote, scale))


def fit_parzen(sample, h="auto", kernel="gaussian", scale="none"):
    return parzen.fit(sample, parzen.Options(kernel, h, None, "edge", scale, 0.0))


def fit_linear(sample, l2=0.0, degree=1, rbf=None):
    return linear.fit(sample, linear.Options(l2, degree, rbf))


FITS = [fit_baseline, fit_knn, fit_parzen, fit_linear]


@pytest.fixture
def rows(rng):
    x = rng.normal(size=(120, 3))
    return x, 5 + x @ [2, -1, 0] + np.sin(3 * x[:, 0]) + rng.normal(size=120) / 2


def knn_means(x, y, queries, k, weights, may_vote):
    """Rows tied with the k-th share the votes that remain."""
    distances = np.where(may_vote, reference.distances(x, queries).round(9), np.inf)
    radius = np.sort(distances)[:, k - 1, None]
    nearer, tied = distances < radius, distances == radius
    votes = weights * (nearer + tied * ((k - nearer.sum(1)) / tied.sum(1))[:, None])
    return votes @ y / votes.sum(axis=1)


def kernel_means(x, y, queries, h, weights, may_vote, kernel="gaussian"):
    terms = reference.PROFILES[kernel](reference.distances(x, queries) / h) * weights * may_vote
    return terms @ y / terms.sum(axis=1)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_knn_is_the_mean_of_the_nearest_rows(distance, vote, rows, rng):
    queries = rng.normal(size=(30, 3))
    peer = KNeighborsRegressor(7, weights=vote, metric=distance).fit(*rows)
    regressor = fit_knn(regression_sample(*rows), 7, distance, vote).regressor
    assert_allclose(regressor.predict(queries), peer.predict(queries))
    assert regressor.voters(queries) == (peer.kneighbors(queries)[1] + 1).tolist()


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
def test_nadaraya_watson_is_the_kernel_weighted_mean(kernel, rows, rng):
    (x, y), weights, queries = rows, rng.uniform(0.2, 3, 120), rng.normal(size=(30, 3)) / 2
    fit = fit_parzen(regression_sample(x, y, weights=weights), 1.5, kernel)
    assert_allclose(
        fit.regressor.predict(queries), kernel_means(x, y, queries, 1.5, weights, True, kernel)
    )


def test_a_row_that_no_kernel_reaches_gets_the_mean(rows):
    regressor = fit_parzen(regression_sample(*rows), 1.0, "tophat").regressor
    with pytest.warns(DensifyWarning, match="in 1 row, no fitted row is within"):
        assert_allclose(regressor.predict(np.full((1, 3), 50.0)), rows[1].mean())


@pytest.mark.parametrize("scheme", ["rows", "groups", "large groups", "times"])
@pytest.mark.parametrize("model", ["knn", "parzen"])
@pytest.mark.parametrize("weighted", [False, True])
def test_held_out_predictions_follow_the_scheme(model, scheme, weighted, rng, monkeypatch):
    x = rng.integers(5, size=(120, 2)).astype(float)  # with many identical rows
    y, weights = x.sum(axis=1) + rng.normal(size=120), rng.uniform(0.2, 3, 120) ** weighted
    unit = np.arange(120) if scheme == "rows" else np.arange(120) // 20
    ties = {} if scheme == "rows" else {scheme.split()[-1]: unit}
    if scheme == "large groups":
        monkeypatch.setattr(knn.knn, "LARGEST_GROUP_TO_SEARCH_PAST", 5)
    sample = regression_sample(x, y, weights=weights if weighted else None, **ties)
    fit = fit_knn(sample, 6) if model == "knn" else fit_parzen(sample, 0.8)
    held = fit.held_out_rows
    assert sorted(held) == list(range(20 if scheme == "times" else 0, 120))
    may_vote = unit < unit[held, None] if scheme == "times" else unit != unit[held, None]
    means, setting = (knn_means, 6) if model == "knn" else (kernel_means, 0.8)
    expected = means(x, y, x[held], setting, weights, may_vote)
    assert_allclose(fit.held_out_predictions, expected, atol=1e-5)


@pytest.mark.parametrize("ties", ["groups", "times"])
def test_linear_and_baseline_hold_out_whole_units(ties, rows):
    (x, y), unit = rows, np.arange(120) // 20
    sample, design = regression_sample(x, y, **{ties: unit}), sm.add_constant(x)
    for fit, columns in ((fit_linear(sample), design), (fit_baseline(sample), design[:, :1])):
        assert list(fit.held_out_rows) == list(range(20 if ties == "times" else 0, 120))
        for row, got in zip(fit.held_out_rows[::7], fit.held_out_predictions[::7], strict=True):
            known = unit < unit[row] if ties == "times" else unit != unit[row]
            assert_allclose(got, columns[row] @ np.linalg.lstsq(columns[known], y[known])[0])


def test_auto_scores_are_leave_one_out_errors_over_the_variance(rows):
    (x, y), others = rows, ~np.eye(120, dtype=bool)
    for fit, name, means in (
        (fit_knn(regression_sample(x, y)), "k", knn_means),
        (fit_parzen(regression_sample(x, y)), "bandwidth", kernel_means),
    ):
        settings = tried(fit, name)[:8]
        expected = [np.mean((means(x, y, x, own, 1, others) - y) ** 2) for own in settings]
        assert_allclose(scores(fit)[:8], expected / y.var(), rtol=1e-5)
        assert fit.chosen[name] == tried(fit, name)[scores(fit).argmin()]


@pytest.mark.parametrize("fit", [*FITS, lambda sample: fit_linear(sample, "auto", 2)])
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_targets_unit_changes_nothing(fit, unit, rows):
    x, y = rows
    plain, scaled = fit(regression_sample(x, y)), fit(regression_sample(x, y * unit))
    assert scaled.chosen == plain.chosen
    assert_allclose(scaled.regressor.predict(x) / unit, plain.regressor.predict(x), atol=1e-8)


@pytest.mark.parametrize("fit", FITS)
def test_counts_give_what_repeated_rows_give(fit, rows, rng):
    (x, y), counts = rows, rng.integers(1, 4, 120)
    counted = fit(regression_sample(x, y, copies=counts))
    repeated = fit(regression_sample(x.repeat(counts, axis=0), y.repeat(counts)))
    assert counted.chosen == repeated.chosen
    assert_allclose(counted.regressor.predict(x + 0.1), repeated.regressor.predict(x + 0.1))


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("n", [2, 30])
def test_a_constant_target_in_a_single_group(fit, n, rng):
    x = rng.normal(size=(n, 2))
    found = fit(regression_sample(x, np.full(n, 7.0), groups=np.zeros(n, int)))
    assert_allclose(found.regressor.predict(x + 1), 7)
    assert_allclose(found.held_out_predictions, np.full(n, 7), rtol=1e-6)


def test_the_baseline_is_the_weighted_mean():
    sample = regression_sample(np.zeros((2, 1)), np.array([1.0, 5]), weights=np.array([3.0, 1]))
    fit = fit_baseline(sample)
    assert_allclose([*fit.regressor.predict(sample.x), *fit.held_out_predictions], [2, 2, 5, 1])


@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize("errors", ["classical", "weights", "groups"])
def test_coefficients_and_their_errors(errors, coded, rows, rng, monkeypatch):
    if coded:
        monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2)
    (x, y), level = rows, rng.integers(4, size=120)
    weights = rng.uniform(0.2, 3, 120) if errors == "weights" else None
    groups = np.arange(120) // 4 if errors == "groups" else None
    sample = regression_sample(np.c_[level, 50 + x], y + level, [0], weights=weights, groups=groups)
    how = {
        "classical": {},
        "weights": {"cov_type": "HC1"},
        "groups": {"cov_type": "cluster", "cov_kwds": {"groups": groups}},
    }
    design = sm.add_constant(np.c_[np.eye(4)[level, 1:], 50 + x])
    peer = sm.WLS(sample.y, design, 1 if weights is None else weights).fit(**how[errors])
    regressor = fit_linear(sample).regressor
    terms, estimates, se, freedom = regressor.estimates(sample)
    assert bool(regressor.levels) == coded
    assert [term.name for term in terms] == ["intercept", "x0=1", "x0=2", "x0=3", "x1", "x2", "x3"]
    assert_allclose([estimates, se], [peer.params, peer.bse], rtol=1e-7)
    assert_allclose(regressor.predict(sample.x), peer.fittedvalues, rtol=1e-9)
    assert freedom == (29 if errors == "groups" else 113)


def test_counts_have_the_errors_of_the_expanded_table(rows, rng):
    (x, y), counts, w = rows, rng.integers(1, 4, 120), rng.uniform(0.2, 3, 120)
    each = np.repeat(np.arange(120), counts)
    for weights, how in ((None, "nonrobust"), (w, "HC1")):
        sample = regression_sample(x, y, copies=counts, weights=weights)
        expanded = sample.weights.per_observation[each]
        peer = sm.WLS(y[each], sm.add_constant(x[each]), expanded).fit(cov_type=how)
        _, estimates, se, freedom = fit_linear(sample).regressor.estimates(sample)
        assert_allclose([estimates, se], [peer.params, peer.bse])
        assert freedom == peer.df_resid


@pytest.mark.parametrize(("n", "has_errors"), [(4, False), (5, True)])
def test_errors_need_more_rows_than_coefficients(n, has_errors, rows):
    sample = regression_sample(rows[0][:n], rows[1][:n])
    _, _, se, freedom = fit_linear(sample).regressor.estimates(sample)
    assert list(np.isfinite([*se, freedom])) == [has_errors] * 5


@pytest.mark.parametrize("coded", [False, True])
def test_penalties_are_tried_and_held_out_as_weighted_ridge(coded, rows, rng, monkeypatch):
    if coded:
        monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2)
    (x, y), w, block = rows, rng.uniform(0.2, 3, 120), np.arange(120) // 20
    level = np.where(block < 2, np.arange(120) % 2, np.arange(120) % 4)  # Two levels come late.
    y, columns = y + level, np.c_[x, np.eye(4)[level, 1:]]
    fit = fit_linear(regression_sample(np.c_[x, level], y, [3], weights=w, times=block), "auto")

    def held_out(l2):
        parts = []
        for number in range(1, 6):
            past = block < number
            z = StandardScaler().fit(columns[past], sample_weight=w[past]).transform(columns)
            peer = Ridge(l2).fit(z[past], y[past], w[past] / w[past].mean())
            parts.append(peer.predict(z[block == number]))
        return np.concatenate(parts)

    penalties = tried(fit, "l2")
    errors = [np.average((held_out(l2) - y[20:]) ** 2, weights=w[20:]) for l2 in penalties]
    assert_allclose(scores(fit), errors / np.cov(y, aweights=w, ddof=0), rtol=1e-6)
    assert (penalties[0], fit.chosen["l2"]) == (1e6 if coded else 1e3, penalties[np.argmin(errors)])
    assert_allclose(fit.held_out_predictions, held_out(fit.chosen["l2"]), rtol=1e-6)


@pytest.mark.parametrize("model", ["knn", "parzen"])
def test_codes_weights_and_counts_reach_the_predictions(model, rows, rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2)
    (x, y), level = rows, rng.integers(4, size=120)
    w, counts = rng.uniform(0.2, 3, 120), rng.integers(1, 4, 120)
    sample = regression_sample(np.c_[level, x], y, [0], weights=w, copies=counts)
    fit = fit_knn(sample, 6) if model == "knn" else fit_parzen(sample, 0.8)
    means, setting = (knn_means, 6) if model == "knn" else (kernel_means, 0.8)
    each, points = np.repeat(np.arange(120), counts), np.c_[np.eye(4)[level], x]
    expanded = points[each], y[each], points
    assert_allclose(fit.regressor.predict(sample.x), means(*expanded, setting, w[each], True))
    others = np.arange(len(each)) != np.searchsorted(each, np.arange(120))[:, None]
    expected = means(*expanded, setting, w[each], others)[fit.held_out_rows]
    assert_allclose(fit.held_out_predictions, expected, atol=1e-5)


def test_rows_out_of_reach_get_the_weighted_mean_also_when_held_out():
    x, y, w = np.array([[0.0], [0.5], [9]]), np.array([1.0, 3, 8]), np.array([1.0, 4, 5])
    fit = fit_parzen(regression_sample(x, y, weights=w), 1.0, "tophat")
    assert_allclose(fit.held_out_predictions, [3, 1, 5.3])
    assert_allclose(fit.regressor.predict(np.array([[0.2], [5], [9]])), [2.6, 5.3, 8])


def test_neighbours_are_named_by_their_place_in_the_input():
    sample = regression_sample(np.arange(6.0)[:, None], np.arange(6.0)).subset(np.r_[1, 4, 5])
    assert fit_knn(sample, 2).regressor.voters(np.array([[0.0], [5]])) == [[2, 5], [6, 5]]
    assert fit_knn(sample, 2, vote="distance").regressor.voters(np.array([[5.0]])) == [[6]]


def test_a_polynomial_is_reported_in_the_datas_units(rows):
    x, y = 3 + rows[0][:, :1], rows[1]
    sample = regression_sample(x, y)
    peer = sm.OLS(y, x ** np.arange(4)).fit()
    _, estimates, se, _ = fit_linear(sample, degree=3).regressor.estimates(sample)
    assert_allclose([estimates, se], [peer.params, peer.bse], rtol=1e-7)


@pytest.mark.parametrize("coded", [False, True])
def test_collinear_columns_predict_well_and_have_no_errors(coded, rows, rng, monkeypatch):
    if coded:
        monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2)
    (x, y), level = rows, rng.integers(4, size=120)
    sample = regression_sample(np.c_[x[:, 0], level == 3, level], y, [2])
    peer = sm.OLS(y, sm.add_constant(np.c_[x[:, 0], np.eye(4)[level, 1:]])).fit()
    regressor = fit_linear(sample).regressor
    assert_allclose(regressor.predict(sample.x), peer.fittedvalues)
    with pytest.warns(DensifyWarning, match="'x1', 'x2=3' are collinear"):
        se = regressor.estimates(sample)[2]
    assert_allclose(se, [*peer.bse[:2], np.nan, *peer.bse[2:4], np.nan])


def test_the_penalty_is_ridge_on_standardised_columns(rows):
    x, y = rows
    sample = regression_sample(x * [1, 10, 100], y)
    regressor = fit_linear(sample, 30.0).regressor
    assert_allclose(regressor.predict(sample.x), Ridge(30).fit(scale(x), y).predict(scale(x)))
    assert np.isnan(regressor.estimates(sample)[2]).all()


def test_auto_penalises_noise_more_than_signal(rng):
    x, noise = rng.normal(size=(80, 20)), rng.normal(size=80)
    assert fit_linear(regression_sample(x, noise), "auto").chosen["l2"] >= 100
    assert fit_linear(regression_sample(x, x.sum(axis=1) + noise / 10), "auto").chosen["l2"] <= 1


def test_radial_basis_functions_follow_a_curve():
    x = np.linspace(-2, 2, 200)[:, None]
    regressor = fit_linear(regression_sample(x, np.sin(2 * x[:, 0])), rbf=10).regressor
    assert_allclose(regressor.predict(x), np.sin(2 * x[:, 0]), atol=0.02)
