"""Migrations of the records of classifiers."""

from densify._core.features.spaces import ScaledSpace
from densify._core.records import Fields
from densify._io.model_files.migrations.steps import Migrations, adding


def _with_space(fields: Fields) -> Fields:
    """The encoding and the scaling became one record, so that a learned metric can stand there."""
    others = {name: value for name, value in fields.items() if name not in ("encoding", "scaling")}
    return others | {"space": ScaledSpace(fields["encoding"], fields["scaling"])}


def _knn(fields: Fields) -> Fields:
    return _with_space(fields) | {"weights": None, "copies": None, "numbers": None}


FROM_1: Migrations = {
    "classifier-model": adding(typical=None),
    "encoding": adding(coded=()),
    "knn": _knn,
    "parzen": _with_space,
    "logistic": adding(levels=(), separated=False),
    "qda": adding(levels=()),
}

FROM_2: Migrations = {}
