"""What each column's sampler is fitted to and is shown, in imputation and in synthesis."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from densify._core.conditional import imputation, matching, synthesis
from densify._core.conditional.constraints import Formula, Order
from densify._core.conditional.imputation import MeanImputer, RandomImputer
from densify._core.conditional.matching import ColumnSampler, Draws
from densify._core.conditional.synthesis import COPY, SOUND, Synthesizer
from densify._core.sample import Feature

NAN = np.nan
NUMBER = Feature("number")


@pytest.fixture
def no_machines(monkeypatch):
    """Donors are then matched at random, which is quick."""
    monkeypatch.setattr(matching, "machine_for", lambda *given: None)


def sampler_of(values_of, formula=None):
    """It draws `values_of(rows, completed)`."""
    return SimpleNamespace(
        donations=SimpleNamespace(formula=formula),
        draw=lambda rows, rng, completed: Draws(values_of(rows, completed), None),
    )


def imputer_of(samplers):
    """Every missing value starts at 0."""
    return RandomImputer(SimpleNamespace(completed=lambda x, rng: np.nan_to_num(x)), samplers)


@pytest.mark.parametrize(("sweeps", "first"), [(1, [1, 10]), (3, [111, 1110])])
def test_each_sweep_draws_every_gap_afresh_given_the_latest_draws(rng, monkeypatch, sweeps, first):
    monkeypatch.setattr(imputation, "SWEEPS", sweeps)
    imputer = imputer_of(
        {
            0: [sampler_of(lambda rows, completed: completed[:, 1] + 1)],
            1: [sampler_of(lambda rows, completed: completed[:, 0] * 10)],
        }
    )
    x = np.array([[NAN, NAN], [NAN, 5], [2, NAN], [7, 8]])
    assert imputer.fill(x, rng).tolist() == [first, [6, 5], [2, 20], [7, 8]]
    assert np.isnan(x).sum() == 4


def test_a_formula_draws_the_rows_that_have_its_terms_and_the_plain_sampler_the_rest(rng):
    double = Formula(np.array([1]), np.array([2.0]), 0)
    by_formula = sampler_of(lambda rows, completed: 2 * completed[:, 1], double)
    plain = sampler_of(lambda rows, completed: np.where(np.isnan(rows[:, 1]), -1, -2))
    filled = imputer_of({0: [by_formula, plain]}).fill(np.array([[NAN, 4], [NAN, NAN]]), rng)
    assert_array_equal(filled, [[8, 4], [-1, NAN]])


def test_a_prediction_never_sees_another_column_s_prediction(rng, monkeypatch):
    monkeypatch.setattr(imputation, "FILLED_ROWS", 1)
    predictor = SimpleNamespace(predict=lambda x: 10 * np.isnan(x).sum(axis=1) + x[:, 2])
    x = np.array([[NAN, NAN, 1], [0, NAN, 2], [NAN, 0, 3], [0, 0, NAN]])
    filled = MeanImputer({0: predictor, 1: predictor}).fill(x, rng)
    assert_array_equal(filled, [[21, 21, 1], [0, 12, 2], [13, 0, 3], [0, 0, NAN]])


def test_the_donors_of_a_gap_are_the_rows_that_have_the_value(rng, monkeypatch):
    monkeypatch.setattr(imputation, "fit_sampler", lambda *given: given)
    a, flag = rng.uniform(1, 2, 80), np.arange(80) % 2
    x = np.c_[a, 3 * a, np.where(flag, NAN, 1), flag]
    x[:10, 1] = NAN
    features = [NUMBER] * 3 + [Feature("flag", ("no", "yes"))]
    samplers = imputation.fit_random_imputer(x, features, np.arange(4) % 2 == 1, rng).samplers
    assert {column: len(own) for column, own in samplers.items()} == {1: 2, 3: 1}
    (donors, _, column, inputs, formula, _, _, completed), plain = samplers[1]
    assert (column, inputs.columns, formula.terms.tolist(), plain[4]) == (1, (0, 2, 3), [0], None)
    assert_array_equal(donors, x[10:])
    assert_array_equal(np.where(np.isnan(donors), NAN, completed), donors)
    assert np.isfinite(completed).all()
    rules = samplers[3][0][6]
    assert any(rule.is_broken(np.ones(1), np.ones(1)) for rule in rules if rule.other == 2)
    assert not any(rule.is_broken(np.array([NAN]), np.zeros(1)) for rule in rules)


def test_among_many_levels_the_commonest_is_predicted_if_no_other_column_varies(rng):
    levels = np.r_[np.arange(imputation.MOST_INDICATORS + 5), 7, 7, NAN]
    x, features = np.c_[np.ones(len(levels)), levels], [NUMBER, Feature("level", ("",) * 99)]
    imputer = imputation.fit_mean_imputer(x, features, np.array([False, True]))
    assert imputer.fill(x, rng)[-1, 1] == 7


def test_only_a_duration_is_a_further_input_of_later_columns(rng, no_machines):
    start = rng.uniform(0, 1000, 60)
    x = np.c_[start, start + rng.exponential(size=60), -3 * start, rng.normal(size=60)]
    samplers = synthesis.fit_synthesizer(x, [NUMBER] * 4, rng).samplers
    assert [own.inputs.columns for own in samplers.values()] == [(), (0,), (0, 1), (0, 1, 2)]
    durations = [[column for column, _ in own.inputs.differences] for own in samplers.values()]
    assert durations == [[], [], [1], [1]]


def test_each_draw_is_told_the_donors_of_the_columns_before_it(rng, monkeypatch, no_machines):
    x = np.column_stack([np.arange(40.0) % n for n in (7, 2, 3)])
    synthesizer = synthesis.fit_synthesizer(x, [NUMBER] * 3, rng)
    told, donors, draw = [], [], ColumnSampler.draw

    def watched(sampler, rows, rng, earlier):
        draws = draw(sampler, rows, rng, earlier)
        told.append(earlier.T.tolist())
        donors.append(draws.donors.tolist())
        return draws

    monkeypatch.setattr(ColumnSampler, "draw", watched)
    synthesizer.candidates(9, rng)
    assert told == [[], donors[:1], donors[:2]]


def test_a_value_is_not_moved_to_where_it_would_break_a_rule(rng, no_machines):
    x = np.c_[np.full(4, np.pi), np.pi * np.array([0, 1, 3, 7])]
    synthesizer = synthesis.fit_synthesizer(x, [NUMBER] * 2, rng)
    ruled = replace(synthesizer.samplers[1], rules=(Order(0, 1, strict=False),))
    samplers = synthesizer.samplers | {1: ruled}
    rows, _ = replace(synthesizer, samplers=samplers, moves_unique_values=True).candidates(200, rng)
    assert rows[:, 1].min() == np.pi and np.any((rows[:, 1] > np.pi) & (rows[:, 1] < 2 * np.pi))


def test_the_only_value_beside_a_point_mass_has_nowhere_to_move(rng):
    x = np.c_[[0.0] * 9 + [np.pi]]
    synthesizer = synthesis.fit_synthesizer(x, [NUMBER], rng)
    assert synthesizer.moves_unique_values
    assert_array_equal(np.sort(synthesizer.candidates(10, rng)[0], axis=0), x)


@pytest.mark.parametrize(
    ("sound", "most_rows", "sizes"),
    [
        (100, 9999, [400, 1800]),
        (390, 9999, [400, 50]),
        (4, 9999, [400, 5940]),
        (100, 500, [400, 500]),
    ],
)
def test_enough_rows_are_drawn_again_to_expect_some_to_spare(
    rng, monkeypatch, sound, most_rows, sizes
):
    """That is 1.5 times the shortfall over the yield, which counts as at least a tenth."""
    settings = {"SPARE": 1.5, "LEAST_YIELD": 0.1, "FEWEST_REDRAWN": 50, "TRIAL_ROWS": 1000}
    for name, value in (settings | {"BATCH_ROWS": most_rows}).items():
        monkeypatch.setattr(synthesis, name, value)
    drawn = []

    def candidates(self, count, rng):
        drawn.append(count)
        is_sound = np.arange(count) < (sound if len(drawn) == 1 else count)
        return np.zeros((count, 1)), np.where(is_sound, SOUND, COPY)

    monkeypatch.setattr(Synthesizer, "candidates", candidates)
    next(Synthesizer(np.empty((0, 1)), (), {}, ()).batches(400, rng))
    assert drawn == pytest.approx(sizes, abs=1)


def test_a_machine_on_some_of_the_rows_keeps_each_with_its_target(rng, monkeypatch):
    fit = lambda rows, targets, designs: SimpleNamespace(machine=(rows.x, targets))  # noqa: E731
    monkeypatch.setattr(matching, "fit_machine", fit)
    x = np.c_[:100] * 1.0
    seen, targets = matching.machine_for(x, [NUMBER], -x, most_rows=30)
    assert_array_equal(targets, -seen)
    assert len(np.unique(seen)) == 30 and np.ptp(seen) > 60
