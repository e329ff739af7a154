"""The three designs, and the steps that every fit is made of."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.kernel_machine import windows
from densify._core.kernel_machine.features import Form
from densify._core.kernel_machine.held_out import case_scores, held_out
from densify._core.kernel_machine.metric import gradients, stretched
from densify._core.kernel_machine.points import Points
from densify._core.kernel_machine.ridge import HeldOut, RidgeFit, fit_ridge

NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Design:
    """One of the sums of windows that the machine blends."""

    name: str
    form: Form
    shape: windows.Shape
    full_metric: bool  # whether the metric may turn the axes, or only stretch them


OBLIQUE = Design("oblique", "standard", "exponential", full_metric=True)
BY_COLUMN = Design("columns", "mixed", "exponential", full_metric=False)
BY_STRETCH = Design("ramps", "ramps", "gaussian", full_metric=False)


@dataclass(frozen=True)
class Patch:
    """Some points, with the heights of the windows between them."""

    rows: Ints
    frame: windows.Frame
    positions: Array  # in the frame
    matrix: Array
    judged: Ints  # the last of the rows, which a fit will be able to hold out


@dataclass(frozen=True)
class Problem:
    """The points in one design's coordinates, and what to fit to them."""

    design: Design
    points: Points
    z: Array
    targets: Floats

    @property
    def plain_metric(self) -> Floats:
        """The metric in which all coordinates count alike."""
        return np.ones(self.z.shape[1])

    def patch(self, metric: Floats, rows: Ints, judged: Ints = NO_ROWS) -> Patch:
        """Puts a window on each of these points, and on each of the judged ones."""
        rows = np.concatenate([rows, judged])
        positions = stretched(self.z[rows], metric)
        frame = windows.frame_for(self.design.shape, positions, self.points.mass[rows])
        u = frame.of(positions)
        return Patch(rows, frame, u, windows.heights(self.design.shape, u, u), judged)

    def fit(self, patch: Patch, ridge: float) -> RidgeFit:
        """Weighs the windows. A point's ridge is less the more it counts."""
        ridges = ridge / self.points.mass[patch.rows]
        return fit_ridge(patch.matrix, self.targets[patch.rows], ridges, len(patch.judged))

    def heights(self, metric: Floats, rows: Ints, patch: Patch) -> Array:
        """The heights of a patch's windows at other points."""
        u = patch.frame.of(stretched(self.z[rows], metric))
        return windows.heights(self.design.shape, u, patch.positions)

    def gradients(self, patch: Patch, fit: RidgeFit) -> Floats:
        """The gradients of a fit at its own points."""
        mass, classes = self.points.mass[patch.rows], self.points.class_order
        shape, u = self.design.shape, patch.positions
        return gradients(shape, u, patch.matrix, fit.coefficients, mass, classes)

    def case_scores(self, patch: Patch, fit: RidgeFit) -> Floats:
        """Held-out scores for a patch's judged points, on the scale of the labels."""
        others = held_out(fit.judged, self.points, patch.judged)
        fitted_elsewhere = self.points.targets[patch.judged] - self.targets[patch.judged]
        whole = HeldOut(others.predictions + fitted_elsewhere, others.own_pull)
        return case_scores(self.points, patch.judged, whole)
