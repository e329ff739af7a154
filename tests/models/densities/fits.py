"""Density models of small tables."""

import pytest

from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.transforms import TransformChoice
from densify._errors import DensifyError
from densify._models.densities.fitting import density_data
from densify._models.densities.model import DENSITIES
from densify._options.settings import make_spec
from tests.data.tables import heard, table_with

UNIT = "parzen:bandwidth=1"


def data_of(cells, columns=None, missing=None, by=None, weights=None, counts=None, **kinds):
    """The `cells` are as `table_with` takes them, and `kinds` are those of `TransformChoice`."""
    table, roles = table_with(cells, name="t.csv"), RoleChoice(weights, counts, by=by)
    choice = ColumnChoice(columns, missing=missing)
    return density_data(table, choice, roles, TransformChoice(**kinds))


def spec_of(text=UNIT):
    return make_spec(DENSITIES, text)


def model_of(cells, spec=UNIT, **options):
    return data_of(cells, **options).fit(spec_of(spec))


def refusal(function, *arguments, **keywords):
    """The error, as a command words it."""
    with pytest.raises(DensifyError) as error:
        heard(function, *arguments, **keywords)
    return str(error.value)
