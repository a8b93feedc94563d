"""Python's generic operations on values of any type: truth, operators, calls and iteration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import BuiltinMethodType, MethodDescriptorType, ModuleType, NoneType
from typing import Any

from fastmr.compiler import table
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Reg
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Static,
    Tuple,
    Union,
    Unsupported,
    Value,
)

_REFLECTED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_PLAIN = (NoneType, bool, int, float, str, tuple, list, set, frozenset, dict)
_VARARGS, _VARKEYWORDS = 4, 8  # Flags of a code object.


class Iterator(Static):
    """An iterator, which exists only as the code that reads it. Its state lives in slots."""

    is_long = False  # Whether it may have more items than fit in memory, and holds on to none.

    def __repr__(self) -> str:
        return "iterator"

    def next(self, b: Builder, done: Label) -> Value:
        """Write code that takes the next item, or jumps to `done`. It may be asked to again."""
        raise NotImplementedError

    def each(self, b: Builder, body: Callable[[Value], object]) -> None:
        """Write a loop over the items. `body` may be called several times, or never."""
        with b.loop() as loop:
            body(self.next(b, loop.exit))


class Callee(Static):
    """Something of the compiler's own that can be called."""

    arity: int | None = None  # How many arguments it most likely takes, for a call with *.

    def __repr__(self) -> str:
        return "function"

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        raise NotImplementedError


class BoundMethod(Callee):
    def __init__(self, owner: Value, name: str) -> None:
        self.owner, self.name = owner, name

    def call(self, b: Builder, arguments: Sequence[Value], named: Mapping[str, Value]) -> Value:
        return call_method(b, self.owner, self.name, *arguments, **named)


def call(b: Builder, callee: Value, /, *arguments: Value, **named: Value) -> Value:
    if isinstance(callee.type, Callee):
        return callee.type.call(b, arguments, named)
    if isinstance(callee.type, Union):
        return b.split(callee, lambda plain: call(b, plain, *arguments, **named))
    if not callee.known:
        raise Unsupported(f"calling a {callee.type} has no native form")
    target = callee.constant
    if lowering := table.function_for(target):
        return _lower(b, lowering, f"{name_of(target)}()", arguments, named)
    if isinstance(target, MethodDescriptorType) and arguments:  # Such as str.lower.

        def on(owner: Value) -> Value:
            if owner.type.python is not target.__objclass__:
                raise Unsupported(f"{name_of(target)}() of a {owner.type} has no native form")
            return call_method(b, owner, target.__name__, *arguments[1:], **named)

        return b.split(arguments[0], on)
    if isinstance(target, BuiltinMethodType) and not isinstance(
        target.__self__, (ModuleType, NoneType, type)
    ):  # Such as the `findall` of a pattern.
        return call_method(b, b.constant(target.__self__), target.__name__, *arguments, **named)
    if table.method_for(type(target), "__call__"):
        return call_method(b, callee, "__call__", *arguments, **named)
    raise Unsupported(f"{name_of(target)}() has no native form")


def call_builtin(b: Builder, target: object, /, *arguments: Value, **named: Value) -> Value:
    return call(b, b.constant(target), *arguments, **named)


def call_method(b: Builder, owner: Value, name: str, /, *arguments: Value, **named: Value) -> Value:
    def on(plain: Value) -> Value:
        lowering = _method(b, plain, name)
        return _lower(b, lowering, _method_name(plain, name), (plain, *arguments), named)

    return b.split(owner, on)


def require_method(b: Builder, owner: Value, name: str) -> Value:
    _method(b, owner, name)
    return b.none


def _method(b: Builder, owner: Value, name: str) -> table.Lowering:
    python = owner.type.python
    if lowering := table.method_for(python, name):
        return lowering
    if python in _PLAIN and name[0] != "_" and not hasattr(python, name):
        b.throw(AttributeError)
    raise Unsupported(f"{_method_name(owner, name)} has no native form")


def name_of(target: Any) -> str:
    name = getattr(target, "__qualname__", None) or type(target).__name__
    module = (getattr(target, "__module__", None) or "builtins").lstrip("_")
    return name if module in ("builtins", "main__") else f"{module}.{name}"


def _method_name(owner: Value, name: str) -> str:
    wording = {"__getitem__": "indexing", "__getslice__": "slicing", "__iter__": "looping over"}
    return f"{wording[name]} a {owner.type}" if name in wording else f"{owner.type}.{name}()"


def _lower(
    b: Builder,
    lowering: table.Lowering,
    name: str,
    arguments: Sequence[Value],
    named: Mapping[str, Value],
) -> Value:
    if not accepts(lowering.write, len(arguments) + 1, list(named)):
        raise Unsupported(f"{name} has no native form with these arguments")

    def write(*values: Value) -> Value:
        keywords = dict(zip(named, values[len(arguments) :], strict=True))
        result = lowering.write(b, *values[: len(arguments)], **keywords)
        if result is NotImplemented:
            raise Unsupported(f"{name} has no native form with these arguments")
        return result or b.none

    given = [*arguments, *named.values()]
    return split_all(b, given, write) if lowering.split else write(*given)


def accepts(write: Any, count: int, names: Sequence[str]) -> bool:
    """Whether a call fits a function's parameters. `inspect` would be slow to import."""
    code = write.__code__
    positional = code.co_varnames[: code.co_argcount]
    by_name = code.co_varnames[
        max(min(count, code.co_argcount), code.co_posonlyargcount) : code.co_argcount
        + code.co_kwonlyargcount
    ]
    required = positional[count : len(positional) - len(write.__defaults__ or ())]
    return bool(
        (count <= len(positional) or code.co_flags & _VARARGS)
        and (code.co_flags & _VARKEYWORDS or all(name in by_name for name in names))
        and all(name in names for name in required)
    )


def split_all(b: Builder, values: Sequence[Value], use: Callable[..., Value]) -> Value:
    """Call `use` for each combination of the plain types that `values` may have."""

    def from_here(*plain: Value) -> Value:
        if len(plain) == len(values):
            return use(*plain)
        return b.split(values[len(plain)], lambda value: from_here(*plain, value))

    return from_here()


def _operator(b: Builder, attempts: Sequence[tuple[Value, str, Value]]) -> Value | None:
    """The result of the first special method that takes its operand."""
    for owner, name, other in attempts:
        if lowering := table.method_for(owner.type.python, f"__{name}__"):
            result = lowering.write(b, owner, other)
            if result is not NotImplemented:
                return result or b.none
    return None


def truth(b: Builder, value: Value) -> Reg:
    def of(plain: Value) -> Value:
        if plain.known and not isinstance(plain.type, Static):
            return b.constant(bool(plain.constant))
        if isinstance(plain.type, Tuple):
            return b.constant(bool(plain.items))
        if table.method_for(plain.type.python, "__bool__"):
            return call_method(b, plain, "__bool__")
        if table.method_for(plain.type.python, "__len__"):
            return b.boolean(call_method(b, plain, "__len__").reg.ne(0))
        if isinstance(plain.type, Callee) or (plain.known and table.function_for(plain.constant)):
            return b.constant(True)
        raise Unsupported(f"the truth of a {plain.type} has no native form")

    return value.reg if value.type is BOOL else b.split(value, of).reg


def binary(b: Builder, name: str, left: Value, right: Value, in_place: bool = False) -> Value:
    """An arithmetic operator, named as its special method is: "add", "mod", "or"."""

    def of(x: Value, y: Value) -> Value:
        attempts = [(x, f"i{name}", y), (x, name, y), (y, f"r{name}", x)]
        if in_place and hasattr(x.type.python, f"__i{name}__"):
            del attempts[1:]  # A new object would leave the old one's other names unchanged.
        result = _operator(b, attempts if in_place else attempts[1:])
        if result is None:
            raise Unsupported(f"the operator {name} has no native form for {x.type} and {y.type}")
        return result

    if name == "mod" and left.type is STR:  # Formatting takes each item as it finds it.
        return b.split(right, lambda y: of(left, y))
    return split_all(b, [left, right], of)


def equal(b: Builder, left: Value, right: Value) -> Reg:
    """`left == right`."""

    def of(x: Value, y: Value) -> Value:
        if x.type in (NONE, BOOL, INT, STR) and x.type is y.type and x.known and y.known:
            return b.constant(x.constant == y.constant)
        if x.known and y.known and type(x.constant) is type(y.constant) is type:
            return b.constant(x.constant is y.constant)
        families = _family(x), _family(y)
        if None not in families and families[0] is not families[1]:
            return b.constant(False)
        result = _operator(b, [(x, "eq", y), (y, "eq", x)])
        if result is None:
            raise Unsupported(f"== has no native form for {x.type} and {y.type}")
        return result

    return split_all(b, [left, right], of).reg


def same_item(b: Builder, left: Value, right: Value) -> Reg:
    """Equality as containers see it. They count a NaN as equal to itself, if it is one object."""

    def of(x: Value, y: Value) -> Value:
        if x.type is FLOAT and y.type is FLOAT:
            b.bail_if(x.reg.ne(x.reg) & y.reg.ne(y.reg))
        return b.boolean(equal(b, x, y))

    return split_all(b, [left, right], of).reg


def _family(value: Value) -> type | None:
    """Values of different families are never equal."""
    base = next((base for base in _PLAIN if issubclass(value.type.python, base)), None)
    if isinstance(value.type, Static) and value.type.python not in _PLAIN:
        return None
    return {bool: int, float: int, frozenset: set}.get(base, base)  # type: ignore[arg-type]


def compare(b: Builder, relation: str, left: Value, right: Value) -> Reg:
    """A comparison: "eq", "ne", "lt", "le", "gt" or "ge"."""
    if relation in ("eq", "ne"):
        return equal(b, left, right) if relation == "eq" else ~equal(b, left, right)

    def of(x: Value, y: Value) -> Value:
        result = _operator(b, [(x, relation, y), (y, _REFLECTED[relation], x)])
        if result is None:
            raise Unsupported(f"ordering has no native form for {x.type} and {y.type}")
        return result

    return split_all(b, [left, right], of).reg


def iterate_any() -> None:
    """Names, in the table, the lowering of `iter` for a value that may have several types."""


def iterator(b: Builder, iterable: Value) -> Iterator:
    """`iter(iterable)`."""
    if isinstance(iterable.type, Iterator):
        return iterable.type
    if iterable.type.cases(b, iterable) is not None:
        made = call_builtin(b, iterate_any, iterable).type
    else:
        made = call_method(b, iterable, "__iter__").type
    assert isinstance(made, Iterator)
    return made


def each(b: Builder, iterable: Value, body: Callable[[Value], object]) -> None:
    """Write a loop over any iterable."""
    iterator(b, iterable).each(b, body)
