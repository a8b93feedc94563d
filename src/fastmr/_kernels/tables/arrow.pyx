# The Arrow layouts that are not a Column's own: bitmaps and decimals.
# pyarrow shows its buffers as signed bytes.
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from fastmr._core cimport NUMBER, Buffer, Column, Kind, rescale
from fastmr._kernels.number cimport MAX_DIGITS, Number, make_number, mantissa_of


def unpack_bits(const signed char[::1] bits not None, int64_t start, int64_t count):
    expect_size(8 * bits.shape[0], start, start + count)
    cdef Buffer flags = Buffer(count)
    cdef uint8_t* out = flags.data
    cdef int64_t i
    with nogil:
        for i in range(start, start + count):
            out[i - start] = bits[i >> 3] >> (i & 7) & 1
    return flags


def pack_bits(const uint8_t[::1] flags not None):
    cdef Buffer bits = Buffer((flags.shape[0] + 7) // 8)
    cdef int64_t i
    with nogil:
        memset(bits.data, 0, bits.size)
        for i in range(flags.shape[0]):
            bits.data[i >> 3] |= (flags[i] != 0) << (i & 7)
    return bits


def rebased_offsets(Column text not None, bint narrow):
    expect(text, Kind.TEXT, Kind.BINARY)
    if text.ends != text.starts + 1:
        raise ValueError("only a packed column has offsets")
    cdef Buffer offsets = Buffer((4 if narrow else 8) * (text.length + 1))
    cdef int64_t any_empty
    with nogil:
        if narrow:
            any_empty = _rebase(text.starts, text.length, <int32_t*>offsets.data)
        else:
            any_empty = _rebase(text.starts, text.length, <int64_t*>offsets.data)
    return offsets, any_empty < 0


ctypedef fused ArrowOffset:
    int32_t
    int64_t


cdef int64_t _rebase(const int64_t* starts, int64_t rows, ArrowOffset* out) noexcept nogil:
    """The result is negative if any value is empty."""
    cdef int64_t row, first = starts[0], any_empty = 0
    out[0] = 0
    for row in range(rows):
        out[row + 1] = starts[row + 1] - first
        any_empty |= starts[row + 1] - starts[row] - 1
    return any_empty


cdef Number power_of_ten(int exponent) noexcept nogil:
    return 10 * power_of_ten(exponent - 1) if exponent else 1


def from_decimal128(const signed char[::1] data not None, int scale, Buffer valid):
    cdef int64_t row, rows = data.shape[0] // 16
    cdef Column numbers = unwritten_column(NUMBER, rows)
    cdef Number* out = <Number*>numbers.data
    cdef Number mantissa = 0, limit = power_of_ten(MAX_DIGITS)
    cdef bint wide = False
    expect_size(rows if valid is None else valid.size, 0, rows)
    cdef const uint8_t* present = <uint8_t*>NULL if valid is None else valid.data
    with nogil:
        for row in range(rows):
            memcpy(&mantissa, &data[16 * row], 16)
            if present and not present[row]:
                mantissa = 0
            wide |= not -limit < mantissa < limit
            out[row] = make_number(mantissa, scale)
    return None if wide else numbers


def to_decimal128(Column numbers not None, int scale):
    expect(numbers, NUMBER, NUMBER)
    cdef Buffer data = Buffer(16 * numbers.length)
    cdef Number number
    cdef int64_t row
    cdef bint fits = True
    with nogil:
        for row in range(numbers.length):
            number = make_number(0, 0)
            if not (numbers.valid and not numbers.valid[row]):
                number = (<Number*>numbers.data)[row]
            if <uint8_t>number != scale + 1:
                fits &= <uint8_t>number <= scale and rescale(&number, scale + 1)
            (<Number*>data.data)[row] = mantissa_of(number)
    return data if fits else None
