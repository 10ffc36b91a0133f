"""A column that identifies patients and repeats. Undeclared, it leaks patients across folds."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from cupula import errors
from cupula.cohort import recognise
from cupula.cohort.codebook import Codebook
from cupula.cohort.cohort import Cohort, patient_numbers
from cupula.cohort.column import Column
from cupula.cohort.suggest.suggestion import Suggestion, declare
from cupula.evaluate.groups import FEWEST
from cupula.records import Ints
from cupula.tables.cells import SAMPLE, matches
from cupula.tables.problems import quoted, rows_phrase

COLUMNS_COMPARED = 60
LARGEST_SHARE = 0.15
"""No one person has more of a table's rows than this."""
SIGNIFICANCE = 1e-6
_PERSONAL_NAME = re.compile(r"(.*_)?(mrn|ssn|e_?mail|(full|patient)_?name)")
_BIRTH_NAME = re.compile(r"(^|_)(dob|geb|born|ddn)(_|$)|birth|gebur|gebdat|naiss|nacim|nascit")
_OUTCOME_NAME = re.compile(r".*(diagnos|dx|icd|outcome|time).*")


def repeated_person(cohort: Cohort) -> Iterator[Suggestion]:
    """Excluded columns are checked too, because excluding one does not stop the leak."""
    has_repeats = len(cohort.first_rows) < cohort.rows
    if has_repeats and (cohort.codebook.id or cohort.codebook.same_patient):
        return
    columns = [c for c in (*cohort.columns, *cohort.left_out) if c is not cohort.centre]
    found = [cohort.identifier] if cohort.identifier and has_repeats else []
    found += [c for c in columns if _is_person(c, some_of(columns), c in cohort.left_out)]
    if not found:
        return
    column = max(found, key=lambda c: (c.kind == "identifier", c.kind == "text"))
    patients = patient_numbers(column)
    repeated = np.flatnonzero(np.bincount(patients) > 1)
    rows = np.flatnonzero(patients == repeated[0])
    others = f", and so are {len(repeated) - 1:,} more" if len(repeated) > 1 else ""
    reason = (
        f"In {rows_phrase(column.row_numbers[rows])}, column {column.name}: the identifier "
        f"{quoted(column.cells[rows[0]])} is entered more than once{others}. If these are one "
        f"patient's rows, say so with --id {errors.quoted(column.name)}, so that a model is never "
        "tested on a patient that it learned from. If they are duplicates, remove them."
    )
    kind = "text" if column.kind == "identifier" else column.kind
    answers = (
        ("Rows that share it are one patient's", Codebook(id=column.header)),
        ("Every row is a different patient", declare(column.header, type=kind)),
    )
    yield Suggestion("repeated_patient", column.header, reason, answers)


def blank_identifiers(cohort: Cohort) -> Iterator[Suggestion]:
    """A spreadsheet often has a patient's number on only the first of their rows."""
    if not (column := cohort.identifier) or column.entry.blank:
        return
    if len(rows := np.flatnonzero(~column.cells.filled)) < FEWEST:
        return
    reason = f"{column.name} is blank in {rows_phrase(column.row_numbers[rows])}. Whose are they?"
    filled = Codebook(id=column.header).merged(declare(column.header, blank="above"))
    above = "Each row belongs to the patient above it", filled
    apart = "Each row is a different patient", declare(column.header, dismissed=("blank_id",))
    follow_most = 2 * column.cells.filled[rows - 1].sum() > column.cells.filled.sum()
    answers = (above, apart) if follow_most else (apart, above)
    yield Suggestion("blank_id", column.header, reason, answers)


def some_of(columns: Sequence[Column]) -> list[Column]:
    """The first and last columns of a wide table: enough to tell whether two rows are alike."""
    return [*dict.fromkeys([*columns[: COLUMNS_COMPARED // 2], *columns[-COLUMNS_COMPARED // 2 :]])]


def p_value(successes: int, trials: int, chance: float) -> float:
    """Chernoff's bound on the binomial chance of this many successes or more."""
    if successes <= trials * chance:
        return 1
    sides = (successes, chance), (trials - successes, 1 - chance)
    return math.exp(sum(n * math.log(trials * share / n) for n, share in sides if n))


def _is_person(column: Column, others: Sequence[Column], is_left_out: bool) -> bool:
    counts, name = column.answers.counts[~column.unknown], recognise.tokens(column.name)
    if column.entry.type not in (None, "ignore", "identifier") or column.entry.levels:
        return False
    is_varied = recognise.has_many_rare_values(counts)
    if recognise.names_a_patient(name) or _PERSONAL_NAME.fullmatch(name):
        is_identifier = column.kind in ("identifier", "text")
    else:
        is_identifier = column.kind == "identifier" and not (
            column.entry.type or recognise.names_something_else(name)
        )
        is_identifier &= is_varied or 2 * len(counts) > counts.sum()
    if is_identifier:
        return bool(patient_numbers(column).max() + 1 < len(column.cells))
    has_repeats = is_varied and 1 < counts.max() <= LARGEST_SHARE * counts.sum()
    if not (has_repeats and _could_be_id(column, name)):
        return False
    if column.kind != "number" and not is_left_out and _is_underdispersed(counts):
        return True
    return _rows_agree(column, [other for other in others if other is not column])


def _could_be_id(column: Column, name: str) -> bool:
    """Not a measurement, note or outcome. A date can be one only if it is a date of birth."""
    texts = column.answers.texts
    if recognise.are_dates(texts):
        return bool(_BIRTH_NAME.search(name) or matches(texts[:SAMPLE], r".*19\d\d.*").mean() > 0.5)
    patterns = recognise.MEASURE_NAME, recognise.TEXT_NAME, recognise.DATE_NAME, _OUTCOME_NAME
    is_measured = (column.numbers.values % 1 > 0).any() or recognise.have_units(texts)
    return not (is_measured or any(pattern.fullmatch(name) for pattern in patterns))


def _is_underdispersed(counts: Ints) -> bool:
    """Whether the counts are more even than Poisson counts, as planned visits are."""
    if counts.mean() < 1.9:
        return False
    ratio = counts.var() / (counts.mean() - 0.7)  # corrected, as a count of 0 is never seen
    return bool(ratio < 1 and (ratio * math.exp(1 - ratio)) ** (len(counts) / 2) < 1e-3)


def _rows_agree(column: Column, others: Sequence[Column]) -> bool:
    """Whether rows that share its value share another answer too, as one person's rows share a sex.

    Rows with neighbouring values must differ in that answer, or it is only derived from a number.
    """
    index = column.answers.index
    firsts = np.unique(index, return_index=True)[1]
    lasts = len(index) - 1 - np.unique(index[::-1], return_index=True)[1]
    texts = np.flatnonzero(~column.unknown)
    texts = texts[np.argsort(column.numbers.values[texts], kind="stable")]
    repeated = texts[column.answers.counts[texts] > 1]
    found = False
    for other in others:
        answers, counts = other.cells.index, other.cells.counts
        agrees = answers[firsts[repeated]] == answers[lasts[repeated]]
        if agrees.mean() < 0.7 and recognise.tokens(other.name) in ("sex", "gender"):
            return False
        chance = float(((counts / len(index)) ** 2).sum())
        neighbours = answers[firsts[texts]]
        needed = max(2 * len(np.unique(neighbours)), (1 - chance) * len(texts) / 2)
        if agrees.mean() >= 0.9 and np.count_nonzero(np.diff(neighbours)) >= needed:
            found |= p_value(int(agrees.sum()), len(agrees), chance) < SIGNIFICANCE
    return found
