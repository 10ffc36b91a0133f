"""Between Arrow and numpy. Arrow's own converters import pandas, which costs a quarter second."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.records import Mask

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


def select(texts: Texts, mask: Mask) -> Texts:
    return texts if mask.all() else texts.take(to_arrow(np.flatnonzero(mask)))


def lengths(texts: Texts) -> np.ndarray:
    return to_numpy(pc.binary_length(texts))


def matches(texts: Texts, pattern: str) -> Mask:
    """Which texts are, from end to end and in any letter case, this regular expression."""
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True))
