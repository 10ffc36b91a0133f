"""An audiogram in words, and drawn by the usual conventions."""

from collections.abc import Iterator
from itertools import pairwise
from math import log2

from cupula import knowledge
from cupula.forms.audiogram import EARS, FREQUENCIES, Audiogram, Ear
from cupula.forms.units import NO_RESPONSE

COLOURS: dict[Ear, str] = {"right": "#c8201a", "left": "#1650c8"}
OUTWARDS: dict[Ear, int] = {"right": -1, "left": 1}
"""As if facing the patient, so that the right ear is on the left."""
SYMBOLS: dict[tuple[str, Ear], str] = {
    ("air", "right"): "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
    ("air", "left"): "m-4.5-4.5l9 9m0-9l-9 9",
    ("bone", "right"): "m-6-5l-7 5l7 5",
    ("bone", "left"): "m6-5l7 5l-7 5",
}
LOUDEST = {"air": 120, "bone": 70}
"""The level at which "no response" is drawn: about an audiometer's maximum."""
OCTAVE = 52
"""In pixels. By convention it is as long as 20 dB."""
LEFT, TOP, MARGIN, WIDTH = 42, 40, 22, 358


def summary(audiogram: Audiogram, may_be_sudden: bool = True) -> list[str]:
    """Sentences for the note, the letter and the page. An open finding says what it needs."""
    averages = {"right": audiogram.average_right, "left": audiogram.average_left}
    known = [f"{ear} {_graded(level)}" for ear, level in averages.items() if level is not None]
    lines = []
    if known:
        lines.append(f"Audiogram, average by air (0.5, 1, 2 and 4 kHz): {', '.join(known)}.")
    if any(NO_RESPONSE in tones.values() for tones in audiogram.air.values()):
        lines.append(f"No response counts as {NO_RESPONSE} dB.")
    lines += [_asymmetry(audiogram), *_gaps(audiogram), *_low_tone(audiogram)]
    if may_be_sudden and audiogram.sudden_loss_pattern:
        lines.append("If it came within 72 hours, it is large enough to count as sudden loss.")
    return lines


def thresholds(audiogram: Audiogram) -> list[str]:
    """Such as "Right air: 10 at 0.5, 15 at 1 kHz", for wherever the drawing cannot be seen."""
    return [
        f"{ear.capitalize()} {conduction}: "
        + ", ".join(
            f"{'NR' if level == NO_RESPONSE else f'{level:g}'} at {hertz / 1000:g}"
            for hertz, level in ears[ear].items()
        )
        + " kHz"
        for conduction, ears in (("air", audiogram.air), ("bone", audiogram.bone))
        for ear in EARS
        if ears[ear]
    ]


def _graded(level: float) -> str:
    grades = knowledge.read("audiogram")["average"]["grades"]
    reached = [f"{grade} loss" for grade, start in grades.items() if level >= start]
    return f"{level:g} dB HL ({reached[-1] if reached else 'normal'})"


def _asymmetry(audiogram: Audiogram) -> str:
    if audiogram.asymmetric is None:
        return "To show asymmetry, an audiogram needs 0.5, 1, 2, 4 and 8 kHz in both ears."
    if not audiogram.asymmetric:
        return "No sensorineural asymmetry by NICE NG98."
    ear = audiogram.worse_ear
    side = f", worse on the {ear}" if ear else ""
    if ear and not audiogram.bone[ear]:
        return f"Asymmetric by NICE NG98{side}. Without bone conduction, it could be conductive."
    return f"Asymmetric by NICE NG98{side}."


def _gaps(audiogram: Audiogram) -> Iterator[str]:
    conductive = {"right": audiogram.conductive_right, "left": audiogram.conductive_left}
    for ear in EARS:
        if conductive[ear]:
            widest = max(audiogram.air_bone_gaps[ear].values())
            yield f"Conductive loss on the {ear}: an air-bone gap of up to {widest:g} dB."
    if any(audiogram.air_bone_gaps.values()) and {*conductive.values()} == {False}:
        yield "No air-bone gap of note."


def _low_tone(audiogram: Audiogram) -> Iterator[str]:
    if audiogram.low_tone_loss:
        yield "It meets the Bárány criterion for low-tone loss."
    elif audiogram.low_tone_loss is None and audiogram.asymmetric:
        yield "The Bárány criterion for low-tone loss needs bone conduction at 0.25 to 1 kHz."


def drawing(audiogram: Audiogram) -> str:
    """An SVG element that needs no style sheet. It holds only numbers and our own words."""
    series = (*audiogram.air.values(), *audiogram.bone.values())
    levels = [level for tones in series for level in tones.values()]
    chart = _Chart(quietest=-20 if min(levels) < -10 else -10)
    parts = list(chart.grid())
    for ear in EARS:
        parts += chart.tones("air", ear, audiogram.air[ear])
        parts += chart.tones("bone", ear, audiogram.bone[ear])
    foot = chart.y(LOUDEST["air"]) + 34
    parts += _key(foot, has_no_response=NO_RESPONSE in levels)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {foot + 32:g}" '
        f'width="{WIDTH}" role="img" font-family="sans-serif" font-size="11" fill="#182a2e">'
        f"<title>Audiogram, in dB HL. {'. '.join(thresholds(audiogram))}</title>"
        f'<rect width="100%" height="100%" rx="8" fill="#fff"/>{"".join(parts)}</svg>'
    )


class _Chart:
    def __init__(self, quietest: int) -> None:
        self.quietest = quietest

    def x(self, hertz: int) -> float:
        return round(LEFT + MARGIN + OCTAVE * log2(hertz / 250), 1)

    def y(self, level: float) -> float:
        return round(TOP + (level - self.quietest) * OCTAVE / 20, 1)

    def grid(self) -> Iterator[str]:
        right, bottom = self.x(8000) + MARGIN, self.y(LOUDEST["air"])
        normal = self.y(knowledge.read("audiogram")["average"]["grades"]["mild"])
        yield f'<path d="M{LEFT} {TOP}H{right}V{normal}H{LEFT}z" fill="#f0f5f1"/>'
        for level in range(self.quietest, LOUDEST["air"] + 1, 10):
            yield _line(f"M{LEFT} {self.y(level)}H{right}", "#55666a" if level == 0 else "#d5d9d8")
            yield _text(LEFT - 5, self.y(level) + 4, str(level).replace("-", "−"), "end")
        for hertz in FREQUENCIES["air"]:
            is_octave = log2(hertz / 250).is_integer()
            dashes = "" if is_octave else 'stroke-dasharray="2 3"'
            yield _line(f"M{self.x(hertz)} {TOP}V{bottom}", "#d5d9d8", dashes)
            yield _text(self.x(hertz), TOP - 8, f"{hertz / 1000:g}", "middle")
        yield _text((LEFT + right) / 2, 15, "Frequency (kHz)", "middle")
        yield _text(4, 15, "dB HL", "start")

    def tones(self, conduction: str, ear: Ear, tones: dict[int, float]) -> Iterator[str]:
        """Only thresholds by air are joined, and never across one that was not heard."""
        for (low, a), (high, b) in pairwise(tones.items() if conduction == "air" else ()):
            if NO_RESPONSE not in (a, b):
                path = f"M{self.x(low)} {self.y(a)}L{self.x(high)} {self.y(b)}"
                yield _line(path, COLOURS[ear], 'stroke-width="1.3"')
        for hertz, level in tones.items():
            x, y = self.x(hertz), self.y(LOUDEST[conduction] if level == NO_RESPONSE else level)
            yield _symbol(f"M{x} {y}{SYMBOLS[conduction, ear]}", COLOURS[ear])
            if level == NO_RESPONSE:
                out = OUTWARDS[ear]
                start = x + out * (4 if conduction == "air" else 6)
                yield _symbol(_arrow(start, y + 5, out), COLOURS[ear])


def _key(top: float, has_no_response: bool) -> Iterator[str]:
    for (conduction, ear), symbol in SYMBOLS.items():
        x, y = LEFT + (6 if ear == "right" else 106), top + (0 if conduction == "air" else 18)
        centred = x - (9 * OUTWARDS[ear] if conduction == "bone" else 0)
        yield _symbol(f"M{centred} {y}{symbol}", COLOURS[ear])
        yield _text(x + 12, y + 4, f"{ear.capitalize()}, {conduction}", "start")
    if has_no_response:
        yield _symbol(_arrow(LEFT + 202, top - 4, 1), "#182a2e")
        yield _text(LEFT + 218, top + 4, "No response", "start")


def _arrow(x: float, y: float, out: int) -> str:
    return f"M{x:g} {y:g}l{7 * out} 8m0-5v5h{-5 * out}"


def _symbol(path: str, colour: str) -> str:
    return _line(path, colour, 'stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"')


def _line(path: str, colour: str, more: str = "") -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" {more}/>'


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{words}</text>'
