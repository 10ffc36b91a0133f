"""Finding the suggestions that could change a result, and accepting them or stopping."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from cupula.cohort import faults
from cupula.cohort.codebook import Codebook
from cupula.cohort.codebook_file import codebook_lines
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.match import columns_for
from cupula.cohort.read import reread
from cupula.cohort.redcap_export import is_export
from cupula.cohort.suggest import classes, copies, people, rows, timing, values
from cupula.cohort.suggest.suggestion import Suggestion
from cupula.errors import InputError
from cupula.forms.questions import Question
from cupula.tables.problems import refusal


@dataclass(frozen=True)
class Use:
    """What a command reads from a table. A name that the table lacks is ignored."""

    outcome: str | None = None
    binary: bool = False
    """Whether the outcome is an event, and not a diagnosis."""
    events: Mapping[str, str] = field(default_factory=dict)
    """By column, the value for the event or, in a test, for a positive result."""
    follow_up: str | None = None
    time: str | None = None
    predictors: Sequence[str] | None = None
    """None means every column."""
    also: Sequence[str | None] = ()
    questions: Sequence[Question] = ()
    """The questions that a model asks."""
    censoring: bool = False
    """Whether the outcome is a time to an event."""
    scoring: bool = False
    """Whether rows are only scored. Repeated patients then do no harm."""

    def columns(self, cohort: Cohort) -> list[Column]:
        if self.predictors is None:
            return list(cohort.columns)
        names = self.outcome, self.follow_up, self.time, *self.predictors, *self.also
        named = {c for name in names if name for c in (cohort.find(name), *cohort.occasions(name))}
        named |= {*columns_for(cohort, self.questions).values()}
        return [column for column in cohort.columns if column in named]


class UnsettledError(InputError):
    def __init__(self, source: str, problems: Sequence[str], found: Sequence[Suggestion]) -> None:
        self.problems, self.suggestions = tuple(problems), tuple(found)
        super().__init__(
            f"{refusal(source, [*problems, *map(in_words, found)]).message}\n"
            "To take the first answer of each, add --accept-suggestions. Or put your own "
            "answers in a codebook, and pass it with --codebook."
        )


def in_words(suggestion: Suggestion) -> str:
    lines = [suggestion.reason]
    for label, addition in suggestion.answers:
        lines += [f"    # {label}", *(f"    {line}" for line in codebook_lines(addition) if line)]
    return "\n".join(lines)


def review(cohort: Cohort, use: Use) -> tuple[Cohort, list[Suggestion]]:
    """Every suggestion, and the cohort without the rows that seem not to be patients.

    Such rows make a column's type wrong, which would hide the suggestions about its values.
    """
    found: list[Suggestion] = []
    while new := [x for x in rows.not_patients(cohort.grid) if _is_open(x, cohort.codebook)]:
        found, before, cohort = found + new, cohort, reread(cohort, *(x.answers[0][1] for x in new))
        if len(cohort.grid) == len(before.grid):
            break
    return cohort, found + [x for x in _about_patients(cohort, use) if _is_open(x, cohort.codebook)]


def accepted(cohort: Cohort, use: Use) -> Cohort:
    """With the first answer of every suggestion in its codebook. One can bring up another."""
    if not (found := [x for x in review(cohort, use)[1] if x.stops or x.values]):
        return cohort
    answers = "; ".join({f"{x.column or 'rows'}: {x.answers[0][0]}": None for x in found})
    before = cohort.cautioned(f"These suggestions were accepted. {answers}.")
    after = reread(before, *(x.answers[0][1] for x in found))
    return cohort if after is before else accepted(after, use)


def settled(cohort: Cohort, use: Use, accept: bool) -> Cohort:
    """The cohort, if no suggestion is open. Otherwise one error lists them, with every problem."""
    cohort = accepted(cohort, use) if accept else cohort
    reviewed, found = review(cohort, use)
    if any(suggestion.stops for suggestion in found):
        used = [] if use.scoring else use.columns(reviewed)
        problems = [fault for column in used for fault in faults.cell_faults(column)]
        raise UnsettledError(cohort.source, [*cohort.grid.problems, *problems], found)
    cohort.refuse(cohort.grid.problems)
    return cohort.cautioned(*(suggestion.reason for suggestion in found))


def _about_patients(cohort: Cohort, use: Use) -> Iterator[Suggestion]:
    outcome = cohort.find(use.outcome) if use.outcome else None
    in_redcap = is_export(cohort.columns)
    questions = {q.name: q for q in use.questions}
    asked = {c: questions[name] for name, c in columns_for(cohort, use.questions).items()}
    for column in use.columns(cohort):
        is_diagnosis = column is outcome and not use.binary
        yield from classes.unknown_class(column, is_diagnosis, in_redcap and not column.entry.form)
        if is_diagnosis and not use.events:
            yield from classes.misspelt_classes(column, cohort.patients)
        for found in values.about(column, column is outcome) if column is not cohort.centre else ():
            if not (use.scoring and values.are_declined(found, asked.get(column))):
                yield found
    for name, value in use.events.items():
        if (read := cohort.find(name)) and (read is outcome or read.kind == "unordered"):
            is_test = read is not outcome
            yield from classes.unclear_event(read, cohort.patients, value, is_test, use.censoring)
    if use.scoring:
        return
    blanks = [x for x in people.blank_identifiers(cohort) if _is_open(x, cohort.codebook)]
    yield from blanks or [*people.repeated_person(cohort)] or copies.copied_rows(cohort)
    follow_up = cohort.follow_up(use.follow_up) if use.follow_up else None
    others = [c for c in cohort.columns if c not in (outcome, follow_up, *asked)]
    others = [c for c in others if not (c.entry.role or c.entry.known)]
    times = [] if use.time else timing.time_column(cohort, others, outcome, use.binary, follow_up)
    yield from times
    others = [c for c in others if all(x.column != c.header for x in times)]
    if use.predictors is None and (follow_up or use.binary):
        yield from timing.known_later(cohort, others, follow_up)
    elif use.predictors and follow_up:  # the user has chosen them, so this only warns
        named = [column for column in map(cohort.find, use.predictors) if column in others]
        later = timing.known_later(cohort, [*filter(None, named)], follow_up)
        yield from (replace(suggestion, stops=False) for suggestion in later)


def _is_open(suggestion: Suggestion, codebook: Codebook) -> bool:
    declared = codebook.entry(suggestion.column) if suggestion.column else codebook
    return suggestion.code not in declared.dismissed
