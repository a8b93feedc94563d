"""The builtins that belong to the language itself: ranges, iterators and questions about types."""

from __future__ import annotations

from typing import Any

from fastmr.compiler import library
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.scalars import checked
from fastmr.compiler.table import function, method
from fastmr.compiler.types import BOOL, INT, Container, Scalar, Tuple, Type, Unsupported, Value


class _Range(Type):
    python, parts = range, ("i64", "i64", "i64")  # Its first number, its length and its step.

    @property
    def is_storable(self) -> bool:
        return False


_RANGE = _Range()


class _Counting(ops.Iterator):
    def __init__(self, b: Builder, first: Reg, length: Reg, step: Reg) -> None:
        self._first, self._length, self._step, self._taken = first, length, step, b.slot()
        self._taken.write(0)

    def next(self, b: Builder, done: Label) -> Value:
        taken = self._taken.read()
        b.jump_if(taken >= self._length, done)
        self._taken.write(taken + 1)
        return b.integer(self._first + taken * self._step)


@function(range)
def _range(b: Builder, /, *bounds: Value) -> Any:
    if not 1 <= len(bounds) <= 3 or any(bound.type not in (INT, BOOL) for bound in bounds):
        return NotImplemented
    given = [bound.reg.to("i64") for bound in bounds]
    start, stop, step = [b.reg(0), *given, b.reg(1)] if len(given) == 1 else [*given, b.reg(1)][:3]
    b.raise_if(step.eq(0), ValueError)
    b.has_open_loops = True
    rises = step > 0
    span = checked(b, "sub", b.select(rises, stop, start), b.select(rises, start, stop))
    length = (span - 1).apply("udiv", b.select(rises, step, -step)) + 1
    return Value(_RANGE, [start, b.select(span > 0, length, 0), step])


@method(range, "__iter__")
def _count(b: Builder, numbers: Value) -> Value:
    return Value(_Counting(b, *numbers.parts))


@method(range, "__reversed__")
def _count_back(b: Builder, numbers: Value) -> Value:
    first, length, step = numbers.parts
    return Value(_Counting(b, first + (length - 1) * step, length, -step))


@method(range, "__len__")
def _range_length(b: Builder, numbers: Value) -> Value:
    return b.integer(numbers.parts[1])


@method(range, "__contains__")
def _in_range(b: Builder, numbers: Value, wanted: Value) -> Any:
    if wanted.type is not INT:
        return NotImplemented
    first, length, step = numbers.parts
    steps, rest = (
        ops.binary(b, name, b.integer(checked(b, "sub", wanted.reg, first)), b.integer(step)).reg
        for name in ("floordiv", "mod")
    )
    return b.boolean(rest.eq(0) & steps.below(length))


@function(ops.iterate_any, split=False)
def _iter_any(b: Builder, iterable: Value) -> Value:
    return Value(library.iterator_of_any(b, iterable))


@function(iter, split=False)
def _iter(b: Builder, iterable: Value, /) -> Value:
    return Value(ops.iterator(b, iterable))


@function(next, split=False)
def _next(b: Builder, source: Value, default: Value | None = None, /) -> Any:
    if not isinstance(source.type, ops.Iterator):
        return NotImplemented
    done, after = b.label(), b.label()
    with b.way():
        b.jump(after, source.type.next(b, done))
    with b.way():
        b.place(done)
        b.jump(after, default or b.throw(StopIteration))
    return b.place(after)


@function(bool, split=False)
def _bool(b: Builder, value: Value | None = None, /) -> Value:
    return b.constant(False) if value is None else b.boolean(ops.truth(b, value))


def _class_of(value: Value) -> type:
    if not isinstance(value.type, (Scalar, Tuple, Container)) and value.type.python not in (
        list,
        dict,
    ):
        raise Unsupported(f"asking for the class of a {value.type} has no native form")
    return value.type.python


@function(isinstance)
def _isinstance(b: Builder, value: Value, classes: Value, /) -> Any:
    listed = classes.items if isinstance(classes.type, Tuple) else [classes]
    if not all(each.known and isinstance(each.constant, type) for each in listed):
        return NotImplemented
    wanted = tuple(each.constant for each in listed)
    return b.constant(issubclass(_class_of(value), wanted))


@function(type)
def _type(b: Builder, value: Value, /) -> Any:
    return b.constant(_class_of(value))
