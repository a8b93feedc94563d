# Words, masks and short byte strings. Most of these may touch up to 64 bytes past their input's
# end, which every Buffer allows for.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

cdef extern from "simd.h" namespace "fastmr" nogil:
    uint64_t equal_mask(const uint8_t* data, ...)
    uint64_t non_ascii_mask(const uint8_t* data, ...)
    uint64_t at_least_mask(const uint8_t* data, uint8_t least)
    uint64_t differing_bytes(const uint8_t* a, const uint8_t* b)
    uint32_t equal_of_eight(const uint32_t* eight, uint32_t value)
    uint32_t* list_bits(uint64_t mask, uint32_t base, uint32_t* out)

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)
    int leading_zeros "__builtin_clzll"(uint64_t)
    int count_bits "__builtin_popcountll"(uint64_t)
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t)
    void prefetch "__builtin_prefetch"(const void*)
    bint likely(bint)
    bint unlikely(bint)


cdef inline uint64_t load_word(const uint8_t* data) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, data, 8)
    return word


cdef inline void store_word(uint8_t* data, uint64_t word) noexcept nogil:
    memcpy(data, &word, 8)


cdef inline uint64_t low_bits(int64_t count) noexcept nogil:
    return ~<uint64_t>0 if count >= 64 else (<uint64_t>1 << count) - 1


cdef inline uint64_t key_prefix(const uint8_t* key, int64_t size) noexcept nogil:
    """The first 8 bytes, padded with zeros, as a number that orders as they do."""
    return swap_bytes(load_word(key) & low_bits(8 * size))


cdef inline void copy_bytes(uint8_t* out, const uint8_t* data, int64_t size) noexcept nogil:
    if size <= 32:  # Two vector moves beat a call.
        memcpy(out, data, 32)
    else:
        memcpy(out, data, size)


cdef inline void copy_exactly(uint8_t* out, const uint8_t* data, int64_t size) noexcept nogil:
    """For memory that has no padding. Two overlapping moves cover any size up to twice theirs."""
    if size > 32:
        memcpy(out, data, size)
    elif size >= 16:
        memcpy(out, data, 16)
        memcpy(out + size - 16, data + size - 16, 16)
    elif size >= 8:
        memcpy(out, data, 8)
        memcpy(out + size - 8, data + size - 8, 8)
    elif size >= 4:
        memcpy(out, data, 4)
        memcpy(out + size - 4, data + size - 4, 4)
    elif size:
        out[0], out[size >> 1], out[size - 1] = data[0], data[size >> 1], data[size - 1]


cdef inline int compare_bytes(const uint8_t* a, int64_t a_size,
                              const uint8_t* b, int64_t b_size) noexcept nogil:
    cdef int64_t shared = min(a_size, b_size)
    cdef int64_t at = 0
    cdef uint64_t left, right
    cdef int order
    if shared > 24:
        order = memcmp(a, b, shared)
        if order:
            return order
    else:
        while at < shared:
            left, right = key_prefix(a + at, shared - at), key_prefix(b + at, shared - at)
            if left != right:
                return -1 if left < right else 1
            at += 8
    return (a_size > b_size) - (a_size < b_size)


cdef inline bint same_bytes(const uint8_t* a, int64_t a_size,
                            const uint8_t* b, int64_t b_size) noexcept nogil:
    return a_size == b_size and compare_bytes(a, a_size, b, b_size) == 0


cdef inline void claim_places(uint32_t* buckets, int64_t count,
                              uint32_t* next_place) noexcept nogil:
    """Turn each bucket's number into its next free place.

    Where loads wait for the addresses of earlier stores, as on many virtual machines, a scatter
    is three times as fast if this is a pass of its own.
    """
    cdef int64_t i
    cdef uint32_t bucket, place
    for i in range(count):
        bucket = buckets[i]
        place = next_place[bucket]
        next_place[bucket], buckets[i] = place + 1, place
