"""A fitted density, or one for each group, with the columns that it was fitted on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats
from densify._core.densities.base import Density
from densify._core.densities.sphere import SphericalDensity, bounding_corners
from densify._core.records import stored
from densify._data.groups import Grouping
from densify._data.results import Results, stacked
from densify._data.schema import Schema
from densify._data.table import Table
from densify._data.transforms import Transform
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, listed, notice
from densify._models.densities.estimate import Estimate, PointMass
from densify._setting_names import setting

MOST_GROUPS_DESCRIBED = 5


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
