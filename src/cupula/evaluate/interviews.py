"""What held-out patients' interviews were like: what was asked, and how the short list did."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.intervals import proportion
from cupula.forms.questions import Sheet
from cupula.models.bayes import Bayes
from cupula.records import Estimate, Floats, Ints, Mask, Record


class ShortListCheck(Record, frozen=True):
    coverage: Estimate
    """How often the list held the true diagnosis. A sure patient's list has one name."""
    unsure: float
    """The share of patients whose list had more than one name."""
    coverage_when_unsure: Estimate | None
    length_when_unsure: float | None
    by_diagnosis: dict[str, Estimate]
    """The coverage among each diagnosis's own patients."""


@dataclass(frozen=True)
class Interviews:
    """One fold's interviews. Each array has an entry per patient."""

    patients: Ints
    labels: Ints
    lengths: Ints
    listed: Ints
    covered: Mask
    asked: Counter[str]
    opening: str

    @classmethod
    def of(cls, model: Bayes, test: Dataset, asked: Mask, chances: Floats) -> Self:
        listed = model.short_list.members(chances) if model.short_list else chances > 0.5
        return cls(
            test.patients,
            test.labels,
            asked.sum(axis=1),
            listed.sum(axis=1),
            listed[np.arange(len(test)), test.labels],
            +Counter(dict(zip(model.asks, asked.sum(axis=0).tolist(), strict=True))),
            opening(model, test.sheet),
        )


def opening(model: Bayes, sheet: Sheet) -> str:
    """The first question, which is the same for everyone."""
    return str(model.next_question(sheet.take(slice(1)), model.asks))


def share_asked(folds: Sequence[Interviews]) -> dict[str, float]:
    """The share of patients who were asked each question, commonest first."""
    patients = sum(len(fold.patients) for fold in folds)
    tally = sum((fold.asked for fold in folds), Counter[str]())
    return {name: count / patients for name, count in tally.most_common()}


def check_short_list(folds: Sequence[Interviews], classes: Mapping[int, str]) -> ShortListCheck:
    """`classes` are the diagnoses to check one by one, by label."""
    patients = np.concatenate([fold.patients for fold in folds])
    listed = np.concatenate([fold.listed for fold in folds])
    labels = np.concatenate([fold.labels for fold in folds])
    covered, unsure = 1.0 * np.concatenate([fold.covered for fold in folds]), listed > 1
    members = {name: labels == label for label, name in classes.items()}
    return ShortListCheck(
        proportion(covered, patients),
        float(unsure.mean()),
        proportion(covered[unsure], patients[unsure]) if unsure.any() else None,
        float(listed[unsure].mean()) if unsure.any() else None,
        {name: proportion(covered[rows], patients[rows]) for name, rows in members.items()},
    )
