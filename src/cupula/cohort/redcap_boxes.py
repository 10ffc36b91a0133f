"""REDCap's checkboxes. A box that was never shown is exported as 0, and read as unanswered."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from cupula.cohort.codebook import Codebook
from cupula.cohort.column import Column
from cupula.cohort.redcap_export import is_status, is_system
from cupula.forms import words
from cupula.forms.skip_logic import COMPARISONS
from cupula.records import Mask
from cupula.tables.cells import Cells, to_texts
from cupula.tables.numbers import parse_numbers

LONGEST_LOGIC = 5_000
_BOX = re.compile(r"(.+?)(?:___(\w+)| ?\(choice=(.*)\))")
_OPERAND = re.compile(r"""\[(\w+)(?:\(([^()]*)\))?\]|'([^']*)'|"([^"]*)"|(-?\d+\.?\d*)""")


def with_boxes_read(columns: Sequence[Column], codebook: Codebook) -> list[Column]:
    """The columns, with a blank in each box that its patient never saw."""
    boxed = [column for column in columns[1:] if _BOX.fullmatch(column.name)]
    read = {column: column for column in columns} | {box: _as_ticks(box) for box in boxed}
    ticked = {box: _rows_where(read[box], words.yes_or_no) for box in boxed}
    by_name = {column.name: column for column in columns}

    def raw_values(name: str) -> Cells:
        column = by_name[name]
        return _as_codes(ticked[column]) if column in ticked else _raw(column, codebook)

    for form in _forms(columns[1:]) if ticked else ():
        opened = _opened(form, ticked)
        fields: dict[str, list[Column]] = {}
        for box in filter(ticked.__contains__, form):
            fields.setdefault(_BOX.sub(r"\1", box.name), []).append(box)
        for field, boxes in fields.items():
            shown = _shown(boxes[0].entry.shown_if, raw_values)
            seen = np.any([ticked[box] for box in boxes], axis=0)
            if shown is not None:
                seen |= opened & shown
            declared = any(box.entry.form for box in boxes)
            missing_boxes = [box for box in boxes if _is_missing_code(box, declared)]
            is_missing = np.any([ticked[box] for box in missing_boxes], axis=0)
            for box in boxes:
                # "Don't know", where the form offers it, is an answer to its own box.
                is_offered = box.entry.form and box in missing_boxes
                unanswered = ~seen if is_offered else ~seen | is_missing
                read[box] = replace(box, cells=read[box].cells.blanked(unanswered))
            if shown is None:
                read[boxes[0]] = read[boxes[0]].cautioned(
                    f"Cupula cannot follow the branching logic of {field}, so rows with "
                    'none of its boxes ticked are unanswered. If they mean no, set neutral = "no" '
                    "for each box in a codebook."
                )
    return list(read.values())


def _forms(columns: Sequence[Column]) -> list[list[Column]]:
    """The columns by form. A form ends with its status column, or where the dictionary says."""
    forms: list[list[Column]] = [[]]
    statuses = {c.name.removesuffix("_complete"): c for c in columns if is_status(c)}
    for column in columns:
        named = next((other.entry.form for other in forms[-1] if other.entry.form), "")
        if named and column.entry.form not in ("", named):
            forms.append([])
        if is_status(column) or not is_system(column):
            forms[-1].append(column)
        if is_status(column):
            forms.append([])
    for form in forms:  # its columns may have been moved, so its status is found by name
        if status := statuses.get(max((c.entry.form for c in form), default="")):
            form[:] = [*(c for c in form if not is_status(c)), status]
    return [form for form in forms if form]


def _opened(form: Sequence[Column], ticked: Mapping[Column, Mask]) -> Mask:
    """The rows in which the form was filled in. Calculated fields do not count."""
    saved = np.zeros(len(form[0].cells), bool)
    *fields, last = form
    if is_status(last):
        saved = _rows_where(last, lambda x: words.answer_key(x) not in ("", "0", "incomplete"))
    else:
        fields.append(last)
    entered = [saved]
    for column in fields:
        # With no dictionary, a field that is filled whenever the status is may be calculated.
        may_be_calculated = not column.entry.form and saved.any()
        if column in ticked:
            entered.append(ticked[column])
        elif not column.entry.formula and not (
            may_be_calculated and column.cells.filled[last.cells.filled].all()
        ):
            entered.append(column.cells.filled)
    return np.asarray(np.any(entered, axis=0))


def _is_missing_code(box: Column, has_dictionary: bool) -> bool:
    """Whether the box means "not known". REDCap adds such boxes, and no dictionary lists them."""
    label = _label(box)
    if box.entry.form or label:
        return bool(label) and words.means_unknown(label)
    code = _BOX.sub(r"\2", box.name).lstrip("_")
    is_nines = bool(re.fullmatch(r"9{2,}[789]|([678])\1{2,}", code))
    return has_dictionary or is_nines or words.means_unknown(code)


def _label(box: Column) -> str:
    named = _BOX.fullmatch(box.entry.text) or _BOX.fullmatch(box.name)
    return (named and named[3]) or ""


def _as_ticks(box: Column) -> Column:
    """One kind of labelled export has the choice's label where it is ticked, and else nothing."""
    given = {*map(words.answer_key, box.cells.words)} - {""}
    shows_label = given == {words.answer_key(_label(box))}
    return replace(box, cells=_as_codes(box.cells.filled)) if shows_label else box


def _rows_where(column: Column, test: Callable[[str], object]) -> Mask:
    return column.cells.per_row(np.array([bool(test(text)) for text in column.cells.words]))


def _as_codes(ticked: Mask) -> Cells:
    return Cells(to_texts("01"), ticked.astype(np.int32)).take(slice(None))


def _raw(column: Column, codebook: Codebook) -> Cells:
    """The column's codes, which branching logic compares."""
    if column.entry.codes:
        return column.cells
    codes = {label: code for code, label in codebook.entry(column.name).codes.items()}
    if column.entry.type == "yes_no":
        codes = {"Yes": "1", "No": "0", "True": "1", "False": "0"}
    return column.cells.respelled(to_texts(codes.get(text, text) for text in column.cells.words))


def _shown(logic: str, raw_values: Callable[[str], Cells]) -> Mask | None:
    """The rows in which branching logic holds. None if it does more than compare a row's fields."""
    operands: list[Cells] = []

    def placeholder(operand: re.Match[str]) -> str:
        field, choice, *literal = operand.groups()
        if field is None:
            operands.append(Cells.of_values(["".join(filter(None, literal))]))
        else:
            operands.append(raw_values(words.box_name(field, choice) if choice else field))
        return f" {len(operands) - 1} "

    def evaluate(node: ast.expr) -> Mask:
        match node:
            case ast.BoolOp(op, values):
                join = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return reduce(join, map(evaluate, values))
            case ast.Compare(ast.Constant(int(left)), [op], [ast.Constant(int(right))]):
                return _compare(operands[left], type(op), operands[right])
        raise SyntaxError

    if not logic.strip() or len(logic) > LONGEST_LOGIC:
        return None if logic.strip() else np.ones(1, bool)
    try:
        python = _OPERAND.sub(placeholder, logic).lower().replace("<>", "!=")
        python = re.sub(r"(?<![<>!=])=(?!=)", "==", python)
        return evaluate(ast.parse(f"({python}\n)", mode="eval").body)
    except (SyntaxError, KeyError, ValueError, RecursionError):
        return None


def _compare(left: Cells, op: type, right: Cells) -> Mask:
    """Numbers compare as numbers. A blank is neither more nor less than anything."""
    if op in (ast.Eq, ast.NotEq):
        sides = [np.array([*map(words.answer_key, x.words)]) for x in (left, right)]
    else:
        sides = [parse_numbers(x.texts, ".").values for x in (left, right)]
    return np.asarray(COMPARISONS[op](left.per_row(sides[0]), right.per_row(sides[1])))
