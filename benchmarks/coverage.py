"""How often `fit trajectory`'s 95% intervals hold the truth: `python -m benchmarks.coverage [N]`.

The cohorts are simulated, with confounding and with dropout that depends on earlier gains. The
truth is that of a very large cohort in which nobody drops out.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd

from cupula.cohort.read import read_cohort
from cupula.forms.questions import Sheet
from cupula.models.trajectory import Goal
from cupula.simulate.visits import STEROID_EFFECT, recovered_share, visits_cohort
from cupula.studies.trajectory.arms import read_arms
from cupula.studies.trajectory.course import chance_at, mean_at
from cupula.studies.trajectory.fit import TrajectoryRecipe
from cupula.studies.trajectory.schedule import read_schedule
from cupula.studies.trajectory.treatment import effect
from cupula.studies.trajectory.visits import include

DAY, NEAR = 70, 2
EFFECTS = {"usual": STEROID_EFFECT, "no effect": 0}


@cache
def population(scenario):
    """Those of 200,000 patients who were seen within two days of the day reported."""
    table = pd.DataFrame(visits_cohort(200_000, 10**6, EFFECTS[scenario], dropout=False))
    table["first"] = table.gain.to_numpy()[::4].repeat(4)
    return table[abs(table.day - DAY) <= NEAR]


def covered(scenario, patients, seed):
    """The study's own steps, without its cross-validation and report."""
    cohort = read_cohort(pd.DataFrame(visits_cohort(patients, seed, EFFECTS[scenario])), id="id")
    arms = read_arms(cohort, "steroids", None, None)
    included = include(cohort, "day", "gain", [cohort.named("age")], arms)
    visits, schedule = included.visits, read_schedule(included, DAY, True)
    recipe = TrajectoryRecipe(schedule, Goal(0.7, "above", 0.01), arms, (0, None), 2)
    model = recipe.fit(visits, recipe.shape(visits))
    treatment, truth = effect(model, visits, recipe, DAY, False), population(scenario)
    true_effect = EFFECTS[scenario] * recovered_share(DAY)
    pairs = {
        "difference": (treatment.difference, true_effect),
        "unadjusted": (treatment.unadjusted, true_effect),
        "mean": (mean_at(model, visits.baseline, DAY), truth.gain.mean()),
        "chance": (chance_at(model, visits.baseline, DAY), (truth.gain >= 0.7).mean()),
    }
    codes = np.column_stack([truth["first"], truth.age, truth.steroids == "yes"])
    _, low, high = model.forecast(Sheet(visits.baseline.questions, codes), truth.day.to_numpy())
    found = {name: each.low <= true <= each.high for name, (each, true) in pairs.items()}
    return found | {"one patient": truth.gain.between(low, high).mean()}


if __name__ == "__main__":
    cohorts = int(sys.argv[1]) if sys.argv[1:] else 1_000
    for scenario, patients in (("usual", 50), ("usual", 200), ("no effect", 200)):
        found = pd.DataFrame([covered(scenario, patients, seed) for seed in range(cohorts)]).mean()
        shares = ", ".join(f"{name} {share:.1%}" for name, share in found.items())
        print(f"{scenario}, {patients:,} patients: {shares}", flush=True)
