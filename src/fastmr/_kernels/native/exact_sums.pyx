# Sums, variances and norms of floats, rounded only once, as `math` and `statistics` round them.
#
# The floats are added as 128-bit multiples of the lowest bit that any of them has. If they lie too
# far apart for that, the record bails.
from libc.float cimport LDBL_EPSILON
from libc.math cimport fabs, ilogb, ldexp, sqrtl
from libc.stdint cimport int64_t, uint64_t

from fastmr._kernels.bits cimport lowest_bit
from fastmr._kernels.number cimport Number as int128, uint128

cdef enum:
    SUM_BITS = 125
    WIDEST_EXPONENT = 400  # Within this, not even a square overflows or is subnormal.


cdef struct ExactSum:
    int128 total
    int exponent  # of the unit in which `total` counts


cdef struct Squares:  # Their sum, by Kahan's method.
    long double total
    long double lost


cdef inline int128 _in_units(double x, int exponent) noexcept nogil:
    return <int128>ldexp(x, -exponent)


cdef int64_t _sum_exactly(List* numbers, ExactSum* out) noexcept nogil:
    cdef const double* items = <const double*>numbers.items
    cdef int lowest = WIDEST_EXPONENT, highest = -WIDEST_EXPONENT, top
    cdef int64_t i
    for i in range(numbers.length):
        if items[i] != 0:
            top = ilogb(items[i])  # It is out of range for a NaN and an infinity too.
            if not -WIDEST_EXPONENT < top < WIDEST_EXPONENT:
                return BAIL
            highest = max(highest, top + 1)
            lowest = min(lowest, top - 52 + lowest_bit(<uint64_t>ldexp(fabs(items[i]), 52 - top)))
    if highest - lowest + ilogb(numbers.length + 1.0) >= SUM_BITS:
        return BAIL
    out.total, out.exponent = 0, lowest
    for i in range(numbers.length):
        out.total += _in_units(items[i], lowest)
    return 0


cdef api int64_t floats_sum(List* numbers, int64_t divisor, double* out) noexcept nogil:
    """Their sum, divided before it is rounded."""
    cdef ExactSum exact
    if _sum_exactly(numbers, &exact) < 0:
        return BAIL
    out[0] = 0.0
    if exact.total == 0:
        return 0
    cdef uint128 size = -exact.total if exact.total < 0 else exact.total
    cdef int shift = SUM_BITS - ilogb(<double>size)
    size <<= shift
    # A remainder sets a bit far below those that a float keeps, where it can only break a tie.
    size = size // <uint128>divisor | (size % <uint128>divisor != 0)
    out[0] = ldexp(-<double>size if exact.total < 0 else <double>size, exact.exponent - shift)
    return 0


cdef api int64_t floats_variance(List* numbers, int64_t divisor, int64_t takes_root,
                                 double* out) noexcept nogil:
    cdef const double* items = <const double*>numbers.items
    cdef ExactSum exact
    cdef Squares squares = Squares(0, 0)
    cdef int64_t i, count = numbers.length
    if _sum_exactly(numbers, &exact) < 0:
        return BAIL
    for i in range(count):  # `count` times a deviation is a whole number of units.
        _add_square(&squares, _in_units(items[i], exact.exponent) * count - exact.total)
    cdef long double variance = squares.total / (<long double>count * count * divisor)
    if takes_root:
        return _rounded(sqrtl(variance), exact.exponent, out)
    return _rounded(variance, 2 * exact.exponent, out)


cdef api int64_t floats_norm(List* numbers, double* out) noexcept nogil:
    cdef const double* items = <const double*>numbers.items
    cdef Squares squares = Squares(0, 0)
    cdef int64_t i
    for i in range(numbers.length):
        if items[i] != 0 and not -WIDEST_EXPONENT < ilogb(items[i]) < WIDEST_EXPONENT:
            return BAIL
        _add_square(&squares, items[i])
    return _rounded(sqrtl(squares.total), 0, out)


cdef inline void _add_square(Squares* squares, long double x) noexcept nogil:
    cdef long double term = x * x - squares.lost, after = squares.total + term
    squares.lost = (after - squares.total) - term
    squares.total = after


cdef inline int64_t _rounded(long double estimate, int exponent, double* out) noexcept nogil:
    """Squares are not exact, so an estimate that is too near to a tie is a bail."""
    cdef long double doubt = 8 * LDBL_EPSILON * estimate  # Twice what its errors can add up to.
    out[0] = ldexp(<double>estimate, exponent)
    return 0 if <double>(estimate - doubt) == <double>(estimate + doubt) else BAIL
