"""How people write numbers, missing values, dates and the names of identifiers."""

import itertools
import re
import unicodedata
from dataclasses import dataclass, field

from densify._core.records import stored
from densify._options.parsers import number_text

MISSING = frozenset(
    "".join(letters)
    for word in ("", "na", "n/a", "nan", "null", "?")
    for letters in itertools.product(*({letter, letter.upper()} for letter in word))
)

_SPACES = " \u00a0\u2009\u202f"
DIGITS = rf"(?:\d[\d.,'’{_SPACES}]*|[.,]\d+)(?:[eEdD][-+]?\d+)?"
_SIGNS = "$€£¥₹₩₽₺₪"
CURRENCY = rf"[A-Z]{{0,3}}[{_SIGNS}]|USD|EUR|GBP|CHF|JPY|CNY|INR|[CA][AU]D|[SND][EOK]K|kr\.?|Rs\.?"
UNIT = rf"(?:(?:sq|cu|fl|per)\.? )?[%‰°{_SIGNS}]?(?:[^\W\d_]|[/²³·.]|\^-?\d|(?<=m)[23]){{0,12}}"
NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?")
# A number with separators, a currency, an error, a unit or a footnote's mark; not an ordinal.
NUMBER_LIKE = re.compile(
    rf"[(<>≤≥~']?\s?[-+−–]?(?:{CURRENCY})?\s?[-+−]?{DIGITS}(?!(?:st|nd|rd|th)$)"
    rf"(?:(?:±|\+/-) ?{DIGITS})?\s?{UNIT}(?:[-)]|[*†]+)?|[-+]?inf(?:inity)?",
    re.IGNORECASE,
)
CODE = re.compile(r"\d{1,2}[A-Z]{1,2}")  # a seat or a drive, such as 1A or 4WD; or else a unit

# 1,234 and 1.234 could each be a decimal or a thousand. These patterns could not.
SURELY_DECIMAL = {
    mark: re.compile(rf"[-+−]?(?![1-9]\d{{0,2}}\{mark}\d{{3}}$)\d*\{mark}\d+(?:[eE][-+]?\d+)?")
    for mark in ".,"
}
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{group}'’{_SPACES}]\d{{3}})+(?:\{mark}\d*)?")
    for mark, group in (".,", ",.")
}
OTHER_MARK = {".": ",", ",": "."}
_TYPESET_SEPARATORS = "'’\u00a0\u2009\u202f"  # They can be nothing but thousands separators.
# h:mm:ss, perhaps after a number of days, as pandas, Python and PostgreSQL write it
DURATION = re.compile(r"(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d):([0-5]\d)([.,]\d+)?")
NUMBER_LIST = re.compile(r"\[\s*-?\d[\d.eE+-]*(?:\s*,\s*-?\d[\d.eE+-]*)+\s*\]")  # as in JSON

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_MONTH_NUMBER = r"(?:0[1-9]|1[0-2])"
DATE = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"
    r"\d{4}([-/.])\d{1,2}\1\d{1,2}|\d{1,2}([-/.]) ?\d{1,2}\2 ?(?:\d{4}|\d\d)"
    rf"|{_DAY}\.?[- /]?{_MONTH}(?:[-, /]*\d{{2,4}})?|{_MONTH}[- /]+{_DAY}(?:[-, /]+\d{{2,4}})?"
    rf"|\d{{1,2}}\.?[- /](?:de )?[^\W\d_]{{3,}}\.?[- /](?:de )?{_YEAR}"  # in any language
    rf"|\d{{4}}年\d{{1,2}}月\d{{1,2}}日|{_YEAR}{_MONTH_NUMBER}(?:0[1-9]|[12]\d|3[01])"
    r"(?:[0-2]\d(?:[0-5]\d){1,2})?"
    r")(?:[ T,:]+\d{1,2}:?\d\d.*)?"
    # months, quarters and weeks
    rf"|(?:{_MONTH}[- /]|{_MONTH_NUMBER}[-/.]|Q[1-4][- /]?){_YEAR}"
    rf"|{_YEAR}(?:[-/M]{_MONTH_NUMBER}|[- /]?(?:Q[1-4]|W[0-5]\d|{_MONTH}))",
    re.IGNORECASE,
)
ZONE_NAME = r"[A-Z]{2,4}T|[A-Z]\w+/\w+"  # CET, or Europe/Berlin
WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")  # within a name such as OrderID
IDENTIFIER = re.compile(
    r"|id|.*_id|index|rownames|unnamed: [\d.]+|__index_level_\d+__", re.IGNORECASE
)


@stored("number-style", "mark", "grouped", "file_mark")
@dataclass(frozen=True)
class NumberStyle:
    """How one column writes its numbers, which says whether 250.000 is 250 or 250,000."""

    mark: str = "."  # the decimal mark
    grouped: bool = False  # whether the other mark is known to separate thousands
    file_mark: str | None = None  # the decimal mark that the file as a whole showed
    doubtful: bool = field(default=False, compare=False)  # whether `mark` may separate thousands

    def read(self, cell: str) -> float:
        """The cell's value. Raises ValueError if it is not written in this style."""
        typeset = any(separator in cell for separator in _TYPESET_SEPARATORS)
        if (self.grouped or typeset) and GROUPED[self.mark].fullmatch(cell):
            cell = "".join(c for c in cell if c.isdigit() or c in ("-", self.mark))
        if "_" in cell or OTHER_MARK[self.mark] in cell or (self.doubtful and self.mark in cell):
            raise ValueError(cell)
        return float(cell.replace(",", "."))


def folded(text: str) -> str:
    """The same for texts that differ only in case or Unicode form, or by `# ` or a full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removeprefix("# ").removesuffix(".")


def counts_up(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …, as row numbers are."""
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def item_names(name: str, length: int) -> list[str]:
    """The names of the features that a column of lists gives."""
    return [f"{name}[{item}]" for item in range(length)]


def without_item(name: str) -> str:
    """The name of the column of lists, if this is one of its `item_names`."""
    return re.sub(r"\[\d+\]$", "", name)


def duration_text(seconds: float) -> str:
    """A typed duration as a number with its unit, so that it is not taken for a time of day."""
    return f"{number_text(seconds)} s"
