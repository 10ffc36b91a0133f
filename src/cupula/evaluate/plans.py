"""Ways to divide a cohort into rows to learn from and rows to test on.

Every plan keeps one patient's rows together, and gives each split its own random stream.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cupula.errors import InputError
from cupula.records import Ints

Seed = np.random.SeedSequence

EVENT_FOLDS = 5
EVENT_REPEATS_UP_TO = {250: 20, 1_000: 10, 5_000: 3}
RESAMPLES, MOST_RESAMPLES = 1_000, 100_000
LARGE_COHORT, RESAMPLES_IF_LARGE = 20_000, 200


def root_seed(seed: int) -> Seed:
    if seed < 0:
        raise InputError(f"The seed is {seed}. It must be 0 or more.")
    return Seed(seed)


def stream(seed: Seed, *key: int) -> Seed:
    """A child seed, chosen by its key, so that the order of use does not matter."""
    return Seed(seed.entropy, spawn_key=(*seed.spawn_key, *key))


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints
    seed: Seed
    repeat: int = 0


def stratified_folds(
    labels: Ints, patients: Ints, seed: Seed, folds: int, repeats: int = 1
) -> list[Split]:
    """Repeated cross-validation, with each outcome dealt evenly over the folds."""
    _, first_row, patient_of = np.unique(patients, return_index=True, return_inverse=True)
    folds = min(folds, len(first_row))
    splits = []
    for repeat in range(repeats):
        shuffled = np.random.default_rng(stream(seed, repeat)).permutation(len(first_row))
        dealt = shuffled[np.argsort(labels[first_row][shuffled], kind="stable")]
        fold_of = (np.argsort(dealt) % folds)[patient_of]
        for fold in range(folds):
            train, test = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
            splits.append(Split(train, test, stream(seed, repeat, fold), repeat))
    return splits


def fold_numbers(plan: Sequence[Split], rows: int) -> Ints:
    """Repeats by rows: the position in the plan of the split that tests each."""
    folds = np.zeros((plan[-1].repeat + 1, rows), np.intp)
    for position, split in enumerate(plan):
        folds[split.repeat, split.test] = position
    return folds


def repeats_for(size: float, repeats_up_to: Mapping[int, int]) -> int:
    """Repeats average out the random choice of folds, which matters less in a large cohort."""
    return next((repeats for most, repeats in repeats_up_to.items() if size <= most), 1)


def event_folds(labels: Ints, patients: Ints, seed: Seed) -> list[Split]:
    """The cross-validation that studies of one event share."""
    repeats = repeats_for(len(labels), EVENT_REPEATS_UP_TO)
    return stratified_folds(labels, patients, seed, EVENT_FOLDS, repeats)


def leave_one_centre_out(centres: Ints, patients: Ints, seed: Seed) -> list[Split]:
    """A split per centre, in order. A patient who was also seen elsewhere is not learned from."""
    splits: list[Split] = []
    for centre in np.unique(centres):
        test = np.flatnonzero(centres == centre)
        train = np.flatnonzero(~np.isin(patients, patients[test]))
        splits.append(Split(train, test, stream(seed, len(splits))))
    return splits


def bootstrap_size(asked: int | None, rows: int) -> int:
    if asked is None:
        return RESAMPLES if rows <= LARGE_COHORT else RESAMPLES_IF_LARGE
    if not 1 <= asked <= MOST_RESAMPLES:
        raise InputError(
            f"The number of resamples is {asked:,}. It must be 1 to {MOST_RESAMPLES:,}."
        )
    return asked


class Bootstrap(Sequence[Split]):
    """Patients drawn with replacement, tested on the whole cohort. Drawn when asked for."""

    def __init__(self, patients: Ints, seed: Seed, resamples: int) -> None:
        self._patient_of = np.unique(patients, return_inverse=True)[1]
        self._patients = int(self._patient_of.max()) + 1
        self._rows = np.arange(len(patients))
        self._seed, self._resamples = seed, resamples

    def __len__(self) -> int:
        return self._resamples

    def __getitem__(self, index: int) -> Split:  # type: ignore[override]  # it is never sliced
        number = range(self._resamples)[index]
        seed = stream(self._seed, number)
        drawn = np.random.default_rng(seed).integers(self._patients, size=self._patients)
        times = np.bincount(drawn, minlength=self._patients)[self._patient_of]
        return Split(self._rows.repeat(times), self._rows, seed, number)


def sample_rows(labels: Ints, seed: Seed, most: int) -> Ints:
    """Every row, or a random `most` of them with the outcomes in proportion and none lost."""
    if len(labels) <= most:
        return np.arange(len(labels))
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    in_turn = shuffled[np.argsort(labels[shuffled], kind="stable")]
    one_of_each = in_turn[np.unique(labels[in_turn], return_index=True)[1]]
    evenly = np.linspace(0, len(labels) - 1, most - len(one_of_each)).astype(int)
    return np.union1d(in_turn[evenly], one_of_each)
