"""The columns, the default models and the order of a comparison of classifiers or regressors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._evaluation import supervised_comparison
from densify._evaluation.comparison import Entry, Scorecard, Standing
from densify._evaluation.uncertainty import Spread
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._options.settings import Spec
from tests.reference import csv_text

TABLE = csv_text("x,y", np.arange(12) / 7, np.arange(12) // 6)
MACHINE = "kernel-machine"


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ("", "errors accuracy se diff diff_se balanced_accuracy log_loss"),
        ("--metric brier", "errors accuracy se diff diff_se balanced_accuracy log_loss brier"),
        ("--regress", "rmse se diff diff_se mae r2 pinball coverage width"),
    ],
)
def test_the_columns_of_the_ranking_and_of_the_folds(options, scores, cli):
    command, scores = f"compare t.csv -m baseline --folds 2 {options}", scores.split()
    assert cli(command, t=TABLE).names == ["model", "n", *scores, "note"]
    by_fold = [name for name in scores if name not in ("se", "diff", "diff_se")]
    assert cli(f"{command} --per-fold").names == ["model", "repeat", "fold", "n", *by_fold, "note"]


@pytest.mark.parametrize(
    ("options", "models", "tie_breaker"),
    [
        ("", [*CLASSIFIERS, "lda:shrinkage=auto", "qda:shrinkage=auto"], "brier"),
        ("--regress", [*REGRESSORS, "linear:l2=auto"], "pinball"),
        ("-m baseline", ["baseline"], "brier"),
        ("--regress -m baseline", ["baseline"], "pinball"),
    ],
)
def test_default_models_are_quiet_and_only_among_them_is_one_favoured(
    options, models, tie_breaker, cli, monkeypatch
):
    told = {}

    def run_models(work, specs, folding, loud):
        told.update(models=[spec.text for spec in specs], loud=loud)
        return [Entry(spec.text, spec, []) for spec in specs]

    def in_order(standings, card, may_favour):
        told.update(tie_breaker=card.tie_breaker, may_favour=may_favour)
        return standings

    monkeypatch.setattr(supervised_comparison, "run_models", run_models)
    monkeypatch.setattr(supervised_comparison, "_in_order", in_order)
    assert cli(f"compare t.csv {options}", t=TABLE).column("model") == models
    named = "-m" in options
    assert told == {
        "models": models,
        "loud": named,
        "tie_breaker": tie_breaker,
        "may_favour": not named,
    }


def standing(name, losses):
    entry = Entry(name, None if name == "given" else Spec(name, {}, name), [None], "own note")
    return Standing(entry, {"mae": np.mean(losses), "n": 2}, Spread.of(losses))


@pytest.mark.parametrize(
    ("machine", "order"),
    [
        ([3, 7], ["given", MACHINE, "lda", "knn"]),
        ([5, 7], ["given", "lda", "knn", MACHINE]),
        ([1, 2], ["given", MACHINE, "lda", "knn"]),
    ],
)
def test_a_close_favourite_passes_the_other_models_but_not_a_better_reference(machine, order):
    """Its losses less LDA's are 2 ± 1, 3 ± 0 and −1.5 ± 0.5."""
    losses = {MACHINE: machine, "knn": [4, 4], "lda": [2, 4], "given": [0, 0]}
    standings = [standing(*own) for own in losses.items()]
    found = supervised_comparison._in_order(standings, Scorecard("mae", "mae", ()), may_favour=True)
    assert [own.entry.name for own in found] == order
    notes = dict.fromkeys(losses, "own note")
    if machine == [3, 7]:
        reason = "put first: it is usually the best, and lda leads it only by noise"
        notes[MACHINE] = f"{reason}; own note"
    assert {own.entry.name: own.entry.note for own in found} == notes


def test_a_winning_baseline_that_misses_a_class_is_warned_of_only_if_it_was_not_named(
    cli, monkeypatch
):
    baseline = [Spec("baseline", {}, "baseline")]
    monkeypatch.setattr(supervised_comparison, "default_classifiers", lambda: baseline)
    five, four = (csv_text("x,y", np.arange(20) / 7, np.arange(20) % 20 < n) for n in (5, 4))
    assert "baseline never predicts 'True'" in cli("compare t.csv --folds 2", t=five).err
    assert "never predicts" not in cli("compare t.csv --folds 2 -m baseline").err
    assert "never predicts" not in cli("compare t.csv --folds 2 --repeats 3", t=four).err


def test_the_missed_class_is_the_winners_even_if_a_reference_is_better(cli):
    y = np.arange(20) % 4 == 0
    table = csv_text("x,known,y", np.arange(20) / 7, y, y)
    got = cli("compare t.csv -m knn:k=10 --truth known --folds 2", t=table)
    assert got.column("model") == ["known", "knn:k=10"]
    assert "knn:k=10 never predicts 'True'" in got.err


def test_a_wrong_label_in_the_costs_stops_the_comparison(cli):
    got = cli("compare t.csv -m baseline --costs nine=2", t=TABLE)
    assert (got.status, got.out, "failed" in got.err) == (2, "", False)


def test_a_reference_keeps_its_row_when_the_auc_is_measured_again(cli):
    table = csv_text("x,known,y", np.arange(12) / 7, np.arange(12) // 6, np.arange(12) // 6)
    got = cli("compare t.csv -m lda --truth known --folds loo --metric auc", t=table)
    assert got.column("model") == ["lda", "known"]
    assert_allclose([got.numbers("auc"), got.numbers("n")], [[1, np.nan], [12, 12]])
    assert "auc ranks rows" not in cli("compare t.csv -m lda --truth known --folds loo").err


def test_a_blank_or_unknown_reference_label_is_wrong_and_an_unseen_one_may_be_right(cli):
    query = "x,known,y\n0,0,\n0,,0\n0,z,1\n0,1,1\n0,new,new\n0,other,new\n"
    got = cli("compare t.csv -m baseline --truth known --query q.csv", t=TABLE, q=query)
    (row,) = (own for own in got.rows if own["model"] == "known")
    assert (row["n"], row["errors"]) == ("5", "3")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--repeats 2", "48 rows"),
        ("--time g", "32 rows"),
        ("--group g", "48 rows in 6 groups"),
        ("--group g --query q.csv", "3 rows in 2 groups"),
        ("--group g --query bare.csv", "2 rows"),
    ],
)
def test_groups_are_counted_only_if_the_scored_rows_have_them(options, words, cli, monkeypatch):
    found = []
    monkeypatch.setattr("densify._display.layouts.ranking", found.append)
    files = {"q": "x,g,y\n0,8,0\n1,9,1\n2,8,1\n", "bare": "x,y\n0,0\n1,1\n"}
    table = csv_text("x,g,y", np.arange(48) / 7, np.arange(48) // 8, np.arange(48) % 2)
    folds = "" if "query" in options else "--folds 2"
    cli(f"compare t.csv -c x -m baseline {folds} {options}", t=table, **files)
    assert [own.held_out for own in found] == [words]
