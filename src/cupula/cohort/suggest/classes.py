"""Values of an outcome or a test that may not be classes of their own."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np

from cupula.cohort.column import Column
from cupula.cohort.outcome import event_class
from cupula.cohort.recognise import MOST_LEVELS
from cupula.cohort.suggest.suggestion import Suggestion, declare, missing_or_valid
from cupula.errors import listing
from cupula.forms import words
from cupula.tables.problems import quoted

_NOT_FOLLOWED = re.compile(r"lost$|lost_to_f|ltfu?$|withdr[ae]wn?|drop(ped)?_?out|pending")


def unknown_class(column: Column, is_diagnosis: bool, in_redcap: bool) -> Iterator[Suggestion]:
    """A diagnosis such as "missing". MSK is a diagnosis, but in REDCap it can also be "masked"."""
    is_short = len(column.answers.texts) <= MOST_LEVELS
    unknown = [
        text
        for text in (column.classes() if is_short and (is_diagnosis or in_redcap) else ())
        if text not in column.entry.valid
        and (in_redcap if text == "MSK" else is_diagnosis and words.means_unknown(text))
    ]
    if unknown:
        reason = f"{column.name} holds {listing([*map(quoted, unknown)])}, which would be a class."
        answers = missing_or_valid(column.header, *unknown)
        yield Suggestion("unknown_class", column.header, reason, answers)


def unclear_event(
    column: Column, event: str, is_test: bool, censoring: bool
) -> Iterator[Suggestion]:
    """The values that would count as the absence of an event, but may not mean that."""
    if len(column.answers.texts) > 50 * MOST_LEVELS or not (meant := event_class(column, event)):
        return
    classes = column.classes()
    sizes = np.bincount(column.labels(classes) + 1, minlength=len(classes) + 1)[1:].tolist()
    counts = dict(zip(classes, sizes, strict=True))
    others = [text for text in classes if text != meant and not words.means_unknown(text)]
    # A study of a test counts its indeterminate results apart.
    others = [text for text in others if not (is_test and words.INDETERMINATE.fullmatch(text))]
    truths = {text: words.yes_or_no(text) for text in (meant, *others)}
    is_yes_no = truths[meant] is not None and {True, False} <= {*truths.values()}
    for text in others if len(others) > 1 else ():
        is_rare = 3 * counts[text] < counts[meant]
        is_misspelt = text not in column.declared_texts and _spells(text, meant, is_rare)
        is_lost = _NOT_FOLLOWED.match(words.wording_key(text))
        is_unclear = truths[text] is None if is_yes_no else is_misspelt or is_lost
        if not is_unclear or text in column.entry.valid:
            continue
        reason = (
            f"It is not clear whether {quoted(text)} ({counts[text]:,}) in the column "
            f"{column.name} should count as {quoted(meant)}, as its absence, or not at all."
        )
        cells = [code for code, label in column.entry.codes.items() if label == text] or [text]
        codes = dict.fromkeys(cells, meant)
        same = f"Count it as {quoted(meant)}", declare(column.header, codes=codes)
        leave = "Leave those patients out", declare(column.header, missing=(text,))
        absent = "Count it as its absence", declare(column.header, valid=(text,))
        # A patient who was lost had no event until then, and a time to an event allows for that.
        answers = (absent, same, leave) if censoring and is_lost else (leave, same, absent)
        yield Suggestion("unclear_event", column.header, reason, answers)


def _spells(text: str, event: str, is_rare: bool) -> bool:
    """Whether it is the event with a question mark or a remark in brackets, or misspelt."""
    own, meant = (words.wording_key(re.sub(r"\(.*\)|\?", "", x).strip()) for x in (text, event))
    if own == meant:
        return "(" not in event and bool(re.search(r"[(?]", text))
    is_alike = abs(len(own) - len(meant)) < 2 and SequenceMatcher(None, own, meant).ratio() > 0.8
    return is_rare and is_alike and re.findall(r"\d+", own) == re.findall(r"\d+", meant)
