"""Notices, warnings and progress reach whoever is listening, and limits refuse clearly."""

from contextlib import contextmanager

import pytest

from densify import DensifyError, DensifyWarning, _feedback
from densify._feedback import Listener, Recorder, Remark, listener, listening
from densify._limits import require_at_most


class Diary(Listener):
    def __init__(self):
        self.heard = []

    def notice(self, message):
        self.heard.append(message)

    def warn(self, message):
        self.heard.append(f"warning: {message}")

    @contextmanager
    def progress(self, label, total, threads=None):
        yield lambda done: self.heard.append((label, total, threads, done))


def say_everything():
    _feedback.notice("chosen")
    _feedback.warn("amiss")
    _feedback.warn_rows(0, "nothing is odd")
    _feedback.warn_rows(2, "x is odd", "")
    listener().forecast("slow", 60)
    with listener().progress("Step", 9, 2) as advance:
        advance(4)


def test_a_recorder_holds_back_remarks_but_not_forecasts_or_progress():
    diary = Diary()
    with listening(diary), listening(recorder := Recorder()):
        say_everything()
    assert diary.heard == ["slow", ("Step", 9, 2, 4)]
    assert recorder.remarks[2:] == [Remark("rows", "x is odd", 2, "")]
    later = Diary()
    for remark in recorder.remarks:
        remark.tell(later)
    assert later.heard == [
        "chosen",
        "warning: amiss",
        "warning: in 2 rows, x is odd (the first is '')",
    ]


def test_collected_warnings_are_kept_from_the_listener_who_then_hears_again():
    diary = Diary()
    with listening(diary):
        with _feedback.collected_warnings() as collected:
            say_everything()
        _feedback.notice("after")
    assert collected == ["amiss", "in 2 rows, x is odd (the first is '')"]
    assert diary.heard == ["slow", ("Step", 9, 2, 4), "after"]


def test_a_forecast_is_repeated_only_if_it_has_more_than_trebled():
    diary = Diary()
    for seconds in (10, 25, 30, 31, 90, 94):
        diary.forecast(str(seconds), seconds)
    assert diary.heard == ["10", "31", "94"]


def test_python_hears_only_warnings(capsys):
    with pytest.warns(DensifyWarning) as heard:
        say_everything()
    assert [(str(own.message)[:9], own.filename) for own in heard] == [
        ("amiss", __file__),
        ("in 2 rows", __file__),
    ]
    assert capsys.readouterr() == ("", "")


def test_counts_and_lists_in_words():
    assert [_feedback.counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert _feedback.listed(["a", 2], most=2) == "'a', '2'"
    assert _feedback.listed("abcde", most=2) == "'a', 'b' and 3 more"


@pytest.mark.parametrize(("size", "amount"), [(1001, "1,001"), (5 * 10**40, r"over 10\^40")])
def test_a_limit_allows_itself_and_names_what_is_past_it(size, amount):
    require_at_most(1000, 1000, "cells", "use fewer")
    with pytest.raises(DensifyError, match=f"^{amount} cells are past the limit of 1,000; use"):
        require_at_most(1000, size, "cells", "use fewer")
