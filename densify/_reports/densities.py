"""What can be asked of a fitted density, and the tables that answer it.

The command and Python each build a `DensityRequest`, and get their table from `report`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from densify import _limits
from densify._core.answers.contours import ContourGrid
from densify._core.answers.modes import Modes
from densify._core.answers.quantiles import period_start, quantile_intervals, quantiles
from densify._core.answers.regions import Region, regions
from densify._core.arrays import Floats, spans
from densify._core.densities.sphere import wrapped_longitudes
from densify._core.forecast import forecasting
from densify._data.results import Results, stacked
from densify._data.transforms import ColumnScale, Transform
from densify._errors import OptionError
from densify._feedback import notice, warn
from densify._models.densities import grids, scoring
from densify._models.densities.advice import advise_of_cdf, impossible_draws
from densify._models.densities.grids import GridAxis
from densify._models.densities.model import DensityModel, naming_group, no_mass
from densify._models.densities.scoring import DensityScorer
from densify._options.catalogue.densities import ANSWERS, DEFAULT_LEVELS
from densify._setting_names import flags_are_named, setting

MOST_COLUMNS = {"quantiles": ("one column", 1), "regions": ("one or two columns", 2)}
REPORTS_OF_ROWS = ("rows", "clusters")

ScoreRows = Callable[[DensityScorer], Iterable[Results]]  # scores the query, or the fitted rows


@dataclass(frozen=True)
class DensityRequest:
    """Which table to give. Each field is the option of that name."""

    report: str = "rows"
    levels: Sequence[float] | None = None
    at: Sequence[Sequence[float | str]] = ()
    grid: Sequence[GridAxis] | None = None
    sample: int | None = None
    loo: bool = False
    cdf: bool = False
    band: float | None = None
    lowest: int | None = None
    seed: int = 0

    def require_consistent(self, kind: str, has_query: bool, is_pictured: bool = False) -> None:
        """An error for options that cannot be used together, or with this `kind` of density.

        If the report `is_pictured`, a grid, a cdf and a band say how to draw it.
        """
        query = setting("query") if flags_are_named() else "x"
        places = [query] if has_query else []
        places += self._given("at", "grid", "sample")
        _refuse(self._given("loo"), places, "only a fitted row can be left out")
        _refuse(places, places[1:], "each says which rows to give")
        _refuse(self._given("sample"), self._given("cdf", "lowest", "band"), "draws are not scored")
        if self.levels and self.report not in DEFAULT_LEVELS:
            raise OptionError(
                f"{setting('levels')} goes with {setting('report', 'quantiles')} "
                f"or {setting('report', 'regions')}"
            )
        if self.report not in ANSWERS:
            return
        if kind != "parzen":
            raise no_mass(kind, self.report)
        unused = self._given("sample", "loo", "lowest")
        if self.report != "clusters":
            unused += [query] if has_query else self._given("at")
        if not is_pictured:
            unused += self._given("cdf")
            unused += [] if self.report == "clusters" else self._given("grid")
            unused += [] if self.report == "quantiles" else self._given("band")
        _refuse([setting("report", self.report)], unused, "that is for the densities of rows")

    def require_columns(self, names: Sequence[str], transform: Transform) -> None:
        """An error if these features cannot answer it. It needs no fit, so it can precede one."""
        wanted, most = MOST_COLUMNS.get(self.report, ("", len(names)))
        if len(names) > most:
            raise OptionError(
                f"{self.report} are given for {wanted}, not {len(names)}; "
                f"choose with {setting('columns')}"
            )
        if self.grid:
            grids.check_grid(self.grid, names, transform)
        if self.at:
            grids.given_points(self.at, names, transform)
        if self.sample:
            cells, remedy = self.sample * len(names), f"lower {setting('sample')}"
            _limits.require_at_most(_limits.GENERATED_CELLS, cells, "drawn values", remedy)
        if self.cdf and self.report == "rows":
            scoring.require_one_column(setting("cdf", True), names)

    def require_shapes(self, names: Sequence[str]) -> None:
        """An error if its table has no shapes to write as GeoJSON."""
        if self.report not in ("regions", "modes"):
            raise OptionError(
                f"GeoJSON is for {setting('report', 'regions')} or {setting('report', 'modes')}"
            )
        if len(names) != 2:
            raise OptionError(
                f"GeoJSON takes two columns, not {len(names)}; "
                f"choose them with {setting('geo')} or {setting('columns')}"
            )

    @property
    def chosen_levels(self) -> Floats:
        """The levels that were given, or else those usual for the report."""
        return np.array(self.levels or DEFAULT_LEVELS.get(self.report, ()), float)

    def _given(self, *names: str) -> list[str]:
        return [setting(name) for name in names if vars(self)[name]]


def _refuse(options: Sequence[str], others: Sequence[str], reason: str) -> None:
    if options and others:
        raise OptionError(f"{options[0]} cannot be used with {others[0]}: {reason}")


def report(model: DensityModel, request: DensityRequest, rows: ScoreRows) -> Iterable[Results]:
    """The table that was asked for, in batches. `rows` is used if the request names no points."""
    if request.report == "summary":
        return [model.summary()]
    if request.report not in REPORTS_OF_ROWS:
        return [_by_group(model, request.report, lambda g: _answer(model, g, request))]
    if request.sample:
        numbers = all(axis.unit == "number" for axis in model.transform.axes)
        return (
            model.labelled(model.coordinates(drawn, exact=numbers), group)
            for group, drawn in draws(model, request.sample, request.seed)
        )
    scorer = DensityScorer(model, clusters=True)
    if request.report == "rows":
        scorer = DensityScorer(model, request.cdf, request.lowest, request.band)
    asked = None
    if request.at:
        x = grids.given_points(request.at, model.schema.names, model.transform)
        asked, scored = x[:, 0], scoring.score_points(scorer, x)
    elif request.grid:
        axes = grids.grid_axes(model, request.grid)
        asked, scored = axes[0], scoring.score_grid(scorer, axes)
    else:
        scored = iter(rows(scorer))
    if scorer.cdf:
        advise_of_cdf(model, asked)
    return [scoring.least_likely(scored, request.lowest)] if request.lowest else scored


def features(
    model: DensityModel, request: DensityRequest
) -> tuple[Results, list[Floats | Sequence[ContourGrid]]]:
    """The table of regions or modes on two columns, and the shape of each of its rows."""
    shapes: list[Floats | Sequence[ContourGrid]] = []

    def table(group: int) -> Results:
        estimate, levels = model.estimates[group], request.chosen_levels
        if request.report == "regions":
            found = regions(estimate.transformed("regions"), levels, outlined=True)
            shapes.extend(region.outline for region in found)
            return _regions(model, levels, found)
        places = estimate.modes.places.copy()
        if model.transform.geo:
            places[:, 0] = wrapped_longitudes(places[:, 0])
        shapes.extend(places)
        return _modes(model, estimate.modes)

    return _by_group(model, request.report, table), shapes


def distinct_modes(model: DensityModel) -> Results:
    """The modes that sampling noise does not explain, each with the share of its whole cluster."""

    def table(group: int) -> Results:
        whole = _modes(model, model.estimates[group].modes.only_distinct())
        return Results(whole.names[:-1], whole.columns[:-1])

    return _by_group(model, "modes", table)


def draws(model: DensityModel, n: int, seed: int) -> Iterator[tuple[int, Floats]]:
    """n random rows from each group's density, in batches, each with its group."""
    rng, warning = np.random.default_rng(seed), None
    for group, estimate in enumerate(model.estimates):
        for batch in spans(n, scoring.ROWS_IN_A_BATCH):
            drawn = estimate.sample(batch.stop - batch.start, rng)
            is_checked = warning is None and batch.start == 0
            if is_checked and (warning := impossible_draws(model, group, drawn)):
                warn(warning)
            yield group, drawn


def quantile_values(model: DensityModel, group: int, levels: Floats) -> Floats:
    """One group's quantiles, in the data's units."""
    estimate = model.estimates[group].transformed("quantiles")
    if start := period_start(estimate):
        (name,), (axis,) = model.schema.names, model.transform.axes
        where = "where its density is lowest"
        if len(model.groups) == 1:
            where = f"{axis.text(start)}, {where}"
        notice(f"the quantiles of {name!r} are counted round its period from {where}")
    values = quantiles(estimate, levels)
    _warn_of_spill(model, "a quantile is", values.min(keepdims=True))
    return values


def _by_group(model: DensityModel, name: str, table: Callable[[int], Results]) -> Results:
    parts = []
    for group, label in enumerate(model.groups):
        with (
            naming_group(model.by, label),
            forecasting(f"finding the {name}", "fit fewer rows or columns", has_more_steps=True),
        ):
            parts.append(model.labelled(table(group), group))
    return stacked(parts)


def _answer(model: DensityModel, group: int, request: DensityRequest) -> Results:
    estimate, levels = model.estimates[group], request.chosen_levels
    if request.report == "modes":
        return _modes(model, estimate.modes)
    if request.report == "regions":
        return _regions(model, levels, regions(estimate.transformed("regions"), levels))
    (axis,) = model.transform.axes
    columns = {"level": levels, "value": axis.column(quantile_values(model, group, levels))}
    if request.band is not None:
        low, high = quantile_intervals(estimate.transformed("band"), levels, request.band)
        columns |= {"value_low": axis.column(low), "value_high": axis.column(high)}
    return Results.of(columns, exact=["level"])


def _modes(model: DensityModel, found: Modes) -> Results:
    measures = {"density": found.densities, "share": found.shares}
    return model.coordinates(found.places, exact=False).beside(
        Results.of(measures | {"distinct": found.distinct.astype(np.intp)})
    )


def _regions(model: DensityModel, levels: Floats, found: Sequence[Region]) -> Results:
    least = np.min([region.least for region in found], axis=0)
    _warn_of_spill(model, "a region reaches", least)
    parts = []
    for level, region in zip(levels, found, strict=True):
        rows = len(region.sizes)
        columns: dict[str, object] = {
            "level": np.full(rows, level),
            "density": np.full(rows, region.edge),
            "size": region.sizes,
        }
        if region.ends is not None:
            (axis,), (low, high) = model.transform.axes, region.ends.T
            columns |= {"low": axis.column(low), "high": axis.column(high)}
        parts.append(Results.of(columns, exact=["level"]))
    return stacked(parts)


def _warn_of_spill(model: DensityModel, what: str, least: Floats) -> None:
    """Kernels near 0 reach below it, which gives a price or a wait negative values."""
    if model.transform.geo or least.min() >= 0:
        return
    rows = np.min([estimate.rows.min(axis=0) for estimate in model.estimates], axis=0)
    for mass in model.point_masses or ():
        rows = np.minimum(rows, mass.value) if mass.rows else rows
    spills = (least < 0) & (rows >= 0) & [axis == ColumnScale() for axis in model.transform.axes]
    if spills.any():
        column = int(spills.argmax())
        name, bounds = model.schema.names[column], ",".join(np.where(spills, "0:", ":"))
        or_log = f" or {setting('log', name)}" if rows[column] > 0 else ""
        warn(
            f"{what} below 0, though no value of {name!r} is; "
            f"if none can be, fit with {setting('bounds', bounds)}{or_log}"
        )
