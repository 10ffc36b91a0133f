"""The table of onsets: the date when each patient's illness began, and other facts about them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from cupula.errors import InputError
from cupula.records import Ints
from cupula.vhit.visits import PatientTest

if TYPE_CHECKING:
    from cupula.cohort.column import Column
    from cupula.tables.read import GridSource

MOST_DAYS_ILL = 36_500


@dataclass(frozen=True)
class Onset:
    date: datetime
    background: dict[str, str | float | None]

    def days_to(self, test: datetime | None) -> int | None:
        days = (test.date() - self.date.date()).days if test else -1
        if days > MOST_DAYS_ILL:  # a count of days, or a year, was read as a spreadsheet's date
            raise InputError(
                "An onset is over 100 years before its test. In the table of onsets, write each "
                "onset as a date such as 2024-03-28, not as a number of days."
            )
        return days if days >= 0 else None


class Onsets:
    def __init__(self, table: "GridSource") -> None:
        from cupula.cohort.read import read_cohort  # its libraries are slow to load
        from cupula.vhit.read.table_columns import dates

        cohort = read_cohort(table)
        key, onset = cohort.find("file") or cohort.find("patient"), cohort.find("onset")
        if key is None or onset is None:
            raise InputError(
                "The table of onsets needs a column named onset, and one named file that gives "
                "one of each patient's exports (or patient, for their label in a trace table)."
            )
        rows = (key.cells.filled & ~onset.missing).nonzero()[0]
        found = dates(cohort.grid, onset.cells.take(rows)) if len(rows) else None
        if found is None:
            raise InputError(
                "The onsets are not all dates, or their day and month could be swapped. Write each "
                "onset as a date such as 2024-03-28."
            )
        others = {c.name: _answers(c, rows) for c in cohort.columns if c not in (key, onset)}
        self._rows: dict[str, list[Onset]] = {}
        for row, at in zip(rows.tolist(), found.rows.tolist(), strict=True):
            background = {name: answers[row] for name, answers in others.items() if answers}
            own = self._rows.setdefault(_key(key.cells[row]), [])
            own.append(Onset(found.values[at], background))

    def of(self, tests: Sequence[PatientTest]) -> Onset | None:
        """The row that names any of one patient's files, or their label."""
        files = [PurePosixPath(test.source) for test in tests]
        names = [name for file in files for name in (str(file), file.name, file.stem)]
        names += [test.record for test in tests if test.record]
        found = [onset for name in names for onset in self._rows.get(_key(name), ())]
        if any(onset != found[0] for onset in found):
            raise InputError(
                f"The table of onsets has rows that disagree for the patient of "
                f"{tests[0].test.file}. Give each patient one row."
            )
        return found[0] if found else None


def _key(name: str) -> str:
    """macOS may store the accents in a file's name as separate characters."""
    return unicodedata.normalize("NFC", name).casefold()


def _answers(column: "Column", used: Ints) -> list[str | float | None]:
    """Empty for names, dates, record numbers and free text, which must reach no output."""
    from cupula.tables.problems import rows_phrase

    question = column.question
    if question is None or 2 * len(question.levels) > len(column.cells):
        return []
    unread = used[np.isnan(column.codes[used]) & ~column.missing[used]]
    if len(unread):
        raise InputError(
            f"In the table of onsets, {column.name} is not {question.allowed} in "
            f"{rows_phrase(column.row_numbers[unread])}. Correct it, or leave the cell empty."
        )
    if question.type == "number":
        answers = [*column.codes.tolist()]
    else:
        answers = [question.describe(code) for code in column.codes.tolist()]
    return [None if blank else x for x, blank in zip(answers, column.missing, strict=True)]
