"""Fits an outlier monitor to rows that may themselves hold outliers.

Outliers that lie close together give one another a high density, which is known as masking. Two
steps undo it. A row that is far from even a small share of the others gets little weight in the
density. And the fitted rows are also ranked by a density of the trimmed table, which finds clusters
too large for that, and by their rarest level, whose rows mask one another in the same way. Those
may be true minorities, so they never take the top ranks.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, Ints, spans, sums_by
from densify._core.ordering import distinct_rows, shuffled_order
from densify._core.outliers.axes import (
    DECIMALS,
    Axes,
    ColumnKinds,
    Points,
    fit_axes,
    squared_correlations,
)
from densify._core.outliers.kernel_density import (
    NEIGHBOUR_SHARE,
    NO_CENTRE,
    MixedDensity,
    Queries,
    select_bandwidth,
)
from densify._core.outliers.marginals import greatest_surprisal, marginals_of, related_pairs
from densify._core.outliers.monitor import (
    JOINT_SHARE,
    JointScorer,
    Monitor,
    QuantileMap,
    matched,
    missing_patterns,
    new_levels,
    with_marginals,
    with_novelty,
)
from densify._core.tasks import row_tasks, stream_tasks
from densify._core.weights import quantiles

# Every fitted row is scored against every centre, so the largest tables afford the fewest.
FEWEST_CENTRES, MOST_CENTRES, AFFORDABLE_PAIRS = 1_500, 8_000, 150_000_000
SAMPLE_ROWS = 2_000  # for the bandwidth, the robust weights and the choice of pairs
MOST_REFERENCES, ENOUGH_REFERENCES = 1_000, 500
USUAL_SHARE, USUAL_ROWS = 0.01, 20  # of the fitted rows, for a pattern of missing values
# Past either of these the kernel is spherical, since each pattern would need its own inverse of H.
MOST_SHAPED_COLUMNS, MOST_SHAPED_PATTERNS = 40, 1_000

MASKED_SHARE = 0.02  # A cluster of up to this share of the rows cannot mask itself.
FENCE_LEVEL, FENCE_FACTOR = 0.9, 1.5
WEIGHT_POWER = 10

TRIMMING_ROWS = 1_000
TRIMMING_NEIGHBOUR_SHARE = 0.1
KEPT_SHARES = (0.8, 0.6)  # at the first step, and at the second
TRIMMED_VARIANCE_FACTOR = 2.0
PROTECTED_SHARE = 0.05  # The other rankings do not reach this top share of the rows.

FEWEST_ROWS_FOR_MARGINALS, FEWEST_COLUMNS_FOR_MARGINALS = 100, 3
# These quantiles of the greatest marginal surprisal stand for these of the joint score. So the two
# share the flags equally at the default rate, and the joint score orders the ordinary rows.
MARGINAL_LEVELS, JOINT_LEVELS = (0.8, 0.95, 0.99), (0.5, 0.85, 0.99)

DONORS, NEAREST_DONORS = 1_000, 7
MOST_PREDICTORS = 16
ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class MonitorFit:
    """A monitor, and what it found of each fitted row with that row left out."""

    monitor: Monitor
    scores: Floats
    p_values: Floats
    own: Ints  # the row's centre in the density


def fit_monitor(x: Floats, counts: Floats, kinds: ColumnKinds) -> MonitorFit:
    """x stands for two rows or more. Each of its rows and columns has a value; NaN is missing."""
    x, counts, places = _merged_rows(x, counts)
    present = ~np.isnan(x)
    axes = fit_axes(x, counts, kinds)
    complete = axes.place(imputed(x, counts, axes))
    patterns = missing_patterns(present)
    spherical = x.shape[1] > MOST_SHAPED_COLUMNS or len(patterns.first) > MOST_SHAPED_PATTERNS
    sample = complete.take(np.random.default_rng(0).permutation(even_sample(counts, SAMPLE_ROWS)))
    plain = MixedDensity(
        axes,
        complete.numbers,
        complete.levels,
        counts,
        counts,
        *select_bandwidth(sample, spherical),
        tuple(_level_counts(x[:, column], counts) for column in axes.level_columns),
        float(counts.sum()),
        spherical,
    )
    trimmed = _trimmed_surprisal(plain)
    density, own = _robust_density(plain, sample, trimmed)

    references = _references(present, counts)
    usual = sums_by(patterns.group, counts) >= max(USUAL_SHARE * density.n, USUAL_ROWS)
    scorer = JointScorer(
        density,
        complete.numbers[references],
        complete.levels[references],
        own[references],
        present[patterns.first[usual]],
    )
    queries = Queries(axes.place(x), own)
    scores = _joint_scores(scorer, queries, present, np.argsort(patterns.group, kind="stable"))
    monitor, scores = _calibrated(scorer, sample, queries, present, counts, scores)
    scores = _reranked(scores, [trimmed, _rarity(density, queries, present)], counts)
    return MonitorFit(monitor, scores[places], _upper_shares(scores, counts)[places], own[places])


def _merged_rows(x: Floats, counts: Floats) -> tuple[Floats, Floats, Ints]:
    """The distinct rows, the count of each, and where each row of x went.

    They are shuffled in a fixed way, so neither the order of x nor its units change a result.
    """
    comparable = np.where(np.isnan(x), np.inf, x)
    distinct = distinct_rows(comparable)
    order = shuffled_order(comparable[distinct.first])
    places = np.argsort(order)[distinct.group]
    return x[distinct.first[order]], sums_by(places, counts), places


def _level_counts(levels: Floats, counts: Floats) -> Floats:
    present = ~np.isnan(levels)
    return sums_by(levels[present].astype(np.intp), counts[present])


def _upper_shares(scores: Floats, counts: Floats) -> Floats:
    """For each row, the share of the observations that score at least as high."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    return np.asarray(np.cumsum(sums_by(ranks, counts))[ranks] / counts.sum())


# Robustness


def _robust_density(
    plain: MixedDensity, sample: Points, pilot: Floats
) -> tuple[MixedDensity, Ints]:
    """The density with robust weights on all the rows or a sample, and each row's centre in it.

    With D a row's distance to its nearest MASKED_SHARE of the sample, its weight falls as a power
    of D beyond a fence. A power, unlike trimming, leaves a rare kind of row below a wild one.
    """
    kept, weights = np.arange(len(pilot)), plain.counts
    centres = min(max(AFFORDABLE_PAIRS // len(kept), FEWEST_CENTRES), MOST_CENTRES)
    if len(kept) > centres:
        # Crowded regions can spare their rows, and sparse ones cannot.
        priority = 1 / np.sqrt(_upper_shares(pilot, plain.counts))
        kept, weights = importance_sample(plain.counts, priority, centres)
    rank = math.ceil(MASKED_SHARE * len(sample)) + 2  # past the row itself and its cluster
    rank = min(rank, math.ceil(len(sample) / 2))
    distances = _unweighted(plain, sample).neighbour_distances(plain.centres.take(kept), rank)
    usual_distance = 1 / (2 * NEIGHBOUR_SHARE)  # as the bandwidth is chosen
    fence = FENCE_FACTOR * max(quantiles(distances, weights, [FENCE_LEVEL])[0], usual_distance)
    robustness = (fence / np.maximum(distances, fence)) ** WEIGHT_POWER
    return _on_centres(plain, kept, weights * robustness)


def _trimmed_surprisal(plain: MixedDensity) -> Floats:
    """Each row's leave-one-out surprisal under a wide kernel on the central rows of a sample.

    The rows farthest from their neighbours are set aside, and then the least likely under the rest,
    as in the concentration steps of Rousseeuw and Van Driessen (1999).
    """
    sample = even_sample(plain.counts, TRIMMING_ROWS)
    points, everything = plain.centres.take(sample), np.ones(len(plain.axes.categorical), bool)
    rank = math.ceil(TRIMMING_NEIGHBOUR_SHARE * len(sample)) + 1
    outlyingness = _unweighted(plain, points).neighbour_distances(points, rank)
    wide = replace(
        plain,
        covariance=plain.covariance * TRIMMED_VARIANCE_FACTOR,
        costs=plain.costs / TRIMMED_VARIANCE_FACTOR,
    )

    def surprisal_of(rows: Ints | slice, outlyingness: Floats, share: float) -> Floats:
        central = sample[outlyingness <= np.quantile(outlyingness, share, method="higher")]
        kept, repeats = np.unique(central, return_counts=True)
        density, own = _on_centres(wide, kept, repeats.astype(float))
        return density.surprisal(Queries(plain.centres, own).take(rows), everything).round(DECIMALS)

    first, second = KEPT_SHARES
    return surprisal_of(slice(None), surprisal_of(sample, outlyingness, first), second)


def _rarity(density: MixedDensity, queries: Queries, present: Bools) -> Floats:
    """1 / the share of each row's rarest level in its column, or 1 if the row has no level."""
    totals = np.array([seen.sum() for seen in density.level_counts])
    rarities = totals / (density.times_seen(queries) + 1)
    return np.asarray(rarities.max(axis=1, where=present[:, density.axes.level_columns], initial=1))


def _reranked(scores: Floats, others: list[Floats], counts: Floats) -> Floats:
    """The same scores, dealt out again below the top by the best of each row's ranks.

    That is Tippett's combination of p-values. A row's own rank breaks ties.
    """
    own = _upper_shares(scores, counts)
    best = np.min([own, *(_upper_shares(other, counts) for other in others)], axis=0)
    combined = np.where(own <= PROTECTED_SHARE, 0, best) + own / (2 * counts.sum())
    order, places = np.argsort(-scores), _upper_shares(-combined, counts)
    return np.asarray(scores[order][np.searchsorted(own[order], places)])


def _unweighted(density: MixedDensity, centres: Points) -> MixedDensity:
    ones = np.ones(len(centres))
    return replace(
        density, numbers=centres.numbers, levels=centres.levels, weights=ones, counts=ones
    )


def _on_centres(density: MixedDensity, kept: Ints, weights: Floats) -> tuple[MixedDensity, Ints]:
    """The density on some of its centres, and each old centre's place among them."""
    own = np.full(len(density.weights), NO_CENTRE)
    own[kept] = np.arange(len(kept))
    fewer = _unweighted(density, density.centres.take(kept))
    return replace(fewer, weights=weights, counts=density.counts[kept]), own


# Calibration


def _references(present: Bools, counts: Floats) -> Ints:
    """A sample of the rows with the fewest missing values, since imputed cells are too typical."""
    missing = np.count_nonzero(~present, axis=1).astype(float)
    share = min(ENOUGH_REFERENCES / counts.sum(), 0.5)
    fullest = np.flatnonzero(missing <= quantiles(missing, counts, [share]))
    return np.asarray(fullest[even_sample(counts[fullest], MOST_REFERENCES)])


def _joint_scores(scorer: JointScorer, queries: Queries, present: Bools, order: Ints) -> Floats:
    """`order` brings the rows of a pattern together, so that one task calibrates it, once."""
    tasks = ((queries.take(order[span]), present[order[span]]) for span in row_tasks(len(order)))
    scores = np.empty(len(order))
    scores[order] = np.concatenate(list(stream_tasks(_score_rows, scorer, tasks)))
    return scores


def _score_rows(scorer: JointScorer, task: tuple[Queries, Bools]) -> Floats:
    return scorer.scores(*task)


def _calibrated(
    scorer: JointScorer,
    sample: Points,
    queries: Queries,
    present: Bools,
    counts: Floats,
    scores: Floats,
) -> tuple[Monitor, Floats]:
    """The monitor, and its scores of the fitted rows, from their joint scores."""
    density = scorer.density
    pairs, marginal_map = np.empty((0, 2), np.intp), None
    if density.n >= FEWEST_ROWS_FOR_MARGINALS and present.shape[1] >= FEWEST_COLUMNS_FOR_MARGINALS:
        pairs = related_pairs(density, sample)
        greatest = greatest_surprisal(marginals_of(density, pairs), queries, present)
        if marginal_map := _marginal_map(greatest, scores, counts):
            scores = with_marginals(scores, greatest, marginal_map)
    is_new = new_levels(density, queries, present)
    novelty = _novelty(density, is_new, scores, counts)
    scores = with_novelty(scores, is_new, novelty, JOINT_SHARE)
    distinct, which = np.unique(scores, return_inverse=True)
    tally = sums_by(which, counts)
    return Monitor(scorer, novelty, JOINT_SHARE, pairs, marginal_map, distinct, tally), scores


def _marginal_map(greatest: Floats, scores: Floats, counts: Floats) -> QuantileMap | None:
    """None if few rows have the cells of any marginal."""
    knots = quantiles(greatest, counts, MARGINAL_LEVELS)
    if not np.isfinite(knots).all():
        return None
    return matched(knots, quantiles(scores, counts, JOINT_LEVELS))


def _novelty(density: MixedDensity, is_new: Bools, scores: Floats, counts: Floats) -> Floats:
    """For each categorical column, a score about as rare as a new level in it.

    The chance of one is the share of rows whose level occurs once (Good, 1953). The columns in
    which that is no likelier add to it, or many of them together would take all the flags.
    """
    chances = counts @ is_new / [seen.sum() for seen in density.level_counts]
    shares = np.minimum((chances[:, None] >= chances) @ chances, 1)
    novelty, possible = np.full(len(chances), scores.max() + 1), chances > 0
    levels = 1 - np.maximum(shares[possible] / 2, TIE)
    novelty[possible] = quantiles(scores, counts, list(levels))
    return novelty


# Samples


def even_sample(counts: Floats, size: int) -> Ints:
    """A systematic sample of at most `size` observations. A row may come more than once."""
    ends = np.cumsum(counts)
    size = int(min(size, ends[-1]))
    return np.asarray(np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size))


def importance_sample(counts: Floats, priority: Floats, size: int) -> tuple[Ints, Floats]:
    """`size` of the rows, and their Horvitz–Thompson weights.

    A row's chance of being kept goes as its count times its priority.
    """
    merit = counts * priority
    # Rows whose chance would pass 1 are all kept, and the others share the remaining places.
    ranked = np.sort(merit)[::-1]
    factors = (size - np.arange(size)) / np.cumsum(ranked[::-1])[::-1][:size]
    chances = np.minimum(merit * factors[np.argmax(factors * ranked[:size] <= 1)], 1)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
    return kept, counts[kept] / chances[kept]


# Imputation, so that every fitted row can be a kernel's centre. A scored row is never imputed.


def imputed(x: Floats, counts: Floats, axes: Axes) -> Floats:
    """Nearest-neighbour hot deck: a missing cell gets the most typical value of similar rows."""
    missing = np.isnan(x)
    if not missing.any():
        return x
    encoded, owners = axes.one_hot(axes.place(x))
    correlations = squared_correlations(encoded[even_sample(counts, SAMPLE_ROWS)])
    known, filled = ~missing[:, owners], x.copy()
    # The columns most related to the rest go first, so their order in the table changes nothing.
    relatedness = sums_by(owners, correlations.sum(axis=1), x.shape[1]).round(DECIMALS)
    incomplete = np.flatnonzero(missing.any(axis=0))
    for column in incomplete[np.argsort(-relatedness[incomplete], kind="stable")]:
        own = owners == column
        donors = np.flatnonzero(~missing[:, column])
        donors = donors[even_sample(counts[donors], DONORS)]
        relevance = np.where(own, 0, correlations[own].max(axis=0))
        predictors = np.argsort(-relevance, kind="stable")[:MOST_PREDICTORS]
        others, values = encoded[np.ix_(donors, predictors)], encoded[np.ix_(donors, own)]
        recipients = np.flatnonzero(missing[:, column])
        for span in spans(len(recipients), ROWS_AT_ONCE):
            rows = recipients[span]
            cells = np.ix_(rows, predictors)
            near = _nearest(encoded[cells], known[cells] * relevance[predictors], others)
            chosen = _most_typical(near, values)
            filled[rows, column] = x[donors[chosen], column]
            # Later columns build on this one, so that a row's imputed values agree.
            encoded[np.ix_(rows, own)] = values[chosen]
            known[np.ix_(rows, own)] = True
    return filled


def _nearest(rows: Floats, weights: Floats, donors: Floats) -> Ints:
    # Σⱼ wⱼ (rowⱼ − donorⱼ)², less the part that is the same for every donor
    distances = np.hstack([weights, -2 * weights * rows]) @ np.hstack([donors**2, donors]).T
    count = min(NEAREST_DONORS, len(donors))
    return np.argpartition(distances, count - 1, axis=1)[:, :count]


def _most_typical(near: Ints, values: Floats) -> Ints:
    """The donor nearest to the mean of its set. A copy of an outlier would mask the original."""
    offered = values[near]
    offsets = offered - offered.mean(axis=1, keepdims=True)
    return np.asarray(near[np.arange(len(near)), np.sum(offsets**2, axis=2).argmin(axis=1)])
