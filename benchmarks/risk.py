"""A risk model's bootstrap and its whole command, beside rms::validate, and how they grow.

rms is given one fixed model with 17 terms. Cupula's whole command also chooses the shapes, tunes
in every resample, cross-validates, makes a points score and writes the report.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.harness import CUPULA, Row, output, peak_megabytes, timed
from cupula.cohort.read import read_cohort
from cupula.evaluate.plans import Bootstrap, Split, root_seed
from cupula.learn.risk.fit import Design, Recipe
from cupula.studies.risk.bootstrap import bootstrap
from cupula.studies.sample import draw_sample

PATIENTS, RESAMPLES = 1_542, 1_000
PEER = "rms::validate"


def cohort(patients):
    """Simulated: five measurements, two of them skewed, and two yes/no questions."""
    random = np.random.default_rng(0)
    hidden = random.normal(size=(patients, 7)) + 0.5 * random.normal(size=(patients, 1))
    scores = hidden @ [0.5, 0.3, -0.4, 0.4, -0.3, 0.2, 0] + 0.15 * hidden[:, 0] ** 2 - 1.2
    return pd.DataFrame(
        {
            "age": (60 + 11 * hidden[:, 0]).round(),
            "pressure": (140 + 18 * hidden[:, 1]).round(),
            "pulse": (78 + 10 * hidden[:, 2]).round(),
            "hours": np.exp(2 + 0.8 * hidden[:, 3]).round(1),
            "marker": np.exp(4 + 0.7 * hidden[:, 4]).round(),
            "diabetes": np.where(hidden[:, 5] > 0.8, "yes", "no"),
            "headache": np.where(hidden[:, 6] > 0.3, "yes", "no"),
            "stroke": np.where(random.random(patients) < expit(scores), "yes", "no"),
        }
    )


def command(folder, patients):
    cohort(patients).to_csv(table := folder / f"{patients}.csv", index=False)
    options = ("--outcome", "stroke", "--resamples", RESAMPLES, "--out", folder / "study")
    return CUPULA, "fit", "risk", table, *options


def run(folder):
    small = command(folder, PATIENTS)
    dataset = draw_sample(read_cohort(small[3]), "stroke").dataset
    design = Design(dataset, Recipe(knots=4, penalty=0))
    fit, plan = design.fit(), Bootstrap(dataset.patients, root_seed(0), RESAMPLES)
    with threadpool_limits(1):
        ours, _ = timed(lambda: bootstrap(design, fit, dataset.patients, plan))
    whole, _ = timed(lambda: output(*small))
    peer, agreement = in_r(folder, small[3], design, fit, dataset.patients)
    size = f"{PATIENTS:,} patients"
    yield Row(f"One risk model, 1,000 resamples, {size}", PEER, ours, peer, 30, agreement)
    yield Row(f"`fit risk`, whole command, {size}", PEER, whole, peer, 3)

    for times in (10, 100):
        large, smaller = command(folder, times * PATIENTS), whole
        whole, megabytes = timed(lambda large=large: peak_megabytes(*large), 1)
        work = f"`fit risk`, whole command, {times * PATIENTS:,} patients"
        yield Row(work, "Cupula on a tenth of them", whole, smaller, 1 / 10)
        yield Row(f"{work}: memory", "the limit", megabytes, 1_024, 1, unit="MB")


def formula(design):
    """The right-hand side of the same model in rms."""
    return " + ".join(
        f"rcs({term.question}, c{term.knots})" if term.width > 1 else term.question
        for term in design.terms
    )


def in_r(folder, table, design, fit, patients):
    """rms's time, and how far its fit and its optimism are from ours on the same resamples."""
    job = {"table": str(table), "formula": f"stroke ~ {formula(design)}", "resamples": RESAMPLES}
    (folder / "job.json").write_text(json.dumps(job))
    answer = json.loads(output("Rscript", Path(__file__).with_suffix(".R"), folder / "job.json"))
    plan = [Split(np.array(rows), patients, root_seed(0)) for rows in answer["rows"]]
    optimism = [each.optimism for each in bootstrap(design, fit, patients, plan).optimism.values()]
    fits, optimisms = (
        np.abs(np.subtract(*pair)).max()
        for pair in ((fit.scores, answer["scores"]), (optimism, answer["optimism"]))
    )
    if max(fits, optimisms) > 1e-4:
        raise AssertionError(f"The fits differ by {fits}, and the optimisms by {optimisms}")
    return answer["seconds"], f"log odds within {fits:.0e}, optimism within {optimisms:.0e}"
