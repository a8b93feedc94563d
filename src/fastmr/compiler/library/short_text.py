"""What a few vector instructions do to short text in place, sparing it a call of a helper.

Every str, and the heap's free space, is followed by 64 bytes that may be overrun.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg, inline
from fastmr.compiler.library.native import invoke
from fastmr.compiler.tidying import END, TOP
from fastmr.compiler.types import Value

SEARCHED, _COPIED = 64, 32  # The bytes that one instruction takes.

inline("""
define internal i64 @places_of_byte(ptr %text, i8 %byte) alwaysinline {
  %bytes = load <64 x i8>, ptr %text, align 1
  %one = insertelement <64 x i8> poison, i8 %byte, i64 0
  %all = shufflevector <64 x i8> %one, <64 x i8> poison, <64 x i32> zeroinitializer
  %same = icmp eq <64 x i8> %bytes, %all
  %mask = bitcast <64 x i1> %same to i64
  ret i64 %mask
}""")
inline("""
define internal void @copy_in_lower_case(ptr %to, ptr %from) alwaysinline {
  %bytes = load <32 x i8>, ptr %from, align 1
  %letters = sub <32 x i8> %bytes, splat (i8 65)
  %capitals = icmp ult <32 x i8> %letters, splat (i8 26)
  %small = or <32 x i8> %bytes, splat (i8 32)
  %lower = select <32 x i1> %capitals, <32 x i8> %small, <32 x i8> %bytes
  store <32 x i8> %lower, ptr %to, align 1
  ret void
}""")
inline("declare i64 @llvm.ctpop.i64(i64)")
inline("""
define internal i64 @places_of_characters(ptr %text) alwaysinline {
  %bytes = load <64 x i8>, ptr %text, align 1
  %starts = icmp sge <64 x i8> %bytes, splat (i8 -64)
  %mask = bitcast <64 x i1> %starts to i64
  ret i64 %mask
}""")


def count_characters(b: Builder, string: Value) -> Value:
    data, size, _ = string.parts

    def at_once() -> Value:
        starts = b.call("places_of_characters", data) & ((b.reg(1) << size) - 1)
        return b.integer(b.call("llvm.ctpop.i64", starts))

    return b.choose(size < SEARCHED, at_once, lambda: b.integer(invoke(b, "text_length", string)))


def search(b: Builder, string: Value, part: Value) -> Reg:
    """The first offset of `part`, or -1."""
    data, size, _ = string.parts

    def by_helper() -> Value:
        return b.integer(invoke(b, "text_search", string, part, 0))

    def of_one_byte() -> Value:
        byte = ord(part.constant) if part.known else part.parts[0].read("i8")
        at = b.call("llvm.cttz.i64", b.call("places_of_byte", data, byte), False)
        return b.choose(
            b.likely((at < SEARCHED) | (size <= SEARCHED)),
            lambda: b.integer(b.select(at < size, at, -1)),
            by_helper,
        )

    is_one_byte = b.reg(len(part.constant.encode()) == 1) if part.known else part.parts[1].eq(1)
    return b.choose(is_one_byte, of_one_byte, by_helper).reg


def _written(
    b: Builder,
    is_short: Reg,
    size: Reg,
    write: Callable[[Reg], Reg],
    otherwise: Callable[[], Value],
) -> Value:
    """A new str. `write` is given its address, and tells whether it is ASCII."""
    top = b.heap.read("ptr", TOP)

    def in_place() -> Value:
        b.heap.write(top + ((size + 7) & -8), TOP)
        return b.text(top, size, write(top))

    fits = size <= b.heap.read("ptr", END) - top
    return b.choose(b.likely(is_short & fits), in_place, otherwise)


def concatenated(b: Builder, strings: Sequence[Value], otherwise: Callable[[], Value]) -> Value:
    sizes = [each.parts[1] for each in strings]

    def write(to: Reg) -> Reg:
        is_ascii = b.reg(True)
        for data, size, own_ascii in (each.parts for each in strings):
            to.write(data.read(f"<{_COPIED} x i8>"))
            to, is_ascii = to + size, is_ascii & own_ascii
        return is_ascii

    is_short = b.reg(True)
    for size in sizes:
        is_short &= size <= _COPIED
    return _written(b, is_short, sum(sizes[1:], sizes[0]), write, otherwise)


def lowered(b: Builder, string: Value, otherwise: Callable[[], Value]) -> Value:
    data, size, is_ascii = string.parts

    def write(to: Reg) -> Reg:
        b.call("copy_in_lower_case", to, data)
        return b.reg(True)

    return _written(b, is_ascii & (size <= _COPIED), size, write, otherwise)


def may_strip(b: Builder, string: Value, chars: str | None, left: bool, right: bool) -> Reg:
    """False if the bytes at its ends show that there is nothing to strip."""
    data, size, _ = string.parts
    if chars is None:  # Any byte outside ASCII may be part of a space.
        firsts = lasts = {byte for byte in range(256) if byte > 127 or chr(byte).isspace()}
    else:
        firsts, lasts = ({char.encode()[end] for char in chars} for end in (0, -1))

    def is_among(offset: Reg | int, these: set[int]) -> Reg:
        table = b.data(bytes(byte in these for byte in range(256)))
        return table.read("i8", data.read("i8", offset).to("i64")).ne(0)

    found = is_among(0, firsts) if left else b.reg(False)
    return found | is_among(size - (size > 0).to("i64"), lasts) if right else found
