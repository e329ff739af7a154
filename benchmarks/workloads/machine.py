"""The kernel machine, beside CatBoost."""

from functools import partial

import numpy as np

import densify
from benchmarks.workloads.base import TENTH, Row, Workload, normal

COLUMNS = 20
TEST_ROWS = 5_000
MOST_BRIER_RATIO = 1.1  # A quick fit is right only if it predicts about as well as the peer.


def labelled_table(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two classes that depend on a product, a wave, a step and a slope. Most columns are noise."""
    x = normal(n, COLUMNS, seed)
    steps = np.where(x[:, 3] > 0.5, 2.0, 0.0)
    log_odds = 2 * x[:, 0] * x[:, 1] + 2 * np.sin(2 * x[:, 2]) + steps + x[:, 4] - x[:, 5]
    return x, np.where(log_odds > np.random.default_rng(seed + 1).logistic(size=n), 1, 0)


def brier_score(model: object) -> float:
    """Of a fitted model, on fresh rows."""
    x, y = labelled_table(TEST_ROWS, seed=2)
    return float(np.mean((model.predict_proba(x)[:, 1] - y) ** 2))


def our_fit(n: int) -> partial:
    return partial(densify.fit_classifier, *labelled_table(n, seed=0), model="kernel-machine")


def beside_catboost(n: int) -> Workload:
    """The error is our Brier score over CatBoost's."""
    x, y = labelled_table(n, seed=0)

    def peer() -> object:
        from catboost import CatBoostClassifier

        return CatBoostClassifier(verbose=False, allow_writing_files=False).fit(x, y)

    return Workload(our_fit(n), peer, brier_ratio, MOST_BRIER_RATIO)


def beside_a_tenth(n: int) -> Workload:
    """More rows must not predict worse."""
    return Workload(our_fit(n), our_fit(n // 10), brier_ratio, allowed=1.0)


def brier_ratio(ours: object, theirs: object) -> float:
    return brier_score(ours) / brier_score(theirs)


TABLE: list[Row] = [
    ("Kernel machine, 300 × 20", "CatBoost", 2, partial(beside_catboost, 300)),
    ("Kernel machine, 1,500 × 20", "CatBoost", 2, partial(beside_catboost, 1_500)),
    ("Kernel machine, 15,000 × 20", "CatBoost", 1, partial(beside_catboost, 15_000)),
    ("Kernel machine, 80,000 × 20", "CatBoost", 1, partial(beside_catboost, 80_000)),
    ("Kernel machine, 150,000 × 20", *TENTH, partial(beside_a_tenth, 150_000)),
]
