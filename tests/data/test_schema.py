"""What a cell means is settled at the fit, and holds in queries and in saved models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densify
from densify import DensifyError
from densify._data.schema import ColumnChoice, choose_features
from densify._io.reading import read_table
from densify._io.request import ReadOptions, Request

pytestmark = pytest.mark.usefixtures("scratch")


def table_of(text, **options):
    Path("t.csv").write_text(text)
    return read_table(["t.csv"], Request(ReadOptions(**options)))


def schema_of(table, *columns):
    return choose_features(table, ColumnChoice(columns or None), {}, for_density=False)


@pytest.mark.parametrize(
    ("training", "query", "expected"),
    [
        ("p;n\n250.000;1\n1.200.000;2\n", "p;n\n250.000;1\n", [250_000]),
        ("p;n\n250.000;1.5\n1.200.000;2\n", "p;n\n250.000;2.5\n", [250_000]),
        ("p\tn\n250,000\t1\n1,200,000\t2\n", "p\tn\n250,000\t1\n", [250_000]),
        ("p\tn\n1,25\t1\n2,5\t2\n", "p\tn\n1,234\t1\n", [1.234]),
        ("p;n\n1.250,5;1\n2,5;2\n", "p;n\n1.234;1\n", [1234]),
        ("p;n\n250,000;1.5\n1,200,000;2\n", "p;n\n250,000;1\n", [250_000]),
        # The query's own file, or its own cells, show another style.
        ("p;n\n1.250,5;1\n2,5;2\n", "p,n\n1.234,1.5\n", [1.234]),
        ("p;n\n250.000;1\n1.200.000;2\n", "p,n\n250000.5,1\n7,2\n", [250_000.5, 7]),
    ],
)
def test_a_query_is_read_in_the_fitted_style(training, query, expected):
    schema = schema_of(table_of(training), "p")
    assert schema.matrix(table_of(query))[:, 0].tolist() == expected


def test_a_query_in_two_styles_is_refused_and_the_user_has_the_last_word():
    schema, query = schema_of(table_of("p\n250.000\n1.200.000\n")), "p\n250.000\n310.5\n"
    with pytest.raises(DensifyError, match=r"line 3.*'310\.5'"):
        schema.matrix(table_of(query))
    assert schema.matrix(table_of(query, decimal="."))[:, 0].tolist() == [250, 310.5]


def test_a_target_keeps_its_style_too():
    training = table_of("x;y\n1;250.000\n2;1.200.000\n")
    schema = choose_features(training, ColumnChoice(), {"--target": 1}, for_density=False)
    assert schema.numbers(table_of("Y;x\n310.500;1\n"), 0).tolist() == [310_500]


def test_a_saved_model_keeps_the_style(cli):
    cli("parzen t.csv -b 1000 --save m.npz", t="p\n250.000\n1.200.000\n")
    got = cli("parzen --load m.npz q.csv --cdf", q="p\n250.000\n")
    assert_allclose(got.numbers("cdf"), 0.25)


def test_named_dates_and_times_are_quantities():
    training = table_of("day,at\n13/01/1970,06:30\n02/02/1970,12:00\n")
    schema = schema_of(training, "day", "at")
    assert schema.matrix(training).tolist() == [[12, 6.5], [32, 12]]
    query = table_of("day,at\n01/02/1970,18:00\n")
    assert schema.matrix(query).tolist() == [[31, 18]]
    assert schema.with_date_format("mdy").matrix(query).tolist() == [[1, 18]]
    assert (schema.text("day", 31), schema.text("at", 18)) == ("1970-02-01", "18:00")
    choice = ColumnChoice(("day",), categorical=("day",))
    assert len(choose_features(training, choice, {}, False).features[0].levels) == 2


def test_a_saved_classifier_reads_dates_that_it_never_saw(cli):
    rows = "".join(f"2024-03-{day:02},{'early' if day < 15 else 'late'}\n" for day in range(1, 29))
    cli("classify t.csv -c day -m lda --save m.npz", t="day,y\n" + rows)
    got = cli("classify --load m.npz q.csv", q="day\n2024-02-01\n9 April 2024\n")
    assert got.column("predicted") == ["early", "late"]


def test_a_column_of_1_or_blank_is_a_category():
    table = table_of("tick,same,x\n1,1,5\n,1,\n1,1,6\n")
    assert [feature.levels for feature in schema_of(table).features] == [("1",), None, None]


def test_a_column_of_1_or_blank_costs_a_density_no_row(cli):
    got = cli("parzen t.csv --report summary", t="tick,x\n1,5\n,7\n1,6\n,9\n")
    assert (got.column("column"), got.column("n")) == (["x"], ["4"])


def test_durations_past_a_day_are_seconds():
    table = table_of("elapsed\n01:00:30\n25:00:00.5\n")
    schema = schema_of(table, "elapsed")
    assert schema.matrix(table)[:, 0].tolist() == [3630, 90_000.5]
    assert schema.matrix(table_of("elapsed\n00:01:00\n")).tolist() == [[60]]


def test_a_placeholder_date_is_named_as_a_date(cli):
    days = "".join(f"2024-03-{day:02}\n" for day in range(1, 29))
    assert "placeholder" not in cli("parzen t.csv", t="end\n" + days).err
    message = cli("parzen t.csv", t="end\n9999-12-31\n" + days).err
    assert "9999-12-31 in 1 row, and otherwise between 2024-03-01 and 2024-03-28" in message


@pytest.mark.parametrize(("offset", "said"), [("+09:00", True), ("+02", True), ("+00:00", False)])
def test_times_that_were_moved_to_utc_say_so(offset, said, cli):
    times = "".join(f"2024-03-05 08:{minute}:00{offset}\n" for minute in range(10, 30))
    got = cli("parzen t.csv --report summary", t="at\n" + times)
    assert (got.column("n"), "UTC" in got.err) == (["20"], said)


def test_a_named_zone_is_named_as_the_trouble(cli):
    got = cli(
        "parzen t.csv -c at", t="at,x\n2024-03-20 01:00:00 CET,1\n2024-04-20 02:00:00 CEST,2\n"
    )
    assert "time zone CET" in got.err


@pytest.fixture
def vectors(rng):
    return rng.normal(size=(40, 3)).round(3)


@pytest.mark.parametrize("file", ["t.parquet", "fixed.parquet", "t.jsonl", "t.csv"])
def test_a_list_column_counts_as_its_numbers(file, vectors, cli):
    frame = pd.DataFrame({"v": vectors.tolist(), "y": np.where(vectors[:, 1] > 0, "a", "b")})
    frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_csv("t.csv", index=False)
    pq.write_table(
        pa.table({"v": pa.array(frame.v, pa.list_(pa.float32(), 3)), "y": frame.y}), "fixed.parquet"
    )
    pd.DataFrame(vectors, columns=list("abc")).assign(y=frame.y).to_csv("wide.csv", index=False)
    wide = cli("classify wide.csv -m lda --query wide.csv")
    cli(f"classify {file} -m lda --save m.npz")
    got = cli(f"classify --load m.npz {file}")
    assert_allclose(got.numbers("p_a"), wide.numbers("p_a"), atol=1e-6)
    assert list(map(json.loads, got.column("v"))) == vectors.tolist()
    report = "-m lda --report metrics --precision 4 --query"
    assert (
        cli(f"classify {file} -c v {report} {file}").rows
        == cli(f"classify wide.csv {report} wide.csv").rows
    )


def test_lists_are_written_as_lists(cli):
    rows = [{"x": 1.5, "v": [0.1, None]}, {"x": 2.5, "v": None}, {"x": 4.5, "v": [1e-9, 2, 3]}]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    got = cli("parzen t.jsonl --format jsonl")
    assert [json.loads(line)["v"] for line in got.out.splitlines()] == [row["v"] for row in rows]
    assert "'v' (uneven lists)" in got.err
    cli("parzen t.jsonl -o out.parquet")
    assert pq.read_table("out.parquet")["v"].to_pylist() == [row["v"] for row in rows]
    assert "line 3, column 'v': the list has 3 numbers, not 2" in cli("parzen t.jsonl -c v").err


def test_missing_and_infinite_lists():
    pq.write_table(pa.table({"x": [7, 8, 9], "v": [[1, 2], None, [None, 4]], "z": [4, 5, 6]}), "t")
    table = read_table(["t"], Request())
    schema = schema_of(table)
    assert (schema.names, schema.columns) == (["x", "v[0]", "v[1]", "z"], ["x", "v", "z"])
    nan = np.nan
    assert_array_equal(schema.matrix(table), [[7, 1, 2, 4], [8, nan, nan, 5], [9, nan, 4, 6]])
    pq.write_table(pa.table({"x": [1, 2], "v": [None, [np.inf, 4]], "z": [1, 2]}), "t")
    with pytest.raises(DensifyError, match=r"row 2, column 'v'.* not finite"):
        schema.matrix(read_table(["t"], Request()))


def test_intervals_in_brackets_stay_categories():
    table = table_of("band\tx\n" + "[0, 5]\t1\n[6, 9]\t2\n" * 30)
    assert schema_of(table).features[0].levels == ("[0, 5]", "[6, 9]")


@pytest.mark.parametrize(
    "frame_of",
    [
        lambda v: pd.DataFrame({"v": list(v)}),
        lambda v: pd.DataFrame({"v": v.tolist()}),
        lambda v: pd.DataFrame({"v": list(map(tuple, v.tolist()))}),
        lambda v: pl.DataFrame({"v": v.tolist()}),
        lambda v: pl.DataFrame({"v": v}),
        lambda v: pa.table({"v": v.tolist()}),
    ],
    ids=["arrays", "lists", "tuples", "polars lists", "polars arrays", "arrow"],
)
def test_list_columns_in_python(frame_of, vectors):
    expected = densify.fit_parzen(vectors, bandwidth=1).density(vectors)
    model = densify.fit_parzen(frame_of(vectors), bandwidth=1)
    assert_allclose(model.density(frame_of(vectors)), expected)
    assert_allclose(model.density(vectors), expected)


def test_unused_collections_are_harmless():
    frame = pd.DataFrame(
        {"x": [1.0, 2, 4], "tags": [["a"], [], None], "more": [{"k": 1}, {2}, [1]]}
    )
    expected = densify.fit_parzen([1, 2, 4]).density([3])
    assert_allclose(densify.fit_parzen(frame).density([3]), expected)


def test_named_days_that_cannot_be_read_are_categories_if_few_and_all_alike():
    assert schema_of(table_of("day,x\nMar 9,1\nMar 16,2\n"), "day").features[0].levels
    with pytest.raises(DensifyError, match=r"more than one way.*categorical"):
        schema_of(table_of("day,x\n01/02/2024,1\n03/04/2024,2\n"), "day")


@pytest.mark.parametrize(("words", "levels"), [("mpfi idi", 4), ("3bbl 4bbl", 0)])
def test_a_few_numbers_with_letters_among_words_are_categories(words, levels):
    table = table_of("fuel\n" + "2bbl\n1bbl\n" * 9 + words.replace(" ", "\n"))
    assert len(schema_of(table).features[0].levels or ()) == levels


def test_an_unnamed_series_of_lists_is_one_column(vectors):
    model = densify.fit_parzen(pd.Series(list(vectors)), bandwidth=1)
    assert_allclose(model.density(pd.Series(list(vectors[:3]))), model.density(vectors[:3]))


@pytest.mark.parametrize(
    ("texts", "is_category"),
    [
        (["1. Never Married", "2. Married", "4. Divorced"], True),
        (["1. Yes", "2. No"], True),
        (["1 Poor", "2 Fair", "3 Good"], True),
        (["1 years", "2 years", "3 years"], False),
    ],
)
def test_numbered_labels_are_categories_and_units_are_not(texts, is_category):
    table = table_of("x,answer\n" + "".join(f"1.5,{text}\n" for text in texts))
    assert (schema_of(table, "answer").features[0].levels is not None) == is_category


def test_an_accent_is_one_level_in_either_unicode_form(scratch):
    Path("t.csv").write_text("x,town\n1,Va\u00eb\n2,Vae\u0308\n3,Oslo\n", "utf-8")
    table = read_table(["t.csv"], Request())
    assert schema_of(table, "town").matrix(table)[:, 0].tolist() == [1, 1, 0]


def test_durations_with_days_are_seconds():
    table = table_of("wait\n0 days 01:00:30\n2 days 00:00:00.25\n-1 days +23:59:58.5\n")
    assert schema_of(table).matrix(table)[:, 0].tolist() == [3630, 172_800.25, -1.5]


@pytest.mark.parametrize("zone", ["CEST", "Europe/Berlin"])
def test_a_named_zone_is_no_column_of_its_own(zone, cli):
    text = "seen\n" + "".join(f"2024-06-03 10:0{minute}:00 {zone}\n" for minute in range(5))
    assert f"names the time zone {zone}" in cli("parzen t.csv -c seen", t=text).err


@pytest.mark.parametrize(("offset", "hour"), [("+09:00", "01"), ("", "10")])
def test_a_loaded_density_says_if_its_times_were_moved_to_utc(offset, hour, cli):
    text = "at\n" + "".join(f"2024-06-03T10:{minute}:00{offset}\n" for minute in (10, 20, 30))
    cli("parzen t.csv --save m.npz", t=text)
    got = cli("parzen --load m.npz --report quantiles --levels 0.5")
    assert got.column("value") == [f"2024-06-03T{hour}:20:00"]
    assert ("UTC" in got.err) == bool(offset)


@pytest.mark.parametrize("note", ["Source: a survey, 2024", "(3 rows)", '"Note: a, b",'])
def test_a_footnote_is_named_as_one(note, cli):
    assert "if it is a note" in cli("parzen t.csv", t=f"a,b\n1,5\n2,7\n4,6\n\n{note}\n").err


def test_west_and_south_are_not_taken_for_east_and_north(cli):
    text = "lon,lat\n5.1°W,50.2°N\n5.3°W,50.6°N\n"
    assert "negative numbers" in cli("parzen t.csv --geo lon,lat", t=text).err
    assert cli("parzen t.csv --geo lon,lat", t=text.replace("W", "E")).numbers("density").size == 2


@pytest.mark.parametrize("marks", [".,", ",."])
def test_files_of_one_table_share_the_number_style(marks):
    swap = str.maketrans(".,", marks)
    Path("a.csv").write_text("p;n\n250,000;1.5\n1,200,000;2\n".translate(swap))
    Path("b.csv").write_text("p;n\n350,000;1\n".translate(swap))
    for files in (["a.csv", "b.csv"], ["b.csv", "a.csv"]):
        table = read_table(files, Request())
        prices = schema_of(table, "p").matrix(table)[:, 0]
        assert sorted(prices) == [250_000, 350_000, 1_200_000]
