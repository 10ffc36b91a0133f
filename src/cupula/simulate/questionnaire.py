"""A made-up cohort with the shape of Agrimi et al.: 27 yes/no questions, four diagnoses.

The ten named questions are the topics that the paper's text reveals. Every rate is invented.
"""

from typing import Any

import numpy as np

DIAGNOSES = ("menieres", "bppv", "unilateral_vestibulopathy", "vestibular_migraine")
# The chance of a yes, for each diagnosis above in turn.
SYMPTOMS = {
    "hearing_worse_before_attacks": (0.90, 0.05, 0.05, 0.10),
    "with_migraine": (0.15, 0.05, 0.10, 0.85),
    "spontaneous_for_hours": (0.70, 0.05, 0.95, 0.60),
    "turning_in_bed": (0.20, 0.90, 0.30, 0.35),
    "spontaneous": (0.85, 0.15, 0.90, 0.80),
    "feels_self_spinning": (0.25, 0.50, 0.65, 0.65),
    "lasts_20_minutes_to_a_day": (0.85, 0.10, 0.30, 0.50),
    "migraine_history": (0.20, 0.15, 0.10, 0.70),
    "several_attacks": (0.90, 0.75, 0.15, 0.90),
    "vomiting": (0.60, 0.30, 0.85, 0.35),
}
QUESTIONS = 27


def questionnaire_cohort(patients: int = 80, seed: int = 0) -> dict[str, list[Any]]:
    random = np.random.default_rng(seed)
    diagnosis = random.permutation(patients) % len(DIAGNOSES)
    chances = {name: np.array(rates) for name, rates in SYMPTOMS.items()}
    for item in range(1, QUESTIONS - len(SYMPTOMS) + 1):
        chances[f"item_{item}"] = random.uniform(0.2, 0.6) + random.normal(0, 0.08, len(DIAGNOSES))
    return {
        "id": [f"SIM{number:05}" for number in range(1, patients + 1)],
        "diagnosis": [DIAGNOSES[index] for index in diagnosis],
        **{
            name: np.where(random.random(patients) < chance[diagnosis], "yes", "no").tolist()
            for name, chance in chances.items()
        },
        "simulated": ["yes"] * patients,
    }
