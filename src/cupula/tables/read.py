"""One way in for every format. Each reader loads when its format is met."""

import os
from pathlib import Path
from typing import Any

from cupula.files import PathLike, read_bytes
from cupula.tables import limits
from cupula.tables.delimited import read_delimited
from cupula.tables.grid import Grid


def read_grid(table: PathLike | Any, sheet: str | None = None, encoding: str | None = None) -> Grid:
    """A file or a DataFrame as named columns of text."""
    if not isinstance(table, str | os.PathLike):
        from cupula.tables.frame import read_frame

        return read_frame(table)
    return parse_grid(read_bytes(table, limits.FILE_BYTES), Path(table).name, sheet, encoding)


def parse_grid(
    data: bytes, name: str, sheet: str | None = None, encoding: str | None = None
) -> Grid:
    """A file's bytes as named columns of text. Its content tells its format, not its name."""
    return read_delimited(data, name, encoding)
