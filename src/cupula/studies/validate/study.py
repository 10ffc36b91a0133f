"""External validation, step by step."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np
from msgspec.structs import replace

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.evaluate.binary import BinaryValidation
from cupula.evaluate.diagnosis import class_rates
from cupula.evaluate.edges import mostly_beyond
from cupula.models.storage import ModelSource, load_model
from cupula.studies.describe import describe, means, outcome_groups
from cupula.studies.patient_level import held_out_predictions
from cupula.studies.results import (
    Definition,
    Findings,
    PatientFile,
    Settings,
    Window,
    common_fields,
)
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.validate import measures, wording
from cupula.studies.validate.against import comparison
from cupula.studies.validate.cases import Cases, gather
from cupula.studies.validate.overlap import overlaps
from cupula.studies.validate.results import (
    ColumnComparison,
    MainFigures,
    Recalibrated,
    ValidatedModel,
    ValidationResults,
)
from cupula.studies.validate.update import recalibrate, recalibrated_model, validated_model
from cupula.studies.wording import is_useless


def validate(
    model: ModelSource,
    table: TableSource,
    outcome: str | None = None,
    *,
    event: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    gain: str | None = None,
    follow_up: str | None = None,
    window: Window | None = None,
    against: Sequence[str] = (),
    positive: str | None = None,
    **options: Unpack[StudyOptions],
) -> Study[ValidationResults]:
    """Test a model on a cohort that it was not fitted to.

    For a model with two outcomes, the study's `model` is the one to go on with: a recalibrated
    copy if that did better, or else the same model with this validation in its record. A model
    that did no better than guessing is not saved.

    Args:
        model: A model, a model file or a bundled name.
        table: A file or a DataFrame, with a column for each of the model's questions.
        outcome: The column of true diagnoses or outcomes.
        event: The value of `outcome` that a two-outcome model predicts, if its name differs.
        time: The column of times to the event or to censoring, or of the follow-up's day.
        horizon: The time by which the model predicts, if its file does not say.
        gain: For a recovery model, the column of baseline gains, if its name differs.
        follow_up: For a recovery model, instead of `outcome`, the column of follow-up gains.
        window: For an outcome at a fixed time, the days that count. By default the model's.
        against: Columns of scores, chances or test results to compare the model with.
        positive: Where such a column holds words, the one that predicts the event.
        **options: `out`, `seed` and the others that every study takes.
    """
    rivals = (against,) if isinstance(against, str) else tuple(dict.fromkeys(against))
    loaded = load_model(model)
    definition = Definition(outcome, event, follow_up, None, time, horizon, window)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[ValidationResults]:
        cases = gather(loaded, cohort, definition, gain)
        comparisons = tuple(comparison(cases, cohort, name, positive) for name in rivals)
        return _analyse(cases, cohort, settings, comparisons)

    to_read = definition
    if own := loaded.horizon:
        to_read = dataclasses.replace(definition, time=time or own.column, horizon=own.time)
    return run_study(
        table,
        analyse,
        options,
        to_read,
        binary=loaded.predicts_event,
        model=loaded,
        model_source=model,
        predictors=[],
        also=[gain, *rivals],
    )


def _analyse(
    cases: Cases, cohort: Cohort, settings: Settings, comparisons: tuple[ColumnComparison, ...]
) -> Findings[ValidationResults]:
    model, dataset, event = cases.model, cases.dataset, cases.truth.event
    known, diagnoses = len(model.classes), measures.diagnoses(cases)
    outcomes, headline = tuple(measures.outcomes(cases)), MainFigures()
    if diagnoses:
        in_scope = measures.accuracy(cases, ~cases.predictions.declined & (dataset.labels < known))
        headline = MainFigures(diagnoses.accuracy, diagnoses.balanced_accuracy, in_scope)
    if chances := outcomes[0].chances if event is not None else None:
        headline = replace(
            headline,
            auc=chances.auc,
            brier=chances.brier,
            observed_expected=chances.observed_expected,
            calibration_slope=chances.calibration_slope,
            c_index=chances.c_index,
        )
    common = common_fields(cases.truth.sample, settings)
    baseline, bands = measures.described(cases, cohort), tuple(measures.bands(cases))
    described, (groups, count) = baseline.take(cases.rows), outcome_groups(dataset)
    averages, started_low = means(described, groups, dataset.patients), measures.started_low(cases)
    unit_in_doubt, recalibrated, saved = tuple(mostly_beyond(dataset.sheet)), None, None
    if chances and not unit_in_doubt and (recalibrated := recalibrate(cases, chances, settings)):
        saved = _to_save(started_low or chances, recalibrated[0])
    has_rule = event is not None and model.predictor.has_threshold

    results = ValidationResults(
        **common,
        study="validate",
        model=ValidatedModel(
            model.name,
            model.title,
            model.kind,
            model.intended_use,
            model.validation.summary,
            model.provenance,
        ),
        validation=headline,
        declined=cases.count(cases.predictions.declined),
        declined_reasons=cases.reasons,
        unknown_diagnoses={name: common["classes"][name] for name in dataset.classes[known:]},
        event=None if event is None else model.classes[event],
        diagnoses=diagnoses,
        time_to_event=measures.times(cases),
        lost=measures.lost(cases, baseline, groups),
        outcomes=outcomes,
        bands=bands,
        subgroups=tuple(measures.by_subgroup(cases, cohort)),
        characteristics=describe(described, groups, count, dataset.patients),
        contrasts=tuple(measures.contrasts(cases, described, averages)),
        sample_size=measures.sample_size(cases, chances),
        recalibration=recalibrated[0] if recalibrated else None,
        saved=saved,
        comparisons=comparisons,
        started_low=started_low,
        rule=class_rates(dataset, measures.guesses(cases), 1) if has_rule else None,
        blanks=cases.blanks,
        unit_in_doubt=unit_in_doubt,
        same_cohort=overlaps(model.provenance, dataset, described, averages),
    )
    results = wording.with_text(results, cases)
    updated = None
    if recalibrated and saved == "recalibrated":
        updated = recalibrated_model(cases, *recalibrated, bands, results.cohort, averages)
    elif chances and saved:
        updated = model if results.same_cohort else validated_model(model, chances, results.cohort)

    def patient_files() -> dict[str, PatientFile]:
        guesses, folds = {model.name: measures.guesses(cases)}, np.zeros((1, len(dataset)), int)
        return held_out_predictions(cohort, cases.truth.sample, guesses, folds)

    return Findings(results, updated, patient_files)


def _to_save(
    original: BinaryValidation, new: Recalibrated
) -> Literal["recalibrated", "original"] | None:
    """Recalibrating a model that cannot rank patients only turns it into guessing."""
    if original.verdict != "no evidence" and new.improves and new.validation.skill.estimate > 0:
        return "recalibrated"
    if original.verdict == "no evidence" and is_useless(original):
        return None
    return "original" if original.skill.estimate > 0 else None
