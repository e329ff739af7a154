"""No prediction may learn from its own subject, its own copy or its future."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit, cross_val_predict

import densify
from densify._models.registry import CLASSIFIERS
from tests.reference import blobs

MODELS = [*CLASSIFIERS, "knn:scale=auto", "qda:shrinkage=auto", "logistic:l2=auto:rbf=10"]


def visits(rng, subjects=60, each=3):
    """Each subject's rows are nearly alike, and its label is a coin's toss."""
    subject = np.repeat(np.arange(subjects), each)
    x = rng.normal(size=(subjects, 3))[subject] + rng.normal(0, 0.01, (len(subject), 3))
    table = pd.DataFrame(x, columns=[*"abc"])
    return table.assign(patient_id=subject, y=rng.permutation(subjects)[subject] % 2)


def dated(rng, rows=60):
    x, y = blobs(rng, rows, d=2, classes=2)
    table = pd.DataFrame({"day": np.arange(rows), "a": x[:, 0], "b": x[:, 1], "y": y})
    return table.sample(frac=1, random_state=0)


def text(table):
    return table.to_csv(index=False)


def test_every_model_scores_chance_when_labels_depend_on_the_subject_alone(rng):
    table = visits(rng)
    leaky = densify.compare(table, "y", models="knn")
    honest = densify.compare(table, "y", models=MODELS, group="patient_id", folds=3)
    assert leaky.accuracy[0] > 0.9
    assert honest.accuracy.between(0.3, 0.5 + 2.5 * np.sqrt(0.25 / 60)).all()


@pytest.mark.parametrize("model", ["knn", "parzen"])
def test_tuning_leaves_the_group_out_too(model, rng):
    table = visits(rng)
    leaky, honest = (
        densify.fit_classifier(table, "y", model=model, group=group).report("tuning").score.min()
        for group in (None, "patient_id")
    )
    assert leaky < 0.05 < 0.2 < honest


def test_leaving_one_group_out_is_scikit_learns(cli, rng):
    table = visits(rng, 24, 2)
    got = cli("classify t.csv -m logistic --group patient_id --folds loo", t=text(table))
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    expected = cross_val_predict(
        peer,
        table[[*"abc"]],
        table.y,
        groups=table.patient_id,
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )
    assert_allclose(got.numbers("p_1"), expected[:, 1], atol=1e-6)


def test_a_row_with_no_group_is_a_group_of_its_own(cli):
    table = "g,x,y\n,0,a\n,1,a\n1,10,b\n1.0,11,b\n,30,b\n2,40,a\n"
    got = cli("classify t.csv -k 1 --group g --folds loo", t=table)
    assert got.column("predicted") == [*"aaaaab"]
    assert "3 rows with no 'g'" in got.err
    assert "line 2" in cli("classify t.csv --group g --missing error").err


@pytest.mark.parametrize("extra", ["doubled", "oversampled"])
def test_duplicates_do_not_leak(extra, cli, rng):
    table = pd.DataFrame(rng.normal(size=(120, 3)).round(2)).assign(y=np.arange(120) < 30)
    copies = (
        table if extra == "doubled" else table[table.y].sample(60, replace=True, random_state=0)
    )
    both = text(pd.concat([table, copies]).add_prefix("c"))
    got = cli("classify t.csv -k 1 --report classes", t=both)
    assert got.numbers("recall")[1] < 0.45
    assert f"{len(copies)} rows are copies" in got.err
    assert "warning" not in got.err


def test_duplicates_do_not_reward_a_narrow_kernel(cli, rng):
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    command = "compare t.csv --density -m parzen:bandwidth=0.001,0.5 --folds loo"
    single = cli(command, t=text(table)).numbers("log_likelihood")
    assert_allclose(
        cli(command, t=text(pd.concat([table, table]))).numbers("log_likelihood"), single
    )


def test_densities_are_compared_by_group(cli, rng):
    command = "compare t.csv --density -c a -m parzen:bandwidth=0.02,0.5 --folds loo"
    assert cli(command, t=text(visits(rng, 12))).column("model")[0].endswith("0.02")
    assert cli(f"{command} --group patient_id").column("model")[0].endswith("0.5")


@pytest.mark.parametrize("model", MODELS)
def test_a_later_row_changes_no_earlier_prediction(model, rng):
    table = dated(rng, 48).assign(kind=rng.choice(["p", "q"], 48))
    changed, late = table.copy(), table.day >= 32
    changed.loc[late, ["a", "kind"]] = [1e3, "new"]
    changed.loc[late, "y"] = 1 - table.y
    before, after = (
        densify.fit_classifier(own, "y", model=model, time="day").report("rows", folds=2).p_1
        for own in (table, changed)
    )
    assert list(before.isna()) == list(table.day < 16)
    assert_allclose(after[~late.to_numpy()], before[~late.to_numpy()], rtol=1e-9)


def test_time_folds_are_scikit_learns(cli, rng):
    table = dated(rng, 100)
    ordered, scores = table.sort_values("day"), []
    for train, test in TimeSeriesSplit(3).split(ordered):
        peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
        peer.fit(ordered.iloc[train, 1:3], ordered.y.iloc[train])
        scores.append(
            metrics.log_loss(ordered.y.iloc[test], peer.predict_proba(ordered.iloc[test, 1:3]))
        )
    table["day"] = (pd.Timestamp("2023-12-01") + pd.to_timedelta(table.day, "D")).dt.strftime(
        "%d/%m/%Y"
    )
    command = "compare t.csv -m logistic --time day --folds 3 --metric log_loss"
    assert_allclose(
        cli(f"{command} --per-fold", t=text(table)).numbers("log_loss"), scores, rtol=1e-6
    )
    got = cli(command)
    assert list(got.numbers("n")) == [75]
    assert_allclose(got.numbers("se"), np.std(scores, ddof=1) * np.sqrt(1 / 3 + 25 / 50), rtol=1e-5)


def test_a_row_with_no_label_is_predicted_from_its_past(cli):
    table = "t,x,y\n1,0,a\n2,0,b\n3,0,b\n4,0,b\n1,0,\n2,0,\n3.5,0,\n9,0,\n,0,\n"
    got = cli("classify t.csv -m baseline --time t --folds loo", t=table)
    nan = np.nan
    assert_allclose(got.numbers("p_a"), [nan, 1, 1 / 2, 1 / 3, nan, 1, 1 / 3, 1 / 4, nan])


def test_dates_that_could_be_swapped_take_a_format(cli):
    table = "t,x,y\n01/02/2024,0,a\n02/01/2024,0,b\n"
    command = "classify t.csv -m baseline --time t --date-format"
    assert cli(f"{command} %d/%m/%Y", t=table).column("predicted") == ["b", ""]
    assert cli(f"{command} %m/%d/%Y").column("predicted") == ["", "a"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("classify --group g --time t", 2, "--group cannot be used with --time"),
        ("compare --time t --repeats 2", 2, "--time makes the same folds"),
        ("compare --folds loo --repeats 2", 2, "--folds loo makes the same folds"),
        ("classify --group same", 1, "only one group"),
        ("classify --time same", 1, "only one time"),
        ("classify --time gappy", 1, "line 3, column 'gappy': the value is missing"),
        ("classify --group g -c g,x", 2, "both a feature and --group"),
        ("classify --counts t", 2, "--query"),
        ("classify --counts x --report metrics", 1, "line 2, column 'x': --counts must be whole"),
        ("classify --weights minus", 1, "line 4, column 'minus': --weights must be 0 or more"),
        ("classify --explain --report metrics", 2, "--explain cannot be used with --report"),
        ("compare --log x", 2, "needs --density"),
        ("classify --folds 5", 1, "4 rows cannot fill the folds"),
    ],
)
def test_refusals(options, status, message, cli):
    table = (
        "g,t,same,gappy,minus,x,y\np,1,1,1,1,.5,a\np,2,1,,1,1,b\nq,3,1,3,-1,2,a\nq,4,1,4,1,3,b\n"
    )
    got = cli(f"{options} t.csv", t=table)
    assert (got.status, got.out) == (status, "")
    assert message in got.err
