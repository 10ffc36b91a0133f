"""The study of diagnostic accuracy, step by step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.errors import InputError
from cupula.evaluate.groups import FEWEST, count_patients, patients_in
from cupula.evaluate.intervals import proportion
from cupula.forms.questions import Question, Sheet
from cupula.records import Ints
from cupula.studies.accuracy import wording
from cupula.studies.accuracy.index_test import IndexTest, read_test
from cupula.studies.accuracy.measures import AppliedTest, apply, compare, measure
from cupula.studies.accuracy.results import Accuracy, AccuracyResults, AssumedRates
from cupula.studies.describe import describe
from cupula.studies.disclosure import is_small
from cupula.studies.event.outcome import Event, event_in
from cupula.studies.event.patients import Patients, select
from cupula.studies.lost import LOST, compare_lost
from cupula.studies.patient_level import patient_table
from cupula.studies.results import Definition, Findings, PatientFile, Settings, common_fields
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.subgroups import AGE, SEX, background

FEWEST_PATIENTS = 10


def accuracy(
    table: TableSource,
    test: str,
    outcome: str,
    event: str | None = None,
    *,
    positive: str | float | None = None,
    against: str | None = None,
    against_positive: str | float | None = None,
    **options: Unpack[StudyOptions],
) -> Study[AccuracyResults]:
    """Measure a test or score against a reference standard.

    Args:
        table: A file or a DataFrame, with a row per patient.
        test: The column of test results or scores.
        outcome: The column of the reference standard.
        event: Its value for the condition. A yes/no column needs none.
        positive: The result that is positive. For a score, a cut-off such as ">=4" or "<0.7";
            or "high" or "low", to choose the cut-off from these patients.
        against: The column of a second test, to compare with in the same patients.
        against_positive: As `positive`, for that test.
        **options: `out`, `seed` and the others that every study takes.
    """
    if against is None and against_positive is not None:
        raise InputError("--against-positive is for a second test. Name it with --against COL.")

    def analyse(cohort: Cohort, settings: Settings) -> Findings[AccuracyResults]:
        tests = [read_test(cohort, test, positive, "--positive")]
        if against is not None:
            tests.append(read_test(cohort, against, against_positive, "--against-positive"))
        return _analyse(_include(cohort, event_in(cohort, outcome, event), tests), tests, settings)

    asked = {test: positive} | ({against: against_positive} if against else {})
    reference = Definition(outcome, event)
    return run_study(table, analyse, options, reference, predictors=[*asked], tests=asked)


def _include(cohort: Cohort, event: Event, tests: Sequence[IndexTest]) -> Patients:
    """Two tests are compared in the patients who have both."""
    if event.column in (test.column for test in tests):
        raise InputError(f"{event.column} cannot be both the test and the reference standard.")
    scores = np.column_stack([test.scores for test in tests])
    scores[np.isnan(scores).any(axis=1)] = np.nan
    sheet = Sheet(tuple(Question(str(at), "number", "") for at in range(len(tests))), scores)
    names = " and ".join(dict.fromkeys(test.column for test in tests))
    patients = select(cohort, event, sheet, needs=f"clear result of {names}")
    patients.require(FEWEST_PATIENTS, FEWEST)
    used = [*map(cohort.named, {event.column: None} | {test.column: None for test in tests})]
    cautions = (*patients.sample.cautions, *cohort.study_cautions(used))
    return replace(patients, sample=replace(patients.sample, cautions=cautions))


def _analyse(
    patients: Patients, tests: Sequence[IndexTest], settings: Settings
) -> Findings[AccuracyResults]:
    cohort, dataset, rows = patients.cohort, patients.dataset, patients.sample.rows
    first, *second = applied = [apply(test, dataset, rows, settings.stream(0)) for test in tests]
    found = measure(first, dataset, rows)
    described = _described(cohort, first.test)
    everyone = np.append(rows, patients.lost)
    groups = np.append(dataset.labels, np.full(len(patients.lost), LOST))
    absent = ~np.isin(cohort.patients, cohort.patients[everyone])
    untested = np.flatnonzero(absent & ~np.isnan(patients.event.happened))
    results = AccuracyResults(
        **common_fields(patients.sample, settings),
        study="accuracy",
        event=_condition(patients),
        prevalence=proportion(dataset.labels.astype(float), dataset.patients),
        sensitivity=found.sensitivity,
        specificity=found.specificity,
        index_test=found,
        comparison=compare(first, second[0], dataset, rows) if second else None,
        characteristics=describe(described.take(rows), dataset.labels, 2, dataset.patients),
        lost=compare_lost(described.take(everyone), groups, cohort.patients[everyone]),
        without_result=count_patients(cohort.patients[untested]),
        worst_case=_worst_case(patients, first.test, found, untested),
        if_verified=_if_verified(patients, first.test, found),
    )
    results = wording.with_text(results, patients.event, tests)
    return Findings(results, None, lambda: _patient_files(patients, applied))


def _condition(patients: Patients) -> str:
    """The condition's name. For a yes/no column, that is the column's name."""
    column, value = patients.cohort.named(patients.event.column), patients.event.classes[1]
    return column.name if column.truth(value) else value


def _described(cohort: Cohort, test: IndexTest) -> Sheet:
    """Age, sex and the test. A result in words is described only as positive or not."""
    others = background(cohort, [names for names in (AGE, SEX) if test.column not in names])
    question, codes = cohort.named(test.column).question, test.values
    assert question
    if question.type != "number" or not test.is_score:
        question = Question(test.column, "yes_no", f"{question.text}: {test.rule}")
        codes = np.where(np.isnan(codes), np.nan, test.is_positive(np.arange(cohort.rows)))
    return Sheet((*others.questions, question), np.column_stack([others.codes, codes]))


def _by_side(sides: Ints, patients: Ints) -> Ints:
    """Count the patients with 0 and with 1. If a count is small, both become an upper bound."""
    counts = patients_in(sides, patients, 2)
    return np.full(2, max(counts.sum(), FEWEST - 1)) if is_small(counts).any() else counts


def _worst_case(
    patients: Patients, test: IndexTest, found: Accuracy, untested: Ints
) -> AssumedRates | None:
    people, lost = patients.cohort.patients, patients.lost
    truths = patients.event.happened[untested].astype(np.intp)
    if_wrong = (~test.is_positive(lost)).astype(np.intp)
    errors = _by_side(truths, people[untested]) + _by_side(if_wrong, people[lost])
    sizes = patients.dataset.patients_by_class
    kept = (sizes / (sizes + errors)).tolist()
    rates = found.sensitivity.estimate * kept[1], found.specificity.estimate * kept[0]
    return AssumedRates(*rates) if errors.any() else None


def _if_verified(patients: Patients, test: IndexTest, found: Accuracy) -> AssumedRates | None:
    calls = test.is_positive(patients.sample.rows)
    unverified = np.bincount(test.is_positive(patients.lost), minlength=2)
    if not unverified.any() or is_small(unverified).any() or calls.all() or not calls.any():
        return None
    negative, positive = (1 + unverified / np.bincount(calls)).tolist()
    sensitivity, specificity = found.sensitivity.estimate, found.specificity.estimate
    return AssumedRates(
        positive * sensitivity / (positive * sensitivity + negative * (1 - sensitivity)),
        negative * specificity / (negative * specificity + positive * (1 - specificity)),
    )


def _patient_files(patients: Patients, applied: Sequence[AppliedTest]) -> dict[str, PatientFile]:
    rows = np.sort(patients.sample.rows)
    columns = {"has_condition": patients.event.happened[rows].astype(int)}
    for name, each in zip(("test_positive", "second_test_positive"), applied, strict=False):
        columns[name] = each.test.is_positive(rows).astype(int)
    holds = "each patient's test result and reference standard, as 1 or 0."
    return {"results.csv": patient_table(holds, patients.cohort, rows, columns)}
