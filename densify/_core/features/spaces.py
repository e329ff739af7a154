"""Feature spaces: how a row becomes the point between which knn and parzen measure distance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from densify._core.arrays import Floats, spans
from densify._core.features.encoding import Encoding, encode
from densify._core.features.scaling import Scaling, distance_scaling
from densify._core.records import stored
from densify._core.sample import RegressionSample, Rows, Sample
from densify._core.tuning import AnyRows
from densify._core.workers import map_blocks
from densify._errors import DensifyError, OptionError
from densify._setting_names import setting

if TYPE_CHECKING:
    from densify._core.kernel_machine.machine import LearnedScale

ROWS_PER_COLUMN_TO_WHITEN = 5
BLOCK_CELLS = 1 << 18


class Space(Protocol):
    """A map from rows to points."""

    @property
    def coded_levels(self) -> tuple[int, ...]:
        """How many levels each coded category has. Their codes are the last coordinates."""

    @property
    def dimensions(self) -> int:
        """How many coordinates there would be if the coded categories were indicators too."""

    @property
    def column_shares(self) -> Floats | None:
        """Each feature's share of the mean squared distance, if the metric was learned."""

    def positions(self, x: Floats) -> Floats:
        """The point of each row of `x`."""


@stored("scaled-space", "encoding", "scaling")
@dataclass(frozen=True)
class ScaledSpace:
    """Numbers and one-hot columns in chosen units, and then the codes."""

    encoding: Encoding
    scaling: Scaling

    column_shares = None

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
        """The point of each row of `x`."""
        scaled, coded = self.dimensions - sum(self.coded_levels), len(self.coded_levels)
        # Searches and sums need one number at least.
        points = np.zeros((len(x), max(scaled, min(coded, 1)) + coded))

        def place(span: slice) -> None:
            points[span, :scaled] = self.scaling.positions(self.encoding.apply(x[span]))

        _in_blocks(place, x)
        points[:, points.shape[1] - coded :] = self.encoding.codes(x)
        return points


@stored("cosine-space", "encoding")
@dataclass(frozen=True)
class CosineSpace:
    """Unscaled numbers and one-hot columns, as vectors of length 1.

    A row of zeros has no direction. It gets an axis of its own, which puts it at a cosine distance
    of 1 from every other row, and of 0 from its like.
    """

    encoding: Encoding

    coded_levels = ()
    column_shares = None

    @property
    def dimensions(self) -> int:
        """How many coordinates there are."""
        return len(self.encoding.sources) + 1

    def positions(self, x: Floats) -> Floats:
        """The point of each row of `x`."""
        points = np.empty((len(x), self.dimensions))

        def place(span: slice) -> None:
            encoded = self.encoding.apply(x[span])
            # Divided by the largest first, no square overflows, and exact multiples become equal.
            largest = np.abs(encoded).max(axis=1)
            block, is_zero = points[span], largest == 0
            np.divide(encoded, np.where(is_zero, 1, largest)[:, None], out=block[:, :-1])
            block[:, -1] = is_zero
            block /= np.sqrt(np.vecdot(block, block))[:, None]

        _in_blocks(place, x)
        return points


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
        return len(self.metric.kept)

    @property
    def column_shares(self) -> Floats:
        """Each feature's share of the mean squared distance."""
        return self.metric.column_shares

    def positions(self, x: Floats) -> Floats:
        """The point of each row of `x`."""
        return self.metric.positions(x)


def spaces_to_try(scale: str, sample: Rows, distance: str = "euclidean") -> dict[str, Space]:
    """By name, the `sample`'s space of that `scale`, or for `auto` each that is worth a trial.

    The cosine `distance` has a space of its own, which is not scaled.
    """
    if distance == "cosine":
        return {"none": _cosine_space(scale, sample)}
    if scale == "learned":
        from densify._core.kernel_machine.machine import learn_metric

        assert isinstance(sample, Sample | RegressionSample)
        return {scale: LearnedSpace(learn_metric(sample))}
    encoding, x = encode(sample, drop_baselines=False)
    encoded = replace(sample, x=x)
    # The medians. A far row would pull the mean away, and cost the other rows their digits.
    centre = np.where(encoding.indicators, np.rint(encoding.fills), encoding.fills)
    kinds = _automatic_kinds(encoded) if scale == "auto" else [scale]
    return {
        kind: ScaledSpace(encoding, distance_scaling(kind, encoded, centre, encoding.indicators))
        for kind in kinds
    }


def placed(sample: AnyRows, space: Space) -> AnyRows:
    """The `sample`, with its points in the `space` in place of its rows."""
    return replace(sample, x=space.positions(sample.x))


def _in_blocks(place: Callable[[slice], None], x: Floats) -> None:
    map_blocks(place, spans(len(x), BLOCK_CELLS // x.shape[1]), "Scaling the rows")


def _cosine_space(scale: str, sample: Rows) -> CosineSpace:
    cosine = setting("distance", "cosine")
    if scale not in ("none", "standard"):  # The second is the default, and so was not asked for.
        raise OptionError(
            f"{cosine} measures angles between unscaled rows, so leave out {setting('scale')}"
        )
    encoding, _ = encode(sample, drop_baselines=False, most_levels=math.inf, keep_constants=True)
    if len(encoding.sources) < 2:
        raise DensifyError(f"{cosine} measures angles between rows, which need two columns or more")
    return CosineSpace(encoding)


def _automatic_kinds(encoded: Rows) -> list[str]:
    """Whitening learns from all the labels, so with few rows or groups a trial would flatter it."""
    groups, columns = encoded.scheme.groups, encoded.x.shape[1]
    independent_rows = encoded.size if groups is None else len(np.unique(groups))
    kinds = ["standard", "none"]
    if columns > 1 and independent_rows >= ROWS_PER_COLUMN_TO_WHITEN * columns:
        kinds.append("whiten")
    return kinds
