"""csv.reader, for rows that lie on one line each."""

from __future__ import annotations

import csv
import io

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.library import lists
from fastmr.compiler.library.iterators import Changed
from fastmr.compiler.library.native import allocated, fixed, text
from fastmr.compiler.table import function
from fastmr.compiler.types import STR, Unsupported, Value


@function(csv.reader, split=False)
def _reader(
    b: Builder,
    lines: Value,
    /,
    *,
    delimiter: Value | None = None,
    quotechar: Value | None = None,
    skipinitialspace: Value | None = None,
) -> Value:
    marks = fixed(delimiter, "delimiter", str, ","), fixed(quotechar, "quotechar", str, '"')
    skips = bool(fixed(skipinitialspace, "skipinitialspace", int))
    is_plain = all(len(mark) == 1 and mark.isascii() and mark not in "\0\r\n" for mark in marks)
    if not is_plain or marks[0] == marks[1] or (skips and " " in marks):
        raise Unsupported("this dialect of CSV has no native form")

    def fields(line: Value, left_out: Label) -> Value:
        dialect = *map(ord, marks), skips, csv.field_size_limit()
        return lists.adopted(b, allocated(b, "csv_fields", b.split(line, text), *dialect), STR)

    return Value(Changed(b, lines, fields))


@function(io.StringIO)
def _one_line(b: Builder, line: Value, /) -> Value:
    """As the input of a reader."""
    is_several = ops.call_method(b, text(line), "__contains__", b.constant("\n")).reg
    b.bail_if(is_several | ~ops.truth(b, line))
    return Value(ops.iterator(b, Value.tuple_of([line])))
