"""The pages of an interview, and their order, for the web, the patient's form and the terminal.

A page is named "ticks:screen", "ticks:background", "question:<name>", "examine" or "result". Which
one is due follows from the answers alone, so an interview can be left and taken up anywhere.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from cupula.consult import examination, safety
from cupula.consult.results import BedsideTest, Step
from cupula.forms import medicines
from cupula.forms.catalogue import BACKGROUND, QUESTIONS, SCREEN, applies, in_group, that_count
from cupula.forms.questions import Answer, Answers

FIRST, SECOND, EXAMINE, RESULT = "ticks:screen", "ticks:background", "examine", "result"
QUESTION = "question:"
ON_PAGE = {FIRST: SCREEN, SECOND: (*BACKGROUND, medicines.QUESTION)}
TICKS = {
    page: tuple(name for name in names if QUESTIONS[name].type == "yes_no")
    for page, names in ON_PAGE.items()
}
BESIDE_TICKS = {
    page: tuple(name for name in names if name not in TICKS[page])
    for page, names in ON_PAGE.items()
}
"""The questions on a page of ticks that are not yes or no, such as the age."""
WITHOUT_OWN_PAGE = {
    *SCREEN,
    *BACKGROUND,
    *in_group("measured", "examination", "tests", "conclusion", "record"),
    *in_group("medicine list", "audiogram", "forks", "calorics"),
}


def question_on(page: str) -> str:
    """The name of the question that has this page to itself, if one does."""
    return page.removeprefix(QUESTION) if page.startswith(QUESTION) else ""


def blank_ticks(page: str, answers: Answers) -> list[str]:
    answered = answers.keys() | medicines.settled(answers)
    return [n for n in TICKS.get(page, ()) if n not in answered and applies(n, answers)]


def no_to_the_rest(page: str, answers: Answers) -> dict[str, Answer]:
    """The answers that "No to all the rest" gives to the blank ticks.

    If the list of medicines leaves a class in doubt, as "warfrin" does, it is left not known.
    """
    doubtful = medicines.TICK_NAMES if answers.get(medicines.QUESTION) else ()
    return {name: None if name in doubtful else False for name in blank_ticks(page, answers)}


@dataclass(frozen=True)
class Paging:
    """Where an interview stands. `answers` are in the order in which they were given."""

    step: Step
    answers: Answers
    going_on: bool = False
    """Whether to go on asking in spite of an emergency."""

    @property
    def pauses(self) -> bool:
        return self.step.is_final and not self.going_on

    @property
    def due(self) -> str:
        """The page with the next question on it."""
        asking = self.step.question
        if asking is None or self.pauses:
            return RESULT
        for page, names in ON_PAGE.items():
            if asking.name in names and blank_ticks(page, self.answers):
                return page
        return EXAMINE if asking.name in self.untested else QUESTION + asking.name

    @cached_property
    def counted(self) -> dict[str, Answer]:
        return that_count(self.answers)

    @cached_property
    def trail(self) -> list[str]:
        """The pages visited so far, without those whose question no longer applies."""
        single = (name for name in self.counted if name not in WITHOUT_OWN_PAGE)
        return [FIRST, SECOND, *(QUESTION + name for name in single)]

    def earlier(self, page: str) -> list[str]:
        if question_on(page) in BACKGROUND:
            return [FIRST, SECOND]
        return self.trail[: self.trail.index(page)] if page in self.trail else self.trail

    def before(self, page: str) -> str:
        """The previous page, or "" for the first."""
        return next(reversed(self.earlier(page)), "")

    def after(self, page: str) -> str:
        """The next page. After going back, the later answers are shown again in turn."""
        if self.pauses or page == SECOND or question_on(page) in BACKGROUND:
            return self.due
        later = self.trail[len(self.earlier(page)) + 1 :]
        return later[0] if later else self.due

    @cached_property
    def tests(self) -> list[BedsideTest]:
        """The examination's page: the tests that are needed, and any other that has a result."""
        needed = {test.code: test for test in self.step.examination.tests}
        placed = {name for test in needed.values() for name in test.questions}
        tests = []
        for code, known in examination.BOOK.tests.items():
            test = needed.get(code) or BedsideTest(code, known.title, known.why, (), {})
            recorded = {name for name in known.questions if name in self.counted} - placed
            placed |= recorded
            if names := [n for n in known.questions if n in test.questions or n in recorded]:
                tests.append(replace(test, questions=tuple(names)))
        return tests

    @cached_property
    def untested(self) -> list[str]:
        return examination.untested(self.step.examination, self.counted)

    def was_not_done(self, test: BedsideTest) -> bool:
        results = (name for name in test.questions if examination.is_asked(name, self.counted))
        return all(self.counted.get(name, "") is None for name in results)

    def all_normal(self, shown: Collection[str]) -> dict[str, Answer]:
        """The answers that "All normal" gives to the blanks among the `shown` questions.

        It gives no measurement, no side and no examiner's training.
        """
        normal = {name: answer for test in self.tests for name, answer in test.normal.items()}
        return {name: normal[name] for name in self.untested if name in shown and name in normal}

    def optional_blanks(self, shown: Collection[str]) -> dict[str, Answer]:
        """The measurements that "All normal" records as not done. None can change the urgency."""
        wanted = {*safety.wanted(self.step.safety)}.intersection(self.untested)
        optional = (test for test in self.tests if wanted.isdisjoint(test.questions))
        names = (name for test in optional for name in test.questions if name in shown)
        return self.not_done([name for name in names if QUESTIONS[name].type == "number"])

    def not_done(self, shown: Collection[str]) -> dict[str, Answer]:
        return dict.fromkeys(name for name in self.untested if name in shown)
