"""What a risk study reports."""

from typing import Literal

from cupula.evaluate.binary import BinaryValidation
from cupula.evaluate.decision import DecisionCurve
from cupula.evaluate.diagnosis import Rates
from cupula.forms.questions import Question
from cupula.models.points import Points
from cupula.models.regression import Term
from cupula.records import Estimate, Record
from cupula.studies.event.results import ChanceAt, EventResults

Saved = Literal["regression", "points"]


class Ratio(Record, frozen=True):
    of: float
    against: float
    """Two answers' codes, or two values of a number."""
    ratio: Estimate


class PredictorEffect(Record, frozen=True):
    """One predictor, adjusted for the others."""

    question: Question
    term: Term
    standard_errors: tuple[float, ...]
    """Of the term's coefficients."""
    odds_ratios: tuple[Ratio, ...]
    hazard_ratios: tuple[Ratio, ...]
    """A Cox model has these, and no odds ratios."""
    curve: tuple[ChanceAt, ...]
    """For a number, in a patient who is otherwise average."""
    chosen: float
    """The share of the bootstrap's models that used it."""


class Optimism(Record, frozen=True):
    """A figure in the patients that the model was fitted to, and the bootstrap's correction."""

    apparent: float
    optimism: float
    corrected: float


class RiskBand(Record, frozen=True):
    """Patients with similar chances, and where 95% of the bootstrap's chances for them lie."""

    chance: float
    low: float
    high: float


class Stability(Record, frozen=True):
    """How much one patient's predicted chance changes between bootstrap resamples."""

    mean_shift: float
    bands: tuple[RiskBand, ...]


class ValidatedPoints(Record, frozen=True):
    points: Points
    validation: BinaryValidation
    rule: Rates | None
    """Held out, at the threshold that each fold chose."""


class RiskSubgroup(Record, frozen=True):
    by: str
    level: str
    validation: BinaryValidation


class RiskResults(EventResults, frozen=True, kw_only=True):
    saved: Saved
    regression: BinaryValidation
    intercept: float
    effects: tuple[PredictorEffect, ...]
    candidates: int
    parameters: int
    """Of all the candidates."""
    effective_parameters: float
    """Of the model, after the penalty."""
    penalties: tuple[float, float]
    """On the linear terms, and on the nonlinear ones."""
    optimism: dict[str, Optimism]
    stability: Stability | None
    decision: DecisionCurve
    sensitivity: float | None
    """What the thresholds aimed for."""
    threshold: float | None
    rule: Rates | None
    """Held out, at the threshold that each fold chose."""
    score: ValidatedPoints
    subgroups: tuple[RiskSubgroup, ...]
    unused: dict[str, str]

    @property
    def questions(self) -> tuple[str, ...]:
        return tuple(effect.question.name for effect in self.effects)

    @property
    def saved_rule(self) -> Rates | None:
        return self.score.rule if self.saved == "points" else self.rule
