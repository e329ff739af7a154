"""What every classifier takes and gives."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from densify._core.arrays import Array, Floats, Ints

Choice = str | int | float


@dataclass(frozen=True)
class Feature:
    name: str
    levels: tuple[str, ...] | None = None  # None for a number


@dataclass(frozen=True)
class Sample:
    """Training rows. A category is the number of its level, and a missing cell is NaN."""

    x: Floats
    features: tuple[Feature, ...]
    labels: Ints
    classes: tuple[str, ...]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.classes))

    @property
    def shares(self) -> Floats:
        return self.counts / len(self.labels)

    def subset(self, rows: Array) -> "Sample":
        return replace(self, x=self.x[rows], labels=self.labels[rows])


class Classifier(Protocol):
    def log_scores(self, x: Floats) -> Floats:
        """log p(c | x) under the training shares, up to a constant a row."""


@dataclass(frozen=True)
class Trial:
    """A candidate that an `auto` tried, with its Brier score on held-out rows."""

    settings: dict[str, Choice]
    score: float


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    chosen: dict[str, Choice] = field(default_factory=dict)  # settings that the fit decided
    trials: tuple[Trial, ...] = ()


def class_means(x: Floats, labels: Ints) -> Floats:
    sums = [np.bincount(labels, column) for column in x.T]
    return np.asarray(np.transpose(sums) / np.bincount(labels)[:, None])


@dataclass(frozen=True)
class Coefficients:
    """A row a class; the intercept, then a column a term. An error that is not valid is NaN."""

    classes: tuple[str, ...]
    terms: list[str]
    estimates: Floats
    errors: Floats
