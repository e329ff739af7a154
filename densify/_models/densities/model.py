"""A fitted density model: the kinds of density, the estimate of one group, and all the groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from densify._core.answers.bands import DensityBand
from densify._core.answers.modes import Modes, modes
from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import Bools, Floats, Ints, sums_of_others
from densify._core.densities.base import Density, DensitySample, Distribution, row_count
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.sphere import SphericalDensity, bounding_corners
from densify._core.forecast import forecasting
from densify._core.records import stored
from densify._core.sums.sources import NO_ROW
from densify._data.groups import Grouping
from densify._data.results import Results, stacked
from densify._data.schema import Schema
from densify._data.table import Table
from densify._data.transforms import Transform
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, listed, notice
from densify._models.registry import Registry
from densify._options.catalogue.densities import KNN_SETTINGS, PARZEN_SETTINGS
from densify._setting_names import flags_are_named, setting

_MODULES = {
    "parzen": "parzen_fitting",
    "knn-density": "knn",
}
DENSITIES: Registry[DensitySample, Density] = Registry(
    "densify._core.densities", _MODULES, [*PARZEN_SETTINGS, *KNN_SETTINGS]
)

MOST_GROUPS_DESCRIBED = 5


@stored("point-mass", "value", "share", "rows")
@dataclass(frozen=True)
class PointMass:
    """A Dirac delta at `value`, in the data's units."""

    value: float
    share: float  # of the weight; below 1
    rows: int


@dataclass(frozen=True)
class Estimate:
    """p(x) = share δ(x − value) + (1 − share) q(z) |dz/dx|, with z = transform.forward(x).

    `density` is q. Queries have no missing values. `leave_out` names, for each query, a row of q
    of which one observation is ignored, or NO_ROW.
    """

    density: Density
    transform: Transform
    point_mass: PointMass | None = None

    @property
    def rows(self) -> Floats:
        """The rows of the smooth part, in the data's units."""
        return self.transform.inverse(self.density.rows)

    @property
    def size(self) -> int:
        """How many rows were fitted, by their counts, and with those on the point mass."""
        smooth = row_count(self.density.rows, self.density.counts)
        return smooth if self.point_mass is None else smooth + self.point_mass.rows

    @property
    def smooth_share(self) -> float:
        """The mass that is not on the point mass."""
        return 1.0 if self.point_mass is None else 1 - self.point_mass.share

    def on_point_mass(self, x: Floats) -> Bools:
        """Which queries lie on it, if it holds any row."""
        if self.point_mass is None or not self.point_mass.rows:
            return np.zeros(len(x), bool)
        return self.transform.axes[0].equal(x[:, 0], self.point_mass.value)

    def log_density(self, x: Floats, leave_out: Ints | None = None, smooth: bool = False) -> Floats:
        """log p(x): ∞ on the point mass, unless only the `smooth` part is wanted."""
        return self.measures(x, leave_out, smooth)["log_density"]

    def measures(
        self, x: Floats, leave_out: Ints | None = None, smooth: bool = False
    ) -> dict[str, Floats]:
        """`log_density`, and whatever else the kind of density says of each query."""
        if self.point_mass is None and not self.transform.logged.any():
            return self.density.measures(self.transform.forward(x), leave_out)
        reached = self.transform.reaches(x)
        # A query that has no logarithm is scored at a row in its place, and then overwritten.
        inside = np.where(reached[:, None], x, self.transform.inverse(self.density.rows[:1]))
        found = self.density.measures(self.transform.forward(inside), leave_out)
        log_density = found["log_density"] + self.log_factors(inside, leave_out)
        found = {name: np.where(reached, values, np.nan) for name, values in found.items()}
        found["log_density"] = np.where(reached, log_density, -np.inf)
        if not smooth:
            found["log_density"][self._on_delta(x, leave_out)] = np.inf
        return found

    def log_factors(self, x: Floats, leave_out: Ints | None = None) -> Floats:
        """log p(x) − log q(z), for queries that the transform reaches."""
        shares: Floats | float = self.smooth_share
        if leave_out is not None and self.point_mass is not None:
            shares = self._smooth_shares_without(self.point_mass, x, leave_out)
        return np.asarray(self.transform.log_jacobian(x) + np.log(shares))

    def lowest(
        self, x: Floats, count: int, leave_out: Ints | None = None, smooth: bool = False
    ) -> Ints:
        """The positions of a few queries, among which are the `count` least likely."""
        on_delta = np.zeros(len(x), bool) if smooth else self._on_delta(x, leave_out)
        impossible = ~self.transform.reaches(x) & ~on_delta
        found = [np.flatnonzero(impossible)[:count], np.flatnonzero(on_delta)[:count]]
        others = np.flatnonzero(~impossible & ~on_delta)
        if len(others):
            if len(others) < len(x):
                x, leave_out = x[others], None if leave_out is None else leave_out[others]
            offsets = self.log_factors(x, leave_out)
            positions, _ = self.density.lowest(self.transform.forward(x), count, leave_out, offsets)
            found.append(others[positions])
        return np.concatenate(found)

    def cdf(self, x: Floats, smooth: bool = False) -> Floats:
        """The mass at or below each query of one column. Round a period it is counted from 0."""
        return self.transformed("cdf").cdf(x, smooth)

    def cdf_band(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        """The ends of a pointwise confidence interval for `cdf`."""
        return self.band.cdf_at(x, level)

    def clusters(self, x: Floats) -> Floats:
        """The number of the distinct mode that each query climbs to; NaN outside the bounds."""
        estimate, numbers = self.transformed("clusters"), np.full(len(x), np.nan)
        z, on_point = estimate.forward(x), self.on_point_mass(x)
        climbs = self.transform.reaches(x) & estimate.smooth.domain.holds(z) & ~on_point
        if climbs.any():
            numbers[climbs] = self.modes.clusters_at(z[climbs])
        numbers[on_point] = 1
        return numbers

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """n random rows."""
        drawn = self.transform.inverse(self.distribution("sample").sample(n, rng))
        if self.point_mass is not None:
            drawn[rng.random(n) < self.point_mass.share] = self.point_mass.value
        return drawn

    def extent(self) -> tuple[Floats, Floats]:
        """The corners of a box that holds nearly all of the smooth part, in the data's units."""
        low, high = self.transform.inverse(np.array(self.density.extent()))
        return low, high

    def distribution(self, purpose: str) -> Distribution:
        """q, which must have mass 1 to give what `purpose` names."""
        if not isinstance(self.density, Distribution):
            raise no_mass(self.density.name, purpose)
        return self.density

    def transformed(self, purpose: str) -> TransformedDensity:
        """The form from which quantiles, modes, regions and bands are worked out."""
        smooth, mass = self.density, self.point_mass
        if not isinstance(smooth, ParzenDensity):
            raise no_mass(smooth.name, purpose)
        if mass is None or not mass.rows:
            return TransformedDensity(smooth, self.transform.logged)
        return TransformedDensity(smooth, self.transform.logged, mass.value, mass.share, mass.rows)

    @cached_property
    def band(self) -> DensityBand:
        """Pointwise intervals. It keeps its sums from one batch to the next."""
        return DensityBand(self.transformed("band"))

    @cached_property
    def modes(self) -> Modes:
        """Every local maximum, with the clusters of the distinct ones."""
        estimate = self.transformed("modes")
        kernel = estimate.smooth.window
        if estimate.columns > 1 and kernel.kernel.is_flat:
            raise OptionError(
                f"the {kernel.kernel_name} kernel gives flat steps, with no slope to climb on "
                f"several columns; for modes, fit with {setting('kernel', 'gaussian')}"
            )
        with forecasting("finding the modes", "fit fewer rows or columns", has_more_steps=True):
            return modes(estimate)

    def _on_delta(self, x: Floats, leave_out: Ints | None) -> Bools:
        if leave_out is not None and self.point_mass is not None and self.point_mass.rows == 1:
            return np.zeros(len(x), bool)  # Without its only row, there is no point mass.
        return self.on_point_mass(x)

    def _smooth_shares_without(self, point_mass: PointMass, x: Floats, leave_out: Ints) -> Floats:
        weights, counts = self.density.weights, self.density.counts
        others = sums_of_others(np.zeros(len(weights), np.intp), weights)
        if counts is not None:
            others = others + weights * (counts - 1) / counts
        on_point = weights.sum() * point_mass.share / self.smooth_share
        shares = np.where(
            leave_out == NO_ROW, self.smooth_share, (others / (others + on_point))[leave_out]
        )
        if point_mass.rows == 1:
            shares[self.on_point_mass(x)] = 1
        return shares


def no_mass(name: str, purpose: str) -> OptionError:
    """The refusal of something that only a density of mass 1 can give."""
    instead = "densify parzen" if flags_are_named() else "fit_parzen"
    return OptionError(f"{name} does not integrate to 1, so it gives no {purpose}; use {instead}")


@stored("density-model", "schema", "densities", "transform", "point_masses", "fills", "grouping")
@dataclass(frozen=True)
class DensityModel:
    """`densities` work on transformed rows, and `estimates` on the data's units."""

    schema: Schema
    densities: tuple[Density, ...]
    transform: Transform
    point_masses: tuple[PointMass, ...] | None = None
    fills: Floats | None = None  # the medians, where missing values are imputed
    grouping: Grouping = field(default_factory=Grouping)

    @property
    def by(self) -> str | None:
        """The columns that name the groups, as the user would type them, if there are any."""
        return self.grouping.title if self.grouping.columns else None

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """Each group's name. Without groups there is one, with an empty name."""
        return self.grouping.names

    @property
    def command(self) -> str:
        """The command that fits and loads it."""
        return self.densities[0].name

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """One for each group."""
        masses = self.point_masses or [None] * len(self.densities)
        parts = zip(self.densities, masses, strict=True)
        return tuple(Estimate(density, self.transform, mass) for density, mass in parts)

    def matrix(self, table: Table) -> Floats:
        """The features of a table in the data's units, with NaN where one is missing."""
        return self.transform.matrix(self.schema, table)

    def filled(self, x: Floats) -> Floats:
        """With its missing values imputed, if that is what this model does."""
        return x if self.fills is None else np.where(np.isnan(x), self.fills, x)

    def log_density(self, x: Floats) -> Floats:
        """log p(x) under a model that has no groups."""
        (estimate,) = self.estimates
        return estimate.log_density(self.filled(x))

    def coordinates(self, x: Floats, exact: bool = True) -> Results:
        """Points as columns of a result."""
        return self.transform.coordinates(self.schema.names, x, exact)

    def extent(self) -> tuple[Floats, Floats]:
        """The corners of a box that holds nearly all the mass of every group, as values of z."""
        globes = [own for own in self.densities if isinstance(own, SphericalDensity)]
        if globes:
            rows = np.vstack([own.rows for own in globes])
            return bounding_corners(rows, np.concatenate([own.radii for own in globes]))
        corners = np.concatenate([density.extent() for density in self.densities])
        return corners.min(axis=0), corners.max(axis=0)

    def labelled(self, table: Results, group: int) -> Results:
        """With the columns that name the group first, if there are groups."""
        if self.by is None:
            return table
        return self._labels.take(np.full(len(table), group)).beside(table)

    @cached_property
    def _labels(self) -> Results:
        return self.grouping.labels(np.arange(len(self.grouping)))

    def summary(self) -> Results:
        """What was fitted: one row for each column of each group."""
        parts, names = [], self.schema.names
        for group, estimate in enumerate(self.estimates):
            chosen = {"n": estimate.size} | estimate.density.summary()
            if estimate.point_mass is not None:
                value = self.transform.axes[0].column(np.array([estimate.point_mass.value]), True)
                chosen |= {"point_mass": value, "share": estimate.point_mass.share}
            columns = {
                name: [value] * len(names) if np.isscalar(value) else value
                for name, value in chosen.items()
            }
            parts.append(self.labelled(Results.of({"column": names} | columns), group))
        return stacked(parts)

    def described(self, group: int) -> str:
        """One group's estimate, in a few words."""
        estimate = self.estimates[group]
        words = f"{counted(estimate.size, 'row')}, {estimate.density.description()}"
        if estimate.point_mass is None:
            return words
        value = self.transform.axes[0].text(estimate.point_mass.value)
        return f"{words}, point mass of {estimate.point_mass.share:.1%} at {value}"


def describe(model: DensityModel) -> None:
    """Tells the user what was fitted."""
    notice(f"{model.command} on {listed(model.schema.names)}")
    for name, axis in zip(model.schema.names, model.transform.axes, strict=True):
        style = model.schema.dates.get(name)
        zone = ", and given in UTC" if style and style.is_shifted else ""
        if axis.description():
            notice(f"{name!r} is measured {axis.description()}{zone}")
    if model.transform.geo:
        notice("on the globe: densities are per km², and areas in km²")
    if len(model.groups) > MOST_GROUPS_DESCRIBED:
        notice(_many_groups(model))
        return
    for group, name in enumerate(model.groups):
        notice(model.described(group) if model.by is None else f"{name}: {model.described(group)}")


def _many_groups(model: DensityModel) -> str:
    sizes = [estimate.size for estimate in model.estimates]
    rows = f"{min(sizes):,} to " if min(sizes) < max(sizes) else ""
    return (
        f"{len(sizes):,} groups by {model.by!r}, of {rows}{counted(max(sizes), 'row')}; "
        f"{setting('report', 'summary')} shows the fit of each"
    )


@contextmanager
def naming_group(by: str | None, group: str) -> Iterator[None]:
    """Within this, an error in the data names its group."""
    try:
        yield
    except DensifyError as error:
        if by is None or isinstance(error, OptionError):
            raise
        raise type(error)(f"{by} {group!r}: {error}") from None
