# A join's key columns as one byte string, which is the same for equal values of any kinds.
#
# 7, 7.0 and 7.00 are one key, and so are a date and its midnight. The strings have no useful order.
# A row in which any of the columns is missing gets the empty string, which matches nothing.
cimport cython
from cpython.object cimport PyObject
from libc.math cimport fabs, floor
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, number_as_double, object_at, object_to_number,
    require_width, reused_column)
from fastmr._kernels.bits cimport leading_zeros, likely, store_word, unlikely
from fastmr._kernels.number cimport (
    TAG_DOUBLE, TAG_INTEGER, Number, make_number, mantissa_of, tag_of, wrap_double)

cdef enum:
    WHOLE_CELL = 16  # What a number's first byte is otherwise: the size of a 64-bit integer.
    WIDE_NUMBER = 17
    MOST_FOR_A_NUMBER = 48
    SMALL_KEYS = 1 << 16  # Whole numbers below this, as most ids are, serve as their own codes.

cdef uint64_t SMALL_KEY_BOOK = 1ULL << 62  # Far above the code books of Parquet's dictionaries.
cdef int64_t MICROSECONDS_A_DAY = 86_400_000_000
cdef double LEAST_OUTSIDE_INT64 = 9223372036854775808.0


cdef inline uint8_t* _put_integer(uint8_t* out, int64_t value) noexcept nogil:
    cdef uint64_t folded = <uint64_t>value << 1 ^ <uint64_t>(value >> 63)
    out[0] = (71 - leading_zeros(folded | 1)) >> 3
    store_word(out + 1, folded)
    return out + 1 + out[0]


cdef inline Number _without_zeros(Number number) noexcept nogil:
    while TAG_INTEGER < tag_of(number) < TAG_DOUBLE and mantissa_of(number) % 10 == 0:
        number = make_number(mantissa_of(number) // 10, tag_of(number) - 2)
    return number


cdef inline bint _is_int64(Number number) noexcept nogil:
    return tag_of(number) == TAG_INTEGER and mantissa_of(number) == <int64_t>mantissa_of(number)


cdef inline uint8_t* _put_number(uint8_t* out, Number number) noexcept nogil:
    if likely(_is_int64(number)):
        return _put_integer(out, <int64_t>mantissa_of(number))
    out[0] = WHOLE_CELL
    memcpy(out + 1, &number, 16)
    return out + 17


cdef uint8_t* _put_real(uint8_t* out, double value, int bits) noexcept nogil:
    if bits == 32 and value != floor(value):
        value = <float>value
    if value == floor(value) and fabs(value) < LEAST_OUTSIDE_INT64:
        return _put_integer(out, <int64_t>value)
    return _put_number(out, wrap_double(value))


cdef uint8_t* _put_object(uint8_t* out, object value, int bits) except NULL:
    """A number from a column in which some are too wide for a cell."""
    from decimal import MAX_PREC, Context, Decimal
    from hashlib import sha256

    cdef Number number
    value = Decimal(value).normalize(Context(MAX_PREC))
    if object_to_number(value, &number) and not (bits and not _is_int64(_without_zeros(number))):
        return _put_number(out, _without_zeros(number))
    if bits:
        return _put_real(out, float(value), bits)
    digest = sha256(str(value).encode()).digest()  # Which has one size, however many the digits.
    out[0] = WIDE_NUMBER
    memcpy(out + 1, <const char*>digest, 32)
    return out + 33


cdef inline uint8_t* _put_field(uint8_t* out, Column column, int64_t row,
                                int bits) except NULL nogil:
    cdef Kind kind = column.kind
    cdef Number number
    cdef int64_t integer
    if kind == Kind.NUMBER:
        number = _without_zeros((<Number*>column.data)[row])
        if unlikely(bits) and not _is_int64(number):
            return _put_real(out, number_as_double(column, row), bits)
        return _put_number(out, number)
    if kind < Kind.OBJECT:
        return put_cell(out, column.data + column.starts[row],
                        column.ends[row] - column.starts[row], LONG_CELL)
    if kind == Kind.OBJECT:
        with gil:
            return _put_object(out, object_at(column, row), bits)
    if kind >= Kind.FLOAT32:
        return _put_real(out, (<double*>column.data)[row], bits)
    integer = (<int64_t*>column.data)[row]
    if kind == Kind.DATE:
        return _put_number(out, make_number(<Number>integer * MICROSECONDS_A_DAY, 0))
    if kind == Kind.TIMESTAMP_NS or kind == Kind.INSTANT_NS:
        return _put_number(out, _without_zeros(make_number(integer, 3)))
    return _put_integer(out, integer)


@cython.final
cdef class JoinKeys(Operator):
    cdef Column bits, keys
    cdef Buffer held

    def __init__(self, float_bits):
        self.bits, self.keys = Column.of(Kind.INT64, float_bits), reused_column(Kind.RAW)
        self.held = Buffer()

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef int64_t fields = self.bits.length, others = chunk.width - fields
        require_width(chunk, fields)
        if not (fields == 1 and self._encode_small(<Column>chunk.columns[0])):
            self._encode(chunk.columns, chunk.rows)
        self.held.reserve(sizeof(PyObject*) * (1 + others))
        cdef PyObject** columns = <PyObject**>self.held.data
        columns[0] = <PyObject*>self.keys
        memcpy(columns + 1, chunk.columns + fields, sizeof(PyObject*) * others)
        return self.pass_on(chunk, columns, 1 + others, chunk.rows, NULL)

    cdef int _encode_small(self, Column column) except -1 nogil:
        """Return False unless all the keys are small whole numbers."""
        if column.kind != Kind.NUMBER and column.kind != Kind.INT32 and column.kind != Kind.INT64:
            return False
        cdef int64_t row, rows = column.length
        cdef const uint8_t* valid = column.valid
        cdef Number number
        self.keys.clear()
        self.keys.reserve(rows, 9 * rows)
        self.keys.codes.refill(rows)
        cdef uint32_t* codes = <uint32_t*>self.keys.codes.data
        cdef uint8_t* base = self.keys.data
        cdef uint8_t* out = base
        cdef int64_t* ends = self.keys.ends
        cdef const uint8_t* given = column.data
        cdef bint is_cell = column.kind == Kind.NUMBER
        for row in range(rows):
            if unlikely(valid != NULL) and not valid[row]:
                codes[row] = SMALL_KEYS
            else:
                number = ((<Number*>given)[row] if is_cell
                          else make_number((<int64_t*>given)[row], 0))
                if unlikely(tag_of(number) != TAG_INTEGER
                            or not 0 <= mantissa_of(number) < SMALL_KEYS):
                    return False
                codes[row] = <uint32_t>mantissa_of(number)
                out = _put_integer(out, codes[row])
            ends[row] = out - base
        self.keys.length = rows
        self.keys.code_count, self.keys.code_book = SMALL_KEYS + 1, SMALL_KEY_BOOK
        return True

    cdef int _encode(self, PyObject** columns, int64_t rows) except -1 nogil:
        cdef const int64_t* bits = <const int64_t*>self.bits.data
        cdef int64_t i, row, fields = self.bits.length, size = MOST_FOR_A_NUMBER * rows * fields
        for i in range(fields):
            size += (<Column>columns[i]).value_bytes(0, rows)
        self.keys.clear()
        self.keys.reserve(rows, size)
        cdef uint8_t* base = self.keys.data
        cdef uint8_t* out = base
        cdef uint8_t* start
        cdef int64_t* ends = self.keys.ends
        for row in range(rows):
            start = out
            for i in range(fields):
                if (<Column>columns[i]).valid and not (<Column>columns[i]).valid[row]:
                    out = start
                    break
                out = _put_field(out, <Column>columns[i], row, bits[i])
            ends[row] = out - base
        self.keys.length = rows
        return 0
