"""Why a row is an outlier: the fewest columns without which its p-value passes the rate.

When two cells clash, hiding either would do. The one that is less usual in its own column is the
likelier fault, so it is named. A cell that would be flagged by itself is named before any other.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.outliers.kernel_density import Queries
from densify._core.outliers.monitor import Monitor, mapped, new_levels, rows_by_pattern

NO_COLUMN = -1
LONGEST_REASON = 3
CANDIDATES = {1: 10, 2: 6, 3: 5}  # how many columns are tried, for a reason of each length
PROMOTED = 2  # The columns that did best alone lead the search for longer reasons.


@dataclass(frozen=True)
class _Cells:
    """What the marginal densities say of each cell. Without them, all are 0."""

    surprisal: Floats  # in its own column; 0 if it is extreme, as the bins do not reach that far
    extreme: Bools  # It would be flagged by itself.
    clashing: Bools  # It is one of a pair that would be.


def reasons(monitor: Monitor, queries: Queries, present: Bools, rate: float) -> Ints:
    """For each row, three columns, strongest first, of which the last may be NO_COLUMN.

    A row that no three columns explain gets the likeliest three.
    """
    cells = _judged_cells(monitor, queries, present, rate)
    candidates, without_one = _candidates(monitor, queries, present, cells)
    found = np.full((len(queries), LONGEST_REASON), NO_COLUMN)
    rows = np.arange(len(queries))
    for length in range(1, min(LONGEST_REASON, candidates.shape[1]) + 1):
        tried = range(min(CANDIDATES[length], candidates.shape[1]))
        choices = np.array(list(combinations(tried, length)))
        hidden = candidates[rows][:, choices]
        extremes = cells.extreme[rows[:, None, None], hidden].sum(axis=2)
        allowed = extremes == extremes.max(axis=1, keepdims=True)
        if length == 1:
            scores = np.where(allowed, without_one, np.inf)
        else:
            scores = _scores_without(monitor, queries.take(rows), present[rows], hidden, allowed)
        fails = monitor.p_values(scores, fitted=queries.own is not None) <= rate
        unusual = cells.surprisal[rows[:, None, None], hidden].sum(axis=2)
        best = choices[np.lexsort((scores, -unusual, fails, np.isinf(scores)))[:, 0]]
        strongest = np.argsort(without_one[rows[:, None], best], axis=1, kind="stable")
        found[rows, :length] = candidates[rows[:, None], np.take_along_axis(best, strongest, 1)]
        rows = rows[fails.all(axis=1) & (present[rows].sum(axis=1) > length)]
        if not len(rows):
            break
    return found


def _judged_cells(monitor: Monitor, queries: Queries, present: Bools, rate: float) -> _Cells:
    extreme, clashing = np.zeros((2, *present.shape), bool)
    cells = _Cells(np.zeros(present.shape), extreme, clashing)
    if monitor.marginal_map is None:
        return cells
    density, fitted = monitor.density, queries.own is not None
    categories = density.axes.level_columns
    commonest = np.array([counts.max() for counts in density.level_counts])
    cells.surprisal[:, categories] = np.log(commonest / (density.times_seen(queries) + 1))
    is_novel = monitor.p_values(monitor.novelty, fitted) <= rate
    extreme[:, categories] = new_levels(density, queries, present) & is_novel
    for marginal in monitor.marginals:
        surprisal = marginal.surprisal(queries)
        flagged = monitor.p_values(mapped(surprisal, monitor.marginal_map), fitted) <= rate
        flagged &= present[:, marginal.columns].all(axis=1)
        if len(marginal.columns) == 1:
            (column,) = marginal.columns
            cells.surprisal[:, column], extreme[:, column] = surprisal, flagged
        else:
            clashing[np.ix_(flagged, marginal.columns)] = True
    cells.surprisal[extreme] = 0
    return cells


def _candidates(
    monitor: Monitor, queries: Queries, present: Bools, cells: _Cells
) -> tuple[Ints, Floats]:
    """Each row's likeliest causes in order, and its score without each of them."""
    density = monitor.density
    if density.spherical:
        blame = density.contributions(queries, present)
    else:
        blame = np.empty(present.shape)
        for pattern, rows in rows_by_pattern(present):
            blame[rows] = density.contributions(queries.take(rows), pattern)
    is_new = new_levels(density, queries, present)
    blame[:, density.axes.level_columns] += is_new * np.maximum(monitor.novelty, 0)
    blame = np.where(present, blame + cells.surprisal, -np.inf)
    candidates = np.lexsort((-blame, ~cells.clashing, ~cells.extreme))[:, : CANDIDATES[1]]

    without_one = _scores_without(monitor, queries, present, candidates[:, :, None])
    ranks = np.argsort(np.argsort(without_one, axis=1, kind="stable"), axis=1)
    is_extreme = np.take_along_axis(cells.extreme, candidates, axis=1)
    order = np.lexsort((np.minimum(ranks, PROMOTED), ~is_extreme))
    return np.take_along_axis(candidates, order, 1), np.take_along_axis(without_one, order, 1)


def _scores_without(
    monitor: Monitor, queries: Queries, present: Bools, hidden: Ints, allowed: Bools | bool = True
) -> Floats:
    """The score of each row without each set of columns in hidden[row].

    It is infinite for a set that is not allowed, or that holds a missing value.
    """
    scores = np.full(hidden.shape[:2], np.inf)
    possible = present[np.arange(len(hidden))[:, None, None], hidden].all(axis=2) & allowed
    rows, sets = np.nonzero(possible)
    remaining = present[rows]
    np.put_along_axis(remaining, hidden[rows, sets], False, axis=1)
    scores[rows, sets] = monitor.scores(queries.take(rows), remaining)
    return scores
