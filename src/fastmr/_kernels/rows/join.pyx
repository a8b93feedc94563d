# The operator of a hash join, which looks a chunk's rows up in a table of the other side.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, require_width, reused_column, reused_spans)
from fastmr._kernels.bits cimport unlikely

cdef enum:
    LEAST_BATCH = 8192  # Of the rows that a join passes on at once, if a chunk gives more.


cdef Column _reused(Kind kind):
    return reused_spans(kind) if kind <= Kind.OBJECT else reused_column(kind)


cdef class HashJoin(Operator):
    cdef JoinTable table
    cdef Buffer absent  # The packed row that stands in for a match, or None.
    cdef _Unpacker unpacker
    cdef _Selection selection
    cdef Buffer origins, cursors
    cdef readonly int64_t unmatched, matched_several

    def __init__(self, JoinTable table not None, list kinds not None, nullable):
        if nullable is not None:
            self.absent = Buffer.copy_of(bytes([
                MISSING_CELL if may_lack or kind >= Kind.OBJECT else 0
                for kind, may_lack in zip(kinds, nullable, strict=True)]))
        self.table, self.selection = table, _Selection()
        self.unpacker = _Unpacker([_reused(kind) for kind in kinds])
        self.origins, self.cursors = Buffer(), Buffer()

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef uint64_t found[STRIDE]
        cdef const Matches* matches
        cdef const Link* links = <const Link*>self.table.links.data
        cdef const uint8_t* absent = NULL
        cdef int64_t i, row, link, _, start = 0, count = 0, room = max(chunk.rows, LEAST_BATCH)
        cdef bint is_one_each = True
        require_width(chunk, 1)
        if (<Column>chunk.columns[0]).width:
            with gil:
                require_bytes(<Column>chunk.columns[0])
        if self.absent is not None:
            absent = self.absent.data
        self.origins.reserve(4 * (room + STRIDE))
        self.cursors.reserve(8 * (room + STRIDE))
        cdef uint32_t* origins = <uint32_t*>self.origins.data
        cdef const uint8_t** cursors = <const uint8_t**>self.cursors.data
        while start < chunk.rows:
            self.table.find(<Column>chunk.columns[0], start, min(STRIDE, chunk.rows - start), found)
            for i in range(min(STRIDE, chunk.rows - start)):
                origins[count] = row = start + i
                if found[i] == 0:
                    cursors[count] = absent
                    count += absent != NULL
                    self.unmatched += 1
                    continue
                cursors[count] = after_key(self.table.first_row(found[i]))
                count += 1
                if unlikely(found[i] & SEVERAL != 0):
                    matches = self.table.matches_of(found[i])
                    self.matched_several += 1
                    link, is_one_each = matches.last, False
                    for _ in range(matches.count - 1):
                        if count >= room:
                            self._pass_joined(chunk, count, False)
                            count = 0
                        link = links[link].following
                        origins[count], cursors[count] = row, after_key(links[link].row)
                        count += 1
            start += STRIDE
            if count > room:
                self._pass_joined(chunk, count, False)
                count = 0
        return self._pass_joined(chunk, count, is_one_each and count == chunk.rows)

    cdef int _pass_joined(self, const Chunk* chunk, int64_t rows, bint is_whole) except -1 nogil:
        cdef int64_t i, own = chunk.width - 1, added = self.unpacker.count
        cdef const uint32_t* origins = NULL
        if rows == 0:
            return 0
        cdef PyObject** columns = self.selection.resized(own + added)
        for i in range(own):
            columns[i] = chunk.columns[1 + i]
        if not is_whole:
            origins = <const uint32_t*>self.origins.data
            self.selection.keep(own, origins, rows)
        self.unpacker.fill(<const uint8_t**>self.cursors.data, rows)
        for i in range(added):
            columns[own + i] = items_of(self.unpacker.columns)[i]
        return self.pass_on(chunk, columns, own + added, rows, origins)
