"""The Parzen classifier: p(c | x) ∝ π_c × the Parzen density of class c."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.base import Classifier, Fit
from densify._core.classifiers.parzen_tuning import bandwidth_scores, typical_distance
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.parzen_fitting import scheduled_bandwidth
from densify._core.features.coded_search import kth_distances
from densify._core.features.coded_windows import CodedWindows
from densify._core.features.spaces import Space, placed, spaces_to_try
from densify._core.kernels import KERNELS, Window
from densify._core.ordering import subsample
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import Trial, best_trial

MOST_STAND_IN_ROWS = 4_000  # shared evenly among the classes
FEWEST_STAND_IN_ROWS_PER_CLASS = 100
MORE_ROWS_FOR_RARE_LEVELS = 10
FEWEST_SMOOTHED_NEIGHBOURS = 15  # A narrower window would give reasons that are mostly noise.


@stored("parzen", "space", "densities")
@dataclass(frozen=True)
class ParzenClassifier:
    """One density for each class, whose weights add up to the class's mass."""

    space: Space
    densities: tuple[ParzenDensity, ...]  # With codes among their coordinates, they only store.

    def log_scores(self, x: Floats) -> Floats:
        """The log of each class's sum of windows."""
        points = self.space.positions(x)
        if self.space.coded_levels:
            return np.column_stack([windows.log_sums(points) for windows in self._coded_windows])
        return np.column_stack(
            [math.log(own.weights.sum()) + own.log_density(points) for own in self.densities]
        )

    def remoteness(self, x: Floats) -> Floats:
        """The distance to each class's nearest row, which settles a tie."""
        points, coded = self.space.positions(x), len(self.space.coded_levels)
        return np.column_stack(
            [kth_distances(own.rows, coded, points, 1) for own in self.densities]
        )

    @cached_property
    def smoothed(self) -> Classifier:
        """A stand-in whose odds are finite: Gaussian windows of at least the same variance."""
        classes = [(own.rows, own.weights) for own in self.densities]
        window = self.densities[0].window
        spread = float(window.bandwidth[0]) * math.sqrt(
            window.kernel.variance(self.space.dimensions)
        )
        points = np.vstack([own.rows for own in self.densities])
        return _stand_in(self.space, classes, max(spread, _width_to_reach(points, self.space, 1)))

    @cached_property
    def _coded_windows(self) -> list[CodedWindows]:
        return [CodedWindows(own, len(self.space.coded_levels)) for own in self.densities]


@dataclass(frozen=True)
class Options:
    """The settings that this model takes."""

    kernel: str
    bandwidth: float | str
    alpha: float | None
    schedule: str
    scale: str
    tolerance: float


def fit(sample: Sample, options: Options) -> Fit:
    """Places the rows, and chooses the bandwidth and the scale if they are `auto`."""
    bandwidth, scale = options.bandwidth, options.scale
    spaces = spaces_to_try(scale, sample)
    if options.alpha is not None:
        d = next(iter(spaces.values())).dimensions
        bandwidth = float(scheduled_bandwidth(options.alpha, sample.size, d, options.schedule)[0])
    trials: list[Trial] = []
    if "auto" in (bandwidth, scale):
        for kind, space in spaces.items():
            scores = bandwidth_scores(sample, space, KERNELS[options.kernel], bandwidth)
            trials += [Trial({"scale": kind, "bandwidth": h}, scores[h]) for h in scores]
        best = best_trial(trials).settings
        scale, bandwidth = str(best["scale"]), best["bandwidth"]
    points = placed(sample, spaces[scale])
    window = Window(options.kernel, np.full(points.x.shape[1], float(bandwidth)))
    densities = tuple(
        ParzenDensity(rows, mass, window, options.tolerance) for rows, mass in _by_class(points)
    )
    classifier = ParzenClassifier(spaces[scale], densities)
    return Fit(classifier, {"scale": scale, "bandwidth": bandwidth}, tuple(trials))


def like_neighbours(space: Space, points: Sample, k: int) -> ParzenClassifier:
    """Gaussian windows that smooth about as much as the votes of k of the points do."""
    return _stand_in(space, _by_class(points), _width_to_reach(points.x, space, k))


def _width_to_reach(points: Floats, space: Space, k: int) -> float:
    """The h at which a typical point has k others within two standard deviations."""
    return typical_distance(points, space, max(k, FEWEST_SMOOTHED_NEIGHBOURS)) / 2


def _by_class(points: Sample) -> list[tuple[Floats, Floats]]:
    """Each class's rows, and their masses."""
    mass = points.mass
    members = [points.labels == label for label in range(len(points.classes))]
    return [(points.x[own], mass[own]) for own in members]


def _stand_in(space: Space, classes: list[tuple[Floats, Floats]], h: float) -> ParzenClassifier:
    """Gaussian windows on few enough rows to be asked many times over."""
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
