import io
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import densify


@pytest.fixture
def stays(rng):
    rows = 200
    ward = rng.choice(["east", "west", "north"], rows)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    return pd.DataFrame(
        {
            "patient_id": [f"P{n}" for n in range(rows)],
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(1, 9, rows), "D"),
            "ward": pd.Categorical(ward, ["west", "north", "east", "unused"], ordered=True),
            "age": rng.integers(18, 90, rows).astype("int16"),
            "dose": pd.array(np.where(ward == "east", None, rng.integers(1, 9, rows)), "Int8"),
            "debt": np.where(rng.random(rows) < 0.6, 0, rng.gamma(2, 99, rows).round(1)).astype(
                "f4"
            ),
            "insured": rng.random(rows) < 0.5,
            "notes": [f"was seen on visit {n}" for n in range(rows)],
            "site": "A",
            "blank": np.nan,
        }
    )


def assert_like(made, real):
    assert list(made) == [name for name in real if name not in ("patient_id", "notes")]
    assert made.dtypes.equals(real.dtypes[list(made)])
    assert (made.end - made.start).dt.days.between(1, 8).all()
    assert made.end.max() <= real.end.max()
    assert made.dose.isna().equals(made.ward == "east")
    assert (made.debt == 0).mean() == pytest.approx((real.debt == 0).mean(), abs=0.05)
    assert made.age.between(real.age.min(), real.age.max()).all()
    assert set(made.start) <= set(real.start)
    assert set(made.site) == {"A"}
    assert made.blank.isna().all()


def test_a_dataframe_keeps_its_columns_types_and_relations(stays):
    made = densify.synthesize(stays, 300)
    assert made.index.equals(pd.RangeIndex(300))
    assert_like(made, stays)


def test_parquet_keeps_its_types(cli, stays):
    real = pa.Table.from_pandas(stays).replace_schema_metadata()
    pq.write_table(real, "real.parquet")
    assert cli("synthesize real.parquet -o made.parquet").status == 0
    made = pq.read_table("made.parquet")
    assert (
        made.schema.types == pq.read_table("real.parquet", columns=made.column_names).schema.types
    )
    assert_like(made.to_pandas(), real.to_pandas())


def test_text_keeps_its_spelling_and_the_last_notice_counts_the_copies(cli, stays):
    text = stays.assign(debt=stays.debt.map("${:,.2f}".format)).to_csv(
        index=False, date_format="%d/%m/%Y", na_rep="NA"
    )
    result = cli("synthesize real.csv", real=text)
    made = pd.read_csv(io.StringIO(result.out), dtype=str, keep_default_na=False)
    assert len(made) == 200
    assert made.end.str.fullmatch(r"\d\d/\d\d/202\d").all()
    assert (
        pd.to_datetime(made.end, dayfirst=True) > pd.to_datetime(made.start, dayfirst=True)
    ).all()
    assert made.debt.str.fullmatch(r"\$[\d,]+\.\d0").all()
    assert set(made.dose[made.ward == "east"]) == {"NA"}
    assert "left out 'patient_id' (identifiers); 'notes' (free text)" in result.err
    assert result.err.strip().endswith("made 200 rows; copies of a real row that occurs once: 0")
    assert "warning" not in result.err


def test_the_seed_alone_decides_the_rows_in_the_command_and_in_python(cli):
    one, two, other = (
        cli(f"synthesize iris.csv -n 40 {flags}").out
        for flags in ("--seed 3 --jobs 1", "--seed 3 --jobs 2", "--seed 4")
    )
    assert one == two != other
    made = densify.synthesize(pd.read_csv("iris.csv"), n=40, seed=3)
    pd.testing.assert_frame_equal(made, pd.read_csv(io.StringIO(one)))


def test_no_unique_row_is_copied_where_chance_would_copy_many(rng):
    real = pd.DataFrame(rng.choice(list("abcde"), (150, 3)), columns=list("xyz"))
    made = densify.synthesize(real, 500)
    assert made.merge(real.drop_duplicates(keep=False)).empty


def test_copies_that_cannot_be_avoided_are_counted(cli):
    text = "x,y,z\n" + "".join(",".join(row) + "\n" for row in itertools.product("abc", repeat=3))
    result = cli("synthesize real.csv -n 12", real=text)
    assert len(result.rows) == 12
    assert "too few combinations" in result.err
    assert result.err.strip().endswith("occurs once: 12")


@pytest.mark.parametrize(
    "cells",
    [
        np.arange(100, 160),
        np.random.default_rng(0).integers(4_470_000_000, 4_480_000_000, 60),
        [f"user{n % 8}@example.org" for n in range(60)],
        ["none"] * 50 + [f"asked to call back on {n}" for n in range(10)],
        [""] * 55 + ["Ann", "Bo", "Cy", "Di", "Ed"],
    ],
)
def test_what_may_identify_is_left_out_whatever_its_name(rng, cells):
    real = pd.DataFrame({"a": rng.normal(size=60), "b": cells, "c": rng.normal(size=60)})
    assert list(densify.synthesize(real)) == ["a", "c"]


def test_columns_can_be_chosen_but_an_identifier_only_as_a_category(stays):
    assert list(densify.synthesize(stays, columns=["debt", "age"])) == ["age", "debt"]
    few = stays[["patient_id", "age", "debt"]]
    kept = densify.synthesize(few, exclude="age", categorical="patient_id")
    assert list(kept) == ["patient_id", "debt"]
    with pytest.raises(densify.DensifyError, match=r"cannot synthesize 'patient_id'.*categorical"):
        densify.synthesize(few, columns=["patient_id", "age"])


def test_an_array_and_a_table_of_ten_rows_are_enough(rng):
    made = densify.synthesize(rng.normal(size=(10, 2)))
    assert (list(made), len(made)) == (["x1", "x2"], 10)
    with pytest.raises(densify.DensifyError, match="has 9 rows; it takes at least 10"):
        densify.synthesize(rng.normal(size=(9, 2)))


def test_a_constant_table_is_repeated():
    assert densify.synthesize(np.full(12, 2.5), 3).x1.tolist() == [2.5] * 3


def test_the_help_promises_no_privacy(cli):
    assert "no guarantee of privacy" in " ".join(cli("synthesize --help").out.split())
