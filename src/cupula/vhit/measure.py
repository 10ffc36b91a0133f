"""Each impulse's gains, saccades and fitness for use, from its traces alone."""

from typing import Any

import numpy as np

from cupula.records import Floats, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.faults import find_faults, in_blinks
from cupula.vhit.movement import Movement, find_movement
from cupula.vhit.recording import LOST_SPEED, Recording
from cupula.vhit.results import Impulse, Saccade
from cupula.vhit.saccades import Pulses, split_eye
from cupula.vhit.signals import bridged, samples

INSTANT_MS = (55, 65)
REGRESSION_MS = 100


def measure_impulses(recording: Recording) -> list[Impulse]:
    """Every impulse of a test, in the file's order."""
    if not recording.ids:
        return []
    head_lost, eye_lost = (~(np.abs(x) < LOST_SPEED) for x in (recording.head, recording.eye))
    head, eye = bridged(recording.head, head_lost), bridged(recording.eye, eye_lost)
    lost = head_lost | eye_lost
    # The quick phases of a nystagmus fall in the lead-in, where they have nothing to cancel them.
    movement = find_movement(head, recording.step_ms, lead_in=not recording.nystagmus)
    direction = -1 if recording.paradigm == "SHIMP" else 1
    split = split_eye(eye, movement, direction)
    gains = _gains(head, split.slow_phase, movement)
    blinking = in_blinks(split.pulses, eye, recording.step_ms)
    faults = find_faults(head, eye, lost, movement, split, blinking, gains[0], direction < 0)
    corrective = split.pulses.only(split.corrective & ~blinking)
    times = recording.start_ms + recording.step_ms * np.array([movement.onset, movement.end])
    figures = _plain(np.vstack([gains.round(3), head.max(axis=1).round(1), times.round(1)]).T)
    saccades = _saccades(corrective, direction * eye, movement, recording.start_ms)
    return [
        Impulse(id, not fault, fault, area, instant, slope, speed, onset, end, tuple(found))
        for id, fault, (area, instant, slope, speed, onset, end), found in zip(
            recording.ids, faults, figures, saccades, strict=True
        )
    ]


def _gains(head: Floats, slow_phase: Floats, movement: Movement) -> Floats:
    """Area gain, gain at 60 ms, and the slope of eye on head through the origin: a row each."""
    since = movement.since_onset
    first, last, early = (samples(ms, movement.step_ms) for ms in (*INSTANT_MS, REGRESSION_MS))
    windows: list[Floats | Mask] = [
        movement.whole,
        (since >= first) & (since <= last),
        ((since >= 0) & (since <= early)) * head,
    ]
    weights = np.array(windows)
    of_head = np.vecdot(weights, head)
    moving = of_head > CUTOFF["onset_speed"]
    return np.asarray(np.vecdot(weights, slow_phase) / np.where(moving, of_head, np.nan))


def _saccades(
    pulses: Pulses, eye: Floats, movement: Movement, start_ms: Floats
) -> list[list[Saccade]]:
    """The pulses that come late enough to be a response, by impulse."""
    rows, peak, step_ms = pulses.impulse, pulses.peak, movement.step_ms
    latency = movement.since_onset[rows, peak] * step_ms
    # The peak was found after smoothing, so the fastest sample may be its neighbour.
    speed = eye[rows[:, None], peak[:, None] + (-1, 0, 1)].max(axis=1)
    figures = np.array([start_ms[rows] + peak * step_ms, latency, speed]).T.round(1)
    saccades: list[list[Saccade]] = [[] for _ in eye]
    for row, covert, (peak_ms, latency_ms, velocity) in zip(
        rows.tolist(), (peak <= movement.end[rows]).tolist(), figures.tolist(), strict=True
    ):
        if latency_ms >= CUTOFF["earliest_saccade_ms"]:
            saccades[row].append(
                Saccade("covert" if covert else "overt", peak_ms, latency_ms, velocity)
            )
    return saccades


def _plain(table: Floats) -> list[list[Any]]:
    """Python's own numbers, with None for NaN."""
    return list(np.where(np.isnan(table), np.array(None), table).tolist())
