"""The parts of the standard library that only scripts need: they take a stream, or make a class.

They stay out of the compiler's table, since they would not be right in a step.
"""

from __future__ import annotations

import collections
import csv
import json
from collections.abc import Callable
from typing import Any

from fastmr.compiler import library
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.library.iterators import Changed
from fastmr.compiler.library.native import fixed, is_absent
from fastmr.compiler.named import NamedClass
from fastmr.compiler.scripts.streams import Lines, Output
from fastmr.compiler.table import method
from fastmr.compiler.types import NONE, STR, UNKNOWN, Scalar, Static, Tuple, Unsupported, Value


def _load(b: Builder, file: Value, /) -> Value:
    if not isinstance(file.type, Lines):
        raise Unsupported(f"json.load() of a {file.type} has no native form")
    return ops.call_builtin(b, json.loads, ops.call_method(b, file, "read"))


def _named_tuple(b: Builder, name: Value, fields: Value, /) -> Value:
    listed = fields.items if isinstance(fields.type, Tuple) else []
    names = [fixed(each, "a field", str) for each in listed] or fixed(fields, "a field", str)
    given = fixed(name, "a class's name", str), names
    try:
        made: Any = b.remembered(b.site("class"), lambda: collections.namedtuple(*given))
    except ValueError:
        b.bail()
    return Value(NamedClass(made, made._fields, ()))


def _dict_reader(b: Builder, lines: Value, /, **dialect: Value) -> Value:
    rows = ops.call_builtin(b, csv.reader, lines, **dialect)
    header, source = b.variable(b.none), ops.iterator(b, rows)

    def named(row: Value, left_out: Label) -> Value:
        def under(names: Value) -> Value:
            if names.type is NONE:
                header.set(row)
                b.jump(left_out)
            b.require_reachable()
            b.jump_if(~ops.truth(b, row), left_out)
            lengths = (ops.call_builtin(b, len, each).reg for each in (names, row))
            b.bail_if(next(lengths).ne(next(lengths)))
            return ops.call_builtin(b, dict, ops.call_builtin(b, zip, names, row))

        return b.split(header.get(), under)

    return Value(Changed(b, Value(source), named))


class _Writer(Static):
    def __init__(self, stream: Output, marks: tuple[str, str, str], quotes_all: bool) -> None:
        self.python, self.stream, self.quotes_all = _Writer, stream, quotes_all
        self.delimiter, self.quote, self.end = marks

    def __repr__(self) -> str:
        return "csv.writer"


def _writer(
    b: Builder,
    file: Value,
    /,
    *,
    delimiter: Value | None = None,
    quotechar: Value | None = None,
    lineterminator: Value | None = None,
    quoting: Value | None = None,
) -> Value:
    between, quote = (
        fixed(delimiter, "delimiter", str, ","),
        fixed(quotechar, "quotechar", str, '"'),
    )
    end = fixed(lineterminator, "lineterminator", str, "\r\n")
    style = fixed(quoting, "quoting", int, csv.QUOTE_MINIMAL)
    if (
        not isinstance(file.type, Output)
        or not (len(between) == len(quote) == 1 and len({between, quote, *"\r\n"}) == 4)
        or end not in ("\n", "\r\n")
        or style not in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    ):
        raise Unsupported("this csv.writer has no native form")
    return Value(_Writer(file.type, (between, quote, end), style == csv.QUOTE_ALL))


@method(_Writer, "writerow")
def _write_row(b: Builder, owner: Value, row: Value, /) -> Value:
    writer, cells = owner.type, library.new_list(b)
    assert isinstance(writer, _Writer)
    quote = b.constant(writer.quote)

    def holds(text: Value, mark: str) -> Any:
        return ops.call_method(b, text, "__contains__", b.constant(mark)).reg

    def add(item: Value) -> Value:
        if not isinstance(item.type, Scalar):
            raise Unsupported(f"writing a {item.type} as a field has no native form")
        text = b.constant("") if is_absent(item) else ops.call_builtin(b, str, item)
        b.bail_if(holds(text, "\r"))  # Python's versions differ on it.
        is_quoted = holds(text, writer.delimiter) | holds(text, writer.quote) | holds(text, "\n")

        def quoted() -> Value:
            doubled = ops.call_method(b, text, "replace", quote, b.constant(2 * writer.quote))
            return library.joined(b, [quote, doubled, quote])

        cell = b.choose(is_quoted | writer.quotes_all, quoted, text.itself)
        return ops.call_method(b, cells, "append", cell)

    ops.each(b, row, lambda item: b.split(item, add))
    line = ops.call_method(b, b.constant(writer.delimiter), "join", cells)
    assert line.type is STR
    is_one_blank = ops.truth(b, cells) & ~ops.truth(b, line)
    line = b.choose(is_one_blank, b.constant(2 * writer.quote).itself, line.itself)
    whole = library.joined(b, [line, b.constant(writer.end)])
    return ops.call_method(b, Value(writer.stream), "write", whole)


@method(_Writer, "writerows", split=False)
def _write_rows(b: Builder, owner: Value, rows: Value, /) -> None:
    ops.each(b, rows, lambda row: ops.call_method(b, owner, "writerow", row))


def _raise_limit(b: Builder, limit: Value, /) -> Value:
    """Native code bails on a field over the usual limit, so a higher one makes no difference."""
    b.bail_if(b.reg(fixed(limit, "the limit", int) < csv.field_size_limit()))
    return Value(UNKNOWN)


LOWERINGS: dict[object, Callable[..., Value]] = {
    collections.namedtuple: _named_tuple,
    csv.DictReader: _dict_reader,
    csv.field_size_limit: _raise_limit,
    csv.writer: _writer,
    json.load: _load,
}
