"""Small datasets for testing learners, without going through a file."""

import numpy as np

from cupula.cohort.read import read_cohort
from cupula.evaluate.dataset import Dataset
from cupula.forms.questions import Question, Sheet
from cupula.studies.sample import draw_sample

SEED = np.random.SeedSequence(0)


def dataset(labels, **columns):
    """Text columns are unordered questions and the rest are numbers. None is a blank."""
    questions, codes = [], []
    for name, values in columns.items():
        levels = tuple(sorted({value for value in values if isinstance(value, str)}))
        questions.append(Question(name, "unordered" if levels else "number", name, levels))
        codes.append([levels.index(v) if isinstance(v, str) else v for v in values])
    classes, numbered = np.unique([str(label) for label in labels], return_inverse=True)
    sheet = Sheet(tuple(questions), np.array(codes, dtype=float).T)
    return Dataset(sheet, numbered, tuple(classes.tolist()), np.arange(len(numbered)))


def from_table(table, outcome="diagnosis", **reading):
    return draw_sample(read_cohort(table, **reading), outcome).dataset


def predict(predictor, data, **answers):
    return predictor.predict(Sheet.of_patient(data.sheet.questions, answers), data.classes)
