"""Bandwidth selection by name: auto, scott, silverman, sj, lscv or mlcv."""

from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Floats
from densify._core.bandwidths import rules
from densify._core.bandwidths.automatic import (
    FEWEST_ROWS_TO_SEARCH,
    ColumnTies,
    automatic,
    ends_in_a_jump,
)
from densify._core.bandwidths.multivariate import CrossValidation
from densify._core.bandwidths.preparation import (
    DISCRETE_VALUES,
    FLOOR_IN_STEPS,
    WHOLE_LINE,
    FrequencyTable,
    Interval,
    PreparedRows,
    prepare,
)
from densify._core.bandwidths.univariate import PairDistances, least_squares, sheather_jones
from densify._core.weights import RowWeights
from densify._feedback import listed, warn

RULES_OF_THUMB = {"scott": rules.scott, "silverman": rules.silverman}
FEWEST_ROWS_TO_PAIR = 1.5
AT_THE_EDGE = 1.001
# The Sheather–Jones root is sought in this range, in units of spread × n^(−1/5).
NARROWEST_ROOT, WIDEST_ROOT = 1 / 100, 3
GUARDS_MATTER = 2  # the factor by which the guards must move the root, for it to be worth leaving R


def select_bandwidth(
    rule: str,
    x: Floats,
    weights: RowWeights,
    names: Sequence[str],
    tilt: Floats | None = None,
    intervals: Sequence[Interval] | None = None,
) -> Floats:
    """The Gaussian's h for each column. None may be constant, and all lie in their intervals."""
    intervals = intervals or [WHOLE_LINE] * x.shape[1]
    if rule in RULES_OF_THUMB:
        return RULES_OF_THUMB[rule](x, weights)
    if rule == "auto":
        return _automatic(x, weights, tilt, intervals)
    # The named rules are the published ones, which know of circles but not of mirrors.
    intervals = [interval if interval.wraps else WHOLE_LINE for interval in intervals]
    data = prepare(x, weights)
    if data.size < FEWEST_ROWS_TO_PAIR:
        return np.asarray(np.maximum(rules.silverman(x, weights), data.floor))
    least, most = data.search_range()
    if rule == "sj":
        h = np.array([_sheather_jones(FrequencyTable.of(x[:, 0], weights), data, intervals[0])])
        most = np.array([np.inf])
    elif rule == "mlcv":
        h = CrossValidation(data, tilt, intervals).likelihood(least, most)
    elif x.shape[1] > 1:
        h = CrossValidation(data, tilt, intervals).least_squares(least, most)
    else:
        table = data.frequencies(0)
        pairs = PairDistances.of(table, least[0], most[0], intervals[0])
        h = np.array([least_squares(pairs, least[0], most[0])])
    _warn_of_edges(rule, h, least, most, names)
    return h


def _automatic(
    x: Floats,
    weights: RowWeights,
    tilt: Floats | None,
    intervals: Sequence[Interval],
) -> Floats:
    if x.shape[1] == 1:
        return np.array([automatic(ColumnTies.of(FrequencyTable.of(x[:, 0], weights)), *intervals)])
    data = prepare(x, weights)
    if data.size < FEWEST_ROWS_TO_SEARCH:
        return np.asarray(np.maximum(rules.silverman(x, weights), data.floor))
    least, most = data.search_range()
    for number, interval in enumerate(intervals):
        # The likelihood would shrink h onto a column's heaps, so it gets at least its own h.
        table = data.frequencies(number)
        if len(table.values) <= DISCRETE_VALUES:
            continue
        ties = ColumnTies.of(table)
        least[number] = max(least[number], ties.floor)
        at_a_bound = interval != WHOLE_LINE and not interval.wraps and ends_in_a_jump(table)
        if ties.has_point_mass or ties.heaps is not None or at_a_bound:
            least[number] = max(least[number], automatic(ties, interval))
    return CrossValidation(data, tilt, intervals).likelihood(least, np.maximum(most, least))


def _sheather_jones(table: FrequencyTable, data: PreparedRows, interval: Interval) -> float:
    """On the rows as they are, as in R, unless that gives spikes at ties or blurs far clusters."""
    thinned = data.frequencies(0)
    plain = _solve(table, table.spread(), data.floor[0], interval)
    guarded = _solve(thinned, data.spread[0], data.floor[0], interval)
    if guarded / GUARDS_MATTER < plain < guarded * GUARDS_MATTER:
        return plain
    lower, upper = rules.interpolated_quantiles(table.values, table.row_weights, [0.25, 0.75])
    spikes = (
        lower == upper or plain <= FLOOR_IN_STEPS * np.median(np.diff(table.values)) * AT_THE_EDGE
    )
    return guarded if spikes or plain > data.spread[0] else plain


def _solve(table: FrequencyTable, spread: float, floor: float, interval: Interval) -> float:
    scale = spread * table.size**-0.2
    least = max(NARROWEST_ROOT * scale, floor)
    most = max(WIDEST_ROOT * scale, 2 * least)
    finest = NARROWEST_ROOT * max(scale, floor) / 2  # The pilots may be narrower than the root.
    pairs = PairDistances.of(table, finest, max(most, spread), interval)
    return sheather_jones(pairs, spread, least, most)


def _warn_of_edges(rule: str, h: Floats, least: Floats, most: Floats, names: Sequence[str]) -> None:
    for at_edge, reason in (
        (
            h <= least * AT_THE_EDGE,
            "narrow end of its search, as it does on rounded or tied values",
        ),
        (h >= most / AT_THE_EDGE, "wide end of its search, as it does on few rows or heavy tails"),
    ):
        if at_edge.any():
            warn(
                f"for {listed(np.array(names)[at_edge])}, {rule} stopped at the edge: the {reason}"
            )
