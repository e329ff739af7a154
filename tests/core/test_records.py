"""A record keeps its stored fields, and nothing else."""

import pickle

import numpy as np
import pytest

from densify._core.features.encoding import Category
from densify._core.records import RECORD_KINDS, record_kind
from tests.core.samples import fitted, sample_of


def test_a_pickle_holds_the_fields_and_no_cache():
    category = Category.of(0, np.array([2.0, 5, 5, 5]), None)
    category.codes(np.array([[5.0]]))
    copy = pickle.loads(pickle.dumps(category))
    assert set(vars(category)) > set(vars(copy)) == {"source", "levels", "shares"}
    assert (copy.levels.tolist(), copy.shares.tolist()) == ([2, 5], [0.25, 0.75])


def test_a_field_may_be_stored_under_another_name():
    sample = sample_of(np.eye(2), np.arange(2), copies=np.array([3, 1]))
    knn = fitted("knn:k=1", sample).classifier
    kind = record_kind(knn)
    fields = kind.fields_of(knn)
    assert kind is RECORD_KINDS["knn"]
    assert "counts" not in fields
    assert fields["copies"].tolist() == kind.build(fields).counts.tolist() == [3, 1]
    assert record_kind(sample) is None


@pytest.mark.parametrize("names", [["name"], ["name", "levels", "unit"], ["name", "unit"]])
def test_other_fields_are_refused(names):
    with pytest.raises(ValueError, match="the record feature has other fields"):
        RECORD_KINDS["feature"].build(dict.fromkeys(names))
