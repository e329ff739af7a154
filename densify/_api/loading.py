"""Saved models in Python."""

import os

from densify._api.classifiers import Classifier
from densify._api.densities import Density
from densify._api.outliers import OutlierMonitor
from densify._api.regressors import Regressor
from densify._core.workers import using_workers
from densify._io.model_files.archive import load_model
from densify._models.densities.model import DensityModel
from densify._models.outliers.model import OutlierModel
from densify._models.regressors import RegressorModel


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
