"""The rows that tuning holds out, what each stands for, and when a search stops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from densify._core import tuning
from densify._core.duplicates import duplicate_sets
from densify._core.tuning import Trial
from densify._feedback import warn
from tests.core.samples import regression_sample, sample_of


@pytest.mark.parametrize(("gain", "best"), [(1e-9, 1), (1e-3, 2)])
def test_of_trials_that_are_as_good_the_first_wins(gain, best):
    trials = [Trial({"k": k}, score) for k, score in enumerate([0.3, 0.2, 0.2 - gain, 0.25])]
    assert tuning.best_trial(trials) is trials[best]


@pytest.mark.parametrize("differing", ["x", "y", "weights", "groups", "times"])
def test_only_rows_that_agree_in_everything_are_held_once(differing):
    columns = {name: np.array([1, 1, 1, 2]) for name in ("x", "y", "weights", "groups", "times")}
    columns[differing] = np.array([1, 3, 1, 2])
    x, y = columns.pop("x")[:, None], columns.pop("y")
    held = tuning.for_tuning(sample_of(x, y, copies=np.array([2, 1, 5, 4]), **columns))
    assert sorted(held.weights.counts) == [1, 4, 7]


def test_a_numeric_target_is_tuned_in_weighted_standard_units(rng):
    y, w = rng.normal(50, 9, 12), rng.integers(1, 5, 12)
    held = tuning.for_tuning(regression_sample(rng.random((12, 1)), y, weights=w / 3))
    assert_allclose(held.y.repeat(w), stats.zscore(y.repeat(w)))


def test_a_thinned_sample_keeps_its_classes_in_proportion_and_its_weights(rng):
    x, y = rng.uniform(1, 2, (200, 1)), np.repeat([0, 1, 2], [140, 50, 10])
    sample = sample_of(x, y, weights=x[:, 0])
    assert_array_equal(tuning.thinned_to(sample, 200).x, x)
    thinned = tuning.thinned_to(sample, 40)
    assert np.bincount(thinned.labels).tolist() == [28, 10, 2]
    assert_array_equal(thinned.weights.per_row, thinned.x[:, 0])


@pytest.mark.parametrize("has_labels", [False, True])
def test_counted_copies_are_grouped_by_their_features_and_target(has_labels, rng):
    x, y = rng.normal(size=(40, 3)), np.arange(40) % 2
    x[[1, 2]] = x[0]

    def grouped(**roles):
        sample = sample_of(x, y, **roles) if has_labels else regression_sample(x, y / 2, **roles)
        return tuning.with_counted_duplicates_grouped(sample).scheme

    copies = 1 + np.arange(40) % 3
    found = grouped(copies=copies)
    assert found.groups[0] == found.groups[2]
    assert (len(set(found.groups)), found.found_duplicates) == (39, True)
    assert grouped().groups is None
    assert_array_equal(grouped(copies=copies, groups=y).groups, y)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_counted_rows_are_grouped_only_where_the_repeated_rows_are(columns, rng):
    x, y, copies = rng.normal(size=(40, columns)), rng.normal(size=40), 2 + np.arange(40) % 3
    counted = tuning.with_counted_duplicates_grouped(regression_sample(x, y, copies=copies))
    repeated = duplicate_sets(x.repeat(copies, axis=0), y.repeat(copies))
    assert (counted.scheme.groups is None) == (repeated is None) == (columns == 1)


def test_absent_classes_are_numbered_out():
    sample, present = tuning.without_absent_classes(sample_of(np.eye(3), np.array([3, 1, 3])))
    assert (sample.classes, sample.labels.tolist(), list(present)) == (
        ("1", "3"),
        [1, 0, 1],
        [1, 3],
    )


@pytest.mark.parametrize(("largest_group", "folds"), [(5, 1), (4, 10)])
def test_only_groups_above_the_largest_take_folds(largest_group, folds, rng):
    groups = np.r_[np.arange(60) // 3, 0, 0]
    sample = sample_of(rng.random((62, 1)), groups % 2, groups=groups)
    splits = tuning.validation_splits(sample, 999, largest_group)
    assert [split.is_leave_one_out for split in splits] == [folds == 1] * folds
    assert sorted(np.concatenate([split.rows for split in splits])) == list(range(62))


def test_a_few_rows_of_each_block_stand_for_all_of_it(rng):
    x, w = rng.random((120, 1)), rng.uniform(0.2, 3, 120)
    sample = regression_sample(x, x[:, 0], weights=w, times=np.arange(120.0))
    splits = tuning.validation_splits(sample, 25)
    for block, split in enumerate(splits, start=1):
        assert (len(split.training.x), list(split.rows // 20)) == (20 * block, [block] * 5)
        assert_array_equal(split.held.x, x[split.rows])
        assert_allclose(split.mass, 4 * w[split.rows])
    rows = np.concatenate([split.rows for split in splits])
    found = tuning.mean_losses(splits, lambda split: split.held.x ** [1, 2])
    assert_allclose(found, np.average(x[rows] ** [1, 2], 0, w[rows]))


@pytest.mark.parametrize(
    ("offsets", "tried"),
    [([1, 2, 3, 0], 3), ([3, 1, 2, 1, 2, 3, 0], 6), ([1, 2, 2, 3, 0], 5), ([3, 2, 1, 0], 4)],
)
@pytest.mark.filterwarnings("error::densify.DensifyWarning")
def test_a_search_stops_when_it_has_worsened_twice_running(offsets, tried, rng):
    """The target is its own standard score, so that each candidate is off by its offset."""
    y, sizes = stats.zscore(rng.normal(size=50)), []

    def path(training, held):
        warn("of no interest to the user")
        sizes.append(training.size)
        return (held[:, 0] + offset for offset in offsets)

    trials = tuning.cross_validate("a", offsets, path, regression_sample(y[:, None], y), 20)
    assert [trial.settings for trial in trials] == [{"a": own} for own in offsets[:tried]]
    assert_allclose([trial.score for trial in trials], np.square(offsets[:tried]), atol=1e-12)
    assert sizes == [16] * 5


def test_a_class_that_a_fold_lacks_gets_no_probability():
    """The classes come in the order 2, 0, 1, and the path gives the known ones 1 : 3 : 4."""
    y = np.array([2, 2, 2, 0, 0, 2, 1, 0, 2, 1, 1, 1])
    sample = sample_of(np.arange(12)[:, None], y, times=np.arange(12.0))

    def path(training, held):
        yield np.log(np.tile([1, 3, 4][: len(training.classes)], (len(held), 1)))

    p = np.repeat([[0, 0, 8], [2, 0, 6], [1, 3, 4]], [2, 4, 4], axis=0) / 8
    (trial,) = tuning.cross_validate("a", [0], path, sample, 99)
    assert_allclose(trial.score, np.sum((p - np.eye(3)[y[2:]]) ** 2) / 10)


def test_a_row_in_several_folds_gets_the_mean_of_its_predictions(rng):
    x, copies = rng.normal(size=(8, 1)), np.array([1, 9, 2, 4, 1, 3, 7, 2])
    sample = regression_sample(x, x[:, 0], copies=copies)

    def predict(training, queries):
        return training.weights.mean(training.y) + queries[:, 0]

    by_fold = np.full((10, 8), np.nan)
    for own, split in zip(by_fold, sample.splits(10), strict=True):
        own[split.test] = np.average(x[split.train, 0], weights=split.train_counts)
    rows, found = tuning.held_out_predictions(sample, predict)
    assert_array_equal(rows, np.arange(8))
    assert_allclose(found, np.nanmean(by_fold, axis=0) + x[:, 0])
    alone = tuning.held_out_predictions(sample.subset(slice(1)), predict)
    assert_array_equal(alone, [[0], x[0]])
