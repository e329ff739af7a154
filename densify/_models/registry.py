"""Every classifier and regressor, by name. Each is imported only when a run asks for it."""

import dataclasses
import importlib
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Generic, TypeVar

from densify._options.catalogue.classifiers import MODEL_SETTINGS
from densify._options.settings import Setting, Spec

if TYPE_CHECKING:
    from densify._core.classifiers.base import Fit
    from densify._core.regressors.base import RegressionFit
    from densify._core.sample import RegressionSample, Sample


Rows = TypeVar("Rows")
Fitted = TypeVar("Fitted")

_CLASSIFIER_MODULES = {
    "knn": "knn",
    "parzen": "parzen",
    "logistic": "logistic",
    "lda": "lda",
    "qda": "qda",
    "naive-bayes": "naive_bayes",
    "kernel-machine": "kernel_machine",
    "baseline": "baseline",
}
_REGRESSOR_MODULES = {
    "kernel-machine": "kernel_machine",
    "knn": "knn",
    "parzen": "parzen",
    "linear": "linear",
    "baseline": "baseline",
}


class Registry(Mapping[str, tuple[Setting, ...]], Generic[Rows, Fitted]):
    """For each kind's name, the settings that it takes.

    A kind is a module with `fit(rows, options)` and `Options`, a frozen dataclass in which each
    field is the setting of that name.
    """

    def __init__(
        self, package: str, modules: Mapping[str, str], settings: Iterable[Setting]
    ) -> None:
        self._package, self._modules = package, modules
        self._settings = {setting.name: setting for setting in settings}

    def __getitem__(self, name: str) -> tuple[Setting, ...]:
        fields = dataclasses.fields(self._module(name).Options)
        return tuple(self._settings[field.name] for field in fields)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)

    def fit(self, rows: Rows, spec: Spec) -> Fitted:
        """Fits the spec's kind of model, with its settings."""
        module = self._module(spec.name)
        fitted: Fitted = module.fit(rows, module.Options(**spec.settings))
        return fitted

    def import_all(self) -> None:
        """Makes the stored records of every kind known."""
        for name in self:
            self._module(name)

    def _module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self._package}.{self._modules[name]}")


CLASSIFIERS: "Registry[Sample, Fit]" = Registry(
    "densify._core.classifiers", _CLASSIFIER_MODULES, MODEL_SETTINGS
)
REGRESSORS: "Registry[RegressionSample, RegressionFit]" = Registry(
    "densify._core.regressors", _REGRESSOR_MODULES, MODEL_SETTINGS
)
