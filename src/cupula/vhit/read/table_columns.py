"""A trace table's label columns: each row's test, side, patient and date."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from cupula.errors import InputError, listing
from cupula.forms.words import name_key
from cupula.records import Ints
from cupula.tables.cells import Cells, matches
from cupula.tables.grid import Grid
from cupula.tables.problems import rows_phrase
from cupula.vhit.recording import Plane, SideName, one_plane, paradigm_named, planes_named

SIDE_NAMED: dict[str, SideName] = {
    **dict.fromkeys(("left", "l", "leftward"), "left"),
    **dict.fromkeys(("right", "r", "rightward"), "right"),
}
PATIENT_COLUMNS = ("patient", "patient_id", "subject", "subject_id")
PARADIGMS = {"himp", "shimp", "suppression"}
CANALS: dict[str, Plane] = {
    **dict.fromkeys(("ll", "rl", "lh", "rh", "llrl"), "lateral"),
    **dict.fromkeys(("la", "rp"), "LARP"),
    **dict.fromkeys(("ra", "lp"), "RALP"),
}
_NAMES_THE_CANAL = re.compile(r".*(canal|kanal|bogengang|plane|ebene|scc).*")
_NAMES_THE_TEST = re.compile(r"(test|exam)(type|name|kind)?|type|protocol|paradigma?")
_SAYS_NO_PLANE = r"\d*|(v|video )?(s?himp|hit|head ?impulse|suppression)( test)?"
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y",
          "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y",
          "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")  # fmt: skip
_ORIGIN = datetime(1899, 12, 30)
MOST_DAYS = 100_000
UNNAMED = "Tests are not paired, because some rows name no patient. Name the patient in every row."
UNDATED = (
    "A patient's tests are not paired, since the table does not plainly date them. Give every row "
    "a date such as 2024-03-28, or a number in a column named day."
)


class Labels(NamedTuple):
    """A column's distinct values, and each row's place among them."""

    values: Sequence[Any]
    rows: Ints


def of_test(grid: Grid, file: str) -> tuple[list[Labels], list[str]]:
    """Each row's patient, date, recording, paradigm and plane, and any cautions."""
    patients, (times, readable) = _patients(grid), _times(grid)
    names, (planes, cautions) = labels(grid, "recording", ""), _planes(grid, file)
    tests = len(np.unique(patients.rows * len(names.values) + names.rows))
    is_undated = times.values == [None] and patients.values != [None]
    if not readable or (is_undated and tests > len(patients.values)):
        cautions.append(UNDATED)
    if patients.values == [None] and any(_filled(grid, name) for name in PATIENT_COLUMNS):
        cautions.append(UNNAMED)
    return [patients, times, names, _paradigms(grid, file), planes], cautions


def labels(grid: Grid, name: str, default: str, allowed: set[str] | None = None) -> Labels:
    """A column that must be filled in every row, or in none. Letter case does not count."""
    cells = _filled(grid, name)
    if cells is None:
        return _constant(grid, default)
    keys = [word.casefold() for word in cells.words]
    bad = np.array([not key or (allowed is not None and key not in allowed) for key in keys])
    if bad.any():
        choices = {"side": "left or right", "paradigm": "HIMP or SHIMP"}.get(name, "filled in")
        rows = rows_phrase(grid.row_numbers[bad[cells.index]])
        raise InputError(f"{name} must be {choices} in every row, and is not in {rows}.")
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    return Labels([cells.words[at] for at in first], merged[cells.index])


def sides(grid: Grid) -> Labels:
    """From `side`, or else from a column such as ear or canal that gives one in every row."""
    if _filled(grid, "side"):
        words, rows = labels(grid, "side", "", set(SIDE_NAMED))
        return _merged([SIDE_NAMED[word.casefold()] for word in words], rows)
    for name, cells in zip(map(name_key, grid.names), grid.columns, strict=True):
        if name in ("ear", "direction") or _NAMES_THE_CANAL.fullmatch(name):
            found = _interpreted(cells, _side_in)
            if None not in found.values:
                return found
    return _constant(grid, None)


def is_simulated(grid: Grid) -> bool:
    flags = grid.find("simulated")
    return flags is not None and bool({"yes", "true"} & {word.lower() for word in flags.words})


def _side_in(text: str) -> SideName | None:
    key = text.casefold()
    found = {SIDE_NAMED.get(word) for word in re.findall("[a-z]+", key)} - {None}
    if key in CANALS and len(key) == 2:
        return SIDE_NAMED[key[0]]
    return found.pop() if len(found) == 1 else None


def _paradigms(grid: Grid, file: str) -> Labels:
    """Unless `paradigm` says, a suppression test may be named in any column, or by the file."""
    if _filled(grid, "paradigm"):
        words, rows = labels(grid, "paradigm", "", PARADIGMS)
        return _merged([*map(paradigm_named, words)], rows)
    suppressed = np.zeros(len(grid), np.intp)
    for _, cells in _label_columns(grid):
        suppressed |= cells.per_row(np.array([paradigm_named(x) == "SHIMP" for x in cells.words]))
    if not suppressed.any():
        return _constant(grid, paradigm_named(file))
    return Labels(["HIMP", "SHIMP"], suppressed)


def _planes(grid: Grid, file: str) -> tuple[Labels, list[str]]:
    """From `plane`, else any column or the file's name. Lateral only if none names a plane."""
    if cells := _filled(grid, "plane"):
        return _interpreted(cells, lambda text: one_plane(_planes_in(text, by_code=True))), []
    said: list[frozenset[Plane | None]] = [frozenset()]
    rows, doubtful = np.zeros(len(grid), np.intp), []
    for name, cells in _label_columns(grid):
        own = _planes_of(name_key(name), cells)
        if any(own.values):
            pairs, rows = np.unique(rows * len(own.values) + own.rows, return_inverse=True)
            said = [said[x // len(own.values)] | own.values[x % len(own.values)] for x in pairs]
            if any(planes - {"lateral"} for planes in own.values):
                doubtful.append(name)
    if not any(said):
        said = [frozenset(planes_named(file))]
    planes = [one_plane({x for x in each if x}) if each else "lateral" for each in said]
    place = f"The column {listing(doubtful)}" if doubtful else "The file's name"
    caution = (
        f"{place} seems to name the test. If it is of the lateral canals, add a column named plane "
        "that says lateral."
    )
    return _merged(planes, rows), [caution] if "unknown" in planes else []


def _planes_of(name: str, cells: Cells) -> Labels:
    """The planes that each text names. None stands for a test name that cannot be read."""
    is_canal, is_test = _NAMES_THE_CANAL.fullmatch(name), _NAMES_THE_TEST.fullmatch(name)

    def planes(text: str) -> frozenset[Plane | None]:
        should_say = text and (
            is_canal or (is_test and not re.fullmatch(_SAYS_NO_PLANE, text, re.IGNORECASE))
        )
        named = _planes_in(text, by_code=bool(should_say))
        return frozenset(named) if named or not should_say else frozenset([None])

    return _interpreted(cells, planes)


def _planes_in(text: str, by_code: bool) -> set[Plane]:
    key = text.casefold()
    return {CANALS[key]} if by_code and key in CANALS else planes_named(text)


def _label_columns(grid: Grid) -> list[tuple[str, Cells]]:
    """The columns that hold something other than samples."""
    return [
        (name, cells)
        for name, cells in zip(grid.names, grid.columns, strict=True)
        if len(cells.texts) * 20 <= len(grid)
        and (
            _NAMES_THE_CANAL.fullmatch(name_key(name))
            or _NAMES_THE_TEST.fullmatch(name_key(name))
            or matches(cells.texts, r".*[a-z]{2}.*").any()
        )
    ]


def _patients(grid: Grid) -> Labels:
    for name in PATIENT_COLUMNS:
        if (cells := _filled(grid, name)) and cells.filled.all():
            return _interpreted(cells, str.casefold)
    return _constant(grid, None)


def _times(grid: Grid) -> tuple[Labels, bool]:
    """When each row's test was made, and whether a column that should say so could be read."""
    names = ("date", "test_date", "visit_date", "day")
    cells = next(filter(None, (_filled(grid, name) for name in names)), None)
    if cells is None:
        return _constant(grid, None), True
    found = dates(grid, cells)
    return found or _constant(grid, None), found is not None


def dates(grid: Grid, cells: Cells) -> Labels | None:
    """A column of dates or day numbers as dates. None if it is unreadable or ambiguous."""
    counts, rows = np.unique(grid.numbers(cells), return_inverse=True)
    if (np.abs(counts) < MOST_DAYS).all():  # a spreadsheet's own dates are such numbers too
        return _merged([_ORIGIN + timedelta(count // 1) for count in counts], rows)
    days = _interpreted(cells, lambda text: re.sub(r"[ T,]+\d+:\d\d.*", "", text))
    readings = {dates for form in _DATES if (dates := _dates(days.values, form))}
    if len(readings) != 1:  # 01/02/2024 has two
        return None
    return _merged(readings.pop(), days.rows)


def _dates(texts: Sequence[str], form: str) -> tuple[datetime, ...]:
    try:
        return tuple(datetime.strptime(text, form) for text in texts)
    except ValueError:
        return ()


def _filled(grid: Grid, name: str) -> Cells | None:
    cells = grid.find(name)
    return cells if cells is not None and cells.filled.any() else None


def _interpreted(cells: Cells, meaning: Callable[[str], Any]) -> Labels:
    return _merged([*map(meaning, cells.words)], cells.index)


def _merged(values: Sequence[Any], rows: Ints) -> Labels:
    place = {value: at for at, value in enumerate(dict.fromkeys(values))}
    return Labels([*place], np.array([place[value] for value in values])[rows])


def _constant(grid: Grid, value: object) -> Labels:
    return Labels([value], np.zeros(len(grid), np.intp))
