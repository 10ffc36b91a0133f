"""The values at which a curve is tabulated and drawn."""

import math
from collections.abc import Sequence

import numpy as np

from cupula.records import Floats

CURVE_POINTS = 100


def round_values(low: float, high: float, most: int, cover: bool = False) -> Floats:
    """Up to about `most` evenly spaced round values, within the range or (`cover`) around it."""
    power = math.floor(math.log10((high - low) / most))
    step = next(
        x * 10.0**power for x in (1, 2, 5, 10) if (high - low) / (x * 10.0**power) < most + 1
    )
    steps = np.arange(math.floor(low / step), math.ceil(high / step) + 1, dtype=float)
    values = np.asarray(steps * step).round(-power)
    return values if cover else values[(values >= low) & (values <= high)]


def curve_grid(bounds: tuple[float, float], edges: Sequence[float]) -> Floats:
    """Round values, and one on each side of every edge, where the curve may jump."""
    beyond = [math.nextafter(edge, math.inf) for edge in edges]
    return np.unique([*round_values(*bounds, CURVE_POINTS), *bounds, *edges, *beyond])
