"""Dangerous causes that the history suggests, or that the clinician has diagnosed.

The rules of safety.toml come first. This catches what none of them names.
"""

from collections.abc import Collection, Mapping

from cupula import knowledge
from cupula.consult.disorders import DISORDERS
from cupula.consult.safety import BOOK, Easing, Grade, Rule
from cupula.forms.catalogue import ALWAYS

PREFIX = "cause."
DANGERS = {name: disorder.danger for name, disorder in DISORDERS.items() if disorder.danger}
ALL_RULES = (*BOOK.rules, *(PREFIX + name for name in DANGERS))
"""The code of every warning that a patient can have."""
THRESHOLDS = knowledge.read("thresholds")["danger"]
ONE_STEP_LOWER: dict[Grade, Grade] = {"emergency": "urgent", "urgent": "soon"}


def rules(shares: Mapping[str, float], diagnosed: Collection[str]) -> dict[str, Rule]:
    """A safety rule for each dangerous cause that is diagnosed, or probable enough to suspect."""
    suspected = (name for name, share in shares.items() if share >= THRESHOLDS["suspected_from"])
    return {
        PREFIX + name: _rule(name, shares.get(name, 0), is_diagnosed=name in diagnosed)
        for name in (*suspected, *diagnosed)
        if name in DANGERS
    }


def _rule(name: str, share: float, is_diagnosed: bool) -> Rule:
    """A weak suspicion is one step less urgent. Normal findings can rule out only a suspicion."""
    disorder, danger = DISORDERS[name], DANGERS[name]
    is_strong = is_diagnosed or share >= THRESHOLDS["escalates_in_full_from"]
    lower = {} if is_strong else ONE_STEP_LOWER
    eases = [Easing(lower.get(each.to, each.to), each.when, each.action) for each in danger.eases]
    if danger.excluded and not is_diagnosed:
        eases.append(Easing("routine", danger.excluded))
    opening = "The diagnosis is" if is_diagnosed else "The history suggests"
    return Rule(
        urgency=lower.get(danger.urgency, danger.urgency),
        eases=tuple(eases),
        waits=not is_diagnosed,
        when=ALWAYS,
        reason=f"{opening} {disorder.short}",
        action=f"{disorder.plan.first}.",
        source=disorder.plan.source,
        status=disorder.plan.status,
        covers=name,
        tell=danger.tell,
    )
