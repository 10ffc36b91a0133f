"""A table that has been read: typed columns, and which rows belong to each patient."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc

from cupula.cohort import faults, recognise
from cupula.cohort.codebook import Codebook
from cupula.cohort.column import Column
from cupula.errors import InputError, listing, suggestion
from cupula.forms.words import name_key, yes_or_no
from cupula.records import Floats, Ints
from cupula.tables.grid import Grid
from cupula.tables.problems import refusal

NO_CENTRE = "not stated"


@dataclass(frozen=True, eq=False)
class Cohort:
    """A table as typed columns. A cell that cannot be read is an error only if its column is used.

    The error then lists every problem in the table, so that one round of edits is enough.
    """

    grid: Grid
    """The cells that it was read from."""
    columns: tuple[Column, ...]
    row_numbers: Ints
    """Each row's number as a spreadsheet shows it."""
    empty_rows: Ints
    """The numbers of the rows that were skipped because every cell is empty."""
    codebook: Codebook
    """The user's codebook with the options added, so that it reproduces this reading."""
    centre_header: str | None = None
    left_out: tuple[Column, ...] = ()
    """The columns that were left out on request."""
    cautions: tuple[str, ...] = ()
    """How the table as a whole was read. Each column has its own as well."""

    @property
    def source(self) -> str:
        return self.grid.source

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    @property
    def excluded(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.name for column in self.left_out))

    @cached_property
    def simulated(self) -> bool:
        """Whether it has a column `simulated` that says yes, even one that was left out."""
        every = (*self.columns, *self.left_out)
        marks = [c for c in every if "simulated" in map(name_key, (c.name, c.header))]
        return any(yes_or_no(text) for column in marks for text in column.answers.words)

    def cautioned(self, *cautions: str) -> Self:
        """With more cautions, which it keeps if it is read again."""
        grid = replace(self.grid, cautions=(*self.grid.cautions, *cautions))
        return replace(self, grid=grid, cautions=(*self.cautions, *cautions)) if cautions else self

    def reading_cautions(self, columns: Sequence[Column]) -> list[str]:
        """How the table and these columns were read."""
        return [*self.cautions, *(caution for column in columns for caution in column.cautions)]

    def study_cautions(self, columns: Sequence[Column] | None = None) -> list[str]:
        """The cautions for any study of these columns, or of all of them."""
        columns = self.columns if columns is None else columns
        sparse = [c.name for c in columns if c.question and 0.5 < c.missing.mean() < 1]
        missing = [f"Over half of the answers are missing in {listing(sparse)}."] if sparse else []
        return self.reading_cautions(columns) + missing

    def place(self, row: int | np.integer) -> str:
        """Where a row is in the file, for a message: "row 7"."""
        return f"row {self.row_numbers[row]}"

    def find(self, name: str) -> Column | None:
        """The column of this name, ignoring letter case and spacing. Its cells are not checked."""
        keys = name, name_key(name), name_key(re.sub(r"_arm_\d+$", "", name))
        return next(filter(None, map(self._by_name.get, keys)), None)

    def occasions(self, field: str) -> list[Column]:
        """The columns that a REDCap field with events or repeats became, from first to last."""
        key = name_key(field)
        return [c for c in self.columns if c.occasion and name_key(c.occasion.field) == key]

    def at_baseline(self, field: str) -> Column | None:
        """A REDCap field at the baseline event, or else at the last event before it."""
        return next((c for c in self.occasions(field)[::-1] if c.timing == "baseline"), None)

    def baseline(self, name: str) -> Column:
        """Like `named`. For a REDCap field with events, it gives the baseline's column."""
        column = self.at_baseline(name) or self.named(name)
        if column.occasion and column.timing != "baseline" and column in self.occasions(name):
            raise InputError(
                f"{self.source} has {name} only at {column.occasion.name}, which is not its "
                f"baseline. If that is the one to use, name it as {name}_{column.occasion.name}."
            )
        return column

    def follow_up(self, name: str) -> Column:
        """Like `named`. For a REDCap field with one later event, it gives that event's column."""
        late = [column for column in self.occasions(name) if column.timing != "baseline"]
        late = [column for column in late if column.timing == "later"] or late
        return late[0] if len(late) == 1 else self.named(name)

    def column(self, name: str) -> Column:
        """The column of this name, or an error if it is absent or has ambiguous cells."""
        self.require_readable([self.named(name)])
        return self.named(name)

    def named(self, name: str) -> Column:
        """The column of this name, or an error if it is absent."""
        if column := self.find(name):
            return column
        if name_key(name) in map(name_key, self.excluded):
            raise InputError(f"The column {name!r} is needed, so it cannot be excluded.")
        if occasions := [column.name for column in self.occasions(name)]:
            raise InputError(
                f"{self.source} has {name} on several occasions. Name one: "
                f"{listing(occasions, 'or')}."
            )
        advice = suggestion(name, (column.name for column in self.columns))
        raise InputError(f"{self.source} has no column {name!r}. {advice}")

    def numbers(self, name: str) -> Floats:
        """A column as numbers, NaN where blank, or an error that names the cells that are not."""
        column = self.named(name)
        self.refuse(faults.number_faults(column))
        return column.answers.per_row(column.numbers.values)

    def gains(self, name: str) -> Floats:
        """Like `numbers`, but a value such as 53 among gains is an error too."""
        column = self.named(name)
        self.refuse(faults.number_faults(column) + faults.gain_faults(column))
        return column.answers.per_row(column.numbers.values)

    @cached_property
    def identifier(self) -> Column | None:
        """The column that tells patients apart, declared or recognised."""
        if self.codebook.id:
            return next(c for c in self.columns if c.header == self.codebook.id)
        named = [c for c in self.columns if recognise.names_a_patient(c.name)]
        varied = [c for c in self.columns if 2 * len(c.cells.texts) > self.rows]
        unnamed = [c for c in varied if not recognise.names_something_else(c.name)]
        return next((c for c in (*named, *unnamed) if c.kind == "identifier"), None)

    @cached_property
    def patients(self) -> Ints:
        """A number per row, from 0 in order of appearance. One patient's rows share theirs."""
        numbers = patient_numbers(self.identifier) if self.identifier else np.arange(self.rows)
        every = (*self.columns, *self.left_out)
        keys = [c.cells.index for c in every if c.header in self.codebook.same_patient]
        is_unique = numbers.max() + 1 == self.rows
        return _in_order_of_appearance(np.column_stack(keys)) if keys and is_unique else numbers

    @cached_property
    def centre(self) -> Column | None:
        return next((c for c in self.columns if c.header == self.centre_header), None)

    @cached_property
    def centre_names(self) -> tuple[str, ...]:
        if self.centre is None:
            return ()
        unstated = (NO_CENTRE,) if self.centre.blank.any() else ()
        return tuple(dict.fromkeys((*self.centre.classes(), *unstated)))

    @cached_property
    def centres(self) -> Ints | None:
        """Each row's position in `centre_names`, if there is a centre column."""
        if self.centre is None:
            return None
        labels = self.centre.labels(self.centre_names)
        return np.where(labels < 0, len(self.centre_names) - 1, labels)

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Every row and cell that cannot be read."""
        cells = (fault for column in self.columns for fault in faults.cell_faults(column))
        return (*self.grid.problems, *cells)

    @cached_property
    def first_rows(self) -> Ints:
        """Each patient's first row."""
        return np.unique(self.patients, return_index=True)[1]

    def require_readable(self, columns: Sequence[Column]) -> None:
        self.refuse([fault for column in columns for fault in faults.cell_faults(column)])

    def refuse(self, found: Sequence[str]) -> None:
        """Raise these problems, if there are any, together with the table's others."""
        if found:
            raise refusal(self.source, [*dict.fromkeys([*found, *self.problems])])

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        """By name, and then by the key of its name, its header, or its REDCap field and event."""
        found = {name_key(f"{x.field}_{x.name}"): c for c in self.columns if (x := c.occasion)}
        found |= {name_key(c.header): c for c in self.columns}
        found |= {name_key(c.name): c for c in self.columns}
        return found | {column.name: column for column in self.columns}


def patient_numbers(identifier: Column) -> Ints:
    """A number per row, from 0 in order of appearance. A row with no identifier has its own."""
    cells, rows = identifier.answers, np.arange(len(identifier.answers))
    if (np.diff(np.sort(identifier.numbers.values)) > 0).all() and cells.counts.max() == 1:
        return rows  # distinct numbers, so there is no need to compare texts
    index = cells.respelled(pc.utf8_lower(cells.texts)).index
    return _in_order_of_appearance(np.where(identifier.missing, -1 - rows, index))


def _in_order_of_appearance(keys: np.ndarray) -> Ints:
    _, first, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[groups.ravel()]
