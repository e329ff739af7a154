"""The drift report: its samples, its one false-alarm rate, its order and its warnings."""

import numpy as np
import pandas as pd
import pytest

from densify import DensifyError, drift
from densify._core.drift.comparison import ColumnComparison
from densify._core.drift.marginals import Finding
from densify._core.drift.relations import RelationFinding
from densify._data.schema import ColumnChoice
from densify._feedback import collected_warnings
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
