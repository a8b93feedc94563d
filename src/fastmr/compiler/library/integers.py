"""What only ints have: other bases, their bits, and their roots."""

from __future__ import annotations

import math

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import inline
from fastmr.compiler.library.native import whole
from fastmr.compiler.library.strings import joined
from fastmr.compiler.table import function, method
from fastmr.compiler.types import Value

inline("declare i64 @llvm.ctlz.i64(i64, i1)")


def _size(b: Builder, number: Value) -> Value:
    return ops.call_builtin(b, abs, b.integer(whole(b, number)))


def _register_base(target: object, letter: str) -> None:
    @function(target)
    def in_base(b: Builder, number: Value, /) -> Value:
        prefixes = b.constant(f"-0{letter}").itself, b.constant(f"0{letter}").itself
        digits = ops.call_builtin(b, format, _size(b, number), b.constant(letter))
        return joined(b, [b.choose(whole(b, number) < 0, *prefixes), digits])


_register_base(bin, "b")
_register_base(oct, "o")
_register_base(hex, "x")


@method(int, "bit_length")
def _bit_length(b: Builder, number: Value, /) -> Value:
    return b.integer(64 - b.call("llvm.ctlz.i64", _size(b, number).reg, False))


@function(math.isqrt)
def _whole_root(b: Builder, number: Value, /) -> Value:
    x = whole(b, number)
    b.bail_if(~x.below(1 << 52))  # Above that, a float's root may round up to the next int.
    return b.integer(b.call("llvm.sqrt.f64", x.to("double")).to("i64"))


@function(math.gcd)
def _gcd(b: Builder, x: Value, y: Value, /) -> Value:
    pair = b.variable(Value.tuple_of([_size(b, x), _size(b, y)]))
    with b.loop() as loop:
        larger, smaller = pair.get().items
        b.jump_if(smaller.reg.eq(0), loop.exit)
        pair.set(Value.tuple_of([smaller, b.integer(larger.reg.apply("urem", smaller.reg))]))
    return pair.get().items[0]
