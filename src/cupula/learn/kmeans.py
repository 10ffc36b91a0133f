"""k-means with three clusters in one dimension, solved exactly."""

import math

import numpy as np

from cupula.compiled import kernel
from cupula.records import Floats


@kernel
def three_means(values: Floats, below: Floats, fewest: int) -> Floats:
    """The best centres with `fewest` or more patients each, or NaN if there are none.

    `values` rise, and `below[i]` patients have a value under `values[i]`; its last entry is
    everyone. Clusters are runs of values, and the best second cut never falls as the first rises,
    so each first cut need only search between the answers for its neighbours.
    """
    count = len(values)
    sums = np.zeros(count + 1)
    for i in range(count):
        sums[i + 1] = sums[i] + (below[i + 1] - below[i]) * (values[i] - values[0])
    last = count
    while last > 0 and below[count] - below[last] < fewest:
        last -= 1

    centres, best = np.empty(3), -math.inf
    centres[0] = centres[1] = centres[2] = math.nan
    second = np.zeros(count + 1, np.intp)
    stride = 1
    while 2 * stride < count:
        stride *= 2
    while stride:
        for i in range(stride, count, 2 * stride):
            second[i], explained = last, -math.inf
            stop = second[i + stride] if i + stride < count else last
            for j in range(second[i - stride], stop + 1):
                if below[j] - below[i] >= fewest:
                    middle, top = sums[j] - sums[i], sums[count] - sums[j]
                    both = middle * middle / (below[j] - below[i])
                    both += top * top / (below[count] - below[j])
                    if both > explained:
                        second[i], explained = j, both
            explained += sums[i] * sums[i] / below[i]
            if below[i] >= fewest and explained > best:
                best, cuts = explained, (0, i, second[i], count)
                for k in range(3):
                    start, end = cuts[k], cuts[k + 1]
                    centres[k] = values[0] + (sums[end] - sums[start]) / (below[end] - below[start])
        stride //= 2
    return centres
