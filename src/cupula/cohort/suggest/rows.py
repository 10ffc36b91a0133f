"""Rows that are not patients: a second header, a formula copied too far, and totals."""

import math
import re
from collections.abc import Iterator

import numpy as np

from cupula.cohort.codebook import Codebook
from cupula.cohort.suggest.suggestion import Suggestion
from cupula.forms import words
from cupula.records import Floats
from cupula.tables.cells import SAMPLE, Cells, matches
from cupula.tables.grid import Grid
from cupula.tables.layout import FIGURE
from cupula.tables.problems import quoted, rows_phrase

LAST_ROWS = 8
_TOTAL = r"(sub-?|grand |overall )?(totals?|totale|sum|summe|gesamt|gesamtergebnis|somme)\b.{0,30}"
_SUMMARY = rf"{_TOTAL}|(mean|average|avg|median|mittelwert|moyenne|sd|st\.? ?dev|count)\W*(\(.*\))?"


def not_patients(grid: Grid) -> Iterator[Suggestion]:
    for code, rows, what in (
        ("second_header", _second_header(grid), "a second header, which describes the columns"),
        ("filler_rows", _filler(grid), "a formula that was copied past the last patient"),
        ("totals_row", _totals(grid), "a row of totals"),
    ):
        for name, cells in zip(grid.names, grid.columns, strict=True) if rows else ():
            if np.isin(cells.index, cells.index[rows]).sum() == len(rows):  # it marks only those
                skip = Codebook(skip_rows={name: tuple({cells[row]: None for row in rows})})
                start = quoted(_first_filled(grid, rows[0])[rows[0]])
                place = rows_phrase(grid.row_numbers[rows])
                reason = f"In {place}, {start} starts what looks like {what}."
                keep = Codebook(dismissed=(code,))
                answers = ("Not patients: skip them", skip), ("Patients", keep)
                yield Suggestion(code, "", reason, answers)
                break


def _second_header(grid: Grid) -> list[int]:
    """The first row, if it holds unique words in columns that hold numbers or a few answers."""
    filled = [cells for cells in grid.columns if len(grid) > 3 and cells[0]]
    if filled and np.flatnonzero(~grid.columns[0].filled).tolist() == [0]:
        # In the only row with no identifier, a dash means "no unit".
        filled = [cells for cells in filled if cells[0] != "-"]
        if not filled:
            return [0]
    if any(cells.counts[cells.index[0]] > 1 or FIGURE.fullmatch(cells[0]) for cells in filled):
        return []
    worded = [x for x in filled if not words.means_unknown(x[0]) and words.yes_or_no(x[0]) is None]
    unusual = sum(
        3 * len(cells.texts) <= len(grid)
        or matches(cells.texts[:SAMPLE], FIGURE.pattern).mean() > 0.5
        for cells in worded
    )
    return [0] if unusual >= 2 and 2 * unusual > len(filled) else []


def _filler(grid: Grid) -> list[int]:
    """The last rows, if they are identical, mostly empty, and the only ones with no first cell."""
    first = grid.columns[0].filled
    end = int(first.argmin())
    if not 0 < end < len(grid) - 1 or first[end:].any():
        return []
    are_alike = all(np.ptp(cells.index[end:]) == 0 for cells in grid.columns)
    is_sparse = 2 * sum(bool(cells[-1]) for cells in grid.columns) <= len(grid.columns)
    return [*range(end, len(grid))] if are_alike and is_sparse else []


def _totals(grid: Grid) -> list[int]:
    rows = {row for row in range(len(grid))[1:][-LAST_ROWS:] if _is_summary(grid, row)}
    first = grid.columns[0]
    if 2 * len(first.texts) > len(grid):  # among identifiers, a subtotal stands out anywhere
        rows.update(np.flatnonzero(first.per_row(matches(first.texts, _TOTAL))).tolist())
    return sorted(rows | {len(grid) - 1} if len(grid) > 3 and _ends_in_totals(grid) else rows)


def _first_filled(grid: Grid, row: int) -> Cells:
    return next((cells for cells in grid.columns if cells[row]), grid.columns[0])


def _is_summary(grid: Grid, row: int) -> bool:
    """A word such as "Total" that no other row has, followed only by numbers."""
    label = _first_filled(grid, row)
    if not re.fullmatch(_SUMMARY, label[row], re.I) or label.counts[label.index[row]] > 1:
        return False
    others = " ".join(cells[row] for cells in grid.columns if cells is not label)
    return 2 * len(label.texts) > len(grid) or not re.search(r"[^\W\d_]{2}", others)


def _ends_in_totals(grid: Grid) -> bool:
    """Whether each number in the last row is its column's sum or, if unlabelled, about its mean."""
    filled = [cells for cells in grid.columns if cells[-1]]
    lacks_id = grid.columns[0].filled[:-1].all() and not grid.columns[0][-1]
    is_new = [cells.counts[cells.index[-1]] == 1 for cells in filled]
    if not any(is_new) or not (lacks_id or all(is_new)):
        return False
    has_label = re.fullmatch(r"\D{3,}|\D*n ?= ?\d+\W*", filled[0][-1], re.I) is not None

    def is_total(values: Floats) -> bool:
        above, last = values[:-1][~np.isnan(values[:-1])], values[-1]
        if np.count_nonzero(above) < 3:
            return False
        is_mean = lacks_id and math.isclose(above.mean(), last, rel_tol=0.02, abs_tol=0.05)
        return is_mean or math.isclose(above.sum(), last, rel_tol=1e-6)

    numbers = filled[1:] if has_label else filled
    is_marked = has_label or lacks_id or len(numbers) > 1  # one number could match by chance
    return bool(numbers and is_marked) and all(is_total(grid.numbers(cells)) for cells in numbers)
