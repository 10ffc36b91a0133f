"""The two bootstraps. Each resample repeats the k-means and the whole threshold search."""

from dataclasses import dataclass

import numpy as np

from cupula.compiled import kernel
from cupula.errors import FitError
from cupula.evaluate.binary import chance_interval
from cupula.evaluate.discrimination import concordance
from cupula.evaluate.plans import Bootstrap, Seed, Split, stream
from cupula.evaluate.resample import resample
from cupula.learn.bands import A, BandLearner, Candidates
from cupula.progress import Progress, silent
from cupula.records import Estimate, Floats, Ints

TAILS = (0.025, 0.975)


@dataclass(frozen=True)
class RecoveryBootstrap:
    fits: list[Candidates]
    optimism: Floats
    """For each candidate: the mean AUC and Brier score in a resample, minus those in the cohort."""
    apparent: Floats
    """For each resample and candidate: the AUC and Brier score in that resample."""
    failed: int

    @property
    def thresholds(self) -> Floats:
        """A row per resample that had three bands."""
        return np.array([fit.thresholds for fit in self.fits if fit.banded]).reshape(-1, 2)

    def chances(self, fitted: Candidates, at: Floats, cohort: Floats) -> list[list[Estimate]]:
        """By candidate, the chance at each value, with its percentile interval."""
        lows, highs = np.quantile([fit.chances(at) for fit in self.fits], TAILS, axis=0)
        in_band = np.bincount(np.searchsorted(fitted.thresholds, cohort), minlength=3)
        sizes = np.tile(in_band[np.searchsorted(fitted.thresholds, at)], (3, 1))
        sizes[A] = len(cohort)
        return [
            [chance_interval(*point) for point in points]
            for points in np.stack([fitted.chances(at), sizes, lows, highs], axis=-1).tolist()
        ]


def bootstrap(
    learner: BandLearner, patients: Ints, seed: Seed, resamples: int, progress: Progress = silent
) -> RecoveryBootstrap:
    everyone = learner.counts()

    def refit(split: Split) -> tuple[Candidates, Floats]:
        fitted = learner.fit(counts := learner.counts(split.train))
        return fitted, scores_in(learner, fitted, counts, everyone)

    plan, stage = Bootstrap(patients, seed, resamples), "Repeating the search in each resample"
    resampled = resample(plan, refit, lambda found, _: found, progress, stage)
    if not resampled.values:
        raise FitError("No resample could be fitted. Ask for more of them with --resamples.")
    fits, scores = zip(*resampled.values, strict=True)
    own, on_cohort = np.swapaxes(scores, 0, 1)
    return RecoveryBootstrap(list(fits), (own - on_cohort).mean(axis=0), own, resampled.failed)


def scores_in(learner: BandLearner, fitted: Candidates, *samples: Ints) -> Floats:
    """By sample and candidate: the AUC and the Brier score. A sample is given as its counts."""
    chances = fitted.chances(learner.values)
    order = chances.argsort(kind="stable")
    return np.array([_scores(chances, order, counts) for counts in samples])


def p_value_of_bands(
    learner: BandLearner, fitted: Candidates, seed: Seed, resamples: int, progress: Progress
) -> tuple[float, int]:
    """The parametric bootstrap's p value of B against A, and the number of failed draws."""
    chances = fitted.chances(learner.measurements)[A]

    def fit(number: int) -> Candidates:
        drawn = np.random.default_rng(stream(seed, number)).random(len(chances)) < chances
        return learner.fit(learner.counts_if(drawn))

    null = resample(
        range(resamples), fit, lambda f, _: f.improvement, progress, "Testing the bands"
    )
    as_large = sum(improvement >= fitted.improvement for improvement in null.values)
    return (1 + as_large) / (1 + len(null.values)), null.failed


@kernel
def _scores(chances: Floats, order: Ints, counts: Ints) -> Floats:
    scores = np.empty((len(chances), 2))
    for candidate in range(len(chances)):
        right, pairs = concordance(chances[candidate], order[candidate], counts)
        errors = patients = 0.0
        for row, chance in enumerate(chances[candidate]):
            without, with_event = counts[row, 0], counts[row, 1]
            errors += without * chance * chance + with_event * (1 - chance) * (1 - chance)
            patients += without + with_event
        scores[candidate, 0], scores[candidate, 1] = right / pairs, errors / patients
    return scores
