"""Adjusting a two-outcome model's chances to a new cohort, and validating that adjustment."""

import math
from dataclasses import replace as with_fields

from msgspec.structs import replace

from cupula.errors import FitError
from cupula.evaluate.binary import BinaryValidation, squared_errors, standard_error
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.intervals import rows_per_patient
from cupula.evaluate.logistic import Line, free_line, shifted_line
from cupula.evaluate.plans import Split
from cupula.evaluate.survival import censoring_weights, regression_weights
from cupula.models.odds import Z
from cupula.models.predictor import Predictions
from cupula.records import Floats, Ints
from cupula.studies.event.study import cross_validate_event
from cupula.studies.results import Settings
from cupula.studies.validate.cases import Cases
from cupula.studies.validate.results import Recalibrated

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
    return with_fields(line, covariance=line.covariance * inflation)
