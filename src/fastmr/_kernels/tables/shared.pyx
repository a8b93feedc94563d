# What the other files here have in common.
from libc.stdint cimport int64_t

from fastmr._core cimport Column, Kind, new_column


cdef Column unwritten_column(Kind kind, int64_t rows):
    cdef Column column = new_column(kind, rows)
    column.length = rows
    return column


cdef int expect(Column column, Kind lowest, Kind highest) except -1:
    if not lowest <= column.kind <= highest:
        raise TypeError(f"cannot work on {column!r}")
    return 0


cdef int expect_size(int64_t size, int64_t start, int64_t stop) except -1:
    if not 0 <= start <= stop <= size:
        raise ValueError(f"bytes {start} to {stop} lie outside a buffer of {size}")
    return 0


cdef Column missing_where(Column column, Column source):
    return column if source.valid == NULL else column.with_validity(source.validity)
