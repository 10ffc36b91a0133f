"""Reading a table in any format. A format's library is imported only when it is needed."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from cupula.errors import InputError
from cupula.files import NamedBytes, PathLike
from cupula.tables import limits
from cupula.tables.delimited import read_delimited
from cupula.tables.grid import Grid

if TYPE_CHECKING:
    from pandas import DataFrame

WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
LABELLED = re.compile(
    rb"(?P<sav>\$FL[23]@\(#\))|(?P<dta><stata_dta>|[\x66-\x73][\x01\x02]\x01)"
    rb"|(?P<por>.{0,200}SPSS PORT FILE|.{456,480}SPSSPORT)",
    re.DOTALL,
)
NOT_A_TABLE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(?:(?P<XML><\?xml)|(?P<HTML><(!doctype|html|table))|(?P<PDF>%PDF-)"
    rb'|(?P<JSON>[\[\s]*\{\s*")|(?P<gzip>\x1f\x8b)|(?P<Parquet>PAR1\x15)|(?P<R>RD[XA]\d\n)'
    rb"|(?P<SAS>\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}))",
    re.IGNORECASE,
)


GridSource: TypeAlias = "PathLike | NamedBytes | DataFrame"


def read_grid(
    table: GridSource,
    sheet: str | None = None,
    encoding: str | None = None,
    usual_sheet: str | None = None,
) -> Grid:
    """A file or a DataFrame as named columns of text. Its content tells its format, not its name.

    In a workbook, `sheet` must be there, and `usual_sheet` is read if it is.
    """
    if not isinstance(table, str | os.PathLike | NamedBytes):
        from cupula.tables.frame import read_frame

        return read_frame(table)
    file = NamedBytes.of(table, limits.FILE_BYTES)
    name, data = file.name, file.data
    if WORKBOOK.match(data):
        from cupula.tables.workbook import read_workbook

        return read_workbook(data, name, sheet, usual_sheet)
    if labelled := LABELLED.match(data):
        from cupula.tables.labelled import read_labelled

        return read_labelled(data, name, str(labelled.lastgroup), encoding)
    if other := NOT_A_TABLE.match(data):
        raise InputError(
            f"{name} is in the format {other.lastgroup}, which is not read as a table. "
            "Give a CSV, Excel, SPSS or Stata file."
        )
    if Path(name).suffix.lower() in (".xlsx", ".ods", ".sav", ".dta") and b"\0" in data:
        raise InputError(f"{name} is damaged, or is not what its name says. Save it again.")
    return read_delimited(data, name, encoding)
