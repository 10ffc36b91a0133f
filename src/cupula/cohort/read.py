"""From a table, a codebook and the user's options to a cohort."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeAlias, TypedDict, Unpack

import numpy as np
from msgspec import structs

from cupula.cohort import declare, recognise, redcap_export
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.codebook_file import CodebookSource, load_codebook
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column, read_numbers
from cupula.cohort.redcap_boxes import with_boxes_read
from cupula.cohort.redcap_dictionary import is_dictionary
from cupula.errors import InputError, listing, suggestion
from cupula.forms.words import name_key
from cupula.tables.grid import Grid
from cupula.tables.problems import refusal, rows_phrase
from cupula.tables.read import GridSource, read_grid

TableSource: TypeAlias = "GridSource | Cohort"


class ReadOptions(TypedDict, total=False):
    """How to read a table. These are the options that every command with a table takes."""

    codebook: CodebookSource | None
    id: str | None
    exclude: str | Sequence[str] | None
    centre: str | None
    sheet: str | None
    encoding: str | None


def read_cohort(table: TableSource, **options: Unpack[ReadOptions]) -> Cohort:
    """Read a file or a DataFrame as it is written. An option overrules the codebook."""
    cohort = open_cohort(table, **options)
    cohort.refuse(cohort.grid.problems)
    return cohort


def open_cohort(table: TableSource, **options: Unpack[ReadOptions]) -> Cohort:
    """As `read_cohort`, but the caller must report the rows in `grid.problems`."""
    if unknown := sorted(options.keys() - ReadOptions.__optional_keys__):
        advice = suggestion(unknown[0], ReadOptions.__annotations__)
        raise TypeError(f"Unexpected keyword {unknown[0]!r}. {advice}")
    if isinstance(table, Cohort):
        if any(options.values()):
            raise TypeError("A Cohort is already read. Give these options to read_cohort.")
        return table
    codebook = load_codebook(options.get("codebook"))
    usual_sheet = codebook.sheet
    given = {key: options.get(key) for key in ("id", "centre", "sheet", "encoding")}
    codebook = structs.replace(codebook, **{key: x for key, x in given.items() if x})
    grid = read_grid(table, options.get("sheet"), codebook.encoding, usual_sheet)
    if is_dictionary(grid):
        raise InputError(
            f"{grid.source} is a REDCap data dictionary, which holds no patients. Give the data "
            "export as the table, and this file with --codebook."
        )
    return _cohort_of(grid, codebook, options)


def reread(cohort: Cohort, *additions: Codebook) -> Cohort:
    """The same cells, read with these added to the codebook."""
    codebook = reduce(Codebook.merged, additions, cohort.codebook)
    return cohort if codebook == cohort.codebook else _cohort_of(cohort.grid, codebook, {})


def _cohort_of(grid: Grid, codebook: Codebook, options: ReadOptions) -> Cohort:
    grid = _patient_rows(grid, codebook)
    columns = tuple(declare.declared_columns(grid, codebook))
    cohort = _as_records(Cohort(grid, columns, grid.row_numbers, grid.empty_rows, codebook))
    split = (box for column in cohort.columns for box in declare.split_choices(column, codebook))
    renamed = (replace(c, name=c.entry.name) if c.entry.name else c for c in split)
    cohort = replace(cohort, columns=tuple(renamed))
    if faults := [fault for column in cohort.columns for fault in declare.entry_faults(column)]:
        raise refusal(grid.source, faults)
    cautions = (*grid.cautions, *_unmatched(codebook, [c.header for c in columns], cohort))
    cohort = _with_options(cohort, options)
    read_numbers(cohort.columns)
    columns = _with_twins_marked([*map(declare.with_soft_limits, cohort.columns)])
    return replace(cohort, columns=columns, cautions=cautions)


def _patient_rows(grid: Grid, codebook: Codebook) -> Grid:
    """Without the rows that are empty, or that the codebook says to skip."""
    filled, skipped = np.zeros((2, len(grid)), bool)
    for cells in grid.columns:
        if not filled.all():
            filled |= cells.filled
    for name, values in codebook.skip_rows.items():
        if (marks := grid.find(name)) is not None:
            skipped |= marks.per_row(np.isin(marks.words, values)) & filled
    if not (filled & ~skipped).any():
        grid.require_sound()
        raise InputError(f"{grid.source} has no rows below its header. It needs a row per patient.")
    if skipped.any():
        caution = f"The codebook skips {rows_phrase(grid.row_numbers[skipped])}, as not patients."
        grid = replace(grid, cautions=(*grid.cautions, caution))
    if not filled.all() and len(grid.columns) > 1:  # in a lone column, it is a missing value
        grid, skipped = replace(grid, empty_rows=grid.row_numbers[~filled]), skipped | ~filled
    return grid.take(~skipped) if skipped.any() else grid


def _as_records(cohort: Cohort) -> Cohort:
    """A REDCap export with its checkboxes and missing codes read, and a row per record."""
    codebook = cohort.codebook
    columns = with_boxes_read(cohort.columns, codebook)
    if redcap_export.is_export(columns):
        columns = [*map(redcap_export.without_missing_codes, columns)]
    cohort = replace(cohort, columns=tuple(columns))
    if not redcap_export.has_events(columns):
        return cohort
    # The record is on every row, unlike a hospital number. REDCap puts it before its own columns.
    first = columns[0].name if columns[1:] and redcap_export.is_system(columns[1]) else ""
    in_dictionary = [name for name, entry in codebook.columns.items() if entry.form]
    named = map(cohort.find, filter(None, [codebook.id, "record_id", first, *in_dictionary[:1]]))
    record = next((c for c in named if c and c.cells.filled.all()), columns[0])
    wide, row_numbers = redcap_export.one_row_per_record(cohort.source, record, columns)
    entries = {name_key(name): entry for name, entry in codebook.columns.items()}
    for column in columns:
        entries.pop(name_key(column.name), None)
    for position, column in enumerate(wide):
        dated = f"{column.header}_{column.occasion.name}" if column.occasion else ""
        header = dated if name_key(dated) in entries else column.header
        if entry := entries.get(name_key(header)):
            if entry.name:  # a renamed column counts as baseline
                column = replace(column, occasion=None, timing="baseline")
            wide[position] = replace(declare.with_entry(column, entry), header=header)
    return replace(cohort, columns=tuple(wide), row_numbers=row_numbers, empty_rows=row_numbers[:0])


def _with_twins_marked(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Mark the columns that share a name. All but the first are renamed to their header."""
    uses, seen, marked = Counter(c.name.casefold() for c in columns), set(), []
    for column in columns:
        if uses[key := column.name.casefold()] > 1:
            name = column.header if key in seen else column.name
            column = replace(column, name=name, twin=column.name)
        seen.add(key)
        marked.append(column)
    return tuple(marked)


def _unmatched(codebook: Codebook, headers: Sequence[str], cohort: Cohort) -> list[str]:
    """A table may lack some of a codebook's columns, but a misspelt name should be seen."""
    present = {*map(name_key, headers)}
    absent = [x for x in codebook.columns if name_key(x) not in present and not cohort.find(x)]
    if absent and len(absent) == len(codebook.columns):
        raise InputError(
            f"The codebook describes {listing(absent)}, and {cohort.source} has none of them. Its "
            f"columns are {listing(headers)}."
        )
    absent = [name for name in absent if not codebook.columns[name].form]
    return [f"The codebook describes {listing(absent)}, which the table lacks."] if absent else []


def _with_options(cohort: Cohort, options: ReadOptions) -> Cohort:
    """Mark the identifier, and leave columns out. The codebook keeps these choices, by header."""
    codebook, by_header = cohort.codebook, {column.header: column for column in cohort.columns}

    def chosen(in_codebook: str | None, option: str | None) -> Column | None:
        """A codebook gives a column's header, which may be another column's new name."""
        if in_codebook and (option or in_codebook not in by_header):
            return cohort.named(in_codebook)
        return by_header.get(in_codebook or "")

    identifier = chosen(codebook.id, options.get("id"))
    centre, exclude = chosen(codebook.centre, options.get("centre")), options.get("exclude") or ()
    asked = [
        name if name in by_header or cohort.occasions(name) else cohort.named(name).header
        for name in ([exclude] if isinstance(exclude, str) else exclude)
    ]
    codebook = structs.replace(
        codebook,
        id=identifier and identifier.header,
        centre=centre and centre.header,
        exclude=tuple(dict.fromkeys([*codebook.exclude, *asked])),
    )
    unwanted = {column for column in cohort.columns if column.entry.type == "ignore"}
    for name in codebook.exclude:
        unwanted.update(filter(None, [by_header.get(name) or cohort.find(name)]))
        unwanted.update(cohort.occasions(name))
    unwanted -= {identifier, centre}  # they are needed, and are never predictors
    kept = [column for column in cohort.columns if column not in unwanted]
    if identifier:
        marked = declare.with_entry(identifier, CodebookEntry(type="identifier"))
        kept[kept.index(identifier)] = marked
    left_out = tuple(column for column in cohort.columns if column in unwanted)
    cohort = replace(cohort, columns=tuple(kept), left_out=left_out, codebook=codebook)
    named = (c for c in kept if recognise.is_centre(c.name, c.answers.texts) and not c.blank.all())
    return replace(cohort, centre_header=codebook.centre or next((c.header for c in named), None))
