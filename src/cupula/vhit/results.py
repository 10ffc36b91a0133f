"""A measured head impulse test. Speeds are in degrees a second."""

from typing import Literal

from cupula.records import Record
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.recording import Paradigm, Plane, SideName

Fault = Literal["too_slow", "incomplete", "blink", "slippage", "wrong_direction"]
GainSource = Literal["device", "traces"]
Stage = Literal["earlier", "baseline", "follow_up"]
Pattern = Literal["two_sided_reduction", "one_sided_loss", "no_significant_loss"]


class Saccade(Record, frozen=True):
    """`peak_ms` is the time in the file. `latency_ms` is the time from head onset to that peak."""

    kind: Literal["covert", "overt"]
    peak_ms: float
    latency_ms: float
    peak_velocity: float


class Impulse(Record, frozen=True):
    """`reason` says why an impulse is not used. A gain is null where there is none to measure."""

    id: str
    used: bool
    reason: Fault | None
    gain: float | None
    gain_60ms: float | None
    regression_gain: float | None
    peak_head_velocity: float
    onset_ms: float
    end_ms: float
    saccades: tuple[Saccade, ...]


class SaccadeSummary(Record, frozen=True):
    """The share of used impulses with this kind of saccade, and means over the first of each."""

    share: float | None
    latency_ms: float | None
    peak_velocity: float | None


class Side(Record, frozen=True):
    """Means over the used impulses, beside the device's own figures."""

    gain: float | None
    gain_sd: float | None
    device_gain: float | None
    gain_60ms: float | None
    regression_gain: float | None
    peak_head_velocity: float | None
    covert: SaccadeSummary
    overt: SaccadeSummary
    pr_score: float | None
    pr_score_from_device_latencies: float | None
    device_pr_score: float | None
    usable: int
    impulses: tuple[Impulse, ...]

    @property
    def trusted_gain(self) -> float | None:
        """The gain, if the side has enough usable impulses."""
        return self.gain if self.usable >= CUTOFF["fewest_impulses"] else None


class Sides(Record, frozen=True):
    left: Side
    right: Side

    def __getitem__(self, name: SideName) -> Side:
        return self.left if name == "left" else self.right

    def items(self) -> tuple[tuple[SideName, Side], ...]:
        return ("left", self.left), ("right", self.right)

    @property
    def trusted(self) -> dict[SideName, Side]:
        return {name: side for name, side in self.items() if side.trusted_gain is not None}


class Asymmetry(Record, frozen=True):
    percent: float
    formula: str


class GainVerdict(Record, frozen=True):
    """`reason` gives the rule that was met or, with no `pattern`, why there is no verdict."""

    pattern: Pattern | None
    affected_side: SideName | None
    reason: str


class GainPrognosis(Record, frozen=True):
    """The recovery model's answer for the affected side's `gain`."""

    gain: float
    gain_from: GainSource
    severity: str | None
    probability: float | None
    interval: tuple[float, float] | None
    summary: str
    cautions: tuple[str, ...]


class SideChange(Record, frozen=True):
    baseline: float
    follow_up: float
    difference: float


class FollowUpChange(Record, frozen=True):
    """The change in each gain since the baseline. A side with too few impulses is null."""

    baseline_file: str
    baseline_recording: str
    days: int | None
    affected_side: SideName | None
    left: SideChange | None
    right: SideChange | None
    gain_from: GainSource
    summary: str


class ConsultationGains(Record, frozen=True):
    """The answers that a test gives to the consultation's questions of the same names."""

    gain_left: float | None
    gain_right: float | None
    gain_from: GainSource
    gain_cautions: str | None = None


class Test(Record, frozen=True, kw_only=True):
    """`patient` is a number within the run, and `day` counts from that patient's first test."""

    file: str
    recording: str
    patient: int = 1
    day: int | None = None
    visit: Stage | None = None
    paradigm: Paradigm
    plane: Plane
    simulated: bool
    side_assumed: bool
    sides: Sides
    asymmetry: Asymmetry | None
    verdict: GainVerdict
    cautions: tuple[str, ...]
    consultation: ConsultationGains | None
    prognosis: GainPrognosis | None = None
    prognosis_withheld: str = ""
    change: FollowUpChange | None = None

    @property
    def standard_sides(self) -> dict[SideName, Side]:
        """The sides with enough usable impulses, if this is a standard lateral test."""
        return self.sides.trusted if self.consultation else {}

    @property
    def affected_side(self) -> SideName | None:
        """At a follow-up, this is the side affected at baseline, even if it has recovered."""
        return (self.change and self.change.affected_side) or self.verdict.affected_side

    @property
    def affected_gain(self) -> float | None:
        if self.consultation is None or self.affected_side is None:
            return None
        left = self.affected_side == "left"
        return self.consultation.gain_left if left else self.consultation.gain_right


class Ear(Record, frozen=True):
    """The ear that is followed, at one visit, with the test that it is taken from."""

    file: str
    recording: str
    gain: float
    other_ear_gain: float | None
    covert: SaccadeSummary
    overt: SaccadeSummary
    pr_score: float | None


class EarVisit(Record, frozen=True):
    """The ear that is followed, at any visit from the baseline on."""

    day: int | None
    """From onset if a table of onsets was given, and otherwise from the baseline."""
    gain: float
    other_ear_gain: float | None
    gain_from: GainSource


class PatientCourse(Record, frozen=True, kw_only=True):
    """One patient from baseline to follow-up. `note` says what was chosen, or what is missing."""

    patient: int
    file: str
    recording: str
    visits: int
    verdict: Pattern | None = None
    affected_side: SideName | None = None
    gain_from: GainSource | None = None
    baseline: Ear | None = None
    follow_up: Ear | None = None
    days_to_follow_up: int | None = None
    course: tuple[EarVisit, ...] = ()
    background: dict[str, str | float | None] = {}  # noqa: RUF012
    """The answers in their row of the table of onsets."""
    records_differ: bool = False
    """Whether their tests are filed under different patient records."""
    simulated: bool
    note: str


class Failure(Record, frozen=True):
    """A file that could not be read."""

    file: str
    problem: str

    def __str__(self) -> str:
        return f"{self.file}: {self.problem}"
