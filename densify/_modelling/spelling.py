"""How people write numbers, gaps and dates."""

import itertools
import re
import unicodedata

MISSING = frozenset(
    "".join(letters)
    for word in ("", "na", "n/a", "nan", "null", "?")
    for letters in itertools.product(*({letter, letter.upper()} for letter in word))
)

_DIGITS = r"(?:\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)(?:[eE][-+]?\d+)?"
NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?")
# A number, perhaps with separators, a currency, a unit or an accountant's sign; not an ordinal.
NUMBER_LIKE = re.compile(
    rf"[(<>≤≥~']?\s?[-+−–]?(?:[$€£¥₹]|R\$|USD|EUR|GBP|CHF)?\s?[-+−]?{_DIGITS}"
    r"(?!(?:st|nd|rd|th)$)\s?(?:[%‰$€£¥₹°]|[^\W\d_])?(?:[^\W\d_]|[/²³.]|(?<=m)[23]$){0,11}[-)]?"
    r"|[-+]?inf(?:inity)?",
    re.IGNORECASE,
)

# 1,234 and 1.234 could each be a decimal or a thousand. These patterns could not.
SURELY_DECIMAL = {
    mark: re.compile(rf"[-+−]?(?![1-9]\d{{0,2}}\{mark}\d{{3}}$)\d*\{mark}\d+(?:[eE][-+]?\d+)?")
    for mark in ".,"
}
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{group}'’ \u00a0\u202f]\d{{3}})+(?:\{mark}\d*)?")
    for mark, group in (".,", ",.")
}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"
    r"\d{4}([-/.])\d{1,2}\1\d{1,2}|\d{1,2}([-/.]) ?\d{1,2}\2 ?(?:\d{4}|\d\d)"
    rf"|{_DAY}\.?[- /]?{_MONTH}(?:[-, /]*\d{{2,4}})?|{_MONTH}[- /]{_DAY}(?:[-, /]+\d{{2,4}})?"
    r"|\d{4}年\d{1,2}月\d{1,2}日|(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
    r")(?:[ T,]+\d{1,2}:?\d\d.*)?",
    re.IGNORECASE,
)
IDENTIFIER = re.compile(r"|id|.*_id|index|rownames|unnamed: \d+", re.IGNORECASE)


def folded(text: str) -> str:
    """The same for texts that differ only in case, in Unicode form or by a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return "" if value != value else repr(value).removesuffix(".0")
