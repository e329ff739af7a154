"""Standardised and whitened units, and the spaces that distances are measured in."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

from densify._core.features import encoding, scaling, spaces
from tests.core.samples import regression_sample, sample_of
from tests.reference import blobs


@pytest.fixture
def sample(rng):
    """Unequal classes, weights and counts, far from the origin."""
    x, y = blobs(rng, 40, 3, 4)
    weights, copies = rng.uniform(0.2, 3, 40), rng.integers(1, 4, 40)
    return sample_of(x * [1, 20, 0.1] + [5, -90, 2], y % 3, weights=weights, copies=copies)


def pooled_covariance(sample, labels, ddof=1):
    squares, divisor = 0, 0
    for label in set(labels):
        own = sample.subset(labels == label)
        w, counts = own.weights.relative, own.weights.counts
        size = w @ counts - ddof * (w**2 @ counts) / (w @ counts)
        squares += size * np.cov(own.x.T, fweights=counts, aweights=w, ddof=ddof)
        divisor += size
    return squares / divisor


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_standardising_is_by_the_weighted_moments_in_any_unit(unit, sample, monkeypatch):
    monkeypatch.setattr(scaling, "BLOCK_CELLS", 28)
    x = np.c_[np.sort(sample.x[:, 0]), -np.sort(sample.x[:, 1]), sample.x[:, 2]]
    found = scaling.standardising(unit * np.c_[x, np.full(40, 0.1)], sample.mass)
    assert_allclose(found.centre / unit, [*np.average(x, 0, sample.mass), 0.1])
    variances = np.diag(np.cov(x.T, aweights=sample.mass, ddof=0))
    assert_allclose(found.spread, [*unit * np.sqrt(variances), 1])


def test_weights_on_scaled_columns_can_be_given_in_raw_units(rng):
    x, (centre, spread), weights = rng.normal(size=(5, 3)), rng.random((2, 3)), rng.random((4, 2))
    plain = scaling.Scaling(centre, spread)
    assert_allclose(np.c_[np.ones(5), x] @ plain.in_raw_units(), np.c_[np.ones(5), plain.apply(x)])
    rotated = scaling.Scaling(centre, spread, rng.normal(size=(3, 2)))
    assert_allclose((x - centre) @ rotated.slopes(weights).T, rotated.apply(x) @ weights.T)
    assert_allclose(rotated.positions(x), (x - centre) / spread @ rotated.rotation)


@pytest.mark.parametrize("ddof", [0, 1])
def test_the_pooled_covariance_gets_a_unit_diagonal_or_becomes_the_identity(ddof, sample):
    pooled, divisor = (
        pooled_covariance(sample, sample.labels, ddof),
        scaling.pooled_divisor(sample, ddof),
    )
    within = scaling.within_standardising(sample, divisor)
    assert_allclose(within.spread**2, np.diag(pooled))
    assert_allclose(within.centre, np.average(sample.x, 0, sample.mass))
    whitened = scaling.whitening(sample, divisor).apply(sample.x)
    assert_allclose(pdist(whitened), pdist(sample.x, "mahalanobis", VI=np.linalg.inv(pooled)))


@pytest.mark.parametrize("has_labels", [False, True])
def test_whitened_distances_are_within_the_classes_if_there_are_any(has_labels, sample):
    rows, labels = sample, sample.labels
    if not has_labels:
        weights = {"weights": sample.weights.relative, "copies": sample.weights.counts}
        rows, labels = regression_sample(sample.x, labels * 1.0, **weights), 0 * labels
    points = spaces.spaces_to_try("whiten", rows)["whiten"].positions(sample.x)
    inverse = np.linalg.inv(pooled_covariance(sample, labels))
    assert_allclose(pdist(points), pdist(sample.x, "mahalanobis", VI=inverse))


def test_a_singular_pooled_covariance_is_shrunk_by_a_tenth_to_whiten(sample):
    sample.x[:, 2] = sample.x[:, 0] - sample.x[:, 1] / 9 + sample.labels
    pooled = pooled_covariance(sample, sample.labels)
    inverse = np.linalg.inv(0.9 * pooled + 0.1 * np.diag(np.diag(pooled)))
    points = spaces.spaces_to_try("whiten", sample)["whiten"].positions(sample.x)
    assert_allclose(pdist(points), pdist(sample.x, "mahalanobis", VI=inverse))


def test_a_column_that_no_class_varies_in_gets_a_share_of_its_whole_spread(sample):
    sample.x[:, 2] = 50 * sample.labels
    whole = np.sqrt(np.cov(sample.x[:, 2], aweights=sample.mass, ddof=0))
    found = scaling.within_standardising(sample, 30).spread[2]
    assert_allclose(found, scaling.LEAST_WITHIN_SPREAD * whole)


def test_standard_units_leave_indicators_and_codes_alone(rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 3)
    monkeypatch.setattr(spaces, "BLOCK_CELLS", 28)
    few, many, numbers = np.arange(30) % 3, np.arange(30) // 6, rng.normal(9, [1, 5], (30, 2))
    x, w = np.c_[few, numbers[:, 0], 2 * many, numbers[:, 1]], rng.uniform(0.2, 3, 30)
    sample = sample_of(x, few, [0, 2], weights=w)
    space = spaces.spaces_to_try("standard", sample)["standard"]
    points = space.positions(x)
    spreads = np.sqrt(np.diag(np.cov(numbers.T, aweights=w, ddof=0)))
    assert_allclose(pdist(points[:, :-1]), pdist(np.c_[np.eye(3)[few], numbers / spreads]))
    assert (points[:, -1].tolist(), space.coded_levels) == (many.tolist(), (5,))
    assert space.dimensions == 3 + 2 + 5
    assert spaces.spaces_to_try("whiten", sample)["whiten"].dimensions == 2 + 2 + 5


def test_cosine_distance_is_on_all_indicators_and_raw_numbers(rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 2)
    monkeypatch.setattr(spaces, "BLOCK_CELLS", 14)
    level, number = np.arange(20) % 3, rng.normal(-1, 2, 20)
    x, written_out = np.c_[level, number], np.c_[np.eye(3)[level], number]
    (space,) = spaces.spaces_to_try("standard", sample_of(x, level, [0]), "cosine").values()
    points = space.positions(x)
    assert_allclose(1 - points @ points.T, cdist(written_out, written_out, "cosine"), atol=1e-12)


@pytest.mark.parametrize(
    ("rows", "columns", "roles", "whitens"),
    [
        (10, 2, {}, True),
        (9, 2, {}, False),
        (50, 1, {}, False),
        (5, 2, {"copies": np.full(5, 2)}, True),
        (20, 2, {"groups": np.arange(20) % 10}, True),
        (20, 2, {"groups": np.arange(20) % 9 * 5}, False),
    ],
)
def test_whitening_is_tried_with_five_rows_or_groups_a_column(rows, columns, roles, whitens, rng):
    sample = sample_of(rng.normal(size=(rows, columns)), np.arange(rows) % 2, **roles)
    expected = ["standard", "none", "whiten"] if whitens else ["standard", "none"]
    assert list(spaces.spaces_to_try("auto", sample)) == expected
