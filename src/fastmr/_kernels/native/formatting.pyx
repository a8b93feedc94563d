# Numbers as text: repr, round, and the specs of format() and the % operator.
from libc.math cimport copysign, fabs, isfinite, isnan, signbit
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport atoi
from libc.string cimport memcpy, memmove, memset

from fastmr._kernels.number cimport uint128

cdef extern from "convert.h" namespace "fastmr" nogil:
    int write_shortest(double value, char* out)
    int write_unsigned(uint64_t value, uint8_t* out)

cdef extern from "native/precision.h" namespace "fastmr" nogil:
    int write_with_precision(double value, char style, int precision, uint8_t* out, int room)

cdef enum:
    LONGEST_DIGITS = 420  # 309 before a point, and a precision of up to 100


cdef struct Spec:
    int64_t fill       # its UTF-8 bytes
    int64_t fill_size
    int64_t align      # one of < > ^ =, or c as str.center rounds
    int64_t sign       # what stands before a number that is not negative, or 0
    int64_t grouping   # the separator of thousands, or 0
    int64_t precision  # or -1
    int64_t style      # one of d b o x X e E f F g G %, or 0


cdef inline uint64_t magnitude_of(int64_t number) noexcept nogil:
    return -<uint64_t>number if number < 0 else <uint64_t>number


cdef int _write_repr(double magnitude, uint8_t* out) noexcept nogil:
    cdef char[40] shortest
    cdef int size = write_shortest(magnitude, shortest)
    cdef int count = size - 4  # Of the digits and their point, if the exponent has two digits.
    shortest[size] = 0
    if not (magnitude == 0 or 1e-4 <= magnitude < 1e16):
        memcpy(out, shortest, size)
        return size
    cdef int whole = atoi(shortest + count + 1) + 1
    if count > 1:
        count -= 1
        memmove(shortest + 1, shortest + 2, count - 1)
    memset(out, 48, 32)
    if whole <= 0:
        out[1] = c"."
        memcpy(out + 2 - whole, shortest, count)
        return 2 - whole + count
    memcpy(out, shortest, min(whole, count))
    out[whole] = c"."
    if count > whole:
        memcpy(out + whole + 1, shortest + whole, count - whole)
    return max(count, whole + 1) + 1


cdef inline bint _scale(double magnitude, int64_t places, uint64_t* scaled) noexcept nogil:
    """`magnitude * 10**places`, exactly rounded to even, if that is a small number."""
    cdef uint64_t bits
    if not (0 <= places <= 15 and 1e-20 < magnitude < 1e15 / POWERS_OF_TEN[places]):
        return False
    memcpy(&bits, &magnitude, 8)
    cdef int shift = 1075 - (bits >> 52)
    cdef uint128 exact = (<uint128>(bits & ((1ULL << 52) - 1) | 1ULL << 52)
                          * <uint64_t>POWERS_OF_TEN[places])
    cdef uint128 half = <uint128>1 << (shift - 1)
    scaled[0] = <uint64_t>((exact + half - 1 + ((exact >> shift) & 1)) >> shift)
    return True


cdef int _write_fixed(double magnitude, int places, uint8_t* out) noexcept nogil:
    cdef uint64_t scaled
    cdef int size, zeros
    if not _scale(magnitude, places, &scaled):
        return write_with_precision(magnitude, c"f", places, out, LONGEST_DIGITS)
    size = write_unsigned(scaled, out)
    if places == 0:
        return size
    zeros = max(places + 1 - size, 0)
    memmove(out + zeros, out, size)
    memset(out, 48, zeros)
    size += zeros
    memmove(out + size - places + 1, out + size - places, places)
    out[size - places] = c"."
    return size + 1


cdef api int64_t float_round(double number, int64_t places, double* out) noexcept nogil:
    cdef uint8_t[LONGEST_DIGITS] digits
    cdef uint64_t scaled
    if not 0 <= places <= 100:
        return BAIL
    if not isfinite(number):
        out[0] = number
    elif _scale(fabs(number), places, &scaled):
        out[0] = copysign(scaled / POWERS_OF_TEN[places], number)
    elif read_decimal(digits, _write_fixed(fabs(number), places, digits), out) == 0:
        out[0] = copysign(out[0], number)
    else:
        return BAIL
    return 0


cdef inline void put_int(Writer* writer, int64_t number) noexcept nogil:
    cdef uint8_t* out = reserve(writer, 24)
    if out != NULL:
        out[0] = c"-"
        writer.size += (number < 0) + write_unsigned(magnitude_of(number), out + (number < 0))


cdef inline void put_float(Writer* writer, double number) noexcept nogil:
    cdef uint8_t* out = reserve(writer, 40)
    cdef int negative = signbit(number) and not isnan(number)
    if out != NULL:
        out[0] = c"-"
        writer.size += negative + _write_repr(fabs(number), out + negative)


cdef api int64_t int_to_text(Arena* arena, int64_t number, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    put_int(&writer, number)
    return finish_text(&writer, True, out)


cdef api int64_t float_to_text(Arena* arena, double number, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    put_float(&writer, number)
    return finish_text(&writer, True, out)


cdef inline int64_t _fill_before(const Spec* spec, int64_t missing, int64_t width) noexcept nogil:
    if spec.align == c"<":
        return 0
    if spec.align == c"^" or spec.align == c"c":
        return missing // 2 + (missing & width & 1 if spec.align == c"c" else 0)
    return missing


cdef inline void _put_fill(Writer* writer, const Spec* spec, int64_t count) noexcept nogil:
    put_repeated(writer, <const uint8_t*>&spec.fill, spec.fill_size, count)


cdef int64_t _lay_out(Arena* arena, bint negative, uint8_t* digits, int size, const Spec* spec,
                      int64_t width, Text* out) noexcept nogil:
    cdef Writer writer = new_writer(arena)
    cdef uint8_t sign = c"-" if negative else <uint8_t>spec.sign
    cdef int i, whole = 0
    while spec.grouping and whole < size and is_digit(digits[whole]):
        whole += 1
    cdef int64_t missing = max(max(width, 0) - size - (sign != 0) - max(whole - 1, 0) // 3, 0)
    cdef int64_t before = _fill_before(spec, missing, width)
    if spec.align != c"=":
        _put_fill(&writer, spec, before)
    if sign:
        put_byte(&writer, sign)
    if spec.align == c"=":
        _put_fill(&writer, spec, before)
    for i in range(size):
        if 0 < i < whole and (whole - i) % 3 == 0:
            put_byte(&writer, spec.grouping)
        put_byte(&writer, digits[i] & ~32 if spec.style in (69, 70, 71, 88) and digits[i] >= 97
                 else digits[i])
    _put_fill(&writer, spec, missing - before)
    return finish_text(&writer, spec.fill_size == 1, out)


cdef api int64_t format_int(Arena* arena, int64_t number, const Spec* spec, int64_t width,
                            Text* out) noexcept nogil:
    cdef uint8_t[64] digits
    cdef uint64_t rest = magnitude_of(number)
    cdef int bits = 1 if spec.style == c"b" else 3 if spec.style == c"o" else 4
    cdef int start = 64
    if spec.style == 0 or spec.style == c"d":
        return _lay_out(arena, number < 0, digits, write_unsigned(rest, digits), spec, width, out)
    while rest or start == 64:
        start -= 1
        digits[start] = HEX_DIGITS[rest & ((1 << bits) - 1)]
        rest >>= bits
    return _lay_out(arena, number < 0, digits + start, 64 - start, spec, width, out)


cdef api int64_t format_float(Arena* arena, double number, const Spec* spec, int64_t width,
                              Text* out) noexcept nogil:
    cdef uint8_t[LONGEST_DIGITS + 1] digits
    cdef double magnitude = fabs(100 * number if spec.style == c"%" else number)
    cdef int size, precision = 6 if spec.precision < 0 else spec.precision
    if spec.style == 0:
        size = _write_repr(magnitude, digits)
    elif spec.style == c"%" or spec.style | 32 == c"f":
        size = _write_fixed(magnitude, precision, digits)
    else:
        size = write_with_precision(magnitude, spec.style | 32, precision, digits, LONGEST_DIGITS)
    digits[size] = c"%"
    return _lay_out(arena, signbit(number) and not isnan(number), digits,
                    size + (spec.style == c"%"), spec, width, out)


cdef api int64_t format_text(Arena* arena, const Text* text, const Spec* spec, int64_t width,
                             Text* out) noexcept nogil:
    """With the alignment `=`, the fill goes after a sign, as str.zfill puts it."""
    cdef Writer writer = new_writer(arena)
    cdef Text shown = text[0]
    if spec.precision >= 0 and text_slice(text, 0, spec.precision, &shown):
        return BAIL
    cdef int64_t missing = max(max(width, 0) - text_length(&shown), 0)
    cdef int64_t before = _fill_before(spec, missing, width)
    cdef int64_t sign = spec.align == c"=" and shown.size and shown.data[0] in b"+-"
    put_padded(&writer, shown.data, sign)
    _put_fill(&writer, spec, before)
    put_padded(&writer, shown.data + sign, shown.size - sign)
    _put_fill(&writer, spec, missing - before)
    return finish_text(&writer, text.ascii and spec.fill_size == 1, out)
