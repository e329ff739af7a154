"""`densify drift`: files in, a report, a picture and an exit status out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from densify import drift


@pytest.fixture
def tables(scratch, rng):
    made = {}
    for number, name in enumerate(["old", "same", "new"]):
        made[name] = pd.DataFrame(
            {
                "OrderID": 300 * number + np.arange(300),
                "day": f"2024-0{number + 1}-15",
                "price": rng.normal(60 if name == "new" else 50, 10, 300).round(2),
                "shop": rng.choice(["north", "south"], 300),
            }
        )
        made[name].to_csv(f"{name}.csv", index=False)
    return made


def test_it_gives_what_python_gives(cli, tables):
    result, frame = cli("drift old.csv new.csv"), drift(tables["old"], tables["new"])
    assert result.names == list(frame) == ["column", "distance", "p_value", "drifted", "change"]
    assert result.column("column") == ["price", "shop"]
    assert result.column("drifted") == ["1", "0"]
    assert result.column("change") == list(frame.change)
    assert result.numbers("p_value") == pytest.approx(frame.p_value, rel=1e-9, abs=0)
    assert "1 of 2 columns drifted: new.csv (300 rows) against old.csv (300)" in result.err


def test_check_exits_with_3_and_still_writes_its_files(cli, tables):
    assert cli("drift old.csv same.csv --check").status == 0
    assert cli("drift old.csv new.csv --check --min-distance 0.6").status == 0
    assert cli("drift old.csv new.csv --check --rate 1e-60").status == 0
    assert cli("drift old.csv new.csv --check -o report.csv --figure drift.svg").status == 3
    assert list(pd.read_csv("report.csv").drifted) == [1, 0]
    assert Path("drift.svg").stat().st_size


def test_identifiers_and_dates_are_compared_only_if_named(cli, tables):
    assert (
        "left out 'OrderID' (identifiers or counters); 'day' (dates)"
        in cli("drift old.csv same.csv").err
    )
    named = cli("drift old.csv same.csv -c day,OrderID")
    assert named.column("drifted") == ["1", "1"]
    assert "2024-0" in named.column("change")[0]
    assert cli("drift old.csv new.csv -x price").column("column") == ["shop"]


def test_a_lost_date_or_identifier_is_drift_but_a_saved_index_is_not(cli, tables):
    cut = tables["same"].drop(columns=["day", "OrderID"]).to_csv(index=True)
    result = cli("drift old.csv cut.csv", cut=cut)
    changes = dict(zip(result.column("column"), result.column("change"), strict=True))
    assert changes == {"day": "lost column", "OrderID": "lost column", "price": "", "shop": ""}


def test_the_way_a_file_is_saved_is_no_drift(cli, tables):
    expected = cli("drift old.csv new.csv").out
    new = tables["new"]
    new.to_parquet("new.parquet")
    new[new.columns[::-1]].to_csv("german.csv", sep=";", decimal=",", index=False)
    new.to_csv("bare.csv", header=False, index=False)
    for name in ("new.parquet", "german.csv", "bare.csv"):
        assert cli(f"drift old.csv {name}").out == expected


def test_across_dates(cli, tables):
    pd.concat([tables[name] for name in ("new", "old", "same")]).to_csv("all.csv", index=False)
    result = cli("drift all.csv --across day")
    assert result.column("day") == ["2024-02-15"] * 2 + ["2024-03-15"] * 2
    assert result.column("drifted") == ["0", "0", "1", "0"]


@pytest.mark.parametrize("files", ["old.csv", "old.csv same.csv new.csv"])
def test_it_takes_two_tables(cli, tables, files):
    result = cli(f"drift {files}")
    assert result.status == 2
    assert "REFERENCE and NEW" in result.err
