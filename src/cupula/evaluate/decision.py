"""The decision curve: whether acting on a model beats acting on everyone or on no one."""

import numpy as np

from cupula.evaluate.steps import THRESHOLDS, Steps
from cupula.records import Floats, Ints, Record


class DecisionCurve(Record, frozen=True):
    """Net benefit at each threshold. Acting on no one has a net benefit of 0."""

    thresholds: tuple[float, ...]
    model: tuple[float | None, ...]
    everyone: tuple[float, ...]
    standardised: tuple[float | None, ...]
    """The model's net benefit divided by the prevalence, so that 1 is perfect."""
    shown: tuple[float, ...]
    """The thresholds that lie five patients apart. A shared file has None at the others."""


def decision_curve(
    chances: Floats, labels: Ints, weights: Floats | None = None, steps: Steps | None = None
) -> DecisionCurve:
    """A chance equal to the threshold counts as positive. `steps` choose those to show."""
    cuts = np.array(THRESHOLDS)
    weights = np.ones(len(labels)) if weights is None else weights
    order = chances.argsort()
    below = np.searchsorted(chances[order], cuts)
    sums = (np.append(0, (weights * (labels == label))[order].cumsum()) for label in (0, 1))
    false, true = ((each[-1] - each[below]) / weights.sum() for each in sums)
    odds, prevalence = cuts / (1 - cuts), np.average(labels, weights=weights)
    model, everyone = true - false * odds, prevalence - (1 - prevalence) * odds
    curves = (model, everyone, model / prevalence)
    own, of_all, standardised = (tuple(curve.tolist()) for curve in curves)
    shown = tuple(sorted(steps.thresholds)) if steps else THRESHOLDS
    return DecisionCurve(THRESHOLDS, own, of_all, standardised, shown)
