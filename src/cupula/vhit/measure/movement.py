"""When the head moves in each impulse."""

from dataclasses import dataclass

import numpy as np

from cupula.records import Floats, Ints, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure.signals import padded, samples, smoothed

SMOOTHING_MS = 4
LEAD_IN_MS = 190  # before the head's peak, which is where ICS Impulse starts its area
LONGEST_FALL_MS = 200  # ends a movement that trails off without ever crossing zero


@dataclass(frozen=True)
class Movement:
    """The smoothed head velocity, and the samples at which each movement starts, peaks and ends.

    `moving` marks the samples from onset to end, and `whole` those that count towards the area.
    """

    velocity: Floats
    step_ms: float
    onset: Ints
    peak: Ints
    end: Ints
    since_onset: Ints
    moving: Mask
    whole: Mask

    def shifted(self, ms: float) -> Floats:
        """Head velocity `ms` later, or earlier if `ms` is negative."""
        by = samples(abs(ms), self.step_ms)
        wider = padded(self.velocity, by)
        return wider[:, 2 * by :] if ms > 0 else wider[:, : -2 * by]


def find_movement(head: Floats, step_ms: float, lead_in: bool = True) -> Movement:
    """The movement ends with the last sample before head velocity returns to zero."""
    velocity = smoothed(head, SMOOTHING_MS, step_ms)
    at = np.arange(head.shape[1])
    peak = velocity.argmax(axis=1)
    after = at > peak[:, None]
    slow, stopped = ~after & (velocity < CUTOFF["onset_speed"]), after & (velocity <= 0)
    onset = np.minimum((len(at) - slow[:, ::-1].argmax(axis=1)) * slow.any(axis=1), peak)
    end = np.where(stopped.any(axis=1), stopped.argmax(axis=1) - 1, at[-1])
    end = np.minimum(end, peak + samples(LONGEST_FALL_MS, step_ms))
    since_onset, unfinished = at - onset[:, None], at <= end[:, None]
    first = np.minimum(onset, peak - samples(LEAD_IN_MS, step_ms)) if lead_in else onset
    moving, whole = (since_onset >= 0) & unfinished, (at >= first[:, None]) & unfinished
    return Movement(velocity, step_ms, onset, peak, end, since_onset, moving, whole)
