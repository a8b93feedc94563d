# For counting distinct values: numbers as two integers that are equal when the numbers are.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, object_at, object_to_number, require_width,
    reused_column)
from fastmr._kernels.bits cimport unlikely
from fastmr._kernels.number cimport (
    TAG_DOUBLE, TAG_EMPTY, TAG_INTEGER, Number, double_bits, make_number, mantissa_of, tag_of,
    unwrap_double)


@cython.final
cdef class NumberIdentities(Operator):
    cdef int64_t position
    cdef Column low, high
    cdef Buffer held
    cdef dict wide

    def __init__(self, int64_t position, dict wide not None):
        self.position, self.wide, self.held = position, wide, Buffer()
        self.low, self.high = reused_column(Kind.INT64), reused_column(Kind.INT64)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        require_width(chunk, self.position + 1)
        self._split(<Column>chunk.columns[self.position])
        self.held.reserve(sizeof(PyObject*) * (chunk.width + 2))
        cdef PyObject** columns = <PyObject**>self.held.data
        memcpy(columns, chunk.columns, sizeof(PyObject*) * chunk.width)
        columns[chunk.width], columns[chunk.width + 1] = <PyObject*>self.low, <PyObject*>self.high
        return self.pass_on(chunk, columns, chunk.width + 2, chunk.rows, NULL)

    cdef int _split(self, Column numbers) except -1 nogil:
        self.low.refill(numbers.length)
        self.high.refill(numbers.length)
        cdef int64_t* low = <int64_t*>self.low.data
        cdef int64_t* high = <int64_t*>self.high.data
        cdef int64_t row
        cdef Number number
        for row in range(numbers.length):
            if unlikely(lacks(numbers, row)):
                low[row] = high[row] = 0
                self.low.mark_missing(row)
                continue
            number = number_in(numbers, row)
            if unlikely(tag_of(number) == TAG_EMPTY):
                with gil:
                    number = self._numbered(object_at(numbers, row))
            if tag_of(number) == TAG_DOUBLE:  # Adding 0 makes one of 0.0 and -0.0.
                low[row], high[row] = double_bits(unwrap_double(number) + 0.0), TAG_DOUBLE
                continue
            if tag_of(number) != TAG_INTEGER:
                number = _without_zeros(number)
            low[row] = <int64_t>mantissa_of(number)
            high[row] = (<int64_t>(number >> 72) ^ low[row] >> 63) * 256 + tag_of(number)
        return 0

    cdef Number _numbered(self, object value) except? 0:
        """One too wide for a cell is known by its place in a dict that the threads share."""
        cdef Number number = 0
        digits = format(value, "f") if not isinstance(value, int) else ""
        if "." in digits:
            value = type(value)(digits.rstrip("0").rstrip("."))
        if object_to_number(value, &number):
            return number
        return make_number(<int64_t>self.wide.setdefault(value, len(self.wide)), TAG_OBJECT - 1)


cdef inline Number _without_zeros(Number number) noexcept nogil:
    cdef Number digits = mantissa_of(number)
    cdef int64_t few = <int64_t>digits
    cdef int scale = tag_of(number) - 1
    if scale == TAG_OBJECT - 1:
        return number
    if few == digits:
        while scale and few % 10 == 0:
            few, scale = few // 10, scale - 1
        return make_number(few, scale)
    while scale and digits % 10 == 0:
        digits, scale = digits // 10, scale - 1
    return make_number(digits, scale)
