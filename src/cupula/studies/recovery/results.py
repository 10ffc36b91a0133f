"""What the recovery study reports."""

from cupula.evaluate.binary import BinaryValidation
from cupula.evaluate.discrimination import Roc
from cupula.learn.bands import Candidate
from cupula.models.probit import Band
from cupula.records import Estimate, Record
from cupula.studies.event.results import BandEvents, ChanceAt, EventResults


class CorrectedScore(Record, frozen=True):
    apparent: float
    """On the patients that the model was fitted to."""
    corrected: float
    """Minus the bootstrap's estimate of optimism."""
    corrected_interval: Estimate
    """The bootstrap's percentile interval of the apparent figure, moved by the same amount."""
    cross_validated: Estimate | None


class CandidateResults(Record, frozen=True):
    name: Candidate
    bands: tuple[Band, ...]
    coefficients: tuple[tuple[Estimate, Estimate], ...]
    """Each band's intercept and slope, with the bootstrap's percentile intervals."""
    parameters: int
    """Thresholds included."""
    log_likelihood: float
    adjusted_r_squared: float
    aicc: float
    auc: CorrectedScore
    brier: CorrectedScore
    chosen_in_folds: float
    table: tuple[ChanceAt, ...]
    """At round values."""
    curve: tuple[ChanceAt, ...]
    """Over the model's whole range, and on both sides of each threshold."""
    roc: Roc


class PlainProbit(Record, frozen=True):
    """Model A with no prior, for comparing with other software."""

    intercept: float
    slope: float
    deviance: float
    p_value: float
    """Of the slope, by the likelihood ratio test."""


class ThresholdSpread(Record, frozen=True):
    """Where the search put one threshold, over the bootstrap's resamples."""

    start: float
    threshold: Estimate
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    """Of the resamples, between each edge and the next."""


class Cluster(Record, frozen=True):
    patients: int
    mean: float
    sd: float


class GainGroup(Record, frozen=True):
    """The mean gains of a group of patients with similar baselines."""

    baseline: float
    follow_up: Estimate


class GainChange(Record, frozen=True):
    """From the baseline gain to the later one."""

    mean: Estimate
    courses: tuple[GainGroup, ...]
    started_below: int
    """The number of patients whose baseline gain was below the cut-off."""
    among_those: BinaryValidation | None
    """The validation in those patients. None if they are too few to describe."""


class RecoveryResults(EventResults, frozen=True, kw_only=True):
    questions: tuple[str, ...]
    span: tuple[float, float]
    """The predictor's range in the cohort without its extremes, rounded outwards."""
    saved: Candidate
    requested: bool
    thresholds: tuple[float, ...]
    """Model B's, whichever model was saved. Empty if the patients cannot fill three bands."""
    window: float
    """How far each threshold was searched on each side of its start."""
    threshold_spread: tuple[ThresholdSpread, ...]
    bands_p_value: float | None
    candidates: tuple[CandidateResults, ...]
    maximum_likelihood: PlainProbit | None
    """None if the predictor separates the outcomes."""
    groups: tuple[BandEvents, ...]
    observed: tuple[ChanceAt, ...]
    """The event's rate in groups of neighbouring values, at each group's mean."""
    outliers_found: int
    clusters: tuple[Cluster, ...]
    """The three that k-means found, unless one is too small to describe."""
    change: GainChange | None
    """None unless there are two gains."""
    resamples_without_bands: int
    failed_draws: int
    """Of the parametric bootstrap."""
