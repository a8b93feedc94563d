"""The operators of str. Where a str is known to be ASCII, an index is an offset."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Label
from fastmr.compiler.ir import Operand, Reg
from fastmr.compiler.library import short_text
from fastmr.compiler.library.native import (
    computed,
    invoke,
    is_absent,
    new_text,
    position_in,
    slice_of,
    spilled,
    text,
    whole,
)  # fmt: skip
from fastmr.compiler.table import function, method
from fastmr.compiler.types import BOOL, INT, STR, Value

_LONGEST_INLINE = 24  # bytes of a constant that are compared without a call
_LARGEST = 2**63 - 1


def size_of(string: Value) -> Reg:
    return string.parts[1]


def part_of(b: Builder, string: Value, start: Operand, end: Operand) -> Value:
    """From one offset to another."""
    data, _, is_ascii = string.parts
    return b.text(data + start, b.reg(end) - start, is_ascii)


def joined(b: Builder, strings: Sequence[Value]) -> Value:
    strings = [each for each in strings if not (each.known and each.constant == "")]
    if all(each.known for each in strings):
        return b.constant("".join(each.constant for each in strings))
    if len(strings) == 1:
        return strings[0]
    return short_text.concatenated(
        b,
        strings,
        lambda: new_text(b, "text_join", b.constant(""), spilled(b, *strings), len(strings)),
    )


def holds_at(b: Builder, string: Value, offset: Operand, part: Value, fits: Reg) -> Reg:
    """Whether `part` stands at an offset. `fits` says that it would lie inside the string."""

    def compare() -> Value:
        start = string.parts[0] + offset
        if not part.known or len(content := part.constant.encode()) > _LONGEST_INLINE:
            return b.boolean(invoke(b, "text_equal", b.text(start, size_of(part)), part).ne(0))
        same = b.reg(True)
        for at in range(0, len(content), 8):
            piece = content[at : at + 8]
            word = start.read("i64", at) & (256 ** len(piece) - 1 if len(piece) < 8 else -1)
            same &= word.eq(int.from_bytes(piece.ljust(8, b"\0"), "little", signed=True))
        return b.boolean(same)

    return b.choose(fits, compare, lambda: b.constant(False)).reg


@method(str, "__eq__")
def _equal(b: Builder, left: Value, right: Value) -> Any:
    if right.type is not STR:
        return NotImplemented
    left, right = (right, left) if left.known else (left, right)
    return b.boolean(holds_at(b, left, 0, right, size_of(left).eq(size_of(right))))


def _register_order(relation: str) -> None:
    @method(str, f"__{relation}__")
    def compare(b: Builder, left: Value, right: Value) -> Any:
        if right.type is not STR:
            return NotImplemented
        return b.boolean(getattr(operator, relation)(invoke(b, "text_compare", left, right), 0))


for _relation in ("lt", "le", "gt", "ge"):
    _register_order(_relation)


@method(str, "__bool__")
def _is_filled(b: Builder, string: Value) -> Value:
    return b.boolean(size_of(string).ne(0))


@method(str, "__len__")
def length(b: Builder, string: Value) -> Value:
    if string.known:
        return b.constant(len(string.constant))
    return b.choose(
        string.parts[2],
        lambda: b.integer(size_of(string)),
        lambda: short_text.count_characters(b, string),
    )


@method(str, "__contains__")
def _contains(b: Builder, string: Value, part: Value) -> Value:
    return b.boolean(short_text.search(b, string, text(part)) >= 0)


@method(str, "__add__")
def _add(b: Builder, left: Value, right: Value) -> Any:
    if right.type is not STR:
        return NotImplemented
    if left.known:
        return joined(b, [left, right])
    return short_text.concatenated(b, [left, right], lambda: new_text(b, "text_add", left, right))


@method(str, "__mul__", "__rmul__")
def _repeat(b: Builder, string: Value, times: Value) -> Any:
    if times.type not in (INT, BOOL):
        return NotImplemented
    return new_text(b, "text_repeat", string, whole(b, times))


@method(str, "__getitem__")
def _character(b: Builder, string: Value, index: Value) -> Value:
    at = whole(b, index)
    return b.choose(
        string.parts[2],
        lambda: b.text(string.parts[0] + position_in(b, size_of(string), index), 1, True),
        lambda: computed(b, STR, "text_item", string, at, error=IndexError),
    )


@method(str, "__getslice__")
def sliced(
    b: Builder, string: Value, start: Value | None, stop: Value | None, step: Value | None = None
) -> Value:
    if not is_absent(step):
        first, count, stride = slice_of(b, length(b, string).reg, start, stop, step)
        return new_text(b, "text_stride", string, first, count, stride)
    low = whole(b, None if is_absent(start) else start)
    high = whole(b, None if is_absent(stop) else stop, _LARGEST)

    def of_ascii() -> Value:
        first, count, _ = slice_of(b, size_of(string), start, stop)
        return b.text(string.parts[0] + first, count, True)

    return b.choose(
        string.parts[2], of_ascii, lambda: computed(b, STR, "text_slice", string, low, high)
    )


class _Characters(ops.Iterator):
    def __init__(self, b: Builder, string: Value) -> None:
        self._rest = spilled(b, string)

    def next(self, b: Builder, done: Label) -> Value:
        start, left, _ = b.load(STR, self._rest).parts
        b.jump_if(left.eq(0), done)
        first = start.read("i8").to("i64")
        size = sum(((first >= lead).to("i64") for lead in (0xC0, 0xE0, 0xF0)), b.reg(1))
        b.store(self._rest, b.text(start + size, left - size))
        return b.text(start, size, first < 0x80)


@method(str, "__iter__")
def _iterate(b: Builder, string: Value) -> Value:
    return Value(_Characters(b, string))


@method(str, "__reversed__")
def _iterate_back(b: Builder, string: Value) -> Value:
    return _iterate(b, sliced(b, string, None, None, b.constant(-1)))


@function(ord)
def _ord(b: Builder, character: Value, /) -> Value:
    if text(character).known and len(character.constant) == 1:
        return b.constant(ord(character.constant))
    return b.integer(b.check(invoke(b, "text_ord", character)))


@function(chr)
def _chr(b: Builder, point: Value, /) -> Value:
    return new_text(b, "text_chr", whole(b, point))
