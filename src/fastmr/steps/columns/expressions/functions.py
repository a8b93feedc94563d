"""The functions and the methods of text that an expression may call. There are no others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from fastmr.errors import clipped
from fastmr.steps.columns.expressions.columns import Scope
from fastmr.steps.columns.expressions.operators import alike, as_number, as_text, comparison
from fastmr.steps.columns.expressions.terms import (
    MOMENTS,
    Misuse,
    Term,
    Type,
    as_float,
    call,
    whole_constant,
)

_MOST_DIGITS = 100  # To round to.
_WIDEST = 1000  # To pad to.

# Each method's result, and a letter for each parameter: t for text, n for a whole number, and w
# for a width. Those after a bar may be left out.
_METHODS = {
    **dict.fromkeys(("lower", "upper", "casefold", "title", "capitalize"), (Type.TEXT, "")),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), (Type.TEXT, "|t")),
    **dict.fromkeys(("removeprefix", "removesuffix"), (Type.TEXT, "t")),
    "replace": (Type.TEXT, "tt|n"),
    "zfill": (Type.TEXT, "w"),
    **dict.fromkeys(("ljust", "rjust"), (Type.TEXT, "w|t")),
    **dict.fromkeys(("startswith", "endswith"), (Type.BOOL, "t")),
    **dict.fromkeys(("isdigit", "isalpha", "isalnum", "isupper", "islower"), (Type.BOOL, "")),
    **dict.fromkeys(("find", "rfind", "count"), (Type.EXACT, "t")),
    **dict.fromkeys(("split", "rsplit"), (Type.PARTS, "|tn")),
    **dict.fromkeys(("partition", "rpartition"), (Type.PARTS, "t")),
}


def method(scope: Scope, owner: Term, name: str, arguments: Sequence[Term]) -> Term:
    if name not in _METHODS:
        hint = f"the methods of text are {', '.join(sorted(_METHODS))}"
        raise Misuse(f"the method {clipped(name)} cannot be used", hint)
    type, parameters = _METHODS[name]
    letters = parameters.replace("|", "")
    _require_count(name, arguments, len(parameters.partition("|")[0]), len(letters))
    given, codes = [as_text(scope, owner)], []
    for letter, argument in zip(letters, arguments, strict=False):
        if letter == "w" and whole_constant(argument) not in range(_WIDEST + 1):
            raise Misuse(f"the width must be written as a whole number up to {_WIDEST}")
        given.append(as_text(scope, argument) if letter == "t" else as_exact(scope, argument))
        codes.append("{}" if letter == "t" else "whole({})")
    code = f"{{}}.{name}({', '.join(codes)})"
    if name.endswith("partition"):
        code = f"list({code})"
    return call(type, f"({code}, 0)" if type is Type.EXACT else code, *given)


def function(scope: Scope, name: str, arguments: Sequence[Term]) -> Term:
    if name not in _FUNCTIONS:
        hint = f"the functions are {', '.join(sorted([*_FUNCTIONS, 'col'], key=str.lower))}"
        if name.lower() in ("sum", "count", "mean", "avg"):
            hint = f"a figure of a group is a column of the result, such as sum_amount; {hint}"
        raise Misuse(f"the function {clipped(name)} cannot be used", hint)
    make, least, most = _FUNCTIONS[name]
    _require_count(name, arguments, least, most)
    return make(scope, *arguments)


def _require_count(name: str, arguments: Sequence[Term], least: int, most: int) -> None:
    if not least <= len(arguments) <= most:
        count = f"{least}" if least == most else f"from {least} to {most}"
        raise Misuse(f"{name} takes {count} argument{'s' * (most != 1)}, not {len(arguments)}")


def as_exact(scope: Scope, term: Term) -> Term:
    term = as_number(scope, term)
    if term.type is Type.FLOAT:
        raise Misuse("this needs a whole number, but is given a float", "use int() or //")
    return term


def _absolute(scope: Scope, x: Term) -> Term:
    x = as_number(scope, x)
    return call(x.type, "(abs({0}[0]), {0}[1])" if x.type is Type.EXACT else "abs({})", x)


def _to_whole(for_exact: str, for_float: str, scope: Scope, x: Term) -> Term:
    x = as_number(scope, x)
    return call(Type.EXACT, for_exact if x.type is Type.EXACT else f"({for_float}({{}}), 0)", x)


def _int(scope: Scope, x: Term) -> Term:
    if x.type is Type.TEXT:
        return call(Type.EXACT, "(int({}), 0)", x)
    return _to_whole("truncated({})", "int", scope, x)


def _float(scope: Scope, x: Term) -> Term:
    return (
        call(Type.FLOAT, "float({})", x) if x.type is Type.TEXT else as_float(as_number(scope, x))
    )


def _decimal(scope: Scope, x: Term) -> Term:
    return call(Type.EXACT, "read_number({})", x) if x.type is Type.TEXT else as_exact(scope, x)


def _round(scope: Scope, x: Term, digits: Term | None = None) -> Term:
    if digits is None:
        return _to_whole("rounded({}, 0)", "round", scope, x)
    x, places = as_number(scope, x), whole_constant(digits)
    if places not in range(-_MOST_DIGITS, _MOST_DIGITS + 1):
        raise Misuse(f"the digits must be written as a whole number up to {_MOST_DIGITS}")
    return call(x.type, f"{'rounded' if x.type is Type.EXACT else 'round'}({{}}, {places})", x)


def _of_float(name: str, scope: Scope, x: Term) -> Term:
    return call(Type.FLOAT, f"math.{name}({{}})", as_float(as_number(scope, x)))


def _extreme(operator: str, scope: Scope, *terms: Term) -> Term:
    def better(best: Term, other: Term) -> Term:
        return Term("if", best.type, None, [comparison(scope, operator, other, best), other, best])

    return reduce(better, alike(scope, list(map(scope.in_order, terms)), may_read_text=False))


def _length(scope: Scope, x: Term) -> Term:
    return call(Type.EXACT, "(len({}), 0)", x if x.type is Type.PARTS else as_text(scope, x))


def to_text(scope: Scope, x: Term) -> Term:
    x = scope.as_text(x)
    if x.type in (Type.TIMESTAMP, Type.INSTANT, Type.PARTS):
        raise Misuse(f"{x.type.value} cannot be made text", "take a part of it first")
    code = {Type.EXACT: "number_text({})", Type.DATE: "date_text({})"}.get(x.type, "str({})")
    return x if x.type is Type.TEXT else call(Type.TEXT, code, x)


def _on_clock(scope: Scope, x: Term) -> Term:
    if x.type is Type.TEXT and x.field:  # Text in a table, or dates that are in an unknown form.
        x = scope.on_own_clock(x)
    if x.type not in MOMENTS:
        raise Misuse(f"this needs a date or a timestamp, but is given {x.type.value}")
    return scope.on_own_clock(x) if x.type is Type.INSTANT else x


def _date(scope: Scope, x: Term) -> Term:
    x = _on_clock(scope, x)
    return x if x.type is Type.DATE else call(Type.DATE, "{} // DAY", x)


def _of_date(code: str, scope: Scope, x: Term) -> Term:
    return call(Type.EXACT, f"({code}, 0)", _date(scope, x))


def _hour(scope: Scope, x: Term) -> Term:
    x = _on_clock(scope, x)
    if x.type is Type.DATE:
        raise Misuse("a date has no hour")
    return call(Type.EXACT, "({} % DAY // (DAY // 24), 0)", x)


# Each with the least and the most arguments that it takes.
_FUNCTIONS: dict[str, tuple[Callable[..., Term], int, int]] = {
    "abs": (_absolute, 1, 1),
    "round": (_round, 1, 2),
    "floor": (partial(_to_whole, "floor_divide({}, (1, 0))", "math.floor"), 1, 1),
    "ceil": (partial(_to_whole, "ceiling({})", "math.ceil"), 1, 1),
    "min": (partial(_extreme, "<"), 2, 50),
    "max": (partial(_extreme, ">"), 2, 50),
    **{name: (partial(_of_float, name), 1, 1) for name in ("sqrt", "exp", "log", "log10")},
    "int": (_int, 1, 1),
    "float": (_float, 1, 1),
    "Decimal": (_decimal, 1, 1),
    "str": (to_text, 1, 1),
    "len": (_length, 1, 1),
    "date": (_date, 1, 1),
    "year": (partial(_of_date, "calendar_date({})[0]"), 1, 1),
    "month": (partial(_of_date, "calendar_date({})[1]"), 1, 1),
    "day": (partial(_of_date, "calendar_date({})[2]"), 1, 1),
    "weekday": (partial(_of_date, "({} + 3) % 7"), 1, 1),
    "hour": (_hour, 1, 1),
}
