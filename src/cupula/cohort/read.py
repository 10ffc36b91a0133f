"""From a table, a codebook and the user's options to a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, TypedDict, Unpack

from cupula.cohort.codebook import Codebook, Entry
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.files import PathLike
from cupula.tables.grid import Grid
from cupula.tables.read import read_grid

if TYPE_CHECKING:
    from pandas import DataFrame

TableSource: TypeAlias = "PathLike | DataFrame | Grid | Cohort"


class Reading(TypedDict, total=False):
    """How to read a table. These are the options that every command with a table takes."""

    codebook: PathLike | Codebook | None
    id: str | None
    exclude: str | Sequence[str] | None
    centre: str | None
    sheet: str | None
    encoding: str | None


def read_cohort(table: TableSource, **reading: Unpack[Reading]) -> Cohort:
    """Read a file or a DataFrame."""
    if isinstance(table, Cohort):
        return table
    grid = read_grid(table, reading.get("sheet"), reading.get("encoding")).require_sound()
    columns = tuple(
        Column(name, cells, Entry(), lambda: grid.decimal_mark)
        for name, cells in zip(grid.names, grid.columns, strict=True)
    )
    cohort = Cohort(
        grid.source, columns, grid.row_numbers, reading.get("id"), reading.get("centre")
    )
    exclude = reading.get("exclude") or ()
    names = [cohort.named(n).name for n in ([exclude] if isinstance(exclude, str) else exclude)]
    kept = tuple(column for column in columns if column.name not in names)
    return replace(cohort, columns=kept, excluded=tuple(names))
