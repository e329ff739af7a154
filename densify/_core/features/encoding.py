"""One-hot encoding of categories and median imputation of numbers, learned from training rows.

A category of many levels stays a column of codes. Distances treat it as its one-hot columns would
be treated, and linear models give it sparse columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densify import _limits
from densify._core.arrays import Bools, Floats, Ints, spans, varying
from densify._core.distances import NO_CODE
from densify._core.records import stored
from densify._core.sample import Feature, Rows, categories_among
from densify._core.tuning import AnyRows
from densify._core.weights import median
from densify._core.workers import map_blocks
from densify._setting_names import setting

Sparse: TypeAlias = Any  # a SciPy csr_array, which is imported only when it is needed

MISSING_LEVEL = -1
UNSEEN_LEVEL = -2
NUMERIC = -3  # in place of a level
MOST_ONE_HOT_LEVELS = 100
CELLS_WORTH_SPARSE_COLUMNS = 500_000  # With fewer, importing SciPy takes longer than the fit.
FEWEST_SPARSE_LEVELS = 8
MEDIAN_BLOCK_CELLS = 1 << 20
FEWEST_COLUMNS_IN_A_BLOCK = 16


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


@stored("encoding", "sources", "levels", "fills", "baselines", "coded")
@dataclass(frozen=True)
class Encoding:
    """Each array has one entry per output column. Columns that would be constant are left out."""

    sources: Ints  # the feature that it comes from
    levels: Ints  # the level that it indicates, or NUMERIC
    fills: Floats  # the median for a missing number; the level's share for an unseen category
    baselines: Ints  # a level that has no column of its own, or NUMERIC
    coded: tuple[Category, ...] = ()  # These have no output columns.

    @property
    def indicators(self) -> Bools:
        """Which output columns stand for levels."""
        return np.asarray(self.levels != NUMERIC)

    def apply(self, x: Floats) -> Floats:
        """The output columns of the rows `x`. They may be `x` itself."""
        numeric = ~self.indicators
        if numeric.all() and len(numeric) == x.shape[1] and not np.isnan(x).any():
            return x
        encoded = np.empty((len(x), len(numeric)), order="F")
        numbers = x[:, self.sources[numeric]]
        encoded[:, numeric] = np.where(np.isnan(numbers), self.fills[numeric], numbers)
        for source in np.unique(self.sources[~numeric]):
            own = np.flatnonzero(self.sources == source)
            levels = np.nan_to_num(x[:, source], nan=MISSING_LEVEL)
            matches = levels == self.levels[own, None]
            encoded[:, own] = matches.T
            is_seen = matches.any(axis=0) | (levels == self.baselines[own[0]])
            encoded[np.ix_(~is_seen, own)] = self.fills[own]
        return encoded

    def codes(self, x: Floats) -> Ints:
        """For the rows `x`, a column of codes for each of the coded categories."""
        codes = np.empty((len(x), len(self.coded)), np.intp)
        for number, category in enumerate(self.coded):
            codes[:, number] = category.codes(x)
        return codes

    def names(self, features: tuple[Feature, ...]) -> list[str]:
        """The name of each output column, given the input's `features`."""
        columns = zip(self.sources, self.levels, strict=True)
        return [term_name(features[source], level) for source, level in columns]


class _Column(NamedTuple):
    source: int
    level: int
    fill: float
    baseline: int


def encode(
    sample: Rows,
    drop_baselines: bool,
    most_levels: float | None = None,
    keep_constants: bool = False,
) -> tuple[Encoding, Floats]:
    """The encoding of a `sample`, and its output columns.

    Linear models `drop_baselines`, each category's first level; distances need all levels alike.
    A category of more than MOST_ONE_HOT_LEVELS, or than `most_levels` if that is given, stays a
    column of codes for the caller to handle. `keep_constants` keeps numbers that do not vary.
    """
    mass = sample.weights.uneven_mass
    is_used = informative(sample)
    is_number = ~categories_among(sample.features)
    medians = np.full(len(is_used), np.nan)
    medians[is_number] = _medians(sample.x, np.flatnonzero(is_number), mass)
    if keep_constants:
        is_used |= ~np.isnan(medians)
    columns: list[_Column] = []
    coded: list[Category] = []
    for source in np.flatnonzero(is_used).tolist():
        if is_number[source]:
            columns.append(_Column(source, NUMERIC, medians[source], NUMERIC))
            continue
        category = Category.of(source, sample.x[:, source], mass)
        if len(category.levels) > (MOST_ONE_HOT_LEVELS if most_levels is None else most_levels):
            coded.append(category)
        else:
            columns += _indicator_columns(category, drop_baselines)
    remedy = f"leave out columns of many categories with {setting('exclude')}"
    require_room(len(sample.x), len(columns), remedy)
    encoding = Encoding(
        np.array([column.source for column in columns], np.intp),
        np.array([column.level for column in columns], np.intp),
        np.array([column.fill for column in columns], float),
        np.array([column.baseline for column in columns], np.intp),
        tuple(coded),
    )
    return encoding, encoding.apply(sample.x)


def _medians(x: Floats, columns: Ints, mass: Floats | None) -> list[float]:
    def of_block(span: slice) -> list[float]:
        return [median(column, mass) for column in x.T[columns[span]]]

    blocks = spans(len(columns), max(MEDIAN_BLOCK_CELLS // len(x), FEWEST_COLUMNS_IN_A_BLOCK))
    return [value for block in map_blocks(of_block, blocks, "Encoding") for value in block]


def _indicator_columns(category: Category, drop_baseline: bool) -> list[_Column]:
    baseline = category.levels[0] if drop_baseline else NUMERIC
    return [
        _Column(category.source, level, share, baseline)
        for level, share in zip(category.levels, category.shares, strict=True)
        if level != baseline
    ]


def most_dense_levels(rows: int) -> float:
    """Past so many levels, a category of that many `rows` is quicker as sparse columns."""
    return min(max(CELLS_WORTH_SPARSE_COLUMNS / rows, FEWEST_SPARSE_LEVELS), MOST_ONE_HOT_LEVELS)


def has_many_levels(categories: Sequence[Category]) -> bool:
    """Whether any of the `categories` has too many levels for one-hot columns at any size."""
    return any(len(category.levels) > MOST_ONE_HOT_LEVELS for category in categories)


def with_codes(sample: AnyRows, numbers: Floats, encoding: Encoding) -> AnyRows:
    """The `sample`, with `numbers` and then the codes of its `encoding` in place of its rows."""
    if not encoding.coded:
        return replace(sample, x=numbers)
    return replace(sample, x=np.column_stack([numbers, encoding.codes(sample.x)]))


def level_name(feature: Feature, level: int) -> str:
    """A `level` of a `feature` as the user wrote it. A number has none."""
    if feature.levels is None:
        return ""
    return "(missing)" if level == MISSING_LEVEL else feature.levels[level]


def term_name(feature: Feature, level: int) -> str:
    """`age` for a numeric `feature`, and `sex=male` for a `level` of a category."""
    if feature.levels is None:
        return feature.name
    return f"{feature.name}={level_name(feature, level)}"


def informative(sample: Rows) -> Bools:
    """The `sample`'s features that take more than one value. For a category, missing is a value."""
    varies = np.fmin.reduce(sample.x, axis=0) < np.fmax.reduce(sample.x, axis=0)
    for source in np.flatnonzero(~varies):
        if sample.features[source].levels is not None:
            varies[source] = varying(np.isnan(sample.x[:, source]))
    return np.asarray(varies)


def require_room(rows: int, features: int, remedy: str) -> None:
    """Refuses, with that `remedy`, a matrix of `rows` × `features` that would be too large."""
    _limits.require_at_most(_limits.EXPANDED_FEATURES, features, "expanded features", remedy)
    cells = rows * features
    _limits.require_at_most(_limits.EXPANDED_CELLS, cells, "cells of expanded features", remedy)


# Coded categories in linear models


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
