"""Singular covariances, empty cells and separated classes: what is fitted, and what is said."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from densify import DensifyError, _limits
from densify._core.bandwidths.preparation import FLOOR_IN_STEPS
from densify._core.bandwidths.rules import silverman
from densify._core.classifiers.gaussians import singularity
from densify._core.features import encoding
from densify._core.weights import RowWeights
from tests import reference
from tests.core.samples import brier, fitted, notices, posteriors, sample_of, scores, tried
from tests.reference import blobs

NAN = np.nan


def uneven_classes(rng, n=60, d=3):
    x, y = blobs(rng, n, d, 4)
    return x, y % 3


def covariances(x, y):
    own = [np.cov(x[y == c].T) for c in range(3)]
    return own, np.average(own, axis=0, weights=np.bincount(y) - 1)


def test_only_a_singular_class_is_moved_a_tenth_of_the_way_to_the_pooled_covariance(rng):
    x, y = uneven_classes(rng)
    x[y == 1, 2] = 2 * x[y == 1, 0]
    with notices("class '1' is singular .'x0', 'x2' are collinear there"):
        fit = fitted("qda", sample_of(x, y))
    own, pooled = covariances(x, y)
    own[1] = 0.9 * own[1] + 0.1 * pooled
    assert_allclose(posteriors(fit, x), reference.gaussian_posteriors(x, y, x, own), atol=1e-10)


@pytest.mark.parametrize("model", ["lda", "qda"])
def test_a_singular_pooled_covariance_is_shrunk_by_a_tenth(model, rng):
    x, y = uneven_classes(rng)
    x[:, 2] = x[:, 1] + y / 2
    with notices("pooled covariance is singular .'x1', 'x2' are collinear there"):
        fit = fitted(model, sample_of(x, y))
    own, pooled = covariances(x, y)
    shrunk = [
        0.9 * s + 0.1 * np.diag(np.diag(pooled)) for s in (own if model == "qda" else [pooled] * 3)
    ]
    assert_allclose(posteriors(fit, x), reference.gaussian_posteriors(x, y, x, shrunk), atol=1e-10)
    assert fit.chosen == {"shrinkage": 0.1}


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ([[[0, 1, 5], [0, 2, 5]], [[3, 4, 6], [3, 4, 7]]], "no spread in 'a'"),
        ([[[0, 1, 5]], [[3, 4, 6]]], "too few rows, 2, for 'a', 'b', 'c'"),
        ([[[0, 1, 5], [1, 2, 5]], [[3, 4, 6], [3, 4, 7]]], "too few rows, 4, for 'a', 'b', 'c'"),
        ([[[0, 0, 5], [1, 1e9, 5], [0, 0, 6], [2, 2e9, 0]]], "'a', 'b' are collinear there"),
    ],
)
def test_the_cause_of_a_singular_covariance(classes, cause):
    assert singularity([np.array(rows, float) for rows in classes], ["a", "b", "c"]) == cause


@pytest.mark.parametrize("model", ["lda:ddof=0", "qda:ddof=0", "qda:ddof=1", "logistic"])
def test_a_trial_scores_the_fit_of_its_setting(model, rng):
    (x, y), w, block = uneven_classes(rng, 120), rng.uniform(0.2, 3, 120), np.arange(120) // 20
    sample, name = (
        sample_of(x, y, weights=w, times=block),
        "l2" if model == "logistic" else "shrinkage",
    )
    fit = fitted(f"{model}:{name}=auto", sample)
    for value, score in list(zip(tried(fit, name), scores(fit), strict=True))[::2]:
        fits = [fitted(f"{model}:{name}={value}", sample.subset(block < b)) for b in range(1, 6)]
        p = np.vstack([posteriors(own, x[block == b]) for b, own in enumerate(fits, start=1)])
        assert score == pytest.approx(brier(p, y[20:], w[20:]), rel=1e-3 if name == "l2" else 1e-9)
    assert fit.chosen[name] == tried(fit, name)[scores(fit).argmin()]


@pytest.mark.parametrize("shrinkage", [0, 0.4])
@pytest.mark.parametrize("is_coded", [False, True])
def test_lda_coefficients_are_its_discriminant_functions(shrinkage, is_coded, rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2 if is_coded else 100)
    (x, y), level, priors = uneven_classes(rng, d=2), rng.integers(3, size=60), np.r_[0.1, 0.3, 0.6]
    sample, columns = sample_of(np.c_[level, x + 4], y, [0]), np.c_[np.eye(3)[level, 1:], x + 4]
    found = fitted(f"lda:shrinkage={shrinkage}", sample).classifier.coefficients(sample, priors, 2)
    pooled, means = (
        covariances(columns, y)[1],
        np.array([columns[y == c].mean(0) for c in range(3)]),
    )
    slopes = means @ np.linalg.inv((1 - shrinkage) * pooled + shrinkage * np.diag(np.diag(pooled)))
    expected = np.c_[np.log(priors) - np.vecdot(means, slopes) / 2, slopes]
    assert_allclose(found.log_odds, [*expected[:2] - expected[2], np.full(5, NAN)], rtol=1e-6)
    assert [term.reference for term in found.terms] == ["", "0", "0", "", ""]
    assert np.isnan(found.errors).all()


def test_naive_bayes_with_a_constant_class_an_empty_one_and_gaps():
    y, w = np.array([1, 0, 2, 0, 1, 0, 1]), np.array([1.0, 2, 1, 4, 3, 1, 2])
    number, level = np.array([5, 1, NAN, 2, 5, 7, NAN]), np.array([2, 2, NAN, 6, NAN, 2, 4])
    x = np.c_[np.full(7, 3), number, np.full(7, NAN), level]
    with notices("class '1' has no spread in 'x1', so .* whole column's$"):
        fit = fitted("naive-bayes:laplace=0", sample_of(x, y, [3], weights=w))

    def normal(rows, ddof=1):
        spread = np.sqrt(np.cov(number[rows], aweights=w[rows], ddof=ddof))
        return np.average(number[rows], weights=w[rows]), spread

    known = ~np.isnan(number)
    means, spreads = np.transpose([normal(y == 0), (5, normal(known, 0)[1] / 10), normal(known)])
    queries = np.array([[0, 4.8, 1, 2], [9, 5.1, 1, 4], [3, NAN, 1, 6], [3, 5, 1, 5], [3, 5, 1, 9]])
    of_number = np.nan_to_num(stats.norm.pdf(queries[:, 1:2], means, spreads), nan=1)
    of_level = [[3 / 7, 1 / 3, 1 / 3], [0, 2 / 3, 1 / 3], [4 / 7, 0, 1 / 3], [1, 1, 1], [1, 1, 1]]
    expected = np.bincount(y, w) * of_number * of_level
    assert_allclose(posteriors(fit, queries), expected / expected.sum(axis=1, keepdims=True))


def test_every_class_with_no_spread_is_named():
    x, y = np.array([[1, 5, 0], [1, 5, 2], [2, 4, 7], [3, 6, 7]]), np.array([0, 0, 1, 1])
    with notices(r"class '0' has no spread in 'x0', 'x1', so .*\(likewise '1'\)"):
        fitted("naive-bayes", sample_of(x, y))


@pytest.mark.parametrize("step", [0.001, 1])
def test_kernel_marginals_are_weighted_and_no_narrower_than_the_rounding(step, rng):
    y, w, counts = np.repeat([0, 1, 2], [30, 8, 2]), rng.uniform(0.2, 3, 40), rng.integers(1, 4, 40)
    x = np.r_[rng.normal(0, 4, 30).round(), step * np.arange(8) % 2, 3, 3]
    sample, queries = sample_of(x[:, None], y, weights=w, copies=counts), np.linspace(-1, 4, 11)
    each = np.repeat(np.arange(40), counts)
    rules = [
        silverman(x[own, None], RowWeights(len(own), w[own]))[0]
        for own in (each[y[each] == 0], each[y[each] == 1])
    ]
    constant = np.sqrt(np.cov(x, aweights=sample.mass, ddof=0)) / 10
    widths = np.maximum([*rules, constant], FLOOR_IN_STEPS * step / 2)[y]
    sums = sample.mass * stats.norm.pdf(queries[:, None], x, widths) @ np.eye(3)[y]
    found = posteriors(fitted("naive-bayes:marginal=kernel", sample), queries[:, None])
    assert_allclose(found, sums / sums.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize(
    ("column", "is_named"),
    [
        ([1, 3, 2, 4, 5, 9], True),
        ([7, 9, 1, 4, 2, 3], True),
        ([1, 9, 2, 3, 4, 5], False),
        ([1, 3, 2, 5, 4, 9], False),
        ([2, 2, 2, 5, 4, 9], True),
        ([1, 3, 2, 4, NAN, 9], False),
        ([1, 3, 2, 3, NAN, 9], True),
    ],
)
def test_a_number_is_named_if_no_class_lies_across_one_of_its_values(column, is_named):
    y = np.repeat([0, 1, 2], 2)
    sample = sample_of(np.c_[np.ones(6), column, [0, 1, 0, 1, 0, 0]], y, [2])
    with notices("separated by 'x1', 'x2=1', so" if is_named else "separated by 'x2=1', so"):
        assert fitted("logistic", sample).chosen == {"l2": 0.01}


def test_a_penalty_that_was_asked_for_is_kept_under_separation():
    fit = fitted("logistic:l2=2", sample_of(np.array([[0], [0], [1]]), np.array([0, 1, 1]), [0]))
    assert (fit.chosen, fit.classifier.separated) == ({"l2": 2}, False)


@pytest.mark.parametrize(("l2", "coefficients"), [(0, 8), (1, 4)])
def test_too_large_a_report_is_refused(l2, coefficients, rng, monkeypatch):
    sample = sample_of(*uneven_classes(rng))
    classifier = fitted(f"logistic:l2={l2}", sample).classifier
    monkeypatch.setattr(_limits, "COEFFICIENTS_WITH_ERRORS", coefficients)
    found = classifier.coefficients(sample, sample.shares, 1)
    log_p = special.log_softmax(classifier.log_scores(sample.x), axis=1)
    assert found.classes == ("0", "2")
    assert_allclose(np.c_[np.ones(60), sample.x] @ found.log_odds.T, log_p[:, ::2] - log_p[:, 1:2])
    monkeypatch.setattr(_limits, "COEFFICIENTS_WITH_ERRORS", coefficients - 1)
    with pytest.raises(DensifyError, match="coefficients in a report"):
        classifier.coefficients(sample, sample.shares, 1)
