"""Severity and the chance of recovery after acute unilateral vestibulopathy."""

import math
from functools import cache

import numpy as np
from msgspec.structs import replace

from cupula.consult.ranking import Ranker
from cupula.consult.results import Expected, Prognosis, Safety
from cupula.consult.sources import Sourced
from cupula.errors import InputError
from cupula.forms.answers import read_answer, read_codes
from cupula.forms.catalogue import load_file, with_implied
from cupula.forms.conditions import Condition
from cupula.forms.questions import Answers, Question, Sheet
from cupula.models.model import Model
from cupula.models.probit import Probit, Span
from cupula.models.storage import load_model
from cupula.models.trajectory import Trajectory
from cupula.records import Record
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.pattern import as_shown, classify


class Exclusion(Record, frozen=True):
    when: Condition
    reason: str
    needs: str | None = None


class Eligibility(Sourced, frozen=True):
    """Who is given a prognosis. knowledge/prognosis.toml explains each field."""

    diagnosis: str
    latest_day: int
    recovered_gain: float
    expected_when: Condition
    offered_when: Condition
    withheld: tuple[Exclusion, ...]


GATE = load_file("prognosis", Eligibility)
LATEST_DAY, RECOVERED = GATE.latest_day, GATE.recovered_gain
LOW_GAIN = CUTOFF["one_sided_gain"]
CURVE_ENDS_AT = 1.0
SEVERITY_WORDS = {
    "severe": "Severe loss",
    "moderate": "Moderate loss",
    "non_significant": "No significant loss",
}
OUTCOME = f"a gain of {RECOVERED:.2f} or more at ten weeks"
CAUTIONS = (
    "It holds only once a clinician has diagnosed acute unilateral vestibulopathy, for a gain "
    f"measured within {LATEST_DAY} days of onset.",
    "It predicts the reflex, not the symptoms, which can improve even if the reflex does not.",
)
STROKE_CAUTION = (
    "Normal gains on both sides during acute, ongoing vertigo are a stroke pattern, not good news."
)
TOO_HIGH = (
    f"No reflex has a gain much over {CUTOFF['suspect_gain']}. Check the figure, the calibration "
    "and the goggles' fit."
)
GAIN_FROM = {
    "device": "This uses the device's own gain, as in the study behind the prognosis.",
    "traces": "Cupula measured the gain from the traces. The study behind the prognosis used ICS "
    "Impulse's own gains, and devices are not interchangeable.",
}
SIDE_ASSUMED = "The traces named no side, so left and right were assumed."
SIMULATED = "The gain is simulated. It is not a patient's."
ROUGH = "Its chances have not been shown to hold in real patients, so read them as rough."
DAYS = Question("days", "number", "Days from onset", minimum=0, unit="days")


class CurvePoint(Record, frozen=True):
    gain: float
    probability: float | None
    low: float
    high: float


class Segment(Record, frozen=True):
    """One band of the curve. It has points only where the model gives a figure."""

    title: str
    start: float
    end: float
    points: tuple[CurvePoint, ...]


class Withheld(Record, frozen=True):
    """Why there is no prognosis, and the question that could change that."""

    reason: str
    needs: str | None = None


def prognosis(gain: float | str, days: float | str | None = None) -> Prognosis:
    """For the affected side's lateral gain, measured `days` after onset."""
    model = load_model("recovery")
    if 10 <= (typed := read_codes(model.questions[0], [str(gain).rstrip("% ")])[0]) <= 130:
        raise InputError(
            f"The gain is {typed:g}. It must be {model.questions[0].allowed}, and not a "
            f"percentage. Did you mean {typed / 100:.2f}?"
        )
    if (answer := read_answer(model.questions[0], gain)) is None:
        raise InputError("A prognosis needs the gain, such as 0.53.")
    since = read_answer(DAYS, days)
    return _from_probit(model, float(answer), in_time=since is None or float(since) <= LATEST_DAY)


def measured(recovery: Ranker) -> str:
    """The consultation's name for a recovery model's baseline measurement, or "" if it has none."""
    name = recovery.model.measurement or recovery.model.predictor.baseline
    return recovery.names[name] if name else ""


def own_questions(recovery: Ranker) -> list[str]:
    """A model's questions, without a gain: that is taken from `gain_left` or `gain_right`."""
    gain = measured(recovery) if _takes_a_gain(recovery.model) else None
    return [name for name in recovery.names.values() if name != gain]


def prognosis_of(answers: Answers, safety: Safety, recovery: Ranker) -> Prognosis | Withheld:
    """The prognosis, or why there is none. The same exclusions apply to every model."""
    model = recovery.model
    if safety.urgency != "routine":
        return Withheld("There is none until every escalation rule is known not to apply.")
    for exclusion in GATE.withheld:
        if exclusion.when.holds(answers):
            return Withheld(exclusion.reason, exclusion.needs)
    value = _measurement(answers, measured(recovery), is_gain=_takes_a_gain(model))
    if isinstance(value, Withheld):
        return value
    facts = {**with_implied(answers), measured(recovery): value}
    patient = recovery.patient(facts)
    for question, code in zip(patient.questions, patient.codes[0], strict=True):
        if question.is_invalid(code):
            return Withheld(f"{code:g} is outside the model's range: it takes {question.allowed}.")
    # A gain cannot have been measured later than today, so a recent onset shows that it is in time.
    days = answers.get("gain_days")
    days = answers.get("days_since_onset") if days is None else days
    if days is None or float(days) > LATEST_DAY:
        reason = f"It needs a gain known to have been measured within {LATEST_DAY} days of onset."
        return Withheld(reason, "gain_days")
    found, cautions = model.predict(patient), _gain_cautions(answers)
    if model.predictor.measurement:
        outlook = _from_probit(model, value, in_time=True)
    elif _takes_a_gain(model) and as_shown(value) >= (model.recovered_at or RECOVERED):
        return Withheld("This gain is already one that the model counts as recovered.")
    elif found.declined[0]:
        return Withheld(found.notes[0], recovery.next_question(facts))
    elif model.predictor.baseline:
        outlook = _from_trajectory(model, patient, value, float(found.probabilities[0, 1]))
    else:
        outlook = _from_regression(model, patient, value, float(found.probabilities[0, 1]))
    cautions += [found.notes[0]] if found.notes[0] and not found.declined[0] else []
    return replace(outlook, cautions=(*cautions, *outlook.cautions))


def _gain_cautions(answers: Answers) -> list[str]:
    """The cautions that came with the gains from a head impulse test."""
    flags = {"simulated": SIMULATED, "side_assumed": SIDE_ASSUMED}
    said = [text for name, text in flags.items() if answers.get(name)]
    said += [str(answers["gain_cautions"])] if answers.get("gain_cautions") else []
    return said + [text for key, text in GAIN_FROM.items() if answers.get("gain_from") == key]


def _measurement(answers: Answers, name: str, is_gain: bool) -> float | Withheld:
    """The value that the model takes. For a gain, that defaults to the affected side's."""
    gains = {
        side: float(gain)
        for side in ("left", "right")
        if (gain := answers.get(f"gain_{side}")) is not None
    }
    if len(gains) == 2 and (found := classify(*gains.values())).pattern == "two_sided_reduction":
        return Withheld(f"{found.reason} The model is for a one-sided loss.")
    affected = answers.get("affected_side")
    side = affected or min(gains, key=gains.__getitem__, default=None)
    own = answers.get(name)
    value = float(own) if own is not None else gains.get(str(side)) if is_gain else None
    if value is None:
        wanted = "the affected side's lateral gain" if is_gain else f"the model's own {name}"
        to_ask = f"gain_{affected}" if affected else "affected_side"
        return Withheld(f"It needs {wanted}.", name or to_ask)
    if is_gain and gains and as_shown(value) >= LOW_GAIN:
        if as_shown(min(gains.values())) < LOW_GAIN:
            return Withheld("The side said to be affected has a normal gain, and the other not.")
        if own is None and len(gains) == 1 and not affected:
            reason = "The only gain given is normal. Say which side is affected."
            return Withheld(reason, "affected_side")
    return value


def _from_regression(model: Model, patient: Sheet, gain: float, probability: float) -> Prognosis:
    """For a regression or its points score. These have no bands, so severity is not graded."""
    limits = None if model.recalibration else model.predictor.limits(model.at_edges(patient))
    interval = (float(limits[0][0]), float(limits[1][0])) if limits else None
    outcome = f"a gain of {model.recovered_at or RECOVERED:.2f} or more at its study's follow-up"
    return _prognosis(model, gain, outcome, probability, interval)


def _from_trajectory(model: Model, patient: Sheet, value: float, probability: float) -> Prognosis:
    fitted = model.predictor
    assert isinstance(fitted, Trajectory)
    digits = fitted.decimals
    course = []
    for when, forecast in fitted.course(model.at_edges(patient)).items():
        mean, low, high = (round(float(figure[0]), digits) for figure in forecast)
        course.append(Expected(when, mean, low, high, digits))
    outcome = f"{fitted.goal.in_words(_measure(model))} at {fitted.when}"
    chance = None if fitted.goal.cut_off is None else probability
    return _prognosis(model, value, outcome, chance, None, course=tuple(course))


def _from_probit(model: Model, gain: float, in_time: bool) -> Prognosis:
    probit, published = _probit(model), _is_the_published_curve(model)
    gain = float(probit.rounded(np.array([gain]))[0])
    band = probit.bands[int(probit.band_of(np.array([gain]))[0])]
    severity = band.name if in_time and band.name in SEVERITY_WORDS else None
    probability, interval = _figures(model, gain) if in_time else (None, None)
    outcome = OUTCOME if published else f"the outcome “{model.classes[1]}”, as its study defined it"
    outlook = _prognosis(model, gain, outcome, probability, interval, band.stated, severity)
    if outlook.chance:
        return outlook
    why = f"The study gives no figure below a gain of {probit.numbers_from}."
    if not in_time:
        why = f"No figure: the model covers gains measured within {LATEST_DAY} days of onset."
    return replace(outlook, summary=why)


def _prognosis(
    model: Model,
    gain: float,
    outcome: str,
    probability: float | None,
    interval: Span | None,
    stated: Span | None = None,
    severity: str | None = None,
    course: tuple[Expected, ...] = (),
) -> Prognosis:
    published = _is_the_published_curve(model)
    in_ten, chance, summary = _wording(stated, probability, interval, outcome)
    if model.provenance.cohort == "simulated":
        summary = f"From simulated patients, and not for use with real ones. {summary}".strip()
    spread = f"The 95% interval is {_span(interval)}. " if interval and probability else ""
    cautions: tuple[str, ...] = CAUTIONS if published else (CAUTIONS[0], model.intended_use)
    cautions += model.validation.cautions if course else ()
    if not published and not model.earns_percentages:
        cautions = (*cautions, ROUGH)
    if _takes_a_gain(model) and gain >= LOW_GAIN:
        too_high = [TOO_HIGH] if gain > CUTOFF["suspect_gain"] else []
        cautions = (*too_high, STROKE_CAUTION, *cautions)
    return Prognosis(
        gain=gain,
        measure=_measure(model),
        published=published,
        outcome=outcome,
        severity=severity,
        probability=probability,
        interval=interval,
        severity_text=SEVERITY_WORDS[severity] if severity else "Not graded",
        chance=chance,
        in_ten=in_ten,
        summary=summary,
        uncertainty=spread + model.validation.summary,
        cautions=cautions,
        source=model.provenance.source,
        course=course,
    )


@cache
def curve() -> tuple[Segment, ...]:
    """The published chance of recovery against gain, for drawing."""
    model = load_model("recovery")
    probit = replace(_probit(model), decimals=None)  # unrounded, to be smooth
    model, edges = replace(model, predictor=probit), [0, *probit.thresholds, CURVE_ENDS_AT]
    segments = []
    for band, start, end in zip(probit.bands, edges, edges[1:], strict=False):
        hundredths = range(round(start * 100) + 1, round(end * 100) + 1)
        gains = [start + 1e-9, *(n / 100 for n in hundredths)]
        figures = ((gain, *_figures(model, gain)) for gain in gains)
        points = tuple(CurvePoint(gain, p, *interval) for gain, p, interval in figures if interval)
        segments.append(Segment(SEVERITY_WORDS[band.name], start, end, points))
    return tuple(segments)


def _is_the_published_curve(model: Model) -> bool:
    """Compares the curve and not the file. The chart and the handout describe only this curve."""
    published, own = _probit(load_model("recovery")), model.predictor
    return isinstance(own, Probit) and own.bands == published.bands and not model.recalibration


def _probit(model: Model) -> Probit:
    assert isinstance(model.predictor, Probit)
    return model.predictor


def _measure(model: Model) -> str:
    own = model.predictor.baseline or model.predictor.measurement
    return own.replace("_", " ") if own and not _takes_a_gain(model) else "gain"


def _takes_a_gain(model: Model) -> bool:
    """Whether the model's measurement is a vHIT gain. Any other must never be given a gain."""
    if model.predictor.baseline:
        return model.baseline_gain is not None
    if (name := model.predictor.measurement) is None or name == "gain":
        return True
    from cupula.cohort.recognise import names_a_gain  # slow to load, so kept off the usual path

    return names_a_gain(name)


def _figures(model: Model, gain: float) -> tuple[float | None, Span | None]:
    probit = _probit(model)
    probability = float(model.predict(model.sheet({probit.question: gain})).probabilities[0, 1])
    return None if math.isnan(probability) else probability, probit.interval(gain)


def _wording(
    stated: Span | None, probability: float | None, interval: Span | None, outcome: str
) -> tuple[int | None, str, str]:
    """The icons to fill, the chance in words, and a sentence that holds it."""
    if probability is None:
        span = _span(interval) if interval else ""
        return None, span, f"The study gives {span} for {outcome}." if span else ""
    # The severe band's curve falls as gain rises, which is noise. Its stated range is used instead.
    share = sum(stated) / 2 if stated else probability
    in_ten = round(10 * share)
    figure = _span(stated) if stated else f"{min(max(share, 0.01), 0.99):.0%}"
    chance = {0: "fewer than 1 in 10", 10: "more than 9 in 10"}.get(in_ten, f"about {in_ten} in 10")
    return in_ten, chance, f"{chance.capitalize()} ({figure}) reach {outcome}."


def _span(interval: Span) -> str:
    return f"{interval[0] * 100:.0f}–{interval[1]:.0%}"
