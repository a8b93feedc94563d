"""collections.deque, which is a list natively."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.library import lists
from fastmr.compiler.library.iterators import Body, Looped
from fastmr.compiler.library.native import fixed, length_of
from fastmr.compiler.table import function, method
from fastmr.compiler.types import Cell, Container, Layout, Unsupported, Value


class Queue(Container):
    def __init__(self, items: Cell, longest: int | None) -> None:
        super().__init__(deque, [items])
        self.longest = longest

    @property
    def kind(self) -> Hashable:
        return deque, self.longest

    def layout(self) -> Layout:
        return (*super().layout(), self.longest)


def _type(queue: Value) -> Queue:
    if not isinstance(queue.type, Queue):
        raise Unsupported("this deque has no native form")
    return queue.type


def _as_list(queue: Value) -> Value:
    return Value(Container(list, _type(queue).cells), queue.parts)


def _to_change(b: Builder, queue: Value) -> Value:
    if b.hints.get(("is read", _type(queue).cells[0].root)):
        raise Unsupported("a deque changes while a loop reads it")
    return _as_list(queue)


@function(deque, split=False)
def _deque(b: Builder, iterable: Value | None = None, maxlen: Value | None = None) -> Value:
    longest, items = fixed(maxlen, "maxlen", int | None), lists.new_list(b)
    assert isinstance(items.type, Container)
    if longest is not None and longest < 0:
        b.throw(ValueError)
    made = Value(Queue(items.type.cells[0], None if longest is None else int(longest)), items.parts)
    if iterable is not None:
        _extend(b, made, iterable)
    return made


@method(deque, "append", split=False)
def _append(b: Builder, queue: Value, item: Value, /) -> None:
    lists.append(b, _to_change(b, queue), item)
    if (longest := _type(queue).longest) is not None:
        with b.when(length_of(queue) > longest):
            lists.delete(b, _as_list(queue), 0, 1)


@method(deque, "extend", split=False)
def _extend(b: Builder, queue: Value, iterable: Value, /) -> None:
    ops.each(b, iterable, lambda item: _append(b, queue, item))


@method(deque, "popleft")
def _pop_left(b: Builder, queue: Value, /) -> Value:
    return lists.pop(b, _to_change(b, queue), b.constant(0))


@method(deque, "pop")
def _pop(b: Builder, queue: Value, /) -> Value:
    return lists.pop(b, _to_change(b, queue))


@method(deque, "clear")
def _clear(b: Builder, queue: Value, /) -> None:
    ops.call_method(b, _to_change(b, queue), "clear")


@method(deque, "__iter__")
def _iterate(b: Builder, queue: Value) -> Value:
    """CPython raises if the deque changes once there is an iterator."""
    key = "is read", _type(queue).cells[0].root
    b.hints[key] = b.hints.get(key, 0) + 1

    def write(body: Body) -> None:
        ops.each(b, _as_list(queue), body)
        b.hints[key] -= b.depth == depth

    depth = b.depth
    return Value(Looped(b, write))


def _register_reading(name: str) -> None:
    @method(deque, name, split=False)
    def read(b: Builder, queue: Value, /, *arguments: Value) -> Value:
        return ops.call_method(b, _as_list(queue), name, *arguments)


for _name in ("__len__", "__getitem__", "__contains__", "count"):
    _register_reading(_name)
