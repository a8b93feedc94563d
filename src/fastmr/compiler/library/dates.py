"""date, datetime and timedelta, as long as they stay in a step's variables."""

from __future__ import annotations

import operator
import sys
from datetime import UTC, date, datetime, timedelta
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library.calendar import date_of, is_date, ordinal_of, over, rest
from fastmr.compiler.library.native import class_method, whole
from fastmr.compiler.library.numbers import magnitude, real
from fastmr.compiler.scalars import checked
from fastmr.compiler.table import attribute, function, method
from fastmr.compiler.types import INT, NONE, Named, Type, Unsupported, Value

SECOND = 10**6
DAY = 86_400 * SECOND
NAIVE = -(1 << 62)
_LAST_DAY = date.max.toordinal()
_EPOCH = date(1970, 1, 1).toordinal() * DAY
_UNITS = {"days": DAY, "seconds": SECOND, "minutes": 60 * SECOND, "hours": 3600 * SECOND}
_UNITS |= {"weeks": 7 * DAY}
DIRECTIVES = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}
_FIELDS = (*DIRECTIVES.values(), "microsecond")


class _Time(Type):
    """Microseconds: of a timedelta, or on a wall clock since day 0. Then the offset from UTC."""

    parts = ("i64", "i64")

    def __init__(self, python: type) -> None:
        self.python = python

    @property
    def is_storable(self) -> bool:
        return False


DATE, DATETIME, _TIMEDELTA = _Time(date), _Time(datetime), _Time(timedelta)


def as_native(b: Builder, value: Value) -> Value:
    """It may be a constant."""
    content = value.constant
    if type(content) is timedelta and abs(content.days) < 10**7:
        return _span(b, b.reg(content // timedelta.resolution))
    if type(content) is date:
        return Value(DATE, [b.reg(content.toordinal() * DAY), b.reg(NAIVE)])
    if type(content) is datetime and content.tzinfo is None:
        since = (content - datetime.min) // timedelta.resolution
        return Value(DATETIME, [b.reg(since + DAY), b.reg(NAIVE)])
    if not isinstance(value.type, _Time):
        raise Unsupported(f"this use of a {value.type} has no native form")
    return value


def _span(b: Builder, microseconds: Reg) -> Value:
    return Value(_TIMEDELTA, [microseconds, b.reg(NAIVE)])


def made_of(b: Builder, type: Type, fields: dict[str, Reg]) -> Value:
    defaults = {"year": 1900, "month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0}
    year, month, day, hour, minute, second = (b.reg(fields.get(*d)) for d in defaults.items())
    fraction = b.reg(fields.get("microsecond", 0))
    is_time = hour.below(24) & minute.below(60) & second.below(60) & fraction.below(SECOND)
    b.bail_if(~(is_date(b, year, month, day) & is_time))
    time = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    offset = b.reg(fields.get("offset", NAIVE))
    return Value(type, [ordinal_of(b, year, month, day) * DAY + time, offset])


def _register_constructor(type: _Time, most: int) -> None:
    @function(type.python)
    def make(b: Builder, /, *given: Value) -> Any:
        if not 3 <= len(given) <= most:
            return NotImplemented
        fields = {name: whole(b, v) for name, v in zip(DIRECTIVES.values(), given, strict=False)}
        return made_of(b, type, fields)


_register_constructor(DATE, 3)
_register_constructor(DATETIME, 6)


@class_method(datetime.fromtimestamp)
def _from_timestamp(b: Builder, timestamp: Value, /, tz: Value | None = None) -> Value:
    if tz is None or tz.constant is not UTC:
        raise Unsupported(
            "datetime.fromtimestamp() has a native form only in UTC",
            "pass tz=timezone.utc, if that is the clock that you mean",
        )
    return _after_epoch(b, timestamp, 0)


if sys.version_info < (3, 12):  # From then on, it gives a warning.

    @class_method(datetime.utcfromtimestamp)
    def _naive_from_timestamp(b: Builder, timestamp: Value, /) -> Value:
        return _after_epoch(b, timestamp, NAIVE)


def _after_epoch(b: Builder, timestamp: Value, offset: int) -> Value:
    seconds = b.split(timestamp, lambda number: b.real(real(number))).reg
    b.bail_if(~(magnitude(b, seconds) < 2.0**40))
    fraction = seconds - seconds.to("i64").to("double")
    microseconds = b.call("math_nearest", fraction * float(SECOND)).to("i64")
    time = seconds.to("i64") * SECOND + microseconds + _EPOCH
    b.bail_if(~(time - DAY).below(_LAST_DAY * DAY))
    return Value(DATETIME, [time, b.reg(offset)])


@function(timedelta)
def _timedelta(b: Builder, /, days: Value | None = None, **named: Value) -> Any:
    total = checked(b, "mul", whole(b, days), DAY)
    for name, count in named.items():
        if name not in _UNITS:
            return NotImplemented
        total = checked(b, "add", total, checked(b, "mul", whole(b, count), _UNITS[name]))
    return _span(b, total)


# Fields and arithmetic


def field_of(b: Builder, moment: Value, name: str) -> Value:
    time = as_native(b, moment).parts[0]
    if name in ("year", "month", "day"):
        return b.integer(date_of(b, over(time, DAY))[("year", "month", "day").index(name)])
    if name == "microsecond":
        return b.integer(rest(time, SECOND))
    return b.integer(rest(over(time, _UNITS[f"{name}s"]), 24 if name == "hour" else 60))


def _register_field(name: str) -> None:
    @attribute((date, datetime) if name in vars(date) else datetime, name)
    def read(b: Builder, moment: Value) -> Value:
        return field_of(b, moment, name)


for _name in _FIELDS:
    _register_field(_name)


@method((date, datetime), "replace")
def _replace(b: Builder, moment: Value, /, **changes: Value) -> Any:
    moment = as_native(b, moment)
    names = _FIELDS if moment.type is DATETIME else _FIELDS[:3]
    fields = {"offset": moment.parts[1]}
    if moment.type is DATETIME and (zone := changes.pop("tzinfo", None)):
        if zone.type is not NONE and zone.constant is not UTC:
            return NotImplemented
        fields["offset"] = b.reg(NAIVE if zone.type is NONE else 0)
    for name in names:
        fields[name] = whole(b, changes.pop(name, None) or field_of(b, moment, name))
    return NotImplemented if changes else made_of(b, moment.type, fields)


@method(date, "toordinal")
def _ordinal(b: Builder, moment: Value, /) -> Value:
    return b.integer(over(as_native(b, moment).parts[0], DAY))


@method(date, "weekday")
def weekday(b: Builder, moment: Value, /) -> Value:
    return b.integer(rest(_ordinal(b, moment).reg + 6, 7))


@method(date, "isoweekday")
def _iso_weekday(b: Builder, moment: Value, /) -> Value:
    return b.integer(weekday(b, moment).reg + 1)


def days_into_year(b: Builder, moment: Value) -> Reg:
    year = field_of(b, moment, "year").reg
    return _ordinal(b, moment).reg - ordinal_of(b, year, b.reg(1), b.reg(1))


@method(date, "isocalendar")
def _iso_calendar(b: Builder, moment: Value, /) -> Value:
    """A week belongs to the year that its Thursday is in."""
    day = weekday(b, moment).reg
    thursday = Value(DATE, [(_ordinal(b, moment).reg - day + 3) * DAY, b.reg(NAIVE)])
    year, week = field_of(b, thursday, "year").reg, over(days_into_year(b, thursday), 7) + 1
    kind = Named(type(date.min.isocalendar()), ("year", "week", "weekday"), [INT] * 3)
    return Value(kind, [year, week, day + 1])


@method(date, "__bool__")
def _is_true(b: Builder, moment: Value) -> Value:
    return b.constant(True)


@method(datetime, "date")
def _day_of(b: Builder, moment: Value, /) -> Value:
    return Value(DATE, [_ordinal(b, moment).reg * DAY, b.reg(NAIVE)])


@method(datetime, "timestamp")
def _timestamp(b: Builder, moment: Value, /) -> Value:
    time, offset = as_native(b, moment).parts
    b.bail_if(offset.eq(NAIVE))  # That would need the machine's time zone.
    return _total_seconds(b, _span(b, time - offset - _EPOCH))


@method(timedelta, "total_seconds")
def _total_seconds(b: Builder, span: Value, /) -> Value:
    return ops.binary(b, "truediv", b.integer(as_native(b, span).parts[0]), b.constant(SECOND))


@attribute(timedelta, "days")
def _days(b: Builder, span: Value) -> Value:
    return ops.binary(b, "floordiv", b.integer(as_native(b, span).parts[0]), b.constant(DAY))


@attribute(timedelta, "seconds")
def _seconds(b: Builder, span: Value) -> Value:
    within = ops.binary(b, "mod", b.integer(as_native(b, span).parts[0]), b.constant(DAY))
    return b.integer(over(within.reg, SECOND))


def _register_division(name: str) -> None:
    @method(timedelta, f"__{name}__")
    def divide(b: Builder, left: Value, right: Value) -> Any:
        if right.type.python is not timedelta:
            return NotImplemented
        dividend, divisor = (b.integer(as_native(b, span).parts[0]) for span in (left, right))
        return ops.binary(b, name, dividend, divisor)


_register_division("truediv")
_register_division("floordiv")


def _difference(b: Builder, left: Value, right: Value) -> Reg:
    (x, x_offset), (y, y_offset) = left.parts, right.parts
    b.bail_if(x_offset.eq(NAIVE).ne(y_offset.eq(NAIVE)) | (left.type is not right.type))
    return checked(b, "sub", x, y) - (x_offset - y_offset)


def _register_operator(name: str) -> None:
    @method((date, datetime, timedelta), f"__{name}__")
    def apply(b: Builder, left: Value, right: Value) -> Any:
        if right.type.python not in (date, datetime, timedelta):
            return b.constant(False) if name == "eq" and right.constant is None else NotImplemented
        left, right = as_native(b, left), as_native(b, right)
        if name not in ("add", "sub"):
            difference = _difference(b, left, right)
            return b.boolean(
                difference.eq(0) if name == "eq" else getattr(operator, name)(difference, 0)
            )
        if right.type is not _TIMEDELTA:
            return _span(b, _difference(b, left, right)) if name == "sub" else NotImplemented
        step = _days(b, right).reg * DAY if left.type is DATE else right.parts[0]
        time = checked(b, name, left.parts[0], step)
        if left.type is not _TIMEDELTA:
            b.bail_if(~(time - DAY).below(_LAST_DAY * DAY))
        return Value(left.type, [time, left.parts[1]])


for _name in ("add", "sub", "eq", "lt", "le", "gt", "ge"):
    _register_operator(_name)
