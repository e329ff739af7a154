from densify._cli import options as o
from densify._modelling.catalogue import CLASSIFIERS, FOLDS
from densify._modelling.settings import Setting, word_setting

REPORTS = ("rows", "metrics", "confusion", "thresholds", "coefficients", "tuning", "summary")
_MODEL_HELP = f"One of {', '.join(CLASSIFIERS)}; or a spec, such as knn:k=5:scale=none."


@o.command(
    "classify",
    {
        "Model": [
            o.option(Setting("model", str, "SPEC", _MODEL_HELP, "knn", "-m", tuple(CLASSIFIERS))),
            *o.model_options(CLASSIFIERS),
        ],
        "Columns": o.LABELS_AND_COLUMNS,
        "Decision": o.DECISION,
        "Results": [
            o.path("--query", help="Predict the rows of this file, matched by name."),
            o.option(FOLDS),
            o.option(word_setting("report", REPORTS, "The table to give.")),
            o.SAVE,
            o.LOAD,
            *o.PICTURES,
        ],
        "Reading": o.READING,
        "Output": [*o.OUTPUT, *o.RUNNING],
    },
    [
        "densify classify train.csv -t species -m lda --query new.csv -o out.csv",
        "densify classify heart.csv -m logistic --report coefficients",
        "densify classify iris.csv -c petal_length,petal_width -m qda --plot",
    ],
    o.FILE,
)
def classify(options: o.Options) -> None:
    """Predict a label, with a probability for each class.

    Without --query, each row of FILE is predicted by a model that did not see it.
    """
    from densify._cli.predicting import predict

    predict(options)
