"""A column as a study's outcome: its own classes, a model's classes, or an event."""

from collections.abc import Sequence

import numpy as np

from cupula.cohort import faults, recognise
from cupula.cohort.cohort import Cohort
from cupula.cohort.match import answers_to
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import MOST_CLASSES
from cupula.forms.questions import Question
from cupula.records import Floats, Ints

BLANK, UNKNOWN = -1, -2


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


def event_indicator(cohort: Cohort, outcome: str, event: str) -> Floats:
    """1 where the outcome is `event`, 0 where it is anything else, NaN where it is not known."""
    column, (classes, labels) = cohort.named(outcome), outcome_classes(cohort, outcome)
    if (found := column.class_named(str(event))) is None:
        raise InputError(
            f"No patient has {event!r} in the column {column.name}. It holds "
            f"{listing(classes) or 'nothing'}."
        )
    happened = labels == classes.index(found)
    return np.where(column.answers.per_row(column.unknown) & ~happened, np.nan, happened)


def labels_for(cohort: Cohort, outcome: str, classes: Sequence[str]) -> Ints:
    """Each row's position among a model's classes, or BLANK, or UNKNOWN if it is none of them."""
    question = Question(outcome, "unordered", outcome, tuple(classes))
    codes = answers_to(question, cohort.named(outcome))
    return np.nan_to_num(codes, nan=BLANK, posinf=UNKNOWN).astype(np.intp)


def value_for(cohort: Cohort, name: str, classes: Sequence[str], label: int) -> str | None:
    """What a column calls one of a model's classes: its commonest spelling, if it has several."""
    column, meant = cohort.named(name), labels_for(cohort, name, classes) == label
    own = column.classes()
    return own[np.bincount(column.labels(own)[meant]).argmax()] if meant.any() else None
