"""What the studies of one event share: cross-validation, common results, and the saved model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from cupula.evaluate.binary import CentreChances, score_dataset
from cupula.evaluate.crossvalidate import HeldOut, cross_validate, leave_out_centres
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST, count_patients
from cupula.evaluate.intervals import mean_interval
from cupula.evaluate.plans import EVENT_FOLDS, Split, event_folds
from cupula.evaluate.sample_size import size_for_auc
from cupula.forms.questions import Sheet
from cupula.models.model import Model, Provenance, Validation
from cupula.models.predictor import Predictions, Predictor
from cupula.records import Ints
from cupula.studies.describe import describe, means
from cupula.studies.disclosure import showable_centres
from cupula.studies.event import wording
from cupula.studies.event.follow_up import attrition
from cupula.studies.event.patients import Patients
from cupula.studies.event.results import EventResults, Resampling
from cupula.studies.patient_level import held_out_predictions
from cupula.studies.results import SOFTWARE, PatientFile, Settings, common_fields

FOLDS_STREAM, CENTRES_STREAM, BOOTSTRAP_STREAM, OTHER_STREAM = range(4)
Fitted = TypeVar("Fitted")


def cross_validate_event(
    dataset: Dataset,
    settings: Settings,
    fit: Callable[[Split], Fitted],
    predict: Callable[[Fitted, Ints], Mapping[str, Predictions]],
    saved: str,
    **options: Any,
) -> tuple[HeldOut, tuple[CentreChances, ...]]:
    """Repeat `fit` in each fold and without each centre. `options` go to `cross_validate`."""
    plan = event_folds(dataset.labels, dataset.patients, settings.stream(FOLDS_STREAM))
    held_out = cross_validate(dataset, plan, fit, predict, progress=settings.progress, **options)
    seed, centres = settings.stream(CENTRES_STREAM), []
    for name, rows, guesses in leave_out_centres(dataset, seed, fit, predict, settings.progress):
        chances = guesses[saved].probabilities[0, :, 1]
        given = ~np.isnan(chances)
        if count_patients(rows.patients[given]) >= FEWEST:
            centres.append(CentreChances(name, score_dataset(chances[given], rows.take(given))))
    return held_out, showable_centres(centres, dataset)


@dataclass(frozen=True)
class EventStudy:
    patients: Patients
    settings: Settings
    held_out: HeldOut
    by_centre: tuple[CentreChances, ...]
    saved: str
    """The name of the saved model in `held_out`."""
    described: Sheet
    """The columns of the table of patients, for every row of the cohort."""
    groups: Ints
    """The group in that table of each row that is analysed."""

    def common_results(
        self, predictor: Predictor, parameters: int, resamples: int, failed: int
    ) -> dict[str, Any]:
        """The fields of EventResults, except `study`, `time_to_event` and the sentences."""
        patients, held_out, dataset = self.patients, self.held_out, self.patients.dataset
        validation, low = held_out.score_chances(self.saved), patients.started_low
        rise = started_low = None
        if patients.gains is not None:
            changes = patients.gains[1] - patients.gains[0]
            rise = mean_interval(changes[~np.isnan(changes)])
        if FEWEST <= low.sum() < len(low):
            started_low = held_out.score_chances(self.saved, low)
        at_baseline = [name for name in self.described.position if name != patients.event.column]
        lost = predictor.predict(patients.predictors.take(patients.lost), dataset.classes)
        chances = held_out.chances(self.saved).mean(axis=0), lost.probabilities[:, 1]
        size = size_for_auc(validation.auc, validation.observed.estimate, parameters)
        described, groups = self.described.take(patients.sample.rows), self.groups
        repeats = held_out.plan[-1].repeat + 1
        return {
            **common_fields(patients.sample, self.settings),
            "event": patients.event.name,
            "validation": validation,
            "cut_off": patients.event.cut_off,
            "rise": rise,
            "started_below": count_patients(dataset.patients[low]),
            "started_low": started_low,
            "lost": attrition(patients, self.described.only(at_baseline), groups, *chances),
            "by_centre": self.by_centre,
            "sample_size": None if dataset.follow_up else size,
            "characteristics": describe(described, groups, groups.max() + 1, dataset.patients),
            "resampling": Resampling(EVENT_FOLDS, repeats, held_out.failed, resamples, failed),
        }

    def model(self, results: EventResults, source: str, **fields: Any) -> Model:
        """`fields` are the Model's `name`, `title`, `task`, `questions`, `predictor` and others."""
        event, dataset, own = self.patients.event, self.patients.dataset, results.headline
        described = self.described.take(self.patients.sample.rows)
        averages = means(described, self.groups, dataset.patients)
        source = f"{source} with seed {results.seed}."
        return Model(
            horizon=event.horizon,
            window=event.window,
            intended_use=wording.intended_use(results, event),
            provenance=Provenance(
                source, results.cohort, results.patients, results.classes, averages, SOFTWARE
            ),
            validation=Validation(
                summary=wording.track_record(results),
                figures=own.figures,
                calibrated=own.calibration.held,
                cautions=tuple(wording.model_cautions(results)),
            ),
            classes=dataset.classes,
            **fields,
        )

    def patient_files(self) -> dict[str, PatientFile]:
        cohort, sample, held_out = self.patients.cohort, self.patients.sample, self.held_out
        return held_out_predictions(cohort, sample, held_out.guesses, held_out.folds)
