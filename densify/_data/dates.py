"""Dates, timestamps and clock times as numbers, and back.

A date or a timestamp is measured in days since 1970-01-01, in UTC if it names a zone. A clock time
is measured in hours since midnight.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal

import numpy as np

from densify._core.arrays import Floats
from densify._core.records import stored
from densify._data import cells
from densify._data.columns import NumberColumn
from densify._data.spelling import ZONE_NAME
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import warn
from densify._setting_names import setting

Unit = Literal["number", "date", "timestamp", "clock"]
HOURS_IN_A_DAY = 24
SECONDS_IN = {"date": 86_400, "timestamp": 86_400, "clock": 3_600}  # one day, or one hour
SAMPLED_CELLS = 200
LAST_SHORT_YEAR = 68  # As in POSIX, 68 is 2068 and 69 is 1969.
LIKELY_YEARS_AHEAD = 5

_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(days=1)
_FIRST_DAY, _LAST_DAY = (date.min - _EPOCH.date()).days, (date.max - _EPOCH.date()).days
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = (
    r"(?P<hour>\d{1,2})(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"|(?= ?[ap]\.?m)) ?(?:(?P<half>[ap])\.?m\.?)?"
)
_CLOCK = re.compile(_TIME, re.IGNORECASE)
_ZONE = r"(?:Z|UTC|GMT)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
_STAMP = re.compile(rf"(?P<day>.+?)(?:[ T,]+{_TIME} ?{_ZONE})?", re.IGNORECASE)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?")
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?(?:UTC|GMT)?[-+](?!00:?(?:00)?$)\d\d(?::?\d\d)?$")
_NAMED_ZONE = re.compile(rf":\d\d(?:\.\d+)?(?: ?[AP]M)?[ \[]({ZONE_NAME})\b")
_THREE_NUMBERS = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d\d)(?!\d)")


@stored("date-style", "unit", "date_format", "is_shifted")
@dataclass(frozen=True)
class DateStyle:
    """How one column writes its dates or times."""

    unit: Unit
    date_format: str | None
    is_shifted: bool = False  # as in `Times`


@dataclass(frozen=True)
class Times(NumberColumn):
    """A column of dates or times that has been read, as days or hours, with NaN for missing."""

    unit: Unit = "date"
    date_format: str | None = None  # as given, or the order of day and month that the cells showed
    is_shifted: bool = False  # whether cells with an offset such as +09:00 were moved to UTC


def unit_of(table: Table, column: int, date_format: str | None = None) -> Unit:
    """Whether the column holds numbers, clock times or dates. Timestamps count as dates here."""
    by_codes = date_format is not None and "%" in date_format
    if not (table.columns[column].is_text or by_codes):
        return "number"
    sample = [] if table.columns[column].is_list else _sample(table, column)
    if not sample:
        return "number"
    if by_codes and _mostly([_by_codes(text, str(date_format)) is not None for text in sample]):
        return "date" if re.search("%[^HIMSfpXz%]", str(date_format)) else "clock"
    if _mostly([bool(_CLOCK.fullmatch(text)) for text in sample]):
        return "number" if cells.kind_of(table, column) == "numbers" else "clock"  # 25:00:00
    if not table.columns[column].is_text:
        return "number"
    if _mostly([_is_number(text) for text in sample]):
        compact = all(map(_COMPACT.fullmatch, sample)) and cells.kind_of(table, column) == "dates"
        return "date" if compact else "number"
    kind = cells.kind_of(table, column)
    if kind == "numbers":  # with a unit or a currency, as in $2019.5
        return "number"
    readable = [any(_days(text, order) is not None for order in ("dmy", "mdy")) for text in sample]
    return "date" if kind == "dates" or _mostly(readable) else "number"


def times(table: Table, column: int, date_format: str | None = None) -> Floats:
    """Numbers as they are, dates and timestamps in days, and clock times in hours."""
    unit = unit_of(table, column, date_format)
    if unit == "number":
        if cells.kind_of(table, column) in ("categories", "free text"):
            raise DensifyError(
                f"{table.origin.name}: {setting('time')} needs numbers or dates, "
                f"but {table.names[column]!r} holds words"
            )
        return cells.numbers(table, column)
    return read_times(table, column, unit, date_format).values


def read_times(table: Table, column: int, unit: Unit, date_format: str | None) -> Times:
    """A column of dates or of clock times. Any other cell that is not missing is an error."""
    coded, missing = cells.coded(table, column), table.origin.missing_texts
    filled = [number for number, text in enumerate(coded.levels) if text not in missing]
    texts = [coded.levels[number] for number in filled]
    if unit != "clock" and date_format is None:
        date_format = _order_shown(texts, f"{table.origin.name}, column {table.names[column]!r}")
    values = np.full(len(coded.levels), np.nan)
    values[filled] = np.array([measured(text, unit, date_format) for text in texts], float)
    unreadable = np.zeros(len(values), bool)
    unreadable[filled] = np.isnan(values[filled])
    if unreadable.any():
        row = int(unreadable[coded.codes].argmax())
        text = coded.levels[coded.codes[row]]
        raise DensifyError(f"{table.place(row, column)}: {text!r} {_diagnosis(text, unit)}")
    if unit != "clock":
        _warn_of_wrong_century(table.names[column], texts, values[filled])
        unit = "timestamp" if np.any(values[filled] % 1) else "date"
    is_shifted = unit != "clock" and any(map(_OFFSET.search, texts[:SAMPLED_CELLS]))
    return Times(values[coded.codes], unit=unit, date_format=date_format, is_shifted=is_shifted)


def measured(text: str, unit: Unit, date_format: str | None) -> float | None:
    """One date in days, or one clock time in hours; None if it is not one. ISO is always read."""
    if date_format is not None and "%" in date_format:
        if (moment := _by_codes(text, date_format)) is not None:
            return _hours_of(moment) if unit == "clock" else _days_since_epoch(moment)
        date_format = None
    if unit != "clock":
        return _days(text, date_format)
    if clock := _CLOCK.fullmatch(text):
        return _hours(clock)
    return float(text.replace(",", ".")) if _is_number(text) else None


def written(values: Floats, unit: Unit, exact: bool = False) -> list[str]:
    """As ISO text, to the day for dates and else to the second; `exact` keeps what is finer."""
    if not len(values):
        return []
    known = np.isfinite(values)
    within = np.clip(np.where(known, values, 0), _FIRST_DAY, _LAST_DAY)
    if unit == "date" and not exact:
        within = np.rint(within)
    seconds = within * SECONDS_IN[unit]
    moments = np.rint(seconds.round(5 if exact else 0) * 1e6).astype(np.int64).astype("M8[us]")
    steps = {"date": ("D", "s", "ms"), "timestamp": ("s", "ms"), "clock": ("m", "s", "ms")}[unit]
    step = next((step for step in steps if np.all(moments == moments.astype(f"M8[{step}]"))), "us")
    texts: list[str] = moments.astype(f"M8[{step}]").astype(str).tolist()
    if unit == "clock":
        # The end of the day is 24:00, so that a grid or an interval does not seem to end at 00:00.
        texts = [text.replace("01-02T00:", "01-02T24:").partition("T")[2] for text in texts]
    return [text if is_known else "" for text, is_known in zip(texts, known, strict=True)]


def _diagnosis(text: str, unit: Unit) -> str:
    if zone := _NAMED_ZONE.search(text):
        return (
            f"names the time zone {zone[1]}, and named zones are not read; "
            "write an offset such as +01:00, or leave the zone out"
        )
    advice = f"correct it, or say how it is written with {setting('date_format')}"
    if unit == "clock":
        return f"is not a time of day; {advice}; a duration must be h:mm:ss or a plain number"
    return f"is not a date; {advice}"


def _warn_of_wrong_century(name: str, texts: Sequence[str], days: Floats) -> None:
    """A year of two digits that falls far in the future was more likely meant in the past."""
    if not texts:
        return
    latest = int(days.argmax())
    year = (_EPOCH + _DAY * int(np.clip(days[latest], 0, _LAST_DAY))).year
    is_short = not re.search(r"\d{4}", texts[latest])
    if is_short and year > date.today().year + LIKELY_YEARS_AHEAD:
        warn(
            f"in {name!r}, {texts[latest]!r} is read as a day in {year}; "
            f"if {year - 100} is meant, write the years with four digits"
        )


def _sample(table: Table, column: int) -> list[str]:
    own, missing = table.columns[column], table.origin.missing_texts
    spread_out = own.take(slice(None, None, max(1, len(own) // SAMPLED_CELLS))).texts()
    sample = [text for text in spread_out if text not in missing]
    return sample or [text for text in own.coded().levels if text not in missing][:SAMPLED_CELLS]


def _mostly(tests: list[bool]) -> bool:
    return 2 * sum(tests) > len(tests)


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text.replace(",", "."))))
    except ValueError:
        return False


def _order_shown(texts: Sequence[str], place: str) -> str | None:
    """Whether dates such as 03/04/2024 are dmy or mdy, or None if it makes no difference."""
    found = (
        _THREE_NUMBERS.match(_WEEKDAY.sub("", text)) for text in texts if not text[:4].isdigit()
    )
    dates = sorted({match.groups() for match in found if match})
    if not dates:
        return None
    first, second, third = np.array(dates, int).T
    misfits = {"dmy": np.sum(second > len(_MONTHS)), "mdy": np.sum(first > len(_MONTHS))}
    # A short year may also come first. A year takes fewer values than a day does.
    if third.max() <= 31 and len(set(first)) < len(set(third)):
        misfits["ymd"] = misfits["dmy"]
    orders = [order for order, count in misfits.items() if count == min(misfits.values())]
    if len(orders) == 1:
        return orders[0]
    if "ymd" not in orders and np.all(first == second):
        return None
    example = "/".join(next((parts for parts in dates if int(parts[0]) != int(parts[1])), dates[0]))
    choices = " or ".join(setting("date_format", order) for order in orders)
    raise DensifyError(f"{place}: {example!r} can be read in more than one way; use {choices}")


def _by_codes(text: str, codes: str) -> datetime | None:
    try:
        return datetime.strptime(text, codes)
    except ValueError:
        return None


def _days(text: str, order: str | None) -> float | None:
    with suppress(ValueError, OverflowError):
        if compact := _COMPACT.fullmatch(text):
            year, month, day, hour, minute, second = map(int, compact.groups("0"))
            return _days_since_epoch(datetime(year, month, day, hour, minute, second))
        return _days_since_epoch(datetime.fromisoformat(text))
    stamp = _STAMP.fullmatch(_WEEKDAY.sub("", text))
    if stamp is None:
        return None
    hours = 0.0 if stamp["hour"] is None else _hours(stamp)
    if hours is None:
        return None
    if stamp["zone"]:
        offset = abs(int(stamp["zone"])) + int(stamp["zone_minute"] or 0) / 60
        hours += offset if stamp["zone"].startswith("-") else -offset
    try:
        return (_date(stamp["day"], order) - _EPOCH.date()).days + hours / HOURS_IN_A_DAY
    except (ValueError, OverflowError):
        return None


def _date(text: str, order: str | None) -> date:
    """A month or a quarter is its first day. Raises ValueError for anything else."""
    numbers = re.findall(r"\d+", text)
    words = re.findall(r"[a-z]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text.lower()))
    if len(numbers) == 2 and words in ([], ["m"], ["q"]):
        part, year = sorted(numbers, key=len)
        month = 3 * int(part) - 2 if words == ["q"] else int(part)
        if len(year) == 4:
            return date(int(year), month, 1)
    elif len(words) == 1:
        month = _MONTHS.index(words[0][:3]) + 1
        if len(numbers) == 1 and len(numbers[0]) == 4:
            return date(int(numbers[0]), month, 1)
        day, year = sorted(numbers, key=lambda number: len(number) == 4)
        return date(_year(year), month, int(day))
    elif len(numbers) == 3 and not words:
        if len(numbers[0]) == 4:
            order = "ymd"
        elif order is None:
            order = _only_order(int(numbers[0]), int(numbers[1]))
        parts = dict(zip(order, numbers, strict=True))
        return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    raise ValueError(text)


def _only_order(first: int, second: int) -> str:
    if first != second and max(first, second) <= len(_MONTHS):
        raise ValueError("day and month could be swapped")
    return "dmy" if first > second else "mdy"


def _year(digits: str) -> int:
    if len(digits) == 4:
        return int(digits)
    if len(digits) != 2:
        raise ValueError(digits)
    return int(digits) + (2000 if int(digits) <= LAST_SHORT_YEAR else 1900)


def _hours(clock: re.Match[str]) -> float | None:
    hour, half_day = int(clock["hour"]), HOURS_IN_A_DAY // 2
    if clock["half"]:
        if hour > half_day:
            return None
        hour = hour % half_day + (half_day if clock["half"].lower() == "p" else 0)
    seconds = float((clock["second"] or "0").replace(",", "."))
    hours = hour + int(clock["minute"] or 0) / 60 + seconds / 3600
    return hours if hours <= HOURS_IN_A_DAY else None


def _hours_of(moment: datetime) -> float:
    return moment.hour + moment.minute / 60 + (moment.second + moment.microsecond / 1e6) / 3600


def _days_since_epoch(moment: datetime) -> float:
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - _EPOCH) / _DAY
