"""Simulated patients with acute unilateral vestibulopathy, for examples and timing."""

from typing import Any

import numpy as np

# Vassard-Yu et al., Table 2: patients, then mean and SD of age, baseline gain and ten-week gain.
GROUPS = np.array(
    [
        [13, 53, 19, 0.35, 0.08, 0.55, 0.27],
        [20, 59, 18, 0.62, 0.05, 0.74, 0.15],
        [15, 50, 18, 0.88, 0.12, 0.94, 0.19],
    ]
)
FEMALE = 22 / 48
CORRELATION = 0.4  # of the two gains within a group; assumed, as are the handicap scores


def recovery_cohort(patients: int = 48, seed: int = 0, decimals: int = 2) -> dict[str, list[Any]]:
    """Columns shaped like the paper's three groups. Devices print gains to two decimals."""
    rng = np.random.default_rng(seed)
    places = (rng.permutation(patients) + 0.5) / patients
    group = np.searchsorted(GROUPS[:, 0].cumsum() / GROUPS[:, 0].sum(), places)
    _, age, age_sd, gain, gain_sd, later, later_sd = GROUPS[group].T
    first, second = rng.standard_normal((2, patients))
    gain = gain + gain_sd * first
    later = later + later_sd * (CORRELATION * first + np.sqrt(1 - CORRELATION**2) * second)
    handicap = 2 * np.rint(rng.normal(42 - 25 * gain, 9)).clip(0, 50)
    return {
        "id": [f"S{number:04d}" for number in range(1, patients + 1)],
        "gain": gain.clip(0.05, 1.4).round(decimals).tolist(),
        "gain_10_weeks": later.clip(0.05, 1.4).round(decimals).tolist(),
        "age": np.clip(rng.normal(age, age_sd), 18, 92).astype(int).tolist(),
        "sex": np.where(rng.random(patients) < FEMALE, "female", "male").tolist(),
        "dhi": handicap.astype(int).tolist(),
        "simulated": ["yes"] * patients,
    }
