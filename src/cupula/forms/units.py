"""The units that a number may be given in, and their conversion to the question's unit."""

import math
import re

from cupula.forms.questions import Question

# A month is 30 days, so that "1 month" falls within the safety rules' 30 days.
MINUTES = {"seconds": 1 / 60, "minutes": 1, "hours": 60, "days": 1440, "weeks": 7 * 1440,
           "months": 30 * 1440, "years": 365 * 1440}  # fmt: skip
SMALLER_UNIT = {"days": "hours", "hours": "minutes"}
NO_RESPONSE = 130
"""In dB HL, for a tone that was not heard at all: the British Society of Audiology's convention."""
SPELLINGS = {
    "seconds": ("s", "sec", "secs", "second", "sek", "sekunde", "sekunden", "seg", "segundo",
                "segundos", "seconde", "secondes", "secondo", "secondi"),
    "minutes": ("min", "mins", "minute", "minuten", "minutos", "minuto", "minuti"),
    "hours": ("h", "hr", "hrs", "hour", "std", "stunde", "stunden", "hora", "horas", "heure",
              "heures", "ora", "ore"),
    "days": ("d", "day", "tag", "tage", "tagen", "día", "días", "dia", "dias",
             "jour", "jours", "giorno", "giorni"),
    "weeks": ("wk", "wks", "week", "woche", "wochen", "semana", "semanas", "semaine", "semaines",
              "settimana", "settimane"),
    "months": ("mo", "month", "monat", "monate", "monaten", "mes", "meses", "mois", "mese", "mesi"),
    "years": ("a", "y", "yr", "yrs", "year", "jahr", "jahre", "jahren", "año", "años", "an", "ans",
              "année", "années", "anno", "anni"),
    "°C": ("Cel", "C", "degC", "celsius", "℃"),
    "°F": ("[degF]", "F", "degF", "fahrenheit", "℉"),
    "mmHg": ("mm[Hg]",),
    "bpm": ("/min", "beats/min", "{beats}/min", "beats per minute", "per minute", "beats a minute"),
    "%": ("%", "percent"),
    "dB HL": ("dB", "dB[HL]"),
    "°/s": ("deg/s", "deg/sec"),
    "g/L": ("g/L",),
    "g/dL": ("g/dL",),
    "mg/dL": ("mg/dL",),
    "mmol/L": ("mmol/L", "mmol"),
}  # fmt: skip
"""Other ways to write each unit. The first is its code in UCUM, which FHIR uses."""


def _key(unit: str) -> str:
    return re.sub(r"[\s°º.]|degrees?", "", unit.casefold())


_USUAL = {_key(way): unit for unit, ways in SPELLINGS.items() for way in (unit, *ways)}


def usual_name(unit: str) -> str:
    """A unit's usual name: "hours" for "h" or "Hrs". Any other loses only its case and spacing."""
    return _USUAL.get(_key(unit), _key(unit))


def choices(question: Question) -> tuple[str, ...]:
    """Every unit that an answer may name, the question's own among them."""
    own = usual_name(question.unit)
    if own in MINUTES:
        return tuple(MINUTES)
    if own in ("°C", "°F"):
        return ("°C", "°F")
    return (question.unit, *question.other_units) if question.unit else ()


def _in_natural_unit(question: Question, number: float) -> tuple[float, str]:
    """An answer in the unit that a person would give it in: 0.0625 days is 1.5 hours."""
    if (own := usual_name(question.unit)) not in MINUTES:
        return number, question.unit
    amounts = [(number * _factor(own, unit), unit) for unit in reversed(MINUTES)]
    readable = [(amount, unit) for amount, unit in amounts if round(amount, 6) >= 1]
    for step in (0.5, 0.1):
        for amount, unit in readable:
            if amount < 120 and math.isclose(amount / step, round(amount / step), rel_tol=1e-6):
                return round(amount, 1), unit
    return number, question.unit


def in_words(question: Question, number: float) -> str:
    """Such as "1.5 hours", "37.8 °C" or "70 mg/dL (3.9 mmol/L)".

    The unit that was typed is not stored, so each unit that it could have been is shown.
    """
    if question.unit == "dB HL" and number == NO_RESPONSE:
        return "no response"
    amount, unit = _in_natural_unit(question, number)
    if unit in SMALLER_UNIT and amount % 0.5:
        return _in_two_units(amount, unit)
    unit = unit.removesuffix("s") if amount == 1 and unit in MINUTES else unit
    own = f"{amount:.{3 if abs(amount) < 100 else 6}g} {unit}".strip()
    if not (other := _in_other_unit(question, number)):
        return own
    return f"{own} ({other})" if _is_round(number) else f"{other} ({round(number, 1):g} {unit})"


def _in_two_units(amount: float, unit: str) -> str:
    """Such as "2 hours 24 minutes", and not "2.4 hours"."""
    smaller = SMALLER_UNIT[unit]
    size = round(MINUTES[unit] / MINUTES[smaller])
    if amount < 1 and unit == "days":
        return _in_two_units(amount * size, smaller)
    counts = zip(divmod(max(1, round(amount * size)), size), (unit, smaller), strict=True)
    return " ".join(f"{n} {name.removesuffix('s') if n == 1 else name}" for n, name in counts if n)


def _in_other_unit(question: Question, number: float) -> str:
    if usual_name(question.unit) in MINUTES:
        return ""
    for unit in choices(question):
        zero, one = convert(0, unit, question) or 0, convert(1, unit, question) or 0
        if (zero, one) != (0, 1) and _is_round(amount := (number - zero) / (one - zero)):
            return f"{round(amount, 1):g} {unit}"
    return ""


def _is_round(amount: float) -> bool:
    """Whether a meter could have shown this: they give at most one decimal."""
    return math.isclose(amount, round(amount, 1), abs_tol=1e-6)


def named_in(header: str) -> str:
    """The one unit that a column's header spells out, as "Glucose (mg/dL)" or "age_years" does."""
    bracketed = map(usual_name, re.findall(r"[(\[]([^()\[\]]{2,})[)\]]", header))
    named = {unit for unit in bracketed if unit in SPELLINGS}
    if not re.search(r"\d|(?<![a-z])(per|last|past)(?![a-z])", header.casefold()):
        named |= MINUTES.keys() & re.findall(r"[a-z]+", header.casefold())
    return named.pop() if len(named) == 1 else ""


def convert(number: float, unit: str, question: Question) -> float | None:
    """An amount in the question's own unit, or None if `unit` does not measure the same thing."""
    sizes = {usual_name(name): size for name, size in question.other_units.items()}
    match usual_name(unit), usual_name(question.unit):
        case given, own if given == own:
            return number
        case "", "°C" | "°F":  # a degree sign alone
            return number
        case given, _ if given in sizes:
            number *= sizes[given]
        case "°F", "°C":
            number = (number - 32) / 1.8
        case "°C", "°F":
            number = number * 1.8 + 32
        case given, own if given in MINUTES and own in MINUTES:
            number *= _factor(given, own)
        case _:
            return None
    return round(number, 12)


def _factor(duration: str, measured_in: str) -> float:
    twelfths = {("years", "months"): 12, ("months", "years"): 1 / 12}
    return twelfths.get((duration, measured_in), MINUTES[duration] / MINUTES[measured_in])
