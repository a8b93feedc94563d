"""Dicts, and their views."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.library import lists, tables
from fastmr.compiler.library.json_values import JSON, as_json, can_be_json, stored
from fastmr.compiler.library.native import class_method, is_a, length_of
from fastmr.compiler.library.tables import cells_of, find, key_at, value_at
from fastmr.compiler.table import function, method
from fastmr.compiler.types import Container, Tuple, Type, Value

_ANY: dict[object, object] = {}
KEYS, VALUES, ITEMS = type(_ANY.keys()), type(_ANY.values()), type(_ANY.items())


def new_dict(b: Builder, python: type = dict) -> Value:
    return tables.new_table(b, Container(python, [b.cell(), b.cell()]))


@function(dict, split=False)
def _dict(b: Builder, source: Value | None = None, /, **named: Value) -> Value:
    made = new_dict(b)
    update(b, made, source, **named)
    return made


@method(dict, "copy")
def _copy(b: Builder, table: Value, /) -> Value:
    return _dict(b, table)


@method(dict, "__or__")
def _merged(b: Builder, left: Value, right: Value) -> Any:
    return _updated(b, _dict(b, left), right) if right.type.python is dict else NotImplemented


@class_method(dict.fromkeys)
def _from_keys(b: Builder, keys: Value, value: Value | None = None, /) -> Value:
    made = new_dict(b)
    ops.each(b, keys, lambda key: set_item(b, made, key, value or b.none))
    return made


def look_up(b: Builder, table: Value, key: Value, otherwise: Callable[[], Value]) -> Value:
    number = find(b, table, key)
    return b.choose(number >= 0, lambda: value_at(b, table, number), otherwise)


@method(dict, "__getitem__", split=False)
def _item(b: Builder, table: Value, key: Value) -> Value:
    return look_up(b, table, key, lambda: b.throw(KeyError))


@method(dict, "get", split=False)
def get(b: Builder, table: Value, key: Value, default: Value | None = None, /) -> Value:
    given = default or b.none
    stays_json = cells_of(table)[1].type is JSON and can_be_json(given.type)
    return look_up(b, table, key, lambda: as_json(b, given) if stays_json else given)


@method(dict, "__setitem__", split=False)
def set_item(b: Builder, table: Value, key: Value, value: Value) -> None:
    value = stored(b, cells_of(table)[1], value)
    b.store(tables.value_address(table, tables.put(b, table, key)), value)


def or_added(b: Builder, table: Value, key: Value, make: Callable[[], Value]) -> Value:
    def add() -> Value:
        value = stored(b, cells_of(table)[1], make())
        set_item(b, table, key, value)
        return value

    return look_up(b, table, key, add)


@method(dict, "setdefault", split=False)
def _set_default(b: Builder, table: Value, key: Value, default: Value | None = None, /) -> Value:
    return or_added(b, table, key, lambda: default or b.none)


@method(dict, "pop", split=False)
def pop(b: Builder, table: Value, key: Value, default: Value | None = None, /) -> Value:
    number = find(b, table, key)

    def take() -> Value:
        value = value_at(b, table, number)
        tables.delete(b, table, number)
        return value

    return b.choose(number >= 0, take, lambda: default or b.throw(KeyError))


@method(dict, "__delitem__", split=False)
def _delete(b: Builder, table: Value, key: Value) -> None:
    pop(b, table, key)


@method(dict, "update", split=False)
def update(b: Builder, table: Value, source: Value | None = None, /, **named: Value) -> None:
    def add(pair: Value) -> Value:
        if isinstance(pair.type, Tuple) and len(pair.items) == 2:
            set_item(b, table, *pair.items)
        else:
            set_item(b, table, *lists.unpack(b, lists.listed(b, pair), 2))
        return b.none

    def add_all(plain: Value) -> Value:
        pairs = items(b, plain) if is_a(plain, dict) else plain
        if not is_a(plain, dict) and hasattr(plain.type.python, "keys"):
            b.bail()
        ops.each(b, pairs, lambda pair: b.split(pair, add))
        return b.none

    if source is not None:
        b.split(source, add_all)
    for name, value in named.items():
        set_item(b, table, b.constant(name), value)


@method(dict, "__ior__")
def _updated(b: Builder, table: Value, source: Value) -> Value:
    update(b, table, source)
    return table


class _View(Type):
    parts = ("ptr",)

    def __init__(self, python: type, of: Type) -> None:
        self.python, self.of = python, of

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _View) and (self.python, self.of) == (other.python, other.of)

    def __hash__(self) -> int:
        return hash(self.python)

    @property
    def is_storable(self) -> bool:
        return False


def _viewed(view: Value) -> Value:
    assert isinstance(view.type, _View)
    return Value(view.type.of, view.parts)


@method(dict, "keys")
def _keys(b: Builder, table: Value, /) -> Value:
    return Value(_View(KEYS, table.type), table.parts)


@method(dict, "values")
def values(b: Builder, table: Value, /) -> Value:
    return Value(_View(VALUES, table.type), table.parts)


@method(dict, "items")
def items(b: Builder, table: Value, /) -> Value:
    return Value(_View(ITEMS, table.type), table.parts)


def _pair_at(b: Builder, table: Value, number: Reg) -> Value:
    return Value.tuple_of([key_at(b, table, number), value_at(b, table, number)])


@method(dict, "__iter__")
def _iterate(b: Builder, table: Value) -> Value:
    return Value(tables.Entries(b, table, key_at))


@method((KEYS, VALUES, ITEMS), "__iter__")
def _iterate_view(b: Builder, view: Value) -> Value:
    take = {KEYS: key_at, VALUES: value_at, ITEMS: _pair_at}[view.type.python]
    return Value(tables.Entries(b, _viewed(view), take))


@method((KEYS, VALUES, ITEMS), "__len__")
def _view_length(b: Builder, view: Value) -> Value:
    return b.integer(length_of(_viewed(view)))


@method(KEYS, "__contains__", split=False)
def _has_key(b: Builder, view: Value, key: Value) -> Value:
    return tables.contains(b, _viewed(view), key)


@method(VALUES, "__contains__", split=False)
def _has_value(b: Builder, view: Value, value: Value) -> Value:
    return ops.call_method(b, lists.listed(b, view), "__contains__", value)
