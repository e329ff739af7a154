"""Turns the name of a rule into a bandwidth."""

from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Floats
from densify._core.bandwidths import rules
from densify._core.bandwidths.automatic import (
    FEWEST_ROWS_TO_SEARCH,
    ColumnSurvey,
    automatic,
    ends_in_a_cliff,
)
from densify._core.bandwidths.multivariate import CrossValidation
from densify._core.bandwidths.preparation import (
    DISCRETE_VALUES,
    FLOOR_IN_STEPS,
    WHOLE_LINE,
    FrequencyTable,
    Interval,
    Prepared,
    prepare,
)
from densify._core.bandwidths.univariate import PairDistances, least_squares, sheather_jones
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
    weights: Floats,
    names: Sequence[str],
    tilt: Floats | None = None,
    copies: Floats | None = None,
    intervals: Sequence[Interval] | None = None,
) -> Floats:
    """The Gaussian's h for each column. None may be constant, and all lie in their intervals."""
    intervals = intervals or [WHOLE_LINE] * x.shape[1]
    if rule in RULES_OF_THUMB:
        return RULES_OF_THUMB[rule](x, weights, copies)
    if rule == "auto":
        return _automatic(x, weights, copies, tilt, intervals)
    # The named rules are the published ones, which know of circles but not of mirrors.
    intervals = [interval if interval.wraps else WHOLE_LINE for interval in intervals]
    data = prepare(x, weights, copies)
    if data.size < FEWEST_ROWS_TO_PAIR:
        return np.asarray(np.maximum(rules.silverman(x, weights, copies), data.floor))
    least, most = data.search_range()
    if rule == "sj":
        h = np.array(
            [_sheather_jones(FrequencyTable.of(x[:, 0], weights, copies), data, intervals[0])]
        )
        most = np.array([np.inf])
    elif rule == "mlcv":
        h = CrossValidation(data, tilt, intervals).likelihood(least, most)
    elif x.shape[1] > 1:
        h = CrossValidation(data, tilt, intervals).least_squares(least, most)
    else:
        tally = FrequencyTable.of(data.x[:, 0], data.weights, data.copies)
        pairs = PairDistances.of(tally, least[0], most[0], intervals[0])
        h = np.array([least_squares(pairs, least[0], most[0])])
    _warn_of_edges(rule, h, least, most, names)
    return h


def _automatic(
    x: Floats,
    weights: Floats,
    copies: Floats | None,
    tilt: Floats | None,
    intervals: Sequence[Interval],
) -> Floats:
    if x.shape[1] == 1:
        return np.array(
            [automatic(ColumnSurvey.of(FrequencyTable.of(x[:, 0], weights, copies)), *intervals)]
        )
    data = prepare(x, weights, copies)
    if data.size < FEWEST_ROWS_TO_SEARCH:
        return np.asarray(np.maximum(rules.silverman(x, weights, copies), data.floor))
    least, most = data.search_range()
    for number, interval in enumerate(intervals):
        # The likelihood would shrink h onto a column's piles, so it gets at least its own h.
        tally = FrequencyTable.of(data.x[:, number], data.weights, data.copies)
        if len(tally.values) <= DISCRETE_VALUES:
            continue
        survey = ColumnSurvey.of(tally)
        least[number] = max(least[number], survey.floor)
        at_a_bound = interval != WHOLE_LINE and not interval.wraps and ends_in_a_cliff(tally)
        if survey.thinned or survey.piles is not None or at_a_bound:
            least[number] = max(least[number], automatic(survey, interval))
    return CrossValidation(data, tilt, intervals).likelihood(least, np.maximum(most, least))


def _sheather_jones(tally: FrequencyTable, data: Prepared, interval: Interval) -> float:
    """On the rows as they are, as in R, unless that gives spikes at ties or blurs far clusters."""
    thinned = FrequencyTable.of(data.x[:, 0], data.weights, data.copies)
    plain = _solve(tally, tally.spread(), data.floor[0], interval)
    guarded = _solve(thinned, data.spread[0], data.floor[0], interval)
    if guarded / GUARDS_MATTER < plain < guarded * GUARDS_MATTER:
        return plain
    lower, upper = rules.quantiles(tally.values, [0.25, 0.75], tally.weights, tally.counts)
    spikes = (
        lower == upper or plain <= FLOOR_IN_STEPS * np.median(np.diff(tally.values)) * AT_THE_EDGE
    )
    return guarded if spikes or plain > data.spread[0] else plain


def _solve(tally: FrequencyTable, spread: float, floor: float, interval: Interval) -> float:
    scale = spread * tally.size**-0.2
    least = max(NARROWEST_ROOT * scale, floor)
    most = max(WIDEST_ROOT * scale, 2 * least)
    finest = NARROWEST_ROOT * max(scale, floor) / 2  # The pilots may be narrower than the root.
    pairs = PairDistances.of(tally, finest, max(most, spread), interval)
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
