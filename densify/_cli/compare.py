from densify._cli import options as o
from densify._modelling.catalogue import CLASSIFIERS, FOLDS, METRIC, REPEATS
from densify._modelling.settings import Setting

_MODEL_HELP = "A model to try; knn:k=1,5,15 is three. Repeatable. [default: all, some tuned]"


@o.command(
    "compare",
    {
        "Models": [
            o.option(
                Setting("model", str, "SPEC", _MODEL_HELP, None, "-m", tuple(CLASSIFIERS)),
                multiple=True,
            ),
            o.switch("density", "Compare density estimates, not classifiers."),
            o.text("truth", "COL", "A column of reference predictions, or of the true density."),
        ],
        "Columns": o.LABELS_AND_COLUMNS,
        "Decision": o.DECISION,
        "Scoring": [
            *o.options_for([FOLDS, REPEATS, METRIC]),
            o.path("--query", help="Score on this test file, not on folds."),
        ],
        "Results": [
            o.switch("per_fold", "Give a row for each model and fold."),
            o.switch("timings", "Add the seconds that each model took."),
            o.path("--save", metavar="MODEL", help="Store the winner, refitted on all rows."),
            *o.PICTURES,
        ],
        "Reading": o.READING,
        "Output": [*o.OUTPUT, *o.RUNNING],
    },
    [
        "densify compare penguins.csv -t species --save best.npz",
        "densify compare wine.csv -m lda -m knn:k=1,5,15 --folds loo",
        "densify compare iris.csv --density -m parzen:bandwidth=auto,scott",
    ],
    o.FILE,
)
def compare(options: o.Options) -> None:
    """Rank models on the same held-out rows.

    Tuning happens inside each fold. diff is a model's distance from the best, and diff_se its
    standard error.
    """
    from densify._cli.ranking import rank

    rank(options)
