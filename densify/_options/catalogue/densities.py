"""The settings of the densities, and of the reports on them."""

from typing import Any

from densify._options import parsers, places
from densify._options.catalogue.general import DISTANCE, KERNEL, SCHEDULE, TOLERANCE
from densify._options.settings import Setting, word_setting

RULES = ("auto", "scott", "silverman", "sj", "lscv", "mlcv")

PARZEN_SETTINGS = (
    KERNEL,
    Setting(
        "bandwidth",
        parsers.either(parsers.several(parsers.positive), parsers.choice(*RULES)),
        "H|RULE",
        "The width of the kernel: one number, one per column (0.3,5), or a rule: "
        f"{', '.join(RULES)}.",
        "auto",
        "-b",
        RULES,
    ),
    Setting("alpha", parsers.positive, "A", "Set the bandwidth to A/sqrt(n)."),
    SCHEDULE,
    word_setting("covariance", ("diagonal", "full"), "full tilts the kernel with the data."),
    Setting(
        "bounds",
        places.bounds,
        "LO:HI",
        "Hard limits, such as 0: or 0:1. One for all columns, or one per column.",
    ),
    Setting("adaptive", parsers.switch, "", "Widen the kernels where rows are sparse.", False),
    TOLERANCE,
)
KNN_SETTINGS = (
    Setting("k", parsers.whole(1), "K", "The number of neighbours."),
    Setting("alpha", parsers.positive, "A", "Set k to A*sqrt(n). Without -k, A is 1."),
    DISTANCE,
    word_setting("scale", ("none", "standard"), "standard gives each column the same spread."),
)

LOG = Setting(
    "log", places.all_or_names, "A,B", "Estimate these skewed, positive columns on a log scale.", ()
)
PERIOD = Setting("period", places.periods, "A=P", "Column A wraps around at P, as in hour=24.")
POINT_MASS = Setting(
    "point_mass",
    places.place,
    "V",
    "Keep the rows equal to V, such as zeros, as a point mass of their own.",
)
DATE_FORMAT = Setting(
    "date_format",
    places.date_format,
    "FORMAT",
    "How dates are written: dmy, mdy, ymd, or codes such as %d.%m.%Y.",
)
GEO = Setting(
    "geo",
    places.all_or_names,
    "LON,LAT",
    "Fit these two columns as degrees on the globe. The bandwidth is then in km, "
    "densities are per square km, and areas in square km.",
    (),
)
TRANSFORM_SETTINGS = (LOG, PERIOD, POINT_MASS, DATE_FORMAT, GEO)
WEIGHTS = Setting("weights", str, "COL", "Weigh the rows by this column.")
COUNTS = Setting("counts", str, "COL", "Each row stands for this many identical rows.")

AT = Setting("at", parsers.several(places.place), "X,Y", "At this point. Repeatable.")
GRID = Setting(
    "grid",
    parsers.several(places.grid_axis),
    "N|LO:HI:N",
    "On a grid of N points: one for all columns, or one per column.",
)
LOWEST = Setting("lowest", parsers.whole(1), "N", "Give only the N least likely rows.")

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
