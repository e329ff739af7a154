from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from densify._core.conditional import matching, synthesis
from densify._core.conditional.constraints import Order
from densify._core.conditional.synthesis import (
    BREAKS_A_RULE,
    COPY,
    SOUND,
    Synthesizer,
    are_copies,
    drawing_order,
    fit_synthesizer,
)
from densify._core.sample import Feature


def features_of(x, categories=()):
    return [
        Feature(
            str(j), tuple(map(str, range(int(np.nanmax(own)) + 1))) if j in categories else None
        )
        for j, own in enumerate(x.T)
    ]


def synthetic(columns, categories=(), count=None):
    x, rng = np.column_stack(columns).astype(float), np.random.default_rng(1)
    batches = fit_synthesizer(x, features_of(x, categories), rng).batches(count or len(x), rng)
    return np.vstack([batch.x for batch in batches])


@pytest.mark.parametrize("large", [False, True])
def test_a_curve_and_its_noise_are_kept_at_any_size(rng, monkeypatch, large):
    if large:
        monkeypatch.setattr(matching, "CELL_DONORS", 40)
        monkeypatch.setattr(matching, "MOST_FITTED_ROWS", 200)
        monkeypatch.setattr(matching, "PLACED_ROWS", 100)
        monkeypatch.setattr(synthesis, "BATCH_ROWS", 500)
    a, group = rng.uniform(-2, 2, 1000), rng.choice(2, 1000, p=[0.7, 0.3])
    y = a**2 + 2 * group + 0.3 * rng.normal(size=1000)
    new_a, new_group, new_y = synthetic([a, group, y], [1], count=1200).T
    assert len(new_y) == 1200
    assert np.std(new_y - new_a**2 - 2 * new_group) == pytest.approx(0.3, abs=0.07)
    assert new_group.mean() == pytest.approx(group.mean(), abs=0.03)
    assert stats.ks_2samp(new_y, y, method="asymp").statistic < 0.04


def test_each_donor_gives_about_once(rng):
    x = rng.normal(size=(400, 3))
    # Independent draws would leave out 1/e of the values.
    assert np.isin(x, synthetic(x.T)).mean() > 0.85


def test_many_rows_get_no_false_ties_and_no_new_values_where_there_are_few(rng):
    sizes = np.r_[rng.choice([1, 2, 4, 8], 199), 64]
    made = synthetic([*rng.normal(size=(3, 200)), sizes], count=2000)
    assert len(np.unique(made[:, 0])) > 1900
    assert set(made[:, 3]) == {1, 2, 4, 8, 64}


def test_two_modes_with_one_mean_are_kept(rng):
    radius = rng.uniform(1, 5, 600)
    y = rng.choice([-1, 1], 600) * radius + 0.1 * rng.normal(size=600)
    new_radius, new_y = synthetic([radius, y]).T
    assert np.corrcoef(new_radius, np.abs(new_y))[0, 1] > 0.9


def test_new_rows_are_hardly_nearer_to_the_fitted_rows_than_to_fresh_ones(rng):
    fitted, fresh = rng.normal(size=(2, 400, 5)) @ rng.normal(size=(5, 5))
    made = synthetic(fitted.T)
    assert np.mean(cdist(made, fitted).min(axis=1) < cdist(made, fresh).min(axis=1)) < 0.65


def test_a_city_stays_in_its_country_however_many_there_are(rng):
    city = rng.integers(150, size=600)
    country, latitude = rng.integers(40, size=150), rng.normal(size=150)
    made = synthetic([country[city], city, latitude[city], rng.normal(size=600)], [0, 1])
    cities = made[:, 1].astype(int)
    assert np.array_equal(made[:, 0], country[cities])
    assert np.array_equal(made[:, 2], latitude[cities])
    assert len(set(cities)) > 0.9 * len(set(city))


def test_a_category_of_many_levels_follows_another(rng):
    origin = rng.integers(50, size=1000)
    destination = np.where(rng.random(1000) < 0.7, origin % 40, rng.integers(40, size=1000))
    made = synthetic([origin, destination, rng.normal(size=1000)], [0, 1])
    assert np.mean(made[:, 1] == made[:, 0] % 40) > 0.4  # Independence gives 0.025.


def test_an_order_and_a_total_hold_in_every_row(rng):
    a = rng.integers(100, size=300)
    b = a + rng.integers(1, 100, 300)
    c = rng.integers(1000, size=300)
    new_a, new_b, new_c, total = synthetic([a, b, c, a + b + c], count=1000).T
    assert np.all(new_a < new_b)
    assert np.array_equal(total, new_a + new_b + new_c)
    assert (a + b + c).min() <= total.min() <= total.max() <= (a + b + c).max()


def test_a_short_duration_is_kept_and_so_is_what_depends_on_it(rng):
    start, duration = rng.uniform(0, 1e6, 400), rng.exponential(10, 400)
    fare = 3 * duration + rng.normal(size=400)
    new_start, end, new_fare = synthetic([start, start + duration, fare]).T
    assert stats.ks_2samp(end - new_start, duration, method="asymp").statistic < 0.06
    assert np.corrcoef(end - new_start, new_fare)[0, 1] > 0.9


def test_one_column_gets_new_values_between_the_real_ones(rng):
    values = np.r_[np.zeros(200), 100 + rng.lognormal(size=300)].round(4)
    (made,) = synthetic([values], count=2000).T
    others = made[made != 0]
    assert len(others) / 2000 == pytest.approx(0.6, abs=0.03)
    assert not np.isin(others, values[np.sum(values[:, None] == values, axis=1) == 1]).any()
    assert others.min() > 100
    assert np.array_equal(made, made.round(4))
    assert stats.ks_2samp(others, values[200:], method="asymp").statistic < 0.05


def test_copies_are_of_rows_that_occur_once():
    real = np.array([[1, np.nan], [2, 0], [2, 0], [3, 0]])
    rows = np.array([[1, np.nan], [2, 0], [3, 0], [3, 1], [1, 0]])
    assert are_copies(rows, real).tolist() == [True, False, True, False, False]


def test_categories_are_drawn_first_and_the_finest_number_last():
    x = np.column_stack([np.arange(12) % n for n in (12, 2, 3, 5)]).astype(float)
    assert drawing_order(x, features_of(x, [1, 3])) == [3, 1, 2, 0]


def synthesizer_of(columns, rng, categories=(), dates=()):
    x = np.column_stack(columns).astype(float)
    return fit_synthesizer(x, features_of(x, categories), rng, dates)


def first_column(values, rng, **changes):
    """Five draws for each real row, of a table with just this column."""
    synthesizer = replace(synthesizer_of([values], rng), moves_unique_values=False)
    return replace(synthesizer, **changes).candidates(5 * len(values), rng)[0][:, 0]


def test_a_rare_value_recurs_no_more_than_it_did_and_a_common_one_is_left_alone(rng):
    distinct, counts = np.sort(rng.normal(size=22)), np.r_[[1] * 8, 2, 3, [1] * 8, 2, 20, 1, 1]
    values = np.r_[distinct.repeat(counts), [np.nan] * 3]
    made = first_column(values, rng)
    assert [np.sum(made == own) for own in distinct] == np.where(
        counts > 2, 5 * counts, counts
    ).tolist()
    assert np.isnan(made).sum() == 15
    moved = first_column(values, rng, moves_unique_values=True)
    assert not np.isin(moved, distinct[counts == 1]).any() and np.sum(moved == distinct[8]) == 2
    dates = first_column(values, rng, dates=[0])
    np.testing.assert_array_equal(np.sort(dates), np.sort(values.repeat(5)))


@pytest.mark.parametrize(("once", "is_continuous"), [(10, True), (9, False)])
def test_a_column_is_continuous_if_a_fifth_of_its_values_occur_once(rng, once, is_continuous):
    values = rng.normal(size=once + 20).repeat([1] * once + [2] * 20)
    assert np.isin(first_column(values, rng), values).all() != is_continuous


def test_a_moved_value_falls_evenly_between_its_neighbours_and_within_the_ends(rng):
    values = np.pi * np.array([0, 1, 3, 7, 15])
    synthesizer = replace(synthesizer_of([values], rng), moves_unique_values=True)
    ranks = np.interp(synthesizer.candidates(1500, rng)[0][:, 0], values, np.arange(5))
    halves = np.histogram(ranks, np.arange(0, 4.5, 0.5))[0] / 1500
    assert halves == pytest.approx([0.15, 0.15, 0.1, 0.1, 0.1, 0.1, 0.15, 0.15], abs=0.025)
    assert 0 < ranks.min() < ranks.max() < 4


def test_unique_values_are_moved_only_where_copies_would_be_common(rng):
    assert synthesizer_of(rng.normal(size=(1, 40)), rng).moves_unique_values
    assert not synthesizer_of(rng.integers(2, size=(1, 40)), rng).moves_unique_values


def test_each_row_is_marked_if_it_is_a_copy_or_else_if_it_breaks_a_rule(rng):
    x = np.array([[0, 0], [0, 0], [1, 1], [1, 1], [0, 1], [1, 0], [2, 1], [2, 1]])
    synthesizer = synthesizer_of(x.T, rng, categories=[0, 1])
    impossible = replace(synthesizer.samplers[1], rules=(Order(0, 1, strict=False),))
    rows, faults = replace(synthesizer, samplers=synthesizer.samplers | {1: impossible}).candidates(
        200, rng
    )
    expected = np.select([rows.sum(axis=1) == 1, rows[:, 0] == 2], [COPY, BREAKS_A_RULE], SOUND)
    assert faults.tolist() == expected.tolist() and len(set(faults)) == 3


@pytest.mark.parametrize(
    ("pattern", "count", "copies", "breaches"),
    [
        ([SOUND], 50, 0, 0),
        ([COPY, SOUND, BREAKS_A_RULE, COPY], 2000, 0, 0),
        ([COPY] * 399 + [SOUND], 2, 0, 0),
        ([COPY] * 197 + [BREAKS_A_RULE] * 2 + [SOUND], 1000, 985, 10),
    ],
)
def test_faulty_rows_are_drawn_again_until_that_is_hopeless(
    rng, monkeypatch, pattern, count, copies, breaches
):
    drawn = []

    def candidates(self, count, rng):
        numbers = sum(drawn) + np.arange(count)
        drawn.append(count)
        return np.c_[numbers], np.array(pattern)[numbers % len(pattern)]

    monkeypatch.setattr(Synthesizer, "candidates", candidates)
    (batch,) = Synthesizer(np.empty((0, 1)), (), {}, ()).batches(count, rng)
    faults = np.array(pattern)[batch.x[:, 0] % len(pattern)]
    assert len(set(batch.x[:, 0])) == count and (batch.copies, batch.breaches) == (copies, breaches)
    assert np.bincount(faults, minlength=3).tolist() == [
        count - copies - breaches,
        breaches,
        copies,
    ]
    assert count == 2 or (len(drawn) <= 2 and sum(drawn) < 2 * count * len(pattern))
    assert count == 2 or np.any(np.diff(batch.x[:, 0]) < 0)
