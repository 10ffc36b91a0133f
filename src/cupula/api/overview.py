"""How a table was read: what `cupula check` shows, and the codebook that it can start."""

import numpy as np
from msgspec.structs import replace

from cupula.cohort import recognise
from cupula.cohort.codebook_file import codebook_text
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column, ColumnKind
from cupula.cohort.suggest.settle import Use, review
from cupula.cohort.suggest.suggestion import Suggestion
from cupula.errors import InputError
from cupula.forms.words import OUTCOME_NAMES
from cupula.records import Record
from cupula.studies.outcome import event_indicator
from cupula.studies.predictors import predictor_cautions, unused_columns
from cupula.studies.sample import without_answers


class ColumnOverview(Record, frozen=True, omit_defaults=True):
    type: ColumnKind
    missing: int
    levels: dict[str, int] | None = None
    min: float | None = None
    mean: float | None = None
    max: float | None = None
    unused: str = ""
    """Why no study would take it as a predictor."""


class Overview(Record, frozen=True):
    rows: int
    columns: dict[str, ColumnOverview]
    cautions: tuple[str, ...]
    suggestions: tuple[Suggestion, ...]


def use_of(
    cohort: Cohort,
    outcome: str | None = None,
    event: str | None = None,
    follow_up: str | None = None,
) -> Use:
    """A study of every column. Its outcome is named, or else plain from its column's name."""
    likely = (c for x in OUTCOME_NAMES for c in cohort.columns if recognise.tokens(c.name) == x)
    target = cohort.named(outcome) if outcome else None if follow_up else next(likely, None)
    if target and event is not None:
        event_indicator(cohort, target.name, event)  # refuses a value that nobody has
        return Use(target.name, True, {target.name: event}, follow_up)
    is_binary = bool(outcome and target and target.kind != "number" and len(target.classes()) == 2)
    return Use(target.name if target else None, is_binary, follow_up=follow_up)


def overview(cohort: Cohort, use: Use) -> Overview:
    """Cells that cannot be read are not counted. They are in `cohort.problems`."""
    unused = unused_columns(cohort, list(cohort.columns), np.arange(cohort.rows), any_event=True)
    columns = {c.name: _column_overview(c, unused.get(c.name, "")) for c in cohort.columns}
    return Overview(
        cohort.rows, columns, _cautions(cohort, use.outcome), (*review(cohort, use)[1],)
    )


def starter_text(cohort: Cohort) -> str:
    """The cohort's codebook as a file to edit, with what was only inferred added as comments."""
    codebook, columns, inferred = cohort.codebook, {}, set()
    for column in cohort.columns:
        field = column.occasion.field if column.occasion else column.header
        if codebook.entry(column.header).said or codebook.entry(field).said:
            continue
        question = column.question
        columns[column.header] = replace(
            column.entry,
            type=None if column.kind == "empty" else column.kind,
            text=question.text if question else column.entry.text,
            levels=question.levels if question else (),
            missing=(),
        )
        if not column.entry.type and not column.entry.levels:
            inferred.add(column.header)
    return codebook_text(replace(codebook, columns=codebook.columns | columns), inferred)


def _column_overview(column: Column, unused: str) -> ColumnOverview:
    seen = ColumnOverview(column.kind, int(np.count_nonzero(column.missing)), unused=unused)
    answered = ~np.isnan(column.text_codes)
    codes, counts = column.text_codes[answered], column.answers.counts[answered]
    if column.question is None or not answered.any():
        return seen
    if column.kind == "number":
        # Rounded, so that the order of the rows leaves no trace in the last digits.
        mean = float(f"{(codes * counts).sum() / counts.sum():.12g}")
        return replace(seen, min=float(codes.min()), mean=mean, max=float(codes.max()))
    levels = column.question.levels or ("no", "yes")
    tally = np.bincount(codes.astype(np.intp), counts, len(levels))
    return replace(seen, levels={x: int(n) for x, n in zip(levels, tally, strict=True) if n})


def _cautions(cohort: Cohort, outcome: str | None) -> tuple[str, ...]:
    """A study's own cautions, if there is an outcome."""
    target = cohort.named(outcome) if outcome else None
    obstacle = []
    if target is not None and not cohort.problems:
        try:
            return without_answers(cohort, target.name)[0].cautions
        except InputError as error:
            reason = error.message.replace(cohort.source, "The table")
            obstacle = [f"No diagnosis study of {target.name} is possible. {reason}"]
    return (*cohort.study_cautions(), *predictor_cautions(cohort, target), *obstacle)
