"""The results of a consultation. Programs should test the codes here, and never the wording."""

from typing import Literal, get_args

from cupula.consult.decision import Decision, Side, Variant
from cupula.consult.decision import Urgency as Urgency
from cupula.forms.audiogram import Audiogram
from cupula.forms.medicines import Medicine
from cupula.forms.questions import Answer, Question
from cupula.records import Record

URGENCIES: tuple[Urgency, ...] = get_args(Urgency)
"""Most urgent first. "incomplete" comes before "soon", since it could still be an emergency."""
Level = Literal["emergency", "urgent", "soon"]
Verdict = Literal["definite", "probable", "undetermined", "not_met"]
Standing = Literal[
    "most_likely", "fits_best", "fits_if_safe", "none_fits", "also_fits", "short_listed",
    "not_excluded", "possible", "less_likely", "unlikely", "not_ranked",
]  # fmt: skip

STANDING_WORDS: dict[Standing, str] = {
    "most_likely": "Most likely",
    "fits_best": "Fits best so far",
    "fits_if_safe": "Fits best, if a dangerous cause is excluded",
    "none_fits": "No known cause fits well",
    "also_fits": "May coexist",
    "short_listed": "On the short list",
    "not_excluded": "Not excluded",
    "possible": "Possible",
    "less_likely": "Less likely",
    "unlikely": "Unlikely",
    "not_ranked": "Not ranked",
}
VERDICT_WORDS: dict[Verdict, str] = {
    "definite": "Criteria met",
    "probable": "Criteria met for probable",
    "undetermined": "Criteria still open",
    "not_met": "Criteria not met",
}


class Finding(Record, frozen=True):
    """One answer, in a clinician's shorthand."""

    name: str
    label: str
    answer: str
    value: Answer

    def __str__(self) -> str:
        return f"{self.label}: {self.answer}"


class Alert(Record, frozen=True, kw_only=True):
    """An escalation rule that applies, or that cannot yet be ruled out."""

    rule: str
    urgency: Urgency
    """It is "incomplete" for a test that is lacking, and "routine" for an incidental finding."""
    reason: str
    brief: str
    action: str
    source: str
    """The citation, with how far it was checked."""
    missing: tuple[str, ...] = ()
    """The questions whose answers would decide it, or lower its urgency."""
    covers: str = ""
    """The diagnosis whose first step of care is this alert's action."""
    tell: str = ""
    """The key of its explanation for the patient, in handout.toml."""


class Safety(Record, frozen=True):
    urgency: Urgency
    headline: str
    summary: str
    escalations: tuple[Alert, ...]
    """Rules that apply, the most urgent first."""
    unresolved: tuple[Alert, ...]
    """Rules that could still raise the urgency."""
    incidental: tuple[Alert, ...] = ()
    """Findings unrelated to the dizziness. Each needs a follow-up, which is not urgent."""

    @property
    def escalated(self) -> bool:
        return bool(self.escalations)


class Contradiction(Record, frozen=True):
    text: str
    questions: tuple[str, ...]


class BedsideTest(Record, frozen=True):
    code: str
    title: str
    why: str
    questions: tuple[str, ...]
    normal: dict[str, Answer]
    """What "all normal" records. It holds no measurement."""


class Examination(Record, frozen=True):
    """The syndrome, by timing and triggers, and the tests that this patient needs."""

    syndrome: str
    title: str
    tests: tuple[BedsideTest, ...]


class Step(Record, frozen=True):
    """All that an interview needs between two questions."""

    safety: Safety
    contradictions: tuple[Contradiction, ...]
    examination: Examination
    question: Question | None
    is_final: bool
    """Whether it is an emergency whatever the remaining answers. They only look for its cause."""


class Criterion(Record, frozen=True):
    text: str
    met: bool | None
    missing: tuple[str, ...]


class CriteriaSet(Record, frozen=True):
    """One way of meeting a disorder's criteria: every item must hold."""

    title: str
    grade: Literal["definite", "probable"]
    met: bool | None
    items: tuple[Criterion, ...]


class Codes(Record, frozen=True):
    icd10: str
    icd11: str = ""
    approximate: tuple[Literal["icd10", "icd11"], ...] = ()
    """Those that are only the nearest code, or that cover only part of the diagnosis."""


class Candidate(Record, frozen=True, kw_only=True):
    """One diagnosis in the differential. A class that Cupula does not know has no guidance."""

    diagnosis: str
    title: str
    rank: int | None
    """From 1. None where the model does not rank it."""
    standing: Standing
    likelihood: str
    """The standing, in words."""
    dangerous: bool = False
    codes: Codes | None = None
    probability: float | None = None
    """Only from a model that was shown to be calibrated on real patients."""
    supporting: tuple[Finding, ...] = ()
    opposing: tuple[Finding, ...] = ()
    criteria: Verdict = "undetermined"
    criteria_summary: str = ""
    criteria_sets: tuple[CriteriaSet, ...] = ()
    criteria_source: str = ""
    missing: tuple[str, ...] = ()
    """The questions that the nearest open set of criteria still needs."""
    to_ask: tuple[str, ...] = ()
    """The wording of those among them that the patient can answer."""
    bedside_test: str = ""
    """Empty once it has been done, or where it would be unsafe."""
    care: str = ""
    care_source: str = ""

    @property
    def percentage(self) -> str:
        return "" if self.probability is None else as_percentage(self.probability)


class SecondOpinion(Record, frozen=True):
    model: str
    title: str
    diagnosis: str | None
    opinion: str
    track_record: str
    missing: tuple[str, ...]


class Repositioning(Record, frozen=True):
    canal: Literal["posterior", "horizontal"]
    side: Side
    """The affected ear."""
    manoeuvre: str
    """Epley, Semont, Lempert or Gufoni, in lower case. The variant says which of Gufoni's."""
    variant: Variant


class PointsScore(Record, frozen=True):
    """A points score, which is a range until every item is known."""

    title: str
    low: int
    high: int
    summary: str
    caution: str
    source: str
    missing: tuple[str, ...]


class Expected(Record, frozen=True):
    """A later value, with the range that holds 95% of such patients."""

    when: str
    value: float
    low: float
    high: float
    decimals: int

    @property
    def figure(self) -> str:
        return f"{self.value:.{self.decimals}f}"

    @property
    def span(self) -> str:
        return f"{self.low:.{self.decimals}f} to {self.high:.{self.decimals}f}"


class Prognosis(Record, frozen=True, kw_only=True):
    gain: float
    measure: str
    """What `gain` is of: "gain", unless the user's own model takes something else."""
    published: bool
    """False where the figure comes from the user's own model, which has another curve."""
    outcome: str
    severity: str | None
    probability: float | None
    interval: tuple[float, float] | None
    severity_text: str
    chance: str
    """Such as "about 2 in 10"; empty where there is no number."""
    in_ten: int | None
    """How many of ten icons to fill."""
    summary: str
    uncertainty: str
    cautions: tuple[str, ...]
    source: str
    course: tuple[Expected, ...] = ()
    """From a model of a course over time."""

    @property
    def measurement(self) -> str:
        return f"{self.measure.capitalize()} {self.gain:g}"

    @property
    def course_text(self) -> str:
        values = ", ".join(f"{x.figure} by {x.when} ({x.span})" for x in self.course)
        return values and f"Expected {self.measure}, with its 95% range: {values}."


class EventRisk(Record, frozen=True):
    """From the user's own model of an event other than recovery."""

    title: str
    probability: float | None
    """Only from a model that was shown to be calibrated on real patients."""
    reaches_threshold: bool | None
    summary: str
    track_record: str


class Origin(Record, frozen=True):
    """Where a model other than Cupula's own came from. Every paper says so."""

    task: str
    title: str
    cohort: str
    """As in its file: "simulated", "real", "published", "undeclared" or "none"."""
    patients: int | None


class Culprit(Record, frozen=True, kw_only=True):
    """An effect of the listed medicines that can matter to a dizzy patient."""

    effect: str
    title: str
    medicines: tuple[str, ...]
    fits: bool
    """Whether this patient's symptoms or findings fit it."""
    why: str
    source: str


class Assessment(Record, frozen=True, kw_only=True):
    urgency: Urgency
    safety: Safety
    examination: Examination
    advice: tuple[str, ...]
    contradictions: tuple[Contradiction, ...]
    scores: dict[str, PointsScore]
    leader: str | None
    """None where too little is known, nothing fits or stands out, or the model declines."""
    differential: tuple[Candidate, ...]
    track_record: str
    """How well the model has been validated."""
    doubt: str
    """What the model says of this patient: why it declined, or that it is unsure."""
    short_list: tuple[str, ...]
    """The diagnoses that a learned model cannot choose between, if there are two or more."""
    disagreements: tuple[str, ...]
    second_opinions: tuple[SecondOpinion, ...]
    repositioning: Repositioning | None
    repositioning_withheld: str
    """Why no manoeuvre is offered, though the positional tests call for one."""
    next_question: str | None
    """A question's name."""
    next_question_text: str | None
    prognosis: Prognosis | None
    prognosis_withheld: str
    """Why there is no prognosis, if one might be expected."""
    risk: EventRisk | None
    medicines: tuple[Medicine, ...]
    culprits: tuple[Culprit, ...]
    audiogram: Audiogram | None
    answers: dict[str, Answer]
    """The answers that were used: see `catalogue.that_count`."""
    findings: tuple[Finding, ...]
    decision: Decision
    model: str
    origins: tuple[Origin, ...]
    knowledge_version: str
    knowledge_site: str = ""
    """The site whose local changes are in use, and who has reviewed them."""
    simulated: bool

    @property
    def ranking_note(self) -> str:
        return f"{self.track_record} {self.doubt}".strip()


class Offer(Record, frozen=True):
    """Optional questions under one heading. One left blank stays absent from the answers."""

    code: str
    title: str
    questions: tuple[Question, ...]


def as_percentage(share: float) -> str:
    """Never 0% or 100%, since no model is that certain."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
