"""A column of text cells. Every file format is read into these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.records import Ints, Mask

A = TypeVar("A")
B = TypeVar("B")
Texts: TypeAlias = Any
"""An Arrow array of strings, with no nulls."""

STRAY = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff"
SAMPLE = 2_000
"""How many of a column's texts are enough to tell what it holds."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A dictionary-encoded column, so that each distinct text is worked on only once."""

    texts: Texts
    """Trimmed, and each is in some row. An empty cell is the empty text.

    They are distinct, except in a long column of unrounded measurements, where few would repeat.
    """
    index: np.ndarray
    """Each row's position in `texts`."""

    @classmethod
    def of_texts(cls, texts: Texts) -> Self:
        if len(texts) > SAMPLE and _are_unrounded(texts[-SAMPLE:]):
            return cls(pc.utf8_trim(texts, STRAY), np.arange(len(texts), dtype=np.int32))
        encoded = texts.dictionary_encode()
        cells = cls(encoded.dictionary, to_numpy(encoded.indices))
        trimmed = pc.utf8_trim(cells.texts, STRAY)
        return cells if trimmed.equals(cells.texts) else cells.respelled(trimmed)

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
        return self.per_row(lengths(self.texts) > 0)

    def per_row(self, per_text: np.ndarray) -> np.ndarray:
        """From a value for each text to a value for each row."""
        return per_text.take(self.index, mode="clip")

    def take(self, rows: np.ndarray | slice) -> Self:
        index = self.index[rows]
        used = np.bincount(index, minlength=len(self.texts)) > 0
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        return type(self)(only(self.texts, used), renumbered.take(index, mode="clip"))

    def respelled(self, texts: Texts) -> Self:
        """With each text replaced by the one at its position, merging those that become equal."""
        encoded = texts.dictionary_encode()
        return type(self)(encoded.dictionary, self.per_row(to_numpy(encoded.indices)))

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


def _are_unrounded(sample: Texts) -> bool:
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


# pa.array and Array.to_numpy import pandas, which takes longer than reading most tables.
def to_texts(values: Iterable[str]) -> Texts:
    encoded = [value.encode(errors="replace") for value in values]  # a file's name can be invalid
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    return pa.StringArray.from_buffers(len(encoded), *buffers)


def to_arrow(values: np.ndarray) -> Any:
    if values.dtype == bool:
        return to_arrow(values.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(values: Any) -> np.ndarray:
    if values.type == pa.bool_():
        return to_numpy(values.cast(pa.uint8())).astype(bool)
    return np.from_dlpack(values)


def only(texts: Texts, kept: Mask) -> Texts:
    """The texts where `kept` is true. One unbroken run of them is not copied."""
    first, count = int(kept.argmax()) if len(kept) else 0, np.count_nonzero(kept)
    if kept[first : first + count].all():
        return texts.slice(first, count)
    return texts.filter(to_arrow(kept))


def lengths(texts: Texts) -> Ints:
    return to_numpy(pc.binary_length(texts))


def contains(texts: Texts, part: str) -> Mask:
    return to_numpy(pc.match_substring(texts, part))


def matches(texts: Texts, pattern: str) -> Mask:
    """Which texts fully match a regular expression, ignoring letter case."""
    if len(texts) == 0:
        return np.zeros(0, bool)
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True))


def in_threads(function: Callable[[A], B], columns: Iterable[A], rows: int) -> list[B]:
    """`map`, in parallel if the columns are long. Arrow and numpy release the GIL."""
    if rows <= SAMPLE:
        return list(map(function, columns))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, columns))
