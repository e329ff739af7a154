"""Notices that several rows come from one subject, which folds would learn by heart."""

import re
from collections.abc import Collection

import numpy as np

from densify._core.arrays import Ints
from densify._core.sample import Rows
from densify._data import cells
from densify._data.spelling import IDENTIFIER
from densify._data.table import Table
from densify._feedback import warn
from densify._setting_names import setting

_SUBJECT = re.compile(
    r"(?i:(?:.*[-_. ])?id|(?:patient|subject|participant|person|respondent|customer|client|user"
    r"|speaker|student|household|animal)[-_. ]?(?:id|no|nr|number|code|name)?)|.*[a-z]I[Dd]"
)
LEAST_SHARE_OF_REPEATS = 0.02
FEWEST_SUBJECTS_IN_A_FEATURE = 10  # A feature with fewer values may be a school's subjects.
SURE_Z = 4


def may_name_subjects(name: str) -> bool:
    """Whether a column with this name is worth reading, even if it is no feature."""
    return bool(_SUBJECT.fullmatch(name) or IDENTIFIER.fullmatch(name))


def warn_of_repeated_subjects(
    table: Table, sample: Rows, labels: Ints, taken: Collection[int]
) -> None:
    """Names the first identifier that repeats. The columns in `taken` have other roles."""
    features = {feature.name for feature in sample.features}
    for column, name in enumerate(table.names):
        if column in taken or not table.columns[column].is_read or table.columns[column].is_list:
            continue
        named = bool(_SUBJECT.fullmatch(name))
        unused_text = table.columns[column].is_text and name not in features
        if not (may_name_subjects(name) or unused_text):
            continue
        subject, rows = _subjects(table, column, sample)
        subjects = len(np.unique(subject))
        fewest = FEWEST_SUBJECTS_IN_A_FEATURE if name in features else 2
        if subjects < fewest or len(subject) - subjects < LEAST_SHARE_OF_REPEATS * len(rows):
            continue
        # Row numbers and free text may repeat by accident, so they must also repeat the label.
        like_identifier = may_name_subjects(name) or cells.mostly_distinct(subjects, len(subject))
        if named or (like_identifier and _repeats_labels(subject, labels[rows])):
            warn(
                f"{name!r} repeats ({subjects:,} values in {len(subject):,} rows), so scores and "
                "tuning may reward recognising a subject; keep each one's rows in one fold with "
                f"{setting('group', name)}"
            )
            return


def _subjects(table: Table, column: int, sample: Rows) -> tuple[Ints, Ints]:
    """The subject of each row that names one, and those rows. Duplicates count once."""
    rows = np.arange(len(sample.x))
    coded = table.columns[column].take(sample.row_numbers).coded()
    if sample.scheme.groups is not None:
        rows = np.unique(sample.scheme.groups * len(coded.levels) + coded.codes, True)[1]
    filled = np.array([level not in table.origin.missing_texts for level in coded.levels])
    rows = rows[filled[coded.codes[rows]]]
    return coded.codes[rows], rows


def _repeats_labels(subject: Ints, labels: Ints) -> bool:
    """Whether a subject's next row has the same label far more often than by chance."""
    order = np.argsort(subject, kind="stable")
    same_subject = np.diff(subject[order]) == 0
    same_label = np.diff(labels[order])[same_subject] == 0
    chance = np.sum((np.bincount(labels) / len(labels)) ** 2)
    error = np.sqrt(chance * (1 - chance) / len(same_label))
    return bool(same_label.mean() > max(chance + SURE_Z * error, (1 + chance) / 2))
