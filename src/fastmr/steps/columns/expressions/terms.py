"""The typed parts that a checked expression is made of."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any, Literal

from fastmr._core import Kind
from fastmr.records.shape import Field


class Type(Enum):
    """Its value is what messages call it."""

    EXACT = "a number"  # Held as (mantissa, digits after the point).
    FLOAT = "a float"
    TEXT = "text"
    BOOL = "true or false"
    DATE = "a date"  # Held as days since 1970.
    TIMESTAMP = "a timestamp"  # Held as microseconds since 1970, as the next is.
    INSTANT = "a timestamp with a zone"
    PARTS = "a list of text"
    NONE = "None"


NUMBERS = (Type.EXACT, Type.FLOAT)
MOMENTS = (Type.DATE, Type.TIMESTAMP, Type.INSTANT)
KINDS = {
    Type.EXACT: Kind.NUMBER,
    Type.FLOAT: Kind.FLOAT64,
    Type.TEXT: Kind.TEXT,
    Type.BOOL: Kind.BOOL,
    Type.DATE: Kind.DATE,
    Type.TIMESTAMP: Kind.TIMESTAMP,
    Type.INSTANT: Kind.INSTANT,
}
TYPES = {kind: type for type, kind in KINDS.items()} | {
    Kind.INT32: Type.EXACT,
    Kind.INT64: Type.EXACT,
    Kind.FLOAT32: Type.FLOAT,
    Kind.TIMESTAMP_NS: Type.TIMESTAMP,
    Kind.INSTANT_NS: Type.INSTANT,
}


class Term:
    """`detail` depends on the form.

    - "column": its `Want`; "constant": its value; "let": its name.
    - "call": Python code with a `{}` for each argument, and missing if any of those is.
    - "test": the same, but the code sees missing arguments.
    - "if": a condition and two results; "and" and "or": conditions.
    """

    origin: tuple[str, str] | None = None  # The role of its expression, and its own text.
    field: Field | None = None  # Of a column.

    def __init__(
        self,
        form: Literal["column", "constant", "let", "call", "test", "if", "and", "or"],
        type: Type,
        detail: Any = None,
        arguments: Sequence[Term] = (),
        operator: str = "",
    ) -> None:
        """`operator` names a call that an instruction might make for a whole column."""
        self.form = form
        self.type = type
        self.detail = detail
        self.arguments = arguments
        self.operator = operator


class Misuse(Exception):
    """A problem and perhaps a hint. Whoever catches it knows where in the expression it lies."""


def constant(type: Type, value: object) -> Term:
    return Term("constant", type, value)


def call(type: Type, code: str, *arguments: Term, operator: str = "") -> Term:
    if any(argument.type is Type.NONE for argument in arguments):
        raise Misuse("with None, the result is always missing", 'test with "is None"')
    return Term("call", type, code, arguments, operator)


def as_float(number: Term) -> Term:
    return (
        call(Type.FLOAT, "to_float({})", number, operator="float")
        if number.type is Type.EXACT
        else number
    )


def whole_constant(term: Term) -> int | None:
    is_whole = term.form == "constant" and term.type is Type.EXACT and not term.detail[1]
    return term.detail[0] if is_whole else None


def truth(term: Term) -> Term:
    """A value that is not itself a condition is false if it is missing, zero or empty."""
    if term.type is Type.BOOL:
        return term
    if term.type is Type.NONE:
        return constant(Type.BOOL, None)
    filled = {Type.EXACT: " and {0}[0] != 0", **dict.fromkeys(MOMENTS, "")}
    code = "{0} is not None" + filled.get(term.type, " and bool({0})")
    return Term("test", Type.BOOL, code, [term])
