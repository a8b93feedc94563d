# The loops that move a column's values: in order, or by row numbers.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr._kernels.bits cimport copy_bytes, likely, prefetch
from fastmr._kernels.number cimport Number

cdef enum:
    CACHED_ROWS = 1 << 16
    GATHER_STRIP = 32
    NARROW_TEXT = 16

ctypedef fused Offset:
    uint32_t
    uint64_t


cdef int64_t _import_text(const Offset* offsets, int64_t rows, const uint8_t* text, int64_t size,
                          Column column) except -2 nogil:
    """A copy, as kernels need padding. Return a bound on the sizes, or -1 for faulty offsets."""
    cdef int64_t* out = column.ends
    cdef Offset first = offsets[0], bits = first, sizes = 0
    cdef int64_t row
    for row in range(rows):  # Unlike comparisons, this suits any vector unit.
        out[row] = <Offset>(offsets[row + 1] - first)
        bits |= offsets[row + 1]
        sizes |= offsets[row + 1] - offsets[row]
    if (bits | sizes) >> (8 * sizeof(Offset) - 1) or <int64_t>offsets[rows] > size:
        return -1
    column.reserve(0, column.starts[rows])
    if column.starts[rows]:
        memcpy(column.data, text + first, column.starts[rows])
    return sizes


cdef inline void sum_sizes(const int64_t* starts, const int64_t* ends, int64_t count,
                           int64_t* offsets) noexcept nogil:
    """Go on from `offsets[0]`, as if the values lay end to end."""
    cdef int64_t row, at = offsets[0]
    if ends == starts + 1:
        at -= starts[0]
        for row in range(count):
            offsets[row + 1] = ends[row] + at
    else:
        for row in range(count):
            at += ends[row] - starts[row]
            offsets[row + 1] = at


cdef inline void copy_text(uint8_t* out, const int64_t* offsets, Column source, int64_t start,
                           int64_t count) noexcept nogil:
    if source.ends == source.starts + 1:
        copy_bytes(out + offsets[0], source.data + source.starts[start],
                   offsets[count] - offsets[0])
    else:
        _copy_spans(out, offsets, source.data, source.starts + start, count,
                    source.bytes_held.capacity > LARGEST_POOLED)


ctypedef fused Cell:
    uint32_t
    uint64_t
    Number


cdef void _gather_fixed(Cell* out, Cell* source, const uint32_t* rows,
                        int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        prefetch(source + rows[min(i + 32, count - 1)])
        out[i] = source[rows[i]]


cdef inline void prefetch_text(const uint8_t* text, int64_t size) noexcept nogil:
    prefetch(text)
    prefetch(text + (size >> 1))
    prefetch(text + size)


cdef void _copy_spans(uint8_t* out, const int64_t* offsets, const uint8_t* data,
                      const int64_t* starts, int64_t count, bint is_scattered) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if is_scattered and i + 24 < count:
            prefetch_text(data + starts[i + 24], offsets[i + 25] - offsets[i + 24])
        copy_bytes(out + offsets[i], data + starts[i], offsets[i + 1] - offsets[i])


cdef inline int64_t _even_size(Column column) noexcept nogil:
    """If its values are known to have one size, they can be found without their offsets. Else 0."""
    cdef bint is_even = column.ends == column.starts + 1 and (
        column.starts[column.length] - column.starts[0] == column.longest * column.length)
    return column.longest if is_even else 0


cdef void note_even_size(Column column) noexcept nogil:
    """For a column of text that has some values, and will get no more."""
    cdef const int64_t* starts = column.starts
    cdef const int64_t* ends = column.ends
    cdef int64_t row, size = ends[0] - starts[0]
    for row in range(column.length):
        if ends[row] - starts[row] != size:
            return
    column.longest = size


cdef void _gather_spans(Column spans, Column source, const uint32_t* rows) noexcept nogil:
    cdef const int64_t* starts = source.starts
    cdef const int64_t* ends = source.ends
    cdef int64_t* out_starts = spans.starts
    cdef int64_t* out_ends = spans.ends
    cdef int64_t i, count = spans.length, size = _even_size(source), first
    if size:
        first = starts[0]
        for i in range(count):
            out_starts[i], out_ends[i] = first + rows[i] * size, first + rows[i] * size + size
    elif source.length > CACHED_ROWS:
        for i in range(count):
            prefetch(starts + rows[min(i + 32, count - 1)])
            out_starts[i], out_ends[i] = starts[rows[i]], ends[rows[i]]
    else:  # Writing two streams at once is the slower, unless the reads miss.
        for i in range(count):
            out_starts[i] = starts[rows[i]]
        for i in range(count):
            out_ends[i] = ends[rows[i]]
    spans.longest = source.longest


cdef void _gather_narrow(uint8_t* out, const uint8_t* data, const uint32_t* rows, int64_t count,
                         int64_t size) noexcept nogil:
    """A narrower copy than usual reaches into a second cache line half as often."""
    cdef const uint8_t* ahead
    cdef int64_t i
    for i in range(count):
        ahead = data + rows[min(i + 48, count - 1)] * size
        prefetch(ahead)
        prefetch(ahead + NARROW_TEXT - 1)
        memcpy(out + i * size, data + rows[i] * size, NARROW_TEXT)


cdef int _gather_text(Column column, Column source, const uint32_t* rows,
                      int64_t count) except -1 nogil:
    # One strip is copied while the next one's bytes, and a later one's offsets, are being fetched.
    cdef int64_t firsts[2 * GATHER_STRIP]
    cdef const int64_t* ahead
    cdef int64_t* out = column.starts + column.length
    cdef const int64_t* starts = source.starts
    cdef const int64_t* ends = source.ends
    cdef const uint8_t* data = source.data
    cdef int64_t i, first, found, at = out[0], done = 0, copied = 0, size = _even_size(source)
    cdef uint8_t* text
    if size:
        column.reserve(count, count * size)
        data, text = data + starts[0], column.data + at
        for i in range(count):
            out[i + 1] = at + (i + 1) * size
        if size <= NARROW_TEXT:
            _gather_narrow(text, data, rows, count, size)
            return 0
        for i in range(count):
            prefetch_text(data + rows[min(i + 32, count - 1)] * size, max(size, 31))
            copy_bytes(text + i * size, data + rows[i] * size, size)
        return 0
    if source.ends == source.starts + 1:  # A guess at the size, to spare growing.
        column.reserve(count, (ends[source.length - 1] - starts[0]) // source.length * count)
    while copied < count:
        column.reserve(count, at - out[0])
        text, found = column.data, min(count, done + GATHER_STRIP)
        for i in range(done, done + GATHER_STRIP):
            if likely(i < found):
                ahead = starts + rows[min(i + 2 * GATHER_STRIP, count - 1)]
                prefetch(ahead)
                prefetch(ahead + 1)
                firsts[i % (2 * GATHER_STRIP)] = first = starts[rows[i]]
                size = ends[rows[i]] - first
                out[i + 1] = at = at + size
                prefetch(data + first)
                prefetch(data + first + max(size, 31))  # As far as a copy reads.
            if likely(copied < done):
                copy_bytes(text + out[copied], data + firsts[copied % (2 * GATHER_STRIP)],
                           out[copied + 1] - out[copied])
                copied += 1
        done = found
    return 0
