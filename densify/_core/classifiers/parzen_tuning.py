"""Chooses the Parzen classifier's bandwidth, by the Brier score of held-out rows."""

import math
from functools import partial

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.distances import pairwise_squares
from densify._core.features.coded_search import kth_distances
from densify._core.features.encoding import split_codes
from densify._core.features.shared_levels import differing_indicators, joined_squares
from densify._core.features.spaces import Space, placed
from densify._core.kernels import GAUSSIAN, Kernel
from densify._core.ordering import distinct_rows, subsample
from densify._core.sample import Sample
from densify._core.tuning import Quiz, brier, for_tuning, quizzes, thinned_to
from densify._core.workers import map_blocks

MOST_TUNING_ROWS = 20_000
MOST_TUNING_PAIRS = 12_000_000
BLOCK_PAIRS = 1 << 17
CANDIDATES = 16
ROWS_TO_MEASURE_GAPS = 400
LEAST_EXPONENT = -60  # Lower ones add nothing beside the nearest row's 0, and are slow in exp.
LEAST_SINGLE_EXPONENT = -1e9  # which stays finite in single precision, at any sharpness


def bandwidth_scores(
    sample: Sample, space: Space, kernel: Kernel, bandwidth: float | str
) -> dict[float, float]:
    """The score of the given bandwidth, or of each candidate for `auto`."""
    points = thinned_to(for_tuning(placed(sample, space)), MOST_TUNING_ROWS)
    # h is tried on fewer rows than it will serve, and the best h falls as n^(−1/(d + 4)).
    shrink = (points.size / sample.size) ** (1 / (space.dimensions + 4))
    if isinstance(bandwidth, str):
        widths = [float(f"{h * shrink:.3g}") for h in _candidates(points.x, space, kernel)]
    else:
        widths = [bandwidth]
    asked = quizzes(points, MOST_TUNING_PAIRS // len(points.x))
    losses = [_HeldOutSums(quiz, space, kernel).losses(np.divide(widths, shrink)) for quiz in asked]
    scores = np.sum(losses, axis=0) / sum(quiz.mass.sum() for quiz in asked)
    return dict(zip(widths, scores.tolist(), strict=True))


def typical_distance(points: Floats, space: Space, k: int) -> float:
    """The median distance from a point to the k-th nearest other one, not counting repeats."""
    distinct = points[distinct_rows(points).first]
    queries = distinct[subsample(distinct, ROWS_TO_MEASURE_GAPS)]
    distances = kth_distances(distinct, len(space.coded_levels), queries, k + 1)
    return float(np.median(distances)) or 1.0


def _candidates(points: Floats, space: Space, kernel: Kernel) -> Floats:
    """Widest first, from the rows' spread down to well below the gap between neighbours."""
    gap = typical_distance(points, space, 1)
    numbers, codes = split_codes(points[distinct_rows(points).first], len(space.coded_levels))
    offsets = numbers - np.median(numbers, axis=0)
    # Each coded category has one indicator that is 1, where the median is 0.
    radius = float(np.median(np.sqrt(np.vecdot(offsets, offsets) + codes.shape[1])))
    least, most = max(gap / 10, radius / 1000), max(radius / 2, gap)
    if kernel.compact:
        # A compact window must reach a neighbour, and in many dimensions that is far.
        return np.geomspace(4 * most / kernel.reach, least, CANDIDATES)
    spread = math.sqrt(kernel.variance(space.dimensions))
    return np.geomspace(most, least, CANDIDATES) / spread


class _HeldOutSums:
    """Predicts a quiz with windows of several widths. One block of distances serves them all."""

    def __init__(self, quiz: Quiz, space: Space, kernel: Kernel) -> None:
        self._quiz, self._kernel = quiz, kernel
        order = np.argsort(quiz.known.labels, kind="stable")
        self._known = known = quiz.known.subset(order)
        self._present, self._starts = np.unique(known.labels, return_index=True)
        numbers, self._codes = split_codes(known.x, len(space.coded_levels))
        self._numbers = np.asfortranarray(numbers)
        self._mass = known.weights.per_row
        self._class_sizes = known.class_sizes
        self._is_even = known.weights.uneven_mass is None
        self._own_rows = None if quiz.own_rows is None else np.argsort(order)[quiz.own_rows]

    def losses(self, widths: Floats) -> Floats:
        """For each width, the weighted sum of the queries' Brier scores."""
        blocks = spans(len(self._quiz.x), BLOCK_PAIRS // len(self._mass))
        by_block = map_blocks(partial(self._block_losses, widths), blocks, "Tuning the bandwidth")
        return np.asarray(np.sum(by_block, axis=0))

    def _block_losses(self, widths: Floats, block: slice) -> Floats:
        kernel, quiz = self._kernel, self._quiz
        mass = self._mass_in_play(block)
        squares = self._squares(quiz.x[block]) / widths[0] ** 2
        squares[mass == 0] = np.inf
        if not kernel.compact:
            # Both unbounded profiles are exp(−(r/h)ᵖ). Shifted, single precision is enough.
            exponents = kernel.log_profile(squares)
            exponents -= exponents.max(axis=1, keepdims=True)
            single = np.maximum(exponents, LEAST_SINGLE_EXPONENT).astype(np.float32)
        losses = np.empty(len(widths))
        for number, sharpness in enumerate(widths[0] / widths):
            if kernel.compact:
                terms: Array = kernel.profile(squares * sharpness**2)
            else:
                terms = single * np.float32(sharpness**2 if kernel is GAUSSIAN else sharpness)
                np.exp(np.maximum(terms, LEAST_EXPONENT, out=terms), out=terms)
            posteriors = self._posteriors(terms if self._is_even else terms * mass)
            losses[number] = quiz.mass[block] @ brier(posteriors, quiz.labels[block])
        return losses

    def _mass_in_play(self, block: slice) -> Floats:
        """For each query and known row, the mass that may count."""
        mass = np.tile(self._mass, (block.stop - block.start, 1))
        if self._own_rows is None:
            return mass
        own: Ints = self._own_rows[block]
        groups = self._known.scheme.groups
        if groups is None:
            mass[np.arange(len(own)), own] -= self._known.weights.per_observation[own]
        else:
            mass[groups[own, None] == groups] = 0
        return mass

    def _squares(self, points: Floats) -> Floats:
        numbers, codes = split_codes(points, self._codes.shape[1])
        squares = pairwise_squares(numbers, self._numbers, self._kernel.power)
        if not codes.shape[1]:
            return squares
        indicators = differing_indicators(codes[:, None], codes[:, None] != self._codes)
        return joined_squares(squares, indicators, self._kernel.power)

    def _posteriors(self, terms: Array) -> Floats:
        """A query outside every window gets the shares of the classes."""
        sums = np.zeros((len(terms), len(self._known.classes)))
        sums[:, self._present] = np.add.reduceat(terms, self._starts, axis=1)
        sums[sums.sum(axis=1) == 0] = self._class_sizes
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))
