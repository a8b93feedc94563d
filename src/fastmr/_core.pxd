# What the other extensions may use of this one.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastmr._kernels.number cimport Number


cpdef enum Kind:
    # Of variable length.
    TEXT          # Hadoop's Text, a str in Python
    RAW           # Hadoop's Text, a bytes in Python
    BINARY        # BytesWritable
    OBJECT        # any Python value, laid out as boxes.pyx says
    # Held as int64.
    INT32
    INT64
    BOOL
    DATE          # days since 1970
    TIMESTAMP     # microseconds since 1970, on a wall clock
    INSTANT       # the same, in UTC
    TIMESTAMP_NS
    INSTANT_NS
    NOTHING       # NullWritable
    # Held as double.
    FLOAT32
    FLOAT64
    NUMBER        # 16 bytes, laid out as number.pxd says
    INDEX         # uint32: row numbers, partitions and hashes


@cython.final
@cython.no_gc
cdef class Buffer:
    cdef uint8_t* data
    cdef int64_t capacity  # 64 more bytes than this may be read and written
    cdef int64_t allocated
    cdef public int64_t size

    cdef int reserve(self, int64_t capacity) except -1 nogil
    cdef int _grow(self, int64_t capacity) except -1 nogil


@cython.final
@cython.no_gc
cdef class Column:
    cdef readonly Kind kind
    cdef int64_t length
    cdef int width          # of a value in bytes, or 0 if it varies
    cdef uint8_t* data
    cdef int64_t* starts    # value i is data[starts[i]:ends[i]]; when the values are packed,
    cdef int64_t* ends      # ends is starts + 1, which is Arrow's layout
    cdef uint8_t* valid     # a byte a row, 0 where the value is missing; NULL if none is
    cdef int64_t room       # rows that fit without growing; -1 in a view, which cannot grow
    cdef Buffer bytes_held
    cdef Buffer offsets_held
    cdef Buffer valid_held
    cdef object owner       # keeps alive whatever else the pointers point into
    cdef Column codes       # a hint: rows with one code hold one value
    cdef int64_t code_count
    cdef int64_t longest    # a hint: no value is longer, unless it is 0
    cdef bint whole_lines   # a hint: nothing but line ends lies between the values

    cdef int reserve(self, int64_t rows, int64_t size) except -1 nogil
    cdef int _grow(self, int64_t rows, int64_t size) except -1 nogil
    cdef int make_spans(self, int64_t rows) except -1 nogil
    cdef int mark_missing(self, int64_t row) except -1 nogil
    cdef int push_missing(self) except -1 nogil
    cdef int push_bytes(self, const uint8_t* value, int64_t size) except -1 nogil
    cdef int push_integer(self, int64_t value) except -1 nogil
    cdef int push_double(self, double value) except -1 nogil
    cdef int push_number(self, Number value) except -1 nogil
    cdef int extend(self, Column source, int64_t start, int64_t count) except -1 nogil
    cdef int gather(self, Column source, const uint32_t* rows, int64_t count) except -1 nogil
    cdef int64_t value_bytes(self, int64_t start, int64_t count) noexcept nogil
    cdef bint is_missing(self, int64_t row) noexcept nogil


cdef Column new_column(Kind kind, int64_t rows)
cdef Column new_spans(Kind kind, Buffer data, int64_t rows)
cdef bint rescale(Number* number, int tag) noexcept nogil
cdef int compare_numbers(Number a, Number b) noexcept nogil
