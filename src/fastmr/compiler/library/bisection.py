"""bisect."""

from __future__ import annotations

import bisect
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library.native import is_a, spilled
from fastmr.compiler.table import function
from fastmr.compiler.types import Value


def _register(find: object, insert: object, to_right: bool) -> None:
    @function(find, split=False)
    def place(b: Builder, a: Value, x: Value) -> Value:
        low, high = spilled(b, b.constant(0)), spilled(b, ops.call_builtin(b, len, a))
        with b.loop() as loop:
            b.jump_if(low.read() >= high.read(), loop.exit)
            middle = (low.read() + high.read()) >> 1
            item = ops.call_method(b, a, "__getitem__", b.integer(middle))
            is_after = ~ops.compare(b, "lt", x, item) if to_right else ops.compare(b, "lt", item, x)
            low.write(b.select(is_after, middle + 1, low.read()))
            high.write(b.select(is_after, high.read(), middle))
        return b.integer(low.read())

    @function(insert, split=False)
    def add(b: Builder, a: Value, x: Value) -> Any:
        return (
            ops.call_method(b, a, "insert", place(b, a, x), x) if is_a(a, list) else NotImplemented
        )


_register(bisect.bisect_left, bisect.insort_left, False)
_register(bisect.bisect_right, bisect.insort_right, True)
