# Choosing some of a batch's rows, and spotting the chunks that a key cannot hold.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._core cimport Chunk, Column, Kind, Operator, new_column, require_width
from fastmr._kernels.number cimport TAG_DOUBLE, Number, tag_of

cdef enum:
    WHOLE_KEY = 100  # The bit for a key that does not end in two digits.


@cython.final
cdef class KeyCounts:
    """With a limit of 1 a key needs only a bit, so keys that differ only in two last digits share a
    row. Identifiers are mostly numbered in sequence, and then the table stays in the cache.
    """
    cdef _KeyTable table
    cdef int64_t limit

    def __init__(self, int64_t limit):
        self.table, self.limit = _KeyTable(16 if limit == 1 else 8), limit

    @property
    def nbytes(self):
        return self.table.nbytes()

    def first_rows(self, Column keys not None):
        cdef Column chosen = new_column(Kind.INDEX, keys.length)
        cdef int64_t start = 0
        require_bytes(keys)
        with nogil:
            while start < keys.length:
                if self.limit == 1:
                    self._mark(keys, start, min(STRIDE, keys.length - start), chosen)
                else:
                    self._count(keys, start, min(STRIDE, keys.length - start), chosen)
                start += STRIDE
        return chosen

    cdef int _count(self, Column keys, int64_t start, int count, Column chosen) except -1 nogil:
        cdef uint32_t ids[STRIDE]
        cdef int64_t* seen
        cdef int64_t i
        self.table.look_up(keys, start, start + count, ids)
        for i in range(count):
            seen = <int64_t*>self.table._row(ids[i]) + 2
            (<uint32_t*>chosen.data)[chosen.length] = start + i
            chosen.length += seen[0] < self.limit
            seen[0] += 1
        return 0

    cdef int _mark(self, Column keys, int64_t start, int count, Column chosen) except -1 nogil:
        cdef uint32_t ids[STRIDE]
        cdef int64_t ends[STRIDE]
        cdef uint8_t bits[STRIDE]
        cdef uint8_t tens, units
        cdef uint64_t* seen
        cdef int64_t i, end, taken = chosen.length
        for i in range(count):
            end = keys.ends[start + i]
            ends[i], bits[i] = end, WHOLE_KEY
            if end - keys.starts[start + i] >= 2:
                tens, units = keys.data[end - 2] - c"0", keys.data[end - 1] - c"0"
                if tens < 10 and units < 10:
                    ends[i], bits[i] = end - 2, 10 * tens + units
        self.table._find(keys.data, keys.starts + start, ends, count, ids)
        for i in range(count):
            seen = self.table._row(ids[i]) + 2 + (bits[i] >> 6)
            (<uint32_t*>chosen.data)[taken] = start + i
            taken += ~seen[0] >> (bits[i] & 63) & 1
            seen[0] |= <uint64_t>1 << (bits[i] & 63)
        chosen.length = taken
        return 0


def empty_and_other_rows(Column text not None):
    cdef Column empty = new_column(Kind.INDEX, text.length)
    cdef Column other = new_column(Kind.INDEX, text.length)
    cdef int64_t row
    require_bytes(text)
    with nogil:
        for row in range(text.length):
            (<uint32_t*>empty.data)[empty.length] = (<uint32_t*>other.data)[other.length] = row
            empty.length += text.starts[row] == text.ends[row]
            other.length += text.starts[row] != text.ends[row]
    return empty, other


cdef bint _is_exact(Column numbers) noexcept nogil:
    cdef int64_t row
    cdef bint has_double = False
    for row in range(numbers.length if numbers.kind == Kind.NUMBER else 0):
        has_double |= tag_of((<Number*>numbers.data)[row]) == TAG_DOUBLE
    return numbers.kind != Kind.OBJECT and not has_double


@cython.final
cdef class ExactKeys(Operator):
    cdef int64_t count
    cdef object convert

    def __init__(self, int64_t count, convert):
        self.count, self.convert = count, convert

    def receive(self, columns, rows, locate):
        self.following.send(self.convert(columns), rows, locate)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef int64_t i
        require_width(chunk, self.count)
        for i in range(self.count):
            if not _is_exact(<Column>chunk.columns[i]):
                return Operator.push(self, chunk)
        return self.pass_on(chunk, chunk.columns, chunk.width, chunk.rows, NULL)
