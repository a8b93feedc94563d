"""Named tuples and plain dataclasses, which native code can make and read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.table import method
from fastmr.compiler.types import Named, Unsupported, Value


class NamedClass(ops.Callee):
    def __init__(self, made: type, fields: Sequence[str], defaults: Sequence[object]) -> None:
        self._made, self._fields, self.arity = made, fields, len(fields)
        self._defaults = dict(zip(fields[::-1], defaults[::-1], strict=False))

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        rest = self._fields[len(arguments) :]
        if len(arguments) > len(self._fields) or not (
            set(named) <= set(rest) <= {*named, *self._defaults}
        ):
            raise Unsupported(f"the arguments do not fit the fields of {self._made.__name__}")
        items = [
            *arguments,
            *(named.get(name) or b.constant(self._defaults[name]) for name in rest),
        ]
        kind = Named(self._made, self._fields, (item.type for item in items))
        return Value(kind, (part for item in items for part in item.parts))


@method(Named, "__bool__")
def _is_true(b: Builder, record: Value) -> Value:
    return b.constant(True)


def _register_as_tuple(name: str) -> None:
    @method(Named, name)
    def on_tuple(b: Builder, record: Value, /, *arguments: Value) -> Value:
        assert isinstance(record.type, Named)
        if not issubclass(record.type.made, tuple):
            raise Unsupported(f"a {record.type} is not a tuple")
        return ops.call_method(b, Value.tuple_of(record.items), name, *arguments)


for _name in ("__iter__", "__len__", "__getitem__", "__getslice__"):
    _register_as_tuple(_name)
