"""What each predictor does: its odds or hazard ratios and its curve, with intervals."""

from collections.abc import Iterator, Mapping

import numpy as np

from cupula.forms.questions import Sheet
from cupula.learn.risk.terms import round_quantiles
from cupula.models.odds import with_limits
from cupula.models.regression import Choice, Cox, Measure, Regression, Term
from cupula.records import Estimate, Floats
from cupula.studies.event.results import ChanceAt
from cupula.studies.grid import round_values
from cupula.studies.risk.results import PredictorEffect, Ratio

CURVE_POINTS, CURVE_TAIL = 80, 0.02
LARGEST_LOG_ODDS = 700  # beyond this, exp() overflows


def effects(
    regression: Regression, sheet: Sheet, chosen: Mapping[str, float]
) -> Iterator[PredictorEffect]:
    """`sheet` has the patients' answers, under the saved model's questions."""
    average = np.array([1, *(mean for term in regression.terms for mean in term.means)])
    weights, covariance = regression.weights, np.array(regression.covariance)
    errors, start = np.sqrt(covariance.diagonal()), 1
    for term in regression.terms:
        own, codes = slice(start, start := start + term.width), sheet[term.question]
        ordered = np.sort(codes[~np.isnan(codes)])

        def rows(values: Floats, term: Term = term, own: slice = own) -> Floats:
            design = np.tile(average, (len(values), 1))
            design[:, own] = term.columns(values)
            return design

        compared = _answers(term) if isinstance(term, Choice) else _quartiles(ordered)
        gaps = rows(compared[1:]) - rows(compared[:1])
        ratios = np.exp(with_limits(gaps, weights, covariance).clip(max=LARGEST_LOG_ODDS)).tolist()
        curve: tuple[ChanceAt, ...] = ()
        if isinstance(term, Measure):
            grid = _grid(ordered)
            chances = regression.chances(with_limits(rows(grid), weights, covariance))
            points = np.column_stack([grid, chances.round(4)])
            curve = tuple(ChanceAt(at, Estimate(*chance)) for at, *chance in points.tolist())
        found = tuple(
            Ratio(value, float(compared[0]), Estimate(*ratio))
            for value, ratio in zip(compared[1:].tolist(), ratios, strict=True)
        )
        yield PredictorEffect(
            sheet.question(term.question),
            term,
            tuple(errors[own].tolist()),
            () if isinstance(regression, Cox) else found,
            found if isinstance(regression, Cox) else (),
            curve,
            chosen.get(term.question, 0.0),
        )


def _answers(term: Choice) -> Floats:
    """One answer from each group, starting with the reference group."""
    return np.array([term.groups.index(group) for group in range(term.width + 1)], float)


def _quartiles(ordered: Floats) -> Floats:
    """The lower and upper quartile. If they are equal, those of the distinct values."""
    found = round_quantiles(ordered, (0.25, 0.75), 0.02)
    if len(found) < 2:
        found = round_quantiles(np.unique(ordered), (0.25, 0.75), 0.02)
    return np.array(found)


def _grid(ordered: Floats) -> Floats:
    """Round values over the patients' range, without its extremes."""
    tail = max(CURVE_TAIL, 4 / len(ordered))
    low, high = np.quantile(ordered, [tail, 1 - tail]).tolist()
    if low >= high:
        low, high = _quartiles(ordered).tolist()
    return round_values(low, high, CURVE_POINTS, cover=True)
