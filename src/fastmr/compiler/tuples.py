"""Tuples. Their lengths are known while compiling, and their items stay in registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.table import method
from fastmr.compiler.types import BOOL, INT, Static, Tuple, Unsupported, Value

LONGEST = 16  # A longer tuple of constants is kept as a list.


def item_at(b: Builder, items: Sequence[Value], position: Reg) -> Value:
    after = b.label()
    for i, item in enumerate(items):
        with b.when(position.eq(i)):
            b.jump(after, item)
    with b.way():
        b.bail()
    return b.place(after)


class _Items(ops.Iterator):
    def __init__(self, b: Builder, items: Sequence[Value]) -> None:
        self._items, self._taken = items, b.slot()
        self._taken.write(0)

    def next(self, b: Builder, done: Label) -> Value:
        position = self._taken.read()
        b.jump_if(position >= len(self._items), done)
        self._taken.write(position + 1)
        return item_at(b, self._items, position)


@method(tuple, "__iter__")
def _iterate(b: Builder, whole: Value) -> Value:
    return Value(_Items(b, whole.items))


@method(tuple, "__len__")
def _length(b: Builder, whole: Value) -> Value:
    return b.constant(len(whole.items))


@method(tuple, "__getitem__")
def _item(b: Builder, whole: Value, index: Value) -> Any:
    items = whole.items
    if index.type not in (INT, BOOL):
        return NotImplemented
    if index.known:
        is_inside = -len(items) <= index.constant < len(items)
        return items[index.constant] if is_inside else b.throw(IndexError)
    position = index.reg.to("i64")
    position = b.select(position < 0, position + len(items), position)
    b.raise_if(~position.below(len(items)), IndexError)
    return item_at(b, items, position)


@method(tuple, "__getslice__")
def _slice(b: Builder, whole: Value, *bounds: Value) -> Value:
    if not all(v.known and isinstance(v.constant, int | None) for v in bounds):
        raise Unsupported("a slice of a tuple needs constant bounds", "use a list")
    if bounds[2].constant == 0:
        b.throw(ValueError)
    return Value.tuple_of(whole.items[slice(*(bound.constant for bound in bounds))])


@method(tuple, "__add__")
def _concatenate(b: Builder, left: Value, right: Value) -> Any:
    if not isinstance(right.type, Tuple):
        return NotImplemented
    return Value.tuple_of([*left.items, *right.items])


def _first_match(b: Builder, whole: Value, wanted: Value) -> Reg:
    after = b.label()
    with b.way():
        for i, item in enumerate(whole.items):
            with b.when(ops.same_item(b, item, wanted)):
                b.jump(after, b.constant(i))
        b.jump(after, b.constant(-1))
    return b.place(after).reg


@method(tuple, "__contains__", split=False)
def _contains(b: Builder, whole: Value, wanted: Value) -> Value:
    return b.boolean(_first_match(b, whole, wanted) >= 0)


@method(tuple, "index", split=False)
def _index(b: Builder, whole: Value, wanted: Value, /) -> Value:
    position = _first_match(b, whole, wanted)
    b.raise_if(position < 0, ValueError)
    return b.integer(position)


def _register_comparison(relation: str) -> None:
    @method(tuple, f"__{relation}__")
    def compare(b: Builder, left: Value, right: Value) -> Any:
        if not isinstance(right.type, Tuple):
            return NotImplemented
        after, lengths = b.label(), [b.constant(len(side.items)) for side in (left, right)]
        with b.way():
            for x, y in zip(left.items, right.items, strict=False):
                with b.when(~ops.same_item(b, x, y)):
                    holds = b.reg(False) if relation == "eq" else ops.compare(b, relation, x, y)
                    b.jump(after, b.boolean(holds))
            b.jump(after, b.boolean(ops.compare(b, relation, *lengths)))
        return b.place(after)


for _relation in ("eq", "lt", "le", "gt", "ge"):
    _register_comparison(_relation)


class LongTuple(Static):
    """A tuple that is kept as a list, or a list of patterns: it can only be read."""

    def __init__(self, as_list: Value) -> None:
        self.as_list, self.python = as_list, LongTuple

    def __repr__(self) -> str:
        return "long sequence"


def _register_as_list(name: str) -> None:
    @method(LongTuple, name)
    def on_list(b: Builder, whole: Value, /, *arguments: Value) -> Value:
        assert isinstance(whole.type, LongTuple)
        return ops.call_method(b, whole.type.as_list, name, *arguments)


for _name in ("__iter__", "__len__", "__getitem__", "__contains__", "index", "count"):
    _register_as_list(_name)
