"""k-nearest-neighbour regression: E[y | x] is the weighted mean of the k nearest rows' targets.

The distances, the handling of ties and the tuning are those of the classifier.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.classifiers import knn
from densify._core.classifiers.knn import Options as Options
from densify._core.features.spaces import Space, placed
from densify._core.neighbours.voting import Voters
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.sample import RegressionSample
from densify._core.tuning import splittable, validation_splits
from densify._core.weights import RowWeights

MOST_HELD_OUT_ROWS = 10_000


@stored(
    "knn-regressor", "space", "rows", "y", "k", "distance", "vote", "weights", "counts", "numbers"
)
@dataclass(frozen=True)
class KnnRegressor:
    """The training rows as points, and how they vote."""

    space: Space
    rows: Floats
    y: Floats
    k: int
    distance: str
    vote: str
    weights: Floats | None
    counts: Ints | None
    numbers: Ints  # each row's position in the input

    def predict(self, x: Floats) -> Floats:
        """The mean target of the neighbours of each row of `x`."""
        return self._voters.poll_distinct(
            self.space.positions(x), self.k, lambda ballots: ballots.predictions(self.k, self.vote)
        )

    def voters(self, x: Floats) -> list[list[int]]:
        """For each row of `x`, the nearest training rows that count, numbered from 1."""
        return self._voters.named(self.space.positions(x), self.k, self.vote, self.numbers)

    @property
    def column_shares(self) -> Floats | None:
        """Each feature's share of the mean squared distance, if the metric was learned."""
        return self.space.column_shares

    @cached_property
    def _voters(self) -> Voters:
        weights = RowWeights(len(self.rows), self.weights, self.counts)
        points = RegressionSample(self.rows, (), self.y, weights=weights)
        return Voters(points, len(self.space.coded_levels), self.distance, self.k)


def fit(sample: RegressionSample, options: Options) -> RegressionFit:
    """Places the rows of the `sample`, and chooses the `options` that are `auto`."""
    space, chosen, trials = knn.tune(sample, options)
    points, k = splittable(placed(sample, space)), int(chosen["k"])
    regressor = KnnRegressor(
        space,
        points.x,
        sample.y,
        k,
        options.distance,
        options.vote,
        sample.weights.relative,
        sample.weights.counts,
        sample.row_numbers,
    )
    splits = validation_splits(points, MOST_HELD_OUT_ROWS, knn.LARGEST_GROUP_TO_SEARCH_PAST)
    predictions = [
        knn.held_out_votes(split, space, [k], options, lambda means, _: means)[:, 0]
        for split in splits
    ]
    rows = np.concatenate([split.rows for split in splits])
    return RegressionFit(regressor, rows, np.concatenate(predictions), chosen, trials)
