# Large blocks, which are mapped so that they get huge pages and can grow without being copied.
#
# The system clears every fresh page, which can take as long as the work that fills it. So where the
# memory limit has room, some freed pages are kept for later blocks and later jobs. When a job
# ends, the system is told that it may take them back whenever it is short.
#
# Some hypervisors take back the huge pages that have been free for a few seconds, and each then
# costs several times what its small pages would. A short job cannot earn that back. So a process
# times its first huge page, and if that was slow, a short job goes on with small ones.
from libc.stdint cimport int64_t, uint8_t
from libcpp.mutex cimport mutex
from posix.mman cimport (
    MADV_FREE, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, madvise, mmap, munmap)
from posix.time cimport CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec

cdef extern from * nogil:
    """
    #ifdef __linux__
    #define fastmr_remap(at, size, wanted) mremap(at, size, wanted, MREMAP_MAYMOVE)
    #define fastmr_advise(at, size, huge) madvise(at, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE)
    #else
    #define fastmr_remap(at, size, wanted) MAP_FAILED
    #define fastmr_advise(at, size, huge)
    #endif
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad)
    #endif
    """
    void* remap "fastmr_remap"(void* at, size_t size, size_t wanted)
    void advise_page_size "fastmr_advise"(void* at, size_t size, bint huge)
    void malloc_trim(size_t pad)

cdef enum:
    HUGE_PAGE = 2 << 20
    MOST_EXTENTS = 256

cdef struct Extent:  # Some whole huge pages.
    uint8_t* start
    int64_t size

cdef mutex _extents_lock
cdef Extent _extents[MOST_EXTENTS]  # No two are neighbours.
cdef int64_t _extent_count, _kept_bytes, _most_kept
cdef bint _has_unoffered
cdef mutex _trial_lock
cdef int64_t _patience  # for the first huge page, in nanoseconds; or 0 if it is not to be timed
cdef bint _has_had_huge_page, _uses_small_pages


def limit_wait_for_huge_pages(double seconds):
    global _patience, _uses_small_pages
    _patience = <int64_t>(1e9 * seconds)
    _uses_small_pages &= _patience > 0


def keep_freed_memory(int64_t limit):
    global _most_kept
    cdef Extent extent
    with nogil:
        _most_kept = min(max(limit, 0) // HUGE_PAGE, MOST_EXTENTS) * HUGE_PAGE
        while _kept_bytes > _most_kept:
            extent = _take_kept(_kept_bytes - _most_kept, False)
            munmap(extent.start, extent.size)


def offer_freed_memory():
    global _has_unoffered
    cdef int64_t i
    if _uses_small_pages:  # Later jobs in the process are better off with huge ones.
        limit_wait_for_huge_pages(0)
        keep_freed_memory(0)
    if not _has_unoffered:
        return
    with nogil:
        _extents_lock.lock()
        for i in range(_extent_count):
            madvise(_extents[i].start, _extents[i].size, MADV_FREE)
        _has_unoffered = False
        _extents_lock.unlock()


def return_freed_memory():
    with nogil:
        malloc_trim(0)


cdef Extent _cut(int64_t i, int64_t size, bint from_start) noexcept nogil:
    """Take up to `size` bytes from a kept extent. The caller holds the lock."""
    global _extent_count, _kept_bytes
    size = min(size, _extents[i].size)
    cdef uint8_t* start = _extents[i].start + (0 if from_start else _extents[i].size - size)
    cdef Extent taken = Extent(start, size)
    _extents[i].start += size * from_start
    _extents[i].size -= size
    _kept_bytes -= size
    if _extents[i].size == 0:
        _extent_count -= 1
        _extents[i] = _extents[_extent_count]
    return taken


cdef Extent _take_kept(int64_t size, bint will_grow) noexcept nogil:
    """The best fit, or else the largest. A block that will grow gets room after it."""
    cdef Extent taken = Extent(NULL, 0)
    cdef int64_t i, best = 0
    _extents_lock.lock()
    for i in range(1, _extent_count):
        if (_extents[i].size > _extents[best].size if will_grow or _extents[best].size < size
                else size <= _extents[i].size < _extents[best].size):
            best = i
    if _extent_count:
        taken = _cut(best, size, will_grow)
    _extents_lock.unlock()
    return taken


cdef int64_t _thread_nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now)
    return now.tv_sec * 1000000000 + now.tv_nsec


cdef void _choose_page_size(uint8_t* fresh, int64_t size) noexcept nogil:
    global _has_had_huge_page, _uses_small_pages
    cdef int64_t started
    _trial_lock.lock()
    if size and _patience and not _has_had_huge_page:
        advise_page_size(fresh, size, True)
        started = _thread_nanoseconds()
        (<volatile uint8_t*>fresh)[0] = 0
        _uses_small_pages = _thread_nanoseconds() - started > _patience
    _has_had_huge_page |= size > 0
    _trial_lock.unlock()
    advise_page_size(fresh, size, not _uses_small_pages)


cdef uint8_t* map_pages(int64_t size, int64_t huge, bint will_grow) noexcept nogil:
    """If they are fresh, only the first `huge` bytes get huge pages."""
    cdef Extent kept = _take_kept(size, will_grow)
    cdef void* block = kept.start
    if 0 < kept.size < size and (block := remap(kept.start, kept.size, size)) == MAP_FAILED:
        munmap(kept.start, kept.size)
    elif block:
        return <uint8_t*>block
    block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    if block == MAP_FAILED:
        return NULL
    _choose_page_size(<uint8_t*>block, huge)
    return <uint8_t*>block


cdef uint8_t* grow_pages(uint8_t* block, int64_t size, int64_t wanted) noexcept nogil:
    """Return where the block now is, or NULL if it must be copied."""
    cdef int64_t i
    cdef bint has_room = False
    _extents_lock.lock()
    for i in range(_extent_count):
        if _extents[i].start == block + size and _extents[i].size >= wanted - size:
            has_room = _cut(i, wanted - size, True).size
            break
    _extents_lock.unlock()
    if has_room:
        return block
    cdef void* moved = remap(block, size, wanted)
    return <uint8_t*>(NULL if moved == MAP_FAILED else moved)


cdef void release_pages(uint8_t* block, int64_t size) noexcept nogil:
    global _extent_count, _kept_bytes, _has_unoffered
    cdef Extent own = Extent(block, min(size, max(_most_kept - _kept_bytes, 0))), other
    cdef int64_t i
    if own.size < size:
        munmap(block + own.size, size - own.size)
    if own.size == 0:
        return
    # Only pages that are alike can be remapped together.
    advise_page_size(block, own.size, not _uses_small_pages)
    _extents_lock.lock()
    cdef bint has_room = _kept_bytes + own.size <= _most_kept
    for i in range(_extent_count - 1 if has_room else -1, -1, -1):
        other = _extents[i]
        if other.start + other.size == own.start:
            own.start = other.start
        elif other.start != own.start + own.size:
            continue
        own.size += _cut(i, other.size, True).size
    if has_room:
        _extents[_extent_count], _has_unoffered = own, True
        _extent_count, _kept_bytes = _extent_count + 1, _kept_bytes + own.size
    _extents_lock.unlock()
    if not has_room:  # Another thread has used it up meanwhile.
        munmap(own.start, own.size)
