"""Which columns become features and targets, and what happens to gaps."""

import numpy as np
import pytest

from tests.reference import csv_text

ROWS = range(30)
NOISE = [round(np.sin(7 * row), 3) for row in ROWS]
LABELS = ["ab"[row % 2] for row in ROWS]


def features(cli, options, **files):
    return {
        row["setting"]: row["value"]
        for row in cli(f"classify t.csv -m lda --report summary {options}", **files).rows
    }["features"]


def test_identifiers_dates_and_free_text_are_left_out_unless_named(cli):
    text = csv_text(
        "ID,user_id,Unnamed: 0,when,note,x,kind,y",
        ROWS,
        ROWS,
        ROWS,
        ["2024-01-05"] * 30,
        [f"note {r}" for r in ROWS],
        NOISE,
        "pqr" * 10,
        LABELS,
    )
    assert features(cli, "", t=text) == "x,kind"
    assert features(cli, "-c id,X") == "ID,x"
    assert features(cli, "-x KIND") == "x"
    assert cli("parzen t.csv --report summary").column("column") == ["x"]


def test_a_name_with_a_comma_can_be_chosen(cli):
    got = cli("parzen t.csv -b 1 --report summary -c", "mass, g,x", t='x,"mass, g",z\n1,2,3\n')
    assert got.column("column") == ["mass, g", "x"]


def test_categorical_codes(cli):
    got = cli(
        "classify penguins.csv -t sex -c year -m logistic --categorical year --report coefficients"
    )
    assert got.column("term") == ["intercept", "year=2008", "year=2009"]


def test_labels_are_text_and_sort_as_numbers_if_they_all_are(cli):
    got = cli("classify t.csv -k 1 --query t.csv", t="x,y\n1,10\n2,9\n3,01\n4,1\n")
    assert (got.names[3:], got.column("predicted")) == (
        ["p_01", "p_1", "p_9", "p_10"],
        ["10", "9", "01", "1"],
    )


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        ("NA,EU", "'NA' is taken as a class"),
        ("yes,Yes", "differ only in case"),
        ("\uff41,a", "differ only"),
    ],
)
def test_doubtful_labels(labels, warning, cli):
    assert warning in cli("classify t.csv -q", t=csv_text("x,y", NOISE, labels.split(",") * 15)).err


@pytest.mark.parametrize("target", ["bill_length_mm", "body_mass_g", "flipper_length_mm"])
def test_a_measured_target_is_refused(target, cli):
    got = cli(f"classify penguins.csv -t {target}")
    assert (got.status, f"'{target}'" in got.err) == (1, True)
    assert cli(f"classify penguins.csv -t {target} --categorical {target} -m baseline").status == 0


def test_many_numbered_classes_are_labels(cli):
    assert (
        cli(
            "classify t.csv -k 1", t=csv_text("x,y", NOISE * 5, [row // 3 for row in range(150)])
        ).status
        == 0
    )


def test_a_row_counter_that_gives_the_label_away(cli):
    assert (
        "'row' merely counts"
        in cli("classify t.csv -q", t=csv_text("row,x,y", ROWS, NOISE, sorted(LABELS))).err
    )
    assert cli("classify t.csv -q", t=csv_text("row,x,y", ROWS, NOISE, LABELS)).err == ""


def test_gaps(cli):
    text = "x,y\n1,a\n2,a\n?,b\n9,b\n8,b\n1.5,\n"
    assert cli("classify t.csv -k 1 --folds loo --missing drop", t=text).column("predicted") == [
        "a",
        "a",
        "",
        "b",
        "b",
        "a",
    ]
    assert "line 4, column 'x'" in cli("classify t.csv --missing error").err
    imputed = cli("parzen t.csv -b 1 --missing impute").numbers("density")
    assert imputed[2] == imputed[1]


@pytest.mark.parametrize("query", ["V;U\n4,5;0\n0;4,5\n", "0,4.5\n4.5,0\n", "0 4.5 a\n4.5 0 b\n"])
def test_queries_match_by_name_or_else_by_position(query, cli):
    got = cli("classify t.csv -k 1 --query q.csv", t="u,v,y\n0,5,a\n5,0,b\n", q=query)
    assert got.column("predicted") == ["a", "b"]


def test_a_query_that_lacks_a_column(cli):
    got = cli("classify iris.csv --query q.csv", q="sepal_length\n5\n")
    assert (got.status, "'sepal_width'" in got.err) == (1, True)


def test_a_first_column_that_counts_the_rows_is_pointed_out(cli):
    table = "X,y\n" + "".join(f"{row},{row % 7}\n" for row in range(1, 30))
    assert "'X' counts the rows" in cli("parzen t.csv -b 1", t=table).err
