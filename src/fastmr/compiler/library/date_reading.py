"""Dates from text. Whatever is not plainly right is left to CPython, which may still accept it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, datetime

from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Operand, Reg
from fastmr.compiler.library import strings
from fastmr.compiler.library.date_text import NAMES, pieces_of
from fastmr.compiler.library.dates import DATE, DATETIME, DIRECTIVES, NAIVE, SECOND, made_of
from fastmr.compiler.library.native import class_method, text
from fastmr.compiler.types import Type, Unsupported, Value

_FIELDS = {f"%{letter}": name for letter, name in DIRECTIVES.items()}
_FIELDS |= {"%y": "year", "%b": "month", "%B": "month", "%I": "hour", "%f": "microsecond"}
_FIELDS |= {"%z": "offset", "%a": "weekday", "%A": "weekday", "%p": "half"}


class _Reader:
    """It goes through a string without a branch. `fits` says whether all was as expected.

    A part that is read only `when` something holds takes no room otherwise, and gives 0.
    """

    def __init__(self, b: Builder, string: Value) -> None:
        self._b, self._string = b, b.split(string, text)
        self._start, self._size, _ = self._string.parts
        self._at, self.fits = b.reg(0), b.reg(True)

    def _byte(self) -> Reg:
        """At the end it is 0, and no later read goes further."""
        byte = self._start.read("i8", self._at).to("i64")
        return self._b.select(self._at < self._size, byte, 0)

    def _advance(self, is_there: Reg, width: Operand = 1) -> Reg:
        self._at = self._at + self._b.select(is_there, width, 0)
        return is_there

    def skips(self, characters: str, when: Operand = True) -> Reg:
        byte, is_there = self._byte(), self._b.reg(False)
        for character in characters:
            is_there |= byte.eq(ord(character))
        return self._advance(is_there & when)

    def number(self, least: int, most: int = 0, when: Operand = True, pads: bool = False) -> Reg:
        """As many digits as there are. If it `pads`, the missing ones count as zeros."""
        b, found = self._b, self._b.reg(0)
        for i in range(most or least):
            digit = self._byte() - ord("0")
            is_there = self._advance(digit.below(10) & when)
            found = b.select(is_there, found * 10 + digit, found * 10 if pads else found)
            if i == least - 1:
                self.fits &= is_there | ~b.reg(when)
        return found

    def one_of(self, words: Sequence[str]) -> Reg:
        """The index of the word that comes next."""
        b, index, width = self._b, self._b.reg(0), self._b.reg(0)
        for i, word in enumerate(words):
            size = len(word.encode())
            is_inside = self._at + size <= self._size
            is_it = strings.holds_at(b, self._string, self._at, b.constant(word), is_inside)
            index, width = b.select(is_it, i, index), b.select(is_it, size, width)
        self.fits &= self._advance(width > 0, width)
        return index

    def offset(self) -> Reg:
        """From UTC, as in Z, +05:30 or -0800. It is NAIVE if there is none."""
        b, is_behind = self._b, self._byte().eq(ord("-"))
        is_signed = self.skips("+-")
        is_utc, hours = self.skips("Z", ~is_signed), self.number(2, when=is_signed)
        self.skips(":", is_signed)
        minutes = self.number(2, when=is_signed)
        self.fits &= (hours < 24) & (minutes < 60)
        offset = (hours * 60 + minutes) * b.select(is_behind, -60 * SECOND, 60 * SECOND)
        return b.select(is_signed | is_utc, offset, NAIVE)

    def iso_day(self) -> dict[str, Reg]:
        fields = {"year": self.number(4)}
        for name in "month", "day":
            has_dash = self.skips("-")
            fields[name] = self.number(2)
            self.fits &= has_dash
        return fields

    def made(self, type: Type, fields: dict[str, Reg]) -> Value:
        self._b.bail_if(~self.fits | self._at.ne(self._size))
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
        reader.fits &= (fields["hour"] - 1).below(12)
        fields["hour"] = fields["hour"].apply("urem", 12) + b.reg(fields.get("half", 0)) * 12
    if "%z" in pieces:
        reader.fits &= fields["offset"].ne(NAIVE)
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
    fields["hour"] = reader.number(2, when=has_time)
    has_minutes = reader.skips(":", has_time)
    fields["minute"] = reader.number(2, when=has_minutes)
    has_seconds = reader.skips(":", has_minutes)
    fields["second"] = reader.number(2, when=has_seconds)
    fields["microsecond"] = reader.number(1, 6, reader.skips(".,", has_seconds), pads=True)
    fields["offset"] = reader.offset()
    reader.fits &= has_minutes | fields["offset"].eq(NAIVE)
    return reader.made(DATETIME, fields)
