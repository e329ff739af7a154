"""Categories with too many levels for an indicator each. Their class shares become columns."""

from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints, sums_by
from densify._core.kernel_machine.features import MOST_INDICATORS
from densify._core.kernel_machine.points import Points
from densify._core.records import stored
from densify._core.sample import Feature

FOLDS = 5
MOST_CLASSES = 8
PRIOR_ROWS = 10.0  # A level with so many rows is trusted halfway.


@stored("level-shares", "source", "table")
@dataclass(frozen=True)
class LevelShares:
    """For each level of a category, how far its class shares are from those of all rows."""

    source: int
    table: Floats  # one row per level, then one for a gap

    def of(self, x: Floats) -> Floats:
        """The table's row for each row of x. A level that was never seen gets zeros."""
        codes = _codes(x[:, self.source], len(self.table))
        return np.where(codes[:, None] >= 0, self.table[np.maximum(codes, 0)], 0)


def with_level_shares(
    points: Points, features: tuple[Feature, ...]
) -> tuple[Points, tuple[LevelShares, ...]]:
    """Appends the columns. A point's own are counted from other folds, so they hide its label."""
    wide = {
        source: len(feature.levels) + 1
        for source, feature in enumerate(features)
        if feature.levels and len(np.unique(points.x[:, source])) > MOST_INDICATORS
    }
    if not wide:
        return points, ()
    splits = points.splits(FOLDS)
    everything = np.arange(len(points))
    tables = tuple(_counted(points, everything, source, size) for source, size in wide.items())
    columns = [points.x]
    for whole in tables:
        held_out = np.zeros((len(points), whole.table.shape[1]))
        for split in splits:
            part = _counted(points, split.train, whole.source, len(whole.table))
            held_out[split.test] = part.of(points.x[split.test])
        columns.append(held_out)
    return replace(points, x=np.hstack(columns)), tables


def _counted(points: Points, rows: Ints, source: int, levels: int) -> LevelShares:
    by_size = points.class_order[np.argsort(-points.shares[points.class_order], kind="stable")]
    classes = by_size[:1] if len(by_size) == 2 else by_size[:MOST_CLASSES]
    codes, mass = _codes(points.x[rows, source], levels), points.mass[rows]
    sums = [sums_by(codes, mass * points.targets[rows, c], levels) for c in classes]
    sizes = sums_by(codes, mass, levels) + PRIOR_ROWS
    return LevelShares(source, np.column_stack(sums) / sizes[:, None])


def _codes(column: Floats, levels: int) -> Ints:
    return np.nan_to_num(column, nan=levels - 1).astype(np.intp)
