"""What `compare` tries when no model is named, and which of them it puts first."""

from densify._core.arrays import Floats
from densify._models.registry import CLASSIFIERS
from densify._options.settings import Spec, expand_specs

# Each kind of model is tried at its defaults. These variants earn their time as well.
VARIANTS = ("lda:shrinkage=auto", "qda:shrinkage=auto")

# It is the best on most tables, so a small lead over it is more likely luck than merit.
FAVOURITE = "kernel-machine"
STANDARD_ERRORS_TO_WIN = 2.0


def default_specs() -> list[Spec]:
    """The models to compare."""
    return expand_specs(CLASSIFIERS, [*CLASSIFIERS, *VARIANTS])


def pick(names: list[str], diff: Floats, diff_se: Floats) -> int:
    """Which of the ranked models to put first, given how far each is behind the best score."""
    if FAVOURITE not in names:
        return 0
    place = names.index(FAVOURITE)
    return place if diff[place] <= STANDARD_ERRORS_TO_WIN * diff_se[place] else 0
