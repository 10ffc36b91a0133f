"""A Cox model's bootstrap beside rms::validate, and whole studies of 10,000 patients."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import risk
from benchmarks.harness import CUPULA, Row, output, peak_megabytes, timed
from cupula.cohort.read import read_cohort
from cupula.evaluate.dataset import FollowUp
from cupula.evaluate.plans import Bootstrap, root_seed
from cupula.learn.risk.fit import Design, Recipe
from cupula.studies.risk.bootstrap import bootstrap
from cupula.studies.sample import draw_sample

PATIENTS, MANY, RESAMPLES, HORIZON = 1_546, 10_000, 1_000, 1_825


def cohort(patients):
    """The risk benchmark's simulated patients, followed for up to ten years, in whole days."""
    table, random = risk.cohort(patients), np.random.default_rng(1)
    scores = 0.03 * (table.age - 60) + 0.3 * np.log(table.hours) + 0.4 * (table.diabetes == "yes")
    times, last_seen = (
        random.exponential(4_000 / np.exp(scores)),
        random.uniform(1, 3_650, patients),
    )
    stroke = np.where(times < last_seen, "yes", "no")
    return table.assign(stroke=stroke, days=np.ceil(np.minimum(times, last_seen)))


def run(folder):
    (table := cohort(PATIENTS)).to_csv(path := folder / "small.csv", index=False)
    dataset = draw_sample(read_cohort(table.drop(columns="days")), "stroke").dataset
    follow_up = FollowUp(table.days.to_numpy(), (table.stroke == "yes").to_numpy(int), HORIZON)
    design = Design(replace(dataset, follow_up=follow_up), Recipe(knots=3, penalty=0))
    fit, plan = design.fit(), Bootstrap(dataset.patients, root_seed(0), RESAMPLES)
    with threadpool_limits(1):
        ours, found = timed(lambda: bootstrap(design, fit, dataset.patients, plan))

    formula = f"Surv(days, stroke == 'yes') ~ {risk.formula(design)}"
    job = {"table": str(path), "formula": formula, "resamples": RESAMPLES}
    (folder / "job.json").write_text(json.dumps(job))
    answer = json.loads(output("Rscript", Path(__file__).with_suffix(".R"), folder / "job.json"))
    fits = np.ptp(fit.scores - answer["scores"])
    corrected = abs(found.optimism["c_index"].corrected - answer["corrected"])
    if fits > 1e-4 or corrected > 0.002:  # each drew its own resamples
        raise AssertionError(f"The fits differ by {fits}, and the C-indexes by {corrected}")
    agreement = f"log hazards within {fits:.0e}, corrected C within {corrected:.0e}"
    work = f"One Cox model, 1,000 resamples, {PATIENTS:,} patients"
    yield Row(work, risk.PEER, ours, answer["seconds"], 10, agreement)

    cohort(MANY).to_csv(path := folder / "large.csv", index=False)
    options = (path, "--outcome", "stroke", "--time", "days", "--out")
    commands = {
        "fit risk": ("fit", "risk", *options, folder / "fit", "--horizon", HORIZON),
        "validate": ("validate", folder / "fit/model.json", *options, folder / "validation"),
    }
    for name, command in commands.items():
        seconds, megabytes = timed(lambda command=command: peak_megabytes(CUPULA, *command), 1)
        work = f"`{name} --time`, whole command, {MANY:,} patients"
        yield Row(work, "the limit", seconds, 30, 1)
        yield Row(f"{work}: memory", "the limit", megabytes, 1_024, 1, unit="MB")
