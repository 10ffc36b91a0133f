"""A column as an outcome: classes, or an event."""

import numpy as np

from cupula.cohort import faults, recognise
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import MOST_CLASSES
from cupula.forms import words
from cupula.records import Floats, Ints


def outcome_classes(cohort: Cohort, outcome: str) -> tuple[tuple[str, ...], Ints]:
    """The classes, coded or in words, and each row's position among them (-1 where blank)."""
    column = cohort.named(outcome)
    cohort.refuse(faults.class_faults(column))
    if column.kind == "number" and recognise.is_measurement(column.name, column.numbers.values):
        raise InputError(
            f"The outcome {column.name} is a measurement, and a diagnosis is needed. Name a column "
            "of diagnoses or, if these are their codes, declare it unordered in a codebook."
        )
    classes = column.classes() if len(column.answers.texts) <= 50 * MOST_CLASSES else None
    if classes is None or len(classes) > MOST_CLASSES:
        raise InputError(
            f"The outcome {column.name} has more than {MOST_CLASSES} different values. Name a "
            "column of diagnoses."
        )
    return tuple(classes), column.labels(classes)


def event_class(column: Column, event: str) -> str | None:
    """The class that `event` names, by its code, its label or another spelling of yes or no."""
    meaning = {words.answer_key(code): label for code, label in column.entry.codes.items()}
    by_key = {column.key(name): name for name in column.classes()}
    label = meaning.get(words.answer_key(event), "")
    return by_key.get(column.key(event)) or by_key.get(column.key(label))


def event_indicator(cohort: Cohort, outcome: str, event: str) -> Floats:
    """1 where the outcome is `event`, 0 where it is anything else, NaN where it is not known."""
    column, (classes, labels) = cohort.named(outcome), outcome_classes(cohort, outcome)
    if (found := event_class(column, str(event))) is None:
        raise InputError(
            f"No patient has {event!r} in the column {column.name}. It holds "
            f"{listing(classes) or 'nothing'}."
        )
    happened = labels == classes.index(found)
    return np.where(column.answers.per_row(column.unknown) & ~happened, np.nan, happened)
