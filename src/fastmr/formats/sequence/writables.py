"""How the keys, or the values, of a SequenceFile are stored.

What Hadoop has a Writable for is stored as that. Anything else, such as a tuple or a date, is Text
that holds JSON, and the file's metadata then has the columns' names and types under `fastmr.types`.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from fastmr import _binary, _core
from fastmr._core import Column, Fields, Kind
from fastmr.errors import InputError, clipped
from fastmr.formats.sequence import json_values
from fastmr.formats.sequence.header import MARKER_SIZE, Header
from fastmr.records.shape import Field, Side, side_of

SIDES = ("key", "value")

_PACKAGE = "org.apache.hadoop.io."
_VARIES = -1
# Each class's kind, and the size of a number. The first class of a kind is the one written.
_WRITABLES = {
    "Text": (Kind.TEXT, _VARIES),
    "BytesWritable": (Kind.BINARY, _VARIES),
    "IntWritable": (Kind.INT32, 4),
    "LongWritable": (Kind.INT64, 8),
    "FloatWritable": (Kind.FLOAT32, 4),
    "DoubleWritable": (Kind.FLOAT64, 8),
    "BooleanWritable": (Kind.BOOL, 1),
    "NullWritable": (Kind.NOTHING, 0),
    "ByteWritable": (Kind.INT32, 1),
    "ShortWritable": (Kind.INT32, 2),
    "VIntWritable": (Kind.INT32, _VARIES),
    "VLongWritable": (Kind.INT64, _VARIES),
}
_CLASS_OF = {Kind.RAW: "Text"} | {kind: name for name, (kind, _) in reversed(_WRITABLES.items())}
_PYTHON_KINDS = {str: Kind.TEXT, bytes: Kind.RAW, bool: Kind.BOOL, type(None): Kind.NOTHING}

_TYPES = "fastmr.types"
_VERSION = 1


class Stored(NamedTuple):
    """One side of a file's records."""

    writable: str  # The name of its class, without the package.
    side: Side
    is_json: bool = False

    @property
    def form(self) -> tuple[Kind, int]:
        """The Writable's kind, and the size of a number."""
        return _WRITABLES[self.writable]

    def writables(self, serialized: Column) -> Column:
        """The values as Hadoop sees them. Raises ValueError if one is not what the header says."""
        column, _ = _binary.deserialize(serialized, *self.form)
        if column is None:
            raise ValueError(f"a record does not hold one {self.writable}")
        return column

    def read(self, serialized: Column) -> list[Column]:
        """The values as the job that wrote them had them. Raises ValueError likewise."""
        column = self.writables(serialized)
        if not self.is_json:
            return [column.viewed_as(self.side.kinds[0])]
        values, kinds = list(map(json_values.loads, column.to_list())), self.side.kinds
        try:
            items = zip(*values, strict=True) if self.side.as_tuple or len(kinds) > 1 else [values]
            return [_column_of(kind, each) for kind, each in zip(kinds, items, strict=True)]
        except (TypeError, OverflowError) as error:
            raise ValueError(f"a record is not of the stated types: {error}") from None


def serialized(
    name: str, side: Side, columns: Sequence[Column], rows: int
) -> tuple[Stored, Column]:
    """As a Writable if one holds all these rows, and otherwise as JSON."""
    plain = _plain(columns, rows) if len(columns) <= 1 and not side.as_tuple else None
    if plain is None:
        return as_json(side, columns, rows)
    writable = _CLASS_OF[plain.kind]
    stored = Stored(writable, side_of(name, [plain.kind]))
    return stored, _binary.serialize(plain, _WRITABLES[writable][1])


def as_json(side: Side, columns: Sequence[Column], rows: int) -> tuple[Stored, Column]:
    exact = [c.viewed_as(Kind.INT64) if _is_time(c.kind) else c for c in columns]
    values = Fields(exact, side.as_tuple)
    texts = Column.of(Kind.TEXT, (json_values.dumps(values[row]) for row in range(rows)))
    return Stored("Text", side, True), _binary.serialize(texts, _VARIES)


def _plain(columns: Sequence[Column], rows: int) -> Column | None:
    if not columns:
        return Column.counting(rows, 0, 0, Kind.NOTHING)
    column = _core.cast(columns[0], Kind.OBJECT) if columns[0].kind == Kind.NUMBER else columns[0]
    if column.kind == Kind.OBJECT and (alike := _core.unbox_alike(column)) is not None:
        column = alike
    elif column.kind == Kind.OBJECT:
        values = column.to_list()
        kinds = {_PYTHON_KINDS.get(type(value), Kind.OBJECT) for value in values} or {Kind.TEXT}
        column = Column.of(kinds.pop(), values) if len(kinds) == 1 else column
    has_missing = column.validity is not None and 0 in bytes(column.validity)
    return column if column.kind in _CLASS_OF and not has_missing else None


def _is_time(kind: Kind) -> bool:
    return Kind.DATE <= kind <= Kind.INSTANT_NS


def _column_of(kind: Kind, values: Sequence[object]) -> Column:
    if kind in (Kind.OBJECT, Kind.NOTHING):
        return Column.of(kind, values)
    if kind == Kind.NUMBER:
        numbers, _ = _core.unbox_numbers(Column.of(Kind.OBJECT, values))
        if numbers is None:
            raise TypeError("it is not a number")
        return numbers
    blank = "" if kind <= Kind.BINARY else False if kind == Kind.BOOL else 0
    filled = (blank if value is None else value for value in values)
    column = Column.of(Kind.INT64 if _is_time(kind) else kind, filled).viewed_as(kind)
    valid = bytes(value is not None for value in values)
    return column.with_validity(valid) if 0 in valid else column


def header_for(sides: Sequence[Stored], codec_class: str | None, in_blocks: bool) -> Header:
    described = {
        name: {
            "json": is_json,
            "tuple": side.as_tuple,
            "fields": [
                {"name": f.name, "type": f.kind.name, "nullable": f.nullable, "scale": f.scale}
                for f in side.fields
            ],
        }
        for name, (_, side, is_json) in zip(SIDES, sides, strict=True)
        if is_json or side.kinds == (Kind.RAW,)
    }
    metadata = {_TYPES: json.dumps({"version": _VERSION, **described})} if described else {}
    key, value = (_PACKAGE + stored.writable for stored in sides)
    return Header(key, value, codec_class, in_blocks, metadata)


def header_size(sides: Sequence[tuple[Side, Sequence[Column]]]) -> int:
    """Of the file that Hadoop would start with this record, whose twin for any tuple is Text."""
    plain = [
        _plain(columns, 1) if len(columns) <= 1 and not s.as_tuple else None for s, columns in sides
    ]
    key, value = (_PACKAGE + ("Text" if c is None else _CLASS_OF[c.kind]) for c in plain)
    return len(bytes(Header(key, value, None, False, {}))) + MARKER_SIZE


def sides_in(header: Header, file_name: str) -> tuple[Stored, ...]:
    sides = []
    for name, java_class in zip(SIDES, header[:2], strict=True):
        writable = java_class.removeprefix(_PACKAGE)
        if writable not in _WRITABLES or writable == java_class:
            raise InputError(
                f"{file_name}: its {name}s are of the Java class {clipped(java_class, 200)}, "
                "which fastmr cannot read",
                f"have Hadoop write them as one of {', '.join(_WRITABLES)}",
            )
        sides.append(Stored(writable, side_of(name, [_WRITABLES[writable][0]])))
    if _TYPES not in header.metadata:
        return tuple(sides)
    try:
        described = json.loads(header.metadata[_TYPES])
        if described["version"] != _VERSION:
            raise ValueError(f"their version is {described['version']}")
        return tuple(_as_described(s, described.get(n)) for n, s in zip(SIDES, sides, strict=True))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{file_name}: the types in its header cannot be read: {clipped(str(error))}",
            "upgrade fastmr if a later version wrote the file, or else fetch the file again",
        ) from None


def _as_described(stored: Stored, described: Any) -> Stored:
    if described is None:
        return stored
    fields = tuple(
        Field(str(f["name"]), Kind[f["type"]], bool(f["nullable"]), int(f["scale"]))
        for f in described["fields"]
    )
    side, is_json = Side(fields, bool(described["tuple"])), bool(described["json"])
    if stored.writable != "Text" or not (fields if is_json else side.kinds == (Kind.RAW,)):
        raise ValueError("they do not fit its classes")
    return Stored("Text", side, is_json)
