"""Showing how a table is read."""

from pathlib import Path
from typing import Unpack

from cupula.api.overview import Overview, overview, starter_text, use_of
from cupula.cohort.read import ReadOptions, TableSource, open_cohort
from cupula.cohort.suggest.settle import UnsettledError, accepted, review
from cupula.files import PathLike, write_files

NOT_JUST_SHOWN = ("gain", "repeated_patient")
"""With those about whole rows, these suggestions mean that the table itself may need correcting."""


def check(
    table: TableSource,
    *,
    outcome: str | None = None,
    event: str | None = None,
    follow_up: str | None = None,
    write_codebook: PathLike | None = None,
    force: bool = False,
    accept_suggestions: bool = False,
    **reading: Unpack[ReadOptions],
) -> Overview:
    """Each column's type, answers and blanks, with the suggestions and cautions for a study.

    Whatever cannot be read raises one InputError that lists it all. `write_codebook` names a file
    for a starter codebook, which is written even then. Only `force` replaces an existing one.
    """
    cohort = open_cohort(table, **reading)
    use = use_of(cohort, outcome, event, follow_up)
    cohort = accepted(cohort, use) if accept_suggestions else cohort
    result = overview(cohort, use)
    if write_codebook is not None:
        inputs = (table, reading.get("codebook"))
        write_files({Path(write_codebook): starter_text(cohort)}, inputs, force=force)
    if any(not x.column or x.code in NOT_JUST_SHOWN for x in result.suggestions):
        raise UnsettledError(cohort.source, review(cohort, use)[0].problems, result.suggestions)
    cohort.refuse(cohort.problems)
    return result
