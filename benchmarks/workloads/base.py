"""Each workload is our call, a peer's call for the same job, and a check against plain sums."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

WINE = Path(__file__).parent.parent.parent / "sample_data" / "wine.csv"
DENSIFY = str(Path(sys.executable).with_name("densify"))
MILLION = 1_000_000
MOST_MEGABYTES = 2_000
TENTH = "itself, on a tenth", 1 / 15  # a peer and its target: at most 15 times the time
SCALE_VARIABLE = "DENSIFY_BENCH_SCALE"  # carries --scale to the fresh processes


@dataclass(frozen=True)
class Workload:
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    error: Callable[[Any, Any], float]  # from our result and the peer's
    allowed: float
    most_megabytes: float = np.inf


# The work, the peer, the least ratio of the peer's time to ours, and how to set it up.
Row = tuple[str, str, float | None, Callable[[], Workload]]


def scaled(size: int) -> int:
    return round(size * float(os.environ.get(SCALE_VARIABLE, 1)))


def normal(n: int, d: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).normal(size=(n, d))


def letter_like() -> tuple[np.ndarray, np.ndarray]:
    """16,000 rows of 16 whole numbers from 0 to 15, in 26 classes of several clusters each."""
    rng = np.random.default_rng(0)
    y, style = rng.integers(26, size=16_000), rng.integers(6, size=16_000)
    centres = 1.0 * rng.normal(size=(26, 1, 16)) + 0.9 * rng.normal(size=(26, 6, 16))
    mixing = np.eye(16) + 0.2 * rng.normal(size=(16, 16))
    x = (centres[y, style] + 0.8 * rng.normal(size=(16_000, 16))) @ mixing
    return np.clip(np.rint(7.5 + 1.2 * x), 0, 15), y


def plain_log_density(x: np.ndarray, queries: np.ndarray, h: float) -> np.ndarray:
    columns, d = x.T.copy(), x.shape[1]
    exponents = (-((columns - q[:, None]) ** 2).sum(axis=0) / (2 * h * h) for q in queries)
    sums = [e.max() + np.log(np.exp(np.maximum(e - e.max(), -700)).sum()) for e in exponents]
    return np.array(sums) - np.log(len(x)) - d * np.log(h * np.sqrt(2 * np.pi))


def density_error(x: np.ndarray, queries: np.ndarray, h: float, log_density: np.ndarray) -> float:
    """The worst relative error at the 60 least likely queries and 140 more of all ranks."""
    order = np.argsort(log_density)
    ranks = np.r_[:60, np.geomspace(60, len(order) - 1, 70), np.linspace(60, len(order) - 1, 70)]
    picked = order[ranks.astype(int)]
    return float(
        np.abs(np.expm1(log_density[picked] - plain_log_density(x, queries[picked], h))).max()
    )


def run_command(*command: object) -> resource.struct_rusage:
    """What this one process used."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage


def command(arguments: str, output: str = "ours.csv") -> Callable[[], resource.struct_rusage]:
    return partial(run_command, DENSIFY, *arguments.split(), "-qo", output)


def script(source: str) -> Callable[[], resource.struct_rusage]:
    return partial(run_command, sys.executable, "-c", source)


def read_csv(path: str) -> Any:
    import pandas as pd  # Only now, so that it does not count in the peak of other work.

    return pd.read_csv(path)


def simulate(file: str, name: str, rows: int, columns: int = 2, seed: int = 0) -> None:
    run_command(
        DENSIFY, "simulate", name, "-n", rows, "--dim", columns, "--seed", seed, "-qo", file
    )
