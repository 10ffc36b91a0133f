"""Which patients were treated, and which they are compared with."""

import re
from dataclasses import dataclass

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.match import RARE
from cupula.errors import InputError, listing
from cupula.forms import words
from cupula.forms.questions import Question, Sheet
from cupula.records import Floats
from cupula.studies.outcome import outcome_classes

CONTROL = re.compile(
    r"controls?( group)?|ctrl|placebo|sham|none|untreated|not treated|no \w+|tau|soc|observation"
    r"|treatment as usual|(usual|standard)( of)?( care| treatment)?|wait(ing)? ?list"
)


@dataclass(frozen=True)
class Arms:
    question: Question
    codes: Floats
    """For each row of the cohort."""
    untreated: int
    treated: int

    @property
    def names(self) -> tuple[str, str]:
        """The untreated, then the treated."""
        name, options = self.question.name, self.question.options
        if self.question.type == "yes_no":
            both = (f"no {name}", name)
            return both[self.untreated], both[self.treated]
        first, second = options[self.untreated], options[self.treated]
        is_plain = len(first) > 1 and not first[0].isdigit()
        return (first, second) if is_plain else (f"{name} {first}", f"{name} {second}")

    def with_everyone_in(self, arm: int, sheet: Sheet) -> Sheet:
        codes = sheet.codes.copy()
        codes[:, sheet.position[self.question.name]] = arm
        return Sheet(sheet.questions, codes)


def read_arms(cohort: Cohort, treatment: str, treated: str | None, untreated: str | None) -> Arms:
    column = cohort.column(treatment)
    classes, labels = outcome_classes(cohort, treatment)
    known = [text for text in classes if text != RARE and not words.means_unknown(text)]
    if len(known) < 2:
        raise InputError(f"{column.name} must hold two arms, but has {listing(known) or 'none'}.")
    treated, untreated = (_named(column, known, given) for given in (treated, untreated))
    controls = [text for text in known if text != treated and _is_control(column, text)]
    untreated = untreated or (controls[0] if len(controls) == 1 else None)
    rest = [text for text in known if text not in (treated, untreated)]
    if len(rest) == 1 and len(known) == 2:
        treated, untreated = treated or rest[0], untreated or rest[0]
    if treated is None or untreated is None or treated == untreated:
        both = ", and the one to compare it with by --untreated VALUE" if len(known) > 2 else ""
        raise InputError(
            f"{column.name} holds {listing(known)}. Name the treated arm with --treated "
            f"VALUE{both}."
        )
    assert column.question
    if column.kind == "yes_no":
        sides = (int(bool(column.truth(text))) for text in (untreated, treated))
        return Arms(column.question, column.codes, *sides)
    question = Question(column.name, "unordered", column.question.text, classes)
    is_blank = (labels < 0) | column.answers.per_row(column.unknown)
    codes = np.where(is_blank, np.nan, labels)
    return Arms(question, codes, classes.index(untreated), classes.index(treated))


def _named(column: Column, arms: list[str], given: str | None) -> str | None:
    if given is None:
        return None
    meant = column.entry.codes.get(str(given), str(given))
    if found := [arm for arm in arms if column.key(arm) == column.key(meant)]:
        return found[0]
    raise InputError(f"No arm of {column.name} is {given!r}. It holds {listing(arms)}.")


def _is_control(column: Column, text: str) -> bool:
    plain = re.sub(r"[\W_]+", " ", text.casefold()).strip()
    return column.truth(text) is False or bool(CONTROL.fullmatch(plain))
