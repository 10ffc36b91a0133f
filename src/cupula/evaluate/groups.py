"""Dividing patients into groups, none so small that describing it would describe a person."""

import math
from collections.abc import Sequence

import numpy as np

from cupula.records import Floats, Ints

FEWEST = 5
"""No shared figure or text may describe fewer patients than this."""


def count_patients(patients: Ints) -> int:
    return int(np.count_nonzero(np.bincount(patients)))


def first_rows(groups: Ints, patients: Ints) -> Ints:
    """Each patient's first row in each group that they are in."""
    pairs = patients * (groups.max(initial=0) + 1) + groups
    return np.sort(np.unique(pairs, return_index=True)[1])


def patients_in(groups: Ints, patients: Ints, count: int = 0) -> Ints:
    """How many different patients each group holds."""
    return np.bincount(groups[first_rows(groups, patients)], minlength=count)


def without_small_groups(
    names: Sequence[str], groups: Ints, patients: Ints
) -> tuple[tuple[str, ...], Ints]:
    """Small groups are joined, and not left out, since the whole less the rest would give them."""
    sizes = patients_in(groups, patients, len(names))
    small = (sizes[groups] < FEWEST).nonzero()[0]
    if not len(small):
        return tuple(names), groups
    groups, renamed, large = groups.copy(), list(names), np.flatnonzero(sizes >= FEWEST)
    if len(large) and count_patients(patients[small]) < FEWEST:
        host = large[sizes[large].argmin()]
        renamed[host] = f"{names[host]}, with smaller groups"
    else:
        host = groups[small[0]]
        renamed[host] = "smaller groups together"
    groups[small] = host
    return tuple(renamed), groups


def neighbours(values: Floats, count: int) -> Ints:
    """About `count` even groups of neighbouring values. Ties stay together."""
    ordered, below = np.sort(values), 0
    tops: list[float] = []
    for top in np.quantile(values, np.arange(1, count) / count):
        reached = int(np.searchsorted(ordered, top, side="right"))
        if min(reached - below, len(values) - reached) >= FEWEST:
            tops, below = [*tops, top], reached
    return np.searchsorted(tops, values)


def coarse(figure: float, spread: float, patients: int) -> float:
    """A mean or SD for a model's file, rounded by more than one patient could move it.

    Otherwise its difference from the mean in a table would give that patient's value. `spread` is
    the SD of a number, or 1 for a share, whose count is then known only to within five.
    """
    least = FEWEST * spread / max(patients, 5 * FEWEST)
    power = math.floor(math.log10(least))
    step = next(x * 10.0**power for x in (1, 2, 5, 10) if x * 10.0**power >= least)
    return float(round(round(figure / step) * step, -power))
