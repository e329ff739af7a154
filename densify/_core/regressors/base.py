"""What every regressor takes and gives."""

from dataclasses import dataclass, field
from typing import Protocol

from densify._core.arrays import Floats, Ints
from densify._core.tuning import Choice, Trial


class Regressor(Protocol):
    """What a fitted model must do. Intervals and quantiles are left to `distribution.py`."""

    def predict(self, x: Floats) -> Floats:
        """The conditional mean E[y | x] of each row, which is finite."""


@dataclass(frozen=True)
class RegressionFit:
    """A regressor, its predictions for training rows that it did not see, and how it was tuned.

    A held-out prediction is made without the row, without its group, or from earlier times, as the
    sample's scheme says. A large sample may give them for only some of its rows.
    """

    regressor: Regressor
    held_out_rows: Ints  # positions in the sample
    held_out_predictions: Floats
    chosen: dict[str, Choice] = field(default_factory=dict)  # settings that the fit decided
    trials: tuple[Trial, ...] = ()
