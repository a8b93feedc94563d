# Python values into columns of any kind, and back.
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t, uint8_t, uint32_t

from fastmr._kernels.number cimport TAG_DOUBLE, TAG_INTEGER, Number, mantissa_of, tag_of

import functools


cpdef Kind kind_of(object value) except *:
    if _is_numpy_scalar(value):
        value = value.item()
    if isinstance(value, (str, bytes)):
        return TEXT if isinstance(value, str) else RAW
    if isinstance(value, int):
        return BOOL if isinstance(value, bool) else INT64
    if isinstance(value, float):
        return FLOAT64
    if _is_instance(value, "datetime", "datetime"):
        return TIMESTAMP if value.utcoffset() is None else INSTANT
    if _is_instance(value, "datetime", "date"):
        return DATE
    return NOTHING if value is None else NUMBER if is_decimal(value) else OBJECT


cdef object _epoch(Kind kind):
    import datetime
    if kind == DATE:
        return datetime.date(1970, 1, 1)
    return datetime.datetime(1970, 1, 1,
                             tzinfo=datetime.UTC if kind in (INSTANT, INSTANT_NS) else None)


cdef inline int push_usual(Column column, object value) except -1:
    """Append the value if it is a plain ASCII str, int or float that fits, and say whether."""
    cdef int overflow = 0
    cdef int64_t integer
    cdef double real
    if type(value) is str and is_ascii(value):
        if column.kind == OBJECT:
            return _push_box(column, BOX_STR, ascii_bytes(value), ascii_size(value))
        if column.width == 0:
            return 1 + column.push_bytes(ascii_bytes(value), ascii_size(value))
    elif type(value) is int:
        integer = int64_of(value, &overflow)
        if column.kind == OBJECT and not overflow:
            return _push_box(column, BOX_INT, &integer, 8)
        if not overflow and (column.kind == INT64
                             or (column.kind == INT32 and integer == <int>integer)):
            return 1 + column.push_integer(integer)
    elif type(value) is float:
        real = double_of(value)
        if column.kind == OBJECT:
            return _push_box(column, BOX_FLOAT, &real, 8)
        if column.kind == FLOAT64:
            return 1 + column.push_double(real)
    return False


cdef inline int _push_box(Column column, Box tag, const void* payload, int64_t size) except -1:
    column.reserve(1, 0)
    column.ends[column.length] = column.starts[column.length]
    _write_box(column, tag, size, payload, size)
    column.length += 1
    return True


cdef int push_object(Column column, object value) except -1:
    """Append a value, or raise TypeError or OverflowError. Return 1 if Hadoop has no such type."""
    cdef int foreign
    if push_usual(column, value):
        return 0
    if column.kind == OBJECT:
        column.reserve(1, 0)
        column.ends[column.length] = column.starts[column.length]
        foreign = _box(column, value)
        column.length += 1
        return foreign
    return _push_checked(column, value)


cdef int _push_checked(Column column, object value) except -1:
    cdef Kind kind = column.kind
    cdef Kind given = (TEXT if type(value) is str else INT64 if type(value) is int
                       else kind_of(value))
    cdef Number number = 0
    cdef bytes data
    if column.width == 0 and given in (TEXT, RAW):
        data = text_bytes(value) if given == TEXT else bytes(value)
        return column.push_bytes(<const uint8_t*>PyBytes_AS_STRING(data), len(data))
    if kind == INDEX and given == INT64:
        column.reserve(1, 0)
        (<uint32_t*>column.data)[column.length] = value
        column.length += 1
        return 0
    if kind == INT32 and given == INT64:
        if not INT32_MIN <= value <= INT32_MAX:
            raise OverflowError("it needs more than 32 bits")
        return column.push_integer(value)
    if holds_doubles(kind) and given in (INT64, FLOAT64):
        return column.push_double(<float><double>value if kind == FLOAT32 else <double>value)
    if kind == NUMBER and given in (INT64, FLOAT64, NUMBER):
        if not object_to_number(value.item() if _is_numpy_scalar(value) else value, &number):
            raise OverflowError("it has too many digits")
        return column.push_number(number)
    if kind in (TIMESTAMP_NS, INSTANT_NS) and given == kind - (TIMESTAMP_NS - TIMESTAMP):
        return column.push_integer(1000 * _since_epoch(value, kind) + _nanoseconds(value))
    if given != kind:
        raise TypeError(f"it is of type {type(value).__name__}")
    if DATE <= kind <= INSTANT:
        if _nanoseconds(value):
            raise OverflowError("it is finer than a microsecond")
        return column.push_integer(_since_epoch(value, kind))
    return column.push_integer(0 if value is None else int(value))


cdef object _since_epoch(object moment, Kind kind):
    elapsed = (moment.item() if _is_numpy_scalar(moment) else moment) - _epoch(kind)
    if kind == DATE:
        return elapsed.days
    return (elapsed.days * 86400 + elapsed.seconds) * 1000000 + elapsed.microseconds


cdef object _nanoseconds(object moment):
    return getattr(moment, "nanosecond", 0)  # pandas' Timestamp is a datetime that has them.


cdef inline object object_at(Column column, int64_t row):
    cdef const char* text
    cdef int64_t size
    if column.is_missing(row):
        return None
    if column.width == 0:
        text = <const char*>column.data + column.starts[row]
        size = column.ends[row] - column.starts[row]
        if column.kind == TEXT:
            return _str_of(<const uint8_t*>text, size)
        if column.kind == OBJECT:
            return _unbox(<const uint8_t*>text)
        return PyBytes_FromStringAndSize(text, size)
    if column.kind <= INT64:
        return (<int64_t*>column.data)[row]
    return _rarer_object_at(column, row)


cdef object _rarer_object_at(Column column, int64_t row):
    if holds_doubles(column.kind):
        return (<double*>column.data)[row]
    if column.kind == NUMBER:
        return number_to_object((<Number*>column.data)[row])
    if column.kind == INDEX:
        return (<uint32_t*>column.data)[row]
    integer = (<int64_t*>column.data)[row]
    if column.kind == BOOL or column.kind == NOTHING:
        return bool(integer) if column.kind == BOOL else None
    import datetime
    if column.kind == DATE:
        return _epoch(DATE) + datetime.timedelta(days=integer)
    if column.kind >= TIMESTAMP_NS:
        if integer % 1000 and (pandas := _pandas()):  # A datetime has no room for nanoseconds.
            return pandas.Timestamp(integer, tz=_epoch(column.kind).tzinfo)
        integer = _floor_divide(integer, 1000)
    return _epoch(column.kind) + datetime.timedelta(microseconds=integer)


@functools.cache
def _pandas():
    try:
        import pandas
    except ImportError:
        return None
    return pandas


cdef Column objects_or_missing(list values):
    cdef Column column = new_column(OBJECT, len(values))
    for value in values:
        push_object(column, value)
        if value is None:
            column.mark_missing(column.length - 1)
    return column


cdef Column as_objects(Column column):
    if column.kind == NUMBER:
        return with_wide(column, {})
    return column if column.kind == OBJECT else objects_or_missing(column.to_list())


cdef Column with_wide(Column column, dict wide):
    """NUMBERs as an OBJECT column, with the values in `wide` at their rows. It makes no others."""
    cdef Column objects = new_column(OBJECT, column.length)
    cdef int64_t row, integer
    cdef Number number
    for row in range(column.length):
        number = (<Number*>column.data)[row]
        integer = <int64_t>mantissa_of(number)
        if wide and row in wide:
            push_object(objects, wide[row])
        elif column.is_missing(row):
            _push_box(objects, BOX_NONE, NULL, 0)
            objects.mark_missing(row)
        elif is_int64(number):
            _push_box(objects, BOX_INT, &integer, 8)
        elif TAG_INTEGER < tag_of(number) < TAG_DOUBLE:
            _push_box(objects, BOX_DECIMAL, &number, 16)
        else:
            push_object(objects, number_to_object(number))
    return objects
