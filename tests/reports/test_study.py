"""What a study fits, when it does so, and which rows it tests and draws."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from densify._data.preparation import NO_ROLES, RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.supervised import labelled_rows
from densify._errors import OptionError
from densify._evaluation.classification import Classification
from densify._evaluation.plan import Plan
from densify._feedback import Recorder, Remark, collected_warnings, listening, warn
from densify._io.frames import as_table
from densify._models.classifiers import DecisionChoice
from densify._models.registry import CLASSIFIERS
from densify._options.settings import make_spec
from densify._reports import study as studies
from densify._reports.classifiers import ClassColumns, decision_of
from densify._reports.study import Query, Study, Training

LEARNER = Classification(DecisionChoice(costs={"b": 3}))


def table_of(**columns):
    return as_table(pd.DataFrame(columns))


def training(model="knn:k=1"):
    """The second row has no label."""
    x, y = [0, 7, 1.5, 2, 9, 8.5, 10], ["a", None, "a", "a", "b", "b", "b"]
    roles = RoleChoice(weights="w")
    data = labelled_rows(table_of(x=x, w=[1, 1, 1, 2, 1, 1, 4], y=y), "y", ColumnChoice(), roles)
    return Training(data, make_spec(CLASSIFIERS, model), NO_ROLES)


def saved(query=None, seed=0):
    model = Study(LEARNER, Plan(), training()).model
    return Study(Classification(DecisionChoice()), Plan(seed=seed), fitted=model, query=query)


def test_a_study_knows_its_columns_and_decision_with_or_without_a_fit():
    unfitted = Study(LEARNER, Plan(), training())
    for study in (unfitted, saved()):
        assert (study.schema.names, study.target, study.classes) == (["x"], "y", ("a", "b"))
        assert (study.spec.name, study.spec.settings["k"]) == ("knn", 1)
        assert_array_equal(decision_of(study).costs, [1, 3])
    assert "model" not in vars(unfitted)


def test_the_fit_says_what_it_chose_and_does_not_repeat_the_warning_of_the_folds():
    class Wary(Classification):
        def fit(self, data, spec):
            warn("beware")
            return super().fit(data, spec)

    def said_by(*steps):
        study = Study(Wary(DecisionChoice()), Plan(2), training("knn:scale=none"))
        with listening(recorder := Recorder()):
            for step in steps:
                step(study)
        return study, recorder.remarks

    study, said = said_by(lambda study: study.model)
    chosen = Remark("notice", f"fitted knn: k = {study.model.settings['k']}")
    assert said == [Remark("warning", "beware"), chosen]
    _, said = said_by(lambda study: study.test.outcome, lambda study: study.model)
    assert [own.message.split(":")[0] for own in said] == [
        "beware",
        "knn, held out in 2 folds",
        "fitted knn",
    ]
    assert said[1].message.startswith("knn, held out in 2 folds: k = ")


def test_a_saved_model_has_no_training_rows():
    with pytest.raises(OptionError, match=r"^slopes need the training rows, which a saved model"):
        saved().training_sample("slopes")
    for ask in (lambda study: study.test, Study.rows_to_draw):
        with pytest.raises(OptionError, match="does not keep its training rows; give x and y"):
            ask(saved())


def batches(_model):
    """Four batches of two rows."""
    return (table_of(x=[start, start + 1], y=["a", "new"]) for start in (0, 2, 4, 6))


@pytest.mark.parametrize(("wanted", "drawn"), [(1, 2), (4, 4), (5, 6), (99, 8)])
def test_the_first_batches_of_a_query_are_kept_to_draw_and_are_still_scored(
    wanted, drawn, monkeypatch
):
    monkeypatch.setattr(studies, "QUERY_ROWS_DRAWN", wanted)
    study = saved(Query(batches, is_drawn=True))
    with collected_warnings() as warnings:
        assert_array_equal(study.rows_to_draw().x[:, 0], np.arange(drawn))
        assert warnings == []
        assert_array_equal(study.test.outcome.predicted, [0] * 6 + [1] * 2)


def test_a_query_that_is_not_drawn_is_not_read_ahead():
    unread = batches(None)
    test = saved(Query(lambda _: unread, RoleChoice(weights="w"), True), seed=7).test
    assert (test.roles.weights, test.roles_required, test.seed) == ("w", True, 7)
    assert len(list(unread)) == 4


def test_the_fitted_rows_are_drawn_rather_than_a_query_which_needs_no_labels():
    query = Query(lambda _: [table_of(x=[5.0])], is_drawn=True)
    study = Study(LEARNER, Plan(), training(), query=query)
    rows = study.rows_to_draw()
    assert_array_equal(rows.x[:, 0], [0, 1.5, 2, 9, 8.5, 10])
    assert_array_equal(rows.targets.values, [0, 0, 0, 1, 1, 1])
    assert_array_equal(rows.rows.weights.relative * 4, [1, 1, 2, 1, 1, 4])
    assert_array_equal(study.first_query_rows().x, [[5]])


def test_a_dropped_row_is_blank_in_each_columns_own_type_and_an_unlabelled_one_is_predicted():
    table = table_of(x=[0, np.nan, 1.5, 9, 8.5, 7], y=["a", "a", "a", "b", "b", None])
    data = labelled_rows(table, "y", ColumnChoice(missing="drop"))
    study = Study(LEARNER, Plan(2), Training(data, make_spec(CLASSIFIERS, "knn:k=1"), NO_ROLES))
    written, tally = study.test.rows(ClassColumns())
    assert [column.is_text for column in written.columns] == [True, False, False]
    assert list(written["predicted"]) == ["a", "", "a", "b", "b", "b"]
    assert_array_equal(written["p_b"], [0, np.nan, 0, 1, 1, 1])
    assert (tally.labelled, list(tally.predicted)) == (4, [2, 3])
