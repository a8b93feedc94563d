# Each key's distinct and largest values. They are given as integers that compare as the values do.
from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastmr._core cimport Buffer, Column, Kind, new_column, number_as_double, rescale
from fastmr._kernels.bits cimport leading_zeros
from fastmr._kernels.number cimport TAG_DOUBLE, Number, mantissa_of, ordered_bits, tag_of

cdef enum:
    FEW_VALUES = 16
    MOST_LARGEST = 128


cdef inline bint _has(Column column, int64_t row) noexcept nogil:
    return column.valid == NULL or column.valid[row]


cdef const int64_t* _checked_bounds(Column codes, Column bounds) except NULL:
    cdef const int64_t* edges = <const int64_t*>bounds.data
    cdef int64_t i
    if codes.kind != Kind.INT64 or bounds.kind != Kind.INT64 or bounds.length == 0:
        raise TypeError("expected two columns of integers")
    for i in range(bounds.length):
        if not (edges[i - 1] if i else 0) <= edges[i] <= codes.length:
            raise ValueError("bounds must rise, and lie within the column")
    return edges


def number_codes(Column numbers not None):
    cdef Column codes = new_column(Kind.INT64, numbers.length)
    cdef int64_t* out = <int64_t*>codes.data
    cdef int64_t row
    cdef int tag = TAG_DOUBLE if numbers.kind != Kind.NUMBER else 0
    cdef Number number
    if not Kind.FLOAT32 <= numbers.kind <= Kind.NUMBER:
        raise TypeError(f"expected floats or decimals, got {numbers!r}")
    with nogil:
        for row in range(0 if tag else numbers.length):
            if _has(numbers, row):
                tag = max(tag, tag_of((<Number*>numbers.data)[row]))
        for row in range(numbers.length):
            if not _has(numbers, row):
                out[row] = 0
            elif tag == TAG_DOUBLE:  # Adding 0 makes one of 0.0 and -0.0.
                out[row] = ordered_bits(number_as_double(numbers, row) + 0.0) ^ <uint64_t>1 << 63
            else:
                number = (<Number*>numbers.data)[row]
                if tag_of(number) != tag and not rescale(&number, tag):
                    break
                out[row] = <int64_t>mantissa_of(number)
                if out[row] != mantissa_of(number):
                    break
            codes.length += 1
    return codes if codes.length == numbers.length else None


def ranks(Column rows not None, Column firsts not None):
    cdef Column out = new_column(Kind.INT64, rows.length)
    cdef const uint32_t* order = <const uint32_t*>rows.data
    cdef const uint32_t* starts = <const uint32_t*>firsts.data
    cdef int64_t rank, i
    if rows.kind != Kind.INDEX or firsts.kind != Kind.INDEX:
        raise TypeError("expected the rows and firsts of a KeyOrder")
    with nogil:
        for rank in range(firsts.length - 1):
            for i in range(starts[rank], min(starts[rank + 1], rows.length)):
                (<int64_t*>out.data)[min(order[i], rows.length - 1)] = rank
    out.length = rows.length
    return out


cdef int64_t _count_distinct(const int64_t* codes, int64_t count, Buffer slots) except -1 nogil:
    cdef int64_t i, at, distinct = 0
    cdef bint is_new
    if count <= FEW_VALUES:
        for i in range(count):
            is_new = True
            for at in range(i):
                is_new &= codes[at] != codes[i]
            distinct += is_new
        return distinct
    cdef int bits = 65 - leading_zeros(count)
    slots.reserve(<int64_t>8 << bits)
    cdef int64_t* seen = <int64_t*>slots.data
    cdef int64_t empty = codes[0], last = (<int64_t>1 << bits) - 1
    for at in range(last + 1):
        seen[at] = empty
    for i in range(count):
        at = <uint64_t>(codes[i] ^ codes[i] >> 32) * 0x9E3779B97F4A7C15ULL >> (64 - bits)
        while seen[at] != codes[i] and seen[at] != empty:
            at = (at + 1) & last
        if codes[i] != empty:
            distinct += seen[at] == empty
            seen[at] = codes[i]
    return distinct + 1


def count_distinct(Column codes not None, Column bounds not None):
    cdef const int64_t* edges = _checked_bounds(codes, bounds)
    cdef Column counts = new_column(Kind.INT64, bounds.length - 1)
    cdef Buffer slots = Buffer(), present = Buffer(8 * codes.length)
    cdef int64_t* kept = <int64_t*>present.data
    cdef int64_t key, row, count
    with nogil:
        for key in range(bounds.length - 1):
            count = 0
            for row in range(edges[key], edges[key + 1]):
                kept[count] = (<int64_t*>codes.data)[row]
                count += _has(codes, row)
            counts.push_integer(_count_distinct(kept, count, slots))
    return counts


def largest(Column values not None, Column codes not None, Column bounds not None, int wanted):
    cdef const int64_t* edges = _checked_bounds(codes, bounds)
    cdef const int64_t* code = <const int64_t*>codes.data
    cdef int64_t key, row, at, found, keys = bounds.length - 1
    cdef int64_t best[MOST_LARGEST + 1]
    if not 0 < wanted <= MOST_LARGEST or values.length != codes.length:
        raise ValueError(f"expected a code for each value, and 1 to {MOST_LARGEST} wanted")
    cdef Buffer held = Buffer(4 * keys * wanted), present = Buffer(keys * wanted)
    cdef uint32_t* rows = <uint32_t*>held.data
    with nogil:
        for key in range(keys):
            found = 0
            for row in range(edges[key], edges[key + 1]):
                if not _has(codes, row):
                    continue
                at = found
                while at > 0 and code[best[at - 1]] < code[row]:
                    best[at] = best[at - 1]
                    at -= 1
                best[at], found = row, min(found + 1, wanted)
            for at in range(wanted):
                rows[at * keys + key] = best[at] if at < found else 0
                present.data[at * keys + key] = at < found
    cdef list columns = []
    for at in range(wanted):
        taken = values.take(Column.wrap(Kind.INDEX, memoryview(held)[4 * at * keys:][:4 * keys]))
        columns.append(taken.with_validity(memoryview(present)[at * keys:][:keys]))
    return columns
