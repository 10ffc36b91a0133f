"""Whether a table holds mostly the patients that a model was fitted to.

A model holds no patients, only its cohort's size, outcomes and means. Two separate samples differ
in these by chance, so a match that is far closer than that shows that they overlap.
"""

import math
from collections.abc import Mapping

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.forms.questions import Sheet
from cupula.models.model import Provenance
from cupula.records import Floats

LEAST_ODDS = 20
MOSTLY_SHARED = 0.15
"""The share of the differences' variance that remains if a quarter of the patients differ."""


def overlaps(
    provenance: Provenance, dataset: Dataset, described: Sheet, means: Mapping[str, float]
) -> bool:
    then, now = sum(provenance.class_counts.values()), int(dataset.patients_by_class.sum())
    if not then:
        return False
    shares = dataset.patients_by_class / now
    commonest = int(shares.argmax())
    share = provenance.class_counts.get(dataset.classes[commonest], 0) / then
    gaps = [(share - shares[commonest], math.sqrt(shares[commonest] * (1 - shares[commonest])))]
    theirs = {name.casefold(): mean for name, mean in provenance.means.items()}
    for name, mean in means.items():
        if name.casefold() in theirs:
            codes = described[name]
            spread = np.nanstd(codes) / math.sqrt(np.isfinite(codes).mean())
            gaps.append((theirs[name.casefold()] - mean, spread))
    in_sds = np.array([gap / spread for gap, spread in gaps if spread])
    errors = in_sds / math.sqrt(1 / then + 1 / now)
    # If one table holds the other, only the patients who were added or dropped make them differ.
    nested = (abs(then - now) + 0.25) / (then + now)
    likelihoods = [_log_likelihood(errors, each) for each in (nested, max(nested, MOSTLY_SHARED))]
    return max(likelihoods) - _log_likelihood(errors, 1) > math.log(LEAST_ODDS * len(errors) or 1)


def _log_likelihood(errors: Floats, variance: float) -> float:
    """Student's t on four degrees of freedom, since one outlier can move a mean a long way."""
    return float((-2.5 * np.log1p(errors**2 / variance / 4) - math.log(variance) / 2).sum())
