"""A design of dense and sparse columns does what its written-out matrix would."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from densify._core.features.design import Columns, Design, conjugate_gradients
from densify._core.features.encoding import Category
from densify._core.splitting import Scheme
from tests.core.samples import sample_of


def written_out(columns):
    if columns.sparse is None:
        return columns.dense
    return np.hstack([columns.dense, columns.sparse.toarray()])


@pytest.mark.parametrize("sparse_width", [0, 4])
def test_products_are_those_of_the_whole_matrix(sparse_width, rng):
    width = 3 + sparse_width
    x = rng.normal(size=(9, width)) * (rng.random((9, width)) < 0.6)
    columns = Columns(x[:, :3], csr_array(x[:, 3:]) if sparse_width else None)
    weights, values, mass = rng.normal(size=(2, width)), rng.normal(size=(9, 2)), rng.random(9)
    assert_allclose(columns.scores(weights), x @ weights.T)
    assert_allclose(columns.totals(values), values.T @ x)
    assert_allclose(columns.sparse_squares(values), values.T @ x[:, 3:] ** 2)
    assert_allclose(written_out(columns.scaled(mass).rows(slice(2, 7))), (x * mass[:, None])[2:7])
    gram, expected = columns.gram(mass), x.T * mass @ x
    assert_allclose(gram.toarray(), expected)
    assert_allclose(gram.diagonal, np.diag(expected))
    assert_allclose(gram.times(weights), weights @ expected)


@pytest.fixture
def design(rng):
    """Three related numbers, and a category of four levels, of which these rows lack the last."""
    numbers = 5 + rng.normal(size=(30, 3)) @ rng.normal(size=(3, 3))
    x = np.c_[numbers, rng.choice(3, 30, p=[0.5, 0.3, 0.2])]
    roles = {"weights": rng.uniform(0.2, 3, 30), "copies": rng.integers(1, 4, 30)}
    return Design(sample_of(x, np.zeros(30, int), **roles), [Category.of(3, np.arange(4.0), None)])


def test_the_columns_are_standardised_and_the_dense_ones_orthogonal(design):
    x, mass = written_out(design.x), design.sample.mass
    assert_allclose(x[:, :4].T * mass @ x[:, :4] / mass.sum(), np.eye(4), atol=1e-10)
    assert_allclose(np.diag(np.cov(x[:, 4:].T, aweights=mass, ddof=0)), [1, 1, 0])
    assert design.rank == 5


def test_weights_and_their_penalty_are_those_on_the_features(design, rng):
    x, weights = design.sample.x, rng.normal(size=(2, 7))
    features = np.c_[np.ones(30), x[:, :3], x[:, 3:] == [1, 2, 3]]
    raw = np.hstack(design.feature_weights(weights))
    assert_allclose(features @ raw.T, design.x.scores(weights))

    weights[:, -1] = 0
    variances = np.diag(np.cov(features.T, aweights=design.sample.mass, ddof=0))
    assert_allclose(weights**2 @ design.penalty(2.5), 2.5 * raw**2 @ variances)

    to_terms = rng.normal(size=(4, 4))
    terms = np.c_[raw[:, :4] @ to_terms.T, raw[:, 4:]]
    assert_allclose(weights @ design.term_weights(to_terms).T, terms)


@pytest.mark.parametrize("ties", ["none", "groups", "duplicates"])
def test_the_scatter_is_of_the_gradients_of_groups_or_of_observations(ties, design, rng):
    sample, groups = design.sample, 3 * (np.arange(30) % 7) + 1
    if ties != "none":
        scheme = Scheme(groups, found_duplicates=ties == "duplicates")
        design = Design(replace(sample, scheme=scheme), design.coded)
    residuals, counts = rng.normal(size=(30, 2)), sample.weights.counts
    gradients = np.hstack(
        [written_out(design.x) * (own * sample.mass)[:, None] for own in residuals.T]
    )
    if ties == "groups":
        units = (groups == np.unique(groups)[:, None]) @ gradients * np.sqrt(7 / 6)
    else:
        units = np.repeat(gradients / counts[:, None], counts, axis=0)
    assert_allclose(design.score_scatter(residuals), units.T @ units, atol=1e-10)


def test_one_group_has_no_scatter(design):
    alone = Design(replace(design.sample, scheme=Scheme(np.zeros(30, int))), design.coded)
    assert np.isnan(alone.score_scatter(np.ones((30, 1)))).all()


@pytest.mark.parametrize("steps", [1, 2, 3, 6])
def test_conjugate_gradients_are_the_best_in_the_krylov_space(steps, rng):
    root, right = rng.normal(size=(12, 6)), rng.normal(size=6)
    matrix = root.T @ root
    diagonal = np.diag(matrix)
    powers = [np.linalg.matrix_power(matrix / diagonal[:, None], k) for k in range(steps)]
    span = np.linalg.qr(np.column_stack([own @ (right / diagonal) for own in powers]))[0]
    expected = span @ np.linalg.solve(span.T @ matrix @ span, span.T @ right)

    def solved(reduction, most_steps):
        return conjugate_gradients(
            lambda w: matrix @ w, lambda r: r / diagonal, right, reduction, most_steps
        )

    assert_allclose(solved(0, steps), expected, rtol=1e-7)
    reduction = np.sum((right - matrix @ expected) ** 2 / diagonal) / np.sum(right**2 / diagonal)
    assert_allclose(solved(1.01 * reduction + 1e-20, 99), expected, rtol=1e-7)


def test_conjugate_gradients_stop_where_there_is_no_curvature():
    assert not conjugate_gradients(np.zeros_like, np.copy, np.ones(3), 0, 9).any()
