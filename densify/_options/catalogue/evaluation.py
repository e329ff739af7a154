"""The settings of cross-validation, and of the predictions and scores that it gives."""

from densify._options import parsers
from densify._options.catalogue.densities import share
from densify._options.settings import Setting, word_setting

CLASSIFIER_METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "log_loss", "brier", "auc")
REGRESSOR_METRICS = ("rmse", "mae", "pinball")
SCORE_REPORTS = ("metrics", "classes", "confusion", "thresholds", "calibration", "importance")
MODEL_REPORTS = ("coefficients", "tuning", "summary")
DEFAULT_INTERVAL = 0.9

REPORT = word_setting("report", ("rows", *SCORE_REPORTS, *MODEL_REPORTS), "The table to give.")
REGRESSION_REPORT = word_setting(
    "report", ("rows", "metrics", "calibration", "importance", *MODEL_REPORTS), "The table to give."
)
TOWARD = Setting(
    "toward", parsers.label, "CLASS", "With --explain, give the columns that raise this class."
)
INTERVAL = Setting(
    "interval", share, "P", "The chance that the target lies from low to high.", DEFAULT_INTERVAL
)
QUANTILE_LEVELS = Setting(
    "levels", parsers.several(share), "P,P", "Add these quantiles, as q_0.1 and so on."
)
ABOVE = Setting("above", parsers.number, "V", "Add p_above, the chance of a target above V.")
FOLDS = Setting(
    "folds",
    parsers.either(parsers.whole(2), parsers.choice("loo")),
    "N|loo",
    "The number of cross-validation folds; loo leaves out one row or group at a time.",
    5,
)
REPEATS = Setting("repeats", parsers.whole(1, 1000), "N", "Reshuffle the folds this many times.", 1)
METRIC = Setting(
    "metric",
    parsers.choice(*CLASSIFIER_METRICS, *REGRESSOR_METRICS),
    "NAME",
    f"The score that ranks the models: {', '.join(CLASSIFIER_METRICS)}; or with --regress, "
    f"{', '.join(REGRESSOR_METRICS)}. [default: the first]",
    words=(*CLASSIFIER_METRICS, *REGRESSOR_METRICS),
)

ROLE_SETTINGS = (
    Setting("group", str, "COL", "Keep the rows of each subject in one fold. It may be A,B."),
    Setting("time", str, "COL", "Predict each block of time from the earlier ones."),
    Setting("weights", str, "COL", "Relative weights of the rows, in the fit and the scores."),
    Setting("counts", str, "COL", "How many identical rows each row stands for."),
)
