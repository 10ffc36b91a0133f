"""A table as named columns of text, and how its header is found among the rows of a page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cupula.errors import InputError
from cupula.records import Floats, Ints, Mask
from cupula.tables.cells import Cells
from cupula.tables.numbers import Mark, has_decimal_commas, parse_numbers
from cupula.tables.problems import quoted, refusal, rows_phrase

TITLE_ROWS = 50
_FIGURE = re.compile(r"[-+<>]?[\d.,:/ %-]*\d[\d.,:/ %-]*")


@dataclass(frozen=True)
class Labelling:
    """What a file says about one of its own columns."""

    text: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By code, in order."""
    ordered: bool = False


@dataclass(frozen=True, eq=False)
class Grid:
    source: str
    """What messages call the table."""
    names: tuple[str, ...]
    """As written, so they may repeat."""
    columns: tuple[Cells, ...]
    row_numbers: Ints
    """Each row's number as a spreadsheet shows it."""
    labelling: Mapping[str, Labelling] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    """Rows that cannot be read safely. They are not in `columns`."""
    cautions: tuple[str, ...] = ()
    typed: bool = False
    """Whether the format stores numbers as numbers, so that a point is always a decimal point."""

    @cached_property
    def mark(self) -> Mark | None:
        """The decimal mark, where the table as a whole shows one."""
        if self.typed:
            return "."
        return "," if any(has_decimal_commas(cells.texts) for cells in self.columns) else None

    def find(self, name: str) -> Cells | None:
        """The first column of this name, in any letter case and spacing."""
        keys = [name_key(own) for own in self.names]
        return self.columns[keys.index(name_key(name))] if name_key(name) in keys else None

    def numbers(self, cells: Cells) -> Floats:
        """A number per row; NaN where the cell is empty or is not plainly a number."""
        return np.asarray(parse_numbers(cells.texts, self.mark).values[cells.index])

    def take(self, rows: Mask | Ints) -> Self:
        columns = tuple(cells.take(rows) for cells in self.columns)
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def require_sound(self) -> Self:
        if self.problems:
            raise refusal(self.source, self.problems)
        return self

    def __len__(self) -> int:
        return len(self.row_numbers)


def name_key(name: str) -> str:
    """What is left of a column's name when letter case and spacing do not count."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", name).casefold()


def below_header(source: str, page: Sequence[Cells], widths: Ints | None = None) -> Grid:
    """The table on a page, without its titles, footnotes, and empty rows and columns.

    `widths` is the number of fields on each row, where a format has ragged rows.
    """
    filled = sum((cells.filled for cells in page), np.zeros(len(page[0]) if page else 0, np.intp))
    if not filled.any():
        raise InputError(f"{source} is empty. It needs a header row and a row per patient.")
    top = np.flatnonzero(filled)[:TITLE_ROWS]
    heads = [cells.take(top).tolist() for cells in page]
    at = _header_position([*zip(*heads, strict=True)], top)
    header, names = top[at], [" ".join(head[at].split()) for head in heads]
    named = max(position for position, name in enumerate(names) if name) + 1

    body = (filled > 0) & (np.arange(len(filled)) > header)
    notes = _footnotes(page, filled, body) if named > 1 else np.zeros_like(body)
    body &= ~notes & ~_repeated_headers(page, header)
    wide = body & _overflowing(page[named:], widths, header, body)
    body &= ~wide
    kept = [
        (name or f"column {position + 1}", cells.take(body))
        for position, (name, cells) in enumerate(zip(names, page, strict=True))
        if name or cells.filled[body].any()
    ]
    problems, cautions = [], []
    if all(_FIGURE.fullmatch(name) for name in names if name):
        problems.append(f"Row {header + 1} holds numbers. Add a header row that names the columns.")
    if wide.any():
        problems.append(
            f"There are more cells than the header has names in {_rows(wide)}. Name every column, "
            "and put quotes around any value that holds the separator, such as a decimal comma."
        )
    if notes.any():
        note = next(filter(None, (cells[notes.argmax()] for cells in page)))
        cautions.append(f"The note below the table, {quoted(note)}, was passed over.")
    return Grid(
        source,
        tuple(name for name, _ in kept),
        tuple(cells for _, cells in kept),
        np.flatnonzero(body) + 1,
        problems=tuple(problems),
        cautions=tuple(cautions),
    )


def _rows(mask: Mask) -> str:
    return rows_phrase(np.flatnonzero(mask) + 1)


def _header_position(rows: Sequence[Sequence[str]], places: Ints) -> int:
    """The first row, unless a wider row of names follows and shows it to be a title."""
    sizes = [sum(map(bool, row)) for row in rows]
    figures = [sum(bool(_FIGURE.fullmatch(cell)) for cell in row) for row in rows]
    best = 0
    for at in range(1, len(rows) - 1):
        above, below = max(sizes[:at]), rows[at + 1 :]
        set_apart = places[at] - places[best] > at - best
        heads_figures = figures[at] == 0 and figures[at + 1] > 0
        if sizes[at] > above:
            stands_out = set_apart or heads_figures or sizes[at] >= 2 * above
        else:
            stands_out = sizes[at] == above == 1 and set_apart and heads_figures and at < 4
        if stands_out and figures[at] < sizes[at]:
            recurring = sum(
                bool(cell) and any(row[position] == cell for row in below)
                for position, cell in enumerate(rows[at])
            )
            if recurring == 0 and (above == 1 or 2 * figures[at] < sizes[at]):
                best = at
    if len(rows) == 2 and sizes[0] == 1 < sizes[1] and figures[1] == 0:
        return 1
    return best


def _footnotes(page: Sequence[Cells], filled: Ints, body: Mask) -> Mask:
    """The last rows, where each is a lone phrase in the first column that no patient shares."""
    notes = np.zeros_like(body)
    first = next((cells for cells in page if cells.filled[body].any()), None)
    for row in np.flatnonzero(body)[:0:-1][:TITLE_ROWS]:
        assert first is not None
        words = len(first[row].split())
        set_apart = filled[row - 1] == 0 or first[row].startswith(("#", "*"))
        alone = filled[row] == 1 and first.counts[first.index[row]] == 1
        if not (alone and words >= (2 if set_apart else 4)):
            break
        notes[row] = True
    return notes


def _repeated_headers(page: Sequence[Cells], header: int) -> Mask:
    """Pasting exports together repeats the header."""
    return np.logical_and.reduce([cells.index == cells.index[header] for cells in page])


def _overflowing(beyond: Sequence[Cells], widths: Ints | None, header: int, body: Mask) -> Mask:
    wide = np.zeros_like(body)
    for cells in beyond:
        wide |= cells.filled
    if widths is not None and (body & (widths == widths[header])).any():
        # A stray separator can push an empty cell off the end, and shift the rest unseen.
        wide |= widths > widths[header]
    return wide
