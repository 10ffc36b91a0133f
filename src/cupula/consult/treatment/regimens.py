"""The drug regimens of knowledge/regimens.toml, which explains each field."""

from functools import cache

from cupula.consult.sources import cite
from cupula.errors import suggestion
from cupula.forms.catalogue import ALWAYS, QUESTIONS, load_file
from cupula.forms.conditions import Condition, Truth
from cupula.forms.questions import Answers
from cupula.records import Record


class Purpose(Record, frozen=True):
    title: str
    window: str = ""
    """By when to start. Only time-critical treatment has one."""


class DrugRisk(Record, frozen=True):
    text: str
    when: Condition | None = None
    asked: bool = True

    @property
    def words(self) -> str:
        """The wording for a patient who has this risk."""
        return self.text if self.asked else f"{self.text}, to judge by their medicines"

    def holds(self, facts: Answers) -> Truth:
        truth = self.when.holds(facts) if self.when else None
        return truth if self.asked else truth or None


class Regimen(Record, frozen=True, kw_only=True):
    drug: str
    medicine: str
    purpose: str
    source: str
    seen: str = ""
    line: int = 1
    after: Condition = ALWAYS
    diagnoses: tuple[str, ...] = ()
    stage: dict[str, Condition] = {}  # noqa: RUF012
    finding: Condition | None = None
    dose: str = ""
    follow_up: str = ""
    evidence: str = ""
    withhold: tuple[str, ...] = ()
    caution: tuple[str, ...] = ()
    instead: dict[str, str] = {}  # noqa: RUF012
    cross_reacts: tuple[str, ...] = ()
    if_taken: str = ""
    for_patient: str = ""
    set_by: str = ""
    """The site that chose this dose, if it is not Cupula's."""
    unavailable: str = ""
    """A site's reason for not using it."""

    def __post_init__(self) -> None:
        if self.dose and not (self.seen or self.set_by):
            raise ValueError(f"The dose of {self.drug} must say where it was seen")

    @property
    def citation(self) -> str:
        if self.set_by:
            return f"{self.source} (set by {self.set_by})"
        if self.seen:
            return f"{self.source} (dose read in {self.seen})"
        return cite(self.source, "recalled")

    @property
    def tried_question(self) -> str | None:
        name = f"tried_{self.medicine}"
        return name if name in QUESTIONS else None


class Formulary(Record, frozen=True):
    purposes: dict[str, Purpose]
    risks: dict[str, DrugRisk]
    regimens: dict[str, Regimen]

    def __post_init__(self) -> None:
        diagnoses = QUESTIONS["clinician_diagnosis"].levels
        for name, regimen in self.regimens.items():
            risks = (*regimen.withhold, *regimen.caution)
            if not (regimen.diagnoses or regimen.finding):
                raise ValueError(f"regimens.{name} needs `diagnoses`, or it is never offered")
            for field, given, allowed in (
                ("purpose", [regimen.purpose], self.purposes),
                ("diagnoses", regimen.diagnoses, diagnoses),
                ("stage", regimen.stage, regimen.diagnoses),
                ("withhold", regimen.withhold, self.risks),
                ("caution", regimen.caution, self.risks),
                ("instead", regimen.instead, risks),
            ):
                if stray := next((each for each in given if each not in allowed), None):
                    advice = suggestion(stray, allowed)
                    raise ValueError(f"regimens.{name}.{field} cannot be {stray!r}. {advice}")


@cache
def bundled() -> Formulary:
    return load_file("regimens", Formulary)
