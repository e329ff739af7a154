"""Every density. A new one is a file in `_core/densities`, and a line here."""

from densify._core.densities.base import Density, DensitySample
from densify._models.registry import Registry
from densify._options.catalogue.densities import KNN_SETTINGS, PARZEN_SETTINGS

_MODULES = {
    "parzen": "parzen_fitting",
    "knn-density": "knn",
}
DENSITIES: Registry[DensitySample, Density] = Registry(
    "densify._core.densities", _MODULES, [*PARZEN_SETTINGS, *KNN_SETTINGS]
)
