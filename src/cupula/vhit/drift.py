"""The slow phase of a spontaneous nystagmus, which the area gain would count as reflex.

At 5 degrees a second it adds 0.09 to one side's gain and takes as much from the other's.
ICS Impulse leaves it in, so this is for trace tables only: an export's gain must match the device.
"""

from dataclasses import replace

import numpy as np

from cupula.records import Floats
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.movement import find_movement
from cupula.vhit.recording import LOST_SPEED, SIDES, Recording
from cupula.vhit.signals import samples

SETTLED_MS = 24  # the head is already turning this long before its onset
FEWEST_SAMPLES = 20
NOISE_MULTIPLE = 5.5  # times the median deviation, over the root of the count: three SEs
DRIFTING = (
    "Before the impulses the eye drifts at {:.0f}°/s, as in a spontaneous nystagmus. "
    "The drift was taken out of the traces and the gains."
)


def without_drift(recording: Recording) -> Recording:
    """The recording less each side's drift, judged while the head is still."""
    head, eye, step_ms = recording.head, recording.eye, recording.step_ms
    known = (np.abs(head) < LOST_SPEED) & (np.abs(eye) < LOST_SPEED)
    movement = find_movement(np.where(known, head, 0), step_ms)
    still = known & (movement.since_onset < -samples(SETTLED_MS, step_ms))
    moving = known & movement.moving & (head > CUTOFF["onset_speed"])
    drift = np.zeros((len(head), 1))
    for side in SIDES:
        ours = (np.array(recording.sides) == side)[:, None]
        before, during = still & ours, moving & ours
        if before.sum() >= FEWEST_SAMPLES and during.any():
            drift[ours] = _drift(head[before], eye[before], np.median(eye[during] / head[during]))
    if not drift.any():
        return recording
    cautions = (*recording.cautions, DRIFTING.format(np.abs(drift).max()))
    return replace(recording, eye=eye - drift, nystagmus=True, cautions=cautions)


def _drift(head: Floats, eye: Floats, gain: float) -> float:
    """The eye's usual speed, if no reflex to a creeping head could explain it."""
    creep, usual = np.median(head), np.median(eye)
    unexplained = usual - np.clip(usual, min(creep, 0), max(creep, 0))
    noise = NOISE_MULTIPLE * np.median(np.abs(eye - usual)) / np.sqrt(len(eye))
    drifts = abs(unexplained) > max(CUTOFF["slowest_drift"], noise)
    return float(usual - np.clip(gain, 0, 1) * creep) if drifts else 0.0
