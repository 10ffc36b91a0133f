"""Cox regression with Efron's ties. Compiled here, because a library is too slow to resample."""

import math

import numpy as np
from scipy.special import chdtrc

from cupula.compiled import kernel
from cupula.errors import FitError
from cupula.evaluate.dataset import FollowUp
from cupula.evaluate.intervals import rows_per_patient
from cupula.evaluate.newton import CLOSE, EXACT, NO_ANSWER, information, invert
from cupula.evaluate.survival import exit_order, kaplan_meier, outranked
from cupula.models.odds import cumulative_risk, log_hazard
from cupula.models.regression import Cox
from cupula.records import Floats, Ints

MOST_STEPS = 30

Exits = tuple[Ints, Floats, Ints]
"""The order of the rows from the latest time to the earliest, then each row's time and event."""


class CoxLikelihood:
    """The partial likelihood of one set of times, for any predictors and any resample.

    A design's first column is the intercept, which stands for the baseline hazard at the horizon.
    `counts` say how often each row was drawn, and `row_weight` what one row is worth.
    """

    predictor, chances = Cox, staticmethod(cumulative_risk)
    figure_names = ("c_index", "calibration_slope")

    def __init__(self, follow_up: FollowUp, row_weight: float = 1.0) -> None:
        self.follow_up, self.row_weight = follow_up, row_weight
        self._keys = exit_order(follow_up)
        self._exits = self._keys.argsort()[::-1].copy(), follow_up.times, follow_up.events
        self._once = np.ones(len(self._keys))

    def regress(
        self, design: Floats, counts: Floats, penalties: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        """The coefficients and their covariance, by Newton's method."""
        inputs, coefficients = np.ascontiguousarray(design[:, 1:]), start[1:].copy()
        matrix, centre, total, variance = self._solve(
            inputs, counts, penalties[1:], coefficients, tolerance
        )
        if not total > 0:
            raise FitError(NO_ANSWER if math.isnan(total) else "No event came by the horizon.")
        gradients = np.vstack([-centre, np.eye(len(centre))])  # for the delta method
        covariance = gradients @ matrix @ gradients.T
        covariance[0, 0] += variance / self.row_weight
        return np.append(math.log(total), coefficients), covariance

    def residuals(self, scores: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Each row's martingale residual, and its variance."""
        no_inputs = np.empty((len(scores), 0))
        expected = _risk_sets(no_inputs, scores, self._exits, counts, self._once)[0]
        return self.follow_up.events - expected, expected

    def figures(self, scores: Floats, counts: Floats) -> Floats:
        """`figure_names` in the resample, then in the whole cohort."""
        return _figures(scores, scores.argsort(), self._exits, self._keys, counts)

    def slope(self, scores: Floats) -> tuple[float, float]:
        """The calibration slope of some log hazards, and its variance. NaN if it has none."""
        if np.ptp(scores) < 1e-6:
            return math.nan, math.nan
        slope, inputs = np.ones(1), (scores - scores.mean())[:, None]
        variance, _, total, _ = self._solve(inputs, self._once, np.zeros(1), slope, EXACT)
        return (math.nan, math.nan) if math.isnan(total) else (slope.item(), variance.item())

    def proportional_hazards(
        self, design: Floats, scores: Floats, penalties: Floats, terms: list[Ints]
    ) -> list[float]:
        """For each term's columns, the p value of a hazard ratio that changes with time.

        This is Grambsch and Therneau's score test on Kaplan-Meier time, as in R's cox.zph.
        """
        inputs, events = np.ascontiguousarray(design[:, 1:]), self.follow_up.events
        clock = kaplan_meier(self.follow_up, np.nextafter(self.follow_up.times, -np.inf))[0]
        clock -= clock[events == 1].mean()
        moments, once = [], self._once
        for power in range(3):
            expected, means, _, rows = _risk_sets(inputs, scores, self._exits, once, clock**power)
            gradient = self.row_weight * (events * clock**power - expected) @ inputs
            information = (inputs.T * expected) @ inputs - (means.T * clock[rows] ** power) @ means
            moments.append((gradient, self.row_weight * information))
        (_, constant), (gradient, shared), (_, changing) = moments
        variance = changing - shared @ np.linalg.solve(constant + np.diag(penalties[1:]), shared)
        found = []
        for own in (columns - 1 for columns in terms):
            statistic = gradient[own] @ np.linalg.pinv(variance[np.ix_(own, own)]) @ gradient[own]
            found.append(float(chdtrc(len(own), max(statistic, 0))))
        return found

    def _solve(
        self, inputs: Floats, counts: Floats, penalties: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Floats, float, float]:
        weight, horizon = self.row_weight, self.follow_up.horizon
        return _newton(inputs, self._exits, counts, weight, penalties, start, tolerance, horizon)


def proportional_hazards_of(chances: Floats, follow_up: FollowUp, patients: Ints) -> float | None:
    """Test proportional hazards, with a model's log hazard as the only predictor."""
    scores, once = log_hazard(chances), np.ones(len(chances))
    likelihood = CoxLikelihood(follow_up, 1 / rows_per_patient(patients))
    if math.isnan(slope := likelihood.slope(scores)[0]):
        return None
    design = np.column_stack([once, scores - scores.mean()])
    return likelihood.proportional_hazards(design, slope * scores, np.zeros(2), [np.array([1])])[0]


@kernel
def _figures(scores: Floats, order: Ints, exits: Exits, keys: Ints, counts: Floats) -> Floats:
    latest_first, _, events = exits
    ranks, found = np.zeros(len(scores), np.intp), np.empty((2, 2))
    for place in range(1, len(order)):
        row, before = order[place], order[place - 1]
        ranks[row] = ranks[before] + (scores[row] > scores[before])
    inputs = (scores - scores.mean()).reshape(-1, 1)
    for way, weights in enumerate((counts, np.ones(len(scores)))):
        concordant, pairs = np.dot(outranked(ranks, keys, latest_first, weights), weights * events)
        slope, none = np.ones(1), np.zeros(1)
        fit = _newton(inputs, exits, weights, 1.0, none, slope, CLOSE, 0.0)
        found[way, 0] = concordant / pairs
        found[way, 1] = math.nan if math.isnan(fit[2]) else slope[0]
    return found


@kernel
def _newton(
    inputs: Floats,
    exits: Exits,
    counts: Floats,
    row_weight: float,
    penalties: Floats,
    coefficients: Floats,
    tolerance: float,
    horizon: float,
) -> tuple[Floats, Floats, float, float]:
    """Move `coefficients` to the maximum, in place, and give their covariance.

    The other results describe the baseline cumulative hazard at the horizon: the risk sets' mean
    inputs, its value (NaN if there is no maximum), and the variance of its logarithm.
    """
    latest_first, times, events = exits
    drawn = latest_first[counts[latest_first] > 0]
    drawn_exits, once = (drawn, times, events), np.ones(len(times))
    for _ in range(MOST_STEPS):
        scores = np.dot(inputs, coefficients)
        expected, means, hazards, rows = _risk_sets(inputs, scores, drawn_exits, counts, once)
        variances, residuals = np.zeros(len(times)), np.zeros(len(times))
        for row in drawn:
            variances[row] = row_weight * counts[row] * expected[row]
            residuals[row] = row_weight * counts[row] * events[row] - variances[row]
        matrix = information(inputs, drawn, variances, penalties)
        matrix -= row_weight * np.dot(means.T, means)
        if not (len(means) and invert(matrix)):
            break
        step = np.dot(matrix, np.dot(residuals, inputs) - penalties * coefficients)
        moves = np.dot(inputs, step)
        coefficients += step / max(1.0, math.sqrt(np.dot(moves, moves) / len(moves)))
        if np.abs(moves).max() < tolerance:
            hazards *= times[rows] <= horizon
            total = hazards.sum()
            centre, variance = np.dot(hazards, means) / total, np.dot(hazards, hazards) / total**2
            # The hazards are from before the last step, which moves their sum by this much.
            total = total * math.exp(-np.dot(centre, step)) if total else 0.0
            return matrix, centre, total, variance
    return matrix, np.zeros(len(coefficients)), math.nan, math.nan


@kernel
def _risk_sets(
    inputs: Floats, scores: Floats, exits: Exits, counts: Floats, clock: Floats
) -> tuple[Floats, Floats, Floats, Ints]:
    """Each row's expected events, with the hazard at each time multiplied by `clock`. Then, for
    each event: its risk set's mean inputs, the step in the baseline hazard, and a row at its time.
    """
    latest_first, times, events = exits
    size, width = len(latest_first), inputs.shape[1]
    total = 0
    for row in latest_first:
        total += int(counts[row]) * events[row]
    means, hazards, rows = np.empty((total, width)), np.empty(total), np.empty(total, np.intp)
    expected, steps, risks = np.empty(len(times)), np.zeros(size), np.empty(len(times))
    sums, tied_sums = np.zeros(width), np.zeros(width)
    at_risk = tied_risk = 0.0
    first = tied = done = 0
    for place, row in enumerate(latest_first):
        risks[row] = math.exp(min(max(scores[row], -200), 200))
        risk = counts[row] * risks[row]
        at_risk, tied_risk = at_risk + risk, tied_risk + risk * events[row]
        tied += int(counts[row]) * events[row]
        for column in range(width):
            sums[column] += risk * inputs[row, column]
            tied_sums[column] += risk * events[row] * inputs[row, column]
        if place + 1 < size and times[latest_first[place + 1]] == times[row]:
            continue
        step = own_step = 0.0
        for turn in range(tied):  # Efron: the tied events leave the risk set gradually
            gone = turn / tied
            hazard = 1 / (at_risk - gone * tied_risk)
            for column in range(width):
                means[done, column] = (sums[column] - gone * tied_sums[column]) * hazard
            hazards[done], rows[done], done = hazard, row, done + 1
            step, own_step = step + hazard * clock[row], own_step + (1 - gone) * hazard * clock[row]
        for at in range(first, place + 1):
            expected[latest_first[at]] = own_step if events[latest_first[at]] else step
        for column in range(width):
            tied_sums[column] = 0
        steps[first], first, tied, tied_risk = step, place + 1, 0, 0.0
    earlier = 0.0
    for place in range(size - 1, -1, -1):
        row = latest_first[place]
        expected[row] = risks[row] * (earlier + expected[row])
        earlier += steps[place]
    return expected, means, hazards, rows
