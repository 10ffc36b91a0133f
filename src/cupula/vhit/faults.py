"""Why an impulse cannot be used. Only what happens while the head moves can spoil its gain."""

import numpy as np

from cupula.records import Floats, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.movement import Movement
from cupula.vhit.results import Fault
from cupula.vhit.saccades import Pulses, Split
from cupula.vhit.signals import samples

BLINK_MS = 100  # the two swings of one blink peak within this time
BLINK_SPEED = 100  # and each is faster than this
LONGEST_GAP_MS = 12  # a few dropped frames can be bridged


def in_blinks(pulses: Pulses, eye: Floats, step_ms: float) -> Mask:
    """Which pulses are no eye movement: too fast, or one of two like swings in opposite ways."""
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
    split: Split,
    blinking: Mask,
    gain: Floats,
    suppression: bool,
) -> list[Fault | None]:
    """Each impulse's first fault, if it has one."""
    step_ms, window, pulses, peak = movement.step_ms, movement.whole, split.pulses, head.max(axis=1)
    blinks = np.abs(eye) > CUTOFF["fastest_eye"]
    blinks[pulses.impulse[blinking], pulses.peak[blinking]] = True
    swing = np.maximum(CUTOFF["largest_swing"], CUTOFF["swing_share"] * peak)
    # A reflex has no notch, and never turns the eye round. In a suppression test, saccades do.
    back = np.inf if suppression else swing[:, None]
    blink = (blinks & window | (split.rest < -back) & movement.moving).any(axis=1)
    turned = ((split.smooth < -back) & movement.moving).any(axis=1)
    rows, latency = pulses.impulse, movement.since_onset[pulses.impulse, pulses.peak] * step_ms
    early = (latency >= 0) & (latency < CUTOFF["earliest_saccade_ms"])
    slipped = split.lag_ms < -CUTOFF["slippage_lead_ms"]
    slipped[rows[early & (pulses.height > swing[rows])]] = True  # too soon to be a saccade
    # A head that is already fast, or still fast, at an end of the record was not seen whole.
    cut = np.maximum(head[:, 0], head[:, -1]) > 0.3 * peak
    backwards = -head.min(axis=1) > np.maximum(peak, CUTOFF["slowest_head"])
    checks: list[tuple[Fault, Mask]] = [
        ("wrong_direction", backwards),
        ("too_slow", peak <= CUTOFF["slowest_head"]),
        ("incomplete", cut | ((lost & window).sum(axis=1) * step_ms > LONGEST_GAP_MS)),
        ("slippage", gain > CUTOFF["highest_gain"]),
        ("blink", blink),
        ("wrong_direction", ~(gain >= CUTOFF["lowest_gain"])),
        ("blink", turned),
        ("slippage", slipped),
    ]
    faults: list[Fault | None] = [None] * len(head)
    for fault, failed in reversed(checks):
        for row in failed.nonzero()[0]:
            faults[row] = fault
    return faults
