"""The curse of dimensionality, in numbers."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from densify._core.distances import pairwise_squares
from densify._core.workers import map_blocks
from densify._data.results import Results
from densify._data.schema import ColumnChoice
from densify._data.supervised import labelled_rows
from densify._data.table import Table
from densify._feedback import collected_warnings
from densify._models.classifiers import DecisionChoice, fit_classifier
from densify._models.registry import CLASSIFIERS
from densify._options.settings import make_spec
from densify._synthetic.simulation import LABELS, simulate

TEST_ROWS = 4000
CONTRAST_QUERIES = 100
BAYES_ERROR = math.erfc(1 / math.sqrt(2)) / 2  # Φ(−1): the means are 2 standard deviations apart
COLUMNS = ("dim", "edge", "contrast", "knn_error", "lda_error", "bayes_error", "learned_error")


def curse(dims: Sequence[int], n: int, fraction: float, seed: int) -> Results:
    """For each dimension, how far neighbours are and how well they classify."""
    return Results.of_rows(
        COLUMNS, map_blocks(partial(_row, n, fraction, seed), dims, "Simulating")
    )


def _row(n: int, fraction: float, seed: int, dim: int) -> list[float]:
    rng = np.random.default_rng([seed, dim])
    training = simulate("two-gaussians", n, dim, truth=False, seed=rng)
    test = simulate("two-gaussians", TEST_ROWS, dim, truth=False, seed=rng)
    knn, lda, learned = _test_errors(("knn", "lda", "knn:scale=learned"), training, test)
    return [dim, fraction ** (1 / dim), _contrast(n, dim, rng), knn, lda, BAYES_ERROR, learned]


def _contrast(n: int, dim: int, rng: Generator) -> float:
    """The mean ratio of the nearest distance to the farthest, in the unit cube."""
    cube = np.asfortranarray(rng.random((n, dim)))
    squares = pairwise_squares(rng.random((CONTRAST_QUERIES, dim)), cube)
    return float(np.sqrt(squares.min(axis=1) / squares.max(axis=1)).mean())


def _test_errors(specs: Sequence[str], training: Results, test: Results) -> list[float]:
    errors = []
    with collected_warnings():  # Too many columns for the rows is the point of the experiment.
        data = labelled_rows(Table(training.names, training.columns), None, ColumnChoice())
        x = data.schema.matrix(Table(test.names, test.columns))
        for spec in specs:
            model = fit_classifier(data, make_spec(CLASSIFIERS, spec), DecisionChoice())
            errors.append(float(np.mean(LABELS[model.predict(x).predicted] != test["label"])))
    return errors
