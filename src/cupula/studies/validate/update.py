"""Recalibrating a two-outcome model to a new cohort, and the model that a validation saves."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from msgspec.structs import replace

from cupula.errors import FitError
from cupula.evaluate.binary import BinaryValidation, chance_interval, squared_errors, standard_error
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.intervals import rows_per_patient
from cupula.evaluate.logistic import Line, free_line, shifted_line
from cupula.evaluate.plans import Split
from cupula.evaluate.survival import censoring_weights, regression_weights
from cupula.forms.questions import Question, Sheet
from cupula.learn.bands import FEWEST_IN_BAND
from cupula.models.model import CohortOrigin, Model, Provenance, Recalibration, Validation
from cupula.models.odds import Z
from cupula.models.predictor import Predictions
from cupula.models.probit import Band, IntervalRow, Probit, Span
from cupula.records import Floats, Ints
from cupula.studies.event.study import cross_validate_event
from cupula.studies.grid import curve_grid
from cupula.studies.results import SOFTWARE, Settings, with_learned_range
from cupula.studies.validate.cases import Cases
from cupula.studies.validate.results import BandOutcome, Recalibrated
from cupula.studies.wording import UNPROVEN, counted, discrimination

NEW = "recalibrated"


def recalibrate(
    cases: Cases, original: BinaryValidation, settings: Settings
) -> tuple[Recalibrated, Line] | None:
    """None unless five patients have each outcome, and the model's AUC is at least 0.5."""
    if cases.truth.event is None:
        return None
    chances, dataset = cases.against_the_rest(cases.truth.event, cases.scored)
    labels, patients, area = dataset.labels, dataset.patients, original.auc
    # No rising line can correct a model that ranks patients in reverse.
    if dataset.patients_by_class.min() < FEWEST or area is None or area.estimate < 0.5:
        return None

    def fit(split: Split) -> Line:
        return _line(chances[split.train], dataset.take(split.train))

    def predict(line: Line, rows: Ints) -> dict[str, Predictions]:
        return {NEW: Predictions.of_event(line.recalibration.apply(chances[rows]))}

    held_out, by_centre = cross_validate_event(
        dataset, settings, fit, predict, NEW, stage="Recalibrating"
    )
    gains = squared_errors(chances[None], labels) - squared_errors(held_out.chances(NEW), labels)
    gains *= censoring_weights(dataset.follow_up, len(dataset))
    line = _line(chances, dataset)
    # A rising line keeps the patients' order, so the AUC is the original's, which is external.
    validation = replace(held_out.score_chances(NEW), auc=area, c_index=original.c_index)
    return Recalibrated(
        line.intercept,
        line.slope,
        slope_fitted=bool(line.covariance[1, 1]),
        validation=validation,
        improves=bool(gains.mean() > standard_error(gains, patients)),
        failed_folds=held_out.failed,
        by_centre=by_centre,
    ), line


def _line(chances: Floats, dataset: Dataset) -> Line:
    """The slope is fitted only if it is clearly positive, so that noise never reverses a model."""
    labels, weights = dataset.labels, regression_weights(dataset.follow_up, len(dataset))
    if not 0 < weights @ labels < weights.sum():
        raise FitError("Recalibration needs patients with each outcome.")
    line, inflation = free_line(chances, labels, weights), rows_per_patient(dataset.patients)
    if line is None or line.slope <= Z * math.sqrt(line.covariance[1, 1] * inflation):
        line = shifted_line(chances, labels, weights)
    return Line(line.intercept, line.slope, line.covariance * inflation)


def validated_model(model: Model, found: BinaryValidation, origin: CohortOrigin) -> Model:
    """Add this validation to the model. If calibration failed, it stops showing percentages."""
    who = counted(found.patients, "patient", origin)
    record, verdict = model.validation, found.calibration.verdict
    words = {"holds": "held", "fails": "failed", "inconclusive": "was inconclusive"}[verdict]
    summary = (
        f"{record.summary} It has since been tried in {who} given as new, where it had "
        f"{discrimination(found)} and its calibration {words}."
    )
    calibrated = record.calibrated
    if origin != "simulated" and verdict == "fails":
        calibrated = False
    elif origin == "real" and verdict == "holds":
        calibrated = True
    return replace(model, validation=replace(record, summary=summary, calibrated=calibrated))


def recalibrated_model(
    cases: Cases,
    found: Recalibrated,
    line: Line,
    bands: Sequence[BandOutcome],
    origin: CohortOrigin,
    means: dict[str, float],
) -> Model:
    """The model with the line added, and with this cohort's evidence in place of its own."""
    old, validation = cases.model, found.validation
    origin = "simulated" if old.provenance.cohort == "simulated" else origin
    intercept = line.intercept if cases.truth.event == 1 else -line.intercept
    before = old.recalibration or Recalibration(0, 1)
    who = counted(validation.patients, "patient", origin)
    counts = cases.dataset.take(cases.scored).patients_by_class.tolist()
    class_counts = dict(zip(old.classes, counts, strict=False))
    source = f"{old.provenance.source} Recalibrated by “cupula validate” on {who}."
    model = replace(
        old,
        name=old.name if old.recalibration else f"{old.name}-recalibrated",
        title=old.title if old.recalibration else f"{old.title} (recalibrated)",
        provenance=Provenance(source, origin, validation.patients, class_counts, means, SOFTWARE),
        validation=Validation(
            summary=f"Recalibrated on {who}, among whom it had {discrimination(validation)}. Its "
            "new chances were checked by cross-validation only, not externally.",
            figures=validation.figures,
            calibrated=validation.calibration.held,
            cautions=() if validation.verdict == "better" else (UNPROVEN,),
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
    """The old intervals and band figures describe the old curve, so compute them again."""
    sheet = cases.dataset.sheet.take(cases.scored)
    values, question = sheet[probit.question], sheet.question(probit.question)
    if math.inf in map(abs, question.span):  # intervals can be tabulated only over a range
        question = with_learned_range(question, values)
    grid, old = _old_curve(cases.model, probit, question)
    band_of, (chances, lows, highs) = probit.band_of(grid), line.chances(old).T
    sizes = np.bincount(probit.band_of(values), minlength=len(probit.bands))[band_of]
    rows = (
        IntervalRow.around(at, chance_interval(*point))
        for at, *point in np.column_stack([grid, chances, sizes, lows, highs]).tolist()
    )
    bands = (
        replace(band, stated=_stated(band, chances[band_of == index], seen, line))
        for index, (band, seen) in enumerate(zip_longest(probit.bands, observed))
    )
    return replace(
        model,
        questions=tuple(question if q.name == question.name else q for q in model.questions),
        predictor=replace(probit, bands=tuple(bands), intervals=tuple(rows)),
    )


def _old_curve(model: Model, probit: Probit, question: Question) -> tuple[Floats, Floats]:
    """Values all over the range in which the model gives a number, and its chance at each."""
    edges = [edge for edge in (*probit.thresholds, probit.numbers_from) if edge is not None]
    grid = curve_grid(question.span, edges)
    predictions = model.predict(Sheet((question,), grid[:, None]))
    return grid[~predictions.declined], predictions.probabilities[~predictions.declined, 1]


def _stated(band: Band, curve: Floats, seen: BandOutcome | None, line: Line) -> Span | None:
    """A band's range: from the new curve, or else as observed, or else the old range adjusted."""
    if band.stated is None:
        return None
    if len(curve):
        low, high = curve.min(), curve.max()
    elif seen and seen.observed and seen.patients >= FEWEST_IN_BAND:
        low, high = seen.observed.low, seen.observed.high
    else:
        low, high = line.recalibration.apply(np.array(band.stated))
    return math.floor(100 * low) / 100, math.ceil(100 * high) / 100
