"""Numbers as people write them, with either decimal mark and with grouped thousands."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.records import Floats, Mask
from cupula.tables.arrays import Texts, bytes_of, ends, lengths, matches, select, to_numpy

Mark = Literal[".", ","]

PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
LARGEST = 1e100  # sums of squares stay finite
_CAN_START, _CAN_END = (np.isin(np.arange(256), [*x]) for x in (b"0123456789.+-", b"0123456789."))
_NUMERIC = r"[\d+\-\x{2212}.,'’e \x{a0}\x{202f}]*\d"
_GROUPED = r"[+-]?[1-9]\d{0,2}(%s\d{3})+"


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
    values = _plain(texts)
    others = np.isnan(values) & (lengths(texts) > 0)
    others &= _CAN_END[ends(texts)[1]] if others.any() else False
    if mark != "," and not matches(select(texts, others), _NUMERIC).any():
        return Numbers(values, np.zeros(len(texts), bool))
    texts = pc.replace_substring(texts, "\u2212", "-")
    point, comma = _read_with(texts, ".", ","), _read_with(texts, ",", ".")
    values = np.where(np.isnan(point), comma, point)
    either = np.abs(point - comma) > 0
    by_point, by_comma = ~np.isnan(point) & np.isnan(comma), np.isnan(point) & ~np.isnan(comma)
    has_point, has_comma = (to_numpy(pc.match_substring(texts, sign)) for sign in ".,")
    # 1.234 among decimal commas is as likely a slip as a thousand, unless there is a 1.234,5 too.
    as_point, as_comma = np.zeros_like(either), np.zeros_like(either)
    if not by_comma.any():
        as_point = has_point & (by_point.any() or mark != ",") | (by_point & has_comma).any()
    if not by_point.any():
        as_comma = has_comma & (by_comma.any() or mark == ",") | (by_comma & has_point).any()
    if mark == ".":
        as_point |= has_point
    values[either] = np.where(as_point, point, np.where(as_comma, comma, np.nan))[either]
    return Numbers(values, either & np.isnan(values))


def has_decimal_commas(texts: Texts) -> bool:
    if ord(",") not in bytes_of(texts):
        return False
    with_comma = select(texts, to_numpy(pc.match_substring(texts, ",")))
    decimal = matches(with_comma, r"[+-]?\d*,\d+") & ~matches(with_comma, _GROUPED % ",")
    return bool(decimal.any())


def _plain(texts: Texts) -> Floats:
    values = np.full(len(texts), np.nan)
    first, last = ends(texts)
    plain = _CAN_START[first] & _CAN_END[last]
    try:
        values[plain] = to_numpy(select(texts, plain).cast(pa.float64()))
    except pa.ArrowInvalid:
        plain = matches(texts, PLAIN)
        values[plain] = to_numpy(select(texts, plain).cast(pa.float64()))
    values[np.abs(values) > LARGEST] = np.nan
    return np.asarray(values + 0.0)  # no minus zero


def _read_with(texts: Texts, decimal: str, thousands: str) -> Floats:
    separator = rf"[{thousands}'’ \x{{a0}}\x{{202f}}]"
    grouped = matches(texts, _GROUPED % separator + rf"([{decimal}]\d*)?")
    values = _plain(texts if decimal == "." else pc.replace_substring(texts, ",", "."))
    values[to_numpy(pc.match_substring(texts, thousands))] = np.nan
    joined = pc.replace_substring_regex(select(texts, grouped), separator, "")
    values[grouped] = _plain(pc.replace_substring(joined, ",", "."))
    return values
