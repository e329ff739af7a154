"""The terms of each column, and the tests of their relations, against plain formulas."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from densify._core.drift import relations
from densify._core.drift.marginals import Variable
from densify._core.drift.permutation import Samples, shortlist
from densify._core.drift.relations import (
    DEGREE,
    RESIDUAL_SHARE,
    _Covariances,
    forward_selection,
    relation_tests,
)

NAN = np.nan


def standard(values):
    """With missing values at the mean."""
    return stats.zscore(np.nan_to_num(values - np.nanmean(values)))


def mid_ranks(values):
    return (stats.rankdata(values, nan_policy="omit") - 0.5) / np.sum(~np.isnan(values))


def plain_terms(variable):
    """The leading terms, and the others."""
    x = variable.values
    distinct, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    if variable.is_categorical:
        levels = [distinct[k] for k in np.argsort(-counts) if counts[k] >= 5]
        leading = [np.where(np.isnan(x), NAN, x == level) for level in levels]
        leading, others = leading[:1] if len(distinct) == 2 else leading, []
    else:
        degrees = range(1, min(DEGREE + 1, len(distinct)))
        first, *others = [special.eval_legendre(k, 2 * mid_ranks(x) - 1) for k in degrees]
        leading = [first]
        if len(distinct) > DEGREE + 1:
            share, ranks = relations.WINSORISED_SHARE, np.unique(mid_ranks(x))[: len(distinct)]
            others.insert(1, x.clip(*np.interp([share, 1 - share], ranks, distinct)))
    if 5 <= np.isnan(x).sum() <= len(x) - 5:
        others.append(1.0 * ~np.isnan(x))
    return list(map(standard, leading)), list(map(standard, others))


def residuals_of(targets, predictors):
    if not len(predictors):
        return targets
    design = np.transpose(predictors)
    return targets - (design @ np.linalg.lstsq(design, targets.T)[0]).T


def chance_gain(targets, candidates):
    log = np.log(max(candidates, 2))
    return targets + 2 * np.sqrt((targets - 1) * log) + 2 * log


def plain_selection(targets, candidates):
    """Each step refits with each candidate, and takes the least residual sum of squares."""
    chosen = []
    while True:
        left = residuals_of(targets, candidates[chosen]) ** 2
        sums = [
            np.sum(residuals_of(targets, candidates[[*chosen, k]]) ** 2)
            for k in range(len(candidates))
        ]
        if left.sum() - min(sums) <= chance_gain(len(targets), len(candidates)) * left.mean():
            return chosen
        chosen.append(int(np.argmin(np.round(sums, 6))))


class PlainRelations:
    """Each term is a pair of its values and the columns that it is made from."""

    def __init__(self, variables, is_new, moved):
        self.variables, self.is_new, self.moved = variables, is_new, moved
        self.leading, self.steady, factors = [], [], []
        for column, variable in enumerate(variables):
            leading, others = plain_terms(variable)
            if moved[column]:
                for term in leading:
                    for side in (is_new, ~is_new):
                        own = term if variable.is_categorical else variable.values
                        term[side] = standard(
                            own[side] if variable.is_categorical else mid_ranks(own[side])
                        )
            else:
                self.steady += [(term, {column}) for term in leading + others]
                factors += [(term, {column}) for term in leading[:3]]
            self.leading += [(term, {column}) for term in leading]
        self.products = [
            (standard(a * b), one | other)
            for (a, one), (b, other) in combinations(factors, 2)
            if one != other
        ]

    def findings(self, column):
        def parted(terms):
            return [[t for t in terms if (column in t[1]) == own] for own in (True, False)]

        targets = [] if self.moved[column] else parted(self.leading)[0]
        found = self.residual_tests(
            column, targets, parted(self.steady)[1], parted(self.products)[1]
        )
        rest = 1 - RESIDUAL_SHARE if found else 1
        found += self.covariance_tests(*parted(self.leading), rest / 2)
        found += self.covariance_tests(*parted(self.steady), rest / 4)
        return found + self.covariance_tests(targets, parted(self.products)[1], rest / 4)

    def change(self, scores, slack=0):
        """The means in the two samples, the change that slack allows, and the z of the rest."""
        old, new = scores[~self.is_new], scores[self.is_new]
        allowed = np.clip(new.mean() - old.mean(), -slack, slack)
        error = scores.std() * np.sqrt(1 / len(old) + 1 / len(new))
        return old.mean(), new.mean(), allowed, (new.mean() - old.mean() - allowed) / error

    def covariance_tests(self, own, others, share):
        tests = []
        for a, one in own:
            for b, partners in others:
                slack = 2 * np.sqrt(self.moved[list(one | partners)].sum())
                tests.append((a * b, partners, *self.change(a * b, slack)))
        found = []
        for place in shortlist(np.array([test[-1] for test in tests])):
            scores, partners, old, new, allowed, _ = tests[place]
            direction = "stronger" if abs(new) > abs(old) else "weaker"
            direction = "different" if -2 < new / old < -1 / 2 else direction
            p_value = Samples(self.is_new).p_value(scores - allowed * self.is_new)
            found.append((p_value, share / len(tests), partners, direction))
        return found

    def residual_tests(self, column, targets, candidates, products):
        if not targets:
            return []
        y = np.array([term for term, _ in targets])
        chosen = [candidates[k] for k in plain_selection(y, np.array([t for t, _ in candidates]))]
        residuals = residuals_of(y, [term for term, _ in chosen])

        def gain(term, of):
            return np.sum((of @ term[0]) ** 2) / y.shape[1]

        least = chance_gain(len(y), len(self.products)) * np.mean(residuals**2)
        added = [term for term in products if gain(term, residuals) > least]
        best = max(added, key=lambda term: gain(term, residuals), default=None)
        if best and gain(best, residuals) > sum(gain(term, y) for term in chosen[:1]):
            partners = best[1]
        elif chosen:
            z = [max(abs(self.change(term * own)[-1]) for own in y) for term, _ in chosen]
            partners = chosen[np.argmax(z) if max(z) > relations.CLEAR_Z else 0][1]
        else:
            return []
        residuals = residuals_of(y, [term for term, _ in chosen + added])
        residuals[:, np.isnan(self.variables[column].values)] = NAN
        ranks = mid_ranks(np.sum(residuals**2, axis=0))
        savage = -np.log(1 - ranks)
        tests = [(scores, "weaker", "stronger") for scores in (ranks, savage, savage**2)]
        if len(y) == 1:
            tests.append((residuals[0], "higher", "lower"))
        else:
            tests.append((np.sum(residuals * (y - residuals), axis=0), "stronger", "weaker"))
        return [
            (
                Samples(self.is_new).p_value(scores),
                RESIDUAL_SHARE / 4,
                partners,
                if_more if np.nanmean(scores[self.is_new]) > np.nanmean(scores) else if_less,
            )
            for scores, if_more, if_less in tests
        ]


def table_with(change, rng):
    """260 old rows and 140 new ones, with ties, missing values and levels of unequal sizes."""
    is_new = np.arange(400) >= 260
    a, b, idle, noise = rng.normal(size=(4, 400))
    kind = np.digitize(a + np.where(is_new, 2, 0.7) * rng.normal(size=400), [-1, 0.1, 2.0])
    y = {
        "weaker": np.where(is_new, 0.4, 1) * a + noise / 2,
        "stronger": np.where(is_new, 2, 0.5) * b + noise / 2,
        "reversed": 2 * a + np.where(is_new, -1, 0.9) * b + noise / 3,
        "reversed and fading": np.where(is_new, -0.2, 1) * b + noise,
        "offset": a + b - 0.3 * is_new + noise / 3,
        "product": np.where(is_new, 0.3, 1) * a * b + noise / 4,
        "sum and product": 2 * a + np.where(is_new, 0.2, 1) * a * b + noise / 4,
    }[change]
    y[::23], b[5::40] = NAN, NAN
    numbers = [Variable(own, False) for own in (a, b.round(1), y, idle)]
    return [*numbers, Variable(np.where(np.arange(400) % 50, kind, NAN), True)], is_new


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        ("weaker", [0, 0, 0, 0, 0]),
        ("stronger", [0, 0, 0, 0, 0]),
        ("reversed", [0, 0, 0, 0, 0]),
        ("reversed and fading", [0, 0, 0, 0, 0]),
        ("offset", [0, 0, 0, 0, 0]),
        ("product", [0, 0, 0, 0, 0]),
        ("sum and product", [0, 0, 0, 0, 0]),
        ("reversed", [0, 0.01, 0.02, 0, 0]),
        ("weaker", [0, 0, 0, 0.3, 0.001]),
    ],
)
def test_every_finding_is_that_of_the_plain_formulas(rng, change, moved):
    variables, is_new = table_with(change, rng)
    moved = np.array(moved, float)
    plain = PlainRelations(variables, is_new, moved)
    for column, found in enumerate(relation_tests(variables, Samples(is_new), moved, rng)):
        expected = plain.findings(column)
        assert [(set(own.partners), own.direction) for own in found] == [e[2:] for e in expected]
        assert_allclose([own.weight for own in found], [e[1] for e in expected])
        log_p_values = np.log([own.p_value for own in found])
        assert_allclose(log_p_values, np.log([e[0] for e in expected]), rtol=0.02, atol=0.05)


@pytest.mark.parametrize(
    ("counts", "missing", "is_categorical"),
    [
        ([3, 9, 1, 4, 2, 8, 5], 5, False),
        ([3, 9, 1, 4, 2, 8], 4, False),
        ([1] * 600, 0, False),
        ([2, 3], 9, False),
        ([2, 2], 9, False),
        ([5, 20, 4, 9], 6, True),
        ([6, 20], 0, True),
    ],
)
def test_a_column_gives_polynomials_or_indicators_and_one_for_missing(
    rng, counts, missing, is_categorical
):
    values = np.r_[np.repeat(np.arange(len(counts)) ** 3, counts), [NAN] * missing]
    variable = Variable(rng.permutation(values), is_categorical)
    leading, others = plain_terms(variable)
    terms, count = relations._expanded(variable, 50)
    assert count == len(leading)
    assert_allclose(terms, leading + others, atol=1e-9)
    fewer, count = relations._expanded(variable, 1)
    assert_allclose(fewer, leading[:1] + others[-1:] * (5 <= missing <= len(values) - 5), atol=1e-9)


def test_a_change_of_covariance_has_the_pooled_two_sample_error(rng):
    left, right, is_new = rng.normal(size=(2, 50)), rng.normal(size=(3, 50)), np.arange(50) >= 15
    products = left[:, None] * right
    got = _Covariances.of(left, right, is_new)
    assert_allclose(got.old, products[..., :15].mean(axis=2))
    assert_allclose(got.new, products[..., 15:].mean(axis=2))
    assert_allclose(got.error, products.std(axis=2) * np.sqrt(1 / 15 + 1 / 35))


@pytest.mark.parametrize("targets", [1, 3])
def test_forward_selection_is_that_of_refitting_at_each_step(rng, targets):
    x = rng.normal(size=(14, 120)) + rng.normal(size=120)
    y = rng.normal(size=(targets, 14)) * 0.7 ** np.arange(14) @ x + rng.normal(size=(targets, 120))
    terms = stats.zscore(np.vstack([x, y]), axis=1)
    allowed = np.arange(1, 14)
    is_allowed = np.isin(np.arange(len(terms)), allowed)
    found = forward_selection(terms @ terms.T / 120, 14 + np.arange(targets), is_allowed, 120)
    assert found.tolist() == allowed[plain_selection(terms[14:], terms[allowed])].tolist()
    assert 2 <= len(found) < 10


def test_a_wide_table_tries_the_products_of_its_most_related_columns(rng, monkeypatch):
    monkeypatch.setattr(relations, "MOST_FACTORS", 2)
    x, is_new = rng.normal(size=(7, 600)), np.arange(600) >= 350
    x[5] -= x[3]
    x[1] += np.where(is_new, 1, -5 / 7) * np.tanh(x[3] * x[5] + 0.7)
    found = relation_tests([Variable(own, False) for own in x], Samples(is_new), np.zeros(7), rng)
    products = [set(own.partners) for own in found[1] if len(own.partners) == 2]
    assert products == [{3, 5}]


def test_a_column_has_no_relation_with_a_constant_or_where_one_sample_lacks_it(rng):
    a, samples = rng.normal(size=60), Samples(np.arange(60) >= 40)
    constant = [Variable(a, False), Variable(np.ones(60), False)]
    assert relation_tests(constant, samples, np.zeros(2), rng) == [[], []]
    lost = [Variable(a, False), Variable(np.where(samples.is_new, NAN, a), False)]
    _, found = relation_tests(lost, samples, np.zeros(2), rng)
    assert not any(own.direction in ("higher", "lower") for own in found)
