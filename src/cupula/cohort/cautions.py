"""What could spoil a study. These are told to the reader, and stop nothing."""

from collections.abc import Sequence

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.dataset import Dataset
from cupula.errors import listing
from cupula.records import Floats, Ints

SMALL_CLASS = 10
GIVEAWAY = 0.95
"""The share of the errors of guessing that one column must remove to be suspect."""


def table_cautions(cohort: Cohort) -> list[str]:
    identifiers = [column.name for column in cohort.columns if column.kind == "identifier"]
    recognised = [name for name in identifiers if name != cohort.declared_id]
    return [
        *cohort.cautions,
        *(f"{name} looks like an identifier, so it is never a predictor." for name in recognised),
    ]


def study_cautions(dataset: Dataset, outcome: str) -> list[str]:
    cautions = [
        f"{question.name} alone all but gives {outcome} away. If it was recorded after the "
        f"diagnosis or derived from it, leave it out with --exclude {question.name!r}."
        for question in dataset.sheet.questions
        if _gives_away(dataset.sheet[question.name], question.type == "number", dataset.labels)
    ]
    return cautions + small_classes(dataset.classes, dataset.class_counts)


def small_classes(classes: Sequence[str], counts: Ints) -> list[str]:
    small = [f"{name} ({n})" for name, n in zip(classes, counts, strict=True) if n < SMALL_CLASS]
    if not small:
        return []
    return [
        f"Fewer than {SMALL_CLASS} patients have {listing(small, 'or')}: too few to learn or "
        "to judge such a class reliably."
    ]


def _gives_away(codes: Floats, is_number: bool, labels: Ints) -> bool:
    """Whether a patient's outcome is nearly always that of others with the same or next answer."""
    classes = labels.max() + 1
    errors_by_guessing = len(labels) - np.bincount(labels).max()
    values, answers = np.unique(codes, return_inverse=True)
    if len(labels) < 2 * SMALL_CLASS:
        return False
    if is_number and len(values) > 2 * classes:
        # Bins of a measurement: ties stay together, and a change of outcome costs one error.
        order = np.lexsort((np.arange(len(labels)) * 2654435761 % 2**32, answers))
        errors = max(np.count_nonzero(np.diff(labels[order])) - (classes - 1), 0)
    else:
        table = np.bincount(answers * classes + labels, minlength=len(values) * classes)
        errors = len(labels) - table.reshape(-1, classes).max(axis=1).sum()
        errors += max(len(values) - 2 * classes, 0) / 2
    return bool(errors <= (1 - GIVEAWAY) * errors_by_guessing)
