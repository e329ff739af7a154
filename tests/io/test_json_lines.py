"""The keys, values and faults of JSON Lines, in short files and in long ones."""

import json
from pathlib import Path

import pytest

from densify import _limits
from densify._io import json_lines, source
from densify._io.reading import read_batches, read_table
from densify._io.request import Needed, ReadOptions, Request
from tests.data.tables import heard, said
from tests.io.files import refusal, rows_of

pytestmark = pytest.mark.usefixtures("scratch")
ADVICE = "in JSON Lines, each line must hold one whole object"
ONE_OBJECT = (
    "t is a single JSON object, not JSON Lines; save one object for each row, as pandas does with "
    "to_json(orient='records', lines=True)"
)


def read(text, encoding=None, **request):
    Path("t").write_text(text, encoding or "utf-8")
    return read_table(["t"], Request(ReadOptions(encoding=encoding), **request))


@pytest.fixture
def short_blocks(monkeypatch):
    """Every file counts as large, and a block holds two lines of 9 bytes."""
    monkeypatch.setattr(source, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", 18)
    monkeypatch.setattr(source, "LARGEST_BLOCK_BYTES", 18)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}\n{ }", "t is empty: its objects have no keys"),
        ('{"a": [1], "b": {"0": 2}}', ONE_OBJECT),
        ('{"n": 2, "rows": [{"a": 1}]}', ONE_OBJECT),
        ('{"n": 2, "rows": [[1, 2]]}', ONE_OBJECT),
        (' [ {"a": 1}]', "t, line 1: an array is not JSON Lines; `jq -c '.[]'` converts it"),
        ('{"a": 1}\n\n"b"', f"t, line 3: this is not a JSON object; {ADVICE}"),
        ('{"a": 1}\n{"a": }', f"t, line 2: this is not JSON (Expecting value); {ADVICE}"),
    ],
)
def test_what_is_refused(text, message):
    assert refusal(read, text) == message


def test_nesting_too_deep_to_parse_is_named_by_its_line():
    message = refusal(read, '{"a": 1}\n{"a": ' + "[" * 200_000)
    assert message.startswith("t, line 2: this is not JSON (")


def test_the_keys_of_all_the_lines_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(_limits, "COLUMNS", 2)
    assert read('{"a": 1}\n{"b": 2}').names == ("b", "a")
    assert refusal(read, '{"a": 1}\n{"b": 2, "c": 3}').startswith("3 columns in t are past")


@pytest.mark.parametrize("start", ["\ufeff", "\n  ", "\ufeff\r\n"])
def test_what_may_stand_before_the_first_object(start):
    assert rows_of(read(start + '{ "a" : 1}')) == ["a", "1"]


def test_the_encoding_is_heeded():
    assert rows_of(read('{"a": "é"}', "cp1252")) == ["a", "é"]


def test_only_the_needed_keys_and_the_first_two_are_read():
    table = read('{"a": 1, "b": 2, "c": 3, "d": 4}', needed=Needed(("d",)))
    assert [column.is_read for column in table.columns] == [True, True, False, True]


def test_only_repeated_keys_are_warned_of():
    assert said(read, '{"a": 1, "b": {"a": 2}}\n \n{"a": 3}') == ""
    table, told = heard(read, '{"a": 1, "b": 2, "a": 3, "c": 4, "c": 5}\n{"b": 6}')
    assert rows_of(table) == ["a,b,c", "3,2,5", ",6,"]
    assert told == "warning: t: duplicate key 'a', 'c'; only its last value is read"


def test_a_stream_names_the_keys_that_come_too_late(short_blocks):
    Path("t").write_text('{"a": 1}\n{"a": 2}\n{"z": 3, "y": 4}\n')
    batches, told = heard(list, read_batches(["t"], Request()))
    assert [rows_of(batch) for batch in batches] == [["a", "1", "2"], ["a", ""]]
    assert told == "warning: t: 'y', 'z' is not in its first lines, so is left out"


def test_a_whole_table_has_the_keys_of_every_block(short_blocks):
    table, told = heard(read, '{"a": 1}\n{"a": 2}\n' + " \n" * 9 + '{"b": 3}\n{"b": 4}\n')
    assert (rows_of(table), told) == (["b,a", ",1", ",2", "3,", "4,"], "")
    assert table.lines.tolist() == [1, 2, 12, 13]


def test_one_object_in_each_block_is_no_single_object(short_blocks):
    assert rows_of(read('{"abcd": [1, 2]}\n{"abcd": [3, 4]}\n')) == ["abcd", "[1, 2]", "[3, 4]"]


@pytest.mark.parametrize(("large", "slow_blocks"), [(True, 1), (False, 4)])
def test_regular_blocks_of_a_large_file_take_the_quick_way(
    large, slow_blocks, short_blocks, monkeypatch
):
    if not large:
        monkeypatch.setattr(source, "LARGE_FILE_BYTES", 1000)
    calls, by_python = [], json_lines._by_python
    monkeypatch.setattr(json_lines, "_by_python", lambda *a: calls.append(a) or by_python(*a))
    table = read("".join(json.dumps({"n": n}) + "\n" for n in range(1, 9)))
    assert (table.columns[0].texts(), table.lines.tolist()) == (list("12345678"), [*range(1, 9)])
    assert len(calls) == slow_blocks


@pytest.mark.parametrize("whole", [2**53 + 1, -(2**53) - 1])
def test_one_long_whole_number_among_later_floats_keeps_its_digits(whole, monkeypatch):
    monkeypatch.setattr(source, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", 42)
    lines = [json.dumps({"x": 0.5, "n": n}) for n in (0.5, 0.5, whole, 1)]
    assert read("\n".join(lines)).columns[1].texts()[2] == str(whole)


@pytest.mark.parametrize(
    ("later", "line"),
    [('{"n":\n3}\n{"n": 4}{"n": 5}\n', 5), ('\n{"n": 3}\n{"n": 4}{"n": 5}\n', 7)],
)
def test_a_block_with_as_many_objects_as_lines_may_still_be_faulty(later, line, monkeypatch):
    monkeypatch.setattr(source, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", 36)
    assert refusal(read, '{"n": 1}\n' * 4 + later).startswith(f"t, line {line}: this is not JSON")
