"""Where a classifier changes method with the size of the data, both methods agree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from scipy.spatial.distance import cdist

from densify._core import arrays, distances, ordering
from densify._core.classifiers import knn, logistic, parzen, softmax_regression
from densify._core.features import encoding, scaling, spaces
from densify._core.neighbours import index, kernel_sums
from tests.core.samples import fitted, posteriors, sample_of, scores

N = 420
SCHEMES = ["plain", "weights", "counts", "groups", "times"]


def table(rng, scheme="plain", classes=2):
    """Three numbers and categories of 12 and of 3 levels. A third class is rare."""
    x = np.c_[rng.normal(size=(N, 3)), np.arange(N) % 12, rng.integers(3, size=N)]
    y = (x[:, 0] + x[:, 3] % 2 + 2 * rng.normal(size=N) > 0.5).astype(int)
    if classes == 3:
        y[rng.choice(N, 8, replace=False)] = 2
    more = {
        "plain": {},
        "weights": {"weights": rng.uniform(0.2, 3, N)},
        "counts": {"copies": rng.integers(1, 4, N)},
        "groups": {"groups": np.arange(N) // 7},
        "times": {"times": np.arange(N) // 3 * 1.0},
    }
    return sample_of(x, y, [3, 4], **more[scheme])


SPARSE = [(encoding, "CELLS_WORTH_SPARSE_COLUMNS", 1)]
BY_QR = [(arrays, "WELL_CONDITIONED", 2)]
OTHER_SIDES = {
    "sparse levels": ("logistic", SPARSE),
    "sparse levels, penalised": ("logistic:l2=3", SPARSE),
    "conjugate gradients on levels": (
        "logistic:l2=3",
        [*SPARSE, (softmax_regression, "MOST_DIRECT_LEVELS", 1)],
    ),
    "conjugate gradients": ("logistic:l2=3", [(softmax_regression, "MOST_DIRECT_WEIGHTS", 1)]),
    "Hessian in parts": ("logistic", [(softmax_regression, "FEWEST_ROWS_IN_A_PART", 50)]),
    "axes by QR": ("logistic:l2=auto", BY_QR),
    "pooled covariance by QR": ("lda", BY_QR),
    "whitening by QR": ("knn:scale=whiten", BY_QR),
    "tree": ("knn", [(index, "ROWS_WORTH_A_TREE", 1), (index, "TREE_DIMENSIONS", 99)]),
    "many chunks": ("knn:vote=distance", [(distances, "CHUNK_ROWS", 64)]),
    "many blocks": (
        "knn:scale=auto",
        [(scaling, "BLOCK_CELLS", 500), (spaces, "BLOCK_CELLS", 500), (index, "BLOCK_CELLS", 9000)],
    ),
    "differences": ("parzen", [(parzen, "PRODUCT_ROUNDING", 0), (parzen, "BLOCK_PAIRS", 9000)]),
    "single precision": ("parzen", [(kernel_sums, "MOST_ROWS_IN_DOUBLE_PRECISION", 1)]),
}


@pytest.mark.parametrize("side", OTHER_SIDES)
@pytest.mark.parametrize(("scheme", "classes"), [*zip(SCHEMES, [3, 2, 3, 2, 3], strict=True)])
def test_both_sides_agree(side, scheme, classes, rng, monkeypatch):
    (model, changes), sample = OTHER_SIDES[side], table(rng, scheme, classes)
    queries = table(rng).x[:60]
    queries[:5, 3], queries[5:10, 0] = encoding.UNSEEN_LEVEL, np.nan
    usual = fitted(model, sample)
    expected = posteriors(usual, queries)
    for change in changes:
        monkeypatch.setattr(*change)
    other = fitted(model, sample)
    assert other.chosen == usual.chosen
    assert_allclose(scores(other), scores(usual), rtol=1e-5)
    assert_allclose(posteriors(other, queries), expected, atol=1e-6)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_sparse_levels_have_the_errors_of_dense_ones(scheme, rng, monkeypatch):
    sample = table(rng, scheme)
    dense = fitted("logistic", sample).classifier
    monkeypatch.setattr(*SPARSE[0])
    sparse = fitted("logistic", sample).classifier
    assert (len(dense.levels), len(sparse.levels)) == (0, 1)
    expected, got = (own.coefficients(sample, sample.shares, 0) for own in (dense, sparse))
    assert got.terms == expected.terms
    assert_allclose([got.estimates, got.errors], [expected.estimates, expected.errors], rtol=1e-5)


def test_a_far_row_is_not_separation_beside_sparse_levels(rng, monkeypatch):
    sample = table(rng)
    row = np.flatnonzero(sample.labels)[0]
    expected = posteriors(fitted("logistic", sample.subset(np.arange(N) != row)), sample.x[:50])
    queries, sample.x[row, 0] = sample.x[:50].copy(), 1e9
    monkeypatch.setattr(*SPARSE[0])
    fit = fitted("logistic", sample)
    assert not fit.classifier.separated
    assert_allclose(posteriors(fit, queries), expected, atol=1e-5)


def test_a_separated_level_takes_few_newton_steps(rng, monkeypatch):
    sample = table(rng)
    sample.labels[sample.x[:, 3] == 4] = 0
    expected = posteriors(fitted("logistic:l2=1e-5", sample), sample.x)
    monkeypatch.setattr(softmax_regression, "MOST_STEPS", 11)
    assert_allclose(posteriors(fitted("logistic:l2=1e-5", sample), sample.x), expected)
    monkeypatch.setattr(softmax_regression, "LONGEST_STEP", 1)
    monkeypatch.setattr(softmax_regression, "MOST_STEPS", 40)
    assert_allclose(posteriors(fitted("logistic:l2=1e-5", sample), sample.x), expected, rtol=1e-5)


@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize(("h", "tolerance"), [(2, 1e-4), (0.7, 1e-4), (0.01, 1e-4), (2, 1e-10)])
def test_single_precision_sums_keep_the_tolerance(coded, h, tolerance, rng, monkeypatch):
    monkeypatch.setattr(kernel_sums, "MOST_ROWS_IN_DOUBLE_PRECISION", 1)
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 5 if coded else 100)
    x = np.c_[rng.normal(size=(1500, 6)), rng.integers(9, size=1500)]
    x[::10, 0] += 300  # far from the centre, where single precision is not enough
    y, weights = rng.integers(2, size=1500), rng.uniform(0.2, 3, 1500)
    sample = sample_of(x[300:], y[300:], [6], weights=weights[300:])
    fit = fitted(f"parzen:scale=none:bandwidth={h}:tolerance={tolerance}", sample)
    points = np.c_[x[:, :6], np.eye(9)[x[:, 6].astype(int)]]
    exponents = np.log(sample.mass) - cdist(points[:300], points[300:]) ** 2 / (2 * h**2)
    expected = [special.logsumexp(exponents[:, sample.labels == c], axis=1) for c in (0, 1)]
    got = fit.classifier.log_scores(x[:300]).T
    assert_allclose(got, expected, atol=tolerance, rtol=1e-11)
    assert (np.abs(got - expected).max() > 1e-9) == (tolerance > 1e-9) or h < 0.1


@pytest.mark.parametrize("scheme", ["plain", "weights", "groups", "times"])
@pytest.mark.parametrize(
    ("model", "module", "limit"),
    [
        ("knn:k=15:scale=auto", knn, "MOST_TUNING_QUERIES"),
        ("logistic:l2=auto", logistic, "MOST_TUNING_ROWS"),
        ("parzen:bandwidth=1:scale=auto", parzen, "MOST_TUNING_ROWS"),
    ],
)
def test_tuning_on_most_rows_is_near_tuning_on_all(model, module, limit, scheme, rng, monkeypatch):
    sample = table(rng, scheme, 3)
    expected = scores(fitted(model, sample))[:3]
    monkeypatch.setattr(module, limit, N * 4 // 5)
    got = scores(fitted(model, sample))[:3]
    assert_allclose(got, expected, rtol=0.1)
    assert not np.array_equal(got, expected)


@pytest.mark.parametrize("n", [9, 10])
def test_medians_of_whole_and_of_incomplete_columns(n, rng, monkeypatch):
    monkeypatch.setattr(encoding, "MEDIAN_BLOCK_CELLS", 1)
    x = rng.normal(size=(n, 40))
    x[0, ::2] = np.nan
    sample = sample_of(x, np.zeros(n, int))
    assert_allclose(encoding.encode(sample, False)[0].fills, np.nanmedian(x, axis=0))
    assert_array_equal(sample.x, x)


def test_a_shuffle_ignores_units_and_repeated_or_constant_columns(rng):
    x = np.c_[rng.integers(2, size=(300, 9)), rng.normal(size=300)]
    other = np.c_[np.ones(300), 5 + 3 * x[:, ::-1], x[:, :2]]
    assert_array_equal(ordering.shuffled_order(other), ordering.shuffled_order(x))


def test_sums_too_faint_for_single_precision_are_exact(rng, monkeypatch):
    monkeypatch.setattr(kernel_sums, "MOST_ROWS_IN_DOUBLE_PRECISION", 1)
    x = rng.normal(size=(50, 6))
    x *= 3 / np.linalg.norm(x, axis=1, keepdims=True)
    sample = sample_of(np.vstack([x, -x] * 2), np.arange(200) // 100)
    fit = fitted("parzen:scale=none:bandwidth=0.2", sample)
    assert_allclose(fit.classifier.log_scores(np.zeros((1, 6))), np.log(100) - 9 / (2 * 0.2**2))
