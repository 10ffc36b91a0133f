"""What could spoil a study. These are told to the reader, and stop nothing."""

import shlex
from collections.abc import Sequence

import numpy as np

from cupula.cohort import faults, recognise
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.dataset import Dataset
from cupula.errors import listing
from cupula.records import Floats, Ints

MISSING_CODES = (-9999, -999, -99, -9, 99, 888, 999, 9999)
SMALL_CLASS = 10
GIVEAWAY = 0.95
"""The share of the errors of guessing that one column must remove to be suspect."""


def table_cautions(cohort: Cohort) -> list[str]:
    cautions = list(cohort.cautions)
    for column in cohort.columns:
        name = column.name
        if column.kind == "identifier" and name != cohort.declared_id:
            cautions.append(f"{name} looks like an identifier, so it is never a predictor.")
        elif column.kind == "number" and (code := _missing_code(column)) is not None:
            cautions.append(
                f"{name} holds {code:g}, far from its other values, and it was read as a number. "
                'If it means "not known", declare it as missing in a codebook.'
            )
        elif recognise.names_a_gain(name) and faults.mostly_not_gains(column):
            cautions.append(f"{name} seems to be in percent. A gain is a ratio, such as 0.53.")
    blanks = {c.name: np.count_nonzero(c.missing) for c in cohort.columns if c.question}
    sparse = [name for name, count in blanks.items() if cohort.rows / 2 < count < cohort.rows]
    return cautions + [f"Over half of the answers are missing in {listing(sparse)}."] * bool(sparse)


def _missing_code(column: Column) -> float | None:
    """A value such as 999 or -99 that stands apart, as codes for "not known" do."""
    values = column.numbers.values
    suspect = np.isin(values, MISSING_CODES)
    if not suspect.any() or len(others := values[~suspect & ~np.isnan(values)]) < 2:
        return None
    low, high = others.min(), others.max()
    apart = values[suspect & ((values > high + (high - low)) | ((values < 0) & (low >= 0)))]
    return float(apart.min()) if len(apart) else None


def study_cautions(dataset: Dataset, outcome: str) -> list[str]:
    cautions = [
        f"{question.name} alone all but gives {outcome} away. If it was recorded after the "
        f"diagnosis or derived from it, leave it out with --exclude {shlex.quote(question.name)}."
        for question in dataset.sheet.questions
        if _gives_away(dataset.sheet[question.name], question.type == "number", dataset.labels)
    ]
    return cautions + small_classes(dataset.classes, dataset.class_counts)


def small_classes(classes: Sequence[str], counts: Ints) -> list[str]:
    small = [f"{name} ({n})" for name, n in zip(classes, counts, strict=True) if n < SMALL_CLASS]
    if not small:
        return []
    return [
        f"Classes with fewer than {SMALL_CLASS} patients are too small to learn or to judge "
        f"reliably: {listing(small)}."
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
