# What the other files here have in common.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastmr._core cimport Column, Kind, new_column

cdef extern from "Python.h" nogil:
    PyObject** items_of "PySequence_Fast_ITEMS"(object)  # Of a list or a tuple.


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


cdef int copy_validity(Column column, Column source) except -1 nogil:
    if source.valid and source.length:
        column.mark_missing(0)
        memcpy(column.valid, source.valid, source.length)
    return 0
