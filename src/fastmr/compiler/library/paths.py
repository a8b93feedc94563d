"""The parts of os.path that only cut text."""

from __future__ import annotations

import posixpath

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library.native import text
from fastmr.compiler.library.strings import part_of, size_of
from fastmr.compiler.table import function
from fastmr.compiler.types import Value


@function(posixpath.basename)
def _base_name(b: Builder, p: Value) -> Value:
    return ops.call_method(b, text(p), "rpartition", b.constant("/")).items[2]


@function(posixpath.splitext)
def _split_suffix(b: Builder, p: Value) -> Value:
    """The dots that a name starts with begin no suffix."""
    name = ops.call_method(b, _base_name(b, p), "lstrip", b.constant("."))
    _, dot, suffix = ops.call_method(b, name, "rpartition", b.constant(".")).items
    cut = size_of(p) - b.select(size_of(dot).eq(0), 0, size_of(suffix) + 1)
    return Value.tuple_of([part_of(b, p, 0, cut), part_of(b, p, cut, size_of(p))])
