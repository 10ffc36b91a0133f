"""A column as text, which is what every format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.records import Ints, Mask
from cupula.tables.arrays import (
    Texts,
    as_slice,
    byte_at,
    bytes_of,
    lengths,
    matches,
    select,
    to_arrow,
    to_numpy,
    to_texts,
)

STRAY = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff"
SAMPLE = 4_000


@dataclass(frozen=True, eq=False)
class Cells:
    """Each distinct text is held once, so that the work on a column is done once per answer."""

    texts: Texts
    """Trimmed, and each is in some row. An empty cell is the empty text.

    They are distinct, except in a long column of unrounded measurements, where few would repeat.
    """
    index: np.ndarray
    """Each row's position in `texts`."""

    @classmethod
    def of_texts(cls, texts: Texts) -> Self:
        if len(texts) > SAMPLE and _are_measurements(texts[-SAMPLE:]):
            return cls(_trimmed(texts), np.arange(len(texts), dtype=np.int32))
        encoded = texts.dictionary_encode()
        cells = cls(encoded.dictionary, to_numpy(encoded.indices))
        trimmed = _trimmed(cells.texts)
        return cells if trimmed is cells.texts else cells.respelled(trimmed)

    @classmethod
    def of_values(cls, values: Sequence[object]) -> Self:
        """From whatever a workbook or a statistics package holds."""
        position = {value: at for at, value in enumerate(dict.fromkeys(values))}
        index = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
        return cls.of_texts(to_texts(map(spell, position))).take(index)

    @cached_property
    def words(self) -> list[str]:
        """`texts` as Python strings."""
        return list(self.texts.to_pylist())

    @cached_property
    def counts(self) -> Ints:
        """The number of rows that hold each text."""
        return np.bincount(self.index, minlength=len(self.texts))

    @cached_property
    def filled(self) -> Mask:
        return ~self.rows_with(lengths(self.texts) == 0)

    def rows_with(self, texts: Mask) -> Mask:
        """Which rows hold one of these texts. Mostly there is one, or none."""
        if np.count_nonzero(texts) > 1:
            return self.per_row(texts)
        return np.asarray(self.index == (int(texts.argmax()) if texts.any() else -1))

    def per_row(self, per_text: np.ndarray) -> np.ndarray:
        """From a value for each text to a value for each row."""
        return per_text.take(self.index, mode="clip")

    def take(self, rows: np.ndarray | slice) -> Self:
        index = self.index[rows]
        counts = np.bincount(index, minlength=len(self.texts))
        used = counts > 0
        if run := as_slice(used):
            cells = type(self)(self.texts[run], index - run.start)
        else:
            renumbered = np.cumsum(used, dtype=np.int32) - 1
            cells = type(self)(select(self.texts, used), renumbered.take(index, mode="clip"))
        vars(cells)["counts"] = counts[run or used]  # spares a second count
        return cells

    def respelled(self, texts: Texts) -> Self:
        """With each text replaced by the one at its position, merging those that become equal."""
        encoded = texts.dictionary_encode()
        return type(self)(encoded.dictionary, to_numpy(encoded.indices)[self.index])

    def blanked(self, rows: Mask) -> Self:
        if not rows.any():
            return self
        texts = pa.concat_arrays([self.texts, to_texts([""])])
        cells = type(self)(texts, np.where(rows, len(self.texts), self.index))
        return cells.respelled(texts).take(slice(None))

    def tolist(self, rows: Ints | slice = slice(None)) -> list[str]:
        return list(self.texts.take(to_arrow(self.index[rows])).to_pylist())

    def __getitem__(self, row: int | np.integer) -> str:
        return str(self.texts[int(self.index[row])].as_py())

    def __len__(self) -> int:
        return len(self.index)


def _trimmed(texts: Texts) -> Texts:
    ends = byte_at(texts, 0), byte_at(texts, -1)
    if any(((end > 0) & (end <= 32) | (end > 127)).any() for end in ends):
        return pc.utf8_trim(texts, STRAY)
    return texts


def _are_measurements(sample: Texts) -> bool:
    if ord(".") not in bytes_of(sample) and ord(",") not in bytes_of(sample):
        return False
    distinct = sample.unique()
    return len(distinct) > 0.9 * len(sample) and matches(distinct[:50], r"-?\d+[.,]\d+").sum() > 40


def spell(value: object) -> str:
    """A typed value as a person would type it: 3 and not 3.0, a day without its midnight."""
    match value:
        case None:
            return ""
        case float():
            return "" if value != value else str(value).removesuffix(".0")
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)
