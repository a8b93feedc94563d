"""Values as text: str(), repr(), format(), str.format(), the % operator, and padding."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Operand
from fastmr.compiler.library import lists, strings
from fastmr.compiler.library.native import (
    described,
    fixed,
    is_a,
    new_text,
    spilled,
    whole,
)  # fmt: skip
from fastmr.compiler.library.numbers import real, to_int
from fastmr.compiler.library.strings import joined
from fastmr.compiler.table import function, method, method_for
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    STR,
    Scalar,
    Tuple,
    Unsupported,
    Value,
)
from fastmr.tuples import NamedTuple

_SPEC = r"(?s)(?:(.)?([<>^=]))?([-+ ])?(0)?([0-9]*)([,_])?(?:\.([0-9]{1,2}))?([sdboxXeEfFgG%])?"
_CONVERSION = r"(?s)%(?:\((\w+)\))?([-+ 0]*)([0-9]{0,6})(?:\.([0-9]{1,2}))?(.?)"
_FIELD = r"(?a)(\w*)(?:\[(\w+)\])?"
_REAL_STYLES = tuple("eEfFgG%")


class _Spec(NamedTuple):
    """As in formatting.pyx."""

    fill: str = " "
    align: str = ">"
    sign: str = ""
    grouping: str = ""
    precision: int = -1
    style: str = ""

    def apply(self, b: Builder, value: Value, width: Operand) -> Value:
        fill = self.fill.encode()
        align, sign, grouping, style = (
            ord(each or "\0") for each in (self.align, self.sign, self.grouping, self.style)
        )
        numbers = len(fill), align, sign, grouping, self.precision, style
        spec = b.data(struct.pack("<8s6q", fill, *numbers))
        if value.type is STR:
            return new_text(b, "format_text", value, spec, width)
        if value.type is FLOAT or self.style in _REAL_STYLES:
            return new_text(b, "format_float", real(value), spec, width)
        return new_text(b, "format_int", whole(b, value), spec, width)


@function(str)
def _str(b: Builder, value: Value | None = None, /) -> Value:
    if value is None:
        return b.constant("")
    if method_for(value.type.python, "__str__"):
        return ops.call_method(b, value, "__str__")
    return value if value.type is STR else _repr(b, value)


@function(repr)
def _repr(b: Builder, value: Value, /) -> Value:
    if value.known and isinstance(value.type, Scalar):
        return b.constant(repr(value.constant))
    if value.type in (INT, FLOAT):
        return new_text(b, "int_to_text" if value.type is INT else "float_to_text", value)
    if value.type.python is set:
        inside = strings.sliced(b, _repr(b, lists.listed(b, value)), b.constant(1), b.constant(-1))
        return b.choose(
            ops.truth(b, value),
            lambda: joined(b, [b.constant("{"), inside, b.constant("}")]),
            b.constant("set()").itself,
        )
    if not isinstance(value.type, (Scalar, Tuple)) and value.type.python not in (list, dict):
        raise Unsupported(f"printing a {value.type} has no native form")
    separators = spilled(b, b.constant(", "), b.constant(": "))
    return new_text(b, "value_to_text", *described(b, value), separators, 0, 0, 0)


@function(format)
def _format(b: Builder, value: Value, given: Value | None = None, /) -> Value:
    spec = fixed(given, "a format", str, "")
    if not spec:
        return _str(b, value)
    if method_for(value.type.python, "strftime"):
        return ops.call_method(b, value, "strftime", b.constant(spec))
    parsed = re.fullmatch(_SPEC, spec)
    if parsed is None or value.type not in (BOOL, INT, FLOAT, STR) or len(parsed[5]) > 6:
        raise Unsupported(f"the format {spec!r} of a {value.type} has no native form")
    try:
        format(value.type.python(), spec)
    except ValueError:
        b.throw(ValueError)
    fill, align, sign, zero, width, grouping, precision, style = parsed.groups("")
    fill = fill or zero or " "
    align = align or ("<" if value.type is STR else "=" if zero else ">")
    if (grouping and ((fill, align) == ("0", "=") or style in tuple("boxX"))) or (
        precision and not style and value.type is FLOAT
    ):
        raise Unsupported(f"the format {spec!r} has no native form")
    places = int(precision or -1)
    return _Spec(fill, align, sign.strip("-"), grouping, places, style).apply(
        b, value, int(width or 0)
    )


@method(str, "format", split=False)
def _format_method(b: Builder, template: Value, /, *arguments: Value, **named: Value) -> Value:
    from string import Formatter

    try:
        fields = list(Formatter().parse(fixed(template, "a template", str)))
    except ValueError:
        return b.bail()  # type: ignore[no-any-return]
    pieces, by_name, automatic = [], {str(i): each for i, each in enumerate(arguments)}, 0
    for literal, field, spec, conversion in fields:
        pieces.append(b.constant(literal))
        if field is None:
            continue
        parsed = re.fullmatch(_FIELD, field)
        if parsed is None or conversion not in (None, "s", "r") or "{" in (spec or ""):
            raise Unsupported(f"the field {{{field}}} has no native form", "use an f-string")
        name, index = parsed.groups()
        if not name:
            name, automatic = str(automatic), automatic + 1
        value = (by_name if name.isdigit() else named).get(name) or b.bail()
        if index:
            key = b.constant(int(index) if index.isdigit() else index)
            value = ops.call_method(b, value, "__getitem__", key)
        if conversion:
            value = ops.call_builtin(b, str if conversion == "s" else repr, value)
        pieces.append(ops.call_builtin(b, format, value, b.constant(spec)))
    if automatic and any(field and field[0].isdigit() for _, field, _, _ in fields):
        b.bail()
    return joined(b, pieces)


@method(str, "__mod__")
def _interpolate(b: Builder, template: Value, given: Value) -> Value:
    literal, *rest = re.split(_CONVERSION, fixed(template, "a template", str))
    conversions = [rest[at : at + 6] for at in range(0, len(rest), 6)]
    names = [name for name, *_, style, _ in conversions if style != "%"]
    by_name = any(names)
    unused = [] if by_name else list(given.items) if isinstance(given.type, Tuple) else [given]
    if not (all(names) and is_a(given, dict) if by_name else len(unused) == len(names)):
        raise Unsupported("the values do not fit the template")
    pieces = [b.constant(literal)]
    for name, *spec, literal in conversions:
        if name is None and spec == ["", "", None, "%"]:
            pieces.append(b.constant("%"))
        elif name:
            pieces.append(
                _converted(b, ops.call_method(b, given, "__getitem__", b.constant(name)), spec)
            )
        else:
            pieces.append(_converted(b, unused.pop(0) if unused else b.bail(), spec))
        pieces.append(b.constant(literal))
    return joined(b, pieces)


def _converted(b: Builder, value: Value, conversion: Sequence[Any]) -> Value:
    flags, width, precision, style = conversion
    spec = _Spec(align="<" if "-" in flags else ">", precision=int(precision or -1))
    if style in ("s", "r"):
        shown = ops.call_builtin(b, str if style == "s" else repr, value)
        return spec.apply(b, shown, int(width or 0)) if width or precision else shown
    if style not in tuple("eEfFgG") and (precision or style not in tuple("diuoxX")):
        raise Unsupported(f"the conversion %{style} has no native form", "use an f-string")
    if "0" in flags and "-" not in flags:
        spec = spec._replace(fill="0", align="=")
    is_decimal = style in "diu"
    sign = "+" if "+" in flags else " " if " " in flags else ""
    spec = spec._replace(sign=sign, style="d" if is_decimal else style)

    def convert(number: Value) -> Value:
        real(number)
        if style in "diuoxX":
            number = to_int(b, number) if is_decimal else b.integer(whole(b, number))
        return spec.apply(b, number, int(width or 0))

    return b.split(value, convert)


def _register_padding(name: str, align: str) -> None:
    @method(str, name)
    def pad(b: Builder, string: Value, width: Value, fill: Value | None = None, /) -> Value:
        character = fixed(fill, "the fill character", str, " ")
        if len(character) != 1:
            b.bail()
        return _Spec(character, align).apply(b, string, whole(b, width))


for _name, _align in ("ljust", "<"), ("rjust", ">"), ("center", "c"):
    _register_padding(_name, _align)


@method(str, "zfill")
def _zero_fill(b: Builder, string: Value, width: Value, /) -> Value:
    return _Spec("0", "=").apply(b, string, whole(b, width))
