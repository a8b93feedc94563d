"""From an expression's tree to typed terms. Whatever has no case here is refused."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import reduce
from typing import Literal

from fastmr.steps.columns.expressions import functions, operators
from fastmr.steps.columns.expressions.columns import Scope
from fastmr.steps.columns.expressions.runtime import MOST_PLACES
from fastmr.steps.columns.expressions.syntax import Expression, column_named, dotted_name
from fastmr.steps.columns.expressions.terms import KINDS, Misuse, Term, Type, call, constant, truth

_ARITHMETIC = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**",
}  # fmt: skip
_COMPARISONS = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_LISTS = (ast.Tuple, ast.List, ast.Set)


class Checker:
    def __init__(self, scope: Scope, expression: Expression) -> None:
        self._scope = scope
        self._expression = expression

    def column(self) -> Term:
        term = self._term(tree := self._expression.tree)
        if term.type not in KINDS:
            hint = "take one of its items, as in [0]" if term.type is Type.PARTS else None
            raise self._expression.mistake(tree, f"a column cannot be {term.type.value}", hint)
        return term

    def conditions(self) -> list[Term]:
        """All must be true. Those after one that is not are never worked out."""
        whole = self._condition(self._expression.tree)
        return list(whole.arguments) if whole.form == "and" else [whole]

    def _condition(self, node: ast.expr) -> Term:
        term = self._term(node)
        meaning = term.type is Type.TEXT and term.field and term.field.meaning
        if meaning and meaning.example.lower() in ("true", "false"):  # Or "false" would be true.
            return call(Type.BOOL, "read_truth({})", term)
        return truth(term)

    def _term(self, node: ast.expr) -> Term:
        try:
            term = self._translated(node)
        except Misuse as misuse:
            raise self._expression.mistake(node, *misuse.args) from None
        term.origin = term.origin or (self._expression.role, self._expression.part(node))
        return term

    def _translated(self, node: ast.expr) -> Term:
        scope, term = self._scope, self._term
        if name := column_named(node) or dotted_name(node):
            return scope.named(name)
        match node:
            case ast.Constant():
                return self._constant(node)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return operators.arithmetic(
                    scope, _ARITHMETIC[type(operator)], term(left), term(right)
                )
            case ast.UnaryOp(ast.Not(), operand):
                return operators.negated(self._condition(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return operators.as_number(scope, term(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return self._negative(operators.as_number(scope, term(operand)))
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor()) | ast.UnaryOp():
                raise Misuse(
                    "this operator cannot be used", "write and, or, not, or ** for a power"
                )
            case ast.BoolOp(ast.And(), values):
                return Term("and", Type.BOOL, None, list(map(self._condition, values)))
            case ast.BoolOp(ast.Or(), values):
                return self._either(values)
            case ast.Compare(left, tests, others):
                pairs = zip([left, *others], tests, others, strict=False)
                return _joined("and", [self._compared(*pair) for pair in pairs])
            case ast.IfExp(test, body, otherwise):
                results = operators.alike(scope, [term(body), term(otherwise)])
                return Term("if", results[0].type, None, [self._condition(test), *results])
            case ast.Subscript(owner, index):
                return self._item(term(owner), index)
            case ast.JoinedStr(parts):
                return self._formatted(parts)
            case ast.Call(keywords=[_, *_]):
                raise Misuse("arguments are given by their position, without names")
            case ast.Call(ast.Name("col")):
                raise Misuse("col takes a column's name in quotes")
            case ast.Call(ast.Name(name), arguments):
                return functions.function(scope, name, list(map(term, arguments)))
            case ast.Call(
                ast.Attribute(owner, "startswith" | "endswith" as name),
                [ast.Tuple([_, *_] as items)],
            ):
                text = term(owner)
                return _joined(
                    "or", [functions.method(scope, text, name, [term(i)]) for i in items]
                )
            case ast.Call(ast.Attribute(owner, name), arguments):
                return functions.method(scope, term(owner), name, list(map(term, arguments)))
        raise Misuse(
            "this cannot be used in an expression",
            "use columns, operators, conditions, the methods of text and the listed functions",
        )

    def _constant(self, node: ast.Constant) -> Term:
        value = node.value
        if value is None or isinstance(value, (bool, str)):
            type = (
                Type.NONE if value is None else Type.TEXT if isinstance(value, str) else Type.BOOL
            )
            return constant(type, value)
        if isinstance(value, int) and abs(value) < 10**MOST_PLACES:
            return constant(Type.EXACT, (value, 0))
        if isinstance(value, float):  # As it is written, so that 0.1 means a tenth.
            digits, _, power = self._expression.part(node).replace("_", "").lower().partition("e")
            places = len(digits.partition(".")[2]) - int(power[:9] or 0)
            if abs(places) <= MOST_PLACES and len(digits) <= MOST_PLACES:
                whole = int(digits.replace(".", "")) * 10 ** max(-places, 0)
                return constant(Type.EXACT, (whole, max(places, 0)))
        raise Misuse("this constant cannot be used")

    def _negative(self, number: Term) -> Term:
        if number.type is not Type.EXACT:
            return call(Type.FLOAT, "-{}", number)
        if number.form == "constant":
            return constant(Type.EXACT, (-number.detail[0], number.detail[1]))
        return operators.arithmetic(self._scope, "-", constant(Type.EXACT, (0, 0)), number)

    def _either(self, nodes: Sequence[ast.expr]) -> Term:
        """Between values it gives the first that is true, as in `discount or 0`."""
        terms, conditions = list(map(self._term, nodes)), list(map(self._condition, nodes))
        if any(condition.form != "test" or term.type is Type.BOOL
               for term, condition in zip(terms, conditions, strict=True)):  # fmt: skip
            return _joined("or", conditions)
        return reduce(
            lambda rest, first: Term("if", first.type, None, [truth(first), first, rest]),
            reversed(operators.alike(self._scope, terms)),
        )

    def _compared(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> Term:
        scope, value = self._scope, self._term(left)
        if type(test) in _COMPARISONS:
            return operators.comparison(scope, _COMPARISONS[type(test)], value, self._term(right))
        if isinstance(test, (ast.Is, ast.IsNot)):
            if self._term(right).type is not Type.NONE:
                raise Misuse('"is" only tests for None', "write == to compare")
            return operators.is_missing(value, isinstance(test, ast.Is))
        if isinstance(right, _LISTS):
            found = _joined("or", [self._equal(value, self._term(item)) for item in right.elts])
        else:
            whole = self._term(right)
            whole = whole if whole.type is Type.PARTS else operators.as_text(scope, whole)
            found = call(Type.BOOL, "{} in {}", operators.as_text(scope, value), whole)
        return found if isinstance(test, ast.In) else operators.negated(found)

    def _equal(self, value: Term, item: Term) -> Term:
        if item.type is Type.NONE:
            return operators.is_missing(value)
        return operators.comparison(self._scope, "==", value, item)

    def _item(self, owner: Term, index: ast.expr) -> Term:
        owner = owner if owner.type is Type.PARTS else operators.as_text(self._scope, owner)
        is_slice = isinstance(index, ast.Slice)
        nodes = [index.lower, index.upper, index.step] if isinstance(index, ast.Slice) else [index]
        numbers = [functions.as_exact(self._scope, self._term(node)) for node in nodes if node]
        code = ":".join("whole({})" if node else "" for node in nodes)
        return call(owner.type if is_slice else Type.TEXT, f"{{}}[{code}]", owner, *numbers)

    def _formatted(self, parts: Sequence[ast.expr]) -> Term:
        texts = [constant(Type.TEXT, "")]
        for part in parts:
            if isinstance(part, ast.FormattedValue) and (part.format_spec or part.conversion >= 0):
                raise Misuse("a format cannot be used here", "use round() or zfill()")
            inner = part.value if isinstance(part, ast.FormattedValue) else part
            texts.append(functions.to_text(self._scope, self._term(inner)))
        return call(Type.TEXT, " + ".join(["{}"] * len(texts)), *texts)


def _joined(form: Literal["and", "or"], conditions: Sequence[Term]) -> Term:
    if not conditions:
        return constant(Type.BOOL, form == "and")
    return conditions[0] if len(conditions) == 1 else Term(form, Type.BOOL, None, conditions)
