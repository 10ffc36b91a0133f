"""The patients of a study of diagnoses, drawn from a cohort."""

from dataclasses import replace
from itertools import compress

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import Dataset, Flow, Sample
from cupula.forms.questions import Sheet
from cupula.records import Ints
from cupula.studies.outcome import outcome_classes
from cupula.studies.predictors import (
    FEWEST_PATIENTS,
    SMALL_CLASS,
    choose_predictors,
    leak_cautions,
    predictor_cautions,
    sheet_of,
)


def draw_sample(cohort: Cohort, outcome: str) -> Sample:
    """The patients with a diagnosis, and their answers to every column that may predict it."""
    sample, predictors = without_answers(cohort, outcome)
    return replace(sample, dataset=replace(sample.dataset, sheet=sheet_of(predictors, sample.rows)))


def without_answers(cohort: Cohort, outcome: str) -> tuple[Sample, list[Column]]:
    """The sample with no answers yet, and its predictors. `check` needs no more than this."""
    target = cohort.named(outcome)
    classes, labels = outcome_classes(cohort, outcome)
    rows = np.flatnonzero(labels >= 0)
    dataset = dataset_of(cohort, rows, Sheet((), np.empty((len(rows), 0))), labels[rows], classes)
    others = [column for column in cohort.columns if column is not target]
    if cohort.problems:  # first, so that one round of edits is enough
        cohort.require_readable(others)
    _require_study(target.name, dataset)
    predictors, unused = choose_predictors(cohort, target, others, rows, any_event=True)
    cautions = [
        *cohort.study_cautions(),
        *predictor_cautions(cohort, target),
        *leak_cautions(predictors, target.name, rows, dataset.labels),
    ]
    if small := [*compress(classes, dataset.patients_by_class < SMALL_CLASS)]:
        cautions.append(
            f"Classes with fewer than {SMALL_CLASS} patients are too small to learn or to judge "
            f"reliably: {listing(small)}."
        )
    if cohort.centre is target:
        dataset = replace(dataset, centres=None, centre_names=())
    flow = Flow(cohort.rows).without(cohort.rows - len(rows), f"no {target.name} recorded")
    categories = tuple((c.name, c.entry.category) for c in predictors if c.entry.category)
    sample = Sample(
        dataset, target.name, flow, rows, tuple(cautions), unused, categories, cohort.simulated
    )
    return sample, predictors


def dataset_of(
    cohort: Cohort, rows: Ints, sheet: Sheet, labels: Ints, classes: tuple[str, ...]
) -> Dataset:
    """Some rows of a cohort, given their answers and outcomes, with their patients and centres."""
    patients = np.unique(cohort.patients[rows], return_inverse=True)[1]
    centres = None if cohort.centres is None else cohort.centres[rows]
    return Dataset(sheet, labels, classes, patients, centres, cohort.centre_names)


def _require_study(outcome: str, dataset: Dataset) -> None:
    classes, sizes, count = dataset.classes, dataset.class_counts, dataset.patient_count
    if len(classes) < 2:
        held = f"only one class, {classes[0]!r}" if classes else "no values"
        raise InputError(f"The outcome {outcome} has {held}. A study needs at least two classes.")
    if count < FEWEST_PATIENTS:
        raise InputError(
            f"Only {count} patients have a value for {outcome}: too few. A study needs at least "
            f"{FEWEST_PATIENTS}, and many more to be of use."
        )
    if (sizes >= 2).sum() < 2 or (len(classes) > 10 and len(dataset) < 3 * len(classes)):
        raise InputError(
            f"The outcome {outcome} has {len(classes)} different values among {len(dataset)} "
            "patients: too few patients share one. Name a column of diagnoses, not a measurement, "
            "or merge rare diagnoses."
        )
