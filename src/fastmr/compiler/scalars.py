"""Operators on int, float and bool. An int has 64 bits here, and bails where it would need more."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import NoneType
from typing import Any

from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg, inline
from fastmr.compiler.table import method
from fastmr.compiler.types import BOOL, FLOAT, INT, Value

NUMBERS = (int, float)
_EXACT = 1 << 53  # Up to here, every int is a float.
_LOWEST = -(1 << 63)

for _name in ("add", "sub", "mul"):
    inline(f"declare {{i64, i1}} @llvm.s{_name}.with.overflow.i64(i64, i64)")


def checked(b: Builder, name: str, x: Reg, y: Reg | int) -> Reg:
    """ "add", "sub" or "mul" of two ints."""
    both = b.call(f"llvm.s{name}.with.overflow.i64", x, y)
    b.bail_if(b.field(both, 1, "i1"))
    return b.field(both, 0, "i64")


def _exactly(b: Builder, number: Value) -> Reg:
    """As a float. CPython compares and divides larger ints without rounding them first."""
    if number.type is INT:
        b.bail_if(~(number.reg + _EXACT).below(2 * _EXACT + 1))
    return number.reg.to("double")


def _operator(*names: str) -> Callable[[Callable[..., Any]], None]:
    """Register an operator on two numbers. It is worked out now if both are known."""

    def register(write: Callable[..., Any]) -> None:
        for name in names:

            def lowering(b: Builder, x: Value, y: Value, name: str = name) -> Any:
                if y.type not in (BOOL, INT, FLOAT):
                    return NotImplemented
                if x.known and y.known and (name not in ("pow", "lshift") or y.constant < 99):
                    try:
                        return b.constant(getattr(operator, f"__{name}__")(x.constant, y.constant))
                    except (ArithmeticError, ValueError, TypeError) as error:
                        b.throw(type(error))
                return write(b, name, x, y)

            method(NUMBERS, f"__{name}__")(lowering)
            method(bool, f"__{name}__")(lowering)

    return register


def _are_whole(x: Value, y: Value) -> bool:
    return x.type is not FLOAT and y.type is not FLOAT


@_operator("add", "sub", "mul")
def _arithmetic(b: Builder, name: str, x: Value, y: Value) -> Value:
    if _are_whole(x, y):
        result = checked(b, name, x.reg.to("i64"), y.reg.to("i64"))
        if y.known and name != "mul":
            base, offset = b.hints.get(("sum", x.reg.text), (x.reg.text, 0))
            b.hints["sum", result.text] = base, offset + y.constant * (1 if name == "add" else -1)
        return b.integer(result)
    return b.real(x.reg.to("double").apply(f"f{name}", y.reg.to("double")))


@_operator("truediv")
def _divide(b: Builder, name: str, x: Value, y: Value) -> Value:
    top, bottom = (_exactly(b, v) if _are_whole(x, y) else v.reg.to("double") for v in (x, y))
    b.raise_if(bottom.eq(0.0), ZeroDivisionError)
    return b.real(top.apply("fdiv", bottom))


@_operator("floordiv", "mod")
def _divide_down(b: Builder, name: str, x: Value, y: Value) -> Value:
    top, bottom = (v.reg.to("i64" if _are_whole(x, y) else "double") for v in (x, y))
    b.raise_if(bottom.eq(0), ZeroDivisionError)
    if not _are_whole(x, y):
        return b.real(b.call(f"real_{name}", top, bottom))
    b.bail_if(top.eq(_LOWEST) & bottom.eq(-1))
    rest = top.apply("srem", bottom)
    rounded_up = rest.ne(0) & ((rest ^ bottom) < 0)
    if name == "mod":
        return b.integer(b.select(rounded_up, rest + bottom, rest))
    return b.integer(top.apply("sdiv", bottom) - rounded_up.to("i64"))


@_operator("pow")
def _power(b: Builder, name: str, x: Value, y: Value) -> Value:
    def real() -> Value:
        result = b.call("real_power", x.reg.to("double"), y.reg.to("double"))
        b.bail_if((result - result).ne(0.0))  # Python raises, or makes a complex number.
        return b.real(result)

    def whole() -> Value:
        base, exponent, result = x.reg.to("i64"), y.reg.to("i64"), b.slot()
        if y.known and y.constant == 2:
            return b.integer(checked(b, "mul", base, base))
        b.check(b.call("whole_power", base, exponent, result))
        return b.integer(result.read())

    if not _are_whole(x, y):
        return real()
    return b.choose(b.reg(y.constant < 0) if y.known else y.reg.to("i64") < 0, real, whole)


@_operator("and", "or", "xor")
def _bitwise(b: Builder, name: str, x: Value, y: Value) -> Any:
    if x.type is BOOL and y.type is BOOL:
        return b.boolean(x.reg.apply(name, y.reg))
    if not _are_whole(x, y):
        return NotImplemented
    return b.integer(x.reg.to("i64").apply(name, y.reg.to("i64")))


@_operator("lshift", "rshift")
def _shift(b: Builder, name: str, x: Value, y: Value) -> Any:
    if not _are_whole(x, y):
        return NotImplemented
    number, count = x.reg.to("i64"), y.reg.to("i64")
    b.bail_if(~count.below(64))
    if name == "rshift":
        return b.integer(number >> count)
    shifted = number << count
    b.bail_if((shifted >> count).ne(number))
    return b.integer(shifted)


@_operator("eq", "lt", "le", "gt", "ge")
def _compare(b: Builder, name: str, x: Value, y: Value) -> Value:
    left, right = (v.reg.to("i64") if _are_whole(x, y) else _exactly(b, v) for v in (x, y))
    return b.boolean(left.eq(right) if name == "eq" else getattr(operator, name)(left, right))


@method((int, float, bool), "__bool__")
def _is_nonzero(b: Builder, x: Value) -> Value:
    return b.boolean(x.reg.ne(0))


@method(NUMBERS, "__neg__")
def _negate(b: Builder, x: Value) -> Value:
    if x.known:
        return b.constant(-x.constant)
    if x.type is FLOAT:
        return b.real(-x.reg)
    return b.integer(checked(b, "sub", b.reg(0), x.reg.to("i64")))


@method(NUMBERS, "__pos__")
def _keep(b: Builder, x: Value) -> Value:
    return b.integer(x.reg.to("i64")) if x.type is BOOL else x


@method(int, "__invert__")
def _invert(b: Builder, x: Value) -> Any:
    return b.integer(~x.reg) if x.type is INT else NotImplemented


@method(NoneType, "__eq__")
def _is_none(b: Builder, x: Value, y: Value) -> Any:
    return b.constant(True) if y.type is x.type else NotImplemented
