"""Flags that cannot go together are refused with a reason, and their near misses are not."""

from pathlib import Path

import pytest

FITTED = "the model is already fitted"
COLUMNS = ["--columns a", "--exclude a"]
DECISIONS = ["--priors equal", "--costs p=2", "--positive p", "--threshold 0.3"]
KINDS = ["--log a", "--period a=9", "--point-mass 0", "--geo a,b"]
SUPERVISED = [*COLUMNS, "--model knn", "--categorical a", "--folds 2", "--time a", "-k 1"]
TABLE = "a,b,n,y\n1,2,1,p\n2,1,2,p\n3,5,1,p\n2,3,2,p\n6,4,1,q\n7,8,3,q\n9,6,1,q\n8,9,1,q\n"


@pytest.fixture(autouse=True)
def table(scratch):
    Path("t.csv").write_text(TABLE)


def assert_refused(result, message):
    assert (result.status, result.out, result.err) == (2, "", f"error: {message}\n")


@pytest.mark.parametrize(
    ("command", "first", "others", "reason"),
    [
        ("compare", "--query t.csv", ["--folds 2", "--repeats 2"], "the query is the test"),
        (
            "compare",
            "--density",
            ["--regress", "--target y", "--categorical a", "--metric auc"],
            "that is for classifiers and regressors",
        ),
        ("compare", "--density", DECISIONS, "that is for classifiers"),
        ("compare", "--regress", DECISIONS, "that is for classifiers"),
        (
            "parzen",
            "--load m",
            [*COLUMNS, *KINDS, "--weights a", "--counts a", "--by y", "--loo", "--bandwidth 1"],
            FITTED,
        ),
        ("knn-density", "--load m", ["-k 1", "--scale none", "--by y"], FITTED),
        (
            "outliers",
            "--load m",
            [*COLUMNS, *KINDS[:2], "--categorical a", "--counts a", "--by y"],
            FITTED,
        ),
        (
            "outliers",
            "--report summary",
            ["--flagged", "--lowest 1", "--query t.csv", "--plot", "--figure f.png"],
            "a summary scores no rows",
        ),
        ("classify", "--load m", SUPERVISED, FITTED),
        ("regress", "--load m", SUPERVISED, FITTED),
        ("classify", "--query t.csv", ["--folds 2"], "the query is the test"),
        ("regress", "--query t.csv", ["--folds 2"], "the query is the test"),
        (
            "classify",
            "--explain",
            ["--report metrics"],
            "reasons are for rows; see --report importance",
        ),
        (
            "regress",
            "--report metrics",
            ["--levels 0.1", "--above 0"],
            "those add columns to the rows",
        ),
    ],
)
def test_two_flags_that_clash_are_both_named(command, first, others, reason, cli):
    for other in others:
        assert_refused(
            cli(f"{command} t.csv {first} {other}"),
            f"{first.split()[0]} cannot be used with {other.split()[0]}: {reason}",
        )


@pytest.mark.parametrize(
    ("command", "flag", "verb"),
    [
        *(("parzen", flag, "give") for flag in ("--query t.csv", "--at 1", "--grid 3")),
        ("parzen", "--sample 2", "give"),
        ("outliers", "--query t.csv", "score"),
        ("classify", "--query t.csv", "predict"),
        ("regress", "--query t.csv", "predict"),
    ],
)
def test_a_loaded_model_takes_its_rows_from_one_place(command, flag, verb, cli):
    assert_refused(
        cli(f"{command} --load m t.csv {flag}"),
        f"{flag.split()[0]} cannot be used with FILE: with --load, each says which rows to {verb}",
    )


COEFFICIENTS = "--report coefficients needs -m {}, and the training rows"
NO_ONE_PREDICTION = (
    "with --counts, a row's observations fall in several folds, so it has no one prediction; "
    "add --query FILE, or a report such as --report metrics"
)
OWN_FILES = "the table (-o), --save and --figure each need a file of their own"
KEEPS_DATA = "--save would replace the data with the model; choose another name"
ONE_PIPE = "FILE and --query cannot both be standard input; name a file for one"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        *((f"compare t.csv {flag}", f"{flag.split()[0]} needs --density") for flag in KINDS),
        ("compare t.csv --regress --log a", "--log needs --density"),
        ("compare t.csv --interval 0.5", "--interval needs --regress"),
        ("compare t.csv --density --interval 0.5", "--interval needs --regress"),
        *(
            (
                f"parzen --load m t.csv --report {report}",
                f"--load cannot be used with FILE: the {report} come from the model alone",
            )
            for report in ("quantiles", "modes", "regions")
        ),
        (
            "outliers t.csv --weights n",
            "outliers takes no --weights, since a p-value is a count of rows; "
            "if each row stands for several, use --counts",
        ),
        (
            "classify t.csv --toward p",
            "--toward chooses the class of the reasons, so it needs --explain",
        ),
        ("classify t.csv -m qda --report coefficients", COEFFICIENTS.format("logistic or -m lda")),
        ("classify --load m --report coefficients", COEFFICIENTS.format("logistic or -m lda")),
        ("regress t.csv -m knn --report coefficients", COEFFICIENTS.format("linear")),
        ("regress --load m --report coefficients", COEFFICIENTS.format("linear")),
        ("classify t.csv --counts n", NO_ONE_PREDICTION),
        ("regress t.csv -t b --counts n --save m --explain", NO_ONE_PREDICTION),
        *(
            (f"curse --{name}=", f"--{name} is for a picture; add --plot or --figure FILE")
            for name in ("title", "xlabel", "ylabel")
        ),
        ("parzen t.csv -o m --save ./m", OWN_FILES),
        ("parzen t.csv -o f.png --figure f.png", OWN_FILES),
        ("parzen t.csv --save f.png --figure f.png", OWN_FILES),
        ("parzen t.csv -o /dev/null --save f.png --figure f.png", OWN_FILES),
        ("parzen t.csv --save /dev/stdout", OWN_FILES),
        ("parzen t.csv --save ./t.csv", KEEPS_DATA),
        ("parzen iris.csv ./t.csv --save t.csv", KEEPS_DATA),
        ("parzen iris.csv --query t.csv --save t.csv", KEEPS_DATA),
        ("parzen --query -", ONE_PIPE),
        ("parzen t.csv - --query -", ONE_PIPE),
        ("parzen - t.csv -", "standard input (-) can be read only once"),
        *(
            (
                f"simulate normal --spreadsheet -o out.{kind.lower()}",
                f"--spreadsheet is for CSV, and cannot be used with {kind} output",
            )
            for kind in ("Parquet", "GeoJSON")
        ),
        (
            "simulate normal -o out.geojson",
            "GeoJSON is for densify parzen with --report regions or modes; "
            "for this table, use --format csv",
        ),
        (
            "drift t.csv t.csv t.csv",
            "drift compares two tables, REFERENCE and NEW, but got 3; a folder is one table, "
            "- is standard input, and --across COL splits one table",
        ),
    ],
)
def test_the_whole_reason_for_a_refusal(command, message, cli):
    assert_refused(cli(command), message)
    assert Path("t.csv").read_text() == TABLE


@pytest.mark.parametrize(
    ("command", "column"),
    [
        ("classify t.csv -c a -m lda --folds 2 --explain --report rows", "predicted"),
        ("classify t.csv -c a -m lda --report coefficients", "term"),
        ("classify t.csv -c a -m logistic --l2 1 --report coefficients", "term"),
        ("classify t.csv -c a -m lda --counts n --query t.csv", "predicted"),
        ("classify t.csv -c a -m lda --counts n --folds 2 --report metrics", "accuracy"),
        ("regress t.csv -c a -t b -m linear --report rows --above 3", "p_above"),
        ("outliers t.csv -c a --report rows --lowest 1", "score"),
    ],
)
def test_flags_that_go_together(command, column, cli):
    assert column in cli(command).rows[0]


def test_counts_are_taken_where_no_row_is_cross_validated(cli):
    assert cli("classify t.csv -c a -m lda --counts n --save m").status == 0
    assert len(cli("classify --load m t.csv --counts n").rows) == 8


def test_several_outputs_may_be_thrown_away(cli):
    got = cli("parzen t.csv -c a -b 1 -q -o /dev/null --save /dev/null")
    assert (got.status, got.out, got.err) == (0, "", "")


@pytest.mark.parametrize(("report", "rows"), [("rows", 8), ("clusters", 8), ("summary", 1)])
def test_a_loaded_density_takes_a_file_for_these_reports(report, rows, cli):
    cli("parzen t.csv -c a -b 1 --save m")
    assert len(cli(f"parzen --load m t.csv --report {report}").rows) == rows
