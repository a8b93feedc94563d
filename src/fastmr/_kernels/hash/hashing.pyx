# Hashing and comparing keys. A short key becomes two words, with its size in the last byte.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from fastmr._kernels.bits cimport differing_bytes, load_word, low_bits
from fastmr._kernels.number cimport uint128

import os

cdef enum:
    SHORT_KEY = 15
    MIDDLING_KEY = 32  # Up to this size, a mix of short and long keys needs no branch.

cdef struct KeyWords:
    uint64_t low, high

cdef uint64_t _key_masks[4 * (MIDDLING_KEY + 1)]  # For each size, four words.
# Unknown outside the process, so that no input can be made to collide.
cdef uint64_t _seed = int.from_bytes(os.urandom(8), "little")

for _word in range(4 * (MIDDLING_KEY + 1)):
    _key_masks[_word] = low_bits(8 * max(_word // 4 - 8 * (_word % 4), 0))


cdef inline uint64_t _mix(uint64_t a, uint64_t b) noexcept nogil:
    cdef uint128 product = <uint128>a * b
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline uint64_t _hash_words(uint64_t low, uint64_t high, uint64_t seed) noexcept nogil:
    return _mix(low ^ seed, high ^ 0xE7037ED1A0B428DBULL)


cdef inline uint32_t _finish_hash(uint64_t mixed) noexcept nogil:
    """It is never 0."""
    return (mixed * 0x9E3779B97F4A7C15ULL) >> 32 | 1


cdef inline KeyWords _words_of(const uint8_t* key, int64_t size) noexcept nogil:
    """For a short key."""
    cdef const uint64_t* masks = _key_masks + 4 * size
    return KeyWords(load_word(key) & masks[0], load_word(key + 8) & masks[1] | <uint64_t>size << 56)


cdef inline uint32_t _hash_short(KeyWords key, uint64_t seed) noexcept nogil:
    return _finish_hash(_hash_words(key.low, key.high, seed))


cdef inline uint64_t _hash_long(const uint8_t* key, int64_t size, uint64_t seed) noexcept nogil:
    cdef uint64_t total = size
    cdef int64_t at
    for at in range(0, size - 16, 16):
        total = _mix(load_word(key + at) ^ seed, load_word(key + at + 8) ^ total ^ ~seed << 1)
    return _mix(load_word(key + size - 16) ^ seed, load_word(key + size - 8) ^ total ^ ~seed << 1)


cdef inline uint64_t _hash_any(const uint8_t* key, int64_t size, uint64_t seed) noexcept nogil:
    """For a short key, it is the hash of its two words."""
    if size > MIDDLING_KEY:
        return _hash_long(key, size, seed)
    cdef const uint64_t* masks = _key_masks + 4 * size
    cdef uint64_t rest = _mix(load_word(key + 16) & masks[2] ^ ~seed,
                              load_word(key + 24) & masks[3] ^ 0x8EBC6AF09C88C6E3ULL)
    return rest & -<uint64_t>(size > SHORT_KEY) ^ _hash_words(
        load_word(key) & masks[0], load_word(key + 8) & masks[1] ^ <uint64_t>size << 56, seed)


cdef inline bint _same_any(const uint8_t* a, const uint8_t* b, int64_t size) noexcept nogil:
    if size > MIDDLING_KEY:
        return _same_long(a, b, size)
    return differing_bytes(a, b) << 32 << (32 - size) == 0


cdef inline bint _same_long(const uint8_t* a, const uint8_t* b, int64_t size) noexcept nogil:
    cdef uint64_t differing = (load_word(a + size - 16) ^ load_word(b + size - 16)
                               | load_word(a + size - 8) ^ load_word(b + size - 8))
    cdef int64_t at
    if size > 80:
        return memcmp(a, b, size) == 0
    for at in range(0, size - 16, 16):
        differing |= (load_word(a + at) ^ load_word(b + at)
                      | load_word(a + at + 8) ^ load_word(b + at + 8))
    return differing == 0
