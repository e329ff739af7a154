"""Settings that several families of models share."""

from dataclasses import replace

from densify._options import parsers
from densify._options.settings import Setting, word_setting

KERNEL_NAMES = (
    "gaussian",
    "hypercube",
    "tophat",
    "triangular",
    "epanechnikov",
    "biweight",
    "cosine",
    "exponential",
)
AUTO = parsers.choice("auto")

KERNEL = word_setting("kernel", KERNEL_NAMES, "The shape of the kernel.")
SCHEDULE = word_setting(
    "schedule",
    ("edge", "volume"),
    "With --alpha: edge is h = A/sqrt(n), and volume is h = A n^(-1/2d).",
)
TOLERANCE = Setting(
    "tolerance",
    parsers.below_one,
    "T",
    "Relative error allowed on every density; 0 is exact.",
    1e-4,
)
NORMS = ("euclidean", "manhattan", "chebyshev")


def _norm(value: object) -> str:
    if str(value).strip().lower() == "cosine":
        raise ValueError(f"one of {', '.join(NORMS)}, since a density needs the volume of a ball")
    return parsers.choice(*NORMS)(value)


DISTANCE = replace(word_setting("distance", NORMS, "What near means."), parse=_norm)
ROW_DISTANCE = word_setting(
    "distance", (*NORMS, "cosine"), "What near means; cosine is 1 - cos, on unscaled numbers."
)

NAMES = parsers.several(lambda name: str(name).strip())
COLUMN_SETTINGS = (
    Setting("columns", NAMES, "A,B", "Use these columns as features.", short="-c"),
    Setting("exclude", NAMES, "A,B", "Leave these columns out.", (), "-x"),
    Setting(
        "missing",
        parsers.choice("drop", "impute", "error"),
        "drop|impute|error",
        "A row with a missing value: densities drop it, and other models impute.",
    ),
)
CATEGORICAL = Setting("categorical", NAMES, "A,B", "Read these columns as categories.", ())

SEED = Setting("seed", parsers.whole(0), "N", "The source of all randomness.", 0)
JOBS = Setting("jobs", parsers.whole(1, 1024), "N", "Worker threads. [default: one for each core]")
