"""Whole commands on a mixed table, beside the script that a user would write instead."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workloads.base import (
    MOST_MEGABYTES,
    Row,
    Workload,
    command,
    read_csv,
    scaled,
    script,
)
from benchmarks.workloads.flights import ROWS, flights, shift_days, write_flights

THIRD = ROWS // 3
NOT_RACED = ("fare", "minutes")  # That leaves four numbers, three categories and the label.
MOST_LOSS_RATIO = 1.1  # A quick fit is right only if it predicts about as well as the peer.
PLANTED = 10

FOLDS_SCRIPT = """
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.{module} import {model}
x = pd.read_csv("in.csv")
y = x.pop("label")
one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output={sparse})
categories = ["carrier", "origin", "destination"]
columns = make_column_transformer((one_hot, categories), remainder=StandardScaler())
accuracy = cross_val_score(make_pipeline(columns, {model}({settings})), x, y, n_jobs=2)
open("peer.txt", "w").write(str(1 - accuracy.mean()))
"""
KNN_SCRIPT = FOLDS_SCRIPT.format(
    module="neighbors", model="KNeighborsClassifier", settings="25", sparse=False
)
LOGISTIC_SCRIPT = FOLDS_SCRIPT.format(
    module="linear_model", model="LogisticRegression", settings="max_iter=1000", sparse=True
)

CATBOOST_FOLDS_SCRIPT = """
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.model_selection import cross_val_score
x = pd.read_csv("in.csv")
y = x.pop("label")
model = CatBoostClassifier(verbose=False, allow_writing_files=False)
accuracy = cross_val_score(model, pd.get_dummies(x).to_numpy(float), y)
open("peer.txt", "w").write(str(1 - accuracy.mean()))
"""

CONFORMAL_SCRIPT = """
import numpy as np, pandas as pd
from catboost import CatBoostRegressor
table, query = pd.read_csv("in.csv"), pd.read_csv("query.csv")
y = table.pop("minutes").to_numpy()
columns = pd.get_dummies(table)
x = columns.to_numpy(float)
q = pd.get_dummies(query).reindex(columns=columns.columns, fill_value=0).to_numpy(float)
model, held = CatBoostRegressor(verbose=False, allow_writing_files=False), len(x) // 5
residuals = y[:held] - model.fit(x[held:], y[held:]).predict(x[:held])
margin, mean = np.quantile(np.abs(residuals), 0.9), model.fit(x, y).predict(q)
query.assign(predicted=mean, low=mean - margin, high=mean + margin).to_csv("peer.csv", index=False)
"""

FOREST_SCRIPT = """
import pandas as pd
from sklearn.ensemble import IsolationForest
x = pd.get_dummies(pd.read_csv("in.csv"))
IsolationForest(n_jobs=2).fit(x).score_samples(x)
"""

COLUMN_TESTS_SCRIPT = """
import pandas as pd
from scipy.stats import chi2_contingency, ks_2samp
old, new = pd.read_csv("in.csv"), pd.read_csv("new.csv")
for name in old:
    if pd.api.types.is_numeric_dtype(old[name]):
        ks_2samp(old[name], new[name])
    else:
        counts = pd.DataFrame([old[name].value_counts(), new[name].value_counts()])
        chi2_contingency(counts.fillna(0))
"""


def in_folds(rows: int, arguments: str, peer: str) -> Workload:
    """The error is our error rate, or that of our best model, over the peer's."""
    write_flights("in.csv", rows, without=NOT_RACED)

    def error(*_: Any) -> float:
        return (1 - read_csv("ours.csv").accuracy.max()) / float(Path("peer.txt").read_text())

    return Workload(command(arguments), script(peer), error, MOST_LOSS_RATIO)


def outliers() -> Workload:
    """The error is the share of the planted rows that are not flagged."""
    table = flights(scaled(ROWS)).drop(columns=list(NOT_RACED))
    table.loc[: PLANTED - 1, "distance"] = np.geomspace(3e4, 3e6, PLANTED).astype(int)
    table.to_csv("in.csv", index=False)
    return Workload(
        command("outliers in.csv"),
        script(FOREST_SCRIPT),
        lambda *_: 1 - read_csv("ours.csv").flagged[:PLANTED].mean(),
        0.1,
    )


def regress() -> Workload:
    """The error is our RMSE over the peer's, on fresh rows."""
    write_flights("in.csv", without=("fare", "label"))
    query = write_flights("query.csv", THIRD, seed=1, without=("fare", "label"))

    def rmse(path: str) -> float:
        return float(np.sqrt(np.mean((read_csv(path).predicted - query.minutes) ** 2)))

    return Workload(
        command("regress in.csv -t minutes --query query.csv"),
        script(CONFORMAL_SCRIPT),
        lambda *_: rmse("ours.csv") / rmse("peer.csv"),
        MOST_LOSS_RATIO,
        MOST_MEGABYTES,
    )


def drift_error(*_: Any) -> float:
    """How many columns are judged wrongly, when only the days were shifted."""
    report = read_csv("ours.csv")
    return len(set(report.column[report.drifted == 1]) ^ {"day"})


def drift() -> Workload:
    write_flights("in.csv", without=NOT_RACED)
    new = shift_days(flights(scaled(THIRD), seed=1))
    new.drop(columns=list(NOT_RACED)).to_csv("new.csv", index=False)
    return Workload(command("drift in.csv new.csv"), script(COLUMN_TESTS_SCRIPT), drift_error, 0)


TABLE: list[Row] = [
    (
        "Race: classify in folds, 100,000 flights",
        "scikit-learn's kNN, k given",
        2.5,
        partial(in_folds, ROWS, "classify in.csv --report metrics", KNN_SCRIPT),
    ),
    (
        "Race: logistic in folds, 100,000 flights",
        "scikit-learn script",
        2.5,
        partial(in_folds, ROWS, "classify in.csv -m logistic --report metrics", LOGISTIC_SCRIPT),
    ),
    ("Race: outliers, 100,000 flights", "Isolation Forest", 1, outliers),
    (
        "Race: compare, 33,333 flights",
        "CatBoost alone, in folds",
        0.85,
        partial(in_folds, THIRD, "compare in.csv", CATBOOST_FOLDS_SCRIPT),
    ),
    ("Race: regress with intervals, 100,000 flights", "CatBoost, split conformal", 1, regress),
    ("Race: drift, 100,000 and 33,333 flights", "a SciPy test per column", 0.5, drift),
]
