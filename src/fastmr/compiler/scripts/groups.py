"""itertools.groupby, for input that is too long for the memory of its items to be kept."""

from __future__ import annotations

from functools import partial

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.library.native import is_absent, spilled
from fastmr.compiler.scripts.turns import BAILING, Tidied, Turns
from fastmr.compiler.types import NONE, Value


def grouped(b: Builder, turns: Turns, iterable: Value, key: Value | None = None) -> Value:
    source, groups = ops.iterator(b, iterable), spilled(b, b.constant(0))
    # A key and an item that have been read but not given out, and the present group's key.
    ahead, present = b.variable(b.none), b.variable(b.none)

    def take(done: Label) -> Value:
        def read(held: Value) -> Value:
            if held.type is not NONE:
                return held
            item = source.next(b, done)
            handlers, b.handlers = b.handlers, BAILING
            found = item if key is None or is_absent(key) else ops.call(b, key, item)
            b.handlers = handlers
            return Value.tuple_of([found, item])

        taken = b.split(ahead.get(), read)
        ahead.set(b.none)
        return taken

    def member(ended: Label, done: Label) -> Value:
        """The present group's next item."""
        taken = take(done)

        def belongs(held: Value) -> Value:
            is_same = held.type is not NONE and ops.same_item(b, held.items[0], taken.items[0])
            return b.boolean(b.reg(is_same))

        with b.when(~b.split(present.get(), belongs).reg):
            ahead.set(taken)
            b.jump(ended)
        return taken.items[1]

    def in_group(number: Value, ended: Label) -> Value:
        b.jump_if(groups.read().ne(number.reg), ended)
        return member(ended, ended)

    def group(done: Label) -> Value:
        number, begins = groups.read() + 1, b.label()
        groups.write(number)  # That ends the group before.
        with b.way():
            turns.each(lambda _: member(begins, done), lambda item: None)
        b.place(begins)
        first = take(done)
        ahead.set(first)
        present.set(Value.tuple_of(first.items[:1]))
        items = Tidied(turns, partial(in_group, b.integer(number)))
        return Value.tuple_of([first.items[0], Value(items)])

    return Value(Tidied(turns, group))
