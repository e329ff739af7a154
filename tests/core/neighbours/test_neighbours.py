import numpy as np
import pytest
from numpy.testing import assert_allclose

import densify
from densify._core import distances as distances_module
from densify._core.neighbours import brute_force
from densify._core.neighbours.index import NeighbourIndex
from tests import reference

SHAPES = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "many ties": lambda rng, n, d: rng.integers(0, 3, (n, d)) * 0.1,
    "copies": lambda rng, n, d: rng.normal(size=(n // 50, d)).repeat(50, axis=0),
    "timestamps": lambda rng, n, d: (
        rng.random((n, d)) + np.eye(d)[0] * (1.7e9 + 1e8 * rng.integers(0, 2, (n, 1)))
    ),
    "an outlier": lambda rng, n, d: np.vstack([np.full(d, 1e30), rng.normal(size=(n - 1, d))]),
}


@pytest.mark.parametrize("distance", reference.NORMS)
@pytest.mark.parametrize(("n", "d"), [(40, 1), (40, 3), (1500, 3), (1500, 12)])
def test_density_is_k_over_n_times_the_ball(distance, n, d, rng):
    x, queries = rng.normal(size=(n, d)), 2 * rng.normal(size=(50, d))
    radius = np.sort(reference.distances(x, queries, distance))[:, 6]
    expected = 7 / (n * reference.ball_volume(d, distance) * radius**d)
    assert_allclose(densify.fit_knn_density(x, k=7, distance=distance).density(queries), expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [1, 3, 12])
def test_radii_with_a_row_left_out(shape, d, rng):
    x, own = SHAPES[shape](rng, 2000, d), np.arange(0, 2000, 20)
    model = densify.fit_knn_density(x, k=60)._model.densities[0]
    expected = np.sort(reference.distances(x, x[own]))[:, 60]
    assert_allclose(model.radius_and_log_density(x[own], own)[0], expected, rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("d", "distance"), [(3, "euclidean"), (12, "euclidean"), (6, "manhattan"), (6, "chebyshev")]
)
@pytest.mark.parametrize("k", [1, 9])
def test_votes_share_ties(shape, d, distance, k, rng):
    x, y = SHAPES[shape](rng, 2100, d), rng.integers(0, 3, 2000)
    x, queries = x[:2000], np.vstack([x[2050:], x[:20]])
    model = densify.fit_classifier(x, y, k=k, scale="none", distance=distance)
    assert_allclose(
        model.predict_proba(queries),
        reference.knn_posteriors(x, y, queries, k, distance),
        atol=1e-12,
    )


def test_standardising_leaves_the_density_in_the_datas_units(rng):
    x = rng.normal(size=(100, 2))
    plain, stretched = (
        densify.fit_knn_density(z, scale="standard").density(z) for z in (x, x * [1, 1000])
    )
    assert_allclose(stretched, plain / 1000)


def test_radius_zero_is_counted_and_names_a_k():
    model = densify.fit_knn_density([5.0] * 8 + [1, 2, 3], k=5)
    with pytest.warns(densify.DensifyWarning, match="in 2 rows.*k=9 would do"):
        assert list(np.isinf(model.density([5, 5, 4]))) == [True, True, False]


def test_unequal_spreads_are_pointed_out(rng):
    with pytest.warns(densify.DensifyWarning, match="scale='standard'"):
        densify.fit_knn_density(rng.normal(size=(30, 2)) * [1, 500])


@pytest.mark.parametrize("n", [30, 1200])
def test_counts_count_as_rows(n, rng):
    x, copies, own = rng.normal(size=(n, 2)), rng.integers(1, 5, n), np.arange(30)
    x[1] = x[0]
    index = NeighbourIndex(x, "euclidean", 6, counts=copies * 1.0)
    radii = index.summarise(x[own], 6, lambda found, _: found.radius(6), own)
    assert_allclose(radii, np.sort(reference.distances(x.repeat(copies, axis=0), x[own]))[:, 6])


@pytest.mark.parametrize("shape", SHAPES)
def test_brute_force_over_many_chunks(shape, rng, monkeypatch):
    monkeypatch.setattr(distances_module, "CHUNK_ROWS", 16)
    x = SHAPES[shape](rng, 2100, 9)
    x, queries = x[:2000], x[2000:]
    distances, index = brute_force.BruteForceSearch(x, 5).nearest(queries, 5)
    plain = reference.distances(x, queries)
    assert_allclose(distances, np.sort(plain)[:, :5], rtol=1e-12)
    assert_allclose(distances, np.take_along_axis(plain, index, axis=1), rtol=1e-12)
