"""What the studies that compare several learners share."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from cupula.evaluate.dataset import Dataset, Sample
from cupula.forms.questions import Sheet
from cupula.models.bayes import Bayes
from cupula.models.predictor import Predictions, Predictor
from cupula.records import Ints, Mask
from cupula.studies.diagnosis import DiagnosisStudy
from cupula.studies.results import Settings

# Fewer repeats than other studies: each fold fits several learners, with folds of their own.
REPEATS_IF_SMALL, SMALL = 3, 600
TREES_UP_TO, FEWEST_TREES = {2_000: 500, 20_000: 200}, 100


class Interviewer:
    """Interviews a fold's patients only once: each shorter interview is the start of that one."""

    def __init__(self, model: Bayes, most: int) -> None:
        self.model, self._longest = model, replace(model, most_questions=most)
        self.uncapped = replace(model, most_questions=None, short_list=None)
        self._sheet: Sheet | None = None

    def turns(self, sheet: Sheet) -> Ints:
        if sheet is not self._sheet:
            self._sheet, self._turns = sheet, self._longest.turns(sheet)
        return self._turns


class Capped(Predictor, frozen=True):
    """An interviewer's model, as it would be with at most this many questions."""

    interviewer: Interviewer
    most: int

    @property
    def asks(self) -> tuple[str, ...]:
        return self.interviewer.model.asks

    def asked(self, sheet: Sheet) -> Mask:
        turns = self.interviewer.turns(sheet)
        return np.asarray((turns > 0) & (turns <= self.most))

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        own = sheet.only(self.asks)
        answers = Sheet(own.questions, np.where(self.asked(sheet), own.codes, np.nan))
        return self.interviewer.uncapped.predict(answers, classes)

    def questions_asked(self, sheet: Sheet) -> Ints:
        return np.asarray(self.asked(sheet).sum(axis=1))


def comparison_study(sample: Sample, settings: Settings) -> DiagnosisStudy:
    repeats = REPEATS_IF_SMALL if sample.dataset.patient_count <= SMALL else 1
    return DiagnosisStudy(sample, settings, most_repeats=repeats)


def forest_size(study: DiagnosisStudy) -> int:
    return next((n for most, n in TREES_UP_TO.items() if study.size <= most), FEWEST_TREES)


def questions_asked(name: str, predictor: Predictor, test: Dataset) -> Ints:
    return predictor.questions_asked(test.sheet)


def mean_asked(observed: list[Ints]) -> float:
    return float(np.concatenate(observed).mean())
