"""Split eye velocity into the reflex (the slow phase) and the saccades added to it.

The reflex is a scaled, slightly delayed copy of head velocity. A saccade is a brief pulse on top
of that, steep on both flanks. Pulses are sought in the residual after fitting that copy. This finds
a covert saccade during the head movement, and does not mistake the reflex's own peak for one.

A damaged reflex can follow the head at first, and then fade. Its early peak is also above the fit,
but is not a saccade. A saccade corrects an error, so it starts late and is much faster than the
reflex before it.
"""

from dataclasses import dataclass

import numpy as np

from cupula.records import Floats, Ints, Mask
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure.movement import Movement
from cupula.vhit.measure.signals import interpolated, ripple, samples, smoothed

SMOOTHING_MS = 3.5
DELAY_MS = 20  # the longest that an eye trace usually trails the head's
USUAL_DELAY_MS = 12
WEAK_GAIN = (0.3, 0.5)  # a reflex's delay is unmeasurable below the first, clear above the second
SACCADE_RISE_MS = 20  # from its start to its peak
BRISK_SHARE = 0.3  # of its peak: a slower head gives no steady ratio of eye to head
SHARP_MS = 12  # a saccade bends within this time, and a head movement does not
OUTLIER_SPEED = 25  # samples this far from the fitted reflex get less weight
RIDGE = 1e-3 * np.eye(4)  # keeps the fit solvable when the head never moves
FLANK_MS = 28  # a saccade has fallen most of the way, this long before and after its peak
APART_MS = 20  # two peaks closer than this are one saccade
NOISE_MULTIPLE = 8  # times the lower quartile of the ripple: about three SDs of the noise
REFLEX_SHARE = 0.35  # goggles wobble in proportion to the reflex; a saccade must exceed that
LONGEST_FLANK_MS = 48
LEVEL_SLOPE = 0.008  # a flank has ended when it loses less than this share of its height a ms
MARGIN_MS = 4  # cut this much more, for the tail that the camera's filter gives a saccade


@dataclass(frozen=True)
class Pulses:
    """Quick eye movements, by impulse and then in time order.

    `height` is the speed above the reflex: positive with it, negative against it.
    """

    impulse: Ints
    peak: Ints
    height: Floats

    def only(self, keep: Mask) -> "Pulses":
        return Pulses(self.impulse[keep], self.peak[keep], self.height[keep])


@dataclass(frozen=True)
class EyeParts:
    """`slow_phase` is the eye's velocity without its `corrective` and `backward` pulses.

    `smooth` is the eye's velocity with them, and `residual` is that minus the fitted reflex.
    """

    slow_phase: Floats
    smooth: Floats
    residual: Floats
    pulses: Pulses
    corrective: Mask
    backward: Mask


def split_eye(eye: Floats, movement: Movement, direction: int) -> EyeParts:
    """Find the pulses, and interpolate the reflex across those in the corrective `direction`."""
    smooth = smoothed(eye, SMOOTHING_MS, movement.step_ms)
    delay, delayed = samples(DELAY_MS, movement.step_ms), movement.shifted(-DELAY_MS)
    per_ms_late = (delayed - movement.velocity) / (delay * movement.step_ms)
    misfit = _first_misfit(smooth, delayed, movement)
    reflex, lag_ms = _fit_reflex(smooth, movement.velocity, per_ms_late, misfit)
    residual = smooth - reflex
    pulses = _find_pulses(residual, reflex, movement.step_ms)
    # A dip in the reflex is not a saccade. A saccade against the reflex reverses the eye.
    reverses = (pulses.height < 0) & (smooth[pulses.impulse, pulses.peak] < 0)
    corrective = reverses if direction < 0 else _faster_than_reflex(pulses, smooth, movement)
    latency_ms = movement.since_onset[pulses.impulse, pulses.peak] * movement.step_ms
    corrective &= latency_ms >= CUTOFF["earliest_saccade_ms"]
    # Late in an impulse to the healthy side of an acute loss, a quick phase often goes backwards.
    late = pulses.peak > movement.peak[pulses.impulse]
    backward = reverses & late & (pulses.height < -CUTOFF["largest_swing"])
    inside = _extents(residual, pulses.only(corrective | backward), movement.step_ms)
    curve = _reflex_curve(eye, movement, per_ms_late, lag_ms, inside)
    # Interpolate between smoothed ends, because one noisy sample would tilt the whole line.
    ends = smoothed(interpolated(eye - curve, inside), SMOOTHING_MS, movement.step_ms)
    slow_phase = np.where(inside, curve + interpolated(ends, inside), eye)
    return EyeParts(slow_phase, smooth, residual, pulses, corrective, backward)


def _faster_than_reflex(pulses: Pulses, eye: Floats, movement: Movement) -> Mask:
    """Which pulses are much faster than the reflex at its lowest gain so far.

    A delayed reflex seems to get stronger, so the test is repeated against a delayed head trace.
    """
    heads = np.array([movement.velocity, movement.shifted(-USUAL_DELAY_MS)])
    at = ..., pulses.impulse, pulses.peak
    start_ms = CUTOFF["earliest_saccade_ms"] - SACCADE_RISE_MS
    brisk = heads > np.maximum(BRISK_SHARE * heads.max(axis=2, keepdims=True), 1)
    seen = brisk & (movement.since_onset * movement.step_ms >= start_ms)
    gain = np.where(seen, eye / np.maximum(heads, 1), CUTOFF["highest_gain"])
    reflex = (np.minimum.accumulate(gain, axis=2)[at] * heads[at]).max(axis=0)
    least = np.maximum(CUTOFF["smallest_saccade"], REFLEX_SHARE * reflex)
    return np.asarray((pulses.height > 0) & (~brisk[0][at] | (eye[at] - reflex > least)))


def _fit_reflex(
    eye: Floats, head: Floats, per_ms_late: Floats, misfit: Floats
) -> tuple[Floats, Floats]:
    """The reflex and its lag: a robust regression of eye on head. Weights start from `misfit`.

    The rebound has a gain of its own, since it tests the other ear. A third term allows for a
    delay, and a constant for the drift of a nystagmus.
    """
    forward = np.maximum(head, 0)
    columns = np.array([forward, head - forward, per_ms_late, np.ones(head.shape), eye])
    terms = columns[:4].swapaxes(0, 1)
    for _ in range(2):
        weighted = columns[:4] * np.square(OUTLIER_SPEED**2 / (OUTLIER_SPEED**2 + misfit * misfit))
        sums = weighted.swapaxes(0, 1) @ columns.transpose(1, 2, 0)
        fit = np.linalg.solve(sums[..., :4] + RIDGE, sums[..., 4:])
        reflex = (fit.mT @ terms)[:, 0]
        # Catch-up saccades pull a fit upwards, so what lies above it is trusted less.
        above = eye - reflex
        misfit = np.maximum(2 * above, -0.3 * above)
    gain, shift = fit[:, 0, 0], fit[:, 2, 0]
    return reflex, shift / np.maximum(gain, WEAK_GAIN[0])


def _first_misfit(eye: Floats, delayed: Floats, movement: Movement) -> Floats:
    """A first guess at each sample's residual: how much sharper or faster it is than a reflex."""
    step_ms = movement.step_ms
    rise = movement.moving & (movement.since_onset <= (movement.peak - movement.onset)[:, None])
    sharp = smoothed(np.abs(ripple(eye, samples(SHARP_MS, step_ms))), 8, step_ms)
    highest_gain = _ratio(eye, delayed, rise)
    fastest = highest_gain[:, None] * np.maximum(movement.velocity, delayed)
    return np.asarray(np.maximum(2 * sharp, eye - np.maximum(fastest, 0)))


def _reflex_curve(
    eye: Floats, movement: Movement, per_ms_late: Floats, lag_ms: Floats, inside: Mask
) -> Floats:
    """The curve to interpolate along, because a straight line would cut off the reflex's peak.

    It is head velocity, delayed by the test's median lag, since one impulse's lag is unreliable.
    In a weak reflex, an apparent lag is mostly the start of a saccade, so less lag is allowed.
    """
    head, clear = movement.velocity, movement.whole & ~inside
    usual = max(np.sort(lag_ms)[(len(lag_ms) - 1) // 2], 0)
    longest = np.interp(_ratio(eye, head, clear), WEAK_GAIN, (0, DELAY_MS))
    late = head + np.minimum(usual, longest)[:, None] * per_ms_late
    gain = np.minimum(_ratio(eye, late, clear), CUTOFF["suspect_gain"])  # little may be clear
    return np.asarray(late * gain[:, None])


def _ratio(eye: Floats, head: Floats, within: Mask) -> Floats:
    return np.asarray(np.vecdot(eye, within) / np.maximum(np.vecdot(head, within), 1))


def _find_pulses(residual: Floats, reflex: Floats, step_ms: float) -> Pulses:
    """Peaks of either sign that are prominent on both flanks, and larger than the noise."""
    flank, apart = samples(FLANK_MS, step_ms), samples(APART_MS, step_ms)
    noise = np.sort(np.abs(ripple(residual, flank)))[:, residual.shape[1] // 4]
    least = np.maximum(CUTOFF["smallest_saccade"], NOISE_MULTIPLE * noise)
    size = np.abs(residual)
    middle = size[:, 1:-1]
    impulse, before = np.nonzero(
        (middle > 0.75 * least[:, None]) & (middle > size[:, :-2]) & (middle >= size[:, 2:])
    )
    pulses = Pulses(impulse, before + 1, residual[impulse, before + 1])
    flanks = _flanks(residual, pulses, samples(LONGEST_FLANK_MS, step_ms))[0]
    near, far = 1 - flanks[..., : flank + 1].min(axis=2), 1 - flanks.min(axis=2)
    # Two saccades that run together have one slow flank. The other must be twice as steep.
    merged = np.minimum(near.max(axis=1) / 2, far.min(axis=1))
    prominence = np.maximum(near.min(axis=1), merged) * np.abs(pulses.height)
    highest = flanks[..., : apart + 1].max(axis=(1, 2)) <= 1
    wobble = REFLEX_SHARE * reflex[impulse, pulses.peak]
    return pulses.only(highest & (prominence > np.maximum(least[impulse], wobble)))


def _extents(residual: Floats, pulses: Pulses, step_ms: float) -> Mask:
    """The samples in each pulse: down each flank, to where it is low and level."""
    flanks, at = _flanks(residual, pulses, samples(LONGEST_FLANK_MS, step_ms) + 1)
    level, fall = flanks[..., :-1], flanks[..., :-1] - flanks[..., 1:]
    ended = (level < 0.4) & (fall < LEVEL_SLOPE * step_ms)
    ended[..., -1] = True
    length = ended.argmax(axis=2) + round(MARGIN_MS / step_ms)
    inside = np.zeros(residual.shape, bool)
    inside.put(at[np.arange(at.shape[2]) < length[..., None]], True)
    return inside


def _flanks(residual: Floats, pulses: Pulses, reach: int) -> tuple[Floats, Ints]:
    """Each pulse's two flanks, outwards from its peak and as shares of it; and where they lie."""
    width = residual.shape[1]
    outwards = pulses.peak[:, None, None] + np.array([[-1], [1]]) * np.arange(reach + 1)
    at = np.minimum(np.maximum(outwards, 0), width - 1) + width * pulses.impulse[:, None, None]
    return residual.take(at) / pulses.height[:, None, None], at
