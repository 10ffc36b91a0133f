"""Cautions for a study's reader. They stop nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cupula import errors
from cupula.cohort import recognise
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.dataset import Dataset
from cupula.errors import listing
from cupula.forms import words
from cupula.records import Floats, Ints
from cupula.tables.cells import only

NEAR_PERFECT = 0.97
SMALL_CLASS = 10
GIVEAWAY = 0.95
"""The proportional reduction in error at which a single column is suspected of leaking."""
FIRST_LOOK = 500
"""A long table is first screened on a sample with about this many rows in its rarer classes."""


def reading_cautions(cohort: Cohort, columns: Sequence[Column]) -> list[str]:
    """How the table and these columns were read."""
    return [*cohort.cautions, *(caution for column in columns for caution in column.cautions)]


def table_cautions(cohort: Cohort, columns: Sequence[Column] | None = None) -> list[str]:
    """The cautions for any study of these columns, or of all of them."""
    columns = cohort.columns if columns is None else columns
    cautions = reading_cautions(cohort, columns)
    blanks = {c.name: np.count_nonzero(c.missing) for c in columns if c.question}
    if sparse := [name for name, count in blanks.items() if cohort.rows / 2 < count < cohort.rows]:
        cautions.append(f"Over half of the answers are missing in {listing(sparse)}.")
    return cautions


def tells_patients_apart(cohort: Cohort, column: Column) -> bool:
    """Whether it is an identifier or free text once each patient is counted only once."""
    if not cohort.codebook.id or column.entry.type or column.entry.levels:
        return False
    if len(column.cells.texts) < recognise.MANY_VALUES or len(cohort.first_rows) == cohort.rows:
        return False
    once_each = replace(column, cells=column.cells.take(cohort.first_rows))
    return once_each.kind in ("identifier", "text")


def predictor_cautions(cohort: Cohort, outcome: Column | None = None) -> list[str]:
    """The columns that are not predictors, although the user might expect them to be."""
    others = [c for c in cohort.columns if c is not outcome and c is not cohort.centre]
    cautions = [
        f"{column.name} looks like an identifier, so it is never a predictor."
        for column in others
        if (column.kind == "identifier" and not _is_known_id(cohort, column))
        or (column.question and tells_patients_apart(cohort, column))
    ]
    inferred = [column for column in others if not column.entry.type]
    if names := [c.name for c in inferred if c.kind == "text" and not _has_units(c)]:
        cautions.append(
            f"Few patients share each text in {listing(names)}, which could identify them, so it "
            'is no predictor. If it is a list of answers, set type = "unordered" in a codebook.'
        )
    if names := [c.name for c in inferred if c.kind == "text" and _has_units(c)]:
        cautions.append(
            f"The values in {listing(names)} are not plain numbers, so they predict nothing. To "
            "use them, write one number in each cell, with no unit."
        )
    if names := [column.name for column in inferred if _only_ticks(column)]:
        cautions.append(
            f"There are only ticks and blanks in {listing(names)}, and a blank is never taken for "
            'no, so they predict nothing. If it does mean no, set neutral = "no" in a codebook.'
        )
    return cautions


def _is_known_id(cohort: Cohort, column: Column) -> bool:
    """Whether it was declared, or is the `id` of a simulated table."""
    return column.header == cohort.codebook.id or (cohort.simulated and column.name == "id")


def _has_units(column: Column) -> bool:
    return recognise.have_units(only(column.answers.texts, ~column.unknown))


def _only_ticks(column: Column) -> bool:
    if column.kind not in ("yes_no", "unordered") or not column.missing.any():
        return False
    given = column.classes()
    return len(given) == 1 and bool(words.yes_or_no(given[0]) or given[0].casefold() == "x")


def giveaways(predictors: Sequence[Column], outcome: str, rows: Ints, labels: Ints) -> list[str]:
    """Cautions for the columns that may leak the outcome. `labels` are the outcomes of `rows`."""
    if len(labels) < 2 * SMALL_CLASS:
        return []
    glance = slice(None, None, max(_errors_by_guessing(labels) // FIRST_LOOK, 1))
    return [
        f"{column.name} alone predicts {outcome} almost perfectly. If it was recorded after the "
        f"diagnosis or derived from it, leave it out with --exclude {errors.quoted(column.name)}."
        for column in predictors
        if _removed_by(column, rows[glance], labels[glance]) >= GIVEAWAY / 2
        and _removed_by(column, rows, labels) >= GIVEAWAY
    ]


def too_good(dataset: Dataset, score: float) -> list[str]:
    """`score` is a held-out balanced accuracy or AUC. A near-perfect one usually means a leak."""
    if not score >= NEAR_PERFECT:
        return []
    sheet = dataset.sheet
    telling = max(
        sheet.questions, key=lambda q: _share_removed(sheet[q.name], q.type, dataset.labels)
    )
    return [
        f"The score is near perfect, and {telling.name} predicts the outcome best. Check "
        "that it was known beforehand and does not identify the patient. If in doubt, leave it out "
        f"with --exclude {errors.quoted(telling.name)}."
    ]


def small_classes(classes: Sequence[str], counts: Ints) -> list[str]:
    small = [name for name, n in zip(classes, counts, strict=True) if n < SMALL_CLASS]
    if not small:
        return []
    return [
        f"Classes with fewer than {SMALL_CLASS} patients are too small to learn or to judge "
        f"reliably: {listing(small)}."
    ]


def _errors_by_guessing(labels: Ints) -> int:
    return int(len(labels) - np.bincount(labels).max())


def _removed_by(column: Column, rows: Ints, labels: Ints) -> float:
    return _share_removed(column.text_codes[column.answers.index[rows]], column.kind, labels)


def _share_removed(codes: Floats, kind: str, labels: Ints) -> float:
    """The proportional reduction in error from predicting by this column alone."""
    classes = labels.max() + 1
    values, answers = np.unique(codes, return_inverse=True)
    if kind == "number" and len(values) > 2 * classes:
        # Bins of a measurement: ties stay together, and a change of outcome costs one error.
        order = np.lexsort((np.arange(len(labels)) * 2654435761 % 2**32, answers))
        errors = max(np.count_nonzero(np.diff(labels[order])) - (classes - 1), 0)
    else:
        table = np.bincount(answers * classes + labels, minlength=len(values) * classes)
        errors = len(labels) - table.reshape(-1, classes).max(axis=1).sum()
        errors += max(len(values) - 2 * classes, 0) / 2
    return float(1 - errors / max(_errors_by_guessing(labels), 1))
