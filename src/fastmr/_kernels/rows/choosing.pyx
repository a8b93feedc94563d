# Choosing some of a batch's rows, and spotting the chunks that a key cannot hold.
cimport cython
from libc.stdint cimport int64_t, uint32_t

from fastmr._core cimport Chunk, Column, Kind, Operator, new_column, require_width
from fastmr._kernels.number cimport TAG_DOUBLE, Number, tag_of


@cython.final
cdef class KeyCounts:
    cdef _KeyTable table

    def __init__(self):
        self.table = _KeyTable(8)

    @property
    def nbytes(self):
        return self.table.nbytes()

    def first_rows(self, Column keys not None, int64_t limit):
        cdef uint32_t ids[STRIDE]
        cdef Column chosen = new_column(Kind.INDEX, keys.length)
        cdef uint32_t* out = <uint32_t*>chosen.data
        cdef int64_t* seen
        cdef int64_t i, count, start = 0, taken = 0
        require_bytes(keys)
        with nogil:
            while start < keys.length:
                count = min(STRIDE, keys.length - start)
                self.table.look_up(keys, start, start + count, ids)
                for i in range(count):
                    seen = <int64_t*>self.table._row(ids[i]) + 2
                    out[taken] = start + i
                    taken += seen[0] < limit
                    seen[0] += 1
                start += count
        chosen.length = taken
        return chosen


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
