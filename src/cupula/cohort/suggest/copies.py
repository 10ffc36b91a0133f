"""Rows that are one patient's although no column says so: pasted twice, or a row for each ear.

Each test estimates from the table itself how often different patients are alike by chance.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, compress, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cupula.cohort.codebook import Codebook
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.suggest.people import SIGNIFICANCE, p_value, some_of
from cupula.cohort.suggest.suggestion import Suggestion
from cupula.records import Floats, Ints
from cupula.tables.problems import rows_phrase

FINE = 20
"""In a measurement with this many values, patients with adjacent values are comparable."""
ROWS_COMPARED, ROWS_HASHED, BLOCK = 400, 20_000, 8
Copies = Iterator[tuple[Ints, Sequence[Column]]]
"""Two rows as an example, and the columns in which the copies agree."""


def copied_rows(cohort: Cohort) -> Iterator[Suggestion]:
    columns = [c for c in some_of(cohort.columns) if c.question and len(c.cells.texts) > 1]
    if len(columns) < 3 or len(cohort.first_rows) < cohort.rows:
        return
    columns.sort(key=lambda column: -len(column.cells.texts))
    # Copies may agree in only a few columns, if the others were measured again.
    exact = map(_exact_copies, (columns, *combinations(columns[:6], 3)))
    fine = [c for c in columns if c.kind == "number" and len(c.cells.texts) >= FINE][:3]
    near = (_near_copies(key, [c for c in columns if c is not key]) for key in fine)
    for pair, keys in islice(chain(_pasted_block(columns), *exact, *near), 1):
        reason = (
            "Far more rows are identical, or nearly so, than chance would give, such as "
            f"{rows_phrase(cohort.row_numbers[pair])}. Remove any that were pasted twice. If a "
            "patient has a row for each ear or visit, number the patients and pass --id."
        )
        same = Codebook(same_patient=tuple(column.header for column in keys))
        apart = "Every row is a different patient", Codebook(dismissed=("copied_rows",))
        answers = ("Rows that are alike are one patient's", same), apart
        yield Suggestion("copied_rows", "", reason, answers)


def _hashes(parts: Sequence[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        hashes = (hashes + part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _pasted_block(columns: Sequence[Column]) -> Copies:
    """A block of rows that occurs twice, although its rows are too rare for that to be chance."""
    hashes = _hashes([column.cells.index for column in columns])
    _, pattern, times = np.unique(hashes, return_inverse=True, return_counts=True)
    finest = columns[0].cells.index[:ROWS_COMPARED]
    is_generated = any((finest[lag:] == finest[:-lag]).all() for lag in range(1, len(finest) // 2))
    if len(hashes) - len(times) < BLOCK or is_generated:  # a column that cycles repeats by design
        return
    windows = sliding_window_view(pattern, BLOCK)
    blocks = _hashes([*windows.T])
    _, first, repeats = np.unique(blocks, return_index=True, return_counts=True)
    for start in np.sort(first[(repeats > 1) & (repeats < 4)])[:ROWS_COMPARED]:
        expected = np.prod(times[np.unique(windows[start])] / len(hashes)) * len(hashes) ** 2
        if expected < SIGNIFICANCE:
            yield np.flatnonzero(blocks == blocks[start])[:2], columns


def _exact_copies(columns: Sequence[Column]) -> Copies:
    """Patterns of answers that occur exactly k times far more often than k - 1 or k + 1 times.

    By chance, these counts follow a mixture of Poisson distributions. Then, for any k above 1,
    under 40% of the patterns that occur k - 1, k or k + 1 times occur k times.
    """
    finest = columns[0].cells  # a long table is sampled by value, which keeps copies together
    rows = np.flatnonzero(finest.index <= len(finest.texts) * ROWS_HASHED // len(finest))
    hashes = _hashes([column.cells.index[rows] for column in columns])
    patterns, times = np.unique(hashes, return_counts=True)
    seen = np.bincount(times, minlength=times.max() + 2)
    for k in np.flatnonzero(seen[2:]) + 2:
        if p_value(int(seen[k]), int(seen[k - 1 : k + 2].sum()), 0.4) < SIGNIFICANCE:
            yield rows[hashes == patterns[times == k][0]][:2], columns


def _near_copies(key: Column, others: Sequence[Column]) -> Copies:
    """Rows that share a value of `key` and are far more alike than rows with the next value."""
    values = key.codes
    rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    rows = rows[max(len(rows) - ROWS_COMPARED, 0) // 2 :][:ROWS_COMPARED]
    steps = np.unique(values[rows], return_inverse=True)[1]
    first, second = np.nonzero(np.triu(steps - steps[:, None] <= 1, 1))
    same = steps[first] == steps[second]
    if same.all() or not same.any():
        return
    ranks = np.array([_ranks(column, rows) for column in others], np.float32)
    alike = np.zeros(len(first), np.int8)  # the number of columns in which two rows are close
    for rank in ranks:
        alike += np.abs(rank.take(first) - rank.take(second)) <= 1 / FINE
    closest = np.zeros(len(rows), int)  # for each row, how alike its most similar earlier row is
    np.maximum.at(closest, second[same], alike[same])
    usual_size, answered = np.sort(np.bincount(steps))[steps[-1] // 2], np.isfinite(ranks).sum()
    for least in range(max(math.ceil(2 / 3 * answered / len(rows)), 2), closest.max() + 1):
        # Neighbours may differ in one more column, since the key could be a total of others.
        rate = (np.count_nonzero(alike[~same] >= least - 1) + 1) / np.count_nonzero(~same)
        # One very common value, such as 0, must not decide this.
        found = np.bincount(steps[closest >= least]).clip(max=usual_size).sum()
        if p_value(int(found), int(same.sum()), min(2 * rate, 1)) < SIGNIFICANCE:
            copies, best = same & (alike >= least), (alike * same).argmax()
            is_equal = (ranks[:, first[copies]] == ranks[:, second[copies]]).mean(axis=1) > 0.9
            yield np.sort(rows[[first[best], second[best]]]), [key, *compress(others, is_equal)]


def _ranks(column: Column, rows: Ints) -> Floats:
    """From 0 to 1 for a number. Other answers are 1 or more apart, and a blank is NaN."""
    codes: Floats = column.text_codes[column.answers.index[rows]]
    if column.kind != "number":
        return codes
    values, ranks = np.unique(codes, return_inverse=True)
    return np.where(np.isnan(codes), np.nan, ranks / max(np.isfinite(values).sum(), 1))
