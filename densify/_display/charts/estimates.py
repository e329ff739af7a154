"""A density model as its charts need it: each group's estimate, and the answers to mark on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Bools, Floats
from densify._core.densities.base import Density, Distribution
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.sphere import SphericalDensity
from densify._data.results import Results
from densify._display.charts import framing
from densify._display.charts.axis import Axis, number_text
from densify._display.charts.projections import Frame
from densify._display.charts.shapes import Span, settings_text
from densify._display.text import percent
from densify._feedback import collected_warnings, counted
from densify._models.densities.grids import GridAxis, check_grid
from densify._models.densities.model import DENSITIES, DensityModel, Estimate, PointMass
from densify._options.settings import make_spec

DRAWN_REPORTS = ("quantiles", "modes", "regions", "clusters")
MOST_MODES = 12


@dataclass(frozen=True)
class Group:
    """Its heights are those of the smooth part, at points in the data's units.

    Along a log axis they are per unit of the logarithm, x p(x), so that an area on the page is a
    share of the rows. With `per_unit` they are p(x) itself.
    """

    name: str
    number: int  # in the model's order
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

    @property
    def counts(self) -> Floats:
        """How many observations each row stands for."""
        counts = self.estimate.density.counts
        return np.ones(len(self.rows)) if counts is None else counts

    @property
    def masses(self) -> Floats:
        """Weights that compare across groups, though each group's own are only relative."""
        weights = self.estimate.density.weights
        return np.asarray(weights * (self.counts.sum() / weights.sum()))

    def heights(self, x: Floats) -> Floats:
        """The density at each point."""
        with collected_warnings(), np.errstate(over="ignore"):
            return np.exp(self.estimate.log_density(x, smooth=True) + self._log_stretch(x))

    def band(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        """The ends of a pointwise interval around `heights`."""
        low, high = self.estimate.band.at(x, level)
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
    return [Group(name, number, own, per_unit) for number, (name, own) in enumerate(named)]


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
            weighted = [(group.rows[:, column], group.masses) for group in groups]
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


def outside_note(frame: Frame, groups: Sequence[Group]) -> list[str]:
    """How many of the fitted rows are out of view."""
    rows = frame.forward(np.concatenate([group.rows for group in groups]))
    counts = np.concatenate([group.counts for group in groups])
    return framing.outside_note(frame.axes, rows, counts, sum(group.size for group in groups))


def title_of(model: DensityModel, quantity: str, ending: str = "") -> str:
    """Such as `Density of x by g (k = 15)`, with the chosen settings that all groups share."""
    first, *others = (_chosen_settings(density) for density in model.densities)
    shared = {
        key: value for key, value in first.items() if all(o.get(key) == value for o in others)
    }
    by = "" if model.by is None else f" by {model.by}"
    return f"{quantity} of {' and '.join(model.schema.names)}{by}{settings_text(shared)}{ending}"


def _chosen_settings(density: Density) -> dict[str, object]:
    """Those that are not at their defaults. The k of a nearest-neighbour estimate always counts."""
    settings = density.summary()
    if isinstance(density, ParzenDensity):
        settings = {"kernel": density.window.kernel_name, "bandwidth": density.rule}
        widths = density.window.bandwidth.tolist()
        if density.rule in ("given", "alpha"):
            settings["bandwidth"] = widths if len(set(widths)) > 1 else widths[0]
            if isinstance(density, SphericalDensity):
                settings["bandwidth"] = f"{number_text(density.bandwidth)} km"
        if density.window.tilt is not None:
            settings["covariance"] = "full"
        if density.bounds is not None:
            settings["bounded"] = True
        if density.stretch is not None:
            settings["adaptive"] = True
    defaults = make_spec(DENSITIES, density.name).settings
    return {key: value for key, value in settings.items() if value != defaults.get(key)}


def method_note(model: DensityModel) -> str:
    """How the estimate was made, with the units of its bandwidth."""
    rows = counted(sum(estimate.size for estimate in model.estimates), "row")
    if len(model.groups) > 1:
        return f"{rows}, with a {model.command} estimate for each group."
    columns = zip(model.schema.names, model.transform.axes, strict=True)
    units = [f"{name} {axis.description()}" for name, axis in columns if axis.description()]
    return f"{', '.join([rows, *units])}; {model.densities[0].description()}."


@dataclass(frozen=True)
class Answers:
    """The quantiles, modes, regions or clusters to mark. Each is empty unless it is the report."""

    model: DensityModel
    report: str | None
    table: Results | None

    @property
    def per_unit(self) -> bool:
        """Whether the report is about the density in the data's units, even on a log axis."""
        return self.report in ("modes", "regions", "clusters")

    @property
    def title_ending(self) -> str:
        """What the picture shows besides the density."""
        return f", with its {self.report}" if self.report in DRAWN_REPORTS else ""

    def notes(self, groups: Sequence[Group]) -> list[str]:
        """How to read the marks on these groups."""
        notes = []
        if self.report == "quantiles" and self.table is not None:
            levels = ", ".join(map(percent, dict.fromkeys(self.table["level"])))
            notes.append(f"The marks are at {levels}.")
            if self.model.point_masses:
                notes.append("Any that fall on the point mass are not drawn.")
        if self.report in ("modes", "clusters"):
            notes += _mode_notes([group.estimate.modes.distinct for group in groups])
        if self.per_unit and self.model.transform.logged.any():
            notes.append("The density is in the data's units, not in those of the log scale.")
        return notes

    def quantiles(self, group: Group) -> list[tuple[float, float]]:
        """Each level, and its value."""
        if (own := self._rows("quantiles", group)) is None:
            return []
        return list(zip(own["level"], self._places(own["value"]), strict=True))

    def modes(self, group: Group) -> list[tuple[Floats, float, int]]:
        """The highest distinct modes: where each is, its share of the rows, and its cluster."""
        if self.report not in ("modes", "clusters"):
            return []
        modes = group.estimate.modes.only_distinct()
        return list(zip(modes.places, modes.shares, modes.clusters, strict=True))[:MOST_MODES]

    def spans(self, group: Group) -> list[Span]:
        """The intervals of the regions on one column."""
        if (own := self._rows("regions", group)) is None:
            return []
        return list(map(Span, self._places(own["low"]), self._places(own["high"]), own["level"]))

    def edges(self, group: Group) -> dict[float, float]:
        """For the level of each region, the density at its edge."""
        if (own := self._rows("regions", group)) is None:
            return {}
        return dict(zip(own["level"], own["density"], strict=True))

    def _rows(self, report: str, group: Group) -> Results | None:
        if self.report != report or self.table is None:
            return None
        if self.model.by is None:
            return self.table
        labels = self.model.grouping.labels(np.array([group.number])).columns
        leading = zip(self.table.columns, labels, strict=False)
        return self.table.take(np.all([own.is_in(label.texts()) for own, label in leading], axis=0))

    def _places(self, cells: Array) -> Floats:
        """A report writes dates and times as ISO text."""
        if cells.dtype != object:
            return cells
        axis = replace(self.model.transform.axes[0], date_format=None)
        return np.array([axis.value(cell, "a reported time") for cell in cells])


def _mode_notes(distinct: Sequence[Bools]) -> list[str]:
    """`distinct` says for each group which of its modes are."""
    notes = ["Each distinct mode is marked, with the share of the rows that climb to it."]
    if lower := sum(max(int(own.sum()) - MOST_MODES, 0) for own in distinct):
        notes.append(f"Not marked, for want of room: {counted(lower, 'lower distinct mode')}.")
    if others := sum(int(np.sum(~own)) for own in distinct):
        notes.append(f"Not marked: {counted(others, 'other mode')} that sampling noise explains.")
    return notes
