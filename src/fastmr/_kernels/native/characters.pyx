# Code points in valid UTF-8, and what CPython's own Unicode tables say of them.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport count_bits, load_word, low_bits

cdef extern from "Python.h" nogil:  # They read constant tables, and so need no GIL.
    bint Py_UNICODE_ISALNUM(uint32_t)
    bint Py_UNICODE_ISALPHA(uint32_t)
    bint Py_UNICODE_ISDECIMAL(uint32_t)
    bint Py_UNICODE_ISDIGIT(uint32_t)
    bint Py_UNICODE_ISLOWER(uint32_t)
    bint Py_UNICODE_ISNUMERIC(uint32_t)
    bint Py_UNICODE_ISPRINTABLE(uint32_t)
    bint Py_UNICODE_ISSPACE(uint32_t)
    bint Py_UNICODE_ISTITLE(uint32_t)
    bint Py_UNICODE_ISUPPER(uint32_t)
    int Py_UNICODE_TODECIMAL(uint32_t)
    uint32_t Py_UNICODE_TOLOWER(uint32_t)
    uint32_t Py_UNICODE_TOTITLE(uint32_t)
    uint32_t Py_UNICODE_TOUPPER(uint32_t)

cdef extern from *:
    const uint64_t HIGH_BITS "0x8080808080808080ULL"
    const uint64_t EACH_BYTE "0x0101010101010101ULL"


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline bint is_character(int64_t point) noexcept nogil:
    return 0 <= point < 0xD800 or 0xE000 <= point <= 0x10FFFF


cdef inline bint continues(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline uint32_t next_char(const uint8_t* data, int64_t* at) noexcept nogil:
    cdef const uint8_t* b = data + at[0]
    if b[0] < 0x80:
        at[0] += 1
        return b[0]
    if b[0] < 0xE0:
        at[0] += 2
        return (b[0] & 0x1F) << 6 | b[1] & 0x3F
    if b[0] < 0xF0:
        at[0] += 3
        return (b[0] & 0x0F) << 12 | (b[1] & 0x3F) << 6 | b[2] & 0x3F
    at[0] += 4
    return (b[0] & 0x07) << 18 | (b[1] & 0x3F) << 12 | (b[2] & 0x3F) << 6 | b[3] & 0x3F


cdef inline uint32_t char_at(const uint8_t* data, int64_t at) noexcept nogil:
    return next_char(data, &at)


cdef inline int64_t char_before(const uint8_t* data, int64_t at) noexcept nogil:
    """Where the character that ends at `at` starts."""
    at -= 1
    while continues(data[at]):
        at -= 1
    return at


cdef inline void put_char(Writer* writer, uint32_t point) noexcept nogil:
    cdef uint8_t* out = reserve(writer, 4)
    cdef int i, size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    if out == NULL:
        return
    for i in range(size - 1, 0, -1):
        out[i] = 0x80 | point & 0x3F
        point >>= 6
    out[0] = point if size == 1 else point | 0xF00 >> size
    writer.size += size


cdef inline bint is_ascii(const Text* text) noexcept nogil:
    cdef int64_t at = 0
    if text.ascii:
        return True
    while at + 8 < text.size:
        if load_word(text.data + at) & HIGH_BITS:
            return False
        at += 8
    return not load_word(text.data + at) & HIGH_BITS & low_bits(8 * (text.size - at))


cdef inline int64_t count_chars(const uint8_t* data, int64_t size) noexcept nogil:
    cdef int64_t at = 0, count = size
    cdef uint64_t word
    while at < size:
        word = load_word(data + at) & low_bits(8 * (size - at))
        count -= count_bits(word & ~(word << 1) & HIGH_BITS)
        at += 8
    return count


cdef inline int space_size(const uint8_t* data) noexcept nogil:
    """The size of the whitespace character that starts here, or 0."""
    if data[0] <= 32:
        return data[0] >= 28 or 9 <= data[0] <= 13
    if data[0] == 0xC2 or 0xE1 <= data[0] <= 0xE3:
        return 2 + (data[0] != 0xC2) if Py_UNICODE_ISSPACE(char_at(data, 0)) else 0
    return 0


cdef inline bint is_cased(uint32_t point) noexcept nogil:
    if point < 0x80:
        return <uint32_t>((point | 32) - 97) < 26
    return Py_UNICODE_ISLOWER(point) or Py_UNICODE_ISUPPER(point) or Py_UNICODE_ISTITLE(point)
