"""The drug regimens of knowledge/regimens.toml, which explains each field, and a site's changes.

A site can add to a drug's risks, and can never remove one.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from cupula import knowledge
from cupula.consult.sources import cite
from cupula.errors import listing, suggestion
from cupula.forms.catalogue import ALWAYS, LANGUAGE, QUESTIONS, load_file
from cupula.forms.conditions import Condition, Truth, unique
from cupula.forms.medicines import read_list
from cupula.forms.questions import Answers
from cupula.records import Record

Tables = dict[str, Any]

LONGEST_CONDITION = 500
CHANGEABLE = (
    "dose", "source", "for_patient", "follow_up", "line", "withhold", "caution", "instead",
    "unavailable",
)  # fmt: skip
"""What a site may change in our regimens. Another drug or diagnosis needs its own risks."""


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


def merged(site: str, purposes: Tables, risks: Tables, changes: Tables) -> Formulary:
    """Our formulary with a site's changes. Raises ValueError, naming the table at fault."""
    ours = knowledge.read("regimens")
    for part, added in (("purposes", purposes), ("risks", risks)):
        for name in added.keys() & ours[part].keys():
            raise ValueError(f"{part}.{name} is Cupula’s, and cannot be changed. Add another.")
    changed = {
        name: _regimen(name, change, ours["regimens"], site) for name, change in changes.items()
    }
    return Formulary(
        bundled().purposes | _converted("purposes", purposes, Purpose),
        bundled().risks | _converted("risks", risks, DrugRisk),
        bundled().regimens | _converted("regimens", changed, Regimen),
    )


def _converted(part: str, tables: Tables, shape: type) -> Tables:
    records: Tables = {}
    for name, table in tables.items():  # one by one, so that the message can name it
        try:
            records[name] = msgspec.convert(table, shape, dec_hook=_condition)
        except msgspec.ValidationError as error:
            raise ValueError(f"{part}.{name}: {error}") from None
    return records


def _condition(_: type, text: object) -> Condition:
    if not isinstance(text, str) or len(text) > LONGEST_CONDITION:
        raise ValueError(f"a condition is text, of at most {LONGEST_CONDITION} characters")
    try:
        return LANGUAGE.parse(text)
    except (SyntaxError, KeyError):
        raise ValueError(f'{text!r} is not a condition, such as "age >= 65 and diabetes"') from None


def _regimen(name: str, change: dict[str, Any], ours: Mapping[str, Any], site: str) -> object:
    if "dose" in change and not change.get("source"):
        raise ValueError(f"regimens.{name} has a dose, so it needs a `source`.")
    if not any(character.isdigit() for character in str(change.get("dose", 0))):
        raise ValueError(f"regimens.{name}.dose states no amount.")
    # Our text for the patient states our dose, so it is replaced when the dose is.
    own_dose = {"set_by": site, "for_patient": knowledge.read("handout")["site_medicine"]}
    if name not in ours:
        if isinstance(change.get("medicine"), str):
            change = change | {"medicine": _generic(change["medicine"])}
        if "drug" not in change:
            advice = suggestion(name, ours)
            raise ValueError(f"regimens.{name} is new, so it needs a `drug`. Or: {advice}")
        if not {"withhold", "caution"} <= change.keys():
            raise ValueError(f"regimens.{name} must list its risks, as `withhold` and `caution`.")
        same = _same_medicine(change, ours)
        kept = {key: same[key] for key in ("cross_reacts", "if_taken") if key in same}
        return own_dose | _added_to(change, same, name) | kept | {"set_by": site}
    if fixed := [key for key in change if key not in CHANGEABLE]:
        raise ValueError(
            f"regimens.{name}.{fixed[0]} cannot be changed: only {listing(CHANGEABLE)} can. For "
            "another drug, mark this one `unavailable` and add a regimen."
        )
    if "dose" not in change and ("source" in change or "for_patient" in change):
        raise ValueError(f"regimens.{name} needs the `dose` that its other changes go with.")
    return ours[name] | (own_dose if "dose" in change else {}) | _added_to(change, ours[name], name)


def _generic(medicine: str) -> str:
    """The generic name of a brand or salt, read in the same way as a patient's list."""
    entries = read_list(medicine[:LONGEST_CONDITION])
    generics = [generic for entry in entries for generic in entry.generics]
    return generics[0] if len(generics) == 1 else medicine.strip().lower()


def _same_medicine(change: dict[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """Our regimen of the same medicine, so that a site's new one keeps its contraindications."""
    same = [each for each in ours.values() if each["medicine"] == change.get("medicine")]
    # Prefer the regimen with the same purpose, and then the one with most contraindications.
    return max(
        same,
        key=lambda each: (each["purpose"] == change.get("purpose"), len(each.get("withhold", ()))),
        default={},
    )


def _added_to(change: Tables, ours: Tables, name: str) -> Tables:
    """The site's change, with our risks and advice kept in it."""
    try:
        withhold = msgspec.convert(change.get("withhold", []), tuple[str, ...])
        caution = msgspec.convert(change.get("caution", []), tuple[str, ...])
        instead = msgspec.convert(change.get("instead", {}), dict[str, str])
    except msgspec.ValidationError:
        raise ValueError(
            f"regimens.{name}: `withhold` and `caution` are lists of names, and `instead` a table."
        ) from None
    if eased := [risk for risk in caution if risk in ours.get("withhold", ())]:
        raise ValueError(f"regimens.{name} is withheld with {eased[0]!r}, so that is no `caution`.")
    withhold = unique([*ours.get("withhold", ()), *withhold])
    caution = unique(risk for risk in (*ours.get("caution", ()), *caution) if risk not in withhold)
    for risk, advice in ours.get("instead", {}).items():
        instead[risk] = f"{advice} {instead.get(risk, '')}".strip()
    added: Tables = {"withhold": withhold, "caution": caution, "instead": instead}
    if isinstance(change.get("follow_up"), str):  # ours may hold a condition of safe use
        added["follow_up"] = f"{ours.get('follow_up', '')} {change['follow_up']}".strip()
    return change | added
