"""Finding the table on a page, among its titles, footnotes, and empty rows and columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from cupula.errors import InputError
from cupula.forms.words import means_unknown
from cupula.records import Ints, Mask
from cupula.tables.cells import Cells, in_threads, to_numpy, to_texts
from cupula.tables.grid import Grid, Labelling
from cupula.tables.problems import rows_phrase

TITLE_ROWS = 50
FIGURE = re.compile(r"[-+<>]?[.,]?\d[\d.,:/ %-]*")
_DASHES = re.compile(r"([-=_*]{2,}|```\w*)?")
_NOTE = re.compile(r"(\S+ ){3}|(?=.* )([#*(]|.*(: |\d{4}-\d\d|\d[./]\d{4}))")
"""Four words or more, or a phrase that starts with a mark or has a colon or a date."""


def below_header(source: str, page: Sequence[Cells], widths: Ints | None = None) -> Grid:
    """`widths` is the number of fields on each row, where a format has ragged rows."""
    sizes = sum((cells.filled for cells in page), np.zeros(1, np.int16))
    if not sizes.any():
        raise InputError(f"{source} is empty. It needs a header row and a row per patient.")
    header = _header_row(page, np.flatnonzero(sizes)[:TITLE_ROWS])
    names, groups = _names(page, header)
    named = max(position for position, name in enumerate(names) if name) + 1

    below = np.arange(len(sizes)) > header
    empty = below & (sizes == 0) & (True if widths is None else widths == widths[header])
    body = below & (sizes > 0) & ~_repeats_header(page, header)
    for row in np.flatnonzero(body)[:1].tolist() + np.flatnonzero(body)[-1:].tolist():
        body[row] = not all(_DASHES.fullmatch(cells[row]) for cells in page)
    cautions, problems = [], []
    if named > 1 and (note := _first_footnote(page, sizes, body)):
        body[note:] = False
        cautions.append(f"The note below the table, in row {note + 1}, is ignored.")
    if all(FIGURE.fullmatch(name) for name in names if name):
        problems.append(f"Row {header + 1} holds numbers. Add a header row that names the columns.")
    wide = body & np.any([cells.filled for cells in page[named:]], axis=0)
    if widths is not None and (body & (widths == widths[header])).any():
        # A stray separator can push an empty cell off the end, and shift the rest unseen.
        wide |= body & (widths > widths[header])
    if wide.any():
        problems.append(
            f"In {rows_phrase(np.flatnonzero(wide) + 1)} there are more cells than the header has "
            "names. Name every column, and put quotes around any value that holds the separator, "
            "such as a decimal comma."
        )
    rows = np.flatnonzero(body & ~wide)
    kept = [at for at, name in enumerate(names) if name or page[at].filled[rows].any()]
    return Grid(
        source,
        tuple(names[at] or f"column {at + 1}" for at in kept),
        tuple(in_threads(lambda at: page[at].take(rows), kept, len(rows))),
        rows + 1,
        np.flatnonzero(empty) + 1,
        labelling={name: Labelling(group=x) for name, x in zip(names, groups, strict=True) if x},
        problems=tuple(problems),
        cautions=tuple(cautions),
    )


def _header_row(page: Sequence[Cells], top: Ints) -> int:
    """The first filled row, unless it is a title: then a wider row of names comes below it."""
    rows = [*zip(*(cells.tolist(top) for cells in page), strict=True)]
    sizes = [sum(map(bool, row)) for row in rows]
    numeric = {x for x in set().union(*rows) if x and (FIGURE.fullmatch(x) or means_unknown(x))}
    figures = [sum(map(numeric.__contains__, row)) for row in rows] + [0]
    for at in range(len(rows) - 1, 0, -1):
        above, after_gap = max(sizes[:at]), top[at] - top[at - 1] > 1
        over_figures = figures[at] == 0 and figures[at + 1] > 0
        if sizes[at] > above:
            is_apart = sizes[at] >= 2 * above or over_figures or (after_gap and not figures[at])
            is_apart &= max(sizes[at + 1 :], default=sizes[at]) > above
        else:  # a title over a single column
            is_apart = sizes[at] == above == 1 and at <= 3 and after_gap and over_figures
        mostly_names = figures[at] < (sizes[at] if above == 1 else sizes[at] / 2)
        if is_apart and mostly_names:
            # Answers come again lower in their column, and names seldom do.
            later = [row for row in rows[at + 1 :] if row != rows[at]]
            again = sum(any(x == row[i] for row in later) for i, x in enumerate(rows[at]) if x)
            if again <= (sizes[at] / 3 if sizes[at] >= 2 * above else 0):
                return int(top[at])
    return int(top[0])


def _names(page: Sequence[Cells], header: int) -> tuple[list[str], list[str]]:
    """Each column's name, and any heading that spans it in the row above, such as "Week 10"."""
    above, names = ([" ".join(x[at].split()) for x in page] for at in (max(header - 1, 0), header))
    if not header or sum(map(bool, above[1:])) < 2:  # one cell is a title
        return names, [""] * len(names)
    groups, uses = above.copy(), Counter(names)
    for at, name in enumerate(names):
        groups[at] = above[at] or (groups[at - 1] if at else "")
        names[at] = f"{groups[at]} {name}".strip() if name and uses[name] > 1 else name or above[at]
    return names, groups


def _repeats_header(page: Sequence[Cells], header: int) -> Mask:
    """Pasting exports together repeats the header."""
    same = np.ones(len(page[0]), bool)
    for cells in page:
        if np.count_nonzero(same) > 1:
            same &= cells.per_row(to_numpy(pc.equal(cells.texts, to_texts([cells[header]])[0])))
    return same


def _first_footnote(page: Sequence[Cells], sizes: np.ndarray, body: Mask) -> int | None:
    """Footnotes end the page, and fill only its first column. So does a patient with no answers."""
    first, found = next((cells for cells in page if cells.filled[body].any()), page[0]), None
    for row in np.flatnonzero(body)[:0:-1][:TITLE_ROWS].tolist():
        if sizes[row] > 1 or not first[row] or first.counts[first.index[row]] > 1:
            break
        text = " ".join(first[row].split())
        is_worded = " " in text or text.strip(":").isalpha()
        if _NOTE.match(text) or (is_worded and sizes[row - 1] == 0):
            found = row
    return found
