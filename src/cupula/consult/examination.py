"""The syndrome, and the bedside tests that it calls for. knowledge/examination.toml has both."""

from collections.abc import Iterable, Iterator

from cupula.consult.results import Alert, BedsideTest, Examination
from cupula.consult.sources import Sourced
from cupula.forms.catalogue import ALWAYS, ENTRIES, QUESTIONS, applies, load_file
from cupula.forms.conditions import Condition, unique
from cupula.forms.questions import Answer, Answers
from cupula.records import Record


class Syndrome(Record, frozen=True):
    title: str
    when: Condition = ALWAYS


class TestDefinition(Sourced, frozen=True):
    title: str
    why: str
    questions: tuple[str, ...]
    when: Condition = ALWAYS
    decides: Condition | None = None
    needs: tuple[Condition, ...] = ()
    by_hand: bool = False

    def __post_init__(self) -> None:
        if strays := {*self.questions} - QUESTIONS.keys():
            raise ValueError(f"There is no question named {strays}")

    def lacks(self, answers: Answers) -> tuple[str, ...]:
        """The results that are needed to decide the urgency, and are not known."""
        if self.decides is None or self.decides.holds(answers) is False:
            return ()
        lacking = unique(need.questions[0] for need in self.needs if not need.holds(answers))
        return (*self.decides.missing(answers), *lacking) if lacking else ()


class ExaminationRules(Record, frozen=True):
    syndromes: dict[str, Syndrome]
    tests: dict[str, TestDefinition]
    normal: dict[str, Answer]


BOOK = load_file("examination", ExaminationRules)


def outstanding(answers: Answers) -> Iterator[Alert]:
    """An open point for each test that decides safety and has no result."""
    for name, test in BOOK.tests.items():
        if missing := test.lacks(answers):
            yield Alert(
                rule=f"test.{name}",
                urgency="incomplete",
                reason=f"{test.title}: not recorded",
                brief=f"{test.title}: not recorded",
                action=f"{test.why}.",
                source=test.citation,
                missing=missing,
            )


def omitted(answers: Answers, alerts: Iterable[Alert]) -> dict[str, TestDefinition]:
    """The tests that decide safety, were said to be not done, and could change one of `alerts`."""
    awaited = {name for alert in alerts for name in alert.missing}
    return {
        code: test
        for code, test in BOOK.tests.items()
        if test.decides
        and any(answers.get(name, "") is None for name in awaited.intersection(test.questions))
    }


def examination(facts: Answers, alerts: Iterable[Alert]) -> Examination:
    """The tests that the history calls for, and any other that one of `alerts` is waiting for."""
    chosen = {name for name, test in BOOK.tests.items() if test.when.holds(facts)}
    covered = {question for name in chosen for question in BOOK.tests[name].questions}
    awaited = {question for alert in alerts for question in alert.missing} - covered
    tests, listed = [], set[str]()
    for name, test in BOOK.tests.items():
        if name in chosen or not (awaited - listed).isdisjoint(test.questions):
            questions = tuple(q for q in test.questions if q not in listed and applies(q, facts))
            listed.update(questions)
            if questions:
                signs = (q for q in questions if q in BOOK.normal and QUESTIONS[q].type != "number")
                normal = {} if test.by_hand else {sign: BOOK.normal[sign] for sign in signs}
                tests.append(BedsideTest(name, test.title, test.why, questions, normal))
    syndrome = next(n for n, s in BOOK.syndromes.items() if s.when.holds(facts))
    return Examination(syndrome, BOOK.syndromes[syndrome].title, tuple(tests))


def untested(examination: Examination, answers: Answers) -> list[str]:
    """The results that are needed, and have been neither given nor marked as not done."""
    needed = (name for test in examination.tests for name in test.questions)
    return [name for name in needed if name not in answers and is_asked(name, answers)]


def is_asked(name: str, answers: Answers) -> bool:
    """A side is asked only once its sign has been found."""
    sign = ENTRIES[name].qualifies
    return not sign or answers.get(sign) is not None
