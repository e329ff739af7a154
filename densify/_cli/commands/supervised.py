"""The flags and the help of `densify classify` and `densify regress`."""

from dataclasses import replace

import click

from densify._cli import flags
from densify._cli.commands import shared
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._options.catalogue import evaluation
from densify._options.catalogue.classifiers import MODEL_SETTINGS
from densify._options.catalogue.densities import DATE_FORMAT
from densify._options.catalogue.evaluation import FOLDS, REPORT, ROLE_SETTINGS
from densify._options.settings import Setting

_NOT_FOR_REGRESSORS = ("shrinkage", "ddof", "marginal", "laplace")
_QUERY = flags.path("--query", help="Predict the rows of this file, matched by name.")
_EXPLAIN = flags.switch("explain", "Add the reasons for each prediction.")
_FOLDS = flags.options_for([FOLDS, *ROLE_SETTINGS, DATE_FORMAT])


def _model_option(names: tuple[str, ...]) -> click.Option:
    """The first name is the default."""
    help = f"One of {', '.join(names)}; or a spec, such as knn:k=5:scale=none."
    return flags.option(Setting("model", str, "SPEC", help, names[0], "-m", names))


@flags.command(
    "classify",
    {
        "Model and results": [
            _model_option(tuple(CLASSIFIERS)),
            _QUERY,
            flags.option(REPORT),
            _EXPLAIN,
            flags.option(evaluation.TOWARD),
            shared.SAVE,
            shared.LOAD,
            *shared.PICTURES,
        ],
        "Columns": shared.LABELS_AND_COLUMNS,
        "Rows and folds": _FOLDS,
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

    Without --query, each row of FILE is predicted by cross-validation: by a model that did not
    see it.
    """
    from densify._cli.handlers import supervised

    supervised.classify(given)


@flags.command(
    "regress",
    {
        "Model and results": [
            _model_option(tuple(REGRESSORS)),
            _QUERY,
            *flags.options_for([evaluation.INTERVAL, evaluation.QUANTILE_LEVELS, evaluation.ABOVE]),
            flags.option(evaluation.REGRESSION_REPORT),
            _EXPLAIN,
            shared.SAVE,
            shared.LOAD,
            *shared.PICTURES,
        ],
        "Columns": shared.LABELS_AND_COLUMNS,
        "Rows and folds": _FOLDS,
        "Options of the models": flags.model_options(
            replace(own, help=own.help.replace("(logistic)", "(linear)"))
            for own in MODEL_SETTINGS
            if own.name not in _NOT_FOR_REGRESSORS
        ),
        "Reading": shared.READING,
        "Output": [*shared.OUTPUT, *shared.RUNNING],
    },
    [
        "densify regress sales.csv -t price --query listings.csv --explain",
        "densify regress sales.csv -t price --report metrics",
        "densify regress sales.csv -t price -m linear --report coefficients",
        "densify regress loads.csv -c temperature -t load --time day --above 900 --plot",
    ],
    shared.FILE,
)
def regress(given: flags.CommandLine) -> None:
    """Predict a number, with a prediction interval.

    predicted is the mean of the target given the other columns, and low and high are quantiles of
    its conditional distribution. Where a row has the target, cdf is the chance of one at most that
    high. Without --query, each row of FILE is predicted by cross-validation: by a model that did
    not see it.
    """
    from densify._cli.handlers import supervised

    supervised.regress(given)
