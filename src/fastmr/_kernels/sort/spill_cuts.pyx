# Where a Hadoop map task cuts its spills, which is one of the things that order a key's values.
cimport cython
from libc.stdint cimport int64_t, uint32_t

from fastmr._kernels.bits cimport unlikely

cdef enum:
    RECORD_OVERHEAD = 16  # Hadoop's own bookkeeping for each record in its buffer


@cython.final
cdef class SpillCutter:
    cdef int64_t ring, limit
    cdef int64_t origin, records, size  # of the spill being filled
    cdef int64_t position               # where in the ring its next byte goes
    cdef int64_t all_records, all_bytes

    def __init__(self, int64_t ring_size, double spill_share):
        if ring_size < 1 or not 0 < spill_share <= 1:
            raise ValueError("expected a size above 0, and a share above 0 and up to 1")
        self.ring, self.limit = ring_size, <int64_t>(<float>ring_size * <float>spill_share)

    def cuts(self, Column key_sizes not None, Column value_sizes not None):
        require_kind(key_sizes, INDEX, INDEX)
        require_kind(value_sizes, INDEX, INDEX)
        cdef Column cuts = new_column(INT64, 0)
        common_length((key_sizes, value_sizes))
        with nogil:
            self.find_cuts(key_sizes, value_sizes, cuts)
        return cuts.to_list()

    cdef int find_cuts(self, Column key_sizes, Column value_sizes, Column cuts) except -1 nogil:
        cdef int64_t row, used, key, rows = key_sizes.length
        cdef int64_t size = sum_of_counts(key_sizes) + sum_of_counts(value_sizes)
        used = (self.origin & 15) + RECORD_OVERHEAD * (self.records + rows) + self.size + size
        if used < self.limit and self.position + size < self.ring:  # As in nearly every chunk.
            self._take(rows, size)
            return 0
        for row in range(rows):
            used = (self.origin & 15) + RECORD_OVERHEAD * (self.records + 1) + self.size
            if unlikely(used >= self.limit and self.records):
                cuts.push_integer(row)
                self._open_spill(self.ring - used)
            key = (<uint32_t*>key_sizes.data)[row]
            size = key + (<uint32_t*>value_sizes.data)[row]
            if unlikely(self.position + key > self.ring):  # A key may not wrap around the ring.
                self.size += self.ring - self.position
                self.position = 0
            self._take(1, size)
        return 0

    cdef inline void _take(self, int64_t records, int64_t size) noexcept nogil:
        self.position += size
        if unlikely(self.position >= self.ring):
            self.position %= self.ring
        self.size += size
        self.records += records
        self.all_bytes += size
        self.all_records += records

    cdef void _open_spill(self, int64_t free) noexcept nogil:
        cdef int64_t average = self.all_bytes // self.all_records
        cdef int64_t gap = max(2 * RECORD_OVERHEAD - 1, min(
            free // 2, free // (RECORD_OVERHEAD + average) * RECORD_OVERHEAD))
        self.origin = self.position = (self.origin + self.size + gap) % self.ring
        self.records = self.size = 0
