"""Gains, saccades and artefacts of each impulse and each side, from the traces alone."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from cupula.records import Floats, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure.artefacts import find_faults, in_blinks
from cupula.vhit.measure.movement import Movement, find_movement
from cupula.vhit.measure.saccades import Pulses, split_eye
from cupula.vhit.measure.signals import interpolated, samples
from cupula.vhit.recording import LOST_SPEED, DeviceFigures, Recording, SideName
from cupula.vhit.results import Impulse, Saccade, SaccadeSummary, Side, Sides

INSTANT_MS = (55, 65)
REGRESSION_MS = 100


def measure_sides(recording: Recording) -> Sides:
    """Measure a test. The device's results are copied beside ours, and do not affect them."""
    impulses = list(zip(recording.sides, measure_impulses(recording), strict=True))

    def side(name: SideName) -> Side:
        ours = tuple(impulse for its_side, impulse in impulses if its_side == name)
        return _side(ours, recording.device.get(name, DeviceFigures()))

    return Sides(side("left"), side("right"))


def measure_impulses(recording: Recording) -> list[Impulse]:
    """Every impulse of a test, in the file's order."""
    if not recording.ids:
        return []
    head_lost, eye_lost = (~(np.abs(x) < LOST_SPEED) for x in (recording.head, recording.eye))
    head, eye = interpolated(recording.head, head_lost), interpolated(recording.eye, eye_lost)
    lost = head_lost | eye_lost
    # Once the drift of a nystagmus is removed, its quick phases would bias the area before onset.
    movement = find_movement(head, recording.step_ms, lead_in=not recording.nystagmus)
    direction = -1 if recording.paradigm == "SHIMP" else 1
    parts = split_eye(eye, movement, direction)
    gains = _gains(head, parts.slow_phase, movement)
    blinking = in_blinks(parts.pulses, eye, recording.step_ms)
    faults = find_faults(head, eye, lost, movement, parts, blinking, gains[0], direction < 0)
    corrective = parts.pulses.only(parts.corrective & ~blinking)
    times = recording.start_ms + recording.step_ms * np.array([movement.onset, movement.end])
    table = np.vstack([gains.round(3), head.max(axis=1).round(1), times.round(1)]).T
    figures = np.where(np.isnan(table), np.array(None), table).tolist()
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
    """The pulses as saccades, by impulse."""
    rows, peak, step_ms = pulses.impulse, pulses.peak, movement.step_ms
    latency = movement.since_onset[rows, peak] * step_ms
    # The peak was found after smoothing, so the fastest sample may be its neighbour.
    speed = eye[rows[:, None], peak[:, None] + (-1, 0, 1)].max(axis=1)
    figures = np.array([start_ms[rows] + peak * step_ms, latency, speed]).T.round(1)
    saccades: list[list[Saccade]] = [[] for _ in eye]
    is_covert = (peak <= movement.end[rows]).tolist()
    for row, covert, own in zip(rows.tolist(), is_covert, figures.tolist(), strict=True):
        saccades[row].append(Saccade("covert" if covert else "overt", *own))
    return saccades


def pr_score(latencies: Sequence[Sequence[float]]) -> float | None:
    """The scatter of each impulse's first and second saccade latency, from 0 (gathered) to 100.

    2.5 x (0.8 CV1 + 0.2 CV2), with the population SD, which is what reproduces ICS Impulse.
    """
    first, second = ([each[n] for each in latencies if len(each) > n] for n in (0, 1))
    if len(first) < CUTOFF["fewest_saccades"]:
        return None
    return round(min(100.0, 2.5 * (0.8 * _variation(first) + 0.2 * _variation(second))), 1)


def _side(impulses: tuple[Impulse, ...], device: DeviceFigures) -> Side:
    used = [impulse for impulse in impulses if impulse.used]
    gains = [impulse.gain for impulse in used if impulse.gain is not None]
    return Side(
        gain=_mean(gains, 3),
        gain_sd=round(_sd(gains, ddof=1), 3) if len(gains) > 1 else None,
        device_gain=None if device.gain is None else round(device.gain, 3),
        gain_60ms=_mean((impulse.gain_60ms for impulse in used), 3),
        regression_gain=_mean((impulse.regression_gain for impulse in used), 3),
        peak_head_velocity=_mean((impulse.peak_head_velocity for impulse in used), 1),
        covert=_summary(used, "covert"),
        overt=_summary(used, "overt"),
        pr_score=pr_score([[each.latency_ms for each in impulse.saccades] for impulse in used]),
        pr_score_from_device_latencies=pr_score(device.latencies),
        device_pr_score=device.pr_score,
        usable=len(used),
        impulses=impulses,
    )


def _summary(used: list[Impulse], kind: str) -> SaccadeSummary:
    of_kind = ([each for each in impulse.saccades if each.kind == kind] for impulse in used)
    firsts = [saccades[0] for saccades in of_kind if saccades]
    return SaccadeSummary(
        share=round(len(firsts) / len(used), 3) if used else None,
        latency_ms=_mean((saccade.latency_ms for saccade in firsts), 1),
        peak_velocity=_mean((saccade.peak_velocity for saccade in firsts), 1),
    )


def _mean(values: Iterable[float | None], digits: int) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known) / len(known), digits) if known else None


def _sd(values: Sequence[float], ddof: int = 0) -> float:
    mean = sum(values) / len(values)
    return math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - ddof))


def _variation(values: Sequence[float]) -> float:
    """The coefficient of variation in percent, or 0 if there are no values."""
    return 100 * _sd(values) * len(values) / sum(values) if values else 0.0
