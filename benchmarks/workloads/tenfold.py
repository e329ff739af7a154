"""Whole commands on the mixed table, beside themselves on a tenth of the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.workloads.base import (
    MILLION,
    MOST_MEGABYTES,
    TENTH,
    Row,
    Workload,
    command,
    read_csv,
    scaled,
)
from benchmarks.workloads.flights import DESTINATIONS, ROWS, flights, shift_days
from benchmarks.workloads.races import drift_error

CHECKED = 40
EARTH_KM = 6371.0088


def beside_a_tenth(
    arguments: str, tables: dict[str, Any], error: Callable[..., float], allowed: float
) -> Workload:
    """`arguments` names each table in braces."""
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
        table[: len(table) // 10].to_csv(f"{name}-tenth.csv", index=False)
    ours = command(arguments.format_map({name: f"{name}.csv" for name in tables}))
    peer = command(arguments.format_map({name: f"{name}-tenth.csv" for name in tables}), "peer.csv")
    return Workload(ours, peer, error, allowed, MOST_MEGABYTES)


def synthesize() -> Workload:
    """The error is the largest change in a rank correlation."""
    table = flights(scaled(ROWS))

    def error(*_: Any) -> float:
        real, ours = (t.corr("spearman", numeric_only=True) for t in (table, read_csv("ours.csv")))
        return float(np.abs((ours - real).to_numpy()).max())

    return beside_a_tenth("synthesize {table}", {"table": table}, error, 0.1)


def impute() -> Workload:
    """A tenth of the cells are hidden. The error is the RMSE of `minutes` over its deviation."""
    table = flights(scaled(ROWS)).convert_dtypes()
    hidden = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)

    def error(*_: Any) -> float:
        misses = (read_csv("ours.csv").minutes - table.minutes)[hidden.minutes.isna()]
        return float(np.sqrt(np.mean(misses.to_numpy(float) ** 2)) / table.minutes.std())

    return beside_a_tenth("impute {table}", {"table": hidden}, error, 0.6)


def neighbours() -> Workload:
    table = flights(scaled(ROWS))

    def error(*_: Any) -> float:
        """A category that differs adds 2 to a squared distance between standard scores."""
        x = table.select_dtypes("number").to_numpy(float)
        z = x / x.std(axis=0)
        codes = table.select_dtypes("category").apply(lambda column: column.cat.codes).to_numpy()
        squares = [
            ((z - z[row]) ** 2).sum(axis=1) + 2 * np.count_nonzero(codes != codes[row], axis=1)
            for row in range(CHECKED)
        ]
        plain = np.sqrt(np.sort(squares)[:, 1:6]).ravel()
        return float(np.abs(read_csv("ours.csv").distance[: len(plain)] - plain).max())

    return beside_a_tenth("neighbours {table} -k 5", {"table": table}, error, 1e-9)


def drift() -> Workload:
    old, new = flights(scaled(MILLION)), shift_days(flights(scaled(MILLION), seed=1))
    return beside_a_tenth("drift {old} {new}", {"old": old, "new": new}, drift_error, 0)


def globe(rows: int) -> Workload:
    """Positions around each destination, on both sides of the date line, at the default h."""
    table = flights(scaled(rows)).drop(columns=["fare", "minutes"])
    rng = np.random.default_rng(1)
    airports = rng.uniform([120, -40], [240, 65], (DESTINATIONS, 2))
    positions = airports[table.destination.cat.codes] + rng.normal(0, 1, (len(table), 2))
    table[["lon", "lat"]] = positions.round(4)

    def error(*_: Any) -> float:
        """Against plain sums of the von Mises–Fisher kernel."""
        command("parzen table.csv --geo lon,lat --report summary", "summary.csv")()
        kappa = (EARTH_KM / read_csv("summary.csv").bandwidth[0]) ** 2
        lon, lat = np.radians(table[["lon", "lat"]].to_numpy()).T
        x = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        sums = np.array([np.exp(kappa * (x @ q - 1)).mean() for q in x[:CHECKED]])
        plain = sums * kappa / (2 * np.pi * EARTH_KM**2 * -np.expm1(-2 * kappa))
        return float(np.abs(read_csv("ours.csv").density[:CHECKED] / plain - 1).max())

    return beside_a_tenth("parzen {table} --geo lon,lat", {"table": table}, error, 1e-4)


TABLE: list[Row] = [
    ("Mixed: synthesize, 100,000 × 10", *TENTH, synthesize),
    ("Mixed: impute, 100,000 × 10", *TENTH, impute),
    ("Mixed: neighbours, 100,000 × 10", *TENTH, neighbours),
    ("Mixed: --geo, 100,000 × 10", *TENTH, partial(globe, ROWS)),
    ("Mixed: --geo, 1,000,000 × 10", *TENTH, partial(globe, MILLION)),
    ("Mixed: drift, 1,000,000 × 10", *TENTH, drift),
]
