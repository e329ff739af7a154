"""The Python API. It turns arrays into tables, and then runs the same code as the commands."""

from densify._api.classifiers import Classifier, fit_classifier
from densify._api.densities import Density, fit_knn_density, fit_parzen
from densify._api.drift import drift
from densify._api.loading import load
from densify._api.outliers import OutlierMonitor, fit_outliers
from densify._api.regressors import Regressor, fit_regressor
from densify._api.rows import impute, neighbours, synthesize
from densify._api.supervised import compare

__all__ = [
    "Classifier",
    "Density",
    "OutlierMonitor",
    "Regressor",
    "compare",
    "drift",
    "fit_classifier",
    "fit_knn_density",
    "fit_outliers",
    "fit_parzen",
    "fit_regressor",
    "impute",
    "load",
    "neighbours",
    "synthesize",
]
