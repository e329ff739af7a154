"""The flags and the help of `densify compare`."""

from dataclasses import replace

from densify._cli import flags
from densify._cli.commands import shared
from densify._models.registry import CLASSIFIERS
from densify._options.catalogue.densities import DATE_FORMAT, GEO, LOG, PERIOD, POINT_MASS
from densify._options.catalogue.evaluation import FOLDS, INTERVAL, METRIC, REPEATS, ROLE_SETTINGS
from densify._options.settings import Setting

_MODEL_HELP = "A model to try; knn:k=1,5,15 is three. Repeatable. [default: all, some tuned]"
_INTERVAL_HELP = "With --regress, the interval that coverage and width are for."


@flags.command(
    "compare",
    {
        "Models": [
            flags.option(
                Setting("model", str, "SPEC", _MODEL_HELP, None, "-m", tuple(CLASSIFIERS)),
                multiple=True,
            ),
            flags.switch("density", "Compare density estimates, not classifiers."),
            flags.switch("regress", "Compare regressors, not classifiers."),
            flags.text(
                "truth", "COL", "A column of reference predictions, or of the true density."
            ),
        ],
        "Columns": shared.LABELS_AND_COLUMNS,
        "Scoring": [
            *flags.options_for(
                [
                    METRIC,
                    replace(INTERVAL, help=_INTERVAL_HELP),
                    FOLDS,
                    REPEATS,
                    *ROLE_SETTINGS,
                    DATE_FORMAT,
                ]
            ),
            flags.path("--query", help="Score on this test file, not on folds."),
        ],
        "Decision": shared.DECISION,
        "Results": [
            flags.switch("per_fold", "Give a row for each model and fold."),
            flags.switch("timings", "Add the seconds that each model took."),
            flags.path("--save", metavar="MODEL", help="Store the winner, refitted on all rows."),
            *shared.PICTURES,
        ],
        "Kinds of column (with --density)": flags.options_for([LOG, PERIOD, POINT_MASS, GEO]),
        "Reading": shared.READING,
        "Output": [*shared.OUTPUT, *shared.RUNNING],
    },
    [
        "densify compare penguins.csv -t species --save best.npz",
        "densify compare visits.csv -t died --group patient_id --metric auc",
        "densify compare wine.csv -m lda -m knn:k=1,5,15 --folds loo",
        "densify compare sales.csv -t price --regress --metric pinball",
        "densify compare iris.csv --density -m parzen:bandwidth=auto,scott",
    ],
    shared.FILE,
)
def compare(given: flags.CommandLine) -> None:
    """Rank models by cross-validation, on the same folds.

    Tuning happens inside each fold. diff is a model's distance from the best, and diff_se its
    standard error.
    """
    from densify._cli.handlers.compare import rank

    rank(given)
