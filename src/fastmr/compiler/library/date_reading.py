"""Dates from text. Whatever is not plainly right is left to CPython, which may still accept it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime

from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Operand, Reg
from fastmr.compiler.library import strings
from fastmr.compiler.library.date_text import NAMES, pieces_of
from fastmr.compiler.library.dates import DATE, DATETIME, DIRECTIVES, NAIVE, SECOND, made_of
from fastmr.compiler.library.native import class_method, spilled, text
from fastmr.compiler.types import Type, Unsupported, Value

_FIELDS = {f"%{letter}": name for letter, name in DIRECTIVES.items()}
_FIELDS |= {"%y": "year", "%b": "month", "%B": "month", "%I": "hour", "%f": "microsecond"}
_FIELDS |= {"%z": "offset", "%a": "weekday", "%A": "weekday", "%p": "half"}


class _Reader:
    """It goes through a string, and bails at anything unexpected."""

    def __init__(self, b: Builder, string: Value) -> None:
        self._b, self._string = b, b.split(string, text)
        self._start, self._size, _ = self._string.parts
        self._at = spilled(b, b.constant(0))

    def _advance(self, width: Operand) -> Reg:
        """The position before the step."""
        at = self._at.read()
        self._at.write(at + width)
        return at

    def _next_byte(self) -> Reg:
        """At the end it is 0."""
        at = self._at.read()
        return self._b.select(at < self._size, self._start.read("i8", at).to("i64"), 0)

    def skips(self, characters: str, when: Operand = True) -> Reg:
        byte, is_there = self._next_byte(), self._b.reg(False)
        for character in characters:
            is_there |= byte.eq(ord(character))
        self._advance((is_there := is_there & when).to("i64"))
        return is_there

    def optional(self, is_there: Reg, read: Callable[[], Reg], default: int = 0) -> Reg:
        b = self._b
        return b.choose(is_there, lambda: b.integer(read()), b.constant(default).itself).reg

    def number(self, least: int = 2, most: int = 0, pads: bool = False) -> Reg:
        """As many digits as there are. If it `pads`, the missing ones count as zeros."""
        b, at = self._b, self._advance(least)
        b.bail_if(at + least > self._size)
        found, are_digits = b.reg(0), b.reg(True)
        for i in range(least):
            digit = self._start.read("i8", at + i).to("i64") - ord("0")
            found, are_digits = found * 10 + digit, are_digits & digit.below(10)
        b.bail_if(~are_digits)
        for _ in range(least, most):
            digit = self._next_byte() - ord("0")
            self._advance((is_there := digit.below(10)).to("i64"))
            found = b.select(is_there, found * 10 + digit, found * 10 if pads else found)
        return found

    def one_of(self, words: Sequence[str]) -> Reg:
        """The index of the word that comes next."""
        b, at, index, width = self._b, self._at.read(), self._b.reg(0), self._b.reg(0)
        for i, word in enumerate(words):
            size = len(word.encode())
            is_it = strings.holds_at(b, self._string, at, b.constant(word), at + size <= self._size)
            index, width = b.select(is_it, i, index), b.select(is_it, size, width)
        b.bail_if(width.eq(0))
        self._advance(width)
        return index

    def offset(self) -> Reg:
        """From UTC, as in Z, +05:30 or -0800. It is NAIVE if there is none."""
        b, is_behind = self._b, self._next_byte().eq(ord("-"))

        def signed() -> Reg:
            hours = self.number()
            self.skips(":")
            minutes = self.number()
            b.bail_if((hours > 23) | (minutes > 59))
            return (hours * 60 + minutes) * b.select(is_behind, -60 * SECOND, 60 * SECOND)

        is_utc = self.skips("Z")
        return b.select(is_utc, 0, self.optional(self.skips("+-", ~is_utc), signed, NAIVE))

    def iso_day(self) -> dict[str, Reg]:
        fields = {"year": self.number(4)}
        for name in "month", "day":
            self.one_of(["-"])
            fields[name] = self.number()
        return fields

    def made(self, type: Type, fields: dict[str, Reg]) -> Value:
        self._b.bail_if(self._at.read().ne(self._size))
        return made_of(self._b, type, fields)


@class_method(datetime.strptime)
def _strptime(b: Builder, string: Value, template: Value, /) -> Value:
    """CPython's pattern tries the longest form of each field first, so it would find the same."""
    reader, pieces, fields = _Reader(b, string), pieces_of(template), dict[str, Reg]()
    for piece, after in zip(pieces, [*pieces[1:], " "], strict=False):
        if not re.search(r"%|(?![0-9])\d", piece):
            reader.one_of([piece])
        elif (
            piece not in _FIELDS or _FIELDS[piece] in fields or (piece == "%z" and after[0] != " ")
        ):
            raise Unsupported(f"reading {piece!r} in a date has no native form")
        else:
            fields[_FIELDS[piece]] = _field(b, reader, piece)
    if "%I" in pieces:
        b.bail_if(~(fields["hour"] - 1).below(12))
        fields["hour"] = fields["hour"].apply("urem", 12) + b.reg(fields.get("half", 0)) * 12
    if "%z" in pieces:
        b.bail_if(fields["offset"].eq(NAIVE))
    if "day" in fields and "year" not in fields:  # Newer Pythons warn of that.
        b.bail()
    return reader.made(DATETIME, fields)


def _field(b: Builder, reader: _Reader, directive: str) -> Reg:
    if directive in NAMES:
        return reader.one_of(NAMES[directive]) + int(_FIELDS[directive] == "month")
    if directive == "%y":
        year = reader.number(2)
        return year + b.select(year < 69, 2000, 1900)
    if directive == "%f":
        return reader.number(1, 6, pads=True)
    if directive == "%z":
        return reader.offset()
    return reader.number(4) if directive == "%Y" else reader.number(1, 2)


@class_method(date.fromisoformat)
def _iso_date(b: Builder, string: Value, /) -> Value:
    reader = _Reader(b, string)
    return reader.made(DATE, reader.iso_day())


@class_method(datetime.fromisoformat)
def _iso_datetime(b: Builder, string: Value, /) -> Value:
    reader = _Reader(b, string)
    fields = reader.iso_day()
    has_time = reader.skips("T ")
    fields["hour"] = reader.optional(has_time, reader.number)
    has_minutes = reader.skips(":", has_time)
    fields["minute"] = reader.optional(has_minutes, reader.number)
    has_seconds = reader.skips(":", has_minutes)
    fields["second"] = reader.optional(has_seconds, reader.number)
    has_fraction = reader.skips(".,", has_seconds)
    fields["microsecond"] = reader.optional(has_fraction, lambda: _field(b, reader, "%f"))
    fields["offset"] = reader.offset()
    b.bail_if(~has_minutes & fields["offset"].ne(NAIVE))
    return reader.made(DATETIME, fields)
