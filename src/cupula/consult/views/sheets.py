"""A page that a patient takes home, and the illustrated pages for manoeuvres and exercises."""

from functools import cache
from typing import Literal

from cupula.consult.decision import Side
from cupula.consult.results import Prognosis, Urgency
from cupula.consult.translation import ENGLISH, Translator, translator
from cupula.consult.treatment import exercises as programmes
from cupula.consult.treatment import manoeuvres
from cupula.consult.treatment.drawing.pictures import Move, initial, picture
from cupula.errors import InputError, named
from cupula.records import Record


class Section(Record, frozen=True):
    heading: str
    points: tuple[str, ...]
    kind: Literal["advice", "outlook", "warning"] = "advice"


class Card(Record, frozen=True):
    """One illustrated step or exercise."""

    title: str
    text: str
    picture: str
    """SVG."""
    dose: str = ""


class Handout(Record, frozen=True, kw_only=True):
    """One page for the patient, in the patient's words."""

    title: str
    urgency: Urgency = "routine"
    lead: str
    sections: tuple[Section, ...]
    prognosis: Prognosis | None = None
    """For the icon array; its wording is among the sections."""
    footer: str
    language: str = ENGLISH
    kind: Literal["handout", "manoeuvre", "exercises"] = "handout"
    cards: tuple[Card, ...] = ()


@cache
def guide(
    name: str, side: Side, language: str = ENGLISH, at_home: bool = False
) -> tuple[Card, ...]:
    """A card for each step of a manoeuvre. `side` is the affected ear."""
    manoeuvre, _ = named("manoeuvre", name, manoeuvres.MANOEUVRES), translator(language)
    if side not in ("left", "right"):
        raise InputError(f"The affected ear is {side!r}. It must be left or right.")
    furniture = manoeuvre.home_furniture if at_home else manoeuvre.furniture
    cards, before = [], None
    for step in manoeuvre.steps:
        pose, text = step.pose.for_ear(side), _(step.words(side, at_home))
        move = Move(before, pose, step.quickly, step.seconds)
        drawn = picture(move, furniture, manoeuvre.view, text, _)
        cards.append(Card(_(step.title), text, drawn, _hold(step.seconds, _)))
        before = pose
    return tuple(cards)


def home_manoeuvre(
    name: str, side: Side, language: str = ENGLISH, needs_helper: bool = False
) -> Handout:
    _, words = translator(language), manoeuvres.DATA["home"]
    cards = guide(name, side, language, at_home=True)
    how_often = [*words["how_often"], *([words["with_helper"]] if needs_helper else [])]
    ear = _("left ear") if side == "left" else _("right ear")
    legend = _(words["legend"]).format(left=initial("left", _), right=initial("right", _))
    return Handout(
        title=_(words["title"]).format(manoeuvre=_(manoeuvres.MANOEUVRES[name].title), ear=ear),
        lead=f"{_(words['lead'])} {legend}",
        sections=(
            Section(_("How often"), tuple(map(_, how_often))),
            Section(_("When to stop"), tuple(map(_, words["when_to_stop"])), "warning"),
        ),
        footer=footer(_),
        language=language,
        kind="manoeuvre",
        cards=cards,
    )


@cache
def exercises(name: str, language: str = ENGLISH, needs_helper: bool = False) -> Handout:
    programme = named("programme", name, programmes.PROGRAMMES)
    _, cards = translator(language), []
    for key, dose in programme.doses.items():
        exercise = programmes.EXERCISES[key]
        if needs_helper and exercise.scene.body == "walking":
            continue
        title = _(exercise.title)
        cards.append(Card(title, _(exercise.text), exercise.scene.picture(title), _(dose)))
    advice = Section(_("Making it harder"), tuple(map(_, programme.progress)))
    if needs_helper:
        advice = Section(_("Keeping safe"), (_(programmes.DATA["with_helper"]),))
    stop = Section(_("When to stop"), tuple(map(_, programmes.WHEN_TO_STOP)), "warning")
    return Handout(
        title=_(programme.title),
        lead=_(programme.lead),
        sections=(advice, stop),
        footer=footer(_),
        language=language,
        kind="exercises",
        cards=tuple(cards),
    )


def footer(_: Translator) -> str:
    ours = _("Your clinician's advice comes before this sheet, which was prepared with Cupula.")
    return f"{ours} {_.notice}".strip()


def _hold(seconds: int, _: Translator) -> str:
    return _("Hold for {seconds} seconds").format(seconds=seconds) if seconds else ""
