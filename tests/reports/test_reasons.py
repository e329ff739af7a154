"""`--explain`: the columns that favour a prediction, and the neighbours that voted."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special

import densify
from densify._core.classifiers import parzen
from densify._io.model_files import load_model
from densify._models.registry import CLASSIFIERS
from densify._reports import explanations
from densify._reports.explanations import column_strengths
from tests import reference
from tests.core.samples import fitted, sample_of
from tests.reference import blobs, csv_text

FIXTURES = Path(__file__).parent.parent / "fixtures"
MODELS = [name for name in CLASSIFIERS if name != "baseline"]
EXPLAIN = "classify t.csv --query q.csv --explain"


@pytest.mark.parametrize("model", [*MODELS, "knn:k=1", "parzen:kernel=tophat", "knn:scale=learned"])
def test_the_deciding_column_comes_first(model, rng, cli):
    x, kind = rng.normal(size=(400, 3)), rng.choice(["p", "q", "r"], 400)
    log_odds = 3 * x[:, 1] - 2 * x[:, 2] + np.select([kind == "q", kind == "r"], [4, -4])
    got = cli(
        f"{EXPLAIN} -m {model}",
        t=csv_text("noise,a,b,kind,y", *x.T, kind, rng.logistic(size=400) < log_odds),
        q="noise,a,b,kind\n1,1.5,0,p\n1,-1.5,0,p\n1,0,1.5,p\n1,0,0,q\n1,0,0,r\n",
    )
    assert got.column("predicted") == ["True", "False", "False", "True", "False"]
    assert [own.split(";")[0] for own in got.column("reason")] == ["a", "a", "b", "kind", "kind"]


@pytest.mark.parametrize("model", ["knn", "parzen", "qda", "logistic:degree=2:l2=1"])
def test_a_row_at_the_centre_of_a_ring_has_reasons(model, cli):
    cli("simulate circles --dim 3 -n 400 -o t.csv")
    got = cli(f"{EXPLAIN} -m {model}", q="x1,x2,x3\n0,0,0\n")
    assert sorted(got.column("reason")[0].split(";")[:2]) == ["x1", "x2"]


def test_a_linear_models_strengths_are_its_terms_less_the_typical_ones(rng, cli):
    x, is_q = rng.normal(size=(301, 2)), rng.random(301) < 0.3
    y = rng.logistic(size=301) < x @ [1, -2] + is_q
    cli(
        "classify t.csv -m logistic --save m",
        t=csv_text("a,b,kind,y", *x.T, np.where(is_q, "q", "p"), y),
    )
    slopes = sm.Logit(y, sm.add_constant(np.column_stack([x, is_q]))).fit(disp=0).params[1:]
    typical = [*np.sort(x, axis=0)[[50, 150, 250]].mean(axis=0), is_q.mean()]
    queries = np.array([[1.0, -1, 1], [0.5, 2, 0]])
    got = column_strengths(load_model("m"), queries, np.array([1, 0]))
    assert_allclose(got, (queries - typical) * slopes * [[1], [-1]], rtol=1e-6)


def test_only_the_three_strongest_that_favour_the_class_are_named(rng, cli):
    x = rng.normal(size=(3000, 4))
    got = cli(
        f"{EXPLAIN} -m lda",
        t=csv_text("a,b,c,d,y", *x.T, rng.logistic(size=3000) < x.sum(axis=1)),
        q="a,b,c,d\n1,4,2,3\n-1,4,-1,2\n9,0.2,0.2,1\n,,,-2\n",
    )
    assert got.column("reason") == ["b;d;c", "b;d", "a;d", "d"]


def test_the_baseline_and_a_dropped_row_have_no_reason(cli):
    files = {"t": "a,y\n1,p\n2,p\n3,q\n1.5,q\n4,q\n", "q": "a,note\n9,\n,gap\n"}
    assert cli(f"{EXPLAIN} -m baseline", **files).column("reason") == ["", ""]
    got = cli(f"{EXPLAIN} -k 1 --missing drop")
    assert (got.column("reason"), got.column("neighbours")) == (["a", ""], ["5", ""])


def test_neighbours_are_the_nearest_ten_voters(rng, cli):
    x, y = blobs(rng, 50, 2)
    queries = rng.normal(size=(5, 2))
    nearest = np.argsort(reference.distances(x, queries), axis=1) + 1
    files = {"t": csv_text("a,b,y", *x.T, y), "q": csv_text("a,b", *queries.T)}
    for k, named in ((4, 4), (15, 10)):
        got = cli(f"{EXPLAIN} -k {k} --scale none", **files)
        assert got.column("neighbours") == [";".join(map(str, own[:named])) for own in nearest]


def test_neighbours_count_unfitted_rows_and_list_ties_in_order(cli):
    training = "x,y\n3,\n4,b\n2,a\n9,b\n4,b\n2.5,a\n2,b\n"
    got = cli(f"{EXPLAIN} -k 2", t=training, q="x\n3\n9\n")
    assert got.column("neighbours") == ["6;2;3;5;7", "4;2;5"]
    assert cli(f"{EXPLAIN} -k 2 --vote distance").column("neighbours")[1] == "4"


def test_neighbours_out_of_fold_are_rows_of_the_whole_table(cli):
    training = "x,y\n0,a\n10,b\n3,a\n11,b\n1,a\n"
    got = cli("classify t.csv -k 1 --folds loo --explain", t=training)
    assert got.column("neighbours") == ["5", "4", "5", "2", "1"]


@pytest.mark.parametrize("model", ["knn", "lda"])
def test_a_saved_model_gives_the_same_reasons(model, cli):
    first = cli(f"classify penguins.csv -m {model} --query penguins.csv --explain --save m")
    assert cli("classify --load m penguins.csv --explain").rows == first.rows


@pytest.mark.parametrize("name", ["knn", "parzen", "logistic", "lda", "qda", "naive-bayes"])
def test_a_format_1_model_explains_itself(name, cli):
    got = cli("classify --explain --load", FIXTURES / "v1" / f"{name}.npz", FIXTURES / "query.csv")
    named = {column for reason in got.column("reason") for column in reason.split(";")} - {""}
    assert named
    assert named <= set(load_model(FIXTURES / "v1" / f"{name}.npz").schema.names)
    assert ("saved without row numbers" in got.err) == (name == "knn")


def gaussian_votes(x, y, queries, h):
    exponents = -(reference.distances(x, queries) ** 2) / (2 * h * h)
    return special.softmax(exponents, axis=1) @ np.eye(3)[y]


@pytest.mark.parametrize(("k", "reach"), [(1, 15), (20, 20)])
def test_the_stand_in_for_neighbours_reaches_them_at_two_deviations(k, reach, rng):
    x, y = blobs(rng)
    radius = np.median(np.sort(reference.distances(x, x))[:, reach])
    stand_in = fitted(f"knn:k={k}:scale=none", sample_of(x, y)).classifier.smoothed
    expected = gaussian_votes(x, y, x, radius / 2)
    assert_allclose(special.softmax(stand_in.log_scores(x), axis=1), expected, atol=1e-9)


def test_the_stand_in_for_narrow_windows_reaches_fifteen_rows(rng):
    x, y = blobs(rng)
    radius = np.median(np.sort(reference.distances(x, x))[:, 15])
    stand_in = fitted("parzen:bandwidth=0.01:scale=none", sample_of(x, y)).classifier.smoothed
    assert_allclose(stand_in.densities[0].window.bandwidth, radius / 2)


def test_a_thinned_stand_in_keeps_the_classes_masses(rng, monkeypatch):
    monkeypatch.setattr(parzen, "MOST_STAND_IN_ROWS", 300)
    x, y = blobs(rng, 1200, 2)
    fit = fitted("parzen:kernel=tophat:bandwidth=4", sample_of(x, np.minimum(y, 1)))
    densities = fit.classifier.smoothed.densities
    assert [len(own.rows) for own in densities] == [150, 150]
    assert_allclose([own.weights.sum() for own in densities], [400, 800])
    assert_allclose(densities[0].window.bandwidth, 4 / np.sqrt(2 + 2) * 4 ** (1 / 6))


def test_reasons_toward_a_class_that_was_not_predicted(rng, cli):
    x = rng.normal(size=(400, 2))
    y = np.where(rng.logistic(2 * x[:, 0] + 2 * x[:, 1]) > 0, "yes", "no")
    command = "classify t.csv -m logistic --query q.csv --explain"
    files = {"t": csv_text("a,b,y", *x.T, y), "q": "a,b\n1,-2\n"}
    plain, toward = cli(command, **files), cli(f"{command} --toward yes")
    assert (plain.column("predicted"), plain.column("reason")) == (["no"], ["b"])
    assert (toward.column("predicted"), toward.column("reason")) == (["no"], ["a"])
    assert cli(f"{command} --save m").status == 0
    assert densify.load("m").explain([[1, -2]], toward="yes").reason.tolist() == ["a"]


def test_a_typical_value_counts_as_often_as_it_occurs(rng, cli):
    """The three typical values of this column are 1, 1 and 4."""
    x = np.repeat([1.0, 4.0], [210, 90])
    y = rng.logistic(size=300) < x - 2
    cli("classify t.csv -m logistic --save m", t=csv_text("a,y", x, y))
    slope = sm.Logit(y, sm.add_constant(x)).fit(disp=0).params[1]
    got = column_strengths(load_model("m"), np.array([[5.0]]), np.array([1]))
    assert_allclose(got, [[(5 - 2) * slope]], rtol=1e-6)


@pytest.mark.parametrize(
    ("strengths", "expected"),
    [
        ([1, 0.051, 0.049, -9], "a;b"),
        ([2, 3, 3, 3], "b;c;d"),
        ([0, 2e-6, 5e-7, 0], "b"),
        ([-1, -2, 0, -3], ""),
    ],
)
def test_a_column_is_named_if_it_is_not_far_weaker_than_its_rows_strongest(strengths, expected):
    found = explanations._strongest(np.array([strengths, [0, 0, 0, 900]]), [*"abcd"])
    assert found == [expected, "d"]


def test_rows_are_explained_alike_in_blocks(cli, monkeypatch):
    files = {"t": "a,b,y\n0,0,p\n1,9,q\n9,1,q\n1,1,p\n", "q": "a,b\n9,1\n5,\n1,9\n8,1\n"}
    monkeypatch.setattr(explanations, "BLOCK_CELLS", 4)
    jobs = []
    monkeypatch.setattr(explanations, "forecasting", lambda *own: nullcontext(jobs.append(own)))
    got = cli(f"{EXPLAIN} -k 1 --missing drop", **files)
    assert [reason[:1] for reason in got.column("reason")] == ["a", "", "b", "a"]
    assert got.column("neighbours") == ["3", "", "2", "3"]
    assert jobs == [("explaining 3 rows", "quicker: a query of only the rows to explain", True)] * 2


def test_a_regressors_reasons_do_not_depend_on_the_unit_of_its_target(rng, cli):
    x = rng.normal(size=(20, 2))
    for unit in (1e-9, 1e9):
        files = {"t": csv_text("a,b,y", *x.T, unit * x @ [1, -3]), "q": "a,b\n4,4\n4,\n"}
        got = cli("regress t.csv -m linear --query q.csv --explain", **files)
        assert got.column("reason") == ["b;a", "a"]


def test_a_missing_number_is_no_reason_but_a_missing_category_may_be(rng, cli):
    x, kind = rng.lognormal(size=200), rng.choice(["p", "q", ""], 200)
    y = rng.logistic(size=200) < x - 2 + 3 * (kind == "")
    cli("classify t.csv -m logistic --save m", t=csv_text("a,kind,y", x, kind, y))
    model = load_model("m")
    ((number, category),) = column_strengths(model, np.full((1, 2), np.nan), np.array([1]))
    assert number == 0
    assert category > 1


def test_a_class_that_is_certain_or_impossible_has_no_reasons(cli):
    cli("classify t.csv -m lda --priors p=0,q=1 --save m", t="a,y\n0,p\n1.5,p\n8,q\n9.5,q\n")
    found = column_strengths(load_model("m"), np.array([[0.0], [9]]), np.array([0, 1]))
    assert found.tolist() == [[0], [0]]
