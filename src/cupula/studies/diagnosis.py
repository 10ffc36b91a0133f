"""What the diagnosis studies share: cross-validation, the saved model, and common results."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from cupula.cohort.cohort import Cohort
from cupula.errors import FitError, InputError, listing
from cupula.evaluate.crossvalidate import cross_validate, leave_out_centres
from cupula.evaluate.dataset import Dataset, Sample
from cupula.evaluate.diagnosis import CentreAccuracy, DiagnosisValidation, Guesses, score_diagnoses
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.intervals import proportion
from cupula.evaluate.plans import Seed, Split, fold_numbers, repeats_for, stratified_folds
from cupula.forms.questions import Sheet
from cupula.models.model import AnyPredictor, Model, Provenance, Validation
from cupula.models.predictor import Predictions, Predictor
from cupula.records import Ints, Mask
from cupula.studies.describe import Characteristic, describe, means, outcome_groups
from cupula.studies.disclosure import is_small, without_lone_diagnoses
from cupula.studies.patient_level import held_out_predictions
from cupula.studies.predictors import near_perfect_cautions
from cupula.studies.results import (
    SOFTWARE,
    PatientFile,
    Results,
    Settings,
    common_fields,
    with_learned_range,
)
from cupula.studies.sample import draw_sample
from cupula.studies.wording import CENTRES_LEFT_OUT, UNPROVEN, counted, in_words

FOLDS_STREAM, CENTRES_STREAM, FINAL_STREAM, OTHER_STREAM = range(4)
REPEATS_UP_TO = {250: 10, 600: 5, 2_000: 3}
LARGE, FOLDS_IF_LARGE = 5_000, 5
USUAL_COLUMNS = 100  # a wider table counts as a longer one

Learners = Callable[[Dataset, Seed], Mapping[str, Predictor]]
"""Fits predictors, by name, to training rows. It holds every step that looks at the data."""
Observer = Callable[[str, Any, Dataset], Any]
"""Returns what to keep from a fold, given a predictor's name, the predictor and the test rows."""


class DiagnosisResults(Results, frozen=True, kw_only=True):
    classes: dict[str, int]
    """Each diagnosis, with its number of patients."""
    validation: DiagnosisValidation
    wording: dict[str, str]
    """The text of each candidate question, by name."""
    unused: dict[str, str]
    """Each column that was not a candidate, with the reason."""
    characteristics: tuple[Characteristic, ...]


@dataclass(frozen=True)
class Validated:
    validation: DiagnosisValidation
    guesses: Guesses
    observed: list[Any]
    """What the observer kept, from each fold that could be fitted."""


@dataclass(frozen=True)
class _Fold:
    train: Sheet
    test: Dataset
    predictors: Mapping[str, Predictor]

    def predict(self, rows: Ints) -> dict[str, Predictions]:
        """Each declines as its saved model would, and all decline a patient with no answers."""
        sheet, predictions = self.test.sheet, {}
        unanswered = np.isnan(sheet.codes).all(axis=1)
        unseen = {
            name: ~np.isnan(sheet[name]) & ~np.isin(sheet[name], self.train[name])
            for name in sheet.position
            if sheet.question(name).type == "unordered"
        }
        for model, predictor in self.predictors.items():
            predictions[model] = predictor.predict(sheet, self.test.classes)
            new = (unseen[name] for name in predictor.asks if name in unseen)
            predictions[model].decline(np.any([unanswered, *new], axis=0), "")
        return predictions


def _clip_to_learned_range(test: Sheet, train: Sheet) -> None:
    """Clip the test numbers to the range learned from `train`, as a saved model would."""
    lowest, highest = np.fmin.reduce(train.codes), np.fmax.reduce(train.codes)
    for column in np.flatnonzero(((test.codes < lowest) | (test.codes > highest)).any(axis=0)):
        if edges := with_learned_range(train.questions[column], train.codes[:, column]).learned:
            test.codes[:, column] = test.codes[:, column].clip(*edges)


def questions_used(name: str, predictor: Predictor, test: Dataset) -> tuple[str, ...]:
    return predictor.asks


@dataclass(frozen=True)
class DiagnosisStudy:
    sample: Sample
    settings: Settings
    folds: int = 10
    most_repeats: int = 10

    def __post_init__(self) -> None:
        self.settings.origin(self.sample.simulated)
        if np.count_nonzero(self.training.class_counts) < 2:
            raise InputError(
                f"{self.sample.outcome} needs two diagnoses with {FEWEST} or more patients each, "
                "since a model of fewer would describe them one by one. Add patients, or merge "
                "rare diagnoses."
            )

    @property
    def dataset(self) -> Dataset:
        return self.sample.dataset

    @cached_property
    def too_few(self) -> Mask:
        """For each diagnosis: whether it has so few patients that a model would reveal them."""
        return is_small(self.dataset.patients_by_class)

    @cached_property
    def training(self) -> Dataset:
        """The rows that the saved model learns from."""
        return self.dataset.take(~self.too_few[self.dataset.labels])

    @property
    def final_seed(self) -> Seed:
        return self.settings.stream(FINAL_STREAM)

    @property
    def size(self) -> float:
        """The number of patients, scaled up for a wide table."""
        width = max(1, len(self.dataset.sheet.questions) / USUAL_COLUMNS)
        return self.dataset.patient_count * width

    @property
    def repeats(self) -> int:
        return min(repeats_for(self.size, REPEATS_UP_TO), self.most_repeats)

    @cached_property
    def plan(self) -> list[Split]:
        seed = self.settings.stream(FOLDS_STREAM)
        labels, patients = self.dataset.labels, self.dataset.patients
        folds = min(self.folds, FOLDS_IF_LARGE) if self.size > LARGE else self.folds
        return stratified_folds(labels, patients, seed, folds, self.repeats)

    def validate(self, learn: Learners, observe: Observer = questions_used) -> dict[str, Validated]:
        """Repeat the whole of `learn` in every fold, and without each centre if there are any."""
        dataset, progress = self.dataset, self.settings.progress

        def fit(split: Split) -> _Fold:
            train = dataset.take(split.train[~self.too_few[dataset.labels[split.train]]])
            if np.count_nonzero(train.class_counts) < 2:
                raise FitError("There is only one diagnosis to learn from.")
            test = dataset.take(split.test)
            _clip_to_learned_range(test.sheet, train.sheet)
            return _Fold(train.sheet, test, learn(train, split.seed))

        def observe_each(fold: _Fold, rows: Ints) -> dict[str, Any]:
            return {name: observe(name, each, fold.test) for name, each in fold.predictors.items()}

        held_out = cross_validate(
            dataset, self.plan, fit, _Fold.predict, observe=observe_each, progress=progress
        )
        seed = self.settings.stream(CENTRES_STREAM)
        centres = list(leave_out_centres(dataset, seed, fit, _Fold.predict, progress))
        validated = {}
        for name, guesses in held_out.guesses.items():
            validation = replace(
                score_diagnoses(dataset, guesses, held_out.folds),
                resamples=len(self.plan),
                failed_resamples=held_out.failed,
                by_centre=tuple(
                    CentreAccuracy(
                        centre, own.patient_count, proportion(at[name].hits(own), own.patients)
                    )
                    for centre, own, at in centres
                ),
            )
            observed = [fold[name] for fold in held_out.observed]
            validated[name] = Validated(validation, guesses, observed)
        return validated

    def patient_files(
        self, cohort: Cohort, validated: Mapping[str, Validated]
    ) -> dict[str, PatientFile]:
        guesses = {name: each.guesses for name, each in validated.items()}
        folds = fold_numbers(self.plan, len(self.dataset))
        return held_out_predictions(cohort, self.sample, guesses, folds)

    def model(self, results: DiagnosisResults, title: str, predictor: AnyPredictor) -> Model:
        """The model to save. `title` is its kind, such as "Decision tree"."""
        validation, used = results.validation, self.training.sheet.only(predictor.asks)
        who = counted(results.patients, "patient", results.cohort)
        source = f"Fitted by “cupula fit {results.study}” with seed {results.seed}."
        averages = means(used, self.training.labels, self.training.patients)
        return Model(
            task="diagnosis",
            name=results.study,
            title=f"{title} for {results.outcome}",
            intended_use=f"Suggests {results.outcome} for patients like those it was fitted to, "
            "once dangerous causes have been excluded. It knows only its own diagnoses, and needs "
            "external validation before use elsewhere.",
            provenance=Provenance(
                source, results.cohort, results.patients, results.classes, averages, SOFTWARE
            ),
            validation=Validation(
                summary=f"Right for {in_words(validation.accuracy)} of {who} in cross-validation, "
                f"against {validation.baseline_accuracy:.0%} for always guessing the commonest "
                "diagnosis. Not validated externally.",
                figures={
                    "accuracy": validation.accuracy,
                    "balanced_accuracy": validation.balanced_accuracy,
                    **({"skill": validation.skill} if validation.skill else {}),
                },
                calibrated=validation.calibration.held if validation.calibration else None,
                cautions=(UNPROVEN,) if validation.verdict == "no evidence" else (),
            ),
            classes=self.dataset.classes,
            questions=tuple(with_learned_range(q, used[q.name]) for q in used.questions),
            predictor=predictor,
        )

    def common_results(
        self,
        validation: DiagnosisValidation,
        methods: Mapping[str, str],
        cautions: Iterable[str] = (),
    ) -> dict[str, Any]:
        """The fields of DiagnosisResults, except `study` and `conclusion`."""
        dataset = self.dataset
        return {
            **common_fields(self.sample, self.settings),
            "cautions": (*self.sample.cautions, *self._cautions(validation), *cautions),
            "methods": {**self._methods(), **methods},
            "validation": validation,
            "wording": {question.name: question.text for question in dataset.sheet.questions},
            "unused": dict(self.sample.unused),
            "characteristics": describe(dataset.sheet, *outcome_groups(dataset), dataset.patients),
        }

    def _cautions(self, validation: DiagnosisValidation) -> Iterable[str]:
        if self.too_few.any():
            names = [self.dataset.classes[index] for index in np.flatnonzero(self.too_few)]
            yield (
                f"A diagnosis with fewer than {FEWEST} patients is tested on but not learned from, "
                f"since the model would give their answers away: {listing(names)}."
            )
        if validation.failed_resamples:
            yield (
                f"{validation.failed_resamples} of {validation.resamples} folds could not be "
                "fitted. Their patients count as errors."
            )
        centres = self.dataset.centres
        if centres is not None and len(validation.by_centre) < len(np.unique(centres)):
            yield "Not every centre could be left out alone: it, or the others, held too few."
        if by_centre := validation.by_centre:
            # The folds mix the centres, so their accuracy also rewards recognising the centre.
            right = sum(centre.patients * centre.accuracy.estimate for centre in by_centre)
            away = right / sum(centre.patients for centre in by_centre)
            if away < validation.accuracy.low:
                yield (
                    f"At a centre that it had not seen, the model was right for only {away:.0%}, "
                    f"against {validation.accuracy.estimate:.0%} with the centres mixed. Expect "
                    "the lower figure at a new centre."
                )
        yield from near_perfect_cautions(self.dataset, validation.balanced_accuracy.estimate)

    def _methods(self) -> dict[str, str]:
        folds = len(self.plan) // self.repeats
        repeats = "once" if self.repeats == 1 else f"{self.repeats} times"
        methods = {
            "8a": f"The diagnosis was the column “{self.sample.outcome}”.",
            "9a": f"All {len(self.dataset.sheet.questions):,} usable columns were candidates; "
            "identifiers never are.",
            "12a": f"Performance was estimated by stratified {folds}-fold cross-validation, run "
            f"{repeats}, with each patient's rows kept together and every step that looks at the "
            "data repeated inside each fold.",
            "12e": "Accuracy and balanced accuracy have Wilson 95% CIs for the number of "
            "patients. Skill is the log score above that of giving everyone the cohort's own mix "
            "of diagnoses, as a part of a perfect model's; it decides the verdict. Calibration "
            "was judged for each diagnosis, and holds only if it does for all. "
            "A declined patient counts as an error, and adds no skill.",
        }
        if self.dataset.centres is not None:
            methods["12d"] = CENTRES_LEFT_OUT
        return methods


def diagnosis_sample(cohort: Cohort, outcome: str) -> Sample:
    """A diagnosis study's patients, with only the diagnoses that remain among them."""
    sample = without_lone_diagnoses(draw_sample(cohort, outcome))
    dataset = sample.dataset
    present, labels = np.unique(dataset.labels, return_inverse=True)
    classes = tuple(dataset.classes[label] for label in present)
    dataset = dataclasses.replace(dataset, labels=labels, classes=classes)
    return dataclasses.replace(sample, dataset=dataset)


def how_often_chosen(choices: Sequence[Sequence[str]]) -> dict[str, float]:
    """The share of folds that chose each question, commonest first."""
    tally = Counter(name for chosen in choices for name in chosen)
    return {name: count / len(choices) for name, count in tally.most_common()}
