"""Dates from and to text. It is read natively only if every field has its full width."""

from __future__ import annotations

import locale
import re
from collections.abc import Callable
from datetime import date, datetime

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import strings
from fastmr.compiler.library.calendar import rest
from fastmr.compiler.library.dates import (
    DATE,
    DATETIME,
    DAY,
    DIRECTIVES,
    NAIVE,
    SECOND,
    as_native,
    field_of,
    made_of,
    weekday,
)
from fastmr.compiler.library.native import class_method, fixed, text
from fastmr.compiler.table import method
from fastmr.compiler.types import Type, Unsupported, Value

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"


def _pieces(template: Value) -> list[str]:
    """Directives, and the text between them."""
    pieces = re.findall(r"(?s)%.?|[^%]+", fixed(template, "a format", str))
    if {"%b", "%B", "%a", "%A"} & set(pieces) and locale.setlocale(locale.LC_TIME) != "C":
        raise Unsupported("the names of days and months have no native form in this locale")
    return pieces


def _parsed(b: Builder, type: Type, string: Value, pieces: list[str]) -> Value:
    start, size, _ = text(string).parts
    widths = [{"%Y": 4, "%b": 3, "%z": 5}.get(piece, len(piece.encode())) for piece in pieces]
    b.bail_if(size.ne(sum(widths)))
    fields, fits, at = dict[str, Reg](), b.reg(True), 0

    def number(first: int, count: int) -> Reg:
        nonlocal fits
        found = b.reg(0)
        for i in range(first, first + count):
            digit = start.read("i8", i).to("i64") - 48
            fits, found = fits & digit.below(10), found * 10 + digit
        return found

    for piece, width in zip(pieces, widths, strict=True):
        name = {**DIRECTIVES, "b": "month", "z": "offset"}.get(piece[1:]) if piece[0] == "%" else ""
        if name is None or name in fields or (not name and any(map(str.isdigit, piece))):
            raise Unsupported(f"reading {piece!r} in a date has no native form")
        if piece == "%b":
            letters, fields[name] = start.read("i64", at) & 0xFFFFFF, b.reg(0)
            for i in range(12):
                is_it = letters.eq(int.from_bytes(_MONTHS[3 * i : 3 * i + 3].encode(), "little"))
                fields[name] = b.select(is_it, i + 1, fields[name])
        elif piece == "%z" and at + width == sum(widths):
            sign, hours, minutes = start.read("i8", at), number(at + 1, 2), number(at + 3, 2)
            fits &= (sign.eq(ord("+")) | sign.eq(ord("-"))) & (hours < 24) & (minutes < 60)
            fields[name] = (hours * 60 + minutes) * b.select(sign.eq(45), -60, 60) * SECOND
        elif name:
            fields[name] = number(at, width) if piece != "%z" else b.bail()
        else:
            fits &= strings.holds_at(b, string, at, b.constant(piece), b.reg(True))
        at += width
    if "day" in fields and "year" not in fields:  # Newer Pythons warn of that.
        b.bail()
    return made_of(b, type, fields, lambda is_wrong: b.bail_if(is_wrong | ~fits))


@class_method(datetime.strptime)
def _strptime(b: Builder, string: Value, template: Value, /) -> Value:
    return _parsed(b, DATETIME, b.split(string, text), _pieces(template))


@class_method(date.fromisoformat)
def _iso_date(b: Builder, string: Value, /) -> Value:
    return _parsed(b, DATE, b.split(string, text), ["%Y", "-", "%m", "-", "%d"])


@class_method(datetime.fromisoformat)
def _iso_datetime(b: Builder, string: Value, /) -> Value:
    string = b.split(string, text)
    start, size, _ = string.parts

    def read(time: str) -> Callable[[], Value]:
        return lambda: _parsed(b, DATETIME, string, _pieces(b.constant("%Y-%m-%d" + time)))

    def with_time() -> Value:
        return b.choose(start.read("i8", 10).eq(32), read(" %H:%M:%S"), read("T%H:%M:%S"))

    return b.choose(size.eq(10), read(""), with_time)


@method((date, datetime), "strftime")
def _strftime(b: Builder, moment: Value, template: Value, /) -> Value:
    moment = as_native(b, moment)
    b.bail_if(moment.parts[0] < date(1000, 1, 1).toordinal() * DAY)  # Systems pad those otherwise.

    def shown(piece: str) -> Value:
        if piece[0] != "%" and piece.isascii() and "\0" not in piece:
            return b.constant(piece)
        if piece[1:] in DIRECTIVES and piece[0] == "%":
            field = field_of(b, moment, DIRECTIVES[piece[1:]])
            return ops.call_builtin(b, format, field, b.constant("02d"))
        if piece in ("%a", "%A"):
            days, index = [date(1, 1, day) for day in range(1, 8)], weekday(b, moment)
        elif piece in ("%b", "%B"):
            days = [date(2000, month, 1) for month in range(1, 13)]
            index = b.integer(field_of(b, moment, "month").reg - 1)
        else:
            raise Unsupported(f"writing {piece!r} in a date has no native form")
        names = b.constant(tuple(day.strftime(piece) for day in days))
        return ops.call_method(b, names, "__getitem__", index)

    return strings.joined(b, [shown(piece) for piece in _pieces(template)])


@method((date, datetime), "isoformat")
def _isoformat(b: Builder, moment: Value, /, sep: Value | None = None) -> Value:
    between = fixed(sep, "sep", str, "T")
    if between not in (" ", "T") or (sep and moment.type.python is date):
        b.bail()
    moment = as_native(b, moment)
    if moment.type is DATE:
        return _strftime(b, moment, b.constant("%Y-%m-%d"))
    time, offset = moment.parts
    b.bail_if((offset.ne(NAIVE) & offset.ne(0)) | rest(time, SECOND).ne(0))
    zone = b.choose(offset.eq(0), lambda: b.constant("+00:00"), lambda: b.constant(""))
    return strings.joined(b, [_strftime(b, moment, b.constant(f"%Y-%m-%d{between}%H:%M:%S")), zone])


@method((date, datetime), "__str__")
def _as_text(b: Builder, moment: Value) -> Value:
    return _isoformat(b, moment, b.constant(" ") if moment.type.python is datetime else None)
