"""`densify outliers` and `fit_outliers`, as their users meet them."""

import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom

import densify
from densify._feedback import collected_warnings
from densify._io.frames import as_table
from densify._models.outliers.scoring import score_batches

VERDICTS = ["score", "p_value", "flagged", "reason"]
USUAL = {"age": 45, "years": 25.0, "income": 150.0, "debt": 0.0, "home": "own"}


def accounts(n, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 70, n)
    columns = {
        "age": age,
        "years": (age - 20 + rng.normal(0, 2, n)).round(1),
        "income": rng.lognormal(5, 0.3, n).round(1),
        "debt": np.where(rng.random(n) < 0.15, rng.lognormal(7, 0.4, n).round(), 0),
        "home": rng.choice(["own", "rent", "family"], n),
    }
    return pd.DataFrame(columns)


def rows(*changes):
    return pd.DataFrame([USUAL | change for change in changes])


def with_missing(table, share, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


@pytest.fixture(scope="module")
def monitor():
    return densify.fit_outliers(accounts(800))


@pytest.fixture
def files(scratch):
    accounts(400).to_csv("old.csv", index=False)
    rows({}, {"income": 9000}, {"home": "boat"}, {"age": None}).to_csv("new.csv", index=False)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        ({"debt": 1100}, ""),
        ({"income": None, "home": None}, ""),
        ({"income": 900}, "income"),
        ({"home": "boat"}, "home"),
        ({"age": 400, "years": None, "income": None}, "age"),
        ({"income": 1e90, "debt": -5e4}, "income;debt"),
        ({"income": 900, "debt": 1e12}, "debt;income"),
        ({"age": 120, "years": 100}, "age;years"),
        ({"age": 1e9, "income": 1e6, "debt": -1e5}, "age;income;debt"),
        ({"age": 1e30, "years": -1e20, "income": 1e12, "debt": -1e4}, "age;years;income"),
    ],
)
def test_the_reason_is_the_fewest_columns_strongest_first(monitor, change, reason):
    (verdict,) = monitor.score(rows(change)).itertuples()
    expected = [reason, "years;age"] if reason == "age;years" else [reason]
    assert verdict.reason in expected and verdict.flagged == bool(reason)


def test_two_ordinary_cells_can_be_outlying_together(monitor):
    assert monitor.score(rows({"age": 25, "years": 45})).reason[0] in ("age", "years")


def test_a_reason_is_found_among_many_columns(rng):
    table = pd.DataFrame(rng.normal(size=(400, 25))).add_prefix("c")
    table["c20"] = table.c3 + table.c20 / 20
    table["kind"] = rng.choice(["a", "b"], 400)
    new = (table[:4].drop(columns="kind") / 2).assign(kind=["a", "a", "a", "z"])
    new.loc[0, "c17"], new.loc[1, ["c24", "c9"]], new.loc[2, ["c3", "c20"]] = 12, [40, 15], [2, -2]
    found = densify.fit_outliers(table).score(new).reason.tolist()
    assert found in (["c17", "c24;c9", twin, "kind"] for twin in ("c3", "c20"))


def test_p_values_count_the_fitted_rows(monitor):
    own, new = monitor.score(), monitor.score(accounts(50, seed=1))
    fitted = own.score.to_numpy()
    np.testing.assert_allclose(own.p_value, np.mean(fitted >= fitted[:, None], axis=1))
    as_high = np.sum(fitted >= new.score.to_numpy()[:, None], axis=1)
    np.testing.assert_allclose(new.p_value, (1 + as_high) / 801)
    assert own.flagged.sum() == 8 and monitor.score(rate=0.05).flagged.sum() == 40
    assert np.array_equal(own.reason != "", own.flagged == 1)


@pytest.mark.parametrize(
    ("fitted_missing", "new_missing"), [(0, 0), (0, 0.4), (0.3, 0.3), (0.3, 0)]
)
def test_false_alarms_keep_to_the_rate(fitted_missing, new_missing):
    monitor = densify.fit_outliers(with_missing(accounts(1500), fitted_missing), rate=0.04)
    assert (
        0.022
        < monitor.score(with_missing(accounts(2000, 1), new_missing, 1)).flagged.mean()
        < 0.056
    )


def test_false_alarms_keep_to_the_rate_with_as_many_columns_as_rows(rng):
    x = rng.normal(size=(260, 60)) @ rng.normal(size=(60, 60))
    assert densify.fit_outliers(x[:60], rate=0.05).score(x[60:]).flagged.mean() < 0.15


@pytest.mark.filterwarnings("ignore::densify.DensifyWarning")
@pytest.mark.parametrize("column", ["age", "debt", "home", "flag"])
def test_ties_raise_no_flood(column):
    old, new = (accounts(1000, seed).assign(flag=np.arange(1000) % 10 == 0) for seed in (0, 1))
    alone = densify.fit_outliers(old[[column]]).score(new)
    among_blanks = densify.fit_outliers(old).score(
        new.assign(**{c: None for c in new if c != column})
    )
    assert max(alone.flagged.mean(), among_blanks.flagged.mean()) < 0.025


def test_a_usual_value_of_a_mostly_zero_column_is_ordinary():
    old = accounts(2000)
    assert densify.fit_outliers(old).score(accounts(300, 1).assign(debt=1100)).flagged.mean() < 0.04
    old.loc[400:, "debt"] = 0
    found = densify.fit_outliers(old).score(rows({"debt": 1100}, {"debt": 30_000}))
    assert found.reason.tolist() == ["", "debt"]


def test_a_far_fitted_value_hides_nothing():
    old = accounts(800)
    old.loc[:1, "income"] = [1e15, 1e9]
    found = densify.fit_outliers(old).score(rows({"income": 900}, {"age": 110}, {}))
    assert found.reason.tolist() == ["income", "age", ""]


def test_a_new_category_is_ordinary_where_new_ones_are_common(rng):
    old = accounts(800).assign(home=[f"h{number}" for number in rng.zipf(1.4, 800)])
    found = densify.fit_outliers(old).score(rows({"home": "new"}, {"home": "new", "income": 9e3}))
    assert found.reason.tolist() == ["", "income"]


def test_a_new_category_is_flagged_where_one_was_new_before(rng):
    old = pd.DataFrame(rng.normal(size=(500, 30))).assign(kind=["a", "b"] * 249 + ["a", "once"])
    new = pd.DataFrame(np.zeros((1, 30))).assign(kind="never")
    assert densify.fit_outliers(old).score(new).reason.tolist() == ["kind"]


def test_levels_seen_once_in_many_columns_neither_tie_nor_mask_a_wild_row():
    once = {f"k{j}": np.where(np.arange(600) == j, "once", "usual") for j in range(15)}
    table = accounts(600).assign(**once)
    table.loc[599, "income"] = 1e6
    found = densify.fit_outliers(table).score()
    assert found.flagged.sum() == 6 and found.p_value[599] == 1 / 600


def test_a_monitor_of_format_2_scores_new_levels_and_logs_as_it_did():
    """The expected values are those that the release of format 2 gave."""
    folder = Path(__file__).parent
    expected = pd.read_csv(folder / "format_2.csv")
    found = densify.load(folder / "format_2.npz").score(expected.drop(columns=VERDICTS))
    pd.testing.assert_frame_equal(found, expected[VERDICTS].fillna({"reason": ""}), rtol=1e-9)


def test_units_and_order_change_nothing(monitor):
    other = accounts(800)[::-1].assign(income=lambda t: t.income * 1000 + 7)
    found = densify.fit_outliers(other).score()
    assert found.index[0] == 799
    np.testing.assert_allclose(found.score.sort_index(), monitor.score().score, atol=1e-6)


def test_counts_give_the_result_of_the_expanded_table(rng):
    table, counts = with_missing(accounts(150), 0.05), rng.integers(0, 4, 150)
    counted = densify.fit_outliers(table, counts=counts, rate=0.03)
    expanded = densify.fit_outliers(table.loc[table.index.repeat(counts)], rate=0.03)
    new = accounts(50, seed=1)
    pd.testing.assert_frame_equal(counted.score(new), expanded.score(new))
    first_copies = expanded.score().groupby(level=0).head(1)
    pd.testing.assert_frame_equal(counted.score()[counts > 0], first_copies)
    assert counted.score().score[counts == 0].isna().all()


def test_log_is_the_fit_of_the_logarithms():
    old, new = accounts(300), rows({"income": 30}, {"income": 300})
    logged = densify.fit_outliers(old, log="income")
    by_hand = densify.fit_outliers(old.assign(income=np.log(old.income)))
    expected = by_hand.score(new.assign(income=np.log(new.income)))
    pd.testing.assert_frame_equal(logged.score(new), expected)
    assert logged.score(rows({"income": 0}, {"income": -4})).reason.tolist() == ["income"] * 2


def test_a_period_joins_the_ends_of_a_column(rng):
    hours = rng.normal(22.5, 0.6, 500).clip(max=23.99)
    monitor = densify.fit_outliers(pd.DataFrame({"h": hours}), period={"h": 24})
    assert monitor.score([[46.5], [-1.5], [12]]).flagged.tolist() == [0, 0, 1]
    clock = pd.DataFrame({"at": [f"{int(h):02}:{int(h % 1 * 60):02}" for h in (hours + 1.5) % 24]})
    found = densify.fit_outliers(clock).score(pd.DataFrame({"at": ["23:58", "00:03", "12:00"]}))
    assert found.flagged.tolist() == [0, 0, 1]


def test_each_group_is_a_fit_of_its_own():
    old = pd.concat([accounts(200).assign(g="a"), accounts(150, 1).assign(g="b", income=None)])
    old = old.astype({"income": float})
    monitor = densify.fit_outliers(old, by="g")
    new = rows({"g": "b", "age": 99}, {"g": "a", "income": 900}, {"g": "b", "income": 900})
    for name, columns in (("a", list(USUAL)), ("b", ["age", "years", "debt", "home"])):
        alone = densify.fit_outliers(old[old.g == name][columns])
        pd.testing.assert_frame_equal(
            monitor.score(new)[new.g == name], alone.score(new[new.g == name])
        )
        pd.testing.assert_frame_equal(monitor.score()[(old.g == name).to_numpy()], alone.score())
    with pytest.warns(densify.DensifyWarning, match="'g' names no group.*'c'"):
        assert monitor.score(rows({"g": "c"})).score.isna().all()
    assert monitor.summary()[["g", "n"]].drop_duplicates().values.tolist() == [
        ["a", 200],
        ["b", 150],
    ]


def test_a_monitor_survives_a_file_and_a_pickle(monitor, tmp_path):
    new = with_missing(accounts(60, seed=2).assign(age=lambda t: t.age * 1.2), 0.2)
    monitor.save(tmp_path / "m.npz")
    loaded = densify.load(tmp_path / "m.npz")
    for copy in (loaded, pickle.loads(pickle.dumps(monitor))):
        pd.testing.assert_frame_equal(copy.report("rows", new), monitor.score(new))
    assert repr(loaded).endswith("'debt', 'home': 800 rows, rate 0.01>")
    with pytest.raises(densify.DensifyError, match="does not hold the fitted rows"):
        loaded.score()


def test_the_summary_says_how_each_column_is_read():
    table = accounts(301)
    summary = densify.fit_outliers(table, log="income", categorical="age").report("summary")
    assert summary.kind.tolist() == ["category", "number", "log", "number", "category"]
    np.testing.assert_allclose(summary.centre[1:3], table[["years", "income"]].median())
    np.testing.assert_allclose(summary.spread[2], np.log(table.income).std(ddof=0))


@pytest.mark.usefixtures("files")
def test_the_command_echoes_the_query_with_its_verdicts(cli):
    result = cli("outliers old.csv --query new.csv")
    assert result.names == [*USUAL, *VERDICTS]
    assert result.column("reason") == ["", "income", "home", ""]
    assert result.column("flagged") == ["0", "1", "1", "0"]
    assert result.numbers("p_value")[1:3] == pytest.approx(1 / 401)
    assert "flagged 2 of 4 rows" in result.err and "warning" not in result.err


@pytest.mark.usefixtures("files")
def test_flagged_and_lowest_choose_rows(cli):
    everything = cli("outliers old.csv --rate 0.05")
    flagged = cli("outliers old.csv --rate 0.05 --flagged")
    assert flagged.rows == [row for row in everything.rows if row["flagged"] == "1"]
    assert len(flagged.rows) == 20 and "flagged 20 of 400 rows; some fitted" in flagged.err
    lowest = cli("outliers old.csv --lowest 3").numbers("score")
    assert lowest.tolist() == sorted(everything.numbers("score"))[:-4:-1]
    assert cli("outliers old.csv --query new.csv --flagged -c debt").out.count("\n") == 1


@pytest.mark.usefixtures("files")
def test_a_saved_monitor_keeps_its_rate_unless_told(cli):
    fitted = cli("outliers old.csv --rate 0.2 --save m.npz --query old.csv")
    assert cli("outliers --load m.npz old.csv").out == fitted.out
    other = cli("outliers --load m.npz --query old.csv --rate 0.5")
    assert np.array_equal(other.numbers("flagged"), fitted.numbers("p_value") <= 0.5)
    assert cli("outliers --load m.npz --report summary").column("column") == list(USUAL)
    assert cli("outliers --load m.npz new.csv --missing drop").column("score")[3] == ""


@pytest.mark.usefixtures("files")
def test_the_picture_counts_rows_that_are_not_printed(cli):
    assert "2 of 4 rows flagged" in cli("outliers old.csv --query new.csv --flagged --plot").err


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("old.csv --rate 5", 2, "5% is 0.05"),
        ("old.csv --weights age", 2, "use --counts"),
        ("old.csv --missing impute", 2, "scored on the cells"),
        ("old.csv --log debt", 1, "column 'debt': 0 has no logarithm"),
        ("old.csv --period home=3", 2, "not among the numeric"),
        ("old.csv --query new.csv --missing error", 1, "the value is missing"),
        ("old.csv --by home --query iris.csv", 1, "has no column"),
        ("--load m.npz --by home new.csv", 2, "already fitted"),
        ("--load m.npz --query new.csv new.csv", 2, "each says which rows"),
        ("old.csv --report summary --flagged", 2, "scores no rows"),
        ("one.csv", 1, "fewer than two rows"),
    ],
)
def test_refusals_give_their_reason(cli, arguments, status, words):
    result = cli(f"outliers {arguments}", one="a,b\n1,2\n")
    assert result.status == status and words in result.err


def test_too_few_rows_for_the_rate_get_advice_that_works(cli):
    accounts(30).to_csv("few.csv", index=False)
    assert "use --rate 0.034" in cli("outliers few.csv").err
    assert "use --rate 0.033" in cli("outliers few.csv --query few.csv").err
    followed = cli("outliers few.csv --rate 0.034 --flagged")
    assert len(followed.rows) == 1 and "warning" not in followed.err


def test_a_lone_group_and_an_empty_row_get_no_score(cli):
    result = cli("outliers t.csv --by g --rate 0.5", t="g,x,y\na,1,2\na,2,5\na,4,3\nb,1,1\na,,\n")
    assert [cell == "" for cell in result.column("score")] == [False, False, False, True, True]
    assert "get no scores: 'b'" in result.err and "dropped 1 row" in result.err


def test_row_numbers_are_left_out_and_a_doubled_export_is_noticed(cli):
    accounts(120).rename_axis("k").to_csv("numbered.csv")
    assert "left out 'k' (identifiers or counters)" in cli("outliers numbered.csv").err
    assert "on 'k', 'age'" in cli("outliers numbered.csv -c k,age").err
    Path("twice.csv").write_text(pd.concat([accounts(120)] * 2).to_csv(index=False))
    assert "every row is there 2 times" in cli("outliers twice.csv").err


def test_groups_may_be_given_as_an_array(scratch):
    iris = pd.read_csv("iris.csv")
    by_name = densify.fit_outliers(iris, by="species", rate=0.05)
    by_array = densify.fit_outliers(iris.drop(columns="species"), by=iris.species, rate=0.05)
    pd.testing.assert_frame_equal(by_array.score(), by_name.score())
    pd.testing.assert_frame_equal(by_array.score(iris), by_name.score(iris))


def test_groups_may_be_named_by_several_columns(cli):
    old = accounts(400).assign(sex=["f", "m"] * 200, site=["n", "n", "s", "s"] * 100)
    old.loc[(old.sex == "f") & (old.site == "s"), "income"] *= 10
    new = rows(*({"sex": "f", "site": site, "income": 1500} for site in "snw"))
    old.to_csv("old.csv", index=False)
    new.to_csv("new.csv", index=False)
    cli("outliers old.csv --by sex,site --rate 0.02 --save m.npz")
    result = cli("outliers --load m.npz new.csv")
    assert result.column("reason") == ["", "income", ""] and result.column("score")[2] == ""
    assert "'sex,site' names no group" in result.err and "'f, w'" in result.err
    monitor = densify.fit_outliers(old, by=["sex", "site"], rate=0.02)
    np.testing.assert_allclose(monitor.score(new[:2]).score, result.numbers("score")[:2])
    summary = monitor.summary().query("column == 'income'").set_index(["sex", "site"])
    np.testing.assert_allclose(summary.centre, old.groupby(["sex", "site"]).income.median())


def loans(n, seed):
    """Fourteen columns, in which years of work are anywhere from 0 to the age less 16."""
    rng = np.random.default_rng(seed)
    age = np.clip(18 + rng.gamma(3, 6.4, n), 18, 68).round()
    table = pd.DataFrame(rng.gamma(3, size=(n, 8))).add_prefix("amount")
    kinds = {f"kind{j}": rng.choice(list("abc"), n, p=[0.7, 0.2, 0.1]) for j in range(4)}
    return table.assign(age=age, years=((age - 16) * rng.beta(0.7, 1.3, n)).round(), **kinds)


@pytest.mark.parametrize("years", [25, 45])
def test_a_clash_of_two_columns_is_found_among_fourteen(years):
    with pytest.warns(densify.DensifyWarning, match="stuck"):
        found = densify.fit_outliers(loans(1000, 0)).score(loans(60, 1).assign(age=24, years=years))
    assert found.reason.isin(["age", "years"]).mean() > 0.9


def test_reasons_name_the_cells_that_were_changed_and_not_their_partners(rng):
    x = rng.normal(size=(700, 2)) @ rng.normal(size=(2, 10)) + rng.normal(size=(700, 10)) / 3
    table = pd.DataFrame(x / x.std(axis=0)).add_prefix("c")
    new, changed = table[640:].copy(), [rng.choice(table.columns, 4, False) for _ in range(60)]
    for row, columns in zip(new.index, changed, strict=True):
        new.loc[row, columns] = rng.uniform(4, 6, 4)
    with warnings.catch_warnings(action="ignore"):
        found = densify.fit_outliers(table[:640]).score(new).reason.str.split(";")
    assert all(len(set(own) & set(bad)) == 3 for own, bad in zip(found, changed, strict=True))


def test_of_two_cells_that_clash_the_less_usual_is_named(monitor):
    found = monitor.score(rows({"age": 45, "years": -4}, {"age": 72, "years": 25}))
    assert found.reason.tolist() == ["years", "age"]


def test_a_tie_that_takes_the_flags_gets_advice_that_works(cli, rng):
    pd.DataFrame({"qty": np.r_[rng.integers(1, 6, 296), [60] * 4]}).to_csv("t.csv", index=False)
    result = cli("outliers t.csv --flagged")
    assert not result.rows and re.search("4 fitted rows tie.*--rate 0.014 would", result.err)
    followed = cli("outliers t.csv --flagged --rate 0.014")
    assert followed.column("qty") == ["60"] * 4 and "warning" not in followed.err
    assert "4 fitted rows tie" in cli("outliers t.csv --query q.csv", q="qty\n60\n").err


def test_a_tie_among_ordinary_rows_is_mentioned_only_for_the_fitted_rows(cli, rng):
    pd.DataFrame({"stars": rng.integers(1, 6, 300)}).to_csv("t.csv", index=False)
    assert " tie " in cli("outliers t.csv").err
    assert "warning" not in cli("outliers t.csv --query t.csv").err


def test_counters_and_epoch_times_are_left_out(cli):
    table = accounts(500).assign(OrderID=7000 + 3 * np.arange(500))
    table["at"] = 1_709_251_200 + 600 * np.arange(500)
    table[:400].to_csv("old.csv", index=False)
    table[400:].to_csv("new.csv", index=False)
    result = cli("outliers old.csv --query new.csv")
    assert "left out 'OrderID', 'at'" in result.err and result.numbers("flagged").sum() < 6


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("income", lambda v: v / 1000, r"another unit.*median 0\.1\d+.*median 1\d\d"),
        ("income", lambda v: v * 2.2, "another unit"),
        ("years", lambda v: 25 + (v - 25) / 100, "another unit"),
        ("years", lambda v: 25 + (v - 25) * 100, "another unit"),
        ("debt", lambda v: v / 1000, "another unit"),
        ("debt", lambda v: v * 0, r"stuck at 0 in 100.0% of the new rows, against 8\d"),
        ("age", lambda v: v.where(v.index < 20, 44), r"stuck at 44 in 95\.\d%"),
        ("home", lambda v: "rent", "stuck at 'rent'"),
        ("home", lambda v: v.str.upper() + "!", "never seen"),
        ("income", lambda v: v.where(v.index < 4), "blank in 99.0% of the new rows, against 0.0%"),
    ],
)
def test_a_faulty_column_of_a_query_is_named(monitor, column, change, words):
    new = accounts(400, seed=3)
    with pytest.warns(densify.DensifyWarning, match=f"'{column}' .*{words}.*densify drift") as said:
        monitor.score(new.assign(**{column: change(new[column])}))
    assert len(said) == 1


def test_clean_queries_of_any_size_get_no_warning(monitor):
    with warnings.catch_warnings(action="error"):
        for seed, n in enumerate([5, 20, 21, 25, 30, 50, 100, 5000]):
            assert len(monitor.score(accounts(n, seed + 1))) == n


def test_columns_are_checked_across_batches_and_within_groups():
    old = pd.concat([accounts(300).assign(g="a"), accounts(300, 1).assign(g="b", debt=None)])
    old.loc[old.g == "b", "income"] *= 100
    model = densify.fit_outliers(old.astype({"debt": float}), by="g")._model

    def warnings_about(new):
        with collected_warnings() as said:
            list(score_batches(model, [as_table(new[at : at + 5]) for at in range(0, 100, 5)]))
        return said

    new = accounts(100, 2).assign(g="b", debt=np.nan)
    assert not warnings_about(new.assign(income=new.income * 100))
    (said,) = warnings_about(new)
    assert said.startswith("'income' has moved")


@pytest.mark.usefixtures("files")
def test_a_saved_monitor_checks_columns_and_bounds_the_false_alarms(cli):
    cli("outliers old.csv --save m.npz --rate 0.05")
    accounts(1000, 1).assign(age=44).to_csv("stuck.csv", index=False)
    result = cli("outliers --load m.npz stuck.csv")
    assert "warning: 'age' is stuck at 44" in result.err
    bound = int(re.search(r"chance alone would flag up to (\d+)", result.err)[1])
    assert 0 <= bound - betabinom(1000, 20, 381).ppf(0.99) <= 2


def test_many_faulty_columns_are_listed_in_one_warning(rng):
    table = pd.DataFrame(rng.normal(size=(200, 8))).add_prefix("c")
    with pytest.warns(densify.DensifyWarning) as said:
        densify.fit_outliers(table).score(table[:50] + 9)
    assert len(said) == 6 and str(said[-1].message).endswith("'c5', 'c6', 'c7'")


def test_plot_draws_the_fitted_rows_or_new_ones(monitor):
    assert "8 of 800 rows flagged" in monitor.plot().subfigs[0].get_suptitle()
    figure = monitor.plot(rows({}, {"income": 900}), rate=0.02, xlabel="order")
    assert "1 of 2 rows flagged" in figure.subfigs[0].get_suptitle()
    assert figure.axes[0].get_xlabel() == "order"
