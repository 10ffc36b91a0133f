"""The search for the two thresholds whose three probit curves fit best.

The likelihood is a sum over bands, and thresholds between the same two values are one candidate.
Most of the remaining bands are never fitted: running sums at one fitted curve put a ceiling on the
likelihood of every other extent of that band. The search fits the pair with the highest ceiling
until that pair is one that it has already fitted.
"""

import math

import numpy as np

from cupula.compiled import kernel
from cupula.learn.probit import UNSIGNED, fit_probit, likelihood_terms
from cupula.records import Floats, Ints, Mask

GRID = 100
# A fit gains about what Newton's step promises, and twice that where a band is separated. This
# is not proven, and fails without the prior. Tests compare the search with fitting every pair.
ALLOWANCE = 3.0
UNKNOWN = 1e300  # above any ceiling, yet finite, so that adding a forbidden band's -inf gives -inf


@kernel
def candidate_cuts(
    values: Floats, start: float, window: float, per_unit: float
) -> tuple[Ints, Floats]:
    """Each distinct cut of the grid, as how many values lie at or under it, and its threshold.

    Thresholds are whole numbers of 1 / `per_unit`, so that the printed one is the one in use.
    """
    cuts, thresholds, grid = np.empty(GRID, np.intp), np.empty(GRID), np.empty(GRID)
    found = cut = first = 0
    for i in range(GRID):
        grid[i] = np.rint((start + window * (2 * i / (GRID - 1) - 1)) * per_unit) / per_unit
        while cut < len(values) and values[cut] <= grid[i]:
            cut += 1
        if found == 0 or cut != cuts[found - 1]:
            found, first = found + 1, i
        cuts[found - 1], thresholds[found - 1] = cut, grid[(first + i) // 2]
    return cuts[:found], thresholds[:found]


@kernel
def best_cuts(
    designs: Floats,
    counts: Ints,
    below: Floats,
    cuts: tuple[Ints, Ints],
    fewest: int,
    precision: float,
    curves: Floats,
) -> tuple[int, int, float]:
    """The best pair's places in `cuts` and its penalised log-likelihood, -inf if none is allowed.

    `designs` holds each band's two columns at every value. `curves` receives each band's fit.
    """
    edges = (np.zeros(1, np.intp), cuts[0], cuts[1], np.zeros(1, np.intp))
    edges[3][0] = len(counts)
    # By band, then by where it starts and where it ends among the edges on either side of it.
    size = max(len(cuts[0]), len(cuts[1]))
    ceilings, fits = np.empty((3, size, size)), np.empty((3, size, size, 2))
    fitted = np.zeros((3, size, size), np.bool_)
    for band in range(3):
        for i, start in enumerate(edges[band]):
            for j, end in enumerate(edges[band + 1]):
                ceilings[band, i, j] = UNKNOWN if below[end] - below[start] >= fewest else -math.inf

    while True:
        best, first, second = -math.inf, 0, 0
        for i in range(len(cuts[0])):
            for j in range(len(cuts[1])):
                total = ceilings[0, 0, i] + ceilings[1, i, j] + ceilings[2, j, 0]
                if total > best:
                    best, first, second = total, i, j
        if best == -math.inf:
            return first, second, best
        places, settled = (0, first, second, 0), True
        for band in range(3):
            i, j, curve = places[band], places[band + 1], curves[band]
            if fitted[band, i, j]:
                curve[0], curve[1] = fits[band, i, j, 0], fits[band, i, j, 1]
                continue
            starts, ends, design = edges[band], edges[band + 1], designs[band]
            rows = slice(starts[i], ends[j])
            ceilings[band, i, j] = fit_probit(
                design[rows], counts[rows], precision, UNSIGNED, curve
            )
            fits[band, i, j, 0], fits[band, i, j, 1] = curve[0], curve[1]
            fitted[band, i, j], settled = True, False
            _lower(ceilings[band], fitted[band], starts, ends, design, counts, precision, curve)
        if settled:
            return first, second, best


@kernel
def _lower(
    ceilings: Floats,
    fitted: Mask,
    starts: Ints,
    ends: Ints,
    design: Floats,
    counts: Ints,
    precision: float,
    curve: Floats,
) -> None:
    """Lower the ceiling of each extent of a band, from its likelihood's expansion at `curve`."""
    sums = np.zeros((6, len(counts) + 1))
    for row in range(starts[0], ends[-1]):
        x = design[row, 1]
        score = curve[0] + curve[1] * x
        value, slope, bend = likelihood_terms(score, counts[row, 0], counts[row, 1])
        for k, term in enumerate((value, slope, slope * x, bend, bend * x, bend * x * x)):
            sums[k, row + 1] = sums[k, row] + term
    penalty = precision * (curve[0] * curve[0] + curve[1] * curve[1]) / 2
    for i, start in enumerate(starts):
        for j, end in enumerate(ends):
            value = sums[0, end] - sums[0, start] - penalty
            g0 = sums[1, end] - sums[1, start] - precision * curve[0]
            g1 = sums[2, end] - sums[2, start] - precision * curve[1]
            h00 = sums[3, end] - sums[3, start] + precision
            h01 = sums[4, end] - sums[4, start]
            h11 = sums[5, end] - sums[5, start] + precision
            promised = (g0 * g0 * h11 - 2 * g0 * g1 * h01 + g1 * g1 * h00) / (h00 * h11 - h01 * h01)
            ceiling = value + ALLOWANCE * promised / 2
            if promised >= 0 and ceiling < ceilings[i, j] and not fitted[i, j]:
                ceilings[i, j] = ceiling
