"""The whole wording of what is said of a table: its places, counts, values and remedies."""

from dataclasses import replace

import numpy as np
import pytest

from densify import DensifyError
from densify._data import cells, dates
from densify._data.arrow_columns import ArrowColumn
from densify._data.drift import pool_columns, with_names_of
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice, checks, choose_features
from densify._data.supervised import labelled_rows, numeric_rows
from densify._data.targets import check_labels, target_numbers
from densify._data.transforms import TransformChoice, choose_transform
from densify._feedback import Recorder, listening
from densify._setting_names import naming_flags
from tests.data.tables import said, table_with

REFIT = "or name the column in --exclude (or in --categorical, except for a density)"


def refusal(function, *arguments, **keywords):
    with naming_flags(), pytest.raises(DensifyError) as caught:
        function(*arguments, **keywords)
    return str(caught.value)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("-inf", "is not finite; correct it, or name it with --na if it means missing"),
        (
            "3kg",
            "is not like most of the column's numbers, which have no unit; "
            f"write them all in one unit, {REFIT}",
        ),
        (
            "3,5",
            "has a thousands separator or another decimal mark; "
            "name the decimal mark with --decimal . or --decimal ,",
        ),
        (
            "<3",
            "is not a plain number; remove the sign or mark, "
            f"name it with --na if it means missing, {REFIT}",
        ),
        ("oops", f"is not a number; correct it, name it with --na if it means missing, {REFIT}"),
    ],
)
def test_a_cell_that_is_no_number(cell, words):
    table = table_with({"a": "1 2 3", "x": ["1.5", cell, "2.5"]}, name="t.csv")
    assert refusal(cells.numbers, table, 1) == f"t.csv, row 2, column 'x': {cell!r} {words}"


@pytest.mark.parametrize(
    ("lists", "words"),
    [
        ([None, [1, 2], [3]], "the list has 1 number, not 2; lists that are fitted must all have"),
        ([None, [1, 2], [3, -1e200]], "the list holds a number that is not finite, or too large"),
    ],
)
def test_a_faulty_list_is_found_past_missing_and_sound_ones(lists, words):
    table = table_with({"v": ArrowColumn.of_values(lists)})
    assert refusal(cells.vectors, table, 0, 2).startswith(f"the data, row 3, column 'v': {words}")


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        ("2024-03-09", "soon", "is not a date; {}"),
        ("08:15", "soon", "is not a time of day; {}; a duration must be h:mm:ss or a plain number"),
        (
            "2024-03-09",
            "2024-03-09 8:15 PM EST",
            "names the time zone EST, and named zones are not read; "
            "write an offset such as +01:00, or leave the zone out",
        ),
    ],
)
def test_a_cell_that_is_no_time(good, bad, words):
    words = words.format("correct it, or say how it is written with --date-format")
    table = table_with({"t": [good, "", good, good, bad]})
    assert refusal(dates.times, table, 0) == f"the data, row 5, column 't': {bad!r} {words}"


@pytest.mark.parametrize(
    ("check", "values", "words", "in_a_command", "in_python"),
    [
        (
            checks.warn_of_missing_value_codes,
            np.array([-99, 1.5, 2, 3]),
            "'x' is -99 in 1 row, and otherwise between 1.5 and 3; if -99 means missing, ",
            "say --na -99",
            "replace it with NaN",
        ),
        (
            checks.warn_of_placeholder_dates,
            dates.Times(np.array([0.0, 0, 31, 32, 33])),
            "'x' is 1970-01-01 in 2 rows, and otherwise between 1970-02-01 and 1970-02-03; "
            "if that date is a placeholder, ",
            "give it to --na as the file writes it",
            "replace it with NaT",
        ),
    ],
)
def test_a_remedy_suits_a_command_or_python(check, values, words, in_a_command, in_python):
    assert said(check, "x", values) == f"warning: {words}{in_a_command}"
    recorder = Recorder()
    with listening(recorder):
        check("x", values)
    assert [remark.message for remark in recorder.remarks] == [words + in_python]


def test_a_target_of_the_wrong_kind():
    classes = tuple(map(str, range(40, 70)))
    assert refusal(check_labels, "y", classes, np.full(30, 4)) == (
        "the target 'y' has 30 different values in 120 rows, so it is a measurement or an "
        "identifier, not a label; to predict a number use densify regress, or choose another "
        "with --target, or insist with --categorical y"
    )
    assert said(check_labels, "y", (*classes, "NA"), np.full(31, 50)) == (
        "warning: the target 'y' looks like a measurement, with 30 whole numbers from 40 to 69, "
        "and a near miss counts as an error; use densify regress, "
        "or if they are labels, say --categorical y"
    )
    assert refusal(target_numbers, table_with({"y": "2024-03-09"}), 0) == (
        "the target 'y' holds dates, not numbers; to predict a label use densify classify, "
        "or choose another with --target"
    )


@pytest.mark.parametrize(
    ("rows_of", "size", "noun"),
    [(labelled_rows, "2 classes, 9 rows", "label"), (numeric_rows, "9 rows", "target")],
)
def test_what_is_predicted_from_which_rows(rows_of, size, noun):
    """A row with no target is counted once, whatever else it lacks."""
    table = table_with(
        {"x": "1 _ 4 8 _ 3", "z": "5 2 _ 1 9 4", "y": "1 2 1 _ _ 2", "n": "2 3 4 _ 0 0"}
    )
    assert said(rows_of, table, "y", ColumnChoice(), RoleChoice(counts="n")).splitlines() == [
        f"notice: predicting 'y' ({size}) from 'x', 'z'",
        f"notice: 2 rows with no {noun}: not fitted",
        "notice: 1 row with a weight or count of 0: not fitted",
        "notice: 2 rows with missing values: imputed",
    ]


def test_only_the_first_subject_that_repeats_is_named():
    table = table_with(
        {"x": "1 2 4 8", "user": "p p q r", "client": "s s t t", "y": "a b a b"},
    )
    assert said(labelled_rows, table, "y", ColumnChoice(("x",))).splitlines()[1:] == [
        "warning: 'user' repeats (3 values in 4 rows), so scores and tuning may reward "
        "recognising a subject; keep each one's rows in one fold with --group user"
    ]


def test_a_category_has_no_logarithm():
    table = table_with({"x": "1 2", "kind": "a b"})
    schema = choose_features(table, ColumnChoice(), {}, for_density=False)
    assert refusal(choose_transform, schema, table, TransformChoice(log=("KIND",))) == (
        "--log names 'kind', which is not among the numeric columns that are fitted: 'x'"
    )


def test_two_features_of_one_name():
    table = replace(table_with({"a": "1 2", "b": "3 4", "c": "5 6"}), names=("x", "b", "x"))
    assert refusal(choose_features, table, ColumnChoice(), {}, False) == (
        "the data: duplicate column name 'x', in columns 1 and 3; rename one, "
        "or leave them out with --exclude"
    )


def test_a_column_of_which_only_some_days_can_be_read():
    table = table_with({"d": ["9 Mar 2024", "10 Mar"]})
    assert refusal(choose_features, table, ColumnChoice(("d",)), {}, False) == (
        "the data, row 2, column 'd': '10 Mar' is not a date; correct it, or say how it is "
        "written with --date-format; or name the column in --categorical"
    )


def test_tables_with_nothing_to_compare():
    old, new = table_with({"a": "1", "b": "2"}, name="old"), table_with({"c": "3"}, name="new")
    assert refusal(pool_columns, [old, new], ColumnChoice(), ()) == (
        "old and new share no column: one has 'a', 'b', and the other 'c'; "
        "if they were misread, use --delimiter or --skip-rows"
    )
    new = table_with({"c": "3", "B": "4"})
    assert refusal(pool_columns, [old, new], ColumnChoice(exclude=("b",)), ()) == (
        "no column is left to compare; name some of 'b' in --columns"
    )
    assert refusal(pool_columns, [old], ColumnChoice(("a", "b")), ["b"]) == (
        "'b' cannot both be compared and name the groups"
    )


def test_a_table_without_a_header_is_matched_by_position_or_not_at_all():
    named = table_with({"a": "1", "b": "2"}, name="named")
    bare = table_with({"x1": "3", "x2": "4"}, name="bare", headed=False)
    assert with_names_of(named, bare).names == ("a", "b")
    assert with_names_of(bare, named).names == ("x1", "x2")
    assert with_names_of(named, table_with({"c": "1"})).names == ("c",)
    short = table_with({"x1": "3"}, name="short", headed=False)
    for pair in ((named, short), (short, named)):
        assert refusal(with_names_of, *pair) == (
            "short has no header and 1 column, but named has 2, so they cannot be matched"
        )
