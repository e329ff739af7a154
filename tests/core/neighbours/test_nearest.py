"""Lists of the nearest rows, the cosine distance, and every kind of search on mixed columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

import densify
from densify._core import distances
from densify._core.features import encoding
from densify._core.features.encoding import UNSEEN_LEVEL
from densify._core.neighbours import brute_force, index
from densify._core.neighbours.nearest import NearestRows
from densify._core.sample import Rows
from tests import reference
from tests.core.samples import sample_of


def rows_of(x, categories=()):
    sample = sample_of(x, np.zeros(len(x), int), categories)
    return Rows(sample.x, sample.features, weights=sample.weights)


def assert_nearest(found, plain, k):
    order = np.argsort(plain.round(9), axis=1, kind="stable")[:, :k]
    assert_array_equal(found[1], order)
    assert_allclose(found[0], np.take_along_axis(plain, order, axis=1), atol=1e-12)


@pytest.mark.parametrize("distance", reference.NORMS)
@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize("rows_worth_a_tree", [1, 10_000])
@pytest.mark.parametrize("k", [1, 12])
def test_mixed_rows_with_ties(distance, coded, rows_worth_a_tree, k, rng, monkeypatch):
    monkeypatch.setattr(index, "ROWS_WORTH_A_TREE", rows_worth_a_tree)
    monkeypatch.setattr(distances, "CHUNK_ROWS", 64)
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", 3 if coded else 100)
    x = rng.integers([9, 4, 2, 5, 6], size=(900, 5)).astype(float)
    x[-40:] = x[0]
    numbers = x[:, :2] / x[:, :2].std(axis=0)
    points = np.hstack([numbers, *(np.eye(6)[column.astype(int)] for column in x.T[2:])])
    plain = reference.distances(points, points, distance)
    nearest = NearestRows(rows_of(x, [2, 3, 4]), "standard", distance, k)
    assert_nearest(nearest.nearest(x), plain, k)
    assert_nearest(nearest.nearest(x, np.arange(900)), plain + np.diag(np.full(900, 99)), k)


@pytest.mark.parametrize("cost_of_a_group", [1e-9, 1, 1e9])
@pytest.mark.parametrize("count", [1, 40, 700])
def test_brute_force_in_groups_of_any_size(cost_of_a_group, count, rng, monkeypatch):
    monkeypatch.setattr(brute_force, "COST_OF_A_GROUP", cost_of_a_group)
    x = np.c_[np.sort(rng.normal(size=(700, 9)), axis=0), rng.integers(30, size=700)]
    queries = np.c_[rng.normal(size=(300, 9)), rng.integers(-1, 32, size=300)]
    queries[0, 0] = 1e20
    mismatches = (queries[:, 9:] != x[:, 9]) * np.where(queries[:, 9:] < 0, 1, 2)
    plain = np.sqrt(cdist(queries[:, :9], x[:, :9]) ** 2 + mismatches)
    found, rows = brute_force.BruteForceSearch(x, count, 1).nearest(queries, count)
    assert_allclose(found, np.sort(plain)[:, :count], rtol=1e-12)
    assert_allclose(found, np.take_along_axis(plain, rows, axis=1), rtol=1e-12)


@pytest.mark.parametrize("spread", [0.3, 1, 5])
@pytest.mark.parametrize("count", [3, 150])
@pytest.mark.parametrize("fewest_chunks", [1, 1000])
def test_chunks_of_other_categories_are_skipped_safely(
    spread, count, fewest_chunks, rng, monkeypatch
):
    monkeypatch.setattr(distances, "CHUNK_ROWS", 32)
    monkeypatch.setattr(brute_force, "BLOCK_QUERIES", 32)
    monkeypatch.setattr(brute_force, "FEWEST_CHUNKS_TO_SKIP", fewest_chunks)
    levels = np.minimum(rng.geometric(0.4, (3400, 3)) - 1, [3, 4, 6])
    one_hot = np.hstack([np.eye(5)[levels[:, 0]], np.eye(5)[levels[:, 1]]])
    points = np.c_[spread * rng.normal(size=(3400, 4)), one_hot, levels[:, 2]]
    x, queries = points[:3000], points[3000:]
    queries[::40, -1], queries[::30, 4:9] = -1, 0.2  # unseen levels
    mismatches = (queries[:, -1:] != x[:, -1]) * np.where(queries[:, -1:] < 0, 1, 2)
    plain = np.sqrt(cdist(queries[:, :-1], x[:, :-1]) ** 2 + mismatches)

    search, screened = brute_force.BruteForceSearch(x, count, 1), []
    screen = search._screen
    monkeypatch.setattr(
        search,
        "_screen",
        lambda q, chunks: screened.append(len(q) * len(chunks)) or screen(q, chunks),
    )
    order = search.visiting_order(queries)
    found, rows = search.nearest(queries[order], count)
    assert_allclose(found, np.sort(plain[order])[:, :count], rtol=1e-12)
    assert_allclose(found, np.take_along_axis(plain[order], rows, axis=1), rtol=1e-12)
    share = sum(screened) / (400 * 94)
    assert share == 1 if fewest_chunks > 1 else share < (0.8 if (spread, count) == (0.3, 3) else 2)


@pytest.mark.parametrize("coded_columns", [0, 1])
@pytest.mark.parametrize("surplus", [50, 10**6])
def test_rows_that_single_precision_cannot_part(coded_columns, surplus, rng, monkeypatch):
    monkeypatch.setattr(brute_force, "BLURRED_SURPLUS", surplus)
    x = rng.normal(size=(2000, 10)) * 1e-3 + rng.integers(3, size=(2000, 1)) * 7.3
    codes = rng.integers(2, size=(2000, coded_columns))
    plain = np.sqrt(cdist(x[:200], x) ** 2 + 2 * np.any(codes[:200, None] != codes, axis=2))
    search = brute_force.BruteForceSearch(np.c_[x, codes], 4, coded_columns)
    found, rows = search.nearest(np.c_[x, codes][:200], 4)
    assert_allclose(found, np.sort(plain)[:, :4], rtol=1e-12)
    assert_allclose(found, np.take_along_axis(plain, rows, axis=1), rtol=1e-12)
    assert ("_tree" in vars(search)) == (surplus == 50)


def test_whitening_without_labels_is_the_mahalanobis_distance(rng):
    x = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 3))
    plain = cdist(x, x, "mahalanobis", VI=np.linalg.inv(np.cov(x.T)))
    assert_nearest(NearestRows(rows_of(x), "whiten", "euclidean", 4).nearest(x), plain, 4)


def test_missing_values_are_the_median_and_unseen_levels_the_shares():
    x = np.array([[0, 0], [1, 0], [5, 0], [2, 1]])
    nearest = NearestRows(rows_of(x, [1]), "none", "euclidean", 9)
    found, rows = nearest.nearest(np.array([[np.nan, UNSEEN_LEVEL]]))
    assert rows.tolist() == [[1, 3, 0, 2]]
    assert_allclose(found**2, [[0.25 + 0.125, 0.25 + 1.125, 2.25 + 0.125, 12.25 + 0.125]])
    assert nearest.nearest(np.empty((0, 2)))[1].shape == (0, 4)


@pytest.mark.parametrize(("n", "d"), [(200, 3), (1200, 3), (200, 40)])
def test_cosine_distance_keeps_constant_columns_and_ignores_length(n, d, rng):
    x, queries = rng.normal(size=(n, d)), rng.normal(size=(30, d))
    x[:, 0] = 0.7
    nearest = NearestRows(rows_of(x), "standard", "cosine", 5)
    for length in (1e-200, 1, 1e200):
        assert_nearest(nearest.nearest(queries * length), cdist(queries, x, "cosine"), 5)


def test_a_zero_vector_is_at_right_angles_to_every_other():
    x = np.array([[3, 6], [0, 0], [-1, -2], [1, 2], [0, 0]], float)
    found, rows = NearestRows(rows_of(x), "none", "cosine", 4).nearest(x[:2], np.arange(2))
    assert rows.tolist() == [[3, 1, 4, 2], [4, 0, 2, 3]]
    assert_allclose(found, [[0, 1, 1, 2], [0, 1, 1, 1]])


@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_the_classifier_votes_by_cosine_distance(vote, rng):
    (x, y), queries = reference.blobs(rng, 150, 4), rng.normal(size=(40, 4))
    model = densify.fit_classifier(x, y, k=7, distance="cosine", vote=vote)
    peer = KNeighborsClassifier(7, metric="cosine", weights=vote).fit(x, y)
    assert_allclose(model.predict_proba(queries), peer.predict_proba(queries))


def test_cosine_is_refused_where_it_cannot_work(rng):
    x, y = reference.blobs(rng)
    with pytest.raises(densify.DensifyError, match="unscaled"):
        densify.fit_classifier(x, y, distance="cosine", scale="whiten")
    with pytest.raises(densify.DensifyError, match="two columns"):
        densify.fit_classifier(x[:, :1], y, distance="cosine")
    with pytest.raises(densify.DensifyError, match="volume of a ball"):
        densify.fit_knn_density(x, distance="cosine")
