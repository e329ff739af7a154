"""The quantiles, modes and regions of a fitted density, as tables."""

from collections.abc import Sequence

import numpy as np

from densify._core.answers.modes import modes
from densify._core.answers.quantiles import quantiles
from densify._core.answers.regions import Region, regions
from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import Floats
from densify._core.forecast import forecasting
from densify._data.results import Results, stacked
from densify._data.transforms import Axis
from densify._errors import OptionError
from densify._feedback import warn
from densify._models.densities.model import DensityModel, naming_group
from densify._options.catalogue.answers import DEFAULT_LEVELS
from densify._setting_names import setting

MOST_COLUMNS = {"quantiles": ("one column", 1), "regions": ("one or two columns", 2)}
FLAT_KERNELS = ("hypercube", "tophat")


def answer(model: DensityModel, name: str, levels: Sequence[float] | None = None) -> Results:
    """The report of that name, for each group in turn."""
    require_answerable(name, model.schema.names, levels)
    chosen = np.array(levels or DEFAULT_LEVELS.get(name, ()), float)
    parts, quicker = [], "fit fewer rows or columns"
    for group, estimate in enumerate(model.estimates):
        with (
            naming_group(model.by, model.groups[group]),
            forecasting(f"finding the {name}", quicker, has_more_steps=True),
        ):
            table = _TABLES[name](model, estimate.transformed("report"), chosen)
        parts.append(model.labelled(table, group))
    return stacked(parts)


def require_answerable(name: str, columns: Sequence[str], levels: Sequence[float] | None) -> None:
    """An error if this report cannot be made. It needs no fit, so it can come before one."""
    if levels and name not in DEFAULT_LEVELS:
        raise OptionError(
            f"{setting('levels')} goes with {setting('report', 'quantiles')} "
            f"or {setting('report', 'regions')}"
        )
    if name in MOST_COLUMNS:
        wanted, most = MOST_COLUMNS[name]
        if len(columns) > most:
            raise OptionError(
                f"{name} are given for {wanted}, not {len(columns)}; "
                f"choose with {setting('columns')}"
            )


def _quantiles(model: DensityModel, density: TransformedDensity, levels: Floats) -> Results:
    (axis,) = model.transform.axes
    values = quantiles(density, levels)
    _warn_of_spill(model, density, values)
    columns = {"level": levels, "value": axis.column(values)}
    return Results.of(columns, exact=["level"])


def _warn_of_spill(model: DensityModel, density: TransformedDensity, values: Floats) -> None:
    """Windows near 0 reach below it, which gives a price or a wait a negative quantile."""
    (name,), (axis,) = model.schema.names, model.transform.axes
    least = density.smooth.rows.min()
    if density.point is not None:
        least = min(least, density.point)
    if axis == Axis() and values.min() < 0 <= least:
        or_log = f" or {setting('log', name)}" if least > 0 else ""
        warn(
            f"a quantile is below 0, though no value of {name!r} is; "
            f"if none can be, fit with {setting('bounds', '0:')}{or_log}"
        )


def _modes(model: DensityModel, density: TransformedDensity, _: Floats) -> Results:
    kernel = density.smooth.window.kernel_name
    if density.columns > 1 and kernel in FLAT_KERNELS:
        raise OptionError(
            f"the {kernel} kernel gives flat steps, with no slope to climb on several columns; "
            f"for modes, fit with {setting('kernel', 'gaussian')}"
        )
    found = modes(density)
    measures = Results.of({"density": found.densities, "share": found.shares})
    return model.coordinates(found.places, exact=False).beside(measures)


def _regions(model: DensityModel, density: TransformedDensity, levels: Floats) -> Results:
    found = zip(levels, regions(density, levels), strict=True)
    return stacked([_region(model, level, region) for level, region in found])


def _region(model: DensityModel, level: float, region: Region) -> Results:
    rows = len(region.sizes)
    columns: dict[str, object] = {
        "level": np.full(rows, level),
        "density": np.full(rows, region.edge),
        "size": region.sizes,
    }
    if region.ends is not None:
        (axis,) = model.transform.axes
        columns |= {"low": axis.column(region.ends[:, 0]), "high": axis.column(region.ends[:, 1])}
    return Results.of(columns, exact=["level"])


_TABLES = {"quantiles": _quantiles, "modes": _modes, "regions": _regions}
