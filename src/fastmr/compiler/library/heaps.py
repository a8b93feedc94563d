"""heapq."""

from __future__ import annotations

import heapq

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Operand
from fastmr.compiler.library import lists
from fastmr.compiler.library.native import invoke, is_a, length_of, shape, whole
from fastmr.compiler.library.reductions import in_order
from fastmr.compiler.table import function
from fastmr.compiler.types import Unsupported, Value


def _list(heap: Value) -> Value:
    if not is_a(heap, list):
        raise Unsupported(f"a heap must be a list, and this is a {heap.type}")
    return heap


def _sift(b: Builder, helper: str, heap: Value, *places: Operand) -> None:
    b.mutates(heap)
    b.check(invoke(b, helper, b.heap, heap, shape(b, lists.item_type(heap)), *places))


@function(heapq.heappush, split=False)
def _push(b: Builder, heap: Value, item: Value, /) -> None:
    lists.append(b, _list(heap), item)
    _sift(b, "queue_rise", heap, length_of(heap) - 1, 0)


@function(heapq.heapreplace, split=False)
def _replace(b: Builder, heap: Value, item: Value, /) -> Value:
    b.raise_if(length_of(_list(heap)).eq(0), IndexError)
    least = lists.item_at(b, heap, 0)
    lists.set_item(b, heap, b.constant(0), item)
    _sift(b, "queue_sink", heap, 0)
    return least


@function(heapq.heappop)
def _pop(b: Builder, heap: Value, /) -> Value:
    last = lists.pop(b, _list(heap))
    return b.choose(length_of(heap).eq(0), last.itself, lambda: _replace(b, heap, last))


@function(heapq.heappushpop, split=False)
def _push_and_pop(b: Builder, heap: Value, item: Value, /) -> Value:
    def if_greater() -> Value:
        is_greater = ops.compare(b, "lt", lists.item_at(b, heap, 0), item)
        return b.choose(is_greater, lambda: _replace(b, heap, item), item.itself)

    return b.choose(length_of(_list(heap)).eq(0), item.itself, if_greater)


@function(heapq.heapify)
def _heapify(b: Builder, heap: Value, /) -> None:
    parents = ops.call_builtin(b, range, b.integer(length_of(_list(heap)) >> 1))
    last_first = ops.call_builtin(b, reversed, parents)
    ops.each(b, last_first, lambda at: _sift(b, "queue_sink", heap, at.reg))


def _register_best(target: object, reverse: bool) -> None:
    @function(target, split=False)
    def best(b: Builder, n: Value, iterable: Value, key: Value | None = None) -> Value:
        b.bail_if(whole(b, n) < 1)  # CPython would not read the items.
        ordered = in_order(b, iterable, key=key, reverse=b.constant(reverse))
        return lists.sliced(b, ordered, None, n)


_register_best(heapq.nlargest, True)
_register_best(heapq.nsmallest, False)
