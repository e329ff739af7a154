"""Options of `classify` and `compare` whose loss no formula would show."""

import itertools
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._evaluation import supervised_comparison
from densify._models.registry import CLASSIFIERS
from densify._options.settings import expand_specs
from tests.reference import blobs, csv_text


@pytest.fixture
def posterior(cli, rng):
    """Saves an LDA model of t.csv, whose classes are even, and gives its posterior of class 1."""
    x, y = blobs(rng, 60, d=2, classes=2)
    table = csv_text("a,b,y", *x.T, y)
    return cli("classify t.csv -m lda --save m --query t.csv", t=table).numbers("p_1")


def test_a_loaded_model_takes_new_priors(posterior, cli):
    got = cli("classify t.csv --load m --priors 0=0.9,1=0.1")
    expected = 0.1 * posterior / (0.1 * posterior + 0.9 * (1 - posterior))
    assert_allclose(got.numbers("p_1"), expected, rtol=1e-8)
    assert list(got.numbers("predicted")) == list(expected > 0.5)


@pytest.mark.parametrize(
    ("options", "cut"),
    [("--costs 1=4", 0.2), ("--threshold 0.8", 0.8), ("--threshold 0.8 --positive 0", 0.2)],
)
def test_a_loaded_model_takes_new_costs_or_a_threshold(options, cut, posterior, cli):
    got = cli(f"classify t.csv --load m {options}")
    assert list(got.numbers("predicted")) == list(posterior >= cut) != list(posterior >= 0.5)
    assert_allclose(got.numbers("p_1"), posterior)


def test_new_costs_replace_a_saved_threshold(posterior, cli):
    cli("classify t.csv -m lda --threshold 0.8 --save strict")
    saved = cli("classify t.csv --load strict")
    costed = cli("classify t.csv --load strict --costs 1=4")
    assert list(saved.numbers("predicted")) == list(posterior >= 0.8)
    assert list(costed.numbers("predicted")) == list(posterior >= 0.2)


def test_the_default_comparison_has_tuned_models(cli, rng):
    x, y = blobs(rng, 40, d=2, classes=2)
    ranking = cli("compare t.csv --folds 2", t=csv_text("a,b,y", *x.T, y))
    losses = dict(zip(ranking.column("model"), ranking.numbers("log_loss"), strict=True))
    assert {"knn", "lda", "baseline", "lda:shrinkage=auto", "qda:shrinkage=auto"} <= set(losses)
    for model in ("lda:shrinkage=auto", "qda:shrinkage=auto"):
        alone = cli(f"classify t.csv --folds 2 -m {model} --report metrics")
        assert_allclose(alone.numbers("log_loss"), losses[model])


def test_timings_add_up_the_folds(cli, monkeypatch):
    """The clock ticks a quarter of a second whenever it is read."""
    ticks = itertools.count()
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks) / 4)
    command = "compare iris.csv -m lda -m baseline --folds 3 --jobs 1"
    assert "seconds" not in cli(command).names + cli(f"{command} --per-fold").names
    ranking, folds = cli(f"{command} --timings"), cli(f"{command} --timings --per-fold")
    assert ranking.names[-1] == folds.names[-1] == "seconds"
    assert_allclose(folds.numbers("seconds"), np.full(6, 0.25))
    assert_allclose(ranking.numbers("seconds"), [0.75, 0.75])


@pytest.mark.parametrize("metric", ["accuracy", "brier"])
def test_the_pick_goes_first_and_is_saved(metric, cli, monkeypatch):
    told = {}

    def pick_the_last(names, behind, errors):
        told.update(names=names, behind=behind, errors=errors)
        return len(names) - 1

    specs = expand_specs(CLASSIFIERS, ["baseline", "lda", "knn:k=100"])
    monkeypatch.setattr(supervised_comparison, "default_classifiers", lambda: specs)
    monkeypatch.setattr(supervised_comparison, "pick", pick_the_last)
    named = cli(f"compare iris.csv -m baseline -m lda -m knn:k=100 --metric {metric}")
    assert told == {}
    got = cli(f"compare iris.csv --metric {metric} --save m")
    assert told["names"] == ["lda", "knn:k=100", "baseline"]
    assert_allclose(told["behind"], abs(named.numbers("diff")))
    assert_allclose(told["errors"], named.numbers("diff_se"))
    assert got.column("model") == ["baseline", "lda", "knn:k=100"]
    assert_allclose(got.numbers("diff"), np.roll(named.numbers("diff"), 1))
    assert got.column("note")[0].startswith("put first")
    assert cli("classify --load m --report summary").column("value")[0] == "baseline"


def test_the_target_is_the_last_column_with_no_other_role(cli):
    table = "x,y,g,w\n0,a,1,1\n1,a,2,1\n8,b,3,1\n9,b,3,2\n7,b,2,1\n"
    got = cli("compare t.csv -m knn:k=1 --group g --weights w --format table", t=table)
    assert "predicting 'y'" in got.err
    assert "3 groups make only 3 folds" in got.err
    assert "5 rows in 3 groups" in got.out


def test_a_query_is_scored_without_the_weights_that_it_lacks(cli):
    files = {"t": "x,w,y\n0,1,a\n9,3,b\n", "q": "x,y\n0,a\n9,a\n9,b\n"}
    got = cli("classify t.csv -k 1 --weights w --query q.csv --report metrics --save m", **files)
    assert got.numbers("accuracy") == pytest.approx([2 / 3])
    assert "q.csv has no 'w'" in got.err
    assert "no column 'w'" in cli("classify q.csv --load m --weights w --report metrics").err


def test_the_accuracy_of_rows_adds_up_the_batches(cli):
    files = {"one": "x,w,y\n0,1,a\n9,2,a\n0,,\n", "two": "x,w,y\n9,3,b\n0,4,b\n9,0,a\n"}
    cli("classify t.csv -k 1 --save m", t="x,y\n0,a\n9,b\n", **files)
    assert "\naccuracy 0.4000: 3 of 5 wrong" in cli("classify one.csv two.csv --load m").err
    got = cli("classify one.csv two.csv --load m --counts w")
    assert "\naccuracy 0.4000: 6 of 10 wrong" in got.err
    got = cli("classify one.csv two.csv --load m --weights w")
    assert "weighted accuracy 0.4000: 2 of 4 wrong" in got.err
    assert got.column("predicted") == [*"ababab"]


def test_the_roc_curve_of_the_baseline_is_chance(cli, rng):
    table = csv_text("x,y", rng.normal(size=20), np.arange(20) % 2)
    got = cli("classify t.csv -m baseline --folds loo --report metrics --plot", t=table)
    assert "AUC 0.500" in got.err


def test_default_densities_suit_the_options(cli, rng):
    table = csv_text("x,w,t", rng.uniform(1, 9, 30), rng.uniform(1, 2, 30), np.arange(30))
    for options, has_knn in (("", True), ("--weights w", False), ("--period x=10", False)):
        got = cli(f"compare t.csv --density -c x --folds 2 {options}", t=table)
        assert ("knn-density" in got.column("model")) == has_knn
        assert "parzen:bandwidth=sj" in got.column("model")
        assert "failed" not in got.out
    got = cli("compare t.csv --density -x w --time t --folds 2 -m parzen -m parzen:bounds=0:2")
    assert got.numbers("n")[0] == 20
    assert "outside --bounds" in got.column("note")[1]


def test_a_row_is_predicted_without_a_weight_but_not_scored(cli):
    files = {"t": "x,w,y\n0,1,a\n1,3,b\n", "q": "x,w,y\n0.4,,a\n"}
    fitting = "classify t.csv -k 2 --weights w --query q.csv"
    assert cli(fitting, **files).numbers("p_b").tolist() == [0.75]
    assert "--weights needs one" in cli(f"{fitting} --report metrics").err
