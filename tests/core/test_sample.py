"""Whatever belongs to a row goes with it."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.sample import RegressionSample
from densify._core.splitting import Scheme, Split
from densify._core.weights import RowWeights
from tests.core.samples import sample_of

ROW = np.arange(6)


def test_a_subset_of_a_subset_keeps_all_that_belongs_to_its_rows():
    whole = RegressionSample(
        ROW[:, None] * 1.0,
        (),
        ROW + 10.0,
        weights=RowWeights(6, ROW + 20.0, ROW + 30),
        scheme=Scheme(ROW + 40, ROW + 50.0, found_duplicates=True),
    )
    part = whole.subset(ROW > 1).subset(np.array([3, 0]))
    weights, scheme = part.weights, part.scheme
    found = [part.x[:, 0], part.y, weights.relative, weights.counts, scheme.groups, scheme.times]
    assert_array_equal(found, np.add.outer(10 * ROW, [5, 2]))
    assert (part.row_numbers.tolist(), weights.rows, part.size) == ([5, 2], 2, 67)
    assert scheme.found_duplicates


def test_each_side_of_a_split_has_its_own_counts_and_class_sizes():
    labels, relative = np.array([0, 1, 1, 2]), np.array([4.0, 1, 2, 9])
    sample = sample_of(np.eye(4), labels, weights=relative, copies=np.array([1, 5, 3, 2]))
    split = Split(np.array([0, 1, 2]), np.array([1, 3]), np.array([1, 2, 3]), np.array([3, 2]))
    training, held = sample.training(split), sample.held_out(split)
    assert_allclose(training.class_sizes, [2, 4, 0])
    assert_allclose(held.shares, [0, 1 / 7, 6 / 7])
    assert (training.size, held.size, held.labels.tolist()) == (6, 5, [1, 2])


def test_a_samples_splits_heed_its_classes_counts_and_seed(rng):
    x, labels, counts = rng.normal(size=(30, 2)), np.arange(30) // 24, rng.integers(1, 4, 30)
    found = sample_of(x, labels, copies=counts).splits(3, 7)
    for own, expected in zip(found, Scheme().splits(x, labels, 3, 7, counts), strict=True):
        assert_array_equal([own.test, own.test_counts], [expected.test, expected.test_counts])
