"""Targets that are of the wrong kind, or that a feature or a subject gives away."""

import numpy as np
import pytest

from densify import DensifyError
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.supervised import labelled_rows, numeric_rows
from densify._data.targets import check_labels, target_numbers
from tests.data.tables import said, table_with


def verdict(classes, sizes):
    try:
        told = said(check_labels, "y", tuple(map(str, classes)), np.resize(sizes, len(classes)))
    except DensifyError:
        return "refused"
    return "warned" if told else "taken"


@pytest.mark.parametrize(
    ("classes", "sizes", "expected"),
    [
        ([f"word {n}" for n in range(30)], 1, "refused"),
        ([f"word {n}" for n in range(30)], 2, "taken"),
        ([f"word {n}" for n in range(15)], 1, "taken"),
        ([0.5, 1, 1.5], 1, "taken"),
        (np.arange(10) / 4, 1, "refused"),
        (np.arange(10) / 4, 2, "taken"),
        ([*np.arange(10) / 4, "NA"], 1, "refused"),
        ([*np.arange(10) / 4, "other"], 1, "taken"),
        ([f"{n},5" for n in range(10)], 1, "refused"),
        ([f"{n}.00" for n in range(10)], 1, "taken"),
        (np.arange(30) / 4, 50, "refused"),
        (range(40, 50), 1, "taken"),
        (range(40, 55), 50, "taken"),
        (range(40, 70), 4, "refused"),
        (range(40, 70), 50, "warned"),
        (range(0, 60, 2), 50, "warned"),
        (range(30), 4, "taken"),
        (np.arange(1.0, 31), 4, "taken"),
        (range(30), [1, *[50] * 29], "warned"),
        (range(30), [*[50] * 29, 1], "warned"),
        (range(30), [50, 1, *[50] * 28], "taken"),
        ([*range(30), "NA"], [*[50] * 30, 1], "taken"),
    ],
)
def test_labels_are_told_from_measurements(classes, sizes, expected):
    assert verdict(classes, sizes) == expected


def test_one_wild_target_is_located(rng):
    def told(values):
        return said(target_numbers, table_with({"y": values}), 0)

    y = rng.normal(1e4, 1, 60).round(2)
    assert told(y) == told([*y[:8], 5000]) == told([*y, 5000, 15_000]) == ""
    assert "row 3, column 'y': the target 5000 lies so far" in told([np.nan, 1e4, 5000, *y])
    assert "if -999 means missing" in told([*y[:8], -999])


NUMBERS = np.arange(60.0)
SORTED = np.repeat(list("abc"), [30, 20, 10]).tolist()


@pytest.mark.parametrize(
    ("column", "labels", "is_warned_of"),
    [
        (NUMBERS, SORTED, True),
        (5 * NUMBERS[::-1], SORTED, True),
        (NUMBERS + NUMBERS // 10, SORTED, True),  # Some rows were filtered out.
        (NUMBERS, [*SORTED[:5], "b", *SORTED[6:]], True),
        (NUMBERS, np.tile(np.repeat(list("ab"), 6), 5).tolist(), False),
        (NUMBERS, ["a"] * 59 + ["b"], False),
        (NUMBERS + 0.5, SORTED, False),
        (NUMBERS // 4, SORTED, False),
        (NUMBERS**2, SORTED, False),
        (NUMBERS[:8], list("aaaabbbb"), False),
        ([f"p{row:02}" for row in range(60)], SORTED, False),
        (np.arange(60).astype("M8[D]").astype(str).tolist(), SORTED, False),
    ],
)
def test_a_row_number_that_sorts_the_classes(column, labels, is_warned_of, rng):
    table = table_with({"x": column, "y": labels}).take(rng.permutation(len(labels)))
    told = said(labelled_rows, table, "y", ColumnChoice(("x",)))
    assert ("'x' merely counts the rows" in told) == is_warned_of


def test_a_row_number_that_sorts_a_numeric_target(rng):
    table = table_with({"x": NUMBERS, "same": [0.5] * 60, "y": np.sort(rng.normal(size=60))})
    told = said(numeric_rows, table, "y", ColumnChoice())
    assert "'x' merely counts the rows" in told
    assert "notice: constant: 'same'\n" in told


@pytest.fixture
def visits(rng):
    """Eighty subjects with three rows each, in no order, and a label for each subject."""
    subject = rng.permutation(np.arange(240) // 3)
    return subject, rng.choice(["a", "b"], 80)[subject].tolist()


def told_of(name, cells, labels, features=("x",), **roles):
    x = np.random.default_rng(1).normal(size=len(labels))
    table = table_with({"x": x, name: cells, "y": labels})
    return said(labelled_rows, table, "y", ColumnChoice(features), RoleChoice(**roles))


def test_a_subject_that_is_named_as_one_need_only_repeat(visits):
    subject, labels = visits
    cells = ["NA" if own < 5 else f"s{own}" for own in subject]
    assert "'patient' repeats (75 values in 225 rows)" in told_of("patient", cells, sorted(labels))
    unlabelled = ["" if own >= 70 else label for own, label in zip(subject, labels, strict=True)]
    assert "'patient' repeats (65 values in 195 rows)" in told_of("patient", cells, unlabelled)
    assert "repeats" not in told_of("patient", [0, *range(239)], labels)
    assert "repeats" not in told_of("patient", [7] * 240, labels)
    for role in ("weights", "group", "time"):
        assert "repeats" not in told_of("patient", subject + 1, labels, **{role: "patient"})


def test_a_feature_with_few_values_is_no_subject(visits):
    subject, labels = visits
    assert "repeats" in told_of("subject", subject % 4, labels)
    assert "repeats" not in told_of("subject", subject % 4, labels, ("x", "subject"))
    assert "repeats" in told_of("subject", subject, labels, ("x", "subject"))


def test_other_identifiers_must_also_repeat_the_label(visits, rng):
    subject, labels = visits
    assert "'index' repeats (80 values" in told_of("index", subject, labels)
    assert "repeats" not in told_of("index", subject, sorted(labels))
    assert "repeats" not in told_of("index", subject, rng.choice(list("aaaaaaaab"), 240).tolist())
    assert "repeats" not in told_of("height", subject, labels)
    assert "repeats" not in told_of("index", subject[subject < 3], list("aaaaaaaab"))


def test_unused_free_text_may_name_subjects(visits):
    subject, labels = visits
    texts = [f"s{own}" if own < 50 else f"row {row}" for row, own in enumerate(subject)]
    assert "'note' repeats (140 values" in told_of("note", texts, labels)
    assert "repeats" not in told_of("note", texts, labels, ("x", "note"))
    assert "repeats" not in told_of("note", [f"s{own}" for own in subject], labels)


def test_copies_of_a_row_are_no_second_visit(rng):
    rows = np.r_[np.arange(60), np.arange(30)]
    x, z = rng.normal(size=(2, 60))[:, rows]
    table = table_with({"id": rows, "x": x, "z": z, "y": rows % 2})
    told = said(labelled_rows, table, "y", ColumnChoice())
    assert ("30 rows are copies" in told, "repeats" in told) == (True, False)


@pytest.mark.parametrize(
    ("subjects", "agreeing", "is_warned_of"),
    [(200, 152, True), (200, 148, False), (36, 32, True), (36, 28, False)],
)
def test_labels_must_repeat_halfway_from_chance_to_always_and_by_four_standard_errors(
    subjects, agreeing, is_warned_of
):
    """With two even classes, that is in 3/4 of 200 pairs, and in 1/2 + 2/√36 of 36 pairs."""
    first = np.arange(subjects) % 2
    second = np.where(np.arange(subjects) < agreeing, first, 1 - first)
    told = told_of("index", np.tile(np.arange(subjects), 2), np.r_[first, second])
    assert ("'index' repeats" in told) == is_warned_of


def test_a_copy_under_another_subject_counts_for_that_one(rng):
    rows = np.r_[np.arange(60), np.arange(30)]
    x, z = rng.normal(size=(2, 60))[:, rows]
    table = table_with({"id": np.r_[:60, 1:31], "x": x, "z": z, "y": rows % 2})
    assert "'id' repeats (60 values in 90 rows)" in said(labelled_rows, table, "y", ColumnChoice())


@pytest.mark.parametrize("role", ["group", "time"])
def test_no_subject_is_looked_for_once_the_folds_are_settled(role, visits):
    subject, labels = visits
    table = table_with({"x": np.sin(range(240)), "user": subject, "r": subject // 2, "y": labels})
    told = said(labelled_rows, table, "y", ColumnChoice(("x",)), RoleChoice(**{role: "r"}))
    assert "repeats" not in told
