"""Densities and neighbours, through the Python API."""

from functools import partial
from typing import Any

import numpy as np

import densify
from benchmarks.workloads.base import (
    MILLION,
    Row,
    Workload,
    density_error,
    normal,
    plain_log_density,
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
    )


def least_likely() -> Workload:
    x = normal(MILLION, 8)

    def ours() -> tuple[Any, Any]:
        model = densify.fit_parzen(x)
        return model, model.report("rows", loo=True, lowest=100)

    def peer() -> np.ndarray:
        from sklearn.ensemble import IsolationForest

        return np.argsort(IsolationForest(n_jobs=2, random_state=0).fit(x).score_samples(x))[:100]

    def error(result: tuple[Any, Any], their_rows: np.ndarray) -> float:
        """The values are plain sums, and no other likely candidate is lower than the last."""
        model, lowest = result
        h = model.summary().bandwidth.to_numpy()
        z = x / h
        rows = [np.flatnonzero(x[:, 0] == value)[0] for value in lowest.iloc[:, 0]]
        farthest = np.argsort(-np.linalg.norm(x, axis=1))[:150]
        plain = {
            row: plain_log_density(np.delete(z, row, axis=0), z[[row]], 1.0)[0] - np.log(h).sum()
            for row in {*rows, *their_rows, *farthest}
        }
        return float(np.abs(lowest.log_density.to_numpy() - sorted(plain.values())[:100]).max())

    return Workload(ours, peer, error, 1e-9)


def plain_cdf(x: np.ndarray, queries: np.ndarray, h: float, kernel: str) -> np.ndarray:
    from scipy import stats

    distribution = {
        "hypercube": stats.uniform(-0.5, 1),
        "triangular": stats.triang(0.5, -1, 2),
        "epanechnikov": stats.beta(2, 2, -1, 2),
        "cosine": stats.anglit(0, 4 / np.pi),
        "exponential": stats.laplace(),
    }[kernel]
    return np.array([distribution.cdf((q - x) / h).mean() for q in queries])


def cdf_at_rows(kernel: str) -> Workload:
    x = normal(200_000, 1)
    return Workload(
        lambda: densify.fit_parzen(x, bandwidth=0.1, kernel=kernel).cdf(x),
        lambda: densify.fit_parzen(x, bandwidth=0.1).cdf(x),
        lambda ours, _: float(np.abs(ours[:100] - plain_cdf(x, x[:100], 0.1, kernel)).max()),
        1e-6,
    )


def bounded(d: int, bandwidth: float | str) -> Workload:
    x = np.random.default_rng(0).beta(1, 2, (2_000, d))

    def ours() -> tuple[Any, np.ndarray]:
        model = densify.fit_parzen(x, bandwidth=bandwidth, bounds=(0, 1))
        return model, model.density(x)

    def error(result: tuple[Any, np.ndarray], _: Any) -> float:
        from scipy.stats import norm

        model, density = result
        terms = np.ones((100, len(x)))
        for column, h in zip(x.T, model.summary().bandwidth, strict=True):
            images = [sign * column[:100, None] + 2 * k for sign in (1, -1) for k in range(-5, 6)]
            terms *= sum(norm.pdf(image, column, h) for image in images)
        return float(np.abs(density[:100] / terms.mean(axis=1) - 1).max())

    return Workload(
        ours, lambda: densify.fit_parzen(x, bandwidth=bandwidth).density(x), error, 1e-9
    )


TABLE: list[Row] = [
    ("Exact Gaussian, 20,000 × 5,000, d = 8", "SciPy", 6, partial(exact_gaussian, 8)),
    ("Exact Gaussian, 20,000 × 5,000, d = 32", "SciPy", 12, partial(exact_gaussian, 32)),
    ("1,000,000 rows at themselves, d = 2", "KDEpy", 1.7, at_own_rows),
    ("1,000,000 rows onto a 256² grid", "KDEpy", 0.8, onto_grid),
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
    ("The 100 least likely of 1,000,000 × 8", "Isolation Forest", 0.5, least_likely),
    *(
        (f"cdf of 200,000 rows, {kernel}", "the Gaussian's", 0.3, partial(cdf_at_rows, kernel))
        for kernel in ("hypercube", "triangular", "epanechnikov", "cosine", "exponential")
    ),
    ("Bounds on 2,000 × 6", "itself, unbounded", 0.3, partial(bounded, 6, "auto")),
    ("Bounds on 2,000 × 10", "itself, unbounded", None, partial(bounded, 10, "auto")),
    ("Bounds on 2,000 × 6, h given", "itself, unbounded", None, partial(bounded, 6, 0.15)),
    ("mlcv, 2,000 rows, d = 2", "statsmodels", 20, likelihood_bandwidth),
]
