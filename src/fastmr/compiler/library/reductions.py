"""The functions that read a whole iterable, such as len, sum, max, any, sorted and math.fsum."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import lists, tables
from fastmr.compiler.library.iterators import Changed
from fastmr.compiler.library.native import computed, is_a, is_absent, length_of, spilled
from fastmr.compiler.library.numbers import magnitude, real
from fastmr.compiler.library.sets import SETS, in_any_order
from fastmr.compiler.table import function
from fastmr.compiler.types import BOOL, FLOAT, INT, NONE, STR, Value

_SUM_COMPENSATES = sys.version_info >= (3, 12)
_COMPENSATES_INTS = sys.version_info >= (3, 14)


@function(len)
def _len(b: Builder, sized: Value, /) -> Value:
    return ops.call_method(b, sized, "__len__")


def _unless_order_matters(b: Builder, iterable: Value) -> Value:
    is_plain = is_a(iterable, *SETS) and tables.key_type(iterable) in (INT, STR)
    return in_any_order(b, iterable) if is_plain else iterable


@function(sum, split=False)
def _sum(b: Builder, iterable: Value, /, start: Value | None = None) -> Value:
    if start is not None and start.type not in (INT, FLOAT):
        return _folded(b, iterable, start, functools.partial(_add_lists, b))
    lost = spilled(b, b.constant(0.0))  # What rounding has cost so far.

    def add(total: Value, item: Value) -> Value:
        if item.type not in (BOOL, INT, FLOAT):
            b.bail()
        new = ops.binary(b, "add", total, item)
        if _SUM_COMPENSATES and total.type is FLOAT and (item.type is FLOAT or _COMPENSATES_INTS):
            lost.write(lost.read("double") + _error(b, total.reg, item.reg.to("double"), new.reg))
        return new

    def corrected(total: Value) -> Value:
        if total.type is not FLOAT or not _SUM_COMPENSATES:
            return total
        error = lost.read("double")
        is_useful = error.ne(0.0) & (error - error).eq(0.0)
        return b.real(b.select(is_useful, total.reg + error, total.reg))

    items, first = _unless_order_matters(b, iterable), start or b.constant(0)
    total = _folded(b, items, first, lambda *both: ops.split_all(b, both, add))
    return b.split(total, corrected)


def _add_lists(b: Builder, total: Value, item: Value) -> Value:
    return ops.binary(b, "add", total, item) if is_a(total, list) else b.bail()


def _error(b: Builder, x: Reg, y: Reg, total: Reg) -> Reg:
    """The rounding error of `total = x + y`, as Neumaier's summation finds it."""
    return b.select(magnitude(b, x) >= magnitude(b, y), (x - total) + y, (y - total) + x)


@function(math.fsum, split=False)
def _exact_sum(b: Builder, iterable: Value, /) -> Value:
    return computed(b, FLOAT, "floats_sum", as_floats(b, iterable), 1)


@function(math.hypot)
def _norm(b: Builder, first: Value, /, *others: Value) -> Value:
    return computed(b, FLOAT, "floats_norm", as_floats(b, Value.tuple_of([first, *others])))


@function(math.dist, split=False)
def _distance(b: Builder, p: Value, q: Value, /) -> Value:
    gaps, others = as_floats(b, p), as_floats(b, q)
    b.raise_if(length_of(gaps).ne(length_of(others)), ValueError)

    def subtract(at: Value) -> None:
        one, other = (lists.item_at(b, each, at.reg) for each in (gaps, others))
        lists.set_item(b, gaps, at, ops.binary(b, "sub", one, other))

    ops.each(b, ops.call_builtin(b, range, b.integer(length_of(gaps))), subtract)
    return computed(b, FLOAT, "floats_norm", gaps)


def as_floats(b: Builder, iterable: Value) -> Value:
    return lists.mapped(b, iterable, lambda item: b.split(item, lambda x: b.real(real(x))))


@function(math.prod, split=False)
def _product(b: Builder, iterable: Value, /, *, start: Value | None = None) -> Value:
    return _folded(b, iterable, start or b.constant(1), functools.partial(ops.binary, b, "mul"))


def _folded(b: Builder, items: Value, first: Value, add: Callable[[Value, Value], Value]) -> Value:
    if first.type is STR:
        b.bail()
    total = b.variable(first)
    ops.each(b, items, lambda item: total.set(add(total.get(), item)))
    return total.get()


def _reduced(
    b: Builder, items: Value, add: Callable[[Value, Value], Value], if_empty: Callable[[], Value]
) -> Value:
    """Fold from the first item on. The total is in a tuple, so that None can mean no item yet."""

    def step(boxed: Value, item: Value) -> Value:
        return Value.tuple_of([item if boxed.type is NONE else add(boxed.items[0], item)])

    total = _folded(b, items, b.none, lambda so_far, item: b.split(so_far, lambda s: step(s, item)))
    return b.split(total, lambda boxed: if_empty() if boxed.type is NONE else boxed.items[0])


@function(functools.reduce, split=False)
def _reduce(b: Builder, add: Value, items: Value, first: Value | None = None, /) -> Value:
    if first is None:
        return _reduced(b, items, functools.partial(ops.call, b, add), b.bail)
    total = b.variable(first)
    ops.each(b, items, lambda item: total.set(ops.call(b, add, total.get(), item)))
    return total.get()


def _register_extreme(target: object, relation: str) -> None:
    @function(target, split=False)
    def extreme(
        b: Builder,
        first: Value,
        /,
        *others: Value,
        key: Value | None = None,
        default: Value | None = None,
    ) -> Any:
        def keyed(item: Value) -> Value:
            return item if key is None or is_absent(key) else _with_key(b, key, item)

        def better(best: Value, item: Value) -> Value:
            sides = (item, best) if is_absent(key) else (item.items[0], best.items[0])
            return b.choose(ops.compare(b, relation, *sides), item.itself, best.itself)

        def if_empty() -> Value:
            given = default or b.throw(ValueError)
            return given if is_absent(key) else Value.tuple_of([b.none, given])

        if others and default is not None:
            return NotImplemented
        if others:
            best = functools.reduce(better, map(keyed, (first, *others)))
        elif key is None or is_absent(key):
            best = _reduced(b, _unless_order_matters(b, first), better, if_empty)
        else:
            best = _reduced(b, Value(Changed(b, first, lambda i, _: keyed(i))), better, if_empty)
        return best if is_absent(key) else best.items[1]


def _with_key(b: Builder, key: Value, item: Value) -> Value:
    return Value.tuple_of([ops.call(b, key, item), item])


_register_extreme(min, "lt")
_register_extreme(max, "gt")


def _register_search(target: object, sought: bool) -> None:
    @function(target, split=False)
    def search(b: Builder, iterable: Value, /) -> Value:
        after = b.label()

        def look(item: Value) -> None:
            with b.when(ops.truth(b, item) if sought else ~ops.truth(b, item)):
                b.jump(after, b.constant(sought))

        with b.way():
            ops.each(b, in_any_order(b, iterable), look)
            b.jump(after, b.constant(not sought))
        return b.place(after)


_register_search(any, True)
_register_search(all, False)


@function(sorted, split=False)
def in_order(
    b: Builder, iterable: Value, /, *, key: Value | None = None, reverse: Value | None = None
) -> Value:
    if is_a(iterable, *SETS) and is_absent(key):  # No two of its items can tie.
        items = in_any_order(b, iterable)
    else:
        items = lists.listed(b, iterable)
    lists.sort_by(b, items, lists.keys_of(b, items, key), reverse)
    return items
