"""Fitting and tuning classifiers."""

import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import densify
from benchmarks.workloads.base import (
    DENSIFY,
    Row,
    Workload,
    letter_like,
    normal,
    run_command,
    script,
)

ROWS, LEVELS, CHECKED = 20_000, 3_000, 100

SPARSE_LOGISTIC_SCRIPT = """
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
data = pd.read_csv("in.csv")
x, y = data.iloc[:, :-1], data.iloc[:, -1]
columns = make_column_transformer((OneHotEncoder(), ["store"]), remainder=StandardScaler())
model = make_pipeline(columns, LogisticRegression(C=0.1)).fit(x, y)
data["predicted"] = model.predict(x)
data[[f"p_{c}" for c in model.classes_]] = model.predict_proba(x)
data.to_csv("peer.csv", index=False)
"""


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

    return Workload(lambda: densify.fit_classifier(x, y, k="auto"), peer, error, 1e-11)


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

    return Workload(lambda: densify.fit_classifier(x, y, model="logistic"), peer, error, 1e-8)


class Stores:
    """Writes in.csv: six numbers, a category whose levels matter, and two classes."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        x = normal(ROWS, 6, 1).round(5)
        common = (LEVELS * rng.random(ROWS - LEVELS) ** 2).astype(int)
        self.store = rng.permutation(np.r_[np.arange(LEVELS), common])
        log_odds = x[:, 0] - x[:, 1] + 1.5 * rng.normal(size=LEVELS)[self.store]
        self.y = (rng.logistic(size=ROWS) < log_odds).astype(int)
        self.z = (x - x.mean(axis=0)) / x.std(axis=0)
        with Path("in.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*"abcdef", "store", "y"])
            names = [f"s{store:04}" for store in self.store]
            writer.writerows(zip(*x.T.tolist(), names, self.y.tolist(), strict=True))

    def squared_distances(self) -> np.ndarray:
        """From the checked rows to all. Two indicators differ between two stores."""
        z, store = self.z, self.store
        return np.array(
            [((z - z[row]) ** 2).sum(axis=1) + 2 * (store != store[row]) for row in range(CHECKED)]
        )

    def columns(self) -> Any:
        """The numbers, and an indicator for every store but the first."""
        from scipy import sparse

        indicators = sparse.csr_array((np.ones(ROWS), (np.arange(ROWS), self.store)))
        return sparse.hstack([self.z, indicators[:, 1:]]).tocsr()


def classify(output: str, *flags: object) -> Any:
    return run_command(DENSIFY, "classify", "in.csv", "--query", "in.csv", "-qo", output, *flags)


def second_class_posteriors(path: str) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=-1)


def chosen(model: str, name: str) -> float:
    run_command(DENSIFY, "classify", "in.csv", "-m", model, "--report", "summary", "-qo", "s.csv")
    with Path("s.csv").open(newline="") as file:
        return float(dict(csv.reader(file))[name])


def knn_error(data: Stores, ours: np.ndarray) -> float:
    nearest = np.argsort(data.squared_distances(), axis=1)[:, : int(chosen("knn", "k"))]
    return float(np.abs(ours[:CHECKED] - data.y[nearest].mean(axis=1)).max())


def parzen_error(data: Stores, ours: np.ndarray) -> float:
    kernels = np.exp(-data.squared_distances() / (2 * chosen("parzen", "bandwidth") ** 2))
    return float(np.abs(ours[:CHECKED] - kernels @ data.y / kernels.sum(axis=1)).max())


def lda_error(data: Stores, ours: np.ndarray) -> float:
    x, sizes = data.columns(), np.bincount(data.y)
    means = np.array([x[data.y == label].mean(axis=0) for label in (0, 1)])
    pooled = ((x.T @ x).toarray() - means.T * sizes @ means) / (ROWS - 2)
    slopes = np.linalg.solve(pooled, means[1] - means[0])
    log_odds = x @ slopes - means.mean(axis=0) @ slopes + np.log(sizes[1] / sizes[0])
    return float(np.abs(ours - 1 / (1 + np.exp(-log_odds))).max())


def qda_error(data: Stores, ours: np.ndarray) -> float:
    """The Gaussians times each store's smoothed shares, for the nearest amount of smoothing."""
    from scipy.stats import multivariate_normal

    classes = [data.z[data.y == label] for label in (0, 1)]
    gaussians = [multivariate_normal(z.mean(axis=0), np.cov(z.T)).pdf(data.z) for z in classes]
    counts = np.array([np.bincount(data.store, data.y == label)[data.store] for label in (0, 1)])
    shares = np.bincount(data.y)[:, None] / ROWS
    joints = (gaussians * (counts + rows * shares) for rows in (0.3, 1, 3, 10, 30))
    return min(float(np.abs(ours - joint[1] / joint.sum(axis=0)).max()) for joint in joints)


def logistic_error(data: Stores, ours: np.ndarray) -> float:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    x = StandardScaler(with_mean=False).fit_transform(data.columns())
    exact = LogisticRegression(C=0.1, solver="newton-cg", tol=1e-12).fit(x, data.y)
    return float(np.abs(ours - exact.predict_proba(x)[:, 1]).max())


def many_levels(model: str, error: Callable[[Stores, np.ndarray], float]) -> Workload:
    data = Stores()
    if model.startswith("logistic"):
        peer = script(SPARSE_LOGISTIC_SCRIPT)
    else:
        peer = partial(classify, "peer.csv", "-m", model, "-x", "store")
    return Workload(
        partial(classify, "ours.csv", "-m", model),
        peer,
        lambda *_: error(data, second_class_posteriors("ours.csv")),
        1e-6,
    )


def many_levels_row(
    model: str, peer: str, target: float, error: Callable[[Stores, np.ndarray], float]
) -> Row:
    name = f"Command: {model}, 20,000 × 6 and a category of 3,000 levels"
    return name, peer, target, partial(many_levels, model, error)


TABLE: list[Row] = [
    ("Choosing k, 16,000 × 16, 26 classes", "GridSearchCV", 15, choosing_k),
    ("Logistic fit, 16,000 × 16, 26 classes", "scikit-learn", 3, logistic),
    ("Logistic fit, 16,000 × 300, 10 classes", "scikit-learn", None, partial(logistic, wide=True)),
    many_levels_row("knn", "itself, without the category", 0.2, knn_error),
    many_levels_row("parzen", "itself, without the category", 0.2, parzen_error),
    many_levels_row("lda", "itself, without the category", 0.2, lda_error),
    many_levels_row("qda", "itself, without the category", 0.2, qda_error),
    many_levels_row("logistic:l2=10", "scikit-learn script", 1, logistic_error),
]
