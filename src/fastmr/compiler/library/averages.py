"""The averages and spreads of `statistics`."""

from __future__ import annotations

import statistics
from collections import Counter

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import lists
from fastmr.compiler.library.native import computed, length_of
from fastmr.compiler.library.numbers import magnitude, real
from fastmr.compiler.library.reductions import as_floats, in_order
from fastmr.compiler.table import function
from fastmr.compiler.types import FLOAT, INT, NEVER, Value


@function(statistics.median, split=False)
def _median(b: Builder, data: Value) -> Value:
    ordered = in_order(b, data)
    count = _count(b, ordered)
    upper = lists.item_at(b, ordered, count >> 1)

    def between() -> Value:
        both = ops.binary(b, "add", lists.item_at(b, ordered, (count >> 1) - 1), upper)
        return ops.binary(b, "truediv", both, b.constant(2))

    return b.choose((count & 1).eq(1), upper.itself, between)


@function(statistics.mode, split=False)
def _mode(b: Builder, data: Value) -> Value:
    counts = ops.call_builtin(b, Counter, Value(ops.iterator(b, data)))
    _count(b, counts)
    return ops.call_builtin(b, max, counts, key=Value(ops.BoundMethod(counts, "__getitem__")))


@function(statistics.fmean, split=False)
def _float_mean(b: Builder, data: Value) -> Value:
    numbers = as_floats(b, data)
    count = b.integer(_count(b, numbers))
    return ops.binary(b, "truediv", computed(b, FLOAT, "floats_sum", numbers, 1), count)


@function(statistics.mean, split=False)
def _mean(b: Builder, data: Value) -> Value:
    """The mean of ints is an int if it is whole."""
    numbers = lists.listed(b, data)
    count = _count(b, numbers)
    if lists.item_type(numbers) not in (INT, NEVER):
        floats, are_ints = _exactly_as_floats(b, numbers)
        return _whole_if(b, are_ints, computed(b, FLOAT, "floats_sum", floats, count), count)
    both = ops.call_builtin(b, sum, numbers), b.integer(count)
    whole, rest = ops.call_builtin(b, divmod, *both).items
    return b.choose(rest.reg.eq(0), whole.itself, lambda: ops.binary(b, "truediv", *both))


def _register_spread(target: object, is_of_sample: bool, takes_root: bool) -> None:
    @function(target, split=False)
    def spread(b: Builder, data: Value) -> Value:
        floats, are_ints = _exactly_as_floats(b, lists.listed(b, data))
        count = _count(b, floats, 1 + is_of_sample)
        divisor = count - int(is_of_sample)
        found = computed(b, FLOAT, "floats_variance", floats, divisor, int(takes_root))
        return found if takes_root else _whole_if(b, are_ints, found, count * divisor)


_register_spread(statistics.variance, True, False)
_register_spread(statistics.stdev, True, True)
_register_spread(statistics.pvariance, False, False)
_register_spread(statistics.pstdev, False, True)


def _count(b: Builder, numbers: Value, least: int = 1) -> Reg:
    b.raise_if(length_of(numbers) < least, statistics.StatisticsError)
    return length_of(numbers)


def _exactly_as_floats(b: Builder, numbers: Value) -> tuple[Value, Reg | None]:
    """Also whether all of them were ints, or None if none can have been."""
    are_ints = b.slot()
    are_ints.write(True)

    def converted(number: Value) -> Value:
        if number.type is FLOAT:
            are_ints.write(False)
        else:
            b.bail_if(magnitude(b, real(number)) >= 2.0**53)
        return b.real(real(number))

    floats = lists.mapped(b, numbers, lambda item: b.split(item, converted))
    return floats, None if lists.item_type(numbers) is FLOAT else are_ints.read("i1")


def _whole_if(b: Builder, are_ints: Reg | None, rounded: Value, denominator: Reg) -> Value:
    """An int for a whole result from ints. Rounding cannot have made a small fraction whole."""
    if are_ints is None:
        return rounded

    def as_int() -> Value:
        b.bail_if(magnitude(b, rounded.reg) * denominator.to("double") >= 2.0**52)
        return ops.call_builtin(b, int, rounded)

    is_whole = ops.call_method(b, rounded, "is_integer").reg
    return b.choose(are_ints & is_whole, as_int, rounded.itself)
