"""A pure-tone audiogram and a caloric test: their measurements, and the answers they imply."""

from collections.abc import Callable
from typing import Literal

from cupula import knowledge
from cupula.forms.conditions import all_true, any_true
from cupula.forms.questions import Answer, Answers
from cupula.forms.units import NO_RESPONSE
from cupula.records import Record

Ear = Literal["right", "left"]
Thresholds = dict[Ear, dict[int, float]]
"""In dB HL, by ear and frequency."""

EARS: tuple[Ear, ...] = ("right", "left")
OTHER: dict[Ear, Ear] = {"right": "left", "left": "right"}
FREQUENCIES = {
    "air": (250, 500, 1000, 2000, 3000, 4000, 6000, 8000),
    "bone": (250, 500, 1000, 2000, 3000, 4000),
}
THRESHOLDS = {
    f"{conduction}_{ear}_{hertz}": (conduction, ear, hertz)
    for conduction, frequencies in FREQUENCIES.items()
    for ear in EARS
    for hertz in frequencies
}
"""The conduction, ear and frequency of each threshold, by its question's name."""


class Audiogram(Record, frozen=True, kw_only=True):
    """Thresholds and findings. A finding is None if the tested frequencies cannot decide it."""

    air: Thresholds
    bone: Thresholds
    average_left: float | None
    average_right: float | None
    asymmetric: bool | None
    worse_ear: Ear | None
    """The ear with the sensorineural asymmetry, or with the low-tone loss."""
    conductive_left: bool | None
    conductive_right: bool | None
    air_bone_gaps: Thresholds
    low_tone_loss: bool | None
    """The Bárány Society's criterion for Menière's disease."""
    sudden_loss_pattern: bool | None
    """Whether it is large enough to count as sudden deafness. Speed of onset is not judged."""


def questions() -> dict[str, dict[str, object]]:
    """A question for each threshold, as the knowledge files would declare it."""
    return {
        name: {
            "group": "audiogram",
            "label": f"{ear.capitalize()} {conduction} {hertz} Hz",
            "text": f"{ear.capitalize()} ear, {conduction} conduction at {hertz} Hz",
            "type": "number",
            "minimum": -20,
            "maximum": NO_RESPONSE,
            "unit": "dB HL",
            "help": f"{NO_RESPONSE} stands for no response.",
        }
        for name, (conduction, ear, hertz) in THRESHOLDS.items()
    }


def audiogram_of(answers: Answers) -> Audiogram | None:
    """The audiogram in the answers, or None if no threshold was given."""
    given = {name: x for name in THRESHOLDS if (x := answers.get(name)) is not None}
    levels: dict[str, Thresholds] = {way: {ear: {} for ear in EARS} for way in FREQUENCIES}
    for name, level in given.items():
        conduction, ear, hertz = THRESHOLDS[name]
        levels[conduction][ear][hertz] = float(level)
    return _Hearing(levels["air"], levels["bone"]).audiogram() if given else None


def settled(answers: Answers) -> dict[str, Answer]:
    """The answers that follow from an audiogram, and from the four caloric responses."""
    found = _caloric_asymmetry(answers)
    if audiogram := audiogram_of(answers):
        found |= audiogram_answers(audiogram)
    return {name: answer for name, answer in found.items() if answer is not None}


def audiogram_answers(audiogram: Audiogram) -> dict[str, Answer]:
    return {
        "asymmetric_hearing": audiogram.asymmetric,
        "worse_ear": audiogram.worse_ear,
        "conductive_loss": any_true([audiogram.conductive_left, audiogram.conductive_right]),
        "low_tone_loss": audiogram.low_tone_loss,
        "sudden_loss_on_audiogram": audiogram.sudden_loss_pattern,
    }


def _caloric_asymmetry(answers: Answers) -> dict[str, Answer]:
    """Jongkees' formula."""
    speeds = [answers.get(f"caloric_{ear}_{water}") for ear in EARS for water in ("warm", "cool")]
    known = [float(speed) for speed in speeds if speed is not None]
    if len(known) < len(speeds) or not any(known):
        return {}
    right, left = sum(known[:2]), sum(known[2:])
    return {
        "caloric_asymmetry": round(100 * abs(right - left) / (right + left), 1),
        "caloric_weaker_ear": None if left == right else "left" if left < right else "right",
    }


class _Hearing:
    """Each measure takes an ear and a frequency, and gives decibels, or None if it is not known."""

    def __init__(self, air: Thresholds, bone: Thresholds) -> None:
        self.air, self.bone = air, bone
        self.rules = knowledge.read("audiogram")

    def audiogram(self) -> Audiogram:
        asymmetry = self.meets("asymmetry", self.sensorineural_difference)
        low_tone = self.meets("low_tone", self.low_tone_difference)
        conductive = self.meets("air_bone_gap", self.possible_gap)
        is_bilateral = all(self.meets("low_tone_both_ears", self.cochlea).values())
        worse = [ear for ear in EARS if asymmetry[ear] or low_tone[ear]]
        return Audiogram(
            air=self.air,
            bone=self.bone,
            average_left=self.average("left"),
            average_right=self.average("right"),
            asymmetric=any_true(asymmetry.values()),
            worse_ear=worse[0] if len(worse) == 1 else None,
            conductive_left=conductive["left"],
            conductive_right=conductive["right"],
            air_bone_gaps={
                ear: {hz: gap for hz in self.bone[ear] if (gap := self.gap(ear, hz)) is not None}
                for ear in EARS
            },
            low_tone_loss=any_true([*low_tone.values(), None if is_bilateral else False]),
            sudden_loss_pattern=any_true(
                self.meets("sudden", self.sensorineural_difference).values()
            ),
        )

    def average(self, ear: Ear) -> float | None:
        tones, air = self.rules["average"]["frequencies"], self.air[ear]
        return sum(air[hertz] for hertz in tones) / len(tones) if air.keys() >= {*tones} else None

    def meets(
        self, name: str, measure: Callable[[Ear, int], float | None]
    ) -> dict[Ear, bool | None]:
        """Whether each ear meets a criterion."""
        rule, verdicts = self.rules["criteria"][name], {}
        for ear in EARS:
            measured = {hertz: measure(ear, hertz) for hertz in rule["frequencies"]}
            reached = [
                None if decibels is None else decibels >= rule["decibels"]
                for hertz, decibels in measured.items()
                if decibels is not None or hertz not in rule.get("optional", ())
            ]
            runs = zip(*(reached[start:] for start in range(rule["adjacent"])), strict=False)
            verdicts[ear] = any_true(map(all_true, runs))
        return verdicts

    def gap(self, ear: Ear, hertz: int) -> float | None:
        """The air-bone gap. Unknown if bone gave no response, since its maximum level is lower."""
        air, bone = self.air[ear].get(hertz), self.bone[ear].get(hertz)
        return None if air is None or bone is None or bone == NO_RESPONSE else air - bone

    def possible_gap(self, ear: Ear, hertz: int) -> float | None:
        """The air-bone gap, taken as 0 where air is normal or bone gave no response."""
        if (gap := self.gap(ear, hertz)) is not None:
            return gap
        is_normal = self.air[ear].get(hertz, NO_RESPONSE) <= self.rules["average"]["grades"]["mild"]
        return 0 if is_normal or self.bone[ear].get(hertz) == NO_RESPONSE else None

    def has_gap(self, ear: Ear, hertz: int) -> bool:
        least: float = self.rules["criteria"]["air_bone_gap"]["decibels"]
        return (self.gap(ear, hertz) or 0) >= least

    def cochlea(self, ear: Ear, hertz: int) -> float | None:
        """The sensorineural threshold: by bone if that tone was heard, or else by air."""
        bone = self.bone[ear].get(hertz)
        return self.air[ear].get(hertz, bone) if bone in (None, NO_RESPONSE) else bone

    def sensorineural_difference(self, ear: Ear, hertz: int) -> float | None:
        """How much worse than the other ear: by air, but by bone where there is a gap."""
        other = OTHER[ear]
        if self.has_gap(ear, hertz) or (self.has_gap(other, hertz) and hertz in self.bone[ear]):
            return _difference(self.cochlea(ear, hertz), self.cochlea(other, hertz))
        return _difference(self.air[ear].get(hertz), self.air[other].get(hertz))

    def low_tone_difference(self, ear: Ear, hertz: int) -> float | None:
        """The difference by bone. A large one by air alone is unknown: it could be conductive."""
        if hertz in self.bone[ear]:
            return _difference(self.cochlea(ear, hertz), self.cochlea(OTHER[ear], hertz))
        by_air = self.sensorineural_difference(ear, hertz)
        return None if (by_air or 0) >= self.rules["criteria"]["low_tone"]["decibels"] else by_air


def _difference(level: float | None, other: float | None) -> float | None:
    return None if level is None or other is None else level - other
