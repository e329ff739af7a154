"""Priors, costs, thresholds and ties, on scores that are given."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify import DensifyWarning
from densify._core.arrays import log
from densify._core.classifiers.decision import Decision


class Given:
    """A row holds the posteriors of the known classes, and then their distances."""

    def log_scores(self, x):
        return log(x[:, 0])


class GivenWithDistances(Given):
    def class_distances(self, x):
        return x[:, 1]


def decision(shares, priors, costs=None, positive=1, threshold=None):
    costs = np.ones(len(shares)) if costs is None else np.array(costs)
    return Decision(np.array(shares), np.array(priors), costs, positive, threshold)


def test_the_class_of_least_expected_cost_under_new_priors(rng):
    p, costs = rng.dirichlet([1, 1, 1], 50), np.array([1, 9, 4, 2])
    rule = decision([0.5, 0, 0.2, 0.3], [0.1, 0.4, 0.1, 0.4], costs)
    predicted, posteriors = rule.apply(Given(), p[:, None])
    expected = np.insert(p * [1 / 5, 1 / 2, 4 / 3], 1, 0, axis=1)
    assert_allclose(posteriors, expected / expected.sum(axis=1, keepdims=True))
    assert list(predicted) == list(np.argmin(expected * costs @ (1 - np.eye(4)), axis=1))


def test_only_rows_with_no_density_at_all_get_the_priors():
    x = np.array([[[0, 0.0]], [[0.3, 0]], [[0, 0]]])
    with pytest.warns(DensifyWarning, match="in 2 rows, no class has a density"):
        predicted, posteriors = decision([0.6, 0.4], [0.2, 0.8]).apply(Given(), x)
    assert_allclose(posteriors, [[0.2, 0.8], [1, 0], [0.2, 0.8]])
    assert list(predicted) == [1, 0, 1]


@pytest.mark.parametrize("positive", [0, 1])
def test_a_posterior_that_meets_the_threshold_but_for_rounding_is_called(positive):
    p = np.array([0.3 - 1e-6, 0.3 - 1e-13, 0.3, 0.9])
    x = np.stack([1 - p, p] if positive else [p, 1 - p], axis=1)[:, None]
    predicted, _ = decision([0.5, 0.5], [0.5, 0.5], None, positive, 0.3).apply(Given(), x)
    assert list(predicted == positive) == [False, True, True, True]


def test_a_tie_goes_to_the_nearer_then_the_likelier_then_the_first_of_those_that_tie():
    shares = [0.2, 0, 0.2, 0.25, 0.35]
    x = np.array(
        [
            [[3, 3, 3, 1], [5, 4, 6, 0]],
            [[3, 3, 3, 1], [4, 9, 4 + 1e-12, 0]],
            [[3, 3 + 1e-12, 1, 1], [4, 4, 0, 0]],
            [[3, 3.001, 1, 1], [0, 4, 0, 0]],
        ]
    )
    assert list(decision(shares, shares).apply(GivenWithDistances(), x)[0]) == [2, 3, 0, 2]
    assert list(decision(shares, shares).apply(Given(), x)[0]) == [3, 3, 0, 2]
