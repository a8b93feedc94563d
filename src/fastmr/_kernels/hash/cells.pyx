# What the kinds of state have in common: where their cells lie, and how a column's values are read.
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr._core cimport Buffer, Column, Kind, box_number, number_as_double
from fastmr._kernels.number cimport Number, make_number, wrap_double

cdef enum:
    STRIP = 2048  # The most rows that are numbered and folded at a time.
    # Beside those of a Number, for a cell that holds one of a key's values.
    TAG_OBJECT = 253  # The value is kept apart, as a Python object.
    TAG_TEXT = 254

cdef struct TextCell:
    uint8_t tag
    uint8_t room_bits
    uint32_t size
    uint8_t* text


# One state's cells, and the cell of each of `count` values that begin at `start` in their column.
cdef struct Cells:
    uint8_t* first
    int64_t step
    int64_t rows
    const uint32_t* ids
    int64_t start
    int64_t count


cdef inline uint8_t* cell_of(const Cells* cells, int64_t i) noexcept nogil:
    return cells.first + cells.ids[i] * cells.step


cdef inline bint is_text(Kind kind) noexcept nogil:
    return kind < Kind.OBJECT


cdef inline bint is_integer(Kind kind) noexcept nogil:
    return Kind.INT32 <= kind <= Kind.NOTHING


cdef inline bint is_double(Kind kind) noexcept nogil:
    return kind == Kind.FLOAT32 or kind == Kind.FLOAT64


cdef inline bint lacks(Column column, int64_t row) noexcept nogil:
    return column.valid != NULL and not column.valid[row]


cdef inline Number number_in(Column column, int64_t row) noexcept nogil:
    """It is empty for an object that fits no cell."""
    if column.kind == Kind.NUMBER:
        return (<Number*>column.data)[row]
    if is_double(column.kind):
        return wrap_double((<double*>column.data)[row])
    if column.kind == Kind.OBJECT:
        return box_number(column.data + column.starts[row])
    return make_number((<int64_t*>column.data)[row], 0)


cdef const double* doubles_of(Column column, int64_t start, int64_t count,
                              double* converted) except NULL nogil:
    """Some of a column's numbers, where they lie or in `converted`."""
    cdef int64_t i
    if is_double(column.kind):
        return <const double*>column.data + start
    if is_integer(column.kind):
        for i in range(count):
            converted[i] = (<int64_t*>column.data)[start + i]
    else:
        for i in range(count):
            converted[i] = 0 if lacks(column, start + i) else number_as_double(column, start + i)
    return converted


cdef inline int _append(Buffer out, const void* data, int64_t size) except -1 nogil:
    if out.size + size > out.capacity:
        out.reserve(out.size + size)
    if size:
        memcpy(out.data + out.size, data, size)
    out.size += size
    return 0


cdef int64_t one_length(tuple columns) except -1:
    lengths = {(<Column?>column).length for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"columns differ in length: {sorted(lengths)}")
    return lengths.pop() if lengths else 0
