"""How a column's own tests and those of its relations make one p-value."""

import numpy as np
import pytest

from densify._core.drift import comparison
from densify._core.drift.comparison import RELATION_SHARE, compare_samples
from densify._core.drift.distance import total_variation
from densify._core.drift.marginals import Finding, Frequencies, Variable, marginal_tests
from densify._core.drift.permutation import Samples
from densify._core.drift.relations import RelationFinding

OWN_SHARE = 1 - RELATION_SHARE


@pytest.mark.parametrize(
    ("own", "related", "told"),
    [
        (1e-4, 0.5, "own"),
        (0.5, 1e-4, "related"),
        (1e-3, 1e-5, "own related"),
        (1e-5, 1e-3, "own related"),
        (0.02, 0.03, "own"),
        (0.03, 0.02, "related"),
    ],
)
def test_the_families_that_reach_the_threshold_or_come_nearest_say_how(
    monkeypatch, own, related, told
):
    """`own` and `related` are the p-values of the two families, each over its share."""
    finding = Finding("location", own * OWN_SHARE / 2, 1 / 2, 3)
    relation, moves = RelationFinding(related * RELATION_SHARE / 4, 1 / 4, (1,), "weaker"), []

    def relation_tests(variables, samples, moved, rng):
        moves.append(moved[0])
        return [[relation]] * len(variables)

    monkeypatch.setattr(comparison, "marginal_tests", lambda *_: [finding])
    monkeypatch.setattr(comparison, "relation_tests", relation_tests)
    column, samples = Variable(np.array([0.0, 0, 1, 1, 0]), True), Samples(np.arange(5) >= 3)
    found, _ = compare_samples([column, column], samples, 0.01, seed=0)
    first, second = sorted([finding, relation], key=lambda test: test.p_value)
    together = second.p_value / (OWN_SHARE / 2 + RELATION_SHARE / 4)
    assert found.p_value == pytest.approx(min(own if first is finding else related, together))
    assert found.marginals == ([finding] if "own" in told else [])
    assert found.relations == ([relation] if "related" in told else [])
    assert moves == [pytest.approx(1 / 6 if own <= 0.01 else 0)]


def test_a_lone_column_gives_its_own_tests_the_whole_rate(monkeypatch):
    monkeypatch.setattr(comparison, "marginal_tests", lambda *_: [Finding("tail", 0.02, 1, 3)])
    column = Variable(np.arange(20.0), False)
    (found,) = compare_samples([column], Samples(np.arange(20) >= 8), 0.01, seed=0)
    assert (found.p_value, found.relations) == (0.02, [])


def test_subjects_are_tested_on_like_numbers_of_rows_and_measured_on_all(rng):
    subjects = np.repeat(np.arange(100), [12] * 60 + [3] * 40)
    samples = Samples(subjects >= 60, subjects)
    values = (rng.normal(size=100)[subjects] + samples.is_new).round(2)
    (found,) = compare_samples([Variable(values, False)], samples, 0.01, seed=0)
    distance = total_variation(Frequencies.of(values, samples), False, len(values) / 100)
    assert found.distance == distance
    three_each = Samples(np.arange(300) >= 180, np.arange(300) // 3)
    counts = Frequencies.of(values[samples.one_row_each()].repeat(3), three_each)
    assert found.marginals == marginal_tests(counts, False, three_each)


def test_no_columns_give_no_comparisons():
    assert compare_samples([], Samples(np.arange(20) >= 10), 0.01, seed=0) == []
