"""The score reports, with weights and counts, against scikit-learn and plain formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import densify
from densify._core.ordering import fold_numbers
from densify._core.weights import RowWeights
from densify._evaluation import importance
from densify._evaluation.classification import ClassificationOutcome
from densify._evaluation.outcomes import ScoredRows
from densify._reports.classifiers import thresholds
from tests.reference import blobs, csv_text, log_parzen


@pytest.fixture
def table(rng, scratch):
    """t.csv has two classes, weights w and counts c. Its column `b` tells nothing."""
    y = np.arange(100) % 2
    made = pd.DataFrame({"a": rng.normal(y, 0.8), "b": rng.normal(size=100)})
    made = made.assign(w=rng.uniform(0.1, 5, 100), c=rng.integers(1, 4, 100), y=y)
    made.to_csv("t.csv", index=False)
    return made


def peer_metrics(y, p, weights):
    own = {"sample_weight": weights}
    return {
        "accuracy": metrics.accuracy_score(y, p > 0.5, **own),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, p > 0.5, **own),
        "macro_f1": metrics.f1_score(y, p > 0.5, average="macro", **own),
        "log_loss": metrics.log_loss(y, p, **own),
        "brier": metrics.brier_score_loss(y, p, **own),
        "auc": metrics.roc_auc_score(y, p, **own),
    }


@pytest.mark.parametrize("role", ["--weights w", "--counts c", "--weights w --counts c"])
def test_scores_of_a_query_are_weighted(role, table, cli):
    copies = table.c if "counts" in role else np.ones(100)
    mass = copies * (table.w if "weights" in role else 1)
    mass = mass * copies.sum() / mass.sum()
    p = cli(f"classify t.csv -c a,b -m lda {role} --query t.csv --save m").numbers("p_1")
    expected = peer_metrics(table.y, p, mass)
    expected |= {"n": copies.sum(), "errors": mass[table.y != (p > 0.5)].sum()}
    for command in (
        f"classify t.csv -c a,b -m lda {role} --query t.csv",
        f"classify t.csv --load m {role}",
    ):
        (got,) = cli(f"{command} --report metrics").rows
        assert {name: float(got[name]) for name in expected} == pytest.approx(expected)

    counts = metrics.confusion_matrix(table.y, p > 0.5, sample_weight=mass)
    assert_allclose(cli(f"{command} --report confusion").numbers("count"), counts.ravel())
    classes = cli(f"{command} --report classes")
    peer = metrics.precision_recall_fscore_support(table.y, p > 0.5, sample_weight=mass)
    assert_allclose([classes.numbers(name) for name in ("precision", "recall", "f1")], peer[:3])
    assert_allclose(classes.numbers("n"), np.bincount(table.y, copies))
    cuts = cli(f"{command} --report thresholds")
    precision, recall, _ = metrics.precision_recall_curve(table.y, p, sample_weight=mass)
    assert_allclose(
        [cuts.numbers("precision"), cuts.numbers("recall")], [precision[:-1], recall[:-1]]
    )


def test_scores_of_folds_are_weighted_and_the_auc_is_within_folds(table, cli):
    command = "classify t.csv -c a,b -m lda --weights w"
    rows = cli(command)
    p, folds = (
        rows.numbers("p_1"),
        fold_numbers(table[["a", "b"]].to_numpy(), 5, 0, table.y.to_numpy()),
    )
    expected = peer_metrics(table.y, p, table.w)
    parts = table.assign(p=p).groupby(folds)
    expected["auc"] = np.mean([peer_metrics(own.y, own.p, own.w)["auc"] for _, own in parts])
    (got,) = cli(f"{command} --report metrics").rows
    assert {name: float(got[name]) for name in expected} == pytest.approx(expected)
    wrong = np.sum(table.y != (p > 0.5))
    assert f"weighted accuracy {expected['accuracy']:.4f}: {wrong} of 100 wrong" in rows.err


def test_the_auc_of_several_classes_is_each_against_the_rest(rng):
    x, y = blobs(rng)
    model = densify.fit_classifier(x, y, k=7)
    expected = metrics.roc_auc_score(y, model.predict_proba(x).round(12), multi_class="ovr")
    assert model.report("metrics", x, y).auc[0] == pytest.approx(expected)


def test_the_scale_of_weights_is_nothing_and_zero_is_no_row(table, cli):
    junk = table.head(7).assign(a=50.0, w=0.0, y=2)
    pd.concat([junk, table.assign(w=table.w * 1e9)]).to_csv("more.csv", index=False)
    for options in (
        "classify -m lda --report confusion",
        "classify -m lda --report importance",
        "compare -k",
    ):
        command = options.replace("-k", "-m knn:k=5 -m lda") + " -c a,b --weights w --precision 8"
        assert cli(f"{command} more.csv").rows == cli(f"{command} t.csv").rows


@pytest.mark.parametrize(
    "command",
    [
        "classify -m lda --report metrics",
        "classify -m naive-bayes --report calibration",
        "compare -m lda -m baseline --repeats 2",
        "compare -m lda -m baseline --folds loo --metric balanced_accuracy",
        "compare --density -c a -m parzen:bandwidth=0.5",
        "compare --density -c a -m parzen:bandwidth=0.5 --folds loo",
    ],
)
def test_counts_give_the_scores_of_the_expanded_file(command, cli):
    cells = pd.DataFrame(
        {"a": [0, 0, 1, 1, 2, 2, 3], "y": [*"pqpqpqq"], "c": [9, 2, 6, 5, 1, 7, 0]}
    )
    expanded = cells.loc[cells.index.repeat(cells.c)].drop(columns="c")
    files = {"cells": cells.to_csv(index=False), "rows": expanded.to_csv(index=False)}
    got = cli(f"{command} cells.csv --counts c --precision 8", **files)
    assert got.rows == cli(f"{command} rows.csv --precision 8").rows


def test_the_jackknife_deals_copies(table, cli):
    table.loc[table.index.repeat(table.c)].to_csv("rows.csv", index=False)
    command = "compare t.csv -c a,b -m lda --metric auc --counts c --precision 8 --query"
    pd.read_csv("rows.csv").drop(columns="c").to_csv("rows.csv", index=False)
    assert cli(f"{command} t.csv").rows == cli(f"{command} rows.csv").rows


@pytest.mark.parametrize("metric", ["accuracy", "brier", "macro_f1"])
@pytest.mark.parametrize("test", ["--folds loo", "--query FILE"])
def test_standard_errors_count_groups(metric, test, table, cli):
    """Thrice the rows of the same 20 subjects are no more evidence."""
    once = table.head(20).sort_values("y").assign(g=np.arange(10, 30))
    files = {"once": once.to_csv(index=False), "thrice": pd.concat([once] * 3).to_csv(index=False)}
    command = f"compare FILE -c a,b -t y -m lda:ddof=0 --metric {metric} {test}"
    plain = cli(command.replace("FILE", "once.csv"), **files)
    grouped = cli(command.replace("FILE", "thrice.csv") + " --group g")
    assert_allclose(grouped.numbers("se"), plain.numbers("se"))
    assert plain.numbers("se")[0] > 0


def test_a_weighted_score_has_the_sandwich_error(table, cli):
    command = "t.csv -c a,b -m lda --weights w --query t.csv"
    correct = cli(f"classify {command}").numbers("predicted") == table.y
    pulls = table.w * (correct - np.average(correct, weights=table.w)) / table.w.sum()
    assert_allclose(cli(f"compare {command}").numbers("se"), np.sqrt(np.sum(pulls**2) * 100 / 99))


@pytest.mark.parametrize("folds", ["loo", "5", "25"])
def test_the_baseline_has_an_auc_of_a_half(folds, cli, rng):
    table = csv_text("x,y", rng.normal(size=33), (np.arange(33) < 7).astype(int))
    for command in ("classify --report metrics", "compare --metric auc"):
        got = cli(f"{command} t.csv -m baseline --folds {folds}", t=table)
        assert list(got.numbers("auc")) == [0.5]


def test_leave_one_out_auc_is_unbiased_on_noise(rng):
    y, areas = (np.arange(10) < 4).astype(int), []
    for _ in range(12):
        model = densify.fit_classifier(rng.normal(size=10), y, model="logistic:l2=100", jobs=1)
        areas.append(model.report("metrics", folds="loo").auc[0])
    pooled = metrics.roc_auc_score(y, model.report("rows", folds="loo").p_1)
    assert pooled < 0.1
    assert np.mean(areas) == pytest.approx(0.5, abs=0.12)


def test_leave_one_out_auc_sees_a_signal(cli):
    got = cli("compare iris.csv -m lda -m baseline --folds loo --metric auc -c petal_width")
    assert_allclose(got.numbers("auc"), [0.99, 0.5], atol=0.01)
    assert 0 < got.numbers("se")[0] < 0.01
    assert "measured on 10 folds" in got.err


def test_undefined_class_scores_are_empty(cli):
    files = {"t": "x,y\n0,a\n10,b\n20,c\n30,d\n", "q": "x,y\n0,a\n1,b\n20,new\n"}
    got = cli("classify t.csv -k 1 --query q.csv --report classes", **files)
    assert got.out.split() == [
        "class,n,precision,recall,f1",
        "a,1,0.5,1,0.666666666667",
        "b,1,,0,0",
        "c,0,0,,0",
        "d,0,,,",
        "new,1,,0,0",
    ]


@pytest.mark.parametrize("positive", [0, 1])
def test_calibration_is_scikit_learns(positive, table, cli):
    command = f"classify t.csv -c a,b -m lda --positive {positive}"
    p = cli(command).numbers(f"p_{positive}")
    observed, probability = calibration_curve(
        table.y == positive, p, n_bins=10, strategy="quantile"
    )
    got = cli(f"{command} --report calibration")
    assert (got.column("class"), got.column("n")) == ([str(positive)] * 10, ["10"] * 10)
    assert_allclose([got.numbers("probability"), got.numbers("observed")], [probability, observed])


def test_calibration_bins_are_weighted_and_nearly_equal(rng):
    (x, y), w = blobs(rng, 43), rng.uniform(1, 9, 43)
    model = densify.fit_classifier(x, y, model="lda")
    got, p = model.report("calibration", x, y, weights=w), model.predict_proba(x)
    expected = [
        [label, len(rows), *np.average([p[rows, label], y[rows] == label], axis=1, weights=w[rows])]
        for label in range(3)
        for rows in np.array_split(np.argsort(p[:, label]), 10)
    ]
    assert_allclose(got.to_numpy(float), expected, atol=1e-12)


def test_tied_posteriors_are_not_cut_in_the_order_of_the_file(cli):
    got = cli("classify iris.csv -m baseline --query iris.csv --report calibration")
    assert_allclose([got.numbers("probability"), got.numbers("observed")], np.full((2, 30), 1 / 3))


@pytest.mark.parametrize("role", ["", "--weights w"])
def test_importance_is_the_rise_in_brier_score(role, table, cli, monkeypatch):
    """The expectation over all shuffles pairs every row with every row's value."""
    monkeypatch.setattr(importance, "WANTED_SHUFFLED_ROWS", 200_000)
    monkeypatch.setattr(importance, "MOST_SHUFFLES", 2000)
    x, y = table[["a", "b"]].to_numpy(), table.y.to_numpy()
    w = np.where(x[:, 0] > 1, 10.0, 1) if role else np.ones(100)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y)
    mixed = np.column_stack([np.tile(x[:, 0], 100), x[:, 1].repeat(100)])
    shuffled = (peer.predict_proba(mixed)[:, 1].reshape(100, 100) - y[:, None]) ** 2 @ w / w.sum()
    rise = shuffled - (peer.predict_proba(x)[:, 1] - y) ** 2
    mean = np.average(rise, weights=w)
    cli("classify t.csv -c b,a -m lda --ddof 0 --save m")
    got = cli(
        f"classify q.csv --load m --report importance {role}",
        q=table.assign(w=w).to_csv(index=False),
    )
    assert got.column("column") == ["a", "b"]
    assert_allclose(got.numbers("importance"), [mean, 0], atol=0.003)
    assert got.numbers("se")[0] == pytest.approx(
        np.linalg.norm(w * (rise - mean)) / w.sum(), rel=0.05
    )


@pytest.mark.parametrize("folds", ["3", "loo"])
def test_importance_is_held_out(folds, cli, rng):
    """On its own rows, one neighbour would lose half by the shuffling of a noise column."""
    y = np.arange(40) % 2
    noise = csv_text("noise,same,y", rng.normal(size=40), [1] * 40, y)
    got = cli(f"classify t.csv -k 1 --folds {folds} --report importance", t=noise)
    found = dict(zip(got.column("column"), got.numbers("importance"), strict=True))
    assert found == {"same": 0, "noise": pytest.approx(0, abs=0.2)}
    telling = csv_text("kind,y", np.array(["p", "q"])[y], y)
    got = cli(f"classify t.csv -k 1 --folds {folds} --report importance", t=telling)
    assert got.numbers("importance") == pytest.approx([0.5], abs=0.03)


def test_a_long_table_is_sampled_for_importance(monkeypatch, rng):
    monkeypatch.setattr(importance, "MOST_ROWS_SCORED", 100)
    y = np.arange(400) % 2
    got = densify.fit_classifier(y + 0.0, y, k=1).report("importance", y + 0.0, y)
    assert got.importance[0] == pytest.approx(0.5, abs=0.05)
    assert got.se[0] == pytest.approx(np.sqrt(0.25 / 12 / 100), rel=0.25)


def test_out_of_fold_reasons_come_from_the_other_folds(cli):
    table = "x,y\n5,\n0,a\n10,b\n3,a\n11,b\n1,a\n"
    got = cli("classify t.csv -k 2 --folds loo --explain", t=table)
    assert got.names == ["x", "y", "predicted", "p_a", "p_b", "reason", "neighbours"]
    assert got.column("neighbours") == ["4;6", "6;4", "5;4", "6;2", "3;4", "2;4"]


def test_unseen_labels_keep_their_names_across_batches(cli):
    files = {"t": "x,y\n0,a\n9,b\n", "one": "x,y\n0,z\n9,b\n", "two": "x,y\n9,m\n9,z\n"}
    cli("classify t.csv -k 1 --save m", **files)
    got = cli("classify one.csv two.csv --load m --report confusion")
    pairs = [(row["actual"], row["predicted"]) for row in got.rows if row["count"] == "1"]
    assert sorted(pairs) == [("b", "b"), ("m", "b"), ("z", "a"), ("z", "b")]


def test_densities_are_compared_in_the_datas_units(cli, rng):
    x, w = rng.lognormal(size=(25, 1)), rng.uniform(1, 3, 25)
    table = csv_text("x,w", np.r_[x[:, 0], 0, 0], np.r_[w, 1, 1])
    options = "--density --log x --point-mass 0 --weights w -m parzen:bandwidth=0.5"
    smooth = log_parzen(np.log(x), np.log(x), 0.5, weights=w) - np.log(x[:, 0])
    got = cli(f"compare t.csv {options} --query t.csv", t=table)
    expected = np.average(smooth, weights=w) + np.log(w.sum() / (w.sum() + 2))
    assert (got.numbers("n")[0], got.numbers("log_likelihood")[0]) == (25, pytest.approx(expected))


def test_posteriors_that_differ_by_round_off_are_one_threshold():
    p = np.array([0.3, 0.1 + 0.2, 0.8])
    outcome = ClassificationOutcome(
        np.array([0, 1, 1]),
        np.array([0, 0, 1]),
        np.c_[1 - p, p],
        ("a", "b"),
        rows=ScoredRows.of(RowWeights(3)),
    )
    table = thresholds(outcome, 1, np.ones(2))
    assert (table["threshold"].tolist(), table["tp"].tolist()) == ([0.3, 0.8], [2, 1])


def test_a_query_needs_no_group_column_and_hears_nothing_of_it(cli):
    table = csv_text("g,x,y", np.arange(20) // 2, np.arange(20) % 7, np.arange(20) % 2)
    got = cli("classify t.csv -m lda --group g --query q.csv", t=table, q="x,y\n3,1\n")
    assert len(got.rows) == 1 and "q.csv has no" not in got.err
