"""The kernel machine gives like results on both sides of each size at which its method changes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from densify._core.classifiers import kernel_machine as classifier
from densify._core.kernel_machine import fitting, metric_learning
from densify._core.kernel_machine.coordinates import MOST_INDICATORS
from densify._core.regressors import distribution
from densify._core.regressors import kernel_machine as regressor
from tests.core.samples import regression_sample, sample_of

SMALL, LARGE = 590, 610  # on either side of all the lowered sizes
CENTRES = np.array([[0, 0, 0], [3.5, 0, 0], [0, 8, 8]])  # of the classes


@pytest.fixture
def lowered_sizes(monkeypatch):
    """Every limit that small tables can reach, so that each method is quick to test."""
    for module, name, size in [
        (fitting, "MOST_EXACT_POINTS", 600),
        (fitting, "LANDMARKS", 140),
        (fitting, "NYSTROM_POINTS", 320),
        (fitting, "NYSTROM_BLOCK_POINTS", 200),
        (fitting, "CELL_POINTS", 200),
        (fitting, "NEIGHBOURHOOD_POINTS", 120),
        (fitting, "RIDGE_POINTS", 200),
        (fitting, "EFFORT_POINTS", 450),
        (metric_learning, "ROUND_POINTS", 200),
        (regressor, "MOST_SMOOTH_ROWS", 600),
    ]:
        monkeypatch.setattr(module, name, size)


def roles(kind, rng, n):
    """Weights, counts, groups or times for n rows, which are in order of time."""
    return {
        "plain": {},
        "weights": {"weights": rng.uniform(0.3, 3, n)},
        # The observations of a row share their noise, so they are held out together.
        "counts": {"copies": rng.integers(1, 3, n), "groups": np.arange(n)},
        "many groups": {"groups": np.arange(n) // 3},
        "few groups": {"groups": np.arange(n) * 6 // n},
        "one large group": {"groups": np.maximum(np.arange(n) - n + 30, 0)},
        "time": {"times": np.arange(n, dtype=float)},
    }[kind]


KINDS = ["plain", "weights", "counts", "many groups", "few groups", "one large group", "time"]


def recalls(rng, labels, **more):
    """Of each class on new rows. The best possible are about 0.96, 0.96 and 1."""
    x = rng.normal(size=(len(labels), 3)) + CENTRES[labels]
    fit = classifier.fit(sample_of(x, labels, **more), classifier.Options())
    found = [fit.classifier.log_scores(rng.normal(size=(300, 3)) + centre) for centre in CENTRES]
    return [np.mean(found[label].argmax(axis=1) == label) for label in np.unique(labels)]


@pytest.mark.parametrize("n", [SMALL, LARGE])
@pytest.mark.parametrize("kind", KINDS)
def test_common_and_rare_classes_are_recognised(rng, lowered_sizes, n, kind):
    labels = rng.integers(2, size=n)
    labels[rng.choice(n, 6, replace=False)] = 2
    assert min(recalls(rng, labels, **roles(kind, rng, n))) > 0.87


@pytest.mark.parametrize("n", [SMALL, LARGE])
@pytest.mark.parametrize("kind", ["many groups", "few groups", "time"])
@pytest.mark.parametrize("stretch", [(0, 0.1), (0, 0.7), (0.4, 0.5), (0.9, 1)])
def test_a_class_of_only_some_groups_or_times_is_recognised(rng, lowered_sizes, n, kind, stretch):
    labels = rng.integers(2, size=n)
    labels[int(stretch[0] * n) : int(stretch[1] * n) : 2] = 2
    assert min(recalls(rng, labels, **roles(kind, rng, n))) > 0.87


@pytest.mark.parametrize("n", [SMALL, LARGE])
@pytest.mark.parametrize("groups", [2, 6, 150])
def test_groups_that_each_hold_one_class(rng, lowered_sizes, n, groups):
    group = np.arange(n) % groups
    assert min(recalls(rng, group % 2, groups=group)) > 0.87


@pytest.mark.parametrize("n", [2_990, 3_010])
def test_a_rare_class_on_both_sides_of_the_real_limit(rng, n):
    labels = np.r_[np.arange(n - 6) % 2, np.full(6, 2)]
    assert min(recalls(rng, labels)) > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_posteriors_agree_across_the_limit(rng, lowered_sizes, kind):
    x, queries = rng.normal(size=(2, LARGE, 3))
    labels = (rng.random(LARGE) < special.expit(2 * x[:, 0] - 1)).astype(int)
    sample = sample_of(x, labels, **roles(kind, rng, LARGE))
    for n in (SMALL, LARGE):
        fit = classifier.fit(sample.subset(slice(-n, None)), classifier.Options())
        found = special.softmax(fit.classifier.log_scores(queries), axis=1)[:, 1]
        assert np.abs(found - special.expit(2 * queries[:, 0] - 1)).mean() < 0.11


@pytest.mark.parametrize("n", [SMALL, LARGE])
@pytest.mark.parametrize("kind", KINDS)
def test_means_and_intervals_are_near_the_true_ones(rng, lowered_sizes, n, kind):
    x, queries = rng.normal(size=(2, n, 3))
    truth = lambda x: 3 * np.sin(x[:, 0]) + x[:, 1]  # noqa: E731
    sample = regression_sample(x, truth(x) + rng.normal(size=n), **roles(kind, rng, n))
    fit = regressor.fit(sample, regressor.Options())
    predicted = fit.regressor.predict(queries)
    assert np.sqrt(np.mean((predicted - truth(queries)) ** 2)) < 0.5
    rows = distribution.fit_distribution(sample, fit).at(queries, predicted)
    low, high = (rows.quantiles([0.05, 0.95]) - truth(queries)[:, None]).T
    assert 0.84 < np.mean(special.ndtr(high) - special.ndtr(low)) < 0.98


@pytest.mark.parametrize("levels", [MOST_INDICATORS, MOST_INDICATORS + 8])
def test_a_category_is_used_with_or_without_a_target_encoding(rng, levels):
    x = np.column_stack([np.arange(600) % levels, rng.normal(size=600)])
    effects = rng.normal(size=levels)
    sample = regression_sample(x, effects[np.arange(600) % levels] + rng.normal(0, 0.1, 600), [0])
    model = regressor.fit(sample, regressor.Options()).regressor
    assert bool(model.machine.encodings) == (levels > MOST_INDICATORS)
    assert_allclose(model.predict(x[:levels]), effects, atol=0.35)
