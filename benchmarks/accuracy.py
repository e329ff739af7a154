"""The model that `compare --save` picks, against the best of scikit-learn's five defaults.

Usage: python -m benchmarks.accuracy [MORE.csv ...], where each file's last column is its label.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import densify
from benchmarks.bandwidths import SAMPLE_DATA
from benchmarks.measuring import print_heading, print_row

HALVINGS = 8
LARGE = 5_000  # One halving of this many rows is not mostly noise.
PEERS = (
    KNeighborsClassifier,
    LogisticRegression,
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
    GaussianNB,
)


def data_sets(more: list[str]) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for name, load in (("breast cancer", load_breast_cancer), ("digits", load_digits)):
        x, y = load(return_X_y=True, as_frame=True)
        yield name, x, y.to_numpy()
    for path in [*SAMPLE_DATA, *map(Path, more)]:
        table = pd.read_csv(path)
        yield path.stem, table.iloc[:, :-1], table.iloc[:, -1].to_numpy()


def peer_error(x: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    numeric = pd.get_dummies(x).to_numpy(float)
    models = [
        make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), peer()) for peer in PEERS
    ]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def score(model: object) -> float:
        try:
            return np.nan_to_num(cross_val_score(model, numeric[train], y[train], cv=folds).mean())
        except ValueError:  # QDA refuses a singular covariance.
            return 0.0

    best = max(models, key=score).fit(numeric[train], y[train])
    return float(np.mean(best.predict(numeric[test]) != y[test]))


def our_error(x: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    winner = densify.compare(x.iloc[train], y[train]).model[0]
    model = densify.fit_classifier(x.iloc[train], y[train], model=winner)
    return float(np.mean(model.predict(x.iloc[test]) != y[test]))


def halvings(y: np.ndarray) -> Iterator[list[np.ndarray]]:
    for seed in range(HALVINGS if len(y) < LARGE else 1):
        yield train_test_split(np.arange(len(y)), test_size=0.5, stratify=y, random_state=seed)


def main(more: list[str]) -> None:
    warnings.simplefilter("ignore")
    print_heading("Data", "Rows", "Our test error", "scikit-learn's", "Ratio")
    ratios = []
    for name, x, y in data_sets(more):
        errors = [
            [error(x, y, *split) for error in (our_error, peer_error)] for split in halvings(y)
        ]
        ours, theirs = np.mean(errors, axis=0)
        ratios.append(ours / theirs)
        print_row(name, f"{len(y):,}", f"{ours:.4f}", f"{theirs:.4f}", f"{ratios[-1]:.2f}")
    print_row("geometric mean", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
