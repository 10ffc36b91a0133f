"""Showing how a table is read."""

from pathlib import Path
from typing import Unpack

from cupula.cohort.overview import Overview, overview, starter_text
from cupula.cohort.read import Reading, TableSource, read_cohort
from cupula.errors import InputError
from cupula.files import PathLike, write_files


def check(
    table: TableSource,
    *,
    outcome: str | None = None,
    write_codebook: PathLike | None = None,
    **reading: Unpack[Reading],
) -> Overview:
    """Each column's type, answers and blanks, and what could spoil a study of `outcome`.

    Whatever is ambiguous raises one InputError that lists it all. `write_codebook` names a new
    file for a starter codebook, which is written even then, since it is a way to settle it.
    """
    if write_codebook is not None and Path(write_codebook).is_file():
        raise InputError(f"{write_codebook} exists, and may hold your edits. Name a new file.")
    cohort = read_cohort(table, **reading)
    result = overview(cohort, outcome)
    if write_codebook is not None:
        write_files({Path(write_codebook): starter_text(cohort)})
    cohort.refuse(cohort.problems)
    return result
