"""Why an impulse cannot be used. Only what happens while the head moves can spoil its gain."""

import numpy as np

from cupula.records import Floats, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure.movement import Movement
from cupula.vhit.measure.saccades import WEAK_GAIN, EyeParts, Pulses
from cupula.vhit.measure.signals import samples
from cupula.vhit.results import Fault

BLINK_MS = 100  # the two swings of one blink peak within this time
BLINK_SPEED = 100  # and each is faster than this
JOLT_MS = 40  # after onset: well before even the earliest saccade
HIGHEST_NORMAL_GAIN = 1.1  # of a healthy reflex with a near target
NOISE_SPEED = 4  # how far noise can move the mean of a few samples
LONGEST_GAP_MS = 12  # a few dropped frames can be filled in


def in_blinks(pulses: Pulses, eye: Floats, step_ms: float) -> Mask:
    """Which pulses are blinks: too fast for an eye, or one of two similar, opposite swings."""
    speed = eye[pulses.impulse, pulses.peak]
    size = np.abs(pulses.height)
    smaller = np.minimum(size[:-1], size[1:])
    pair = (
        (pulses.impulse[:-1] == pulses.impulse[1:])
        & (pulses.peak[1:] - pulses.peak[:-1] <= samples(BLINK_MS, step_ms))
        & (pulses.height[:-1] * pulses.height[1:] < 0)
        & (smaller > BLINK_SPEED)
        & (smaller >= CUTOFF["blink_share"] * np.maximum(size[:-1], size[1:]))
    )
    blinking = np.abs(speed) > CUTOFF["fastest_eye"]
    blinking[:-1] |= pair
    blinking[1:] |= pair
    return blinking


def find_faults(
    head: Floats,
    eye: Floats,
    lost: Mask,
    movement: Movement,
    parts: EyeParts,
    blinking: Mask,
    gain: Floats,
    suppression: bool,
) -> list[Fault | None]:
    """Each impulse's first fault, if it has one."""
    peak = head.max(axis=1)
    scale = np.fmax(np.sort(gain)[len(gain) // 2], 1)  # a bad calibration magnifies everything
    swing = scale * np.maximum(CUTOFF["largest_swing"], CUTOFF["swing_share"] * peak)
    # A reflex has no notch and never reverses. In a suppression test, saccades cause both.
    checked = movement.moving & ~(suppression | _quick_phase(parts, movement, peak))[:, None]
    notched = ((parts.residual < -swing[:, None]) & checked).any(axis=1)
    backward = ((parts.smooth < -swing[:, None]) & checked).any(axis=1)
    # A head that is already fast, or still fast, at an end of the record was not seen whole.
    cut = np.maximum(head[:, 0], head[:, -1]) > 0.3 * peak
    missing_ms = (lost & movement.whole).sum(axis=1) * movement.step_ms
    early, starts_ahead = _slipped(parts, movement, gain, scale)
    checks: list[tuple[Fault, Mask]] = [
        ("incomplete", np.asarray(lost.all(axis=1))),
        ("wrong_direction", -head.min(axis=1) > np.maximum(peak, CUTOFF["slowest_head"])),
        ("too_slow", peak <= CUTOFF["slowest_head"]),
        ("incomplete", cut | (missing_ms > LONGEST_GAP_MS)),
        ("blink", notched & ~early | _blinked(eye, parts.pulses.only(blinking), movement)),
        ("wrong_direction", ~(gain >= CUTOFF["lowest_gain"])),
        ("blink", backward & ~early),
        ("slippage", early | starts_ahead | (gain > CUTOFF["highest_gain"])),
    ]
    failed = np.array([each for _, each in checks])
    first = np.where(failed.any(axis=0), failed.argmax(axis=0), -1)
    return [checks[at][0] if at >= 0 else None for at in first.tolist()]


def _blinked(eye: Floats, blinks: Pulses, movement: Movement) -> Mask:
    spoiled = np.abs(eye) > CUTOFF["fastest_eye"]
    spoiled[blinks.impulse, blinks.peak] = True
    return np.asarray((spoiled & movement.whole).any(axis=1))


def _quick_phase(parts: EyeParts, movement: Movement, peak: Floats) -> Mask:
    """Whether a backward movement is a quick phase. A blink is faster, or also swings up."""
    pulses, found = parts.pulses, np.zeros(len(peak), bool)
    during = movement.moving[pulses.impulse, pulses.peak]
    near = pulses.peak <= movement.end[pulses.impulse] + samples(BLINK_MS / 2, movement.step_ms)
    fast = parts.smooth[pulses.impulse, pulses.peak] < -CUTOFF["blink_share"] * peak[pulses.impulse]
    found[pulses.impulse[parts.backward]] = True
    found[pulses.impulse[during & fast | near & (pulses.height > CUTOFF["largest_swing"])]] = False
    return found


def _slipped(parts: EyeParts, movement: Movement, gain: Floats, scale: float) -> tuple[Mask, Mask]:
    """Goggle slip: the eye seems to run ahead of the head, which a reflex cannot do.

    Gives the impulses in which the eye leads throughout, and those in which it starts ahead. A
    fading reflex is also strong at first, but it neither starts nor stops before the head.
    """
    time, lead_ms = movement.since_onset * movement.step_ms, CUTOFF["slippage_lead_ms"]
    eye, head, head_later = parts.smooth / scale, movement.velocity, movement.shifted(lead_ms)
    since_end = (np.arange(head.shape[1]) - movement.end[:, None]) * movement.step_ms
    starting = (time >= -lead_ms) & (time < JOLT_MS - lead_ms)
    stopping = np.abs(since_end) <= 2 * lead_ms
    ahead = parts.smooth - gain[:, None] * head_later
    early = (np.vecdot(ahead - NOISE_SPEED, starting) > 0) & (gain > WEAK_GAIN[1])
    early &= np.vecdot(ahead + NOISE_SPEED, stopping) < 0
    fastest = np.maximum(head + CUTOFF["largest_overshoot"], head * CUTOFF["highest_gain"])
    jolted = ((eye > fastest) & (time >= 0) & (time < JOLT_MS)).any(axis=1)
    return early, jolted | (np.vecdot(eye - HIGHEST_NORMAL_GAIN * head_later, starting) > 0)
