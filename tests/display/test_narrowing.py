"""How columns fold, wrap, hide and move so that a table fits, and the layouts of reports."""

from dataclasses import replace

import numpy as np
import pytest

from densify._data.results import Results
from densify._display.layouts import Layout
from densify._display.tables import Narrowing, ShownColumn, TableView, total_width


def column(name, width=4, numeric=True):
    return ShownColumn(name, name, ["9" * width], numeric)


def names(columns):
    return " ".join(own.name for own in columns)


def shown(table, width=None, layout=None, precision=None):
    return TableView(width, precision, layout).render([table]).splitlines()


@pytest.fixture(autouse=True)
def _plain(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")


def test_a_table_is_as_wide_as_its_longest_lines_and_the_gaps_between_them():
    columns = [ShownColumn("", "ab\nc", ["東京\nx"], False), column("seven77")]
    assert total_width(columns) == 4 + 2 + 7


@pytest.mark.parametrize(
    ("heading", "cell", "expected"),
    [
        ("bill_length_mm", 1, "bill_\nlength_mm"),
        ("flipperLength", 1, "flipper\nLength"),
        ("p_value", 1, "p_value"),
        ("body mass", 1, "body \nmass"),
        ("body mass", 9, "body mass"),
    ],
)
def test_a_heading_folds_where_that_makes_its_column_narrowest(heading, cell, expected):
    assert column(heading, cell).folded().heading == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("aaaa;bbbbb", "aaaa;bbbbb"),
        ("aaaa;bbbbbb", "aaaa;\n  bbbbbb"),
        ("aaaaa:bb_cc", "aaaaa:\n  bb_cc"),
        ("a,bbbb_cccc_dd", "a,bbbb_\n  cccc_dd"),
        ("≈ aaaaaaaaaaaa", "≈ aaaaaaaaaaaa"),
    ],
)
def test_text_wraps_at_punctuation_and_in_a_name_only_if_it_must(cell, expected):
    text = ShownColumn("", "", [cell], False)
    assert text.wrapped(10).cells == [expected]
    assert replace(text, numeric=True).wrapped(10).cells == [cell]


@pytest.mark.parametrize(
    ("width", "wanted", "expected"),
    [
        (40, (), "a b c d e f r"),
        (39, (), "a b … d e f r"),
        (31, (), "a b … e f r"),
        (30, (), "a … e f r"),
        (24, (), "a … f r"),
        (18, (), "… f r"),
        (5, (), "… f r"),
        (19, ("absent", "C"), "… c f r"),
        (18, ("d", "c"), "… d r"),
    ],
)
def test_input_columns_are_kept_from_the_ends_inwards_after_those_wanted(width, wanted, expected):
    """A column takes 4 and a gap of 2, and the mark takes 1 and a gap."""
    own = [column(name) for name in "abcdef"]
    assert names(Narrowing(width, wanted).fitted(own, [column("r")])) == expected


@pytest.mark.parametrize(
    ("width", "expected"), [(22, "p q r s"), (21, "p r s"), (16, "p r s"), (15, "p")]
)
def test_expendable_results_go_a_set_at_a_time(width, expected):
    narrowing = Narrowing(width, expendable=[{"q"}, {"r", "s"}])
    assert names(narrowing.fitted([], [column(name) for name in "pqrs"])) == expected


def test_results_leave_room_for_the_two_most_needed_input_columns():
    own = [column("a", 3), column("b", 9), column("cc_cc", 1)]
    assert Narrowing(50).room_for_results(own) == 50 - (3 + 2) - (1 + 2) - (3 + 2)
    assert Narrowing(50).room_for_results([]) == 50


@pytest.mark.parametrize(("width", "longest"), [(49, 20), (48, 19), (20, 14)])
def test_texts_wrap_at_the_greatest_width_that_fits(width, longest):
    long, short = (ShownColumn("", "", ["a," * pairs + "b"], False) for pairs in (40, 40))
    columns = [column("n", 5), long, short]
    widths = [own.width for own in Narrowing(width).fitted([], columns)]
    assert widths == [5, longest - longest % 2, longest - longest % 2]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (column("b", 4), ["a b c d e", "a f g"]),
        (column("b", 4, numeric=False), ["a b c d e", "a b f g"]),
        (column("b", 8, numeric=False), ["a b c d", "a e f g"]),
    ],
)
def test_further_tables_are_led_by_what_names_the_rows(second, expected):
    columns = [column("a"), second, *map(column, "cdefg")]
    assert list(map(names, Narrowing(28).panels(columns))) == expected


def test_numbers_align_right_and_text_left_and_only_computed_numbers_are_rounded():
    table = {"text": ["a", "bbbbb"], "typed": ["1.50", "NA"], "exact": [1.23456789, np.nan]}
    table |= {"n": [1234567, 2], "made": [-0.00001, np.nan]}
    results = Results.of(table, exact=["exact"])
    assert shown(results, layout=Layout(results, patterns={"made": ".2f"}))[2:] == [
        "a       1.50  1.23456789  1234567  0.00",
        "bbbbb     NA                    2",
    ]
    assert shown(results, None, Layout(results, patterns={"made": ".2f"}), 3)[2].endswith("-1e-05")


def test_probabilities_beside_the_input_have_four_decimals_however_small():
    table = Results.of({"x": [1], "p_a": [1e-9], "q": [1e-9]})
    assert shown(replace(table, echoed=1))[2].split() == ["1", "0.0000", "1e-09"]
    assert shown(table)[2].split() == ["1", "1e-09", "1e-09"]


@pytest.mark.parametrize(("name", "most"), [("log_density", 40), ("other", 120)])
def test_the_ends_of_a_long_table_are_gathered_from_small_batches(name, most):
    def lines(rows):
        batches = [Results.of({name: [row]}) for row in range(rows)]
        return [line.strip() for line in TableView(80, None, None).render(batches).splitlines()]

    assert lines(most)[2:] == list(map(str, range(most)))
    *rows, footnote = lines(most + 3)[2:]
    assert rows == [*map(str, range(8)), "⋮", *map(str, range(most - 5, most + 3))]
    assert footnote.startswith(f"16 of {most + 3} rows;")


def test_the_log_density_is_the_first_result_to_give_way():
    table = Results.of({"x": ["a" * 20], "density": [0.5], "log_density": [-0.7]})
    lines = shown(replace(table, echoed=1), 36)
    assert lines[0].split() == ["x", "density"] and lines[3].startswith("2 of 3 columns")


def test_one_posterior_stands_between_the_prediction_and_what_follows():
    table = {"x": [1, 2], "predicted": ["k", ""]}
    table |= {f"p_{name}": [number / 100, 0.5] for number, name in enumerate("abcdefghijk")}
    lines = shown(replace(Results.of(table | {"why": ["so", ""]}), echoed=1), 60)
    assert [line.split() for line in (lines[0], *lines[2:4])] == [
        ["x", "predicted", "p_predicted", "why"],
        ["1", "k", "0.1000", "so"],
        ["2"],
    ]
    assert lines[4].startswith("p_predicted is") and lines[5].startswith("3 of 14 columns")


def test_marked_rows_are_bold_at_a_terminal_only(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "")
    monkeypatch.setenv("TERM", "xterm")
    table = Results.of({"x": [1, 2, 3]})
    layout = Layout(table, bold_rows=(1,))
    assert ["\x1b[1" in line for line in shown(table, 80, layout)[2:]] == [False, True, False]
    assert "\x1b" not in "".join(shown(table, None, layout))


def test_a_rankings_notes_become_numbered_footnotes(cli):
    command = "compare iris.csv -m lda -m knn:k=400,500 -m baseline --timings"
    rows, lines = cli(command).rows, cli(f"{command} --format table").out.splitlines()
    notes = {row["model"]: row["note"] for row in rows if row["note"]}
    assert len(set(notes.values())) == 2
    for number, (model, note) in enumerate(notes.items(), start=1):
        assert f"  {model} [{number}]" in lines and f"[{number}] {note}" in lines
    assert lines[2].startswith("≈ lda ") and "n" not in lines[0].split()
    assert len(lines[2].split()[-1].split(".")[1]) == 2
    assert lines[6].endswith("≈ cannot be told from the best (95%, paired).")


def test_errors_in_the_targets_units_keep_their_digits(cli, csv):
    command = "compare t.csv --regress -m baseline --folds 2"
    table = csv(x=[3, 1, 4, 1, 5, 9], y=np.array([2, 7, 1, 8, 2, 9]) * 1e-6)
    (rmse,) = cli(command, t=table).numbers("rmse")
    assert f"{rmse:.4g}" in cli(f"{command} --format table").out.split()


def test_a_table_that_just_fits_is_not_folded():
    columns = [column("long_name"), column("b")]
    assert Narrowing(15).fitted([], columns) == columns
    assert Narrowing(14).fitted([], columns)[0].heading == "long_\nname"


def test_a_wide_column_of_numbers_leaves_the_rest_of_the_room_to_the_texts():
    texts = [ShownColumn("", "", ["a," * pairs], False) for pairs in (20, 2)]
    fitted = Narrowing(30 + 2 + 20 + 2 + 4).fitted([], [column("n", 30), *texts])
    assert [own.width for own in fitted] == [30, 20, 4]


def test_a_word_that_just_fits_an_indented_line_stays_whole():
    assert ShownColumn("", "", ["aaaa,bbb_cccc"], False).wrapped(10).cells == ["aaaa,\n  bbb_cccc"]


def test_a_further_table_is_not_led_by_the_mark_and_has_a_column_of_its_own():
    columns = [column("…", 1, numeric=False), *map(column, "abc")]
    assert list(map(names, Narrowing(13).panels(columns))) == ["… a b", "a c"]
    wide = [column("a"), column("b", 30), column("c", 30)]
    assert list(map(names, Narrowing(13).panels(wide))) == ["a b", "a c"]


def test_further_tables_follow_a_blank_line():
    table = Results.of({"id": ["r"], "a": [10**14], "b": [2 * 10**14]})
    lines = [line.split() for line in shown(table, 20) if "─" not in line]
    assert lines == [["id", "a"], ["r", f"{10**14}"], [], ["id", "b"], ["r", f"{2 * 10**14}"]]


def test_a_footnote_wraps_only_at_a_terminal():
    table = Results.of({"x": [1]})
    layout = Layout(table, footnotes=("one 東京 three\x1b",))
    assert shown(table, None, layout)[3:] == [r"one 東京 three\x1b"]
    assert shown(table, 9, layout)[3:] == ["one 東京", r"three\x1b"]


@pytest.mark.parametrize(
    ("cells", "exact", "numeric"),
    [(["1", "a"], [], False), (["1", ""], [], True), ([1.5, np.inf], ["x"], True)],
)
def test_a_column_is_numeric_if_all_its_cells_are(cells, exact, numeric):
    (own,) = Results.of({"x": cells}, exact=exact).columns
    assert ShownColumn.of("x", own, None).numeric == numeric


def test_a_count_is_never_rounded():
    assert shown(Results.of({"n": [12345]}), precision=2)[2] == "12345"


def test_only_the_users_own_text_is_shortened_and_only_at_a_terminal():
    cells = {"text": "a" * 30, "id": "1" * 30, "reason": "b" * 30}
    table = replace(Results.of({name: [cell] for name, cell in cells.items()}), echoed=2)
    assert shown(table, 200)[2].split() == ["a" * 23 + "…", "1" * 30, "b" * 30]
    assert shown(table)[2].split() == list(cells.values())


def test_the_log_density_stays_in_a_report_whose_layout_names_what_may_go():
    table = Results.of({"x": ["a" * 20], "density": [0.5], "log_density": [-0.7]})
    assert "-0.7000" in "".join(shown(table, 36))
    lines = shown(table, 36, Layout(table, expendable=[{"density"}]))
    assert "-0.7000" in "".join(lines) and "0.5000" not in "".join(lines)


@pytest.mark.parametrize(
    ("before", "echoed", "width", "merged"),
    [
        ("predicted", 1, 28, False),
        ("predicted", 1, 27, True),
        ("predicted", 0, 20, False),
        ("threshold", 1, 20, False),
    ],
)
def test_posteriors_are_merged_only_if_they_are_a_classifiers_and_do_not_fit(
    before, echoed, width, merged
):
    """The columns take 1, 9, 6 and 6, and three gaps."""
    table = Results.of({"x": [1], before: ["a"], "p_a": [0.25], "p_b": [0.75]})
    text = " ".join(shown(replace(table, echoed=echoed), width))
    assert ("p_predicted is" in text, "0.7500" in text) == (merged, not merged)


def test_results_are_coloured_only_beside_the_input(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "")
    monkeypatch.setenv("TERM", "xterm")
    table = Results.of({"x": ["a"], "y": ["b"]})
    assert shown(table, 80)[2] == "a  b"
    assert shown(replace(table, echoed=1), 80)[2] == "a  \x1b[36mb\x1b[0m"


def test_only_rows_of_the_head_of_an_abridged_table_are_bold(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "")
    monkeypatch.setenv("TERM", "xterm")
    table = Results.of({"x": np.arange(200)})
    rows = shown(table, 80, Layout(table, bold_rows=(7, 8)))[2:]
    assert [number for number, line in enumerate(rows) if "\x1b[1" in line] == [7]
