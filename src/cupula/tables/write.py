"""CSV that a spreadsheet opens as data, never as formulas."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.tables.cells import (
    Cells,
    Texts,
    in_threads,
    matches,
    spell,
    to_arrow,
    to_numpy,
    to_texts,
)
from cupula.tables.numbers import PLAIN

Values = Cells | np.ndarray | Sequence[object]

_FORMULA = r"(?s)(\s*[=+\-@＝＋－＠]|[\t\r]).*"
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA_WITHIN = r"([;\t\r\n])( *[=+\-@])"
_COMMA, _QUOTE = to_texts(',"')
ROWS_AT_ONCE = 100_000


def to_csv(columns: Mapping[str, Values]) -> bytes:
    """Columns as UTF-8 CSV. None and NaN are empty cells."""
    header = ",".join(_safe(to_texts(columns)).to_pylist())
    rows = max(map(len, columns.values()))
    fields = in_threads(_fields, columns.values(), rows)

    def block(start: int) -> str:
        cells = (
            texts.take(to_arrow(index[start : start + ROWS_AT_ONCE])) for texts, index in fields
        )
        return "\n".join(pc.binary_join_element_wise(*cells, _COMMA).to_pylist())

    blocks = map(block, range(0, rows, ROWS_AT_ONCE))
    return b"".join(f"{lines}\n".encode() for lines in (header, *blocks))


def _fields(values: Values) -> tuple[Texts, np.ndarray]:
    """Each distinct field as it is written, and each row's position among them."""
    if isinstance(values, Cells):
        return _safe(values.texts), values.index
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        encoded = to_arrow(values).dictionary_encode()
        texts = pc.replace_substring(encoded.dictionary.cast(pa.string()), "nan", "")
        return texts, to_numpy(encoded.indices)
    return _safe(to_texts(map(spell, values))), np.arange(len(values))


def _safe(texts: Texts) -> Texts:
    """With an apostrophe before whatever could run as a formula, and quoted where needed."""
    if matches(texts, r"\w*").all():
        return texts
    runs = matches(texts, _FORMULA) & ~matches(texts, PLAIN)
    texts = pc.replace_substring_regex(texts, _FORMULA_WITHIN, r"\1'\2")
    texts = pc.if_else(to_arrow(runs), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
    in_quotes = pc.binary_join_element_wise(_QUOTE, _QUOTE, pc.replace_substring(texts, '"', '""'))
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), in_quotes, texts)
