"""A table's columns as the answers to a model's questions."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from cupula.cohort import faults
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.errors import InputError, listing
from cupula.evaluate.edges import edge_cautions
from cupula.evaluate.groups import FEWEST
from cupula.forms import units, words
from cupula.forms.answers import read_codes
from cupula.forms.questions import UNANSWERED, UNRECOGNISED, Question, Sheet
from cupula.forms.words import name_key
from cupula.records import Floats, Mask
from cupula.tables.cells import only

RARE = "other (rare)"
"""What a study calls the answers that too few patients share."""


def sheet_for(cohort: Cohort, questions: Sequence[Question], partial: bool = False) -> Sheet:
    """The cohort's answers to these questions.

    An answer that a question does not offer is UNRECOGNISED, so that the model declines that row.
    A question with no column is an error, unless `partial`, which leaves it unanswered.
    """
    columns = columns_for(cohort, questions)
    absent = [question.name for question in questions if question.name not in columns]
    if absent and not (partial and columns):
        if late := _only_later(cohort, absent):
            raise InputError(f"{cohort.source}: {late[0]}")
        raise InputError(
            f"{cohort.source} has no column for {listing(absent)}, which the model asks. Its "
            f"columns are {listing([column.name for column in cohort.columns])}. Rename them, or "
            "map them in a codebook (`cupula check TABLE --write-codebook FILE` starts one)."
        )
    cohort.refuse([fault for column in columns.values() for fault in faults.twin_faults(column)])
    codes = np.full((cohort.rows, len(questions)), UNANSWERED, order="F")
    for position, question in enumerate(questions):
        if column := columns.get(question.name):
            codes[:, position] = answers_to(question, column)
    return Sheet(tuple(questions), codes)


def match_cautions(cohort: Cohort, sheet: Sheet, quote_cells: bool = False) -> list[str]:
    """Which of a model's questions are absent, and which answers it cannot take.

    `quote_cells` shows single patients' cells and rows, so a report must not use it.
    """
    columns = columns_for(cohort, sheet.questions)
    absent = [name for name in sheet.position if name not in columns]
    cautions = [f"There is no column for {listing(absent)}: left unanswered."] if absent else []
    cautions += _only_later(cohort, absent)
    for name, column in columns.items():
        question = sheet.question(name)
        if len(cohort.occasions(name)) > 1:
            cautions.append(f"{name} was recorded on several occasions. {column.name} is used.")
        if _in_other_unit(question, column):
            cautions.append(_unit_caution(question, column))
        if RARE in question.levels and _are_rare_and_new(question, column).any():
            cautions.append(
                f"Some answers in {column.name} are none of the model's own. Few patients gave "
                f"each, so they were read as “{RARE}”."
            )
        invalid = question.is_invalid(sheet[name])
        fault = f"not read as {question.allowed}. Correct it, or give its meaning in a codebook."
        if quote_cells:
            texts = np.zeros(len(column.answers.texts), bool)
            texts[column.answers.index[invalid]] = True
            cautions += faults.report(column, texts, f"is {fault}")
        elif invalid.any():
            cautions.append(f"An answer in column {column.name} is {fault}")
    return cautions + edge_cautions(sheet)


def columns_for(cohort: Cohort, questions: Sequence[Question]) -> dict[str, Column]:
    """By question: the column with its name, else with its name in REDCap, else its wording.

    Of a REDCap field with events, a model takes the baseline unless it asks for another.
    """
    fields = words.field_names([question.name for question in questions])
    names, texts = [q.name for q in questions], [q.text for q in questions]
    ways: list[tuple[list[str], Callable[[str], str], Callable[[Column], str]]] = [
        *((own, key, _name) for key in (str, name_key) for own in (names, fields)),
        (texts, words.wording_key, _name),
        (texts, words.wording_key, lambda column: column.entry.text),
        (names, name_key, lambda c: f"{c.occasion.field}_{c.occasion.name}" if c.occasion else ""),
    ]
    found: dict[str, Column] = {}
    for wanted, key, label in ways:
        if len(found) == len(names):
            break
        taken, free = {*found.values()}, defaultdict(list)
        for column in cohort.columns:
            if label(column) and column not in taken:
                free[key(label(column))].append(column)
        for name, text in zip(names, wanted, strict=True):
            alike = free[key(text)]
            if name not in found and alike and (len(alike) == 1 or alike[0].twin):
                found[name] = free.pop(key(text))[0]
    for name, field, text in zip(names, fields, texts, strict=True):
        if name not in found and (first := cohort.at_baseline(field) or cohort.at_baseline(text)):
            found[name] = first
    return found


def _name(column: Column) -> str:
    """A field that was filled only after baseline is not matched by its bare name."""
    is_bare = column.occasion and column.occasion.field == column.name
    return "" if is_bare and column.timing != "baseline" else column.name


def _only_later(cohort: Cohort, names: Sequence[str]) -> list[str]:
    return [
        f"{name} was not recorded at baseline, and is first filled at {when.name}. To use that, "
        f'write name = "{name}" under [columns.{when.field}_{when.name}] in a codebook.'
        for name in names
        for column in cohort.occasions(name)[:1]
        if (when := column.occasion)
    ]


def answers_to(question: Question, column: Column) -> Floats:
    """Each row's code, from the cells' own text, whatever type the column has in this table."""
    if levels := _codes_that_are_levels(question, column.entry.codes):
        column = replace(column, entry=structs.replace(column.entry, codes=levels, levels=()))
    return column.answers.per_row(np.where(column.blank, UNANSWERED, _codes(question, column)))


def _codes_that_are_levels(question: Question, labels: dict[str, str]) -> dict[str, str]:
    """The model's level for each of a column's codes, if the codes themselves name its levels.

    That is so in Cupula's own forms, and for a model fitted on codes. Empty if a label disagrees.
    """
    by_code = dict(zip(words.choice_codes(question.levels), question.levels, strict=True))
    by_code |= {level: level for level in question.levels}
    meanings = {code: by_code.get(code, label) for code, label in labels.items()}
    if not by_code.keys() & labels.keys():
        return {}
    said = read_codes(question, labels.values())
    meant = read_codes(question, meanings.values())
    agree = all(a in (b, UNRECOGNISED) or math.isnan(a) for a, b in zip(said, meant, strict=True))
    unknown = {code: label for code, label in labels.items() if words.means_unknown(label)}
    return meanings | {c: x for c, x in unknown.items() if c.isdigit()} if agree else {}


def _codes(question: Question, column: Column) -> Floats:
    """A code per text. The column's other texts decide where one alone is ambiguous."""
    if question.type == "number":
        codes = column.numbers.values.copy()
        in_words = np.isnan(codes) & ~column.numbers.ambiguous
        if _in_other_unit(question, column) and units.convert(1, column.unit, question) is not None:
            codes = np.array([units.convert(x, column.unit, question) for x in codes.tolist()])
        codes[in_words] = read_codes(question, only(column.answers.texts, in_words).to_pylist())
        codes[column.numbers.ambiguous] = UNRECOGNISED
        return codes
    texts = column.answers.words
    codes = np.array(read_codes(question, texts))
    if RARE in question.levels:
        codes[_are_rare_and_new(question, column)] = question.levels.index(RARE)
    if question.type == "yes_no":
        keys = np.array([words.answer_key(text) for text in texts])
        codes[[column.truth(text) is True for text in texts]] = 1
        if "2" in keys and "0" not in keys:  # coded 1 and 2, where 1 is "no" as often as "yes"
            codes[keys == "1"] = UNRECOGNISED
    return codes


def _are_rare_and_new(question: Question, column: Column) -> Mask:
    """Per text: whether it is rare, and not one of the model's levels."""
    is_new = np.isinf(read_codes(question, column.answers.words)) & ~column.blank
    return np.asarray(is_new & (column.answers.counts < FEWEST))


def _in_other_unit(question: Question, column: Column) -> bool:
    both = question.type == "number" and question.unit and column.unit
    return bool(both) and units.usual_name(question.unit) != units.usual_name(column.unit)


def _unit_caution(question: Question, column: Column) -> str:
    if units.convert(1, column.unit, question) is not None:
        return f"{column.header} is in {column.unit}, and was converted to {question.unit}."
    return (
        f"{column.header} is in {column.unit}, and the model asks for {question.unit}. Cupula "
        "cannot convert one to the other, so the numbers were used as they are."
    )
