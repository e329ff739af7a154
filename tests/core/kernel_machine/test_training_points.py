"""The kernel machine's points: how rows are merged, held out together, split and subsampled."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.kernel_machine import training
from densify._core.kernel_machine.machine import targets_of
from densify._core.kernel_machine.training import (
    BY_COLUMN,
    HeldOut,
    Problem,
    evenly_spaced,
    points_of,
)
from tests.core.samples import regression_sample, sample_of

NAN = np.nan


def points_with(labels, x=None, **roles):
    """By default, each row's only feature is its number."""
    x = np.arange(len(labels)) if x is None else x
    roles = {name: np.array(values) for name, values in roles.items()}
    sample = sample_of(np.c_[x], np.array(labels), **roles)
    return points_of(sample, targets_of(sample))


def by_feature(points, values):
    return values[np.argsort(points.x[:, 0], kind="stable")].tolist()


def test_equal_rows_become_one_point_with_their_total_mass_and_mean_target():
    x, y = np.c_[[0, NAN, 0, 5, NAN, 0]], np.array([1.0, 2, 4, 8, 16, 32])
    counts = np.array([1, 2, 3, 1, 1, 2])
    sample = regression_sample(x, y, weights=np.array([1, 0.5, 0.2, 1, 0.7, 0.1]), copies=counts)
    points, mass = points_of(sample, np.c_[y, -y, y]), sample.mass
    mean, alike = np.average(y, weights=mass), ([0, 2, 5], [3], [1, 4])
    assert_allclose(by_feature(points, points.mass), [mass[own].sum() for own in alike])
    targets = [np.average(y[own], weights=mass[own]) - mean for own in alike]
    assert_allclose(by_feature(points, points.targets), np.outer(targets, [1, -1, 1]))
    assert_allclose(points.target_means, [mean, -mean, mean])
    assert (points.strata, points.units, points.tuned.tolist()) == (None, None, [0, 1, 2])
    rows = points.rows
    assert_array_equal(points.x[rows.points], x[rows.positions])
    assert_allclose(
        np.c_[rows.targets[:, 0], rows.mass, rows.counts],
        np.c_[y - mean, mass, counts][rows.positions],
    )
    assert points_of(sample, np.c_[y, -y], tuned=np.array([1])).tuned.tolist() == [1]


@pytest.mark.parametrize("role", ["groups", "times"])
def test_equal_rows_stay_apart_in_different_units_and_a_single_unit_is_none(role):
    points = points_with([0, 1, 0, 1], x=[3, 3, 3, 3], **{role: [7, 7, 9, 9]})
    assert (len(points), points.in_time_order) == (2, role == "times")
    points = points_with([0, 1, 0, 1], **{role: [7, 7, 7, 7]})
    assert (points.units, points.in_time_order) == (None, False)


def test_a_point_belongs_to_the_class_of_which_it_holds_the_largest_part():
    """The first point has 2/6 of one class, and 1/2 of the other unless that row is light."""
    labels, x = [0, 0, 1, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 1, 1, 2]
    points = points_with(labels, x)
    assert by_feature(points, points.strata) == [1, 0, 1]
    points = points_with(labels, x, weights=[1, 1, 0.2, 1, 1, 1, 1, 1])
    assert by_feature(points, points.strata) == [0, 0, 1]


@pytest.mark.parametrize(("classes", "tuned"), [(2, 1), (5, 5)])
def test_the_classes_are_tuned_in_the_order_of_their_first_points(classes, tuned):
    points = points_with(np.arange(30) % classes)
    assert points.tuned.tolist() == list(dict.fromkeys(points.strata))[:tuned]


def test_much_repeated_points_count_the_observations_of_all_their_rows():
    many = training.MANY_OBSERVATIONS
    rows = {"labels": [0, 1, 0, 1], "x": [0, 0, 1, 2], "copies": [many - 1, 1, many - 1, many + 1]}
    points = points_with(**rows)
    assert sorted(points.x[points.much_repeated, 0]) == [0, 2]
    assert not len(points_with(**rows, groups=[0, 0, 1, 2]).much_repeated)


def test_folds_of_some_points_keep_the_classes_in_proportion():
    points = points_with(np.arange(90) % 3)
    among = np.flatnonzero(points.x[:, 0] >= 45)
    splits = points.splits(5, among)
    assert [np.bincount(points.strata[own.test]).tolist() for own in splits] == [[3, 3, 3]] * 5
    assert all(sorted([*own.train, *own.test]) == among.tolist() for own in splits)
    (alone,) = points.splits(2, np.array([7]))
    assert (alone.train.tolist(), alone.test.tolist()) == ([7], [7])


@pytest.mark.parametrize("role", ["groups", "times"])
def test_folds_keep_units_apart_unless_there_is_only_one(role):
    points = points_with(np.arange(60) % 2, **{role: np.arange(60) // 10})
    units = points.x[:, 0] // 10
    splits = points.splits(2)
    assert not any(np.isin(units[own.test], units[own.train]).any() for own in splits)
    is_forward = all(units[own.train].max() < units[own.test].min() for own in splits)
    assert is_forward == (role == "times")
    within_one = points.splits(2, np.flatnonzero(units == 3))
    assert [(len(own.train), len(own.test)) for own in within_one] == [(5, 5)] * 2


def test_evenly_spaced_points_reach_along_the_whole_list():
    assert evenly_spaced(np.arange(10, 20), 4).tolist() == [10, 12, 15, 17]
    assert evenly_spaced(np.arange(3), 4).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("least", "rare"), [(3, [1, 5, 9]), (20, [1, 3, 5, 7, 9, 11])])
def test_a_subsample_tops_up_a_rare_class(monkeypatch, least, rare):
    """A class may claim half of an even share: 36 / 3 / 2 = 6 points."""
    monkeypatch.setattr(training, "LEAST_CLASS_POINTS", least)
    strata = np.arange(144) // 72
    strata[[1, 3, 5, 7, 9, 11, 12]] = 2
    points, among = replace(points_with(strata), strata=strata), np.arange(144)
    assert points.subsample(among, 36).tolist() == sorted({*among[::4], *rare} - {12})
    assert_array_equal(replace(points, strata=None).subsample(among, 36), among[::4])
    assert_array_equal(points.subsample(among[:36], 36), among[:36])


@pytest.mark.parametrize(
    ("held", "lacks"),
    [((16, 4, 0), False), ((19, 1, 0), True), ((18, 2, 0), False), ((38, 12, 0), True)],
)
def test_a_part_lacks_a_class_if_it_has_far_less_than_its_due_of_at_least_one(
    monkeypatch, held, lacks
):
    monkeypatch.setattr(training, "SCARCE_SHARE", 0.25)
    points = points_with(np.repeat([0, 1, 2], [58, 40, 2]))
    part = np.concatenate([np.flatnonzero(points.strata == c)[:n] for c, n in enumerate(held)])
    assert points.lacks_a_class(part) == lacks
    assert not replace(points, strata=None).lacks_a_class(part)


def test_a_class_of_only_late_times_is_cut_into_blocks_by_itself(monkeypatch):
    monkeypatch.setattr(training, "TIME_FOLDS", 2)
    labels = np.r_[np.arange(24) % 2, [2] * 6]
    points = points_with(labels, times=np.arange(30.0))
    assert by_feature(points, points.units) == [*np.arange(24) // 10, 0, 0, 1, 1, 2, 2]
    assert by_feature(points, points.strata) == labels.tolist()
    assert_array_equal(points.units, np.sort(points.units))
    assert_array_equal(points.x[points.rows.points, 0], points.rows.positions)
    sample = regression_sample(np.c_[:30], labels * 1.0, times=np.arange(30.0))
    points = points_of(sample, targets_of(sample))
    assert by_feature(points, points.units) == [*np.arange(30) // 10]


@pytest.mark.parametrize(("share", "alone"), [(0.75, []), (0.7, [6, 7, 8])])
def test_the_points_of_a_class_that_is_confined_to_a_group_stand_alone(monkeypatch, share, alone):
    monkeypatch.setattr(training, "CONFINED_SHARE", share)
    groups = np.array([0, 0, 1, 1, 2, 2, 1, 1, 1, 0])
    points = points_with([0] * 6 + [1] * 4, groups=groups)
    units = np.array(by_feature(points, points.units))
    groups[alone] = 10 + np.arange(len(alone))
    assert_array_equal(units[:, None] == units, groups[:, None] == groups)


def test_held_out_predictions_of_residuals_include_what_was_fitted_earlier(rng):
    points = points_with(np.arange(12) % 2)
    earlier, everything = rng.normal(size=(12, 2)), np.arange(12)
    residual = Problem(BY_COLUMN, points, points.x, points.targets).less(earlier)
    assert_allclose(residual.targets, points.targets - earlier)
    basis = residual.basis(np.ones(1), everything[:11], everything[11:])
    held_out = residual.held_out(basis, residual.fit(basis, 0.5))
    alpha = np.linalg.solve(basis.matrix[:11, :11] + 0.5 * np.eye(11), residual.targets[:11])
    assert_allclose(held_out.predictions, [earlier[11] + basis.matrix[11, :11] @ alpha])


def test_held_out_parts_are_joined_in_order():
    parts = [HeldOut(np.array([n]), np.array([[n + 0.5]]), np.array([n / 4])) for n in (3, 1)]
    joined = HeldOut.joined(parts)
    found = np.c_[joined.points, joined.predictions, joined.leverage_odds]
    assert found.tolist() == [[3, 3.5, 0.75], [1, 1.5, 0.25]]


def test_a_basis_is_centred_on_the_weighted_mean():
    points = points_with([0, 1, 0], x=[1, 2, 6], copies=[1, 1, 2])
    problem = Problem(BY_COLUMN, points, points.x, points.targets)
    basis = problem.basis(np.array([4.0]), np.arange(3))
    assert_allclose(basis.centre, [15])
    assert_allclose(basis.positions * basis.bandwidth, 4 * points.x - 15)


def test_a_subsample_finds_the_last_class_even_if_its_first_choice_has_none():
    strata = np.r_[np.zeros(39, int), 1]
    points = replace(points_with(strata), strata=strata)
    assert points.subsample(np.arange(40), 10).tolist() == [*range(0, 40, 4), 39]


@pytest.mark.parametrize(
    ("share", "blocks"), [(0.2, [0] + [1] * 5 + [2] * 6), (0.3, np.r_[:12] // 4)]
)
def test_a_class_is_cut_by_itself_if_it_is_scarce_in_one_block(monkeypatch, share, blocks):
    """The first of three blocks has one of the class's 12 points: a quarter of its due."""
    monkeypatch.setattr(training, "TIME_FOLDS", 2)
    monkeypatch.setattr(training, "SCARCE_SHARE", share)
    labels = np.isin(np.arange(30), np.r_[0, 10:15, 20:26]).astype(int)
    points = points_with(labels, times=np.arange(30.0))
    assert_array_equal(np.array(by_feature(points, points.units))[labels == 1], blocks)


def test_points_that_stand_alone_join_no_real_group():
    groups = training._groups(np.array([1, 1, 0, 1, 2, 3]), strata=np.array([1, 1, 0, 0, 0, 0]))
    assert len(set(groups)) == 6
    assert_array_equal(training._groups(np.array([1, 1, 0]), strata=None), [1, 1, 0])
