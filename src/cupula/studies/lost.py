"""Patients lost to follow-up, compared at baseline with those who were followed."""

import math

from msgspec.structs import replace

from cupula.errors import listing
from cupula.evaluate.groups import FEWEST, count_patients
from cupula.forms.questions import Sheet
from cupula.models.odds import Z
from cupula.records import Ints, Record
from cupula.studies.describe import Cell, Characteristic, describe
from cupula.studies.disclosure import describable

LOST = -1
NOTABLE_SHARE = 0.05
NOTABLE_DIFFERENCE = 0.2
"""A standardised difference that Cohen calls small."""
IQR_IN_SDS = 1.349


class Lost(Record, frozen=True):
    patients: int
    followed: int
    characteristics: tuple[Characteristic, ...]
    """Each has a cell for the followed patients, then for the lost. Empty if a group is small."""
    differences: tuple[float | None, ...]
    """The standardised difference in each characteristic: lost minus followed."""
    differing: tuple[str, ...]
    """The columns in which that difference is notable and statistically significant."""

    @property
    def share(self) -> float:
        return self.patients / (self.patients + self.followed)

    @property
    def is_notable(self) -> bool:
        """Whether a study's conclusion should mention them."""
        return self.share >= NOTABLE_SHARE or bool(self.differing)

    def in_words(self, fate: str = "were lost to follow-up") -> str:
        """The start of a sentence. A study adds how much the lost could change its result."""
        everyone = self.patients + self.followed
        text = f"{self.patients:,} of {everyone:,} patients ({self.share:.0%}) {fate}"
        if self.patients < FEWEST:
            return f"Fewer than {FEWEST} patients {fate}"
        if self.differing:
            return f"{text}, and they differed from the rest in {listing(self.differing)}"
        return text


def few_lost(followed: int) -> str:
    """What a study says in place of figures that would reveal how many were lost."""
    most = (FEWEST - 1) / (followed + FEWEST - 1)
    return (
        f"Fewer than {FEWEST} patients were lost, which is at most {most:.1%} of everyone. They "
        "are too few to describe, and could move a rate among everyone by no more than that."
    )


def compare_lost(baseline: Sheet, groups: Ints, patients: Ints) -> Lost | None:
    """`groups` is LOST, or else the row's group in the study's own table of patients.

    Both tables then describe the followed patients from the same answers, so subtracting one from
    the other reveals nothing. None if nobody was lost.
    """
    is_lost = groups == LOST
    lost, followed = (count_patients(patients[rows]) for rows in (is_lost, ~is_lost))
    if min(lost, followed) < FEWEST:
        return Lost(lost, followed, (), (), ()) if lost else None
    table = describe(describable(baseline, groups + 1, patients), 1 * is_lost, 2, patients)
    # Drop the total: with the study's own table, it would reveal a withheld count.
    rows = tuple(replace(row, cells=row.cells[1:]) for row in table)
    differences = tuple(_standardised_difference(*row.cells) for row in rows)
    differing = (
        row.question
        for row, gap in zip(rows, differences, strict=True)
        if gap and abs(gap) >= max(NOTABLE_DIFFERENCE, Z * _standard_error(row))
    )
    return Lost(lost, followed, rows, differences, tuple(dict.fromkeys(differing)))


def _standardised_difference(followed: Cell, lost: Cell) -> float | None:
    """Computed from the cells as they are shown, so it reveals nothing that they withhold."""
    first, second = _centre_and_sd(followed), _centre_and_sd(lost)
    if not (first and second and (first[1] or second[1])):
        return None
    return (second[0] - first[0]) / math.sqrt((first[1] ** 2 + second[1] ** 2) / 2)


def _standard_error(row: Characteristic) -> float:
    return math.sqrt(sum(1 / cell.answered for cell in row.cells))


def _centre_and_sd(cell: Cell) -> tuple[float, float] | None:
    if cell.quartiles:
        low, median, high = cell.quartiles
        return median, (high - low) / IQR_IN_SDS
    if cell.mean is not None and cell.sd is not None:
        return cell.mean, cell.sd
    if cell.count is None or not cell.answered:
        return None
    share = cell.count / cell.answered
    return share, math.sqrt(share * (1 - share))
