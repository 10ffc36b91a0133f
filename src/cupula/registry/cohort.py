"""The signed visits as a table for research, with no identifier, date or free text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.errors import InputError
from cupula.files import PathLike, write_files
from cupula.forms.catalogue import QUESTIONS, that_count
from cupula.forms.questions import Answer, Question
from cupula.registry.database import Transaction
from cupula.registry.tables import Revision, Visit
from cupula.registry.visits import CONCLUSIONS

OLDEST = 90
"""Older ages are exported as this, because they are rare enough to identify someone."""
LEAKS = {
    "working_diagnosis": CodebookEntry(type="unordered", text="The diagnosis that was signed"),
    "cupula_first": CodebookEntry(type="unordered", text="Cupula's first, before any diagnosis"),
    "cupula_urgency": CodebookEntry(
        type="unordered", text="Cupula's urgency, before any diagnosis"
    ),
    "baseline_gain": CodebookEntry(type="number", text="The gain that the prognosis was given for"),
    "follow_up_gain": CodebookEntry(type="number", text="That ear's gain at about ten weeks"),
}
"""These would leak the diagnosis into a study, so the codebook excludes them."""
OUTCOMES = {"diagnosis": CodebookEntry(type="unordered", text="The final diagnosis"), **LEAKS}

Row = dict[str, object]


@dataclass(frozen=True)
class SignedVisit:
    patient_id: int
    answers: dict[str, Answer]
    outcomes: Row
    visit_id: int
    day: date
    diagnosis: str | None
    """The final one, or else the one that was signed."""
    side: str | None
    attempts: list[dict[str, Any]]
    """The manoeuvres that were carried out."""

    @property
    def onset(self) -> date | None:
        days = self.answers.get("days_since_onset")
        return None if days is None else self.day - timedelta(round(float(days)))


def signed_visits(tx: Transaction, concluded: bool = False) -> Iterator[SignedVisit]:
    """Each visit as it was last signed. With `concluded`, only those with a final diagnosis."""
    latest = sa.select(sa.func.max(Revision.id)).where(Revision.visit_id == Visit.id)
    query = sa.select(
        Visit.patient_id,
        Visit.id,
        Visit.day,
        Revision.content,
        Visit.final_diagnosis,
        Visit.diagnosis,
        Visit.ranked,
        Visit.forecast,
        Visit.later_gain,
    ).join(Revision, Revision.id == latest.correlate(Visit).scalar_subquery())
    query = query.where(Visit.final_diagnosis.is_not(None)) if concluded else query
    # All at once, the rows would make each garbage collection stop the whole server.
    query = query.execution_options(yield_per=500)
    for row in tx.db.execute(query):
        patient_id, visit_id, day, content, final, signed, ranked, forecast, gain = row
        assert ranked
        first, baseline = next(iter(ranked.first_three), None), forecast and forecast.gain
        outcomes = final, signed, first, ranked.urgency, baseline, gain
        answers = {n: x for n, x in that_count(content.answers).items() if n not in CONCLUSIONS}
        decision = cast(dict[str, Any], content.decision or {})  # it may be of an older format
        side = decision.get("sides", {}).get(signed) or answers.get("affected_side")
        yield SignedVisit(
            patient_id,
            answers,
            dict(zip(OUTCOMES, outcomes, strict=True)),
            visit_id,
            day,
            final or signed,
            forecast.side if forecast else str(side) if side else None,
            decision.get("attempts", []),
        )


def with_answers(
    rows: Sequence[tuple[SignedVisit, Row]], entries: Mapping[str, CodebookEntry]
) -> tuple[bytes, str]:
    """A table and its codebook: a new number for each patient, these columns, and the answers."""
    from cupula.cohort.codebook_file import codebook_text
    from cupula.tables.write import to_csv

    numbers: dict[int, int] = {}
    visits = [visit for visit, _ in rows]
    ids = [numbers.setdefault(visit.patient_id, len(numbers) + 1) for visit in visits]
    columns = {name: [row[name] for _, row in rows] for name in entries}
    given = {name for visit in visits for name, x in visit.answers.items() if x is not None}
    given -= columns.keys()
    asked = [name for name in QUESTIONS if name in given and QUESTIONS[name].type != "text"]
    answers = {name: [_cell(name, visit.answers.get(name)) for visit in visits] for name in asked}
    described = {**entries, **{name: _entry(QUESTIONS[name]) for name in asked}}
    leaks = tuple(name for name in entries if name in LEAKS)
    codebook = Codebook(id="id", exclude=leaks, columns=described)
    return to_csv({"id": ids, **columns, **answers}), codebook_text(codebook)


def save(table: bytes, codebook: str, out: PathLike, clinic: Path, force: bool) -> list[Path]:
    """Write the table and its codebook. Only the files' owner can read them."""
    path = Path(out)
    if path.suffix.lower() != ".csv":
        raise InputError(f"The table is CSV, so give {out} a name that ends in .csv.")
    files: dict[Path, str | bytes] = {path: table, path.with_suffix(".codebook.toml"): codebook}
    write_files(files, [clinic], force=force, private=True)
    return list(files)


def _cell(name: str, answer: Answer) -> object:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return min(float(answer), OLDEST) if name == "age" and answer else answer


def _entry(question: Question) -> CodebookEntry:
    assert question.type != "text"
    return CodebookEntry(
        type=question.type,
        text=question.text,
        levels=question.levels,
        minimum=question.minimum,
        maximum=question.maximum,
        unit=question.unit,
    )
