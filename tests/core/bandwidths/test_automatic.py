"""Each step of the `auto` bandwidth of one column, as the methods page states it."""

import numpy as np
import pytest
from scipy import optimize, stats

from densify._core.bandwidths.automatic import (
    ColumnTies,
    Heaps,
    automatic,
    ends_in_a_jump,
    smoothing_heaps_away,
    without_spurious_modes,
)
from densify._core.bandwidths.preparation import WHOLE_LINE, Interval, scales, search_range
from densify._core.bandwidths.univariate import PairDistances
from tests.core.bandwidths.plain import PlainPairs, kish, normal_scores, table_of

EVEN = (np.arange(60) + 0.5) / 60


def auto(table, interval=WHOLE_LINE):
    return automatic(ColumnTies.of(table), interval)


def silverman(table):
    return 0.9 * table.spread() * table.size**-0.2


def searched(table, floor=0):
    return search_range(*scales(table.values, table.spread()), floor, table.size**-0.2)


def binned_normal(rows, step, heap_every=1, heap_height=1):
    """The expected counts at each step, with some multiplied."""
    steps = np.arange(-round(4 / step), round(4 / step) + 1)
    heights = np.where(steps % heap_every == 0, heap_height, 1)
    counts = np.rint(rows * step * stats.norm.pdf(step * steps) * heights).astype(int)
    return table_of(step * steps[counts > 0], counts=counts[counts > 0])


@pytest.mark.parametrize(
    ("counts", "kept"),
    [
        ([900, 2, 3, 0, 20, 0, 4, 0, 500], [20, 2, 3, 20, 4, 20]),
        ([1, 900, 30, 0, 5, 0, 40, 500, 1], [1, 61, 30, 5, 40, 81, 1]),
        ([900, 0, 800, 0, 700, 1], [700, 700, 700, 1]),
        ([900, 4], [9, 4]),
    ],
)
def test_two_point_masses_are_cut_to_the_third_or_to_twice_a_neighbour(counts, kept):
    table = table_of(np.arange(len(counts)).repeat(counts) / 4)
    assert Heaps(table, 0.25).without_point_masses().table.counts.tolist() == kept
    ties = ColumnTies.of(table)
    assert ties.table.counts.tolist() == kept
    assert ties.has_point_mass
    assert ties.floor == pytest.approx(1 / 6)


def test_the_dispersion_of_weighted_rows_between_unequal_ends(rng):
    steps = np.r_[0, 1, 1, rng.integers(0, 40, 60), 38, 39, 39, 39]
    weights = rng.uniform(1, 5, len(steps))
    expected = np.sum(np.diff(np.bincount(steps, weights), 2) ** 2) / 6 / (weights @ weights)
    assert Heaps(table_of(7 + 0.1 * steps, weights), 0.1).dispersion == pytest.approx(expected)


@pytest.mark.parametrize(("high", "present"), [(113, False), (114, True)])
def test_heaps_are_present_beyond_two_standard_errors(high, present):
    counts = np.resize([100, high], 400)
    dispersion = 398 * (2 * (high - 100)) ** 2 / 6 / counts.sum()
    assert (dispersion > 1 + 2 * 2 / np.sqrt(kish(counts))) == present
    ties = ColumnTies.of(table_of(np.arange(400), counts=counts))
    assert (ties.heaps is not None, ties.has_point_mass) == (present, False)


def test_a_few_ties_are_not_examined_and_repeats_of_unrounded_rows_set_no_floor(rng):
    few = ColumnTies.of(table_of(np.r_[np.arange(200), 7, 7]))
    assert (few.floor, few.heaps, few.has_point_mass) == (0, None, False)
    assert ColumnTies.of(table_of(np.r_[np.arange(200), 7, 7, 7])).floor == pytest.approx(2 / 3)
    repeated = ColumnTies.of(table_of(rng.normal(size=200).repeat(5)))
    assert (repeated.floor, repeated.has_point_mass) == (0, False)
    assert repeated.heaps.dispersion == pytest.approx(5, rel=0.03)


@pytest.mark.parametrize(
    ("heaps", "expected"),
    [
        ({10: 50, 17: 50, 24: 50}, 7),
        ({10: 100, 13: 49, 30: 100}, 20),
        ({10: 100, 13: 51, 30: 90}, 3),
        ({5: 30, 8: 30, 11: 30, 14: 30, 25: 70, 36: 65}, 11),  # The tall ones count for more.
        ({5: 60, 8: 60, 11: 60, 14: 60, 25: 70, 36: 65}, 3),
        ({10: 200, 11: 200, 12: 200, 13: 200, 14: 200, 22: 160, 31: 160}, 8),  # a plateau is none
        ({10: 50}, np.inf),
        ({}, 0),
    ],
)
def test_the_spacing_is_from_a_heap_to_the_nearest_value_half_as_tall(heaps, expected):
    counts = np.full(40, 2)
    counts[list(heaps)] = list(heaps.values())
    assert Heaps(table_of(np.arange(40) / 4, counts=counts), 0.25).spacing() == expected / 4


@pytest.mark.parametrize(("floor", "noise"), [(0.1, 1), (3, 3 / np.log(2)), (9, 10)])
def test_detail_beyond_the_cut_counts_as_error(floor, noise):
    """The power falls below twice the dispersion at 8, and on until 11. Later peaks are heaps."""
    power = np.r_[90, 80, 70, 60, 15, 40, 30, 22, 19, 15, 12, np.full(190, float(floor))]
    power[[13, 14, 40, 80]] = 11, 11, 300, 300
    frequencies = np.linspace(0, 40, len(power))
    signal = np.r_[power[:11] - noise, np.zeros(190)]

    def error(h):
        gain = np.exp(-((frequencies * h) ** 2) / 2)
        return np.sum(gain**2 * power - 2 * gain * signal)

    best = optimize.minimize_scalar(error, bounds=(0.1, 2)).x
    pairs = PairDistances(np.pi / 40, np.zeros(1), np.sqrt(power / 50), 1, 50)
    assert smoothing_heaps_away(pairs, 10, 0.8 * best, 1.3 * best) == pytest.approx(best, rel=4e-3)


@pytest.mark.parametrize("interval", [WHOLE_LINE, Interval(-3), Interval(-3, 70, wraps=True)])
@pytest.mark.parametrize(
    ("counts", "dispersion", "is_widened"),
    [
        ([4] * 5, 1, False),
        ([4] * 6, 1, True),
        ([5] * 6, 1, False),
        ([13] * 6, 3, True),
        ([14] * 6, 3, False),
        ([4, 4, 70, 4, 4, 4, 4], 1, True),
        ([4, 4, 90, 4, 4, 4, 4], 1, False),  # Under a twentieth of the highest, they are not seen.
        ([4, 9, 4, 4, 9, 4, 4], 1, False),
    ],
)
def test_more_than_five_false_peaks_widen_the_bandwidth(counts, dispersion, is_widened, interval):
    """A lone heap stands out by five standard errors if it has 25 D / 4√2 = 4.42 D rows."""
    table = table_of(10 * np.arange(len(counts)), counts=counts)
    pairs = PairDistances.of(table, 0.05, 0.6, interval)
    assert without_spurious_modes(pairs, 0.5, 0.6, dispersion) == (0.6 if is_widened else 0.5)


def test_the_widening_ends_when_the_false_peaks_have_merged():
    """Six pairs of heaps of 4 rows become six true peaks once the dip in each is slight."""
    table = table_of(np.add.outer(20 * np.arange(6), [0, 1]).ravel(), counts=[4] * 12)

    def dip(h):
        heights = stats.norm.pdf(np.linspace(0, 0.5, 200)[:, None], [0, 1], h).sum(axis=1)
        return 1 - heights[-1] / heights.max()

    slight = optimize.brentq(lambda h: dip(h) - 1 / 20, 0.3, 0.5)
    got = without_spurious_modes(PairDistances.of(table, 0.02, 1), 0.1, 1, 1)
    assert 0.97 * slight < got < 1.15 * slight


@pytest.mark.parametrize("sign", [1, -1])
def test_a_jump_is_a_crowded_end_by_weight(sign):
    x = sign * normal_scores(100)
    assert not ends_in_a_jump(table_of(x))
    assert ends_in_a_jump(table_of(x[50:]))
    assert not ends_in_a_jump(table_of(x[10:]))
    assert not ends_in_a_jump(table_of(sign * EVEN, stats.norm.pdf(EVEN, 0.5, 0.2)))
    assert ends_in_a_jump(table_of(sign * EVEN, stats.norm.pdf(EVEN, 0.9, 0.3)))


def test_few_rows_get_silvermans_rule_above_the_floor():
    table = table_of(np.arange(9), np.arange(1.0, 10))  # as good as 7.1 rows
    assert auto(table) == pytest.approx(silverman(table))
    assert auto(table_of([0, 3], counts=[3, 3])) == pytest.approx(2)


@pytest.mark.parametrize(
    ("interval", "images"),
    [(WHOLE_LINE, lambda x: [x]), (Interval(-np.inf, 3), lambda x: [x, 6 - x])],
)
def test_without_heaps_it_is_the_blend(interval, images, rng):
    x = np.r_[normal_scores(40), 1 + 0.2 * normal_scores(20)]
    weights = rng.uniform(1, 3, 60)
    table, plain = table_of(x, weights), PlainPairs(x, weights, images(x))
    expected = plain.blend(plain.sheather_jones(table.spread()), *searched(table))
    assert auto(table, interval) == pytest.approx(expected, rel=1e-3)


def test_at_a_jump_it_is_at_least_sheather_jones_and_a_third_of_silverman():
    x = stats.gamma(0.6).ppf(EVEN)
    plug_in = PlainPairs(x, np.ones(60)).sheather_jones(table_of(x).spread())
    assert auto(table_of(x)) == pytest.approx(plug_in, rel=1e-3)
    pole = table_of(EVEN**6)
    assert auto(pole) == pytest.approx(silverman(pole) / 3)


def test_a_circle_has_no_end_to_jump_at():
    x = stats.gamma(0.6).ppf(EVEN)
    table, plain = table_of(x), PlainPairs(x, np.ones(60), [x - 5, x, x + 5])
    expected = plain.blend(plain.sheather_jones(table.spread()), *searched(table))
    assert auto(table, Interval(0, 5, wraps=True)) == pytest.approx(expected, rel=1e-3)


def test_with_heaps_it_is_above_sheather_jones_and_below_silverman_or_their_spacing(rng):
    fine = binned_normal(150, 0.1, heap_every=2, heap_height=4)
    rows = fine.values.repeat(fine.counts.astype(int))
    plug_in = PlainPairs(rows, np.ones(len(rows))).sheather_jones(fine.spread(), least=0.1)
    assert auto(fine) == pytest.approx(plug_in, rel=5e-3)
    repeated = table_of(rng.normal(size=80), counts=rng.integers(11, 20, 80))
    assert auto(repeated) == pytest.approx(silverman(repeated))


def test_coarse_heaps_get_the_least_squared_error():
    table = binned_normal(3000, 0.01, heap_every=50, heap_height=51)
    ties = ColumnTies.of(table)
    least, most = searched(ties.table, ties.floor)
    pairs = PairDistances.of(ties.table, least, most)
    expected = smoothing_heaps_away(pairs, ties.heaps.dispersion, least, most)
    assert silverman(table) < expected < 0.5 * 2 / 3
    assert auto(table) == pytest.approx(expected, rel=1e-6)


def test_the_search_starts_where_the_ripple_of_rounding_is_below_one_over_n():
    """Its square is exp(−4π²h²/step²), so there h = step √(log n / 2) / π."""
    table = binned_normal(100_000, 0.1)
    unseen, most = 0.1 * np.sqrt(np.log(table.size) / 2) / np.pi, searched(table)[1]
    plain = PlainPairs(table.values, table.weights, rows=table.size)
    expected = plain.blend(plain.sheather_jones(table.spread(), least=0.08), unseen, most)
    assert auto(table) == pytest.approx(expected, rel=5e-3)
