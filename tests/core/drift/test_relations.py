"""The covariances that rank pairs of terms, against plain formulas."""

import numpy as np
from numpy.testing import assert_allclose

from densify._core.drift.relations import _Covariances


def test_a_change_of_covariance_has_the_pooled_two_sample_error(rng):
    left, right, is_new = rng.normal(size=(2, 50)), rng.normal(size=(3, 50)), np.arange(50) >= 15
    products = left[:, None] * right
    got = _Covariances.of(left, right, is_new)
    assert_allclose(got.old, products[..., :15].mean(axis=2))
    assert_allclose(got.new, products[..., 15:].mean(axis=2))
    assert_allclose(got.error, products.std(axis=2) * np.sqrt(1 / 15 + 1 / 35))
