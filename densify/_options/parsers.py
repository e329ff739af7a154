"""Parsers for option values. Each takes the typed text or a Python value, and raises ValueError."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Rational, Real
from typing import Any

Parser = Callable[[Any], Any]
LARGEST = 1e100  # Squares and products of numbers up to this size stay finite.


def number(value: Any) -> float:
    try:
        parsed = _as_printed(value)
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if isinstance(value, bool) or not math.isfinite(parsed):
        raise ValueError("a finite number")
    if abs(parsed) > LARGEST:
        raise ValueError(f"a number within ±{LARGEST:g}")
    return parsed


def _as_printed(value: Any) -> float:
    """A float32 of 0.1 is 0.1, as it is in the data."""
    is_narrow = isinstance(value, Real) and not isinstance(value, Rational | float)
    return float(str(value) if is_narrow else value)


def _restricted(wanted: str, holds: Callable[[float], bool]) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            if holds(parsed := number(value)):
                return parsed
        except ValueError:
            pass
        raise ValueError(wanted)

    return parse


_SIZES = f"from {1 / LARGEST:g} to {LARGEST:g}"
positive = _restricted(f"a number above 0 ({_SIZES})", lambda x: x >= 1 / LARGEST)
non_negative = _restricted(f"0 or more ({_SIZES})", lambda x: x == 0 or x >= 1 / LARGEST)
fraction = _restricted("a number from 0 to 1", lambda x: x == 0 or 1 / LARGEST <= x <= 1)
below_one = _restricted("a number from 0 up to 1, such as 1e-4", lambda x: 0 <= x < 1)


def whole(least: int, most: int = 10**15) -> Callable[[Any], int]:
    wanted = f"from {least} to {most:,}" if most < 10**15 else f"from {least} to 1e15"
    parse = _restricted(f"a whole number {wanted}", lambda x: least <= x <= most and x == int(x))
    return lambda value: int(parse(value))


def choice(*words: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        for word in words:
            if str(value).strip().lower().replace("_", "-") == word.replace("_", "-"):
                return word
        raise ValueError(f"one of {', '.join(words)}" if len(words) > 1 else words[0])

    return parse


def either(first: Parser, second: Parser) -> Parser:
    def parse(value: Any) -> Any:
        wanted = []
        for parser in (first, second):
            try:
                return parser(value)
            except ValueError as error:
                wanted.append(str(error))
        raise ValueError(", or ".join(wanted))

    return parse


def several(parse_one: Parser) -> Callable[[Any], tuple[Any, ...]]:
    """Values with commas between them, a Python sequence, or one value alone."""

    def parse(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = value.split(",")
        items = (
            list(value)
            if isinstance(value, Iterable) and getattr(value, "shape", None) != ()
            else [value]
        )
        return tuple(parse_one(item) for item in items or [""])

    return parse


def switch(value: Any) -> bool:
    return choice("true", "false", "yes", "no")(value) in ("true", "yes")


def _interval(value: Any) -> tuple[float, float]:
    try:
        ends = value.split(":") if isinstance(value, str) else value
        low, high = (
            open_end if end in ("", None, open_end, str(open_end)) else number(end)
            for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if low < high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise ValueError("LO:HI with LO below HI, where either may be empty")


def bounds(value: Any) -> tuple[tuple[float, float], ...]:
    one_pair = isinstance(value, tuple | list) and not any(isinstance(v, Iterable) for v in value)
    return several(_interval)([value] if one_pair else value)


def grid_axis(value: Any) -> tuple[float | None, float | None, int]:
    *ends, cells = str(value).split(":")
    try:
        if not ends:
            return None, None, whole(2)(cells)
        low, high = map(number, ends)
        if low <= high:
            return low, high, (whole(2) if low < high else whole(1, 1))(cells)
    except ValueError:
        pass
    raise ValueError("N or LO:HI:N, with N at least 2 and LO below HI")


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return "" if value != value else repr(value).removesuffix(".0")


def label(value: Any) -> str:
    """As a column of such values spells it: the float 1.0 is `1`."""
    fractional = isinstance(value, Real) and not isinstance(value, Integral)
    return number_text(_as_printed(value)) if fractional else str(value).strip()


def by_class(parse_one: Parser) -> Callable[[Any], dict[str, float]]:
    """`No=1,Yes=10`, or a Python mapping. A label may itself hold commas and equals signs."""

    def parse(value: Any) -> dict[str, float]:
        pair = r"(.+?)=([^,=]*)(?:,|$)"
        if isinstance(value, Mapping):
            pairs = list(value.items())
        else:
            pairs = re.findall(pair, str(value)) if not re.sub(pair, "", str(value)) else []
        try:
            parsed = {label(name): parse_one(amount) for name, amount in pairs}
        except ValueError as error:
            raise ValueError(f"LABEL=VALUE pairs, each value {error}") from None
        if not parsed or len(parsed) < len(pairs):
            raise ValueError("LABEL=VALUE pairs with commas between, a label once each")
        return parsed

    return parse
