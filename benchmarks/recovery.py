"""The threshold search in 1,000 bootstrap resamples, beside R's glm.fit.

R is handed the resamples and the k-means, and only searches. Cupula's time also covers those, the
monotone model and the optimism; the whole command adds cross-validation, a second bootstrap and
the report.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import CUPULA, Row, output, timed
from cupula.evaluate.plans import Bootstrap, root_seed
from cupula.learn.bands import FEWEST_IN_BAND, BandLearner
from cupula.learn.kmeans import three_means
from cupula.simulate.recovery import recovery_cohort
from cupula.studies.recovery.bootstrap import bootstrap

RESAMPLES = 1_000
# Patients, decimals of a gain, resamples that R runs, then the targets: compute, whole command.
CASES = (
    (48, 2, 200, 100, 3),
    (480, 2, 20, 50, 20),
    (480, 8, 3, None, None),
    (4_800, 2, 3, None, None),
    (4_800, 8, 1, None, None),
)


def run(folder):
    for case in CASES:
        yield from compare(folder, *case)


def compare(folder, patients, decimals, run_in_r, compute_target, command_target):
    table = pd.DataFrame(recovery_cohort(patients, decimals=decimals))
    table.to_csv(folder / "cohort.csv", index=False)
    recovered = (table.gain_10_weeks >= 0.7).to_numpy(int)
    learner = BandLearner(table.gain.to_numpy(copy=True), recovered, 0.1)
    everyone, seed = np.arange(patients), root_seed(0)

    ours, _ = timed(lambda: bootstrap(learner, everyone, seed, RESAMPLES))
    options = ("--gain", "gain", "--follow-up", "gain_10_weeks", "--out", folder / "study")
    command, _ = timed(
        lambda: output(CUPULA, "fit", "recovery", folder / "cohort.csv", *options), 2
    )
    peer, gap = in_r(folder, learner, Bootstrap(everyone, seed, run_in_r))

    size = f"{patients:,} patients{', unrounded gains' * (decimals > 2)}"
    name = f"R glm.fit, {run_in_r} of 1,000 run"
    agreement = f"log-likelihoods within {gap:.0e}"
    yield Row(
        f"Threshold search, 1,000 resamples, {size}", name, ours, peer, compute_target, agreement
    )
    yield Row(f"`fit recovery`, whole command, {size}", name, command, peer, command_target)


def in_r(folder, learner, plan):
    """R's time for all the resamples, and the largest gap between its answers and ours."""
    fits = [learner.fit(learner.counts(split.train)) for split in plan]
    job = {
        "gain": learner.measurements.tolist(),
        "recovered": learner.labels.tolist(),
        "rows": [(split.train + 1).tolist() for split in plan],
        "centres": [centres(learner.measurements[split.train]) for split in plan],
    }
    (folder / "job.json").write_text(json.dumps(job))
    answer = json.loads(output("Rscript", Path(__file__).with_suffix(".R"), folder / "job.json"))
    gaps = np.array([fit.improvement for fit in fits]) - answer["improvements"]
    if np.abs(gaps).max() > 1e-5:
        raise AssertionError(f"The searches disagree: {gaps[np.abs(gaps) > 1e-5]}")
    return answer["seconds"][0] * RESAMPLES / len(plan), np.abs(gaps).max()


def centres(gains):
    values, counts = np.unique(gains, return_counts=True)
    return three_means(values, np.append(0.0, counts.cumsum()), FEWEST_IN_BAND).tolist()
