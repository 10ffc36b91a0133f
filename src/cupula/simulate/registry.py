"""A made-up registry with the size and noise of Strobl et al.: 98 questions, seven diagnoses.

The shares of diagnoses and their ages follow that paper's Table 2. Every other rate is invented.
"""

from typing import Any

import numpy as np

# Patients, mean age and its SD.
DIAGNOSES = {
    "functional_dizziness": (346, 47.2, 14.5),
    "vestibular_migraine": (215, 44.5, 14.0),
    "menieres": (142, 53.4, 13.3),
    "bppv": (134, 57.0, 12.1),
    "unilateral_vestibulopathy": (114, 57.0, 15.0),
    "bilateral_vestibulopathy": (66, 65.0, 17.0),
    "vestibular_paroxysmia": (49, 51.6, 14.2),
}
# The chance of a yes, for each diagnosis above in turn.
SYMPTOMS = {
    "rotational": (0.35, 0.60, 0.80, 0.75, 0.55, 0.30, 0.55),
    "vomiting": (0.10, 0.35, 0.65, 0.25, 0.55, 0.15, 0.10),
    "hearing_problems": (0.15, 0.20, 0.70, 0.20, 0.25, 0.35, 0.20),
    "turning_in_bed": (0.20, 0.30, 0.25, 0.80, 0.30, 0.15, 0.25),
    "walking_in_dark": (0.35, 0.30, 0.35, 0.30, 0.50, 0.85, 0.25),
    "exertion_trigger": (0.35, 0.30, 0.25, 0.30, 0.55, 0.45, 0.25),
    "with_migraine": (0.25, 0.55, 0.20, 0.15, 0.15, 0.10, 0.15),
    "visual_motion_worse": (0.60, 0.45, 0.30, 0.25, 0.35, 0.35, 0.20),
}
TYPICAL_MINUTES = (60, 90, 120, 1, 300, 30, 0.5)
QUESTIONS = 98


def registry_cohort(patients: int = 1066, seed: int = 0) -> dict[str, list[Any]]:
    random = np.random.default_rng(seed)
    counts, mean_age, sd_age = np.array(list(DIAGNOSES.values())).T
    position = (random.permutation(patients) + 0.5) / patients
    diagnosis = np.searchsorted(counts.cumsum() / counts.sum(), position)

    def yes_no(chance: Any) -> np.ndarray:
        return np.where(random.random(patients) < chance, "yes", "no")

    minutes = np.array(TYPICAL_MINUTES)[diagnosis] * random.lognormal(0, 2.2, patients)
    columns = {
        "age": random.normal(mean_age[diagnosis], sd_age[diagnosis]).clip(18, 95).astype(int),
        "sex": random.choice(["female", "male"], patients, p=[0.56, 0.44]),
        "attack_minutes": np.array([0.5, 1, 10, 60, 240, 1440])[
            np.digitize(minutes, [0.7, 2, 20, 120, 720])
        ],
        **{name: yes_no(np.array(chances)[diagnosis]) for name, chances in SYMPTOMS.items()},
    }
    for item in range(1, QUESTIONS - len(columns) + 1):
        chance = (random.uniform(0.1, 0.5) + random.normal(0, 0.03, len(counts)))[diagnosis]
        scored = item % 4 == 0
        columns[f"item_{item}"] = random.binomial(4, chance.clip(0)) if scored else yes_no(chance)
    return {
        "id": [f"SIM{number:05}" for number in range(1, patients + 1)],
        "diagnosis": np.array(list(DIAGNOSES))[diagnosis].tolist(),
        **{name: values.tolist() for name, values in columns.items()},
        "simulated": ["yes"] * patients,
    }
