"""The settings of the answers that a density gives."""

from typing import Any

from densify._options import parsers
from densify._options.settings import Setting

ANSWERS = ("quantiles", "modes", "regions", "clusters")
DEFAULT_LEVELS = {"quantiles": (0.05, 0.25, 0.5, 0.75, 0.95), "regions": (0.5, 0.95)}


def share(given: Any) -> float:
    """A number above 0 and below 1."""
    try:
        parsed = parsers.number(given)
    except ValueError:
        parsed = 0
    if not 1 / parsers.LARGEST <= parsed < 1:
        raise ValueError("a share above 0 and below 1 (5% is 0.05)")
    return parsed


LEVELS = Setting(
    "levels",
    parsers.several(share),
    "P,P",
    "The levels of quantiles (0.05,0.25,0.5,0.75,0.95) or of regions (0.5,0.95).",
)
BAND = Setting(
    "band",
    share,
    "P",
    "Add a pointwise confidence interval at this level, such as 0.95, to the density, the cdf or "
    "the quantiles. It leaves out smoothing bias.",
)
