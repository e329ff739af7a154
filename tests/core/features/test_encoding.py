"""Medians, indicators and codes, on a table that is small enough to work out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify import DensifyError, _limits
from densify._core.distances import NO_CODE
from densify._core.features import encoding
from densify._core.features.encoding import UNSEEN_LEVEL, Category, encode
from tests.core.samples import sample_of

NAN = np.nan
# A category, a number, a constant number, a category of one level and gaps, a constant category,
# and a number that is always missing.
TRAINING = np.array(
    [
        [4, 1, 7, 2, 3, NAN],
        [NAN, NAN, 7, 2, 3, NAN],
        [1, 9, NAN, NAN, 3, NAN],
        [4, 3, 7, 2, 3, NAN],
    ]
)
QUERIES = np.array(
    [
        [1, 5, 0, 2, 0, 0],
        [NAN, NAN, NAN, NAN, 0, 0],
        [4, -1, 0, 0, 0, 0],
        [UNSEEN_LEVEL, 0, 0, 2, 0, 0],
        [5, 0, 0, NAN, 0, 0],
    ]
)
NAMES = ["x0=1", "x0=4", "x0=(missing)", "x1", "x3=2", "x3=(missing)"]
ENCODED = np.array(
    [
        [1, 0, 0, 5, 1, 0],
        [0, 0, 1, 9, 0, 1],
        [0, 1, 0, -1, 0.4, 0.6],
        [0.6, 0.3, 0.1, 0, 1, 0],
        [0.6, 0.3, 0.1, 0, 0, 1],
    ]
)


@pytest.fixture
def sample():
    """The rows have 0.1, 0.1, 0.6 and 0.2 of the mass."""
    weights, copies = np.array([1.0, 1, 3, 2]), np.array([1, 1, 2, 1])
    return sample_of(TRAINING, np.zeros(4, int), [0, 3, 4], weights=weights, copies=copies)


@pytest.mark.parametrize(("drop", "kept"), [(False, [0, 1, 2, 3, 4, 5]), (True, [1, 2, 3, 5])])
def test_gaps_get_the_weighted_median_and_unseen_levels_the_shares(drop, kept, sample):
    found, columns = encode(sample, drop_baselines=drop)
    assert found.names(sample.features) == [NAMES[column] for column in kept]
    assert_allclose(found.apply(QUERIES), ENCODED[:, kept])
    assert_array_equal(columns, found.apply(TRAINING))


def test_constant_numbers_may_be_kept_but_not_empty_ones(sample):
    found, _ = encode(sample, drop_baselines=False, keep_constants=True)
    assert found.names(sample.features) == [*NAMES[:4], "x2", *NAMES[4:]]
    assert found.apply(QUERIES)[:2, 4].tolist() == [0, 7]


def test_only_a_category_of_more_than_the_most_levels_stays_codes(sample):
    found, columns = encode(sample, drop_baselines=False, most_levels=2)
    assert found.names(sample.features) == NAMES[3:]
    assert found.codes(QUERIES)[:, 0].tolist() == [0, 2, 1, NO_CODE, NO_CODE]
    assert_allclose(found.coded[0].shares, [0.6, 0.3, 0.1])
    assert_array_equal(encoding.with_codes(sample, columns, found).x, np.c_[columns, [1, 2, 0, 1]])


@pytest.mark.parametrize(("levels", "is_many"), [(100, False), (101, True)])
def test_many_levels_are_more_than_a_hundred(levels, is_many):
    column = np.arange(levels, dtype=float)
    found, _ = encode(sample_of(column[:, None], np.zeros(levels, int), [0]), False)
    categories = [Category.of(0, column % 2, None), Category.of(0, column, None)]
    assert bool(found.coded) == encoding.has_many_levels(categories) == is_many


def test_a_longer_table_keeps_fewer_levels_dense():
    most = [encoding.most_dense_levels(rows) for rows in (10, 20_000, 10**9)]
    assert most[0] == encoding.MOST_ONE_HOT_LEVELS > most[1] > most[2] > 2


def test_codes_become_sparse_indicators_and_slopes_become_effects(rng):
    x = np.array([[0, 5, 1], [1, 7, 0], [2, 5, 0], [2, 8, 0], [2, 9, 1.0]])
    categories = [Category.of(source, column, None) for source, column in enumerate(x.T)]
    x = np.vstack([x, [[2, 6, UNSEEN_LEVEL]]])
    codes = np.column_stack([category.codes(x) for category in categories])
    expected = (x[:, [0, 0, 1, 1, 1, 2]] == [1, 2, 7, 8, 9, 1]) * 1.0
    assert_array_equal(encoding.indicators(categories, codes).toarray(), expected)

    slopes, scores = rng.normal(size=(2, 6)), rng.normal(size=(6, 2))
    effects = encoding.effects_of(categories, slopes)
    expected[-1, 2:] = [0.2, 0.2, 0.2, 0.4]
    assert_allclose(encoding.with_effects(scores, effects, x), scores + expected @ slopes.T)
    assert_array_equal(np.hstack([own.slopes for own in effects]), slopes)


@pytest.mark.parametrize(("limit", "needed"), [("EXPANDED_FEATURES", 6), ("EXPANDED_CELLS", 24)])
def test_too_large_a_matrix_is_refused(limit, needed, sample, monkeypatch):
    monkeypatch.setattr(_limits, limit, needed)
    assert encode(sample, False)[1].shape == (4, 6)
    monkeypatch.setattr(_limits, limit, needed - 1)
    with pytest.raises(DensifyError, match=r"expanded features.*exclude"):
        encode(sample, False)
