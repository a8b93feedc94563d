# int() and float() of a str, and the stricter readings of fastmr.java.
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from fastmr._kernels.bits cimport load_word, low_bits, lowest_bit

cdef extern from "convert.h" namespace "fastmr" nogil:
    int read_real(const uint8_t* text, int64_t size, double* out)

cdef enum:
    LONGEST_NUMBER = 120

cdef double[23] POWERS_OF_TEN
POWERS_OF_TEN[:] = [float(10**exponent) for exponent in range(23)]


cdef int64_t _plain_number(const Text* text, int base, uint8_t* out) noexcept nogil:
    """Copy a number in lower-case ASCII, without the spaces around it or the underscores between
    its digits. Return its size."""
    cdef int64_t i, at = 0, size = 0, start = 0, kept = 0
    cdef uint32_t point
    while at < text.size:
        point = next_char(text.data, &at)
        if point >= 0x80:
            if not (Py_UNICODE_ISSPACE(point) or Py_UNICODE_ISDECIMAL(point)):
                return RAISES
            point = 32 if Py_UNICODE_ISSPACE(point) else 48 + Py_UNICODE_TODECIMAL(point)
        if size == LONGEST_NUMBER:
            return BAIL
        out[size] = 32 if 9 <= point <= 13 else point | 32 if is_cased(point) else point
        size += 1
    while size and out[size - 1] == 32:
        size -= 1
    while start < size and out[start] == 32:
        start += 1
    for i in range(start, size):
        if out[i] != c"_":
            out[kept] = out[i]
            kept += 1
        elif base != 10:
            return BAIL
        elif not (kept and is_digit(out[kept - 1]) and i + 1 < size and is_digit(out[i + 1])):
            return RAISES
    return kept


cdef inline int64_t read_digits(const uint8_t* data, int64_t size, int base,
                                int64_t* out) noexcept nogil:
    """A sign and digits. The least int64 is left to CPython, with those beyond it."""
    cdef bint negative = size and data[0] == c"-"
    cdef int64_t at, first = negative or size and data[0] == c"+"
    cdef uint64_t digit, value = 0
    if first == size:
        return RAISES
    for at in range(first, size):
        digit = data[at] - 48 if is_digit(data[at]) else data[at] - 87 if data[at] >= 97 else 99
        if digit >= <uint64_t>base:
            return RAISES if base == 10 else BAIL  # It may be a prefix, as in 0x1f.
        if value >= 1ULL << 57 and value > (INT64_MAX - digit) // base:
            return BAIL
        value = value * base + digit
    out[0] = -<int64_t>value if negative else <int64_t>value
    return 0


cdef inline int64_t _short_digits(uint64_t word, int64_t size) noexcept nogil:
    """The number in a word's first 1 to 8 bytes, or -1 unless they are all digits."""
    word = (word ^ 48 * EACH_BYTE) << (64 - 8 * size)
    if (word + 0x76 * EACH_BYTE | word) & HIGH_BITS:
        return -1
    word = word * 2561 >> 8 & 0x00FF00FF00FF00FFULL
    word = word * 6553601 >> 16 & 0x0000FFFF0000FFFFULL
    return word * 42949672960001ULL >> 32


cdef inline bint _read_signed(const Text* text, int64_t* out) noexcept nogil:
    """A sign and up to 8 digits, with no branch on which sign it is."""
    cdef int64_t sign = c"," - text.data[0]  # The comma lies between "+" and "-".
    if not (2 <= text.size <= 9 and sign * sign == 1):
        return False
    cdef int64_t number = _short_digits(load_word(text.data + 1), text.size - 1)
    out[0] = sign * number
    return number >= 0


cdef inline bint _read_price(const Text* text, double* out) noexcept nogil:
    """Up to 8 bytes of digits with a point among them, with no branch on where that is."""
    cdef uint64_t word = load_word(text.data)
    cdef uint64_t others = word ^ 46 * EACH_BYTE
    cdef uint64_t points = (others - EACH_BYTE) & ~others & HIGH_BITS
    if not (2 <= text.size <= 8 and points & low_bits(8 * text.size)):
        return False
    cdef int64_t point = lowest_bit(points) >> 3
    cdef uint64_t before = low_bits(8 * point)
    cdef int64_t digits = _short_digits(word & before | word >> 8 & ~before, text.size - 1)
    out[0] = digits / POWERS_OF_TEN[text.size - 1 - point]
    return digits >= 0


cdef api int64_t text_to_int(const Text* text, int64_t base, int64_t* out) noexcept nogil:
    cdef uint8_t[LONGEST_NUMBER] plain
    if base == 10 and (_read_signed(text, out) or read_digits(text.data, text.size, 10, out) == 0):
        return 0
    if not 2 <= base <= 36:
        return BAIL
    cdef int64_t size = _plain_number(text, base, plain)
    return size if size < 0 else read_digits(plain, size, base, out)


cdef inline bint read_short_decimal(const uint8_t* data, int64_t size, double* out) noexcept nogil:
    """Digits and a point. Both sides of the division are exact, so it rounds correctly."""
    cdef int64_t at, first = size and data[0] == c"-", point = -1, digits = 0
    if size - first > 16:
        return False
    for at in range(first, size):
        if is_digit(data[at]):
            digits = 10 * digits + (data[at] - 48)
        elif data[at] == c"." and point < 0:
            point = at
        else:
            return False
    if size - first == (point >= 0) or digits > 1LL << 53:
        return False
    out[0] = digits / POWERS_OF_TEN[size - 1 - point] if point >= 0 else <double>digits
    if first:
        out[0] = -out[0]
    return True


cdef inline int64_t read_decimal(const uint8_t* data, int64_t size, double* out) noexcept nogil:
    cdef int64_t fault = 0 if read_short_decimal(data, size, out) else read_real(data, size, out)
    return 0 if fault == 0 else RAISES if fault == 1 else BAIL


cdef api int64_t text_to_float(const Text* text, double* out) noexcept nogil:
    cdef uint8_t[LONGEST_NUMBER] plain
    if _read_price(text, out):
        return 0
    if text.size and is_digit(text.data[0]) and read_decimal(text.data, text.size, out) == 0:
        return 0
    cdef int64_t size = _plain_number(text, 10, plain)
    if size <= 0:
        return size or RAISES
    cdef int64_t status = 0, first = plain[0] in b"+-"
    cdef const uint8_t* body = plain + first
    size -= first
    if size in (3, 8) and memcmp(body, b"infinity", size) == 0:
        out[0] = INFINITY
    elif size == 3 and memcmp(body, b"nan", 3) == 0:
        out[0] = NAN
    elif size and (is_digit(body[0]) or body[0] == c"."):
        status = read_decimal(body, size, out)
    else:
        return RAISES
    if plain[0] == c"-" and status == 0:
        out[0] = -out[0]
    return status


cdef api int64_t java_parse_integer(const Text* text, int64_t bits, int64_t* out) noexcept nogil:
    cdef int64_t status = read_digits(text.data, text.size, 10, out)
    if status:
        return status if is_ascii(text) else BAIL
    return RAISES if bits == 32 and out[0] != <int>out[0] else 0


cdef api int64_t java_parse_double(const Text* text, double* out) noexcept nogil:
    """Only plain decimals, on which Java and Python agree."""
    cdef int64_t first = text.size and text.data[0] == c"-"
    if first < text.size and is_digit(text.data[first]):
        return BAIL if read_decimal(text.data, text.size, out) else 0
    return BAIL
