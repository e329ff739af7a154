"""A density model as its pictures need it: the estimate of each group, and axes that frame them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.answers.bands import Band
from densify._core.arrays import Array, Floats
from densify._core.densities.base import Distribution
from densify._data.results import Results
from densify._display.charts import framing
from densify._display.charts.axis import Axis
from densify._display.charts.shapes import Span
from densify._display.text import percent
from densify._feedback import collected_warnings, counted
from densify._models.densities.estimate import Estimate, PointMass
from densify._models.densities.model import DensityModel
from densify._models.densities.points import GridAxis, check_grid

DRAWN_REPORTS = ("quantiles", "modes", "regions")
MOST_MODES = 12


@dataclass(frozen=True)
class Group:
    """Its heights are those of the smooth part, at points in the data's units.

    Along a log axis they are per unit of the logarithm, x p(x), so that an area on the page is a
    share of the rows. With `per_unit` they are p(x) itself.
    """

    name: str
    estimate: Estimate
    per_unit: bool = False

    @cached_property
    def rows(self) -> Floats:
        """Those of the smooth part."""
        return self.estimate.rows

    @property
    def size(self) -> int:
        """The number of rows fitted."""
        return self.estimate.size

    @property
    def point_mass(self) -> PointMass | None:
        """If it holds any of this group's rows."""
        mass = self.estimate.point_mass
        return mass if mass is not None and mass.rows else None

    def heights(self, x: Floats) -> Floats:
        """The density at each point."""
        with collected_warnings(), np.errstate(over="ignore"):
            return np.exp(self.estimate.log_density(x, smooth=True) + self._log_stretch(x))

    def band(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        """The ends of a pointwise interval around `heights`."""
        low, high = Band(self.estimate.transformed("band")).at(x, level)
        stretch = np.exp(self._log_stretch(x))
        return low * stretch, high * stretch

    def draws(self, count: int) -> Floats:
        """Points drawn from the estimate. If its mass is not 1, some of its rows stand in."""
        rng, density = np.random.default_rng(0), self.estimate.density
        if isinstance(density, Distribution):
            return self.estimate.sample(count, rng)
        return rng.choice(self.rows, count, p=density.weights / density.weights.sum())

    def _log_stretch(self, x: Floats) -> Floats:
        return np.zeros(len(x)) if self.per_unit else -self.estimate.transform.log_jacobian(x)


def groups_of(model: DensityModel, per_unit: bool = False) -> list[Group]:
    """In the model's order. A model without groups has one, with no name."""
    named = zip(model.groups, model.estimates, strict=True)
    return [Group(name, estimate, per_unit) for name, estimate in named]


def axes_of(
    model: DensityModel, groups: Sequence[Group], grid: Sequence[GridAxis] | None = None
) -> list[Axis]:
    """An axis for each column. It has the ends that the grid names, or else frames the bulk."""
    names, transform = model.schema.names, model.transform
    corners = np.concatenate([group.estimate.extent() for group in groups])
    asked = check_grid(grid or [(None, None, 2)], names, transform)
    axes = []
    for column, (low, high, _) in enumerate(asked):
        whole = framing.axis_for(names[column], transform.axes[column]).spanning(corners[:, column])
        if low is not None and high is not None and low < high:
            axes.append(replace(whole, low=low, high=high))
        else:
            weighted = [(group.rows[:, column], _masses(group)) for group in groups]
            axes.append(framing.framed(whole, weighted))
    return axes


def height_label(model: DensityModel, per_unit: bool = False) -> str:
    """What the height of a curve on one column measures."""
    (axis,), (name,) = model.transform.axes, model.schema.names
    if axis.log and not per_unit:
        return f"density of log {name}"
    if axis.unit == "number":
        return "density"
    return "density per hour" if axis.unit == "clock" else "density per day"


def outside_note(axes: Sequence[Axis], groups: Sequence[Group]) -> list[str]:
    """How many of the fitted rows are out of view."""
    rows = np.concatenate([group.rows for group in groups])
    copies = np.concatenate([_copies(group) for group in groups])
    return framing.outside_note(axes, rows, copies, sum(group.size for group in groups))


def method_note(model: DensityModel) -> str:
    """How the estimate was made, with the units of its bandwidth."""
    rows = counted(sum(estimate.size for estimate in model.estimates), "row")
    if len(model.groups) > 1:
        return f"{rows}, with a {model.command} estimate for each group."
    columns = zip(model.schema.names, model.transform.axes, strict=True)
    units = [f"{name} {axis.description()}" for name, axis in columns if axis.description()]
    return f"{', '.join([rows, *units])}; {model.densities[0].description()}."


def _copies(group: Group) -> Floats:
    copies = group.estimate.density.copies
    return np.ones(len(group.rows)) if copies is None else copies


def _masses(group: Group) -> Floats:
    """Weights that compare across groups, though each group's own are only relative."""
    weights = group.estimate.density.weights
    return np.asarray(weights * (_copies(group).sum() / weights.sum()))


@dataclass(frozen=True)
class Answers:
    """A method gives nothing unless the run's report is of its kind."""

    model: DensityModel
    report: str | None
    table: Results | None

    @property
    def per_unit(self) -> bool:
        """Whether the report is about the density in the data's units, even on a log axis."""
        return self.report in ("modes", "regions")

    @property
    def title_ending(self) -> str:
        """What the picture shows besides the density."""
        return f", with its {self.report}" if self.report in DRAWN_REPORTS else ""

    @property
    def notes(self) -> list[str]:
        """How to read the marks."""
        notes = []
        if self.report == "quantiles" and self.table is not None:
            levels = ", ".join(map(percent, dict.fromkeys(self.table["level"])))
            notes.append(f"The marks are at {levels}.")
            if self.model.point_masses:
                notes.append("Any that fall on the point mass are not drawn.")
        if self.report == "modes":
            notes.append("The highest modes are marked, with the share of the rows around each.")
        if self.per_unit and self.model.transform.logged.any():
            notes.append("The density is in the data's units, not in those of the log scale.")
        return notes

    def quantiles(self, group: str) -> list[tuple[float, float]]:
        """Each level, and its value."""
        if (own := self._rows("quantiles", group)) is None:
            return []
        return list(zip(own["level"], self._places(own["value"]), strict=True))

    def modes(self, group: str) -> list[tuple[Floats, float]]:
        """Where each of the highest is, and the share of the rows that climb to it."""
        if (own := self._rows("modes", group)) is None:
            return []
        # By position, since a feature may itself be named density or share.
        features = own.columns[-2 - len(self.model.schema.names) : -2]
        places = [self._places(column.array(), number) for number, column in enumerate(features)]
        return list(zip(np.transpose(places), own["share"], strict=True))[:MOST_MODES]

    def spans(self, group: str) -> list[Span]:
        """The intervals of the regions on one column."""
        if (own := self._rows("regions", group)) is None:
            return []
        return list(map(Span, self._places(own["low"]), self._places(own["high"]), own["level"]))

    def edges(self, group: str) -> dict[float, float]:
        """For the level of each region, the density at its edge."""
        if (own := self._rows("regions", group)) is None:
            return {}
        return dict(zip(own["level"], own["density"], strict=True))

    def _rows(self, report: str, group: str) -> Results | None:
        if self.report != report or self.table is None:
            return None
        if self.model.by is None:
            return self.table
        return self.table.take(self.table.columns[0].is_in([group]))

    def _places(self, cells: Array, column: int = 0) -> Floats:
        """A report writes dates and times as ISO text."""
        if cells.dtype != object:
            return cells
        axis = replace(self.model.transform.axes[column], date_format=None)
        return np.array([axis.value(cell, "a reported time") for cell in cells])
