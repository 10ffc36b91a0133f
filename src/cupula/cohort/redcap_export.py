"""What is particular to a REDCap export: its own columns, missing codes, events and repeats."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np
from msgspec.structs import replace as amended

from cupula.cohort.column import Column, Occasion, Timing
from cupula.forms import words
from cupula.records import Ints
from cupula.tables import limits
from cupula.tables.cells import Cells, matches, to_texts
from cupula.tables.problems import PROBLEMS_SHOWN, quoted, refusal, rows_phrase

EVENT = "redcap_event_name"
INSTRUMENT = "redcap_repeat_instrument"
INSTANCE = "redcap_repeat_instance"
LABELLED = {
    "event name": EVENT,
    "repeat instrument": INSTRUMENT,
    "repeat instance": INSTANCE,
    "data access group": "redcap_data_access_group",
    "survey identifier": "redcap_survey_identifier",
    "survey timestamp": "survey_timestamp",
    "complete?": "form_complete",
}
"""How a labelled export heads REDCap's own columns."""

_STATUSES = {"", "0", "1", "2", "incomplete", "unverified", "complete"}
_ARM = re.compile(r"_arm_\d+[a-z]?$| ?\(arm \d+.*\)$", re.IGNORECASE)
_SAYS_LATER = re.compile(
    r"post|plus|after|since|from|follow|final|discharge|(^|_)fu(_|\d|$)"
    r"|(day|week|wk|month|year)s?_?0*[1-9]|[1-9]0*_?(day|week|wk|month|year)"
)
_SAYS_BASELINE = (re.compile("baseline"), re.compile(r"initial|(day|week|month|t|v|visit)_?[01]$"))


def is_system(column: Column) -> bool:
    name = column.name.casefold()
    if is_status(column):  # with only 0 and 1, it may be a clinic's own rehab_complete
        return not {*map(words.answer_key, column.cells.words)} <= {"", "0", "1"}
    return name.startswith("redcap_") or name.endswith("_timestamp")


def is_status(column: Column) -> bool:
    """Whether it is the column that REDCap adds to say how complete a form is."""
    if column.entry.form or not re.fullmatch(r".+_complete(_\d+)?", column.name.casefold()):
        return False
    return all(words.answer_key(text) in _STATUSES for text in column.cells.words)


def is_export(columns: Sequence[Column]) -> bool:
    own = (column for column in columns if not column.name.endswith("_timestamp"))
    return any(column.entry.form for column in columns) or any(map(is_system, own))


def without_missing_codes(column: Column) -> Column:
    """UNK, NASK and the like are blanks in a REDCap export, unless the field offers them."""
    offered = {*map(words.answer_key, (*column.entry.codes, *column.entry.levels))}
    if not column.entry.form:
        offered.add("msk")  # "masked" or "musculoskeletal": only a dictionary can tell
    codes = [code for code in words.REDCAP_MISSING if code.lower() not in offered]
    found = matches(column.cells.texts, "|".join(codes))
    return replace(column, cells=column.cells.blanked(column.cells.per_row(found)))


def has_events(columns: Sequence[Column]) -> bool:
    return any(c.name.casefold() in (EVENT, INSTANCE) and c.cells.filled.any() for c in columns)


def one_row_per_record(
    source: str, record: Column, columns: Sequence[Column]
) -> tuple[list[Column], Ints]:
    """Put each record's events and repeats side by side. Gives the columns and their rows.

    A field that is filled on several occasions becomes a column for each, such as gain_baseline.
    """
    row_numbers, records = record.row_numbers, record.cells.index.astype(np.intp)
    own = {column.name.casefold(): column.cells for column in columns}
    blank = Cells.of_values([""]).take(np.zeros(len(row_numbers), np.intp))
    event, instrument, instance = (own.get(name, blank) for name in (EVENT, INSTRUMENT, INSTANCE))
    bare = (_ARM.sub("", text) for text in event.words)  # arms share their events
    event = event.respelled(to_texts(words.slug(name) or name for name in bare))
    events = _in_order(event, records)
    repeats = sorted(instance.words, key=lambda text: words.natural_order(text or "0"))
    occasions = _places(event, events) * len(repeats) + _places(instance, repeats)
    keys = np.column_stack([records, occasions, instrument.index])
    _require_distinct(source, record, keys, row_numbers)

    early = _up_to_baseline(events)
    first_rows = np.sort(np.unique(records, return_index=True)[1])
    position = np.argsort(records[first_rows])[records]

    def on_rows(column: Column, rows: Ints) -> Column:
        origin = np.full(len(first_rows), -1)
        origin[position[rows]] = rows
        cells = column.cells.take(origin).blanked(origin < 0)
        return replace(column, cells=cells, row_numbers=row_numbers[origin])

    widened: list[Column] = []
    for column in columns:
        filled = np.flatnonzero(column.cells.filled)
        if column is record:
            entry = amended(column.entry, type="identifier")
            widened.append(on_rows(replace(column, entry=entry), first_rows))
        elif "access_group" in column.name.casefold() or not (len(filled) or is_system(column)):
            widened.append(on_rows(column, filled))
        elif not is_system(column):
            filled = filled[np.argsort(occasions[filled], kind="stable")]
            groups = np.split(filled, np.flatnonzero(np.diff(occasions[filled])) + 1)
            limits.check_size(source, len(first_rows), len(widened) + len(groups))
            when = [(event[rows[0]], instance[rows[0]]) for rows in groups]
            for rows, each in zip(groups, when, strict=True):
                widened.append(_dated(on_rows(column, rows), each, when, each[0] not in early))
    return widened, row_numbers[first_rows]


def _dated(
    column: Column, when: tuple[str, str], every: Sequence[tuple[str, str]], is_later: bool
) -> Column:
    """Name a field's column for one (event, instance). `every` lists all that it has."""
    event, instance = when
    name, entry = "_".join(filter(None, when)), column.entry
    occasion = Occasion(entry.name or column.name, name)
    timing: Timing = "later" if is_later else "baseline" if instance in ("", "1") else "repeat"
    column = replace(column, occasion=occasion, timing=timing)
    if len(every) == 1 and timing == "baseline":
        return column
    suffix = name if len(every) == 1 or any(x != event for x, _ in every) else instance or name
    text = f"{entry.text or words.readable(occasion.field)} ({suffix.replace('_', ' ')})"
    if len(every) == 1:
        return replace(column, entry=amended(entry, text=text))
    header = f"{column.name}_{suffix}"
    entry = amended(entry, text=entry.text and text, name=entry.name and f"{entry.name}_{suffix}")
    return replace(column, name=header, header=header, entry=entry)


def _in_order(event: Cells, records: Ints) -> list[str]:
    """The events in the project's order, which is the order of each record's rows."""
    rows = np.argsort(records, kind="stable")
    before, after = event.index[rows[:-1]], event.index[rows[1:]]
    steps = (np.diff(records[rows]) == 0) & (before != after)
    seen = Counter(zip(before[steps].tolist(), after[steps].tolist(), strict=True))
    earlier: dict[int, list[int]] = {at: [] for at in range(len(event.texts))}
    for (first, second), count in seen.items():
        if count > seen[second, first]:
            earlier[second].append(first)
    try:
        return [event.words[at] for at in TopologicalSorter(earlier).static_order()]
    except CycleError:  # the records disagree on the order, so sort by name
        return sorted(event.words, key=words.natural_order)


def _up_to_baseline(events: Sequence[str]) -> list[str]:
    """The baseline is the first event named so, or else the first that is not named as later."""
    early = [name for name in events if not _SAYS_LATER.search(name)]
    named = (at for x in _SAYS_BASELINE for at, name in enumerate(early) if x.search(name))
    return early[: next(named, 0) + 1]


def _places(cells: Cells, order: Sequence[str]) -> Ints:
    place = {text: at for at, text in enumerate(order)}
    return cells.per_row(np.array([place[text] for text in cells.words]))


def _require_distinct(source: str, record: Column, keys: Ints, row_numbers: Ints) -> None:
    _, group, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    problems = [
        f"In {rows_phrase(row_numbers[group == twice])}, the record "
        f"{quoted(record.cells[(group == twice).argmax()])} is entered more than once for one "
        "event. Remove the duplicate. If it is in two arms, export one arm at a time."
        for twice in np.flatnonzero(counts > 1)[:PROBLEMS_SHOWN]
    ]
    if len(blank := row_numbers[~record.cells.filled]):
        problems.append(f"In {rows_phrase(blank)}, {record.name} is empty. Every event needs it.")
    if problems:
        raise refusal(source, problems)
