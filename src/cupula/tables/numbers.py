"""Numbers as people write them, with either decimal mark and with grouped thousands."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cupula.forms.answers import LARGEST
from cupula.records import Floats, Mask
from cupula.tables.cells import (
    SAMPLE,
    Texts,
    contains,
    lengths,
    matches,
    only,
    to_arrow,
    to_numpy,
    to_texts,
)

Mark = Literal[".", ","]

PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_GROUPED = r"[+-]?[1-9]\d{0,2}(%s\d{3})+"
_ASCENDING = "|".join(f"{first},[{first + 1}-9]" for first in range(1, 9))
_TWO_BOXES = "([1-9]|1[0-5]),([1-9]|1[0-5])"
_FULL_WIDTH = "[0-9０-９.．,，+＋－-]+"
_FIGURES = r"[+\x{2212}-]?[\d.,][\d.,'’ \x{a0}\x{202f}]*"


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN where the text is not a number, or is ambiguous."""
    ambiguous: Mask
    """Texts such as 1,234, where nothing shows whether the mark is for decimals or thousands."""


def parse_numbers(texts: Texts, mark: Mark | None = None) -> Numbers:
    """One column's texts as numbers.

    The column decides its own decimal mark, since one REDCap export can use both. `mark` is the
    decimal mark of the other columns. It is used only if this one could be read either way.
    """
    if len(texts) <= SAMPLE and not re.search(r"\d", "".join(texts.to_pylist())):
        return Numbers(np.full(len(texts), np.nan), np.zeros(len(texts), bool))
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        is_full_width = to_arrow(matches(texts, _FULL_WIDTH))
        texts = pc.if_else(is_full_width, pc.utf8_normalize(texts, "NFKC"), texts)
    has_commas = mark == "," or contains(texts[:SAMPLE], ",").any()
    values = _plain(pc.replace_substring(texts, ",", ".") if has_commas else texts)
    doubtful, ambiguous = np.isnan(values), np.zeros(len(texts), bool)
    doubtful[doubtful] = matches(only(texts, doubtful), _FIGURES)
    if mark != "." or has_commas or doubtful.any():
        short = ~doubtful & (lengths(texts) <= len("-999.999"))
        doubtful[short] = matches(only(texts, short), _GROUPED % "[.,]")
    if doubtful.any():
        clear = only(texts, ~doubtful & ~np.isnan(values))
        seen = {sign for sign in ".," if contains(clear, sign).any()}
        values[doubtful], ambiguous[doubtful] = _settle(only(texts, doubtful), seen, mark)
    return Numbers(values, ambiguous)


def shows_decimals(texts: Texts, mark: Mark) -> bool:
    """Whether some text has this mark where it could only be for decimals."""
    marked = only(texts[:SAMPLE], contains(texts[:SAMPLE], mark))
    plain = matches(marked, rf"[+-]?\d*[{mark}]\d+") & ~matches(marked, _GROUPED % f"[{mark}]")
    return bool(plain.any()) and not (mark == "," and could_be_lists(texts[:SAMPLE]).any())


def could_be_lists(texts: Texts) -> Mask:
    """The texts such as 1,3, if all those with a comma could be lists of ticked boxes.

    If no cell holds a single number, only pairs in ascending order could be lists.
    """
    with_comma = contains(texts, ",")
    pattern = _TWO_BOXES if matches(texts, r"\d+").any() else _ASCENDING
    are_boxes = matches(only(texts, with_comma), pattern).all()
    return with_comma & (are_boxes and not matches(texts, r".*\.\d+").any())


def _settle(texts: Texts, seen: set[str], mark: Mark | None) -> tuple[Floats, Mask]:
    """The values of texts that may have grouped thousands, and which of them are ambiguous.

    `seen` holds the decimal marks that the column's other texts use.
    """
    texts = pc.replace_substring(texts, "\u2212", "-")
    point, comma = _read_with(texts, ".", ","), _read_with(texts, ",", ".")
    by_point, by_comma = ~np.isnan(point) & np.isnan(comma), np.isnan(point) & ~np.isnan(comma)
    points, commas = "." in seen or by_point.any(), "," in seen or by_comma.any()
    has_point, has_comma = contains(texts, "."), contains(texts, ",")
    # Among decimal commas, 1.234 may be a typing error or a thousand, unless 1.234,5 occurs too.
    as_point = (has_point & points | (by_point & has_comma).any()) & (not commas)
    as_comma = (has_comma & (commas or mark == ",") | (by_comma & has_point).any()) & (not points)
    if mark == ".":  # as in a workbook, where 1.125 may be a true number and so is never thousands
        as_point, as_comma = as_point | has_point & (points or not commas), as_comma & ~has_point
    either = np.abs(point - comma) > 0
    values = np.where(np.isnan(point) | (either & ~as_point), comma, point)
    ambiguous = either & ~as_point & ~as_comma
    return np.where(ambiguous, np.nan, values), ambiguous


def _read_with(texts: Texts, decimal: str, thousands: str) -> Floats:
    separator = rf"[{thousands}'’ \x{{a0}}\x{{202f}}]"
    grouped = matches(texts, _GROUPED % separator + rf"([{decimal}]\d*)?")
    values = _plain(pc.replace_substring(texts, ",", "."))
    values[contains(texts, thousands)] = np.nan
    joined = pc.replace_substring_regex(only(texts, grouped), separator, "")
    values[grouped] = _plain(pc.replace_substring(joined, ",", "."))
    return values


def _plain(texts: Texts) -> Floats:
    try:
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        is_plain = to_arrow(matches(texts, PLAIN))
        numbers = pc.if_else(is_plain, texts, to_texts(["nan"])[0]).cast(pa.float64())
    values = to_numpy(numbers) + 0.0  # no minus zero
    return np.where(np.abs(values) > LARGEST, np.nan, values)
