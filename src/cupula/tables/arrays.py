"""Between Arrow and numpy. Arrow's own converters import pandas, which costs a quarter second."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.records import Mask

A = TypeVar("A")
B = TypeVar("B")
Texts: TypeAlias = Any
"""An Arrow array of strings, with no nulls."""


def to_texts(values: Iterable[str]) -> Texts:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def to_arrow(numbers: np.ndarray) -> Any:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(array: Any) -> np.ndarray:
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def as_slice(mask: Mask) -> slice | None:
    """The positions of a mask, if they are one run. A slice needs no copy."""
    first = int(mask.argmax()) if len(mask) else 0
    run = slice(first, first + np.count_nonzero(mask))
    return run if mask[run].all() else None


def select(texts: Texts, mask: Mask) -> Texts:
    if run := as_slice(mask):
        return texts[run]
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return texts.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))


def lengths(texts: Texts) -> np.ndarray:
    offsets = _offsets(texts)
    return np.asarray(offsets[1:] - offsets[:-1])


def bytes_of(texts: Texts) -> np.ndarray:
    """All the texts, end to end, as UTF-8."""
    offsets = _offsets(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def byte_at(texts: Texts, place: int) -> np.ndarray:
    """One byte of each text, or 0 if it is too short. It spares most texts a closer look."""
    data, offsets = bytes_of(texts), _offsets(texts)
    if len(data) == 0:
        return np.zeros(len(texts), np.uint8)
    positions = (offsets[1:] if place < 0 else offsets[:-1]) + (place - offsets[0])
    return np.asarray(data.take(positions, mode="clip") * (lengths(texts) > max(place, ~place)))


def swapped(texts: Texts, old: str, new: str) -> Texts:
    """With one ASCII character in place of another."""
    found = bytes_of(texts) == ord(old)
    if not found.any():
        return texts
    data, offsets = bytes_of(texts).copy(), _offsets(texts)
    data[found] = ord(new)
    buffers = [None, pa.py_buffer(offsets - offsets[0]), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def matches(texts: Texts, pattern: str) -> Mask:
    """Which texts are, from end to end and in any letter case, this regular expression."""
    if len(texts) == 0:
        return np.zeros(0, bool)
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True))


def in_threads(function: Callable[[A], B], columns: Iterable[A]) -> list[B]:
    """Arrow and numpy let other threads run, so columns are worked on side by side."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, columns))


def _offsets(texts: Texts) -> np.ndarray:
    if len(texts) == 0:
        return np.zeros(1, np.int32)
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
