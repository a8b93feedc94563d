# A hash join: a table of packed rows by key, and the operator that looks other rows up in it.
#
# A key's state points at its first row, so that the usual key, which has only one, costs no more.
# Further rows are linked in a ring, in the order in which they were added.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t, uint64_t

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, require_width, reused_column, reused_spans)
from fastmr._kernels.bits cimport likely, low_bits, prefetch, unlikely

cdef enum:
    LEAST_BATCH = 8192  # Of the rows that a join passes on at once, if a chunk gives more.

cdef struct Matches:
    const uint8_t* first
    uint32_t count
    uint32_t last  # The link to the last of the further rows, which leads to the first of them.

cdef struct Link:
    const uint8_t* row
    uint32_t following


@cython.final
cdef class JoinTable:
    cdef _KeyTable table
    cdef Buffer links
    cdef list held  # The columns that its rows lie in.
    cdef int64_t rows
    cdef readonly int64_t repeated_keys, most_matches

    def __init__(self, int64_t expected):
        self.table = _KeyTable(sizeof(Matches), max(expected, 1))
        self.links, self.held = Buffer(), []

    @staticmethod
    def overhead(int64_t rows):
        return rows * (KEY_BYTES + sizeof(Matches) + 32)  # At worst, four slots for each.

    def add(self, Column keys not None, Column packed not None):
        cdef uint32_t ids[STRIDE]
        cdef int64_t i, count, start = 0
        require_bytes(keys)
        require_bytes(packed)
        self.rows += keys.length
        if keys.length != packed.length or self.rows > INT32_MAX:
            raise ValueError("expected a row for each key, and fewer than 2**31 in all")
        self.held.append(packed)
        with nogil:
            while start < keys.length:
                count = min(STRIDE, keys.length - start)
                self.table.look_up(keys, start, start + count, ids)
                for i in range(start, start + count):
                    if keys.ends[i] > keys.starts[i]:
                        self._link(<Matches*>(self.table._row(ids[i - start]) + 2),
                                   packed.data + packed.starts[i])
                start += count

    cdef inline int _link(self, Matches* matches, const uint8_t* row) except -1 nogil:
        matches.count += 1
        self.most_matches = max(self.most_matches, matches.count)
        if likely(matches.count == 1):
            matches.first = row
            return 0
        self.links.reserve(self.links.size + sizeof(Link))
        cdef Link* links = <Link*>self.links.data
        cdef uint32_t new = self.links.size // sizeof(Link)
        self.links.size += sizeof(Link)
        links[new] = Link(row, new)
        if matches.count == 2:
            self.repeated_keys += 1
        else:
            links[new].following, links[matches.last].following = links[matches.last].following, new
        matches.last = new
        return 0

    cdef void find(self, Column keys, int64_t start, int64_t count,
                   const Matches** found) noexcept nogil:
        """Look up at most a stride of keys, in stages. Any number of threads may do so at once."""
        cdef uint32_t hashes[STRIDE]
        cdef const uint64_t* slots = <const uint64_t*>self.table.slots.data
        cdef const int64_t* starts = keys.starts + start
        cdef const int64_t* ends = keys.ends + start
        cdef const uint64_t* row
        cdef uint32_t likely_rows[STRIDE]
        cdef const uint8_t* key
        cdef int64_t i, size
        cdef int bits = self.table.slot_bits
        for i in range(count):
            hashes[i] = _finish_hash(_hash_any(keys.data + starts[i], ends[i] - starts[i], _seed))
            prefetch(slots + _first_slot(hashes[i], bits))
        for i in range(count):
            likely_rows[i] = _likely_row(slots + _first_slot(hashes[i], bits), hashes[i])
            prefetch(self.table._row(max(likely_rows[i], 1) - 1))
        for i in range(count):
            row = self.table._row(max(likely_rows[i], 1) - 1)
            key, size = keys.data + starts[i], ends[i] - starts[i]
            if not (likely_rows[i] and self._holds(row, key, size)):
                row = self._search(hashes[i], key, size)
            found[i] = <const Matches*>(row + 2) if row else NULL

    cdef inline bint _holds(self, const uint64_t* row, const uint8_t* key,
                            int64_t size) noexcept nogil:
        cdef uint64_t low, high
        if size > SHORT_KEY:
            return row[1] == LONG_KEY | size and _same_long(
                self.table.arena.data + row[0], key, size)
        low, high = _short_words(key, size)
        return row[0] == low and row[1] == high

    cdef const uint64_t* _search(self, uint32_t hashed, const uint8_t* key,
                                 int64_t size) noexcept nogil:
        cdef const uint64_t* slots = <const uint64_t*>self.table.slots.data
        cdef uint32_t at = _first_slot(hashed, self.table.slot_bits)
        while slots[at]:
            if slots[at] >> 32 == hashed and self._holds(
                    self.table._row(<uint32_t>slots[at] - 1), key, size):
                return self.table._row(<uint32_t>slots[at] - 1)
            at = (at + 1) & low_bits(self.table.slot_bits)
        return NULL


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
        cdef const Matches* found[STRIDE]
        cdef const Link* links = <const Link*>self.table.links.data
        cdef const uint8_t* absent = NULL
        cdef int64_t i, row, _, start = 0, count = 0, room = max(chunk.rows, LEAST_BATCH)
        cdef bint is_one_each = True
        cdef uint32_t link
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
                if found[i] == NULL or unlikely(found[i].count == 0):
                    cursors[count] = absent
                    count += absent != NULL
                    self.unmatched += 1
                    continue
                cursors[count] = found[i].first
                count += 1
                if unlikely(found[i].count > 1):
                    self.matched_several += 1
                    link, is_one_each = found[i].last, False
                    for _ in range(found[i].count - 1):
                        if count >= room:
                            self._pass_joined(chunk, count, False)
                            count = 0
                        link = links[link].following
                        origins[count], cursors[count] = row, links[link].row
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
