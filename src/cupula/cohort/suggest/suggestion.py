"""A question about a table, with the codebook's lines for each answer."""

from typing import Any

from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.records import Record

Choice = tuple[str, Codebook]
"""An answer in words, and what it adds to the codebook."""


class Suggestion(Record, frozen=True):
    code: str
    column: str
    """Its header. Empty if it is about whole rows."""
    reason: str
    answers: tuple[Choice, ...]
    """The first is the one suggested."""
    values: tuple[float, ...] = ()
    """The numbers in question, if any."""
    stops: bool = True
    """If not, it could hardly change a result, and a study only gives a caution."""


def declare(header: str, **keys: Any) -> Codebook:
    return Codebook(columns={header: CodebookEntry(**keys)})


def missing_or_valid(header: str, *values: str) -> tuple[Choice, Choice]:
    missing, valid = declare(header, missing=values), declare(header, valid=values)
    return ("It means “not known”", missing), ("It is a real value", valid)
