"""What a study of a course over visits reports."""

from cupula.evaluate.binary import BinaryValidation
from cupula.models.trajectory import Goal
from cupula.records import Estimate, Record
from cupula.studies.describe import Characteristic
from cupula.studies.lost import Lost
from cupula.studies.results import Results


class EstimateAt(Record, frozen=True):
    time: float
    value: Estimate


class Landmark(Record, frozen=True):
    when: str
    time: float
    mean: Estimate
    chance: Estimate
    """Of reaching the goal."""


class ObservedMean(Record, frozen=True):
    time: float
    patients: int
    mean: float


class Course(Record, frozen=True):
    """The fitted figures are for every patient, the lost included, as if all were in this arm."""

    arm: str | None
    fitted: tuple[EstimateAt, ...]
    landmarks: tuple[Landmark, ...]
    observed: tuple[ObservedMean, ...]
    """The arm's own unadjusted means, from its baseline on."""


class Overlap(Record, frozen=True):
    """How far the baseline tells the arms apart, by the propensity score."""

    auc: float
    extreme: float
    """The share of patients with hardly anyone like them in the other arm."""
    is_poor: bool
    quantiles: tuple[tuple[float, ...], ...]
    """The score's 10th, 25th, 50th, 75th and 90th centiles in the untreated, and in the treated."""


class Treatment(Record, frozen=True, kw_only=True):
    """Every difference is the treated minus the untreated."""

    column: str
    untreated: str
    treated: str
    randomised: bool
    at: float | None
    difference: Estimate
    """At the time `at` or, if none was asked for, over all visits."""
    overall: Estimate
    """From a model in which no effect changes with time."""
    unadjusted: Estimate
    """As `difference`, with no adjustment even for the baseline value."""
    by_time: tuple[EstimateAt, ...]
    overlap: Overlap


class Dropout(Lost, frozen=True, kw_only=True):
    """The lost are those whose visits stop before the time that is reported."""

    by_arm: tuple[int, int] | None
    """Untreated, then treated. None if there are no arms, or a count is withheld."""
    shift: float
    """One SD of a patient's value around its prediction."""
    mean: tuple[float, float]
    """The cohort's mean, if the lost were that much lower, or higher, than predicted."""
    difference: tuple[float, float] | None
    """The treatment's effect, if that held in one arm only."""
    tipping_point: float | None
    """The shift in one arm at which the effect's 95% CI would just reach 0."""


class PredictionQuality(Record, frozen=True):
    """How well a patient's visits were predicted from their baseline, by a model of others."""

    error: float
    """The root mean square."""
    error_of_average: float
    """The same error, for predicting the average course for everyone."""
    skill: Estimate
    """The part of the average course's squared error that the model removes."""
    bias: Estimate
    """Observed minus predicted."""
    coverage: Estimate
    """How often a visit fell within its 95% range."""
    chance: BinaryValidation | None
    """Of reaching the goal, at each patient's visit nearest the time reported."""


class TrajectoryResults(Results, frozen=True, kw_only=True):
    time: str
    unit: str
    at: float
    when: str
    goal: Goal
    decimals: int
    """For showing a value."""
    followed: int
    visits: int
    """The number of follow-up visits."""
    arms: dict[str, int]
    characteristics: tuple[Characteristic, ...]
    baseline: float | None
    """The mean, unless it would describe a few patients."""
    mean: Estimate
    chance: Estimate
    """The whole cohort's at `at`, as it was treated."""
    courses: tuple[Course, ...]
    treatment: Treatment | None
    lost: Dropout | None
    prediction: PredictionQuality

    @property
    def goal_in_words(self) -> str:
        return self.goal.in_words(self.outcome)
