"""Filters over a test's traces, all at once: a row per impulse, a column per sample."""

from functools import lru_cache

import numpy as np

from cupula.records import Floats, Mask


def samples(ms: float, step_ms: float) -> int:
    """A duration as a whole number of samples, at least one."""
    return max(1, round(ms / step_ms))


def padded(traces: Floats, width: int) -> Floats:
    """The traces with their first and last values held for `width` more samples."""
    wider = np.empty((len(traces), traces.shape[1] + 2 * width))
    wider[:, width:-width] = traces
    wider[:, :width] = traces[:, :1]
    wider[:, -width:] = traces[:, -1:]
    return wider


def smoothed(traces: Floats, sd_ms: float, step_ms: float) -> Floats:
    """A Gaussian average, which moves no peak."""
    weights = _gaussian(sd_ms / step_ms)
    width = len(weights) // 2
    wider = padded(traces, width)
    return np.convolve(wider.ravel(), weights, "same").reshape(wider.shape)[:, width:-width]


@lru_cache(maxsize=64)
def _gaussian(sd: float) -> Floats:
    width = max(1, round(2.5 * sd))
    weights = np.exp(-0.5 * (np.arange(-width, width + 1) / sd) ** 2)
    return np.asarray(weights / weights.sum())


def interpolated(traces: Floats, gaps: Mask) -> Floats:
    """The traces with a straight line across each gap, and level where a gap reaches an end."""
    if not gaps.any():
        return traces
    rows, known = np.arange(len(traces)), ~gaps
    filled = np.where(gaps, 0.0, traces)
    filled[:, 0] = filled[rows, known.argmax(axis=1)]
    filled[:, -1] = filled[rows, -1 - known[:, ::-1].argmax(axis=1)]
    known[:, 0] = known[:, -1] = True  # so that no line runs from one impulse into the next
    at, missing = np.flatnonzero(known), np.flatnonzero(~known)
    filled.put(missing, np.interp(missing, at, filled.take(at)))
    return filled


def ripple(traces: Floats, width: int) -> Floats:
    """How far each sample stands above the mean of the two that lie `width` samples away."""
    wider = padded(traces, width)
    return traces - (wider[:, : -2 * width] + wider[:, 2 * width :]) / 2
