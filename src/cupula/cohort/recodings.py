"""The codebook's recodings, which a model carries so that later tables are read in the same way."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec.structs import asdict

from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.match import columns_for
from cupula.cohort.read import reread
from cupula.evaluate.groups import FEWEST
from cupula.forms.words import answer_key
from cupula.models.model import Model, Recoding
from cupula.tables.numbers import PLAIN


def recoding_of(cohort: Cohort, column: Column) -> Recoding:
    """How a column was recoded. Values that few patients share are left out, for privacy."""
    entry, cells = cohort.codebook.entry(column.header), cohort.grid.find(column.header)
    shared = np.flatnonzero(cells.counts >= FEWEST) if cells else ()
    common = {answer_key(cells.words[at]) for at in shared if cells}

    def shareable(values: Iterable[str], are_codes: bool) -> tuple[str, ...]:
        """A number that is only a code says nothing about a patient."""
        unique = dict.fromkeys(values)
        return tuple(
            x for x in unique if answer_key(x) in common or (are_codes and re.fullmatch(PLAIN, x))
        )

    codes = () if entry.form else shareable(entry.codes, column.kind != "number")
    missing, valid = shareable(column.entry.missing, True), shareable(entry.valid, False)
    return Recoding(missing, valid, {code: entry.codes[code] for code in codes}, entry.neutral)


def with_recodings(cohort: Cohort, model: Model) -> Cohort:
    """Read with the model's recodings, except where the table has a coding of its own."""
    entries, cautions = {}, []
    columns = columns_for(cohort, model.questions) if model.recodings else {}
    for question in model.questions:
        recoding, column = model.recodings.get(question.name), columns.get(question.name)
        if not (recoding and column):
            continue
        own, known = column.entry, {*recoding.codes, *recoding.missing, *question.levels}
        numbers = (answer_key(x) for x in column.cells.words if re.fullmatch(PLAIN, x))
        is_coded_alike = question.type == "number" or known.issuperset(numbers)
        used = Recoding(
            tuple(x for x in recoding.missing if x not in (*own.valid, *own.codes)),
            recoding.valid,
            recoding.codes if is_coded_alike and not own.codes else {},
            None if own.neutral else recoding.neutral,
        )
        entries[column.header] = CodebookEntry(**asdict(used))
        if used.in_words:
            cautions.append(f"As when the model was fitted: in {column.name}, {used.in_words}.")
    return reread(cohort.cautioned(*cautions), Codebook(columns=entries))
