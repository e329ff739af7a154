"""Which columns `synthesize` and `impute` use, and what they say of their work."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from densify._data.schema import ColumnChoice
from densify._errors import DensifyError
from densify._feedback import collected_warnings
from densify._models.rows import synthesis
from densify._models.rows.columns import ModelledColumns, sort_columns, with_reasons
from densify._models.rows.imputation import fit_table_imputer
from densify._models.rows.synthesis import fit_synthetic_table
from tests.data.tables import heard, said, table_with

ALL = ColumnChoice()
MIXED = {
    "x": np.arange(60) % 7 / 2,
    "key": np.arange(60) % 5,
    "blank": "_ " * 60,
    "note": [f"seen on visit {n}" for n in range(60)],
    "day": [str(np.datetime64("2024-01-01") + n) for n in range(60)],
    "even": [f"[{n}, 1]" for n in range(60)],
    "uneven": [f"[{n}, 2]" if n % 2 else f"[{n}, 2, 3]" for n in range(60)],
}


def refusal(function, *arguments):
    with pytest.raises(DensifyError) as error:
        heard(function, *arguments)
    return str(error.value)


@pytest.mark.parametrize(
    ("choice", "found"),
    [
        (
            {},
            {"usable": [0, 4], "identifiers": [1], "empty": [2], "free text": [3], "lists": [5, 6]},
        ),
        ({"columns": ("day", "key", "x"), "exclude": ("key",)}, {"usable": [0, 4]}),
        (
            {"exclude": ("x", "day", "even"), "categorical": ("key", "note", "blank", "uneven")},
            {"usable": [1, 3], "empty": [2], "lists": [6]},
        ),
    ],
)
def test_each_chosen_column_is_usable_or_has_a_reason(choice, found):
    assert sort_columns(table_with(MIXED), ColumnChoice(**choice), lambda _, j: j == 1) == found


def test_a_column_with_no_name_is_called_by_its_number():
    table = table_with({"a": "1", "": "2", "c": "3"})
    words = with_reasons(table, {"identifiers": [1, 0], "lists": [2]})
    assert words == "'column 2', 'a' (identifiers); 'c' (lists)"


def test_dates_are_modelled_in_seconds_in_the_table_and_in_a_query():
    table = table_with({"k": "p q", "x": "1 2", "day": "1970-01-02 1970-01-04"})
    columns = ModelledColumns.of(table, [1, 2], ColumnChoice(exclude=("k",)))
    assert (columns.positions, columns.x.tolist()) == ((1, 2), [[1, 86_400], [2, 3 * 86_400]])
    query = table_with({"day": "1970-01-03", "x": "5"})
    assert columns.matrix(query).tolist() == [[5, 2 * 86_400]]


CODES = 10_000_001 + np.arange(10) ** 3 * 7919 % 8_000_000
STOCK = ["yes", "no", "maybe"]
REMARKS = [f"call back on {n}" for n in range(4)]


@pytest.mark.parametrize(
    ("cells", "identifies"),
    [
        (CODES, True),
        (np.r_[CODES, np.nan], True),
        (CODES[:9], False),
        (np.r_[CODES[:9], CODES[0]], False),
        (CODES - 9_000_000, False),
        (np.r_[CODES, 123_456_789], False),
        (np.r_[CODES, 10_000_000.5], False),
        (-CODES, False),
        (CODES // 10 * 10, False),
        (np.r_[CODES // 10 * 10, 10_000_001], True),
        ([f"202403{day:02}" for day in (1, 9, 3, 22, 15, 28, 7, 12, 30, 18)], False),
        (["Ann", "Bo", "", ""], True),
        (["Ann", "", ""], False),
        (["Ann", "Bo", "Bo"], False),
        (["a@x.org", "b@x.org", ""] * 2, True),
        (["a@x.org", "none"] * 2, False),
        (["@home", "@work"] * 2, False),
        (STOCK * 2 + REMARKS[:3], True),
        ([*STOCK, "never"] * 2 + REMARKS[:3], False),
        (["yes"] * 2 + REMARKS[:2], False),
        (REMARKS * 2, False),
        (["yes"] * 2 + [f"call on {n}" for n in range(4)], False),
    ],
)
def test_codes_names_addresses_and_remarks_may_identify(cells, identifies):
    assert synthesis._may_identify(ALL, table_with({"b": cells}), 0) == identifies


@pytest.mark.parametrize("cells", [CODES, np.arange(100, 160)])
def test_numbers_that_the_user_names_are_quantities(cells):
    assert not synthesis._may_identify(ColumnChoice(("b",)), table_with({"b": cells}), 0)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["blank"], "t.csv has no column with values to synthesize"),
        (
            ["blank", "note"],
            "cannot synthesize 'note' (free text); "
            "to keep one, with its real values, name it in --categorical",
        ),
    ],
)
def test_a_table_with_nothing_to_synthesize_is_refused(names, message):
    table = table_with({name: MIXED[name] for name in names}, name="t.csv")
    assert refusal(fit_synthetic_table, table, ALL, 0) == message


def test_the_synthesizer_is_told_which_of_its_columns_are_dates(monkeypatch):
    monkeypatch.setattr(synthesis, "fit_synthesizer", lambda x, features, rng, dates: dates)
    table = table_with({name: MIXED[name] for name in ("blank", "x", "day")})
    made, words = heard(fit_synthetic_table, table, ALL, 0)
    assert (made.synthesizer, made.positions, words) == ([1], [0, 1, 2], "")


def test_copies_and_broken_relations_are_added_up_over_the_batches():
    made = fit_synthetic_table(table_with({"x": np.full(10, 2.5)}), ALL, 0)
    batches = [SimpleNamespace(x=None, copies=c, breaches=b) for c, b in [(1, 4), (2, 3), (0, 0)]]
    made = replace(made, synthesizer=SimpleNamespace(batches=lambda count, rng: batches))
    assert said(list, made.batches(25)).splitlines() == [
        "7 rows, such as None: a relation that holds in every real row could not be kept",
        "warning: the table has too few combinations of values to avoid copying 3 rows from it; "
        "more columns or more rows would help",
        "notice: made 25 rows; copies of a real row that occurs once: 3",
    ]


@pytest.mark.parametrize(
    ("columns", "exclude", "message"),
    [
        ({"x": []}, (), "has no rows"),
        ({"x": "1 2"}, ("x",), "has no numbers, dates or categories"),
        ({"x": "_ _"}, (), "has no numbers, dates or categories, only 'x' (empty)"),
    ],
)
def test_a_table_with_nothing_to_impute_from_is_refused(columns, exclude, message):
    table, choice = table_with(columns, name="t.csv"), ColumnChoice(exclude=exclude)
    assert refusal(fit_table_imputer, table, choice, False, 0, False) == f"t.csv {message}"


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("7 7 _ _ _ _", "'b' has one value and is mostly blank; every blank will get that value"),
        ("7 7 7 _ _ _", None),
        ("7 8 _ _ _ _", None),
        ("_ _ _ _ _ _", "'b' is missing in every row, so it cannot be filled"),
    ],
)
def test_only_a_column_with_nothing_to_learn_from_is_warned_of(cells, words):
    table = table_with({"a": "1 5 2 4 9 3", "b": cells})
    with collected_warnings() as warnings:
        fit_table_imputer(table, ALL, False, 0, False)
    assert warnings == ([words] if words else [])


@pytest.fixture(scope="module")
def imputer():
    a = np.array([3, 1, 4, 8, 5, 9, 2, 6, 7, 12])
    table = table_with({"a": a, "b": 2 * a, "c": 3 * a})
    return fit_table_imputer(table, ALL, draw=False, seed=0, for_queries=True)


def test_filled_cells_are_marked_in_the_order_of_the_query_and_added_up(imputer):
    query = table_with({"c": "_ 15 _", "b": "8 10 12", "a": "_ 5 6"})
    tables, words = heard(list, imputer.completed([query, query], 0, mark=True, is_fitted=False))
    assert (tables[1].names, tables[1].echoed) == (("c", "b", "a", "imputed"), 3)
    assert list(tables[1].columns[3].texts()) == ["c;a", "", "c"]
    assert words == "notice: filled 6 missing values, in 'c', 'a'"


def test_a_complete_table_is_said_to_be_so(imputer):
    query = table_with({"a": "1", "b": "2", "c": "3"})
    words = said(list, imputer.completed([query], 0, mark=False, is_fitted=False))
    assert words == "notice: there was no missing value to fill"


def test_without_queries_only_the_columns_with_missing_values_are_fitted():
    table = table_with({"a": "1 5 2 4 9 3", "b": "2 _ 4 8 18 6"})
    assert list(fit_table_imputer(table, ALL, False, 0, False).imputer.predictors) == [1]


def test_dates_in_a_given_format_are_neither_free_text_nor_names():
    days = [f"{np.datetime64('2024-01-01') + n**2}".replace("-", "x") for n in range(60)]
    table, choice = table_with({"b": days}), ColumnChoice(date_format="%Yx%mx%d")
    assert sort_columns(table, ALL, lambda *_: False) == {"free text": [0]}
    assert sort_columns(table, choice, lambda *_: False) == {"usable": [0]}
    assert not synthesis._may_identify(choice, table.take(slice(12)), 0)


def test_a_query_column_that_is_all_blank_is_filled_without_a_warning(imputer):
    query = table_with({"a": "1 5 " * 20, "b": "2 10 " * 20, "c": "_ " * 40})
    (filling,), words = heard(imputer.fillings, query, None)
    assert (filling.column, len(filling.rows), words) == (2, 40, "")
