"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from cupula.errors import InputError
from cupula.tables import limits
from cupula.tables.cells import Cells, in_threads, to_texts
from cupula.tables.grid import Grid
from cupula.tables.layout import below_header

SEPARATORS = "\t;|^,"
USUAL_ENCODING = "Windows-1252"
SAMPLE_BYTES = 1 << 19
SAMPLE_ROWS = 200
BLOCK_BYTES = 1 << 23
END = "\x00"
"""Added as a last row. If it is missing after parsing, a quote was never closed."""


def read_delimited(data: bytes, source: str, encoding: str | None = None) -> Grid:
    data, read_as = as_utf8(data, source, encoding)
    if declared := re.match(rb'"?sep=([!#-~\t])"?[^\w\r\n]*(?=[\r\n])', data, re.IGNORECASE):
        data = data[declared.end() :]
    sample = data[:SAMPLE_BYTES].decode(errors="ignore")
    if not sample.strip("\r\n"):
        return below_header(source, [])
    try:
        separator = declared[1].decode() if declared else _separator(sample)
        width = _commonest_width(sample, separator)[0]
        if _has_row_names(sample, separator, width):
            data = f'""{separator}'.encode() + data
        limits.check_size(source, (data.count(b"\n") or data.count(b"\r")) - 1, width)
        data = _for_arrow(data, sample, separator)
        grid = _in_row_order(source, *_split(data, source, separator, width))
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{source} cannot be read as a table: a quote is never closed, or a cell is too long."
        ) from None
    caution = (
        f"The file is not Unicode, and was read as {read_as}. If its accents look wrong, save it "
        "as CSV UTF-8, or name its encoding with --encoding."
    )
    cautions = (caution, *grid.cautions) if read_as else grid.cautions
    return replace(grid, comma_locale=separator not in ", " and width > 1, cautions=cautions)


def as_utf8(data: bytes, source: str, encoding: str | None = None) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it was read in if it was not Unicode."""
    encodings = ["utf_16" if b"\0" in data else "utf_8", "utf_16", encoding or USUAL_ENCODING]
    # Take the first encoding that works. Guessing by the text would turn "≥3" into "â‰¥3".
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=10, preemptive_behaviour=False,
        cp_isolation=encodings,
    ).best()  # fmt: skip
    if match is None or "\0" in str(match):
        raise InputError(
            f"{source} is not a table in UTF-8, UTF-16 or the encoding "
            f"{encoding or USUAL_ENCODING!r}. Save it as CSV or xlsx, or name its encoding with "
            "--encoding."
        )
    is_unicode = match.encoding.startswith("utf") or data.isascii()
    return str(match).encode(), "" if is_unicode else encoding or USUAL_ENCODING


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _commonest_width(sample: str, separator: str) -> tuple[int, int]:
    """The commonest number of fields among the rows that this separator splits, and how common."""
    widths = Counter(len(row) for row in islice(_rows(sample, separator), SAMPLE_ROWS))
    split = [(width, count) for width, count in widths.items() if width > 1]
    return max(split, key=lambda pair: pair[::-1], default=(1, 0))


def _separator(sample: str) -> str:
    """The one that splits most rows alike.

    csv.Sniffer fails on titles, and clevercsv splits a lone column at its decimal commas.
    """
    # R's write.table uses spaces. With no quotes, three columns are needed to be sure.
    if re.match(
        r'"[^"\n]*"( "[^"\n]*")+\r?\n|[\w.]+( [\w.]+){2,}\r?\n([\w.-]+ ){2,}[\w.-]+\r?\n', sample
    ) and _commonest_width(sample, " ")[1] + 1 >= min(sample.count("\n"), SAMPLE_ROWS):
        return " "
    only_decimal_commas = not re.search(r"\D,|,\D", sample)
    present = [mark for mark in SEPARATORS[: -1 if only_decimal_commas else None] if mark in sample]
    if len(present) < 2:
        return "".join(present) or ";"
    return max(present, key=lambda mark: _commonest_width(sample, mark)[1])


def _has_row_names(sample: str, separator: str, width: int) -> bool:
    """R writes a quoted name before each row, and no header for those names."""
    is_quoted = re.match(rf'(".*"\r?\n)"[^"]*"{re.escape(separator)}', sample)
    return bool(is_quoted) and len(next(_rows(sample, separator))) == width - 1 > 1


def _for_arrow(data: bytes, sample: str, separator: str) -> bytes:
    """Arrow would misread a quote after a space, and fill a blank line with empty cells."""
    if re.search(rf'{re.escape(separator)} +"', sample):
        data = re.sub(rb'("[^"]*")|(?<=%s) +(?=")' % re.escape(separator).encode(), rb"\1", data)
    if data.endswith((b"\n\n", b"\n\r\n")):
        data = data.rstrip(b"\r\n")
    return re.sub(rb"\n(?=\r?\n)", b"\n ", data)


def _split(
    data: bytes, source: str, separator: str, width: int
) -> tuple[list[Any], dict[int, list[str]]]:
    """The columns of the rows that have the usual width, and the other rows by their position."""
    quoted = b'"' in data
    if quoted:
        line_break = b"" if data.endswith((b"\n", b"\r")) else b"\n"
        data += line_break + separator.join(END * width).encode()
    names = [str(position) for position in range(width)]
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    def read(handler: Callable[[Any], str] | None) -> Any:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=not handler and len(data) > BLOCK_BYTES,
                block_size=BLOCK_BYTES,
                column_names=names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )

    try:
        table = read(None)
    except pa.ArrowInvalid:  # only on one thread can Arrow say where the ragged rows are
        table = read(set_aside)
    if quoted and (not table or table[0][-1].as_py() != END):
        row = len(table) + len(ragged)
        raise InputError(f'{source}: a quote (") in row {row} is never closed. Close it.')
    others = {at: next(_rows(text, separator), []) for at, text in ragged.items()}
    return table.slice(0, len(table) - quoted).columns, others


def _in_row_order(source: str, usual: list[Any], ragged: dict[int, list[str]]) -> Grid:
    """Put the ragged rows back in their places."""
    width, regular = len(usual), len(usual[0])
    widths = np.full(regular + len(ragged), width)
    widths[[*ragged]] = [len(row) for row in ragged.values()]
    limits.check_size(source, len(widths) - 2, widest := max(width, widths.max()))
    if widest > width:
        usual += [pa.chunked_array([to_texts([""] * regular)])] * (widest - width)
    was_ragged = np.isin(np.arange(len(widths)), [*ragged])
    order = np.argsort(np.argsort(was_ragged, kind="stable")) if ragged else slice(None)

    def column(position: int) -> Cells:
        rest = to_texts(row[position] if position < len(row) else "" for row in ragged.values())
        cells = Cells.of_texts(pa.concat_arrays([*usual[position].chunks, rest]))
        usual[position] = None  # its memory serves the next column
        return Cells(cells.texts, cells.index[order])

    return below_header(source, in_threads(column, range(widest), regular), widths)
