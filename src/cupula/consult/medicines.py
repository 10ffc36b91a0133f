"""Which of a patient's medicines may matter to their dizziness, and why."""

from functools import cache

from msgspec.structs import replace

from cupula.consult.results import Culprit
from cupula.consult.sources import Sourced
from cupula.forms import formulary, medicines
from cupula.forms.catalogue import load_file
from cupula.forms.conditions import Condition, unique
from cupula.forms.medicines import Medicine
from cupula.forms.questions import Answers

MOST_SUGGESTIONS = 12
"""Finding a near spelling is slow, and a real list of medicines has fewer unknown words."""


class SideEffect(Sourced, frozen=True):
    title: str
    why: str
    suspect: Condition | None = None


@cache
def effects() -> dict[str, SideEffect]:
    return load_file("medicines/classes", dict[str, SideEffect], "effects")


def with_suggestions(answers: Answers) -> tuple[Medicine, ...]:
    """The list, with a near spelling for each word that is not recognised."""
    listed = medicines.listed(answers) or ()
    unknown = unique(word for medicine in listed for word in medicine.unrecognised)
    near = {word: formulary.nearest(word) for word in unknown[:MOST_SUGGESTIONS]}
    return tuple(
        replace(medicine, suggestions=unique(filter(None, map(near.get, medicine.unrecognised))))
        for medicine in listed
    )


def culprits(facts: Answers) -> tuple[Culprit, ...]:
    """Each effect that a listed medicine has. Those that fit this patient come first."""
    if not (listed := medicines.listed(facts)):
        return ()
    current = [medicine for medicine in listed if not medicine.maybe_stopped]
    found = [
        Culprit(
            effect=name,
            title=effect.title,
            medicines=unique(each.title for each in current if name in each.classes),
            fits=bool(effect.suspect and effect.suspect.holds(facts)),
            why=effect.why,
            source=effect.citation,
        )
        for name, effect in effects().items()
    ]
    return tuple(sorted((c for c in found if c.medicines), key=lambda culprit: not culprit.fits))
