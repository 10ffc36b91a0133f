"""When the head moves in each impulse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cupula.records import Floats, Ints, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.signals import samples, smoothed

SMOOTHING_MS = 4
LEAD_IN_MS = 190  # before the head's peak, which is where ICS Impulse starts its area
LONGEST_FALL_MS = 200  # ends a movement that trails off without ever crossing zero


@dataclass(frozen=True)
class Movement:
    """The smoothed head velocity, and the samples at which each movement starts, peaks and ends."""

    velocity: Floats
    step_ms: float
    onset: Ints
    peak: Ints
    end: Ints

    @cached_property
    def whole(self) -> Mask:
        """The samples that count towards the area gain."""
        lead_in = self.peak - samples(LEAD_IN_MS, self.step_ms)
        return self.between(np.minimum(self.onset, lead_in), self.end)

    def between(self, first: Ints, last: Ints) -> Mask:
        """Each impulse's samples from `first` to `last`, inclusive."""
        at = np.arange(self.velocity.shape[1])
        return (at >= first[:, None]) & (at <= last[:, None])


def find_movement(head: Floats, step_ms: float) -> Movement:
    """The movement ends with the last sample before head velocity returns to zero."""
    velocity = smoothed(head, SMOOTHING_MS, step_ms)
    at = np.arange(head.shape[1])
    peak = velocity.argmax(axis=1)
    after = at > peak[:, None]
    onset = np.where(~after & (velocity < CUTOFF["onset_speed"]), at + 1, 0).max(axis=1)
    end = np.where(after & (velocity <= 0), at - 1, at[-1]).min(axis=1)
    end = np.minimum(end, peak + samples(LONGEST_FALL_MS, step_ms))
    return Movement(velocity, step_ms, np.minimum(onset, peak), peak, end)
