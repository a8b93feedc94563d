# Reading a short text byte by byte. A fault is noted, and looked at once at the end.
from libc.stdint cimport uint8_t

cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end
    bint failed


cdef inline bint at_digit(Cursor* text) noexcept nogil:
    return text.at < text.end and <uint8_t>(text.at[0] - c"0") < 10


cdef inline bint skip(Cursor* text, uint8_t byte) noexcept nogil:
    if text.at == text.end or text.at[0] != byte:
        return False
    text.at += 1
    return True


cdef inline int digits(Cursor* text, int fewest, int most) noexcept nogil:
    cdef int count = 0, value = 0
    while count < most and at_digit(text):
        value = 10 * value + text.at[0] - c"0"
        text.at += 1
        count += 1
    text.failed |= count < fewest
    return value


cdef inline void skip_digits(Cursor* text, int fewest) noexcept nogil:
    digits(text, fewest, fewest)
    while at_digit(text):
        text.at += 1
