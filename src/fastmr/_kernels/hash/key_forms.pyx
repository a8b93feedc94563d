# How a key is held in a key table's row, and in its front. None of this branches on the key.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t

from fastmr._kernels.bits cimport load_word

cdef struct Front:
    uint64_t first, second, third
    uint32_t size  # all ones while the place is free
    uint32_t row

# In the second word of a row whose key is long, beside its size. The first is its place.
cdef uint64_t LONG_KEY = <uint64_t>0xFF << 56


cdef inline KeyWords _as_in_row(const uint8_t* key, int64_t size) noexcept nogil:
    """Without a long key's place in the arena."""
    return _words_of(key, size) if size <= SHORT_KEY else KeyWords(0, LONG_KEY | size)


cdef inline const uint8_t* _place_of(const KeyWords* row, const uint8_t* arena) noexcept nogil:
    cdef uint64_t is_long = <int64_t>row.high >> 63
    return <const uint8_t*>(<uintptr_t>row & ~is_long | <uintptr_t>arena + row.low & is_long)


cdef inline int64_t _size_of(const KeyWords* row) noexcept nogil:
    cdef uint64_t is_long = <int64_t>row.high >> 63
    return (row.high ^ LONG_KEY) & is_long | row.high >> 56 & ~is_long


cdef inline Front _in_front(const uint8_t* key, uint64_t size, int64_t words) noexcept nogil:
    cdef const uint64_t* masks = _key_masks + 4 * size
    return Front(load_word(key) & masks[0], load_word(key + 8) & masks[1] if words > 1 else 0,
                 load_word(key + 16) & masks[2] if words > 2 else 0, size, 0)


cdef inline uint64_t _front_hash(Front key, uint64_t seed) noexcept nogil:
    """It may be weak, since a key that finds no place in the front is still found behind it."""
    cdef uint64_t mixed = ((key.third * seed + key.second) * seed + key.first) * seed
    return (mixed ^ mixed >> 32) * seed


cdef inline uint64_t _difference(const Front* entry, Front key, int64_t words) noexcept nogil:
    return (entry.first ^ key.first | (entry.second ^ key.second if words > 1 else 0)
            | (entry.third ^ key.third if words > 2 else 0))
