"""The source of a piece of clinical knowledge, and how far it was checked."""

from typing import Literal

from cupula.records import Record

Status = Literal["confirmed", "recalled", "assumed"]

STATUS_WORDS: dict[Status, str] = {
    "confirmed": "checked against the source or a summary of it",
    "recalled": "recalled, not checked against the source",
    "assumed": "assumed",
}


def cite(source: str, status: Status) -> str:
    return f"{source} ({STATUS_WORDS[status]})"


class Sourced(Record, frozen=True, kw_only=True):
    source: str
    status: Status

    @property
    def citation(self) -> str:
        return cite(self.source, self.status)
