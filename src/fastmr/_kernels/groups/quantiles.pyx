# Quantiles, by selection.
from libc.math cimport INFINITY, NAN, cbrt, rint, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastmr._core cimport Buffer, Column, Kind, new_column, new_spans, number_as_double
from fastmr._kernels.number cimport uint128

cdef extern from "count_below.h" nogil:
    void count_below_12 "fastmr::count_below<12>"(const double*, int64_t, int64_t*)
    void count_below_24 "fastmr::count_below<24>"(const double*, int64_t, int64_t*)

cdef enum:
    SAMPLED_FROM = 2048
    SORTED_UP_TO = 24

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
    """By counting how many are below each, which has no branch to guess. It reads past the end."""
    cdef double sorted[SORTED_UP_TO]
    cdef int64_t below[SORTED_UP_TO]
    cdef double value = -INFINITY
    cdef int64_t i
    if count <= 12:
        count_below_12(values, count, below)
    else:
        count_below_24(values, count, below)
    for i in range(SORTED_UP_TO):
        sorted[i] = -INFINITY
    for i in range(count):
        sorted[below[i]] = values[i]
    for i in range(count):  # Equal values took one place.
        values[i] = value = max(value, sorted[i])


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
            kept.reserve(8 * (count + SORTED_UP_TO))
            out.push_double(_quantile(lists.data + lists.starts[row], count, numerator,
                                      denominator, <double*>kept.data))
    return out


def lists_of(Column numbers not None, Column bounds not None):
    cdef const int64_t* edges = <const int64_t*>bounds.data
    if (not Kind.OBJECT <= numbers.kind <= Kind.NUMBER or bounds.kind != Kind.INT64
            or not bounds.length or edges[0] or edges[bounds.length - 1] != numbers.length):
        raise ValueError("expected numbers, and their bounds")
    cdef Column lists = new_spans(Kind.BINARY, Buffer(8 * numbers.length), bounds.length - 1)
    cdef double* out = <double*>lists.data
    cdef int64_t row, group, count = 0, rows = numbers.length
    with nogil:
        if numbers.width != 8:
            for row in range(rows):
                out[row] = 0 if numbers.is_missing(row) else number_as_double(numbers, row)
        elif numbers.kind >= Kind.FLOAT32:
            memcpy(out, numbers.data, 8 * rows)
        else:
            for row in range(rows):
                out[row] = (<const int64_t*>numbers.data)[row]
        for group in range(lists.length):
            lists.starts[group] = 8 * count
            for row in range(edges[group], edges[group + 1] if numbers.valid else 0):
                out[count] = out[row]
                count += numbers.valid[row] != 0
            count = count if numbers.valid else edges[group + 1]
            lists.ends[group] = 8 * count
    return lists
