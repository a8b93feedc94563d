"""What dicts and sets share: the hash table of dicts.pyx."""

from __future__ import annotations

from collections.abc import Callable

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import RAISES, Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.library.native import (
    allocated,
    described,
    invoke,
    length_of,
    may_link,
    shape,
    spilled,
)
from fastmr.compiler.table import method
from fastmr.compiler.types import STR, Cell, Container, Type, Value

_USED, _ENTRIES = 16, 24
HISTORY = 32


def cells_of(table: Value) -> tuple[Cell, ...]:
    assert isinstance(table.type, Container)
    return table.type.cells


def key_type(table: Value) -> Type:
    return cells_of(table)[0].type


def _stride(type: Container) -> int:
    keys, values = type.cells
    return 8 + keys.type.size + (values.type.size if issubclass(type.python, dict) else 0)


def new_table(b: Builder, type: Container) -> Value:
    return Value(type, [allocated(b, "dict_new", _stride(type))])


def _entry(table: Value, number: Reg) -> Reg:
    assert isinstance(table.type, Container)
    return table.reg.read("ptr", _ENTRIES) + number * _stride(table.type)


def key_at(b: Builder, table: Value, number: Reg) -> Value:
    return b.load(key_type(table), _entry(table, number) + 8)


def value_address(table: Value, number: Reg) -> Reg:
    return _entry(table, number) + (8 + key_type(table).size)


def value_at(b: Builder, table: Value, number: Reg) -> Value:
    return b.load(cells_of(table)[1].type, value_address(table, number))


def find(b: Builder, table: Value, key: Value) -> Reg:
    """The number of a key's entry, or a negative one."""
    if key.type is key_type(table) is STR:
        return b.call("dict_find_text", b.heap, table.reg, *key.parts[:2])
    number = invoke(b, "dict_find", b.heap, table, shape(b, key_type(table)), *described(b, key))
    b.bail_if((number < 0) & number.ne(RAISES))
    return number


def put(b: Builder, table: Value, key: Value) -> Reg:
    """The number of a key's entry, which is added if need be. Its value may then be set."""
    key = b.fit(cells_of(table)[0], key)
    b.mutates(table)
    links = may_link(cells_of(table)[1].type)
    if key.type is STR:
        return b.check(b.call("dict_put_text", b.heap, table.reg, *key.parts, links))
    return b.check(invoke(b, "dict_put", b.heap, table, *described(b, key), links))


def delete(b: Builder, table: Value, number: Reg) -> None:
    b.mutates(table)
    b.check(invoke(b, "dict_delete", b.heap, table, number))


@method((dict, set, frozenset), "__contains__", split=False)
def contains(b: Builder, table: Value, key: Value) -> Value:
    return b.boolean(find(b, table, key) >= 0)


@method((dict, set), "clear")
def _clear(b: Builder, table: Value, /) -> None:
    b.mutates(table)
    b.check(invoke(b, "dict_clear", b.heap, table))


class Unchanged:
    """Watches a table while a loop reads it. What a new or a lost key does is up to CPython."""

    def __init__(self, b: Builder, table: Value) -> None:
        self._type, self._table = table.type, spilled(b, table)
        self._before = spilled(b, *map(b.integer, self._marks(table)))

    def _marks(self, table: Value) -> list[Reg]:
        return [length_of(table), table.reg.read("i64", _USED), table.reg.read("i64", _ENTRIES)]

    def table(self, b: Builder) -> Value:
        table = b.load(self._type, self._table)
        if cells_of(table)[0].is_mutated:
            for i, mark in enumerate(self._marks(table)):
                b.bail_if(mark.ne(self._before.read("i64", 8 * i)))
        return table


class Entries(ops.Iterator):
    """In the order of their insertion. `take` makes an item from a table and an entry's number."""

    def __init__(self, b: Builder, table: Value, take: Callable[[Builder, Value, Reg], Value]):
        self._watched, self._take = Unchanged(b, table), take
        self._number = spilled(b, b.constant(0))

    def next(self, b: Builder, done: Label) -> Value:
        table = self._watched.table(b)
        with b.loop() as loop:
            number = self._number.read()
            b.jump_if(number >= table.reg.read("i64", _USED), done)
            self._number.write(number + 1)
            b.jump_if(_entry(table, number).read() >= 0, loop.exit)
        return self._take(b, table, self._number.read() - 1)
