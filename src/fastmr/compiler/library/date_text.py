"""Dates as text."""

from __future__ import annotations

import locale
import re
from datetime import date, datetime

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import strings
from fastmr.compiler.library.calendar import over, rest
from fastmr.compiler.library.dates import (
    DATE,
    DAY,
    DIRECTIVES,
    NAIVE,
    SECOND,
    as_native,
    days_into_year,
    field_of,
    weekday,
)
from fastmr.compiler.library.native import fixed
from fastmr.compiler.table import method
from fastmr.compiler.types import Unsupported, Value

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
NAMES = {"%A": _DAYS.split(), "%B": _MONTHS.split(), "%p": ["AM", "PM"]}  # In the C locale.
NAMES |= {short: [name[:3] for name in NAMES[short.upper()]] for short in ("%a", "%b")}


def pieces_of(template: Value) -> list[str]:
    """Directives, and the text between them."""
    pieces = re.findall(r"(?s)%.?|[^%]+", fixed(template, "a format", str))
    if NAMES.keys() & pieces and locale.setlocale(locale.LC_TIME) != "C":
        raise Unsupported("the names of days and months have no native form in this locale")
    return pieces


@method((date, datetime), "strftime")
def _strftime(b: Builder, moment: Value, template: Value, /) -> Value:
    moment = as_native(b, moment)
    b.bail_if(moment.parts[0] < date(1000, 1, 1).toordinal() * DAY)  # Systems pad those otherwise.

    def shown(piece: str) -> Value:
        if piece[0] != "%" and piece.isascii() and "\0" not in piece:
            return b.constant(piece)
        number, width = _number(b, moment, piece)
        if piece not in NAMES:
            return ops.call_builtin(b, format, b.integer(number), b.constant(f"0{width}d"))
        return ops.call_method(b, b.constant(tuple(NAMES[piece])), "__getitem__", b.integer(number))

    return strings.joined(b, [shown(piece) for piece in pieces_of(template)])


def _number(b: Builder, moment: Value, directive: str) -> tuple[Reg, int]:
    """What a directive shows and its least width, or the index of the name that it shows."""

    def field(name: str) -> Reg:
        return field_of(b, moment, name).reg

    match directive:
        case "%Y" | "%m" | "%d" | "%H" | "%M" | "%S":
            return field(DIRECTIVES[directive[1]]), 2
        case "%f":
            return field("microsecond"), 6
        case "%y":
            return rest(field("year"), 100), 2
        case "%b" | "%B":
            return field("month") - 1, 0
        case "%I":
            return rest(field("hour") + 11, 12) + 1, 2
        case "%p":
            return over(field("hour"), 12), 0
        case "%a" | "%A":
            return weekday(b, moment).reg, 0
        case "%w":
            return rest(weekday(b, moment).reg + 1, 7), 1
        case "%j":
            return days_into_year(b, moment) + 1, 3
        case "%U" | "%W":  # Week 1 starts on the year's first Sunday, or Monday.
            into_week, _ = _number(b, moment, "%w" if directive == "%U" else "%a")
            return over(days_into_year(b, moment) + 7 - into_week, 7), 2
    raise Unsupported(f"writing {directive!r} in a date has no native form")


@method((date, datetime), "isoformat")
def _isoformat(b: Builder, moment: Value, /, sep: Value | None = None) -> Value:
    between = fixed(sep, "sep", str, "T")
    if between not in (" ", "T") or (sep and moment.type.python is date):
        b.bail()
    moment = as_native(b, moment)

    def shown(template: str) -> Value:
        return _strftime(b, moment, b.constant(template))

    if moment.type is DATE:
        return shown("%Y-%m-%d")
    time, offset = moment.parts
    b.bail_if(offset.ne(NAIVE) & offset.ne(0))
    nothing = b.constant("").itself
    fraction = b.choose(rest(time, SECOND).ne(0), lambda: shown(".%f"), nothing)
    zone = b.choose(offset.eq(0), b.constant("+00:00").itself, nothing)
    return strings.joined(b, [shown(f"%Y-%m-%d{between}%H:%M:%S"), fraction, zone])


@method((date, datetime), "__str__")
def _as_text(b: Builder, moment: Value) -> Value:
    return _isoformat(b, moment, b.constant(" ") if moment.type.python is datetime else None)
