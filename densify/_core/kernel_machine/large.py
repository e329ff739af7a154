"""Large tables: a broad sum on a few centres, plus exact fits in cells to what that leaves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from densify._core.arrays import Floats, Ints, spans
from densify._core.kernel_machine import learning
from densify._core.kernel_machine.cells import NO_CUTS, Cuts, cut_into_cells
from densify._core.kernel_machine.held_out import cases_of
from densify._core.kernel_machine.metric import stretched
from densify._core.kernel_machine.points import Points, evenly_spaced
from densify._core.kernel_machine.problem import NO_ROWS, Patch, Problem
from densify._core.kernel_machine.ridge import LEAST_RIDGE
from densify._core.kernel_machine.ridge_choice import best_ridge
from densify._core.kernel_machine.window_sum import Cell, FittedDesign, WindowSum, fit_cell
from densify._core.splitting import Split
from densify._core.workers import map_blocks
from densify._feedback import listener

JUDGING_FOLDS = 5  # One of so many folds is kept from the metrics and the broad sum.
METRIC_PARTS = 4
CENTRES = 700
MOST_BROAD_ROWS = 30_000
BROAD_BLOCK_ROWS = 2_000
BROAD_RIDGE = 0.3
JITTER = 1e-4  # keeps the broad sum's weights small where centres nearly coincide
CELL_POINTS = 800
LOCAL_ROUNDS = 3
LOCAL_CELLS = 6
RIDGE_CELLS = 2
STAGES = 2  # of a design, for the progress bar


def fit_in_cells(problems: Sequence[Problem]) -> tuple[list[FittedDesign], Ints]:
    """Fits each design, and says which points its held-out scores are for."""
    points = problems[0].points
    split = points.splits(JUDGING_FOLDS)[-1]
    if len(split.train) < CENTRES:  # One group or time holds nearly all the rows.
        split = _by_rows(split)
    halves = halves_of(points, split.train)
    fitted = []
    with listener().progress("Fitting", STAGES * len(problems)) as advance:
        for number, problem in enumerate(problems):
            # Each design thins the rows from another start, so together they see more of them.
            learners = split.train[number:]
            metric = broad_metric(problem, learners, halves)
            broad, broad_values = broad_sum(problem, metric, learners)
            advance(STAGES * number + 1)
            rest = replace(problem, targets=problem.targets - broad_values)
            metric = _local_metric(rest, metric, learners, seed=number)
            fine = _fine_sum(rest, metric, split.test, seed=number)
            fitted.append(replace(fine, sums=(broad, *fine.sums)))
            advance(STAGES * (number + 1))
    return fitted, split.test


def halves_of(points: Points, rows: Ints) -> list[Split]:
    """Splits of just enough of these points to learn a metric on each side."""
    return points.splits(2, evenly_spaced(rows, 2 * learning.ROUND_ROWS))


def broad_metric(problem: Problem, rows: Ints, halves: Sequence[Split]) -> Floats:
    """The metric of fits that each span all these points, however thinly."""
    before_last = learning.learn_on_splits(problem, halves).before_last
    rows = evenly_spaced(rows, METRIC_PARTS * learning.ROUND_ROWS)
    count = -(-len(rows) // learning.ROUND_ROWS)
    return learning.next_metric(problem, before_last, [rows[part::count] for part in range(count)])


def _by_rows(split: Split) -> Split:
    everything = np.union1d(split.train, split.test)
    test = everything[::JUDGING_FOLDS]
    return Split(np.setdiff1d(everything, test), test)


def _local_metric(rest: Problem, metric: Floats, learners: Ints, seed: int) -> Floats:
    """More rounds inside a few cells, where detail shows that a thin sample cannot."""
    may_teach = np.isin(np.arange(len(rest.points)), learners)
    for _ in range(LOCAL_ROUNDS):
        _, cells = _cells(rest, metric, seed)
        parts = [rows[may_teach[rows]] for rows in cells]
        parts = _some(rest, [rows for rows in parts if len(rows)], LOCAL_CELLS)
        metric = learning.next_metric(rest, metric, parts)
    return metric


def _fine_sum(rest: Problem, metric: Floats, judged: Ints, seed: int) -> FittedDesign:
    """An exact fit in each cell, and the held-out scores of the judged points."""
    cuts, cells = _cells(rest, metric, seed)
    tried = _some(rest, cells, RIDGE_CELLS)
    ridge = best_ridge(rest, [rest.patch(metric, NO_ROWS, rows) for rows in tried])

    is_judged = np.isin(np.arange(len(rest.points)), judged)
    tasks = [Split(rows[~is_judged[rows]], rows[is_judged[rows]]) for rows in cells]
    results = map_blocks(partial(fit_cell, rest, metric, ridge.value), tasks, "Fitting cells")
    fine = WindowSum(rest.design.shape, metric, cuts, tuple(cell for cell, _ in results))

    by_cell = np.concatenate([task.test for task in tasks])
    in_point_order = np.argsort(by_cell[cases_of(rest.points, by_cell).places], kind="stable")
    held_out_scores = np.vstack([scores for _, scores in results])[in_point_order]
    return FittedDesign((fine,), held_out_scores, ridge)


def broad_sum(problem: Problem, metric: Floats, rows: Ints) -> tuple[WindowSum, Floats]:
    """Nyström's fit, α = (BᵀWB + λK)⁻¹BᵀWt, and its values at all the points."""
    rows = evenly_spaced(rows, MOST_BROAD_ROWS)
    centres = problem.patch(metric, evenly_spaced(rows, CENTRES))
    system = BROAD_RIDGE * (centres.matrix + JITTER * np.eye(len(centres.rows)))
    right_side = np.zeros((len(centres.rows), problem.targets.shape[1]))
    blocks = [rows[block] for block in spans(len(rows), BROAD_BLOCK_ROWS)]
    products = map_blocks(partial(_products, problem, metric, centres), blocks, "Fitting")
    for gram, moments in products:
        system += gram
        right_side += moments
    coefficients = np.linalg.solve(system, right_side)

    def values(block: slice) -> Floats:
        heights = problem.heights(metric, np.arange(block.start, block.stop), centres)
        return np.asarray(heights @ coefficients.astype(heights.dtype))

    everywhere = map_blocks(values, spans(len(problem.points), BROAD_BLOCK_ROWS), "Fitting")
    cells = (Cell.of(centres, coefficients),)
    return WindowSum(problem.design.shape, metric, NO_CUTS, cells), np.vstack(everywhere)


def _products(
    problem: Problem, metric: Floats, centres: Patch, rows: Ints
) -> tuple[Floats, Floats]:
    """BᵀWB and BᵀWt. Squaring B squares its condition number, so this needs double precision."""
    # As in an exact fit, no point's ridge may fall below what single precision can bear.
    root_mass = np.sqrt(np.minimum(problem.points.mass[rows, None], BROAD_RIDGE / LEAST_RIDGE))
    heights = problem.heights(metric, rows, centres) * root_mass
    return heights.T @ heights, heights.T @ (problem.targets[rows] * root_mass)


def _cells(problem: Problem, metric: Floats, seed: int) -> tuple[Cuts, list[Ints]]:
    return cut_into_cells(stretched(problem.z, metric), CELL_POINTS, seed)


def _some(rest: Problem, cells: list[Ints], most: int) -> list[Ints]:
    """A sample of the cells, in proportion to the error that is left in them."""
    errors = rest.points.mass * np.square(rest.targets).sum(axis=1)
    reached = np.cumsum([errors[rows].sum() for rows in cells])
    picked = np.searchsorted(reached, (np.arange(most) + 0.5) / most * reached[-1])
    return [cells[number] for number in np.unique(picked)]
