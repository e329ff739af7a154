"""Each condition under which repeated rows are taken for copies, on both of its sides."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from densify._core.duplicates import counted_duplicate_sets, duplicate_sets


def has_copies(x, counts, labels=None):
    rows = np.repeat(np.arange(len(x)), counts)
    return duplicate_sets(x[rows] * 1.0, None if labels is None else labels[rows]) is not None


def repeating(rows, repeated, times=2):
    return np.where(np.arange(rows) < repeated, times, 1)


def lattice(side, rows):
    """Two columns whose values are all equally common, in rows that share no pair of them."""
    first = np.arange(rows) % side
    return np.column_stack([first, (first + np.arange(rows) // side) % side])


@pytest.mark.parametrize(
    ("rows", "repeated", "times", "expected"),
    [(50, 2, 9, False), (50, 3, 2, True), (490, 5, 2, True), (500, 5, 2, False), (500, 3, 3, True)],
)
def test_three_rows_and_one_percent_must_repeat(rows, repeated, times, expected, rng):
    assert has_copies(rng.normal(size=(rows, 3)), repeating(rows, repeated, times)) == expected


@pytest.mark.parametrize(("times", "expected"), [(7, True), (8, False)])
def test_the_columns_must_allow_ten_times_the_rows(times, expected):
    """They allow 400, and there are 38 or 41."""
    assert has_copies(lattice(20, 20), repeating(20, 3, times)) == expected


@pytest.mark.parametrize(("repeated", "expected"), [(9, False), (10, True)])
def test_repeats_must_outnumber_pairs_that_differ_in_the_label_fivefold(repeated, expected, rng):
    x, labels = rng.normal(size=(100, 3)), np.arange(100) % 2
    x[[-1, -3]] = x[[-2, -4]]
    assert has_copies(x, repeating(100, repeated), labels) == expected


@pytest.mark.parametrize(("repeated", "expected"), [(22, False), (23, True)])
def test_repeats_must_outnumber_chance_pairs_of_independent_columns_fivefold(repeated, expected):
    """Of 150 rows, C(150, 2) / 50² = 4.47 pairs would be equal."""
    assert has_copies(lattice(50, 150), repeating(150, repeated)) == expected


@pytest.mark.parametrize(("repeated", "expected"), [(6, False), (7, True)])
def test_repeats_must_outnumber_what_the_near_misses_foretell_fivefold(repeated, expected):
    """90 pairs differ in the last column alone, where 29 + 29 + 8 go with one equal pair."""
    town = np.arange(90) // 3
    x = np.column_stack([town, 2 * town, np.arange(90) % 9])
    assert has_copies(x, repeating(90, repeated)) == expected


@pytest.mark.parametrize(
    ("rows", "typical", "expected"),
    [(200, 0, True), (200, 12, True), (200, 13, False), (2000, 88, True), (2000, 89, False)],
)
def test_rows_of_common_values_must_not_repeat_more(rows, typical, expected, rng):
    """A fifth are typical and 15% repeat. The correlation passes 3/√200, and then 0.1."""
    x = rng.normal(size=(rows, 4))
    x[: rows // 5, 0] = 0
    counts = np.roll(repeating(rows, rows * 3 // 20), rows // 5 - typical)
    assert has_copies(x, counts) == expected


def test_copies_in_the_whole_table_need_no_test_of_their_class(rng):
    x, labels = rng.normal(size=(60, 3)), (np.arange(60) < 2).astype(int)
    rows = np.r_[0:60, 0:5, 0, 1]
    found = duplicate_sets(x[rows], labels[rows])
    assert_array_equal(found[:, None] == found, rows[:, None] == rows)


@pytest.mark.parametrize(("coinciding", "expected"), [(29, True), (30, False)])
def test_a_class_is_tested_alone_if_it_repeats_five_times_as_much(coinciding, expected, rng):
    """The large class coincides on common values, and each row of the small one has a copy."""
    x, labels = rng.normal(size=(160, 4)), np.arange(160) // 150
    x[:coinciding, :2] = 0
    assert has_copies(x, repeating(160, coinciding) + labels, labels) == expected


@pytest.mark.parametrize(("disputed", "expected"), [(10, True), (11, False)])
def test_a_class_answers_for_its_share_of_the_pairs_that_differ_in_the_label(
    disputed, expected, rng
):
    """It has a tenth of the distinct rows, and five of them repeat."""
    x, labels = rng.normal(size=(100, 4)), np.r_[np.arange(90) % 2, np.full(10, 2)]
    x[1 : 2 * disputed : 2] = x[: 2 * disputed : 2]
    assert has_copies(x, repeating(100, 5)[::-1], labels) == expected


@pytest.mark.parametrize(
    ("rows", "times", "size"), [(30, 2, 2), (30, 3, 3), (30, 4, None), (29, 2, None)]
)
def test_a_coarse_table_that_was_exported_twice_or_thrice_is_cut_up(rows, times, size):
    x = np.array(list(itertools.product(range(4), repeat=3)), float)[:rows]
    each = np.repeat(np.arange(rows), times * (1 + np.arange(rows) % 3))
    found = duplicate_sets(x[each], None)
    if size is None:
        assert found is None
    else:
        assert_array_equal(
            found[:, None] == found, np.equal.outer(*[np.arange(len(each)) // size] * 2)
        )


def test_a_double_export_is_found_where_the_labels_disagree(rng):
    x, labels = np.tile(rng.normal(size=(40, 3)), (4, 1)), np.arange(160) // 80
    found = duplicate_sets(x, labels)
    originals = np.arange(160) % 40 + 40 * labels
    assert_array_equal(found[:, None] == found, originals[:, None] == originals)


def test_counted_copies_are_sets_only_if_each_holds_all_of_a_row(rng):
    detailed, counts = rng.normal(size=(40, 3)), repeating(41, 5)
    found = counted_duplicate_sets(detailed[np.r_[0:40, 9]], None, counts)
    assert (len(set(found)), found[9]) == (40, found[40])
    assert counted_duplicate_sets(detailed, None, np.ones(40, int)) is None

    coarse = np.array(list(itertools.product(range(4), repeat=3)), float)
    assert len(set(counted_duplicate_sets(coarse, None, np.full(64, 2)))) == 64
    assert counted_duplicate_sets(coarse, None, 2 * repeating(64, 5)) is None
