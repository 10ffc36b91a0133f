"""Which columns a study may predict from, and cautions about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from cupula.cohort import recognise, redcap_export
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.errors import InputError, listing, quoted
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST, count_patients
from cupula.forms import words
from cupula.forms.questions import Sheet
from cupula.records import Floats, Ints
from cupula.tables.cells import only

FEWEST_PATIENTS = 10
NEAR_PERFECT = 0.97
SMALL_CLASS = 10
LEAK = 0.95
"""The proportional reduction in error at which a single column is suspected of leaking."""
FIRST_LOOK = 500
"""A long table is first screened on a sample with about this many rows in its rarer classes."""
_REASONS = {
    "identifier": "an identifier",
    "text": "free text, or too many rare values",
    "date": "a date",
    "empty": "empty",
}


def choose_predictors(
    cohort: Cohort, outcome: Column, candidates: list[Column], rows: Ints, any_event: bool = False
) -> tuple[list[Column], tuple[tuple[str, str], ...]]:
    """The candidates that can predict, and each column that is not used with the reason."""
    unused = unused_columns(cohort, candidates, rows, any_event)
    if not (predictors := [column for column in candidates if column.name not in unused]):
        reasons = listing([f"{name} is {reason}" for name, reason in unused.items()])
        raise InputError(
            f"{cohort.source} has no column that could predict {outcome.name}"
            f"{': ' if reasons else ''}{reasons}. A study needs the patients' answers."
        )
    return predictors, (*unused.items(), *((x, "left out on request") for x in cohort.excluded))


def sheet_of(columns: Sequence[Column], rows: Ints | slice = slice(None)) -> Sheet:
    questions = tuple(column.question for column in columns if column.question)
    return Sheet(questions, np.column_stack([column.codes[rows] for column in columns]))


def unused_columns(
    cohort: Cohort, columns: list[Column], rows: Ints, any_event: bool = False
) -> dict[str, str]:
    """Why each of these columns cannot predict. A diagnosis may draw on `any_event` in REDCap."""
    unused = {c.name: reason for c in columns if (reason := _reason(cohort, c, rows, any_event))}
    groups: dict[str, list[Column]] = {}
    for column in columns:
        if column.entry.alternative and column.name not in unused:
            groups.setdefault(column.entry.alternative.casefold(), []).append(column)
    for group in groups.values():
        best = min(group, key=lambda column: _blanks(column, rows))
        reason = f"an alternative to {best.name}, which is at least as complete"
        unused |= {column.name: reason for column in group if column is not best}
    return unused


def _blanks(column: Column, rows: Ints) -> int:
    """The number of blanks before any neutral value fills them."""
    as_given = replace(column, entry=structs.replace(column.entry, neutral=None))
    return int(as_given.missing[rows].sum())


def _reason(cohort: Cohort, column: Column, rows: Ints, any_event: bool) -> str | None:
    if column is cohort.centre:
        return "the centre"
    if redcap_export.is_system(column):
        return "REDCap's own column"
    if words.name_key(column.name) == "simulated":
        return "the mark of simulated patients"
    if column.entry.role in ("outcome", "time"):
        return "an outcome" if column.entry.role == "outcome" else "the time to the outcome"
    if (column.entry.known if any_event else column.known) == "follow_up":
        return "recorded at follow-up"
    if column.question is None:
        return _REASONS.get(column.kind, "empty")
    if tells_patients_apart(cohort, column):
        return _REASONS["identifier"]
    if column.kind == "number" and len(rows) >= FEWEST_PATIENTS:
        answered = cohort.patients[rows[~column.missing[rows]]]
        if 1 < count_patients(answered) < FEWEST:
            return "known for so few patients that a model would hold their values"
    for some in (rows[:100], rows):  # the first rows nearly always show that it varies
        codes = column.text_codes[column.answers.index[some]]
        if (given := codes[~np.isnan(codes)]).size and given.min() < given.max():
            return None
    return "the same for everyone who answered" if given.size else "empty"


def tells_patients_apart(cohort: Cohort, column: Column) -> bool:
    """Whether it is an identifier or free text once each patient is counted only once."""
    if not cohort.codebook.id or column.entry.type or column.entry.levels:
        return False
    if len(column.cells.texts) < recognise.MANY_VALUES or len(cohort.first_rows) == cohort.rows:
        return False
    once_each = replace(column, cells=column.cells.take(cohort.first_rows))
    return once_each.kind in ("identifier", "text")


def predictor_cautions(cohort: Cohort, outcome: Column | None) -> list[str]:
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


def leak_cautions(
    predictors: Sequence[Column], outcome: str, rows: Ints, labels: Ints
) -> list[str]:
    """Cautions for the columns that may leak the outcome. `labels` are the outcomes of `rows`."""
    if len(labels) < 2 * SMALL_CLASS:
        return []
    glance = slice(None, None, max(_errors_by_guessing(labels) // FIRST_LOOK, 1))
    return [
        f"{column.name} alone predicts {outcome} almost perfectly. If it was recorded after the "
        f"diagnosis or derived from it, leave it out with --exclude {quoted(column.name)}."
        for column in predictors
        if _removed_by(column, rows[glance], labels[glance]) >= LEAK / 2
        and _removed_by(column, rows, labels) >= LEAK
    ]


def near_perfect_cautions(dataset: Dataset, score: float) -> list[str]:
    """`score` is a held-out balanced accuracy or AUC. A near-perfect one usually means a leak."""
    if not score >= NEAR_PERFECT:
        return []
    sheet, labels = dataset.sheet, dataset.labels
    telling = max(sheet.questions, key=lambda q: _share_removed(sheet[q.name], q.type, labels))
    return [
        f"The score is near perfect, and {telling.name} predicts the outcome best. Check "
        "that it was known beforehand and does not identify the patient. If in doubt, leave it out "
        f"with --exclude {quoted(telling.name)}."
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
