"""Numbers as people write them, with either decimal mark and with grouped thousands."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.records import Floats, Mask
from cupula.tables.arrays import Texts, byte_at, bytes_of, matches, select, swapped, to_numpy

Mark = Literal[".", ","]

PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
LARGEST = 1e100  # sums of squares stay finite
_GROUPED = r"[+-]?[1-9]\d{0,2}(%s\d{3})+"
_CAN_START, _CAN_END, _IS_MARK = (
    np.isin(np.arange(256), [*allowed])
    for allowed in (b"0123456789.+-\xe2", b"0123456789.", b".,")  # \xe2 starts a true minus sign
)


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN where the text is not a number, or is ambiguous."""
    ambiguous: Mask
    """Texts such as 1,234, where nothing shows whether the mark is for decimals or thousands."""


def parse_numbers(texts: Texts, mark: Mark | None = None) -> Numbers:
    """One column's texts as numbers.

    The column itself decides its decimal mark, since one REDCap export can hold both. `mark` is
    the rest of the table's, which settles a column that could be read either way.
    """
    values, ambiguous = _plain(swapped(texts, ",", ".")), np.zeros(len(texts), bool)
    doubtful = np.isnan(values)
    if doubtful.any():
        doubtful &= _could_be_numbers(texts)
    if mark == "," or doubtful.any() or ord(",") in bytes_of(texts):
        doubtful |= _IS_MARK.take(byte_at(texts, -4))
    if doubtful.any():
        clear = bytes_of(select(texts, ~doubtful & ~np.isnan(values)))
        seen = {sign for sign in ".," if ord(sign) in clear}
        values[doubtful], ambiguous[doubtful] = _settle(select(texts, doubtful), seen, mark)
    return Numbers(values, ambiguous)


def has_decimal_commas(texts: Texts) -> bool:
    if ord(",") not in bytes_of(texts):
        return False
    return bool((matches(texts, r"[+-]?\d*,\d+") & ~matches(texts, _GROUPED % ",")).any())


def _settle(texts: Texts, seen: set[str], mark: Mark | None) -> tuple[Floats, Mask]:
    """Texts that may have grouped thousands, given the decimal marks seen in their column."""
    texts = pc.replace_substring(texts, "\u2212", "-")
    point, comma = _read_with(texts, ".", ","), _read_with(texts, ",", ".")
    by_point, by_comma = ~np.isnan(point) & np.isnan(comma), np.isnan(point) & ~np.isnan(comma)
    points, commas = "." in seen or by_point.any(), "," in seen or by_comma.any()
    has_point, has_comma = (to_numpy(pc.match_substring(texts, sign)) for sign in ".,")
    # 1.234 among decimal commas is as likely a slip as a thousand, unless there is a 1.234,5 too.
    as_point = (has_point & (points or mark != ",") | (by_point & has_comma).any()) & (not commas)
    as_comma = (has_comma & (commas or mark == ",") | (by_comma & has_point).any()) & (not points)
    as_point |= has_point & (mark == ".")
    either = np.abs(point - comma) > 0
    values = np.where(np.isnan(point) | (either & ~as_point), comma, point)
    ambiguous = either & ~as_point & ~as_comma
    return np.where(ambiguous, np.nan, values), ambiguous


def _read_with(texts: Texts, decimal: str, thousands: str) -> Floats:
    separator = rf"[{thousands}'’ \x{{a0}}\x{{202f}}]"
    grouped = matches(texts, _GROUPED % separator + rf"([{decimal}]\d*)?")
    values = _plain(swapped(texts, ",", "."))
    values[to_numpy(pc.match_substring(texts, thousands))] = np.nan
    joined = pc.replace_substring_regex(select(texts, grouped), separator, "")
    values[grouped] = _plain(swapped(joined, ",", "."))
    return values


def _could_be_numbers(texts: Texts) -> Mask:
    return np.asarray(_CAN_START.take(byte_at(texts, 0)) & _CAN_END.take(byte_at(texts, -1)))


def _plain(texts: Texts) -> Floats:
    values = np.full(len(texts), np.nan)
    plain = _could_be_numbers(texts)
    try:
        values[plain] = to_numpy(select(texts, plain).cast(pa.float64()))
    except pa.ArrowInvalid:
        plain = matches(texts, PLAIN)
        values[plain] = to_numpy(select(texts, plain).cast(pa.float64()))
    values[np.abs(values) > LARGEST] = np.nan
    return np.asarray(values + 0.0)  # no minus zero
