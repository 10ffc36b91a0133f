"""Reads answers and a decision. One error lists every fault, and any red flag that was read."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from cupula.consult.decision import Decision
from cupula.consult.disorders import DISORDERS
from cupula.consult.safety import triage
from cupula.consult.treatment.manoeuvres import MANOEUVRES
from cupula.consult.treatment.sides import with_side
from cupula.consult.treatment.steps import SERVICES
from cupula.errors import InputError, named, suggestion
from cupula.forms.answers import read_answer, read_codes, spread
from cupula.forms.catalogue import that_count
from cupula.forms.questions import Answer, Answers, Question

MODEL_PREFIX = "model."
"""Marks a model's own question where Cupula has a different one of the same name."""

FAULTS_SHOWN = 40
NOT_ASSESSED = "Nothing has been assessed, so this is no reassurance."
FOR_A_CHILD = "Cupula is for adults only: a dizzy child needs a clinician's own assessment."
PLAIN = str.maketrans("_-", "  ", "'’")


class UnreadableAnswersError(InputError):
    """Lists the unreadable answers, with any red flag among those that could be read."""

    def __init__(self, source: str, faults: list[str], readable: Answers) -> None:
        self.safety = triage(that_count(readable))
        shown = faults[:FAULTS_SHOWN]
        if len(faults) > FAULTS_SHOWN:
            shown.append("There may be more.")
        alarms = (
            f"{alert.urgency.upper()}, from the answers that could be read: {alert.reason}."
            for alert in self.safety.escalations
        )
        heading = "\n  ".join([f"{source} cannot be used as it is:", *shown])
        super().__init__("\n".join([heading, NOT_ASSESSED, *alarms]))


def read_one(question: Question, value: object) -> Answer:
    """One answer. A child's age is refused, with advice on what to do."""
    try:
        return read_answer(question, value)
    except InputError as error:
        age = read_codes(question, [str(value)])[0] if question.name == "age" else -1
        is_child = 0 <= age < question.bounds[0]
        raise InputError(f"{error} {FOR_A_CHILD}" if is_child else str(error)) from None


def read_answers(
    given: Iterable[tuple[str, object]], questions: Mapping[str, Question], source: str
) -> dict[str, Answer]:
    """Every answer, or one error that lists every fault. An empty text is skipped."""
    answers: dict[str, Answer] = {}
    faults: list[str] = []
    spellings: dict[str, str] = {}
    for key, value in given:
        meant = key
        if key not in questions:
            if len(faults) > FAULTS_SHOWN:
                continue  # guessing at a name is slow, but a red flag further down must be read
            spellings = spellings or {as_name(name): name for name in questions}
            meant = spellings.get(as_name(str(key)), str(key))
        try:
            for name, answer in _read_entry(meant, value, questions).items():
                if answers.setdefault(name, answer) != answer:
                    raise InputError(f"{name} is answered twice, in different ways.")
        except InputError as fault:
            faults.append(str(fault))
    if faults:
        raise UnreadableAnswersError(source, faults, answers)
    return answers


def _read_entry(name: str, value: object, questions: Mapping[str, Question]) -> dict[str, Answer]:
    """Read an answer for our question or, failing that, for the model's of the same name."""
    if name not in questions:
        raise InputError(f"{name!r:.60} is not a question. {suggestion(name[:60], questions)}")
    if isinstance(value, str) and not value.strip():
        return {}
    try:
        parts = spread(name, value, questions)
        return {each: read_one(questions[each], part) for each, part in parts.items()}
    except InputError:
        twins = (n for n in questions if n.startswith(MODEL_PREFIX))
        if not (twin := next((n for n in twins if as_name(n) == MODEL_PREFIX + name), None)):
            raise
        return {twin: read_one(questions[twin], value)}


def read_decision(given: object) -> Decision:
    """From a Decision, or from the plain objects of its JSON, shorthand included."""
    try:
        decision = msgspec.convert(_in_full(msgspec.to_builtins(given)), Decision)
    except (msgspec.ValidationError, TypeError, RecursionError) as error:
        raise InputError(f"The clinician's decision cannot be read: {error}.") from None
    for name in (*(decision.diagnoses or ()), *decision.sides):
        named("diagnosis", name, DISORDERS)
    for name in decision.referrals:
        named("service", name, SERVICES)
    for attempt in decision.attempts:
        named("manoeuvre", attempt.manoeuvre, MANOEUVRES)
    for rule, overruling in decision.overruled.items():
        if not overruling.reason.strip():
            raise InputError(f"Give your reason for overruling the escalation {rule!r}.")
    return decision


def _in_full(given: Any) -> Any:
    """Expand the short forms of older files: one `side`, a `plan` of codes, and a reason alone."""
    if not isinstance(given, dict):
        return given
    full = {key: value for key, value in given.items() if key not in ("side", "plan")}
    if side := given.get("side"):
        diagnoses = given.get("diagnoses") or []
        whose = (with_side(diagnoses) or diagnoses)[:1] if diagnoses else with_side([*DISORDERS])
        full["sides"] = dict.fromkeys(whose, side) | given.get("sides", {})
    if given.get("plan") is not None:
        codes = msgspec.convert(given["plan"], list[str])
        full["steps"] = dict.fromkeys(codes, "chosen") | (given.get("steps") or {})
    if isinstance(reasons := given.get("overruled"), dict):
        full["overruled"] = {
            r: {"reason": x} if isinstance(x, str) else x for r, x in reasons.items()
        }
    return full


def as_name(text: str) -> str:
    """Without the differences that typing makes: letter case, spaces, hyphens and apostrophes."""
    return "_".join(text.casefold().translate(PLAIN).split())
