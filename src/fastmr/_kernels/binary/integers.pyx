# Java's big-endian integers, and Hadoop's variable-length ones.
#
# A variable-length integer from -112 to 127 is its own byte. Any other starts with a byte that
# gives its sign and its length, and a negative one is then stored as its complement.
from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t

from fastmr._core cimport Buffer
from fastmr._kernels.bits cimport load_word, swap_bytes

cdef enum:
    LONGEST_VINT = 9


class Malformed(Exception):
    pass


cdef inline int64_t read_signed(const uint8_t* data, int size) noexcept nogil:
    """Of 1 to 8 bytes."""
    return <int64_t>swap_bytes(load_word(data)) >> (64 - 8 * size)


cdef inline uint8_t* write_signed(uint8_t* out, int64_t value, int size) noexcept nogil:
    cdef int i
    for i in range(size):
        out[i] = <uint8_t>(value >> 8 * (size - 1 - i))
    return out + size


cdef inline int read_vint(const uint8_t* data, int64_t room, int64_t* value) noexcept nogil:
    """Return its size, which is over `room` if it is cut short. Buffers are padded for that."""
    cdef int i, first = <int8_t>data[0]
    if first >= -112:
        value[0] = first
        return 1
    cdef bint negative = first < -120
    cdef int size = 1 + (-120 if negative else -112) - first
    cdef uint64_t bits = 0
    for i in range(1, min(size, room)):
        bits = bits << 8 | data[i]
    value[0] = <int64_t>(~bits if negative else bits)
    return size


cdef inline uint8_t* write_vint(uint8_t* out, int64_t value) noexcept nogil:
    if -112 <= value <= 127:
        return write_signed(out, value, 1)
    cdef int64_t bits = ~value if value < 0 else value
    cdef int size = 1
    while size < 8 and bits >> 8 * size:
        size += 1
    out[0] = <uint8_t>((-120 if value < 0 else -112) - size)
    return write_signed(out + 1, bits, size)


def vint_at(Buffer data not None, int64_t at):
    cdef int64_t value = 0
    if not 0 <= at < data.size:
        raise EOFError
    cdef int size = read_vint(data.data + at, data.size - at, &value)
    if size > data.size - at:
        raise EOFError
    return value, at + size


def vint(int64_t value):
    cdef uint8_t[LONGEST_VINT] out
    return out[:write_vint(out, value) - &out[0]]
