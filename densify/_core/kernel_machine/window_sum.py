"""A fitted sum of windows, as it is stored."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.kernel_machine import windows
from densify._core.kernel_machine.cells import Cuts
from densify._core.kernel_machine.metric import stretched
from densify._core.kernel_machine.problem import Patch, Problem
from densify._core.kernel_machine.ridge_choice import Ridge
from densify._core.records import stored
from densify._core.splitting import Split
from densify._core.workers import map_blocks

SCORED_ROWS = 256


@stored("machine-cell", "rows", "centre", "width", "coefficients")
@dataclass(frozen=True)
class Cell:
    """The windows that answer for one part of space."""

    rows: Ints  # the training points that they stand on
    centre: Floats
    width: float
    coefficients: Floats  # α, one row per window and one column per class

    @classmethod
    def of(cls, patch: Patch, coefficients: Array) -> "Cell":
        """What is kept of a fitted patch."""
        return cls(patch.rows, patch.frame.centre, patch.frame.width, coefficients.astype(float))

    @property
    def frame(self) -> windows.Frame:
        """The units of its windows."""
        return windows.Frame(self.centre, self.width)


def fit_cell(problem: Problem, metric: Floats, ridge: float, split: Split) -> tuple[Cell, Floats]:
    """An exact fit to both sides of a split, and held-out scores for the test side."""
    patch = problem.patch(metric, split.train, split.test)
    fit = problem.fit(patch, ridge)
    return Cell.of(patch, fit.coefficients), problem.case_scores(patch, fit)


@stored("window-sum", "shape", "metric", "cuts", "cells")
@dataclass(frozen=True)
class WindowSum:
    """f_c(x) = Σᵢ αᵢc φ(‖x − xᵢ‖), over the windows of the cell that x falls in."""

    shape: windows.Shape
    metric: Floats
    cuts: Cuts
    cells: tuple[Cell, ...]

    def at(self, queries: Floats, training: Array) -> Floats:
        """f at the queries. Both they and the training points come as coordinates."""
        positions = stretched(queries, self.metric)
        sums = np.empty((len(queries), self.cells[0].coefficients.shape[1]))
        by_cell = self.cuts.sort(positions)

        def fill(number: int) -> None:
            rows = by_cell[number]
            sums[rows] = self._in_cell(self.cells[number], positions[rows], training)

        map_blocks(fill, [number for number, rows in enumerate(by_cell) if len(rows)], "Scoring")
        return sums

    def _in_cell(self, cell: Cell, positions: Floats, training: Array) -> Floats:
        centres = cell.frame.of(stretched(training[cell.rows].astype(float), self.metric))

        def block_sums(block: slice) -> Floats:
            u = cell.frame.of(positions[block])
            return np.asarray(windows.heights(self.shape, u, centres) @ cell.coefficients)

        return np.vstack(map_blocks(block_sums, spans(len(positions), SCORED_ROWS), "Scoring"))


@dataclass(frozen=True)
class FittedDesign:
    """The sums whose total is one design's f, and its scores for cases that it never saw."""

    sums: tuple[WindowSum, ...]
    held_out_scores: Floats
    ridge: Ridge
