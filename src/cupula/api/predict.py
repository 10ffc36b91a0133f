"""Scoring every row of a table with a model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.match import columns_for, match_cautions, sheet_for
from cupula.cohort.read import ReadOptions, TableSource, open_cohort
from cupula.cohort.recodings import with_recodings
from cupula.cohort.suggest.settle import Use, settled
from cupula.files import PathLike, check_outputs, write_files
from cupula.forms import words
from cupula.forms.questions import Sheet
from cupula.models.model import Model
from cupula.models.predictor import Predictions
from cupula.models.storage import ModelSource, load_model
from cupula.records import Floats
from cupula.tables.cells import Cells
from cupula.tables.write import to_csv


@dataclass(frozen=True)
class Scores:
    """A row for each of a table's, in order."""

    classes: tuple[str, ...]
    predictions: Predictions = field(repr=False)
    cautions: tuple[str, ...]
    _identifier: dict[str, Cells] = field(repr=False)
    course: dict[str, Floats] = field(default_factory=dict, repr=False)
    """For a model of a course over time: its values and their ranges, by column."""

    def to_frame(self) -> Any:
        """The file's columns as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(
            {
                name: values.tolist() if isinstance(values, Cells) else values
                for name, values in self._columns().items()
            }
        )

    def to_csv(self) -> bytes:
        return to_csv(self._columns())

    def _columns(self) -> dict[str, Cells | np.ndarray]:
        predictions = self.predictions
        own: dict[str, Cells | np.ndarray] = {
            # A declined row's label is -1, which takes the last.
            "prediction": Cells.of_values([*self.classes, ""]).take(predictions.labels),
            **{f"p_{x}": predictions.probabilities[:, at] for at, x in enumerate(self.classes)},
            **self.course,
            "note": Cells.of_values(predictions.notes.tolist()),
        }
        names = words.distinct([*own, *self._identifier])[len(own) :]
        return dict(zip(names, self._identifier.values(), strict=True)) | own

    def __len__(self) -> int:
        return len(self.predictions.labels)


def predict(
    model: ModelSource,
    table: TableSource,
    *,
    out: PathLike | None = None,
    force: bool = False,
    accept_suggestions: bool = False,
    **reading: Unpack[ReadOptions],
) -> Scores:
    """Score each row, or decline it with the reason. `out` names a CSV file to write."""
    inputs = (model, table, reading.get("codebook"))
    if out is not None:
        check_outputs([Path(out)], inputs, force=True)
    loaded = load_model(model)
    use = Use(predictors=(), questions=loaded.questions, scoring=True)
    cohort = settled(with_recodings(open_cohort(table, **reading), loaded), use, accept_suggestions)
    sheet = sheet_for(cohort, loaded.questions, partial=not loaded.predictor.needs_every_column)
    used = [*columns_for(cohort, loaded.questions).values()]
    by = loaded.horizon
    cautions = (
        *loaded.cautions,
        *([f"Each chance is of the event by {by.time:g} ({by.column})."] if by else []),
        *cohort.reading_cautions(used),
        *match_cautions(cohort, sheet, quote_cells=True),
    )
    predictions = loaded.predict(sheet)
    course = _course(loaded, sheet, predictions)
    if course and len(cohort.first_rows) < cohort.rows:
        cautions = (*cautions, "Every row was scored as a baseline, though some are later visits.")
    identifier = {column.name: column.cells for column in [cohort.identifier] if column}
    if len(cohort.empty_rows) and (not identifier or hasattr(table, "columns")):
        predictions, identifier, course = _with_empty_rows(cohort, predictions, identifier, course)
    scores = Scores(loaded.classes, predictions, cautions, identifier, course)
    if out is not None:
        write_files({Path(out): scores.to_csv()}, inputs, force=force)
    return scores


def _course(model: Model, sheet: Sheet, predictions: Predictions) -> dict[str, Floats]:
    if not model.predictor.baseline:
        return {}
    scored = Sheet(sheet.questions, np.where(predictions.declined[:, None], np.nan, sheet.codes))
    return {
        f"{model.predictor.baseline}_{words.slug(when)}{end}": values
        for when, forecast in model.predictor.course(model.at_edges(scored)).items()
        for end, values in zip(("", "_low", "_high"), forecast, strict=True)
    }


def _with_empty_rows(
    cohort: Cohort,
    predictions: Predictions,
    identifier: dict[str, Cells],
    course: dict[str, Floats],
) -> tuple[Predictions, dict[str, Cells], dict[str, Floats]]:
    """A DataFrame, or a file with no identifier, is matched to its scores by position alone."""
    places = np.searchsorted(cohort.row_numbers, cohort.empty_rows)
    origin = np.insert(np.arange(cohort.rows), places, -1)
    spaced = Predictions(
        predictions.labels[origin], predictions.probabilities[origin], predictions.notes[origin]
    )
    spaced.decline(origin < 0, "The row is empty.")
    identifier = {name: x.take(origin).blanked(origin < 0) for name, x in identifier.items()}
    return spaced, identifier, {name: np.append(x, np.nan)[origin] for name, x in course.items()}
