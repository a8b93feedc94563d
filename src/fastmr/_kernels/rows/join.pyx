# The operator of a hash join, which looks a chunk's rows up in a table of the other side.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, require_width, reused_column, reused_spans)
from fastmr._kernels.bits cimport unlikely

cdef enum:
    LEAST_BATCH = 8192  # Of the rows that a join passes on at once, if a chunk gives more.

cdef uint64_t NOT_LOOKED_UP = ~0ULL
cdef uint64_t _next_book = SMALL_KEY_BOOK + 1


cdef Column _reused(Kind kind):
    return reused_spans(kind) if kind <= Kind.OBJECT else reused_column(kind)


cdef class HashJoin(Operator):
    cdef JoinTable table
    cdef Buffer absent  # The packed row that stands in for a match, or None.
    cdef _Unpacker unpacker
    cdef _Selection selection
    cdef Buffer origins, cursors
    cdef Buffer by_code  # What the table has said of each small key.
    cdef uint64_t first_book  # Each column that it adds has a code book of its own.
    cdef readonly int64_t unmatched, matched_several

    def __init__(self, JoinTable table not None, list kinds not None, nullable):
        global _next_book
        self.first_book, _next_book = _next_book, _next_book + len(kinds)
        if nullable is not None:
            self.absent = Buffer.copy_of(bytes([
                MISSING_CELL if may_lack or kind >= Kind.OBJECT else 0
                for kind, may_lack in zip(kinds, nullable, strict=True)]))
        self.table, self.selection = table, _Selection()
        self.unpacker = _Unpacker([_reused(kind) for kind in kinds])
        self.origins, self.cursors, self.by_code = Buffer(), Buffer(), Buffer()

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
            self._find(<Column>chunk.columns[0], start, min(STRIDE, chunk.rows - start), found)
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

    cdef int _find(self, Column keys, int64_t start, int64_t count,
                   uint64_t* found) except -1 nogil:
        if keys.code_book != SMALL_KEY_BOOK:
            self.table.find(keys, start, count, found)
            return 0
        if self.by_code.size == 0:
            self.by_code.reserve(8 * keys.code_count)
            self.by_code.size = 8 * keys.code_count
            memset(self.by_code.data, 0xFF, self.by_code.size)
        cdef uint64_t* known = <uint64_t*>self.by_code.data
        cdef const uint32_t* codes = <const uint32_t*>keys.codes.data + start
        cdef bint has_new = False
        cdef int64_t i
        for i in range(count):
            found[i] = known[codes[i]]
            has_new |= found[i] == NOT_LOOKED_UP
        if has_new:
            self.table.find(keys, start, count, found)
            for i in range(count):
                known[codes[i]] = found[i]
        return 0

    cdef int _lend_codes(self, Column keys, Column added, const uint32_t* origins,
                         uint64_t book) except -1 nogil:
        """Rows with one key get the same text, so a later table need not hash it again."""
        if added.kind > Kind.RAW or keys.code_book != SMALL_KEY_BOOK or self.table.most_matches > 1:
            return 0
        if origins:
            added.codes.clear()
            added.codes.gather(keys.codes, origins, added.length)
        else:
            added.codes.refill(added.length)
            memcpy(added.codes.data, keys.codes.data, 4 * added.length)
        added.code_count, added.code_book = keys.code_count, book
        return 0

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
            self._lend_codes(<Column>chunk.columns[0], <Column>columns[own + i], origins,
                             self.first_book + i)
        return self.pass_on(chunk, columns, own + added, rows, origins)
