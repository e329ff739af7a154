"""The Python API. It turns arrays into tables, and then runs the same code as the commands."""

import os

from densify._api.classifiers import Classifier, fit_classifier
from densify._api.densities import Density, fit_knn_density, fit_parzen
from densify._api.drift_report import drift
from densify._api.outliers import OutlierMonitor, fit_outliers
from densify._api.regressors import Regressor, fit_regressor
from densify._api.rows import impute, neighbours, synthesize
from densify._api.supervised import compare
from densify._core.workers import using_workers
from densify._io.model_files import load_model
from densify._models.densities.model import DensityModel
from densify._models.outliers.model import OutlierModel
from densify._models.regressors import RegressorModel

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


def load(path: str | os.PathLike[str]) -> Density | Classifier | Regressor | OutlierMonitor:
    """Opens a model that `save` or `--save` wrote.

    Args:
        path: The model file.
    """
    with using_workers(None):
        model = load_model(os.fspath(path))
    if isinstance(model, OutlierModel):
        return OutlierMonitor(model)
    if isinstance(model, RegressorModel):
        return Regressor(model)
    return Density(model) if isinstance(model, DensityModel) else Classifier(model)
