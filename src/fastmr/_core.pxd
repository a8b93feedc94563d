# What the other extensions may use of this one.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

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
    cdef int64_t code_count  # the codes are below this; if it is 0, there are none
    cdef uint64_t code_book  # unless 0, codes mean the same in every column that has this number
    cdef int64_t longest    # a hint: no value is longer, unless it is 0
    cdef bint whole_lines   # a hint: nothing but line ends lies between the values
    cdef bint is_reused     # an operator fills it again for each chunk, so it must not be kept

    cdef void clear(self) noexcept nogil
    cdef int refill(self, int64_t rows) except -1 nogil
    cdef int point_into(self, Column source, int64_t rows) except -1 nogil
    cdef int select(self, Column source, const uint32_t* rows, int64_t count) except -1 nogil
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


cdef struct KeyField:
    Kind kind
    uint8_t flip     # 0xFF if descending
    bint nullable
    bint marked      # starts with the byte that says whether it is missing
    bint is_integer
    bint bare        # text with no escapes and no end
    int scale        # the fewest digits after the point that a decoded number has


@cython.final
@cython.no_gc
cdef class KeyCodec:
    cdef Buffer held
    cdef KeyField* fields
    cdef int64_t count
    cdef tuple description

    cdef bint _is_plain_text(self) noexcept nogil
    cdef int is_key_already(self, PyObject** columns) except -1 nogil
    cdef int encode_into(self, PyObject** sources, int64_t rows, Column keys) except -1 nogil
    cdef int encode_rows(self, PyObject** sources, const uint32_t* rows, int64_t start,
                         int64_t count, Column keys) except -1 nogil
    cdef int64_t skip(self, int64_t fields, const uint8_t* data, int64_t at,
                      int64_t end) noexcept nogil


# Some rows on their way through the operators. It lies on its maker's stack, and borrows all that
# it points to, so nothing in it may be kept once `push` has returned.
cdef struct Chunk:
    PyObject** columns       # read one as <Column>chunk.columns[i]
    int64_t width, rows
    const Chunk* parent      # what it was made from; NULL if it comes straight from a feed
    const uint32_t* origins  # for each row, its row in the parent; NULL if that is the same row
    PyObject* feed           # only where there is no parent


# Gives the chunks of a piece of the input.
cdef class Feed:
    cdef int begin(self, int64_t start, int64_t length) except -1 nogil
    cdef int next_chunk(self, Chunk* chunk) except -1 nogil
    cdef tuple lend(self)


# One step of a worker's loop. loop/operator.pyx has the contract.
cdef class Operator:
    cdef public Operator following

    cdef int begin_piece(self, int64_t position) except -1 nogil
    cdef int push(self, const Chunk* chunk) except -1 nogil
    cdef int pass_on(self, const Chunk* parent, PyObject** columns, int64_t width, int64_t rows,
                     const uint32_t* origins) except -1 nogil


cdef object locator_of(const Chunk* chunk)
cdef list columns_of(const Chunk* chunk)
cdef int require_width(const Chunk* chunk, int64_t least) except -1 nogil
cdef Column reused_column(Kind kind)
cdef Column reused_spans(Kind kind)
cdef object object_at(Column column, int64_t row)
cdef int push_object(Column column, object value) except -1
cdef Column new_column(Kind kind, int64_t rows)
cdef Column new_spans(Kind kind, Buffer data, int64_t rows)
cdef bint rescale(Number* number, int tag) noexcept nogil
cdef int compare_numbers(Number a, Number b) noexcept nogil
cdef bint add_numbers(Number* total, Number value) noexcept nogil
cdef double number_as_double(Column column, int64_t row) except? -1 nogil
cdef Number box_number(const uint8_t* box) noexcept nogil
cdef object number_to_object(Number number)
cdef bint object_to_number(object value, Number* out) except -1
cdef object add_exactly(object a, object b)
cdef Column with_wide(Column column, dict wide)
