"""The tests of one column: which apply, what each scores, and its share of the rate."""

import math

import numpy as np
import pytest
from scipy import stats

from densify._core.drift import marginals
from densify._core.drift.marginals import Frequencies, marginal_tests
from densify._core.drift.permutation import SHORTLIST, Samples, homogeneity_p_value

NAN = np.nan


class Pooled:
    """Two samples of a column, and the findings on it."""

    def __init__(self, old, new, is_categorical=False, subjects=None):
        self.x = np.r_[old, new].astype(float)
        self.samples = Samples(np.arange(len(self.x)) >= len(old), subjects)
        counts = Frequencies.of(self.x, self.samples)
        self.findings = marginal_tests(counts, is_categorical, self.samples)
        self.known = np.sort(self.x[~np.isnan(self.x)])
        smaller = min(len(old), len(new)) / len(self.x)
        self.fewest = next(k for k in range(999) if smaller**k <= marginals.USEFUL_P_VALUE)

    def of(self, kind):
        return [own for own in self.findings if own.kind == kind]

    def places(self, kind):
        return sorted(own.where for own in self.of(kind))

    def is_useful(self, low, high):
        inside = np.sum((self.known >= low) & (self.known <= high))
        return min(inside, len(self.known) - inside) >= self.fewest

    def scores(self, finding):
        x = self.x
        if finding.kind == "missing":
            return np.isnan(x) * 1.0
        ranks = stats.rankdata(x, nan_policy="omit")
        if finding.kind == "location":
            scores = ranks
        elif finding.kind == "spread":
            scores = (ranks - np.nanmean(ranks)) ** 2
        elif finding.kind == "ties":
            scores = np.log(np.clip(np.sum(x[:, None] == x, axis=1), 1, self.fewest))
        elif finding.kind == "rounding":
            scores = (x / finding.where[0]).round(7) % 1 == 0
        else:
            scores = (x >= finding.where[0]) & (x <= finding.where[1])
        return np.where(np.isnan(x), NAN, scores)

    def z(self, scores):
        """Over all permutations it is √(n − 1) times the correlation with the sample."""
        known = ~np.isnan(scores)
        return np.corrcoef(scores[known], self.samples.is_new[known])[0, 1] * math.sqrt(
            known.sum() - 1
        )


@pytest.fixture
def every_span(monkeypatch):
    monkeypatch.setattr(marginals, "shortlist", lambda z: np.arange(len(z)))


@pytest.fixture
def changed(rng):
    """Two samples of unequal sizes that differ in every way that is tested."""
    old, new = rng.normal(50, 3, 420).round(1), rng.normal(51, 4, 180).round(1)
    new[:25], new[25:45], new[45:57], new[57:70] = 48.5, new[25:45].round(), 500, NAN
    old[:9], old[9:14] = -300 - np.arange(9), NAN
    return old, new


def test_frequencies_count_each_sample_and_join_values_that_differ_by_round_off():
    column = np.array([7, NAN, 0.3, -2, 0.1 + 0.2, 7, NAN, NAN, 7])
    counts = Frequencies.of(column, Samples(np.arange(9) >= 4))
    assert counts.values.tolist() == [-2, 0.3, 7]
    assert (counts.old.tolist(), counts.new.tolist()) == ([1, 1, 1], [0, 1, 2])
    assert (counts.missing, counts.total.tolist()) == ((1, 2), [1, 2, 3])
    np.testing.assert_allclose(counts.by_row(counts.values), column)


@pytest.mark.usefixtures("every_span")
@pytest.mark.parametrize("rows_per_subject", [None, 3])
def test_each_finding_is_the_permutation_test_of_its_score(changed, rows_per_subject):
    subjects = rows_per_subject and np.arange(600) // rows_per_subject
    pooled = Pooled(*changed, subjects=subjects)
    assert {own.kind for own in pooled.findings} == set(marginals.NUMERIC_WEIGHTS)
    for finding in pooled.findings:
        if finding.kind != "shares":
            scores = pooled.scores(finding)
            assert finding.z == pytest.approx(pooled.z(scores), abs=1e-9), finding
            expected = pooled.samples.p_value(scores)
            assert finding.p_value == pytest.approx(expected, rel=0.02, abs=0), finding


def test_subjects_may_differ_where_their_rows_pooled_do_not():
    """One large subject in each sample hides that all the small ones have changed."""
    old, new = np.repeat([0, 1], [20, 80]), np.repeat([1, 0, 1], [20, 20, 60])
    subjects = np.r_[0:20, [20] * 80, 21:41, [41] * 80]
    (location,) = Pooled(old, new, subjects=subjects).of("location")
    assert location.z == pytest.approx(0, abs=1e-9) and location.p_value < 1e-6


@pytest.mark.usefixtures("every_span")
@pytest.mark.parametrize("is_categorical", [False, True])
def test_the_families_that_apply_share_the_whole_rate(changed, is_categorical):
    old, new = (own[~np.isnan(own)] for own in changed)
    pooled = Pooled(old, new, is_categorical)
    weights = marginals.CATEGORY_WEIGHTS if is_categorical else marginals.NUMERIC_WEIGHTS
    weights = {kind: weight for kind, weight in weights.items() if kind != "missing"}
    assert {own.kind for own in pooled.findings} == set(weights)
    for finding in pooled.findings:
        share = weights[finding.kind] / sum(weights.values()) / len(pooled.of(finding.kind))
        assert finding.weight == pytest.approx(share)


def test_only_the_likeliest_spans_get_a_p_value_and_their_weights_stay(changed, request):
    some = Pooled(*changed)
    request.getfixturevalue("every_span")
    every = Pooled(*changed)

    def g_statistic(finding):
        scores = every.scores(finding)
        known = ~np.isnan(scores)
        table = stats.contingency.crosstab(scores[known], every.samples.is_new[known]).count
        return stats.chi2_contingency(table, False, "log-likelihood").statistic

    for kind in ("tail", "interval", "value"):
        ranked = sorted(every.of(kind), key=g_statistic, reverse=True)
        least = stats.norm.isf(0.5 / len(ranked)) ** 2
        assert some.of(kind) == [own for own in ranked[:SHORTLIST] if g_statistic(own) > least]


def test_a_family_with_nothing_to_show_keeps_its_share():
    same = np.arange(100.0) ** 1.1
    pooled = Pooled(same, same)
    assert [len(pooled.of(kind)) for kind in ("tail", "interval")] == [1, 1]
    assert {own.p_value for own in pooled.findings} == {1}


@pytest.mark.usefixtures("every_span")
@pytest.mark.parametrize("decimals", [1, 9])
def test_tails_shrink_by_a_fixed_ratio_from_the_median(rng, decimals):
    pooled = Pooled(*np.split(rng.gamma(2, size=333).round(decimals), [90]))
    x, rows, expected = pooled.known, 333 / 2, set()
    while rows >= pooled.fewest:
        expected |= {(x[0], x[math.ceil(rows) - 1]), (x[-math.ceil(rows)], x[-1])}
        rows /= marginals.TAIL_GROWTH
    assert pooled.places("tail") == sorted(own for own in expected if pooled.is_useful(*own))


@pytest.mark.usefixtures("every_span")
def test_intervals_overlap_by_half_and_leave_the_ends_to_the_tails(rng):
    pooled = Pooled(*np.split(rng.normal(size=480), [300]))
    x, expected = pooled.known, set()
    for count in marginals.INTERVAL_COUNTS:
        half = 480 // (2 * count)
        expected |= {(x[at], x[at + 2 * half - 1]) for at in range(half, 480 - 2 * half, half)}
    assert pooled.places("interval") == sorted(expected)


@pytest.mark.usefixtures("every_span")
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("far", "expected"),
    [
        (np.arange(180, 190), (180, 189)),  # The far quartile is 27, so the stretch must pass 72.
        (np.arange(170, 180), None),
        (np.arange(900, 909), None),  # too few ever to give a small p-value
        (np.arange(900, 933), (900, 932)),
        (np.arange(900, 936), None),  # more than a quarter of the rows
        (np.r_[300:310, 9000:9010], (9000, 9009)),
        (np.r_[3000:3010, 9000:9010], (3000, 9009)),
    ],
)
def test_outliers_lie_beyond_the_clearest_empty_stretch(sign, far, expected):
    x = sign * np.r_[0:100, far]
    found = Pooled(x[::2], x[1::2]).places("outliers")
    assert found == ([tuple(sorted(sign * np.array(expected)))] if expected else [])


@pytest.mark.usefixtures("every_span")
@pytest.mark.parametrize(
    ("counts", "spikes"),
    [
        ([5, 40, 5, 5, 60, 5, 30, 5], [1, 4]),
        ([40, 5, 5, 5, 5, 5, 5, 40], [0, 7]),
        ([5, 60, 55, 5, 5, 19, 5, 5], []),  # (19 − 5)/√24 is under 3.
        ([5, 55, 60, 5, 5, 21, 5, 5], [5]),
    ],
)
def test_the_two_values_that_stand_highest_above_their_neighbours_are_spikes(counts, spikes):
    x = np.repeat(np.arange(8), counts)
    assert Pooled(x[::2], x[1::2]).places("spike") == [(value, value) for value in spikes]


@pytest.mark.usefixtures("every_span")
@pytest.mark.parametrize(("split", "tested"), [(32, [2, 3, 4]), (16, [1, 2, 3, 4]), (56, [0, 1])])
def test_a_level_is_tested_if_it_could_ever_give_a_small_p_value(split, tested):
    """Half of the rows to the power 10 is under 0.001, as are a quarter to 5 and an eighth to 4."""
    counts = {32: [4, 9, 10, 11, 30], 16: [4, 5, 10, 15, 30], 56: [4, 54, 3, 2, 1]}[split]
    pooled = Pooled(*np.split(np.repeat(np.arange(5), counts), [split]), is_categorical=True)
    assert pooled.places("value") == [(level, level) for level in tested]


@pytest.mark.parametrize("unit", [1, 1e-4, 1e3])
def test_rounding_is_tested_at_each_step_that_parts_the_rows_anew(rng, unit):
    x = rng.uniform(100, 160, 400)
    x[:100] = np.repeat([100, 110, 120.5, 130.01, 140.00001], 20)
    steps = [step for (step,) in Pooled(unit * x[::2], unit * x[1::2]).places("rounding")]
    assert steps == pytest.approx(unit * np.array([0.01, 0.5, 10, 100]))


@pytest.mark.parametrize(
    ("counts", "kinds"),
    [
        ([30, 30], {"location", "shares"}),
        ([20, 20, 20], {"location", "spread", "shares"}),
        ([29, 29, 2], {"location", "spread", "ties", "shares"}),
        ([2] * 30, {"location", "spread", "ties", "shares"}),
        ([2] * 29 + [1, 1], {"location", "spread", "ties"}),
        ([1] * 60, {"location", "spread"}),
        ([60], set()),
    ],
)
def test_which_tests_apply_follows_from_the_ties(counts, kinds):
    x = np.repeat(np.arange(len(counts)), counts)
    found = {own.kind for own in Pooled(x[::2], x[1::2]).findings}
    assert found & {"location", "spread", "ties", "shares", "missing"} == kinds


@pytest.mark.parametrize("order", [1, -1])
def test_a_sample_with_no_values_is_tested_only_for_that(order):
    (finding,) = Pooled(*[np.arange(30), np.full(20, NAN)][::order]).findings
    assert (finding.kind, finding.weight, finding.z) == ("missing", 1, pytest.approx(7 * order))


def test_the_shares_of_levels_count_each_subject_once_and_no_missing_value():
    old, new = np.repeat([0, 1, 2, NAN], [60, 30, 10, 5]), np.repeat([0, 1, 2, NAN], [9, 25, 8, 30])
    expected = homogeneity_p_value(np.array([60, 30, 10]), np.array([9, 25, 8]))
    (alone,) = Pooled(old, new, True).of("shares")
    (repeated,) = Pooled(old.repeat(3), new.repeat(3), True, np.arange(177).repeat(3)).of("shares")
    assert alone.p_value == repeated.p_value == pytest.approx(expected)
