"""Finding rows of totals or averages, which would otherwise pass for patients."""

import re

import numpy as np

from cupula.tables.arrays import matches
from cupula.tables.cells import Cells
from cupula.tables.grid import Grid
from cupula.tables.problems import quoted, rows_phrase

LAST_ROWS = 8
_TOTAL = r"(sub-?|grand |overall )?(totals?|totale|sum|summe|gesamt|gesamtergebnis|somme)\b.{0,30}"
_SUMMARY = re.compile(
    rf"{_TOTAL}|(mean|average|avg|median|mittelwert|moyenne|sd|st\.? ?dev|count)\W*(\(.*\))?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{2}")


def totals_faults(grid: Grid) -> dict[int, str]:
    """By row."""
    rows = {row for row in range(len(grid))[1:][-LAST_ROWS:] if _is_summary(grid, row)}
    first = grid.columns[0]
    if 2 * len(first.texts) > len(grid):  # among identifiers, a subtotal stands out anywhere
        rows.update(np.flatnonzero(matches(first.texts, _TOTAL)[first.index])[:LAST_ROWS].tolist())
    if len(grid) > 3 and all(_sums_up(grid, cells) for cells in grid.columns if cells[-1]):
        rows.add(len(grid) - 1)
    return {
        row: f"In {rows_phrase(grid.row_numbers[[row]])}, {quoted(_leading(grid, row)[row])} "
        "starts what looks like a row of totals, not a patient. Delete that row."
        for row in sorted(rows)
    }


def _leading(grid: Grid, row: int) -> Cells:
    return next(cells for cells in grid.columns if cells[row])


def _is_summary(grid: Grid, row: int) -> bool:
    """A word such as "Total" that no other row has, ahead of nothing but figures."""
    label = _leading(grid, row)
    if not _SUMMARY.fullmatch(label[row]) or label.counts[label.index[row]] > 1:
        return False
    others = [cells[row] for cells in grid.columns if cells is not label]
    return 2 * len(label.texts) > len(grid) or not any(map(_WORD.search, others))


def _sums_up(grid: Grid, cells: Cells) -> bool:
    if cells.counts[cells.index[-1]] > 1:
        return False
    values = grid.numbers(cells)
    above = values[:-1][~np.isnan(values[:-1])]
    return bool(np.count_nonzero(above) > 2 and np.isclose(above.sum(), values[-1], rtol=1e-6))
