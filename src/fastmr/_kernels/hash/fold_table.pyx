# A key table whose rows hold states, and the same states over keys that are sorted already.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._core cimport Buffer, Column, KeyCodec, Kind, new_column, reused_spans

from fastmr._core import Batch

cdef enum:
    TAKEN_AT_ONCE = 256
    LARGEST_PAGE = (2 << 20) - 64
    WARMED_TABLE = 4 << 20
    MISSING_FIELD = 0xFF  # How the key codec begins a field that is missing.


@cython.final
cdef class FoldTable:
    cdef _KeyTable table
    cdef _States states

    def __init__(self, operations, int64_t expected=0):
        self.states = _States(operations)
        self.table = _KeyTable(self.states.size, expected)

    def __len__(self):
        return self.table.count

    @property
    def nbytes(self):
        return self.size()

    cdef inline int64_t size(self) noexcept nogil:
        return self.table.nbytes() + self.states.store.nbytes()

    cdef inline int64_t strip(self) noexcept nogil:
        """A large table's rows are updated while they are still in cache."""
        return STRIP if self.table.count <= CACHED_KEYS else STRIDE

    cdef inline Cells rows(self, const uint32_t* ids, int64_t start, int64_t count) noexcept nogil:
        return Cells(self.table.rows.data + KEY_BYTES, self.table.row_size,
                     self.table.count + self.table.is_frozen, ids, start, count)

    cdef int require_open(self) except -1:
        if not self.table.slots.size:
            raise ValueError("the table is finished")
        return 0

    def add(self, Column keys not None, values, bint merging=False):
        cdef tuple given = tuple(values)
        cdef PyObject** columns = items_of(given)
        if not is_text(keys.kind):
            raise TypeError(f"expected encoded keys, got {keys!r}")
        self.states.check(given, keys.length, merging)
        self.require_open()
        with nogil:
            self._add(keys, columns, merging)

    cdef int _add(self, Column keys, PyObject** columns, bint merging) except -1 nogil:
        cdef uint32_t ids[STRIP]
        cdef int64_t count, start = 0
        self.table.begin(keys)
        while start < keys.length:
            count = min(self.strip(), keys.length - start)
            self.table.look_up(keys, start, start + count, ids)
            self.states.update(self.rows(ids, start, count), columns, merging)
            start += count
        return 0

    def add_slices(self, Slices slices not None, int64_t limit=INT64_MAX):
        self.require_open()
        with nogil:
            self.fold_slices(slices, limit)

    cdef int fold_slices(self, Slices slices, int64_t limit) except -1 nogil:
        if self.size() <= min(WARMED_TABLE, 8 * slices.likely_size()):  # Quicker than row by row.
            _warm(self.table.slots.data, self.table.slots.size)
            _warm(self.table.rows.data, self.table.count * self.table.row_size)
        while (self.size() <= limit or not self.table.count) and slices.unpack_next():
            if slices.has_short_keys:
                self._add_short(slices)
            else:
                self._add(<Column>slices.columns[0], slices.columns + 1, slices.holds_states)
        return 0

    cdef int _add_short(self, Slices slices) except -1 nogil:
        cdef uint32_t ids[STRIDE]
        cdef int64_t count, start = 0
        while start < slices.rows:
            count = min(STRIDE, slices.rows - start)
            self.table.find_short(<const KeyWords*>slices.words.data + start, count, ids)
            self.states.update(self.rows(ids, start, count), slices.columns + 1,
                               slices.holds_states)
            start += count
        return 0

    def count_pairs(self, FoldTable pairs not None, KeyCodec codec not None, int64_t fields,
                    int64_t state):
        if not 0 <= state < self.states.count or (
                self.states.states[state].operation != COUNT_DISTINCT):
            raise ValueError(f"state {state} is not COUNT_DISTINCT")
        cdef Column keys = reused_spans(Kind.RAW)
        cdef Column pair_keys = new_column(Kind.RAW, STRIP)
        cdef uint32_t ids[STRIP]
        cdef uint8_t present[STRIP]
        cdef int64_t i, count, start = 0
        cdef Cells cells
        self.require_open()
        with nogil:
            while start < pairs.table.count:
                count = min(STRIP, pairs.table.count - start)
                for i in range(count):
                    ids[i] = start + i
                pair_keys.clear()
                pairs.table.copy_keys(ids, count, pair_keys)
                keys.point_into(pair_keys, count)
                for i in range(count):
                    present[i] = keys.data[pair_keys.starts[i]] != MISSING_FIELD
                    keys.ends[i] = pair_keys.ends[i]
                    keys.starts[i] = codec.skip(fields, keys.data, pair_keys.starts[i],
                                                keys.ends[i])
                self.table.begin(keys)
                self.table.look_up(keys, 0, count, ids)
                cells = self.rows(ids, 0, count)
                cells.first += self.states.states[state].offset
                count_rows(cells, present)
                start += count

    def absorb(self, FoldTable other not None):
        if other.table.row_size != self.table.row_size or other.states.count != self.states.count:
            raise ValueError("the tables have different states")
        self.states.adopt(other.states, self.table.count * self.table.row_size)
        self.table.close()
        with nogil:
            _append_rows(self.table, other.table)

    def dealt(self, int64_t partitions, int64_t level=0):
        cdef _Dealer dealer = _Dealer(partitions, level, min(2 * self.size(), LARGEST_PAGE), [])
        batch = self.take()
        dealer.deal_all(batch.keys, batch.values, True)
        return dealer.take()

    def keys(self):
        cdef Column keys = new_column(Kind.RAW, self.table.count)
        self.table.copy_keys(NULL, self.table.count, keys)
        return keys

    def finish(self):
        return self.table.finish()

    def row_numbers(self):
        cdef Column rows = new_column(Kind.INDEX, self.table.count)
        cdef int64_t i
        with nogil:
            for i in range(self.table.count):
                (<uint32_t*>rows.data)[i] = i
        rows.length = self.table.count
        return rows

    def take(self, Column rows=None):
        if rows is None:
            rows = self.row_numbers()
        elif rows.kind != Kind.INDEX:
            raise TypeError(f"expected row numbers, got {rows!r}")
        cdef int64_t i, count = rows.length
        cdef const uint32_t* ids = <const uint32_t*>rows.data
        cdef uint32_t highest = 0
        for i in range(count):
            highest = max(highest, ids[i])
        if count and highest >= self.table.count:
            raise IndexError(highest)
        cdef int64_t long_bytes = self.table.arena.size // max(self.table.count, 1)  # On average.
        cdef Column keys = new_column(Kind.RAW, count)
        cdef tuple states = self.states.new_columns(count)
        cdef PyObject** columns = items_of(states)
        with nogil:
            keys.reserve(count, count * (SHORT_KEY + long_bytes))
            while keys.length < count:  # By strips, so that each row is fetched once.
                i = keys.length
                self.table.copy_keys(ids + i, min(TAKEN_AT_ONCE, count - i), keys,
                                     max(count - i - TAKEN_AT_ONCE, 0))
                self.states.copy(self.rows(ids + i, 0, keys.length - i), columns)
        return Batch(keys, Column.counting(count + 1),
                     self.states.completed(states, ids, self.table.row_size))


cdef int _append_rows(_KeyTable table, _KeyTable more) except -1 nogil:
    cdef int64_t i, moved = table.arena.size
    cdef uint64_t* row
    table.rows.size = table.count * table.row_size
    _append(table.rows, more.rows.data, more.count * more.row_size)
    if more.arena.size:
        _append(table.arena, more.arena.data, more.arena.size)
        for i in range(more.count):
            row = table._row(table.count + i)
            row[0] += moved * (row[1] >= LONG_KEY)
    table.count += more.count
    return 0


def fold_groups(batch, operations, earlier=None, bint merging=False):
    cdef _States states = _States(operations)
    cdef Column edges = batch.bounds
    cdef tuple values = batch.values, before = tuple(earlier or ())
    cdef int64_t groups = edges.length - 1, records = batch.records, group = 0, i
    cdef Buffer held = Buffer(groups * states.size)
    cdef uint32_t ids[STRIP]
    cdef Cells rows = Cells(held.data, states.size, groups, &ids[0], 0, 1)
    cdef const int64_t* bounds = <const int64_t*>edges.data
    cdef PyObject** columns = items_of(values)
    states.check(values, records, merging)
    memset(held.data, 0, held.size)
    if before and groups:
        ids[0] = 0
        states.check(before, 1, True)
        states.update(rows, items_of(before), True)
    with nogil:
        while rows.start < records:
            rows.count = min(STRIP, records - rows.start)
            for i in range(rows.count):
                group += rows.start + i == bounds[group + 1]
                ids[i] = group
            states.update(rows, columns, merging)
            rows.start += rows.count
    cdef tuple folded = states.new_columns(groups)
    columns = items_of(folded)
    with nogil:
        group = 0
        while group < groups:
            rows.count = min(STRIP, groups - group)
            for i in range(rows.count):
                ids[i] = group + i
            states.copy(rows, columns)
            group += rows.count
    return states.completed(folded, NULL, states.size)
