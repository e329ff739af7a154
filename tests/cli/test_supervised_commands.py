"""What `classify`, `regress` and `compare` write, say, save and draw."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from densify._cli.output import Outputs

TABLE = "a,b,c,y\n1,2,5,p\n2,1,3,p\n3,5,4,p\n2,3,1,p\n6,4,2,q\n7,8,6,q\n9,6,1,q\n8,9,4,q\n"
LDA, LINEAR = "classify t.csv -c a -m lda", "regress t.csv -c a -t b -m linear"
CLASSIFIERS = "compare t.csv -c a -m baseline -m lda --folds 2"
REGRESSORS = "compare t.csv -c a -t b --regress -m baseline -m linear --folds 2"
DENSITIES = "compare t.csv --density -m parzen:b=99,3 --folds 2"


@pytest.fixture(autouse=True)
def table(scratch):
    Path("t.csv").write_text(TABLE)


@pytest.mark.parametrize("command", [LDA, LINEAR])
def test_save_alone_only_fits(command, cli):
    got = cli(f"{command} --save m")
    assert (got.status, got.out, Path("m").exists()) == (0, "", True)


@pytest.mark.parametrize(
    "flag",
    [
        "--query t.csv",
        "--report rows",
        "-o -",
        "--folds 2",
        "--explain",
        "--levels 0.1",
        "--above 0",
    ],
)
def test_save_gives_rows_too_if_a_flag_asks_about_them(flag, cli):
    assert cli(f"{LINEAR} --save m {flag}").column("c") == list("53412614")


def test_a_loaded_model_is_described_and_can_be_saved_with_a_new_decision(cli):
    cli("classify t.csv -c a --alpha 1 --save m")
    got = cli("classify --load m t.csv --threshold 0 --save all_q")
    assert got.err.startswith("predicting 'y' with knn: k = 3, fitted on 8 rows\n")
    assert "the positive class is 'q'" in got.err
    assert got.column("predicted") == ["q"] * 8
    assert cli("classify --load all_q t.csv").column("predicted") == ["q"] * 8


@pytest.mark.parametrize(("fit", "target"), [(LDA, "y"), (LINEAR, "b")])
def test_a_loaded_model_finds_its_target_under_another_name(fit, target, cli):
    cli(f"{fit} --save m", renamed=TABLE.replace(target, "outcome"))
    command = f"{fit.split()[0]} --load m --report metrics"
    assert cli(f"{command} renamed.csv -t outcome").rows == cli(f"{command} t.csv").rows


def test_a_loaded_regressor_keeps_its_interval_unless_another_is_given(cli):
    cli(f"{LINEAR} --interval 0.5 --save m")
    for flag, level in (("", 0.5), ("--interval 0.8", 0.8)):
        fitted = f"{LINEAR} --interval {level} --query t.csv"
        got = cli(f"regress --load m t.csv {flag}")
        assert got.rows == cli(fitted).rows
        assert f"the {level:.0%} intervals hold" in got.err
        metrics = cli(f"regress --load m t.csv {flag} --report metrics")
        assert metrics.rows == cli(f"{fitted} --report metrics").rows
    assert "the 90% intervals hold" in cli(LINEAR).err


def test_the_closing_notice_counts_every_batch(cli):
    cli(f"{LDA} --save m", one="a,y\n1,p\n1,q\n", two="a,y\n9,q\n9,q\n", three="a,y\n9,p\n")
    assert (
        "accuracy 0.6000: 2 of 5 wrong\n" in cli("classify --load m one.csv two.csv three.csv").err
    )


@pytest.mark.parametrize("query", ["", "--query t.csv"])
@pytest.mark.parametrize(("command", "score"), [(LDA, "accuracy"), (LINEAR, "rmse")])
def test_no_score_is_given_if_the_pipe_was_closed(command, score, query, cli, monkeypatch):
    assert score in cli(f"{command} {query}").err
    monkeypatch.setattr(Outputs, "_send", Mock(side_effect=BrokenPipeError))
    got = cli(f"{command} {query}")
    assert got.status == 0 and score not in got.err


def test_a_role_is_required_of_a_query_only_if_it_was_named_for_the_query(cli):
    got = cli(f"{LDA} --weights c --save m --query q.csv --report metrics", q="a,y\n1,p\n9,q\n")
    assert got.status == 0 and "--weights is for the fit alone" in got.err
    assert cli("classify --load m q.csv --weights c --report metrics").status == 1


def test_a_wrong_class_for_the_reasons_fails_before_the_fit(cli, spy):
    fit = spy("densify._evaluation.classification.Classification.fit")
    got = cli(f"{LDA} --explain --toward r --save m -q")
    assert got.status == 2 and "--toward" in got.err and "'r'" in got.err
    fit.assert_not_called()


@pytest.mark.parametrize("report", ["rows", "summary"])
def test_too_many_columns_to_draw_fail_before_anything_is_written(report, cli):
    got = cli(f"classify t.csv -m lda --plot --report {report}")
    assert (got.status, got.out) == (2, "")
    assert "a picture shows one or two numeric columns" in got.err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{LDA} --report confusion", "actual ↓ predicted →"),
        (
            "classify t.csv -c b -m logistic --report coefficients",
            "Estimates are log odds of the class q.",
        ),
        (CLASSIFIERS, "ranked by accuracy."),
    ],
)
def test_reports_that_have_a_layout_for_people(command, words, cli):
    assert words in cli(f"{command} --format table").out


def test_scores_for_each_fold_are_not_replaced_by_the_ranking(cli):
    shown = cli(f"{CLASSIFIERS} --per-fold --format table").out
    assert shown.count("lda") == 2 and "ranked by" not in shown


@pytest.mark.parametrize(
    ("command", "maker", "report", "column"),
    [
        (LDA, "classification.classifier_charts", "rows", None),
        ("classify t.csv -m lda", "classification.classifier_charts", "confusion", "count"),
        (LINEAR, "regression.regressor_charts", "rows", "predicted"),
        (f"{LINEAR} --query t.csv", "regression.regressor_charts", "rows", None),
        (LINEAR, "regression.regressor_charts", "metrics", "rmse"),
    ],
)
def test_a_picture_is_made_from_the_table_that_was_written(
    command, maker, report, column, cli, chart_maker
):
    charts = chart_maker(maker)
    cli(f"{command} --report {report}")
    charts.assert_not_called()
    got = cli(f"{command} --report {report} --plot")
    _, drawn_report, drawn = charts.call_args.args
    assert charts.was_drawn() and drawn_report == report
    if column is None:
        assert drawn is None
    else:
        assert drawn[column] == pytest.approx(got.numbers(column))


@pytest.mark.parametrize(
    ("command", "winner", "loader", "fit"),
    [
        (CLASSIFIERS, "lda", "classify", LDA),
        (f"{REGRESSORS} --interval 0.5", "linear", "regress", f"{LINEAR} --interval 0.5"),
        (f"{DENSITIES} -c a", "parzen:bandwidth=3", "parzen", "parzen t.csv -c a -b 3"),
    ],
)
def test_compare_saves_the_winner_refitted(command, winner, loader, fit, cli):
    assert "saving" not in cli(command).err
    assert f"saving {winner}, refitted on all rows, to m\n" in cli(f"{command} --save m").err
    assert cli(f"{loader} --load m t.csv").rows == cli(f"{fit} --query t.csv").rows


def test_compare_has_nothing_to_save_if_every_model_fails(cli):
    got = cli("compare t.csv -m knn:k=99 --folds 2 --save m")
    assert (got.status, Path("m").exists()) == (1, False)
    assert got.err.endswith("error: no model could be ranked, so there is none to save\n")


def test_compare_names_the_columns_of_a_density(cli):
    assert "estimating the density of 'a', 'c'\n" in cli(f"{DENSITIES} -c a,c").err


@pytest.mark.parametrize(
    ("command", "draws_estimates"),
    [
        (CLASSIFIERS, False),
        (REGRESSORS, False),
        (f"{DENSITIES} -c a", True),
        (f"{DENSITIES} -c a,b", True),
        (f"{DENSITIES} -c a,b,c", False),
    ],
)
def test_compare_draws_estimates_on_up_to_two_columns(command, draws_estimates, cli, chart_maker):
    scores = chart_maker("comparison.comparison_charts")
    estimates = chart_maker("comparison.density_comparison_charts")
    cli(command)
    assert not scores.called and not estimates.called
    cli(f"{command} --plot")
    assert (estimates.was_drawn(), scores.was_drawn()) == (draws_estimates, not draws_estimates)


@pytest.mark.parametrize(
    "command",
    ["-t y -m lda", "-t b --regress -m linear", "--density -m parzen:b=1"],
)
def test_only_a_test_file_needs_the_column_of_truths(command, cli):
    truths = "p,q" if "lda" in command else "0.1,0.2"
    query = "a,b,y,best\n1,2,p,{}\n8,7,q,{}\n".format(*truths.split(","))
    got = cli(f"compare t.csv -c a {command} --truth best --query q.csv", q=query)
    assert np.isfinite(got.numbers("accuracy" if "lda" in command else "rmse")).all()
    got = cli(f"compare t.csv -c a {command} --truth best --folds 2")
    assert got.status == 1 and "'best'" in got.err


def test_a_column_of_truths_in_both_files_is_no_feature(cli):
    command = "compare t.csv -t b --regress -m linear --query t.csv"
    scores = cli(f"{command} -x y --truth c")
    expected = cli(f"{command} -c a").numbers("rmse")
    assert scores.numbers("rmse")[np.equal(scores.column("model"), "linear")] == expected
