"""Questions as form controls: what each shows, and what was entered in it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from cupula import knowledge
from cupula.consult.examination import BOOK
from cupula.consult.reading import FOR_A_CHILD
from cupula.consult.translation import ENGLISH, Translator, translator
from cupula.errors import InputError
from cupula.forms import audiogram_table, units
from cupula.forms.answers import LONGEST_TEXT, is_bare_number, read_answer, spread
from cupula.forms.audiogram import THRESHOLDS
from cupula.forms.catalogue import BEDSIDE, FOR_THE_PATIENT
from cupula.forms.questions import Answer, Question
from cupula.records import Record
from cupula.web.forms import Form

ANSWER_FIELD, UNIT_FIELD = "answer:", "unit:"
NOT_DONE_FIELD = "not-done"
"""A box that says "not known" of each question that it names and that was left blank."""
NOT_KNOWN = "(not known)"
"""Not "unknown", which a model's question may offer as an answer of its own."""
DURATIONS = {
    "minutes": ("seconds", "minutes", "hours", "days"),
    "days": ("minutes", "hours", "days", "weeks", "months", "years"),
}
"""The units on offer for a length of time, by the question's own."""
TWO_DIASTOLICS = "Two diastolic pressures are given. Put one number in each box."
THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}(?!\d)")
"""In our other languages "1.000" may mean a thousand."""


class Typed(Record, frozen=True):
    """What a question's controls hold."""

    value: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Field:
    """All that the macros of controls.html need to draw one question."""

    question: Question
    id: str
    typed: Typed
    fault: str
    _: Callable[[str], str]
    aloud: Translator | None = None
    """For a clinician who puts the question to a patient in another language."""

    @property
    def name(self) -> str:
        return ANSWER_FIELD + self.question.name

    @property
    def not_known(self) -> bool:
        return self.typed.value == NOT_KNOWN

    @property
    def options(self) -> list[tuple[str, str]]:
        """The value and wording of each answer on offer, with "don't know" last."""
        _, question = self._, self.question
        offered = list(zip(question.levels, question.options, strict=False))
        if question.type == "yes_no":
            offered = [("yes", _("Yes")), ("no", _("No"))]
        return [*offered, (NOT_KNOWN, self.unknown)]

    @property
    def rarer_options(self) -> list[tuple[str, str]]:
        """Where a long list puts its common choices `first`, the rest are folded away."""
        first = knowledge.read("questions").get(self.question.name, {}).get("first")
        rarer = self.options[len(first) : -1] if first else []
        return sorted(rarer, key=lambda option: option[1].casefold())

    @property
    def unknown(self) -> str:
        name = self.question.name
        is_test = name in BOOK.normal or (name in BEDSIDE and self.question.type == "number")
        return "Not done" if is_test else self._("Don’t know")

    @property
    def emptied(self) -> "Field":
        return replace(self, typed=Typed())

    @property
    def units(self) -> list[tuple[str, str]]:
        return [(unit, self._(unit)) for unit in unit_choices(self.question)]


@dataclass
class Entries:
    """One person's answers to `questions`. Recording a form updates `answers` and `typed`."""

    questions: Mapping[str, Question]
    answers: dict[str, Answer]
    say: Translator = field(default_factory=translator)
    """Translates the controls and their errors. For a patient's form, translate `questions` too."""
    aloud: Translator | None = None
    """A second language, in which a patient's questions are shown under the English."""
    typed: dict[str, Typed] = field(default_factory=dict)
    """Amounts as they were entered, to show them so again."""
    refused: dict[str, tuple[Typed, str]] = field(default_factory=dict)
    """What could not be read, and why."""

    def record(self, form: Form) -> list[str]:
        """Take the form's answers, and name those that changed. A blank withdraws an answer."""
        sent: dict[str, str] = {}
        for key, value in form.fields.multi_items():
            name = key.removeprefix(ANSWER_FIELD)
            if name != key and sent.get(name) != "yes":  # a tick wins over "don't know"
                sent[name] = "\n".join(value.strip().splitlines()) or sent.get(name, "")
        sent |= self._pasted(sent.pop(audiogram_table.QUESTION, ""))
        not_done = ",".join(form.fields.getlist(NOT_DONE_FIELD)).split(",")
        sent |= {name: NOT_KNOWN for name in not_done if sent.get(name) == ""}
        changed = []
        for name, value in self._with_pressures_split(sent).items():
            entered = Typed(value, form.text(UNIT_FIELD + name))
            if entered != self.field(name).typed:
                self._record(self.questions[name], entered)
                changed.append(name)
        return changed

    def field(self, name: str) -> Field:
        if name not in self.questions:
            raise InputError("The form names a question that this interview lacks. Start again.")
        question = self.questions[name]
        typed, fault = self.refused.get(name) or (self._shown(question), "")
        aloud = self.aloud if name in FOR_THE_PATIENT else None
        # A model's own questions may have any name, which an id may not.
        return Field(question, f"q{name.encode().hex()}", typed, fault, self.say, aloud)

    def _pasted(self, table: str) -> dict[str, str]:
        """A pasted audiogram replaces every threshold, so that two tests are never mixed."""
        if not table:
            return {}
        try:
            return dict.fromkeys(THRESHOLDS, "") | audiogram_table.thresholds_in(table)
        except InputError as error:
            self.refused[audiogram_table.QUESTION] = Typed(table), str(error)
            return {}

    def _with_pressures_split(self, sent: dict[str, str]) -> dict[str, str]:
        """ "120/80" in one box fills both boxes, unless the other was just given another value."""
        split = dict(sent)
        for name, value in sent.items():
            parts = {n: str(part) for n, part in spread(name, value, self.questions).items()}
            for other in parts.keys() - {name}:
                compatible = "", NOT_KNOWN, parts[other], self.field(other).typed.value
                if sent.get(other, "") not in compatible:
                    self.refused[name] = Typed(value), TWO_DIASTOLICS
                    del split[name]
                else:
                    split |= parts
        return split

    def _shown(self, question: Question) -> Typed:
        if question.name not in self.answers:
            return Typed()
        match answer := self.answers[question.name]:
            case None:
                return Typed(NOT_KNOWN)
            case bool():
                return Typed("yes" if answer else "no")
            case str():
                return Typed(answer)
        if question.name in THRESHOLDS and answer == units.NO_RESPONSE:
            return Typed("NR")
        typed = self.typed.get(question.name)
        return (
            typed if typed and _amount(question, typed) == answer else _as_typed(question, answer)
        )

    def _record(self, question: Question, entered: Typed) -> None:
        name = question.name
        if not entered.value:
            self.answers.pop(name, None)
        elif entered.value == NOT_KNOWN:
            self.answers[name] = None
        elif question.type == "text" and len(entered.value) > LONGEST_TEXT:
            _ = self.say
            self.refused[name] = entered, _("That is too long. Give only the current medicines.")
        elif question.type != "number":
            self.answers[name] = read_answer(question, entered.value)
        elif self.say.language != ENGLISH and THOUSANDS.match(entered.value):
            self.refused[name] = entered, self._fault(question, entered, needs_unit=False)
        elif len(amounts := _possible_amounts(question, entered)) == 1:
            self.typed[name], self.answers[name] = amounts.popitem()
        else:
            self.refused[name] = entered, self._fault(question, entered, bool(amounts))

    def _fault(self, question: Question, entered: Typed, needs_unit: bool) -> str:
        _, (low, high) = self.say, question.bounds
        if question.name in THRESHOLDS:
            return f"Enter a level from {low:g} to 120, or NR for no response."
        if needs_unit:
            return _("Choose the unit.")
        is_measured = unit_choices(question) and question.unit not in DURATIONS
        if is_measured and _possible_amounts(question, Typed(entered.value)):
            return _("That is not possible in this unit. Check the unit.")
        if question.minimum is None or question.maximum is None or question.unit in DURATIONS:
            return _("Enter a number that is possible here.")
        wanted = _("Enter a number from {low} to {high}.").format(
            low=f"{low:g}", high=f"{high:g} {_(question.unit)}".strip()
        )
        return f"{wanted} {_(FOR_A_CHILD)}" if question.name == "age" else wanted


def unit_choices(question: Question) -> tuple[str, ...]:
    """The units to choose between. It is empty where there is no choice to make."""
    if question.unit in units.MINUTES:
        return DURATIONS.get(question.unit, ())
    choices = units.choices(question)
    return choices if len(choices) > 1 else ()


def _possible_amounts(question: Question, entered: Typed) -> dict[Typed, float]:
    """Every possible amount that an entry could mean.

    No unit is assumed: a glucose of 40 is one emergency in mg/dL, and its opposite in mmol/L.
    """
    if not is_bare_number(entered.value):
        ways = [Typed(entered.value)]
    elif entered.unit or not unit_choices(question):
        ways = [entered]
    else:
        ways = [Typed(entered.value, unit) for unit in unit_choices(question)]
    return {way: amount for way in ways if (amount := _amount(question, way)) is not None}


def _amount(question: Question, typed: Typed) -> float | None:
    try:
        amount = read_answer(question, f"{typed.value} {typed.unit}".strip())
    except InputError:
        return None
    return None if isinstance(amount, str) else amount


def _as_typed(question: Question, amount: float) -> Typed:
    """An amount that came from a file. A duration takes the largest unit that suits it."""
    for unit in reversed(DURATIONS.get(question.unit, ())):
        count = round(amount * units.MINUTES[question.unit] / units.MINUTES[unit], 6)
        if count >= 1 and (2 * count) % 1 == 0:
            return Typed(f"{count:.12g}", unit)
    return Typed(f"{amount:.12g}", question.unit if unit_choices(question) else "")
