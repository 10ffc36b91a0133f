"""One side's impulses, summed up."""

import math
from collections.abc import Iterable, Sequence

from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure import measure_impulses
from cupula.vhit.recording import SIDES, DeviceFigures, Recording
from cupula.vhit.results import Impulse, SaccadeSummary, Side, Sides


def measure_sides(recording: Recording) -> Sides:
    """Measure a test. The device's figures are set beside ours, and take no part in them."""
    impulses = list(zip(recording.sides, measure_impulses(recording), strict=True))
    return Sides(
        *(
            _side(
                tuple(impulse for side, impulse in impulses if side == name),
                recording.device.get(name, DeviceFigures()),
            )
            for name in SIDES
        )
    )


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
        gain_sd=round(math.sqrt(_squares(gains) / (len(gains) - 1)), 3) if gains[1:] else None,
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


def _squares(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values)


def _variation(values: Sequence[float]) -> float:
    """The coefficient of variation in percent; none at all counts as no scatter."""
    if not values:
        return 0.0
    return 100 * math.sqrt(_squares(values) * len(values)) / sum(values)
