"""Identical rows, and shuffles and subsamples that follow the values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core import ordering


@pytest.mark.parametrize("differing", [0, 1, 7, 8, 10])
def test_rows_are_identical_only_if_every_column_is(differing):
    values = np.array([3, -0.0, 3, 5, 0, 3, np.nan, np.nan])
    x = np.ones((8, 11))
    x[:, differing] = values
    found = ordering.distinct_rows(x)
    same = (values[:, None] == values) | np.eye(8, dtype=bool)
    assert_array_equal(found.group[:, None] == found.group, same)
    assert_array_equal(found.counts[found.group], same.sum(axis=1))
    assert_array_equal(found.group[found.first], np.arange(5))


def test_rows_that_all_differ_stand_alone():
    found = ordering.distinct_rows(np.array([[1.0, 2], [2, 1], [1, 1]]))
    assert (found.first[found.group].tolist(), found.counts.tolist()) == ([0, 1, 2], [1, 1, 1])


def test_occurrences_are_counted_in_order(rng):
    values = rng.integers(-3, 6, 200)
    assert_array_equal(ordering.occurrence(values), pd.Series(values).groupby(values).cumcount())


def test_a_shuffle_is_random_and_goes_class_by_class(rng):
    x, labels = np.arange(600.0)[:, None], rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    first, second = (ordering.shuffled_order(x, seed) for seed in (0, 1))
    assert sorted(first) == list(range(600))
    assert_allclose(np.corrcoef([first, second, x[:, 0]]), np.eye(3), atol=0.15)
    order = ordering.shuffled_order(x, 0, labels)
    assert np.count_nonzero(np.diff(labels[order])) == 2
    assert abs(np.corrcoef(order[labels[order] == 0], np.flatnonzero(labels == 0))[0, 1]) < 0.2


@pytest.mark.parametrize("most_values", [2, 3, 400])
def test_a_shuffle_follows_the_rows_wherever_they_stand(most_values, rng):
    values = rng.binomial(most_values - 1, np.linspace(0.1, 0.9, 12), (500, 12))
    x = np.unique(values, axis=0).astype(float)
    labels, moved = rng.integers(3, size=len(x)), rng.permutation(len(x))
    found = ordering.shuffled_order(np.exp(x[moved, ::-1] / 9), 4, (labels[moved] + 1) % 3)
    assert_array_equal(moved[found], ordering.shuffled_order(x, 4, labels))


@pytest.mark.parametrize("column", [0, 1, 9])
def test_every_column_has_a_part_in_the_shuffle(column, rng):
    x = np.c_[rng.integers(2, size=300), rng.integers(3, size=300), rng.normal(size=(300, 8))]
    without = ordering.shuffled_order(np.delete(x, column, axis=1))
    assert np.mean(ordering.shuffled_order(x) == without) < 0.05


def test_equal_rows_are_shuffled_apart():
    values = np.arange(400) % 2
    order = ordering.shuffled_order(values[:, None] * 1.0)
    assert_allclose(values[order].reshape(4, -1).mean(axis=1), 0.5, atol=0.15)


def test_a_subsample_holds_each_class_in_proportion(rng):
    x, labels = rng.normal(size=(200, 2)), np.repeat([0, 1, 2], [140, 50, 10])
    drawn = ordering.subsample(x, 60, labels)
    assert (len(set(drawn)), np.bincount(labels[drawn]).tolist()) == (60, [42, 15, 3])
    assert_array_equal(ordering.subsample(x, 200, labels), np.arange(200))
    assert_array_equal(ordering.subsample(x, 60, labels, np.ones(200, int)), drawn)


def test_a_subsample_draws_each_row_as_often_as_its_count_says(rng):
    x, counts = rng.normal(size=(50, 1)), rng.integers(1, 9, 50) ** 3
    draws = np.bincount(ordering.subsample(x, 40, counts=counts), minlength=50)
    assert draws.sum() == 40
    assert np.abs(draws - 40 * counts / counts.sum()).max() < 1


def test_a_row_may_have_no_copy_in_the_last_fold():
    for seed in range(4):
        held = ordering.dealt_counts(np.eye(3), np.array([2, 1, 1]), 4, seed, None)
        assert (held.sum(axis=0).tolist(), held.sum(axis=1).tolist()) == ([2, 1, 1], [1] * 4)


def test_billions_of_copies_follow_their_rows_and_the_seed(rng):
    x, counts, moved = rng.normal(size=(9, 2)), rng.integers(1, 9, 9) * 10**9, rng.permutation(9)
    labels = np.arange(9) % 2
    held = ordering.dealt_counts(x, counts, 3, 5, labels)
    assert_array_equal(held.sum(axis=0), counts)
    assert_array_equal(
        ordering.dealt_counts(x[moved], counts[moved], 3, 5, labels[moved]), held[:, moved]
    )
    assert not np.array_equal(ordering.dealt_counts(x, counts, 3, 6, labels), held)


def test_groups_are_dealt_by_their_rarest_class_and_then_from_large_to_small(rng):
    """With a fold for each group, the fold's number is the group's turn."""
    held = [[0], [2, 2, 0, 0, 0, 0], [0] * 9, [1, 2, 0], [0] * 3, [1], [2, 2]]
    groups = np.repeat(10 * np.arange(7), list(map(len, held)))
    x, labels = rng.normal(size=(len(groups), 2)), np.concatenate(held)
    folds = ordering.group_fold_numbers(x, groups, 7, 0, labels)
    assert_array_equal(folds, np.array([6, 2, 4, 0, 5, 1, 3])[groups // 10])


def test_groups_of_like_size_are_dealt_at_random(rng):
    groups = np.repeat([0, 1, 2], [4, 7, 8])
    x = rng.normal(size=(19, 1))
    turns = {tuple(ordering.group_fold_numbers(x, groups, 3, seed, None)) for seed in range(20)}
    assert turns == {tuple(np.array(own)[groups]) for own in ([1, 2, 0], [2, 1, 0])}
