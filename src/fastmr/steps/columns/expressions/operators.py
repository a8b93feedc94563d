"""What arithmetic and comparisons mean for each pair of types."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr._core import Column, Kind
from fastmr.errors import clipped
from fastmr.records.shape import Field
from fastmr.steps.columns.expressions.columns import Scope
from fastmr.steps.columns.expressions.terms import (
    KINDS,
    MOMENTS,
    NUMBERS,
    Misuse,
    Term,
    Type,
    as_float,
    call,
    constant,
    whole_constant,
)

_EXACT = {"+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "remainder"}
_HIGHEST_EXACT_POWER = 16
_MOST_RECIPROCAL_PLACES = 12


def as_number(scope: Scope, term: Term) -> Term:
    if term.type is Type.BOOL:
        return call(Type.EXACT, "(int({}), 0)", term)
    term = scope.as_number(term)
    if term.type not in (*NUMBERS, Type.NONE):
        hint = "convert text with int(), float() or Decimal()" if term.type is Type.TEXT else None
        raise Misuse(f"this needs a number, but is given {term.type.value}", hint)
    return term


def as_text(scope: Scope, term: Term) -> Term:
    term = scope.as_text(term)
    if term.type is not Type.TEXT:
        raise Misuse(f"this needs text, but is given {term.type.value}", "convert it with str()")
    return term


def arithmetic(scope: Scope, operator: str, a: Term, b: Term) -> Term:
    if operator == "+" and any(map(_is_words, (a, b))):
        return call(Type.TEXT, "{} + {}", as_text(scope, a), as_text(scope, b))
    if operator in ("+", "-") and (a.type in MOMENTS or b.type in MOMENTS):
        return _with_moments(scope, operator, a, b)
    a, b = as_number(scope, a), as_number(scope, b)
    if a.type is b.type is Type.EXACT:
        if operator == "/" and (reciprocal := _reciprocal(b)):
            operator, b = "*", reciprocal
        if operator in _EXACT:
            return call(Type.EXACT, _EXACT[operator] + "({}, {})", a, b, operator=operator)
        if operator == "/":
            return call(Type.FLOAT, "divide({}, {})", a, b, operator="/")
        if (exponent := whole_constant(b)) in range(_HIGHEST_EXACT_POWER + 1):
            return call(Type.EXACT, f"power({{}}, {exponent})", a)
    code = "math.pow({}, {})" if operator == "**" else f"{{}} {operator} {{}}"
    return call(Type.FLOAT, code, as_float(a), as_float(b), operator=operator)


def _is_words(term: Term) -> bool:
    """Whether it is text, and not a column of numbers such as 007, or one of unknown content."""
    meaning = term.field and term.field.meaning
    return term.type is Type.TEXT and not (meaning and meaning.type in ("number", "empty"))


def _reciprocal(divisor: Term) -> Term | None:
    """Dividing by a constant like 100 or 8 is exact."""
    digits, places = divisor.detail if divisor.form == "constant" else (0, 0)
    for more in range(_MOST_RECIPROCAL_PLACES + 1 if digits else 0):
        if 10 ** (places + more) % digits == 0:
            return constant(Type.EXACT, (10 ** (places + more) // digits, more))
    return None


def _with_moments(scope: Scope, operator: str, a: Term, b: Term) -> Term:
    if operator == "+" and b.type is Type.DATE:
        a, b = b, a
    if a.type is Type.DATE and b.type is Type.EXACT:
        return call(Type.DATE, f"days_later({{}}, {operator}whole({{}}))", a, b)
    if operator == "-" and not {a.type, b.type} & set(NUMBERS):
        a, b = alike(scope, [a, b])
        if a.type is Type.DATE:
            return call(Type.EXACT, "({} - {}, 0)", a, b)
        return call(Type.EXACT, "seconds({} - {})", a, b)
    raise Misuse(
        f"{a.type.value} {operator} {b.type.value} has no meaning",
        "subtract two dates for days, or two timestamps for seconds, or add days to a date",
    )


def comparison(scope: Scope, operator: str, a: Term, b: Term) -> Term:
    is_by_size = operator[0] in "<>"
    if Type.NONE in (a.type, b.type):
        raise Misuse("nothing compares with None", 'write "is None" or "is not None"')
    for column, other in (a, b), (b, a):
        if is_by_size and column.field and column.field.categories is not None:
            raise Misuse("this column's values have an order of their own", "test it with where")
        if other.form == "constant" and other.detail == "" and not is_by_size and column.field:
            meaning = column.field.meaning or column.field.blank_is_missing
            if meaning:  # A blank cell is a missing value.
                return is_missing(column, operator == "==")
        if not is_by_size and _is_missing_word(other, column):
            cells = scope.with_words(column)
            return call(Type.BOOL, f"{{}} {operator} {{}}", cells, other, operator=operator)
    if is_by_size and not {a.type, b.type} & set(NUMBERS):
        a, b = scope.in_order(a), scope.in_order(b)
    a, b = alike(scope, [a, b], may_read_text=not is_by_size)
    if a.type is Type.PARTS:
        raise Misuse("a list cannot be compared", "take one of its items, as in [0]")
    code = f"compare({{}}, {{}}) {operator} 0" if a.type is Type.EXACT else f"{{}} {operator} {{}}"
    return call(Type.BOOL, code, a, b, operator=operator)


def _is_missing_word(term: Term, column: Term) -> bool:
    """Whether the term is a constant such as "NA", which the column would read as missing."""
    meaning = column.field and column.field.meaning
    if not (meaning and term.form == "constant" and term.type is Type.TEXT):
        return False
    return bool(meaning.without_missing(Column.of(Kind.TEXT, [term.detail]))[1])


def is_missing(term: Term, wanted: bool = True) -> Term:
    found = Term("test", Type.BOOL, "{} is None", [term], "missing")
    return found if wanted else negated(found)


def negated(condition: Term) -> Term:
    return call(Type.BOOL, "not {}", condition, operator="not")


def alike(scope: Scope, terms: Sequence[Term], may_read_text: bool = True) -> list[Term]:
    """The terms as one type, so that they can be compared, or can stand in for each other."""
    types = {term.type for term in terms} - {Type.NONE}
    if len(types) > 1 and types & set(MOMENTS):
        terms = _as_moments(terms)
    elif Type.TEXT in types and types & set(NUMBERS):
        texts = [scope.as_text(term) for term in terms]
        is_text = {term.type for term in texts} <= {Type.TEXT, Type.NONE}
        are_words = may_read_text and is_text and any(map(_is_words, terms))
        terms = texts if are_words else list(map(scope.as_number, terms))
    elif types == {Type.TEXT} and may_read_text:
        terms = list(map(scope.as_text, terms))
    elif types == {Type.TEXT, Type.BOOL}:
        terms = [
            _read_truth(term) if term.field and term.type is Type.TEXT else term for term in terms
        ]
    if Type.FLOAT in types:
        terms = list(map(as_float, terms))
    found = list(dict.fromkeys(term.type for term in terms if term.type is not Type.NONE))
    if len(found) > 1:
        raise Misuse(
            f"this mixes {found[0].value} with {found[1].value}",
            "convert one of them, say with str(), int() or Decimal()",
        )
    return [constant(found[0], None) if found and t.type is Type.NONE else t for t in terms]


def _read_truth(column: Term) -> Term:
    return call(Type.BOOL, "read_truth({})", column)


def _as_moments(terms: Sequence[Term]) -> list[Term]:
    finest = max((t for t in terms if t.type in MOMENTS), key=lambda t: MOMENTS.index(t.type))
    written = [t for t in terms if t.form == "constant" and t.type is Type.TEXT]
    type = finest.type
    if type is Type.DATE and any(len(term.detail) > len("2024-03-31") for term in written):
        type = Type.TIMESTAMP
    field = Field("", KINDS[type], zone=finest.field and finest.field.zone)

    def converted(term: Term) -> Term:
        if term in written:
            return constant(type, _ticks(term.detail, field))
        is_coarser = term.type is Type.DATE and type is Type.TIMESTAMP
        return call(type, "{} * DAY", term) if is_coarser else term

    return list(map(converted, terms))


def _ticks(text: str, field: Field) -> int:
    from fastmr.steps.columns.where import nanoseconds

    try:
        micros = nanoseconds(text, field) // 1000
    except (ValueError, TypeError):
        hint = "write it as 2024-03-31 or 2024-03-31 18:30, whatever the file's style"
        raise Misuse(f'"{clipped(text)}" is not a date like those of the column', hint) from None
    return micros // 86_400_000_000 if field.kind == Kind.DATE else micros
