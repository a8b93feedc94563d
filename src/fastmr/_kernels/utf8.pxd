# Checking that bytes are UTF-8, 64 at a time.
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastmr._kernels.bits cimport at_least_mask, equal_mask, low_bits, non_ascii_mask


cdef inline bint all_ascii(const uint8_t* data, int64_t start, int64_t end) noexcept nogil:
    cdef uint8_t high = 0
    cdef int64_t at
    for at in range(start, end):
        high |= data[at]
    return high < 0x80


cdef inline bint valid_utf8(const uint8_t* data, int64_t start, int64_t end) noexcept nogil:
    """Continuation bytes must stand exactly where the first bytes before them call for some."""
    cdef uint64_t inside, high, of_two, of_three, of_four, second_from_a0, second_from_90
    cdef uint64_t owed = 0, faults = 0
    cdef const uint8_t* some
    cdef int64_t at
    for at in range(start, end, 64):
        some, inside = data + at, low_bits(end - at)
        high = non_ascii_mask(some) & inside
        if not high | owed:
            continue
        of_two = at_least_mask(some, 0xC0) & inside  # or more
        of_three = at_least_mask(some, 0xE0) & inside
        of_four = at_least_mask(some, 0xF0) & inside
        faults |= (owed | of_two << 1 | of_three << 2 | of_four << 3) ^ (high & ~of_two)
        owed = of_two >> 63 | of_three >> 62 | of_four >> 61
        # What is left are overlong forms, surrogates, and what lies beyond U+10FFFF.
        if of_two ^ of_three:
            faults |= equal_mask(some, 0xC0, 0xC1) & inside
        second_from_a0 = at_least_mask(some + 1, 0xA0)
        faults |= of_three & (equal_mask(some, 0xE0) & ~second_from_a0
                              | equal_mask(some, 0xED) & second_from_a0)
        if of_four:
            second_from_90 = at_least_mask(some + 1, 0x90)
            faults |= of_four & (equal_mask(some, 0xF0) & ~second_from_90
                                 | equal_mask(some, 0xF4) & second_from_90
                                 | at_least_mask(some, 0xF5))
    return not faults | owed
