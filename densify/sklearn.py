"""densify's models as scikit-learn estimators, for pipelines and searches. Needs scikit-learn."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from densify._api import Density, fit_classifier, fit_knn_density, fit_parzen, fit_regressor
from densify._api.inputs import Names
from densify._api.rows import FittedImputer
from densify._core.arrays import Array, Floats
from densify._errors import DensifyError, OptionError

try:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        DensityMixin,
        OneToOneFeatureMixin,
        RegressorMixin,
        TransformerMixin,
    )
    from sklearn.utils import assert_all_finite, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "densify.sklearn needs scikit-learn 1.6 or later: pip install scikit-learn"
    ) from error

__all__ = ["DensifyClassifier", "DensifyDensity", "DensifyImputer", "DensifyRegressor"]

LEAST_ROWS = 2
_DENSITY_FITS: dict[str, Callable[..., Density]] = {
    "parzen": fit_parzen,
    "knn-density": fit_knn_density,
}


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _given(self) -> dict[str, Any]:
        """A parameter that is None keeps densify's default."""
        return {name: value for name, value in self.get_params().items() if value is not None}

    def _rows(self, x: Any, fitting: bool) -> Any:
        """A table keeps its names and its text. Anything else is checked as an array of numbers."""
        if not fitting:
            check_is_fitted(self)
        is_table = hasattr(x, "columns")
        return validate_data(
            self,
            x,
            reset=fitting,
            skip_check_array=is_table,
            ensure_all_finite="allow-nan",
            ensure_min_samples=LEAST_ROWS if fitting else 1,
        )

    def _target(self, y: Any) -> Array:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        target: Array = column_or_1d(y, warn=True)
        assert_all_finite(target, input_name="y")
        return target


def _weights(sample_weight: Any) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if not weights.any():
        raise DensifyError("every weight is zero, so there is nothing to fit")
    return weights


@dataclass(eq=False, repr=False)
class DensifyClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Any densify classifier. The parameters are those of `densify.fit_classifier`.

    After `fit`, `model_` is the `densify.Classifier`, with its reports.
    """

    model: str = "knn"
    _: KW_ONLY
    k: int | str | None = None
    alpha: float | None = None
    distance: str | None = None
    vote: str | None = None
    scale: str | None = None
    kernel: str | None = None
    bandwidth: float | str | None = None
    schedule: str | None = None
    tolerance: float | None = None
    l2: float | str | None = None
    degree: int | None = None
    rbf: int | None = None
    shrinkage: float | str | None = None
    ddof: int | None = None
    marginal: str | None = None
    laplace: float | None = None
    priors: Mapping[Any, float] | str | None = None
    costs: Mapping[Any, float] | None = None
    positive: Any = None
    threshold: float | None = None
    columns: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay together while a setting is tuned."""
        rows, labels = self._rows(X, fitting=True), self._target(y)
        check_classification_targets(labels)
        self.model_ = fit_classifier(
            rows, labels, weights=_weights(sample_weight), group=groups, **self._given()
        )
        self.classes_ = np.unique(labels)
        return self

    def predict(self, X: Any) -> Array:
        """The label with the least expected cost."""
        rows = self._rows(X, fitting=False)
        return self.model_.predict(rows).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """The posteriors, in the order of `classes_`. A class that had no weight gets 0."""
        rows = self._rows(X, fitting=False)
        fitted = self.model_.predict_proba(rows)
        places = np.searchsorted(self.classes_, self.model_.classes.astype(self.classes_.dtype))
        posteriors = np.zeros((len(fitted), len(self.classes_)))
        posteriors[:, places] = fitted
        return posteriors


@dataclass(eq=False, repr=False)
class DensifyRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Any densify regressor. The parameters are those of `densify.fit_regressor`.

    After `fit`, `model_` is the `densify.Regressor`, with its quantiles and reports.
    To scikit-learn `alpha` is a penalty, so densify's goes in the spec: "knn:alpha=1".
    """

    model: str = "kernel-machine"
    _: KW_ONLY
    k: int | str | None = None
    distance: str | None = None
    vote: str | None = None
    scale: str | None = None
    kernel: str | None = None
    bandwidth: float | str | None = None
    tolerance: float | None = None
    l2: float | str | None = None
    degree: int | None = None
    rbf: int | None = None
    columns: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` are held out together, to tune and calibrate."""
        rows, numbers = self._rows(X, fitting=True), self._target(y).astype(float)
        self.model_ = fit_regressor(
            rows, numbers, weights=_weights(sample_weight), group=groups, **self._given()
        )
        return self

    def predict(self, X: Any) -> Floats:
        """The conditional mean of each row."""
        rows = self._rows(X, fitting=False)
        return self.model_.predict(rows)


@dataclass(eq=False, repr=False)
class DensifyDensity(DensityMixin, _Estimator):  # type: ignore[misc]
    """A `parzen` or `knn-density` estimate, with the parameters of densify's function for it.

    After `fit`, `model_` is the `densify.Density`, with its reports.
    """

    model: str = "parzen"
    _: KW_ONLY
    kernel: str | None = None
    bandwidth: float | Sequence[float] | str | None = None
    alpha: float | None = None
    schedule: str | None = None
    covariance: str | None = None
    bounds: Any = None
    adaptive: bool | None = None
    tolerance: float | None = None
    k: int | None = None
    distance: str | None = None
    scale: str | None = None
    log: Names | None = None
    period: Mapping[str, float] | None = None
    geo: Names | bool | None = None
    point_mass: float | None = None
    date_format: str | None = None
    columns: Names | None = None
    exclude: Names | None = None
    missing: str | None = None
    jobs: int | None = None

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """`y` is ignored."""
        rows, given = self._rows(X, fitting=True), self._given()
        model = given.pop("model")
        if model not in _DENSITY_FITS:
            raise OptionError(f"model= must be one of {', '.join(_DENSITY_FITS)}, not {model!r}")
        # Neighbours are counted, so their weights must be whole.
        given["weights" if model == "parzen" else "counts"] = _weights(sample_weight)
        fit = _DENSITY_FITS[model]
        if foreign := sorted(given.keys() - inspect.signature(fit).parameters.keys()):
            raise OptionError(f"{model} does not take {foreign[0]}=")
        self.model_ = fit(rows, **given)
        return self

    def score_samples(self, X: Any) -> Floats:
        """log p(x) for each row."""
        rows = self._rows(X, fitting=False)
        return self.model_.log_density(rows)

    def score(self, X: Any, y: None = None) -> float:
        """The log likelihood of the rows that have no missing value."""
        return float(np.nansum(self.score_samples(X)))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Draws from the estimate, one row each."""
        check_is_fitted(self)
        seed = check_random_state(random_state).randint(np.iinfo(np.int32).max)
        return np.asarray(self.model_.sample(n_samples, seed=seed)).reshape(n_samples, -1)


@dataclass(eq=False, repr=False, kw_only=True)
class DensifyImputer(OneToOneFeatureMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Fills missing numbers, dates and categories. The parameters are those of `densify.impute`.

    It learns in `fit`, and nothing in `transform`. A column with no values stays as it is.
    """

    draw: bool | None = None
    seed: int | None = None
    columns: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    date_format: str | None = None
    jobs: int | None = None

    def fit(self, X: Any, y: None = None) -> Self:
        """Fits each column to the others. `y` is ignored."""
        self.imputer_ = FittedImputer(self._rows(X, fitting=True), self._given(), for_queries=True)
        return self

    def transform(self, X: Any) -> Any:
        """X with its missing values filled: an array for an array, and else a DataFrame."""
        rows = self._rows(X, fitting=False)
        filled = self.imputer_.fill(rows)
        return filled.to_numpy(copy=True) if isinstance(rows, np.ndarray) else filled
