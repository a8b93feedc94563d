"""The simplest parts of `statistics`."""

from __future__ import annotations

import statistics

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library import lists
from fastmr.compiler.library.native import length_of
from fastmr.compiler.library.reductions import in_order
from fastmr.compiler.table import function
from fastmr.compiler.types import INT, NEVER, Unsupported, Value


@function(statistics.median, split=False)
def _median(b: Builder, data: Value) -> Value:
    ordered = in_order(b, data)
    count = length_of(ordered)
    b.raise_if(count.eq(0), statistics.StatisticsError)
    upper = lists.item_at(b, ordered, count >> 1)

    def between() -> Value:
        both = ops.binary(b, "add", lists.item_at(b, ordered, (count >> 1) - 1), upper)
        return ops.binary(b, "truediv", both, b.constant(2))

    return b.choose((count & 1).eq(1), upper.itself, between)


@function(statistics.mean, split=False)
def _mean(b: Builder, data: Value) -> Value:
    """The mean of ints is an int if it is whole."""
    numbers = lists.listed(b, data)
    if lists.item_type(numbers) not in (INT, NEVER):
        raise Unsupported("statistics.mean() has a native form only for ints", "use sum() / len()")
    b.raise_if(length_of(numbers).eq(0), statistics.StatisticsError)
    both = ops.call_builtin(b, sum, numbers), b.integer(length_of(numbers))
    whole, rest = ops.call_builtin(b, divmod, *both).items
    return b.choose(rest.reg.eq(0), whole.itself, lambda: ops.binary(b, "truediv", *both))
