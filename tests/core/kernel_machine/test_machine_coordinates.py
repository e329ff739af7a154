"""The kernel machine's coordinates, under weights, missing values, outliers and many levels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from densify._core.kernel_machine import coordinates
from densify._core.kernel_machine.coordinates import CLIP, fit_coordinates, fit_scores, mixed_scores

NAN = np.nan
FORMS = ["standard", "mixed", "ramps"]
IS_CATEGORY = np.array([False, True, False, False])


@pytest.fixture
def table(rng):
    """A constant, a category, a number with gaps, and a skewed one."""
    x = np.c_[np.ones(50), rng.integers(4, size=50), rng.normal(size=50), rng.lognormal(size=50)]
    x[:6, 2] = NAN
    return x


@pytest.mark.parametrize("form", FORMS)
def test_mass_gives_the_coordinates_of_repeated_rows(rng, table, form):
    counts, queries = rng.integers(1, 6, 50), np.vstack([table, [1, 9, NAN, 99]])
    weighted = fit_coordinates(table, counts * 1.0, IS_CATEGORY)
    repeated = fit_coordinates(table.repeat(counts, axis=0), np.ones(counts.sum()), IS_CATEGORY)
    assert_allclose(weighted.of(queries, form), repeated.of(queries, form), atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_each_coordinate_depends_on_its_own_source_alone(table, form):
    fitted = fit_coordinates(table, np.ones(50), IS_CATEGORY)
    for source in range(4):
        changed = table.copy()
        changed[:, source] = table[::-1, source]
        differs = (fitted.of(changed, form) != fitted.of(table, form)).any(axis=0)
        assert_array_equal(differs, fitted.sources(form) == source)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_encoded_in_blocks_and_in_single_precision(monkeypatch, table, form):
    monkeypatch.setattr(coordinates, "BLOCK_CELLS", 1)
    fitted, x = fit_coordinates(table, np.ones(50), IS_CATEGORY), np.tile(table, (11, 1))
    found = fitted.of_table(x, form)
    assert found.dtype == np.float32
    assert_allclose(found, fitted.of(x, form), atol=1e-6)


def test_the_mixed_score_of_tied_values_uses_their_mid_ranks():
    values, counts = np.array([0.0, 1, 5, 20]), np.array([4, 1, 2, 3])
    repeated = values.repeat(counts)
    standard = CLIP * np.tanh(stats.zscore(repeated) / CLIP)
    expected = (standard + stats.zscore(stats.rankdata(repeated))) / 2
    assert_allclose(mixed_scores(values, counts * 1.0).repeat(counts), expected)
    assert mixed_scores(np.full(3, 7.0), np.ones(3)).tolist() == [0, 0, 0]


def test_outliers_are_pulled_in_to_a_multiple_of_the_usual_range(monkeypatch):
    """With five knots, the usual range lies between the quartiles, 12 and 16."""
    monkeypatch.setattr(coordinates, "KNOTS", 5)
    values = np.array([-900.0, 11, 12, 13, 14, 15, 16, 18, 5000])
    scores = fit_scores(np.c_[values], np.ones(9), np.array([0]))
    reach = 4 * coordinates.OUTLIER_RANGES
    tame = values.clip(14 - reach, 14 + reach)
    assert_allclose(
        np.r_[scores.medians, scores.centres, scores.spreads], [14, tame.mean(), tame.std()]
    )


def test_a_column_with_no_usual_range_keeps_its_rare_values():
    values = np.r_[np.zeros(999), -7]
    scores = fit_scores(np.c_[values], np.ones(1000), np.array([0]))
    assert_allclose(np.r_[scores.centres, scores.spreads], [values.mean(), values.std()])


@pytest.mark.parametrize(("budget", "ramps"), [(2, 1), (10, 3), (900, 5)])
def test_the_columns_share_a_budget_of_ramps(rng, monkeypatch, budget, ramps):
    monkeypatch.setattr(coordinates, "RAMP_BUDGET", budget)
    monkeypatch.setattr(coordinates, "MOST_RAMPS", 5)
    fitted = fit_coordinates(rng.normal(size=(40, 3)), np.ones(40), np.zeros(3, bool))
    assert np.bincount(fitted.sources("ramps")).tolist() == [ramps] * 3


@pytest.mark.parametrize(
    ("sizes", "edges"),
    [
        ([1, 1, 1, 1, 99], [0, 1, 2, 3, 4]),
        ([1] * 7, [0, 1, 3, 5, 6]),
        ([6, 1, 1, 1, 1, 1, 6], [0, 3, 6]),
        ([20, 1, 1, 1, 1, 1, 4], [0, 2, 3, 6]),
        ([9, 1, 1, 1, 1, 1, 1, 1, 1], [0, 4, 8]),
        ([5, 1, 4, 1, 1, 1, 1, 1, 2], [0, 2, 5, 8]),
    ],
)
def test_ramps_join_a_few_values_or_else_quantiles_and_if_those_coincide_the_middle_value(
    sizes, edges
):
    found = coordinates._ramp_edges(np.arange(len(sizes)) * 1.0, np.array(sizes, float), count=4)
    assert found.tolist() == edges


def test_only_the_heaviest_levels_get_indicators_and_ties_go_to_the_first_seen(monkeypatch):
    monkeypatch.setattr(coordinates, "MOST_INDICATORS", 2)
    x, mass = np.c_[[2.0, 0, 1, 1, 3], [4] * 5], np.array([2.0, 2, 0.5, 0.5, 5])
    fitted = fit_coordinates(x, mass, np.array([True, True]))
    others = [0.5, 0.2]
    assert_allclose(fitted.of(x, "mixed"), [[0, 1], others, others, others, [1, 0]])


def test_room_is_asked_for_before_a_table_is_encoded(monkeypatch, table):
    asked = []
    monkeypatch.setattr(coordinates, "require_room", lambda *given: asked.append(given[:2]))
    z = fit_coordinates(table, np.ones(50), IS_CATEGORY).of_table(table, "ramps")
    assert asked == [z.shape]
