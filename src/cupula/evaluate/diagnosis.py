"""How well predicted diagnoses match the true ones. A declined patient counts as wrong."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cupula.evaluate.binary import log_score_gains, mean_with_interval
from cupula.evaluate.calibration import Calibration, calibration_by_class
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.discrimination import auc
from cupula.evaluate.groups import count_patients
from cupula.evaluate.intervals import effective_patients, proportion, wilson
from cupula.evaluate.survival import censoring_weights
from cupula.models.predictor import DECLINED, as_matrix
from cupula.records import Estimate, Floats, Ints, Mask, Record

Verdict = Literal["better", "labels only", "no evidence"]
"""Against guessing: its probabilities are better, or only its labels are, or neither is shown."""


@dataclass(frozen=True)
class Guesses:
    """Predictions for every row of a dataset, made once per repeat."""

    labels: Ints
    """Repeats by rows."""
    probabilities: Floats
    """Repeats by rows by classes; NaN where the model gave none."""

    def take(self, rows: Ints) -> "Guesses":
        return Guesses(self.labels[:, rows], self.probabilities[:, rows])

    def hits(self, dataset: Dataset) -> Floats:
        """For each row, the share of repeats that got it right."""
        return np.asarray((self.labels == dataset.labels).mean(axis=0))

    def or_guessing(self, dataset: Dataset) -> Floats:
        """The probabilities, with the cohort's own shares wherever the model gave none."""
        shares = dataset.class_counts / len(dataset)
        return np.where(np.isnan(self.probabilities), shares, self.probabilities)

    def gains(self, dataset: Dataset) -> Floats:
        """Each row's contribution to the skill score."""
        guessed = (dataset.class_counts / len(dataset))[dataset.labels]
        given = self.or_guessing(dataset)[:, np.arange(len(dataset)), dataset.labels]
        return log_score_gains(given, guessed)


class Rates(Record, frozen=True):
    """One diagnosis against all the others. None where nobody is in the denominator."""

    diagnosis: str
    patients: int
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    intervals: dict[str, Estimate]
    """The same four rates by name, with confidence intervals."""


class CentreAccuracy(Record, frozen=True):
    centre: str
    patients: int
    accuracy: Estimate


class DiagnosisValidation(Record, frozen=True):
    accuracy: Estimate
    balanced_accuracy: Estimate
    """The mean of the diagnoses' sensitivities."""
    skill: Estimate | None
    """The part of the uncertainty that its probabilities remove: 0 is guessing, and 1 perfect."""
    auc: Estimate | None
    """Only with two diagnoses."""
    top_three_accuracy: Estimate | None
    """Only with more than three diagnoses."""
    commonest: str
    baseline_accuracy: float
    """The accuracy of always guessing the commonest diagnosis."""
    baseline_balanced_accuracy: float
    declined: float
    brier: float | None
    """From 0 to 1, so that with two diagnoses it is the usual score of one event."""
    calibration: Calibration | None
    confusion: tuple[tuple[float, ...], ...]
    """A row per true diagnosis and a column per predicted one, averaged over the repeats."""
    rates: tuple[Rates, ...]
    resamples: int = 0
    failed_resamples: int = 0
    by_centre: tuple[CentreAccuracy, ...] = ()
    """Each centre's accuracy, from a model that never saw that centre."""

    @property
    def verdict(self) -> Verdict:
        if self.skill and self.skill.low > 0:
            return "better"
        accuracy, balanced = self.accuracy, self.balanced_accuracy
        if self.resamples:  # folds share their training rows, which about doubles the variance
            low = accuracy.estimate - 2**0.5 * (accuracy.estimate - accuracy.low)
            return "labels only" if low > self.baseline_accuracy else "no evidence"
        if accuracy.low > self.baseline_accuracy or balanced.low > self.baseline_balanced_accuracy:
            return "labels only"
        return "no evidence"


def score_diagnoses(
    dataset: Dataset, guesses: Guesses, folds: Ints | None = None
) -> DiagnosisValidation:
    """Skill and the Brier score cover every patient: one with none gets the class frequencies."""
    counts, hits = dataset.class_counts, guesses.hits(dataset)
    answered = guesses.labels != DECLINED
    truth = np.broadcast_to(dataset.labels, answered.shape)
    confusion = np.zeros((len(counts), len(counts)))
    np.add.at(confusion, (truth[answered], guesses.labels[answered]), 1)
    confusion *= (dataset.patients_by_class / np.maximum(counts, 1))[:, None] / len(answered)

    scored = answered & ~np.isnan(guesses.probabilities[..., 0])
    skill = area = top_three = brier = reliability = None
    if scored.any():
        skill = mean_with_interval(guesses.gains(dataset), dataset.patients)
        for_all = guesses.or_guessing(dataset)
        brier = float(((for_all - np.eye(len(counts))[dataset.labels]) ** 2).sum(axis=2).mean() / 2)
        probabilities = guesses.probabilities[scored]
        labels, true = guesses.labels[scored], truth[scored]
        patients = np.broadcast_to(dataset.patients, scored.shape)[scored]
        reliability = calibration_by_class(probabilities, labels, true, patients, dataset.classes)
        if len(counts) == 2:
            area = auc(for_all[..., 1], dataset.labels, dataset.patients, folds)
        if len(counts) > 3:
            listed = np.zeros(scored.shape)
            listed[scored] = _in_top_three(probabilities, labels, true)
            top_three = proportion(listed.mean(axis=0), dataset.patients)

    return DiagnosisValidation(
        accuracy=proportion(hits, dataset.patients),
        balanced_accuracy=proportion(hits, dataset.patients, 1 / counts[dataset.labels]),
        skill=skill,
        auc=area,
        top_three_accuracy=top_three,
        commonest=dataset.classes[counts.argmax()],
        baseline_accuracy=float(counts.max() / counts.sum()),
        baseline_balanced_accuracy=1 / int(np.count_nonzero(counts)),
        declined=float(1 - answered.mean()),
        brier=brier,
        calibration=reliability,
        confusion=as_matrix(confusion),
        rates=tuple(class_rates(dataset, guesses, label) for label in range(len(counts))),
    )


def class_rates(dataset: Dataset, guesses: Guesses, label: int) -> Rates:
    """A declined patient is neither positive nor negative, and so is never a true negative."""
    ill = dataset.labels == label
    called = (guesses.labels == label).mean(axis=0)
    cleared = ((guesses.labels != label) & (guesses.labels != DECLINED)).mean(axis=0)
    parts: dict[str, tuple[Floats | Mask, Floats | Mask]] = {  # what is right, and among whom
        "sensitivity": (called, ill),
        "specificity": (cleared, ~ill),
        "ppv": (ill, called),
        "npv": (~ill, cleared),
    }
    intervals, weights = {}, censoring_weights(dataset.follow_up, len(dataset))
    for name, (right, counted) in parts.items():
        if (among := counted * weights).any():
            # A row that is positive in only some repeats counts as part of a patient.
            size = min(effective_patients(among, dataset.patients), float(among.sum()))
            intervals[name] = wilson(float(np.average(right, weights=among)), size)
    sensitivity, specificity, ppv, npv = (
        intervals[name].estimate if name in intervals else None for name in parts
    )
    patients = count_patients(dataset.patients[ill])
    return Rates(dataset.classes[label], patients, sensitivity, specificity, ppv, npv, intervals)


def _in_top_three(probabilities: Floats, labels: Ints, truth: Ints) -> Floats:
    """The label comes first, whatever its probability. A tie for the last place is shared."""
    rows, ranked = np.arange(len(labels)), probabilities.copy()
    ranked[rows, labels] = np.inf
    own = ranked[rows, truth][:, None]
    above, level = (ranked > own).sum(axis=1), (ranked == own).sum(axis=1)
    return np.asarray(np.clip((3 - above) / level, 0, 1) * (own[:, 0] > 0))
