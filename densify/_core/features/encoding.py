"""Turns categories into indicator columns and fills gaps, from the training rows alone."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from densify import _limits
from densify._core.arrays import Bools, Floats, Ints, varying
from densify._core.features.levels import MISSING_LEVEL as MISSING_LEVEL
from densify._core.features.levels import UNSEEN_LEVEL as UNSEEN_LEVEL
from densify._core.features.levels import Category
from densify._core.records import stored
from densify._core.sample import Feature, Sample
from densify._core.weights import median
from densify._setting_names import setting

NUMERIC = -3  # in place of a level
MOST_INDICATED_LEVELS = 100  # A category with more may stay a column of codes.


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
        """The output columns of these rows."""
        encoded = x[:, self.sources]
        numeric = ~self.indicators
        gaps = np.isnan(encoded)
        if gaps.any():
            encoded = np.where(gaps, np.where(numeric, self.fills, MISSING_LEVEL), encoded)
        for source in np.unique(self.sources[~numeric]):
            own = np.flatnonzero(self.sources == source)
            levels = encoded[:, own[:1]]
            matches = levels == self.levels[own]
            seen = matches.any(axis=1, keepdims=True) | (levels == self.baselines[own[0]])
            encoded[:, own] = np.where(seen, matches, self.fills[own])
        return encoded

    def codes(self, x: Floats) -> Ints:
        """A column of codes for each of the coded categories."""
        codes = np.empty((len(x), len(self.coded)), np.intp)
        for number, category in enumerate(self.coded):
            codes[:, number] = category.codes(x)
        return codes

    def names(self, features: tuple[Feature, ...]) -> list[str]:
        """The name of each output column."""
        columns = zip(self.sources, self.levels, strict=True)
        return [term_name(features[source], level) for source, level in columns]


class _Column(NamedTuple):
    source: int
    level: int
    fill: float
    baseline: int


def encode(
    sample: Sample, drop_baselines: bool, keep_codes: bool = False
) -> tuple[Encoding, Floats]:
    """The encoding, and the sample's output columns.

    Linear models drop each category's first level; distances need all levels alike. A caller that
    asks to `keep_codes` must itself deal with the categories of many levels.
    """
    mass = sample.weights.uneven_mass
    columns: list[_Column] = []
    coded: list[Category] = []
    for source in np.flatnonzero(informative(sample)).tolist():
        values = sample.x[:, source]
        if sample.features[source].levels is None:
            columns.append(_Column(source, NUMERIC, median(values, mass), NUMERIC))
            continue
        category = Category.of(source, values, mass)
        if keep_codes and len(category.levels) > MOST_INDICATED_LEVELS:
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


def _indicator_columns(category: Category, drop_baseline: bool) -> list[_Column]:
    baseline = category.levels[0] if drop_baseline else NUMERIC
    return [
        _Column(category.source, level, share, baseline)
        for level, share in zip(category.levels, category.shares, strict=True)
        if level != baseline
    ]


def with_codes(sample: Sample, numbers: Floats, encoding: Encoding) -> Sample:
    """The sample, with these numbers and then its codes in place of its rows."""
    if not encoding.coded:
        return replace(sample, x=numbers)
    return replace(sample, x=np.column_stack([numbers, encoding.codes(sample.x)]))


def split_codes(rows: Floats, coded_columns: int) -> tuple[Floats, Ints]:
    """The numbers and the codes of rows whose last columns hold codes."""
    width = rows.shape[1] - coded_columns
    return rows[:, :width], rows[:, width:].astype(np.intp)


def level_name(feature: Feature, level: int) -> str:
    """A level as the user wrote it. A number has none."""
    if feature.levels is None:
        return ""
    return "(missing)" if level == MISSING_LEVEL else feature.levels[level]


def term_name(feature: Feature, level: int) -> str:
    """`age` for a number, and `sex=male` for a level."""
    if feature.levels is None:
        return feature.name
    return f"{feature.name}={level_name(feature, level)}"


def informative(sample: Sample) -> Bools:
    """Features that take more than one value. For a category, missing is a value."""
    is_category = np.array([feature.levels is not None for feature in sample.features])
    largest = np.nan_to_num(np.fmax.reduce(sample.x, axis=0))
    fills = np.where(is_category, MISSING_LEVEL, largest)
    return varying(np.where(np.isnan(sample.x), fills, sample.x))


def require_room(rows: int, features: int, remedy: str) -> None:
    """Refuses a matrix of expanded features that would be too large."""
    _limits.require_at_most(_limits.EXPANDED_FEATURES, features, "expanded features", remedy)
    cells = rows * features
    _limits.require_at_most(_limits.EXPANDED_CELLS, cells, "cells of expanded features", remedy)
