"""The kernel machine, and the model that `compare` picks, against CatBoost at its defaults.

Usage: python -m benchmarks.accuracy [TABLE.csv ...], where each file's last column is its label.
With no file it uses the sample data, and two tables that come with scikit-learn.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.datasets import load_breast_cancer, load_digits

import densify
from benchmarks.measuring import print_heading, print_row

SAMPLE_DATA = Path(__file__).parent.parent / "sample_data"
LARGE = 10_000  # From so many rows, one test set is not mostly noise.
CUSHION = 0.01  # is added to both sides of a ratio, so that near-perfect tables do not swamp it


def tables(paths: list[Path]) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """The name, the features and the class numbers of each table."""
    if not paths:
        paths = sorted(SAMPLE_DATA.glob("*.csv"))
        yield "breast cancer", *_built_in(load_breast_cancer(as_frame=True))
        yield "digits", *_built_in(load_digits(as_frame=True))
    for path in paths:
        table = pd.read_csv(path)
        x = table.iloc[:, :-1]
        x = x.astype({name: "category" for name in x if x[name].dtype.kind not in "if"})
        yield path.name.partition(".")[0], x, pd.factorize(table.iloc[:, -1], sort=True)[0]


def _built_in(data: dict) -> tuple[pd.DataFrame, np.ndarray]:
    return data["data"], data["target"].to_numpy()


def training_masks(y: np.ndarray) -> list[np.ndarray]:
    """Each half of each class in turn or, of a large table, the first four fifths."""
    if len(y) >= LARGE:
        return [np.arange(len(y)) < len(y) * 4 // 5]
    odd = pd.Series(y).groupby(y).cumcount().to_numpy() % 2 == 1
    return [~odd, odd]


def catboost(x: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> pd.DataFrame:
    """Its posteriors for the other rows. Categories are one-hot; missing values, the median."""
    numeric = pd.get_dummies(x, dtype=float)
    numeric = numeric.fillna(numeric[train].median()).to_numpy()
    model = CatBoostClassifier(verbose=False, allow_writing_files=False)
    model.fit(numeric[train], y[train])
    return pd.DataFrame(model.predict_proba(numeric[~train]), columns=model.classes_)


def kernel_machine(x: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> pd.DataFrame:
    """Its posteriors for the other rows."""
    return _posteriors("kernel-machine", x, y, train)


def pick_of_compare(x: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> pd.DataFrame:
    """The posteriors of the model that a default `compare` puts first."""
    return _posteriors(densify.compare(x[train], y[train]).model[0], x, y, train)


def _posteriors(spec: str, x: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> pd.DataFrame:
    model = densify.fit_classifier(x[train], y[train], model=spec)
    return pd.DataFrame(model.predict_proba(x[~train]), columns=model.classes)


def scores(posteriors: pd.DataFrame, actual: np.ndarray, classes: int) -> tuple[float, float]:
    """The error and the Brier score. A class that training lacked has the posterior 0."""
    p = posteriors.reindex(columns=range(classes), fill_value=0.0).to_numpy()
    brier = np.square(p - np.eye(classes)[actual]).sum(axis=1).mean()
    return np.mean(p.argmax(axis=1) != actual), brier


def mean_scores(method, x: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """The error and the Brier score, averaged over a table's test sets."""
    by_split = [scores(method(x, y, train), y[~train], y.max() + 1) for train in training_masks(y)]
    return np.mean(by_split, axis=0)


def main(paths: list[Path]) -> None:
    warnings.simplefilter("ignore")
    ratio_names = [
        f"{who}: {what}" for who in ("Machine", "compare") for what in ("error", "Brier")
    ]
    print_heading("Table", "Rows", "CatBoost's error", *ratio_names)
    ratios = []
    for name, x, y in tables(paths):
        peer = mean_scores(catboost, x, y)
        ours = np.array([mean_scores(method, x, y) for method in (kernel_machine, pick_of_compare)])
        ratios.append(((ours + CUSHION) / (peer + CUSHION)).ravel())
        print_row(name, f"{len(y):,}", f"{peer[0]:.3f}", *(f"{ratio:.2f}" for ratio in ratios[-1]))
    means = np.exp(np.log(ratios).mean(axis=0))
    print_row("geometric mean", "", "", *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
