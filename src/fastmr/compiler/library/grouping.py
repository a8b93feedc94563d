"""itertools.groupby."""

from __future__ import annotations

import itertools

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.library import lists
from fastmr.compiler.library.iterators import Stepped
from fastmr.compiler.library.native import is_absent, spilled
from fastmr.compiler.table import function
from fastmr.compiler.types import Value


class _Groups(ops.Iterator):
    """It reads one item ahead. That item, its key and the group's key are each kept in a list,
    whose type can widen and which keeps their memory from being freed."""

    def __init__(self, b: Builder, iterable: Value, key: Value | None) -> None:
        self._source, self._key = ops.iterator(b, iterable), key
        self._ahead, self._ahead_key, self._group_key = (lists.new_list(b) for _ in range(3))
        self._is_ahead, self._groups = spilled(b, b.constant(False)), spilled(b, b.constant(0))

    def _keep(self, b: Builder, box: Value, value: Value) -> None:
        ops.call_method(b, box, "clear")
        lists.append(b, box, value)

    def _look_ahead(self, b: Builder, done: Label) -> None:
        with b.when(~self._is_ahead.read("i1")):
            item = self._source.next(b, done)
            handlers, b.handlers = b.handlers, ()
            key = (
                item if self._key is None or is_absent(self._key) else ops.call(b, self._key, item)
            )
            b.handlers = handlers
            self._keep(b, self._ahead, item)
            self._keep(b, self._ahead_key, key)
            self._is_ahead.write(True)

    def _is_in_group(self, b: Builder) -> Value:
        keys = (lists.item_at(b, box, 0) for box in (self._group_key, self._ahead_key))
        return b.boolean(ops.same_item(b, *keys))

    def next(self, b: Builder, done: Label) -> Value:
        number = self._groups.read() + 1
        self._groups.write(number)  # That ends the group before.
        with b.loop() as loop:
            self._look_ahead(b, done)
            b.jump_if(number.eq(1), loop.exit)
            b.jump_if(~self._is_in_group(b).reg, loop.exit)
            self._is_ahead.write(False)
        key = lists.item_at(b, self._ahead_key, 0)
        self._keep(b, self._group_key, key)

        def step(ended: Label) -> Value:
            b.jump_if(self._groups.read().ne(number), ended)
            self._look_ahead(b, ended)
            b.jump_if(~self._is_in_group(b).reg, ended)
            self._is_ahead.write(False)
            return lists.item_at(b, self._ahead, 0)

        return Value.tuple_of([key, Value(Stepped(step))])


@function(itertools.groupby, split=False)
def _group_by(b: Builder, iterable: Value, key: Value | None = None) -> Value:
    return Value(_Groups(b, iterable, key))
