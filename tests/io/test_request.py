"""Which columns a run reads, and how soon it starts on a pipe."""

from itertools import compress

import pytest

from densify._io.request import LINES_TO_WAIT_FOR, Expected, Needed, Request

NAMES = ["", "shop", "patient", "Mass, g", "g", "v", "count", "w", "y"]


@pytest.mark.parametrize(
    ("needed", "used", "labels"),
    [
        (Needed(excluded=("", "shop", "v", "y")), "patient|Mass, g|g|count|w", ""),
        (Needed(("mass", " G")), "Mass, g|g", ""),
        (Needed(("g", "v[1]")), "g|v", ""),
        (Needed(("v",), labels=("W",)), "v|w", "w"),
        (Needed(("v",), last_labels=2), "v|w|y", "w|y"),
        (Needed(("v",), subjects=True), "|patient|v", "|patient"),
    ],
)
def test_the_columns_that_are_used_and_those_whose_spelling_counts(needed, used, labels):
    for own in (needed, needed.settled(NAMES)):
        assert "|".join(compress(NAMES, own.among(NAMES))) == used
        assert "|".join(compress(NAMES, own.holds_labels(NAMES))) == labels
    backwards = NAMES[::-1]
    assert needed.settled(NAMES).among(backwards) == needed.among(NAMES)[::-1]


def test_columns_that_may_name_or_count_the_rows_are_read_too():
    needed, names = Needed(("v",)), ["a", "b", "c", "count", "v"]
    assert Request(needed=needed).columns_to_read(names, [False, False]) == [0, 4]
    assert Request(needed=needed).columns_to_read(names, [False, True, True]) == [0, 1, 4]
    assert Request(needed=needed).columns_to_read(["", *names], []) == [0, 1, 5]
    assert Request(needed=needed, whole=True).columns_to_read(names, []) == [0, 3, 4]
    assert Request(needed=needed, whole=True).columns_to_read(["v", "b"], []) == [0, 1]
    assert Request(needed=needed).columns_to_read(names, [], headed=False) == [0, 4]


def test_a_query_that_is_matched_by_position_is_read_whole():
    request = Request(expected=Expected(("b",), frozenset(), None), needed=Needed(("b",)))
    assert request.columns_to_read(list("abc"), [], headed=False) == [0, 1, 2]
    assert request.columns_to_read(list("abc"), []) == [0, 1]


@pytest.mark.parametrize(
    ("lines", "can_start"),
    [
        ([], False),
        (["1,2"], False),
        (["body mass,kind"], False),
        (["1,2", "3,4,a"], True),
        (["A title", "run 2"], False),
        (["A title", '"Body Mass";other', "heavy;a"], True),
        (["Mass survey", "heavy,a"], False),
        (["word"] * LINES_TO_WAIT_FOR, False),
        (["word"] * (LINES_TO_WAIT_FOR + 1), True),
    ],
)
def test_a_pipe_is_scored_once_its_lines_reach_the_data(lines, can_start):
    assert Expected(("", "body mass", "kind"), frozenset(), None).can_start(lines) == can_start
