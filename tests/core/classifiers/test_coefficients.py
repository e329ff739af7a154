"""The coefficients report, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tests.core.samples import fitted, sample_of
from tests.reference import blobs, csv_text

REPORT_WITH_NOTICES = "classify t.csv -m logistic --report coefficients"
REPORT = f"{REPORT_WITH_NOTICES} -q"


def logit(x, y, **options):
    return sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), **options)


@pytest.fixture
def rows(rng):
    x = rng.normal(size=(200, 2)) * [1, 5] + [0, 40]
    return x, (rng.logistic(size=200) < x[:, 0]).astype(int)


def test_counts_have_the_errors_of_the_expanded_table(rows, rng, cli):
    (x, y), counts = rows, rng.integers(0, 4, 200)
    peer = logit(x.repeat(counts, axis=0), y.repeat(counts)).fit(tol=1e-12)
    got = cli(f"{REPORT} --counts n", t=csv_text("a,b,n,y", *x.T, counts, y))
    assert_allclose(got.numbers("estimate"), peer.params, rtol=1e-6)
    assert_allclose(got.numbers("se"), peer.bse, rtol=1e-6)


@pytest.mark.parametrize("most_copies", [1, 3])
def test_weights_have_sandwich_errors(most_copies, rows, rng, cli):
    (x, y), w, n = rows, rng.exponential(size=200), rng.integers(1, most_copies + 1, 200)
    expanded = logit(x.repeat(n, axis=0), y.repeat(n), var_weights=w.repeat(n))
    peer = expanded.fit(cov_type="HC0", tol=1e-12)
    flags = "-x n" if most_copies == 1 else "--counts n"
    got = cli(f"{REPORT} --weights w {flags}", t=csv_text("a,b,w,n,y", *x.T, 1000 * w, n, y))
    assert_allclose(got.numbers("estimate"), peer.params, rtol=1e-6)
    assert_allclose(got.numbers("se"), peer.bse, rtol=1e-6)


def test_the_sandwich_of_several_classes(rng):
    x, y = blobs(rng, 300, 2)
    peer = sm.MNLogit(y, sm.add_constant(x)).fit(cov_type="HC0", disp=0, tol=1e-12)
    sample = sample_of(x, y, weights=np.full(300, 4.0))
    got = fitted("logistic", sample).classifier.coefficients(sample, sample.shares, 0)
    assert_allclose(got.errors, peer.bse.T, rtol=1e-6)


def test_groups_have_clustered_errors(rows, rng, cli):
    (x, y), site = rows, rng.integers(25, size=200)
    clustering = {"groups": site, "use_correction": False}
    peer = logit(x, y).fit(cov_type="cluster", cov_kwds=clustering, tol=1e-12)
    got = cli(f"{REPORT} --group site", t=csv_text("a,b,site,y", *x.T, site, y))
    assert_allclose(got.numbers("se"), peer.bse * np.sqrt(25 / 24), rtol=1e-6)


def test_repeated_rows_that_no_group_names_count_as_rows(rows, cli):
    x, y = np.tile(rows[0], (2, 1)), np.tile(rows[1], 2)
    got = cli(REPORT, t=csv_text("a,b,y", *x.T, y))
    assert_allclose(got.numbers("se"), logit(x, y).fit(tol=1e-12).bse, rtol=1e-6)


def test_the_positive_class_odds_ratios_and_reference_levels(rows, rng, cli):
    (x, y), kind = rows, rng.choice(["p", "q", "r"], 200)
    peer = logit(np.column_stack([x[:, 0], kind == "q", kind == "r"]), 1 - y).fit(tol=1e-12)
    got = cli(f"{REPORT} --positive 0", t=csv_text("a,kind,y", x[:, 0], kind, y))
    assert got.column("class") == ["0"] * 4
    assert got.column("term") == ["intercept", "a", "kind=q", "kind=r"]
    assert got.column("reference") == ["", "", "p", "p"]
    low, high = peer.conf_int().T
    expected = {"estimate": peer.params, "z": peer.tvalues, "ci_low": low, "ci_high": high}
    expected |= {"odds_ratio": np.exp(peer.params), "odds_low": np.exp(low)}
    for name, values in (expected | {"odds_high": np.exp(high)}).items():
        assert_allclose(got.numbers(name), values, rtol=1e-6)


def test_a_product_names_the_references_of_its_categories(rows, rng, cli):
    (x, y), kinds = rows, (rng.choice(["p", "q"], 200), rng.choice(["u", "v"], 200))
    got = cli(f"{REPORT} --degree 2", t=csv_text("a,k,m,y", x[:, 0], *kinds, y))
    assert got.column("term")[4:] == ["a^2", "a*k=q", "a*m=v", "k=q*m=v"]
    assert got.column("reference")[4:] == ["", "p", "u", "p*u"]


@pytest.mark.parametrize("positive", [0, 1])
def test_ldas_odds_ratios_are_against_the_other_class(positive, rows, cli):
    x, y = rows
    means = [x[y == c].mean(axis=0) for c in (1 - positive, positive)]
    pooled = sum(np.cov(x[y == c].T) * (np.sum(y == c) - 1) for c in (0, 1)) / 198
    got = cli(
        f"classify t.csv -m lda --positive {positive} --report coefficients",
        t=csv_text("a,b,y", *x.T, y),
    )
    odds = got.numbers("odds_ratio").reshape(2, 3)
    assert_allclose(odds[positive, 1:], np.exp(np.linalg.solve(pooled, means[1] - means[0])))
    assert np.isnan(odds[1 - positive]).all()


def test_a_separating_level_is_named_and_the_other_errors_stay(rows, rng, cli):
    (x, y), kind = rows, rng.choice(["p", "q"], 200)
    kind[np.flatnonzero(y)[:3]] = "z"
    rest = kind != "z"
    peer = logit(np.column_stack([x, kind == "q"])[rest], y[rest]).fit(tol=1e-12)
    got = cli(REPORT_WITH_NOTICES, t=csv_text("a,b,kind,y", *x.T, kind, y))
    assert "separated by 'kind=z', so" in got.err
    assert "no standard error for 'kind=z':" in got.err
    assert_allclose(got.numbers("se"), [*peer.bse, np.nan], rtol=1e-5)
    assert_allclose(got.numbers("estimate")[:4], peer.params, atol=2e-3)


def test_a_separating_reference_level_is_named_too(rows, rng, cli):
    (x, y), kind = rows, rng.choice(["p", "q"], 200)
    kind[np.flatnonzero(y)[:3]] = "a"
    rest = kind != "a"
    peer = logit(np.column_stack([x, kind == "q"])[rest], y[rest]).fit(tol=1e-12)
    got = cli(REPORT_WITH_NOTICES, t=csv_text("a,b,kind,y", *x.T, kind, y))
    assert "separated by 'kind=a', so" in got.err
    assert_allclose(got.numbers("se"), [np.nan, *peer.bse[1:3], np.nan, np.nan], rtol=1e-5)


def test_a_level_that_one_of_three_classes_lacks_loses_that_error_alone(rng, cli):
    x, y = blobs(rng, 300, 1)
    kind = np.where((y < 2) & (rng.random(300) < 0.2), "q", "p")
    design = np.column_stack([np.ones(300), x, kind == "q"])
    peer = sm.MNLogit(y, design).fit(disp=0, maxiter=18, warn_convergence=False)
    got = cli(REPORT, t=csv_text("a,kind,y", *x.T, kind, y))
    assert_allclose(got.numbers("se"), [*peer.bse.T.ravel()[:5], np.nan], rtol=1e-4)


@pytest.mark.parametrize(("tilt", "cause"), [(0, " by 'b'"), (1, "")])
def test_complete_separation_leaves_no_errors(tilt, cause, rng, cli):
    x = rng.normal(size=(60, 2))
    got = cli(REPORT_WITH_NOTICES, t=csv_text("a,b,y", *x.T, x[:, 1] > tilt * x[:, 0]))
    assert f"perfectly separated{cause}, so" in got.err
    assert got.column("se") == [""] * 3


def test_a_column_is_named_when_the_classes_meet_at_one_of_its_values(cli):
    got = cli(REPORT_WITH_NOTICES, t=csv_text("a,y", [1, 2, 3, 4, 4, 5, 6, 7], list("ppppqqqq")))
    assert "perfectly separated by 'a', so" in got.err
