"""int(), float(), round() and their kin, and `math`."""

from __future__ import annotations

import math
from typing import Any

from fastmr import _native
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg, inline
from fastmr.compiler.library.native import computed, is_absent, text, whole
from fastmr.compiler.scalars import checked
from fastmr.compiler.table import function, method
from fastmr.compiler.types import BOOL, FLOAT, INT, NONE, STR, Unsupported, Value

_EACH_BYTE = 0x0101010101010101

for _name in ("fabs", "sqrt", "floor", "ceil"):
    inline(f"declare double @llvm.{_name}.f64(double)")
inline("declare double @llvm.copysign.f64(double, double)")
inline("declare i32 @llvm.vector.reduce.add.v2i32(<2 x i32>)")

# Each byte is one digit's value. As vectors they need no masks, and leave the integer units free.
inline("""
define internal i1 @are_digits(i64 %word) alwaysinline {
  %digits = bitcast i64 %word to <8 x i8>
  %too_large = icmp ugt <8 x i8> %digits, splat (i8 9)
  %mask = bitcast <8 x i1> %too_large to i8
  %all = icmp eq i8 %mask, 0
  ret i1 %all
}""")
inline("""
define internal i64 @value_of_digits(i64 %word) alwaysinline {
  %by_twos = bitcast i64 %word to <4 x i16>
  %with_tens = mul <4 x i16> %by_twos, splat (i16 2561)
  %twos = lshr <4 x i16> %with_tens, splat (i16 8)
  %by_fours = bitcast <4 x i16> %twos to <2 x i32>
  %with_hundreds = mul <2 x i32> %by_fours, splat (i32 6553601)
  %fours = lshr <2 x i32> %with_hundreds, splat (i32 16)
  %halves = mul <2 x i32> %fours, <i32 10000, i32 1>
  %sum = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %halves)
  %value = zext i32 %sum to i64
  ret i64 %value
}""")


def real(number: Value) -> Reg:
    """An argument that must be a number."""
    if number.type not in (BOOL, INT, FLOAT):
        raise Unsupported(f"a number is needed here, and this is a {number.type}")
    return number.reg.to("double")


def magnitude(b: Builder, x: Reg) -> Reg:
    return b.call("llvm.fabs.f64", x)


def _is_finite(b: Builder, x: Reg) -> Reg:
    return magnitude(b, x) < math.inf


def _truncated(b: Builder, x: Reg) -> Value:
    b.bail_if(~(magnitude(b, x) < 2.0**63))
    return b.integer(x.to("i64"))


def parsed_int(b: Builder, string: Value, helper: str, argument: int) -> Value:
    """Up to 8 digits are read in one word. `helper` gets all other strings."""
    start, size, _ = string.parts
    digits = (start.read() ^ 0x30 * _EACH_BYTE) << ((0 - size) * 8 & 63)
    return b.choose(
        b.unlikely(~((size - 1).below(8) & b.call("are_digits", digits))),
        lambda: computed(b, INT, helper, string, argument, error=ValueError),
        lambda: b.integer(b.call("value_of_digits", digits)),
    )


@function(int)
def to_int(b: Builder, given: Value | None = None, /, base: Value | None = None) -> Any:
    if given is None:
        return b.constant(0) if base is None else NotImplemented
    if base is not None:
        return computed(b, INT, "text_to_int", text(given), whole(b, base), error=ValueError)
    if given.type is STR and not b.hints.get("reads whole lines"):
        return parsed_int(b, given, "text_to_int", 10)
    if given.type is STR:
        start, size, is_ascii = given.parts  # A script's last field often has its line's end.
        ends_line = start.read("i8", size - (size > 0).to("i64")).eq(ord("\n")) & (size > 0)
        return parsed_int(b, b.text(start, size - ends_line.to("i64"), is_ascii), "text_to_int", 10)
    if given.type is NONE:
        b.throw(TypeError)
    return _truncated(b, given.reg) if given.type is FLOAT else b.integer(whole(b, given))


@function(float)
def _to_float(b: Builder, given: Value | None = None, /) -> Value:
    if given is None:
        return b.constant(0.0)
    if given.known and given.constant in ("inf", "-inf"):
        return b.constant(float(given.constant))
    if given.type is STR:
        return computed(b, FLOAT, "text_to_float", given, error=ValueError)
    return b.throw(TypeError) if given.type is NONE else b.real(real(given))


@function(abs)
def _abs(b: Builder, number: Value, /) -> Value:
    if number.type is FLOAT:
        return b.real(magnitude(b, number.reg))
    x = whole(b, number)
    return b.integer(b.select(x < 0, checked(b, "sub", b.reg(0), x), x))


@function(round)
def _round(b: Builder, number: Value, ndigits: Value | None = None) -> Value:
    if number.type is not FLOAT:
        x, places = whole(b, number), whole(b, None if is_absent(ndigits) else ndigits)
        return b.choose(places >= 0, lambda: b.integer(x), lambda: _round_int(b, x, places))
    if is_absent(ndigits):
        return _truncated(b, b.call("math_nearest", number.reg))
    return computed(b, FLOAT, "float_round", number, whole(b, ndigits))


def _round_int(b: Builder, x: Reg, places: Reg) -> Value:
    b.bail_if(places < -18)
    unit = b.call("math_pow", 10.0, (-places).to("double")).to("i64")
    units, rest = (each.reg for each in _divmod(b, b.integer(x), b.integer(unit)).items)
    return b.integer(checked(b, "mul", units + (rest * 2 + (units & 1) > unit).to("i64"), unit))


@function(divmod)
def _divmod(b: Builder, x: Value, y: Value, /) -> Value:
    real(x)
    return Value.tuple_of([ops.binary(b, name, x, y) for name in ("floordiv", "mod")])


@function(pow)
def _pow(b: Builder, x: Value, y: Value, /) -> Value:
    return ops.binary(b, "pow", x, y)


@method(float, "is_integer")
def _is_integer(b: Builder, x: Value, /) -> Value:
    return b.boolean(_is_finite(b, x.reg) & b.call("llvm.floor.f64", x.reg).eq(x.reg))


# math


def _finite(b: Builder, result: Reg) -> Value:
    """Wherever CPython raises, the C library gives a NaN or an infinity."""
    b.bail_if(~_is_finite(b, result))
    return b.real(result)


def _unary(b: Builder, name: str, x: Value) -> Value:
    if name == "sqrt":
        return _finite(b, b.call("llvm.sqrt.f64", real(x)))
    return _finite(b, b.call("math_unary", _native.MATH_FUNCTIONS.index(name), real(x)))


def _register_unary(name: str) -> None:
    @function(getattr(math, name))
    def apply(b: Builder, x: Value, /) -> Value:
        return _unary(b, name, x)


def _register_rounding(name: str) -> None:
    @function(getattr(math, name))
    def apply(b: Builder, x: Value, /) -> Value:
        if x.type is not FLOAT:
            return b.integer(whole(b, x))
        return _truncated(b, x.reg if name == "trunc" else b.call(f"llvm.{name}.f64", x.reg))


for _name in _native.MATH_FUNCTIONS:
    _register_unary(_name)
for _name in ("floor", "ceil", "trunc"):
    _register_rounding(_name)


@function(math.log)
def _log(b: Builder, x: Value, base: Value | None = None, /) -> Value:
    log = _unary(b, "log", x)
    return log if base is None else ops.binary(b, "truediv", log, _unary(b, "log", base))


@function(math.pow)
def _real_power(b: Builder, x: Value, y: Value, /) -> Value:
    return _finite(b, b.call("math_pow", real(x), real(y)))


@function(math.atan2)
def _angle(b: Builder, y: Value, x: Value, /) -> Value:
    return _finite(b, b.call("math_atan2", _finite(b, real(y)).reg, _finite(b, real(x)).reg))


@function(math.fabs)
def _fabs(b: Builder, x: Value, /) -> Value:
    return b.real(magnitude(b, real(x)))


@function(math.radians)
def _radians(b: Builder, x: Value, /) -> Value:
    return b.real(real(x) * (math.pi / 180))


@function(math.degrees)
def _degrees(b: Builder, x: Value, /) -> Value:
    return b.real(real(x) * (180 / math.pi))


@function(math.copysign)
def _with_sign(b: Builder, x: Value, sign: Value, /) -> Value:
    return b.real(b.call("llvm.copysign.f64", _finite(b, real(x)).reg, _finite(b, real(sign)).reg))


@function(math.isclose)
def _is_close(
    b: Builder, x: Value, y: Value, /, *, rel_tol: Value | None = None, abs_tol: Value | None = None
) -> Value:
    share, least = real(rel_tol or b.constant(1e-9)), real(abs_tol or b.constant(0.0))
    b.bail_if(~((share >= 0.0) & (least >= 0.0)))
    gap = magnitude(b, _finite(b, real(x) - real(y)).reg)
    near_x, near_y = (gap <= magnitude(b, share * real(each)) for each in (x, y))
    return b.boolean(near_x | near_y | (gap <= least))


@function(math.isnan)
def _is_nan(b: Builder, x: Value, /) -> Value:
    return b.boolean(real(x).ne(real(x)))


@function(math.isinf)
def _is_infinite(b: Builder, x: Value, /) -> Value:
    return b.boolean(magnitude(b, real(x)).eq(math.inf))


@function(math.isfinite)
def _is_finite_number(b: Builder, x: Value, /) -> Value:
    return b.boolean(_is_finite(b, real(x)))
