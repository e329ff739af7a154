"""A record of an older format gets the values that keep its old behaviour."""

from types import SimpleNamespace

import numpy as np
import pytest

from densify._core.features.spaces import ScaledSpace
from densify._data.groups import Grouping
from densify._data.transforms import Transform
from densify._io.migrations import migrated
from densify._io.model_files import VERSION

NO_STYLES = {"styles": {}, "dates": {}, "lists": {}, "headed": True}


@pytest.mark.parametrize(
    ("tag", "version", "added"),
    [
        ("classifier-model", 1, {"typical": None, "spellings": None}),
        ("classifier-model", 2, {"spellings": None}),
        ("encoding", 1, {"coded": ()}),
        ("encoding", 2, {}),
        ("knn-density", 1, {"copies": None, "periods": None}),
        ("logistic", 1, {"levels": (), "separated": False}),
        ("parzen-density", 1, {"copies": None, "periods": None}),
        ("qda", 1, {"levels": ()}),
        ("outlier-density", 2, {"spherical": False}),
        ("outlier-group", 2, {"profiles": None}),
        ("schema", 1, {"units": {}} | NO_STYLES),
        ("schema", 2, NO_STYLES),
        ("schema", VERSION, {}),
        ("transform", 2, {"geo": False}),
        ("window", 1, {}),
    ],
)
def test_new_fields_are_neutral(tag, version, added):
    assert migrated(tag, {"own": 7}, version) == {"own": 7} | added


@pytest.mark.parametrize(
    ("tag", "added"), [("parzen", ()), ("knn", ("weights", "copies", "numbers"))]
)
def test_the_encoding_and_the_scaling_become_a_space(tag, added):
    fields = migrated(tag, {"encoding": "coded", "scaling": "scaled", "k": 3}, 1)
    space = fields.pop("space")
    assert (type(space), space.encoding, space.scaling) == (ScaledSpace, "coded", "scaled")
    assert fields == {"k": 3} | dict.fromkeys(added)


@pytest.mark.parametrize(
    ("by", "names", "columns", "keys"),
    [(None, [""], (), ((),)), ("shop", ["east", "west"], ("shop",), (("east",), ("west",)))],
)
def test_one_column_of_groups_becomes_a_grouping(by, names, columns, keys):
    grouping = Grouping(columns, keys)
    assert migrated("density-model", {"by": by, "groups": names}, 2) == {"grouping": grouping}
    groups = [SimpleNamespace(name=name) for name in names]
    monitors = migrated("outlier-model", {"by": by, "groups": groups}, 2)
    assert monitors == {"by": grouping, "groups": groups}


def test_the_first_densities_had_plain_columns():
    schema = SimpleNamespace(features="abc")
    fields = migrated("density-model", {"schema": schema, "by": None, "groups": [""]}, 1)
    assert fields.pop("transform").axes == Transform.identity(3).axes
    assert fields == {"schema": schema, "point_masses": None, "grouping": Grouping()}


def test_an_old_monitor_has_no_pairs_and_its_axes_no_logarithms():
    fields = migrated("outlier-monitor", {}, 2)
    assert fields.pop("pairs").shape == (0, 2)
    assert fields == {"joint_share": 0, "marginal_map": None}
    assert migrated("outlier-axes", {"logged": [True], "bends": 7}, 2) == {"bends": 7}


def test_an_old_calibration_gives_rarity_no_weight():
    fields = migrated("machine-calibration", {"slopes": np.array([2.0, 3.0])}, 2)
    assert fields["slopes"].tolist() == [2, 3, 0]
