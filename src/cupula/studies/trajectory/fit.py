"""Choosing the model's shape from the visits, and fitting it. Cross-validation repeats both."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.special import stdtrit

from cupula.errors import FitError
from cupula.evaluate.groups import FEWEST
from cupula.forms.questions import Question
from cupula.learn.mixed import fit_mixed
from cupula.models.predictor import as_matrix
from cupula.models.regression import KNOT_SHARES, Choice, Measure, Term
from cupula.models.trajectory import Goal, Shape, Trajectory
from cupula.records import Floats
from cupula.studies.disclosure import few_differ, quantiles
from cupula.studies.trajectory.arms import Arms
from cupula.studies.trajectory.schedule import Schedule, planned_times
from cupula.studies.trajectory.visits import Visits

TIME_KNOTS_FROM = {1_500: 5, 300: 4, 60: 3}
"""By the number of visits. These and the next three are our own limits."""
TERM_KNOTS_FROM = {1_000: 4, 200: 3}
"""By the number of patients."""
VISITS_PER_COEFFICIENT = 8
MOST_LEVERAGE = 0.5
FEWEST_FREEDOM = 5


@dataclass(frozen=True)
class TrajectoryRecipe:
    """The choices that are made before fitting, and are the same in every fold."""

    schedule: Schedule
    goal: Goal
    arms: Arms | None
    scale: tuple[float | None, float | None]
    decimals: int

    def shape(self, visits: Visits) -> Shape:
        """The most flexible shape that these visits support. Each term's effect follows the whole
        curve of time, or changes in a straight line, or is constant."""
        baseline = visits.baseline.take(visits.followed)
        terms = (self._term(x, baseline[x.name]) for x in baseline.questions)
        constant = Shape(tuple(filter(None, terms)), _time_knots(visits), 1)
        knots = len(constant.knots)
        for varying in sorted({knots, min(knots, 2)} - {1}, reverse=True):
            shape = replace(constant, varying=varying)
            has_enough_visits = len(visits.times) >= VISITS_PER_COEFFICIENT * shape.width
            if has_enough_visits and _greatest_leverage(shape, visits) <= MOST_LEVERAGE:
                return shape
        if _greatest_leverage(constant, visits) == np.inf:
            raise FitError(
                "One of the columns follows exactly from the others or from the times, so their "
                "effects cannot be told apart. Adjust for fewer columns."
            )
        return constant

    def fit(self, visits: Visits, shape: Shape) -> Trajectory:
        freedom = len(visits.followed) - 1 - sum(term.width for term in shape.terms)
        if freedom < FEWEST_FREEDOM:
            raise FitError("There are too few patients to adjust for so much. Name fewer columns.")
        design = shape.columns(visits.sheet, visits.times)
        found = fit_mixed(design, visits.values, visits.patients, slopes=np.sqrt(visits.times))
        return Trajectory(
            question=visits.baseline.questions[0].name,
            shape=shape,
            coefficients=tuple(found.coefficients.tolist()),
            covariance=as_matrix(found.covariance),
            random_effects=as_matrix(found.random_effects),
            residual_variance=found.residual_variance,
            critical=float(stdtrit(freedom, 0.975)),
            goal=self.goal,
            at=self.schedule.at,
            when=self.schedule.when,
            landmarks=self.schedule.landmarks,
            decimals=self.decimals,
            lowest=self.scale[0],
            highest=self.scale[1],
        )

    def _term(self, question: Question, codes: Floats) -> Term | None:
        """None if a coefficient would describe only a few patients."""
        name, answers = question.name, range(len(question.options))
        if self.arms and question is self.arms.question:
            sides = {self.arms.untreated: 0, self.arms.treated: 1}
            return Choice(question=name, groups=tuple(map(sides.get, answers)))
        if question.type == "number":
            if few_differ(codes) or not np.ptp(codes):
                return None
            knots = _knots(codes, TERM_KNOTS_FROM)
            return Measure(question=name, knots=knots if len(knots) > 2 else ())
        counts = np.bincount(codes.astype(int), minlength=len(answers))
        has_own = (counts >= FEWEST) & (np.array(answers) != counts.argmax())
        groups = tuple((has_own.cumsum() * has_own).tolist())
        return Choice(question=name, groups=groups) if has_own.any() else None


def _knots(values: Floats, counts: dict[int, int]) -> tuple[float, ...]:
    count = next((count for fewest, count in counts.items() if len(values) >= fewest), 0)
    return tuple(sorted({*quantiles(values, KNOT_SHARES[count])})) if count else ()


def _time_knots(visits: Visits) -> tuple[float, ...]:
    """With a knot at each planned visit, the curve gives each its own mean."""
    if planned := planned_times(visits):
        return planned
    knots = _knots(visits.times, TIME_KNOTS_FROM)
    return knots if len(knots) > 2 else tuple(sorted({*quantiles(visits.times, (0.1, 0.9))}))


def _greatest_leverage(shape: Shape, visits: Visits) -> float:
    """Infinite if the columns are collinear. Near 1, a coefficient rests on one patient."""
    design = shape.columns(visits.sheet, visits.times)
    scaled = design / np.linalg.norm(design, axis=0).clip(1e-300)
    directions, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    if len(sizes) < shape.width or sizes[-1] < 1e-9 * sizes[0]:
        return np.inf
    return float((directions**2).sum(axis=1).max())
