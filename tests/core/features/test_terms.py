"""Products and radial basis functions, with their names and their coefficients in raw units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from densify import DensifyError, _limits
from densify._core.features import encoding, terms
from tests.core.samples import sample_of


@pytest.mark.parametrize("most_one_hot_levels", [2, 100])
def test_each_term_is_the_product_that_its_name_says(most_one_hot_levels, rng, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_ONE_HOT_LEVELS", most_one_hot_levels)
    x = np.c_[rng.normal(3, 2, 60), rng.integers(3, size=60), rng.normal(-1, 0.5, 60)]
    sample = sample_of(x, np.zeros(60, int), [1], weights=rng.uniform(0.2, 3, 60))
    basis, expanded = terms.fit_basis(sample, 3, None)
    columns = {"intercept": 1, "x0": x[:, 0], "x1=1": x[:, 1] == 1, "x1=2": x[:, 1] == 2}
    columns["x2"] = x[:, 2]

    def value(name):
        product = np.ones(60)
        for column, _, power in (factor.partition("^") for factor in name.split("*")):
            product *= columns[column] ** int(power or 1)
        return product

    names = [term.name for term in basis.terms(sample.features)]
    # Two numbers make 10 monomials up to the degree 3, and each indicator takes the 6 up to 2.
    assert len(set(names)) == len(names) == 10 + 2 * 6
    written_out = np.column_stack([value(name) for name in names])
    assert_allclose(written_out @ basis.to_terms, np.c_[np.ones(60), expanded.x], atol=1e-9)
    assert_allclose(basis.expanded(sample).x, expanded.x)
    assert_allclose(
        np.average([expanded.x, expanded.x**2], 1, sample.mass), [[0] * 21, [1] * 21], atol=1e-9
    )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_radial_functions_stand_at_the_weighted_means_of_clusters(is_weighted, rng, monkeypatch):
    monkeypatch.setattr(terms, "BLOCK_PAIRS", 14)
    rows = np.r_[0:40, 0:5, 0:3]
    cluster = rows % 3 == 0
    x = np.c_[rng.normal(size=40)[rows] + 30 * cluster, cluster]
    w = rng.uniform(0.2, 3, 48) if is_weighted else None
    sample = sample_of(x, np.zeros(48, int), [1], weights=w)
    basis, expanded = terms.fit_basis(sample, 1, 2)

    z = np.c_[x[:, 0] / np.sqrt(np.cov(x[:, 0], aweights=w, ddof=0)), cluster]
    centres = [np.average(z, 0, sample.mass * own) for own in (cluster, ~cluster)]
    bumps = np.exp(-(cdist(z, centres) ** 2) / np.trace(np.cov(z.T, aweights=w, ddof=0)))
    found = np.c_[np.ones(48), expanded.x] @ np.linalg.inv(basis.to_terms)
    assert_allclose(found[:, 1:3], x, atol=1e-9)
    assert_allclose(np.sort(found[:, 3:]), np.sort(bumps))
    names = [term.name for term in basis.terms(sample.features)]
    assert names == ["intercept", "x0", "x1=1", "rbf1", "rbf2"]


def test_radial_functions_take_in_the_levels_that_would_else_be_sparse(rng, monkeypatch):
    monkeypatch.setattr(encoding, "CELLS_WORTH_SPARSE_COLUMNS", 1)
    sample = sample_of(np.c_[np.arange(60) % 20, rng.random(60)], np.zeros(60, int), [0])
    widths = [terms.fit_basis(sample, 1, rbf)[1].x.shape[1] for rbf in (None, 3)]
    assert widths == [2, 19 + 1 + 3]


def test_too_many_terms_are_refused(rng, monkeypatch):
    monkeypatch.setattr(_limits, "EXPANDED_FEATURES", 11)
    sample = sample_of(rng.normal(size=(20, 3)), np.zeros(20, int))
    assert terms.fit_basis(sample, 2, 2)[1].x.shape == (20, 11)
    with pytest.raises(DensifyError, match=r"lower .*degree"):
        terms.fit_basis(sample, 2, 3)
