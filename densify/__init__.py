"""Kernel density estimation, and the outliers, classifiers and regressors that follow from it."""

from typing import TYPE_CHECKING

from densify._errors import DensifyError, DensifyWarning

if TYPE_CHECKING:
    from densify._api import (
        Classifier,
        Density,
        OutlierMonitor,
        Regressor,
        compare,
        drift,
        fit_classifier,
        fit_knn_density,
        fit_outliers,
        fit_parzen,
        fit_regressor,
        impute,
        load,
        neighbours,
        synthesize,
    )

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "DensifyError",
    "DensifyWarning",
    "Density",
    "OutlierMonitor",
    "Regressor",
    "__version__",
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


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `densify --help` does not import NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'densify' has no attribute {name!r}")
    from densify import _api

    return getattr(_api, name)


def __dir__() -> list[str]:
    return __all__
