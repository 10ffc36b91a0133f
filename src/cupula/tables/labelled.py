"""SPSS and Stata files, which carry their own wording, value labels and missing codes."""

import io
import re
from typing import Any, Literal

import numpy as np
import pyreadstat

from cupula.errors import InputError
from cupula.tables import limits
from cupula.tables.cells import Cells, spell
from cupula.tables.grid import Grid, Labelling

_DATE_FORMAT = re.compile(r"%-?[td]|[AEJS]?DATE|[DM]?TIME|YMDHMS|QYR|MOYR|WKYR")


def read_labelled(data: bytes, source: str, suffix: str, encoding: str | None) -> Grid:
    maker = "Stata" if suffix == "dta" else "SPSS"

    def read(**options: Any) -> Any:
        # Declared missing codes arrive empty. Its pandas output can turn a Stata blank into 0.
        # No study reads a date, and one that is impossible would stop the conversion.
        options |= {"output_format": "dict", "disable_datetime_conversion": True}
        if suffix != "por":
            options["encoding"] = encoding
        try:
            return getattr(pyreadstat, f"read_{suffix}")(io.BytesIO(data), **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
            raise InputError(
                f"{source} cannot be read as a file of {maker} ({error}). Save it again or, if its "
                "text is at fault, name its encoding with --encoding."
            ) from None

    meta = read(metadataonly=True)[1]
    width = max(meta.number_columns, 1)
    limits.check_size(source, meta.number_rows or 0, width, limits.WORKBOOK_CELLS)
    # Some files do not say how many rows they have.
    most = None if meta.number_rows else min(limits.ROWS, limits.WORKBOOK_CELLS // width) + 1
    table, meta = read(row_limit=most or 0)
    columns = tuple(_cells(table[name], meta.readstat_variable_types[name]) for name in table)
    rows = len(columns[0]) if columns else 0
    limits.check_size(source, rows, width, limits.WORKBOOK_CELLS)
    labelling = {name: _labelling(meta, name) for name in table}
    return Grid(source, tuple(table), columns, np.arange(rows) + 1, labelling=labelling, typed=True)


def _cells(values: list[Any], storage: str) -> Cells:
    if storage == "float":  # Stata's default, in which 0.53 is 0.5299999713897705
        values = [float(str(np.float32(x))) if isinstance(x, float) else x for x in values]
    return Cells.of_values(values)


def _labelling(meta: Any, name: str) -> Labelling:
    labels = meta.variable_value_labels.get(name, {})
    type: Literal["ordered", "date"] | None = None
    if _DATE_FORMAT.match(meta.original_variable_types.get(name) or ""):
        type = "date"
    elif meta.variable_measure.get(name) == "ordinal":
        type = "ordered"
    return Labelling(
        (meta.column_names_to_labels.get(name) or "").strip(),
        {spell(code).strip(): label.strip() for code, label in labels.items() if label.strip()},
        type,
    )
