"""What misleads is said once, with a remedy that works; ordinary tables get no warning."""

import re
import shlex

import numpy as np
import pytest

from tests.reference import csv_text


def warnings(result):
    assert result.status == 0, result.err
    return [line for line in result.err.splitlines() if line.startswith("warning")]


@pytest.fixture
def rare(rng):
    """One row in twenty is a fraud, and x is a poor sign of it."""
    fraud = np.arange(200) < 10
    return csv_text("x,y", rng.normal(0.5 * fraud), np.where(fraud, "fraud", "ok"))


@pytest.mark.parametrize(
    "command", ["classify", "classify --report classes", "classify --query t.csv", "compare"]
)
def test_a_class_that_is_never_predicted(command, rare, cli):
    (warning,) = warnings(cli(f"{command} t.csv -m lda", t=rare))
    assert "lda never predicts 'fraud'" in warning
    remedies = re.findall(r"--\w+ [\w=]+", warning)
    assert remedies == ["--priors equal", "--costs fraud=19"]
    for remedy in remedies:
        assert warnings(cli(f"{command} t.csv -m lda {remedy}")) == []


def test_when_a_class_never_predicted_is_worth_a_warning(rare, cli):
    files = {"t": rare, "few": "x\n0\n1\n", "many": "x\n" + "0\n" * 300}
    assert warnings(cli("classify t.csv -m lda --query few.csv", **files)) == []
    assert "never predicts 'fraud'" in cli("classify t.csv -m lda --query many.csv").err
    assert warnings(cli("classify t.csv -m baseline")) == []
    assert warnings(cli("compare t.csv -m baseline")) == []
    assert warnings(cli("classify t.csv -m lda --priors fraud=0,ok=1")) == []
    assert "lower --threshold" in cli("classify t.csv -m lda --positive fraud --threshold 0.9").err
    assert "raise --threshold" in cli("classify t.csv -m lda --positive ok --threshold 0.1").err


@pytest.mark.parametrize(
    "options",
    ["--report thresholds", "--report calibration", "--report coefficients", "--threshold 0.95"],
)
def test_the_positive_class_is_named(options, rare, cli):
    command = f"classify t.csv -m lda {options}"
    (warning,) = warnings(cli(command, t=rare))
    assert "positive class is 'ok'" in warning
    assert "--positive fraud" in warning
    assert "positive class" not in cli(f"{command} --positive ok").err
    for renamed, positive in (("ok", "clean"), ("fraud", "no")):
        table = rare.replace(renamed, positive).replace("ok", "yes")
        got = cli(command, t=table)
        assert "the positive class is" in got.err
        assert not any("positive" in line for line in warnings(got))


@pytest.mark.parametrize(
    "name", ["id", "patient_id", "Subject", "customerID", "visit id", "index", "who"]
)
@pytest.mark.parametrize("options", [[], ["-c", "x"]])
def test_an_identifier_that_repeats(name, options, cli, rng):
    subject = np.r_[0:60, 0:40]
    table = csv_text(
        f"{name},x,y", [f"s{n}" for n in subject], rng.normal(subject % 2), subject % 2
    )
    found = warnings(cli("classify t.csv -m lda", *options, t=table))
    if options and name == "who":
        return  # That column is never read.
    assert len(found) == 1
    assert f"{name!r} repeats (60 values in 100 rows)" in found[0]
    assert f"--group {shlex.quote(name)}" in found[0]
    assert warnings(cli("classify t.csv -m lda --group", name, *options)) == []


def test_identifiers_that_are_no_cause_for_alarm(cli, rng):
    x, y = rng.normal(size=(2, 100)), rng.integers(0, 2, 100)
    x[0] += 2 * y
    columns = {
        "id": np.arange(100),
        "site_id": [7] * 100,
        "order_id": [""] * 50 + [*range(50)],
        "index": np.arange(100) % 50,
        "subject": np.array(["art", "maths"])[np.arange(100) % 2],
        "paid": np.arange(100) % 25,
    }
    table = csv_text(",".join([*columns, "a,b,y"]), *columns.values(), *x, y)
    assert warnings(cli("classify t.csv -m lda", t=table)) == []
    header, rows = table.split("\n", 1)
    assert warnings(cli("classify t.csv -m lda", t=f"{header}\n{rows}{rows}")) == []


@pytest.mark.parametrize(
    ("values", "warned"),
    [
        (np.arange(600) % 30 + 18, True),
        (np.r_[np.arange(25), np.full(300, 12)], True),
        (np.arange(600) % 30 + 1, False),
        (np.arange(600) % 20 + 18, False),
    ],
)
def test_a_target_of_whole_measurements(values, warned, cli):
    table = csv_text("x,wage", values + 0.5, values)
    command = "classify t.csv -m baseline --report summary"
    assert ("'wage' looks like a measurement" in cli(command, t=table).err) == warned
    assert "measurement" not in cli(f"{command} --categorical wage").err


def test_a_notice_that_the_folds_repeat_in_other_words_is_given_once(cli, rng):
    """Each fold lacks the one row that gives another column its spread in class 0."""
    y, x = np.arange(40) % 2, rng.normal(size=(40, 6))
    x[y == 0] = np.eye(20, 6)
    table = csv_text("a,b,c,d,e,f,y", *x.T, y)
    for options in ("", "--save m --report metrics"):
        found = cli(f"classify t.csv -m qda --folds loo {options}", t=table).err.splitlines()
        assert len([line for line in found if "singular" in line]) == 1


def test_rows_outside_every_window_are_counted_over_the_folds(cli):
    table = csv_text("x,y", np.arange(12), np.arange(12) % 2)
    model = "parzen:kernel=tophat:bandwidth=0.01"
    assert "in 12 rows, no class" in cli(f"classify t.csv -m {model}", t=table).err
    assert cli(f"compare t.csv -m {model}").column("note")[0].startswith("in 12 rows, no class")


@pytest.mark.parametrize("table", ["iris.csv", "wine.csv", "penguins.csv -t species"])
def test_ordinary_tables_get_no_warning(table, cli):
    got = cli(f"classify {table} -k 5 --report metrics")
    assert warnings(got) == []
    assert "copies" not in got.err


def test_counts_of_detailed_rows_leak_and_counts_of_categories_do_not(cli, rng):
    counts, y = rng.integers(1, 5, 60), np.arange(60) % 2
    detailed = csv_text("a,b,c,n,y", *rng.normal(size=(3, 60)), counts, y)
    command = "classify t.csv -k 1 --report metrics"
    (warning,) = warnings(cli(f"{command} --counts n", t=detailed))
    assert "use --weights" in warning
    assert warnings(cli(f"{command} --weights n")) == []
    assert warnings(cli(f"{command} --counts n --query t.csv")) == []
    coarse = csv_text("a,n,y", np.arange(60) // 20 + y, counts, y)
    assert warnings(cli(f"{command} --counts n", t=coarse)) == []


def test_what_holds_in_only_some_folds_says_so(cli):
    """Only the folds that hold out one of the two crossed rows can be separated."""
    y = np.array([0] * 9 + [1, 0] + [1] * 9)
    said = cli(
        "classify t.csv -m logistic --folds loo", t=csv_text("x,y", np.arange(20) / 7, y)
    ).err
    assert "in 2 of 20 folds, " in said
