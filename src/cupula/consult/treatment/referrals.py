"""The referrals that warnings and diagnoses call for: one for each service."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

from msgspec.structs import replace

from cupula import knowledge
from cupula.consult import local
from cupula.consult.dangers import ALL_RULES
from cupula.consult.decision import Referral, Timing
from cupula.consult.disorders import DISORDERS
from cupula.consult.results import Alert
from cupula.consult.treatment.steps import SERVICES
from cupula.forms.catalogue import ALWAYS, load_file
from cupula.forms.conditions import Condition, unique
from cupula.forms.questions import Answers
from cupula.records import Record

TIMINGS: tuple[Timing, ...] = get_args(Timing)
HOW_SOON: dict[str, Timing] = {
    "emergency": "now",
    "urgent": "within a day",
    "soon": "within two weeks",
    "routine": "routinely",
}
OPINION = "I would value your opinion."


class Route(Record, frozen=True):
    """Where a warning sends the patient. plan.toml explains the fields."""

    urgency: Literal["emergency", "urgent", "soon", "routine"]
    to: str
    question: str
    warnings: tuple[str, ...] = ()
    optional: bool = False
    when: Condition = ALWAYS

    def __post_init__(self) -> None:
        if self.to not in SERVICES:
            raise ValueError(f"There is no service named {self.to!r}")
        known = {*ALL_RULES, *DISORDERS, *knowledge.read("handout")["tell"]}
        if strays := {*self.warnings} - known:
            raise ValueError(f"There is no rule, disorder or `tell` named {sorted(strays)}")

    @property
    def referral(self) -> "PlannedReferral":
        when = HOW_SOON[self.urgency]
        referral = PlannedReferral(self.to, when, self.question, suggested=not self.optional)
        return replace(referral, for_warning=self.urgency != "routine")


ROUTES = load_file("plan", tuple[Route, ...], "routes")


class PlannedReferral(Record, frozen=True):
    service: str
    when: Timing
    question: str
    only_if: str = ""
    """The condition of a referral that is only to be made later, if it is needed."""
    suggested: bool = True
    causes: tuple[str, ...] = ()
    """The diagnoses that call for it."""
    for_warning: bool = False

    @property
    def to(self) -> str:
        return local.current().settings.services.get(self.service, SERVICES[self.service].name)

    @property
    def timing(self) -> str:
        return f"{self.when}, if {self.only_if}" if self.only_if else self.when


def referrals(
    causes: Sequence[str], alerts: Sequence[Alert], facts: Answers, own: Mapping[str, Referral]
) -> list[PlannedReferral]:
    """The soonest first. `alerts` are those not overruled, and `own` the clinician's changes."""
    called_for = [*_for_causes(causes, alerts, facts)]
    called_for += _for_warnings(causes, alerts, facts, called_for)
    services = unique([*(each.service for each in called_for), *own])
    merged = [_merged(name, [r for r in called_for if r.service == name]) for name in services]
    if any(alert.urgency == "emergency" for alert in alerts):
        # In an emergency the patient goes to one place, which makes any other referrals.
        due = (each.service for each in merged if each.suggested and each.when == "now")
        first = min(due, key=list(SERVICES).index, default="")
        merged = [replace(each, suggested=each.service == first) for each in merged]
    agreed = (_with_changes(each, own.get(each.service)) for each in merged)
    return sorted(agreed, key=lambda each: (bool(each.only_if), TIMINGS.index(each.when)))


def _for_causes(
    causes: Sequence[str], alerts: Sequence[Alert], facts: Answers
) -> Iterator[PlannedReferral]:
    warnings = [alert for alert in alerts if alert.urgency != "routine"]
    for name in causes:
        # A warning about this cause sets the timing, since it uses this patient's findings.
        timings = (HOW_SOON[alert.urgency] for alert in warnings if alert.covers == name)
        warned = min(timings, key=TIMINGS.index, default=None)
        for step in DISORDERS[name].plan.steps.values():
            if (refer := step.refer) and step.applies(facts):
                is_due = not refer.only_if or bool(refer.due and refer.due.holds(facts))
                yield PlannedReferral(
                    refer.to,
                    warned if warned and not refer.only_if else refer.when,
                    refer.question,
                    only_if="" if is_due else refer.only_if,
                    suggested=is_due and not step.optional,
                    causes=(name,),
                    for_warning=bool(warned) and is_due,
                )


def _for_warnings(
    causes: Sequence[str],
    alerts: Sequence[Alert],
    facts: Answers,
    others: Sequence[PlannedReferral],
) -> list[PlannedReferral]:
    routes = [route for route in ROUTES if route.when.holds(facts)]
    referred = {name for each in others if each.for_warning for name in each.causes}
    dangers, found = {name for name in causes if DISORDERS[name].danger}, []
    for alert in alerts:
        if alert.urgency == "emergency" and dangers and alert.covers not in dangers:
            continue  # with two different dangers, the general emergency route applies
        marks = {alert.rule, alert.covers, alert.tell}
        fitting = (r for r in routes if r.urgency == alert.urgency and marks & {*r.warnings})
        if alert.covers not in referred and (route := next(fitting, None)):
            found.append(route.referral)
    general = (r for r in routes if not r.warnings and alerts and r.urgency == alerts[0].urgency)
    fallback = next((route.referral for route in general), None)
    if fallback and not any(r.suggested and r.when == fallback.when for r in (*others, *found)):
        found.append(fallback)
    return found


def _merged(service: str, requests: Sequence[PlannedReferral]) -> PlannedReferral:
    """One referral in place of several, with the soonest timing and all their questions."""
    if not requests:
        return PlannedReferral(service, "routinely", OPINION, suggested=False)
    made = [each for each in requests if not each.only_if] or requests
    return PlannedReferral(
        service,
        min((each.when for each in made), key=TIMINGS.index),
        " ".join(unique(each.question for each in made)),
        only_if=", or ".join(unique(each.only_if for each in made if each.only_if)),
        suggested=any(each.suggested for each in requests),
        causes=unique(name for each in requests for name in each.causes),
        for_warning=any(each.for_warning for each in requests),
    )


def _with_changes(referral: PlannedReferral, own: Referral | None) -> PlannedReferral:
    if own is None:
        return referral
    timed = replace(referral, when=own.when, only_if="") if own.when else referral
    return replace(timed, question=own.question or referral.question)
