"""Weights and counts in each fit and its tuning, against peers and the expanded table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import StandardScaler

from densify._core import tuning
from densify._core.classifiers import knn, parzen
from densify._core.weights import quantiles
from tests import reference
from tests.core.samples import TUNED, brier, fitted, posteriors, sample_of, scores, tried
from tests.reference import blobs, csv_text

PLAIN = [
    "baseline",
    "knn",
    "knn:k=7:scale=whiten",
    "knn:alpha=0.7",
    "parzen:alpha=9:schedule=volume",
    "logistic",
    "logistic:l2=3:degree=2",
    "lda",
    "qda:shrinkage=0.2",
    "naive-bayes",
    "naive-bayes:marginal=kernel",
]


def mixed(rng, n=90):
    """Two numbers, one with gaps, and a category."""
    x, y = blobs(rng, n, 2)
    x[:6, 0] = np.nan
    return np.column_stack([x, rng.integers(3, size=n)]), y


def assert_same_fit(first, second, queries):
    assert first.chosen == second.chosen
    assert_allclose(scores(first), scores(second), rtol=1e-5)
    assert_allclose(posteriors(first, queries), posteriors(second, queries), atol=1e-7)


@pytest.mark.parametrize("model", PLAIN + TUNED)
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_are_the_expanded_table(model, weighted, rng):
    x, y = mixed(rng)
    copies, weights = rng.integers(1, 5, len(x)), rng.uniform(0.2, 3, len(x))
    rows = rng.permutation(np.repeat(np.arange(len(x)), copies))
    counted = sample_of(x, y, [2], copies=copies, weights=weights if weighted else None)
    expanded = sample_of(x[rows], y[rows], [2], weights=weights[rows] if weighted else None)
    queries = np.vstack([mixed(rng)[0], [[0, 0, -2]]])
    assert_same_fit(fitted(model, counted), fitted(model, expanded), queries)


@pytest.mark.parametrize("model", PLAIN + TUNED)
def test_equal_weights_of_any_size_change_nothing(model, rng):
    x, y = mixed(rng)
    heavy = sample_of(x, y, [2], weights=np.full(len(x), 1e6))
    assert_same_fit(fitted(model, heavy), fitted(model, sample_of(x, y, [2])), mixed(rng)[0])


@pytest.mark.parametrize(("classes", "d"), [(2, 3), (3, 3), (3, 70)])
@pytest.mark.parametrize("l2", [0, 2.5])
def test_weighted_logistic_is_scikit_learns(classes, d, l2, rng):
    x, y = rng.normal(size=(600, d)), rng.integers(classes, size=600)
    x[:, 0] += y
    w = rng.exponential(size=600) + 0.1
    z = StandardScaler().fit(x, sample_weight=w).transform(x)
    peer = LogisticRegression(C=1 / l2 if l2 else np.inf, solver="newton-cholesky", tol=1e-12)
    expected = peer.fit(z, y, sample_weight=w / w.mean()).predict_proba(z)
    got = posteriors(fitted(f"logistic:l2={l2}", sample_of(x, y, weights=50 * w)), x)
    assert_allclose(got, expected, atol=1e-6)


@pytest.mark.parametrize("ddof", [0, 1])
def test_weighted_gaussians_have_numpys_covariances(ddof, rng):
    x, y = blobs(rng)
    w = rng.exponential(size=len(x))
    parts = [(x[y == c], w[y == c]) for c in range(3)]
    own = [np.cov(rows.T, aweights=v, ddof=ddof) for rows, v in parts]
    pooled = np.average(own, axis=0, weights=[v.sum() - ddof * v @ v / v.sum() for _, v in parts])
    diagonal = [np.diag(np.diag(covariance)) for covariance in own]
    for model, covariances in (("lda", [pooled] * 3), ("qda", own), ("naive-bayes", diagonal)):
        expected = [
            np.log(v.sum()) + stats.multivariate_normal(np.average(rows, 0, v), s).logpdf(x)
            for (rows, v), s in zip(parts, covariances, strict=True)
        ]
        got = posteriors(fitted(f"{model}:ddof={ddof}", sample_of(x, y, weights=w)), x)
        assert_allclose(got, special.softmax(expected, axis=0).T, atol=1e-10)


def test_weighted_naive_bayes_is_scikit_learns(rng):
    x, y = blobs(rng, d=1)
    levels, w = rng.integers(4, size=(90, 1)), rng.exponential(size=90)
    w /= w.mean()
    expected = GaussianNB(var_smoothing=0).fit(x, y, w).predict_log_proba(x)
    expected += CategoricalNB(fit_prior=False).fit(levels, y, w).predict_log_proba(levels)
    table = np.hstack([x, levels])
    got = posteriors(fitted("naive-bayes:ddof=0", sample_of(table, y, [1], weights=9 * w)), table)
    assert_allclose(got, special.softmax(expected, axis=1))


def weighted_votes(x, y, w, queries, k, left_out=False):
    distances = reference.distances(x, queries)
    if left_out:
        np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, :k]
    votes = (np.eye(y.max() + 1)[y] * w[:, None])[nearest].sum(axis=1)
    return votes / votes.sum(axis=1, keepdims=True)


def test_weights_scale_the_votes_of_the_k_nearest_rows(rng):
    x, y = blobs(rng, 60)
    w, queries = rng.exponential(size=60), rng.normal(size=(20, 3))
    spreads = StandardScaler().fit(x, sample_weight=w).scale_
    fit = fitted("knn", sample_of(x, y, weights=w))
    z = x / spreads
    assert_allclose(
        posteriors(fit, queries), weighted_votes(z, y, w, queries / spreads, fit.chosen["k"])
    )
    votes = np.array([weighted_votes(z, y, w, z, k, left_out=True) for k in tried(fit, "k")])
    assert_allclose(scores(fit), brier(votes, y, w))


def test_a_left_out_row_takes_only_its_own_weight_from_its_twins():
    x, y = np.array([[0.0], [0], [0], [5], [5]]), np.array([0, 0, 1, 1, 1])
    w = np.array([1.0, 3, 2, 1, 1])
    fit = fitted("knn:k=2:scale=auto", sample_of(x, y, weights=w))
    # The last two rows each have their twin, and a third of a vote from each of the first three.
    own_class = np.array([3 / 5, 1 / 3, 0, 5 / 9, 5 / 9])
    assert_allclose(scores(fit), np.average((1 - own_class) ** 2, weights=w))


def test_weights_scale_the_windows(rng):
    x, y = blobs(rng, 60, 2)
    w = rng.exponential(size=60)
    fit = fitted("parzen:scale=none", sample_of(x, y, weights=w))
    squares, classes = reference.distances(x, x) ** 2, np.eye(3)[y]

    def sums(squares, h):
        return special.softmax(np.log(w) - squares / (2 * h * h), axis=1) @ classes

    assert_allclose(posteriors(fit, x), sums(squares, fit.chosen["bandwidth"]), atol=1e-10)
    np.fill_diagonal(squares, np.inf)
    left_out = np.array([sums(squares, h) for h in tried(fit, "bandwidth")])
    assert_allclose(scores(fit), brier(left_out, y, w), rtol=1e-4)


def test_folds_weigh_their_held_out_rows(rng):
    x, y = blobs(rng, 100, 2, 2)
    w = rng.exponential(size=100)
    sample = sample_of(x, y, weights=w)
    fit = fitted("lda:shrinkage=auto", sample)
    held_out = np.empty((len(fit.trials), 100, 2))
    for split in sample.splits(5):
        for number, amount in enumerate(tried(fit, "shrinkage")):
            part = fitted(f"lda:shrinkage={amount}", sample.training(split))
            held_out[number, split.test] = posteriors(part, x[split.test])
    assert_allclose(scores(fit), brier(held_out, y, w))


@pytest.mark.parametrize("model", ["knn:scale=auto", "parzen", "lda:shrinkage=auto"])
@pytest.mark.parametrize("digits", [0, 6])
def test_a_command_tunes_counts_as_it_does_the_expanded_table(model, digits, rng, cli):
    x, y = blobs(rng, 90, 2)
    x, counts = x.round(digits), rng.integers(1, 5, 90)
    rows = np.repeat(np.arange(90), counts)
    report = f"classify t.csv -m {model} --report tuning"
    counted = cli(f"{report} --counts n", t=csv_text("a,b,n,y", *x.T, counts, y))
    expanded = cli(report, t=csv_text("a,b,y", *x[rows].T, y[rows]))
    assert_allclose(counted.numbers("score"), expanded.numbers("score"), rtol=1e-5)
    assert counted.numbers("score").min() > 0.2  # A row predicted from its twin would score 0.


def test_quantiles_are_those_of_the_repeated_values(rng):
    for _ in range(50):
        values, copies = rng.normal(size=5), rng.integers(1, 4, 5)
        levels = [1 / 6, 0.5, 0.75]
        expected = np.quantile(np.repeat(values, copies), levels, method="averaged_inverted_cdf")
        assert_allclose(quantiles(np.r_[values, np.nan], np.r_[copies, 9] / 7, levels), expected)


def test_a_draw_follows_the_copies_and_keeps_the_total_mass(rng):
    x, y = blobs(rng, 200)
    copies = np.r_[801, np.ones(199, int)]
    sample = sample_of(x, y, copies=copies, weights=np.full(200, 2.0))
    thinned = tuning.thinned_to(sample, 50)
    assert (thinned.size, round(thinned.weights.counts.max(), -1)) == (50, 40)
    (split,) = tuning.validation_splits(sample, 50)
    assert_allclose([split.mass.sum(), split.mass.max()], [2000, 1600], rtol=0.03)


def test_tuning_on_a_draw_comes_near_tuning_on_all_rows(rng, monkeypatch):
    sample = sample_of(*blobs(rng, 900, 2))
    whole = fitted("knn:k=9:scale=auto", sample), fitted("parzen:bandwidth=0.4:scale=auto", sample)
    monkeypatch.setattr(knn, "MOST_TUNING_QUERIES", 450)
    monkeypatch.setattr(parzen, "MOST_TUNING_ROWS", 450)
    assert_allclose(scores(fitted("knn:k=9:scale=auto", sample)), scores(whole[0]), rtol=0.1)
    got = fitted("parzen:bandwidth=0.4:scale=auto", sample)
    # On half the rows, h is tried 2^(1/6) times as wide.
    half = tuning.thinned_to(sample, 450)
    z = half.x / sample.x.std(axis=0)
    squares = reference.distances(z, z) ** 2 + np.diag(np.full(450, np.inf))
    votes = special.softmax(-squares / (2 * 0.4**2 * 2 ** (1 / 3)), axis=1) @ np.eye(3)[half.labels]
    assert_allclose(scores(got)[0], brier(votes, half.labels), rtol=1e-5)
