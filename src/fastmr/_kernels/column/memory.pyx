# Growable memory that needs no GIL.
#
# A job makes and drops a few block-sized buffers thousands of times a second, and malloc would
# hand each back to the system and fault it in again, so those are pooled. Larger ones are mapped:
# they get huge pages, grow without copying, and leave the process as soon as they are dropped.
cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from libcpp.mutex cimport mutex
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap

from fastmr._kernels.bits cimport leading_zeros, unlikely

import os

cdef extern from * nogil:
    """
    #ifdef __linux__
    #define fastmr_remap(at, size, wanted) mremap(at, size, wanted, MREMAP_MAYMOVE)
    #define fastmr_use_huge_pages(at, size) madvise(at, size, MADV_HUGEPAGE)
    #else
    #define fastmr_remap(at, size, wanted) MAP_FAILED
    #define fastmr_use_huge_pages(at, size)
    #endif
    #ifdef __SANITIZE_ADDRESS__
    #define FASTMR_SANITIZING 1
    #else
    #define FASTMR_SANITIZING 0
    #endif
    """
    void* remap "fastmr_remap"(void* at, size_t size, size_t wanted)
    void use_huge_pages "fastmr_use_huge_pages"(void* at, size_t size)
    const bint SANITIZING "FASTMR_SANITIZING"

cdef enum:
    PADDING = 64
    HUGE_PAGE = 2 << 20
    LARGEST_POOLED = 4 << 20
    POOL_LIMIT = 24 << 20

cdef mutex _pool_lock
cdef uint8_t* _pool[32]  # A list for each power of two, linked through the blocks' first bytes.
cdef int64_t _pooled = 0
cdef int64_t _in_use = 0  # Of blocks that could be pooled.
# More threads free more blocks at once. Tying that to use keeps a small memory limit safe.
cdef int64_t _most_extra = 4 * max((os.cpu_count() or 1) - 2, 0) << 20


cdef int64_t _block_size(int64_t size) noexcept nogil:
    if SANITIZING:  # Exact blocks let the sanitizer see every overrun.
        return size
    if size > LARGEST_POOLED:
        return (size + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
    return <int64_t>1 << (64 - leading_zeros(max(size, 256) - 1))


cdef uint8_t* _allocate(int64_t size) noexcept nogil:
    global _pooled, _in_use
    cdef uint8_t* block
    cdef int order = 63 - leading_zeros(size)
    if size > LARGEST_POOLED and not SANITIZING:
        block = <uint8_t*>mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                               -1, 0)
        if block == MAP_FAILED:
            return NULL
        use_huge_pages(block, size)
        return block
    _pool_lock.lock()
    _in_use += size
    block = _pool[order & 31]
    if block:
        _pool[order] = (<uint8_t**>block)[0]
        _pooled -= size
    _pool_lock.unlock()
    return block if block else <uint8_t*>malloc(size)


cdef void _release(uint8_t* block, int64_t size) noexcept nogil:
    global _pooled, _in_use
    cdef int order = 63 - leading_zeros(size)
    if size > LARGEST_POOLED and not SANITIZING:
        munmap(block, size)
        return
    _pool_lock.lock()
    _in_use -= size
    if _pooled + size <= POOL_LIMIT + min(_most_extra, _in_use // 2) and not SANITIZING:
        (<uint8_t**>block)[0] = _pool[order]
        _pool[order] = block
        _pooled += size
        block = NULL
    _pool_lock.unlock()
    free(block)


@cython.final
@cython.no_gc
cdef class Buffer:
    def __init__(self, int64_t size=0):
        if size < 0:
            raise ValueError(f"size must not be negative, got {size}")
        self.reserve(size)
        self.size = size

    def __dealloc__(self):
        if self.data:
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
        cdef int64_t size = _block_size(max(capacity, self.capacity * 3 // 2) + PADDING)
        cdef uint8_t* block = <uint8_t*>MAP_FAILED
        if self.allocated > LARGEST_POOLED and not SANITIZING:
            block = <uint8_t*>remap(self.data, self.allocated, size)
        if block == MAP_FAILED:
            block = _allocate(size)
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
