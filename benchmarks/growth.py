"""Time and memory at ten times the rows, and time on awkward data.

Usage: python -m benchmarks.growth, with the options of benchmarks.speed
"""

import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import densify
from benchmarks.measuring import peak_megabytes
from benchmarks.speed import main
from benchmarks.workloads import tenfold
from benchmarks.workloads.base import (
    DENSIFY,
    MILLION,
    TENTH,
    WINE,
    Row,
    Workload,
    density_error,
    normal,
    run_command,
)

TOLERANCE = 1e-4
CHECKED_ROWS = 40
MOST_PEAK_RATIO = 1.25  # of a streamed query, at ten times the rows
PROFILES = {
    "gaussian": lambda r2: np.exp(-r2 / 2) / np.sqrt(2 * np.pi),  # on each column
    "epanechnikov": lambda r2: 0.75 * np.maximum(1 - r2, 0),
    "exponential": lambda r2: np.exp(-np.sqrt(r2)) / 2,
}


@dataclass(frozen=True)
class Job:
    """Work on standard normal rows, at `rows` and at ten times as many."""

    rows: int
    columns: int
    run: Callable[[np.ndarray], Any]
    error: Callable[[np.ndarray, Any], float]  # relative, from the rows and the result


def checked_rows(x: np.ndarray) -> np.ndarray:
    """Rows from the middle out to the farthest."""
    ranks = np.geomspace(1, len(x), CHECKED_ROWS).astype(int) - 1
    return np.argsort(-np.linalg.norm(x, axis=1))[ranks]


def plain_density(x: np.ndarray, query: np.ndarray, h: Any, kernel: str = "gaussian") -> float:
    """The plain sum, with one h or one for each row. Only the Gaussian takes several columns."""
    widths = np.reshape(h, (-1, 1))
    return float(np.prod(PROFILES[kernel](((x - query) / widths) ** 2) / widths, axis=1).mean())


def worst(ours: np.ndarray, plain: list[float]) -> float:
    return float(np.abs(ours / plain - 1).max())


def fixed(rows: int, columns: int) -> Job:
    return Job(
        rows,
        columns,
        lambda x: densify.fit_parzen(x, bandwidth=0.1).log_density(x),
        lambda x, ours: density_error(x, x, 0.1, ours),
    )


def adaptive(columns: int, kernel: str = "gaussian") -> Job:
    fit = partial(densify.fit_parzen, bandwidth=0.1, kernel=kernel)

    def error(x: np.ndarray, ours: np.ndarray) -> float:
        """The plain pilot at every row is quadratic, so ours is checked and then stands in."""
        pilot, rows = fit(x).density(x), checked_rows(x)
        h = 0.1 * np.sqrt(np.exp(np.log(pilot).mean()) / pilot)
        return max(
            worst(pilot[rows], [plain_density(x, q, 0.1, kernel) for q in x[rows]]),
            worst(ours[rows], [plain_density(x, q, h, kernel) for q in x[rows]]),
        )

    return Job(20_000, columns, lambda x: fit(x, adaptive=True).density(x), error)


def periodic() -> Job:
    def error(x: np.ndarray, ours: np.ndarray) -> float:
        rows, shifts = checked_rows(x), 3.0 * np.arange(-4, 5)
        plain = [sum(plain_density(x, q + shift, 0.1) for shift in shifts) for q in x[rows]]
        return worst(ours[rows], plain)

    fit = partial(densify.fit_parzen, bandwidth=0.1, period={"x1": 3})
    return Job(100_000, 1, lambda x: fit(x).density(x), error)


def bounded() -> Job:
    def error(x: np.ndarray, ours: np.ndarray) -> float:
        rows, signs = checked_rows(x), list(itertools.product((1, -1), repeat=3))
        plain = [sum(plain_density(np.abs(x), q * s, 0.2) for s in signs) for q in x[rows]]
        return worst(ours[rows], plain)

    fit = partial(densify.fit_parzen, bandwidth=0.2, bounds=(0, None))
    return Job(20_000, 3, lambda x: fit(np.abs(x)).density(np.abs(x)), error)


def lowest() -> Job:
    def error(x: np.ndarray, ours: Any) -> float:
        rows = [np.flatnonzero(x[:, 0] == value)[0] for value in ours.iloc[:10, 0]]
        plain = [plain_density(np.delete(x, row, axis=0), x[row], 0.3) for row in rows]
        return worst(ours.density.to_numpy()[:10], plain)

    fit = partial(densify.fit_parzen, bandwidth=0.3)
    return Job(100_000, 8, lambda x: fit(x).report("rows", loo=True, lowest=100), error)


def neighbours() -> Job:
    def error(x: np.ndarray, ours: np.ndarray) -> float:
        rows = checked_rows(x)
        radii = [np.partition(np.linalg.norm(x - q, axis=1), 9)[9] for q in x[rows]]
        return worst(ours[rows], [10 / (len(x) * 4 / 3 * np.pi * r**3) for r in radii])

    return Job(100_000, 3, lambda x: densify.fit_knn_density(x, k=10).density(x), error)


JOBS = {
    "Grid path, d = 2": fixed(100_000, 2),
    "Tree path, k = 10, d = 3": neighbours(),
    "--adaptive, d = 1": adaptive(1),
    "--adaptive, d = 2": adaptive(2),
    "--adaptive, epanechnikov": adaptive(1, "epanechnikov"),
    "--adaptive, exponential": adaptive(1, "exponential"),
    "--period, d = 1": periodic(),
    "--bounds, d = 3": bounded(),
    "--loo --lowest 100, d = 8": lowest(),
}
COMMANDS = {
    "parzen --query": ["parzen", WINE, "-c", "alcohol,hue", "-b", "scott"],
    "classify --query": ["classify", WINE, "-c", "alcohol,hue", "-m", "lda"],
}
AWKWARD: dict[str, Callable[[], np.ndarray]] = {
    "normal, d = 1": lambda: normal(MILLION, 1),
    "normal, d = 3": lambda: normal(MILLION, 3),
    "Cauchy, d = 2": lambda: normal(MILLION, 2) / normal(MILLION, 2, 1),
    "rounded to 0.1, d = 2": lambda: normal(MILLION, 2).round(1),
    "timestamps in two bursts, d = 2": lambda: (
        normal(MILLION, 2) + 1.76e9 + 1e7 * (normal(MILLION, 1, 1) > 0)
    ),
    "one row of −999999, d = 2": lambda: np.vstack([normal(MILLION, 2), [-999999, 0]]),
}


def growing(name: str) -> Workload:
    job = JOBS[name]
    small, large = normal(job.rows, job.columns), normal(10 * job.rows, job.columns)
    return Workload(
        partial(job.run, large),
        partial(job.run, small),
        lambda ours, tenth: max(job.error(large, ours), job.error(small, tenth)),
        TOLERANCE,
    )


def streaming(name: str) -> Workload:
    """The error is the peak memory over that for a tenth of the queries."""

    def on(rows: int) -> Callable[[], Any]:
        path = Path(f"{rows}.csv")
        with path.open("w") as query:
            query.write("alcohol,hue\n")
            query.writelines(f"{11 + i % 4001 / 1000},{i % 1777 / 1000}\n" for i in range(rows))
        return partial(run_command, DENSIFY, *COMMANDS[name], "--query", path, "-qo", "out.csv")

    return Workload(
        on(MILLION),
        on(MILLION // 10),
        lambda ours, tenth: peak_megabytes(ours) / peak_megabytes(tenth),
        MOST_PEAK_RATIO,
    )


def awkward(name: str) -> Workload:
    x, job = AWKWARD[name](), fixed(MILLION, 2)
    ordinary = normal(job.rows, job.columns)
    return Workload(
        partial(job.run, x),
        partial(job.run, ordinary),
        lambda ours, _: job.error(x, ours),
        TOLERANCE,
    )


TABLE: list[Row] = [
    *tenfold.TABLE,
    *(
        (f"{name}, {10 * job.rows:,} rows", *TENTH, partial(growing, name))
        for name, job in JOBS.items()
    ),
    *(
        (f"Streaming: {name}, 1,000,000 queries", *TENTH, partial(streaming, name))
        for name in COMMANDS
    ),
    *(
        (f"Awkward: {name}", "itself, on normal rows, d = 2", None, partial(awkward, name))
        for name in AWKWARD
    ),
]

if __name__ == "__main__":
    sys.exit(main(TABLE))
