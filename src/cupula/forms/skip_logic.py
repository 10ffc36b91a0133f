"""A question's condition as skip logic, using only the tests that FHIR and REDCap both have.

A question is skipped only when its condition is known to be false, so a test usually passes while
the answer that it reads is blank. If a condition cannot be expressed, the question is shown.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from itertools import islice, product
from typing import Any, NamedTuple

from cupula.forms.questions import Question

COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda answer, levels: answer in levels,
}
MOST_CLAUSES = 64
_OPERATORS: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {
    ast.Eq: (("=",), ("<", ">")),
    ast.In: (("=",), ()),
    ast.NotEq: (("<", ">"), ("=",)),
    ast.Lt: (("<",), (">=",)),
    ast.LtE: (("<=",), (">",)),
    ast.Gt: ((">",), ("<=",)),
    ast.GtE: ((">=",), ("<",)),
}
"""For each comparison of numbers: the operators that make it true, and those that make it false."""


class AnswerTest(NamedTuple):
    question: str
    operator: str
    """One of =, <, <=, > and >=, or "exists" for whether it was answered."""
    value: bool | float | str


Clauses = list[list[AnswerTest]]
"""Conjunctive normal form: true if each clause has a test that passes, or if there are none."""


def shown_when(question: Question, on_form: Mapping[str, Question]) -> Clauses:
    """The condition for showing a question, with the shortest clause first."""
    if not question.applies:
        return []
    try:
        node = ast.parse(question.applies, mode="eval").body
        clauses = _clauses(node, True, True, on_form)
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        return []  # a model file can hold any text here
    kept: Clauses = []
    for clause in sorted(clauses, key=len):
        if not _always(clause, on_form) and not any({*x} <= {*clause} for x in kept):
            kept.append(clause)
    return kept


def _clauses(
    node: ast.expr, truth: bool, or_unknown: bool, on_form: Mapping[str, Question]
) -> Clauses:
    """Clauses that hold when `node` equals `truth`. With `or_unknown`, also when it is unknown."""
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _clauses(operand, not truth, or_unknown, on_form)
        case ast.Call(ast.Name("found" | "possibly" as reading), [operand]):
            return _clauses(operand, truth, truth == (reading == "possibly"), on_form)
        case ast.BoolOp(op, values):
            parts = [_clauses(value, truth, or_unknown, on_form) for value in values]
            if isinstance(op, ast.And) == truth:
                return [clause for part in parts for clause in part]
            # Leaving clauses out only shows the question more often.
            picks = islice(product(*parts), MOST_CLAUSES)
            return [[*dict.fromkeys(test for clause in pick for test in clause)] for pick in picks]
        case ast.Call(ast.Name("known"), [ast.Name(name)]) if name in on_form:
            return [[AnswerTest(name, "exists", truth)]]
        case ast.Name(name) if name in on_form:
            tests = [AnswerTest(name, "=", truth)]
        case ast.Compare(ast.Name(name), [op], [literal]) if name in on_form:
            tests = _comparison(on_form[name], type(op), ast.literal_eval(literal), truth)
        case _:
            return []
    if not tests:
        return []
    return [[*tests, AnswerTest(name, "exists", False)] if or_unknown else tests]


def _comparison(question: Question, op: type, value: object, truth: bool) -> list[AnswerTest]:
    if question.type != "number":
        answers = question.levels or (False, True)
        return [
            AnswerTest(question.name, "=", x) for x in answers if COMPARISONS[op](x, value) == truth
        ]
    numbers: tuple[Any, ...] = value if isinstance(value, tuple) else (value,)
    if_true, if_false = _OPERATORS[op]
    operators = if_true if truth else if_false
    return [AnswerTest(question.name, sign, float(x)) for sign in operators for x in numbers]


def _always(clause: list[AnswerTest], on_form: Mapping[str, Question]) -> bool:
    """Whether the clause is always true: it accepts a blank, and every answer, to one question."""
    for name in {test.question for test in clause if test[1:] == ("exists", False)}:
        choices = sum(test.question == name and test.operator == "=" for test in clause)
        if (name, "exists", True) in clause or choices == len(on_form[name].options) > 0:
            return True
    return False
