"""The recovery study, step by step."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.errors import InputError
from cupula.evaluate.plans import bootstrap_size
from cupula.learn.bands import CANDIDATES, A, B, BandLearner
from cupula.models.probit import IntervalRow, Probit
from cupula.studies.event.outcome import read_event
from cupula.studies.event.study import (
    BOOTSTRAP_STREAM,
    OTHER_STREAM,
    EventStudy,
    cross_validate_event,
)
from cupula.studies.patient_level import patient_table
from cupula.studies.recovery import wording
from cupula.studies.recovery.bootstrap import bootstrap, p_value_of_bands
from cupula.studies.recovery.patients import RecoveryPatients, include
from cupula.studies.recovery.results import RecoveryResults
from cupula.studies.recovery.selection import CHOSEN, CandidateSelector, simplest_of_the_best
from cupula.studies.recovery.summaries import PARAMETERS, Summaries
from cupula.studies.results import Definition, Findings, PatientFile, Settings, Window
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.spec import model_to_save
from cupula.tables.cells import Cells


def fit_recovery(
    table: TableSource,
    gain: str,
    follow_up: str | None = None,
    *,
    outcome: str | None = None,
    event: str | None = None,
    time: str | None = None,
    window: Window | None = None,
    describe: Sequence[str] = (),
    dhi: str | None = None,
    drop_outliers: bool = False,
    resamples: int | None = None,
    save: str | None = None,
    **options: Unpack[StudyOptions],
) -> Study[RecoveryResults]:
    """Fit and validate the chance of recovery, or of any event, from one baseline measurement.

    Args:
        table: A file or a DataFrame, with a row per patient.
        gain: The column of baseline gains, or of any other number.
        follow_up: The column of follow-up gains; 0.70 or more counts as recovered.
        outcome: Instead of `follow_up`, a column of outcomes.
        event: The value of `outcome` to predict. A yes/no column needs none.
        time: The column of each follow-up's day.
        window: The days that count: "42-98" or (42, 98), which is the default for a gain.
        describe: More columns for the table of patients.
        dhi: The column of Dizziness Handicap Inventory totals, if it is not named so.
        drop_outliers: Leave out the outliers, which are otherwise only counted.
        resamples: Of each bootstrap. By default 1,000, or 200 beyond 20,000 patients.
        save: "A", "monotone" or "B". By default cross-validation chooses.
        **options: `out`, `seed` and the others that every study takes.
    """
    asked = Definition(outcome, event, follow_up, time=time, window=window)
    described = [describe] if isinstance(describe, str) else list(describe)
    requested = None if save is None else CANDIDATES.index(model_to_save(save, CANDIDATES))

    def analyse(cohort: Cohort, settings: Settings) -> Findings[RecoveryResults]:
        patients = include(cohort, read_event(cohort, asked), gain, dhi, drop_outliers)
        return _analyse(patients, settings, described, resamples, requested)

    also = [dhi, *described]
    return run_study(table, analyse, options, asked, binary=True, predictors=[gain], also=also)


def _analyse(
    patients: RecoveryPatients,
    settings: Settings,
    described: Sequence[str],
    resamples: int | None,
    requested: int | None,
) -> Findings[RecoveryResults]:
    dataset, progress, name = patients.dataset, settings.progress, patients.question.name
    resamples, background = bootstrap_size(resamples, len(dataset)), patients.background(described)
    values = np.ascontiguousarray(patients.values)
    learner = BandLearner(values, dataset.labels, patients.search_width)
    fitted = learner.fit(learner.counts())
    if not fitted.banded and requested not in (None, A):
        raise InputError(f"{wording.no_bands(name)} Only model A can be saved.")

    selector = CandidateSelector(learner, dataset, requested if fitted.banded else A)
    held_out, by_centre = cross_validate_event(
        dataset, settings, selector.fit, selector.predict, CHOSEN, observe=lambda fold, _: fold[1]
    )
    if (saved := selector.requested) is None:
        chances = map(held_out.chances, CANDIDATES)
        saved = simplest_of_the_best(chances, dataset.labels, dataset.patients)
    seed = settings.stream(BOOTSTRAP_STREAM)
    resampled = bootstrap(learner, dataset.patients, seed, resamples, progress)
    p_value, failed_draws = None, 0
    if fitted.banded:
        seed = settings.stream(OTHER_STREAM)
        p_value, failed_draws = p_value_of_bands(learner, fitted, seed, resamples, progress)

    summaries = Summaries(patients, learner, fitted, held_out, resampled)
    candidates = tuple(summaries.candidates())
    intervals = tuple(IntervalRow.around(x.at, x.chance) for x in candidates[saved].curve)
    predictor = Probit(name, candidates[saved].bands, intervals)
    study = EventStudy(
        patients, settings, held_out, by_centre, CHOSEN, background, summaries.band_of
    )
    common = study.common_results(predictor, PARAMETERS[B] - 1, resamples, resampled.failed)
    results = RecoveryResults(
        **common,
        study="recovery",
        questions=(name,),
        span=summaries.span,
        saved=CANDIDATES[saved],
        requested=requested is not None,
        thresholds=summaries.thresholds,
        window=learner.window,
        threshold_spread=tuple(summaries.threshold_spread()),
        bands_p_value=p_value,
        candidates=candidates,
        maximum_likelihood=summaries.maximum_likelihood(),
        groups=summaries.groups,
        observed=tuple(summaries.observed()),
        outliers_found=len(patients.outliers),
        clusters=summaries.clusters(),
        change=summaries.change(common),
        resamples_without_bands=len(resampled.fits) - len(resampled.thresholds),
        failed_draws=failed_draws,
    )
    results = wording.with_text(results, patients, summaries.band_of, learner.decimals)
    model = study.model(
        results,
        source=f"Model {results.saved} of `cupula fit recovery`",
        name="fitted-recovery",
        title=f"The chance of {results.event}, from {name}",
        task="prognosis",
        questions=(summaries.question,),
        predictor=predictor,
    )
    return Findings(results, model, lambda: study.patient_files() | _patient_files(patients))


def _patient_files(patients: RecoveryPatients) -> dict[str, PatientFile]:
    from cupula.studies.recovery.report import gains_plot

    cohort, name, files = patients.cohort, patients.question.name, {}
    if patients.outliers:
        odd, why = np.array([*patients.outliers]), Cells.of_values([*patients.outliers.values()])
        holds, values = "the outliers, to check against the records.", cohort.numbers(name)[odd]
        files["outliers.csv"] = patient_table(holds, cohort, odd, {"value": values, "reason": why})
    if patients.gains is not None:
        plot = gains_plot(*patients.gains, name, patients.event.column)
        files["baseline-and-follow-up.svg"] = PatientFile("a point for each patient.", plot)
    return files
