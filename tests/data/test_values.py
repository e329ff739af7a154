"""Cells as people type them: units, second spellings, and codes that look like something else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify import DensifyError
from densify._data import cells
from densify._data.arrow_columns import ArrowColumn
from densify._data.columns import column_of
from densify._data.spelling import NumberStyle, counts_up, folded
from densify._data.table import Origin, Table
from densify._setting_names import naming_flags


def table(texts, name="x", **origin):
    return Table((name,), (column_of(list(texts)),), Origin(**origin))


@pytest.mark.parametrize(
    ("texts", "values", "unit"),
    [
        (["$1,388.75", "$12.50", "-$3", "$-4", "($5.25)"], [1388.75, 12.5, -3, -4, -5.25], "$"),
        (["$1,388", "$950", "0", ""], [1388, 950, 0, np.nan], "$"),
        (["$1.388", "$2.459"], [1.388, 2.459], "$"),
        (["1.388,75 €", "12,50 €", "2.000 €"], [1388.75, 12.5, 2000], "€"),
        (["12,5 €", "2.000 €"], [12.5, 2000], "€"),
        (["12%", "7.5 %", "NA", "−1%"], [12, 7.5, np.nan, -1], "%"),
        (["0", "0", "0", "3 kg"], [0, 0, 0, 3], "kg"),
        (["USD 5", "USD 1,000,000"], [5, 1e6], "USD"),
        (["1,388.75", "2,000", "1e3"], [1388.75, 2000, 1000], ""),
        (["1'000", "−2"], [1000, -2], ""),
    ],
)
def test_one_unit_all_down_a_column(texts, values, unit):
    read = table(texts)
    assert cells.kind_of(read, 0) == "numbers"
    assert_allclose(cells.numbers(read, 0), values)
    assert cells.unit_of(read, 0) == unit


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["$5", "€6", "$7"], r"row 2.*'€6'.*in '\$'"),
        (["3 kg", "4 kg", "500 g"], "row 3.*'500 g'.*in 'kg'"),
        (["12%", "0.5", "13%"], "row 2.*'0.5'.*in '%'"),
        (["1", "2", "3%"], "row 3.*'3%'.*no unit"),
        (["5K", "6K", "2M"], "row 3.*'2M'"),
        (["950 €", "1.388 €"], "row 2.*--decimal"),
        (["1,234 kg", "2,345 kg"], "row 1.*--decimal"),
        (["1.5", "<0.1", "2.5"], "row 2.*not a plain number.*--na"),
        (["1.5", "oops", "2.5", "oops2"], "row 2.*'oops' is not a number"),
        (["1", "-1e101"], "row 2.*too large"),
        (["inf", "1"], "row 1.*not finite"),
    ],
)
def test_mixed_units_and_doubtful_cells_are_errors(texts, message):
    with naming_flags(), pytest.raises(DensifyError, match=message):
        cells.numbers(table(texts), 0)


def test_a_named_decimal_mark_settles_the_doubt():
    read = table(["950 €", "1.388 €"], decimal=",", decimal_given=True)
    assert cells.numbers(read, 0).tolist() == [950, 1388]


def test_a_unit_is_said_and_a_query_must_share_it(cli):
    fit = "parzen t.csv -b 1 --save m.npz"
    assert "'rate' in %" in cli(fit, t="rate\n12%\n14%\n").err
    peak = (1 + np.exp(-2)) / 2 / np.sqrt(2 * np.pi)
    same = cli("parzen --load m.npz q.csv -q", q="rate\n12%\n")
    assert (same.numbers("density"), same.err) == (pytest.approx([peak]), "")
    bare = cli("parzen --load m.npz q.csv -q", q="rate\n12\n")
    assert bare.numbers("density") == pytest.approx([peak])
    assert "12 is read as 12%" in bare.err
    other = cli("parzen --load m.npz q.csv", q="rate\n$12\n")
    assert (other.status, "in '$', but the model was fitted on '%'" in other.err) == (1, True)


@pytest.mark.parametrize(
    ("texts", "levels"),
    [
        (["1", "1.0", "0.0", "0", "-0.0", "2.00", "+2"], ("0", "1", "+2")),
        (["1.0", "2.0"], ("1.0", "2.0")),
        (["1,0", "1", "1.000000000000000000e+00"], ("1",)),
        (["TRUE", "True", "false", "FALSE"], ("FALSE", "TRUE")),
        (["01", "1", "1.1", "1.10"], ("01", "1", "1.1", "1.10")),
        (["250.0", "250.00", "401.1", "401.10"], ("250.0", "250.00", "401.1", "401.10")),
        (["1", "1.000", "1E5", "100000"], ("1", "1.000", "100000", "1E5")),
    ],
)
def test_one_value_in_two_spellings_is_one_level(texts, levels):
    assert cells.levels_of(texts, frozenset()) == levels
    codes = cells.codes_of(texts, levels)
    assert set(codes) == set(range(len(levels)))


def test_spellings_match_across_files():
    codes = cells.codes_of(["1.0", "True", "01", "1.10", "0", "-9.0"], ["0.0", "1", "TRUE", "1.1"])
    assert codes.tolist() == [1, 2, -1, -1, 0, -1]
    assert cells.levels_of(["1", "-9.0"], frozenset(["-9"])) == ("1",)


def test_a_category_in_another_case_is_known_unless_case_mattered(cli):
    command = "classify t.csv -m naive-bayes --query q.csv -q"
    got = cli(command, t="c,y\n" + "Red,a\nBlue,b\nBlue,b\n" * 3, q="c\nRED\nblue\n")
    assert (got.column("predicted"), got.err) == (["a", "b"], "")
    assert "never saw" in cli(command, t="c,y\n" + "Red,a\nred,b\n" * 3, q="c\nRED\n").err


@pytest.mark.parametrize(
    ("name", "texts", "kind"),
    [
        ("npk", ["10-10-10", "20-20-20", "46-0-0"] * 9, "categories"),
        ("npk", ["10-10-10", "12-12-12", "10-20-10"] * 9, "categories"),
        ("version", ["1.2.10", "1.3.11"] * 9, "categories"),
        ("part", [f"{4000 + n}-13-{n}" for n in range(15)], "categories"),
        ("order_date", ["10-10-10", "12-12-12"] * 9, "dates"),
        ("x", ["2010-10-10", "2012-12-12"] * 9, "dates"),
        ("x", [f"{day}-10-10" for day in range(1, 30)] * 3, "dates"),
        ("x", [f"10/{day}/99" for day in range(1, 30)], "dates"),
        ("doors", ["2", "3", "4", "5more"] * 3, "categories"),
        ("seats", ["2", "4", "more"] * 3, "categories"),
        ("children", ["0", "1", "2-3", "4+"] * 3, "categories"),
        ("years", ["<1", "1", "2", "3 or more", ""] * 3, "categories"),
        ("rare", ["1", "2"] * 3000 + ["3+"], "categories"),
        ("count", ["1", "2", "3", "oops"] * 3, "numbers"),
        ("dose", ["1.5", "2.5", "<1"] * 3, "numbers"),
        ("age", [*map(str, range(18, 90)), "90+"] * 3, "numbers"),
    ],
)
def test_kinds(name, texts, kind):
    assert cells.kind_of(table(texts, name), 0) == kind


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        ([np.nan, np.nan], "empty"),
        ([np.nan, 1.5], "numbers"),
        (["", "NA"], "empty"),
        (["", "x", *[""] * 5000], "categories"),
        ([*"12", *[""] * 5000], "numbers"),
        ([f"word {n}" for n in range(30)], "free text"),
        ([*(f"word {n}" for n in range(30)), *[""] * 90], "free text"),
        ([f"word {n}" for n in range(30)] * 2, "categories"),
        ([f"[{n}, 1]" for n in range(30)], "lists"),
        ([*(f"[{n}, 1]" for n in range(30)), "[1, 2, 3]"], "uneven lists"),
        ([*(f"[{n}, 1]" for n in range(30)), "none"], "free text"),
        (["oops", *["2024-03-09"] * 29], "dates"),
        (["2024-03-09", "2024-03-10", "soon", "late"], "categories"),
        (["13/10/2024", "31/12/2024"], "dates"),
        (["12/31/2024", "01/13/2024"], "dates"),
        (["2024-12-31", "2024-01-13"], "dates"),
        (["32/10/2024", "33/10/2024"], "categories"),
        (["13/13/2024", "14/14/2024"], "categories"),
        (["00/10/2024", "00/11/2024"], "categories"),
        (["2024-00-10", "2024-00-11"], "categories"),
        (["10-10-10", "12-12-12"], "dates"),
        (["9 Mar 2024", "10 Mar 2024", "11 Mar 2024", "45-45-45"], "dates"),
        (["08:00:00", "24:00:00"], "categories"),
        (["08:00:00", "24:00:01"], "numbers"),
        (["08:00:00", "-01:00:00"], "numbers"),
        (["08:00:00", "1 day, 01:00:00"], "numbers"),
        (["25:00:00", "early", "late"], "categories"),
        (["1", "1", "1", "a", "b"], "numbers"),
        (["1", "2", "3", *["none"] * 9], "numbers"),
        (["1", "a", "b"], "categories"),
        (["2bbl", "1bbl", "idi"], "numbers"),
        ([*(f"{n}kg" for n in range(30)), "lost", "torn"], "numbers"),
        (["5V", "9V"], "numbers"),
        (["5K", "2M"], "numbers"),
        (["5K", "2A"], "categories"),
        (["1A", "1B"], "categories"),
        (["1A", "1B", "2.5"], "numbers"),
        (["4WD", "4WD"], "categories"),
        (["5 kg"], "numbers"),
        (["1 kg", "2 lb", "3", "4", "5"], "numbers"),
        (["1", "2", "3+"], "numbers"),
    ],
)
def test_the_kind_that_the_cells_show(texts, kind):
    assert cells.kind_of(table(texts), 0) == kind


@pytest.mark.parametrize(
    ("lists", "kind"),
    [([None, [1, 2]], "lists"), ([[1], [1, 2]], "uneven lists"), ([[], None], "empty")],
)
def test_the_kind_of_typed_lists(lists, kind):
    column = ArrowColumn.of_values([*lists, [1]]).take(slice(-1))
    assert cells.kind_of(Table(("v",), (column,)), 0) == kind


def test_a_sample_comes_from_all_along_the_column():
    sample = cells.filled_sample(table(["a", "", "NA"] * 4999 + ["b"] * 15_000), 0)
    assert (set(sample), len(sample) < 3000) == ({"a", "b"}, True)


@pytest.mark.parametrize(
    ("texts", "origin", "values"),
    [
        (["1,234", "2"], {"decimal": ","}, [1.234, 2]),
        (["1,234 kg", "2 kg"], {"decimal": ","}, [1.234, 2]),
        (["1,234 kg", "2,5 kg"], {}, [1.234, 2.5]),
        (["1.234", "2.5"], {"decimal": ","}, [1.234, 2.5]),
        (["1.234 kg", "2 kg"], {}, [1.234, 2]),
        (["$1.234", "$0"], {}, [1.234, 0]),
        (["-1,234,567", "+2,000"], {}, [-1_234_567, 2000]),
        (["1,234"], {"decimal": ".", "decimal_given": True}, [1234]),
        (["25:01:02,5", "-00:01:30"], {}, [90_062.5, -90]),
        (["5", "-9.0", "none"], {"na": frozenset({"-9", "none"})}, [5, np.nan, np.nan]),
        ([5.0, 1e200], {"na": frozenset({"1e200"})}, [5, np.nan]),
        ([1.5, 2.0], {"decimal": ",", "decimal_given": True}, [1.5, 2]),
    ],
)
def test_the_user_the_column_and_the_file_settle_the_style_in_that_order(texts, origin, values):
    assert_allclose(cells.numbers(table(texts, **origin), 0), values)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1kg", "2kg", "5g", "5g", "5g"], "row 1.*'1kg'.*in 'g'"),
        (["3kg", "0g", "4kg"], "row 2.*'0g'"),
        (["(5)", "6"], "row 1.*not a plain number"),
        (["($5", "$6"], "row 1"),
        (["1 000", "2"], "row 1.*thousands separator"),
        (["1,000", "1.2.3"], "row 1"),
        (["1", "2", "by us", ""], "row 3.*if it is a note"),
        (["1", "by us", "2"], r"row 2.*density\)$"),
        (["by us", ""], r"row 1.*density\)$"),
        (["1", "2", "oops"], r"row 3.*density\)$"),
        (["1", "2", "< 3"], r"row 3.*density\)$"),
        (["1 kg", "2 kg", "oops"], "row 3.*is not a number"),
        (["1", "1e101", "inf"], "row 2.*too large"),
    ],
)
def test_the_first_faulty_cell_is_diagnosed(texts, message):
    with pytest.raises(DensifyError, match=message):
        cells.numbers(table(texts), 0)


@pytest.mark.parametrize(
    ("origin", "value"),
    [
        ({}, 1234),
        ({"decimal": ","}, 1234),
        ({"decimal": ".", "decimal_guessed": True}, 1234),
        ({"decimal": "."}, 1.234),
        ({"decimal": ",", "decimal_given": True}, 1234),
    ],
)
def test_the_fitted_style_holds_unless_the_query_s_file_shows_another(origin, value):
    query = table(["1.234"], **origin)
    assert cells.numbers(query, 0, NumberStyle(",", True, ",")).tolist() == [value]


def test_the_fitted_style_holds_after_the_column_was_read_in_its_own():
    query = table(["1.234", ""])
    assert cells.numbers(query, 0)[0] == 1.234
    assert cells.numbers(query, 0, NumberStyle(",", True))[0] == 1234
    assert_allclose(cells.numbers(table(["2.5", ""]), 0, NumberStyle(",")), [2.5, np.nan])


def test_only_a_style_that_is_not_plain_is_kept():
    styles = [cells.number_style(table(own), 0) for own in (["1.5"], ["1,5"], ["1,000.5"])]
    assert styles == [None, NumberStyle(","), NumberStyle(".", grouped=True)]
    assert cells.number_style(table([1.5], decimal=","), 0) is None
    assert not cells.number_style(table(["$950", "$12"]), 0).doubtful


def test_a_spelling_is_matched_to_the_first_level_of_its_value():
    assert cells.codes_of(["250", "250.00", "9"], ["250.0", "250.00"], 7).tolist() == [0, 1, 7]
    assert cells.levels_of(["10", "9", "nan"], frozenset()) == ("10", "9", "nan")
    assert cells.levels_of(["1.0", "1", "2.50"], frozenset()) == ("1", "2.50")


def test_names_and_row_numbers():
    assert {folded(name) for name in ("# Größe.", "GRÖSSE", "ｇröße")} == {"grösse"}
    assert [counts_up(list(own)) for own in ("012", "123", "234", "124")] == [1, 1, 0, 0]
    assert [cells.may_name_counts(own) for own in ("N", "row_count", "discount")] == [1, 1, 0]
