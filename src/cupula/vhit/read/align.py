"""Resample any device's traces evenly, give them one sign convention, and remove their drift."""

from dataclasses import dataclass, replace

import numpy as np

from cupula.errors import InputError
from cupula.records import Floats
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure.artefacts import LONGEST_GAP_MS
from cupula.vhit.measure.movement import find_movement
from cupula.vhit.measure.signals import samples, smoothed
from cupula.vhit.recording import LOST_SPEED, SIDES, Paradigm, Plane, Recording, SideName

LOWEST_HZ, HIGHEST_HZ = 50, 10_000
USUAL_STEP_MS = 4.0  # the measures are designed for this; steps within 20% of it are kept
KEPT_MS = (-500, 900)  # around the peak of head velocity
FEWEST_SAMPLES = 20
SIDE_ASSUMED = "The table names no side, so positive head velocity was taken as {}ward."
SETTLED_MS = 24  # the head is already turning this long before its onset
NOISE_MULTIPLE = 5.5  # times the median deviation, over the root of the count: three SEs
DRIFTING = (
    "Before the impulses the eye drifts at {:.0f}°/s, as in a spontaneous nystagmus. "
    "The drift was taken out of the traces and the gains."
)


@dataclass(frozen=True)
class Trace:
    """One impulse as a table gives it, in time order."""

    id: str
    side: SideName | None
    time_ms: Floats
    head: Floats
    eye: Floats
    first_row: int


def align(
    name: str, paradigm: Paradigm, plane: Plane, traces: list[Trace], positive: SideName
) -> Recording:
    """Without a `side`, an impulse whose head velocity is positive tests the `positive` side."""
    own_step = _step_ms(traces)
    step = own_step if abs(own_step / USUAL_STEP_MS - 1) <= 0.2 else USUAL_STEP_MS
    peaks = [_first_peak(trace.head) for trace in traces]
    grids = [_time_grid(trace.time_ms, at, step) for trace, at in zip(traces, peaks, strict=True)]
    head, eye = np.full((2, len(traces), max(FEWEST_SAMPLES, *map(len, grids))), np.nan)
    for row, (trace, grid) in enumerate(zip(traces, grids, strict=True)):
        head[row, : len(grid)] = _resampled(trace.time_ms, trace.head, grid, own_step)
        eye[row, : len(grid)] = _resampled(trace.time_ms, trace.eye, grid, own_step)

    signs = np.array([-1 if t.head[at] < 0 else 1 for t, at in zip(traces, peaks, strict=True)])
    negative: SideName = "right" if positive == "left" else "left"
    sides = [
        t.side or (positive if s > 0 else negative) for t, s in zip(traces, signs, strict=True)
    ]
    # A side has one sign. An impulse that goes against it stays upside down, and is rejected.
    for side in SIDES:
        ours = np.array(sides) == side
        signs[ours] = -1 if signs[ours].sum() < 0 else 1
    head, eye = head * signs[:, None], eye * signs[:, None]
    recording = Recording(
        name=name,
        paradigm=paradigm,
        plane=plane,
        ids=[trace.id for trace in traces],
        sides=sides,
        start_ms=np.array([grid[0] for grid in grids]),
        step_ms=step,
        head=head,
        eye=-eye if _mirrored(head, eye) else eye,
        side_assumed=not traces[0].side,
        cautions=() if traces[0].side else (SIDE_ASSUMED.format(positive),),
    )
    return _without_drift(recording)


def _step_ms(traces: list[Trace]) -> float:
    """The mean time between samples, leaving out dropped frames. Times may have been rounded."""
    steps = np.concatenate([np.diff(trace.time_ms) for trace in traces])
    step = float(steps[steps <= 1.6 * np.median(steps)].mean())
    if not 1000 / HIGHEST_HZ <= step <= 1000 / LOWEST_HZ:
        raise InputError(
            f"time_ms rises by {step:.3g} from one sample to the next. It must be in "
            f"milliseconds, at {LOWEST_HZ} to {HIGHEST_HZ:,} samples a second."
        )
    return step


def _first_peak(head: Floats) -> int:
    """A sample near the top of the impulse. The rebound comes later, and may be as fast."""
    speed = np.abs(np.nan_to_num(head))
    return int((speed >= 0.7 * speed.max()).argmax())


def _time_grid(time: Floats, peak: int, step: float) -> Floats:
    first = time[np.searchsorted(time, time[peak] + KEPT_MS[0])]
    span = min(time[-1], time[peak] + KEPT_MS[1]) - first
    return np.asarray(first + step * np.arange(int(span / step + 0.1) + 1))


def _resampled(time: Floats, values: Floats, grid: Floats, own_step: float) -> Floats:
    """The values on `grid`, and NaN across a gap too long to interpolate."""
    known = ~np.isnan(values)
    if known.sum() < 2:
        return np.full(len(grid), np.nan)
    time, values = time[known], values[known]
    if own_step < USUAL_STEP_MS / 1.5:  # average what would otherwise be skipped
        values = smoothed(values[None], USUAL_STEP_MS / 3, own_step)[0]
    after = np.searchsorted(time, grid).clip(1, len(time) - 1)
    nearest = np.minimum(np.abs(time[after] - grid), np.abs(grid - time[after - 1]))
    wide = time[after] - time[after - 1] > max(LONGEST_GAP_MS, 1.6 * own_step)
    lost = (wide | (grid < time[0]) | (grid > time[-1])) & (nearest > own_step / 2)
    return np.where(lost, np.nan, np.interp(grid, time, values))


def _mirrored(head: Floats, eye: Floats) -> bool:
    """Whether the eye's sign is opposite to the head's, judged once for the whole recording.

    The direction of the reflex shows this. If the reflex is lost, catch-up saccades show it.
    """
    forward, eye = np.maximum(np.nan_to_num(head), 0), np.nan_to_num(eye)
    eye = eye - np.median(eye, axis=1, keepdims=True)  # or a nystagmus could outweigh them both
    reflex = np.vecdot(eye, forward) / np.maximum(np.vecdot(forward, forward), 1)
    travelled = eye.sum(axis=1) / np.maximum(forward.sum(axis=1), 1)
    return bool(np.median(reflex + travelled / 2) < 0)


def _without_drift(recording: Recording) -> Recording:
    """Subtract the slow phase of a spontaneous nystagmus, measured while the head is still.

    At 5 degrees a second it raises one side's gain by 0.09, and lowers the other's as much.
    ICS Impulse leaves it in, and so do we for its exports, whose gains must match the device's.
    """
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
    """The eye's median velocity, unless the reflex to a slow head movement could explain it."""
    creep, usual = np.median(head), np.median(eye)
    unexplained = usual - np.clip(usual, min(creep, 0), max(creep, 0))
    noise = NOISE_MULTIPLE * np.median(np.abs(eye - usual)) / np.sqrt(len(eye))
    drifts = abs(unexplained) > max(CUTOFF["slowest_drift"], noise)
    return float(usual - np.clip(gain, 0, 1) * creep) if drifts else 0.0
