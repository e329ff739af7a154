"""Each classifier against its formula or a peer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import PolynomialFeatures, scale

import densify
from densify._options.catalogue.general import KERNEL_NAMES
from tests import reference
from tests.core.samples import notices
from tests.reference import blobs, csv_text


def posteriors(x, y, queries=None, **options):
    return densify.fit_classifier(x, y, **options).predict_proba(x if queries is None else queries)


@pytest.mark.parametrize("ddof", [0, 1])
@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_discriminants(ddof, shrinkage, rng):
    x, y = blobs(rng, 91)
    own = [np.cov(x[y == c].T, ddof=ddof) for c in range(3)]
    pooled = np.average(own, axis=0, weights=np.bincount(y) - ddof)
    for model, covariances in (("lda", [pooled] * 3), ("qda", own)):
        shrunk = [(1 - shrinkage) * s + shrinkage * np.diag(np.diag(pooled)) for s in covariances]
        got = posteriors(x, y, model=model, ddof=ddof, shrinkage=shrinkage)
        assert_allclose(got, reference.gaussian_posteriors(x, y, x, shrunk), atol=1e-10)


def test_shrinkage_with_more_columns_than_rows(rng):
    x, y = blobs(rng, 12, 30, 2)
    own = [np.cov(x[y == c].T) for c in range(2)]
    shrunk = [s / 2 + np.diag(np.diag(sum(own))) / 4 for s in own]
    queries = (x[::2] + x[1::2]) / 2 + 0.1 * rng.normal(size=(6, 30))
    got = posteriors(x, y, queries, model="qda", shrinkage=0.5)
    assert_allclose(got, reference.gaussian_posteriors(x, y, queries, shrunk), atol=1e-9)


@pytest.mark.parametrize(("classes", "d", "n"), [(2, 3, 200), (4, 3, 300), (6, 40, 2500)])
@pytest.mark.parametrize("l2", [0, 2.5])
def test_logistic_is_scikit_learns(classes, d, n, l2, rng):
    x = rng.normal(size=(n, d))
    y = np.argmax(
        x @ rng.normal(size=(d, classes)) / d**0.5 + rng.gumbel(size=(n, classes)), axis=1
    )
    peer = LogisticRegression(C=1 / l2 if l2 else np.inf, solver="newton-cholesky", tol=1e-12)
    assert_allclose(
        posteriors(x, y, model="logistic", l2=l2),
        peer.fit(scale(x), y).predict_proba(scale(x)),
        atol=1e-7,
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("degree", [1, 2])
def test_coefficients_and_errors_are_statsmodels(classes, degree, rng, cli):
    x, y = blobs(rng, 400, 2, classes)
    x = x * [0.5, 3] + [2, -4]
    peer = sm.MNLogit(y, PolynomialFeatures(degree).fit_transform(x)).fit(disp=0, tol=1e-12)
    got = cli(
        f"classify t.csv -m logistic --degree {degree} --report coefficients",
        t=csv_text("a,b,y", *x.T, y),
    )
    assert (
        got.column("term")[: 3 * degree]
        == ["intercept", "a", "b", "a^2", "a*b", "b^2"][: 3 * degree]
    )
    for name, expected in (("estimate", peer.params), ("se", peer.bse), ("p_value", peer.pvalues)):
        assert_allclose(got.numbers(name), expected.T.ravel(), rtol=1e-6)
    assert_allclose(got.numbers("ci_low"), peer.conf_int()[..., 0].ravel(), rtol=1e-6)


def test_a_penalty_or_collinearity_leaves_errors_empty(rng, cli):
    x, y = blobs(rng, 100, 2, 2)
    data = csv_text("a,b,twice_b,y", *x.T, 2 * x[:, 1], y)
    assert (
        cli("classify t.csv -m logistic --l2 1 --report coefficients", t=data).column("se")
        == [""] * 4
    )
    plain = cli("classify t.csv -m logistic --report coefficients")
    assert_allclose(
        plain.numbers("se"),
        [*sm.Logit(y, sm.add_constant(x)).fit(disp=0).bse[:2], np.nan, np.nan],
        rtol=1e-6,
    )
    assert "collinear" in plain.err


def test_lda_coefficients(rng, cli):
    x, y = blobs(rng, 90, 2)
    x += 5
    means = np.array([x[y == c].mean(axis=0) for c in range(3)])
    beta = means @ np.linalg.inv(np.mean([np.cov(x[y == c].T) for c in range(3)], axis=0))
    expected = np.column_stack([np.log(1 / 3) - (means * beta).sum(axis=1) / 2, beta])
    got = cli("classify t.csv -m lda --report coefficients", t=csv_text("a,b,y", *x.T, y))
    assert_allclose(got.numbers("estimate"), expected.ravel())


@pytest.mark.parametrize(
    "x", [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 4, 5, 6, 7], [0, 0, 1, 1, 1, 1, 1, 1]]
)
def test_full_and_quasi_separation(x):
    x, y = np.array(x, float)[:, None], [0] * 4 + [1] * 4
    with notices("separated.*l2=0.01"):
        got = posteriors(x, y, model="logistic")
    assert_allclose(
        got,
        LogisticRegression(C=100, tol=1e-12).fit(scale(x), y).predict_proba(scale(x)),
        atol=1e-6,
    )


@pytest.mark.parametrize("d", [2, 80])
def test_one_separated_class_among_several(d, rng):
    x, y = rng.normal(size=(1500, d)), np.arange(1500) % 3
    x[y == 2, 0] += 30
    with notices("separated"):
        densify.fit_classifier(x, y, model="logistic")


@pytest.mark.parametrize("far", [-999999, -1e8, -999999999])
@pytest.mark.parametrize("d", [1, 3])
def test_a_far_row_on_the_right_side_is_not_separation(far, d, rng, cli):
    x = rng.normal(size=(200, d))
    y = 1 * (rng.logistic(size=200) < x[:, 0])
    peer = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    data = csv_text(",".join([*"abc"[:d], "y"]), *np.r_[x, far * np.eye(d)[:1]].T, np.r_[y, 0])
    got = cli("classify t.csv -q -m logistic --report coefficients", t=data)
    assert "separated" not in got.err
    assert_allclose(got.numbers("estimate"), peer.params, atol=1e-6)
    assert_allclose(got.numbers("se"), peer.bse, atol=1e-6)


@pytest.mark.parametrize("label", range(3))
@pytest.mark.filterwarnings("error::densify.DensifyWarning")
def test_a_far_row_of_any_class_acts_as_a_nearer_one_does(label, rng):
    x, y = blobs(rng, 150, 2)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    peer.fit(np.r_[x, [[-1e5, 0]]], np.r_[y, label])
    got = posteriors(np.r_[x, [[-1e9, 0]]], np.r_[y, label], x, model="logistic")
    assert_allclose(got, peer.predict_proba(x), atol=1e-3)


@pytest.mark.filterwarnings("error::densify.DensifyWarning")
def test_few_overlapping_rows_are_not_separation(rng):
    samples = [(np.array([3, 9, 13, 21, 22, 22, 27, 28]), np.array([0, 0, 1, 1, 0, 1, 1, 1]))]
    samples += [(rng.integers(30, size=8), rng.permutation(8) % 2) for _ in range(300)]
    for x, y in samples:
        if x[y == 0].max() > x[y == 1].min() and x[y == 1].max() > x[y == 0].min():
            residuals = posteriors(x, y, model="logistic")[:, 1] - y
            assert_allclose([residuals.sum(), residuals @ x], 0, atol=1e-7)


@pytest.mark.parametrize("offset", [0, 48, 5_000_000, 1_700_000_000])
@pytest.mark.parametrize("scale", ["none", "standard", "whiten"])
def test_distances_that_tie_in_decimals_tie_at_any_offset(offset, scale):
    x = np.array([float(f"{offset}.{digits:05}") for digits in range(1, 20)])
    got = posteriors(x[::2], np.arange(10) % 2, x[1::2], k=1, scale=scale)
    assert_allclose(got, 0.5)


def test_bumps_bend_the_boundary(cli):
    cli("simulate circles -n 600 -o t.csv")
    assert (
        cli("classify t.csv -m logistic --rbf 12 --l2 0.1 --report metrics").numbers("accuracy")
        > 0.95
    )


def test_naive_bayes_multiplies_numbers_and_categories(rng):
    x, y = blobs(rng)
    codes = (rng.integers(0, 2, (90, 1)) + y[:, None]) % 4
    expected = GaussianNB(var_smoothing=0).fit(x, y).predict_log_proba(x)
    expected += CategoricalNB(alpha=0.5).fit(codes, y).predict_log_proba(codes)
    table = pd.DataFrame(x).assign(kind=np.array(list("pqrs"))[codes[:, 0]])
    got = posteriors(table, y, model="naive-bayes", ddof=0, laplace=0.5)
    assert_allclose(got, special.softmax(expected, axis=1))


def test_naive_bayes_skips_gaps_and_unseen_categories(rng):
    x, y = blobs(rng, d=2)
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": np.array(list("pqr"))[y]})
    got = posteriors(table, y, table.assign(b=np.nan, kind="new"), model="naive-bayes")
    assert_allclose(got, posteriors(x[:, 0], y, model="naive-bayes"))


def test_kernel_marginals(rng):
    x, y = blobs(rng, d=2)
    scores = [
        sum(
            densify.fit_parzen(column[y == c], bandwidth="silverman").log_density(column)
            for column in x.T
        )
        for c in range(3)
    ]
    assert_allclose(
        posteriors(x, y, model="naive-bayes:marginal=kernel"), special.softmax(scores, axis=0).T
    )


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_parzen_is_bayes_rule(kernel, rng):
    x, y = blobs(rng, 91)
    z = scale(x)
    scores = [
        np.log(np.mean(y == c)) + reference.log_parzen(z[y == c], z, 1.5, kernel) for c in range(3)
    ]
    got = posteriors(x, y, model="parzen", kernel=kernel, bandwidth=1.5)
    assert_allclose(got, special.softmax(scores, axis=0).T, atol=1e-10)


def test_parzen_on_the_grid_path(rng):
    x, y = blobs(rng, 12_000, 2, 2)
    got, exact = (
        posteriors(x, y, 2 * x[:500], model="parzen", bandwidth=0.1, tolerance=t) for t in (1e-4, 0)
    )
    assert_allclose(got, exact, rtol=2e-4)
    assert not np.array_equal(got, exact)


def test_distance_votes_and_whitening(rng):
    x, y = blobs(rng)
    queries = np.vstack([x[:3], rng.normal(size=(30, 3))])
    pooled = sum(np.cov(x[y == c].T) for c in range(3))
    peer = KNeighborsClassifier(
        5,
        weights="distance",
        metric="mahalanobis",
        metric_params={"V": pooled},
        algorithm="ball_tree",
    )
    got = posteriors(x, y, queries, k=5, vote="distance", scale="whiten")
    assert_allclose(got, peer.fit(x, y).predict_proba(queries), atol=1e-10)


def test_tuning_scores_are_leave_one_out_brier_scores(rng, cli):
    x, y = blobs(rng, 60, 2)
    x = x.round(1)
    truth = np.eye(3)[y]
    tried = cli("classify t.csv --scale none --report tuning", t=csv_text("a,b,y", *x.T, y))
    votes = [reference.knn_posteriors(x, y, x, int(k), left_out=True) for k in tried.column("k")]
    expected = ((np.array(votes) - truth) ** 2).sum(axis=2).mean(axis=1)
    assert_allclose(tried.numbers("score"), expected)
    assert tried.column("chosen").index("yes") == expected.argmin()

    tried = cli("classify t.csv -m parzen --scale none --report tuning")
    squares = reference.distances(x, x) ** 2 + np.diag(np.full(60, np.inf))
    votes = [
        special.softmax(-squares / (2 * h * h), axis=1) @ truth for h in tried.numbers("bandwidth")
    ]
    assert_allclose(
        tried.numbers("score"), ((np.array(votes) - truth) ** 2).sum(axis=2).mean(axis=1), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("model", "setting", "least"),
    [("logistic", "l2", 3), ("lda", "shrinkage", 0.3), ("qda", "shrinkage", 0.3)],
)
def test_auto_regularises_when_most_columns_are_noise(model, setting, least, rng):
    x, y = rng.normal(size=(80, 40)), np.arange(80) % 2
    x[:, 0] += y
    summary = densify.fit_classifier(x, y, model=f"{model}:{setting}=auto").summary()
    assert float(summary.set_index("setting").value[setting]) >= least
