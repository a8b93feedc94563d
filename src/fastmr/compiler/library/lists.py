"""Lists. The layout of their header is that of lists.pyx."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import RAISES, Builder, Label
from fastmr.compiler.ir import Operand, Reg
from fastmr.compiler.library.json_values import stored
from fastmr.compiler.library.lengths import (
    expect_length,
    expect_one_more,
    length_of_slice,
    likely_length,
)
from fastmr.compiler.library.native import (
    LENGTH,
    allocated,
    before_changing,
    described,
    invoke,
    is_a,
    is_absent,
    is_older,
    length_of,
    position_in,
    shape,
    slice_of,
    spilled,
    whole,
)  # fmt: skip
from fastmr.compiler.table import function, method
from fastmr.compiler.tuples import LONGEST
from fastmr.compiler.types import BOOL, INT, Cell, Container, Tuple, Type, Value

_CAPACITY, _ITEMS = 16, 24
_EQUAL = 1  # What values_order gives, between 0 for less and 2 for greater.
_ENDED = 1 << 62
_USUAL_LENGTHS = (2, 3, 4, 1)


def _cell(items: Value) -> Cell:
    assert isinstance(items.type, Container)
    return items.type.cells[0]


def item_type(items: Value) -> Type:
    return _cell(items).type


def items_of(items: Value) -> Reg:
    return items.reg.read("ptr", _ITEMS)


def address_of(items: Value, at: Operand) -> Reg:
    return items_of(items) + at * item_type(items).size


def item_at(b: Builder, items: Value, at: Operand) -> Value:
    return b.load(item_type(items), address_of(items, at))


def new_list(b: Builder) -> Value:
    cell = b.cell()
    made = Value(Container(list, [cell]), [allocated(b, "list_new", 8, cell.type.size)])
    return expect_length(b, made, 0)


def adopted(b: Builder, address: Reg, item: Type) -> Value:
    """A new list that a helper has made. It is copied if the code puts other types in it."""
    cell, exact = b.cell(), Cell(b.facts)
    cell.widen(item)
    if cell.type == item:
        return Value(Container(list, [cell]), [address])
    changed = b.facts.changed
    exact.widen(item)
    b.facts.changed = changed  # That cell is new in each walk, and nothing else sees it.
    made = Value(Container(list, [cell]), [allocated(b, "list_new", 0, 0)])
    ops.each(b, Value(Container(list, [exact]), [address]), lambda each: append(b, made, each))
    return made


def mapped(b: Builder, iterable: Value, change: Callable[[Value], Value]) -> Value:
    made = new_list(b)
    ops.each(b, iterable, lambda item: append(b, made, change(item)))
    return made


@function(list, split=False)
def listed(b: Builder, iterable: Value | None = None, /) -> Value:
    if iterable is None:
        return new_list(b)
    if is_a(iterable, list):
        return _copy(b, iterable)
    count = len(iterable.items) if isinstance(iterable.type, Tuple) else None
    return expect_length(b, mapped(b, iterable, Value.itself), count)


@function(tuple, split=False)
def as_tuple(b: Builder, iterable: Value | None = None, /) -> Value:
    """If the length cannot be guessed, the result is one of several short tuples."""
    if iterable is None or isinstance(iterable.type, Tuple):
        return iterable or Value.tuple_of([])
    items = iterable if is_a(iterable, list) else listed(b, iterable)
    guess, after = likely_length(b, items), b.label()
    for count in [guess] if guess is not None and guess <= LONGEST else _USUAL_LENGTHS:
        with b.when(length_of(items).eq(count)):
            b.jump(after, Value.tuple_of([item_at(b, items, at) for at in range(count)]))
    with b.way():
        b.bail()
    return b.place(after)


def unpack(b: Builder, items: Value, count: int) -> list[Value]:
    b.raise_if(length_of(items).ne(count), ValueError)
    return [item_at(b, items, at) for at in range(count)]


# Reading


class _Items(ops.Iterator):
    """It sees changes to the list, as Python's does, until it has ended."""

    def __init__(self, b: Builder, items: Value, first: Reg, step: int) -> None:
        self._type, self._step = items.type, step
        self._list, self._at = spilled(b, items), spilled(b, b.integer(first))

    def next(self, b: Builder, done: Label) -> Value:
        items, at = b.load(self._type, self._list), self._at.read()
        is_inside = at.below(length_of(items))
        self._at.write(b.select(is_inside, at + self._step, _ENDED))
        b.jump_if(~is_inside, done)
        return item_at(b, items, at)


@method(list, "__iter__")
def _iterate(b: Builder, items: Value) -> Value:
    return Value(_Items(b, items, b.reg(0), 1))


@method(list, "__reversed__")
def _iterate_back(b: Builder, items: Value) -> Value:
    return Value(_Items(b, items, length_of(items) - 1, -1))


@method((list, dict, set, frozenset), "__len__")
def _length(b: Builder, container: Value) -> Value:
    return b.integer(length_of(container))


@method(list, "__getitem__")
def _item(b: Builder, items: Value, index: Value) -> Value:
    return item_at(b, items, position_in(b, length_of(items), index))


@method(list, "__getslice__")
def sliced(
    b: Builder, items: Value, start: Value | None, stop: Value | None, step: Value | None = None
) -> Value:
    first, count, stride = slice_of(b, length_of(items), start, stop, step)
    item = item_type(items)
    made = adopted(b, allocated(b, "list_slice", items, first, count, stride, item.size), item)
    return expect_length(b, made, length_of_slice(b, items, start, stop) if stride == 1 else None)


@method(list, "copy")
def _copy(b: Builder, items: Value, /) -> Value:
    return sliced(b, items, None, None)


def _find(b: Builder, items: Value, wanted: Value) -> Reg:
    return invoke(b, "list_index", items, shape(b, item_type(items)), *described(b, wanted))


@method(list, "__contains__", split=False)
def _contains(b: Builder, items: Value, wanted: Value) -> Value:
    at = _find(b, items, wanted)
    b.bail_if((at < 0) & at.ne(RAISES))
    return b.boolean(at >= 0)


@method(list, "index", split=False)
def _index(b: Builder, items: Value, wanted: Value, /) -> Value:
    return b.integer(b.check(_find(b, items, wanted), ValueError))


@method(list, "count", split=False)
def _count(b: Builder, items: Value, wanted: Value, /) -> Value:
    count, sought = spilled(b, b.constant(0)), described(b, wanted)

    def tally(item: Value) -> None:
        count.write(count.read() + b.check(b.call("values_equal", *described(b, item), *sought)))

    ops.each(b, items, tally)
    return b.integer(count.read())


def _register_comparison(relation: str) -> None:
    @method(list, f"__{relation}__")
    def compare(b: Builder, left: Value, right: Value) -> Any:
        if not is_a(right, list):
            return NotImplemented
        both = *described(b, left), *described(b, right)
        if relation == "eq":
            return b.boolean(b.check(b.call("values_equal", *both)).ne(0))
        return b.boolean(
            getattr(operator, relation)(b.check(b.call("values_order", *both)), _EQUAL)
        )


for _relation in ("eq", "lt", "le", "gt", "ge"):
    _register_comparison(_relation)


@method(list, "__add__")
def _concatenate(b: Builder, left: Value, right: Value) -> Any:
    return _extended(b, _copy(b, left), right) if is_a(right, list) else NotImplemented


@method(list, "__mul__", "__rmul__")
def _repeat(b: Builder, items: Value, times: Value) -> Any:
    if times.type not in (INT, BOOL):
        return NotImplemented
    item = item_type(items)
    return adopted(b, allocated(b, "list_repeat", items, whole(b, times), item.size), item)


# Changing


@method(list, "append", split=False)
def append(b: Builder, items: Value, item: Value, /) -> None:
    item = stored(b, _cell(items), item)
    b.mutates(items)
    expect_one_more(b, items)
    length = length_of(items)

    def quickly() -> Value:
        items.reg.write(length + 1, LENGTH)
        return b.none

    def with_care() -> Value:
        allocated(b, "list_lengthen", items, 1, item.type.size)
        return b.none

    b.choose((length < items.reg.read("i64", _CAPACITY)) & ~is_older(b, items), quickly, with_care)
    b.store(address_of(items, length), item)


@method(list, "extend", split=False)
def _extend(b: Builder, items: Value, iterable: Value, /) -> None:
    expect_length(b, items, None)
    if is_a(iterable, list):
        _cell(items).widen(item_type(iterable))
    if is_a(iterable, list) and item_type(items) == item_type(iterable):
        b.mutates(items)
        b.check(invoke(b, "list_extend", b.heap, items, iterable, item_type(items).size))
    elif iterable.type.cases(b, iterable) is not None:  # It may be the list itself.
        ops.each(b, listed(b, iterable), lambda item: append(b, items, item))
    else:
        ops.each(b, iterable, lambda item: append(b, items, item))


@method(list, "__iadd__")
def _extended(b: Builder, items: Value, iterable: Value) -> Value:
    _extend(b, items, iterable)
    return items


@method(list, "__setitem__", split=False)
def set_item(b: Builder, items: Value, index: Value, item: Value) -> None:
    item = stored(b, _cell(items), item)
    at = b.split(index, lambda plain: b.integer(position_in(b, length_of(items), plain)))
    address = address_of(items, at.reg)
    before_changing(b, items, address, item.type)
    b.store(address, item)


@method(list, "insert", split=False)
def _insert(b: Builder, items: Value, index: Value, item: Value, /) -> None:
    item = stored(b, _cell(items), item)
    b.mutates(items)
    b.store(allocated(b, "list_insert", items, whole(b, index), item.type.size), item)


def delete(b: Builder, items: Value, start: Operand, count: Operand) -> None:
    b.mutates(items)
    b.check(invoke(b, "list_delete", b.heap, items, start, count, item_type(items).size))


@method(list, "pop")
def pop(b: Builder, items: Value, index: Value | None = None, /) -> Value:
    at = position_in(b, length_of(items), index or b.constant(-1))
    item = item_at(b, items, at)
    delete(b, items, at, 1)
    return item


@method(list, "__delitem__")
def _delete_item(b: Builder, items: Value, index: Value) -> None:
    pop(b, items, index)


@method(list, "remove", split=False)
def _remove(b: Builder, items: Value, item: Value, /) -> None:
    delete(b, items, _index(b, items, item).reg, 1)


@method(list, "clear")
def _clear(b: Builder, items: Value, /) -> None:
    delete(b, items, 0, length_of(items))


@method(list, "reverse")
def _reverse(b: Builder, items: Value, /) -> None:
    b.mutates(items)
    b.check(invoke(b, "list_reverse", b.heap, items, item_type(items).size))


def keys_of(b: Builder, items: Value, key: Value | None) -> Value:
    if key is None or is_absent(key):
        return items
    return mapped(b, items, lambda item: ops.call(b, key, item))


def sort_by(b: Builder, items: Value, keys: Value, reverse: Value | None) -> None:
    b.mutates(items)
    size, key_shape = item_type(items).size, shape(b, item_type(keys))
    b.check(invoke(b, "list_sort", b.heap, items, size, keys, key_shape, whole(b, reverse)))


@method(list, "sort")
def _sort(
    b: Builder, items: Value, /, *, key: Value | None = None, reverse: Value | None = None
) -> None:
    keys = items
    if not is_absent(key):  # While CPython calls it, the list looks empty.
        copy, length = _copy(b, items), length_of(items)
        before_changing(b, items, items.reg + LENGTH)
        items.reg.write(0, LENGTH)
        handlers, b.handlers = b.handlers, ()
        keys = keys_of(b, copy, key)
        b.handlers = handlers
        b.bail_if(length_of(items).ne(0))
        items.reg.write(length, LENGTH)
    sort_by(b, items, keys, reverse)
