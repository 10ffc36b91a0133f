"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from cupula.errors import InputError
from cupula.tables import limits
from cupula.tables.arrays import to_texts
from cupula.tables.cells import Cells
from cupula.tables.grid import Grid
from cupula.tables.page import below_header

SEPARATORS = "\t;|^,"
SAMPLE_BYTES = 1 << 19
SAMPLE_ROWS = 200
BLOCK_BYTES = 1 << 22
END = "\x00"
"""Added as a last row, which only a quote that is never closed can swallow."""


def read_delimited(data: bytes, source: str, encoding: str | None = None) -> Grid:
    data = decode(data, source, encoding).encode()
    if declared := re.match(rb'"?sep=([!#-~\t])"?[^\w\r\n]*(?=[\r\n])', data, re.IGNORECASE):
        data = data[declared.end() :]
    sample = data[:SAMPLE_BYTES].decode(errors="ignore")
    try:
        separator = declared[1].decode() if declared else _separator(sample)
        width = _commonest_width(sample, separator)[0]
        limits.check_size(source, max(data.count(b"\n"), data.count(b"\r")) - 1, width)
        # Arrow would take a blank line for a row of empty cells.
        data = re.sub(rb"\n(?=\r?\n)", b"\n ", data.rstrip(b"\r\n"))
        if re.search(rf'{re.escape(separator)} +"', sample):
            data = _without_padding(data, separator)
        return _parse(data, source, separator, width)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{source} cannot be read as a table: a quote is never closed, or a cell is too long."
        ) from None


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    if encoding:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError):
            raise InputError(f"{source} cannot be read in the encoding {encoding!r}.") from None
    else:
        found = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
        # Bytes are hardly ever valid UTF-8 by chance, however odd the text may look.
        text = str(max(found, key=lambda match: match.encoding == "utf_8", default=END))
    if END in text:
        raise InputError(
            f"{source} is not a table in UTF-8, UTF-16 or Windows-1252 text. Save it as CSV or "
            "xlsx, or name its encoding with --encoding."
        )
    return text.removeprefix("\ufeff")


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _commonest_width(sample: str, separator: str) -> tuple[int, int]:
    """The commonest number of fields among the rows that this separator splits, and how common."""
    widths = Counter(len(row) for row in islice(_rows(sample, separator), SAMPLE_ROWS))
    split = [(width, count) for width, count in widths.items() if width > 1]
    return max(split, key=lambda pair: pair[::-1], default=(1, 0))


def _separator(sample: str) -> str:
    """The one that splits most rows alike. csv.Sniffer fails on titles and on decimal commas."""
    only_decimal_commas = not re.search(r"\D,|,\D", sample)
    present = [mark for mark in SEPARATORS[: -1 if only_decimal_commas else None] if mark in sample]
    if len(present) < 2:
        return "".join(present) or ";"
    return max(present, key=lambda mark: _commonest_width(sample, mark)[1])


def _without_padding(data: bytes, separator: str) -> bytes:
    """Arrow would take a quote after a space for text."""
    padding = rb'("[^"]*")|(?<=%s) +(?=")' % re.escape(separator).encode()
    return re.sub(padding, rb"\1", data)


def _parse(data: bytes, source: str, separator: str, width: int) -> Grid:
    """Arrow reads the rows of the usual width, and hands back the others."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data + f"\n{END}{separator * width}".encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    rows = len(table) + len(ragged) - 1
    if ragged.pop(rows, "")[:1] != END:
        raise InputError(f'{source}: a quote (") in row {rows + 1} is never closed. Close it.')
    others: list[list[str]] = [next(_rows(text, separator), []) for text in ragged.values()]
    widths = np.full(rows, width)
    widths[[*ragged]] = [len(row) for row in others]
    limits.check_size(source, rows - 2, widths.max())

    was_ragged = np.zeros(rows, bool)
    was_ragged[[*ragged]] = True
    order = np.argsort(np.argsort(was_ragged, kind="stable"), kind="stable")
    page = []
    for position in range(max(width, widths.max())):
        usual = table[position].chunks if position < width else [to_texts([""] * len(table))]
        rest = to_texts(row[position] if position < len(row) else "" for row in others)
        cells = Cells.of_texts(pa.concat_arrays([*usual, rest]))
        page.append(Cells(cells.texts, cells.index[order]) if ragged else cells)
    return below_header(source, page, widths)
