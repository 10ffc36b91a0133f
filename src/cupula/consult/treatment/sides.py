"""Which ear each diagnosis is in, and whether the findings and the clinician agree on that."""

from collections.abc import Sequence
from typing import get_args

from cupula.consult.decision import Decision, Sides
from cupula.consult.disorders import DISORDERS, short_name
from cupula.consult.treatment import manoeuvres
from cupula.forms.questions import Answers

SIDES: tuple[Sides, ...] = get_args(Sides)
GENERAL = "affected_side"
"""The only question that gives a side without saying which diagnosis it belongs to."""


def with_side(diagnoses: Sequence[str]) -> list[str]:
    return [name for name in diagnoses if name in DISORDERS and DISORDERS[name].plan.has_side]


def shown(answers: Answers, diagnoses: Sequence[str]) -> dict[str, Sides]:
    """Each diagnosis's side, by the findings. `affected_side` is used only if unambiguous."""
    sided, stated = with_side(diagnoses), _first(answers, [GENERAL])
    tested = {name: side for name in sided if (side := _by_its_tests(answers, name))}
    candidates = [name for name in sided if not DISORDERS[name].plan.repositions]
    if len(candidates) > 1:
        candidates = [name for name in candidates if name not in tested]
    is_taken = answers.get("dix_hallpike_side") == "both"  # it then names the worse ear in BPPV
    if stated and len(candidates) == 1 and not is_taken:
        return tested | {candidates[0]: stated}
    return tested


def disputed(answers: Answers, decision: Decision, diagnoses: Sequence[str]) -> dict[str, str]:
    """Each diagnosis whose side is in doubt, with the reason. The handout then names no ear."""
    found, doubts = shown(answers, diagnoses), {}
    for name in with_side(diagnoses):
        given, examined = decision.sides.get(name), found.get(name)
        if {given, examined} == {"left", "right"}:
            doubts[name] = (
                f"The side of {short_name(name)} is given as {given}, "
                f"but the findings show the {examined}."
            )
    ears = {sign.side for sign in manoeuvres.findings(answers)}
    if len(ears) == 1 and decision.attempts and answers.get("dix_hallpike_side") != "both":
        treated, (ear,) = decision.attempts[-1].side, ears
        if treated != ear:
            name = next(name for name, each in DISORDERS.items() if each.plan.repositions)
            doubts.setdefault(name, f"The {treated} ear was treated, but the tests show the {ear}.")
    return doubts


def _by_its_tests(answers: Answers, diagnosis: str) -> Sides | None:
    disorder = DISORDERS[diagnosis]
    if disorder.plan.repositions and (signs := manoeuvres.findings(answers)):
        return signs[0].side if len({sign.side for sign in signs}) == 1 else "both"
    return _first(answers, [name for name in disorder.side_from if name != GENERAL])


def _first(answers: Answers, questions: Sequence[str]) -> Sides | None:
    return next((side for name in questions for side in SIDES if side == answers.get(name)), None)
