"""Adjusting a two-outcome model's chances to a new cohort, and validating that adjustment."""

import math
from collections.abc import Sequence
from dataclasses import replace as with_fields

import numpy as np
from msgspec.structs import replace

from cupula.errors import FitError
from cupula.evaluate.binary import chance_interval, rows_per_patient, squared_errors, standard_error
from cupula.evaluate.chances import FOLDS, by_centre, hold_out, repeats_for
from cupula.evaluate.discrimination import auc
from cupula.evaluate.intervals import Z
from cupula.evaluate.logistic import Line, expit, free_line, log_odds, shifted_line
from cupula.evaluate.plans import Split, stratified_folds
from cupula.models.model import CohortOrigin, Model, Provenance, Recalibration, Validation
from cupula.models.probit import Band, IntervalRow, Probit, Span
from cupula.questions import Sheet
from cupula.records import Floats, Ints
from cupula.studies.binary import auc_in_words
from cupula.studies.recovery.grid import curve_grid
from cupula.studies.results import Settings, means, with_valid_range
from cupula.studies.validate.cases import Cases
from cupula.studies.validate.measures import against_the_rest
from cupula.studies.validate.results import BandOutcome, Recalibrated
from cupula.version import VERSION

FOLDS_STREAM, CENTRES_STREAM = range(2)
FEWEST = 5
"""Patients with each outcome, and patients in a band whose figure is to be replaced."""


def recalibrate(cases: Cases, settings: Settings) -> tuple[Recalibrated, Line] | None:
    """None unless the model gave chances of one event to enough patients with each outcome."""
    if cases.truth.event is None:
        return None
    chances, labels, patients = against_the_rest(cases, cases.truth.event, cases.scored)
    if min(len(np.unique(patients[labels == label])) for label in (0, 1)) < FEWEST:
        return None
    dataset = with_fields(cases.dataset.take(cases.scored), labels=labels)

    def fit(split: Split) -> Line:
        return _line(chances[split.train], labels[split.train], patients[split.train])

    def predict(line: Line, rows: Ints) -> Floats:
        return line.recalibration.apply(chances[None, rows])

    seed, repeats = settings.stream(FOLDS_STREAM), repeats_for(len(labels))
    plan = stratified_folds(labels, patients, seed, FOLDS, repeats)
    held_out = hold_out(labels, plan, fit, predict, settings.progress, "Recalibrating")
    gains = squared_errors(chances[None], labels) - squared_errors(held_out.chances[0], labels)
    line = _line(chances, labels, patients)
    # A rising line keeps the patients' order, so the AUC is the original's, which is external.
    validation = replace(held_out.score(0, dataset), auc=auc(chances[None], labels, patients))
    return Recalibrated(
        line.intercept,
        line.slope,
        slope_fitted=bool(line.covariance[1, 1]),
        validation=validation,
        improves=bool(gains.mean() > standard_error(gains, patients)),
        failed_folds=held_out.failed,
        by_centre=by_centre(
            dataset, settings.stream(CENTRES_STREAM), fit, predict, settings.progress
        ),
    ), line


def _line(chances: Floats, labels: Ints, patients: Ints) -> Line:
    """The slope is fitted only if it is clearly positive, so that noise never reverses a model."""
    if labels.all() or not labels.any():
        raise FitError("Recalibration needs patients with each outcome.")
    line, inflation = free_line(chances, labels), rows_per_patient(patients)
    if line is None or line.slope <= Z * math.sqrt(line.covariance[1, 1] * inflation):
        line = shifted_line(chances, labels)
    return with_fields(line, covariance=line.covariance * inflation)


def recalibrated_model(
    cases: Cases,
    found: Recalibrated,
    line: Line,
    bands: Sequence[BandOutcome],
    origin: CohortOrigin,
    described: Sheet,
) -> Model:
    """The model with the line added, and with this cohort's evidence in place of its own."""
    old, validation = cases.model, found.validation
    origin = "simulated" if old.provenance.cohort == "simulated" else origin
    intercept = line.intercept if cases.truth.event == 1 else -line.intercept
    before = old.recalibration or Recalibration(0, 1)
    who = f"{validation.patients:,} {'simulated ' * (origin == 'simulated')}patients"
    figures = {"auc": validation.auc, "brier": validation.brier}
    counts = cases.dataset.take(cases.scored).class_counts.tolist()
    model = replace(
        old,
        name=old.name if old.recalibration else f"{old.name}-recalibrated",
        title=old.title if old.recalibration else f"{old.title} (recalibrated)",
        provenance=Provenance(
            source=f"{old.provenance.source} Recalibrated by `cupula validate` on {who}.",
            cohort=origin,
            patients=validation.patients,
            class_counts=dict(zip(old.classes, counts, strict=False)),
            means=means(described.take(cases.scored)),
            software=f"cupula {VERSION}",
        ),
        validation=Validation(
            summary=f"Recalibrated on {who}, among whom it had {auc_in_words(validation)}. Its "
            "new chances were checked by cross-validation only, not externally.",
            figures={name: figure for name, figure in figures.items() if figure},
            calibrated=validation.calibration.held,
        ),
        recalibration=Recalibration(
            intercept + line.slope * before.intercept, line.slope * before.slope
        ),
    )
    if isinstance(old.predictor, Probit):
        return _with_new_figures(model, old.predictor, cases, line, bands)
    return model


def _with_new_figures(
    model: Model, probit: Probit, cases: Cases, line: Line, observed: Sequence[BandOutcome]
) -> Model:
    """The old intervals and band figures describe the old curve, so each is made afresh."""
    values, question = (
        cases.dataset.sheet[probit.question],
        cases.dataset.sheet.question(probit.question),
    )
    if math.inf in map(abs, question.bounds):
        question = with_valid_range(question, values[cases.scored])
    edges = [edge for edge in (*probit.thresholds, probit.numbers_from) if edge is not None]
    grid = curve_grid(question.bounds, edges)
    before = cases.model.predict(Sheet((question,), grid[:, None]))
    grid, band_of = grid[~before.declined], probit.band_of(grid[~before.declined])
    design = np.column_stack(
        [np.ones(len(grid)), log_odds(before.probabilities[~before.declined, 1])]
    )
    scores = design @ (line.intercept, line.slope)
    half = Z * np.sqrt(((design @ line.covariance) * design).sum(axis=1))
    sizes = np.bincount(probit.band_of(values[cases.scored]), minlength=len(probit.bands))
    points = np.column_stack(
        [expit(scores), sizes[band_of], expit(scores - half), expit(scores + half)]
    )
    rows = (
        IntervalRow.around(at, chance_interval(*p))
        for at, p in zip(grid.tolist(), points.tolist(), strict=True)
    )
    bands = (
        replace(
            band,
            stated=_stated(
                band, expit(scores[band_of == index]), observed[index : index + 1], line
            ),
        )
        for index, band in enumerate(probit.bands)
    )
    return replace(
        model,
        questions=tuple(question if q.name == question.name else q for q in model.questions),
        predictor=replace(probit, bands=tuple(bands), intervals=tuple(rows)),
    )


def _stated(band: Band, curve: Floats, observed: Sequence[BandOutcome], line: Line) -> Span | None:
    """The span of the new curve; else what this cohort showed; else the old figure, adjusted."""
    if band.stated is None:
        return None
    ends = curve if len(curve) else line.recalibration.apply(np.array(band.stated))
    for seen in observed:
        if not len(curve) and seen.observed and seen.patients >= FEWEST:
            ends = np.array([seen.observed.low, seen.observed.high])
    return math.floor(100 * ends.min()) / 100, math.ceil(100 * ends.max()) / 100
