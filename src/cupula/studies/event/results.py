"""What every study of one event reports."""

from collections.abc import Iterator, Sequence

import numpy as np

from cupula.evaluate.binary import BinaryValidation, CentreChances
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.intervals import proportion
from cupula.evaluate.sample_size import DevelopmentSize
from cupula.records import Estimate, Ints, Record
from cupula.studies.describe import Characteristic
from cupula.studies.disclosure import event_ranges
from cupula.studies.event.follow_up import Attrition, TimeToEvent
from cupula.studies.results import Results


class ChanceAt(Record, frozen=True):
    at: float
    chance: Estimate


class BandEvents(Record, frozen=True):
    """The outcomes in one band of a measurement."""

    name: str
    patients: int
    events: int | None
    observed: Estimate | None
    """Both are None where the disclosure gate withholds them."""
    events_between: tuple[int, int]


class Resampling(Record, frozen=True):
    folds: int
    repeats: int
    failed_folds: int
    resamples: int
    failed_resamples: int


class EventResults(Results, frozen=True, kw_only=True):
    event: str
    classes: dict[str, int]
    """Each outcome, with its number of patients."""
    validation: BinaryValidation
    """Cross-validated, for the whole procedure that made the saved model, on every patient."""
    cut_off: float | None
    """For recovery: the follow-up gain that counts."""
    rise: Estimate | None
    """The mean change from the baseline gain to the follow-up, if there are both."""
    started_below: int
    """The patients whose baseline gain was under the cut-off; for any other event, everyone."""
    started_low: BinaryValidation | None
    """The validation in those patients. None if they are everyone, or too few to describe."""
    lost: Attrition | None
    time_to_event: TimeToEvent | None = None
    by_centre: tuple[CentreChances, ...]
    sample_size: DevelopmentSize | None
    """None if the model is no better than chance, or predicts a time to an event."""
    characteristics: tuple[Characteristic, ...]
    resampling: Resampling

    @property
    def headline(self) -> BinaryValidation:
        """The validation to report first. Patients who start above the cut-off inflate the AUC."""
        return self.started_low or self.validation


def events_by_band(dataset: Dataset, names: Sequence[str], band_of: Ints) -> Iterator[BandEvents]:
    """`band_of` is each row's position in `names`, or -1 for a row in no band."""
    parts = [dataset.take(band_of == band) for band in range(len(names))]
    ranges = event_ranges(np.array([part.patients_by_class for part in parts]))
    for name, part, (low, high) in zip(names, parts, ranges, strict=True):
        events = observed = None
        if low == high and len(part):
            events, observed = low, proportion(part.labels.astype(float), part.patients)
        yield BandEvents(name, part.patient_count, events, observed, (low, high))
