"""What in a column is ambiguous. Each fault is reported with its place, and never guessed at."""

import numpy as np

from cupula.cohort import recognise
from cupula.cohort.column import Column
from cupula.records import Ints, Mask
from cupula.tables.problems import quoted, rows_phrase

VALUES_SHOWN = 20
PLAUSIBLE_GAINS = (-0.5, 3)


def cell_faults(column: Column, row_numbers: Ints) -> list[str]:
    """The cells that are not answers to the column's question."""
    if column.kind in ("identifier", "text", "date"):
        return []
    faults = formula_faults(column, row_numbers)
    question = column.question
    if question is None:
        return faults
    codes = column.text_codes
    unread = np.isnan(codes) & ~column.unknown & ~column.errors
    if question.type == "number":
        ambiguous = column.numbers.ambiguous
        either = "could be a decimal or thousands. Write it with no separator for thousands."
        faults += report(column, row_numbers, ambiguous, either)
        unread &= ~ambiguous
        if recognise.names_a_gain(column.name) and question.maximum is None:
            faults += gain_faults(column, row_numbers)
    elif column.entry.levels:
        unread |= codes >= len({*map(column.key, column.entry.levels)})
    allowed = "one of the declared answers" if question.levels else question.allowed
    advice = f"is not {allowed}. Correct it, or declare it as missing or as a code in a codebook."
    return faults + report(column, row_numbers, unread | question.is_invalid(codes), advice)


def formula_faults(column: Column, row_numbers: Ints) -> list[str]:
    advice = "is a formula that gave no result. Correct it, or empty the cell."
    return report(column, row_numbers, column.errors, advice)


def gain_faults(column: Column, row_numbers: Ints) -> list[str]:
    """Values such as 53, in a column where most are plausible gains."""
    values, counts = column.numbers.values, column.answers.counts
    low, high = PLAUSIBLE_GAINS
    strays = (values < low) | (values > high)
    if 2 * counts[strays].sum() > counts[~np.isnan(values)].sum():
        return []
    advice = "is not a plausible gain. Write a gain as a ratio, such as 0.53, not in percent."
    return report(column, row_numbers, strays, advice)


def repeated_identifiers(column: Column, patients: Ints, row_numbers: Ints) -> list[str]:
    repeated = np.flatnonzero(np.bincount(patients) > 1)
    faults = []
    for patient in repeated[:VALUES_SHOWN]:
        rows = np.flatnonzero(patients == patient)
        faults.append(
            f"In {rows_phrase(row_numbers[rows])}, column {column.name}: the identifier "
            f"{quoted(column.cells[rows[0]])} is entered more than once. Remove the duplicate, or "
            f"pass --id {quoted(column.name)} if these are one patient's several rows."
        )
    return faults + _more(column, len(repeated), "repeated identifiers")


def report(column: Column, row_numbers: Ints, texts: Mask, fault: str) -> list[str]:
    """A line for each of these texts, with the rows that hold it."""
    if not texts.any():
        return []
    index = column.answers.index
    rows = np.flatnonzero(texts[index])
    firsts = np.sort(rows[np.unique(index[rows], return_index=True)[1]])
    return [
        f"In {rows_phrase(row_numbers[index == index[row]])}, column {column.name}: "
        f"{quoted(column.answers[row])} {fault}"
        for row in firsts[:VALUES_SHOWN]
    ] + _more(column, len(firsts), "such values")


def _more(column: Column, count: int, what: str) -> list[str]:
    extra = count - VALUES_SHOWN
    return [f"Column {column.name} has {extra:,} more {what}."] if extra > 0 else []
