"""What every classifier takes and gives."""

from dataclasses import dataclass, field
from typing import Protocol

from densify._core.arrays import Floats
from densify._core.records import stored
from densify._core.tuning import Choice, Trial


class Classifier(Protocol):
    """What a fitted model must do. Priors, costs and ties are left to `Decision`."""

    def log_scores(self, x: Floats) -> Floats:
        """log p(c | x) under the training shares, up to a constant in each row of `x`."""


@stored("fit", "classifier", "chosen", "trials")
@dataclass(frozen=True)
class Fit:
    """A classifier, and how its settings were chosen."""

    classifier: Classifier
    chosen: dict[str, Choice] = field(default_factory=dict)  # settings that the fit decided
    trials: tuple[Trial, ...] = ()
