# The tables of a fold's hash partitions, and the rounds in which threads fold parcels into them.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libcpp.atomic cimport atomic


@cython.final
cdef class PartitionTables:
    cdef list tables
    cdef object operations
    cdef tuple parcels  # Of the round.
    cdef int64_t count, room, largest
    cdef atomic[int64_t] unclaimed, size
    cdef public int64_t expected_keys
    cdef public bint is_full

    def __init__(self, operations, int64_t count, int64_t room, int64_t largest):
        self.operations, self.tables, self.count = operations, [None] * count, count
        self.room, self.largest, self.expected_keys = room, largest, 1

    @property
    def nbytes(self):
        return self.size.load()

    @property
    def has_unclaimed(self):
        return self.unclaimed.load() > 0

    def begin_round(self, parcels):
        self.parcels = _checked_parcels(parcels, self.count - 1)
        # Later, even a small allocation could wait with the GIL for other threads' page faults.
        if not self.is_full and not self.size.load():
            self.tables[:] = [FoldTable(self.operations, 1) for _ in self.tables]
            self.size.store(sum([table.nbytes for table in self.tables]))
        self.unclaimed.store(self.count)

    def end_round(self):
        self.parcels = None

    def fold(self):
        cdef Slices slices = Slices()
        cdef int64_t partition
        slices.owner = self.parcels
        with nogil:
            while (partition := self.unclaimed.fetch_sub(1) - 1) >= 0:
                slices.gather(partition)
                if not self.is_full and slices.count:
                    self._fold(partition, slices)
                if self.is_full:
                    break
        return (partition, slices) if partition >= 0 else None

    cdef int _fold(self, int64_t partition, Slices slices) except -1 nogil:
        cdef PyObject** table = items_of(self.tables) + partition
        cdef int64_t before = (<FoldTable>table[0]).size()
        if not (<FoldTable>table[0]).table.count:
            (<FoldTable>table[0]).table.expect(self.expected_keys)
        (<FoldTable>table[0]).fold_slices(
            slices, min(self.room - (self.size.load() - before), self.largest))
        self.size.fetch_add((<FoldTable>table[0]).size() - before)
        self.expected_keys = max((<FoldTable>table[0]).table.count, 1)
        if slices.done < slices.count:
            self.is_full = True
        return 0

    def pop(self, int64_t partition):
        if not 0 <= partition < self.count:
            raise IndexError(partition)
        table, self.tables[partition] = self.tables[partition], None
        if table is not None:
            self.size.fetch_sub((<FoldTable>table).size())
        return table

    def clear(self):
        self.tables[:] = [None] * self.count
        self.size.store(0)
