"""What `drift` finds, what it calls it, and how seldom it cries wolf."""

import re

import numpy as np
import pandas as pd
import pytest

from densify import DensifyError, DensifyWarning, drift
from densify._core.drift import relations


def people(rng, n=1000):
    age = rng.uniform(20, 70, n)
    return pd.DataFrame(
        {
            "age": age,
            "years": age - 20 + rng.normal(0, 4, n),
            "x": rng.normal(100, 10, n),
            "job": rng.choice(["fixed", "free", "part"], n, p=[0.6, 0.3, 0.1]),
        }
    )


def changes(found):
    marked = found[found.drifted == 1]
    return dict(zip(marked.column, marked.change, strict=True))


def some(values, share, others):
    return np.where(np.arange(len(values)) < share * len(values), others, values)


def shuffled(rng, values, share):
    """The same values, with the last of them on the wrong rows."""
    kept = round((1 - share) * len(values))
    return np.r_[values.iloc[:kept], rng.permutation(values.iloc[kept:])]


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("x", lambda x: x + 5, r"median (9[89]|10[01])[.\d]* → 10[45][.\d]*"),
        ("x", lambda x: x - 5, r"median (9[89]|10[01])[.\d]* → 9[45][.\d]*"),
        ("x", lambda x: 100 + 1.5 * (x - 100), r"wider: IQR 1[234][.\d]* → (19|2[012])[.\d]*"),
        ("x", lambda x: 100 + 0.6 * (x - 100), r"narrower: IQR 1[234][.\d]* → [78][.\d]*"),
        ("x", lambda x: some(x, 0.03, x * 100), r"at least \d+: 0[.\d]*% → 3%"),
        ("x", lambda x: some(x, 0.03, -x), r"at most -?[.\d]+: 0[.\d]*% → 3[.\d]*%"),
        ("x", lambda x: some(x, 0.03, 101.5), r"equal to 101.5: 0% → 3%"),
        ("x", lambda x: some(x, 0.04, np.nan), r"missing 0% → 4%"),
        ("x", lambda x: some(x, 0.1, x.round()), r"multiples of 1: 0% → 10%"),
        ("x", lambda x: (x / 0.0731).round() * 0.0731, r"more tied values"),
        (
            "x",
            lambda x: x.mask(abs(x - 97) < 1.5).fillna(x + 6 * np.sign(x - 97)),
            r"from 9.* to 9.*: \d+% → \d%",
        ),
        ("job", lambda x: some(x, 0.03, "gig"), r"new level 'gig'"),
        ("job", lambda x: x.replace("part", "fixed"), r"lost level 'part'"),
        ("job", lambda x: some(x, 0.2, "part"), r"'part' ([89]|1[012])% → (2[6-9]|30)%"),
        ("job", lambda x: some(x, 0.04, x.index.astype(str) + "?"), r"more rare levels"),
        ("age", lambda x: x / 12, r"median 4.* → 3.*"),
        ("age", lambda x: some(x, 0.3, np.nan), r"missing 0% → 30%"),
    ],
)
def test_a_change_is_pinned_on_its_own_column(rng, column, change, words):
    old, new = people(rng), people(rng)
    new[column] = change(new[column])
    found = changes(drift(old, new))
    assert list(found) == [column]
    assert re.fullmatch(words, found[column]), found


@pytest.mark.parametrize("wrong", [lambda x: x * 100, lambda x: -x, lambda x: 101.5])
def test_a_few_rows_apart_are_enough(rng, wrong):
    """Fisher's p-value for 14 rows, all of them new, is 1e-4: little room for other tests."""
    old, new = rng.normal(100, 10, (2, 400)).round(1)
    assert drift(old, some(new, 14 / 400, wrong(new)), rate=0.003).drifted[0]


def test_small_changes_in_many_levels_add_up(rng):
    shares = np.tile([1.4, 0.6], 50) / 100
    old, new = rng.choice(100, 1200), rng.choice(100, 1200, p=shares)
    found = drift(old, new, categorical="x1")
    assert found.p_value[0] < 1e-5
    exact = abs(np.bincount(old) - np.bincount(new)).sum() / 2400
    assert found.distance[0] == pytest.approx(exact)


RELATIONS = {
    "line": lambda t: t.a,
    "wave": lambda t: np.cos(6 * t.a),
    "product": lambda t: 2 * t.a * t.b,
    "levels": lambda t: t.kind.map({"p": 1, "q": -1, "r": 0}),
}


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("change", ["some shuffled", "reversed"])
def test_a_changed_relation_is_found(rng, relation, change):
    table = pd.DataFrame(rng.uniform(-1, 1, (1600, 3)), columns=["a", "b", "idle"])
    table["kind"] = rng.choice(["p", "q", "r"], 1600)
    table["y"] = RELATIONS[relation](table) + rng.normal(0, 0.15, 1600)
    old, new = table[:800], table[800:].reset_index(drop=True)
    if change == "reversed":
        new["y"] = np.sort(new.y)[::-1][new.y.argsort().argsort()]
    else:
        new["y"] = shuffled(rng, new.y, 0.2)
    found = changes(drift(old, new, min_distance=0.5))
    partners = {"product": "(a and b|b and a)", "levels": "kind"}.get(relation, "a")
    assert re.match(f"relation with {partners}:", found["y"]), found
    assert "idle" not in found


def test_a_relation_is_given_with_its_direction(rng):
    old, new = people(rng), people(rng)
    mixed = new.assign(years=rng.permutation(new.years))
    before, after = (t.age.corr(t.years, method="spearman") for t in (old, mixed))
    words = f"relation with age: correlation {before:.2f} → {after:z.2f}"
    assert changes(drift(old, mixed))["years"] == words
    noisy = new.assign(years=new.years + rng.normal(0, 3, 1000))
    assert changes(drift(old, noisy))["years"] == "relation with age: weaker"
    assert changes(drift(noisy, old))["years"] == "relation with age: stronger"
    raised = changes(drift(old, new.assign(years=new.years + 1.2)))
    assert raised["years"] == "relation with age: higher than expected"


def test_two_categories_that_part_are_found(rng):
    a = rng.choice(list("pqrs"), 1000)
    table = pd.DataFrame({"a": a, "b": np.char.upper(a)})
    new = table[500:].assign(b=lambda t: shuffled(rng, t.b, 0.1))
    assert changes(drift(table[:500], new))["b"] == "relation with a: weaker"


@pytest.mark.parametrize("most_rows", [400, 4000])
def test_a_sample_of_rows_shows_the_same_relation(rng, monkeypatch, most_rows):
    monkeypatch.setattr(relations, "MOST_ROWS", most_rows)
    old, new = people(rng, 2000).sort_values("years"), people(rng, 2000)
    assert changes(drift(old, new)) == {}
    new["years"] = shuffled(rng, new.years, 0.5)
    assert set(changes(drift(old, new))) == {"age", "years"}


def test_a_wide_table_shows_its_one_broken_pair(rng):
    x = rng.normal(size=(600, 250))
    x[:300, 249] = x[:300, 7] * 0.9 + x[:300, 249] * np.sqrt(1 - 0.81)
    assert set(changes(drift(x[:300], x[300:]))) == {"x8", "x250"}


def test_min_distance_passes_a_small_shift_but_not_a_broken_relation(rng):
    old, new = people(rng, 20_000), people(rng, 20_000)
    new["years"] += 1.5
    found = drift(old, new, min_distance=0.2).set_index("column")
    assert not found.drifted.any()
    assert found.p_value["years"] < 1e-6
    assert found.change["years"].startswith("median")
    new["years"] = rng.permutation(new.years)
    assert set(changes(drift(old, new, min_distance=0.2))) == {"age", "years"}


def awkward(rng, subjects):
    """Skew, ties, heavy tails, missing values, a point mass and rare levels."""
    n = len(subjects)
    z = rng.normal(size=n)[subjects] + 0.3 * rng.normal(size=n)
    return pd.DataFrame(
        {
            "subject": subjects,
            "skewed": np.exp(2 * z),
            "tied": np.round(z + rng.normal(size=n)),
            "wild": np.where(rng.random(n) < 0.05, np.nan, rng.standard_cauchy(n)),
            "claims": (rng.random(n) < 0.05) * np.exp(z).round(1),
            "town": (rng.zipf(1.5, n) % 50)[subjects],
        }
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [((20, 1), (20, 1)), ((400, 1), (15, 1)), ((15, 6), (15, 6)), ((60, 12), (20, 2))],
)
def test_false_alarms_keep_to_the_rate(rng, old, new):
    roles = {"exclude": "subject"} if old[1] == 1 else {"group": "subject"}
    alarms = 0
    for _ in range(40):
        tables = (awkward(rng, np.repeat(np.arange(n), rows)) for n, rows in (old, new))
        alarms += drift(*tables, 0.1, categorical="town", jobs=1, **roles).drifted.any()
    assert alarms <= 8


def test_whole_subjects_are_tested(rng):
    old, new = (awkward(rng, np.repeat(np.arange(40), 25)) for _ in range(2))
    with pytest.warns(DensifyWarning, match="'subject' repeats .* group="):
        assert drift(old, new).drifted.any()
    found = drift(old, new, group="subject")
    assert not found.drifted.any()
    new["tied"] += 2
    assert list(changes(drift(old, new, group="subject"))) == ["tied"]
    old, new = (t.assign(ward=t.subject // 8, subject=t.subject % 8) for t in (old, new))
    assert list(changes(drift(old, new, group=["ward", "subject"]))) == ["tied"]
    both = pd.concat([old.assign(month=1), new.assign(month=2)])
    assert list(changes(drift(both, across="month", group="ward,subject"))) == ["tied"]


def test_p_values_are_adjusted_for_columns_and_levels(rng):
    old, new = (pd.DataFrame({"x": np.arange(200) < k}) for k in (20, 55))
    alone = drift(old, new).p_value[0]
    stacked = pd.concat([old.assign(m=1), new.assign(m=2), old.assign(m=3), old.assign(m=4)])
    assert drift(stacked, across="m").p_value[0] == pytest.approx(3 * alone)
    assert [drift(old, new, alone * factor).drifted[0] for factor in (1.01, 0.99)] == [1, 0]


def test_across_orders_numbers_and_keeps_the_order_of_words(rng):
    table = people(rng, 900).assign(month=np.repeat([10, 9, 11], 300))
    table.loc[table.month == 11, "x"] += 10
    found = drift(table, across="month")
    assert list(found) == ["month", "column", "distance", "p_value", "drifted", "change"]
    assert list(found.month) == ["10"] * 4 + ["11"] * 4
    assert list(found.drifted) == [0, 0, 0, 0, 1, 0, 0, 0]
    table["month"] = np.repeat(["may", "june", "july"], 300)
    assert list(drift(table, across="month").month.unique()) == ["june", "july"]
    table.loc[:2, "month"] = "may"
    table.loc[897:, "month"] = "august"
    with pytest.warns(DensifyWarning, match="too few rows.*'month august'"):
        assert list(drift(table, across="month").month.unique()) == ["june", "july"]


def test_columns_that_cannot_be_compared_have_drifted(rng):
    old, new = people(rng, 100), people(rng, 100)
    old["mass"], new["mass"] = (
        t.x.round().astype(str) + u for t, u in ((old, " kg"), (new, " lb"))
    )
    new = new.drop(columns="job").assign(x="unknown", extra=1).rename(columns={"age": "Age"})
    found = drift(old, new, min_distance=1)
    assert changes(found) == {
        "x": "numbers → text",
        "job": "lost column",
        "mass": "unit kg → lb",
        "extra": "new column",
    }
    assert list(found.distance[:4]) == [1] * 4


def test_numbers_that_are_levels_of_the_other_table_are_compared():
    old, new = pd.DataFrame({"n": ["1", "2", "3+", "1"] * 25}), pd.DataFrame({"n": [1, 2] * 50})
    found = drift(old, new)
    assert changes(found) == {"n": "lost level '3+'"}
    assert found.distance[0] == pytest.approx(0.25)


def test_a_stray_word_among_a_few_numbers_is_a_new_level():
    old, new = (pd.DataFrame({"n": ["1", "2", "3", last] * 25}) for last in ("4", "error"))
    assert changes(drift(old, new)) == {"n": "new level 'error'; lost level '4'"}


def test_an_embedding_is_compared_place_by_place(rng):
    old, new = rng.normal(size=(2, 200, 3))
    tables = [
        pd.DataFrame({"v": list(own)}) for own in (old, new + np.array([0, 1, 0]), new[:, :2])
    ]
    assert list(changes(drift(*tables[:2]))) == ["v[1]"]
    assert changes(drift(tables[0], tables[2])) == {"v": "length of lists 3 → 2"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: drift(t, t[:9]), "too few rows to judge: the new table has 9 rows"),
        (lambda t: drift(t, t, group="job"), "too few subjects to judge"),
        (lambda t: drift(t, t.add_prefix("my_")), "share no column"),
        (lambda t: drift(t, t, exclude=list(t)), "no column is left"),
        (lambda t: drift(t, t, columns="agee"), "did you mean 'age'"),
        (lambda t: drift(t, t.to_numpy()[:, :2]), "no header and 2 columns"),
        (lambda t: drift(t.assign(m=1), across="m"), "two levels or more"),
        (lambda t: drift(t, across="job", columns="job"), "cannot both"),
        (lambda t: drift(t, t, group=t.job), "takes a column's name"),
        (lambda t: drift(t), "either a new table"),
        (lambda t: drift(t, t, min_distance=5), "from 0 to 1"),
    ],
)
def test_errors(rng, call, message):
    with pytest.raises(DensifyError, match=message):
        call(people(rng, 100))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: drift(t[:9], t), "the old table has 9 rows"),
        (lambda t: drift(t, t, across="job"), "either a new table"),
        (lambda t: drift(t, across=["job", 1]), "across= takes a column's name"),
        (lambda t: drift(t, t, group={"job"}), "group= takes a column's name"),
    ],
)
def test_an_error_names_the_table_or_the_keyword(rng, call, message):
    with pytest.raises(DensifyError, match=message):
        call(people(rng, 100))


@pytest.mark.parametrize("container", [list, tuple])
def test_several_columns_may_be_named_in_a_list(container, rng):
    table = pd.DataFrame({"x": rng.normal(size=120), "g": [*"aab"] * 40, "h": [*"pq"] * 60})
    assert drift(table, across=container("gh")).equals(drift(table, across="g,h"))


def test_a_column_that_either_table_types_as_a_category_is_one():
    old = pd.DataFrame({"ward": np.arange(200) % 20})
    new, typed = old % 19, {"ward": "category"}
    named = drift(old, new, categorical="ward")
    assert drift(old.astype(typed), new).equals(named) and not drift(old, new).equals(named)
    assert drift(old, new.astype(typed)).equals(named)
