# The loops that count and add.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._core cimport Column, Kind
from fastmr._kernels.bits cimport unlikely
from fastmr._kernels.number cimport TAG_DOUBLE, TAG_EMPTY, TAG_INTEGER

cdef enum:
    # Many rows of few keys are added up apart first, each key's count and sum in one word.
    TALLY_KEYS = 256
    COUNT_BITS = 12
    COUNT_MASK = (1 << COUNT_BITS) - 1
    VALUE_BITS = 40


cdef void count_rows(Cells cells, const uint8_t* valid) noexcept nogil:
    cdef int64_t i
    if valid == NULL:
        for i in range(cells.count):
            (<int64_t*>cell_of(&cells, i))[0] += 1
    else:
        for i in range(cells.count):
            (<int64_t*>cell_of(&cells, i))[0] += valid[cells.start + i] != 0


cdef void count_twice(Cells cells, int64_t apart) noexcept nogil:
    """For two counts of every row, which lie so many bytes apart."""
    cdef int64_t i
    cdef uint8_t* cell
    for i in range(cells.count):
        cell = cell_of(&cells, i)
        (<int64_t*>cell)[0] += 1
        (<int64_t*>(cell + apart))[0] += 1


cdef void add_counts(Cells cells, const int64_t* counts) noexcept nogil:
    cdef int64_t i
    for i in range(cells.count):
        (<int64_t*>cell_of(&cells, i))[0] += counts[cells.start + i]


cdef int tally(Cells cells, Column column, int64_t* tallies) noexcept nogil:
    """Return the values' tag, or TAG_EMPTY unless they are exact, small and of one scale."""
    cdef const uint64_t* words = <const uint64_t*>(column.data + cells.start * column.width)
    cdef uint64_t* sums = <uint64_t*>tallies
    cdef uint64_t half = <uint64_t>1 << VALUE_BITS - 1, spread = 0, unlike = 0, tag = TAG_INTEGER
    cdef int64_t i
    for i in range(cells.rows):
        if cells.first[i * cells.step] == TAG_DOUBLE:  # It is rounded after each value.
            return TAG_EMPTY
        sums[i] = 0
    if is_integer(column.kind):
        for i in range(cells.count):
            spread |= words[i] + half
            sums[cells.ids[i]] += (words[i] << COUNT_BITS) + 1
    elif column.kind == Kind.NUMBER and <uint8_t>words[0] != TAG_DOUBLE:
        tag = <uint8_t>words[0]
        for i in range(cells.count):
            spread |= words[2 * i] + (half << 8) - tag
            unlike |= words[2 * i + 1] ^ <uint64_t>(<int64_t>words[2 * i] >> 63)
            sums[cells.ids[i]] += (words[2 * i] - tag << COUNT_BITS - 8) + 1
        unlike, spread = unlike | <uint8_t>spread, spread >> 8
    else:
        return TAG_EMPTY
    return TAG_EMPTY if unlike or spread >> VALUE_BITS else tag


cdef inline bint _is_empty_or(uint8_t held, uint8_t tag) noexcept nogil:
    """New keys need no branch of their own."""
    return <uint32_t>held * <uint32_t>(held ^ tag) == 0


cdef inline bint _add_words(uint64_t* cell, uint64_t low, uint64_t high) noexcept nogil:
    """Add an exact number of the cell's scale. Compilers do worse with one 128-bit integer."""
    cdef uint64_t low_sum = (cell[0] & ~<uint64_t>0xFF) + low
    cdef uint64_t high_sum = cell[1] + high + (low_sum < low)
    if unlikely(not _is_empty_or(cell[0], low) or <uint8_t>low == TAG_DOUBLE
                or <int64_t>((high_sum ^ cell[1]) & (high_sum ^ high)) < 0):
        return False
    cell[0], cell[1] = low_sum, high_sum
    return True


cdef inline int64_t _add_alike(Cells cells, Column column, Kind kind, int64_t i) noexcept nogil:
    cdef const uint8_t* data = column.data + cells.start * column.width
    cdef const uint8_t* valid = column.valid + cells.start if column.valid else NULL
    cdef uint64_t* cell
    cdef uint64_t low, high
    while i < cells.count:
        cell = <uint64_t*>cell_of(&cells, i)
        if unlikely(valid != NULL) and not valid[i]:
            i += 1
            continue
        if kind == Kind.FLOAT64:
            if unlikely(not _is_empty_or(cell[0], TAG_DOUBLE)):
                break
            (<uint8_t*>cell)[0] = TAG_DOUBLE
            (<double*>cell)[1] += (<double*>data)[i]
        else:
            if kind == Kind.NUMBER:
                low, high = (<uint64_t*>data)[2 * i], (<uint64_t*>data)[2 * i + 1]
            else:
                low = (<uint64_t*>data)[i] << 8 | TAG_INTEGER
                high = (<int64_t*>data)[i] >> 56
            if unlikely(not _add_words(cell, low, high)):
                break
        i += 1
    return i


cdef int64_t add_alike(Cells cells, Column column, int64_t i) noexcept nogil:
    """Add from value `i` on while each has its sum's tag, and return the first that does not."""
    if column.kind == Kind.NUMBER:
        return _add_alike(cells, column, Kind.NUMBER, i)
    if column.kind == Kind.FLOAT64:
        return _add_alike(cells, column, Kind.FLOAT64, i)
    return _add_alike(cells, column, Kind.INT64, i) if is_integer(column.kind) else i
