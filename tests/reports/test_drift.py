"""The drift report: its samples, its one false-alarm rate, its order and its warnings."""

import numpy as np
import pandas as pd
import pytest

from densify import DensifyError, drift
from densify._core.drift.comparison import ColumnComparison
from densify._core.drift.marginals import Finding
from densify._core.drift.relations import RelationFinding
from densify._data.schema import ColumnChoice
from densify._feedback import Recorder, collected_warnings, listening
from densify._io.frames import as_table
from densify._reports import drift as reports
from densify._reports.drift import DriftOptions, find_drift

SHIFT = [Finding("location", 1e-9, 1, 9)]
RELATION = [RelationFinding(1e-9, 1, (1,), "higher")]


def report_on(*frames, **options):
    return find_drift([as_table(own) for own in frames], ColumnChoice(), DriftOptions(**options))


def noise(rng, n, **others):
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc")).assign(**others)


@pytest.fixture
def compared(monkeypatch):
    """The arguments of each comparison of two samples."""
    calls, compare = [], reports.compare_samples
    monkeypatch.setattr(
        reports, "compare_samples", lambda *given: calls.append(given) or compare(*given)
    )
    return calls


def test_one_rate_covers_all_columns_and_levels_and_the_drifted_come_first(rng, monkeypatch):
    found = iter(
        [
            [(0.3, 0.5, SHIFT, []), (0.1, 0.001, SHIFT, []), (0.2, 0.002, SHIFT, [])],
            [(0.05, 0.003, [], RELATION), (0.6, 0.02, SHIFT, []), (0.4, 0.004, SHIFT, RELATION)],
        ]
    )
    monkeypatch.setattr(
        reports, "compare_samples", lambda *_: [ColumnComparison(*own) for own in next(found)]
    )
    table = noise(rng, 60, m=np.repeat([1, 2, 3], 20))
    report = report_on(table, across="m", rate=0.02, min_distance=0.2)
    assert [
        (row.sample, row.column.name, row.drifted, bool(row.change)) for row in report.rows
    ] == [
        (1, "c", True, True),
        (1, "a", False, False),
        (1, "b", False, True),
        (2, "c", True, True),
        (2, "a", True, True),
        (2, "b", False, False),
    ]
    assert report.table()["p_value"] == pytest.approx([0.01, 0.5, 0.006, 0.012, 0.012, 0.04])
    assert report.table()["distance"].tolist() == [0.2, 0.3, 0.1, 0.4, 0.05, 0.6]
    assert [row.partner and row.partner.name for row in report.rows] == [None] * 4 + ["b", None]
    assert report.verdict() == "2 of 3 columns drifted"


def test_each_level_is_compared_with_the_first(rng, compared):
    table = noise(rng, 66, m=[3, 1, 2, 1, None, 3] * 11)
    report = report_on(table, across="m", rate=0.06, seed=7)
    assert [own.name for own in report.samples] == ["m 1", "m 2", "m 3"]
    assert report.verdict() == "no drift in 3 columns" and not report.has_drifted
    for level, (variables, samples, threshold, seed) in zip([2, 3], compared, strict=True):
        rows = pd.concat([table[table.m == 1], table[table.m == level]])
        np.testing.assert_array_equal([own.values for own in variables], rows[list("abc")].T)
        assert samples.is_new.tolist() == (rows.m == level).tolist()
        assert (threshold, seed) == (pytest.approx(0.01), 7)


def test_a_subject_in_both_tables_counts_as_two_and_a_row_without_one_is_dropped(rng, compared):
    old, new = (
        noise(rng, 24, who=[*"abcdefghijk", None] * 2),
        noise(rng, 13, who=[*"abcdefghijklm"]),
    )
    report_on(old, new, group="who")
    ((variables, samples, *_),) = compared
    assert variables[0].values.tolist() == [*old.dropna().a, *new.a]
    assert samples.subjects.tolist() == [*range(11), *range(11), *range(11, 24)]


@pytest.mark.parametrize("option", ["across", "group"])
def test_rows_without_a_level_or_a_subject_are_counted(cli, rng, option):
    levels = np.arange(60) % (2 if option == "across" else 20)
    text = noise(rng, 60, g=np.where(np.arange(60) < 3, None, levels)).to_csv(index=False)
    command = "drift t.csv --across g" if option == "across" else "drift t.csv t.csv --group g"
    assert f"dropped {3 if option == 'across' else 6} rows with no 'g'" in cli(command, t=text).err


def test_levels_of_several_columns_go_by_the_first_and_then_the_second(rng):
    keys = [(site, month) for month in (10, 9) for site in ("west", "east")]
    site, month = zip(*keys * 10, strict=True)
    report = report_on(noise(rng, 40, site=site, month=month), across="site,month")
    rows = [own.rows[0] for own in report.samples]
    assert [keys[row] for row in rows] == [("west", 9), ("west", 10), ("east", 9), ("east", 10)]


def test_a_level_that_is_too_small_is_left_out_and_the_others_keep_their_labels(rng):
    table = noise(rng, 39, m=np.repeat([1, 2, 3, 4], [10, 10, 9, 10]))
    with collected_warnings() as said:
        found = report_on(table, across="m").table()
    assert said == ["too few rows to judge, and so left out: 'm 3'"]
    assert list(found.columns[0].texts()) == ["2"] * 3 + ["4"] * 3
    with pytest.raises(DensifyError, match="m 3 has 9 rows, and 10 are needed"):
        report_on(table[20:], across="m")


def test_subjects_are_too_few_if_no_split_of_them_is_rare_enough(rng):
    """Ten subjects split into 6 and 4 in 210 ways, so three columns need a rate of 2 × 3/210."""
    old, new = (noise(rng, 3 * n, who=np.arange(3 * n) % n) for n in (6, 4))
    assert len(drift(old, new, 0.029, group="who")) == 3
    with pytest.raises(DensifyError, match=r"too few subjects to judge: with 6 in .* and 4 in "):
        drift(old, new, 0.028, group="who")


@pytest.mark.parametrize(
    ("name", "subjects", "shift", "options", "is_warned"),
    [
        ("patient_id", 10, 9, {}, True),
        ("patient_id", 40, 9, {}, True),
        ("patient_id", 9, 9, {}, False),
        ("patient_id", 41, 9, {}, False),
        ("patient_id", 20, 0, {}, False),
        ("patient_id", 20, 9, {"group": "patient_id"}, False),
        ("colour", 20, 9, {}, False),
    ],
)
def test_drift_among_rows_of_repeated_subjects_gets_a_warning(
    rng, name, subjects, shift, options, is_warned
):
    old = noise(rng, 60, **{name: np.arange(60) % subjects})
    with collected_warnings() as said:
        report_on(old, old.assign(a=old.a + shift), **options)
    expected = [f"'patient_id' repeats ({subjects} values in 60 rows)"] if is_warned else []
    assert [own.split(", so")[0] for own in said] == expected


def test_the_warning_names_the_first_repeated_column_that_has_no_role_in_the_reference(rng):
    month, who = np.repeat(np.arange(2), 60), np.arange(120) % 20
    ids = {"site_id": month, "user_id": who, "patient_id": who}
    table = noise(rng, 120, **ids).assign(a=lambda own: own.a + 9 * month)
    with collected_warnings() as said:
        report_on(table, across="site_id")
    assert said == [
        "'user_id' repeats (20 values in 60 rows), so chance may pass for drift; "
        "test whole subjects with group='user_id'"
    ]


def test_neither_a_column_of_the_levels_nor_one_within_the_subjects_is_warned_of(rng):
    old = noise(rng, 60, patient_id=np.arange(60) % 20, who=np.arange(60) % 30)
    with collected_warnings() as said:
        assert report_on(old, old.assign(a=old.a + 9), group="who").has_drifted
        reports._warn_of_repeated_subjects(as_table(old), np.arange(60), ["patient_id"])
    assert said == []


@pytest.mark.parametrize(("levels", "has"), [(["p"] * 20, "'p'"), ([None] * 20, "none")])
def test_one_level_has_nothing_to_be_compared_with(rng, levels, has):
    with pytest.raises(
        DensifyError, match=f"^across= needs two levels or more, but 'm' has {has}$"
    ):
        report_on(noise(rng, 20, m=levels), across="m")


@pytest.mark.parametrize(
    ("levels", "order"),
    [
        (["2024-03-01", "2023-12-31", "2024-01-15"], [1, 2, 0]),
        (["10", "9", "9.5"], [1, 2, 0]),
        (["may", "june", "april"], [0, 1, 2]),
    ],
)
def test_dates_and_numbers_go_in_their_own_order_and_words_as_they_come(rng, levels, order):
    with listening(recorder := Recorder()):
        report = report_on(noise(rng, 30, m=levels * 10), across="m")
    assert [own.name for own in report.samples] == [f"m {levels[n]}" for n in order]
    assert list(report.table().columns[0].texts()) == [levels[n] for n in order[1:] for _ in "abc"]
    assert not any("dropped" in own.message for own in recorder.remarks)


def test_the_whole_table_of_two_samples_with_a_column_that_cannot_be_compared(rng, monkeypatch):
    """A p-value that equals the rate is drift."""
    found = [ColumnComparison(0.25, 0.125, SHIFT, []), ColumnComparison(0.5, 0.5, SHIFT, [])]
    monkeypatch.setattr(reports, "compare_samples", lambda *_: found)
    old = pd.DataFrame({"a": np.arange(40) % 3, "b": rng.random(40), "c": rng.random(40)})
    new = old.assign(a=old.a + 5, c=[f"text {n % 4}" for n in range(40)])
    report = report_on(old, new, rate=0.25)
    table = report.table()
    assert table.names == ("column", "distance", "p_value", "drifted", "change")
    assert [list(table[name]) for name in table.names] == [
        ["c", "a", "b"],
        [1, 0.25, 0.5],
        [0, 0.25, 0.5],
        [1, 1, 0],
        [report.rows[0].column.change, "median 1 → 6", ""],
    ]
    assert [list(own.rows) for own in report.samples] == [[*range(40)], [*range(40, 80)]]
    assert (report.has_drifted, report.verdict()) == (True, "2 of 3 columns drifted")


def test_a_table_whose_only_column_cannot_be_compared_has_drifted(rng):
    old, new = pd.DataFrame({"c": rng.random(40)}), pd.DataFrame({"c": ["p", "q"] * 20})
    assert report_on(old, new).verdict() == "1 of 1 column drifted"


def test_the_error_for_small_samples_names_the_first_that_falls_short(rng):
    for sizes, small in (([10, 8, 9], "m 2 has 8 rows"), ([1, 20, 20], "m 1 has 1 row")):
        with pytest.raises(DensifyError, match=f"^too few rows to judge: {small}, and 10 are"):
            report_on(noise(rng, sum(sizes), m=np.repeat([1, 2, 3], sizes)), across="m")
    with pytest.raises(DensifyError) as error:
        report_on(noise(rng, 21, m=np.repeat([1, 2], [10, 11])), across="m", rate=1e-6)
    assert str(error.value) == (
        "too few rows to judge: with 10 in m 1 and 11 in m 2, no change could show at rate=1e-06"
    )


def test_a_level_with_too_few_subjects_is_left_out_and_neither_role_is_compared(rng):
    who = np.r_[np.arange(40) % 10, [0] * 20]
    with collected_warnings() as said:
        report = report_on(noise(rng, 60, m=np.arange(60) // 20, who=who), across="m", group="who")
    assert said == ["too few subjects to judge, and so left out: 'm 2'"]
    assert sorted(row.column.name for row in report.rows) == ["a", "b", "c"]
