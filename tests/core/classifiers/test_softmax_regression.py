"""A wrong Hessian would still converge, only slowly. So one step is compared with Newton's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from densify import DensifyError
from densify._core.classifiers import softmax_regression
from densify._core.classifiers.softmax_regression import SoftmaxProblem
from densify._core.features.design import Design
from densify._core.features.encoding import Category
from tests.core.samples import sample_of

L2 = 6.0


def design_of(rng, classes, is_coded=False):
    y = np.minimum(rng.geometric(0.4, 200), classes) - 1
    x = np.c_[rng.normal(size=(200, 2)) + y[:, None], rng.integers(4, size=200)]
    sample = sample_of(x, y, weights=rng.uniform(0.2, 3, 200), copies=rng.integers(1, 4, 200))
    return Design(sample, [Category.of(2, x[:, 2], None)] if is_coded else [])


def derivatives(design, weights):
    """The gradient and the Hessian of the loss."""
    sample, classes = design.sample, len(weights)
    x = design.x.scores(np.eye(design.x.width))
    p = special.softmax(x @ weights.T, axis=1)
    penalty = np.tile(design.penalty(2 * L2 if classes == 2 else L2), classes)
    gradient = (p - np.eye(classes)[sample.labels]).T * sample.mass @ x
    covariances = p[:, :, None] * (np.eye(classes) - p[:, None])
    hessian = np.einsum("i,iab,ij,ik->ajbk", sample.mass, covariances, x, x)
    return gradient.ravel() + penalty * weights.ravel(), hessian.reshape(
        weights.size, -1
    ) + np.diag(penalty)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("is_coded", [False, True])
@pytest.mark.parametrize("is_iterated", [False, True])
def test_a_step_is_newtons(classes, is_coded, is_iterated, rng, monkeypatch):
    monkeypatch.setattr(softmax_regression, "FEWEST_ROWS_IN_A_PART", 70)
    monkeypatch.setattr(softmax_regression, "HESSIAN_BLOCK_ROWS", 32)
    monkeypatch.setattr(softmax_regression, "LOOSEST_SOLVE", 1e-18)
    if is_iterated:
        monkeypatch.setattr(softmax_regression, "MOST_DIRECT_WEIGHTS", 0)
        monkeypatch.setattr(softmax_regression, "MOST_DIRECT_LEVELS", 0)
    design = design_of(rng, classes, is_coded)
    start = rng.normal(0, 0.3, (classes, design.x.width))
    start -= start.mean(axis=0)
    gradient, hessian = derivatives(design, start)
    expected = start.ravel() - np.linalg.pinv(hessian, 1e-10) @ gradient
    found = SoftmaxProblem.of(design, L2).solve(start, precision=np.inf)
    assert_allclose(found.ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_steps_are_shortened_to_come_back_from_a_far_start(classes, rng):
    design = design_of(rng, classes)
    start = rng.normal(0, 6, (classes, design.x.width))
    found = SoftmaxProblem.of(design, L2).solve(start - start.mean(axis=0))
    assert_allclose(derivatives(design, found)[0], 0, atol=1e-8)


def test_a_fit_that_does_not_converge_says_so(rng, monkeypatch):
    monkeypatch.setattr(softmax_regression, "MOST_STEPS", 1)
    with pytest.raises(DensifyError, match="did not converge"):
        SoftmaxProblem.of(design_of(rng, 3), L2).solve()
