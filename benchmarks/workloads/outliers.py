"""The outlier monitor, beside Isolation Forest."""

from typing import Any

import numpy as np

import densify
from benchmarks.workloads.base import Row, Workload

ROWS, PLANTED = 100_000, 100


def accounts(n: int) -> Any:
    """Seven numeric columns, some skewed, rounded or mostly 0, and three categories."""
    import pandas as pd

    rng = np.random.default_rng(0)
    age, wealth, habit = rng.normal(size=(3, n))
    home = rng.integers(3, size=n)
    return pd.DataFrame(
        {
            "age": np.round(45 + 8 * age),
            "years_worked": 25 + 8 * age + rng.normal(size=n),
            "income": np.exp(5 + 0.5 * wealth + 0.2 * home),
            "debt": np.where(rng.random(n) < 0.2, rng.exponential(900, n), 0),
            "children": rng.poisson(1.5, n),
            "spending": habit + wealth,
            "share_online": rng.random(n),
            "home": np.array(["own", "rent", "family"])[home],
            "region": rng.choice(list("ABCDEFGH"), n),
            "branch": [f"b{number}" for number in np.minimum(rng.zipf(1.5, n), 200)],
        }
    )


def monitor() -> Workload:
    table = accounts(ROWS)
    table.loc[: PLANTED - 1, "spending"] += np.geomspace(15, 1500, PLANTED)

    def peer() -> Any:
        from sklearn.ensemble import IsolationForest

        numbers = table.select_dtypes("number")
        x = numbers.assign(**{c: table[c].factorize()[0] for c in table if c not in numbers})
        return IsolationForest(n_jobs=2, random_state=0).fit(x).score_samples(x)

    def error(ours: Any, _: Any) -> float:
        """The share of the planted rows that are not flagged for the planted cell."""
        return float(1 - ours.reason[:PLANTED].str.contains("spending").mean())

    return Workload(lambda: densify.fit_outliers(table).score(), peer, error, 0.05)


TABLE: list[Row] = [
    ("Outliers with reasons, 100,000 × 10 mixed", "Isolation Forest", None, monitor),
]
