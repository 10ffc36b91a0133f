"""A condition of forms/conditions.py, in a clinician's words."""

import ast
import warnings

from cupula.consult.review.layout import Bullet
from cupula.forms.catalogue import ENTRIES, LANGUAGE, QUESTIONS

COMPARISONS: dict[type, str] = {
    ast.Eq: "is", ast.NotEq: "is not", ast.In: "is",
    ast.Lt: "under", ast.LtE: "at most", ast.Gt: "over", ast.GtE: "at least",
}  # fmt: skip
OPERATIONS: dict[type, str] = {ast.Add: "plus", ast.Sub: "minus", ast.Mult: "×", ast.Div: "÷"}
FUNCTIONS = {"abs": "the size of", "min": "the least of", "max": "the greatest of"}
PREFIXES = ("not ", "no record of ", "a record of ", "nothing excludes ")
LINE = 130
"""A longer condition is set out as a list."""


def in_words(condition: str) -> Bullet:
    return _point(ast.parse(f"({condition})", mode="eval").body)


def is_condition(text: str) -> bool:
    with warnings.catch_warnings(action="ignore"):  # prose such as "2nd" makes the parser warn
        try:
            LANGUAGE.parse(text)
        except (SyntaxError, ValueError):
            return False
    return True


def term(name: str) -> str:
    """A term of terms.toml, as the document marks it."""
    return f"‹{name.replace('_', ' ')}›"


def _point(node: ast.expr) -> Bullet:
    match node:
        case ast.BoolOp(op, values):
            return _joined([_point(value) for value in values], isinstance(op, ast.And))
        case ast.UnaryOp(ast.Not(), ast.Name(name)) if name in ENTRIES:
            return Bullet(f"{ENTRIES[name].label}: no")
        case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("found"), [inner])):
            return _prefixed("no record of", inner)
        case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("known" | "asked" as state), [inner])):
            return Bullet(f"{_amount(inner)}: not {state}")
        case ast.UnaryOp(ast.Not(), inner):
            return _prefixed("not", inner)
        case ast.Call(ast.Name("found"), [inner]):
            return _prefixed("a record of", inner)
        case ast.Call(ast.Name("possibly"), [inner]):
            return _prefixed("nothing excludes", inner)
        case ast.Call(ast.Name("known" | "asked" as state), [inner]):
            return Bullet(f"{_amount(inner)}: {state}")
        case ast.Call(ast.Name("takes"), [ast.Constant(str(medicine))]):
            return Bullet(f"takes {medicine.replace('_', ' ')}")
        case ast.Compare(left, [op], [right]):
            return Bullet(f"{_amount(left)} {COMPARISONS[type(op)]} {_limit(right, left)}")
        case ast.BinOp(ast.BinOp(op=ast.Add()), ast.Add()):
            return Bullet("the sum of", tuple(Bullet(_amount(part)) for part in _summed(node)))
    return Bullet(_amount(node))


def _summed(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_summed(node.left), node.right]
    return [node]


def _joined(parts: list[Bullet], needs_all: bool) -> Bullet:
    line = (" AND " if needs_all else " OR ").join(part.text for part in parts)
    # In "not A OR B" a reader could not tell how far the "not" reaches.
    is_unclear = any(part.text.startswith(PREFIXES) for part in parts[:-1])
    if len(line) <= LINE and not is_unclear and not any(p.parts or _is_compound(p) for p in parts):
        return Bullet(line)
    return Bullet("all of" if needs_all else "any of", tuple(parts))


def _prefixed(prefix: str, node: ast.expr) -> Bullet:
    inner = _point(node)
    if not inner.parts:
        is_a_name = isinstance(node, ast.Name)
        return Bullet(f"{prefix} {inner.text}" if is_a_name else f"{prefix} ({inner.text})")
    if prefix == "not" and inner.text == "any of":
        return Bullet("none of", inner.parts)
    return Bullet(f"{prefix} {inner.text}", inner.parts)


def _on_one_line(point: Bullet) -> str:
    parts = "; ".join(map(_on_one_line, point.parts))
    return f"{point.text} ({parts})" if parts else point.text


def _is_compound(point: Bullet) -> bool:
    return " AND " in point.text or " OR " in point.text


def _amount(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return ENTRIES[name].label if name in ENTRIES else term(name)
        case ast.Constant(bool(truth)):
            return "always" if truth else "never"
        case ast.BinOp(left, op, right):
            return f"({_amount(left)} {OPERATIONS[type(op)]} {_amount(right)})"
        case ast.Call(ast.Name(function), arguments) if function in FUNCTIONS:
            return f"{FUNCTIONS[function]} ({'; '.join(map(_amount, arguments))})"
        case ast.Call() | ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
            return f"[1 if {_on_one_line(_point(node))}]"
    return ast.unparse(node)


def _limit(node: ast.expr, compared: ast.expr) -> str:
    question = QUESTIONS.get(compared.id) if isinstance(compared, ast.Name) else None
    match node:
        case ast.Tuple(levels):
            return " or ".join(_limit(level, compared) for level in levels)
        case ast.Constant(str(level)) if question:
            return f"“{question.labels.get(level, level)}”"
        case ast.Constant() | ast.UnaryOp() if question:
            return f"{ast.unparse(node)} {question.unit}".strip()
    return _amount(node)
