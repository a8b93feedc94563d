# Sums of doubles and of their squares that do not depend on the order of adding, for Std.
#
# Think of all doubles as one very long fixed-point number, cut into limbs of 64 bits. A key keeps
# the highest limb that any of its values reaches, and the one below:
#
#     ... | high | low | cut off ...
#
# Each limb of a value is added as an integer, with no carry into the other, so when a larger value
# moves the window up, what remains is just what would be there had that value come first. Only a
# value under 1/2048 of the largest can lose digits, and then too few to show in the deviation.
from libc.math cimport NAN, ldexp, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._core cimport Column, Kind, new_column
from fastmr._kernels.bits cimport load_word, low_bits, prefetch
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.number cimport Number, uint128

cdef enum:
    LIMB_OFFSET = 46  # So that all values from 2**-32 to 2**32 have the same highest limb.
    LOWEST_EXPONENT = -1074
    NOT_FINITE = 1000
    WIDE_WORDS = 6
    SPLIT_AT_ONCE = 64

cdef struct Products:  # A sum of 128-bit products.
    Number low
    uint64_t carries

cdef struct Limbs:  # Of some values, each in its own highest limb and the one below.
    int64_t limb[SPLIT_AT_ONCE]
    uint64_t high[SPLIT_AT_ONCE]
    uint64_t low[SPLIT_AT_ONCE]
    uint64_t sign[SPLIT_AT_ONCE]  # All ones if it is negative.

cdef struct Moments:
    int64_t limb
    Number high, low
    Products high_high, high_low, low_low


cdef inline void _add_product(Products* total, uint128 product) noexcept nogil:
    cdef uint64_t* words = <uint64_t*>total
    cdef uint64_t low = <uint64_t>product, high = product >> 64
    words[0] += low
    high += words[0] < low  # The high word of a product is never all ones.
    words[1] += high
    words[2] += words[1] < high


cdef inline void _add_products(Products* total, Products more) noexcept nogil:
    cdef uint128 low = <uint128>total.low + <uint128>more.low
    total.carries += more.carries + (low < <uint128>more.low)
    total.low = <Number>low


cdef void _move_window(Moments* moments, int64_t limb) noexcept nogil:
    cdef Moments old = moments[0]
    memset(moments, 0, sizeof(Moments))
    moments.limb = limb
    if limb == old.limb + 1:
        moments.low, moments.low_low = old.high, old.high_high


cdef inline void _split(const double* values, int64_t count, Limbs* out) noexcept nogil:
    """It has no branch, so that it is vectorised."""
    cdef uint64_t bits, digits, exponent, top
    cdef int64_t i
    for i in range(count):
        bits = load_word(<const uint8_t*>(values + i))
        exponent = bits >> 52 & 0x7FF
        digits = bits << 11 & low_bits(63) | <uint64_t>(exponent != 0) << 63
        top = exponent + (exponent == 0) + 51 + LIMB_OFFSET  # Where its highest bit lies.
        top = 64 * NOT_FINITE if exponent == 0x7FF else top
        out.limb[i], out.sign[i] = top >> 6, <int64_t>bits >> 63
        out.high[i], out.low[i] = digits >> (~top & 63), digits << 1 << (top & 63)


cdef inline void _add_signed(Number* total, uint64_t size, uint64_t sign) noexcept nogil:
    cdef uint64_t* words = <uint64_t*>total
    cdef uint64_t low = (size ^ sign) - sign
    words[0] += low
    words[1] += (words[0] < low) + (sign & -<uint64_t>(low != 0))


cdef inline void _add_limbs(Cells cells, const Limbs* limbs, bint any_negative) noexcept nogil:
    cdef Moments* moments
    cdef uint64_t high, low, sign
    cdef int64_t i
    for i in range(cells.count):
        moments, sign = <Moments*>cell_of(&cells, i), limbs.sign[i] if any_negative else 0
        high, low = limbs.high[i], limbs.low[i]
        _add_signed(&moments.high, high, sign)
        _add_signed(&moments.low, low, sign)
        _add_product(&moments.high_high, <uint128>high * high)
        _add_product(&moments.high_low, <uint128>high * low)
        _add_product(&moments.low_low, <uint128>low * low)


cdef void _fit_windows(Cells cells, Limbs* limbs, const uint8_t* valid) noexcept nogil:
    """Move the keys' windows up, and then cut each value to its key's. A missing one becomes 0."""
    cdef Moments* moments
    cdef int64_t i, below
    for i in range(cells.count):
        moments = <Moments*>cell_of(&cells, i)
        if valid and not valid[i]:
            limbs.high[i] = limbs.low[i] = 0
        elif limbs.limb[i] > moments.limb:
            _move_window(moments, limbs.limb[i])
    for i in range(cells.count):
        if below := (<Moments*>cell_of(&cells, i)).limb - limbs.limb[i]:
            limbs.high[i], limbs.low[i] = 0, limbs.high[i] if below == 1 else 0


cdef int64_t _add_strip(int form, const Cells* given, const double* values,
                        const uint8_t* valid) noexcept nogil:
    cdef Cells cells = given[0]
    cdef Limbs limbs
    cdef uint64_t signs = 0, misfits = 0
    cdef int64_t i
    _split(values, cells.count, &limbs)
    for i in range(cells.count):
        misfits |= (<Moments*>cell_of(&cells, i)).limb ^ limbs.limb[i]
        signs |= limbs.sign[i]
        prefetch(cell_of(&cells, i) + 64)
        prefetch(cell_of(&cells, i) + sizeof(Moments) - 1)
    if misfits or valid:
        _fit_windows(cells, &limbs, valid)
    if signs:
        _add_limbs(cells, &limbs, True)
    else:
        _add_limbs(cells, &limbs, False)
    return 0


cdef int add_moments(Cells cells, Column column) except -1 nogil:
    cdef double converted[SPLIT_AT_ONCE]
    cdef const double* values
    cdef int64_t stop = cells.start + cells.count
    while cells.start < stop:
        cells.count = min(SPLIT_AT_ONCE, stop - cells.start)
        values = doubles_of(column, cells.start, cells.count, converted)
        in_best_form(_add_strip, &cells, values,
                     column.valid + cells.start if column.valid else <uint8_t*>NULL)
        cells.start, cells.ids = cells.start + cells.count, cells.ids + cells.count
    return 0


cdef void merge_moments(Cells cells, Column column) noexcept nogil:
    cdef Moments more
    cdef Moments* moments
    cdef int64_t i
    for i in range(cells.count):
        moments = <Moments*>cell_of(&cells, i)
        memcpy(&more, column.data + column.starts[cells.start + i], sizeof(Moments))
        if more.limb > moments.limb:
            _move_window(moments, more.limb)
        elif more.limb < moments.limb:
            _move_window(&more, moments.limb)
        moments.high += more.high
        moments.low += more.low
        _add_products(&moments.high_high, more.high_high)
        _add_products(&moments.high_low, more.high_low)
        _add_products(&moments.low_low, more.low_low)


cdef inline void _add_wide(uint64_t* total, int at, uint128 low, uint64_t rest) noexcept nogil:
    """Add a signed number of three words, from word `at` on."""
    cdef uint128 carry = 0
    cdef int i
    for i in range(WIDE_WORDS - at):
        carry += <uint128>total[at + i] + (
            <uint64_t>(low >> 64 * i) if i < 2 else rest if i == 2
            else <uint64_t>(<int64_t>rest >> 63))
        total[at + i], carry = <uint64_t>carry, carry >> 64


cdef inline void _add_multiple(uint64_t* total, int at, const uint64_t* number,
                               uint64_t factor) noexcept nogil:
    cdef uint128 carry = 0
    cdef int i
    for i in range(WIDE_WORDS - at):
        carry += <uint128>number[i] * factor + total[at + i]
        total[at + i], carry = <uint64_t>carry, carry >> 64


cdef double _deviation(const Moments* moments, uint64_t count) noexcept nogil:
    """The variance times count * (count - 1) is count * squares - total**2, an exact integer."""
    cdef uint64_t total[WIDE_WORDS]
    cdef uint64_t squares[WIDE_WORDS]
    cdef uint64_t spread[WIDE_WORDS]
    cdef int i, _
    if moments.limb == NOT_FINITE:
        return NAN
    for i in range(WIDE_WORDS):
        total[i] = squares[i] = spread[i] = 0
    _add_wide(total, 0, <uint128>moments.low, <uint64_t>(moments.low >> 127))
    _add_wide(total, 1, <uint128>moments.high, <uint64_t>(moments.high >> 127))
    _add_wide(squares, 0, <uint128>moments.low_low.low, moments.low_low.carries)
    for _ in range(2):
        _add_wide(squares, 1, <uint128>moments.high_low.low, moments.high_low.carries)
    _add_wide(squares, 2, <uint128>moments.high_high.low, moments.high_high.carries)
    for i in range(WIDE_WORDS):
        _add_multiple(spread, i, total, total[i])
    for i in range(WIDE_WORDS):
        spread[i] = ~spread[i]
    _add_wide(spread, 0, 1, 0)
    _add_multiple(spread, 0, squares, count)
    i = WIDE_WORDS - 1
    while i > 1 and spread[i] == 0:
        i -= 1
    cdef double variance = <double>(<uint128>spread[i] << 64 | spread[i - 1]) / (
        <double>count * <double>(count - 1))
    return ldexp(sqrt(variance),
                 32 * (i - 1) + 64 * (moments.limb - 1) - LIMB_OFFSET + LOWEST_EXPONENT)


cdef int require_moments(Column column) except -1:
    cdef int64_t row
    if not is_text(column.kind):
        raise TypeError(f"expected moments, got {column!r}")
    for row in range(column.length):
        if column.ends[row] - column.starts[row] != <int64_t>sizeof(Moments):
            raise ValueError(f"row {row} holds no moments")
    return 0


def deviations(Column states not None, Column counts not None):
    cdef int64_t row, count, rows = one_length((states, counts))
    cdef Column out = new_column(Kind.FLOAT64, rows)
    cdef Moments moments
    require_moments(states)
    if counts.kind != Kind.INT64:
        raise TypeError(f"expected counts, got {counts!r}")
    with nogil:
        for row in range(rows):
            count = (<int64_t*>counts.data)[row]
            if count < 2:
                out.push_missing()
            else:
                memcpy(&moments, states.data + states.starts[row], sizeof(Moments))
                out.push_double(_deviation(&moments, count))
    return out
