"""From the folds that the user asks for to the cross-validation splits of a sample."""

from dataclasses import dataclass, replace

import numpy as np

from densify._core.duplicates import counted_duplicate_sets
from densify._core.sample import Rows
from densify._core.splitting import Folds, NoneOut, Split
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, notice, warn
from densify._setting_names import setting

SEED_STRIDE = 1009  # more than the most repeats, so that no two seeds share a shuffle
RANKING_FOLDS = 10
MOST_RANKING_REPEATS = 5
FEWEST_UNITS_TO_RANK = 4


def units_of(rows: Rows) -> tuple[int, str]:
    """How many things there are to hold out, and what they are."""
    ties = rows.scheme.units()
    if ties is None:
        return rows.size, "row"
    if rows.scheme.times is not None:
        return int(ties.max()) + 1, "time"
    return int(ties.max()) + 1, "distinct row" if rows.scheme.found_duplicates else "group"


@dataclass(frozen=True)
class Folding:
    """The splits of all repeats, numbered from 0."""

    repeats: tuple[Folds, ...]
    overlap: float  # the rows that a split tests, over those that it fits
    by_row: bool  # Folds are too few or too small, so rows or groups show the uncertainty.

    @classmethod
    def none_out(cls, rows: int) -> "Folding":
        """One split that fits every row, for a test on other rows."""
        return cls((NoneOut(rows),), overlap=0, by_row=True)

    def __len__(self) -> int:
        return len(self.repeats) * len(self.repeats[0])

    def place(self, number: int) -> tuple[int, int]:
        """A split's repeat and its fold."""
        return divmod(number, len(self.repeats[0]))

    def split(self, number: int) -> Split:
        """The rows that a split fits and tests."""
        repeat, fold = self.place(number)
        return self.repeats[repeat].split(fold)


@dataclass(frozen=True)
class Plan:
    """How to hold rows out."""

    folds: int | str = 5
    repeats: int = 1
    seed: int = 0
    test_table: Table | None = None  # takes the place of the folds

    def folding(self, rows: Rows) -> Folding:
        """The splits. With a test table there is one, which fits every row."""
        if self.test_table is not None:
            return Folding.none_out(len(rows.x))
        self._require_possible(rows)
        _warn_of_dealt_copies(rows)
        folding = self._made(rows)
        made = len(folding.repeats[0])
        if isinstance(self.folds, int) and made < self.folds:
            notice(f"{counted(*units_of(rows))} make only {counted(made, 'fold')}")
        return folding

    def ranking_folding(self, rows: Rows, folding: Folding) -> Folding | None:
        """Larger folds for the AUC, if those of `folding` are too small to rank rows within."""
        if self.test_table is not None:
            return None
        most = max(2, units_of(rows)[0] // FEWEST_UNITS_TO_RANK)
        if self.folds != "loo" and (len(folding.repeats[0]) <= most or _all_mixed(rows, folding)):
            return None
        folds = min(most, RANKING_FOLDS)
        # The repeats make up for pairs that are lost, at no more than the cost of the other fits.
        repeats = int(np.clip(len(folding) // folds, 1, MOST_RANKING_REPEATS))
        if rows.scheme.times is not None:
            repeats = 1
        larger = replace(self, folds=folds, repeats=repeats)._made(rows)
        notice(f"auc ranks rows within a fold, so it is measured on {len(larger.repeats[0])} folds")
        return larger

    def _made(self, rows: Rows) -> Folding:
        if isinstance(self.folds, int):
            seeds = range(self.seed * SEED_STRIDE, self.seed * SEED_STRIDE + self.repeats)
            repeats = tuple(
                rows.scheme.folds(rows.x, rows.strata, self.folds, seed, rows.weights.counts)
                for seed in seeds
            )
            parts = len(repeats[0])
        else:
            repeats = (rows.scheme.one_out(len(rows.x), rows.weights.counts),)
            parts = units_of(rows)[0]
        if rows.scheme.times is None:
            return Folding(repeats, 1 / (parts - 1), by_row=self.folds == "loo")
        mean_blocks_fitted = (len(repeats[0]) + 1) / 2
        return Folding(repeats, 1 / mean_blocks_fitted, by_row=self.folds == "loo")

    def _require_possible(self, rows: Rows) -> None:
        units, noun = units_of(rows)
        if units < 2:
            raise DensifyError(
                f"there is only one {noun}, so none can be held out; use {setting('query')}"
            )
        if noun == "row" and isinstance(self.folds, int) and units < self.folds:
            raise DensifyError(
                f"{counted(units, noun)} cannot fill the folds; "
                f"lower {setting('folds')}, or use {setting('query')}"
            )
        if self.repeats > 1 and (self.folds == "loo" or noun == "time"):
            fixed = setting("time") if noun == "time" else setting("folds", "loo")
            raise OptionError(
                f"{fixed} makes the same folds every time, so {setting('repeats')} adds nothing"
            )


def _warn_of_dealt_copies(rows: Rows) -> None:
    if rows.weights.counts is None or rows.scheme.units() is not None:
        return
    if counted_duplicate_sets(rows.x, rows.target, rows.weights.counts) is not None:
        warn(
            "the counted rows are too detailed to coincide by chance, yet the folds test copies "
            f"of fitted rows; if each row is one observation, use {setting('weights')} "
            f"in place of {setting('counts')}"
        )


def _all_mixed(rows: Rows, folding: Folding) -> bool:
    """Whether every fold tests two classes or more."""
    assert rows.strata is not None
    tests = (folding.split(number).test for number in range(len(folding)))
    return all(np.ptp(rows.strata[test]) > 0 for test in tests)
