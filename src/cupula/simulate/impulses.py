"""A made-up head impulse test of a left-sided loss. Every figure in it is invented."""

import numpy as np

from cupula.records import Floats

TIME_MS = np.arange(0, 700, 4.0)
IMPULSES_A_SIDE = 12
GAINS = {"left": 0.45, "right": 0.94}
EYE_DELAY_MS = 6


def trace_table(seed: int = 0) -> str:
    """The text of a trace table. One impulse is too slow, and a blink spoils another."""
    random = np.random.default_rng(seed)
    lines = ["recording,impulse,side,time_ms,head_velocity,eye_velocity,simulated"]
    for number, side in enumerate(list(GAINS) * IMPULSES_A_SIDE, 1):
        speed = 85 if number == 4 else random.uniform(140, 260)
        head, eye = _impulse(speed, GAINS[side] + random.normal(0, 0.03), random)
        if number == 9:
            eye += _pulse(170, 40, 300) - _pulse(215, 40, 300)
        lines += (
            f"SIM00001,{number},{side},{time:g},{h:z.1f},{e:z.1f},yes"
            for time, h, e in zip(TIME_MS, head, eye, strict=True)
        )
    return "\n".join(lines) + "\n"


def _impulse(speed: float, gain: float, random: np.random.Generator) -> tuple[Floats, Floats]:
    head = _pulse(190, 190, speed) - _pulse(330, 200, 0.25 * speed)
    eye = gain * np.interp(TIME_MS - EYE_DELAY_MS, TIME_MS, head)
    if gain < 0.8:
        if random.random() < 0.6:
            eye += _pulse(random.normal(240, 10), 44, random.uniform(140, 230))
        eye += _pulse(random.normal(390, 35), 48, random.uniform(150, 260))
    return head + random.normal(0, 1, len(head)), eye + random.normal(0, 3, len(eye))


def _pulse(peak_ms: float, duration_ms: float, speed: float) -> Floats:
    phase = np.clip((TIME_MS - peak_ms) / duration_ms, -0.5, 0.5)
    return np.asarray(speed * np.cos(np.pi * phase) ** 2)
