"""The forms that change a codebook.

A form carries a copy of what it showed, and only what was changed on it is applied. So a page
that has been open for a while never undoes what was done in another tab.
"""

from typing import Any

from msgspec.structs import replace

from cupula.cohort.codebook import Codebook, CodebookEntry, ColumnType
from cupula.errors import InputError, with_options_renamed
from cupula.studies import specs
from cupula.studies.spec import Option
from cupula.web.forms import Form, decode
from cupula.web.studies.messages import ColumnView, TableView
from cupula.web.studies.options import number_in

READING = (
    Option("id", "column", "Patient identifier", "Rows that share it are one patient’s."),
    Option("centre", "column", "Centre", "For figures centre by centre."),
    Option("sheet", "text", "Sheet", "In a workbook with several."),
    Option("encoding", "text", "Encoding", "If not UTF-8, UTF-16 or Windows-1252."),
)
TYPES: dict[ColumnType, str] = {
    "yes_no": "Yes or no",
    "ordered": "Ordered categories",
    "unordered": "Categories",
    "number": "Number",
    "identifier": "Identifier",
    "text": "Free text",
    "date": "Date",
    "ignore": "Left out",
}


def shown_of_table(codebook: Codebook, reading: TableView | None) -> dict[str, str]:
    names = {column.header: column.name for column in reading.columns} if reading else {}
    shown = {option.name: getattr(codebook, option.name) or "" for option in READING}
    return shown | {role: names.get(shown[role], shown[role]) for role in ("id", "centre")}


def with_table_changes(codebook: Codebook, form: Form) -> Codebook:
    changes = _changes(form, [option.name for option in READING])
    start = Codebook() if form.text("start_afresh") else codebook
    if form.text("forget_rows"):
        start = replace(start, skip_rows={}, same_patient=(), dismissed=())
    return replace(start, **{name: text or None for name, text in changes.items()})


def typed_options(form: Form, reading: TableView | None) -> dict[str, str]:
    """The options that were changed. Before the first reading, that is all of them."""
    names = [option.name for option in READING]
    typed = _changes(form, names) if reading else {name: form.text(name) for name in names}
    return {name: text for name, text in typed.items() if text}


def with_answers(codebook: Codebook, form: Form) -> Codebook:
    """Each answer to a suggestion is sent as what it adds to the codebook.

    The first answer is ticked already, so it must not undo another that was given in a second tab.
    """
    for name in [name for name in form.fields if name.startswith("answer_")]:
        chosen = decode(form.text(name), Codebook)
        others = [decode(str(text), Codebook) for text in form.fields.getlist(f"other_{name}")]
        if chosen in others or all(codebook.merged(other) != codebook for other in others):
            codebook = codebook.merged(chosen)
    return codebook


def in_web_terms(message: str) -> str:
    """The message, with the web form's labels in place of command-line options."""
    options = (*READING, *(x for spec in specs().values() for x in spec.every_option))
    labels = {x.flag: x.label for x in options} | {
        "--codebook": "Add a codebook",
        "--exclude": "Leave columns out",
    }
    return with_options_renamed(message, lambda x, _: f"“{labels[x]}”" if x in labels else x)


def shown_of_column(codebook: Codebook, column: ColumnView) -> dict[str, str]:
    entry = codebook.entry(column.header)
    return {
        "type": "" if entry.type in (None, "ignore") else str(entry.type),
        "left_out": "yes" if column.left_out else "",
        "known": entry.known or "",
        "levels": "\n".join(entry.levels),
        "neutral": entry.neutral or "",
        "text": entry.text,
        "name": entry.name,
        "unit": entry.unit,
        "minimum": "" if entry.minimum is None else f"{entry.minimum:.12g}",
        "maximum": "" if entry.maximum is None else f"{entry.maximum:.12g}",
    }


def with_column_changes(codebook: Codebook, column: ColumnView, form: Form) -> Codebook:
    """Codes and missing values are added to those that are there, unless ticked for removal."""
    changes = _changes(form, list(shown_of_column(codebook, column)))
    if form.text("forget"):
        entry = codebook.entry(column.header)
        entry = replace(entry, role=None, known=None, blank=None, valid=(), dismissed=())
        entry = replace(entry, separator="", levels=()) if entry.separator else entry
        codebook = codebook.with_entry(column.header, entry)
    if "left_out" in changes:
        codebook = codebook.leaving_out(column.header, bool(changes.pop("left_out")))
    entry, dropped = codebook.entry(column.header), form.fields.getlist
    entry = replace(
        entry,
        codes={code: x for code, x in entry.codes.items() if code not in dropped("drop_code")},
        missing=tuple(value for value in entry.missing if value not in dropped("drop_missing")),
        **{name: _entry_value(name, text) for name, text in changes.items()},
    )
    added = CodebookEntry(
        codes=dict(map(_code, _lines(form.text("codes")))),
        missing=_lines(form.text("missing")),
        levels=entry.levels if "levels" in changes else (),
    )
    return codebook.with_entry(column.header, entry).corrected(column.header, added)


def with_columns_ticked(codebook: Codebook, reading: TableView, form: Form) -> Codebook:
    """A study's form ticks the columns to leave out, by name."""
    ticked = {*form.fields.getlist("exclude")}
    changed = ticked ^ {*decode(form.text("shown_exclude") or "[]", list[str])}
    for column in reading.columns:
        if column.name in changed and column.left_out != (column.name in ticked):
            codebook = codebook.leaving_out(column.header, column.name in ticked)
    return codebook


def _changes(form: Form, names: list[str]) -> dict[str, str]:
    shown = decode(form.text("shown") or "{}", dict[str, str])
    return {
        name: form.text(name)
        for name in names
        if _lines(form.text(name)) != _lines(shown.get(name, ""))
    }


def _entry_value(name: str, text: str) -> Any:
    match name:
        case "type":
            return next((kind for kind in TYPES if kind == text), None)
        case "known":
            return text if text in ("baseline", "follow_up") else None
        case "levels":
            return _lines(text)
        case "neutral":
            return text or None
        case "minimum" | "maximum":
            return number_in(text, name.capitalize()) if text else None
    return text


def _code(line: str) -> tuple[str, str]:
    value, _, meaning = map(str.strip, line.partition(" = " if " = " in line else "="))
    if not (value and meaning):
        raise InputError(f"“{line}” needs a value, then =, then what it stands for.")
    return value, meaning


def _lines(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))
