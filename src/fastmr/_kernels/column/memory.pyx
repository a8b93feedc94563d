# Growable memory that needs no GIL.
#
# A job makes and drops a few block-sized buffers thousands of times a second, and malloc would
# hand each back to the system and fault it in again, so those are pooled. Each thread has a pool of
# its own, and looks in the others only when that is empty. Small blocks are left to malloc, which
# caches them for each thread too. Any that fills a huge page comes from pages.pyx.
cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from libcpp.atomic cimport atomic
from libcpp.mutex cimport mutex

from fastmr._kernels.bits cimport leading_zeros, unlikely

import os

cdef extern from "<stdlib.h>" nogil:
    void* aligned_alloc(size_t alignment, size_t size)

cdef extern from * nogil:
    """
    #ifdef __SANITIZE_ADDRESS__
    #define FASTMR_SANITIZING 1
    #else
    #define FASTMR_SANITIZING 0
    #endif
    static thread_local int fastmr_thread_number = 0;
    """
    int thread_number "fastmr_thread_number"  # From 1, or 0 until the thread first uses a pool.
    const bint SANITIZING "FASTMR_SANITIZING"

cdef enum:
    PADDING = 64
    SMALLEST_POOLED = 16 << 10
    SMALLEST_CUT = 64 << 10
    LARGEST_POOLED = 4 << 20
    POOL_LIMIT = 24 << 20
    POOLS = 64

cdef mutex _pool_locks[POOLS]
# In each pool, a list for each power of two, linked through the blocks' first bytes.
cdef uint8_t* _pools[POOLS][32]
cdef atomic[int] _threads_seen
cdef atomic[int64_t] _pooled
cdef atomic[int64_t] _in_use  # Of blocks that could be pooled.
# More threads free more blocks at once. Tying that to use keeps a small memory limit safe.
cdef int64_t _most_extra = 4 * max((os.cpu_count() or 1) - 2, 0) << 20


cdef int64_t _block_size(int64_t size) noexcept nogil:
    if SANITIZING:  # Exact blocks let the sanitizer see every overrun.
        return size
    if size > LARGEST_POOLED:
        return (size + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
    return <int64_t>1 << (64 - leading_zeros(max(size, 256) - 1))


cdef inline int _own_pool() noexcept nogil:
    global thread_number
    if unlikely(thread_number == 0):
        thread_number = _threads_seen.fetch_add(1) + 1
    return (thread_number - 1) % POOLS


cdef inline bint _is_at_hand(int64_t size) noexcept nogil:
    return size <= LARGEST_POOLED and _pools[_own_pool()][63 - leading_zeros(size)] != NULL


cdef uint8_t* _allocate(int64_t size, int64_t wanted, bint will_grow) noexcept nogil:
    cdef uint8_t* block
    if size < SMALLEST_POOLED or SANITIZING:
        return <uint8_t*>malloc(size)
    if size > LARGEST_POOLED:
        return map_pages(size, size, will_grow)
    cdef int i, pool, own = _own_pool(), order = 63 - leading_zeros(size)
    cdef int pools = min(_threads_seen.load(), POOLS)
    _in_use.fetch_add(size)
    for i in range(pools):
        pool = (own + i) % pools
        if _pools[pool][order] == NULL:  # Only a hint, until the lock is held.
            continue
        _pool_locks[pool].lock()
        block = _pools[pool][order]
        if block:
            _pools[pool][order] = (<uint8_t**>block)[0]
        _pool_locks[pool].unlock()
        if block:
            _pooled.fetch_sub(size)
            return block
    if size < HUGE_PAGE:
        block = NULL
        if size >= SMALLEST_CUT and _in_use.load() > POOL_LIMIT:
            block = cut_from_slab(size)
        return block if block else <uint8_t*>aligned_alloc(64, size)
    # A huge page takes all its memory at the first touch, so one that would stay half empty would
    # use far more than the memory limit reckons with.
    return map_pages(size, (wanted + HUGE_PAGE // 4) // HUGE_PAGE * HUGE_PAGE, False)


cdef void _release(uint8_t* block, int64_t size) noexcept nogil:
    cdef int pool, order = 63 - leading_zeros(size)
    if size < SMALLEST_POOLED or SANITIZING:
        free(block)
    elif size > LARGEST_POOLED:
        release_pages(block, size)
    elif _pooled.load() + size > POOL_LIMIT + min(_most_extra, _in_use.fetch_sub(size) // 2):
        if size >= HUGE_PAGE:
            release_pages(block, size)
        elif size < SMALLEST_CUT or not return_to_slab(block):
            free(block)
    else:
        pool = _own_pool()
        _pooled.fetch_add(size)
        _pool_locks[pool].lock()
        (<uint8_t**>block)[0] = _pools[pool][order]
        _pools[pool][order] = block
        _pool_locks[pool].unlock()


@cython.final
@cython.no_gc
cdef class Buffer:
    def __init__(self, int64_t size=0):
        if size < 0:
            raise ValueError(f"size must not be negative, got {size}")
        if size < SMALLEST_POOLED or _is_at_hand(_block_size(size + PADDING)):
            self.reserve(size)
        else:
            with nogil:  # Asking the system waits for other threads' page faults.
                self.reserve(size)
        self.size = size

    def __dealloc__(self):
        if self.allocated > LARGEST_POOLED or (
                self.allocated >= SMALLEST_POOLED and _pooled.load() + self.allocated > POOL_LIMIT):
            with nogil:
                _release(self.data, self.allocated)
        elif self.data:
            _release(self.data, self.allocated)

    def __len__(self):
        return self.size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, False, flags)

    @staticmethod
    def copy_of(data):
        cdef Buffer copy = Buffer(memoryview(data).nbytes)
        if copy.size:
            memoryview(copy)[:] = memoryview(data).cast("B")
        return copy

    cdef inline int reserve(self, int64_t capacity) except -1 nogil:
        """Make room for `capacity` bytes, keeping what is there."""
        if unlikely(capacity > self.capacity or self.data == NULL):
            return self._grow(capacity)
        return 0

    cdef int _grow(self, int64_t capacity) except -1 nogil:
        cdef int64_t wanted = max(capacity, self.capacity * 3 // 2)
        cdef int64_t size = _block_size(wanted + PADDING)
        cdef uint8_t* block = NULL
        if self.allocated > LARGEST_POOLED and not SANITIZING:
            block = grow_pages(self.data, self.allocated, size)
        if block == NULL:
            block = _allocate(size, wanted, self.capacity >= SMALLEST_POOLED)
            if block == NULL:
                with gil:
                    raise MemoryError(f"cannot allocate {size} bytes")
            if self.data:
                memcpy(block, self.data, self.capacity)
                _release(self.data, self.allocated)
        self.data, self.allocated, self.capacity = block, size, size - PADDING
        return 0


cdef inline Buffer empty_buffer():
    return Buffer.__new__(Buffer)
