"""The patients who stopped coming, and how far they could move the results.

The model assumes that their values are missing at random. This sensitivity analysis shifts their
values from its predictions, as in a pattern-mixture model.
"""

import numpy as np
from msgspec.structs import asdict

from cupula.models.trajectory import Trajectory
from cupula.records import Estimate, Ints
from cupula.studies.disclosure import withheld
from cupula.studies.lost import LOST, compare_lost
from cupula.studies.trajectory.results import Dropout
from cupula.studies.trajectory.schedule import Schedule
from cupula.studies.trajectory.visits import Visits


def needed_until(schedule: Schedule) -> float:
    """A patient is lost if they have no follow-up visit at this time or later."""
    return schedule.window[1 if schedule.planned else 0]


def dropout(
    model: Trajectory,
    visits: Visits,
    schedule: Schedule,
    arms: Ints,
    mean: float,
    difference: Estimate | None,
) -> Dropout | None:
    """`arms` is 1 for a treated patient, and otherwise 0."""
    sheet, everyone = visits.baseline, np.arange(len(arms))
    is_lost = ~np.isin(everyone, visits.patients[visits.times >= needed_until(schedule)])
    if (lost := compare_lost(sheet, np.where(is_lost, LOST, arms), everyone)) is None:
        return None
    shift = float(model.distribution(sheet, np.full(len(sheet), model.at))[1].mean())
    by_arm = moved = tipping_point = None
    if difference:
        table = np.bincount(2 * arms + is_lost, minlength=4).reshape(2, 2)
        counts, sizes = table[:, 1], table.sum(axis=1)
        if withheld(table).any():  # as if all of the lost were in one arm
            counts = sizes.clip(max=lost.patients)
        else:
            by_arm = int(counts[0]), int(counts[1])
        share = float((counts / sizes).max())
        moved = difference.estimate - share * shift, difference.estimate + share * shift
        tipping_point = min(abs(difference.low), abs(difference.high)) / share
    return Dropout(
        **asdict(lost),
        by_arm=by_arm,
        shift=shift,
        mean=(mean - lost.share * shift, mean + lost.share * shift),
        difference=moved,
        tipping_point=tipping_point,
    )
