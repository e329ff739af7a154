"""The rows that a model is fitted to: features, weights, and perhaps a label or a number."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints, take_rows
from densify._core.records import stored
from densify._core.splitting import Scheme, Split
from densify._core.weights import RowWeights


@stored("feature", "name", "levels")
@dataclass(frozen=True)
class Feature:
    """An input column."""

    name: str
    levels: tuple[str, ...] | None = None  # None for a number


def categories_among(features: Sequence[Feature]) -> Bools:
    """Which features are categories."""
    return np.array([feature.levels is not None for feature in features], bool)


@dataclass(frozen=True)
class Rows:
    """Rows with no target. A category is the number of its level, and a missing value is NaN."""

    x: Floats
    features: tuple[Feature, ...]
    _: KW_ONLY
    weights: RowWeights
    scheme: Scheme = field(default_factory=Scheme)
    numbers: Ints | None = None  # each row's position in the input, from 0, if some were left out

    @property
    def target(self) -> Array | None:
        """Each row's label or number, if the rows have a target."""
        return None

    @property
    def strata(self) -> Ints | None:
        """The classes that every fold should hold in proportion, if there are any."""
        return None

    @property
    def size(self) -> int:
        """The number of observations."""
        return self.weights.size

    @property
    def mass(self) -> Floats:
        """How much each row counts. It adds up to the number of observations."""
        return self.weights.mass

    @property
    def row_numbers(self) -> Ints:
        """Each row's position in the input, from 0."""
        return np.arange(len(self.x)) if self.numbers is None else self.numbers

    def subset(self, rows: Array | slice) -> Self:
        """Some of the rows, with all that belongs to them."""
        return replace(
            self,
            x=take_rows(self.x, rows),
            weights=self.weights.take(rows),
            scheme=self.scheme.subset(rows),
            numbers=self.row_numbers[rows],
        )

    def with_counts(self, counts: Ints | None) -> Self:
        """The same rows with other counts. None keeps them."""
        return replace(self, weights=self.weights.with_counts(counts))

    def splits(self, folds: int, seed: int = 0) -> list[Split]:
        """Cross-validation folds that respect the groups and the times."""
        return self.scheme.splits(self.x, self.strata, folds, seed, self.weights.counts)

    def training(self, split: Split) -> Self:
        """The rows that a split fits."""
        return self.subset(split.train).with_counts(split.train_counts)

    def held_out(self, split: Split) -> Self:
        """The rows that a split predicts."""
        return self.subset(split.test).with_counts(split.test_counts)


@dataclass(frozen=True)
class Sample(Rows):
    """Rows with a label each, for a classifier."""

    labels: Ints
    classes: tuple[str, ...]

    @property
    def target(self) -> Ints:
        return self.labels

    @property
    def strata(self) -> Ints:
        return self.labels

    @property
    def class_sizes(self) -> Floats:
        """The mass of each class."""
        return np.asarray(np.bincount(self.labels, self.mass, len(self.classes)), float)

    @property
    def shares(self) -> Floats:
        """Each class's share of the mass."""
        sizes = self.class_sizes
        return np.asarray(sizes / sizes.sum())

    def subset(self, rows: Array | slice) -> Self:
        return replace(super().subset(rows), labels=self.labels[rows])


@dataclass(frozen=True)
class RegressionSample(Rows):
    """Rows with a finite number each, for a regressor."""

    y: Floats

    @property
    def target(self) -> Floats:
        return self.y

    def subset(self, rows: Array | slice) -> Self:
        return replace(super().subset(rows), y=self.y[rows])
