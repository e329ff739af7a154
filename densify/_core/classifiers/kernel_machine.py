"""The kernel machine: three sums of windows, each in its own learned metric, blended."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Floats, spans
from densify._core.classifiers.base import Fit
from densify._core.kernel_machine import exact, large
from densify._core.kernel_machine.calibration import Calibration, calibrate
from densify._core.kernel_machine.features import Features, Form, fit_features
from densify._core.kernel_machine.held_out import cases_of
from densify._core.kernel_machine.learned_scale import categories_of, column_shares
from densify._core.kernel_machine.level_shares import LevelShares, with_level_shares
from densify._core.kernel_machine.points import points_of
from densify._core.kernel_machine.problem import BY_COLUMN, BY_STRETCH, OBLIQUE, Problem
from densify._core.kernel_machine.window_sum import WindowSum
from densify._core.records import stored
from densify._core.sample import Sample

DESIGNS = (OBLIQUE, BY_STRETCH, BY_COLUMN)
SCORED_CELLS = 1 << 23


@stored("machine-member", "form", "sums")
@dataclass(frozen=True)
class Member:
    """One design's f: a single sum, or a broad one and a fine one."""

    form: Form
    sums: tuple[WindowSum, ...]


@stored(
    "kernel-machine", "level_shares", "features", "rows", "members", "calibration", "column_shares"
)
@dataclass(frozen=True)
class KernelMachine:
    """A fitted machine. `rows` are the training points, with their level shares appended."""

    level_shares: tuple[LevelShares, ...]
    features: Features
    rows: Floats
    members: tuple[Member, ...]
    calibration: Calibration
    column_shares: Floats  # each feature's share of the mean squared distance

    @cached_property
    def _coordinates(self) -> list[Array]:
        return [self.features.compact(self.rows, member.form) for member in self.members]

    def log_scores(self, x: Floats) -> Floats:
        """log p(c | x), up to a constant in each row."""
        x = np.hstack([x, *(table.of(x) for table in self.level_shares)])
        sums = np.zeros((len(self.members), len(x), len(self.calibration.offsets)))
        for own, member, training in zip(sums, self.members, self._coordinates, strict=True):
            for block in spans(len(x), SCORED_CELLS // training.shape[1]):
                queries = self.features.of(x[block], member.form)
                own[block] = sum(part.at(queries, training) for part in member.sums)
        return self.calibration.log_scores(sums)


@dataclass(frozen=True)
class Options:
    """The kernel machine takes no settings."""


def fit(sample: Sample, options: Options) -> Fit:
    """Learns the metrics and the windows' weights, then calibrates on held-out rows."""
    points, level_shares = with_level_shares(points_of(sample), sample.features)
    # The feature behind each column, the appended ones included.
    appended = [table.source for table in level_shares for _ in table.table.T]
    origins = np.array([*range(len(sample.features)), *appended])
    is_category = np.r_[categories_of(sample), np.zeros(len(appended), bool)]
    features = fit_features(points.x, points.mass, is_category)
    problems = [
        Problem(design, points, features.compact(points.x, design.form), points.targets)
        for design in DESIGNS
    ]

    method = exact.fit_exactly if len(points) <= exact.MOST_POINTS else large.fit_in_cells
    fitted, judged = method(problems)
    held_out_scores = np.array([design.held_out_scores for design in fitted])
    calibration = calibrate(held_out_scores, cases_of(points, judged), points.shares)

    by_column = DESIGNS.index(BY_COLUMN)
    metric, sources = fitted[by_column].sums[0].metric, origins[features.sources(BY_COLUMN.form)]
    shares = column_shares(problems[by_column], metric, sources, len(sample.features))
    members = tuple(
        Member(design.form, own.sums) for design, own in zip(DESIGNS, fitted, strict=True)
    )
    machine = KernelMachine(level_shares, features, points.x, members, calibration, shares)
    return Fit(machine, trials=tuple(trial for own in fitted for trial in own.ridge.trials))
