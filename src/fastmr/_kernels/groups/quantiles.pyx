# Quantiles, by selection.
from libc.math cimport INFINITY, NAN, cbrt, rint, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastmr._core cimport Buffer, Column, Kind, new_column
from fastmr._kernels.number cimport uint128

cdef enum:
    SAMPLED_FROM = 2048
    SORTED_UP_TO = 20

cdef double EXACT_INTEGERS = 2.0**53


cdef inline double _double_at(const uint8_t* values, int64_t i) noexcept nogil:
    cdef double value
    memcpy(&value, values + 8 * i, 8)
    return value


cdef inline int64_t _below(uint64_t* chance, int64_t count) noexcept nogil:
    chance[0] = chance[0] * 0x5851F42D4C957F2DULL + 0x14057B7EF767814FULL
    return <int64_t>(<uint128>chance[0] * <uint64_t>count >> 64)


cdef inline int64_t _move_to_front(double* values, int64_t count, double pivot,
                                   bint or_equal) noexcept nogil:
    """Move the values below `pivot` to the front with no branch to mispredict, and count them."""
    cdef int64_t i, front = 0
    cdef double value
    for i in range(count):
        value = values[i]
        values[i] = values[front]
        values[front] = value
        front += value <= pivot if or_equal else value < pivot
    return front


cdef inline void _sort_few(double* values, int64_t count) noexcept nogil:
    """An insertion sort that goes all the way down each time, and so has no branch to guess."""
    cdef int64_t i, at
    cdef double value
    for i in range(1, count):
        value = values[i]
        values[i] = INFINITY
        for at in range(i, 0, -1):
            values[at] = min(values[at], max(values[at - 1], value))
        values[0] = min(values[0], value)


cdef void _select(double* values, int64_t stop, int64_t rank) noexcept nogil:
    """Reorder `values` so that none before `rank` is greater, and none after it less, than it."""
    cdef int64_t middle, start = 0
    cdef uint64_t chance = 1
    cdef double a, b, pivot
    while stop - start > SORTED_UP_TO:
        a, b = values[start + _below(&chance, stop - start)], values[(start + stop) >> 1]
        pivot = max(min(a, b), min(max(a, b), values[stop - 1]))
        middle = start + _move_to_front(values + start, stop - start, pivot, False)
        if middle == start:  # The pivot is the least, and may be very common.
            middle += _move_to_front(values + start, stop - start, pivot, True)
            if rank < middle:
                return
        start, stop = (start, middle) if rank < middle else (middle, stop)
    _sort_few(values + start, stop - start)


cdef (double, double) _likely_bounds(const uint8_t* values, int64_t count, int64_t rank,
                                     double* sample) noexcept nogil:
    """Two values that most likely have the one of this rank between them, and few others."""
    cdef int64_t i, size = <int64_t>(cbrt(count) ** 2), margin = <int64_t>(1.5 * sqrt(size)) + 1
    cdef int64_t middle = <int64_t>(<double>rank / count * size)
    cdef uint64_t chance = 1
    cdef double low = -INFINITY, high = INFINITY
    for i in range(size):
        sample[i] = _double_at(values, _below(&chance, count))
        sample[i] = sample[i] if sample[i] == sample[i] else INFINITY
    if middle + margin < size:
        _select(sample, size, middle + margin)
        high, size = sample[middle + margin], middle + margin
    if middle >= margin:
        _select(sample, size, middle - margin)
        low = sample[middle - margin]
    return low, high


cdef double _quantile(const uint8_t* values, int64_t count, int64_t numerator, int64_t denominator,
                      double* kept) noexcept nogil:
    cdef uint128 place = <uint128>numerator * (count - 1)
    cdef int64_t i, below, size, rank, rest
    cdef double value, low = -INFINITY, high = INFINITY
    rank = <int64_t>(place // denominator) if place >> 63 else <int64_t>place // denominator
    rest = <int64_t>(place - <uint128>rank * denominator)
    if count >= SAMPLED_FROM:
        low, high = _likely_bounds(values, count, rank, kept)
    while True:
        below = size = 0
        for i in range(count):  # As in SQL, NaN lies above all else.
            kept[size] = value = _double_at(values, i)
            below += value < low
            size += <int>(value >= low) & <int>(value <= high)
        if below <= rank and rank + (rest > 0) < below + size:
            break
        if low == -INFINITY and high == INFINITY:
            return NAN
        low, high = -INFINITY, INFINITY
    _select(kept, size, rank - below)
    low, high = kept[rank - below] + 0.0, INFINITY  # Or the order would choose between 0 and -0.
    for i in range(rank - below + 1, size if rest else 0):
        high = min(high, kept[i])
    return _between(low, high + 0.0, rest, denominator) if rest else low


cdef double _between(double low, double high, int64_t rest, int64_t denominator) noexcept nogil:
    cdef double lower, higher, unit = 1, share = <double>rest / denominator
    while 4 * max(-low, high, 1.0) * unit * denominator < EXACT_INTEGERS:
        # Short decimals are weighed exactly: between 0.10 and 0.20 lies 0.15, not 0.15000...02.
        lower, higher = rint(low * unit), rint(high * unit)
        if lower / unit == low and higher / unit == high:
            return (lower * (denominator - rest) + higher * rest) / (denominator * unit)
        unit *= 100
    return low if low == high else low * (1 - share) + high * share


def quantiles(Column lists not None, int64_t numerator, int64_t denominator):
    cdef Column out = new_column(Kind.FLOAT64, lists.length)
    cdef Buffer kept = Buffer()
    cdef int64_t row, count
    if lists.kind != Kind.BINARY or not 0 <= numerator <= denominator > 0:
        raise ValueError("expected lists of doubles, and a share from 0 to 1")
    with nogil:
        for row in range(lists.length):
            count = (lists.ends[row] - lists.starts[row]) // 8
            if count == 0:
                out.push_missing()
                continue
            kept.reserve(8 * count)
            out.push_double(_quantile(lists.data + lists.starts[row], count, numerator,
                                      denominator, <double*>kept.data))
    return out
