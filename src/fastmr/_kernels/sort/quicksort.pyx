# Where Hadoop's unstable quicksort leaves equal keys.
#
# The sort is replayed on (rank, record) pairs, since only the outcomes of comparisons matter. It is
# known beforehand where each rank's records will start, so any range whose order cannot change any
# more is dealt straight to its places.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport leading_zeros, low_bits
from fastmr._kernels.forms cimport equal_mask_in, in_best_form, list_bits_in

cdef enum:
    INSERTION_LIMIT = 12
    MOST_DEPTH = 4 * 32
    SHARED_REPLAY = 1 << 16  # fewer records are not worth more threads
    LIST_SLACK = 80          # listing the bits of a mask writes past the last one

cdef struct Ranked:
    uint32_t record
    uint32_t rank

cdef struct Unsorted:
    int64_t start, stop
    int64_t lowest, highest  # its ranks are all those between these
    int64_t budget           # of splits, after which Hadoop turns to a heap sort

cdef struct Replay:
    Ranked* items
    const uint32_t* places
    uint32_t* order
    uint32_t* lists          # three, each with room for a range and the slack
    int64_t left_up_to       # ranges of at most this size are only added to `left`
    Unsorted* left


cdef inline void _exchange(Ranked* a, Ranked* b) noexcept nogil:
    a[0], b[0] = b[0], a[0]


cdef inline void _order_pair(Ranked* a, Ranked* b) noexcept nogil:
    cdef Ranked pair[2]
    cdef bint is_reversed = a.rank > b.rank
    pair[0], pair[1] = a[0], b[0]
    a[0], b[0] = pair[is_reversed], pair[1 - is_reversed]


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


cdef inline (int64_t, int64_t) _split_three_ways(int form, Ranked* items, int64_t count,
                                                 uint32_t* lists) noexcept nogil:
    """Gather the pivot's equals in the middle, and return where they start and stop.

    Hadoop's two cursors branch on every entry. They exchange the nth greater entry from the left
    with the nth lesser from the right, and park equals at whichever end met them. Listing those
    positions first, 64 entries at a time, makes the same exchanges.
    """
    _order_pair(items + count // 2, items)
    _order_pair(items + count // 2, items + count - 1)
    _order_pair(items, items + count - 1)
    cdef uint32_t pivot = items[0].rank
    cdef uint32_t* greater = lists
    cdef uint32_t* lesser = greater + count + LIST_SLACK
    cdef uint32_t* equal = lesser + count + LIST_SLACK
    cdef uint32_t* greater_end = greater
    cdef uint32_t* lesser_end = lesser
    cdef uint32_t* equal_end = equal
    cdef uint8_t sides[64]
    cdef uint64_t within, above, same
    cdef int64_t i, first
    for first in range(1, count, 64):
        for i in range(64):
            sides[i] = (items[first + i].rank > pivot) + (items[first + i].rank >= pivot)
        within = low_bits(count - first)
        above, same = equal_mask_in(form, sides, 2) & within, equal_mask_in(form, sides, 1) & within
        greater_end = list_bits_in(form, above, first, greater_end)
        lesser_end = list_bits_in(form, within ^ above ^ same, first, lesser_end)
        equal_end = list_bits_in(form, same, first, equal_end)
    cdef int64_t equals = equal_end - equal, middle = count, left = 1, right = count
    greater_end[0] = count
    while lesser_end > lesser and greater[0] < (lesser_end - 1)[0]:
        middle = (lesser_end - 1)[0]
        _exchange(items + greater[0], items + middle)
        greater, lesser_end = greater + 1, lesser_end - 1
    middle = min(middle, <int64_t>greater[0])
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


cdef inline void _finish_range(const Replay* replay, Unsorted part) noexcept nogil:
    cdef const Ranked* items = replay.items
    cdef uint32_t taken[INSERTION_LIMIT]
    cdef int64_t i, rank, count = part.stop - part.start
    if count <= INSERTION_LIMIT:  # Hadoop's insertion sort is stable.
        for i in range(INSERTION_LIMIT):
            taken[i] = 0
        for i in range(part.start, part.stop):
            rank = items[i].rank
            replay.order[replay.places[rank] + taken[rank - part.lowest]] = items[i].record
            taken[rank - part.lowest] += 1
    elif part.highest - part.lowest + 1 == count:  # No key repeats.
        for i in range(part.start, part.stop):
            replay.order[replay.places[items[i].rank]] = items[i].record
    else:
        _heap_sort(replay.items + part.start, count)
        for i in range(part.start, part.stop):
            replay.order[i] = items[i].record


cdef int64_t _replay(int form, Replay* replay, Unsorted part) noexcept nogil:
    cdef Unsorted waiting[MOST_DEPTH + 1]
    cdef Ranked* items = replay.items
    cdef int64_t i, count, before, after, pivot, depth = 0
    while True:
        count = part.stop - part.start
        if count <= replay.left_up_to:
            replay.left[0] = part
            replay.left += 1
        elif count <= max(INSERTION_LIMIT, part.highest - part.lowest + 1) or part.budget == 0:
            _finish_range(replay, part)
        else:
            before, after = _split_three_ways(form, items + part.start, count, replay.lists)
            before, after = part.start + before, part.start + after
            pivot, part.budget = items[before].rank, part.budget - 1
            for i in range(before, after):
                replay.order[i] = items[i].record
            waiting[depth] = Unsorted(after, part.stop, pivot + 1, part.highest, part.budget)
            part.stop, part.highest, depth = before, pivot - 1, depth + 1
            continue
        if depth == 0:
            return 0
        depth -= 1
        part = waiting[depth]


@cython.final
cdef class _Quicksort:
    cdef Replay whole

    def finish(self, Unsorted part):
        cdef Buffer lists = Buffer(_list_bytes(part.stop - part.start))
        cdef Replay replay = self.whole
        replay.lists, replay.left_up_to = <uint32_t*>lists.data, -1
        with nogil:
            in_best_form(_replay, &replay, part)


cdef inline int64_t _list_bytes(int64_t count) noexcept nogil:
    return 3 * sizeof(uint32_t) * (count + LIST_SLACK)


cdef int hadoop_order(const uint32_t* ranks, int64_t count, const uint32_t* places, int64_t groups,
                      uint32_t* order, int64_t threads) except -1:
    """`places` says where each rank's records start once sorted. `order` may be `ranks`."""
    cdef int64_t i, shares = 4 * threads if threads > 1 and count >= SHARED_REPLAY else 0
    cdef Buffer items = Buffer(sizeof(Ranked) * (count + 64)), lists = Buffer(_list_bytes(count))
    cdef Buffer left = Buffer(sizeof(Unsorted) * (shares * MOST_DEPTH + 1))
    cdef _Quicksort sort = _Quicksort.__new__(_Quicksort)
    cdef Unsorted whole = Unsorted(0, count, 0, groups - 1,
                                   4 * (64 - leading_zeros(max(count - 1, 1))))
    sort.whole = Replay(<Ranked*>items.data, places, order, <uint32_t*>lists.data,
                        count // shares if shares else -1, <Unsorted*>left.data)
    with nogil:
        for i in range(count):  # Hadoop lays its index down backwards.
            sort.whole.items[count - 1 - i] = Ranked(i, ranks[i])
        in_best_form(_replay, &sort.whole, whole)
    lists = None
    parts = [part for part in (<Unsorted*>left.data)[:sort.whole.left - <Unsorted*>left.data]]
    parts.sort(key=_less_size)
    _for_each(sort.finish, parts, threads)
    return 0


def _less_size(part):
    return part["start"] - part["stop"]
