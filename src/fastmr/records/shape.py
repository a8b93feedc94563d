"""What the records between two steps look like."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from fastmr import _core
from fastmr._core import Column, Fields, Kind
from fastmr.errors import JobError
from fastmr.tuples import NamedTuple

TEXT_KINDS = (Kind.TEXT, Kind.RAW)
REAL_KINDS = (Kind.FLOAT32, Kind.FLOAT64)
NUMBER_KINDS = (Kind.INT32, Kind.INT64, Kind.NUMBER, *REAL_KINDS)


class Field(NamedTuple):
    name: str
    kind: Kind
    nullable: bool = False  # In a key: missing values form a group of their own.
    scale: int = 0  # In a NUMBER key: the fewest digits to print after the point.
    arrow: Any = None  # The Arrow type that it came in as, and so goes out as.
    blank_is_missing: bool = False  # CSV text: an empty key prints as one, but is null in a table.
    zone: Any = None  # The tzinfo on whose clock its instants are read, if that is not UTC.
    categories: tuple[Any, ...] | None = None  # Its values from the least up, if it ranks them.
    meaning: Any = None  # Of a CSV column. `meaning.in_order(text)` gives a column to sort by.
    cells: tuple[Field, ...] = ()  # If each of its values is a packed row, that row's fields.

    def __reduce__(self) -> tuple[Any, ...]:
        """Wherever Python objects go, their field goes too. So it takes their classes along."""
        if self.kind != Kind.OBJECT:
            return Field, tuple(self)
        from fastmr.value_pickle import Definitions

        return _field_after, (Definitions(), *self)


def _field_after(definitions: object, *parts: Any) -> Field:
    return Field(*parts)


class Side(NamedTuple):
    """The keys, or the values, of records."""

    fields: tuple[Field, ...]
    as_tuple: bool = False  # Python sees a tuple even if there is one field.
    as_text: bool = False  # Hadoop's twin is one Text that holds the fields with tabs between.
    aliases: Mapping[str | int | None, int] | None = None  # What metrics may call its fields.

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(field.kind for field in self.fields)

    def in_python(self, columns: Sequence[Column]) -> Fields:
        return Fields(columns, self.as_tuple, zones=[field.zone for field in self.fields])

    def hashes(self, columns: Sequence[Column]) -> Column:
        return _core.hadoop_hashes(self._twins(columns))

    def sizes(self, columns: Sequence[Column], rows: int) -> Column:
        return _core.hadoop_sizes(columns, rows, self.as_text)

    def total_size(self, columns: Sequence[Column]) -> int:
        return (_core.joined_text_bytes if self.as_text else _core.hadoop_bytes)(columns)

    def _twins(self, columns: Sequence[Column]) -> Sequence[Column]:
        return [_core.as_text(columns)] if self.as_text else columns


def side_of(name: str, kinds: Sequence[Kind], as_tuple: bool = False) -> Side:
    """A side whose fields have no names of their own: `key`, or `key_0`, `key_1` and so on."""
    names = [f"{name}_{i}" for i in range(len(kinds))] if as_tuple else [name]
    return Side(tuple(map(Field, names, kinds)), as_tuple)


class Shape(NamedTuple):
    key: Side
    value: Side
    quoted: bool = False  # Text that holds a tab or a line break is printed in quotes.
    foreign: bool = False  # Some values have no twin in Hadoop, and so no order there.


class Place(NamedTuple):
    """Where a record came from, for an error message."""

    where: str
    line: str | None = None


class Records(NamedTuple):
    """Some records, a column for each field."""

    shape: Shape
    keys: Sequence[Column]
    values: Sequence[Column]
    size: int
    locate: Callable[[int], Place] | None = None

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in (*self.keys, *self.values))

    def hadoop_bytes(self) -> int:
        return self.shape.key.total_size(self.keys) + self.shape.value.total_size(self.values)

    def detached(self) -> Records:
        """The same records, holding no more memory than their own, and picklable."""
        keys, values = ([column.packed() for column in side] for side in (self.keys, self.values))
        return Records(self.shape, keys, values, self.size)

    def pairs(self) -> list[tuple[Any, Any]]:
        keys, values = self.shape.key.in_python(self.keys), self.shape.value.in_python(self.values)
        return [(keys[row], values[row]) for row in range(self.size)]

    def place(self, row: int) -> Place:
        if self.locate:
            return self.locate(row)
        return Place(f"key {self.shape.key.in_python(self.keys)[row]!r:.80}")


def require_one_key_type(shapes: Sequence[Shape]) -> None:
    """For records from several lives of a mapper, each of which has checked only its own."""

    def key_type(shape: Shape) -> str:
        names = ", ".join((Kind.TEXT if k == Kind.RAW else k).name for k in shape.key.kinds)
        return f"({names})" if shape.key.as_tuple else names

    if len(shapes) > 1 and len(found := sorted(set(map(key_type, shapes)))) > 1:
        raise JobError(
            f"the mapper yielded keys of mixed types: {' and '.join(found)}",
            "keys of mixed types have no order: convert them all, say with str()",
        )


def joined_records(batches: Sequence[Records]) -> Records:
    """One or more batches of the same columns, as one."""
    if len(batches) == 1:
        return batches[0]
    keys = list(map(_core.concatenate, zip(*(r.keys for r in batches), strict=True)))
    values = list(map(_core.concatenate, zip(*(r.values for r in batches), strict=True)))
    return Records(batches[-1].shape, keys, values, sum(records.size for records in batches))


def no_records(shape: Shape) -> Records:
    keys, values = ([Column.of(kind, ()) for kind in side.kinds] for side in shape[:2])
    return Records(shape, keys, values, 0)


# A reducer yields records, or calls that make them and that any thread may take.
Reduced: TypeAlias = Records | Callable[[], Records]


def made(reduced: Reduced) -> Records:
    return reduced() if callable(reduced) else reduced
