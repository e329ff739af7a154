"""The words for each kind of change, on samples small enough to work out by hand."""

import numpy as np
import pytest

from densify._core.drift.comparison import ColumnComparison
from densify._core.drift.marginals import Finding
from densify._core.drift.relations import RelationFinding
from densify._data.drift import PooledColumn
from densify._reports.drift_wording import describe_change

NAN = np.nan
LEVELS = tuple("abcdefg")
OLD, NEW = [1, 2, 3, 4, 10], [2, 5, 7, 7, 7, 10, 12, 20, NAN, NAN]


def finding(kind, z=5.0, where=(), p_value=1e-6, weight=0.1):
    return Finding(kind, p_value, weight, z, where)


def words(old, new, marginals, relations=(), partners=(), **kind):
    """The pooled column also holds rows of other samples, before these and between them."""
    column = PooledColumn("x", np.r_[6, old, 6, new].astype(float), **kind)
    found = ColumnComparison(0.5, 0, list(marginals), list(relations))
    rows = 1 + np.arange(len(old)), 2 + len(old) + np.arange(len(new))
    return describe_change(column, found, [column, *partners], *rows, threshold=0.01)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (finding("missing"), "missing 0% → 20%"),
        (finding("location"), "median 3 → 7"),
        (finding("spread"), "wider: IQR 2 → 4"),
        (finding("rounding", where=(5,)), "multiples of 5: 20% → 38%"),
        (finding("ties"), "more tied values"),
        (finding("ties", -5), "fewer tied values"),
        (finding("tail", where=(1, 4)), "at most 4: 80% → 12%"),
        (finding("outliers", where=(10, 20)), "at least 10: 20% → 38%"),
        (finding("interval", where=(4, 7)), "from 4 to 7: 20% → 50%"),
        (finding("spike", where=(2, 2)), "equal to 2: 20% → 12%"),
        (finding("shares", 0), "equal to 7: 0% → 38%"),
    ],
)
def test_each_kind_of_test_has_its_words(test, expected):
    assert words(OLD, NEW, [test]) == expected


@pytest.mark.parametrize(
    ("old", "new", "kind", "z", "expected"),
    [
        ([5, 6, 9], [1, 2, 30], "location", -5, "median 6 → 2"),
        ([5, 6, 7], [1, 2, 30], "location", 5, "mean 6 → 11"),
        ([0, 0, 6], [0, 0, 3], "location", -5, "mean 2 → 1"),
        ([0, 0, 6], [0, 0, 3], "location", 5, "mostly higher"),
        ([0, 3, 6], [1, 3, 5], "location", -5, "mostly lower"),
        ([1234.5], [1234.62], "location", 5, "median 1234.5 → 1234.62"),
        ([99.52], [100.52], "location", 5, "median 99.52 → 100.5"),
        ([0.123456], [0.98765], "location", 5, "median 0.123 → 0.988"),
        ([-51.2345], [-51.0123], "location", 5, "median -51.23 → -51.01"),
        ([1234567.8], [7654321.1], "location", 5, "median 1234568 → 7654321"),
        ([1.23456e20], [9e20], "location", 5, "median 1.23e+20 → 9e+20"),
        ([0, 4, 8], [3, 4, 5], "spread", -5, "narrower: IQR 4 → 1"),
        ([-4] + [0] * 6 + [4], [-2] + [0] * 6 + [2], "spread", -5, "narrower: SD 2 → 1"),
        ([-1, 1] * 4, [-4] + [0] * 6 + [4], "spread", 5, "wider: SD 1 → 2"),
        ([0, 4, 8], [3, 4, 5], "spread", 5, "wider"),
        ([0, 4, 8], [1, 5, 9], "spread", -5, "narrower"),
    ],
)
def test_a_statistic_is_quoted_only_if_it_moved_the_way_the_test_says(old, new, kind, z, expected):
    assert words(old, new, [finding(kind, z)]) == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (finding("location"), "median 1970-01-04 → 1970-01-08"),
        (finding("spread"), "wider"),
        (finding("value", where=(2, 2)), "equal to 1970-01-03: 20% → 12%"),
    ],
)
def test_dates_are_written_as_dates(test, expected):
    assert words(OLD, NEW, [test], time_unit="date") == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (1, 300, "0.1% → 30%"),
        (412, 414, "41.2% → 41.4%"),
        (0, 998, "0% → 99.8%"),
        (1000, 4, "100% → 0.4%"),
    ],
)
def test_shares_get_decimals_only_to_tell_them_from_each_other_or_none_or_all(old, new, expected):
    old, new = (np.where(np.arange(1000) < count, 1.23456789, 0) for count in (old, new))
    found = words(old, new, [finding("value", where=(1.23456789,) * 2)])
    assert found == f"equal to 1.23456789: {expected}"


TAIL, OTHER_TAIL = finding("tail", 10, (10, 20)), finding("tail", -10, (1, 7))


@pytest.mark.parametrize(
    ("tests", "start"),
    [
        ([OTHER_TAIL, TAIL], "at least 10"),
        ([TAIL, finding("tail", -11, (1, 4))], "at most 4"),
        ([TAIL, finding("location", 7.5)], "median"),
        ([TAIL, finding("location", 6.5)], "at least 10"),
        ([TAIL, finding("spread", 9), finding("location", 8)], "median"),
        ([TAIL, finding("location", 9.9), finding("value", -9.5, (2, 2))], "equal to 2"),
        ([finding("missing", 99), TAIL, finding("location", 8)], "missing 0% → 20%; median"),
    ],
)
def test_the_strongest_test_is_told_unless_a_plainer_one_comes_near(tests, start):
    assert words(OLD, NEW, tests).startswith(start)


@pytest.mark.parametrize(
    ("missing", "location", "expected"),
    [
        (1e-9, 0.0009, "missing 0% → 20%; median 3 → 7"),
        (1e-9, 0.002, "missing 0% → 20%"),
        (0.002, 0.003, "missing 0% → 20%"),
        (0.003, 0.002, "median 3 → 7"),
    ],
)
def test_a_change_is_told_if_its_weighted_p_value_is_clear_or_the_clearest(
    missing, location, expected
):
    tests = [finding("missing", p_value=missing), finding("location", p_value=location)]
    assert words(OLD, NEW, tests) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([50, 40, 10], [20, 15, 15], "'c' 10% → 30%"),
        ([50, 10, 40], [20, 0, 10, 5, 9], "new levels 'e', 'd'; lost level 'b'"),
        ([80, 10, 10], [10, 20, 19, 1], "'a' 80% → 20%"),
        ([100], [12, 8, 9, 10, 11], "'a' 100% → 24%"),
        ([0, 0, 0, 0, 0, 0, 10], [0, 0, 0, 0, 0, 20], "new level 'f'; lost level 'g'"),
    ],
)
def test_levels_that_came_or_went_are_named_if_they_matter(old, new, expected):
    old, new = (np.repeat(np.arange(len(counts)), counts) for counts in (old, new))
    assert words(old, new, [finding("value")], levels=LEVELS) == expected


@pytest.mark.parametrize(
    ("ties", "expected"),
    [
        (finding("ties", 9), "fewer rare levels"),
        (finding("ties", -9), "more rare levels"),
        (finding("ties", 4), "new level 'b'"),
        (finding("ties", 9, p_value=0.5), "new level 'b'"),
    ],
)
def test_rare_levels_are_told_if_they_are_the_strongest_and_clear(ties, expected):
    assert words([0, 0], [0, 1], [finding("value"), ties], levels=LEVELS) == expected


RISING = [1, 2, 3, 4, 900]


@pytest.mark.parametrize(
    ("after", "partners", "direction", "levels", "expected"),
    [
        ([4, 3, 1, 2, NAN], (1,), "weaker", None, "y: correlation 1.00 → -0.80"),
        ([1, 2, 2, 1, NAN], (1,), "weaker", None, "y: correlation 1.00 → 0.00"),
        ([1, 2, 3, 4, 4], (1,), "weaker", None, "y: weaker"),
        ([2, 2, 2, 2, 2], (1,), "stronger", None, "y: stronger"),
        ([4, 3, 1, 2, 0], (1,), "lower", None, "y: lower than expected"),
        ([4, 3, 1, 2, 0], (1,), "higher", LEVELS, "y"),
        ([4, 3, 1, 2, 0], (1,), "weaker", LEVELS, "y: weaker"),
        ([4, 3, 1, 2, 0], (2,), "different", None, "kind: different"),
        ([4, 3, 1, 2, 0], (1, 2), "weaker", None, "y and kind: weaker"),
    ],
)
def test_a_relation_of_two_numbers_quotes_a_rank_correlation_that_changed(
    after, partners, direction, levels, expected
):
    values = np.r_[0, RISING, 0, RISING].astype(float)
    others = PooledColumn("y", values), PooledColumn("kind", values, LEVELS)
    tests = [
        RelationFinding(1e-5, 0.001, (2, 1), "higher"),
        RelationFinding(1e-4, 0.5, partners, direction),
    ]
    found = words([1, 2, 3, 4, 5], after, [], tests, others, levels=levels)
    assert found == f"relation with {expected}"


@pytest.mark.parametrize(
    ("kind", "where", "share", "start"),
    [
        ("spike", (2, 2), 0.85, "equal to 2"),
        ("value", (2, 2), 0.85, "equal to 2"),
        ("location", (), 0.5, "median"),
        ("spread", (), 0.6, "wider"),
        ("rounding", (5,), 0.6, "multiples of 5"),
    ],
)
def test_each_plainer_account_needs_its_share_of_the_evidence(kind, where, share, start):
    for margin, expected in ((0.01, start), (-0.01, "at least 10")):
        plainer = finding(kind, 10 * np.sqrt(share + margin), where)
        assert words(OLD, NEW, [TAIL, plainer]).startswith(expected)


def test_two_sides_that_differ_only_by_rounding_are_told_as_the_share_that_rose():
    assert words(OLD, NEW, [finding("tail", -10 - 1e-9, (1, 7)), TAIL]).startswith("at least 10")


def test_missing_shares_are_of_each_samples_own_rows():
    assert words([1, 2, 3, NAN], NEW, [finding("missing")]) == "missing 25% → 20%"


def test_a_light_test_needs_a_smaller_p_value_to_be_the_clearest():
    tests = [finding("missing", p_value=0.002, weight=0.01), finding("location", p_value=0.003)]
    assert words(OLD, NEW, tests) == "median 3 → 7"


def test_no_more_than_three_new_levels_are_named():
    new = np.repeat(np.arange(7), [9, 9, 20, 19, 18, 17, 16])
    found = words([0, 1] * 50, new, [finding("value")], levels=LEVELS)
    assert found == "new levels 'c', 'd', 'e' and 2 more"


@pytest.mark.parametrize(
    ("partner", "expected"),
    [
        ([1, 2, NAN, 4, 5], "correlation 1.00 → -1.00"),
        ([7, 7, 7, 7, 7], "weaker"),
        ([1, 1, 1, 2, 2], "correlation 0.87 → -0.87"),
    ],
)
def test_a_change_of_values_and_of_a_relation_are_both_told(partner, expected):
    other = PooledColumn("y", np.r_[0, partner, 0, partner].astype(float))
    tests = [finding("location")], [RelationFinding(1e-4, 0.5, (1,), "weaker")]
    found = words([1, 2, 3, 4, 5], [9, 8, 7, 6, 5], *tests, [other])
    assert found == f"median 3 → 7; relation with y: {expected}"
