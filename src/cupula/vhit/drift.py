"""The slow phase of a spontaneous nystagmus, which the area gain would count as reflex.

At 5 degrees a second it adds 0.09 to one side's gain and takes as much from the other's.
ICS Impulse leaves it in, so this is for trace tables only: an export's gain must match the device.
"""

from dataclasses import replace

import numpy as np

from cupula.records import Floats
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.movement import find_movement
from cupula.vhit.recording import SIDES, Recording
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
    onset = find_movement(np.nan_to_num(head), step_ms).onset
    still = np.arange(head.shape[1]) < (onset - samples(SETTLED_MS, step_ms))[:, None]
    still &= np.isfinite(head) & np.isfinite(eye)
    drift = np.zeros((len(head), 1))
    for side in SIDES:
        ours = (np.array(recording.sides) == side)[:, None]
        drift[ours] = _drift(head[still & ours], eye[still & ours])
    if not drift.any():
        return recording
    cautions = (*recording.cautions, DRIFTING.format(np.abs(drift).max()))
    return replace(recording, eye=eye - drift, nystagmus=True, cautions=cautions)


def _drift(head: Floats, eye: Floats) -> float:
    """The eye's usual speed, beyond what the reflex to a creeping head could explain."""
    if len(eye) < FEWEST_SAMPLES:
        return 0.0
    creep, usual = np.median(head), np.median(eye)
    drift = usual - np.clip(usual, min(creep, 0), max(creep, 0))
    noise = NOISE_MULTIPLE * np.median(np.abs(eye - usual)) / np.sqrt(len(eye))
    return float(drift) if abs(drift) > max(CUTOFF["slowest_drift"], noise) else 0.0
