"""Values that a fit settles on the way: the intercept's priors, the search for k, and the bumps."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.preprocessing import scale

import densify
from tests import reference
from tests.reference import blobs, csv_text


def test_priors_move_the_logistic_intercept_alone(rng, cli):
    x, y = blobs(rng, 150, 2)
    y = np.minimum(y, 1)  # The shares are 1/3 and 2/3.
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=0).params
    expected[0] += np.log(0.1 / 0.9) - np.log(2)
    got = cli(
        "classify t.csv -m logistic --priors 0=0.9,1=0.1 --report coefficients",
        t=csv_text("a,b,y", *x.T, y),
    )
    assert_allclose(got.numbers("estimate"), expected, rtol=1e-6)


def test_priors_are_in_the_lda_intercepts(rng, cli):
    x, y = blobs(rng, 90, 2, 2)
    plain = cli("classify t.csv -m lda --report coefficients", t=csv_text("a,b,y", *x.T, y))
    moved = cli("classify t.csv -m lda --priors 0=0.9,1=0.1 --report coefficients")
    change = moved.numbers("estimate") - plain.numbers("estimate")
    assert_allclose(change, [np.log(1.8), 0, 0, np.log(0.2), 0, 0], atol=1e-9)


def test_the_search_for_k_widens_when_the_best_is_large(rng, cli):
    y = np.arange(400) % 2
    x = rng.normal(size=(400, 1)) + 0.3 * y[:, None]
    tried = cli("classify t.csv --report tuning", t=csv_text("a,y", *x.T, y))
    ks = tried.numbers("k").astype(int)
    assert list(ks[-8:]) == [49, 60, 75, 100, 125, 150, 200, 250]
    votes = [reference.knn_posteriors(x, y, x, k, left_out=True)[:, 1] for k in ks[-8:]]
    expected = np.mean((np.array(votes) - y) ** 2, axis=1)
    assert_allclose(tried.numbers("score")[-8:], expected)
    assert ks[tried.column("chosen").index("yes")] == ks[-8:][expected.argmin()] > 49


def test_the_search_for_k_stays_narrow_when_the_best_is_small(cli):
    x = np.arange(400) ** 1.01
    tried = cli("classify t.csv --report tuning", t=csv_text("a,y", x, np.arange(400) // 10 % 2))
    assert list(tried.numbers("k")) == [*range(1, 11), *range(11, 50, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_bumps_stand_at_the_cluster_means_and_are_as_wide_as_the_data(seed):
    rng = np.random.default_rng(seed)
    cluster = np.arange(120) % 2
    x = rng.normal(size=(120, 3)) + 30 * cluster[:, None]
    y = rng.random(120) < 0.3 + 0.4 * cluster
    z = scale(x)
    centres = np.array([z[cluster == 0].mean(axis=0), z[cluster == 1].mean(axis=0)])
    bumps = np.exp(-(reference.distances(centres, z) ** 2) / z.var(axis=0).sum())
    features = scale(np.hstack([z, bumps]))
    peer = LogisticRegression(C=10, solver="newton-cholesky", tol=1e-12).fit(features, y)
    got = densify.fit_classifier(x, y, model="logistic", rbf=2, l2=0.1).predict_proba(x)
    assert_allclose(got, peer.predict_proba(features), atol=1e-7)


def test_naive_bayes_counts_columns_of_0_and_1(rng):
    y = np.arange(200) % 2
    flags, number = rng.random((200, 3)) < 0.05 + 0.2 * y[:, None], rng.normal(size=(200, 1))
    x = np.hstack([flags, number])
    expected = BernoulliNB().fit(flags, y).predict_log_proba(flags)
    expected += GaussianNB(var_smoothing=0).fit(number, y).predict_log_proba(number)
    got = densify.fit_classifier(x, y, model="naive-bayes:ddof=0").predict_proba(x)
    assert_allclose(got, special.softmax(expected, axis=1))
    got = densify.fit_classifier(x, y, model="naive-bayes:ddof=0:marginal=gaussian")
    assert_allclose(got.predict_proba(x), GaussianNB(var_smoothing=0).fit(x, y).predict_proba(x))


def summary(cli, flags, **files):
    got = cli(f"classify t.csv --report summary {flags}", **files)
    return dict(zip(got.column("setting"), got.column("value"), strict=True))


def test_the_summary_names_the_marginal_that_gives_the_same_model(cli):
    table = "a,b,y\n0,1.5,p\n1,2,p\n1,3,q\n0,5,q\n"
    assert summary(cli, "-m naive-bayes", t=table)["marginal"] == "auto"
    assert summary(cli, "-m naive-bayes -c b")["marginal"] == "gaussian"


def test_the_summary_gives_the_weighted_priors_and_the_decision(cli):
    table = "a,n,y\n1,1,1\n2,2,1\n3,4,2\n5,1,2\n"
    assert summary(
        cli, "-m lda --counts n --costs 1.0=3 --positive 1 --threshold 0.2", t=table
    ) == {
        "model": "lda",
        "target": "y",
        "n": "8",
        "classes": "1,2",
        "features": "a",
        "missing": "impute",
        "shrinkage": "0",
        "ddof": "1",
        "priors": "1=0.375,2=0.625",
        "costs": "1=3,2=1",
        "positive": "1",
        "threshold": "0.2",
    }


@pytest.mark.parametrize("model", ["kernel-machine", "knn:scale=learned", "parzen:scale=learned"])
def test_the_summary_ranks_the_columns_of_a_learned_metric(model, rng, cli):
    x = rng.normal(size=(150, 3))
    found = summary(cli, f"-m {model}", t=csv_text("a,b,c,y", *x.T, np.abs(x[:, 1]) > 0.7))
    shares = {name: float(value) for name, value in found.items() if name.startswith("share:")}
    assert (len(shares), next(iter(shares))) == (3, "share:b")
    assert shares["share:b"] > 0.8
    assert_allclose(sum(shares.values()), 1, atol=2e-4)


def test_the_kernel_machine_chooses_a_ridge_for_each_sum(cli):
    got = cli("classify iris.csv -m kernel-machine --report tuning")
    sums, chosen = np.array(got.column("sum")), np.array(got.column("chosen")) == "yes"
    assert list(sums[chosen]) == list(dict.fromkeys(sums))
    least = [got.numbers("score")[sums == name].min() for name in sums[chosen]]
    assert_allclose(got.numbers("score")[chosen], least, atol=1e-6)
