"""Categories of so many levels that they stay codes, and never become dense one-hot columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.distances import NO_CODE
from densify._core.records import stored

Sparse: TypeAlias = Any  # a SciPy csr_array, which is imported only when it is needed

MISSING_LEVEL = -1
UNSEEN_LEVEL = -2


@stored("category", "source", "levels", "shares")
@dataclass(frozen=True)
class Category:
    """The levels of a feature that training saw. A level's code is its position among them."""

    source: int  # the feature
    levels: Ints  # The first is the reference, and MISSING_LEVEL comes last.
    shares: Floats

    @classmethod
    def of(cls, source: int, column: Floats, mass: Floats | None) -> "Category":
        """From the training `column` of the feature `source`, whose rows have that `mass`."""
        places = np.nan_to_num(column, nan=MISSING_LEVEL).astype(np.intp) - UNSEEN_LEVEL
        sizes = np.bincount(places, mass)
        levels = np.flatnonzero(np.bincount(places)) + UNSEEN_LEVEL
        levels = levels[np.argsort(levels == MISSING_LEVEL, kind="stable")]
        return cls(source, levels, sizes[levels - UNSEEN_LEVEL] / sizes.sum())

    def codes(self, x: Floats) -> Ints:
        """The code of the level of each row of `x`."""
        levels = np.nan_to_num(x[:, self.source], nan=MISSING_LEVEL).astype(np.intp)
        return np.asarray(self._codes_by_level.take(levels - UNSEEN_LEVEL, mode="clip"))

    @cached_property
    def _codes_by_level(self) -> Ints:
        """From UNSEEN_LEVEL up, with one last entry for all later levels."""
        table = np.full(self.levels.max() - UNSEEN_LEVEL + 2, NO_CODE)
        table[self.levels - UNSEEN_LEVEL] = np.arange(len(self.levels))
        return table


@stored("level-effects", "category", "effects")
@dataclass(frozen=True)
class LevelEffects:
    """What each level of a category adds to each class's log score, or to a mean."""

    category: Category
    effects: Floats  # one row per level, and a last one for NO_CODE

    @classmethod
    def of_slopes(cls, category: Category, slopes: Floats) -> "LevelEffects":
        """From `slopes` on the `category`'s later levels. An unseen level gets the mean effect."""
        effects = np.vstack([np.zeros(len(slopes)), slopes.T])
        return cls(category, np.vstack([effects, category.shares @ effects]))

    @property
    def slopes(self) -> Floats:
        """The weights on the indicators after the first, one row per class."""
        return self.effects[1:-1].T


def with_effects(scores: Floats, levels: Sequence[LevelEffects], x: Floats) -> Floats:
    """The `scores` of the rows `x`, plus the effects of their `levels`."""
    for own in levels:
        scores = scores + own.effects[own.category.codes(x)]
    return scores


def indicators(categories: Sequence[Category], codes: Ints) -> Sparse:
    """For the `codes` of each of the `categories`, a sparse 0/1 column per level but the first."""
    from scipy.sparse import csr_array

    starts, is_set = _first_indicators(categories), codes > 0
    columns = (codes + (starts[:-1] - 1))[is_set]
    ends = np.r_[0, np.cumsum(is_set.ravel())[len(categories) - 1 :: len(categories)]]
    return csr_array((np.ones(len(columns)), columns, ends), shape=(len(codes), starts[-1]))


def effects_of(categories: Sequence[Category], slopes: Floats) -> tuple[LevelEffects, ...]:
    """From `slopes` on the `indicators` of the `categories`, one row per class."""
    parts = np.split(slopes, _first_indicators(categories)[1:-1], axis=1)
    return tuple(map(LevelEffects.of_slopes, categories, parts))


def _first_indicators(categories: Sequence[Category]) -> Ints:
    return np.cumsum([0, *(len(category.levels) - 1 for category in categories)])
