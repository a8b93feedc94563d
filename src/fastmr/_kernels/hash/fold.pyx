# The fold plan's table: a key table whose rows hold states.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t


@cython.final
cdef class FoldTable:
    cdef _KeyTable table
    cdef _States states
    cdef readonly int64_t records

    def __init__(self, operations):
        self.states = _States(operations)
        self.table = _KeyTable(self.states.size)

    def __len__(self):
        return self.table.count

    @property
    def nbytes(self):
        return self.table.nbytes()

    cdef inline Rows _rows(self) noexcept nogil:
        return Rows(self.table.rows.data + KEY_BYTES, self.table.row_size, self.table.count)

    def add(self, Column keys not None, values):
        cdef tuple given = tuple(values)
        cdef PyObject** columns = tuple_items(given)
        require_kind(keys, TEXT, BINARY)
        self.states.check(given, keys.length)
        if not self.table.slots.size:
            raise ValueError("the table is finished")
        with nogil:
            self._add(keys, columns, 0, keys.length)

    cdef int _add(self, Column keys, PyObject** columns, int64_t start,
                  int64_t stop) except -1 nogil:
        cdef uint32_t ids[TALLY_ROWS]
        cdef int count
        self.table.begin(keys)
        self.records += stop - start
        while start < stop:  # A large table's rows are updated while they are still in cache.
            count = min(TALLY_ROWS if self.table.count <= TALLY_KEYS else STRIDE, stop - start)
            self.table.look_up(keys, start, start + count, ids)
            self.states.update(self._rows(), ids, columns, start, count)
            start += count
        return 0

    def finish(self):
        return self.table.finish()

    def take(self, Column rows not None):
        require_kind(rows, INDEX, INDEX)
        cdef const uint32_t* ids = <const uint32_t*>rows.data
        cdef Column keys = new_column(RAW, rows.length)
        cdef int64_t i
        for i in range(rows.length):
            if ids[i] >= self.table.count:
                raise IndexError(ids[i])
        cdef tuple states = self.states.new_columns(rows.length)
        cdef PyObject** columns = tuple_items(states)
        with nogil:
            while keys.length < rows.length:  # By strips, so that each row is fetched once.
                i = keys.length
                self.table.copy_keys(ids + i, min(GATHER_STRIP, rows.length - i), keys)
                self.states.copy(self._rows(), ids, i, keys.length, columns)
        return Batch(keys, Column.counting(rows.length + 1), self.states.widened(states, ids))
