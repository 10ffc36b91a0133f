"""Matching a clinic's table to the questions and diagnoses of the model that it updates."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.match import answers_to, columns_for
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import Dataset, Sample
from cupula.forms.questions import UNANSWERED, Sheet
from cupula.models.bayes import Bayes
from cupula.models.model import Model
from cupula.records import Ints
from cupula.studies.outcome import labels_for


def predictor_to_update(start: Model) -> Bayes:
    if not isinstance(start.predictor, Bayes):
        raise InputError(
            f"The model {start.name} is a {start.kind.replace('_', ' ')} model, which cannot be "
            "updated. Start from history, or from a model that `cupula fit adaptive` wrote."
        )
    return start.predictor


def in_terms_of(start: Model, cohort: Cohort, sample: Sample) -> Sample:
    """Recode the sample: the model's diagnoses and questions come first, then any new ones."""
    predictor_to_update(start)
    classes, labels = _diagnoses(start, cohort, sample)
    sheet, matched, outside = _answers(start, cohort, sample)
    dataset = replace(sample.dataset, sheet=sheet, labels=labels, classes=classes)
    return replace(
        sample,
        dataset=dataset,
        unused=tuple(pair for pair in sample.unused if pair[0] not in matched),
        cautions=(*sample.cautions, *_cautions(start, dataset, outside)),
    )


def _diagnoses(start: Model, cohort: Cohort, sample: Sample) -> tuple[tuple[str, ...], Ints]:
    known, own = labels_for(cohort, sample.outcome, start.classes)[sample.rows], sample.dataset
    if (known < 0).all():
        raise InputError(
            f"None of the diagnoses in {sample.outcome} ({listing(own.classes)}) is one of the "
            f"model's ({listing(start.classes)}). Rename them, or label them in a codebook."
        )
    added = np.unique(own.labels[known < 0])
    labels = np.where(known < 0, len(start.classes) + np.searchsorted(added, own.labels), known)
    return (*start.classes, *(own.classes[index] for index in added)), labels


def _answers(start: Model, cohort: Cohort, sample: Sample) -> tuple[Sheet, set[str], list[str]]:
    """The answers, the columns that match the model's questions, and those out of its range."""
    columns = columns_for(cohort, start.questions)
    if not columns:
        raise InputError(
            f"{cohort.source} has no column for any of the model's questions "
            f"({listing([question.name for question in start.questions])}). Rename the columns, "
            "or map them in a codebook."
        )
    codes, outside = np.full((len(sample.rows), len(start.questions)), UNANSWERED), []
    for position, question in enumerate(start.questions):
        if column := columns.get(question.name):
            if column.name == sample.outcome:
                raise InputError(f"The outcome {column.name} is one of the model's questions.")
            answers = answers_to(question, column)[sample.rows]
            if np.isinf(answers).any():
                row = sample.rows[np.isinf(answers).argmax()]
                raise InputError(
                    f"{cohort.source}, {cohort.place(row)}, column {column.name}: the model does "
                    f"not know the answer {column.answers.words[column.answers.index[row]]!r}. It "
                    f"must be {question.allowed}. Recode the column, or exclude it."
                )
            outside += [column.name] if question.is_invalid(answers).any() else []
            codes[:, position] = np.where(question.is_invalid(answers), UNANSWERED, answers)
    matched, own = {column.name for column in columns.values()}, sample.dataset.sheet
    extra = own.only([name for name in own.position if name not in matched])
    sheet = Sheet((*start.questions, *extra.questions), np.hstack([codes, extra.codes]))
    return sheet, matched, outside


def _cautions(start: Model, dataset: Dataset, outside: list[str]) -> Iterator[str]:
    if added := dataset.classes[len(start.classes) :]:
        yield (
            f"New to the model, and learned from these patients alone: {listing(added)}. If that "
            f"is another name for one of its own ({listing(start.classes)}), rename it and refit."
        )
    if absent := [*compress(dataset.classes, dataset.class_counts == 0)]:
        yield (
            f"No patient here had {listing(absent, 'or')}. The model keeps what it knew of them, "
            "and has not been validated on them. It makes them rarer, unless they are dangerous."
        )
    if blank := [name for name in start.predictor.asks if np.isnan(dataset.sheet[name]).all()]:
        yield (
            f"The table has no answers to {len(blank)} of the model's questions "
            f"({listing(blank)}). The model keeps them, but asks them only as a last resort."
        )
    if outside:
        yield f"Numbers outside the model's range were read as not known, in {listing(outside)}."
    if start.provenance.cohort == "simulated":
        yield "The model that this one started from was fitted to simulated patients."
    if start.provenance.patients:
        yield (
            "If the model that this one started from was fitted to any of these same patients, "
            "every figure here is too optimistic."
        )
