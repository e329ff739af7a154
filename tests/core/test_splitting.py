"""Which rows are fitted and which are tested, for groups, times, counts and copies."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import TimeSeriesSplit

from densify._core import ordering
from densify._core.duplicates import duplicate_sets
from densify._core.splitting import Scheme
from tests.reference import blobs


def fold_of_each_row(splits):
    folds = np.full(sum(len(split.test) for split in splits), -1)
    for number, split in enumerate(splits):
        folds[split.test] = number
        assert sorted([*split.train, *split.test]) == list(range(len(folds)))
    return folds


def test_groups_stay_whole_and_every_fold_gets_its_share(rng):
    sizes = np.tile([1, 3, 9, 30], 10)
    groups = np.repeat(np.arange(40), sizes)
    x, y = rng.normal(size=(len(groups), 2)), (groups < 20).astype(int)
    folds = fold_of_each_row(Scheme(groups).splits(x, y, 5))
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert_array_equal(pd.crosstab(y, folds), np.full((2, 5), 43))


def test_a_rare_class_inside_groups_reaches_every_fold(rng):
    groups, y = np.repeat(np.arange(50), 4), np.zeros(200, int)
    y[[3, 43, 83, 123, 163]] = 1
    for seed in range(5):
        folds = fold_of_each_row(Scheme(groups).splits(rng.normal(size=(200, 1)), y, 5, seed))
        assert sorted(folds[y == 1]) == [0, 1, 2, 3, 4]


def test_group_folds_follow_the_rows_and_the_seed(rng):
    (x, y), groups, order = blobs(rng), rng.integers(0, 25, 90), rng.permutation(90)
    folds = fold_of_each_row(Scheme(groups).splits(x, y, 4))
    moved = Scheme(99 - groups[order]).splits(x[order, ::-1], 2 - y[order], 4)
    assert_array_equal(fold_of_each_row(moved), folds[order])
    assert list(fold_of_each_row(Scheme(groups).splits(x, y, 4, seed=1))) != list(folds)


def test_too_few_groups_give_fewer_splits():
    x = np.arange(6.0)[:, None]
    assert len(Scheme(np.arange(6) % 3).splits(x, None, 5)) == 3
    assert Scheme(np.zeros(6, int)).splits(x, None, 5) == []
    assert Scheme(times=np.zeros(6)).splits(x, None, 5) == []


@pytest.mark.parametrize(("rows", "folds"), [(60, 5), (47, 3), (11, 5), (4, 3)])
def test_time_blocks_are_scikit_learns(rows, folds, rng):
    times = rng.permutation(rows).astype(float)
    splits = Scheme(times=times).splits(times[:, None], None, folds)
    expected = TimeSeriesSplit(folds).split(times)
    for split, (train, test) in zip(splits, expected, strict=True):
        assert (sorted(times[split.train]), sorted(times[split.test])) == (list(train), list(test))


def test_equal_times_stay_together_and_counts_fill_the_blocks():
    distinct, sizes = np.arange(6.0), np.array([8, 3, 2, 8, 1, 8])
    times = np.repeat(distinct, sizes)
    expanded = Scheme(times=times).splits(times[:, None], None, 2)
    counted = Scheme(times=distinct).splits(distinct[:, None], None, 2, counts=sizes)
    assert [set(times[split.test]) for split in expanded] == [{2, 3}, {4, 5}]
    assert [set(split.test) for split in counted] == [{2, 3}, {4, 5}]


def test_counts_are_dealt_as_the_expanded_rows_are(rng):
    (x, y), copies = blobs(rng, 30), rng.integers(1, 9, 30)
    rows = np.repeat(np.arange(30), copies)
    counted, expanded = Scheme().splits(x, y, 4, 3, copies), Scheme().splits(x[rows], y[rows], 4, 3)
    for own, plain in zip(counted, expanded, strict=True):
        assert_array_equal(np.repeat(own.test, own.test_counts), rows[plain.test])
        assert_array_equal(np.repeat(own.train, own.train_counts), rows[plain.train])


def test_billions_of_copies_are_dealt_evenly():
    copies = np.array([4, 1, 2]) * 10**9
    held = ordering.dealt_counts(np.array([[2.0], [0], [1]]), copies, 5, 0, np.array([0, 1, 0]))
    assert_array_equal(held.sum(axis=0), copies)
    assert_allclose(held, np.tile(copies / 5, (5, 1)), rtol=1e-3)


def sides(folds):
    splits = map(folds.split, range(len(folds)))
    return [(split.train.tolist(), split.test.tolist()) for split in splits]


def test_the_smallest_folds_are_a_row_a_group_or_a_time():
    ties, counts = np.array([7, 3, 9, 3]), np.array([2, 1, 1, 5])
    assert sides(Scheme().one_out(2, None)) == [([1], [0]), ([0], [1])]
    by_group = [([0, 2], [1, 3]), ([1, 2, 3], [0]), ([0, 1, 3], [2])]
    assert sides(Scheme(ties).one_out(4, counts)) == by_group
    assert sides(Scheme(times=ties / 2).one_out(4, counts)) == [([1, 3], [0]), ([0, 1, 3], [2])]


def test_one_copy_that_is_left_out_stands_for_all_of_its_row():
    folds = Scheme().one_out(3, np.array([3, 1, 2]))
    assert sides(folds) == [([0, 1, 2], [0]), ([0, 2], [1]), ([0, 1, 2], [2])]
    counts = [(own.train_counts.tolist(), *own.test_counts) for own in map(folds.split, range(3))]
    assert counts == [([2, 1, 2], 3), ([3, 2], 1), ([3, 1, 1], 2)]


def test_there_are_no_more_folds_than_copies_or_than_later_times():
    assert len(Scheme().folds(np.eye(2), None, 9, 0, np.array([3, 1]))) == 4
    times = np.array([0.0] * 9 + [1, 2])
    assert len(Scheme(times=times).folds(times[:, None], None, 2, 0, None)) == 2


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([3, 2, 2, 5], [([0], [1, 2]), ([0, 1, 2], [3])]),
        ([2, 3, 4, 1, 2], [([0, 1], [2]), ([0, 1, 2], [3, 4])]),
        ([1, 1, 1, 20], [([0, 1, 2], [3])]),
        ([20, 1, 1, 1], [([0], [1, 2, 3])]),
    ],
)
def test_rows_of_one_time_go_to_the_block_of_their_middle(sizes, expected):
    times = np.arange(len(sizes), dtype=float)
    assert sides(Scheme(times=times).folds(times[:, None], None, 2, 0, np.array(sizes))) == expected


def assert_copies_are(originals, x, y):
    found = duplicate_sets(x[originals], y[originals])
    assert_array_equal(found[:, None] == found, originals[:, None] == originals)


@pytest.mark.parametrize("columns", [2, 5])
def test_duplicates_are_found(columns, rng):
    x, y = rng.normal(size=(150, columns)).round(3), (np.arange(150) < 15).astype(int)
    x[::7, 0] = np.nan
    everyone = np.arange(150)
    assert duplicate_sets(x, y) is None
    assert_copies_are(np.tile(everyone, 2), x, y)
    assert_copies_are(np.r_[everyone, rng.choice(15, 120)], x, y)
    assert_copies_are(np.r_[everyone, 100:120], x, y)


def test_an_oversampled_class_is_found_among_coarse_values(rng):
    x, y = rng.integers(0, 12, (900, 4)).astype(float), (np.arange(900) < 12).astype(int)
    rows = np.r_[0:900, np.tile(np.arange(12), 30)]
    found = duplicate_sets(x[rows], y[rows])
    assert_array_equal(found[900:], found[rows[900:]])
    assert len(set(found[:900])) == 900


def test_a_doubled_table_of_categories_is_cut_into_pairs(rng):
    x, y = rng.integers(0, 3, (200, 3)).astype(float), rng.integers(0, 2, 200)
    found = duplicate_sets(np.r_[x, x], np.r_[y, y])
    assert set(np.bincount(found)) == {2}
    assert pd.DataFrame(np.r_[x, x]).groupby(found).nunique().max(axis=None) == 1


def coinciding_tables(rng):
    yield rng.integers(0, 3, (300, 3)), rng.integers(0, 2, 300)
    design = np.array(list(itertools.product(range(4), range(4), range(3))) * 10)
    yield design, design.sum(axis=1) % 2
    town = rng.integers(0, 40, 600)
    yield np.column_stack([town, town // 5]), town % 2
    yield np.column_stack([town, town * 1.7, -town]), rng.integers(0, 2, 600)
    yield np.eye(40)[town], town % 2
    party = rng.integers(0, 2, 400)
    loyalty = rng.uniform(0, 0.3, (400, 1))
    yield (rng.random((400, 16)) < loyalty) ^ party[:, None], party
    yield rng.exponential(size=(500, 6)) * (rng.random((500, 1)) < 0.6), rng.integers(0, 2, 500)
    yield rng.normal(size=(2000, 3)).round(1), rng.integers(0, 2, 2000)


def test_rows_that_merely_coincide_are_no_copies(rng):
    found = [duplicate_sets(x.astype(float), y) for x, y in coinciding_tables(rng)]
    assert [number for number, sets in enumerate(found) if sets is not None] == []
