"""Compares two samples column by column, and combines each column's tests into one p-value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.drift.distance import total_variation
from densify._core.drift.marginals import Finding, Frequencies, Variable, marginal_tests
from densify._core.drift.permutation import Samples, simes
from densify._core.drift.relations import RelationFinding, relation_tests
from densify._core.workers import map_blocks

RELATION_SHARE = 0.3  # of a column's false-alarm rate


@dataclass(frozen=True)
class ColumnComparison:
    """What was found in one column. Its p-value is not yet adjusted for the other columns.

    If the column has changed, `marginals` or `relations` or both hold the tests that say how.
    """

    distance: float
    p_value: float
    marginals: list[Finding]
    relations: list[RelationFinding]


def compare_samples(
    variables: Sequence[Variable], samples: Samples, threshold: float, seed: int
) -> list[ColumnComparison]:
    """Tests each column on its own, and then in its relations to the others.

    A column whose own p-value is at most `threshold` is sure to be reported. So the relation tests
    can treat it as changed, at no cost in false alarms for the table.
    """
    if not variables:
        return []
    rng = np.random.default_rng(seed)
    rows = samples.exchangeable_rows(rng)
    tested = samples.take(rows)
    rows_per_unit = len(samples.is_new) / sum(samples.sizes())
    relation_share = RELATION_SHARE if len(variables) > 1 else 0

    def on_its_own(variable: Variable) -> tuple[float, list[Finding]]:
        counts = Frequencies.of(variable.values, samples)
        distance = total_variation(counts, variable.is_categorical, rows_per_unit)
        if samples.subjects is not None:
            counts = Frequencies.of(variable.values[rows], tested)
        return distance, marginal_tests(counts, variable.is_categorical, tested)

    distances, marginals = zip(*map_blocks(on_its_own, variables, "Testing columns"), strict=True)
    alone = np.array([_combined((own, 1 - relation_share)) for own in marginals])
    relations = relation_tests(variables, samples, np.where(alone <= threshold, distances, 0), rng)

    comparisons = []
    for distance, own_p, own, related in zip(distances, alone, marginals, relations, strict=True):
        related_p = _combined((related, relation_share))
        comparisons.append(
            ColumnComparison(
                distance,
                _combined((own, 1 - relation_share), (related, relation_share)),
                own if own_p <= max(threshold, related_p) else [],
                related if related_p <= threshold or related_p < own_p else [],
            )
        )
    return comparisons


def _combined(*families: tuple[Sequence[Finding | RelationFinding], float]) -> float:
    """The p-value of families of tests, each with its share of the false-alarm rate."""
    p_values = [test.p_value for tests, _ in families for test in tests]
    weights = [test.weight * share for tests, share in families for test in tests]
    return simes(np.array(p_values), np.array(weights))
