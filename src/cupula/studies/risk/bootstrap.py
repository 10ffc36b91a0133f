"""The bootstrap: a fit's optimism, and the stability of each patient's predicted chance."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cupula.evaluate.groups import FEWEST, neighbours
from cupula.evaluate.plans import Split
from cupula.evaluate.resample import resample
from cupula.learn.risk.fit import Design, Fit
from cupula.progress import Progress, silent
from cupula.records import Floats, Ints
from cupula.studies.risk.results import Optimism, RiskBand, Stability

TRACKED_PATIENTS, TRACKED_RESAMPLES, MOST_BANDS = 1_000, 1_000, 20


@dataclass(frozen=True)
class RiskBootstrap:
    optimism: dict[str, Optimism]
    stability: Stability | None
    chosen: dict[str, float]
    failed: int


def bootstrap(
    design: Design, fit: Fit, patients: Ints, plan: Sequence[Split], progress: Progress = silent
) -> RiskBootstrap:
    """Each resample repeats selection, imputation and tuning. Only the terms' shapes are fixed."""
    likelihood, once = design.likelihood, np.ones(len(patients))
    first = np.unique(patients, return_index=True)[1]
    tracked = first[fit.scores[first].argsort()][:: math.ceil(len(first) / TRACKED_PATIENTS)]

    def refit(split: Split) -> tuple[Fit, Floats]:
        counts = np.bincount(split.train, minlength=len(once)).astype(float)
        return design.fit(counts, near=fit), counts

    def measure(fitted: tuple[Fit, Floats], split: Split) -> tuple[Floats, Ints, Floats | None]:
        own, counts = fitted
        inside, outside = likelihood.figures(own.scores, counts)
        kept = own.scores[tracked] if split.repeat < TRACKED_RESAMPLES else None
        return inside - outside, own.columns, kept

    resampled = resample(plan, refit, measure, progress, "Bootstrapping")
    if not resampled.values:
        return RiskBootstrap({}, None, {}, resampled.failed)
    gaps, columns, scores = zip(*resampled.values, strict=True)
    apparent, optimism = likelihood.figures(fit.scores, once)[0].tolist(), {}
    for name, figure, own in zip(likelihood.figure_names, apparent, np.array(gaps).T, strict=True):
        if np.isfinite(own).any() and np.isfinite(figure):
            gap = float(np.nanmean(own))
            optimism[name] = Optimism(figure, gap, figure - gap)
    uses = Counter(np.concatenate(columns).tolist())
    chosen = {
        design.terms[at].question: uses[c] / len(gaps) for c, at in enumerate(design.owners) if c
    }
    others = likelihood.chances(np.array([each for each in scores if each is not None]))
    stability = _stability(likelihood.chances(fit.scores[tracked]), others)
    return RiskBootstrap(optimism, stability, chosen, resampled.failed)


def _stability(chances: Floats, others: Floats) -> Stability:
    """`others` has a row for each resample."""
    band_of = neighbours(chances, min(MOST_BANDS, len(chances) // (2 * FEWEST)))
    bands = []
    for inside in (band_of == band for band in np.unique(band_of)):
        limits = np.quantile(others[:, inside], [0.025, 0.975], axis=0).mean(axis=1)
        bands.append(RiskBand(float(chances[inside].mean()), *limits.tolist()))
    return Stability(float(abs(others - chances).mean()), tuple(bands))
