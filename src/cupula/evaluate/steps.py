"""Where a curve over patients' scores may have a point, so that it shows no single patient.

A full ROC or decision curve steps at every patient, and so gives each one's score and outcome.
"""

from bisect import bisect
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from cupula.evaluate.groups import FEWEST, count_patients
from cupula.records import Floats, Ints

PATIENTS_PER_BIN, MOST_BINS, MOST_CORNERS = 25, 10, 200
THRESHOLDS = tuple(percent / 100 for percent in range(100))


class Steps:
    """Between two cuts, each outcome has no patient or five or more.

    The calibration, decision and ROC curves of one set of scores share their cuts, so that holds
    between two curves too. A cut is the number of rows below it.
    """

    def __init__(self, scores: Floats, labels: Ints | Floats, patients: Ints) -> None:
        self._scores, self._count = scores, count_patients(patients)
        order = scores.argsort()
        self.ordered, self._events = scores[order], np.append(0, labels[order].cumsum())
        self._cuts = [0, len(scores)]
        bins = int(np.clip(self._count // PATIENTS_PER_BIN, 3, MOST_BINS))
        self._at_thresholds = np.searchsorted(self.ordered, THRESHOLDS)
        # An edge moves to a threshold that is near, so that the decision curve has a point there.
        even = np.array(self._even(bins))
        nearest = self._at_thresholds[abs(self._at_thresholds - even[:, None]).argmin(axis=1)]
        is_near = abs(nearest - even) < len(scores) / bins / 4
        self._bin_edges = sorted(self._keep(np.where(is_near, nearest, even).tolist()))

    @property
    def bins(self) -> Ints:
        """Each row's group for a calibration plot."""
        return np.searchsorted(self.ordered[self._bin_edges], self._scores, side="right")

    @cached_property
    def thresholds(self) -> set[float]:
        """The thresholds at which a net benefit may be shown."""
        cuts = self._at_thresholds.tolist()
        kept = {*self._keep([*cuts[::10], *cuts[::5], *cuts])}  # round ones first
        return {0.0} | {at for at, cut in zip(THRESHOLDS, cuts, strict=True) if cut in kept}

    @property
    def corners(self) -> Floats:
        """The lowest score above each cut, from the highest down."""
        _ = self.thresholds  # reading this makes their cuts first
        self._keep(self._even(MOST_CORNERS))
        return self.ordered[self._cuts[-2::-1]]

    def _even(self, groups: int) -> list[int]:
        tops = np.quantile(self.ordered, np.arange(1, groups) / groups)
        return list(map(int, np.searchsorted(self.ordered, tops, side="right")))

    def _keep(self, wanted: Iterable[int]) -> list[int]:
        """Add each cut that is far enough from the others. Gives those wanted that are now made."""
        inside = [cut for cut in dict.fromkeys(wanted) if 0 < cut < len(self.ordered)]
        for cut in inside:
            at = bisect(self._cuts, cut)
            below, above = self._cuts[at - 1 : at + 1]
            if cut != below and self._is_group(below, cut) and self._is_group(cut, above):
                self._cuts.insert(at, cut)
        return [cut for cut in inside if cut in self._cuts]

    def _is_group(self, low: int, high: int) -> bool:
        """Repeats of cross-validation give a patient several rows, and so fractions of patients."""
        events, each = self._events[high] - self._events[low], self._count / len(self.ordered)
        counts = [round(each * rows) for rows in (events, high - low - events)]
        return all(count == 0 or count >= FEWEST for count in counts) and sum(counts) > 0
