"""The flags and the help of `densify classify`."""

from densify._cli import flags
from densify._cli.commands import shared
from densify._models.registry import CLASSIFIERS
from densify._options.catalogue.classifiers import MODEL_SETTINGS
from densify._options.catalogue.densities import DATE_FORMAT
from densify._options.catalogue.evaluation import FOLDS, REPORT, ROLE_SETTINGS
from densify._options.settings import Setting

_MODEL_HELP = f"One of {', '.join(CLASSIFIERS)}; or a spec, such as knn:k=5:scale=none."


@flags.command(
    "classify",
    {
        "Model and results": [
            flags.option(
                Setting("model", str, "SPEC", _MODEL_HELP, "knn", "-m", tuple(CLASSIFIERS))
            ),
            flags.path("--query", help="Predict the rows of this file, matched by name."),
            flags.option(REPORT),
            flags.switch("explain", "Add the reasons for each prediction."),
            shared.SAVE,
            shared.LOAD,
            *shared.PICTURES,
        ],
        "Columns": shared.LABELS_AND_COLUMNS,
        "Rows and folds": flags.options_for([FOLDS, *ROLE_SETTINGS, DATE_FORMAT]),
        "Decision": shared.DECISION,
        "Options of the models": flags.model_options(MODEL_SETTINGS),
        "Reading": shared.READING,
        "Output": [*shared.OUTPUT, *shared.RUNNING],
    },
    [
        "densify classify train.csv -t species -m lda --query new.csv -o out.csv",
        "densify classify visits.csv -t died --group patient_id --report classes",
        "densify classify heart.csv -m logistic --report coefficients",
        "densify classify iris.csv -c petal_length,petal_width -m qda --plot",
    ],
    shared.FILE,
)
def classify(given: flags.CommandLine) -> None:
    """Predict a label, with a probability for each class.

    Without --query, each row of FILE is predicted by a model that did not see it.
    """
    from densify._cli.handlers.classify import predict

    predict(given)
