"""Conditions on answers, in three-valued logic: true, false, or None for not known.

The knowledge files write them in a small part of Python's syntax, which is parsed and never run:

    vomiting                        a yes/no answer, or a term from terms.toml
    course == 'chronic'             also !=, <, <=, >, >= and `in (...)`
    not a, a and b, a or b          unknown only if the unknown part could change the result
    found(a), possibly(a)           read unknown as false, or as true
    asked(name), known(name)        whether the answer is present, or present and not null
    takes('aspirin')                a generic or a class; false only if the whole list is known
    pulse - standing_pulse < -29    + - * /, abs, min and max; unknown if any part is unknown
    found(a) + found(b) >= 2        in a sum, a condition counts as 1 or 0
"""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

from cupula.forms import formulary, medicines
from cupula.forms.questions import Answers, Question
from cupula.forms.skip_logic import COMPARISONS

Truth = bool | None
Evaluator = Callable[[Answers], Any]

OPERATORS: dict[type, Callable[..., float | None]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda above, below: above / below if below else None,
}
FUNCTIONS: dict[str, Callable[..., float]] = {"abs": abs, "min": min, "max": max}
DECIMALS = 9
"""Sums are rounded to this, so that 0.9 - 0.6 is not more than 0.3."""


class Expression:
    """A function of the answers. It is made of `parts`, or else it reads one `question`."""

    def __init__(
        self, evaluate: Evaluator, parts: tuple["Expression", ...] = (), question: str | None = None
    ) -> None:
        self.evaluate, self.parts, self.question = evaluate, parts, question

    def missing(self, answers: Answers) -> tuple[str, ...]:
        """The unknown answers that leave it undecided, in the order written."""
        return self.unknowns(answers) if self.evaluate(answers) is None else ()

    def unknowns(self, answers: Answers) -> tuple[str, ...]:
        """The same as `missing`, but faster, if the result is already known to be None."""
        if self.question:
            return (self.question,)
        return unique([name for part in self.parts for name in part.missing(answers)])

    @cached_property
    def questions(self) -> tuple[str, ...]:
        """Every question that it mentions."""
        if self.question:
            return (self.question,)
        return unique(name for part in self.parts for name in part.questions)


class Condition(Expression):
    """An expression that is true, false or not known."""

    def __init__(
        self, holds: Evaluator, parts: tuple[Expression, ...] = (), question: str | None = None
    ) -> None:
        super().__init__(holds, parts, question)
        self.holds: Callable[[Answers], Truth] = holds


def any_true(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return True if True in found else None if None in found else False


def all_true(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return False if False in found else None if None in found else True


def unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


class Language:
    """Parses conditions, refusing a name or a level that the questions do not have."""

    def __init__(self, questions: Mapping[str, Question], terms: Mapping[str, str]) -> None:
        self._questions = questions
        self.definitions = terms
        self._terms: dict[str, Expression] = {}
        for name, text in terms.items():
            self._terms[name] = self.amount(text)

    def parse(self, text: str) -> Condition:
        return self._condition(_syntax(text))

    def amount(self, text: str) -> Expression:
        """A number that follows from the answers, such as a mean or a score."""
        return self._amount(_syntax(text))

    def written_out(self, text: str) -> str:
        """The condition with each term replaced by its definition, for `Question.applies`."""
        return ast.unparse(_TermsWrittenOut(self.definitions).visit(_syntax(text)))

    def _condition(self, node: ast.expr) -> Condition:
        match node:
            case ast.BoolOp(op, values):
                return _joined(tuple(map(self._condition, values)), isinstance(op, ast.Or))
            case ast.Constant(bool() as truth):
                return Condition(lambda _: truth)
            case ast.UnaryOp(ast.Not(), operand):
                return _mapped(self._condition(operand), {True: False, False: True, None: None})
            case ast.Call(ast.Name("found" | "possibly" as reading), [operand]):
                unknown = reading == "possibly"
                return _mapped(self._condition(operand), {True: True, False: False, None: unknown})
            case ast.Call(ast.Name("asked"), [ast.Name(name)]) if name in self._questions:
                return Condition(lambda answers: name in answers, question=name)
            case ast.Call(ast.Name("known"), [ast.Name(name)]) if name in self._questions:
                return Condition(lambda answers: answers.get(name) is not None, question=name)
            case ast.Call(ast.Name("takes"), [ast.Constant(str(name))]) if formulary.knows(name):
                return Condition(partial(medicines.takes, name), question=medicines.QUESTION)
            case ast.Name(name) if isinstance(term := self._terms.get(name), Condition):
                return term
            case ast.Name(name) if self._has_type(name, "yes_no"):
                return Condition(operator.methodcaller("get", name), question=name)
            case ast.Compare(ast.Name(name), [op], [right]) if _is_literal(right) and (
                name in self._questions
            ):
                value = ast.literal_eval(right)
                levels = value if isinstance(value, tuple) else [value]
                # `encode` raises for a value of the wrong type, or an unknown level.
                if not any(math.isnan(self._questions[name].encode(x)) for x in levels):
                    return _compared(name, COMPARISONS[type(op)], value)
            case ast.Compare(left, [op], [right]) if not isinstance(op, ast.In):
                parts = self._amount(left), self._amount(right)
                return Condition(_applied(COMPARISONS[type(op)], parts), parts)
        raise ValueError(f"Not a condition on the questions: {ast.unparse(node)}")

    def _amount(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int() | float() as number):
                return Expression(lambda _: number)
            case ast.Name(name) if name in self._terms:
                return self._terms[name]
            case ast.Name(name) if self._has_type(name, "number"):
                return Expression(operator.methodcaller("get", name), question=name)
            case ast.UnaryOp(ast.USub(), operand):
                return _calculated(operator.neg, self._amount(operand))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return _calculated(OPERATORS[type(op)], self._amount(left), self._amount(right))
            case ast.Call(ast.Name(name), operands) if name in FUNCTIONS:
                return _calculated(FUNCTIONS[name], *map(self._amount, operands))
        return self._condition(node)

    def _has_type(self, name: str, kind: str) -> bool:
        return name in self._questions and self._questions[name].type == kind


class _TermsWrittenOut(ast.NodeTransformer):
    def __init__(self, terms: Mapping[str, str]) -> None:
        self._terms = terms

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._terms:
            return node
        definition: ast.expr = self.visit(_syntax(self._terms[node.id]))
        return definition


def _syntax(text: str) -> ast.expr:
    return ast.parse(f"({text})", mode="eval").body


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return _is_literal(node.operand)
    return isinstance(node, ast.Constant | ast.Tuple)


def _joined(parts: tuple[Condition, ...], decisive: bool) -> Condition:
    """`or` is decided by one true part, and `and` by one false part."""
    tests = [part.holds for part in parts]

    def holds(answers: Answers) -> Truth:
        result: Truth = not decisive
        for test in tests:
            if (truth := test(answers)) is decisive:
                return decisive
            if truth is None:
                result = None
        return result

    return Condition(holds, parts)


def _mapped(part: Condition, table: dict[Truth, Truth]) -> Condition:
    test = part.holds
    return Condition(lambda answers: table[test(answers)], (part,))


def _compared(name: str, compare: Callable[[Any, Any], bool], value: object) -> Condition:
    def holds(answers: Answers) -> Truth:
        answer = answers.get(name)
        return None if answer is None else compare(answer, value)

    return Condition(holds, question=name)


def _calculated(function: Callable[..., float | None], *parts: Expression) -> Expression:
    def rounded(*values: float) -> float | None:
        result = function(*values)
        return None if result is None else round(result, DECIMALS)

    return Expression(_applied(rounded, parts), parts)


def _applied(function: Callable[..., Any], parts: tuple[Expression, ...]) -> Evaluator:
    def evaluate(answers: Answers) -> Any:
        values = [part.evaluate(answers) for part in parts]
        return None if None in values else function(*values)

    return evaluate
