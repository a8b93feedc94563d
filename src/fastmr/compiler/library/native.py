"""Calling `fastmr._native`, and checking the arguments of lowerings."""

from __future__ import annotations

from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any

from fastmr import _native
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Operand, Reg
from fastmr.compiler.table import F, function, load_for, method
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    STR,
    Container,
    Layout,
    Tuple,
    Type,
    Union,
    Unsupported,
    Value,
)  # fmt: skip

BORN, LENGTH = 0, 8  # The header of every container starts with these.
_DEEPEST = 12
_class_methods: dict[object, object] = {}


def class_method(target: object) -> Callable[[F], F]:
    """Like `table.function`, for what is a new but equal object each time that it is looked up."""
    return function(_class_methods.setdefault(target, target), split=False)


@method(BuiltinMethodType, "__call__", split=False)
def _call_class_method(b: Builder, target: Value, /, *arguments: Value, **named: Value) -> Value:
    load_for(target.constant.__self__)
    if target.constant not in _class_methods:
        raise Unsupported(f"{ops.name_of(target.constant)}() has no native form")
    return ops.call_builtin(b, _class_methods[target.constant], *arguments, **named)


def spilled(b: Builder, *values: Value) -> Reg:
    """The address of some values, which lie one after another on the stack."""
    whole = Value.tuple_of(values)
    address = b.slot(max(len(whole.parts), 1))
    b.store(address, whole)
    return address


def invoke(b: Builder, name: str, *arguments: Value | Operand) -> Reg:
    """Call a helper. It gets a str by address, None as a null, and other values as they are."""

    def passed(given: Value | Operand) -> Operand:
        if not isinstance(given, Value):
            return given
        return spilled(b, given) if given.type is STR else 0 if given.type is NONE else given.reg

    return b.call(name, *map(passed, arguments))


def allocated(b: Builder, name: str, *arguments: Value | Operand) -> Reg:
    """Call a helper that takes the heap and returns an address, or null for a bail."""
    address = invoke(b, name, b.heap, *arguments)
    b.bail_if(address.eq(0))
    return address


def computed(
    b: Builder,
    result: Type,
    name: str,
    *arguments: Value | Operand,
    error: type[Exception] | None = None,
) -> Value:
    """Call a helper that returns a status, and writes its result to its last argument."""
    out = b.slot(len(result.parts))
    b.check(invoke(b, name, *arguments, out), error)
    return b.load(result, out)


def new_text(b: Builder, name: str, *arguments: Value | Operand) -> Value:
    return computed(b, STR, name, b.heap, *arguments)


def shape(b: Builder, type: Type) -> Reg:
    """The description by which helpers hash, compare and print values of a type."""
    return b.data(_native.shapes(_layout(type, 0)))


def described(b: Builder, value: Value) -> tuple[Reg, Reg]:
    return shape(b, value.type), spilled(b, value)


def _layout(type: Type, depth: int) -> Layout:
    """Unlike `Type.layout`, it leaves out what only CPython would need."""
    if depth > _DEEPEST:
        raise Unsupported("containers that nest without end have no native form")
    if isinstance(type, Container):
        cells = type.cells[: 2 if issubclass(type.python, dict) else 1]
        return (type.python, *(_layout(cell.type, depth + 1) for cell in cells), None)
    if isinstance(type, Tuple):
        return (type.python, *(_layout(item, depth + 1) for item in type.inner))
    if isinstance(type, Union):
        return ("union", *((member.tag, _layout(member, depth)) for member in type.inner))
    if not type.is_storable:
        raise Unsupported(f"this use of a {type} has no native form")
    return type.layout()


def before_changing(b: Builder, container: Value, address: Reg, new: Type = INT) -> None:
    """Log the bytes that a `new` value will replace, unless a bail would drop all of it anyway."""
    b.mutates(container)
    with b.when(is_older(b, container)):
        b.check(b.call("heap_log", b.heap, address, new.size, may_link(new)))


def may_link(type: Type) -> bool:
    """Whether a value may hold an address."""
    if isinstance(type, (Tuple, Union)):
        return any(map(may_link, type.inner))
    return type not in (NEVER, NONE, BOOL, INT, FLOAT)


def is_older(b: Builder, container: Value) -> Reg:
    return container.reg.read("i64", BORN).ne(b.heap.read("i64", 16))


def length_of(container: Value) -> Reg:
    return container.reg.read("i64", LENGTH)


def is_a(value: Value, *classes: type) -> bool:
    return isinstance(value.type, Container) and issubclass(value.type.python, classes)


def is_absent(value: Value | None) -> bool:
    return value is None or value.type is NONE


def whole(b: Builder, number: Value | None, default: int = 0) -> Reg:
    """An argument that must be an int."""
    if number is None:
        return b.reg(default)
    if number.type not in (INT, BOOL):
        raise Unsupported(f"an int is needed here, and this is a {number.type}")
    return number.reg.to("i64")


def text(value: Value) -> Value:
    """An argument that must be a str."""
    if value.type is not STR:
        raise Unsupported(f"a str is needed here, and this is a {value.type}")
    return value


def fixed(value: Value | None, what: str, kind: Any, default: Any = None) -> Any:
    """An argument that must be known while compiling."""
    if value is None:
        return default
    if not value.known or not isinstance(value.constant, kind):
        raise Unsupported(f"{what} must be a constant", "write it out, or set it outside the step")
    return value.constant


def least(b: Builder, x: Reg, y: Operand) -> Reg:
    return b.select(x < y, x, y)


def greatest(b: Builder, x: Reg, y: Operand) -> Reg:
    return b.select(x > y, x, y)


def slice_of(
    b: Builder, length: Reg, start: Value | None, stop: Value | None, step: Value | None = None
) -> tuple[Reg, Reg, int]:
    """The first index of a slice, its number of items, and its step."""
    stride = 1 if is_absent(step) else int(fixed(step, "the step of a slice", int))
    if stride == 0:
        b.throw(ValueError)
    if abs(stride) > 1 << 31:
        b.bail()
    low, high = (b.reg(0), length) if stride > 0 else (b.reg(-1), length - 1)

    def bound(given: Value | None, default: Reg) -> Reg:
        if is_absent(given):
            return default
        index = whole(b, given)
        return b.select(index < 0, greatest(b, index + length, low), least(b, index, high))

    first = bound(start, low if stride > 0 else high)
    last = bound(stop, high if stride > 0 else low)
    span = greatest(b, last - first if stride > 0 else first - last, 0)
    count = span if abs(stride) == 1 else (span + (abs(stride) - 1)).apply("udiv", abs(stride))
    return first, count, stride


def position_in(b: Builder, length: Reg, index: Value) -> Reg:
    """Count a negative index from the end, and raise IndexError for one outside."""
    at = whole(b, index)
    at = b.select(at < 0, at + length, at)
    b.raise_if(~at.below(length), IndexError)
    return at
