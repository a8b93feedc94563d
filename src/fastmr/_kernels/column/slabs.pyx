# Middling blocks, cut one after another from huge pages.
#
# A job that keeps many of them, as for a large result, would otherwise take a fault for every small
# page. A slab is released once all of its blocks are, so slabs may hold more than is in use. That
# is why they are used only where the memory limit has room for freed pages, and only up to as much.
from cython.operator cimport dereference
from libc.stdint cimport int64_t, uint8_t
from libcpp.map cimport map as sorted_map
from libcpp.mutex cimport mutex

ctypedef uint8_t* Address

cdef mutex _slabs_lock
cdef sorted_map[Address, int64_t] _slabs  # by the end of each, how many of its blocks are in use
cdef uint8_t* _slab_end
cdef int64_t _slab_room  # in the slab that is being cut


cdef uint8_t* cut_from_slab(int64_t size) noexcept nogil:
    """Return NULL if there may be no more slabs."""
    global _slab_end, _slab_room
    cdef uint8_t* block = NULL
    _slabs_lock.lock()
    if size > _slab_room and <int64_t>_slabs.size() * HUGE_PAGE < _most_kept:
        block = map_pages(HUGE_PAGE, HUGE_PAGE, False)
        if block:
            _slab_end, _slab_room = block + HUGE_PAGE, HUGE_PAGE
    if size <= _slab_room:
        block = _slab_end - _slab_room
        _slab_room -= size
        _slabs[_slab_end] += 1
    _slabs_lock.unlock()
    return block


cdef bint return_to_slab(uint8_t* block) noexcept nogil:
    """Return False if it is from none."""
    global _slab_room
    cdef uint8_t* end = NULL
    cdef bint is_unused = False
    _slabs_lock.lock()
    cdef sorted_map[Address, int64_t].iterator slab = _slabs.upper_bound(block)
    if slab != _slabs.end() and dereference(slab).first - HUGE_PAGE <= block:
        end = dereference(slab).first
        _slabs[end] -= 1
        is_unused = _slabs[end] == 0
    if is_unused:
        _slabs.erase(slab)
        _slab_room *= end != _slab_end
    _slabs_lock.unlock()
    if is_unused:
        release_pages(end - HUGE_PAGE, HUGE_PAGE)
    return end != NULL
