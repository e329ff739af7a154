import datetime
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import densify

HEADER = "order_id,metres,price,size,day,note\n"


def line(n):
    day = datetime.date(2024, 1, 1) + datetime.timedelta(n)
    return (
        f"{n:04},{n / 4:.2f},${3 * n}.00,{'big' if n > 30 else 'small'},{day:%d.%m.%Y},note {n}\n"
    )


ORDERS = HEADER + "".join(line(n) for n in range(60) if n not in (10, 50))
HOLES = "0010,,$30.00,NA,11.01.2024,\n,12.50,?,,,note 50\n"
FILLED = "0010,2.50,$30.00,small,11.01.2024,\n,12.50,$150.00,big,20.02.2024,note 50\n"


def test_missing_cells_are_filled_in_their_columns_spelling_and_nothing_else_changes(cli):
    result = cli("impute orders.csv", orders=ORDERS + HOLES)
    assert result.out == ORDERS + FILLED
    assert "neither used nor filled: 'order_id' (identifiers); 'note' (free text)" in result.err
    assert "filled 5 missing values" in result.err


def test_a_query_is_filled_and_marked(cli):
    result = cli(
        "impute orders.csv --query new.csv --mark", orders=ORDERS, new=HEADER + HOLES + line(7)
    )
    assert result.column("imputed") == ["metres;size", "price;size;day", ""]
    assert result.column("price") == ["$30.00", "$150.00", "$21.00"]


def test_excluded_columns_are_passed_on(cli):
    result = cli("impute orders.csv -x size", orders=ORDERS + HOLES)
    assert result.column("size")[-2:] == ["NA", ""]
    assert result.column("metres")[-2] == "2.50"


def test_nothing_is_learned_from_a_query(rng):
    a = rng.normal(size=150)
    table = pd.DataFrame({"a": a, "b": 2 * a + 0.1 * rng.normal(size=150)})
    query = pd.DataFrame({"b": np.r_[np.nan, -2 * a], "a": np.r_[1, a]})
    filled = densify.impute(table, query)
    assert filled.b[0] == pytest.approx(2, abs=0.15)
    assert filled.b[0] == pytest.approx(densify.impute(table, query[:1]).b[0])


def test_a_column_that_only_the_query_lacks_is_filled_in_silence(rng):
    a = rng.normal(size=100)
    table = pd.DataFrame({"a": a, "side": np.where(a > 0, "up", "down")})
    filled = densify.impute(table, pd.DataFrame({"a": [-2, 2] * 20, "side": np.nan}))
    assert filled.side.tolist() == ["down", "up"] * 20


def test_a_wholly_missing_column_stays_so_with_a_warning(cli):
    result = cli("impute t.csv", t="a,b,c\n1,,2\n2,,4\n,,6\n4,,8\n")
    assert result.column("b") == [""] * 4
    assert result.column("a") == ["1", "2", "3", "4"]
    assert "warning: 'b' is missing in every row" in result.err


def test_a_column_of_ticks_gets_a_warning(cli):
    result = cli("impute t.csv", t="a,b\n1,x\n5,x\n2,\n4,\n9,\n")
    assert "'b' has one value and is mostly blank" in result.err


@pytest.fixture
def typed():
    n = np.arange(60)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(n, "D")
    columns = {
        "n": n,
        "whole": pd.array(2 * n, "Int16"),
        "narrow": (n / 4).astype("f4"),
        "size": pd.Categorical(np.where(n > 30, "big", "small"), ["small", "big"], ordered=True),
        "flag": pd.array(n > 30, "boolean"),
        "word": pd.array(np.where(n > 30, "yes", "no"), "string"),
        "day": days,
        "zoned": days.tz_localize("Asia/Tokyo"),
        "date": days.date,
        "wait": pd.to_timedelta(n, "s"),
        "money": [Decimal(int(own)) / 4 for own in n],
    }
    return pd.DataFrame(columns).set_axis(n[::-1] // 2)


def with_holes(frame):
    holes = np.zeros(frame.shape, bool)
    holes[[10, 50], 1:] = True
    return frame.mask(holes)


def test_a_dataframe_keeps_its_index_and_dtypes_and_is_not_changed(typed):
    holed = with_holes(typed)
    pd.testing.assert_frame_equal(densify.impute(holed), typed)
    assert holed.isna().sum().sum() == 20


def test_parquet_keeps_its_types(cli, typed):
    for name, frame in (("whole", typed), ("holed", with_holes(typed))):
        pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), f"{name}.parquet")
    assert cli("impute holed.parquet -o filled.parquet").status == 0
    filled, whole = (pq.read_table(f"{name}.parquet") for name in ("filled", "whole"))
    assert filled.schema.types == whole.schema.types
    assert filled.to_pylist() == whole.to_pylist()


def test_json_lines_get_numbers_and_booleans(cli, scratch):
    rows = [{"a": n, "b": 2 * n, "big": n > 20} for n in range(40)]
    (scratch / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (scratch / "q.jsonl").write_text('{"a": 35, "b": null, "big": null}\n')
    result = cli("impute t.jsonl --query q.jsonl --format jsonl")
    assert json.loads(result.out) == {"a": 35, "b": 70, "big": True}


def test_draws_follow_the_seed_in_the_command_and_in_python(cli):
    table = pd.read_csv("iris.csv")
    table.iloc[::5, 0] = np.nan
    table.to_csv("t.csv", index=False)
    one, two, other = (
        cli(f"impute t.csv --draw --mark {flags}").out
        for flags in ("--seed 3 --jobs 1", "--seed 3 --jobs 2", "--seed 4")
    )
    assert one == two != other
    drawn = densify.impute(table, draw=True, mark=True, seed=3)
    expected = pd.read_csv(io.StringIO(one), keep_default_na=False)
    pd.testing.assert_frame_equal(drawn, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("text", "last"),
    [("a\n1.0\n2.0\n6.0\nNA\n", "3.0"), ("a\nx\ny\nx\nNA\n", "x"), ("b,a\n1,7\n2,\n", "7")],
)
def test_with_nothing_to_go_by_a_cell_gets_the_mean_or_the_mode(cli, text, last):
    assert cli("impute t.csv --header", t=text).column("a")[-1] == last
    assert cli("impute t.csv --header --draw").column("a")[-1] in text.replace(",", " ").split()


def test_a_table_with_nothing_to_use_is_an_error(cli):
    result = cli("impute t.csv", t="id,b\n1,\n2,\n")
    assert result.status != 0
    assert "has no numbers, dates or categories" in result.err
