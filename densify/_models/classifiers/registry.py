"""Every classifier. A new one is a file in `_core/classifiers`, and a line here."""

from typing import TYPE_CHECKING

from densify._models.kinds import Registry
from densify._options.catalogue.classifiers import MODEL_SETTINGS

if TYPE_CHECKING:  # The help lists these names, and must not wait for NumPy.
    from densify._core.classifiers.base import Fit
    from densify._core.sample import Sample

_MODULES = {
    "knn": "knn",
    "parzen": "parzen",
    "logistic": "logistic",
    "lda": "lda",
    "qda": "qda",
    "naive-bayes": "naive_bayes",
    "kernel-machine": "kernel_machine",
    "baseline": "baseline",
}
CLASSIFIERS: "Registry[Sample, Fit]" = Registry(
    "densify._core.classifiers", _MODULES, MODEL_SETTINGS
)
