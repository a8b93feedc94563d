# The two things inside a Hadoop map task that decide the order of a key's values: where it cuts
# its spills, and where its unstable quicksort leaves equal keys.
#
# The sort is replayed on (rank, record) pairs, since only the outcomes of comparisons matter.
cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport leading_zeros, unlikely

cdef enum:
    RECORD_OVERHEAD = 16  # Hadoop's own bookkeeping for each record in its buffer
    INSERTION_LIMIT = 12

cdef struct Ranked:
    uint32_t record
    uint32_t rank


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
        cdef int64_t row, used, key, size
        for row in range(key_sizes.length):
            used = (self.origin & 15) + RECORD_OVERHEAD * (self.records + 1) + self.size
            if unlikely(used >= self.limit and self.records):
                cuts.push_integer(row)
                self._open_spill(self.ring - used)
            key = (<uint32_t*>key_sizes.data)[row]
            size = key + (<uint32_t*>value_sizes.data)[row]
            if unlikely(self.position + key > self.ring):  # A key may not wrap around the ring.
                self.size += self.ring - self.position
                self.position = 0
            self.position += size
            if unlikely(self.position >= self.ring):
                self.position %= self.ring
            self.size += size
            self.records += 1
            self.all_bytes += size
            self.all_records += 1
        return 0

    cdef void _open_spill(self, int64_t free) noexcept nogil:
        cdef int64_t average = self.all_bytes // self.all_records
        cdef int64_t gap = max(2 * RECORD_OVERHEAD - 1, min(
            free // 2, free // (RECORD_OVERHEAD + average) * RECORD_OVERHEAD))
        self.origin = self.position = (self.origin + self.size + gap) % self.ring
        self.records = self.size = 0


cdef inline void _exchange(Ranked* a, Ranked* b) noexcept nogil:
    a[0], b[0] = b[0], a[0]


cdef inline void _order_pair(Ranked* a, Ranked* b) noexcept nogil:
    if a.rank > b.rank:
        _exchange(a, b)


cdef void _sink_ranked(Ranked* items, int64_t at, int64_t count) noexcept nogil:
    cdef int64_t child = 2 * at + 1
    while child < count:
        child += child + 1 < count and items[child + 1].rank > items[child].rank
        if items[at].rank >= items[child].rank:
            return
        _exchange(items + at, items + child)
        at, child = child, 2 * child + 1


cdef void _heap_sort(Ranked* items, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count // 2 - 1, -1, -1):
        _sink_ranked(items, i, count)
    for i in range(count - 1, 0, -1):
        _exchange(items, items + i)
        _sink_ranked(items, 0, i)


cdef void _stable_sort(Ranked* items, int64_t count) noexcept nogil:
    # Counting the smaller entries, with the position as the tie-breaker, needs no branches.
    cdef uint64_t tagged[INSERTION_LIMIT]
    cdef Ranked copy[INSERTION_LIMIT]
    cdef int64_t i, j, place
    for i in range(count):
        copy[i], tagged[i] = items[i], <uint64_t>items[i].rank << 4 | i
    for i in range(count):
        place = 0
        for j in range(count):
            place += tagged[j] < tagged[i]
        items[place] = copy[i]


cdef (int64_t, int64_t) _split_three_ways(Ranked* items, int64_t count, uint32_t* unequal,
                                          uint32_t* equal) noexcept nogil:
    """Gather the pivot's equals in the middle, and return where they start and stop.

    Hadoop's two cursors branch on every entry. They exchange the nth greater entry from the left
    with the nth lesser from the right, and park equals at whichever end met them. Listing those
    positions first, without branches, makes the same exchanges.
    """
    _order_pair(items + count // 2, items)
    _order_pair(items + count // 2, items + count - 1)
    _order_pair(items, items + count - 1)
    cdef uint32_t rank, pivot = items[0].rank
    cdef int64_t i, greater = 0, lesser = count - 1, equals = 0
    for i in range(1, count):  # Greater ones are listed from the front, lesser from the back.
        rank = items[i].rank
        unequal[greater] = unequal[lesser] = equal[equals] = i
        greater += rank > pivot
        lesser -= rank < pivot
        equals += rank == pivot
    cdef int64_t pairs = 0, middle = count, left = 1, right = count
    while pairs < min(greater, count - 1 - lesser) and unequal[pairs] < unequal[lesser + 1 + pairs]:
        middle = unequal[lesser + 1 + pairs]
        _exchange(items + unequal[pairs], items + middle)
        pairs += 1
    if pairs < greater:
        middle = min(middle, <int64_t>unequal[pairs])
    while left <= equals and equal[left - 1] < middle:
        _exchange(items + equal[left - 1], items + left)
        left += 1
    for i in range(equals - 1, left - 2, -1):
        right -= 1
        _exchange(items + equal[i], items + right)
    for i in range(left):
        _exchange(items + left - 1 - i, items + middle - 1 - i)
    for i in range(count - right):
        _exchange(items + right + i, items + middle + i)
    return middle - left, middle + count - right


cdef void _replay(Ranked* items, int64_t start, int64_t stop, int64_t lowest, int64_t highest,
                  int budget, const uint32_t* places, uint32_t* order,
                  uint32_t* spare) noexcept nogil:
    """Write the records of items[start:stop], whose ranks are lowest to highest, to `order`."""
    cdef int64_t i, before, after, pivot
    while stop - start > INSERTION_LIMIT and budget:
        if highest - lowest + 1 == stop - start:  # No key repeats, so each has only one place.
            for i in range(start, stop):
                order[places[items[i].rank]] = items[i].record
            return
        budget -= 1
        before, after = _split_three_ways(items + start, stop - start, order + start, spare)
        pivot = items[start + before].rank
        for i in range(start + before, start + after):
            order[i] = items[i].record
        _replay(items, start, start + before, lowest, pivot - 1, budget, places, order, spare)
        start, lowest = start + after, pivot + 1
    if stop - start > INSERTION_LIMIT:
        _heap_sort(items + start, stop - start)
    else:
        _stable_sort(items + start, stop - start)
    for i in range(start, stop):
        order[i] = items[i].record


cdef int hadoop_order(const uint32_t* ranks, int64_t count, const uint32_t* places, int64_t groups,
                      Buffer scratch, uint32_t* order) except -1 nogil:
    """`places` says where each rank's records start once sorted. `order` may be `ranks`."""
    cdef int64_t i
    scratch.reserve((sizeof(Ranked) + 4) * count)
    cdef Ranked* items = <Ranked*>scratch.data
    for i in range(count):  # Hadoop lays its index down backwards.
        items[count - 1 - i] = Ranked(i, ranks[i])
    _replay(items, 0, count, 0, groups - 1, 4 * (64 - leading_zeros(max(count - 1, 1))), places,
            order, <uint32_t*>(items + count))
    return 0
