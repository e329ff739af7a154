"""Predictions for training rows that took no part in them, which tune and calibrate the machine."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.kernel_machine.points import Points
from densify._core.kernel_machine.ridge import HeldOut, Judged
from densify._core.tuning import brier


@dataclass(frozen=True)
class Cases:
    """Each class that each of some points holds."""

    places: Ints  # the point's place among those asked for
    labels: Ints
    mass: Floats


def cases_of(points: Points, rows: Ints) -> Cases:
    """The cases of these points, in their order."""
    places, labels = np.nonzero(points.class_mass[rows])
    return Cases(places, labels, points.class_mass[rows[places], labels])


def held_out(fit: Judged, points: Points, rows: Ints) -> HeldOut:
    """Predicts each judged point without itself, without its group, or from earlier times."""
    if points.units is None:
        return fit.leave_one_out()
    if points.in_time_order:
        return fit.from_earlier(points.units[rows])
    return fit.leave_group_out(points.units[rows])


def case_scores(points: Points, rows: Ints, others: HeldOut) -> Floats:
    """The prediction for each case when one copy of it is left out, and the point's rest stays."""
    cases = cases_of(points, rows)
    point = rows[cases.places]
    share_left_out = cases.mass / points.class_copies[point, cases.labels] / points.mass[point]
    share_kept = np.maximum(1 - share_left_out, 0)[:, None]
    kept_targets = points.targets[point] - share_left_out[:, None] * _case_targets(points, cases)
    predictions, pull = others.predictions[cases.places], others.own_pull[cases.places, None]
    return np.asarray((predictions + pull * kept_targets) / (1 + pull * share_kept))


def brier_total(points: Points, rows: Ints, scores: Floats) -> float:
    """The weighted sum of the cases' Brier scores, before any calibration."""
    cases = cases_of(points, rows)
    return float(cases.mass @ brier(scores + points.shares, cases.labels))


def _case_targets(points: Points, cases: Cases) -> Floats:
    targets = np.tile(-points.shares, (len(cases.labels), 1))
    targets[np.arange(len(targets)), cases.labels] += 1
    return targets
