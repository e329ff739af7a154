"""The space in which neighbours and windows measure distance."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from densify._core.arrays import Floats
from densify._core.features.encoding import Encoding, encode
from densify._core.features.scaling import Scaling, distance_scaling
from densify._core.records import stored
from densify._core.sample import Sample

if TYPE_CHECKING:
    from densify._core.kernel_machine.learned_scale import LearnedScale


ROWS_PER_COLUMN_TO_WHITEN = 5


class Space(Protocol):
    """A map from rows to points."""

    @property
    def coded_levels(self) -> tuple[int, ...]:
        """How many levels each coded category has. Their codes are the last coordinates."""

    @property
    def dimensions(self) -> int:
        """How many coordinates there would be if the coded categories were indicators too."""

    def positions(self, x: Floats) -> Floats:
        """The point of each row."""


@stored("scaled-space", "encoding", "scaling")
@dataclass(frozen=True)
class ScaledSpace:
    """Numbers and indicators in chosen units, and then the codes."""

    encoding: Encoding
    scaling: Scaling

    @property
    def coded_levels(self) -> tuple[int, ...]:
        """How many levels each coded category has."""
        return tuple(len(category.levels) for category in self.encoding.coded)

    @property
    def dimensions(self) -> int:
        """How many coordinates there would be if the coded categories were indicators too."""
        rotation = self.scaling.rotation
        scaled = len(self.scaling.spread) if rotation is None else rotation.shape[1]
        return int(scaled + sum(self.coded_levels))

    def positions(self, x: Floats) -> Floats:
        """The point of each row."""
        points = self.scaling.positions(self.encoding.apply(x))
        if not self.encoding.coded:
            return points
        if not points.shape[1]:
            points = np.zeros((len(x), 1))  # Searches and sums need one coordinate at least.
        return np.column_stack([points, self.encoding.codes(x)])


@stored("learned-space", "metric")
@dataclass(frozen=True)
class LearnedSpace:
    """The kernel machine's metric, in which a column counts as much as it helps to predict."""

    metric: "LearnedScale"

    @property
    def coded_levels(self) -> tuple[int, ...]:
        """Empty, since the metric gives every category coordinates."""
        return ()

    @property
    def dimensions(self) -> int:
        """How many coordinates there are."""
        return int(self.positions(np.zeros((1, len(self.metric.column_shares)))).shape[1])

    def positions(self, x: Floats) -> Floats:
        """The point of each row."""
        return self.metric.positions(x)


def spaces_to_try(scale: str, sample: Sample) -> dict[str, Space]:
    """The space of that name, or for `auto` each that is worth a trial."""
    if scale == "learned":
        from densify._core.kernel_machine.learned_scale import learn_metric

        return {scale: LearnedSpace(learn_metric(sample))}
    encoding, x = encode(sample, drop_baselines=False, keep_codes=True)
    encoded = replace(sample, x=x)
    kinds = _automatic_kinds(encoded) if scale == "auto" else [scale]
    return {
        kind: ScaledSpace(encoding, distance_scaling(kind, encoded, encoding.indicators))
        for kind in kinds
    }


def placed(sample: Sample, space: Space) -> Sample:
    """The sample, with points in place of its rows."""
    return replace(sample, x=space.positions(sample.x))


def _automatic_kinds(encoded: Sample) -> list[str]:
    """Whitening learns from all the labels, so with few rows or groups a trial would flatter it."""
    groups, columns = encoded.scheme.groups, encoded.x.shape[1]
    independent_rows = encoded.size if groups is None else len(np.unique(groups))
    kinds = ["standard", "none"]
    if columns > 1 and independent_rows >= ROWS_PER_COLUMN_TO_WHITEN * columns:
        kinds.append("whiten")
    return kinds
