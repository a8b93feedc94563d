# Columns to and from the bytes of Hadoop's Writables.
from libc.stdint cimport INT32_MAX, INT32_MIN, int8_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from fastmr._core cimport Column, Kind, new_column, new_spans
from fastmr._kernels.bits cimport likely


cdef Column spans_of(Column source, Kind kind):
    cdef Column column = new_spans(kind, source.bytes_held, source.length)
    column.data, column.owner = source.data, source
    return column


cdef int expect_bytes(Column column) except -1:
    if column.kind > Kind.BINARY:
        raise TypeError(f"expected a column of bytes, got {column!r}")
    return 0


cdef inline int64_t after_count(const uint8_t* data, int64_t start, int64_t end,
                                Kind kind) noexcept nogil:
    """Where the bytes of a Text or a BytesWritable start, or -1 if its count is not theirs."""
    cdef int64_t count = 0
    if likely(kind != Kind.BINARY):
        if likely(<int8_t>data[start] == end - start - 1 >= 0):
            return start + 1
        start += read_vint(data + start, end - start, &count)
    else:
        count = read_signed(data + start, 4)
        start += 4
    return start if 0 <= count == end - start else -1


cdef int64_t _strip_counts(Column stored, Column out) noexcept nogil:
    """Return the first row whose count of bytes is not its own, or the number of rows."""
    cdef int64_t row
    for row in range(stored.length):
        out.starts[row] = after_count(stored.data, stored.starts[row], stored.ends[row], out.kind)
        out.ends[row] = stored.ends[row]
        if out.starts[row] < 0:
            return row
    return stored.length


cdef int64_t read_numbers(Column stored, int size, Column out) noexcept nogil:
    cdef int64_t row, room, value = 0
    cdef int32_t bits
    cdef float single = 0
    cdef const uint8_t* data
    for row in range(stored.length):
        data, room = stored.data + stored.starts[row], stored.ends[row] - stored.starts[row]
        if size > 0:
            value = read_signed(data, size)
        if room != (size if size >= 0 else read_vint(data, room, &value)):
            return row
        if out.kind == Kind.FLOAT32:
            bits = <int32_t>value
            memcpy(&single, &bits, 4)
            (<double*>out.data)[row] = single
        elif out.kind == Kind.INT32 and not INT32_MIN <= value <= INT32_MAX:
            return row
        else:  # A double's bits are copied as they are.
            (<int64_t*>out.data)[row] = value != 0 if out.kind == Kind.BOOL else value
    return stored.length


def deserialize(Column stored not None, Kind kind, int size):
    cdef Column out
    cdef int64_t done
    expect_bytes(stored)
    if kind <= Kind.BINARY:
        out = spans_of(stored, kind)
        with nogil:
            done = _strip_counts(stored, out)
    elif Kind.INT32 <= kind <= Kind.FLOAT64 and size <= 8:
        out = new_column(kind, stored.length)
        out.length = stored.length
        with nogil:
            done = read_numbers(stored, size, out)
    else:
        raise ValueError(f"no Writable of {size} bytes holds {kind}")
    return (out, -1) if done == stored.length else (None, done)


cdef inline uint8_t* _write_value(uint8_t* out, Column column, int64_t row,
                                  int size) noexcept nogil:
    cdef int64_t count
    cdef float single
    cdef int32_t bits = 0
    if column.width == 0:
        count = column.ends[row] - column.starts[row]
        out = write_signed(out, count, 4) if column.kind == Kind.BINARY else write_vint(out, count)
        memcpy(out, column.data + column.starts[row], count)
        return out + count
    if column.kind == Kind.FLOAT32:
        single = <float>(<double*>column.data)[row]
        memcpy(&bits, &single, 4)
        return write_signed(out, bits, 4)
    return write_signed(out, (<int64_t*>column.data)[row], size)


def serialize(Column column not None, int size):
    if column.kind == Kind.OBJECT or column.kind > Kind.FLOAT64 or size > 8:
        raise ValueError(f"no Writable of {size} bytes holds {column!r}")
    cdef Column out = new_column(Kind.RAW, column.length)
    cdef int64_t row
    out.reserve(column.length, column.value_bytes(0, column.length) + LONGEST_VINT * column.length)
    cdef uint8_t* at = out.data
    with nogil:
        for row in range(column.length):
            at = _write_value(at, column, row, size)
            out.ends[row] = at - out.data
    out.length, out.bytes_held.size = column.length, at - out.data
    return out
