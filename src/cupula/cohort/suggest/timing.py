"""Columns that were not known at baseline, and so would leak the outcome into a prediction."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.recognise import MOST_BANDS, name_parts, names_a_gain, tokens
from cupula.cohort.suggest.suggestion import Suggestion, declare

_UNIT = "(time|days?|weeks?|months?|years?)"
_EVENT = "(os|pfs|rfs|dfs|fu|surv|survival|event|death|relapse|recurrence|visit|follow_?up)"
_TIME = re.compile(rf"({_EVENT}_?)?{_UNIT}|{_UNIT}_((to|until|of)_)?{_EVENT}|survival|follow_?up")
_STATUS = re.compile("status|event|death|died|dead|censor.*")
_FOLLOW_UP = "fu|follow_?up|at_discharge"
_LATER = (
    rf"{_FOLLOW_UP}|final|later|improvement|post_(treatment|op|rehab|therapy)"
    r"|(?<!last_)(?<!past_)[1-9]\d*_?([wm]|wks?|weeks?|mo|months?)|(wk|week|month)_?[1-9]\d*"
)
_LATER_IF_MEASURED = "post|discharge|change|delta"  # but post_viral and ear_discharge are symptoms
_NOT_A_TIME = {"gain", "vor", "vhit", "left", "right", "affected", "lateral", "mean", "ear", "post"}


def time_column(
    cohort: Cohort,
    columns: Sequence[Column],
    outcome: Column | None,
    binary: bool,
    follow_up: Column | None,
) -> list[Suggestion]:
    """The time to an event or to censoring, or else the day of a follow-up gain."""
    is_event = outcome and (binary or _STATUS.fullmatch(tokens(outcome.name)))
    named = [c for c in columns if c.kind == "number" and _TIME.fullmatch(tokens(c.name))]
    is_declared = any(column.entry.role == "time" for column in cohort.columns)
    if not named or is_declared or not (is_event or follow_up):
        return []
    time = named[0]
    what = f"the day of {follow_up.name}" if follow_up else "the time to the event or to censoring"
    reason = f"{time.name} may be {what}. If so, it cannot be a predictor."
    answers = (
        ("It is the time of the outcome", declare(time.header, role="time")),
        ("It was known at baseline", declare(time.header, role="predictor", known="baseline")),
    )
    return [Suggestion("time", time.header, reason, answers)]


def known_later(
    cohort: Cohort, columns: Sequence[Column], follow_up: Column | None
) -> Iterator[Suggestion]:
    gains = [c for c in cohort.columns if c.kind == "number" and names_a_gain(c.name)]
    gains = [gain for gain in gains if follow_up and gain is not follow_up]
    baseline = tokens(gains[0].name) if len(gains) == 1 else ""
    gains = [gain for gain in gains if not _is_named_later(gain, follow_up, baseline)]
    for column in [c for c in columns if c.question and c.known == "baseline"]:
        if not column.occasion and _is_named_later(column, follow_up, baseline):
            why = f"By its name and its heading “{column.group}”" if column.group else "By its name"
        elif follow_up and any(_is_derived(column, follow_up, gain) for gain in gains):
            why = f"As it seems to be calculated from {follow_up.name}"
        else:
            continue
        reason = f"{why}, {column.name} was not known at baseline. A model would look too good."
        answers = (
            ("It was known only at follow-up", declare(column.header, known="follow_up")),
            ("It was known at baseline", declare(column.header, known="baseline")),
        )
        yield Suggestion("known_later", column.header, reason, answers)


def _is_named_later(column: Column, follow_up: Column | None, baseline: str) -> bool:
    """Whether its name has a word such as "final", or the follow-up's time: dhi_t2 and gain_t2."""
    words = _FOLLOW_UP if follow_up is None else _LATER
    if follow_up and column.kind == "number" and len(column.cells.texts) > MOST_BANDS:
        words += f"|{_LATER_IF_MEASURED}"
    if dated := re.search(rf"(^|_)({words})(_|$)", tokens(f"{column.group} {column.name}")):
        return dated[2] not in baseline
    when = name_parts(follow_up.name if follow_up else "") - name_parts(baseline) - _NOT_A_TIME
    return bool(when) and when <= name_parts(column.name)


def _is_derived(column: Column, follow_up: Column, baseline: Column) -> bool:
    """Whether it and the baseline give the follow-up exactly, as a difference or a ratio does."""
    if column.kind != "number" or follow_up.kind != "number" or column is baseline:
        return False
    table = np.column_stack([follow_up.codes, baseline.codes, column.codes])
    after, before, own = table[np.isfinite(table).all(axis=1)].T
    if len(after) < 20:
        return False
    design = np.column_stack([np.ones(len(after)), before, own, own * before])
    alone, together = (
        np.var(after - x @ np.linalg.lstsq(x, after)[0]) for x in (design[:, :2], design)
    )
    return bool(alone > 1e-12 and together < 0.02 * alone)
