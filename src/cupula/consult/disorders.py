"""The disorders. Each has a file in knowledge/disorders and knowledge/care."""

from typing import Any

from cupula import knowledge
from cupula.consult.criteria import CriteriaDefinition
from cupula.consult.results import Codes
from cupula.consult.safety import BOOK, Danger
from cupula.consult.sources import Sourced, Status
from cupula.consult.treatment.steps import CarePlan
from cupula.forms.catalogue import ALWAYS, QUESTIONS, load
from cupula.forms.conditions import Condition
from cupula.forms.questions import Answers
from cupula.records import Record

NONE_OF_THESE = "other"


class Coding(Codes, frozen=True):
    when: Condition = ALWAYS


class PatientAdvice(Record, frozen=True):
    name: str
    explanation: str
    self_care: tuple[str, ...] = ()
    """Advice that applies with any plan. Advice about one step is kept with that step."""


class Disorder(Sourced, frozen=True, kw_only=True):
    title: str
    short: str
    """Its name within a sentence."""
    bedside_test: str
    plan: CarePlan
    patient: PatientAdvice
    profiles: dict[str, Any]
    """These, `all_profiles` and `questions` are read by the model and the catalogue."""
    all_profiles: dict[str, Any] = {}  # noqa: RUF012
    questions: dict[str, Any] = {}  # noqa: RUF012
    codes: tuple[Coding, ...] = ()
    side_from: tuple[str, ...] = ()
    """The questions that show which ear it is, the most reliable first."""
    test_applies: Condition = ALWAYS
    leads_only_if: Condition = ALWAYS
    """For a diagnosis of exclusion: what must be known before it is acted on."""
    danger: Danger | None = None
    criteria: tuple[CriteriaDefinition, ...] = ()
    source: str = ""
    """The source of the criteria."""
    status: Status = "assumed"

    def __post_init__(self) -> None:
        if strays := {*self.side_from} - QUESTIONS.keys():
            raise ValueError(f"There is no question named {strays}")

    def codes_for(self, facts: Answers) -> Codes | None:
        fitting = (each for each in self.codes if each.when.holds(facts))
        return next((Codes(each.icd10, each.icd11, each.approximate) for each in fitting), None)


DISORDERS = {
    name: load(
        data | knowledge.read(f"care/{name}"), Disorder, f"disorders/{name}.toml or its care file"
    )
    for name, data in knowledge.read_all("disorders").items()
}


if _strays := {rule.covers for rule in BOOK.rules.values()} - {"", *DISORDERS}:
    raise ValueError(f"knowledge/safety.toml covers disorders that have no file: {_strays}")


def is_dangerous(diagnosis: str) -> bool:
    return diagnosis in DISORDERS and DISORDERS[diagnosis].danger is not None


def title_of(diagnosis: str) -> str:
    if diagnosis in DISORDERS:
        return DISORDERS[diagnosis].title
    return f"Diagnosis {diagnosis}" if diagnosis.isdigit() else diagnosis.replace("_", " ")


def short_name(diagnosis: str) -> str:
    return DISORDERS[diagnosis].short if diagnosis in DISORDERS else title_of(diagnosis)
