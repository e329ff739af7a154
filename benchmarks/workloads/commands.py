"""Whole commands, beside scripts that do the same."""

import sys
from functools import partial
from typing import Any

import numpy as np

from benchmarks.workloads.base import (
    DENSIFY,
    MILLION,
    WINE,
    Row,
    Workload,
    density_error,
    run_command,
    script,
    simulate,
)

LDA_SCRIPT = """
import sys, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
data = pd.read_csv(sys.argv[1])
x, y = data.iloc[:, :-1], data.iloc[:, -1]
model = LinearDiscriminantAnalysis().fit(x, y)
data["predicted"] = model.predict(x)
data[[f"p_{c}" for c in model.classes_]] = model.predict_proba(x)
data.to_csv("peer.csv", index=False)
"""

KDE_SCRIPT = """
import numpy as np, pandas as pd
from KDEpy import FFTKDE
from scipy.interpolate import RegularGridInterpolator
data = pd.read_{format}("in.{format}")
x = data.to_numpy()
grid, values = FFTKDE(bw=0.1).fit(x).evaluate(1024)
axes = grid[::1024, 0], grid[:1024, 1]
data["density"] = RegularGridInterpolator(axes, values.reshape(1024, 1024))(x)
data.to_{format}("peer.{format}", index=False)
"""

GRID_SCRIPT = """
import pandas as pd
from KDEpy import FFTKDE
x = pd.read_csv("in.csv", usecols=["x4"])["x4"].to_numpy()
grid, density = FFTKDE(bw=0.1).fit(x).evaluate(512)
pd.DataFrame({"x4": grid, "density": density}).to_csv("peer.csv", index=False)
"""


def lda_command() -> Workload:
    def error(*_: Any) -> float:
        data = np.loadtxt(WINE, delimiter=",", skiprows=1)
        x, y = data[:, :-1], data[:, -1].astype(int) - 1
        means = np.array([x[y == c].mean(axis=0) for c in range(3)])
        slopes = np.linalg.solve((x - means[y]).T @ (x - means[y]) / (len(x) - 3), means.T)
        scores = x @ slopes - np.vecdot(means, slopes.T) / 2
        odds = np.bincount(y) * np.exp(scores - scores.max(axis=1, keepdims=True))
        ours = np.loadtxt("ours.csv", delimiter=",", skiprows=1)[:, -3:]
        return float(np.abs(ours - odds / odds.sum(axis=1, keepdims=True)).max())

    return Workload(
        partial(
            run_command, DENSIFY, "classify", WINE, "-m", "lda", "--query", WINE, "-qo", "ours.csv"
        ),
        partial(run_command, sys.executable, "-c", LDA_SCRIPT, WINE),
        error,
        1e-9,
    )


def scoring_command(rows: int, format: str) -> Workload:
    """Every row of a file of two columns, at its own estimate."""
    simulate(f"in.{format}", "normal", rows)

    def error(*_: Any) -> float:
        import pandas as pd

        read = getattr(pd, f"read_{format}")
        x, ours = read(f"in.{format}").to_numpy(), read(f"ours.{format}")
        if not np.array_equal(ours[["x1", "x2"]], x):
            return np.inf
        return density_error(x, x, 0.1, ours["log_density"].to_numpy())

    return Workload(
        partial(run_command, DENSIFY, "parzen", f"in.{format}", "-b", 0.1, "-qo", f"ours.{format}"),
        script(KDE_SCRIPT.format(format=format)),
        error,
        1e-4,
    )


def one_column_command() -> Workload:
    simulate("in.csv", "normal", MILLION, columns=10)

    def error(*_: Any) -> float:
        import pandas as pd

        x, ours = pd.read_csv("in.csv", usecols=["x4"]).to_numpy(), pd.read_csv("ours.csv")
        return density_error(x, ours[["x4"]].to_numpy(), 0.1, ours["log_density"].to_numpy())

    options = ["-c", "x4", "-b", 0.1, "--grid", 512]
    return Workload(
        partial(run_command, DENSIFY, "parzen", "in.csv", *options, "-qo", "ours.csv"),
        script(GRID_SCRIPT),
        error,
        1e-4,
    )


def help_command() -> Workload:
    ours, peer = (
        partial(run_command, DENSIFY, "--help"),
        script("import click"),
    )
    return Workload(ours, peer, lambda *_: 0.0, 0.0)


TABLE: list[Row] = [
    ("Command: LDA on wine.csv", "scikit-learn script", 1.7, lda_command),
    ("Command: one column of 1,000,000 × 10 onto a grid", "KDEpy script", 1.5, one_column_command),
    (
        "Command: 1,000,000 rows, CSV to CSV",
        "KDEpy script",
        5,
        partial(scoring_command, MILLION, "csv"),
    ),
    (
        "Command: 5,000,000 rows, Parquet to Parquet",
        "KDEpy script",
        1,
        partial(scoring_command, 5 * MILLION, "parquet"),
    ),
    ("Command: --help", "import click", 0.5, help_command),
]
