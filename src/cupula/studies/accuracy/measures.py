"""Sensitivity, specificity and what follows from them, for one test and between two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from cupula.evaluate.crossvalidate import cross_validate
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.diagnosis import Guesses, class_rates
from cupula.evaluate.discrimination import Roc, auc
from cupula.evaluate.groups import patients_in
from cupula.evaluate.intervals import effective_patients
from cupula.evaluate.paired import auc_difference, paired_difference
from cupula.evaluate.plans import Seed, event_folds
from cupula.models.odds import Z
from cupula.models.predictor import Predictions
from cupula.records import Estimate, Ints, Mask
from cupula.studies.accuracy.index_test import IndexTest
from cupula.studies.accuracy.results import Accuracy, CutOff, PairedComparison
from cupula.studies.disclosure import is_small, withheld

CELLS = ("true_negative", "false_positive", "false_negative", "true_positive")
MOST_CUT_OFFS = 12
WIDEST_LOG_RATIO = 20


@dataclass(frozen=True)
class AppliedTest:
    """A test with its final cut-off, and its result for each patient."""

    test: IndexTest
    is_chosen: bool
    guesses: Guesses
    """A chosen cut-off is chosen again in each fold, and judged on the patients held out."""


def apply(test: IndexTest, dataset: Dataset, rows: Ints, seed: Seed) -> AppliedTest:
    """`rows` places the dataset's rows in the cohort."""
    if test.cut_off is not None:
        return AppliedTest(test, False, _guesses(test.is_positive(rows)))
    held_out = cross_validate(
        dataset,
        event_folds(dataset.labels, dataset.patients, seed),
        lambda split: test.with_best_cut_off(rows[split.train], dataset.labels[split.train]),
        lambda chosen, x: {"test": Predictions.of_event(chosen.is_positive(rows[x]).astype(float))},
    )
    return AppliedTest(test.with_best_cut_off(rows, dataset.labels), True, held_out.guesses["test"])


def measure(applied: AppliedTest, dataset: Dataset, rows: Ints) -> Accuracy:
    test, labels, patients = applied.test, dataset.labels, dataset.patients
    rates = class_rates(dataset, applied.guesses, 1).intervals
    found, cleared = rates["sensitivity"].estimate, rates["specificity"].estimate
    without, having = (effective_patients(1.0 * (labels == label), patients) for label in (0, 1))
    cells, scores = 2 * labels + test.is_positive(rows), test.scores[rows]
    is_withheld = withheld(patients_in(cells, patients, 4).reshape(2, 2)).any()
    counts = dict(zip(CELLS, np.bincount(cells, minlength=4).tolist(), strict=True))
    cut_offs = tuple(_cut_offs(test, dataset, rows)) if test.is_score else ()
    return Accuracy(
        test=test.column,
        positive=test.rule,
        is_chosen=applied.is_chosen,
        sensitivity=rates["sensitivity"],
        specificity=rates["specificity"],
        ppv=rates.get("ppv"),
        npv=rates.get("npv"),
        positive_likelihood_ratio=ratio_of_shares(found, having, 1 - cleared, without),
        negative_likelihood_ratio=ratio_of_shares(1 - found, having, cleared, without),
        counts=None if is_withheld else counts,
        auc=auc(scores[None], labels, patients) if test.is_score else None,
        roc=_roc(cut_offs) if test.is_score else None,
        cut_offs=cut_offs,
    )


def compare(
    first: AppliedTest, second: AppliedTest, dataset: Dataset, rows: Ints
) -> PairedComparison:
    specificity, sensitivity = (
        paired_difference(dataset.take(some), first.guesses.take(some), second.guesses.take(some))
        for some in (np.flatnonzero(dataset.labels == label) for label in (0, 1))
    )
    areas = None
    if first.test.is_score and second.test.is_score:
        scores = first.test.scores[rows], second.test.scores[rows]
        areas = auc_difference(*scores, dataset.labels, dataset.patients)
    return PairedComparison(measure(second, dataset, rows), sensitivity, specificity, areas)


def ratio_of_shares(first: float, among: float, second: float, of: float) -> Estimate | None:
    """With Koopman's score interval, which needs no correction when a share is 0."""
    if first == second == 0:
        return None

    def beyond(log_ratio: float, z: float) -> float:
        ratio = math.exp(log_ratio)
        # The likeliest pair of shares in this ratio is the lower root of a quadratic.
        a, c = (among + of) * ratio, first * among + second * of
        b = ratio * (among + second * of) + first * among + of
        lower = 2 * c / (b + math.sqrt(max(b * b - 4 * a * c, 0)))
        upper = ratio * lower
        variance = upper * (1 - upper) / among + ratio**2 * lower * (1 - lower) / of
        return (first - ratio * second) / math.sqrt(max(variance, 1e-300)) - z

    def limit(z: float) -> float:
        return math.exp(brentq(beyond, -WIDEST_LOG_RATIO, WIDEST_LOG_RATIO, args=(z,)))

    estimate, high = (first / second, limit(-Z)) if second else (math.inf, math.inf)
    return Estimate(estimate, limit(Z) if first else 0.0, high)


def _guesses(calls: Mask) -> Guesses:
    labels = np.atleast_2d(calls).astype(np.intp)
    return Guesses(labels, np.eye(2)[labels])


def _roc(cut_offs: tuple[CutOff, ...]) -> Roc:
    """Through the cut-offs that are shown, since any other point could differ by a few patients."""
    points = [(1 - x.specificity.estimate, x.sensitivity.estimate) for x in cut_offs]
    return Roc(*zip((0.0, 0.0), *sorted(points), (1.0, 1.0), strict=True))


def _cut_offs(test: IndexTest, dataset: Dataset, rows: Ints) -> Iterator[CutOff]:
    """The cut-offs to show. No count of an outcome is small between two, or beyond the last."""
    sign = "≥" if test.direction > 0 else "≤"
    inclusive = IndexTest(test.column, test.values, sign, levels=test.levels)
    candidates = inclusive.candidates(rows)
    if len(candidates) > MOST_CUT_OFFS:
        places = np.linspace(0, 1, MOST_CUT_OFFS + 2)[1:-1]
        spread = np.quantile(test.values[rows], places)
        nearest = abs(candidates - np.append(spread, test.cut_off or 0)[:, None]).argmin(axis=1)
        candidates = candidates[np.unique(nearest)]

    def positives(calls: Mask) -> Ints:
        return patients_in(dataset.labels[calls], dataset.patients[calls], 2)

    everyone = dataset.patients_by_class
    shown = [0 * everyone, everyone, positives(test.is_positive(rows))]
    for cut_off in candidates.tolist():
        calls = inclusive.at(cut_off).is_positive(rows)
        gaps = abs(np.array(shown) - positives(calls))
        if gaps[:2].any(axis=1).all() and not is_small(gaps).any():
            shown.append(positives(calls))
            rates = class_rates(dataset, _guesses(calls), 1).intervals
            yield CutOff(inclusive.at(cut_off).rule, rates["sensitivity"], rates["specificity"])
