"""Hadoop's types, for `map_types` and `output_types`."""

from __future__ import annotations

from typing import Any, TypeAlias

from fastmr._core import Kind
from fastmr.errors import JobError
from fastmr.records.shape import Side, side_of
from fastmr.tuples import NamedTuple


class Writable(NamedTuple):
    """One of Hadoop's types. It decides how a field is hashed, sized and printed."""

    name: str
    kind: Kind

    def __repr__(self) -> str:
        return self.name


Text = Writable("Text", Kind.TEXT)
BytesWritable = Writable("BytesWritable", Kind.BINARY)
IntWritable = Writable("IntWritable", Kind.INT32)
LongWritable = Writable("LongWritable", Kind.INT64)
FloatWritable = Writable("FloatWritable", Kind.FLOAT32)
DoubleWritable = Writable("DoubleWritable", Kind.FLOAT64)
NullWritable = Writable("NullWritable", Kind.NOTHING)

Type: TypeAlias = Writable | type
SideTypes: TypeAlias = Type | tuple[Type, ...] | None
PairTypes: TypeAlias = tuple[SideTypes, SideTypes]

_PYTHON_KINDS = {
    "str": Kind.TEXT,
    "bytes": Kind.RAW,
    "int": Kind.INT64,
    "float": Kind.FLOAT64,
    "Decimal": Kind.NUMBER,
    "NoneType": Kind.NOTHING,
}


class Declared(NamedTuple):
    """The sides whose types the user has declared."""

    key: Side | None = None
    value: Side | None = None


def kind_named(declared: object, option: str) -> Kind:
    if isinstance(declared, Writable):
        return declared.kind
    if isinstance(declared, type) and declared.__name__ in _PYTHON_KINDS:
        return _PYTHON_KINDS[declared.__name__]
    raise JobError(
        f"{option} holds {declared!r:.60}, which is not a type that fastmr knows",
        "use str, bytes, int, float or Decimal, or one of Hadoop's, such as fastmr.IntWritable",
    )


def declare(types: Any, option: str) -> Declared:
    """Read a (key type, value type) pair, in which either may be a tuple of types, or None."""
    if types is None:
        return Declared()
    if isinstance(types, Writable) or not isinstance(types, (tuple, list)) or len(types) != 2:
        raise JobError(
            f"{option} must be a key type and a value type, not {types!r:.60}",
            f"write, say, {option}=(fastmr.Text, fastmr.IntWritable)",
        )
    return Declared(_side("key", types[0], option), _side("value", types[1], option))


def _side(name: str, types: Any, option: str) -> Side | None:
    if types is None:
        return None
    as_tuple = isinstance(types, (tuple, list)) and not isinstance(types, Writable) and bool(types)
    return side_of(
        name, [kind_named(t, option) for t in (types if as_tuple else [types])], as_tuple
    )
