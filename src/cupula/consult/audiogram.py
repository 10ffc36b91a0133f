"""Where an audiogram or a caloric test disagrees with the other answers, or with itself."""

from collections.abc import Iterator

from cupula import knowledge
from cupula.consult.results import Contradiction
from cupula.consult.safety import Remark
from cupula.forms import audiogram
from cupula.forms.catalogue import ENTRIES, load_file
from cupula.forms.questions import Answer, Answers

BETWEEN_EARS = load_file("audiogram", tuple[Remark, ...], "conflicts")
BONE_BELOW_AIR = knowledge.read("audiogram")["implausible"]["bone_worse_than_air"]
ROUNDING = 1
"""How far a report's caloric asymmetry may be from ours, in percentage points."""
OVERRULED = "the measurements give another answer, and theirs counts."


def conflicts(given: Answers, counted: Answers) -> Iterator[Contradiction]:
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
