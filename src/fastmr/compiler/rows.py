"""A table's row, which a mapper sees as a dict. Only the cells that it asks for are read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from fastmr.compiler import library
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.table import method
from fastmr.compiler.types import NONE, STR, Static, Value


class Row(Static):
    def __init__(self, names: Sequence[str], read: Callable[[int], Value]) -> None:
        self.python = Row
        self.cells = {name: partial(read, i) for i, name in enumerate(names)}

    def __repr__(self) -> str:
        return "row"


def _looked_up(
    b: Builder,
    row: Value,
    name: Value,
    found: Callable[[Callable[[], Value]], Value],
    absent: Callable[[], Value],
) -> Value:
    assert isinstance(row.type, Row)
    if name.type not in (STR, NONE):
        b.bail()
    after = b.label()
    with b.way():
        for column, read in row.type.cells.items():
            if not name.known or name.constant == column:
                with b.when(ops.equal(b, name, b.constant(column))):
                    b.jump(after, found(read))
        b.require_reachable()
        b.jump(after, absent())
    return b.place(after)


@method(Row, "__getitem__")
def _cell(b: Builder, row: Value, name: Value) -> Value:
    return _looked_up(b, row, name, lambda read: read(), lambda: b.throw(KeyError))


@method(Row, "get")
def _get(b: Builder, row: Value, name: Value, default: Value | None = None, /) -> Value:
    return _looked_up(b, row, name, lambda read: read(), (default or b.none).itself)


@method(Row, "__contains__")
def _has(b: Builder, row: Value, name: Value) -> Value:
    return _looked_up(b, row, name, lambda read: b.constant(True), b.constant(False).itself)


@method(Row, "__len__")
def _length(b: Builder, row: Value) -> Value:
    assert isinstance(row.type, Row)
    return b.constant(len(row.type.cells))


@method(Row, "copy")
def _as_dict(b: Builder, row: Value) -> Value:
    assert isinstance(row.type, Row)
    made = library.new_dict(b)
    for name, read in row.type.cells.items():
        ops.call_method(b, made, "__setitem__", b.constant(name), read())
    return made


def _register_on_copy(name: str) -> None:
    @method(Row, name)
    def on_copy(b: Builder, row: Value) -> Value:
        return ops.call_method(b, _as_dict(b, row), name)


for _name in ("__iter__", "keys", "values", "items"):
    _register_on_copy(_name)
