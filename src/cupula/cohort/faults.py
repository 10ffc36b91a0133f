"""The cells that cannot be read. Each is reported with its row, and never guessed."""

from dataclasses import replace

import numpy as np

from cupula import errors
from cupula.cohort.codebook import CodebookEntry
from cupula.cohort.column import Column
from cupula.cohort.recognise import names_a_gain
from cupula.errors import listing
from cupula.forms import words
from cupula.records import Mask
from cupula.tables.numbers import could_be_lists
from cupula.tables.problems import quoted, rows_phrase

VALUES_SHOWN = 20
MOST_LISTS = 300  # one or two of fifteen boxes can be ticked in fewer ways than this
PLAUSIBLE_GAINS = (-0.5, 3)
_FIX = "Correct it, or say in a codebook what it means."


def cell_faults(column: Column) -> list[str]:
    """The cells that are not answers to the column's question, or are outside its range."""
    if column.kind in ("identifier", "text", "date"):
        return []
    question, codes = column.question, column.text_codes
    if question is None:
        return class_faults(column)
    advice = f"is not {question.allowed}. {_FIX}"
    if question.type == "number":
        return number_faults(column) + report(column, question.is_invalid(codes), advice)
    unread = np.isnan(codes) & ~column.unknown & ~column.errors & ~column.undeclared
    return class_faults(column) + report(column, unread, advice) + _half_coded(column)


def class_faults(column: Column) -> list[str]:
    """What stops a column from being read as classes, which may mix codes and words."""
    undeclared = column.undeclared & ~column.errors & ~column.unknown
    advice = f"is none of its declared answers, {listing(column.entry.levels, 'or')}. {_FIX}"
    return _unusable(column) + report(column, undeclared, advice)


def number_faults(column: Column) -> list[str]:
    numbers = column.numbers
    unread = np.isnan(numbers.values) & ~column.unknown & ~column.errors & ~numbers.ambiguous
    either = "could be a decimal or thousands. Write the column with no separator for thousands."
    found = _unusable(column) + report(column, numbers.ambiguous, either) + _list_faults(column)
    return found + report(column, unread, f"is not a number. {_FIX}")


def gain_faults(column: Column) -> list[str]:
    """Values such as 53, if most others are plausible gains or the column is named as a gain."""
    advice = "is not a plausible gain. Write a gain as a ratio, such as 0.53, not in percent."
    if not mostly_not_gains(column):
        return report(column, not_gains(column), advice)
    if not names_a_gain(column.name):
        return []
    largest = column.numbers.values == np.nanmax(column.numbers.values)
    return report(column, largest, f"{advice} Check every row.")


def not_gains(column: Column) -> Mask:
    low, high = PLAUSIBLE_GAINS
    return (column.numbers.values < low) | (column.numbers.values > high)


def mostly_not_gains(column: Column) -> bool:
    counts = column.answers.counts * ~np.isnan(column.numbers.values)
    return bool(2 * counts[not_gains(column)].sum() > counts.sum())


def twin_faults(column: Column) -> list[str]:
    fault = (
        f"More than one column is named {column.twin}. Rename all but one, or leave one out with "
        f"--exclude {errors.quoted(column.header)}."
    )
    return [fault] if column.twin else []


def report(column: Column, texts: Mask, fault: str) -> list[str]:
    """A line for each of these texts, with the rows that hold it."""
    if not texts.any():
        return []
    index = column.answers.index
    rows = np.flatnonzero(texts[index])
    firsts = np.sort(rows[np.unique(index[rows], return_index=True)[1]])
    lines = [
        f"In {rows_phrase(column.row_numbers[index == index[row]])}, column {column.name}: "
        f"{quoted(column.answers[row])} {fault}"
        for row in firsts[:VALUES_SHOWN]
    ]
    if len(firsts) > VALUES_SHOWN:
        lines.append(f"Column {column.name} has {len(firsts) - VALUES_SHOWN:,} more such values.")
    return lines


def _half_coded(column: Column) -> list[str]:
    """Codes that a codebook omits. If it says only that 2 means yes, 1 would be read as yes too."""
    codes = column.entry.codes
    meanings = {code: words.yes_or_no(text) for code, text in codes.items() if code.isdigit()}
    is_recoded = any(x is not None and x != words.yes_or_no(code) for code, x in meanings.items())
    if not is_recoded or (column.entry.levels and column.kind != "yes_no"):
        return []
    bare = replace(column, entry=CodebookEntry())
    unlisted = [x.isdigit() and x not in codes for x in map(words.answer_key, bare.cells.words)]
    return report(bare, np.array(unlisted), "has no meaning among the codebook's codes. Add it.")


def _list_faults(column: Column) -> list[str]:
    """Where a point marks decimals, 1,3 is as likely two ticked boxes as a number."""
    if column.mark != "." or column.entry.type or column.unit or len(column.unknown) > MOST_LISTS:
        return []
    advice = (
        "could be a decimal or a list of choices. Write decimals with a point, or give each choice "
        "a column of its own."
    )
    return report(column, could_be_lists(column.answers.texts), advice)


def _unusable(column: Column) -> list[str]:
    """What stops a column of any type: a second column of its name, or a formula's error."""
    advice = "is a formula with no result. Correct or recalculate it, or empty the cell."
    return twin_faults(column) + report(column, column.errors, advice)
