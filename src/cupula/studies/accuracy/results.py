"""What a study of diagnostic accuracy reports."""

from cupula.evaluate.discrimination import Roc
from cupula.evaluate.paired import Difference
from cupula.records import Estimate, Record
from cupula.studies.describe import Characteristic
from cupula.studies.lost import Lost
from cupula.studies.results import Results


class CutOff(Record, frozen=True):
    rule: str
    sensitivity: Estimate
    specificity: Estimate


class Accuracy(Record, frozen=True, kw_only=True):
    test: str
    positive: str
    """The result or the scores that count as positive."""
    is_chosen: bool
    """Whether the cut-off was chosen from these patients. The rates are then cross-validated."""
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate | None
    npv: Estimate | None
    positive_likelihood_ratio: Estimate | None
    negative_likelihood_ratio: Estimate | None
    """An infinite figure is null in JSON."""
    counts: dict[str, int] | None
    """True and false positives and negatives. None if the disclosure gate withholds them."""
    auc: Estimate | None
    roc: Roc | None
    cut_offs: tuple[CutOff, ...]


class PairedComparison(Record, frozen=True):
    """The first test minus the second, in the same patients."""

    second: Accuracy
    sensitivity: Difference
    specificity: Difference
    auc: Difference | None


class AssumedRates(Record, frozen=True):
    """The rates under one assumption about the patients who were left out."""

    sensitivity: float
    specificity: float


class AccuracyResults(Results, frozen=True, kw_only=True):
    event: str
    classes: dict[str, int]
    """Patients without the condition, then with it."""
    prevalence: Estimate
    sensitivity: Estimate
    specificity: Estimate
    index_test: Accuracy
    comparison: PairedComparison | None
    characteristics: tuple[Characteristic, ...]
    lost: Lost | None
    """Those who had the test and no reference standard."""
    without_result: int
    """Patients who had the reference standard, and a missing or indeterminate test."""
    worst_case: AssumedRates | None
    """If the test was wrong about everyone in those two groups."""
    if_verified: AssumedRates | None
    """Begg and Greenes's correction: if having the reference depended on the test's result only."""

    @property
    def tests(self) -> list[Accuracy]:
        return [self.index_test, self.comparison.second] if self.comparison else [self.index_test]
