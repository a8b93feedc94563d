# An exact decimal, or a double, in 16 bytes:
#
#     | mantissa: 120 bits, signed              | tag |    tag = 1 + digits after the point
#     | double: 64 bits     | unused            | 255 |
#     | 0                                       |  0  |    a sum or extreme of nothing yet
#
# Two numbers with one tag add and compare as plain 128-bit integers.
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef extern from "convert.h" nogil:
    ctypedef long long Number "fastmr_int128"
    ctypedef unsigned long long uint128 "fastmr_uint128"
    int read_double "fastmr::read_real"(const uint8_t* text, int64_t size, double* out)
    int read_float "fastmr::read_real"(const uint8_t* text, int64_t size, float* out)
    int write_shortest "fastmr::write_shortest"(...)
    int write_two_digits "fastmr::write_two_digits"(...)
    int write_unsigned "fastmr::write_unsigned"(uint64_t value, uint8_t* out)
    bint add_overflows "__builtin_add_overflow"(Number a, Number b, Number* out)
    bint multiply_overflows "__builtin_mul_overflow"(Number a, Number b, Number* out)

cdef enum:
    TAG_EMPTY = 0
    TAG_INTEGER = 1
    TAG_DOUBLE = 255
    MAX_SCALE = 200
    MAX_DIGITS = 35  # Any mantissa of this many digits fits.


cdef inline Number make_number(Number mantissa, int scale) noexcept nogil:
    return <Number>((<uint128>mantissa << 8) | <uint128>(scale + 1))


cdef inline int tag_of(Number number) noexcept nogil:
    return <uint8_t>number


cdef inline Number mantissa_of(Number number) noexcept nogil:
    return number >> 8


cdef inline uint64_t double_bits(double value) noexcept nogil:
    """The IEEE bits, with every NaN made the same one, as Java makes them."""
    cdef uint64_t bits = 0x7FF8000000000000ULL
    if value == value:
        memcpy(&bits, &value, 8)
    return bits


cdef inline double double_from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t ordered_bits(double value) noexcept nogil:
    """Bits that order as -Infinity ... -0.0, 0.0 ... Infinity, NaN."""
    cdef uint64_t bits = double_bits(value)
    return bits ^ (<uint64_t>(<int64_t>bits >> 63) | (<uint64_t>1 << 63))


cdef inline Number wrap_double(double value) noexcept nogil:
    return <Number>((<uint128>double_bits(value) << 64) | <uint128>TAG_DOUBLE)


cdef inline double unwrap_double(Number number) noexcept nogil:
    return double_from_bits(<uint64_t>(<uint128>number >> 64))
