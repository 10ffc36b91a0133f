"""The codes in a decision's `steps` that its plan cannot use.

They are reported and not refused, since a stored decision may name a step or a site's drug that no
longer exists.
"""

from collections.abc import Iterator

from cupula.consult import examination, local
from cupula.consult.dangers import ALL_RULES
from cupula.consult.decision import Decision
from cupula.consult.disorders import DISORDERS
from cupula.consult.treatment.drugs import PREFIX
from cupula.consult.treatment.plan import Plan
from cupula.consult.treatment.steps import GENERAL, RETIRED, SERVICES, SHARED


def known() -> Iterator[str]:
    """Every code that a plan can hold, for any patient."""
    yield from (f"{kind}.{rule}" for kind in ("escalation", "incidental") for rule in ALL_RULES)
    yield from ("settle", "review", "driving", *GENERAL, *SHARED, *RETIRED, *examination.BOOK.tests)
    yield from (f"refer.{service}" for service in SERVICES)
    yield from (PREFIX + name for name in local.current().formulary.regimens)
    for name, disorder in DISORDERS.items():
        yield from (f"{name}.{key}" for key in {*disorder.plan.steps, "refer"})


def unknown(decision: Decision) -> tuple[str, ...]:
    """The codes that name no step or drug, such as mistyped ones."""
    codes = {*known()} if decision.steps else set()
    return tuple(code for code in decision.steps or () if code not in codes)


def not_offered(decision: Decision, plan: Plan) -> tuple[str, ...]:
    """The chosen codes that are valid, but that this patient's plan does not offer."""
    offered = {code for step in plan.steps for code in (step.code, *step.aliases)}
    others = {*offered, *(drug.code for drug in plan.drugs), *unknown(decision)}
    steps = decision.steps or {}
    return tuple(code for code in steps if steps[code] == "chosen" and code not in others)
