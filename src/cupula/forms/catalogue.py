"""Cupula's own questions: which apply, and which answers follow from others."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import msgspec

from cupula import knowledge
from cupula.forms import audiogram, medicines
from cupula.forms.conditions import Condition, Language
from cupula.forms.questions import Answer, Answers, Question
from cupula.records import Record

T = TypeVar("T")

Group = Literal[
    "safety", "screen", "person", "medicines", "known", "follow-up", "timing", "triggers",
    "symptoms", "criteria", "measured", "examination", "tests", "falls", "tried", "prognosis",
    "conclusion", "record", "medicine list", "audiogram", "forks", "calorics",
]  # fmt: skip
NORMAL = (False, "none", "normal", "negative")


class Entry(Record, frozen=True):
    """How the consultation uses a question. questions.toml explains each field."""

    group: Group
    label: str
    phrase: str = ""
    phrases: dict[str, str] = {}  # noqa: RUF012
    denial: str = ""
    trigger: str = ""
    worse: str = ""
    qualifies: str = ""
    applies: Condition | None = None
    stands: bool = False
    points: bool = True
    essential: bool = False
    follows: Condition | None = None
    implied: tuple[tuple[Condition, Answer], ...] = ()


def _declared() -> dict[str, dict[str, Any]]:
    """The questions of questions.toml, of questions/, and of each disorder's file, in order."""
    disorders = knowledge.read_all("disorders")
    declared = dict(knowledge.read("questions"))
    for more in (
        *knowledge.read_all("questions").values(),
        audiogram.questions(),
        *(disorder.get("questions", {}) for disorder in disorders.values()),
    ):
        if twice := declared.keys() & more:
            raise ValueError(f"Questions are declared twice: {', '.join(twice)}")
        declared |= more
    titles = {name: disorder["title"] for name, disorder in disorders.items()}
    for name in ("known_diagnosis", "clinician_diagnosis"):
        entry = dict(declared[name])
        labels = dict.fromkeys(entry.pop("first", ())) | titles | entry.get("labels", {})
        declared[name] = entry | {"labels": labels}
    return declared


def _question(name: str, entry: dict[str, Any]) -> Question:
    fields = {key: entry[key] for key in Question.__struct_fields__ if key in entry}
    defaults = {"name": name, "type": "yes_no", "levels": tuple(entry.get("labels", ()))}
    return msgspec.convert(defaults | fields, Question)


def load(data: Any, shape: type[T], place: str) -> T:
    """Part of a knowledge file as records, with its conditions parsed and every name checked."""
    try:
        return msgspec.convert(data, shape, dec_hook=lambda _, text: LANGUAGE.parse(text))
    except (msgspec.ValidationError, SyntaxError) as error:
        raise ValueError(f"knowledge/{place}: {error}") from None


def load_file(name: str, shape: type[T], key: str = "") -> T:
    """`load` for a whole knowledge file, or for one of its top-level keys."""
    data = knowledge.read(name)
    return load(data[key] if key else data, shape, f"{name}.toml")


def _entry(name: str, declared: dict[str, Any]) -> Entry:
    wording = set(Question.__struct_fields__) - {"applies"}
    rest = {key: value for key, value in declared.items() if key not in wording}
    return load(rest, Entry, f"questions.toml, {name}")


DECLARED = _declared()
_AS_WRITTEN = {name: _question(name, entry) for name, entry in DECLARED.items()}
_GAIN = {"normal_gain": str(knowledge.read("vhit")["one_sided_gain"]["value"])}
LANGUAGE = Language(_AS_WRITTEN, _GAIN | knowledge.read("terms"))
ALWAYS = LANGUAGE.parse("True")
ENTRIES = {name: _entry(name, entry) for name, entry in DECLARED.items()}
# A model file is used without terms.toml, so each term is replaced by its definition.
QUESTIONS = {
    name: msgspec.structs.replace(q, applies=q.applies and LANGUAGE.written_out(q.applies))
    for name, q in _AS_WRITTEN.items()
}
_IMPLICATIONS = [
    (name, condition.holds, answer)
    for name, entry in ENTRIES.items()
    for condition, answer in entry.implied
]
_CONDITIONAL = [name for name, entry in ENTRIES.items() if entry.applies and not entry.stands]


def labels(names: Iterable[str]) -> str:
    """Questions in a clinician's shorthand, as one phrase."""
    return "; ".join(ENTRIES[name].label for name in names)


def in_group(*groups: Group) -> tuple[str, ...]:
    return tuple(name for name, entry in ENTRIES.items() if entry.group in groups)


SCREEN = in_group("safety", "screen")
BACKGROUND = in_group("person", "medicines", "known")
HISTORY = in_group("timing", "triggers", "symptoms", "criteria")
BEDSIDE = in_group("measured", "examination")
RESULTS = frozenset((*BEDSIDE, *in_group("tests")))
FOR_THE_PATIENT = frozenset((*SCREEN, *BACKGROUND, medicines.QUESTION, *HISTORY))
"""The questions that need no examination, test or trial of treatment."""


def is_normal(answer: Answer) -> bool:
    return isinstance(answer, bool | str) and answer in NORMAL


def applies(name: str, answers: Answers) -> bool:
    condition = ENTRIES[name].applies
    return condition is None or condition.holds(answers) is not False


def that_count(answers: Answers) -> dict[str, Answer]:
    """The answers without those that no longer apply, such as an attack's length in constant
    dizziness, and with those that follow from a list of medicines or a test's measurements.

    These derived answers replace any given answer except a yes, which is the safer one to keep.
    """
    kept = dict(answers)
    for name, answer in (medicines.settled(answers) | audiogram.settled(answers)).items():
        if kept.get(name) is not True:
            kept[name] = answer
    for name in _CONDITIONAL:
        sign = ENTRIES[name].qualifies
        if name in kept and (not applies(name, kept) or (sign and kept.get(sign) is None)):
            del kept[name]
    return kept


def with_implied(answers: Answers) -> dict[str, Answer]:
    """The answers, and those that follow from them. A known answer is never replaced."""
    facts = dict(answers)
    for name, holds, answer in _IMPLICATIONS:
        if facts.get(name) is None and holds(facts):
            facts[name] = answer
    return facts
