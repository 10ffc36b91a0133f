"""The files that show single patients. They are made only on request."""

from collections.abc import Mapping

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.evaluate.dataset import Sample
from cupula.evaluate.diagnosis import Guesses
from cupula.forms import words
from cupula.records import Ints
from cupula.studies.results import PatientFile
from cupula.tables.cells import Cells
from cupula.tables.write import to_csv


def patient_table(
    holds: str, cohort: Cohort, rows: Ints, columns: Mapping[str, Cells | np.ndarray]
) -> PatientFile:
    """A CSV file with a line for each of `rows`, starting with its row number and patient ID."""
    who: dict[str, Cells | np.ndarray] = {"row": cohort.row_numbers[rows]}
    if identifier := cohort.identifier:
        name = words.distinct(["row", *columns, identifier.name])[-1]
        who[name] = identifier.cells.take(rows)
    return PatientFile(holds, to_csv({**who, **columns}).decode())


def held_out_predictions(
    cohort: Cohort, sample: Sample, guesses: Mapping[str, Guesses], folds: Ints
) -> dict[str, PatientFile]:
    """A line for each model, repeat and row. `folds` has the shape (repeats, rows)."""
    rows, dataset = sample.rows, sample.dataset
    model, repeat, row = np.indices((len(guesses), *folds.shape)).reshape(3, -1)
    row = rows.argsort()[row]  # back in the table's order
    classes = Cells.of_values([*dataset.classes, ""])  # a declined row's label, -1, takes the last
    labels = np.array([each.labels for each in guesses.values()])[model, repeat, row]
    chances = np.array([each.probabilities for each in guesses.values()])[model, repeat, row]
    columns: dict[str, Cells | np.ndarray] = {
        "model": Cells.of_values(list(guesses)).take(model),
        "repeat": repeat + 1,
        "fold": (folds - folds.min(axis=1, keepdims=True))[repeat, row] + 1,
        "observed": classes.take(dataset.labels[row]),
        "prediction": classes.take(labels),
        **{f"p_{name}": chances[:, at] for at, name in enumerate(dataset.classes)},
    }
    holds = "what each model said of each patient whom it had not seen, in each repeat."
    return {"predictions.csv": patient_table(holds, cohort, rows[row], columns)}
