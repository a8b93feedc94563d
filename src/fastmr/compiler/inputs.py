"""Reading columns as native values.

An OBJECT column may hold anything, so its code is written for a *sketch* of what some of its values
were, and bails on any other. A sketch is a set of classes, in which a tuple or a list appears as
its class followed by the sketches of its items.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import NoneType
from typing import Any, TypeAlias

from fastmr._compiled import CONTEXT, INPUT
from fastmr._core import Box, Column, Kind
from fastmr.compiler import library
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg, inline
from fastmr.compiler.tuples import LONGEST
from fastmr.compiler.types import Unsupported, Value
from fastmr.tuples import NamedTuple

Sketch: TypeAlias = frozenset[Any]

_SCALARS = (NoneType, bool, int, float, str)
_SKETCHED_ROWS = 48
_PLAIN_KINDS = {
    Kind.TEXT: str, Kind.INT32: int, Kind.INT64: int, Kind.BOOL: bool, Kind.NOTHING: NoneType,
    Kind.FLOAT32: float, Kind.FLOAT64: float,
}  # fmt: skip
_LINES = [Kind.INT64, Kind.TEXT]
_INTEGER_TAG, _DOUBLE_TAG = 1, 255  # Of a NUMBER.

# Most text is short and ASCII, which one look at 32 bytes shows.
inline("""
define internal i64 @classify_text(ptr %text, i64 %size) alwaysinline {
  %bytes = load <32 x i8>, ptr %text, align 1
  %high = icmp slt <32 x i8> %bytes, zeroinitializer
  %narrow = bitcast <32 x i1> %high to i32
  %mask = zext i32 %narrow to i64
  %stopped = or i64 %mask, 4294967296
  %plain = call i64 @llvm.cttz.i64(i64 %stopped, i1 true)
  %is_plain = icmp ule i64 %size, %plain
  br i1 %is_plain, label %ascii, label %other, !prof !1
ascii:
  ret i64 1
other:
  %found = call i64 @check_text(ptr %text, i64 %size)
  ret i64 %found
}""")
inline("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)")
inline("""
define internal void @copy_padded(ptr %to, ptr %from, i64 %size) alwaysinline {
  %is_short = icmp ule i64 %size, 32
  br i1 %is_short, label %short, label %long, !prof !1
short:
  %bytes = load <32 x i8>, ptr %from, align 1
  store <32 x i8> %bytes, ptr %to, align 1
  ret void
long:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
}""")


class ColumnType(NamedTuple):
    kind: Kind
    sketch: Sketch


def word(b: Builder, name: str) -> Reg:
    """The address of one of the words that a `Machine` shares with its code."""
    return b.context + 8 * CONTEXT.index(name)


def types_of(columns: Iterable[Column], start: int = 0) -> tuple[ColumnType, ...]:
    """Sketched from some rows, from `start` on."""

    def sketch(column: Column) -> Sketch:
        if column.kind in _PLAIN_KINDS:
            missing = [] if column.validity is None else [NoneType]
            return frozenset([_PLAIN_KINDS[column.kind], *missing])
        rows = range(start, len(column), (len(column) - start) // _SKETCHED_ROWS | 1)
        return sketch_of(column[row] for row in rows)

    return tuple(ColumnType(column.kind, sketch(column)) for column in columns)


def sketch_of(values: Iterable[object]) -> Sketch:
    found, tuples, lists = set[Any](), dict[int, list[Any]](), list[list[Any]]()
    for value in values:
        if type(value) is tuple and len(value) <= LONGEST:
            tuples.setdefault(len(value), []).append(value)
        elif type(value) is list:
            lists.append(value)
        else:
            found.add(type(value))
    found.update((tuple, *map(sketch_of, zip(*each, strict=True))) for each in tuples.values())
    if lists:
        found.add((list, sketch_of(item for each in lists for item in each[:_SKETCHED_ROWS])))
    return frozenset(found)


def widened(first: Sketch, second: Sketch) -> Sketch:
    by_kind: dict[Any, Any] = {}
    for each in (*first, *second):
        kind = (each[0], len(each)) if isinstance(each, tuple) else each
        if isinstance(each, tuple) and kind in by_kind:
            each = (each[0], *map(widened, each[1:], by_kind[kind][1:]))
        by_kind[kind] = each
    return frozenset(by_kind.values())


class Inputs:
    """`copies` is a condition: whether text must outlast its batch, and so move to the heap."""

    def __init__(self, b: Builder, types: Sequence[ColumnType]) -> None:
        self._b, self._types = b, types
        self._slots = [{name: b.slot() for name in INPUT} for _ in types]
        self.copies = b.reg(False)
        self.needed: set[int] = set()  # The machine itself bails at a row that lacks one of these.
        b.hints["reads whole lines"] = not types  # A script, which has no columns.
        self.reload()

    def reload(self) -> None:
        """Turn to the machine's present columns."""
        table = word(self._b, "inputs").read("ptr")
        for i, slots in enumerate(self._slots):
            for j, slot in enumerate(slots.values()):
                slot.write(table.read("ptr", 8 * (len(INPUT) * i + j)))

    def need(self, columns: range) -> None:
        """Every record reads these at its own row, so they need no check for each."""
        self.needed |= {i for i in columns if NoneType not in self._types[i].sketch}

    def side(
        self, columns: range, row: Reg, as_tuple: bool = False, copies: Reg | None = None
    ) -> Value:
        """A key or a value, as `Fields` gives it to Python."""
        always = self.copies
        self.copies = always if copies is None else always | copies
        try:
            values = [self.read(column, row) for column in columns]
        finally:
            self.copies = always
        if as_tuple or len(values) > 1:
            return Value.tuple_of(values)
        return values[0] if values else self._b.none

    def read(self, column: int, row: Reg) -> Value:
        b, (kind, sketch) = self._b, self._types[column]
        if kind not in (*_PLAIN_KINDS, Kind.OBJECT, Kind.NUMBER):
            raise _foreign(sketch)
        if NoneType in sketch:
            is_missing = self._is_missing(column, row)
            return b.choose(is_missing, lambda: b.none, lambda: self._present(column, row))
        return self._present(column, row)

    def _is_missing(self, column: int, row: Reg) -> Reg:
        if column in self.needed:
            return self._b.reg(False)
        b, valid = self._b, self._slots[column]["valid"].read("ptr")
        return b.choose(
            b.likely(valid.eq(0)),
            lambda: b.constant(False),
            lambda: b.boolean(valid.read("i8", row).eq(0)),
        ).reg

    def _present(self, column: int, row: Reg) -> Value:
        """It bails if the value is missing after all."""
        b, (kind, sketch), slots = self._b, self._types[column], self._slots[column]
        data, starts, ends = (slots[name].read("ptr") for name in ("data", "starts", "ends"))
        if kind == Kind.TEXT:
            offset = starts.read("i64", 8 * row)
            start, size = data + offset, ends.read("i64", 8 * row) - offset

            def checked() -> Value:
                b.bail_if(self._is_missing(column, row))
                return self._is_ascii(start, size)

            if self.copies.truth is False and [each.kind for each in self._types] == _LINES:
                b.input_lines.add(start.text)
            is_plain = b.likely(slots["is_plain"].read("ptr").ne(0))
            return self._text(start, size, b.choose(is_plain, lambda: b.constant(True), checked))
        b.bail_if(self._is_missing(column, row))
        if kind == Kind.OBJECT:
            cursor = b.slot()
            cursor.write(data + starts.read("i64", 8 * row))
            return self._unbox(cursor, sketch)
        if kind == Kind.NUMBER:
            return self._number(data + 16 * row, sketch)
        if _PLAIN_KINDS[kind] is float:
            return b.real(data.read("double", 8 * row))
        number = data.read("i64", 8 * row)
        if kind == Kind.NOTHING:
            return b.none
        return b.boolean(number.ne(0)) if kind == Kind.BOOL else b.integer(number)

    def _is_ascii(self, start: Reg, size: Reg) -> Value:
        """It bails on invalid UTF-8."""
        return self._b.boolean(self._b.check(self._b.call("classify_text", start, size)).ne(0))

    def _text(self, start: Reg, size: Reg, ascii: Value) -> Value:
        b, is_ascii = self._b, ascii.reg

        def copied() -> Value:
            copy = b.call("heap_allocate", b.heap, size)
            b.bail_if(copy.eq(0))
            b.call("copy_padded", copy, start, size)
            return b.text(copy, size, is_ascii)

        return b.choose(self.copies, copied, lambda: b.text(start, size, is_ascii))

    def _number(self, cell: Reg, sketch: Sketch) -> Value:
        b, after = self._b, self._b.label()
        tag, number = cell.read("i8"), cell.read("i64", 1)
        if not sketch & {int, float}:
            raise _foreign(sketch)
        with b.when(tag.eq(_INTEGER_TAG) & (int in sketch)):
            b.bail_if((cell.read("i64", 8) >> 8).ne(number >> 63))
            b.jump(after, b.integer(number))
        with b.way():
            b.bail_if(~(tag.to("i64").eq(_DOUBLE_TAG) & (float in sketch)))
            b.jump(after, b.real(cell.read("double", 8)))
        return b.place(after)

    def _unbox(self, cursor: Reg, sketch: Sketch) -> Value:
        """Read the value at the address in `cursor`, and move that past it."""
        b, after, box = self._b, self._b.label(), cursor.read("ptr")
        known = sorted(
            (each for each in sketch if each in _SCALARS or type(each) is tuple), key=str
        )
        if sketch and not known:
            raise _foreign(sketch)
        tag = box.read("i8")
        for member in known:
            if member is bool:
                is_it = tag.eq(Box.BOX_FALSE) | tag.eq(Box.BOX_TRUE)
            elif isinstance(member, tuple) and member[0] is tuple:
                is_it = tag.eq(Box.BOX_TUPLE) & box.read("i32", 1).eq(len(member) - 1)
            else:
                python = member[0] if isinstance(member, tuple) else member
                is_it = tag.eq(Box[f"BOX_{python.__name__.removesuffix('Type').upper()}"])
            with b.when(is_it):
                b.jump(after, self._content(cursor, box, member))
        with b.way():
            b.bail()
        return b.place(after)

    def _content(self, cursor: Reg, box: Reg, member: Any) -> Value:
        b = self._b
        cursor.write(
            box + (1 if member in (NoneType, bool) else 9 if member in (int, float) else 5)
        )
        if member in (NoneType, bool):
            return b.boolean(box.read("i8").eq(Box.BOX_TRUE)) if member is bool else b.none
        if member in (int, float):
            return b.integer(box.read("i64", 1)) if member is int else b.real(box.read("double", 1))
        count = box.read("i32", 1).to("i64")
        if member is str:
            cursor.write(box + 5 + count)
            return self._text(box + 5, count, self._is_ascii(box + 5, count))
        if member[0] is tuple:
            return Value.tuple_of(self._unbox(cursor, item) for item in member[1:])
        made = library.new_list(b)
        ops.each(
            b,
            ops.call_builtin(b, range, b.integer(count)),
            lambda _: ops.call_method(b, made, "append", self._unbox(cursor, member[1])),
        )
        return made


def _foreign(sketch: Sketch) -> Unsupported:
    names = sorted(
        each.__name__ for each in sketch if isinstance(each, type) and each is not NoneType
    )
    return Unsupported(
        f"it is given {' or '.join(names) or 'other'} values, which have no native form",
        "give it str, int, float, bool or None, or tuples and lists of those",
    )
