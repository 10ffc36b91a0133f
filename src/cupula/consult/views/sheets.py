"""A page that a patient takes home, and the illustrated pages for manoeuvres and exercises."""

from functools import cache
from typing import Literal

from cupula.consult.decision import Side
from cupula.consult.results import Prognosis, Urgency
from cupula.consult.translation import ENGLISH, Translator, translator
from cupula.consult.treatment import exercises as programmes
from cupula.consult.treatment import manoeuvres
from cupula.consult.treatment.drawing.pictures import initial
from cupula.errors import named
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


def home_manoeuvre(
    name: str, side: Side, language: str = ENGLISH, needs_helper: bool = False
) -> Handout:
    _, words = translator(language), manoeuvres.DATA["home"]
    guide = manoeuvres.guide(name, side, language, at_home=True)
    how_often = [*words["how_often"], *([words["with_helper"]] if needs_helper else [])]
    ear = _("left ear") if side == "left" else _("right ear")
    legend = _(words["legend"]).format(left=initial("left", _), right=initial("right", _))
    cards = (Card(x.title, x.text, x.picture, _hold(x.seconds, _)) for x in guide.steps)
    return Handout(
        title=_(words["title"]).format(manoeuvre=guide.title, ear=ear),
        lead=f"{_(words['lead'])} {legend}",
        sections=(
            Section(_("How often"), tuple(map(_, how_often))),
            Section(_("When to stop"), tuple(map(_, words["when_to_stop"])), "warning"),
        ),
        footer=footer(_),
        language=language,
        kind="manoeuvre",
        cards=tuple(cards),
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
