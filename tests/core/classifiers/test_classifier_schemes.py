"""Tuning keeps a group together, and under time predicts from earlier rows alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from densify._core.classifiers import knn
from tests import reference
from tests.core.samples import TUNED, brier, fitted, sample_of, scores, tried
from tests.reference import blobs


def visits(rng, subjects=60, each=4):
    """Rows that tell who the subject is, and labels that are the subject's own coin toss."""
    subject = np.arange(subjects).repeat(each)
    x = rng.normal(size=(subjects, 8))[subject] + 0.01 * rng.normal(size=(len(subject), 8))
    return x, subject % 2, subject


def neighbour_votes(x, y, allowed, k):
    """`allowed[i]` holds the rows that may predict row i."""
    votes = np.zeros((len(x), y.max() + 1))
    for row in np.flatnonzero(allowed.any(axis=1)):
        known = allowed[row]
        own = reference.knn_posteriors(x[known], y[known], x[[row]], min(k, known.sum()))[0]
        votes[row, : len(own)] = own
    return votes


def window_votes(x, y, allowed, h):
    exponents = np.where(allowed, -(reference.distances(x, x) ** 2) / (2 * h * h), -1e300)
    return special.softmax(exponents, axis=1) @ np.eye(y.max() + 1)[y]


def assert_tuned_on(allowed, sample):
    x, y, tested = sample.x, sample.labels, allowed.any(axis=1)
    fit = fitted("knn:scale=none", sample)
    votes = np.array([neighbour_votes(x, y, allowed, k) for k in tried(fit, "k")[::4]])
    assert_allclose(scores(fit)[::4], brier(votes[:, tested], y[tested]))
    fit = fitted("parzen:scale=none", sample)
    votes = np.array([window_votes(x, y, allowed, h) for h in tried(fit, "bandwidth")])
    assert_allclose(scores(fit), brier(votes[:, tested], y[tested]), rtol=1e-4)


@pytest.mark.parametrize("digits", [0, 6])
def test_leaving_one_out_leaves_its_group_out(digits, rng):
    x, y = blobs(rng, 60, 2)
    groups = 7 * rng.integers(12, size=60)
    assert_tuned_on(groups[:, None] != groups, sample_of(x.round(digits), y, groups=groups))


def test_large_groups_are_left_out_too(rng, monkeypatch):
    monkeypatch.setattr(knn, "LARGEST_GROUP_TO_SEARCH_PAST", 5)
    x, y = blobs(rng, 60, 2)
    groups = rng.integers(6, size=60)
    assert_tuned_on(groups[:, None] != groups, sample_of(x, y, groups=groups))


def test_each_block_of_time_is_predicted_from_those_before_it(rng):
    x, y = blobs(rng, 60, 2)
    times = rng.permutation(60)
    blocks = times // 10
    assert_tuned_on(blocks[:, None] > blocks, sample_of(x, y, times=times.astype(float)))


def test_a_group_takes_its_weights_and_copies_with_it(rng):
    x, y = blobs(rng, 40, 1, 2)
    x, groups = x.round(), np.arange(40) // 4
    weights, copies = rng.uniform(0.5, 2, 40), rng.integers(1, 4, 40)
    fit = fitted(
        "knn:k=9:scale=auto", sample_of(x, y, groups=groups, weights=weights, copies=copies)
    )
    votes = np.empty((40, 2))
    for group in range(10):
        rest = groups != group
        others = sample_of(x[rest], y[rest], weights=weights[rest], copies=copies[rest])
        votes[~rest] = np.exp(fitted("knn:k=9", others).classifier.log_scores(x[~rest]))
    assert_allclose(scores(fit), brier(votes, y, weights * copies))


@pytest.mark.parametrize("model", TUNED)
def test_labels_that_depend_only_on_the_subject_tune_to_chance(model, rng):
    x, y, subject = visits(rng)
    by_rows = scores(fitted(model, sample_of(x, y))).min()
    by_subject = scores(fitted(model, sample_of(x, y, groups=subject))).min()
    assert by_subject > max(0.21, by_rows)


def test_whitening_needs_five_groups_for_each_column(rng):
    x, y, subject = visits(rng, subjects=39)
    assert "whiten" in tried(fitted("knn:k=1:scale=auto", sample_of(x, y)), "scale")
    grouped = sample_of(x, y, groups=subject)
    assert "whiten" not in tried(fitted("knn:k=1:scale=auto", grouped), "scale")


@pytest.mark.parametrize("model", TUNED)
def test_a_single_group_or_time_holds_out_rows(model, rng):
    x, y = blobs(rng, 30, 2)
    expected = scores(fitted(model.replace("scale=auto", "scale=none"), sample_of(x, y)))
    for tie in ({"groups": np.zeros(30, int)}, {"times": np.ones(30)}):
        got = fitted(model.replace("scale=auto", "scale=none"), sample_of(x, y, **tie))
        assert_allclose(scores(got), expected)


@pytest.mark.parametrize("model", TUNED)
def test_a_class_that_comes_last_is_missed_in_tuning(model, rng):
    y = np.r_[np.zeros(30, int), np.ones(6, int)]
    x = rng.normal(size=(36, 2)) + 9 * y[:, None]
    fit = fitted(model, sample_of(x, y, times=np.arange(36.0)))
    assert_allclose(scores(fit), 6 / 30, atol=1e-6)
