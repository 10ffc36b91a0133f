"""Values of an outcome or a test that may not be classes of their own."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from cupula.cohort.column import Column
from cupula.cohort.recognise import MOST_LEVELS
from cupula.cohort.suggest.suggestion import Choice, Suggestion, declare, missing_or_valid
from cupula.errors import listing
from cupula.evaluate.groups import FEWEST, patients_in
from cupula.forms import words
from cupula.records import Ints
from cupula.tables.problems import quoted

_NOT_FOLLOWED = re.compile(
    r"lost$|lost_to_f|ltfu?$|withdr[ae]wn?(_|$)|withdrawal(_of|$)|drop(ped)?_?out|pending"
    r"|no_show|did_not_attend|nicht_erschienen"
)
_CODE = re.compile(r"(-\d+|9+[78]?|77+|88+)$")
_NOT_A_LETTER = re.compile(r"[\s'’_*\u0300-\u036f]|(?<=\D)-(?=\D)")
_NOT = re.compile("^(not|no|non|nicht|keine?)_")


def unknown_class(column: Column, is_diagnosis: bool, in_redcap: bool) -> Iterator[Suggestion]:
    """A diagnosis such as "missing". MSK is a diagnosis, but in REDCap it can also be "masked"."""
    classes = _classes(column) if is_diagnosis or in_redcap else []

    def is_unknown(text: str) -> bool:
        if text == "MSK":
            return in_redcap
        return is_diagnosis and (words.means_unknown(text) or _is_lost(text, classes))

    if unknown := [x for x in classes if is_unknown(x) and x not in column.entry.valid]:
        reason = f"{column.name} holds {listing([*map(quoted, unknown)])}, which would be a class."
        answers = missing_or_valid(column.header, *unknown)
        yield Suggestion("unknown_class", column.header, reason, answers)


def misspelt_classes(column: Column, patients: Ints) -> Iterator[Suggestion]:
    """A diagnosis that differs from a commoner one only by an accent, a hyphen or a space."""
    counts, commonest = _counts(column, patients), dict[str, str]()
    for text in sorted(counts, key=lambda text: -counts[text]):
        meant = commonest.setdefault(_letters(text), text)
        is_declared = text in column.declared_texts or text in column.entry.valid
        if text != meant and counts[meant] >= FEWEST and not is_declared:
            reason = f"In {column.name}, {quoted(text)} may be another spelling of {quoted(meant)}."
            own = "It is a class of its own", declare(column.header, valid=(text,))
            yield Suggestion("spelling", column.header, reason, (_same(column, text, meant), own))


def unclear_event(
    column: Column, patients: Ints, event: str, is_test: bool, censoring: bool
) -> Iterator[Suggestion]:
    """The values that would count as the absence of an event, but may not mean that."""
    if not (counts := _counts(column, patients)) or not (meant := column.class_named(event)):
        return
    others = [text for text in counts if text != meant and not words.means_unknown(text)]
    # A study of a test counts its indeterminate results apart.
    others = [text for text in others if not (is_test and words.INDETERMINATE.fullmatch(text))]
    opposites = _opposites(meant, others, counts)
    for text in others if len(others) > 1 else ():
        is_lost, is_rare = _is_lost(text, counts), 3 * counts[text] < counts[meant]
        is_misspelt = text not in column.declared_texts and _spells(text, meant, is_rare)
        is_unclear = text not in opposites if opposites else is_misspelt or is_lost
        if not is_unclear or text in column.entry.valid:
            continue
        reason = f"{column.name} holds {quoted(text)} ({counts[text]:,}). How should it count?"
        leave = "Leave those patients out", declare(column.header, missing=(text,))
        absent = f"Count it as not {quoted(meant)}", declare(column.header, valid=(text,))
        answers = [leave, _same(column, text, meant), absent]
        if _letters(text) == _letters(meant):  # one more letter can mean the opposite
            answers.insert(0, answers.pop(1))
        elif is_lost and censoring:  # they had no event until they were lost
            answers.reverse()
        yield Suggestion("unclear_event", column.header, reason, tuple(answers))


def _classes(column: Column) -> list[str]:
    return column.classes() if len(column.answers.texts) <= 10 * MOST_LEVELS else []


def _counts(column: Column, patients: Ints) -> dict[str, int]:
    classes = _classes(column)
    sizes = patients_in(column.labels(classes) + 1, patients, len(classes) + 1)
    return dict(zip(classes, sizes[1:].tolist(), strict=True))


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", words.normalised("NFKD", text.casefold()))


def _is_lost(text: str, classes: Collection[str]) -> bool:
    """Whether it says that the patient was not followed, or is a code such as 99 among words."""
    codes = [other for other in classes if re.fullmatch(r"-?[\d.]+", other)]
    is_code = text in codes and len(classes) - len(codes) >= max(len(codes), 2)
    return bool(_NOT_FOLLOWED.match(words.wording_key(text)) or (is_code and _CODE.match(text)))


def _opposites(event: str, others: list[str], counts: dict[str, int]) -> list[str]:
    """The event's opposite, in a column of yes and no, or mostly of "well" and "not well"."""
    if words.yes_or_no(event) is not None:
        said = [text for text in others if words.yes_or_no(text) is not None]
        return said if {*map(words.yes_or_no, [event, *said])} == {True, False} else []
    pairs = {text: sorted(map(words.wording_key, (text, event)), key=len) for text in others}
    negated = [text for text, (short, long) in pairs.items() if _NOT.sub("", long) == short != long]
    share = sum(counts[text] for text in (event, *negated)) / sum(counts.values())
    return negated if share > 0.75 else []


def _same(column: Column, text: str, meant: str) -> Choice:
    cells = [code for code, label in column.entry.codes.items() if label == text] or [text]
    return f"Count it as {quoted(meant)}", declare(column.header, codes=dict.fromkeys(cells, meant))


def _spells(text: str, meant: str, is_rare: bool) -> bool:
    """Whether it is `meant` with a mark or a remark in brackets, or is rare and misspells it."""
    own, other = (words.wording_key(re.sub(r"\(.*\)|\?", "", x).strip()) for x in (text, meant))
    if own == other:
        return "(" not in meant
    is_alike = abs(len(own) - len(other)) < 2 and SequenceMatcher(None, own, other).ratio() > 0.8
    return is_rare and is_alike and re.findall(r"\d+", own) == re.findall(r"\d+", other)
