"""Arrow's arrays as columns, and columns as Arrow's arrays. Importing this imports pyarrow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import pyarrow as pa

from fastmr import _core, _tables
from fastmr._columnar import ArrayCursor, Layout
from fastmr._core import Buffer, Column, Kind
from fastmr.errors import InputError, clipped
from fastmr.records.numbers import DOUBLE_SCALE, narrowed
from fastmr.records.shape import REAL_KINDS, TEXT_KINDS, Field
from fastmr.records.zones import zone_named

Storage: TypeAlias = tuple[Layout, int, int]  # With a value's width in bytes, and its scale.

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
_WIDE_CODES = (Layout.SIGNED, 8, 0)
_STORAGES: dict[pa.DataType, Storage] = {
    given: (layout, given.byte_width, 0)
    for layout, types in {
        Layout.SIGNED: (pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.date32()),
        Layout.UNSIGNED: (pa.uint8(), pa.uint16(), pa.uint32()),
        Layout.REAL: (pa.float32(), pa.float64()),
    }.items()
    for given in types
}
_TEXT_STORAGES = (Layout.OFFSETS, 4, 0), (Layout.OFFSETS, 8, 0), (Layout.VIEWS, 16, 0)
_STORAGES |= zip(_STRINGS + _BINARIES, 2 * _TEXT_STORAGES, strict=True)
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


def array_cursor(
    sources: Iterable[Any], given: pa.DataType, kind: Kind, subject: str
) -> ArrayCursor | None:
    """A cursor over chunked arrays of the `given` type, unless their values must be converted."""
    codes = None
    if pa.types.is_dictionary(given):
        codes, given = _STORAGES.get(given.index_type, _WIDE_CODES), given.value_type
    is_moment = pa.types.is_timestamp(given) and given.unit in ("us", "ns")
    storage = _STORAGES.get(pa.int64() if is_moment else given)
    return storage and ArrayCursor(sources, subject, kind, storage, codes)


def from_arrow(array: pa.Array, kind: Kind) -> Column:
    """`kind` is the one that `field_of` gives."""
    if pa.types.is_run_end_encoded(array.type):
        import pyarrow.compute as pc

        return from_arrow(pc.run_end_decode(array), kind)
    if cursor := array_cursor([pa.chunked_array([array])], array.type, kind, "an array is faulty"):
        return cursor.read_all()
    if pa.types.is_dictionary(array.type):
        return from_arrow(array.dictionary_decode(), kind)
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
        return from_arrow(array.cast(pa.large_binary()), kind)
    return column if valid is None else column.with_validity(valid)


def _valid(array: pa.Array) -> Buffer | None:
    if not array.null_count:
        return None
    return _tables.unpack_bits(array.buffers()[0], array.offset, len(array))


def _values(array: pa.Array) -> memoryview:
    width, start = array.type.byte_width, array.offset
    return memoryview(array.buffers()[1])[start * width : (start + len(array)) * width]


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
    if isinstance(field.arrow, pa.FixedShapeTensorType):  # Its values are flat lists.
        return field.arrow.wrap_array(pa.array(values, field.arrow.storage_type))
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
