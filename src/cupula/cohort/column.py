"""One column, from its cells and what is declared about it to its type and codes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, cast, get_args

import numpy as np

from cupula.cohort import recognise
from cupula.cohort.codebook import CodebookEntry
from cupula.cohort.recognise import MOST_LEVELS
from cupula.forms import units, words
from cupula.forms.answers import read_codes
from cupula.forms.questions import Question, QuestionType
from cupula.records import Floats, Ints, Mask
from cupula.tables.cells import SAMPLE, Cells, in_threads, matches, only, to_texts
from cupula.tables.numbers import Mark, Numbers, parse_numbers

ColumnKind = Literal[
    "yes_no", "ordered", "unordered", "number", "identifier", "text", "date", "empty"
]
_ANY_MARK = f"{words.BLANK}|{words.UNKNOWN}|{words.FORMULA_ERROR}|[+-]"
Timing = Literal["baseline", "repeat", "later"]
"""At or before the baseline event, on a repeat of that event, or at a later event."""


class Occasion(NamedTuple):
    """When a column of a REDCap export with events or repeats was filled."""

    field: str
    name: str
    """The event and the instance, such as week_10."""


@dataclass(frozen=True, eq=False)
class Column:
    """Properties are computed on first use, so an unused column costs little.

    Masks and arrays with "per text" in their description follow `cells.texts`, not the rows.
    """

    name: str
    cells: Cells
    """As in the table, but with the codebook's missing codes made empty."""
    entry: CodebookEntry
    row_numbers: Ints
    """Where each cell is in the file."""
    mark: Mark | None
    """The table's decimal mark."""
    header: str
    """What a codebook calls it: its name in the table, with " (2)" after the second of two."""
    occasion: Occasion | None = None
    timing: Timing = "baseline"
    group: str = ""
    """A heading over its own and other columns, such as "Week 10"."""
    twin: str = ""
    """The name that it shares with another column, if it does."""
    cautions: tuple[str, ...] = ()
    """How it was read. They appear in reports, so they quote no patient's cell."""
    value_labels: tuple[tuple[str, str], ...] = ()
    """For a measurement: the values that its file gives a label, each with that label."""

    def cautioned(self, caution: str) -> Self:
        return replace(self, cautions=(*self.cautions, caution))

    @property
    def known(self) -> Literal["baseline", "follow_up"]:
        """When its values were known, by the codebook or else by its REDCap event."""
        return self.entry.known or ("baseline" if self.timing == "baseline" else "follow_up")

    @cached_property
    def unit(self) -> str:
        """As the codebook declares it, or as the header spells it out."""
        return self.entry.unit or ("" if self.entry.codes else units.named_in(self.header))

    @cached_property
    def answers(self) -> Cells:
        """What the cells stand for: codes replaced by their meaning, blanks by a neutral value."""
        meaning = {words.answer_key(code): label for code, label in self.entry.codes.items()}
        if not meaning and self.entry.neutral is None:
            return self.cells
        if self.entry.neutral is not None:
            keys = map(words.answer_key, self.cells.words)
            blanks = [key for key in keys if re.fullmatch(words.BLANK, key)]
            meaning = dict.fromkeys(blanks, self.entry.neutral) | meaning
        exact = self.entry.codes
        meant = (exact.get(x, meaning.get(words.answer_key(x), x)) for x in self.cells.words)
        return self.cells.respelled(to_texts(meant))

    @cached_property
    def numbers(self) -> Numbers:
        """Per text of `answers`."""
        return _numbers(self)

    @cached_property
    def blank(self) -> Mask:
        """Per text of `answers`: whether it is empty, or a mark that means so."""
        marks = self._among_words(words.BLANK)
        for at in np.flatnonzero(marks).tolist():
            marks[at] = not self._marks[at] or self._marks[at] not in self.entry.levels
        # Beside a plus, a minus means no.
        return marks if "+" in self._marks.values() else marks | self._among_words("-")

    @cached_property
    def unknown(self) -> Mask:
        """Per text: whether it is blank, or says "not known" in words."""
        return self.blank | self._among_words(words.UNKNOWN)

    @cached_property
    def undeclared(self) -> Mask:
        """Per text: whether levels are declared, and it is none of them."""
        if not self.entry.levels:
            return np.zeros(len(self.answers.texts), bool)
        declared = {*map(self.key, self.entry.levels)}
        other = np.array([self.key(text) not in declared for text in self.answers.words])
        return np.asarray(other & ~self.blank)

    @cached_property
    def errors(self) -> Mask:
        """Per text: whether it is a formula's error, such as #DIV/0!."""
        return self._among_words(words.FORMULA_ERROR)

    @cached_property
    def kind(self) -> ColumnKind:
        if self.entry.type not in (None, "ignore"):
            return cast(ColumnKind, self.entry.type)
        known = ~self.unknown & ~self.errors
        if not known.any():
            return "empty"
        if recognise.PATIENT_ID.fullmatch(recognise.tokens(self.name)):
            return "identifier"
        texts, counts = only(self.answers.texts, known), self.answers.counts[known]
        if self._truths and all(self.truth(text) is not None for text in texts.to_pylist()):
            return "yes_no"
        if self.entry.levels and np.isnan(self.numbers.values[known]).any():
            return "ordered" if _in_order(self._declared) else "unordered"
        kind = recognise.kind_of(self.name, texts, counts, self.numbers.values[known])
        if kind == "unordered" and self.numbers.ambiguous.any():
            return "number"
        if kind == "unordered" and words.in_scale_order(self._spellings(self.blank | self.errors)):
            return "ordered"
        return kind

    @cached_property
    def question(self) -> Question | None:
        """None for a column that holds no answers, such as an identifier."""
        entry, has_levels = self.entry, self.kind in ("ordered", "unordered")
        levels = self._levels if has_levels else ()
        if self.kind not in get_args(QuestionType) or (has_levels and not levels):
            return None
        text = entry.text or words.readable(self.name)
        kind = cast(QuestionType, self.kind)
        bounds = (entry.minimum, entry.maximum) if kind == "number" else (None, None)
        return Question(self.name, kind, text, levels, {}, *bounds, entry.unit)

    @cached_property
    def text_codes(self) -> Floats:
        """Per text: its code as an answer to `question`, or NaN."""
        if self.kind == "number":
            return self.numbers.values
        if self.question is None:
            return np.full(len(self.answers.texts), np.nan)
        if self.kind == "yes_no":
            found: Sequence[object] = [self.truth(text) for text in self.answers.words]
        else:
            position = {self.key(level): at for at, level in enumerate(self.question.levels)}
            found = [position.get(self.key(text)) for text in self.answers.words]
        return np.where(self.blank, np.nan, np.array(found, float))

    @property
    def codes(self) -> Floats:
        """Each row's answer to `question`."""
        return self.answers.per_row(self.text_codes)

    @cached_property
    def missing(self) -> Mask:
        """Which rows have no answer."""
        if self.kind in ("ordered", "unordered", "identifier", "text"):
            return self.answers.per_row(self.blank)
        return self.answers.per_row(self.unknown)

    @cached_property
    def declared_texts(self) -> frozenset[str]:
        """The answers that labels or a codebook spell out, also as the cells spell them."""
        declared = {*self.entry.codes.values(), *self.entry.levels, self.entry.neutral or ""} - {""}
        keys = {*map(words.answer_key, declared)}
        given = self.classes() if declared and len(self.answers.texts) <= SAMPLE else []
        return frozenset(declared | {text for text in given if words.answer_key(text) in keys})

    def truth(self, text: str) -> bool | None:
        """Whether a text says yes or no, in this column."""
        return self._truths.get(words.answer_key(text), words.yes_or_no(text))

    def key(self, text: str) -> str:
        """Texts with the same key are one answer."""
        if self._mostly_yes_or_no and (meaning := self.truth(text)) is not None:
            return str(meaning)
        return words.answer_key(text)

    def classes(self) -> list[str]:
        """The answers given, whatever the type, in an order that does not depend on the rows'."""
        given = self._spellings(self.unknown if self.kind in ("yes_no", "number") else self.blank)
        if self.kind == "yes_no":
            return sorted(given, key=lambda text: bool(self.truth(text)))
        declared = {self.key(level): level for level in self._declared}
        return sorted((declared.get(self.key(x), x) for x in given), key=words.natural_order)

    def class_named(self, name: str) -> str | None:
        """One of its `classes()`, by its code, its label or another spelling of yes or no."""
        meaning = {words.answer_key(code): label for code, label in self.entry.codes.items()}
        by_key = {self.key(text): text for text in self.classes()}
        label = meaning.get(words.answer_key(name), "")
        return by_key.get(self.key(name)) or by_key.get(self.key(label))

    def labels(self, classes: Sequence[str]) -> Ints:
        """Each row's position among its own `classes()`, or -1."""
        position = {self.key(name): at for at, name in enumerate(classes)}
        found = np.array([position.get(self.key(text), -1) for text in self.answers.words], np.intp)
        return self.answers.per_row(found)

    @cached_property
    def _declared(self) -> list[str]:
        """The declared levels. Of those that differ only in spelling, the commonest is kept."""
        levels = self.entry.levels
        used = [x for x in self._spellings(self.blank) if x in levels] if levels else []
        return list({self.key(level): level for level in (*levels, *used)}.values())

    @cached_property
    def _levels(self) -> tuple[str, ...]:
        given = [x for x in self.classes() if not re.fullmatch(words.FORMULA_ERROR, x, re.I)]
        if self.kind != "ordered":
            return tuple(given)
        if self.entry.type == "ordered" and self._declared:
            return tuple(self._declared)
        order = _in_order(self._declared or given) or given
        return tuple(level for level in order if level in given)

    @cached_property
    def _truths(self) -> dict[str, bool | None]:
        if len(self.answers.texts) > MOST_LEVELS:
            return {}
        truths = words.yes_and_no_among(self.answers.words)
        if self.entry.type == "yes_no":
            return {key: truth for key, truth in truths.items() if truth is not None}
        return truths

    @cached_property
    def _mostly_yes_or_no(self) -> bool:
        if len(self.answers.texts) > MOST_LEVELS:
            return False
        said = [self.truth(text) is not None for text in self.answers.words]
        counts = self.answers.counts * ~self.unknown
        return bool(2 * counts[said].sum() > counts.sum()) or self.entry.type == "yes_no"

    def _spellings(self, skipped: Mask) -> list[str]:
        """Each distinct answer, as it is most often spelled."""
        tally: Counter[str] = Counter()
        for at in np.flatnonzero(~skipped):
            tally[words.whole(" ".join(self.answers.words[at].split()))] += self.answers.counts[at]
        commonest: dict[str, str] = {}
        for text in sorted(tally, key=lambda text: (-tally[text], text)):
            commonest.setdefault(self.key(text), text)
        return list(commonest.values())

    @cached_property
    def _marks(self) -> dict[int, str]:
        """By position, the texts that could mean blank, not known or a formula's error."""
        could = np.isnan(self.numbers.values)
        if np.count_nonzero(could) > MOST_LEVELS:
            could[could] = matches(only(self.answers.texts, could), _ANY_MARK)
        texts = only(self.answers.texts, could).to_pylist()
        return dict(zip(np.flatnonzero(could).tolist(), texts, strict=True))

    def _among_words(self, pattern: str) -> Mask:
        """Per text: whether it is a mark that matches this lower-case pattern."""
        found = np.zeros(len(self.answers.texts), bool)
        found[[at for at, x in self._marks.items() if re.fullmatch(pattern, x.lower())]] = True
        return found


def read_numbers(columns: Sequence[Column]) -> None:
    """Parse the numbers of the long columns in parallel."""
    long = [c for c in columns if len(c.cells.texts) > SAMPLE and "numbers" not in vars(c)]
    rows = max((len(column.cells) for column in long), default=0)
    for column, numbers in zip(long, in_threads(_numbers, long, rows), strict=True):
        vars(column)["numbers"] = numbers  # in Python 3.11, cached_property holds a lock


def _numbers(column: Column) -> Numbers:
    """Where the unit is known, "2 hours" and "120/80" are read as a single answer would be."""
    numbers = parse_numbers(column.answers.texts, column.mark)
    if column.unit or "systolic" in column.name.casefold():
        worded = np.isnan(numbers.values) & ~numbers.ambiguous
        question = Question(column.name, "number", "", unit=column.unit)
        codes = read_codes(question, only(column.answers.texts, worded).to_pylist())
        numbers.values[worded] = np.where(np.isinf(codes), np.nan, codes)
    return numbers


def _in_order(levels: Sequence[str]) -> list[str] | None:
    return words.in_scale_order(levels) or recognise.in_band_order(levels)
