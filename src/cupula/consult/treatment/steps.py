"""The steps of care as the knowledge files define them. plan.toml explains each key."""

from typing import Literal

from cupula import knowledge
from cupula.consult.decision import Timing
from cupula.consult.sources import Sourced
from cupula.forms.catalogue import ALWAYS, load_file
from cupula.forms.conditions import Condition
from cupula.forms.questions import Answers
from cupula.records import Record

StepKind = Literal[
    "escalation", "time_critical", "care", "tests", "medicines", "referral", "review", "safety",
    "incidental",
]  # fmt: skip


def _check(names: tuple[str, ...], table: str, file: str = "plan") -> None:
    if strays := {*names} - {"", *knowledge.read(file)[table]}:
        raise ValueError(f"{file}.toml has nothing named {strays} under [{table}]")


class ReferralStep(Record, frozen=True):
    to: str
    when: Timing
    question: str
    only_if: str = ""
    due: Condition | None = None

    def __post_init__(self) -> None:
        _check((self.to,), "services")


class CareStep(Record, frozen=True):
    text: str = ""
    kind: StepKind = "care"
    when: Condition = ALWAYS
    unless: Condition | None = None
    optional: bool = False
    for_patient: str = ""
    exercises: str = ""
    uses: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    withheld: tuple[tuple[Condition, str], ...] = ()
    cautions: tuple[tuple[Condition, str], ...] = ()
    refer: ReferralStep | None = None
    repositions: bool = False
    """Its text and sheet follow the positional tests and the manoeuvres done."""

    def __post_init__(self) -> None:
        if not (self.text or self.uses or self.refer):
            raise ValueError("A step needs `text`, `uses` or `refer`")
        _check(self.uses, "shared")
        _check((self.exercises,), "programmes", "exercises")

    def applies(self, facts: Answers) -> bool:
        return bool(self.when.holds(facts)) and not (self.unless and self.unless.holds(facts))


class CarePlan(Sourced, frozen=True):
    """One disorder's plan."""

    steps: dict[str, CareStep]
    driving: str
    review_weeks: int | None = None
    has_side: bool = False
    tried: tuple[str, ...] = ()
    """The questions about earlier treatment, other than drugs, that its steps depend on."""

    def __post_init__(self) -> None:
        _check((self.driving,), "driving")
        if "first" not in self.steps or not self.first:
            raise ValueError("A plan needs a step named `first`, with its `text`")

    @property
    def first(self) -> str:
        return self.steps["first"].text

    @property
    def repositions(self) -> bool:
        return self.steps["first"].repositions

    def outline(self, facts: Answers) -> list[str]:
        """The first action and the rest of the care, for a cause that is only being considered."""
        rest = (step for key, step in self.steps.items() if key != "first" and step.applies(facts))
        parts = (part for step in rest for part in [SHARED[name] for name in step.uses] or [step])
        shown = (p for p in parts if p.kind != "tests" and p.applies(facts) and not p.optional)
        first = [self.first] if self.steps["first"].applies(facts) else []
        return [*first, *(part.text for part in shown if part.text and not part.exercises)]


class Service(Record, frozen=True):
    name: str
    for_patient: str


GENERAL = load_file("plan", dict[str, CareStep], "steps")
SHARED = load_file("plan", dict[str, CareStep], "shared")
DRIVING = load_file("plan", dict[str, CareStep], "driving")
"""From the mildest advice to the strictest."""
RETIRED = load_file("plan", dict[str, str], "retired")
SERVICES = load_file("plan", dict[str, Service], "services")
