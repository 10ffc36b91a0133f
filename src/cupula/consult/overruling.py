"""A clinician's overruling of a warning. It lapses if the findings at that time get worse.

This is judged from the current answers, so it does not matter who changed them, or how.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache

from cupula.consult import dangers
from cupula.consult.decision import Overruling
from cupula.consult.disorders import DISORDERS
from cupula.consult.results import URGENCIES, Alert, Urgency
from cupula.consult.safety import BOOK
from cupula.forms.catalogue import QUESTIONS, is_normal, load_file
from cupula.forms.conditions import unique
from cupula.forms.questions import Answer, Answers
from cupula.records import Record


class Lapsing(Record, frozen=True):
    always: tuple[str, ...]
    answers: dict[str, tuple[bool | str, ...]]
    ranges: dict[str, tuple[float, float]]


LAPSING = load_file("overruling", Lapsing)


def overrule(rule: str, reason: str, alerts: Iterable[Alert], answers: Answers) -> Overruling:
    """An overruling that records the present findings. `answers` are the assessment's."""
    urgency: Urgency = next((alert.urgency for alert in alerts if alert.rule == rule), "routine")
    saw = {name: answers[name] for name in findings_behind(rule) if name in answers}
    return Overruling(reason, urgency, saw)


def standing(
    overruled: Mapping[str, Overruling], alerts: Iterable[Alert], answers: Answers
) -> dict[str, str]:
    """The reason for each of these warnings whose overruling still holds, by its rule."""
    return {
        alert.rule: given.reason
        for alert in alerts
        if (given := overruled.get(alert.rule)) and not _has_lapsed(given, alert, answers)
    }


def worsened(rule: str, given: Overruling, answers: Answers) -> tuple[str, ...]:
    """The findings behind the warning that have got worse since it was overruled."""
    names = findings_behind(rule)
    return tuple(name for name in names if _is_worse(name, given.saw.get(name), answers.get(name)))


def excused(overruled: Collection[str], alerts: Iterable[Alert], answers: Answers) -> set[str]:
    """The positive findings about which every warning has been overruled."""
    raising = {a.rule: BOOK.rules[a.rule].when.questions for a in alerts if a.rule in BOOK.rules}
    warned = {name for rule, names in raising.items() if rule not in overruled for name in names}
    return {
        name for rule in overruled for name in raising.get(rule, ()) if answers.get(name)
    } - warned


@cache
def findings_behind(rule: str) -> tuple[str, ...]:
    """The questions that raise a warning, or that could lower its urgency."""
    if found := BOOK.rules.get(rule):
        raising, eases = found.when.questions, found.eases
    elif disorder := DISORDERS.get(rule.removeprefix(dangers.PREFIX)):
        raising = unique(name for each in disorder.profiles.values() for name in each["answers"])
        eases = disorder.danger.eases if disorder.danger else ()
    else:
        return ()
    easing = (name for each in eases for name in each.when.questions)
    return unique(name for name in (*raising, *easing, *LAPSING.always) if name in QUESTIONS)


def _has_lapsed(given: Overruling, alert: Alert, answers: Answers) -> bool:
    if given.urgency is None:
        return False
    is_graver = URGENCIES.index(alert.urgency) < URGENCIES.index(given.urgency)
    return is_graver or bool(worsened(alert.rule, given, answers))


def _is_worse(name: str, was: Answer, now: Answer) -> bool:
    if was == now:
        return False
    if now is None:
        return _reassures(name, was)  # the reassuring answer has been removed
    if name in LAPSING.ranges and isinstance(was, int | float):
        low, high = LAPSING.ranges[name]
        return not min(low, was) <= float(now) <= max(high, was)
    if was is None and is_normal(now):
        return False
    return not _reassures(name, now)


def _reassures(name: str, answer: Answer) -> bool:
    if name in LAPSING.ranges:
        low, high = LAPSING.ranges[name]
        return isinstance(answer, int | float) and low <= answer <= high
    return answer in LAPSING.answers[name] if name in LAPSING.answers else is_normal(answer)
