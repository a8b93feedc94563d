# Numbers of up to 8 bytes, and longer integers, a strip of rows at a time. Each cell is one word or
# three, and the loops have no branches, so that the compiler makes vector code of them.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport load_word

cdef enum:
    STRIP = 64

cdef extern from *:
    const uint64_t ZEROS "0x3030303030303030ULL"  # Eight of the digit.
    const uint64_t ONES "0x0101010101010101ULL"

cdef struct Strip:
    uint64_t words[STRIP]   # as they stand in the text
    uint64_t digits[STRIP]  # a byte each, from 0 to 9, with the last digit in the top byte
    uint64_t signs[STRIP]   # all ones if negative
    uint64_t scales[STRIP]


cdef inline uint64_t _non_digits(uint64_t digits) noexcept nogil:
    """The top bit of each byte that is above 9."""
    return ((digits + 0x76 * ONES) | digits) & 0x80 * ONES


cdef inline uint32_t _joined(uint64_t digits) noexcept nogil:
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFULL
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFULL
    return <uint64_t><uint32_t>digits * 10000 + (digits >> 32)


cdef inline bint _read_integers(Strip* strip, const int64_t* starts,
                                const int64_t* ends) noexcept nogil:
    cdef uint64_t size, faults = 0
    cdef int64_t i
    for i in range(STRIP):
        size = ends[i] - starts[i]
        strip.digits[i] = (strip.words[i] ^ ZEROS) << (-8 * size & 63)
        faults |= _non_digits(strip.digits[i]) | (size - 1) >> 3
    return faults == 0


cdef inline bint _read_decimals(Strip* strip, const int64_t* starts, const int64_t* ends,
                                uint8_t point, bint may_have_point) noexcept nogil:
    cdef uint64_t size, minus, digits, others, has_point, at_point, below, above, faults = 0
    cdef uint64_t points = (point ^ 0x30) * ONES, refused = -<uint64_t>(not may_have_point)
    cdef int64_t i
    for i in range(STRIP):
        size = ends[i] - starts[i]
        minus = ((strip.words[i] & 0xFF ^ c"-") - 1) >> 63
        digits = (strip.words[i] + 3 * minus ^ ZEROS) << (-8 * size & 63)  # The minus becomes a 0.
        others = _non_digits(digits)
        has_point = (others | -others) >> 63
        at_point, below = (others << 1) - (others >> 7), (others >> 7) - has_point
        faults |= (others & (others - 1 | refused) | (digits ^ points) & at_point
                   | (size - 1) >> 3 | (size - 1 - minus - has_point) >> 3)
        above = ~(below | at_point)
        strip.digits[i], strip.signs[i] = digits & above | (digits & below) << 8, -minus
        above &= ONES & -has_point
        above += above >> 32
        above += above >> 16
        strip.scales[i] = above + (above >> 8) & 0xFF
    return faults == 0


cdef inline bint _put_long_integers(const uint8_t* data, const int64_t* starts, const int64_t* ends,
                                    Kind kind, uint8_t* out) noexcept nogil:
    """Up to 18 digits, as IDs and times have. Whatever it writes is of use only if it succeeds."""
    cdef uint64_t highs[STRIP]
    cdef uint64_t middles[STRIP]
    cdef uint64_t lows[STRIP]
    cdef int64_t signs[STRIP]
    cdef uint64_t high, middle, low, faults = 0
    cdef int64_t i, first, size, value
    for i in range(STRIP):
        signs[i] = -<int64_t>(data[starts[i]] == c"-")
        first = starts[i] - signs[i]
        highs[i] = load_word(data + first)
        middles[i] = load_word(data + max(ends[i] - 16, first))
        lows[i] = load_word(data + max(ends[i] - 8, first))
    for i in range(STRIP):
        size = ends[i] - starts[i] + signs[i]
        high, middle = _leading_digits(highs[i], size - 16), _leading_digits(middles[i], size - 8)
        low = _leading_digits(lows[i], size)
        faults |= (_non_digits(high) | _non_digits(middle) | _non_digits(low)
                   | <uint64_t>(size - 1 | 18 - size) >> 63)
        low = ((((high >> 48 & 0xFF) * 10 + (high >> 56)) * 100000000 + _joined(middle))
               * 100000000 + _joined(low))
        lows[i] = (low ^ signs[i]) - signs[i]
    for i in range(STRIP):
        value = lows[i]
        if kind == NUMBER:
            (<uint64_t*>out)[2 * i], (<int64_t*>out)[2 * i + 1] = lows[i] << 8 | 1, value >> 56
        else:
            (<int64_t*>out)[i] = value
    return faults == 0


cdef inline uint64_t _leading_digits(uint64_t word, int64_t count) noexcept nogil:
    """The first `count` bytes of a word, or all 8 or none, as `Strip.digits` holds them."""
    cdef int64_t half = 32 - 4 * min(max(count, 0), 8)
    return (word ^ ZEROS) << half << half


cdef inline void _put_strip(const Strip* strip, bint is_plain, Kind kind,
                            uint8_t* out) noexcept nogil:
    """If `is_plain`, the strip has no signs or scales."""
    cdef int64_t i, value, tag
    if kind == FLOAT64:
        for i in range(STRIP):  # Both are exact, so the quotient is rounded once.
            (<double*>out)[i] = <int32_t>_joined(strip.digits[i])
        for i in range(0 if is_plain else STRIP):
            (<double*>out)[i] /= _double_powers[strip.scales[i]] * <int32_t>(strip.signs[i] | 1)
    elif kind == NUMBER:
        for i in range(STRIP):
            value = _signed(strip, is_plain, i)
            tag = 1 if is_plain else 1 + strip.scales[i]
            (<uint64_t*>out)[2 * i] = <uint64_t>value << 8 | tag
            (<uint64_t*>out)[2 * i + 1] = -(<uint64_t>value >> 63)
    else:
        for i in range(STRIP):
            (<int64_t*>out)[i] = _signed(strip, is_plain, i)


cdef inline int64_t _signed(const Strip* strip, bint is_plain, int64_t i) noexcept nogil:
    cdef uint64_t sign = 0 if is_plain else strip.signs[i]
    return (_joined(strip.digits[i]) ^ sign) - sign


cdef inline int64_t _parse_strips(int form, const uint8_t* data, const int64_t* starts,
                                  const int64_t* ends, int64_t rows, uint8_t point, Kind kind,
                                  uint8_t* out) noexcept nogil:
    """Parse whole strips while every cell is usual, and return how many rows that is."""
    cdef Strip strip
    cdef bint is_plain = True, may_have_point = not holds_integers(kind)
    cdef int64_t i, row = 0
    while row + STRIP <= rows:
        for i in range(STRIP):
            strip.words[i] = load_word(data + starts[row + i])
        is_plain = is_plain and _read_integers(&strip, starts + row, ends + row)
        if is_plain:
            _put_strip(&strip, True, kind, out + row * width_of(kind))
        elif _read_decimals(&strip, starts + row, ends + row, point, may_have_point):
            _put_strip(&strip, False, kind, out + row * width_of(kind))
        elif not ((kind == INT64 or kind == NUMBER) and _put_long_integers(
                data, starts + row, ends + row, kind, out + row * width_of(kind))):
            break
        row += STRIP
    return row
