"""Whatever holds the data in Python, the model is the same."""

import datetime
import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import densify
from densify._data.results import Results
from densify._io.frames import as_column, as_frame, as_table, category_names, label_type, with_role

CONTAINERS = {"polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


@pytest.fixture
def penguins(scratch):
    return pd.read_csv("penguins.csv").astype({"year": "str"}).astype({"year": "category"})


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_polars_and_arrow_tables_go_in_as_frames_do(convert, penguins):
    x, y = penguins.drop(columns="species"), penguins.species
    expected = densify.fit_classifier(x, y, model="lda")
    model = densify.fit_classifier(convert(x), convert(penguins)["species"], model="lda")
    assert_allclose(model.predict_proba(convert(x.iloc[:, ::-1])), expected.predict_proba(x))
    density = densify.fit_parzen(convert(penguins)["body_mass_g"], bandwidth=100)
    masses = penguins.body_mass_g.dropna()
    plain = np.exp(-(((masses - 4000) / 100) ** 2) / 2).mean() / (100 * np.sqrt(2 * np.pi))
    assert_allclose(density.density([4000]), plain, rtol=1e-4)


@pytest.mark.parametrize("name", [0, "first bird"])
def test_one_row_as_a_series_is_matched_by_name(name, penguins):
    x = penguins.drop(columns="species")
    model = densify.fit_classifier(x, penguins.species, model="lda")
    row = x.iloc[0].iloc[::-1].rename(name)
    assert_allclose(model.predict_proba(row), model.predict_proba(x.head(1)))
    with pytest.raises(densify.DensifyError, match="no column 'island'"):
        model.predict(row.drop("island"))


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([7, 2**60 + 1, None], dtype="Int64"),
        pd.Series([7, 2**60 + 1, None], dtype=object).astype("category"),
        pl.Series([7, 2**60 + 1, None]),
        pa.array([7, 2**60 + 1, None]),
    ],
    ids=["nullable", "category", "polars", "arrow"],
)
def test_whole_labels_with_a_gap_stay_whole(labels):
    predicted = densify.fit_classifier([0, 1, 2], labels, k=1).predict([0, 1])
    assert (predicted.dtype, predicted.tolist()) == (np.int64, [7, 2**60 + 1])


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (pd.to_datetime(["2024-03-09", None]), ["2024-03-09", ""]),
        (pd.to_datetime(["2024-03-09 10:30"]), ["2024-03-09T10:30:00"]),
        (pd.to_datetime(["2024-03-09 10:30:00.000001"]), ["2024-03-09T10:30:00.000001"]),
        (np.array([" a", "a", None, 2.0], object), ["a", "a", "", "2"]),
    ],
)
def test_other_values_become_the_text_of_a_csv_file(values, texts):
    assert as_column(values).texts() == texts


def test_a_used_model_pickles_without_its_caches(rng):
    x = rng.normal(size=(3000, 2))
    density = densify.fit_parzen(x)
    classifier = densify.fit_classifier(x, x[:, 0] > 0)
    for model, method in ((density, "density"), (classifier, "predict_proba")):
        fresh = pickle.dumps(model)
        scores = getattr(model, method)(x)
        assert len(pickle.dumps(model)) == len(fresh)
        assert_allclose(getattr(pickle.loads(pickle.dumps(model)), method)(x), scores)


def test_errors_are_value_errors_that_name_keywords():
    with pytest.raises(ValueError, match="give one with bandwidth="):
        densify.fit_parzen([1.0])


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(densify.DensifyWarning) as caught:
        line = inspect.currentframe().f_lineno + 1
        densify.fit_parzen([1, 2, 3, 4, 5, -9999], bandwidth=1)
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)]


@pytest.mark.parametrize("hold", [np.array, pd.Series, pl.Series, pa.array, list])
def test_float32_is_read_as_it_prints(hold):
    assert as_column(hold(np.float32([0.1, 2.7]))).texts() == ["0.1", "2.7"]


@pytest.mark.parametrize("labels", [[-1, 2**63 + 1], [0.5, 2**60 + 1], [1, 2**70 + 1]])
def test_large_integers_keep_their_digits(labels):
    assert as_column(labels).texts() == list(map(str, labels))


@pytest.mark.parametrize("hold", [list, pd.Series, pd.Index, pl.Series, pa.array])
def test_durations_are_seconds(hold):
    durations = hold([datetime.timedelta(hours=hours) for hours in range(49)])
    assert_allclose(densify.fit_parzen(durations).quantile([0.5]), 86_400)


def test_an_index_is_a_column():
    summary = densify.fit_parzen(pd.date_range("2024-03-01", periods=60, name="day")).summary()
    assert (summary.column[0], summary.n[0]) == ("day", 60)


@pytest.mark.parametrize("names", [["x3", "x2", "x1"], list("abc")])
def test_a_fit_to_an_array_reads_a_frame_by_position(names, rng):
    x = rng.normal(size=(50, 3))
    model = pickle.loads(pickle.dumps(densify.fit_classifier(x, x[:, 0] > 0, model="lda")))
    assert_allclose(model.predict_proba(pd.DataFrame(x, columns=names)), model.predict_proba(x))


def test_a_fit_to_a_frame_reads_a_frame_by_name(rng):
    x = pd.DataFrame(rng.normal(size=(50, 3)), columns=["x1", "x2", "x3"])
    model = densify.fit_classifier(x, (x.x1 > 0).to_numpy(), model="lda")
    assert_allclose(model.predict_proba(x.iloc[:, ::-1]), model.predict_proba(x))


def texts_of(table):
    return {name: own.texts() for name, own in zip(table.names, table.columns, strict=True)}


@pytest.mark.parametrize(
    ("x", "features", "expected"),
    [
        (3, "", {"x1": ["3"]}),
        ([3, 4], "", {"x1": ["3", "4"]}),
        ([3, 4], "ab", {"x1": ["3"], "x2": ["4"]}),
        ([3, 4, 5], "ab", {"x1": ["3", "4", "5"]}),
        (pd.Series([[1], [2]]), "ab", {"x1": ["[1]", "[2]"]}),
        (pd.Series([3, 4], name="v"), "ab", {"v": ["3", "4"]}),
        (pd.Series([3, 4], name=""), "", {"x1": ["3", "4"]}),
        (pd.Series([3, 4], name=7), "", {"x1": ["3", "4"]}),
        (pd.Series([3, 4], list("ba"), name="a"), "ab", {"a": ["3", "4"]}),
        (pd.Series([3, "p"], list("za")), "ab", {"z": ["3"], "a": ["p"]}),
        (pd.Index(list("ab")), "abc", {"x1": ["a", "b"]}),
        (pd.MultiIndex.from_tuples([(1, "p")], names=list("ab")), "", {"a": ["1"], "b": ["p"]}),
        (pd.DataFrame({7: [True]}), "", {"7": ["True"]}),
        (
            pa.table({"a": [True], "b": [datetime.date(2024, 3, 9)]}),
            "",
            {"a": ["True"], "b": ["2024-03-09"]},
        ),
        (
            np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]]),
            "",
            {"x1": ["1", "3"], "x2": ["", "4"]},
        ),
        (
            pl.DataFrame({"a": [[1, 2]], "b": [2**60 + 1]}),
            "",
            {"a": ["[1, 2]"], "b": [str(2**60 + 1)]},
        ),
        (pa.array([3, 4]), "", {"x1": ["3", "4"]}),
        (pl.Series("v", [3, 4]), "", {"v": ["3", "4"]}),
        (np.full((1, 200), "a"), "", {f"x{j + 1}": ["a"] for j in range(200)}),
    ],
)
def test_the_rows_and_columns_of_each_container(x, features, expected):
    assert texts_of(as_table(x, list(features))) == expected


@pytest.mark.parametrize(
    ("convert", "x", "message"),
    [
        (as_table, np.zeros((2, 2, 2)), r"not \(2, 2, 2\)"),
        (as_table, np.zeros((2, 0)), r"not \(2, 0\)"),
        (as_table, [[1, 2], [3]], "the same length"),
        (as_table, [1j], "complex"),
        (as_table, pd.DataFrame([[1, 2]], columns=[1, "1"]), "a name of its own"),
        (as_table, pd.DataFrame(), "needs columns"),
        (as_column, [[1], [2]], r"shape \(n,\), not \(2, 1\)"),
    ],
)
def test_data_that_is_no_table(convert, x, message):
    with pytest.raises(densify.DensifyError, match=message):
        convert(x)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (np.float16([0.1]), ["0.1"]),
        (np.array([np.float32(0.1), np.timedelta64(2, "m"), "a"], object), ["0.1", "120 s", "a"]),
        (np.array([datetime.timedelta(minutes=2), None]), ["120 s", ""]),
        (np.array(["2024-03-09T10:30:00.25"], "M8[ns]"), ["2024-03-09T10:30:00.250"]),
        (pd.Series([np.array([1, 2]), None, np.array([3])]), ["[1, 2]", "", "[3]"]),
        (pd.Series([np.array(["a"]), np.nan]), ['["a"]', ""]),
        (pd.Series([np.array([1]), [np.int8(2)]]), ["[1]", "[2]"]),
        (pd.Series([np.eye(1, dtype=int)]), ["[[1]]"]),
        (pd.Series([(np.int8(1), (np.int8(2),)), "a"]), ["[1, [2]]", "a"]),
        (pd.Series([{"a": 1}, None]), ['{"a": 1}', ""]),
        (np.array([90, "NaT"], "m8[m]"), ["5400 s", ""]),
        (
            np.array(["2024-03-09", "2024-03-09T10:30"], "M8[m]"),
            ["2024-03-09T00:00:00", "2024-03-09T10:30:00"],
        ),
        ((0.5, -(2**60) - 1), ["0.5", str(-(2**60) - 1)]),
        (pd.Series([(1, 2), np.nan]), ["[1, 2]", ""]),
    ],
)
def test_narrow_floats_durations_and_collections(values, texts):
    assert as_column(values).texts() == texts


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ([True, None], "bool"),
        ([1, None], "int"),
        (np.uint8([1]), "int"),
        ([1.5, np.nan], "float"),
        (pa.array([1.0, None]), "float"),
        (["1", None], "str"),
    ],
)
def test_the_type_of_the_labels(labels, kind):
    assert label_type(labels) == kind


def test_a_role_is_a_name_or_gets_a_column_of_its_own():
    table = as_table(pd.DataFrame({"W": [1, 2], "w_": [3, 4]}))
    assert [with_role(table, "w", given)[1] for given in (None, "W")] == [None, "W"]
    wider, name = with_role(table, "w", [5, 6])
    assert (name, texts_of(wider)) == ("w__", texts_of(table) | {"w__": ["5", "6"]})
    with pytest.raises(densify.DensifyError, match="x has 2 rows, but w has 3"):
        with_role(table, "w", [5, 6, 7])


def test_only_columns_typed_as_categories_are_named_as_such():
    frame = pd.DataFrame({"a": ["p"], "b": pd.Categorical(["q"]), "c": [1]})
    assert category_names(frame) == category_names(pa.table(frame)) == ("b",)
    assert category_names(frame.to_numpy()) == ()


def test_only_a_frame_or_a_named_series_has_a_header():
    held = [[1], np.ones((1, 2)), pd.Series([1]), pd.Series([1], name="v"), pa.table({"v": [1]})]
    assert [as_table(x).origin.headed for x in held] == [False, False, False, True, True]


@pytest.mark.parametrize(("columns", "value"), [(100, 0.1), (101, float(np.float32(0.1)))])
def test_float32_is_read_as_it_prints_only_up_to_a_hundred_columns(columns, value):
    assert as_table(np.full((2, columns), 0.1, np.float32)).columns[-1].array()[1] == value


def test_results_become_a_frame_in_their_own_order():
    frame = as_frame(Results.of({"p": np.array([0.5]), "kind": ["a"]}))
    assert list(frame.to_dict("list").items()) == [("p", [0.5]), ("kind", ["a"])]
