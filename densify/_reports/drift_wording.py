"""Puts a column's change into words, with its direction: `median 125 → 150`, `new level 'gig'`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.drift.comparison import ColumnComparison
from densify._core.drift.marginals import Finding, Frequencies, Kind, is_multiple, mid_ranks
from densify._core.drift.permutation import Samples, split_deviance
from densify._core.drift.relations import RelationFinding
from densify._data.dates import written
from densify._data.drift import PooledColumn
from densify._feedback import listed

# A plainer account is preferred if it has this share of the best one's z², in this order.
PLAINER: dict[Kind, float] = {
    "spike": 0.85,
    "value": 0.85,
    "location": 0.5,
    "spread": 0.6,
    "rounding": 0.6,
}
NOTABLE_LEVEL = 0.25  # of the evidence of the level that changed most
MOST_LEVELS_NAMED = 3
LEAST_DIGITS, MOST_DIGITS = 3, 15
LEAST_CHANGE_OF_CORRELATION = 0.1  # A smaller one is not what changed.


def describe_change(
    column: PooledColumn,
    found: ColumnComparison,
    columns: Sequence[PooledColumn],
    old: Ints,
    new: Ints,
    threshold: float,
) -> str:
    """What changed between the `old` and the `new` rows: missing values, values, and relations.

    Each is mentioned if its tests reach the `threshold`, or if they come nearest to it.
    """
    parts = []
    if found.marginals:
        rows = np.concatenate([old, new])
        counts = Frequencies.of(column.values[rows], Samples(np.arange(len(rows)) >= len(old)))
        least = max(min(test.p_value / test.weight for test in found.marginals), threshold)
        clear = {test.kind for test in found.marginals if test.p_value / test.weight <= least}
        if "missing" in clear:
            parts.append(
                f"missing {_shares(counts.missing[0] / len(old), counts.missing[1] / len(new))}"
            )
        if clear - {"missing"}:
            tests = [test for test in found.marginals if test.kind != "missing"]
            parts.append(_Wording(column, counts).of(tests, clear))
    if found.relations:
        parts.append(_relation(column, strongest_relation(found), columns, old, new))
    return "; ".join(parts)


def strongest_relation(found: ColumnComparison) -> RelationFinding:
    """The test that says most clearly that a relation changed."""
    return min(found.relations, key=lambda test: test.p_value / test.weight)


@dataclass(frozen=True)
class _Wording:
    """Words for a change among the values that are not missing."""

    column: PooledColumn
    counts: Frequencies

    def of(self, tests: list[Finding], clear: set[Kind]) -> str:
        # Of two sides of one coin, the share that rose is the one to tell.
        tests = sorted(tests, key=lambda test: (-round(abs(test.z), 6), -test.z))
        best = tests[0]
        if self.column.levels is not None:
            if best.kind == "ties" and best.kind in clear:
                return "fewer rare levels" if best.z > 0 else "more rare levels"
            return self._levels(self.column.levels)
        plainer = (
            test
            for kind, share in PLAINER.items()
            for test in tests
            if test.kind == kind and test.z**2 >= share * best.z**2
        )
        return self._numbers(next(plainer, best))

    def _numbers(self, test: Finding) -> str:
        values = self.counts.values
        match test.kind:
            case "location":
                return self._location(test.z > 0)
            case "spread":
                return self._spread(test.z > 0)
            case "rounding":
                (step,) = test.where
                return f"multiples of {_number(step)}: {self._share_of(is_multiple(values, step))}"
            case "ties":
                return "more tied values" if test.z > 0 else "fewer tied values"
        low, high = test.where or (values[self._evidence().argmax()],) * 2
        shares = self._share_of((values >= low) & (values <= high))
        if low == high:
            return f"equal to {self._exact(low)}: {shares}"
        first, last = self._texts(low, high)
        if low == values[0]:
            return f"at most {last}: {shares}"
        if high == values[-1]:
            return f"at least {first}: {shares}"
        return f"from {first} to {last}: {shares}"

    def _location(self, is_higher: bool) -> str:
        """The median, unless it stayed, as it may among tied values."""
        old, new = (float(np.median(own)) for own in self._samples())
        if old != new and (new > old) == is_higher:
            return "median " + " → ".join(self._texts(old, new))
        old, new = (float(own.mean()) for own in self._samples())
        if old != new and (new > old) == is_higher:
            return "mean " + " → ".join(self._texts(old, new))
        return "mostly higher" if is_higher else "mostly lower"

    def _spread(self, is_wider: bool) -> str:
        word = "wider" if is_wider else "narrower"
        ranges = [np.ptp(np.quantile(own, [0.25, 0.75])) for own in self._samples()]
        deviations = [own.std() for own in self._samples()]
        for name, (old, new) in (("IQR", ranges), ("SD", deviations)):
            if old != new and (new > old) == is_wider and self.column.time_unit == "number":
                return f"{word}: {name} " + " → ".join(self._texts(old, new))
        return word

    def _levels(self, levels: tuple[str, ...]) -> str:
        """Levels that came or went, or else the one whose share changed most surely."""
        counts, evidence = self.counts, self._evidence()
        order = np.argsort(-evidence, kind="stable")
        notable = order[evidence[order] >= NOTABLE_LEVEL * evidence.max()]
        parts = []
        for word, absent_from in (("new", counts.old), ("lost", counts.new)):
            codes = counts.values[notable[absent_from[notable] == 0]]
            if names := [levels[int(code)] for code in codes]:
                noun = "level" if len(names) == 1 else "levels"
                parts.append(f"{word} {noun} {listed(names, MOST_LEVELS_NAMED)}")
        code = counts.values[order[0]]
        return "; ".join(parts) or f"{levels[int(code)]!r} {self._share_of(counts.values == code)}"

    def _evidence(self) -> Floats:
        old, new = self.counts.old, self.counts.new
        return split_deviance(old, new, old.sum(), new.sum())

    def _samples(self) -> list[Floats]:
        return [np.repeat(self.counts.values, own) for own in (self.counts.old, self.counts.new)]

    def _share_of(self, chosen: Bools) -> str:
        old, new = self.counts.old, self.counts.new
        return _shares(old[chosen].sum() / old.sum(), new[chosen].sum() / new.sum())

    def _exact(self, value: float) -> str:
        if self.column.time_unit == "number":
            return f"{value:.{MOST_DIGITS}g}"
        return self._texts(value, value)[0]

    def _texts(self, first: float, second: float) -> list[str]:
        """Two values, with enough digits to show two of their difference."""
        if self.column.time_unit != "number":
            return written(np.array([first, second]), self.column.time_unit)
        ratio = max(abs(first), abs(second)) / abs(first - second)
        digits = int(np.clip(np.log10(ratio) + 2, LEAST_DIGITS, MOST_DIGITS))
        return [_number(first, digits), _number(second, digits)]


def _relation(
    column: PooledColumn,
    test: RelationFinding,
    columns: Sequence[PooledColumn],
    old: Ints,
    new: Ints,
) -> str:
    partners = [columns[number] for number in test.partners]
    subject = "relation with " + " and ".join(partner.name for partner in partners)
    if test.direction in ("higher", "lower"):
        if column.levels is not None:
            return subject
        return f"{subject}: {test.direction} than expected"
    if len(partners) == 1 and column.levels is None and partners[0].levels is None:
        before, after = (
            _rank_correlation(column.values[rows], partners[0].values[rows]) for rows in (old, new)
        )
        if abs(after - before) >= LEAST_CHANGE_OF_CORRELATION:
            return f"{subject}: correlation {before:z.2f} → {after:z.2f}"
    return f"{subject}: {test.direction}"


def _rank_correlation(x: Floats, y: Floats) -> float:
    """Spearman's, of the rows that have both. It is NaN if either is constant."""
    known = ~(np.isnan(x) | np.isnan(y))
    ranks = []
    for values in (x[known], y[known]):
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return np.nan
        ranks.append(mid_ranks(counts)[codes])
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])


def _number(value: float, digits: int = LEAST_DIGITS) -> str:
    """To so many significant digits, but with the whole part in full."""
    whole_digits = len(f"{abs(value):.0f}")
    if whole_digits <= MOST_DIGITS:
        digits = max(digits, whole_digits)
    return f"{value:z.{digits}g}"


def _shares(old: float, new: float) -> str:
    """Two percentages, with decimals only to tell them apart, or from none or all."""
    distinct = len({old, new, 0, 1})
    for decimals in range(MOST_DIGITS):
        rounded = [round(100 * share, decimals) for share in (old, new)]
        if len({*rounded, 0, 100}) == distinct:
            break
    return " → ".join(f"{share:.{MOST_DIGITS}g}%" for share in rounded)
