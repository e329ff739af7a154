"""The Parzen-window classifier: p(c | x) ∝ π_c × the kernel density estimate of class c.

All classes share one bandwidth. Leave-one-out cross-validation chooses it and the scale, for the
Nadaraya–Watson regressor too.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from densify._core.arrays import EPSILON, Array, Floats, Ints, spans
from densify._core.classifiers.base import Classifier, Fit
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.parzen_fitting import scheduled_bandwidth
from densify._core.distances import (
    differing_indicators,
    joined_squares,
    pairwise_squares,
    split_codes,
)
from densify._core.features.spaces import Space, placed, spaces_to_try
from densify._core.kernels import GAUSSIAN, KERNELS, Kernel, Window
from densify._core.neighbours.index import kth_distances
from densify._core.neighbours.kernel_sums import KernelSums
from densify._core.ordering import distinct_rows, subsample
from densify._core.records import stored
from densify._core.sample import RegressionSample, Rows, Sample
from densify._core.tuning import (
    AnyRows,
    Choice,
    Trial,
    ValidationSplit,
    best_trial,
    for_tuning,
    mean_losses,
    squared_errors,
    thinned_to,
    validation_splits,
)
from densify._core.workers import map_blocks

MOST_TUNING_ROWS = 20_000
MOST_TUNING_PAIRS = 12_000_000
BLOCK_PAIRS = 1 << 17
FEWEST_QUERIES = 24  # in a block; with fewer, a matrix product waits for memory
CANDIDATES = 16
ROWS_TO_MEASURE_SPACING = 400
LEAST_EXPONENT = -60  # Lower ones add nothing beside the nearest row's 0, and are slow in exp.
LEAST_SINGLE_EXPONENT = -1e9  # which stays finite in single precision, at any sharpness
PRODUCT_ROUNDING = 1e-9  # allowed in a squared distance, as a share of h²

MOST_STAND_IN_ROWS = 4_000  # shared evenly among the classes
FEWEST_STAND_IN_ROWS_PER_CLASS = 100
MORE_ROWS_FOR_RARE_LEVELS = 10
FEWEST_SMOOTHED_NEIGHBOURS = 15  # A narrower kernel would give reasons that are mostly noise.


@stored("parzen", "space", "densities")
@dataclass(frozen=True)
class ParzenClassifier:
    """One density for each class, whose weights add up to the class's mass."""

    space: Space
    densities: tuple[ParzenDensity, ...]  # With codes among their coordinates, they only store.

    def log_scores(self, x: Floats) -> Floats:
        """The log of each class's sum of kernels, at each row of `x`."""
        points = self.space.positions(x)
        return np.column_stack([sums.log_sums(points) for sums in self._sums])

    def class_distances(self, x: Floats) -> Floats:
        """The distance from each row of `x` to each class's nearest row."""
        points, coded = self.space.positions(x), len(self.space.coded_levels)
        return np.column_stack(
            [kth_distances(own.rows, coded, points, 1) for own in self.densities]
        )

    @property
    def column_shares(self) -> Floats | None:
        """Each feature's share of the mean squared distance, if the metric was learned."""
        return self.space.column_shares

    @cached_property
    def smoothed(self) -> Classifier:
        """A stand-in whose odds are finite: Gaussian kernels of at least the same variance."""
        classes = [(own.rows, own.weights) for own in self.densities]
        window = self.densities[0].window
        spread = float(window.bandwidth[0]) * math.sqrt(
            window.kernel.variance(self.space.dimensions)
        )
        points = np.vstack([own.rows for own in self.densities])
        return _stand_in(self.space, classes, max(spread, _width_to_reach(points, self.space, 1)))

    @cached_property
    def _sums(self) -> list[KernelSums]:
        return [KernelSums(own, len(self.space.coded_levels)) for own in self.densities]


@dataclass(frozen=True)
class Options:
    """The settings that the classifier and the regressor take."""

    kernel: str
    bandwidth: float | str
    alpha: float | None
    schedule: str
    scale: str
    tolerance: float


def fit(sample: Sample, options: Options) -> Fit:
    """Places the rows of the `sample`, and chooses the `options` that are `auto`."""
    space, chosen, trials = tune(sample, options)
    points = placed(sample, space)
    window = Window(options.kernel, np.full(points.x.shape[1], float(chosen["bandwidth"])))
    densities = tuple(
        ParzenDensity(rows, mass, window, options.tolerance) for rows, mass in _by_class(points)
    )
    return Fit(ParzenClassifier(space, densities), chosen, trials)


def _by_class(points: Sample) -> list[tuple[Floats, Floats]]:
    """Each class's rows, and their masses."""
    mass = points.mass
    members = [points.labels == label for label in range(len(points.classes))]
    return [(points.x[own], mass[own]) for own in members]


# Choosing the bandwidth


def tune(sample: Rows, options: Options) -> tuple[Space, dict[str, Choice], tuple[Trial, ...]]:
    """For a `sample` and its `options`: the space, the scale and bandwidth, and their trials."""
    bandwidth = options.bandwidth
    spaces = spaces_to_try(options.scale, sample)
    if options.alpha is not None:
        d = next(iter(spaces.values())).dimensions
        bandwidth = float(scheduled_bandwidth(options.alpha, sample.size, d, options.schedule)[0])
    if "auto" not in (bandwidth, options.scale):
        return spaces[options.scale], {"scale": options.scale, "bandwidth": bandwidth}, ()
    trials = tuple(
        Trial({"scale": scale, "bandwidth": h}, score)
        for scale, space in spaces.items()
        for h, score in _scores(sample, space, KERNELS[options.kernel], bandwidth).items()
    )
    best = best_trial(trials).settings
    return spaces[str(best["scale"])], dict(best), trials


def _scores(
    sample: Rows, space: Space, kernel: Kernel, bandwidth: float | str
) -> dict[float, float]:
    """The score of the given bandwidth, or of each candidate for `auto`."""
    points = thinned_to(for_tuning(placed(sample, space)), MOST_TUNING_ROWS)
    # h is tried on fewer rows than it will serve, and the best h falls as n^(−1/(d + 4)).
    shrink = (points.size / sample.size) ** (1 / (space.dimensions + 4))
    if isinstance(bandwidth, str):
        widths = [float(f"{h * shrink:.3g}") for h in _candidates(points.x, space, kernel)]
    else:
        widths = [bandwidth]

    def losses(split: ValidationSplit[Rows]) -> Floats:
        sums = HeldOutSums(split, space, kernel, np.divide(widths, shrink))
        return sums.summarise(partial(squared_errors, split.held))

    splits = validation_splits(points, MOST_TUNING_PAIRS // len(points.x))
    return dict(zip(widths, mean_losses(splits, losses), strict=True))


def _candidates(points: Floats, space: Space, kernel: Kernel) -> Floats:
    """Widest first, from the rows' spread down to well below the spacing of neighbours."""
    distinct = points[distinct_rows(points).first]
    spacing = _typical_distance(distinct, space, 1)
    numbers, codes = split_codes(distinct, len(space.coded_levels))
    offsets = numbers - np.median(numbers, axis=0)
    # Each coded category has one indicator that is 1, where the median is 0.
    radius = float(np.median(np.sqrt(np.vecdot(offsets, offsets) + codes.shape[1])))
    least, most = max(spacing / 10, radius / 1000), max(radius / 2, spacing)
    if kernel.compact:
        # A compact kernel must reach a neighbour, and in many dimensions that is far.
        return np.geomspace(4 * most / kernel.reach, least, CANDIDATES)
    spread = math.sqrt(kernel.variance(space.dimensions))
    return np.geomspace(most, least, CANDIDATES) / spread


def _typical_distance(distinct: Floats, space: Space, k: int) -> float:
    """The median distance from one of these distinct points to the k-th nearest other one."""
    queries = distinct[subsample(distinct, ROWS_TO_MEASURE_SPACING)]
    distances = kth_distances(distinct, len(space.coded_levels), queries, k + 1)
    return float(np.median(distances)) or 1.0


class HeldOutSums:
    """Predicts a `split`'s held points in a `space`, with a `kernel` of each of several `widths`.

    The widest comes first. One block of distances serves them all.
    """

    def __init__(
        self, split: ValidationSplit[AnyRows], space: Space, kernel: Kernel, widths: Floats
    ) -> None:
        self._kernel, self._widths = kernel, widths
        training: Rows = split.training
        self._own_rows = split.rows if split.is_leave_one_out else None
        if isinstance(training, Sample):  # Sorted by class, each class's sum is over a run.
            order = np.argsort(training.labels, kind="stable")
            training = training.subset(order)
            self._present, self._starts = np.unique(training.labels, return_index=True)
            if self._own_rows is not None:
                self._own_rows = np.argsort(order)[self._own_rows]
        self._training = training
        self._is_even = training.weights.uneven_mass is None
        self._queries, self._query_codes = split_codes(split.held.x, len(space.coded_levels))
        numbers, self._codes = split_codes(training.x, len(space.coded_levels))
        self._numbers = np.asfortranarray(numbers)
        self._norms = np.vecdot(numbers, numbers)
        # Products are quicker than differences, but cancel, and would blur a compact kernel's edge.
        rounding = EPSILON * numbers.shape[1] * self._norms.max()
        self._by_products = not kernel.compact and rounding < PRODUCT_ROUNDING * widths[-1] ** 2

    def summarise(self, summary: Callable[[Floats, Ints], Floats]) -> Floats:
        """`summary`(predictions, held rows), in a column for each width."""

        def of_block(block: slice) -> Floats:
            held = np.tile(np.arange(block.start, block.stop), len(self._widths))
            sums = np.vstack([self._sums(terms) for terms in self._terms(block)])
            return summary(self._predictions(sums), held).reshape(len(self._widths), -1).T

        blocks = spans(len(self._queries), max(BLOCK_PAIRS // len(self._numbers), FEWEST_QUERIES))
        return np.vstack(map_blocks(of_block, blocks, "Holding out"))

    def _terms(self, block: slice) -> Iterator[Array]:
        """For each width, every training row's weighted kernel at each held row."""
        kernel, squares = self._kernel, self._squares(block)
        mass = self._leave_out(squares, block)
        if kernel.compact:
            for width in self._widths:
                terms: Array = kernel.profile(squares / width**2)
                yield terms if mass is None else terms * mass
            return
        # Both unbounded profiles are exp(−(r/h)ᵖ). Shifted, single precision is enough.
        squares /= self._widths[0] ** 2
        exponents = kernel.log_profile(squares)
        exponents -= exponents.max(axis=1, keepdims=True)
        single = exponents.clip(LEAST_SINGLE_EXPONENT, 0, out=exponents).astype(np.float32)
        terms = np.empty_like(single)
        for sharpness in self._widths[0] / self._widths:
            factor = np.float32(sharpness**2 if kernel is GAUSSIAN else sharpness)
            np.multiply(single, factor, out=terms).clip(LEAST_EXPONENT, 0, out=terms)
            np.exp(terms, out=terms)
            yield terms if mass is None else terms * mass

    def _leave_out(self, squares: Floats, block: slice) -> Floats | None:
        """Puts the rows that may not count infinitely far. Gives the mass left, if it is uneven."""
        weights, groups = self._training.weights, self._training.scheme.groups
        mass = None if self._is_even else np.tile(weights.per_row, (len(squares), 1))
        if self._own_rows is None:
            return mass
        own = self._own_rows[block]
        cells = np.arange(len(own)), own
        if groups is not None:
            squares[groups[own, None] == groups] = np.inf
        elif mass is None:
            squares[cells] = np.inf
        else:
            mass[cells] -= weights.per_observation[own]
        if mass is not None:
            mass[squares == np.inf] = 0
            squares[mass == 0] = np.inf
        return mass

    def _squares(self, block: slice) -> Floats:
        numbers, codes = self._queries[block], self._query_codes[block, None]
        if self._by_products:
            squares = (-2 * numbers) @ self._numbers.T
            squares += self._norms
            squares += np.vecdot(numbers, numbers)[:, None]
            np.abs(squares, out=squares)
        else:
            squares = pairwise_squares(numbers, self._numbers, self._kernel.power)
        if not self._codes.shape[1]:
            return squares
        indicators = differing_indicators(codes, codes != self._codes)
        return joined_squares(squares, indicators, self._kernel.power)

    def _sums(self, terms: Array) -> Array:
        """For each held row, the sum of each class's terms; or the sum of all, and of all × y."""
        if isinstance(self._training, RegressionSample):
            return np.column_stack([terms.sum(axis=1, dtype=float), terms @ self._training.y])
        return np.add.reduceat(terms, self._starts, axis=1)

    def _predictions(self, sums: Array) -> Floats:
        """A row that no kernel reaches gets the shares of the classes, or the mean."""
        training, is_unreached = self._training, ~sums.any(axis=1)
        if isinstance(training, RegressionSample):
            if is_unreached.any():
                sums[is_unreached] = 1, training.weights.mean(training.y)
            return np.asarray(sums[:, 1] / sums[:, 0])
        assert isinstance(training, Sample)
        by_class = np.zeros((len(sums), len(training.classes)))
        by_class[:, self._present] = sums
        if is_unreached.any():
            by_class[is_unreached] = training.class_sizes
        return np.asarray(by_class / by_class.sum(axis=1, keepdims=True))


# Smooth stand-ins, for explanations


def like_neighbours(space: Space, points: Sample, k: int) -> ParzenClassifier:
    """Gaussian kernels that smooth about as much as `k` votes of the `points` in the `space`."""
    return _stand_in(space, _by_class(points), _width_to_reach(points.x, space, k))


def _width_to_reach(points: Floats, space: Space, k: int) -> float:
    """The h at which a typical point has k others within two standard deviations."""
    distinct = points[distinct_rows(points).first]
    return _typical_distance(distinct, space, max(k, FEWEST_SMOOTHED_NEIGHBOURS)) / 2


def _stand_in(space: Space, classes: list[tuple[Floats, Floats]], h: float) -> ParzenClassifier:
    """Gaussian kernels on few enough rows to be asked many times over."""
    most_rows = max(MOST_STAND_IN_ROWS // len(classes), FEWEST_STAND_IN_ROWS_PER_CLASS)
    if space.coded_levels:
        most_rows *= MORE_ROWS_FOR_RARE_LEVELS
    kept = [subsample(rows, most_rows) for rows, _ in classes]
    d = classes[0][0].shape[1]
    thinning = sum(len(rows) for rows, _ in classes) / sum(map(len, kept))
    window = Window("gaussian", np.full(d, h * thinning ** (1 / (d + 4))))
    densities = tuple(
        ParzenDensity(rows[own], mass[own] * (mass.sum() / mass[own].sum()), window, 0.0)
        for (rows, mass), own in zip(classes, kept, strict=True)
    )
    return ParzenClassifier(space, densities)
