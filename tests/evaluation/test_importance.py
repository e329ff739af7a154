"""Permutation importance, for a learner whose loss is known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.weights import RowWeights
from densify._data.supervised import Targets
from densify._evaluation import importance
from densify._evaluation.importance import PermutationImportance, Shuffles, importance_table
from densify._evaluation.outcomes import ScoredRows
from densify._evaluation.plan import Folding
from densify._feedback import collected_warnings, warn


class SquaredErrors:
    """Its model is a vector of slopes."""

    def losses(self, model, x, targets):
        warn(f"{len(x)} rows")
        return (x @ model - targets.values) ** 2


def shuffles_of(x, y, weights=None, seed=0, labels=()):
    return Shuffles.of(
        x, Targets(y, np.ones(len(y), bool), labels), weights or RowWeights(len(y)), seed
    )


@pytest.mark.parametrize(("rows", "times"), [(20, 100), (600, 8), (5001, 1)])
def test_a_short_table_is_permuted_several_times(rows, times, rng):
    lenders = shuffles_of(rng.random((rows, 1)), np.zeros(rows)).lenders
    assert_array_equal(np.sort(lenders), np.tile(np.arange(rows), (times, 1)))
    assert len(np.unique(lenders, axis=0)) == times
    assert np.mean(lenders == np.arange(rows)) < 0.1


def test_a_row_lends_as_often_as_its_mass_says_wherever_it_stands(rng):
    x, y, moved = rng.random((20, 1)), np.arange(20) % 2, rng.permutation(20)
    weights = RowWeights(20, rng.uniform(0.2, 3, 20), rng.integers(1, 4, 20))
    lenders = shuffles_of(x, y, weights, 3, ("a", "b")).lenders
    assert_allclose(np.bincount(lenders.ravel()), 2000 * weights.mass / weights.size, atol=1)
    others = shuffles_of(x[moved], y[moved], weights.take(moved), 3, ("a", "b")).lenders
    assert_array_equal(moved[others], lenders[:, moved])
    assert not np.array_equal(shuffles_of(x, y, weights, 4, ("a", "b")).lenders, lenders)


def test_the_scored_rows_hold_each_class_in_proportion(rng, monkeypatch):
    monkeypatch.setattr(importance, "MOST_ROWS_SCORED", 40)
    y = np.repeat([0, 1, 2], [140, 50, 10])
    scored = shuffles_of(rng.random((200, 1)), y, labels=tuple("abc")).scored
    assert np.bincount(y[scored]).tolist() == [28, 10, 2]


def test_importance_is_the_weighted_mean_rise_over_the_shuffles_and_the_folds(rng, monkeypatch):
    monkeypatch.setattr(importance, "MOST_ROWS_SCORED", 24)
    x, slopes, fold = rng.normal(size=(30, 3)), np.array([0, 1, -3]), np.arange(30) % 3
    y, w = x @ slopes + rng.normal(size=30), rng.uniform(0.2, 3, 30)
    shuffles, rows = shuffles_of(x, y), ScoredRows(RowWeights(30, w), fold)
    test = PermutationImportance(SquaredErrors(), shuffles)
    with collected_warnings() as warnings:
        parts = [test(slopes, own, rows.take(own)) for own in rows.by_fold()]
    found = importance_table(["a", "b", "c"], parts, Folding((), 0.5, by_row=False))

    errors, w = (x @ slopes - y)[:, None], w * shuffles.scored
    rises = np.mean((errors + (x[shuffles.lenders] - x) * slopes) ** 2, axis=0) - errors**2
    by_fold = [np.average(rises, 0, w * (fold == own)) for own in range(3)]
    assert list(found["column"]) == ["c", "b", "a"]
    assert_allclose(found["importance"][:2], np.average(rises, 0, w)[:0:-1])
    assert_allclose(found["se"][:2], np.std(by_fold, 0, ddof=1)[:0:-1] * np.sqrt(1 / 3 + 0.5))
    assert (found["importance"][2], found["se"][2]) == (0, 0)
    assert warnings == [f"{size} rows" for size in np.bincount(fold[shuffles.scored])]


def test_a_fold_with_no_scored_row_adds_nothing(rng):
    shuffles = replace(shuffles_of(rng.random((4, 2)), np.zeros(4)), scored=np.arange(4) > 1)
    with collected_warnings():
        found = PermutationImportance(SquaredErrors(), shuffles)(
            np.ones(2), np.arange(2), ScoredRows.of(RowWeights(2))
        )
    assert (found.values.shape, found.rows.weights.rows) == ((0, 2), 0)
