"""What knn and the Parzen classifier try, and the distances that settle their ties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from densify._core.classifiers import parzen
from densify._core.features import encoding
from tests import reference
from tests.core.samples import brier, fitted, posteriors, sample_of, scores, tried
from tests.reference import blobs


@pytest.mark.parametrize("kernel", reference.PROFILES)
@pytest.mark.parametrize("tie", ["none", "groups", "times"])
def test_bandwidths_are_scored_without_the_row_its_group_or_its_future(kernel, tie, rng):
    """The first two blocks lack class 0. A row out of reach gets the shares of the fitted rows."""
    x, y = blobs(rng, 36, 2)
    y[:12] = np.maximum(y[:12], 1)
    w, counts, unit = rng.uniform(0.2, 3, 36), np.resize([1, 2, 1, 3, 1, 1], 36), np.arange(36) // 6
    sample = sample_of(x, y, weights=w, copies=counts, **({} if tie == "none" else {tie: unit}))
    fit = fitted(f"parzen:kernel={kernel}:scale=none", sample)

    known = {"none": counts - np.eye(36), "groups": counts * (unit[:, None] != unit)}
    known["times"] = counts * (unit[:, None] > unit)
    tested = known[tie].any(axis=1)
    mass = w * known[tie][tested]
    shares = (mass if tie == "times" else np.tile(w * counts, (36, 1))) @ np.eye(3)[y]
    r = reference.distances(x, x[tested], "chebyshev" if kernel == "hypercube" else "euclidean")
    for h, score in list(zip(tried(fit, "bandwidth"), scores(fit), strict=True))[:9]:
        sums = reference.PROFILES[kernel](r / h) * mass @ np.eye(3)[y]
        sums = np.where(sums.any(axis=1, keepdims=True), sums, shares)
        expected = brier(sums / sums.sum(axis=1, keepdims=True), y[tested], (w * counts)[tested])
        assert score == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "tophat", "hypercube"])
@pytest.mark.parametrize("shape", ["plane", "many columns", "tight pairs"])
def test_bandwidths_run_from_the_spread_to_below_the_spacing(kernel, shape, rng):
    d = 20 if shape == "many columns" else 2
    x = rng.exponential(size=(60, d))
    if shape == "tight pairs":
        x[30:] = x[:30] + 1e-5
    sample = sample_of(np.r_[x, x[:40]], np.r_[np.arange(60) % 2, np.arange(40) // 20])
    found = tried(fitted(f"parzen:kernel={kernel}:scale=none", sample), "bandwidth")
    spacing = np.median(np.sort(reference.distances(x, x))[:, 1])
    radius = np.median(np.linalg.norm(x - np.median(x, axis=0), axis=1))
    most, least = max(radius / 2, spacing), max(spacing / 10, radius / 1000)
    ends = {
        "gaussian": [most, least],
        "exponential": np.divide([most, least], np.sqrt(d + 1)),
        "tophat": [4 * most, least],
        "hypercube": [8 * most, least],
    }
    assert_allclose(found, np.geomspace(*ends[kernel], 16), rtol=5e-3)


@pytest.mark.parametrize("model", ["knn:k=5", "parzen:bandwidth=0.7"])
def test_the_scale_that_scores_best_is_the_one_that_is_fitted(model, rng):
    y = np.arange(60) % 2
    x = rng.normal(size=(60, 1)) + rng.normal(0, 0.05, (60, 2)) + np.outer(y, [0.3, 0])
    fit = fitted(f"{model}:scale=auto", sample_of(x, y))
    assert (list(tried(fit, "scale")), fit.chosen["scale"]) == (
        ["standard", "none", "whiten"],
        "whiten",
    )
    assert_allclose(
        posteriors(fit, x), posteriors(fitted(f"{model}:scale=whiten", sample_of(x, y)), x)
    )


@pytest.mark.parametrize(
    ("roles", "most"),
    [
        ({}, 5),
        ({"copies": np.array([1, 1, 3, 1, 1, 1])}, 7),
        ({"groups": np.array([4, 4, 4, 8, 9, 9])}, 3),
        ({"groups": np.array([4, 4, 4, 8, 9, 9]), "copies": np.array([1, 1, 1, 4, 1, 2])}, 6),
        ({"times": np.array([0, 0, 1, 1, 2, 2.0])}, 4),
    ],
)
def test_k_is_tried_up_to_the_rows_that_can_vote(roles, most, rng):
    fit = fitted("knn", sample_of(rng.normal(size=(6, 1)), np.arange(6) % 2, **roles))
    assert list(tried(fit, "k")) == list(range(1, most + 1))


@pytest.mark.parametrize("distance", ["manhattan", "chebyshev"])
def test_k_is_tried_with_the_distance_and_the_votes_that_were_asked_for(distance, rng):
    x, y = blobs(rng, 30)
    fit = fitted(f"knn:distance={distance}:vote=distance:scale=none", sample_of(x, y))
    r = reference.distances(x, x, distance) + np.diag(np.full(30, np.inf))
    for k, score in zip(tried(fit, "k"), scores(fit), strict=True):
        votes = (r <= np.sort(r)[:, k - 1, None]) / r @ np.eye(3)[y]
        assert score == pytest.approx(brier(votes / votes.sum(axis=1, keepdims=True), y))


@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_the_distance_of_a_class_is_the_mean_over_its_votes(vote):
    """Of four votes, the rows at 5 share the last."""
    x, y = np.array([[1], [-2], [3], [5], [-5], [9]]), np.array([0, 1, 3, 0, 1, 2])
    sample = sample_of(x, y, weights=np.array([1.0, 1, 1, 2, 4, 1]))
    found = fitted(f"knn:k=4:scale=none:vote={vote}", sample).classifier.class_distances(
        np.zeros((1, 1))
    )
    first, second = ((1 + 5) / 2, (2 + 10) / 3) if vote == "uniform" else (2 / 1.2, 3 / 0.9)
    assert_allclose(found, [[first, second, np.inf, 3]])


def test_under_windows_the_distance_of_a_class_is_that_of_its_nearest_row(rng):
    (x, y), queries = blobs(rng, 30), rng.normal(size=(5, 3))
    found = fitted("parzen:bandwidth=1", sample_of(x, y)).classifier.class_distances(queries)
    r = reference.distances(x / x.std(axis=0), queries / x.std(axis=0))
    assert_allclose(found.T, [r[:, y == c].min(axis=1) for c in range(3)])


def test_a_stand_in_keeps_the_weights_the_counts_and_the_codes(rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2)
    monkeypatch.setattr(parzen, "MOST_STAND_IN_ROWS", 1)
    monkeypatch.setattr(parzen, "FEWEST_STAND_IN_ROWS_PER_CLASS", 10)  # or more, beside codes
    (x, y), level, twice = blobs(rng, 45, 2), rng.integers(4, size=45), np.r_[0:45, 0:20]
    roles = {"weights": rng.uniform(0.2, 3, 65), "copies": rng.integers(1, 4, 65)}
    sample = sample_of(np.c_[x, level][twice], y[twice], [2], **roles)
    r = reference.distances(*[np.c_[x, np.eye(4)[level]]] * 2)
    h = np.median(np.sort(r)[:, 20]) / 2
    shares = special.softmax(np.log(sample.mass) - (r[:, twice] / h) ** 2 / 2, axis=1)
    found = fitted("knn:k=20:scale=none", sample).classifier.smoothed.log_scores(sample.x[:45])
    assert_allclose(special.softmax(found, axis=1), shares @ np.eye(3)[y[twice]])
