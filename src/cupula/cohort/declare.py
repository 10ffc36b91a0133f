"""Applying the codebook, and a file's own labels, to each column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from cupula import knowledge
from cupula.cohort import recognise, redcap_export
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.column import Column
from cupula.errors import suggestion
from cupula.forms import words
from cupula.forms.words import name_key
from cupula.tables.cells import Cells, to_texts
from cupula.tables.grid import Grid, Labelling
from cupula.tables.numbers import parse_numbers


def declared_columns(grid: Grid, codebook: Codebook) -> list[Column]:
    """The grid's columns, named as in a raw export, each with its entry."""
    names = _field_names(grid.names, codebook)
    entries = {name_key(name): entry for name, entry in codebook.columns.items()} | codebook.columns
    columns, uses = [], Counter[str]()
    for written, name, cells in zip(grid.names, names, grid.columns, strict=True):
        uses[name.casefold()] += 1
        header = name if uses[name.casefold()] == 1 else f"{name} ({uses[name.casefold()]})"
        entry = entries.get(header) or entries.get(name_key(header)) or CodebookEntry()
        if entry.form and _holds_labels(cells, entry, name_key(written) != name_key(name)):
            recoded = [x for x in entry.levels if x in entry.codes and not x.lstrip("-").isdigit()]
            entry = structs.replace(entry, codes={label: entry.codes[label] for label in recoded})
        entry = structs.replace(entry, missing=(*codebook.missing, *entry.missing))
        column = Column(name, cells, CodebookEntry(), grid.row_numbers, grid.mark, header)
        column = _without_missing(column, entry.missing)
        if labelling := grid.labelling.get(written):
            column = _labelled(column, labelling, entry)
        columns.append(with_entry(column, entry))
    return columns


def with_entry(column: Column, entry: CodebookEntry) -> Column:
    """Apply a codebook's entry. Its codes may name the file's own codes, or their labels."""
    before, said = column.entry, entry.said
    if entry.type == "number" and not entry.codes:
        said |= {"codes": {}, "levels": ()}
    elif entry.codes and before.codes:
        meaning = {words.answer_key(code): label for code, label in entry.codes.items()}
        relabelled = {
            code: meaning.get(words.answer_key(code), meaning.get(words.answer_key(label), label))
            for code, label in before.codes.items()
        }
        levels = entry.levels or tuple(dict.fromkeys(relabelled.values()))
        said |= {"codes": entry.codes | relabelled, "levels": levels}
    column = replace(column, entry=structs.replace(before, **said))
    if entry.blank:
        last_filled = np.maximum.accumulate(np.arange(len(column.cells)) * column.cells.filled)
        column = replace(column, cells=column.cells.take(last_filled))
    return _without_missing(column, entry.missing)


def with_soft_limits(column: Column) -> Column:
    """In REDCap a minimum or maximum only warns, so values outside it are kept."""
    question = column.question if column.entry.form and column.entry.type == "number" else None
    if not (question and question.is_invalid(column.text_codes).any()):
        return column
    unlimited = replace(column, entry=structs.replace(column.entry, minimum=None, maximum=None))
    return unlimited.cautioned(
        f"Not every value of {column.name} is {question.allowed}, as the dictionary expects. "
        "REDCap allows that, so all were used. Check them for typing errors."
    )


def split_choices(column: Column, codebook: Codebook) -> list[Column]:
    """A column whose cells list several choices becomes a yes/no column for each."""
    if not column.entry.separator:
        return [column]
    ticks = [{*map(words.answer_key, x.split(column.entry.separator))} for x in column.cells.words]
    boxes = []
    for choice in column.entry.levels:
        said = to_texts("yes" if words.answer_key(choice) in x else "no" for x in ticks)
        cells = column.cells.respelled(said).blanked(column.cells.per_row(column.unknown))
        name, entry = f"{column.name}: {choice}", CodebookEntry(known=column.entry.known)
        box = Column(name, cells, entry, column.row_numbers, column.mark, name)
        boxes.append(with_entry(box, codebook.entry(name)))
    return [replace(column, entry=CodebookEntry(type="text")), *boxes]


def entry_faults(column: Column) -> list[str]:
    """What is wrong with the codebook's entry for a column."""
    entry, faults = column.entry, []
    if entry.category:
        keys = [key for parts in knowledge.read("history_categories").values() for key in parts]
        if entry.category not in keys:
            advice = suggestion(entry.category, keys)
            faults.append(f"has the unknown category {entry.category!r}. {advice}")
    if entry.minimum is not None and entry.maximum is not None and entry.minimum > entry.maximum:
        faults.append("has a minimum above its maximum. Correct them.")
    return [f"In the codebook, the column {column.name} {fault}" for fault in faults]


def _field_names(headers: Sequence[str], codebook: Codebook) -> list[str]:
    """REDCap's field names. A labelled export has the wording as headers, which can repeat."""
    present = {*map(name_key, headers)}
    by_wording: dict[str, list[str]] = {}
    for name, entry in codebook.columns.items():
        if entry.text and name_key(name) not in present:
            by_wording.setdefault(words.wording_key(entry.text), []).append(name)
    listed = {name_key(name): name for name in codebook.columns}
    has_events = name_key("".join(headers[1:2])) == "eventname"
    is_export = has_events or bool(present & {"complete?", "repeatinstance"})
    names, system = [], redcap_export.LABELLED if is_export else {}
    for header in headers:
        if field := listed.get(name_key(header)):
            is_field = codebook.columns[field].form and header not in codebook.columns
            names.append(field if is_field else header)
        elif fields := by_wording.get(words.wording_key(header)):
            names.append(fields.pop(0))
        else:
            names.append(system.get(header.casefold(), header))
    return words.distinct(names) if is_export else names


def _holds_labels(cells: Cells, entry: CodebookEntry, headed_by_wording: bool) -> bool:
    """Whether a REDCap export holds the labels of a field's choices, and not their codes."""
    if not entry.codes:
        return False
    given = {*map(words.answer_key, cells.words)}
    codes, labels = ({*map(words.answer_key, side)} for side in (entry.codes, entry.levels))
    as_labels, as_codes = len(given & labels), len(given & codes)
    return as_labels > as_codes or (as_labels == as_codes and headed_by_wording)


def _without_missing(column: Column, missing: Sequence[str]) -> Column:
    if not missing:
        return column
    keys, cells, codes = {*map(words.answer_key, missing)}, column.cells, column.entry.codes
    keys |= {words.answer_key(code) for code in codes if words.answer_key(codes[code]) in keys}
    found = np.array([words.answer_key(text) in keys for text in cells.words], bool)
    found |= np.isin(parse_numbers(cells.texts).values, parse_numbers(to_texts(missing)).values)
    return replace(column, cells=cells.blanked(found[cells.index]))


def _labelled(column: Column, labelling: Labelling, said: CodebookEntry) -> Column:
    """Use a file's value labels as the answers, unless the column is a measurement."""
    column = replace(column, entry=CodebookEntry(text=labelling.text), group=labelling.group)
    labels, type = dict(labelling.labels), labelling.type
    if not labels:
        return with_entry(column, CodebookEntry(type="date")) if type == "date" else column
    unknown = [code for code, label in labels.items() if words.means_unknown(label)]
    given = {*column.cells.words} - {""}
    bare, answers = given - {*labels}, {*labels} - {*unknown}
    # A measurement has labels on only a few of its values, such as the ends of its scale.
    surplus = len(answers & given) - len(bare)
    is_labelled = surplus > 0 or (surplus == 0 and len(answers) > len(bare) + 2)
    if said.type == "number" or not (answers & given and (is_labelled or len(given) <= 2)):
        return replace(_without_missing(column, unknown), value_labels=tuple(labels.items()))
    if len(answers | bare) <= 2 or type == "date":
        type = None
    if type == "ordered":  # "don't know" is not the top of a scale
        column = _without_missing(column, unknown)
        labels = {code: label for code, label in labels.items() if code in answers}
    codes = sorted({*labels, *bare}, key=words.natural_order) if bare else labels
    levels = tuple(dict.fromkeys(labels.get(code, code) for code in codes))
    if type is None and recognise.has_many_rare_values(column.cells.counts):
        levels = ()  # a statistics package also labels the names that it encodes
    return with_entry(column, CodebookEntry(codes=labels, levels=levels, type=type))
