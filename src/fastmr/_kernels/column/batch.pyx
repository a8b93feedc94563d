# A batch of sorted records, which holds each key once, and its form in a run file.
#
#     keys     chai | dosa | idli
#     bounds   0      3      4      6
#     values   15 15 15 | 45 | 30 30        one or more columns, or none
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr._kernels.bits cimport same_bytes


@cython.final
@cython.no_gc
cdef class Batch:
    cdef readonly Column keys
    cdef readonly Column bounds
    cdef readonly tuple values
    cdef readonly int64_t records

    def __init__(self, Column keys not None, Column bounds not None, values):
        require_kind(keys, TEXT, BINARY)
        require_kind(bounds, INT64, INT64)
        self.keys, self.bounds, self.values = keys, bounds, tuple(values)
        if bounds.length != keys.length + 1 or bounds[0] != 0:
            raise ValueError(f"expected {keys.length + 1} bounds, starting from 0")
        self.records = bounds[keys.length]
        if self.values and common_length(self.values) != self.records:
            raise ValueError(f"expected {self.records} values")

    def __len__(self):
        return self.keys.length

    def __reduce__(self):
        return Batch, (self.keys, self.bounds, self.values)

    @property
    def nbytes(self):
        return self.keys.nbytes + self.bounds.nbytes + sum([v.nbytes for v in self.values])

    def slice(self, int64_t start, int64_t stop):
        if start == 0 and stop == self.keys.length:
            return self
        keys = self.keys.slice(start, stop)
        cdef const int64_t* old = <const int64_t*>self.bounds.data
        cdef Column bounds = filled_column(INT64, stop - start + 1)
        cdef int64_t group
        for group in range(start, stop + 1):
            (<int64_t*>bounds.data)[group - start] = old[group] - old[start]
        return Batch(keys, bounds, [value.slice(old[start], old[stop]) for value in self.values])

    def largest_group(self):
        cdef const int64_t* bounds = <const int64_t*>self.bounds.data
        cdef int64_t group, largest = 1
        for group in range(self.keys.length if self.records > self.keys.length else 0):
            largest = max(largest, bounds[group + 1] - bounds[group])
        return largest

    def key_of_each_record(self):
        cdef Column rows = filled_column(INDEX, self.records)
        cdef const int64_t* bounds = <const int64_t*>self.bounds.data
        cdef int64_t group, row
        for group in range(self.keys.length):
            for row in range(bounds[group], bounds[group + 1]):
                (<uint32_t*>rows.data)[row] = group
        return rows

    def coalesced(self):
        cdef Column keys = self.keys, firsts = new_column(INDEX, keys.length)
        cdef Column bounds = new_column(INT64, keys.length + 1)
        cdef int64_t group
        with nogil:
            for group in range(keys.length):
                if group == 0 or not same_value(keys, group - 1, keys, group):
                    (<uint32_t*>firsts.data)[firsts.length] = group
                    firsts.length += 1
                    bounds.push_integer((<int64_t*>self.bounds.data)[group])
            bounds.push_integer(self.records)
        if firsts.length == keys.length:
            return self
        return Batch(keys.take(firsts).packed(), bounds, self.values)

    def pack(self):
        return pack_columns((self.keys, self.bounds, *self.values))

    @staticmethod
    def unpack(Buffer packed not None):
        keys, bounds, *values = _unpack_columns(packed)
        return Batch(keys, bounds, values)


cdef inline bint same_value(Column a, int64_t i, Column b, int64_t j) noexcept nogil:
    return same_bytes(a.data + a.starts[i], a.ends[i] - a.starts[i],
                      b.data + b.starts[j], b.ends[j] - b.starts[j])


cdef enum Packing:  # Of offsets, or of int64 values.
    WHOLE_WORDS
    BYTE_STEPS   # Each is stored as its difference from the one before.
    BYTE_VALUES  # As most counts are.

cdef struct Section:
    int64_t kind
    int64_t length
    int64_t data_size
    bint has_validity
    Packing packing
    bint small_cells  # NUMBERs are stored in 4 bytes each, not 16.


cdef inline int64_t _padded(int64_t size) noexcept nogil:
    return (size + 7) & ~7


cdef int _put_section(Buffer out, const void* data, int64_t size) except -1 nogil:
    out.reserve(out.size + _padded(size))
    if size:
        memcpy(out.data + out.size, data, size)
    out.size += _padded(size)
    return 0


cdef Packing _packing_for(const int64_t* numbers, int64_t count) noexcept nogil:
    cdef unsigned long long steps = numbers[0] if count else 0, values = steps
    cdef int64_t i
    for i in range(1, count):
        steps |= <unsigned long long>numbers[i] - <unsigned long long>numbers[i - 1]
        values |= <unsigned long long>numbers[i]
    return BYTE_VALUES if values < 256 else BYTE_STEPS if steps < 256 else WHOLE_WORDS


cdef int _put_integers(Buffer out, const int64_t* numbers, int64_t count,
                       Packing packing) except -1 nogil:
    cdef int64_t i, size = 8 * count if packing == WHOLE_WORDS else count
    out.reserve(out.size + _padded(size))
    cdef uint8_t* at = out.data + out.size
    if packing == BYTE_VALUES:
        for i in range(count):
            at[i] = numbers[i]
    elif packing == BYTE_STEPS and count:
        at[0] = numbers[0]
        for i in range(1, count):
            at[i] = numbers[i] - numbers[i - 1]
    elif count:
        memcpy(at, numbers, size)
    out.size += _padded(size)
    return 0


cdef bint _are_small(const int64_t* halves, int64_t count) noexcept nogil:
    cdef int64_t i, lost = 0
    for i in range(count):
        lost |= (halves[2 * i] ^ <int32_t>halves[2 * i]) | (halves[2 * i + 1] ^ halves[2 * i] >> 63)
    return lost == 0


cdef int _put_small_cells(Buffer out, const int64_t* halves, int64_t count) except -1 nogil:
    out.reserve(out.size + _padded(4 * count))
    cdef int32_t* cells = <int32_t*>(out.data + out.size)
    cdef int64_t i
    for i in range(count):
        cells[i] = <int32_t>halves[2 * i]
    out.size += _padded(4 * count)
    return 0


cdef Buffer pack_columns(tuple columns):
    cdef Buffer out = Buffer(), offsets_held = Buffer()
    cdef Column column
    cdef Section section
    cdef int64_t* offsets = NULL
    out.reserve(sum([column.nbytes + 64 for column in columns]))
    for column in columns:
        with nogil:
            section = Section(column.kind, column.length, column.value_bytes(0, column.length),
                              column.valid != NULL, WHOLE_WORDS, False)
            if column.width == 0:
                offsets_held.reserve(8 * (column.length + 1))
                offsets = <int64_t*>offsets_held.data
                offsets[0] = 0
                sum_sizes(column.starts, column.ends, column.length, offsets)
                section.packing = _packing_for(offsets, column.length + 1)
            elif column.kind == INT64:
                section.packing = _packing_for(<int64_t*>column.data, column.length)
            elif column.kind == NUMBER:
                section.small_cells = _are_small(<int64_t*>column.data, column.length)
            _put_section(out, &section, sizeof(Section))
            if column.kind == INT64:
                _put_integers(out, <int64_t*>column.data, column.length, section.packing)
            elif section.small_cells:
                _put_small_cells(out, <int64_t*>column.data, column.length)
            elif column.width:
                _put_section(out, column.data, section.data_size)
            else:
                out.reserve(out.size + _padded(section.data_size))
                copy_text(out.data + out.size, offsets, column, 0, column.length)
                out.size += _padded(section.data_size)
                _put_integers(out, offsets, column.length + 1, section.packing)
            _put_section(out, column.valid, column.length if column.valid else 0)
    return out


cdef uint8_t* _take_section(Buffer packed, int64_t* at, int64_t size) except NULL:
    if not 0 <= size <= packed.size - at[0]:
        raise ValueError("a stored block is damaged")
    at[0] += _padded(size)
    return packed.data + at[0] - _padded(size)


cdef int64_t* _take_integers(Buffer packed, int64_t* at, int64_t count, Packing packing,
                             Column holder) except NULL:
    cdef const uint8_t* stored = _take_section(packed, at,
                                               8 * count if packing == WHOLE_WORDS else count)
    cdef int64_t i, number = 0
    if packing == WHOLE_WORDS:
        return <int64_t*>stored
    holder.offsets_held = Buffer(8 * count)
    cdef int64_t* numbers = <int64_t*>holder.offsets_held.data
    with nogil:
        if packing == BYTE_VALUES:
            for i in range(count):
                numbers[i] = stored[i]
        else:
            for i in range(count):
                number += stored[i]
                numbers[i] = number
    return numbers


cdef _take_small_cells(Buffer packed, int64_t* at, Column column):
    cdef const int32_t* cells = <const int32_t*>_take_section(packed, at, 4 * column.length)
    column.offsets_held = Buffer(16 * column.length)
    column.data = column.offsets_held.data
    cdef int64_t* halves = <int64_t*>column.data
    cdef int64_t i, count = column.length
    with nogil:
        for i in range(count):
            halves[2 * i], halves[2 * i + 1] = cells[i], cells[i] >> 31


cdef list _unpack_columns(Buffer packed):
    cdef list columns = []
    cdef int64_t at = 0
    cdef Section* section
    cdef Column column
    while at < packed.size:
        section = <Section*>_take_section(packed, &at, sizeof(Section))
        column = Column.__new__(Column)
        column.kind, column.length, column.room = <Kind>section.kind, section.length, -1
        column.width, column.bytes_held = width_of(column.kind), packed
        if column.kind == INT64:
            column.data = <uint8_t*>_take_integers(packed, &at, column.length,
                                                   section.packing, column)
        elif section.small_cells:
            _take_small_cells(packed, &at, column)
        else:
            column.data = _take_section(packed, &at, section.data_size)
        if column.width == 0:
            column.starts = _take_integers(packed, &at, column.length + 1, section.packing, column)
            column.ends = column.starts + 1
        if section.has_validity:
            column.valid = _take_section(packed, &at, column.length)
        columns.append(column)
    return columns


def _unpack_one(packed):
    return _unpack_columns(Buffer.copy_of(packed))[0]
