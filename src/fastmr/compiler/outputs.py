"""Appending native values to columns, exactly as a `Collector` appends Python's."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr._compiled import OUTPUT
from fastmr._core import Box, Kind
from fastmr.compiler import library
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.inputs import word
from fastmr.compiler.ir import Reg
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Container,
    Tuple,
    Type,
    Unsupported,
    Value,
)  # fmt: skip
from fastmr.tuples import NamedTuple

KINDS: dict[Type, Kind] = {
    STR: Kind.TEXT, INT: Kind.INT64, FLOAT: Kind.FLOAT64, BOOL: Kind.BOOL, NONE: Kind.NOTHING,
}  # fmt: skip
_TEXT_KINDS = (Kind.TEXT, Kind.RAW, Kind.BINARY)
_LARGEST_BOX = 1 << 31


class SideType(NamedTuple):
    """The columns of the keys or of the values. If they are `exact`, no int becomes a float."""

    kinds: tuple[Kind, ...]
    as_tuple: bool = False
    exact: bool = False

    @classmethod
    def of(cls, type: Type) -> SideType | None:
        """What a `Collector` would most likely infer from the first value of this type."""

        def likeliest(given: Type) -> Type:
            members = [STR if member is library.JSON else member for member in given.members]
            return min(members, key=lambda m: (m is NONE, m is not STR), default=given)

        whole = likeliest(type)
        fields = list(map(likeliest, whole.inner)) if isinstance(whole, Tuple) else [whole]
        if not fields or not all(field in KINDS for field in fields):
            return None
        return cls(tuple(KINDS[field] for field in fields), isinstance(whole, Tuple), True)


class Outputs:
    def __init__(self, b: Builder) -> None:
        self._b = b
        self.count, self._room = b.slot(), b.slot()
        self.has_lists = False
        self._kinds: list[Kind] = []
        # For each column, copies of the machine's words, which LLVM can keep in registers.
        self._columns: list[dict[str, Reg]] = []
        self._reload()

    def _reload(self) -> None:
        b = self._b
        self.count.write(word(b, "count").read())
        self._room.write(word(b, "room").read())
        for i, slots in enumerate(self._columns):
            for name in ("data", "offsets"):
                slots[name].write(self._word(i, name).read("ptr"))
            if "end" in slots:
                slots["capacity"].write(self._word(i, "capacity").read())
                slots["end"].write(slots["offsets"].read("ptr").read("i64", 8 * self.count.read()))

    def append(self, sides: Sequence[tuple[SideType, Value]]) -> None:
        """Add a row. Nothing is written until all of it is known to fit."""
        b, kinds, fields = self._b, list[Kind](), list[Value]()
        for side, value in sides:
            kinds += side.kinds
            fields += b.split(value, self._checker(side)).items if side.as_tuple else [value]
            for i in range(len(kinds) - len(side.kinds), len(kinds)):
                if kinds[i] != Kind.OBJECT:
                    fields[i] = b.split(fields[i], self._converter(kinds[i], side.exact))
        sizes = {
            i: self._box_size(field).reg if kinds[i] == Kind.OBJECT else field.parts[1]
            for i, field in enumerate(fields)
            if kinds[i] <= Kind.OBJECT
        }
        if self._kinds != kinds:  # They differ only in a walk that is not the last.
            self._kinds = kinds
            names = [
                ["data", "offsets", *["capacity", "end"] * (i in sizes)] for i in range(len(kinds))
            ]
            self._columns = [{name: b.slot() for name in each} for each in names]
            with b.at_start():
                self._reload()
        self._make_room(sizes)
        count = self.count.read()
        for i, (field, slots) in enumerate(zip(fields, self._columns, strict=True)):
            data = slots["data"].read("ptr")
            if i not in sizes:
                data.write(field.reg, (4 if kinds[i] == Kind.INDEX else 8) * count)
                continue
            start = slots["end"].read()
            if kinds[i] == Kind.OBJECT:
                cursor = b.slot()
                cursor.write(data + start)
                self._box(cursor, field)
            else:
                b.call("copy_padded", data + start, *field.parts[:2])
            slots["end"].write(end := start + sizes[i])
            slots["offsets"].read("ptr").write(end, 8 * count + 8)
        self.count.write(count + 1)

    def _word(self, column: int, name: str) -> Reg:
        return word(self._b, "outputs").read("ptr") + 8 * (
            len(OUTPUT) * column + OUTPUT.index(name)
        )

    def _make_room(self, sizes: dict[int, Reg]) -> None:
        b, count = self._b, self.count.read()
        is_full = count >= self._room.read()
        for i, size in sizes.items():
            is_full |= self._columns[i]["end"].read() + size > self._columns[i]["capacity"].read()
        with b.when(b.unlikely(is_full)):
            for i, size in sizes.items():
                b.bail_if(size > _LARGEST_BOX)
                self._word(i, "need").write(size)
            word(b, "count").write(count)
            b.check(b.call("make_room", b.context))
            self._reload()

    def _checker(self, side: SideType) -> Callable[[Value], Value]:
        def checked(value: Value) -> Value:
            if not isinstance(value.type, Tuple) or len(value.items) != len(side.kinds):
                raise Unsupported(f"it yields a {value.type} for a tuple of {len(side.kinds)}")
            return value

        return checked

    def _converter(self, kind: Kind, exact: bool) -> Callable[[Value], Value]:
        b = self._b

        def converted(value: Value) -> Value:
            given = value.type
            if (given is STR and kind in _TEXT_KINDS) or KINDS.get(given) == kind != Kind.NOTHING:
                return b.integer(value.reg.to("i64")) if given is BOOL else value
            if given is NONE and kind == Kind.NOTHING:
                return b.constant(0)
            if given is INT and kind in (Kind.INT32, Kind.INDEX):
                b.bail_if(~(value.reg + (1 << 31)).below(1 << 32))
                return value if kind == Kind.INT32 else b.integer(value.reg.to("i32"))
            if given in (INT, FLOAT) and kind in (Kind.FLOAT32, Kind.FLOAT64) and not exact:
                real = value.reg.to("double")
                if kind == Kind.FLOAT32:
                    single = b.op("float", f"fptrunc {real} to float")
                    real = b.op("double", f"fpext {single} to double")
                return b.real(real)
            raise Unsupported(f"it yields a {given} where the job has {kind.name}")

        return converted

    def _box_size(self, value: Value) -> Value:
        b = self._b

        def of(plain: Value) -> Value:
            kind = plain.type
            if kind in (NONE, BOOL, INT, FLOAT):
                return b.constant(9 if kind in (INT, FLOAT) else 1)
            if kind is STR:
                return b.integer(plain.parts[1] + 5)
            is_list = isinstance(kind, Container) and kind.python is list
            if not (is_list or kind.python is tuple):
                raise Unsupported(
                    f"it yields a {kind}, which native code cannot store",
                    "yield text, numbers, or tuples or lists of those",
                )
            total = b.slot()
            total.write(5)
            self._each(plain, lambda item: total.write(self._box_size(item).reg + total.read()))
            return b.integer(total.read())

        return b.split(value, of)

    def _each(self, whole: Value, body: Callable[[Value], object]) -> None:
        if not isinstance(whole.type, Tuple):
            ops.each(self._b, whole, lambda item: body(library.unless_nested(self._b, item)))
            return
        for item in whole.items:
            body(item)

    def _box(self, cursor: Reg, value: Value) -> None:
        """Write it at the address in `cursor`, and move that past it."""
        b = self._b

        def of(plain: Value) -> Value:
            kind, box = plain.type, cursor.read("ptr")
            if kind in (NONE, BOOL):
                tag = b.reg(Box.BOX_NONE) if kind is NONE else plain.reg.to("i64") + Box.BOX_FALSE
                box.write(tag.to("i8"))
                cursor.write(box + 1)
                return b.none
            if kind.python not in (int, float, str, tuple, list):
                b.bail()
            box.write(b.reg(Box[f"BOX_{kind.python.__name__.upper()}"], "i8"))
            if kind in (INT, FLOAT):
                box.write(plain.reg, 1)
                cursor.write(box + 9)
            elif kind is STR:
                box.write(plain.parts[1].to("i32"), 1)
                b.call("copy_padded", box + 5, *plain.parts[:2])
                cursor.write(box + 5 + plain.parts[1])
            else:
                box.write(ops.call_method(b, plain, "__len__").reg.to("i32"), 1)
                cursor.write(box + 5)
                self._each(plain, lambda item: self._box(cursor, item))
            if kind.python is list:
                self.has_lists = True
                word(b, "is_foreign").write(1)
            return b.none

        b.split(value, of)
