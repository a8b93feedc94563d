# The heap of a k-way merge. It is binary, and nothing in it moves on a tie, as in Hadoop.
#
# It has room for twice as many places as there are sources, and those not in use are vacant.
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t

from fastmr._kernels.bits cimport key_prefix, leading_zeros, likely, low_bits, unlikely

cdef struct Place:  # With the prefix of its next key here, most steps touch no source.
    uint64_t prefix
    void* source

# Whether one source's next key comes before another's, when their prefixes tie.
ctypedef bint (*Tiebreak)(const void* a, const void* b, bint stable) noexcept nogil


cdef inline uint64_t place_prefix(const uint8_t* key, int64_t size) noexcept nogil:
    """The two highest prefixes are kept for vacant places."""
    return min(key_prefix(key, size), UINT64_MAX - 2)


cdef inline void vacate(Place* heap, int64_t at) noexcept nogil:
    heap[at] = Place(UINT64_MAX - (at & 1), NULL)  # Two neighbours never tie.


cdef inline bint place_precedes(Place a, Place b, Tiebreak tiebreak, bint stable) noexcept nogil:
    if likely(a.prefix != b.prefix):
        return a.prefix < b.prefix
    return tiebreak(a.source, b.source, stable)


cdef inline void heap_add(Place* heap, int64_t size, Place rising, Tiebreak tiebreak,
                          bint stable) noexcept nogil:
    """`size` does not count the new place."""
    while size and place_precedes(rising, heap[(size - 1) // 2], tiebreak, stable):
        heap[size], size = heap[(size - 1) // 2], (size - 1) // 2
    heap[size] = rising


cdef inline void heap_replace_top(Place* heap, int64_t size, Place sinking, Tiebreak tiebreak,
                                  bint stable) noexcept nogil:
    # Where it comes to rest cannot be predicted. So this walks on to the last level, which vacant
    # places fill up, and from that place on only overwrites it.
    cdef int64_t sinks, at = 0, child = 1, places = low_bits(64 - leading_zeros(size))
    cdef Place rising
    while child < places:
        child += place_precedes(heap[child + 1], heap[child], tiebreak, stable)
        rising = heap[child]
        sinks = rising.prefix < sinking.prefix
        if unlikely(rising.prefix == sinking.prefix or not (sinks | at)):
            if not place_precedes(rising, sinking, tiebreak, stable):
                break
            sinks = True
        heap[at] = rising
        at += (child - at) & -sinks
        child = 2 * child + 1
    heap[at] = sinking


cdef inline Place heap_take_last(Place* heap, int64_t size) noexcept nogil:
    """It replaces the top, once that source is spent. `size` does not count it."""
    cdef Place last = heap[size]
    vacate(heap, size)
    return last
