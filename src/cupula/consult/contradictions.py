"""Answers that disagree with each other, with the list of medicines, or with a measured test."""

from collections.abc import Iterator

from cupula import knowledge
from cupula.consult.results import Contradiction
from cupula.consult.safety import BOOK, Remark
from cupula.forms import audiogram, medicines
from cupula.forms.catalogue import ENTRIES, load_file
from cupula.forms.conditions import unique
from cupula.forms.questions import Answer, Answers

BETWEEN_EARS = load_file("audiogram", tuple[Remark, ...], "conflicts")
BONE_BELOW_AIR = knowledge.read("audiogram")["implausible"]["bone_worse_than_air"]
ROUNDING = 1
"""How far a report's caloric asymmetry may be from ours, in percentage points."""
OVERRULED = "the measurements give another answer, and theirs counts."


def contradictions(given: Answers, counted: Answers) -> Iterator[Contradiction]:
    """`counted` are the answers that count: see `catalogue.that_count`."""
    yield from (r.contradiction(counted) for r in BOOK.contradictions if r.when.holds(counted))
    yield from _with_medicines(given)
    yield from _with_tests(given, counted)


def _with_tests(given: Answers, counted: Answers) -> Iterator[Contradiction]:
    for name, measured in audiogram.settled(given).items():
        if _is_overruled(given.get(name), measured):
            yield Contradiction(f"{ENTRIES[name].label}: {OVERRULED}", (name,))
    yield from (each.contradiction(given) for each in BETWEEN_EARS if each.when.holds(counted))
    found = audiogram.audiogram_of(given)
    for ear, gaps in found.air_bone_gaps.items() if found else ():
        if tones := [hertz for hertz, gap in gaps.items() if gap <= -BONE_BELOW_AIR]:
            names = (f"{way}_{ear}_{hertz}" for hertz in tones for way in audiogram.FREQUENCIES)
            text = f"Bone conduction is much worse than air in the {ear} ear. Check the audiogram."
            yield Contradiction(text, tuple(names))


def _is_overruled(given: Answer, measured: Answer) -> bool:
    """Whether the test contradicts the answer. A yes is kept, because hearing fluctuates."""
    if given is None or given is True:
        return False
    if isinstance(measured, float):
        return abs(float(given) - measured) > ROUNDING
    return given != measured


def _with_medicines(given: Answers) -> Iterator[Contradiction]:
    """The `takes_` answers that the list contradicts. Either way, the medicine counts as taken."""
    if (listed := medicines.listed(given)) is None:
        return
    settled = medicines.settled(given)
    answered_no = (name for name in medicines.TICKS if given.get(f"takes_{name}") is False)
    if denied := [name for name in answered_no if settled.get(f"takes_{name}")]:
        found = ", ".join(unique(each.title for each in listed if any(map(each.counts_as, denied))))
        yield _conflict("no", denied, f"{found}. The list counts.")
    if all(each.is_recognised for each in listed) and (lacking := medicines.left_out(given)):
        yield _conflict("yes", lacking, "none. The yes counts, and the list is incomplete.")


def _conflict(answer: str, classes: list[str], on_list: str) -> Contradiction:
    questions = [f"takes_{name}" for name in classes]
    kinds = " and for ".join(ENTRIES[name].phrase for name in questions)
    text = f"The answer is {answer} for {kinds}, but the list has {on_list}"
    return Contradiction(text, (*questions, medicines.QUESTION))
