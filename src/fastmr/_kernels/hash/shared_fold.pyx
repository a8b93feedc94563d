# Fold tables that threads share, so that each of many keys is held and sorted once, not by each.
#
# A key's hash picks its table. A thread orders its block by table, and then takes each table's
# lock in turn, passing over those that are busy.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t
from libcpp.mutex cimport mutex

cdef enum:
    MOST_SHARDS = 256


@cython.final
cdef class SharedFold:
    cdef mutex locks[MOST_SHARDS]  # Never waited for with the GIL: a table takes that to grow.
    cdef int64_t sizes[MOST_SHARDS]
    cdef list tables
    cdef object operations

    def __init__(self, operations, int64_t count):
        if not 0 < count <= MOST_SHARDS:
            raise ValueError(f"count must be from 1 to {MOST_SHARDS}, got {count}")
        self.operations, self.tables = operations, [FoldTable(operations) for _ in range(count)]

    def __len__(self):
        return len(self.tables)

    @property
    def table_sizes(self):
        return [self.sizes[shard] for shard in range(len(self.tables))]

    def add(self, Column keys not None, values):
        cdef int64_t count = len(self.tables)
        cdef Column order = filled_column(INDEX, keys.length)
        cdef Buffer chosen = Buffer(4 * keys.length)
        cdef uint32_t ends[MOST_SHARDS + 2]
        require_kind(keys, TEXT, BINARY)
        cdef tuple given = tuple(values)
        (<FoldTable>self.tables[0]).states.check(given, keys.length)
        cdef Column dealt = spans_within(keys, RAW, keys.length)
        cdef tuple columns = tuple([new_column(column.kind, keys.length) for column in given])
        cdef PyObject** sources = tuple_items(given)
        cdef PyObject** targets = tuple_items(columns)
        cdef PyObject** tables = tuple_items(self.tables)
        cdef uint32_t* rows = <uint32_t*>order.data
        cdef int64_t i, width = len(given)
        with nogil:
            _order_by_bucket(keys, count, <uint32_t*>chosen.data, ends, rows)
            _gather_spans(dealt, keys, rows)
            for i in range(width):
                (<Column>targets[i]).gather(<Column>sources[i], rows, keys.length)
            self._add_dealt(tables, count, dealt, targets, ends)

    cdef int _add_dealt(self, PyObject** tables, int64_t count, Column keys, PyObject** columns,
                        const uint32_t* ends) except -1 nogil:
        cdef int64_t waiting[MOST_SHARDS]
        cdef int64_t i, shard, busy
        for i in range(count):
            waiting[i] = i
        while count:
            busy = 0
            for i in range(count):
                shard = waiting[i]
                if not self.locks[shard].try_lock():
                    if busy < count - 1:
                        waiting[busy], busy = shard, busy + 1
                        continue
                    self.locks[shard].lock()
                try:
                    (<FoldTable>tables[shard])._add(keys, columns, ends[shard], ends[shard + 1])
                    self.sizes[shard] = (<FoldTable>tables[shard]).table.nbytes()
                finally:
                    self.locks[shard].unlock()
            count = busy
        return 0

    def take(self, int64_t shard):
        fresh, shard = FoldTable(self.operations), range(len(self.tables))[shard]
        with nogil:
            self.locks[shard].lock()
        table, self.tables[shard], self.sizes[shard] = self.tables[shard], fresh, 0
        self.locks[shard].unlock()
        return table
