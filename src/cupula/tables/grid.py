"""A table as named columns of text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from cupula.forms.words import name_key
from cupula.records import Floats, Ints, Mask
from cupula.tables.cells import Cells
from cupula.tables.numbers import Mark, parse_numbers, shows_decimals
from cupula.tables.problems import refusal


@dataclass(frozen=True)
class Labelling:
    """What a file says about one of its own columns."""

    text: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By code, in order."""
    type: Literal["ordered", "unordered", "date"] | None = None
    group: str = ""
    """A heading over several columns."""


@dataclass(frozen=True, eq=False)
class Grid:
    source: str
    """What messages call the table."""
    names: tuple[str, ...]
    """As written, so they may repeat."""
    columns: tuple[Cells, ...]
    row_numbers: Ints
    """Each row's number as a spreadsheet shows it."""
    empty_rows: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    """The numbers of the rows that were skipped because every cell is empty."""
    labelling: Mapping[str, Labelling] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    """Rows that cannot be read safely. They are not in `columns`."""
    cautions: tuple[str, ...] = ()
    typed: bool = False
    """Whether the format stores numbers as numbers, so that a point is always a decimal point."""
    comma_locale: bool = False
    """Whether its separator is one used where a comma marks decimals, and a point thousands."""

    @cached_property
    def mark(self) -> Mark | None:
        """The decimal mark, where the table as a whole shows one."""
        if self.typed:
            return "."
        if any(shows_decimals(cells.texts, ",") for cells in self.columns):
            return ","
        shown = (shows_decimals(cells.texts, ".") for cells in self.columns)
        return "." if not self.comma_locale or any(shown) else None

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
