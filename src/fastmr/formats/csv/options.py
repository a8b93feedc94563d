"""What the user says about a CSV."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from fastmr._core import Kind
from fastmr.errors import InputError, clipped
from fastmr.records.types import Type, kind_named
from fastmr.tuples import NamedTuple

DELIMITERS = ",;\t|"
USUAL_MISSING = ("NA", "N/A", "#N/A", "NULL", "NaN", "None", "\\N")
TYPE_NAMES = {
    "text": Kind.TEXT,
    "int": Kind.INT64,
    "decimal": Kind.NUMBER,
    "float": Kind.FLOAT64,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
}


class CsvOptions(NamedTuple):
    """None means that the file settles it."""

    delimiter: str | None = None
    quote: str | None = None  # "" if quotes are ordinary characters.
    header: bool = True
    names: Sequence[str] | None = None
    skip_rows: int | None = None  # Lines above the header.
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    trim: bool | None = None  # Whether to drop spaces around fields.
    escape: str | None = None
    comment: str | None = None  # "" if no line is a comment.
    skip_footer: int | None = None  # Lines below the data. With 0, rows of totals are data.
    na: tuple[str, ...] = USUAL_MISSING
    date_format: str | None = None
    allow_missing_columns: bool = False
    keeps_blanks: bool = False  # Whether a row is data even if all of its cells are empty.

    @property
    def quote_mark(self) -> str:
        return '"' if self.quote is None else self.quote

    def check(self) -> None:
        marks = {
            "delimiter": self.delimiter,
            "quote": self.quote_mark or None,
            "escape": self.escape or None,
            "comment": self.comment or None,
        }
        for option, mark in marks.items():
            if mark is None:
                continue
            if not (len(mark) == 1 and mark.isascii() and mark not in "\r\n\0"):
                raise InputError(f'the {option} must be one ASCII character, not "{clipped(mark)}"')
            if option != "delimiter" and mark in (self.delimiter or DELIMITERS):
                raise InputError(f"the {option} must not be a delimiter")
        if self.comment and self.comment in (self.quote_mark, self.escape):
            raise InputError("the comment must be neither the quote nor the escape")
        if self.trim and self.delimiter == " ":
            raise InputError("spaces cannot be both trimmed and the delimiter")
        for option, lines in (("skip_rows", self.skip_rows), ("skip_footer", self.skip_footer)):
            if (lines or 0) < 0:
                raise InputError(f"{option} must not be negative, got {lines}")


def declared_kinds(types: Mapping[Any, Type | str] | None) -> dict[Any, Kind]:
    return {name: _kind_of(given) for name, given in (types or {}).items()}


def _kind_of(given: Type | str) -> Kind:
    if getattr(given, "__module__", None) == "datetime" and isinstance(given, type):
        given = given.__name__.replace("datetime", "timestamp")
    if not isinstance(given, str):
        return kind_named(given, "types")
    if given not in TYPE_NAMES:
        raise InputError(f'"{clipped(given)}" is not a type', f"use one of {', '.join(TYPE_NAMES)}")
    return TYPE_NAMES[given]


def bad_rows_path(on_bad_rows: str, save_bad_rows: str | os.PathLike[str] | None) -> str | None:
    if on_bad_rows not in ("stop", "skip"):
        raise InputError(f'on_bad_rows must be "stop" or "skip", not {on_bad_rows!r:.60}')
    if save_bad_rows is not None and on_bad_rows != "skip":
        raise InputError('save_bad_rows needs on_bad_rows="skip"')
    return None if save_bad_rows is None else os.fspath(save_bad_rows)
