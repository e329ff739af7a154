"""The order of a comparison, its tables, and the rows that each model is scored on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from densify import DensifyError
from densify._evaluation.comparison import (
    ComparisonChoice,
    Entry,
    Scorecard,
    Standing,
    best_first,
    comparison_of,
    run_models,
)
from densify._evaluation.outcomes import ScoredRows
from densify._evaluation.plan import Plan
from densify._evaluation.regression import RegressionOutcome
from densify._evaluation.uncertainty import Spread
from densify._feedback import collected_warnings, notice, warn
from densify._models.registry import REGRESSORS
from densify._options.settings import Spec, make_spec
from tests.core.samples import regression_sample
from tests.reference import blobs, csv_text, log_parzen

NAN = np.nan


@pytest.mark.parametrize(
    ("metric", "sign"),
    [(name, 1) for name in ("log_loss", "brier", "rmse", "mae", "pinball")]
    + [(name, -1) for name in ("accuracy", "auc", "r2", "log_likelihood")],
)
def test_the_order_is_by_score_then_tie_breaker_with_failures_and_the_unranked_last(metric, sign):
    def standing(name, loss, breaker=0.0, outcomes=(None,), is_ranked=True):
        scores = {metric: sign * loss, "n": breaker}
        return Standing(Entry(name, None, outcomes, is_ranked=is_ranked), scores, Spread.of([]))

    ordered = [
        standing("best", 0.3 - 1e-9),
        standing("tied", 0.1 + 0.2, 9),
        standing("tied, but behind on the tie breaker", 0.3, 5),
        standing("worst", 50),
        standing("no score", NAN, NAN),
        standing("failed", NAN, NAN, ()),
        standing("not ranked", 0, is_ranked=False),
    ]
    found = best_first(ordered[::-1], Scorecard(metric, metric, ()))
    assert [own.entry.name for own in found] == [own.entry.name for own in ordered]


def test_the_tables_of_repeated_folds_with_a_reference_and_a_failure(rng):
    sample = regression_sample(rng.random((12, 1)), np.zeros(12), groups=np.arange(12) // 2)
    folding, rows = Plan(3, repeats=2).folding(sample), ScoredRows.of_sample(sample)
    errors = {"given": [1, 2, 1, 2, 1, 2], "knn": [2, 1, 3, 1, 2, 3], "linear": [5, 6, 5, 7, 5, 6]}

    def entry(name):
        outcomes = [
            RegressionOutcome.of_means(
                np.zeros(4), np.full(4, own), rows.held_out(folding.split(k), k)
            )
            for k, own in enumerate(errors.get(name, []))
        ]
        spec = None if name == "given" else make_spec(REGRESSORS, name)
        return Entry(
            name, spec, outcomes, f"of {name}", [1, 2, 3, 4, 5, 6] if name == "knn" else []
        )

    card = Scorecard("mae", "mae", ("n", "mae", "se", "diff", "diff_se"))
    standings = [Standing.of(entry(name), card, folding) for name in ("parzen", *errors)]
    standings[2] = standings[2].with_note("first")
    found = comparison_of(standings, card, folding, sample, ComparisonChoice(None, True, True))
    by_fold, factor = np.array([[NAN] * 6, *errors.values()]), np.sqrt(1 / 6 + 1 / 2)
    expected = {
        "n": [NAN, 12, 12, 12],
        "mae": by_fold.mean(axis=1),
        "se": by_fold.std(axis=1, ddof=1) * factor,
        "diff": by_fold.mean(axis=1) - 1.5,
        "diff_se": (by_fold - by_fold[1]).std(axis=1, ddof=1) * factor,
        "seconds": [NAN, NAN, 21, NAN],
    }
    assert_allclose([found.ranking[name] for name in expected], list(expected.values()))
    assert list(found.ranking["note"]) == ["of parzen", "of given", "first; of knn", "of linear"]
    assert list(found.close) == [False, True, True, False]
    assert (found.winner.name, list(found.specs)) == ("knn", ["knn", "linear"])
    assert found.held_out == "12 rows in 6 groups"

    table = found.table
    assert_allclose(table["mae"], by_fold.ravel())
    assert_array_equal(np.c_[table["repeat"], table["fold"]] - 1, [*np.ndindex(2, 3)] * 4)
    assert_array_equal(table["seconds"], [NAN] * 12 + [1, 2, 3, 4, 5, 6] + [NAN] * 6)
    assert not replace(entry("knn"), is_ranked=False).can_win


@pytest.mark.parametrize("test", ["--folds 2 --repeats 2", "--query q.csv"])
def test_reference_predictions_are_scored_on_the_rows_that_count(test, cli, rng):
    y, guess, w = rng.integers(2, size=20), rng.integers(3, size=20), rng.uniform(0.2, 3, 20)
    w[[0, 7]] = 0
    table = pd.DataFrame({"x": rng.normal(size=20), "w": w, "guess": guess, "y": y})
    files = {"t": table.to_csv(index=False), "q": table[:2:-1].to_csv(index=False)}
    w = w * (np.arange(20) > 2) if "query" in test else w
    command = f"compare t.csv -t y -m baseline --weights w --truth guess {test}"
    for options, name, values in (
        ("", "accuracy", y == guess),
        ("--regress", "mae", abs(y - guess)),
    ):
        (row,) = (
            own for own in cli(f"{command} {options}", **files).rows if own["model"] == "guess"
        )
        assert float(row[name]) == pytest.approx(np.average(values, weights=w))
        assert (row["n"], row["note"]) == (str(np.count_nonzero(w)), "reference predictions")
        assert row["log_loss" if name == "accuracy" else "pinball"] == ""


def test_the_auc_alone_is_measured_again_on_larger_folds(cli, rng):
    x, y = blobs(rng, 16, 2, 2)
    command = "compare t.csv -m lda -m knn:k=99 --metric auc --seed 3"
    got = cli(f"{command} --folds loo", t=csv_text("a,b,y", *x.T, y))
    larger = cli(f"{command} --folds 4 --repeats 4")
    alone = cli("classify t.csv -m lda --seed 3 --folds loo --report metrics")
    assert [got.column(name) for name in ("auc", "se")] == [
        larger.column(name) for name in ("auc", "se")
    ]
    assert [got.rows[0][name] for name in ("auc", "log_loss")] == [
        alone.rows[0][name] for name in ("auc", "log_loss")
    ]
    assert got.err.count("knn:k=99: failed") == alone.err.count("held out in") == 1


@pytest.mark.parametrize(
    ("roles", "heading"),
    [
        ("", "baseline, held out in 3 folds\n"),
        ("--group g", "baseline, held out in 3 folds of 4 groups\n"),
        ("--time g", "baseline, held out in 3 folds of time\n"),
    ],
)
def test_the_folds_are_described(roles, heading, cli):
    table = csv_text("x,g,y", np.arange(8) / 7, np.arange(8) // 2, np.arange(8) % 2)
    assert heading in cli(f"classify t.csv -m baseline --folds 3 {roles}", t=table).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare t.csv -m lda --metric rmse", "for classifiers must be one of accuracy"),
        ("compare t.csv --regress -m linear --metric auc", "for regressors must be one of rmse"),
        ("compare t.csv -m lda --query q.csv", "q.csv has no labelled rows to score"),
        ("classify t.csv -m lda --query q.csv --report metrics", "nothing to score"),
        ("classify t.csv -m lda --query q.csv --report importance", "nothing to score"),
        ("compare t.csv --density -c y --query q.csv", "q.csv has no rows to score"),
        ("compare t.csv --density -c y --truth x", "line 4, column 'x': --truth must be a density"),
    ],
)
def test_what_cannot_be_scored_is_refused(command, message, cli):
    got = cli(command, t="x,y\n0,0\n1,1\n-2,0\n-3,1\n4,0\n5,1\n", q="x,y\n1,\n2,\n")
    assert got.status != 0
    assert message in got.err


@pytest.fixture
def points(rng, scratch):
    """t.csv has counts n, weights w, groups g and a true density p. Its first rows do not count."""
    x = rng.normal(size=14)
    table = pd.DataFrame({"x": x, "w": rng.uniform(0.2, 3, 14), "n": rng.integers(1, 4, 14)})
    table = table.assign(g=np.arange(14) // 3, p=stats.norm.pdf(x))
    table.loc[0, "x"], table.loc[1, "w"] = NAN, 0
    table.to_csv("t.csv", index=False)
    return table[2:]


@pytest.mark.parametrize(
    "test", ["--folds loo", "--folds loo --group g", "--query t.csv --group g"]
)
def test_densities_are_scored_with_the_weights_counts_and_groups_of_their_rows(test, points, cli):
    each = points.loc[points.index.repeat(points.n)]
    x, w = each[["x"]].to_numpy(), each.w.to_numpy()
    unit = each.g.to_numpy() if "group" in test else np.arange(len(x))
    left_out = unit[:, None] == unit if "loo" in test else None
    logs = log_parzen(x, x, 0.5, weights=w, left_out=left_out)
    mean, units = np.average(logs, weights=w), len(set(unit))
    terms = np.bincount(unit, w * (logs - mean)) * units / w.sum()
    expected = {
        "n": len(x),
        "log_likelihood": mean,
        "se": terms.std(ddof=1) * np.sqrt(1 / units + (1 / (units - 1) if "loo" in test else 0)),
        "rmse": np.sqrt(np.average((np.exp(logs) - each.p) ** 2, weights=w)),
    }
    options = "-c x -m parzen:bandwidth=0.5 --weights w --counts n --truth p"
    (row,) = cli(f"compare t.csv --density {options} {test}").rows
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected)


def test_a_density_whose_likelihood_misleads_has_a_note_and_is_ranked_by_the_truth(points, cli):
    models = ["parzen:bandwidth=99", "parzen:kernel=tophat:bandwidth=0.001", "knn-density:k=5"]
    command = f"compare t.csv --density -c x --folds 2 -m {' -m '.join(models)}"
    got = cli(command)
    assert got.column("model") == models
    assert got.column("note")[1:] == [
        "some held-out rows lie outside every kernel",
        "its likelihood is not comparable, as its mass is not 1",
    ]
    assert cli(f"{command} --truth p").column("model") == [models[2], *models[:2]]


@pytest.mark.parametrize("loud", [False, True])
def test_the_first_warning_or_failure_is_the_note_and_a_failure_is_always_passed_on(loud):
    class Work:
        def attempt(self, spec, fold):
            notice("no note")
            if spec.name == "wary":
                warn("first")
                warn("second")
            if spec.name == "frail" and fold > 0:
                raise DensifyError(f"in fold {fold}")
            return spec.name, fold

    specs = [Spec(name, {}, f"{name}:k=1") for name in ("calm", "wary", "frail")]
    with collected_warnings() as warnings:
        entries = run_models(Work(), specs, range(3), loud)
    assert [(own.name, own.outcomes, own.note, len(own.seconds)) for own in entries] == [
        ("calm:k=1", [("calm", fold) for fold in range(3)], "", 3),
        ("wary:k=1", [("wary", fold) for fold in range(3)], "first", 3),
        ("frail:k=1", [], "failed: in fold 1", 3),
    ]
    assert warnings == ["wary:k=1: first"] * loud + ["frail:k=1: failed: in fold 1"]


def test_scores_that_differ_only_by_rounding_are_close_although_they_have_no_error():
    sample = regression_sample(np.zeros((2, 1)), np.zeros(2))
    standings = [
        Standing(Entry("", None, []), {"r2": -3 - gap, "n": 2}, Spread.of([]))
        for gap in (0, 2e-12, 1e-10)
    ]
    card = Scorecard("r2", "r2", ("r2", "diff", "diff_se"))
    found = comparison_of(standings, card, Plan(2).folding(sample), sample, ComparisonChoice())
    assert list(found.close) == [True, True, False]
    assert (found.per_fold, found.table) == (None, found.ranking)


def test_errors_are_given_per_repeat_and_the_number_of_rows_is_never_rounded(cli):
    table = csv_text("x,y", np.arange(126) / 7, np.arange(126) % 3 == 0)
    command = "compare t.csv -m baseline --folds 2 --repeats 3"
    assert cli(command, t=table).column("errors") == ["42"]
    assert cli(f"{command} --precision 1").column("n") == ["126"]
    folds = cli(f"{command} --precision 1 --per-fold -m knn:k=99")
    assert folds.column("n") == ["63"] * 6 + [""] * 6
    assert [note.startswith("failed") for note in folds.column("note")] == [False] * 6 + [True] * 6
