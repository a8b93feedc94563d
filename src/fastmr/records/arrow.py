"""Arrow's arrays as columns, and columns as Arrow's arrays. Importing this imports pyarrow."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from fastmr import _core, _tables
from fastmr._core import Buffer, Column, Kind
from fastmr.errors import InputError, clipped
from fastmr.records.numbers import DOUBLE_SCALE, narrowed
from fastmr.records.shape import REAL_KINDS, TEXT_KINDS, Field
from fastmr.records.zones import zone_named

_DECIMAL128_DIGITS, _DECIMAL256_DIGITS = 38, 76

_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())
_KINDS = {
    **dict.fromkeys((*_STRINGS, pa.null()), Kind.TEXT),
    **dict.fromkeys(_BINARIES, Kind.BINARY),
    **dict.fromkeys((pa.int8(), pa.int16(), pa.int32(), pa.int64()), Kind.INT64),
    **dict.fromkeys((pa.uint8(), pa.uint16(), pa.uint32()), Kind.INT64),
    **dict.fromkeys((pa.float16(), pa.float32()), Kind.FLOAT32),
    **dict.fromkeys((pa.date32(), pa.date64()), Kind.DATE),
    pa.uint64(): Kind.NUMBER,
    pa.float64(): Kind.FLOAT64,
    pa.bool_(): Kind.BOOL,
}
# The type whose values are laid out as those of each fixed-width kind.
_HELD_AS = {
    Kind.INT32: pa.int64(),
    Kind.INT64: pa.int64(),
    Kind.BOOL: pa.int64(),
    Kind.DATE: pa.int64(),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.INSTANT: pa.timestamp("us", "UTC"),
    Kind.TIMESTAMP_NS: pa.timestamp("ns"),
    Kind.INSTANT_NS: pa.timestamp("ns", "UTC"),
    Kind.FLOAT32: pa.float64(),
    Kind.FLOAT64: pa.float64(),
}
_SHOWN_AS = {
    Kind.INT32: pa.int32(),
    Kind.BOOL: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.FLOAT32: pa.float32(),
}


def field_of(name: str, given: pa.DataType) -> Field:
    """The field for a column of this type. Lists, structs and the like become Python objects."""
    if pa.types.is_dictionary(given) or pa.types.is_run_end_encoded(given):
        return field_of(name, given.value_type)
    if pa.types.is_decimal(given):
        return Field(name, Kind.NUMBER, True, max(given.scale, 0), given)
    if pa.types.is_timestamp(given):
        kinds = (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIMESTAMP_NS, Kind.INSTANT_NS)
        moment = kinds[2 * (given.unit == "ns") + bool(given.tz)]
        return Field(name, moment, True, arrow=given, zone=zone_named(given.tz, name))
    if pa.types.is_fixed_size_binary(given):
        return Field(name, Kind.BINARY, True, arrow=given)
    kind = Kind.OBJECT if isinstance(given, pa.BaseExtensionType) else _KINDS.get(given)
    return Field(name, Kind.OBJECT if kind is None else kind, True, arrow=given)


def without_views(given: pa.DataType) -> pa.DataType:
    """The type with plain text in place of string views, which much of pyarrow cannot handle."""
    if pa.types.is_dictionary(given):
        return pa.dictionary(given.index_type, without_views(given.value_type), given.ordered)
    if pa.types.is_string_view(given):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(given) else given


class Converter:
    """Turns one column's arrays into Columns, and each dictionary that they share only once."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._dictionary: tuple[Any, Column] | None = None

    def __call__(self, array: pa.Array) -> Column:
        if not pa.types.is_dictionary(array.type) or array.null_count == len(array):
            return from_arrow(array, self._kind)
        dictionary = array.dictionary
        if self._dictionary is None or _place(self._dictionary[0]) != _place(dictionary):
            self._dictionary = dictionary, from_arrow(dictionary, self._kind)
        codes = array.indices
        if codes.null_count:
            codes = codes.fill_null(0)
        if codes.type.bit_width != 32:
            codes = codes.cast(pa.uint32())
        column = self._dictionary[1].take(Column.wrap(Kind.INDEX, _values(codes)))
        if not array.null_count:
            return column
        valid = np.asarray(_valid(array))
        return column.with_validity(valid if column.validity is None else valid & column.validity)


def _place(array: pa.Array) -> tuple[Any, ...]:
    return array.offset, len(array), *(buffer and buffer.address for buffer in array.buffers())


def from_arrow(array: pa.Array, kind: Kind) -> Column:
    """`kind` is the one that `field_of` gives. Numbers of 64 bits are not copied."""
    if pa.types.is_run_end_encoded(array.type):
        import pyarrow.compute as pc

        return from_arrow(pc.run_end_decode(array), kind)
    if array.null_count == len(array):
        blank = "" if kind <= Kind.OBJECT else 0
        filler = Column.of(kind if kind not in _HELD_AS else Kind.INT64, [blank] * len(array))
        return filler.viewed_as(kind).with_validity(bytes(len(array)))
    valid = _valid(array)
    if kind == Kind.OBJECT:
        column = Column.of(kind, array.to_pylist())
    elif kind == Kind.NUMBER:
        column = _from_decimals(array, valid)
    elif kind in _HELD_AS:
        if kind == Kind.DATE:
            array = array.cast(pa.date32(), safe=False).view(pa.int32())
        if array.type != _HELD_AS[kind]:
            array = array.cast(_HELD_AS[kind])
        column = Column.wrap(kind, _values(array))
    else:
        column = _from_text(array, kind, valid)
    return column if valid is None else column.with_validity(valid)


def _valid(array: pa.Array) -> Buffer | None:
    if not array.null_count:
        return None
    return _tables.unpack_bits(array.buffers()[0], array.offset, len(array))


def _values(array: pa.Array, width: int | None = None, more: int = 0) -> memoryview:
    width = width or array.type.byte_width
    start, stop = array.offset, array.offset + len(array) + more
    return memoryview(array.buffers()[1])[start * width : stop * width]


def _from_text(array: pa.Array, kind: Kind, valid: Buffer | None) -> Column:
    if pa.types.is_fixed_size_binary(array.type):
        array = array.cast(pa.large_binary())
    if array.type in (pa.string_view(), pa.binary_view()):
        buffers = [buffer or pa.py_buffer(b"") for buffer in array.buffers()[2:]]
        return _tables.from_views(kind, _values(array, 16), buffers, valid)
    is_large = array.type in (pa.large_string(), pa.large_binary())
    offsets = _values(array, 8, 1).cast("q") if is_large else _values(array, 4, 1).cast("i")
    return Column.from_offsets(kind, array.buffers()[2] or b"", offsets)


def _from_decimals(array: pa.Array, valid: Buffer | None) -> Column:
    scale = max(getattr(array.type, "scale", 0), 0)
    try:
        if not pa.types.is_decimal128(array.type) or array.type.scale != scale:
            array = array.cast(pa.decimal128(_DECIMAL128_DIGITS, scale))
        numbers = _tables.from_decimal128(_values(array), scale, valid)
    except pa.ArrowInvalid:
        numbers = None
    if numbers is not None:
        return numbers
    return Column.of(Kind.OBJECT, (v if scale or v is None else int(v) for v in array.to_pylist()))


def number_key(column: Column, field: Field) -> Column:
    """A table's floats or decimals as a key. In SQL, unlike Hadoop, -0.0 and 0.0 are one."""
    if column.kind == Kind.OBJECT:
        raise InputError(
            f'the key column "{clipped(field.name)}" holds a number of over 35 digits',
            "cast it to text",
        )
    return column if column.kind == Kind.NUMBER else _tables.with_one_zero(column)


def decimal_type(digits: int, scale: int) -> pa.DataType:
    """The type for numbers of so many digits. Past Arrow's widest decimal, it is a double."""
    if digits <= _DECIMAL128_DIGITS:
        return pa.decimal128(_DECIMAL128_DIGITS, scale)
    return (
        pa.decimal256(_DECIMAL256_DIGITS, scale) if digits <= _DECIMAL256_DIGITS else pa.float64()
    )


def to_arrow(column: Column, field: Field) -> pa.Array:
    """The column in the type that it came in as or, failing that, in the plainest that holds it."""
    kind = column.kind
    if kind == Kind.NOTHING:
        return pa.nulls(len(column))
    if kind == Kind.OBJECT:
        array = _objects(column, field)
    elif kind == Kind.NUMBER:
        array = _numbers(column, field)
    elif kind in _HELD_AS:
        array = _array(_HELD_AS[kind], column, column.values)
        if kind == Kind.DATE:
            array = array.cast(pa.int32())
        if kind in _SHOWN_AS:
            array = array.cast(_SHOWN_AS[kind])
    else:
        array = _text(column, field)
    if (
        field.arrow is None
        or field.arrow == array.type
        or (array.type == pa.binary() and kind in TEXT_KINDS)
    ):
        return array
    return pa.nulls(len(column)) if field.arrow == pa.null() else array.cast(field.arrow)


def _array(of: pa.DataType, column: Column, *buffers: Any) -> pa.Array:
    valid = column.validity
    bitmap = None if valid is None else pa.py_buffer(_tables.pack_bits(valid))
    return pa.Array.from_buffers(of, len(column), [bitmap, *map(pa.py_buffer, buffers)])


def _text(column: Column, field: Field) -> pa.Array:
    column = column.packed()
    data = column.values[column.offsets[0] :]
    is_large = len(data) >= 1 << 31
    offsets, has_blanks = _tables.rebased_offsets(column, not is_large)
    if field.blank_is_missing and has_blanks:
        column = column.with_validity(_tables.is_blank(column, False, True))
    is_text = column.kind == Kind.TEXT and _core.holds_utf8(column)
    return _array((_STRINGS if is_text else _BINARIES)[is_large], column, offsets, data)


def _numbers(column: Column, field: Field) -> pa.Array:
    scale = max(_core.largest_scale(column), field.scale)
    plain = narrowed(column, Kind.FLOAT64 if scale == DOUBLE_SCALE else Kind.INT64)
    if plain.kind in REAL_KINDS or (plain.kind == Kind.INT64 and not scale and not field.arrow):
        return _array(_HELD_AS[plain.kind], plain, plain.values)
    data = _tables.to_decimal128(column, scale) if scale <= _DECIMAL128_DIGITS else None
    if data is None:
        return _wide_numbers(column)
    return _array(pa.decimal128(_DECIMAL128_DIGITS, scale), column, data)


def _wide_numbers(column: Column) -> pa.Array:
    from decimal import Decimal

    numbers = [None if value is None else Decimal(value) for value in column.to_list()]
    present = [number for number in numbers if number is not None]
    wanted = pa.float64()
    if all(number.is_finite() for number in present):
        scale = max([0, *(-int(number.as_tuple().exponent) for number in present)])
        wanted = decimal_type(max([0, *(n.adjusted() + 1 for n in present if n)]) + scale, scale)
    if wanted == pa.float64():
        return pa.array([None if n is None else float(n) for n in numbers], wanted)
    return pa.array(numbers, wanted)


def _objects(column: Column, field: Field) -> pa.Array:
    values = column.to_list()
    if field.kind == Kind.OBJECT and field.arrow is not None:
        return pa.array(values, field.arrow)
    kinds = {_core.kind_of(value) for value in values} - {Kind.NOTHING}
    if kinds == {Kind.TEXT}:
        text = Column.of(Kind.TEXT, (value or "" for value in values))
        return _text(text.with_validity(bytes(value is not None for value in values)), field)
    if kinds and kinds <= {Kind.INT64, Kind.FLOAT64, Kind.NUMBER}:
        numbers = _core.unbox_numbers(column)[0]
        assert numbers is not None
        if Kind.FLOAT64 in kinds:
            return to_arrow(_core.cast(numbers, Kind.FLOAT64), field)
        return _numbers(numbers, field) if numbers.kind == Kind.NUMBER else _wide_numbers(numbers)
    try:
        return pa.array(values) if len(kinds) <= 1 else as_printed(column)
    except (pa.ArrowException, OverflowError):
        return as_printed(column)


def as_printed(column: Column) -> pa.Array:
    valid = bytes(value is not None for value in column.to_list())
    return _text(_core.as_text([column]).with_validity(valid), Field("", Kind.TEXT))
