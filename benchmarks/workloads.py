"""Each workload is our call, a peer's call for the same job, and a check against plain sums."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import densify

WINE = Path(__file__).parent.parent / "sample_data" / "wine.csv"
DENSIFY = str(Path(sys.executable).with_name("densify"))
MILLION = 1_000_000


@dataclass(frozen=True)
class Workload:
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    error: Callable[[Any, Any], float]  # from our result and the peer's
    allowed: float
    rounds: int = 5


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


def exact_gaussian(d: int) -> Workload:
    x, queries, h = normal(20_000, d), normal(5_000, d, 1), 20_000 ** (-1 / (d + 4))

    def peer() -> np.ndarray:
        from scipy.stats import gaussian_kde

        return gaussian_kde(x.T)(queries.T)

    return Workload(
        lambda: densify.fit_parzen(x, bandwidth=h, tolerance=0).log_density(queries),
        peer,
        lambda ours, _: density_error(x, queries, h, ours),
        1e-11,
        rounds=3,
    )


def kdepy_at_rows(x: np.ndarray) -> np.ndarray:
    from KDEpy import FFTKDE
    from scipy.interpolate import RegularGridInterpolator

    grid, values = FFTKDE(bw=0.1).fit(x).evaluate(1024)
    return RegularGridInterpolator((grid[::1024, 0], grid[:1024, 1]), values.reshape(1024, 1024))(x)


def at_own_rows() -> Workload:
    x = normal(MILLION, 2)
    return Workload(
        lambda: densify.fit_parzen(x, bandwidth=0.1).log_density(x),
        lambda: kdepy_at_rows(x),
        lambda ours, _: density_error(x, x, 0.1, ours),
        1e-4,
    )


def onto_grid() -> Workload:
    x = normal(MILLION, 2)
    axes = np.linspace(x.min(axis=0) - 0.5, x.max(axis=0) + 0.5, 256).T
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)

    def peer() -> Any:
        from KDEpy import FFTKDE

        return FFTKDE(bw=0.1).fit(x).evaluate(256)

    return Workload(
        lambda: densify.fit_parzen(x, bandwidth=0.1).log_density(grid),
        peer,
        lambda ours, _: density_error(x, grid, 0.1, ours),
        1e-4,
    )


def neighbours(n: int, m: int, d: int) -> Workload:
    from math import gamma, pi

    x, queries = normal(n, d), normal(m, d, 1)

    def peer() -> np.ndarray:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=10, n_jobs=2).fit(x).kneighbors(queries)[0]

    def error(ours: np.ndarray, _: Any) -> float:
        radii = np.array([np.sort(np.linalg.norm(x - q, axis=1))[9] for q in queries[:100]])
        volumes = pi ** (d / 2) / gamma(d / 2 + 1) * radii**d
        return float(np.abs(ours[:100] * n * volumes / 10 - 1).max())

    return Workload(lambda: densify.fit_knn_density(x, k=10).density(queries), peer, error, 1e-11)


def choosing_k() -> Workload:
    x, y = letter_like()
    z = (x - x.mean(axis=0)) / x.std(axis=0)

    def peer() -> Any:
        from sklearn.model_selection import GridSearchCV
        from sklearn.neighbors import KNeighborsClassifier

        return GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 50, 2)}, cv=5).fit(
            z, y
        )

    def error(ours: Any, _: Any) -> float:
        k = int(ours.summary().set_index("setting").value["k"])
        queries = x[:100] + normal(100, 16)
        distances = (np.linalg.norm((x - q) / x.std(axis=0), axis=1) for q in queries)
        votes = [np.bincount(y[np.argsort(row)[:k]], minlength=26) / k for row in distances]
        return float(np.abs(ours.predict_proba(queries) - votes).max())

    return Workload(lambda: densify.fit_classifier(x, y, k="auto"), peer, error, 1e-11, rounds=2)


def logistic(wide: bool = False) -> Workload:
    x, y = letter_like()
    if wide:
        x, y = np.hstack([x, normal(len(x), 284)]), y % 10
    z = (x - x.mean(axis=0)) / x.std(axis=0)

    def peer() -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(z, y)

    def error(ours: Any, _: Any) -> float:
        """At the maximum, the mean gradient of the log likelihood is 0."""
        residuals = ours.predict_proba(x) - np.eye(y.max() + 1)[y]
        return float(np.abs(z.T @ residuals / len(x)).max())

    return Workload(
        lambda: densify.fit_classifier(x, y, model="logistic"), peer, error, 1e-8, rounds=3
    )


def likelihood_bandwidth() -> Workload:
    x = normal(2_000, 2)

    def peer() -> np.ndarray:
        from statsmodels.nonparametric.kernel_density import KDEMultivariate

        return KDEMultivariate(x, "cc", bw="cv_ml").bw

    def left_out_likelihood(h: np.ndarray) -> float:
        terms = np.exp(-(((x[:, None] - x) / h) ** 2).sum(axis=2) / 2)
        np.fill_diagonal(terms, 0)
        return float(np.log(terms.sum(axis=1) / h.prod()).mean())

    return Workload(
        lambda: densify.fit_parzen(x, bandwidth="mlcv").summary().bandwidth.to_numpy(),
        peer,
        lambda ours, theirs: max(left_out_likelihood(theirs) - left_out_likelihood(ours), 0),
        1e-3,
        rounds=2,
    )


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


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
data = pd.read_csv("in.csv")
x = data.to_numpy()
grid, values = FFTKDE(bw=0.1).fit(x).evaluate(1024)
axes = grid[::1024, 0], grid[:1024, 1]
data["density"] = RegularGridInterpolator(axes, values.reshape(1024, 1024))(x)
data.to_csv("peer.csv", index=False)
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
        partial(_run, DENSIFY, "classify", WINE, "-m", "lda", "--query", WINE, "-qo", "ours.csv"),
        partial(_run, sys.executable, "-c", LDA_SCRIPT, WINE),
        error,
        1e-9,
    )


def million_row_command() -> Workload:
    _run(DENSIFY, "simulate", "normal", "-n", MILLION, "--dim", 2, "-o", "in.csv")

    def error(*_: Any) -> float:
        data = np.loadtxt("ours.csv", delimiter=",", skiprows=1)
        return density_error(data[:, :2], data[:, :2], 0.1, data[:, 3])

    return Workload(
        partial(_run, DENSIFY, "parzen", "in.csv", "-b", 0.1, "-qo", "ours.csv"),
        partial(_run, sys.executable, "-c", KDE_SCRIPT),
        error,
        1e-4,
        rounds=3,
    )


def help_command() -> Workload:
    ours, peer = (
        partial(_run, DENSIFY, "--help"),
        partial(_run, sys.executable, "-c", "import click"),
    )
    return Workload(ours, peer, lambda *_: 0.0, 0.0, rounds=20)


# The work, the peer, the least ratio of the peer's time to ours, and how to set it up.
TABLE: list[tuple[str, str, float | None, Callable[[], Workload]]] = [
    ("Exact Gaussian, 20,000 × 5,000, d = 8", "SciPy", 6, partial(exact_gaussian, 8)),
    ("Exact Gaussian, 20,000 × 5,000, d = 32", "SciPy", 12, partial(exact_gaussian, 32)),
    ("1,000,000 rows at themselves, d = 2", "KDEpy", 1, at_own_rows),
    ("1,000,000 rows onto a 256² grid", "KDEpy", 0.33, onto_grid),
    (
        "10 neighbours, 200,000 × 100,000, d = 3",
        "scikit-learn",
        2,
        partial(neighbours, 200_000, 100_000, 3),
    ),
    (
        "10 neighbours, 100,000 × 10,000, d = 16",
        "scikit-learn",
        2.5,
        partial(neighbours, 100_000, 10_000, 16),
    ),
    ("Choosing k, 16,000 × 16, 26 classes", "GridSearchCV", 15, choosing_k),
    ("Logistic fit, 16,000 × 16, 26 classes", "scikit-learn", 3, logistic),
    ("Logistic fit, 16,000 × 300, 10 classes", "scikit-learn", None, partial(logistic, wide=True)),
    ("mlcv, 2,000 rows, d = 2", "statsmodels", 20, likelihood_bandwidth),
    ("Command: LDA on wine.csv", "scikit-learn script", 1.7, lda_command),
    ("Command: 1,000,000 rows, CSV to CSV", "KDEpy script", 1.5, million_row_command),
    ("Command: --help", "import click", 0.5, help_command),
]
