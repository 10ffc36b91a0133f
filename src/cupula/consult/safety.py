"""Triage. The rules read only answers that were given. A model can only raise the urgency."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, get_args

from cupula import knowledge
from cupula.consult import examination, local
from cupula.consult.results import URGENCIES, Alert, Contradiction, Safety, Urgency
from cupula.consult.sources import Status, cite
from cupula.forms.catalogue import applies, load_file
from cupula.forms.conditions import Condition, unique
from cupula.forms.questions import Answers
from cupula.records import Record

Grade = Literal["emergency", "urgent", "soon", "incidental", "routine"]
"""An incidental finding has a follow-up of its own, and leaves the urgency as it is."""
GRADES = get_args(Grade)
PRESSING = ("emergency", "urgent")


class Easing(Record, frozen=True):
    to: Grade
    when: Condition
    action: str = ""


class Danger(Record, frozen=True, kw_only=True):
    """An urgency, and the reassuring findings that lower it step by step."""

    urgency: Grade
    eases: tuple[Easing, ...] = ()
    waits: bool = False
    excluded: Condition | None = None
    """For a disorder: the findings that rule it out, if it is only suspected."""
    tell: str = ""

    def __post_init__(self) -> None:
        if self.tell and self.tell not in knowledge.read("handout")["tell"]:
            raise ValueError(f"handout.toml has nothing named {self.tell!r} under [tell]")

    def eased(self, answers: Answers) -> tuple[Easing | None, tuple[str, ...]]:
        """The lowest step that is known to hold, and the questions that could take it lower."""
        missing: tuple[str, ...] = ()
        for easing in reversed(self.eases):
            if truth := easing.when.holds(answers):
                return easing, unique(missing)
            if truth is None:
                missing = (*easing.when.unknowns(answers), *missing)
        return None, unique(missing)

    def at_best(self, answers: Answers) -> Grade:
        """The level it would fall to, if all that is still to be asked or examined were normal."""
        hoped = {**examination.BOOK.normal, **answers}
        for easing in reversed(self.eases):
            if easing.when.holds(hoped) or _askable(easing.when.missing(hoped), answers):
                return easing.to
        return self.urgency


class Rule(Danger, frozen=True, kw_only=True):
    when: Condition
    reason: str
    action: str
    source: str
    status: Status
    brief: str = ""
    covers: str = ""
    assumed: str = ""
    needs: tuple[str, ...] = ()

    def alerts(self, name: str, answers: Answers, may_wait: bool) -> Iterator[tuple[bool, Alert]]:
        """The alerts that this rule raises, each with True if it is certain and False if open."""
        if (truth := self.when.holds(answers)) is False:
            return
        easing, could_ease = self.eased(answers)
        level = easing.to if easing else self.urgency
        action = (easing and easing.action) or self.action
        if truth is None:
            if level not in ("incidental", "routine"):
                yield False, self.alert(name, level, action, self.when.unknowns(answers))
            return
        if may_wait and self.waits and level in PRESSING and _askable(could_ease, answers):
            best = self.at_best(answers)
            if GRADES.index(best) > GRADES.index(level):
                yield False, self.alert(name, level, action, could_ease)
                level = best if best in PRESSING else "routine"
        unknown = tuple(n for n in self.needs if answers.get(n) is None and applies(n, answers))
        if unknown and level not in (self.urgency, "routine"):
            yield False, self.alert(name, self.urgency, self.action, unknown)
        if level != "routine":
            yield True, self.alert(name, level, action, could_ease)

    def alert(self, name: str, level: Grade, action: str, missing: tuple[str, ...]) -> Alert:
        source = cite(self.source, self.status)
        return Alert(
            rule=name,
            urgency="routine" if level == "incidental" else level,
            reason=self.reason,
            brief=self.brief or self.reason,
            action=action,
            source=f"{source}; we assume {self.assumed}" if self.assumed else source,
            missing=missing,
            covers=self.covers,
            tell=self.tell,
        )


class Remark(Record, frozen=True):
    when: Condition
    text: str
    reopens: str | None = None

    def contradiction(self, answers: Answers) -> Contradiction:
        return Contradiction(self.text, tuple(n for n in self.when.questions if n in answers))


class UrgencyWording(Record, frozen=True):
    headline: str
    summary: str


class Rulebook(Record, frozen=True):
    wording: dict[Urgency, UrgencyWording]
    rules: dict[str, Rule]
    advice: tuple[Remark, ...]
    contradictions: tuple[Remark, ...]

    def __post_init__(self) -> None:
        if strays := {remark.reopens for remark in self.contradictions} - {None, *self.rules}:
            raise ValueError(f"`reopens` names a rule that does not exist: {strays}")


BOOK = load_file("safety", Rulebook)
_REOPENING = [(remark.reopens, remark.when) for remark in BOOK.contradictions if remark.reopens]


def gravest(urgencies: Iterable[Urgency]) -> Urgency:
    return min(urgencies, key=URGENCIES.index, default="routine")


def triage(
    answers: Answers, causes: Mapping[str, Rule] | None = None, *, may_wait: bool = True
) -> Safety:
    """The urgency and its alerts. `causes` has rules for suspected or diagnosed dangerous causes.

    Without `may_wait`, no alarm waits for an examination: nobody may be there to do one.
    """
    alerts = list(_alerts(answers, may_wait))
    for name, rule in (causes or {}).items():
        alerts += [a for a in rule.alerts(name, answers, may_wait) if not _is_covered(a[1], alerts)]
    certain = sorted((a for is_certain, a in alerts if is_certain), key=_rank)
    escalations = tuple(alert for alert in certain if alert.urgency != "routine")
    reached = gravest(alert.urgency for alert in escalations)
    unresolved = tuple(a for is_certain, a in alerts if not is_certain and _could_raise(a, reached))
    urgency = gravest([reached, "incomplete"]) if unresolved else reached
    wording = BOOK.wording[urgency]
    incidental = tuple(alert for alert in certain if alert.urgency == "routine")
    return Safety(urgency, wording.headline, wording.summary, escalations, unresolved, incidental)


def open_points(answers: Answers) -> tuple[Alert, ...]:
    """Every undecided rule, even one that could not raise the present urgency."""
    return tuple(alert for is_certain, alert in _alerts(answers, may_wait=True) if not is_certain)


def _rank(alert: Alert) -> int:
    return URGENCIES.index(alert.urgency)


def _askable(names: Iterable[str], answers: Answers) -> bool:
    return any(name not in answers and applies(name, answers) for name in names)


def _is_covered(alert: Alert, others: list[tuple[bool, Alert]]) -> bool:
    same = (other for is_certain, other in others if is_certain and other.covers == alert.covers)
    return any(_rank(other) <= _rank(alert) for other in same)


def _could_raise(alert: Alert, reached: Urgency) -> bool:
    """Whether to show an open point. In an urgent case, only a more urgent one is shown."""
    worst = "emergency" if alert.urgency == "incomplete" else alert.urgency
    return reached not in PRESSING or URGENCIES.index(worst) < URGENCIES.index(reached)


def _alerts(answers: Answers, may_wait: bool) -> Iterator[tuple[bool, Alert]]:
    reopened = {name: when.questions for name, when in _REOPENING if when.holds(answers)}
    for name, rule in BOOK.rules.items():
        alerts = list(rule.alerts(name, answers, may_wait))
        if not alerts and name in reopened:
            alerts = [(False, rule.alert(name, rule.urgency, rule.action, reopened[name]))]
        yield from ((is_certain, local.current().applied_to(a)) for is_certain, a in alerts)
    yield from ((False, alert) for alert in examination.outstanding(answers))


def is_final(safety: Safety, answers: Answers) -> bool:
    """Whether there is an emergency that no question still to be asked could ease."""
    return any(
        alert.urgency == "emergency" and not _askable(alert.missing, answers)
        for alert in safety.escalations
    )


def wanted(safety: Safety) -> Iterator[str]:
    """The questions that could change the urgency, the most urgent first."""
    return (name for alert in (*safety.escalations, *safety.unresolved) for name in alert.missing)


def advice(answers: Answers) -> tuple[str, ...]:
    return tuple(remark.text for remark in BOOK.advice if remark.when.holds(answers))
