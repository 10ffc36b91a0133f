"""The interview in a terminal. It talks on standard error, so that the result can be piped."""

import re
import shutil
import sys
import textwrap
from dataclasses import dataclass, field, replace

import click

from cupula.consult import paging
from cupula.consult.answers_file import Case
from cupula.consult.consultation import Consultation
from cupula.consult.medicines import with_suggestions
from cupula.consult.offers import offers
from cupula.consult.reading import read_one
from cupula.consult.results import BedsideTest, Step
from cupula.consult.translation import Translator, translator
from cupula.consult.views.audiogram import summary
from cupula.consult.views.medicines import fault
from cupula.errors import InputError
from cupula.forms.answers import spread
from cupula.forms.audiogram import THRESHOLDS, audiogram_of
from cupula.forms.catalogue import FOR_THE_PATIENT, QUESTIONS, in_group, labels, that_count
from cupula.forms.questions import Answer, Question

KEYS = "Type ? for don't know, < to go back, or ! to stop and see the result."
BACK, STOP = "<", "!"
GO_ON = Question("go_on", "yes_no", "Act on the emergency now. Go on, to look for its cause?")
HOW_TO_TICK = "the numbers that apply, such as 2 5; 3? for one not known; 0 for none"
MEDICINES, AUDIOGRAM, TESTS = "m", "a", "t"
"""The keys that open the optional questions."""
END = "."


class _Back(Exception):
    pass


class _Stop(Exception):
    pass


@dataclass(frozen=True)
class _State:
    answers: dict[str, Answer]
    passed: frozenset[str] = field(default_factory=frozenset)
    """The offers and tests that were shown, and the optional questions that were left blank."""

    def given(self, answers: dict[str, Answer], *passed: str) -> "_State":
        return replace(self, answers=self.answers | answers, passed=self.passed | {*passed})


def interview(consultation: Consultation, case: Case, language: str) -> Case:
    """Ask until the consultation needs no more, then offer the optional questions."""
    _say(f"For adults. Safety questions come first. {KEYS}")
    states = [_State(dict(case.answers))]  # one for each turn, so going back drops the last
    said: list[str] = []
    while True:
        step = consultation.step(states[-1].answers, case.decision)
        said = _warn(step, said)
        try:
            states.append(_advance(consultation, step, states[-1], translator(language)))
        except _Back:
            states = states[:-1] or states
        except _Stop:
            _say("")
            return Case(states[-1].answers, case.decision)


def fitted(text: str) -> str:
    """Wrapped to the terminal, with hanging indents. Piped text is not wrapped."""
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, 100)
    lines = ((line, len(line) - len(line.lstrip("- "))) for line in text.split("\n"))
    return "\n".join(textwrap.fill(line, width, subsequent_indent=" " * n) for line, n in lines)


def _advance(consultation: Consultation, step: Step, state: _State, _: Translator) -> _State:
    """Take one turn."""
    pages = paging.Paging(step, state.answers, going_on=GO_ON.name in state.passed)
    if pages.pauses:
        if not _ask(GO_ON, _).get(GO_ON.name):
            raise _Stop
        return state.given({}, GO_ON.name)
    if question := step.question:
        ticks = paging.blank_ticks(pages.due, state.answers)
        if question.name in ticks:
            return state.given(_page_of_ticks(pages.due, state.answers, _))
        tests = [test for test in pages.tests if test.code not in state.passed]
        if pages.due == paging.EXAMINE and any(question.name in test.questions for test in tests):
            return _examine(pages, tests, state)
        return state.given(_ask(question, _))
    for offer in offers(consultation.assess(state.answers)):
        done = {*state.answers, *state.passed}
        open_ones = [q for q in offer.questions if q.name not in done]
        if open_ones and offer.title in state.passed:
            return state.given(_ask(open_ones[0], _, optional=True), open_ones[0].name)
        if open_ones:
            listed = "; ".join(consultation.label(question.name) for question in open_ones)
            more = Question("more", "yes_no", f"{offer.title}: add any of these?", help=listed)
            wanted = _ask(more, _, optional=True).get("more")
            return state.given({}, *([offer.title] if wanted else [q.name for q in open_ones]))
    return _extra(state, _)


def _examine(pages: paging.Paging, tests: list[BedsideTest], state: _State) -> _State:
    """The examination's page. Abnormal results and measurements are then asked one by one."""
    tests = [test for test in tests if not set(test.questions).isdisjoint(pages.untested)]
    _say("\n" + click.style(pages.step.examination.title, bold=True))
    _say(
        "Mark a test that was not done as in 3?. Those that you do not name are recorded as "
        "normal, and then each measurement is asked."
    )
    listed = []
    for test in tests:
        parts = labels(name for name in test.questions if name in pages.untested)
        listed.append(Question(test.code, "yes_no", f"{test.title}: {parts}.", help=f"{test.why}."))
    marks, _ = _ticks(listed, False, translator(), "Which of these tests were abnormal?")
    for test in tests:
        if test.code not in marks:
            state = state.given(pages.all_normal(test.questions))
        elif marks[test.code] is None:
            state = state.given(pages.not_done(test.questions))
    return state.given({}, *(test.code for test in tests))


def _extra(state: _State, _: Translator) -> _State:
    _say(
        f"\nType {MEDICINES} to list the medicines, {AUDIOGRAM} for an audiogram, or {TESTS} for "
        "tuning forks and calorics."
    )
    key = _line(f"Press Enter for the result, or {BACK} to go back> ").lower()
    if key == TESTS:
        for name in in_group("forks", "calorics"):
            if name not in that_count(state.answers):
                state = state.given(_ask(QUESTIONS[name], _, optional=True))
        return state
    if key not in (MEDICINES, AUDIOGRAM):
        raise _Stop
    added = _ask(QUESTIONS["medicines" if key == MEDICINES else "audiogram"], _, optional=True)
    if audiogram_of(added):  # it replaces the last, so that two tests are never mixed
        others = {name: x for name, x in state.answers.items() if name not in THRESHOLDS}
        state = replace(state, answers=others)
    return state.given(added)


def _page_of_ticks(page: str, answers: dict[str, Answer], _: Translator) -> dict[str, Answer]:
    """No blank counts as "no" until the user has typed a line."""
    names = paging.blank_ticks(page, answers)
    may_list = page == paging.SECOND and "medicines" not in answers
    ticked, wants_list = _ticks([QUESTIONS[name] for name in names], may_list, _)
    if wants_list:
        ticked |= _ask(QUESTIONS["medicines"], _, optional=True)
    return ticked | paging.no_to_the_rest(page, answers | ticked)


def _ticks(
    questions: list[Question], may_list: bool, _: Translator, heading: str = "Which of these apply?"
) -> tuple[dict[str, Answer], bool]:
    """Those that are ticked or not known, and whether a list of medicines is to follow."""
    _say("\n" + click.style(heading, bold=True))
    for number, question in enumerate(map(_.question, questions), start=1):
        _say(f"{number:>3}  {question.text} {question.help}".rstrip())
    if may_list:
        _say(f"{MEDICINES:>3}  Type or paste the medicines next, in place of ticking their kinds.")
    names = {str(number): question.name for number, question in enumerate(questions, start=1)}
    while True:
        marks = re.split(r"[\s,;]+", _line(f"{HOW_TO_TICK}> ").lower())
        if wants_list := may_list and MEDICINES in marks:
            marks.remove(MEDICINES)
        if marks == ["?"]:
            return dict.fromkeys(names.values()), wants_list
        if marks == ["0"] or all(mark.removesuffix("?") in names for mark in marks):
            ticked = {mark.removesuffix("?"): None if "?" in mark else True for mark in marks}
            return {names[n]: ticked[n] for n in names if n in ticked}, wants_list
        _say(f"Give numbers from 1 to {len(names)}, or 0 for none. {KEYS}")


def _ask(question: Question, _: Translator, optional: bool = False) -> dict[str, Answer]:
    question = _.question(question) if question.name in FOR_THE_PATIENT else question
    _say("\n" + click.style(question.text, bold=True))
    if question.help:
        _say(question.help)
    if question.type == "text":
        return _ask_for_lines(question, optional)
    numbered = {str(number): level for number, level in enumerate(question.levels, start=1)}
    # Levels that are numbers themselves are typed as they are, or "2" could mean two answers.
    if any(level.isdigit() for level in question.levels):
        numbered = {level: level for level in question.levels}
    for key, option in zip(numbered, question.options, strict=False):
        _say(f"  {key}  {option}")
    while True:
        text = _line(f"{_hint(question)}{', or Enter to skip' if optional else ''}> ")
        if not text and optional:
            return {}
        if (answers := _read(question, numbered.get(text, text))) is not None:
            return answers


def _ask_for_lines(question: Question, optional: bool) -> dict[str, Answer]:
    """A pasted list may have empty lines in it, so it ends with a mark of its own."""
    while True:
        _say(f"End with {END} on a line of its own.")
        lines = [_line("> ", trimmed=False)]
        while lines[-1].strip() != END and lines[0].strip() not in ("", "?"):
            lines.append(_line("> ", trimmed=False))
        text = "".join(line for line in lines if line.strip() != END)
        if optional and not text.strip():
            return {}
        if (answers := _read(question, None if text.strip() == "?" else text)) is None:
            continue
        for medicine in with_suggestions(answers):
            _say(f"  {medicine.title if medicine.is_recognised else fault(medicine)}")
        if found := audiogram_of(answers):
            _say(" ".join(summary(found)))
        return answers


def _read(question: Question, text: str | None) -> dict[str, Answer] | None:
    """The answers in the text. If it is invalid, say why and return None."""
    questions = QUESTIONS | {question.name: question}
    try:
        parts = spread(question.name, text, QUESTIONS)
        return {name: read_one(questions[name], part) for name, part in parts.items()}
    except InputError as error:
        _say(f"{error} {KEYS}")
        return None


def _hint(question: Question) -> str:
    if question.type != "number":
        return "choice" if question.levels else "y/n"
    if "systolic" in question.name:
        return "mmHg, such as 118/70"
    examples = {"minutes": "minutes, or such as 30 seconds", "days": "days, or such as 6 months"}
    others = "".join(f", or name {unit}" for unit in question.other_units)
    return examples.get(question.unit, question.unit or "number") + others


def _line(prompt: str, trimmed: bool = True) -> str:
    click.echo(prompt, err=True, nl=False)
    line = sys.stdin.readline()
    if line.strip().lower() in (BACK, "back"):
        raise _Back
    if not line or line.strip() == STOP:
        raise _Stop
    return line.strip() if trimmed else line


def _warn(step: Step, before: list[str]) -> list[str]:
    """Say each escalation and contradiction as it arises, and say when it no longer holds."""
    warnings = [f"{alert.urgency.upper()}: {alert.reason}." for alert in step.safety.escalations]
    warnings += [f"Check: {contradiction.text}" for contradiction in step.contradictions]
    if before and not warnings:
        _say("\nThe warning above no longer applies.")
    for warning in warnings:
        if warning not in before:
            _say("\n" + click.style(warning, fg="red", bold=True))
    return warnings


def _say(text: str) -> None:
    click.echo(fitted(text), err=True)
