"""fastmr.java. What is not here is compiled from its source."""

from __future__ import annotations

import re

from fastmr import java
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library import lists, regex, string_methods
from fastmr.compiler.library.native import (
    LENGTH,
    allocated,
    computed,
    fixed,
    length_of,
    spilled,
    text,
    whole,
)  # fmt: skip
from fastmr.compiler.library.numbers import magnitude, parsed_int, real
from fastmr.compiler.library.strings import size_of
from fastmr.compiler.table import function
from fastmr.compiler.types import FLOAT, STR, Value

_BELOW_FLOAT = (1 << 29) - 1  # The bits of a double that a float lacks.


@function(java.decode)
def _decode(b: Builder, string: Value, /) -> Value:
    return text(string)  # A native str is valid already.


@function(java.split)
def _split(b: Builder, string: Value, pattern: Value, /, limit: Value | None = None) -> Value:
    source, most = fixed(pattern, "a pattern", str), fixed(limit, "the limit", int, 0)
    if most == 1 or (len(source) == 1 and source not in ".$|()[{^?*+\\"):
        regex.compiled(source, re.ASCII)
        pieces = string_methods.split(
            b, text(string), b.constant(source or ","), b.constant(most - 1)
        )
    else:
        code = regex.code_of(b, regex.compiled(source, re.ASCII))
        found = allocated(b, "regex_split", code, text(string), max(most - 1, 0), True)
        pieces = lists.adopted(b, found, STR)
    with b.when(size_of(string).ne(0) & (most == 0)), b.loop() as loop:
        count = length_of(pieces)
        b.jump_if(count.eq(0), loop.exit)
        b.jump_if(size_of(b.split(lists.item_at(b, pieces, count - 1), text)).ne(0), loop.exit)
        pieces.reg.write(count - 1, LENGTH)
    return pieces


@function(java.tokenize)
def _tokenize(b: Builder, string: Value, /, delimiters: Value | None = None) -> Value:
    between = fixed(delimiters, "the delimiters", str, " \t\n\r\f")
    token = re.compile(f"[^{re.escape(between)}]+" if between else "(?s).+")
    return regex.find_all(b, b.constant(token), string)


@function(java.length)
def _length(b: Builder, string: Value, /) -> Value:
    units = spilled(b, ops.call_builtin(b, len, text(string)))
    with b.when(units.read().ne(size_of(string))):
        ops.each(b, string, lambda c: units.write(units.read() + size_of(c).eq(4).to("i64")))
    return b.integer(units.read())


@function(java.parse_int)
def _parse_int(b: Builder, string: Value, /) -> Value:
    return parsed_int(b, text(string), "java_parse_integer", 32)


@function(java.parse_long)
def _parse_long(b: Builder, string: Value, /) -> Value:
    return parsed_int(b, text(string), "java_parse_integer", 64)


@function(java.parse_double)
def _parse_double(b: Builder, string: Value, /) -> Value:
    return computed(b, FLOAT, "java_parse_double", text(string))


@function(java.parse_float)
def _parse_float(b: Builder, string: Value, /) -> Value:
    """Rounding twice errs only if the double lies halfway between two floats."""
    double = _parse_double(b, string)
    bits = b.op("i64", f"bitcast {double.reg} to i64")
    is_tiny = double.reg.ne(0.0) & (magnitude(b, double.reg) < 1e-37)
    b.bail_if((bits & _BELOW_FLOAT).eq(1 << 28) | is_tiny)
    return _to_float(b, double)


@function(java.to_float)
def _to_float(b: Builder, number: Value, /) -> Value:
    return b.real(b.call("java_to_float", real(number)))


@function(java.to_int)
def _to_int(b: Builder, number: Value, /) -> Value:
    return b.integer((whole(b, number) << 32) >> 32)


@function(java.to_long)
def _to_long(b: Builder, number: Value, /) -> Value:
    return b.integer(whole(b, number))
