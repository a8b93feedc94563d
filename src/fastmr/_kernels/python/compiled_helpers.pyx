# What compiled code calls to check its input, and for arithmetic that LLVM must not rewrite.
from libc.math cimport copysign, floor, fmod, pow
from libc.stdint cimport int64_t, uint8_t

from fastmr._kernels.bits cimport low_bits, non_ascii_mask

cdef extern from * nogil:
    bint product_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* out)


cdef api int64_t check_text(const uint8_t* text, int64_t size) noexcept nogil:
    """1 for ASCII, 0 for other UTF-8, and -1 for bytes that Python would hold as surrogates."""
    cdef int64_t at = 0
    cdef uint8_t lead, second
    while not non_ascii_mask(text + at) & low_bits(size - at):
        at += 64
        if at >= size:
            return 1
    while at < size:
        lead, second = text[at], text[at + 1]
        if lead < 0x80:
            at += 1
        elif second & 0xC0 != 0x80 or not 0xC2 <= lead <= 0xF4:
            return -1
        elif lead < 0xE0:
            at += 2
        elif text[at + 2] & 0xC0 != 0x80 or lead == (0xE0 if second < 0xA0 else 0xED):
            return -1
        elif lead < 0xF0:
            at += 3
        elif text[at + 3] & 0xC0 != 0x80 or lead == (0xF0 if second < 0x90 else 0xF4):
            return -1
        else:
            at += 4
    return 0 if at == size else -1


cdef api double real_mod(double x, double y) noexcept nogil:
    """Python's remainder has the sign of the divisor."""
    cdef double rest = fmod(x, y)
    if rest == 0:
        return copysign(0, y)
    return rest + y if (y < 0) != (rest < 0) else rest


cdef api double real_floordiv(double x, double y) noexcept nogil:
    cdef double rest = fmod(x, y)
    cdef double quotient = (x - rest) / y
    if rest != 0 and (y < 0) != (rest < 0):
        quotient -= 1
    if quotient == 0:
        return copysign(0, x / y)
    return floor(quotient) + (quotient - floor(quotient) > 0.5)  # Rounding may have left it short.


cdef api double real_power(double x, double y) noexcept nogil:
    return pow(x, y)


cdef api int64_t whole_power(int64_t base, int64_t exponent, int64_t* out) noexcept nogil:
    out[0] = 1
    while exponent:
        if exponent & 1 and product_overflows(out[0], base, out):
            return -1
        exponent >>= 1
        if exponent and product_overflows(base, base, &base):
            return -1
    return 0
