"""pandas DataFrames."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cupula.errors import InputError
from cupula.tables import limits
from cupula.tables.cells import Cells, spell
from cupula.tables.grid import Grid, Labelling

SOURCE = "The DataFrame"
MOST_CODES = 30


def read_frame(frame: Any) -> Grid:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A table is a path or a pandas DataFrame, not a {type(frame).__name__}.")
    limits.check_size(SOURCE, *frame.shape)
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=index) if index else frame
    names = tuple(" ".join(spell(name).split()) for name in frame.columns)
    series = [column for _, column in frame.items()]
    labelling = {}
    for name, column in zip(names, series, strict=True):
        if isinstance(kind := column.dtype, pd.CategoricalDtype):
            # A few numbers would otherwise be read as a score.
            are_codes = kind.categories.dtype.kind in "iuf" and len(kind.categories) <= MOST_CODES
            if kind.ordered or are_codes:
                labels = {spell(x): spell(x) for x in kind.categories}
                labelling[name] = Labelling("", labels, "ordered" if kind.ordered else "unordered")
    columns, row_numbers = tuple(map(_cells, series)), np.arange(len(frame)) + 1
    return Grid(SOURCE, names, columns, row_numbers, labelling=labelling, typed=True)


def _cells(column: Any) -> Cells:
    holds_lists = column.dtype == object and not all(map(pd.api.types.is_hashable, column))
    index, values = pd.factorize(column.astype(str) if holds_lists else column)
    if values.dtype.kind in "iuf":
        texts = pa.array(values.to_numpy()).cast(pa.string())
    else:
        texts = pa.array(map(spell, values), pa.string())
    return Cells.of_texts(pa.concat_arrays([texts, pa.array([""])])).take(index)
