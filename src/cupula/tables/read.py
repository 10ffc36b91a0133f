"""One way in for every format. Each reader loads when its format is met."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from cupula.errors import InputError
from cupula.files import PathLike, read_bytes
from cupula.tables import limits
from cupula.tables.delimited import read_delimited
from cupula.tables.grid import Grid

if TYPE_CHECKING:
    from pandas import DataFrame

WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
SPSS = re.compile(rb"\$FL[23]@\(#\)")
STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
NOT_A_TABLE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(?:(?P<XML><\?xml)|(?P<HTML><(!doctype|html|table))|(?P<PDF>%PDF-)"
    rb'|(?P<JSON>[\[\s]*\{\s*")|(?P<gzip>\x1f\x8b))',
    re.IGNORECASE,
)


@dataclass(frozen=True)
class NamedBytes:
    """A file that is held in memory, such as an upload."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def of(cls, file: "PathLike | NamedBytes", limit: int) -> "NamedBytes":
        if isinstance(file, NamedBytes):
            return file
        return cls(Path(file).name, read_bytes(file, limit))


GridSource: TypeAlias = "PathLike | NamedBytes | DataFrame"


def read_grid(table: GridSource, sheet: str | None = None, encoding: str | None = None) -> Grid:
    """A file or a DataFrame as named columns of text."""
    if not isinstance(table, str | os.PathLike | NamedBytes):
        from cupula.tables.frame import read_frame

        return read_frame(table)
    file = NamedBytes.of(table, limits.FILE_BYTES)
    return parse_grid(file.data, file.name, sheet, encoding)


def parse_grid(
    data: bytes, name: str, sheet: str | None = None, encoding: str | None = None
) -> Grid:
    """A file's bytes as named columns of text. Its content tells its format, not its name."""
    if WORKBOOK.match(data):
        from cupula.tables.workbook import read_workbook

        return read_workbook(data, name, sheet)
    if SPSS.match(data) or STATA.match(data):
        from cupula.tables.labelled import read_labelled

        return read_labelled(data, name, "SPSS" if SPSS.match(data) else "Stata", encoding)
    if other := NOT_A_TABLE.match(data):
        raise InputError(
            f"{name} is a {other.lastgroup} file, not a table. "
            "Give a CSV, Excel, SPSS or Stata file."
        )
    if Path(name).suffix.lower() in (".xlsx", ".ods", ".sav", ".dta") and b"\0" in data:
        raise InputError(f"{name} is damaged, or is not what its name says. Save it again.")
    return read_delimited(data, name, encoding)
