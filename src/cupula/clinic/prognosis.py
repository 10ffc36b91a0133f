"""Severity and the chance of recovery after acute unilateral vestibulopathy."""

import math
from functools import cache

import numpy as np

from cupula.clinic.reading import read_answer
from cupula.clinic.results import Prognosis, Safety
from cupula.errors import InputError
from cupula.models.probit import Band, Probit
from cupula.models.storage import load_model
from cupula.questions import Answers
from cupula.records import Record

LATEST_DAY = 31
LOW_GAIN = 0.70
CURVE_ENDS_AT = 1.0
SEVERITY_WORDS = {
    "severe": "Severe loss",
    "moderate": "Moderate loss",
    "non_significant": "No significant loss",
}
OUTCOME = "a gain of 0.70 or more at ten weeks"
CAUTIONS = (
    "It holds only once a clinician has diagnosed acute unilateral vestibulopathy, for a gain "
    f"measured within {LATEST_DAY} days of onset.",
    "It predicts the reflex, not the symptoms, which can improve even if the reflex does not.",
)
STROKE_CAUTION = (
    "Normal gains on both sides during acute, ongoing vertigo are a stroke pattern, not good news."
)


class Point(Record, frozen=True):
    gain: float
    probability: float | None
    low: float
    high: float


class Segment(Record, frozen=True):
    """One band of the curve. It has points only where the model gives a figure."""

    band: str
    title: str
    start: float
    end: float
    points: tuple[Point, ...]


def prognosis(gain: float | str, days: float | None = None) -> Prognosis:
    """For the affected side's lateral gain, measured `days` after onset."""
    model, probit = load_model("recovery"), _probit()
    if (answer := read_answer(model.questions[0], gain)) is None:
        raise InputError("A prognosis needs the gain, such as 0.53.")
    gain = float(answer)
    if days is not None and not 0 <= days < math.inf:
        raise InputError(f"The days since onset are {days:g}. They must be a number from 0.")
    in_time = days is None or days <= LATEST_DAY
    band = probit.bands[int(probit.band_of(np.array([gain]))[0])]
    probability, interval = _figures(gain) if in_time else (None, None)
    in_ten, chance, summary = _wording(band, probability, interval)
    if not in_time:
        summary = f"No figure: the model covers gains measured within {LATEST_DAY} days of onset."
    spread = f"The 95% interval is {_span(interval)}. " if interval and probability else ""
    return Prognosis(
        gain=gain,
        severity=band.name if in_time else None,
        probability=probability,
        interval=interval,
        severity_text=SEVERITY_WORDS[band.name] if in_time else "Not graded",
        chance=chance,
        in_ten=in_ten,
        summary=summary,
        uncertainty=spread + model.validation.summary,
        cautions=(STROKE_CAUTION, *CAUTIONS) if gain >= LOW_GAIN else CAUTIONS,
        source=model.provenance.source,
    )


def prognosis_of(answers: Answers, safety: Safety) -> Prognosis | str:
    """A patient's prognosis, or the reason that it is withheld (empty if nobody would ask)."""
    gains = {
        side: float(gain)
        for side in ("left", "right")
        if (gain := answers.get(f"gain_{side}")) is not None
    }
    if not answers.get("confirmed_vestibulopathy"):
        expected = answers.get("course") == "single_ongoing" and safety.urgency == "routine"
        return "It needs your confirmation of acute unilateral vestibulopathy." if expected else ""
    if safety.urgency != "routine":
        return "There is none until every escalation rule is known not to apply."
    if answers.get("course") == "recurrent":
        return "The model is for one long spell, and these attacks come and go."
    side = answers.get("affected_side") or min(gains, key=gains.__getitem__, default=None)
    if side not in gains:
        return "It needs the affected side's lateral gain."
    gain = gains[str(side)]
    if len(gains) == 1 and gain >= LOW_GAIN and not answers.get("affected_side"):
        return "The only gain given is normal. Say which side is affected."
    if gain >= LOW_GAIN > min(gains.values()):
        return "The side said to be affected has a normal gain, and the other a low one."
    if len(gains) == 2 and max(gains.values()) < 0.6:
        return "Both gains are under 0.60, and the model is for a one-sided loss."
    # A gain cannot have been measured later than today, so a recent onset dates it well enough.
    days = answers.get("gain_days")
    days = answers.get("days_since_onset") if days is None else days
    if days is None or float(days) > LATEST_DAY:
        return f"It needs a gain known to have been measured within {LATEST_DAY} days of onset."
    return prognosis(gain, float(days))


@cache
def curve() -> tuple[Segment, ...]:
    """The chance of recovery against gain, for drawing."""
    edges = [0, *_probit().thresholds, CURVE_ENDS_AT]
    segments = []
    for band, start, end in zip(_probit().bands, edges, edges[1:], strict=False):
        hundredths = range(round(start * 100) + 1, round(end * 100) + 1)
        gains = [start + 1e-9, *(n / 100 for n in hundredths)]
        figures = ((gain, *_figures(gain)) for gain in gains)
        points = tuple(Point(gain, p, *interval) for gain, p, interval in figures if interval)
        segments.append(Segment(band.name, SEVERITY_WORDS[band.name], start, end, points))
    return tuple(segments)


def _probit() -> Probit:
    probit = load_model("recovery").predictor
    assert isinstance(probit, Probit)
    return probit


def _figures(gain: float) -> tuple[float | None, tuple[float, float] | None]:
    model = load_model("recovery")
    probability = float(model.predict(model.sheet({"gain": gain})).probabilities[0, 1])
    return None if math.isnan(probability) else probability, _probit().interval(gain)


def _wording(
    band: Band, probability: float | None, interval: tuple[float, float] | None
) -> tuple[int | None, str, str]:
    """The icons to fill, the chance in words, and a sentence that holds it."""
    if interval is None:
        return (
            None,
            "",
            f"The study gives no figure below a gain of {_probit().numbers_from}.",
        )
    if probability is None:
        return None, _span(interval), f"The study gives {_span(interval)} for {OUTCOME}."
    # The severe curve falls as gain rises, which is noise: a worse ear must not read as better.
    in_ten = round(10 * (sum(band.stated) / 2 if band.stated else probability))
    figure = _span(band.stated) if band.stated else f"{probability:.0%}"
    chance = f"about {in_ten} in 10"
    return in_ten, chance, f"{chance.capitalize()} ({figure}) reach {OUTCOME}."


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0] * 100:.0f}–{interval[1]:.0%}"
