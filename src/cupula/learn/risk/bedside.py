"""From a regression to a rule for the bedside: a threshold, and a score in whole points."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST, first_rows
from cupula.evaluate.newton import regress
from cupula.evaluate.survival import regression_weights
from cupula.learn.risk.fit import Design, Fit, Recipe
from cupula.learn.risk.terms import round_quantiles, roundest
from cupula.models.points import Item, Points
from cupula.models.regression import Choice, Regression, Term
from cupula.records import Floats

MOST_POINTS = 6
"""The points of the answer with the largest effect."""
CUT_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Learned:
    design: Design
    fit: Fit
    regression: Regression
    points: Points

    @classmethod
    def of(cls, train: Dataset, recipe: Recipe, sensitivity: float | None) -> Self:
        """Every step that depends on the data, so that a resample can repeat them all."""
        design = Design(train, recipe)
        fit = design.fit()
        regression = design.predictor(fit)
        points = points_of(regression, train, design.row_weight)
        if sensitivity is not None:
            # The model has seen these events, and so rates them higher than it would new ones.
            chance = lowest_to_catch(design.left_out_chances(fit), train, sensitivity)
            regression = replace(regression, threshold=_rounded_down(chance))
            total = lowest_to_catch(points.totals(train.sheet).astype(float), train, sensitivity)
            points = replace(points, threshold=int(total))
        return cls(design, fit, regression, points)


def events_to_promise(sensitivity: float) -> int:
    """The fewest events with which a threshold can be expected to reach this sensitivity."""
    return math.ceil(sensitivity / (1 - sensitivity) - 1e-9)


def lowest_to_catch(scores: Floats, train: Dataset, sensitivity: float) -> float:
    """The conformal quantile: a new event scores this much or more with that probability."""
    once = first_rows(train.labels, train.patients)
    events = np.sort(scores[once[train.labels[once] == 1]])
    missed = math.floor((1 - sensitivity) * (len(events) + 1) + 1e-9)
    return float(events[max(missed - 1, 0)])


def points_of(regression: Regression, train: Dataset, row_weight: float) -> Points:
    """Sullivan's method: each answer's effect in whole units, then a new line on the total."""
    answers = [train.sheet[term.question] for term in regression.terms]
    answers = [codes[~np.isnan(codes)] for codes in answers]
    bands = [_bands(*pair) for pair in zip(regression.terms, answers, strict=True)]
    unit = max(float(np.ptp(effects)) for _, effects in bands) / MOST_POINTS or 1
    items = []
    for term, codes, (cuts, effects) in zip(regression.terms, answers, bands, strict=True):
        points = ((effects - effects.min()) / unit).round().astype(int)
        if len(cuts):
            steps = np.flatnonzero(np.diff(points))
            cuts, points = cuts[steps], points[[0, *(steps + 1)]]
        if points.any():
            item = Item(term.question, tuple(points.tolist()), 0, tuple(cuts.tolist()))
            items.append(replace(item, blank=round(float(item.score(codes).mean()))))
    if not items:  # no answer made any difference, and the score says as much
        cuts, effects = bands[0]
        items.append(Item(regression.asks[0], (0,) * len(effects), 0, tuple(cuts.tolist())))
    score = Points(tuple(items), 0, 0)
    # The slope is shrunk towards the regression's own, so that refitting does not undo its penalty.
    totals = score.totals(train.sheet).astype(float)
    (intercept, extra), _ = regress(
        np.column_stack([np.ones(len(train)), totals]),
        train.labels,
        row_weight * regression_weights(train.follow_up, len(train)),
        penalties=np.array([0, (4 / unit) ** 2]),
        offset=unit * totals,
        start=np.array([-unit * totals.mean(), 0]),
    )
    return replace(score, intercept=float(intercept), slope=float(unit + extra))


def _bands(term: Term, codes: Floats) -> tuple[Floats, Floats]:
    """Where a number is cut, and the log odds of each band or answer."""
    if isinstance(term, Choice):
        columns = term.columns(np.arange(len(term.groups), dtype=float))
        return np.empty(0), np.where(np.isnan(columns), term.means, columns) @ term.coefficients
    ordered, below = np.sort(codes), 0
    cuts: list[float] = []
    values = np.unique(ordered)
    few = len(values) <= len(CUT_SHARES) + 1
    wanted = values[1:].tolist() if few else round_quantiles(ordered, CUT_SHARES, 0.5)
    whole = bool((values == values.round()).all())
    for cut in (float(math.ceil(x)) if whole else x for x in wanted):
        reached = int(np.searchsorted(ordered, cut))
        if min(reached - below, len(ordered) - reached) >= FEWEST:
            cuts, below = [*cuts, cut], reached
    if not cuts:  # nearly everyone has one value, so cut between that and the rest
        usual = np.searchsorted(values, ordered[len(ordered) // 2])
        low, high = values[max(usual - 1, 0) :][:2]
        cuts = [roundest((low + high) / 2, (high - low) / 4)]
    band, effects = np.searchsorted(cuts, codes, "right"), term.columns(codes) @ term.coefficients
    return np.array(cuts), np.bincount(band, effects) / np.bincount(band)


def _rounded_down(chance: float) -> float:
    """To two significant figures."""
    digits = 1 - math.floor(math.log10(max(chance, 1e-12)))
    return float(math.floor(chance * 10**digits) / 10**digits)
