from libc.stdint cimport uint64_t

from fastmr._kernels.bits cimport likely


cdef inline uint64_t prefixed(uint64_t size) noexcept nogil:
    """The size with Hadoop's variable-length count in front."""
    if likely(size < 128):
        return size + 1
    return size + 2 + (size >= 1 << 8) + (size >= 1 << 16) + (size >= 1 << 24)
