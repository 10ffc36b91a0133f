"""Repositioning for BPPV: each manoeuvre's steps for either ear, and what follows the retest."""

from collections.abc import Collection, Sequence
from typing import Literal

from cupula import knowledge
from cupula.consult.decision import Attempt, Retest, Side, Variant
from cupula.consult.sources import Sourced
from cupula.consult.treatment.drawing.pictures import Furniture
from cupula.consult.treatment.drawing.pose import Pose
from cupula.forms.catalogue import load_file
from cupula.forms.conditions import Condition
from cupula.forms.questions import Answers
from cupula.records import Record

RETESTS: dict[Retest, str] = {
    "resolved": "No nystagmus and no vertigo",
    "posterior": "Upbeat and torsional on the Dix-Hallpike test",
    "geotropic": "Horizontal and geotropic on the supine roll",
    "apogeotropic": "Horizontal and apogeotropic on the supine roll",
    "atypical": "Downbeat, or otherwise atypical",
}
CANALS: dict[Variant, str] = {
    "posterior": "posterior canal",
    "geotropic": "geotropic horizontal canal",
    "apogeotropic": "apogeotropic horizontal canal",
}


class Position(Record, frozen=True):
    title: str
    pose: Pose
    text: str
    """Addressed to the patient."""
    tip: str
    """For the clinician, in English."""
    at_home: str = ""
    quickly: bool = False
    seconds: int = 0
    """The least time to hold the position. With 0 there is nothing to time."""

    def words(self, side: Side, at_home: bool) -> str:
        text = self.at_home if at_home and self.at_home else self.text
        return text.format_map(self.pose.for_ear(side).directions())


class Manoeuvre(Sourced, frozen=True):
    title: str
    variant: Variant
    steps: tuple[Position, ...]
    view: int = 0
    furniture: Furniture = "couch"
    home_furniture: Furniture = "couch"
    unsuitable: tuple[tuple[Condition, str], ...] = ()
    not_at_home: tuple[tuple[Condition, str], ...] = ()

    def objection(self, answers: Answers, at_home: bool = False) -> str:
        """Why another manoeuvre is safer for this patient, if one is."""
        reasons = (*(self.not_at_home if at_home else ()), *self.unsuitable)
        return next((why for when, why in reasons if when.holds(answers)), "")


class PositionalSign(Record, frozen=True):
    variant: Variant
    side: Side
    when: Condition


class NextStep(Record, frozen=True):
    code: Literal["start", "retest", "done", "repeat", "change", "refer"]
    text: str
    manoeuvre: str | None = None
    side: Side | None = None


DATA = knowledge.read("manoeuvres")
MANOEUVRES = load_file("manoeuvres", dict[str, Manoeuvre], "manoeuvres")
FINDINGS = load_file("manoeuvres", list[PositionalSign], "findings")
WITHHELD = load_file("manoeuvres", list[tuple[Condition, str]], "withheld")


def described(name: str, side: Side) -> str:
    """The title and the ear, with the variant if two manoeuvres have the same title."""
    manoeuvre = MANOEUVRES[name]
    is_shared = sum(each.title == manoeuvre.title for each in MANOEUVRES.values()) > 1
    words = f"{manoeuvre.title} for the {side} ear"
    return f"{words} ({manoeuvre.variant})" if is_shared else words


def manoeuvres_for(variant: Variant, answers: Answers, at_home: bool = False) -> tuple[str, ...]:
    """The manoeuvres that suit this patient, best first. There is always one for the clinic."""
    return tuple(
        name
        for name, manoeuvre in MANOEUVRES.items()
        if manoeuvre.variant == variant and not manoeuvre.objection(answers, at_home)
    )


def findings(answers: Answers) -> list[PositionalSign]:
    """Each ear and variant that the positional tests show, in the order of treatment."""
    return list({(s.variant, s.side): s for s in FINDINGS if s.when.holds(answers)}.values())


def objection(answers: Answers, excused: Collection[str] = ()) -> str:
    """Why the head must not be moved, if there is a reason besides the `excused` findings."""
    rest = {name: answer for name, answer in answers.items() if name not in excused}
    return next((why for when, why in WITHHELD if when.holds(answers) and when.holds(rest)), "")


def what_next(attempts: Sequence[Attempt], answers: Answers) -> NextStep:
    """What to do after the last attempt. After a canal conversion, the ear is the same."""
    *earlier, last = attempts
    variant, advice = MANOEUVRES[last.manoeuvre].variant, DATA["after_retest"]
    if last.retest is None:
        return NextStep("retest", DATA["retest"][variant])
    if last.retest == "resolved":
        return NextStep("done", advice["resolved"])
    if last.retest == "atypical":
        return NextStep("refer", advice["atypical"])
    failures = sum(attempt.side == last.side and _has_failed(attempt) for attempt in attempts)
    if _has_failed(last) and failures >= DATA["attempts_before_referral"]:
        return NextStep("refer", advice["resistant"].format(failures=failures))
    names = manoeuvres_for(last.retest, answers)
    if last.retest != variant:
        text = advice["other_canal"].format(canal=CANALS[last.retest], side=last.side)
        return NextStep("change", text, names[0], last.side)
    if reason := MANOEUVRES[last.manoeuvre].objection(answers):
        return NextStep("change", advice["unsuitable"].format(reason=reason), names[0], last.side)
    untried = [name for name in names if all(a.manoeuvre != name for a in attempts)]
    if last in earlier and untried:
        return NextStep("change", advice["failed_twice"], untried[0], last.side)
    return NextStep("repeat", advice["still_positive"], last.manoeuvre, last.side)


def _has_failed(attempt: Attempt) -> bool:
    """Conversion from apogeotropic to geotropic is the aim, so it is not a failure."""
    change = MANOEUVRES[attempt.manoeuvre].variant, attempt.retest
    return attempt.retest != "resolved" and change != ("apogeotropic", "geotropic")
