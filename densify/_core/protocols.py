"""What a fitted classifier or regressor may offer besides its predictions.

Callers ask with `isinstance`, and never by the name of a model.
"""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

from densify._core.arrays import Floats
from densify._core.sample import RegressionSample, Sample

if TYPE_CHECKING:
    from densify._core.classifiers.base import Classifier
    from densify._core.features.terms import Coefficients, Term


@runtime_checkable
class LinearClassifier(Protocol):
    """Its log odds are linear in some terms."""

    def coefficients(self, sample: Sample, priors: Floats, reference: int) -> "Coefficients":
        """Each class's against the `reference`, under the `priors`, for the fitted `sample`."""


@runtime_checkable
class LinearRegressor(Protocol):
    """Its mean is linear in some terms."""

    def estimates(self, sample: RegressionSample) -> tuple[list["Term"], Floats, Floats, float]:
        """For the fitted `sample`: terms, coefficients, standard errors and degrees of freedom."""


@runtime_checkable
class HasNeighbours(Protocol):
    """It predicts from a few training rows, which it can name."""

    def voters(self, x: Floats) -> list[list[int]]:
        """The numbers of the neighbours of each row of `x`, nearest first, counted from 1."""


@runtime_checkable
class HasClassDistances(Protocol):
    """It measures how far each class is, so that the nearer one can win a tie."""

    def class_distances(self, x: Floats) -> Floats:
        """For each row of `x`, a distance to each class."""


@runtime_checkable
class HasSmoothStandIn(Protocol):
    """Its odds jump or are infinite, so explanations use a smooth classifier in its place."""

    @property
    def smoothed(self) -> "Classifier":
        """The stand-in."""


@runtime_checkable
class HasColumnShares(Protocol):
    """It may have learned a metric."""

    @property
    def column_shares(self) -> Floats | None:
        """Each feature's share of the mean squared distance, or None if it learned none."""
