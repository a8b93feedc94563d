# What compiled code calls to check its input, and for arithmetic that LLVM must not rewrite.
from libc.math cimport copysign, floor, fmod, pow
from libc.stdint cimport int64_t, uint8_t

from fastmr._kernels.bits cimport low_bits, non_ascii_mask
from fastmr._kernels.utf8 cimport valid_utf8

cdef extern from * nogil:
    bint product_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* out)


cdef api int64_t check_text(const uint8_t* text, int64_t size) noexcept nogil:
    """1 for ASCII, 0 for other UTF-8, and -1 for bytes that Python would hold as surrogates."""
    cdef int64_t at = 0
    while not non_ascii_mask(text + at) & low_bits(size - at):
        at += 64
        if at >= size:
            return 1
    return 0 if valid_utf8(text, at, size) else -1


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
