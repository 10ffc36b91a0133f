"""Read the vendor-neutral trace table: a row per sample, from any device.

Messages give the place of a bad cell and never its text, which could be a patient's name.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from cupula.errors import InputError, listing
from cupula.files import NamedBytes
from cupula.records import Floats, Ints, Mask
from cupula.tables.grid import Grid
from cupula.tables.problems import rows_phrase
from cupula.tables.read import read_grid
from cupula.vhit.read import table_columns
from cupula.vhit.read.align import Trace, align
from cupula.vhit.recording import Reading, Recording

SOURCE = "The table"
REQUIRED = ("impulse", "time_ms", "head_velocity", "eye_velocity")
LOST = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
WORKBOOK = (b"PK", b"\xd0\xcf")
MOST_IMPULSES = 2_000
REPEATS_ALLOWED = 0.1  # some devices stamp the odd frame twice
DAMAGE_ALLOWED = 0.01  # of a column; more than this suggests an unknown number format
CUT_SHORT = (
    "The table breaks off at row {}, within an impulse, so later impulses may be missing. Only "
    "the whole ones were read. Export it again."
)


def read_trace_table(table: bytes | Any, reading: Reading, file: str = "") -> list[Recording]:
    """A recording for each patient, date, `recording`, paradigm and plane in a table."""
    whole = _grid(table, reading)
    is_cut = isinstance(table, bytes) and not whole.typed and not table.endswith((b"\n", b"\r"))
    grid = whole.take(np.arange(len(whole) - 1)) if is_cut and _ends_mid_row(whole) else whole
    numbers, damage = zip(*(_numbers(grid, name) for name in REQUIRED[1:]), strict=True)
    samples = np.array(numbers)
    of_test, doubts = table_columns.of_test(grid, file)
    labels = [*of_test, table_columns.sides(grid), table_columns.labels(grid, "impulse", "1")]
    impulses = _groups([index for _, index in labels], samples[0])
    if broken_off := _is_broken_off(impulses, is_cut):
        impulses.pop()

    tests: dict[tuple[Any, ...], list[Trace]] = defaultdict(list)
    cautions: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    for rows in impulses:
        *each, side, id = (values[index[rows[0]]] for values, index in labels)
        key, (time, head, eye) = tuple(each), samples[:, rows]
        if np.count_nonzero(time[1:] == time[:-1]) > REPEATS_ALLOWED * len(time):
            raise InputError(
                f"The times repeat in the impulse at row {grid.row_numbers[rows.min()]}. "
                "Give each impulse of a recording its own number."
            )
        tests[key].append(Trace(id, side, time, head, eye, grid.row_numbers[rows.min()]))
        for name, bad in zip(REQUIRED[1:], damage, strict=True):
            if bad[rows].any():
                cautions[key].append(f"{_not_numbers(grid, name, rows[bad[rows]])}, so it is lost.")
    if broken_off or grid is not whole:
        cautions[key].append(CUT_SHORT.format(whole.row_numbers[-1]))
    if max(map(len, tests.values())) > MOST_IMPULSES:
        raise InputError(f"A recording has more than the limit of {MOST_IMPULSES:,} impulses.")

    recordings, simulated = [], table_columns.is_simulated(grid)
    for number, (key, traces) in enumerate(tests.items(), 1):
        if all(len(trace.time_ms) == 1 for trace in traces):
            raise InputError(
                f"In the recording at row {traces[0].first_row}, each impulse has only one row. "
                "Give a row for every sample, with the same labels throughout an impulse."
            )
        patient, started, name, paradigm, plane = key
        found = align(name or str(number), paradigm, plane, traces, reading.positive)
        said = (*cautions[key], *doubts, *found.cautions)
        recordings.append(
            replace(found, patient=patient, started=started, simulated=simulated, cautions=said)
        )
    return recordings


def _grid(table: bytes | Any, reading: Reading) -> Grid:
    unknown_format = (
        "This is neither an ICS Impulse XML export nor a trace table, which is a CSV file with "
        f"the columns recording, {listing(REQUIRED)}."
    )
    if isinstance(table, bytes) and not _may_hold_traces(table):
        raise InputError(unknown_format)
    if isinstance(table, bytes) and table.count(b'"') % 2 and not table.startswith(WORKBOOK):
        table += b'"'  # it may have been cut within a quoted cell
    source = NamedBytes(SOURCE, table) if isinstance(table, bytes) else table
    grid = read_grid(source, reading.sheet, reading.encoding)
    missing = [name for name in REQUIRED if grid.find(name) is None]
    if missing == list(REQUIRED):
        raise InputError(unknown_format)
    if missing:
        raise InputError(f"The trace table has no column named {listing(missing, 'or')}.")
    if not len(grid.require_sound()):
        raise InputError("The trace table has a header, and no samples below it.")
    return grid


def _may_hold_traces(data: bytes) -> bool:
    """A quick check, so that a PDF or a video is not reported as a badly saved table."""
    return data.startswith(WORKBOOK) or b"velocity" in data[:100_000].replace(b"\0", b"").lower()


def _ends_mid_row(grid: Grid) -> bool:
    """Whether the last row looks cut short: it alone has an empty cell, or a partial label."""
    samples = [grid.find(name) for name in REQUIRED[1:]]
    return len(grid) > 2 and any(
        cells.counts[cells.index[-1]] == 1
        and (not cells[-1] or (cells not in samples and cells[-2] == cells[-3]))
        for cells in grid.columns
    )


def _is_broken_off(impulses: list[Ints], is_cut: bool) -> bool:
    """Whether the last impulse is the shortest, and the rest are equal or the file is cut."""
    *others, last = map(len, impulses)
    return len(others) > 1 and last < min(others) and (is_cut or len({*others}) == 1)


def _numbers(grid: Grid, name: str) -> tuple[Floats, Mask]:
    """A column's numbers, and which cells are damaged. A blank velocity is a lost sample."""
    cells = grid.find(name)
    assert cells is not None
    values = grid.numbers(cells)
    bad = np.isnan(values)
    if name != "time_ms" and bad.any():
        bad &= ~np.array([word.lower() in LOST for word in cells.words])[cells.index]
    if bad.mean() > (0 if name == "time_ms" else DAMAGE_ALLOWED):
        raise InputError(
            f"{_not_numbers(grid, name, bad)}. Correct it, with one decimal mark throughout and "
            "no units."
        )
    return values, bad


def _not_numbers(grid: Grid, name: str, rows: Ints | Mask) -> str:
    return f"{name} is not plainly a number in {rows_phrase(grid.row_numbers[rows])}"


def _groups(keys: list[Ints], time: Floats) -> list[Ints]:
    """The rows of each impulse in time order, with the impulses in the table's order."""
    order = np.lexsort([time, *keys])
    starts = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
    return sorted(np.split(order, starts), key=lambda rows: rows.min())
