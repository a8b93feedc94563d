# Gives each distinct key a number, and a row that others may keep state in.
#
#     slots   | hash: 32 bits | row + 1: 32 bits |     open addressing by fours, at most half full
#     rows    | key: 16 bytes | state ...        |     dense, in order of first sight
#     front   | key: 24 bytes | size | row       |     while keys are few: two places for each
#
# A key of up to 15 bytes lies in its row with its size in the last byte, so that comparing it is
# two word compares. A longer one lies in the arena, and the row holds its place and size. Keys are
# looked up a stride at a time, in stages, so that the cache misses of a stage overlap.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memset

from fastmr._kernels.bits cimport copy_bytes, likely, load_word, low_bits, prefetch, unlikely
from fastmr._kernels.number cimport uint128

import os

cdef enum:
    STRIDE = 128
    SHORT_KEY = 15
    MIDDLING_KEY = 32  # Up to this size, a mix of short and long keys needs no branch.
    KEY_BYTES = 16
    FIRST_SLOT_BITS = 10
    FEW_KEYS = 16
    MOST_FRONT_BITS = 14
    CACHED_KEYS = 1 << 13  # Beyond this many, a table outgrows the cache.

cdef struct Front:
    uint64_t words[3]
    uint32_t size  # all ones while the place is free
    uint32_t row

cdef uint64_t LONG_KEY = <uint64_t>0xFF << 56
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
    return (mixed * 0x9E3779B97F4A7C15ULL) >> 32


cdef inline uint32_t _first_slot(uint32_t hashed, int slot_bits) noexcept nogil:
    return hashed >> (32 - slot_bits) & ~3U


cdef inline uint32_t _likely_row(const uint64_t* four, uint64_t hashed) noexcept nogil:
    """The row + 1 in the slot that has this hash, or 0. It needs no branch."""
    cdef uint64_t wanted = hashed << 32
    cdef uint64_t best = min(min(four[0] ^ wanted, four[1] ^ wanted),
                             min(four[2] ^ wanted, four[3] ^ wanted))
    return best & -<uint64_t>(best >> 32 == 0)


cdef inline (uint64_t, uint64_t) _short_words(const uint8_t* key, int64_t size) noexcept nogil:
    return (load_word(key) & _key_masks[4 * size],
            load_word(key + 8) & _key_masks[4 * size + 1] | <uint64_t>size << 56)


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
    cdef const uint64_t* masks = _key_masks + 4 * size
    return ((load_word(a) ^ load_word(b)) & masks[0]
            | (load_word(a + 8) ^ load_word(b + 8)) & masks[1]
            | (load_word(a + 16) ^ load_word(b + 16)) & masks[2]
            | (load_word(a + 24) ^ load_word(b + 24)) & masks[3]) == 0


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


@cython.final
@cython.no_gc
cdef class _KeyTable:
    cdef Buffer slots, rows, arena, front
    cdef Buffer by_code  # the row for each code of the columns in hand, or all ones if not seen yet
    cdef uint64_t code_book
    cdef int slot_bits
    cdef int64_t count, row_size

    def __cinit__(self, int64_t state_size, int64_t expected=0):
        """A table that expects some number of keys has no front, which takes a while to pay."""
        self.rows, self.arena, self.by_code, self.front = Buffer(), Buffer(), Buffer(), Buffer()
        self.row_size, self.slot_bits = KEY_BYTES + state_size, FIRST_SLOT_BITS
        while 2 * (expected + STRIDE) > <int64_t>1 << self.slot_bits:
            self.slot_bits += 1
        self.slots = Buffer(8 << self.slot_bits)
        with nogil:
            self.rows.reserve((expected + STRIDE) * self.row_size)
            memset(self.slots.data, 0, self.slots.size)
        if expected == 0:
            self._clear_front()

    cdef _clear_front(self):
        cdef int64_t size = sizeof(Front) << self.slot_bits + 1
        self.front = Buffer(size - 64 if self.slot_bits <= MOST_FRONT_BITS else 0)
        with nogil:  # The last pair of places lies in the buffer's padding.
            memset(self.front.data, 0xFF, size if self.front.size else 0)

    cdef int64_t nbytes(self) noexcept nogil:
        return self.slots.size + self.count * self.row_size + self.arena.size

    cdef inline uint64_t* _row(self, int64_t number) noexcept nogil:
        return <uint64_t*>(self.rows.data + number * self.row_size)

    cdef int begin(self, Column keys) except -1 nogil:
        """Call before looking up the keys of a new column."""
        if keys.code_count and keys.code_book and keys.code_book == self.code_book and (
                4 * keys.code_count <= self.by_code.size):
            return 0
        self.by_code.size, self.code_book = 0, keys.code_book
        if keys.code_count and (keys.code_book or keys.code_count <= keys.length):
            self.by_code.reserve(4 * keys.code_count)
            self.by_code.size = 4 * keys.code_count
            memset(self.by_code.data, 0xFF, self.by_code.size)
        return 0

    cdef int look_up(self, Column keys, int64_t start, int64_t stop, uint32_t* ids) except -1 nogil:
        """Number the keys of these rows, adding those that are new."""
        cdef int count
        while start < stop:
            count = min(STRIDE, stop - start)
            if self.by_code.size:
                self._find_by_code(keys, start, count, ids)
            else:
                self._find(keys.data, keys.starts + start, keys.ends + start, count, ids)
            start, ids = start + count, ids + count
        return 0

    cdef inline int _find_by_code(self, Column keys, int64_t start, int count,
                                  uint32_t* ids) except -1 nogil:
        cdef uint32_t* known = <uint32_t*>self.by_code.data
        cdef const uint32_t* codes = <const uint32_t*>keys.codes.data + start
        cdef int64_t starts[STRIDE]
        cdef int64_t ends[STRIDE]
        cdef uint32_t rows[STRIDE]
        cdef uint32_t found[STRIDE]
        cdef uint32_t any_bits = 0
        cdef int64_t i, unseen = 0
        for i in range(count):
            ids[i] = known[codes[i]]
            any_bits |= ids[i]
        if any_bits != UINT32_MAX:
            return 0
        for i in range(count):
            rows[unseen] = i
            unseen += ids[i] == UINT32_MAX
        for i in range(unseen):
            starts[i], ends[i] = keys.starts[start + rows[i]], keys.ends[start + rows[i]]
        self._find(keys.data, starts, ends, unseen, found)
        for i in range(unseen):
            ids[rows[i]] = known[codes[rows[i]]] = found[i]
        return 0

    cdef int _find(self, const uint8_t* data, const int64_t* starts, const int64_t* ends, int count,
                   uint32_t* ids) except -1 nogil:
        cdef int64_t i = 0, sizes = 0
        self._make_room(count)
        if self.front.size:
            if self.count <= FEW_KEYS:
                i = self._find_in_front(data, starts, ends, i, count, ids, 1, False)
                i = self._find_in_front(data, starts, ends, i, count, ids, 3, False)
            else:
                i = self._find_in_front(data, starts, ends, i, count, ids, 1, True)
                i = self._find_in_front(data, starts, ends, i, count, ids, 3, True)
        if i == count:
            return 0
        starts, ends, ids, count = starts + i, ends + i, ids + i, count - i
        for i in range(count):
            sizes |= ends[i] - starts[i]
        if sizes <= SHORT_KEY:
            self._hash_and_find(data, starts, ends, count, ids, False)
        else:
            self._hash_and_find(data, starts, ends, count, ids, True)
        return 0

    cdef inline int64_t _find_in_front(
            self, const uint8_t* data, const int64_t* starts, const int64_t* ends, int64_t i,
            int64_t count, uint32_t* ids, int64_t words, bint may_collide) except -1 nogil:
        """Go on from row `i`, and return the first whose key is longer than so many words."""
        cdef Front* front = <Front*>self.front.data
        cdef Front* pair
        cdef Front* entry
        cdef const uint8_t* key
        cdef uint64_t first, second = 0, third = 0, multiplier = _seed | 1, size
        cdef int shift = 64 - self.slot_bits
        while i < count:
            key, size = data + starts[i], ends[i] - starts[i]
            if unlikely(size > 8 * words):
                break
            first = load_word(key) & _key_masks[4 * size]
            if words > 1:
                second = load_word(key + 8) & _key_masks[4 * size + 1]
                third = load_word(key + 16) & _key_masks[4 * size + 2]
            entry = pair = front + 2 * (
                _mix(first + second * multiplier, third ^ multiplier) * multiplier >> shift)
            if may_collide:  # The second place is tried without a branch.
                entry += (entry.words[0] ^ first | (
                    entry.words[1] ^ second | entry.words[2] ^ third if words > 1 else 0)) != 0
            if likely((entry.words[0] ^ first | entry.size ^ size | (
                    entry.words[1] ^ second | entry.words[2] ^ third if words > 1 else 0)) == 0):
                ids[i] = entry.row
            else:
                ids[i] = self._find_behind(pair, key, size)
            i += 1
        return i

    cdef int64_t _find_behind(self, Front* pair, const uint8_t* key, int64_t size) except -1 nogil:
        cdef Front* entry = pair + (pair.size != UINT32_MAX)
        cdef uint64_t low, high
        cdef int64_t i
        low, high = _short_words(key, min(size, SHORT_KEY))
        cdef int64_t row = self._probe(_finish_hash(_hash_any(key, size, _seed)), low,
                                       high if size <= SHORT_KEY else LONG_KEY | size, key)
        if entry.size == UINT32_MAX:  # The first keys to come are likely the commoner, and stay.
            for i in range(3):
                entry.words[i] = load_word(key + 8 * i) & _key_masks[4 * size + i]
            entry.size, entry.row = size, row
        return row

    cdef inline int _hash_and_find(
            self, const uint8_t* data, const int64_t* starts, const int64_t* ends, int64_t count,
            uint32_t* ids, bint any_long) except -1 nogil:
        cdef uint64_t lows[STRIDE]
        cdef uint64_t highs[STRIDE]
        cdef uint32_t hashes[STRIDE]
        cdef uint64_t low, high, is_long, seed = _seed
        cdef int64_t i, size, row_size = self.row_size
        cdef const uint8_t* key
        cdef const uint64_t* row
        cdef bint is_found
        cdef uint64_t* slots = <uint64_t*>self.slots.data
        cdef uint8_t* rows = self.rows.data
        cdef int bits = self.slot_bits
        cdef bint large = self.count > CACHED_KEYS
        for i in range(count):
            key, size = data + starts[i], ends[i] - starts[i]
            low, high = _short_words(key, min(size, SHORT_KEY) if any_long else size)
            if any_long:
                hashes[i] = _finish_hash(_hash_any(key, size, seed))
                high ^= (high ^ (LONG_KEY | size)) & -<uint64_t>(size > SHORT_KEY)
            else:
                hashes[i] = _finish_hash(_hash_words(low, high, seed))
            lows[i], highs[i] = low, high
            prefetch(slots + _first_slot(hashes[i], bits))
        for i in range(count):  # A likely row, or else the first, which will not match.
            ids[i] = max(_likely_row(slots + _first_slot(hashes[i], bits), hashes[i]), 1) - 1
            prefetch(rows + ids[i] * row_size)
            if large:
                prefetch(rows + ids[i] * row_size + row_size - 1)
        for i in range(count if any_long and large else 0):
            row = <const uint64_t*>(rows + ids[i] * row_size)
            key = self.arena.data + (row[0] & -<uint64_t>(row[1] >= LONG_KEY))
            prefetch(key)
            prefetch(key + <uint8_t>(ends[i] - starts[i]))
        if self.count == 0:
            (<uint64_t*>rows)[0], (<uint64_t*>rows)[1] = 0, LONG_KEY  # Like no key.
        for i in range(count):
            row = <const uint64_t*>(rows + ids[i] * row_size)
            is_found = row[1] == highs[i]
            if not any_long:
                is_found &= row[0] == lows[i]
            elif likely(is_found):
                is_long = -<uint64_t>(highs[i] >= LONG_KEY)
                key = <const uint8_t*>(<uintptr_t>row & ~is_long
                                       | <uintptr_t>self.arena.data + row[0] & is_long)
                is_found = _same_any(key, data + starts[i], ends[i] - starts[i])
            if unlikely(not is_found):
                ids[i] = self._probe(hashes[i], lows[i], highs[i], data + starts[i])
        return 0

    cdef int64_t _probe(self, uint32_t hashed, uint64_t low, uint64_t high,
                        const uint8_t* key) except -1 nogil:
        cdef uint64_t* slots = <uint64_t*>self.slots.data
        cdef uint32_t at = _first_slot(hashed, self.slot_bits), last_slot = low_bits(self.slot_bits)
        cdef uint64_t* row
        cdef int64_t i, size
        while slots[at]:
            if slots[at] >> 32 == hashed:
                row = self._row(<uint32_t>slots[at] - 1)
                if row[1] == high and (row[0] == low if high < LONG_KEY else
                                       _same_long(self.arena.data + row[0], key, high ^ LONG_KEY)):
                    return <uint32_t>slots[at] - 1
            at = (at + 1) & last_slot
        if high >= LONG_KEY:
            low, size = self.arena.size, high ^ LONG_KEY
            if unlikely(low + size > self.arena.capacity):
                self.arena.reserve(low + size)
            copy_bytes(self.arena.data + low, key, size)
            self.arena.size += size
        row = self._row(self.count)
        row[0], row[1] = low, high
        for i in range(2, self.row_size // 8):
            row[i] = 0
        self.count += 1
        slots[at] = <uint64_t>hashed << 32 | self.count
        return self.count - 1

    cdef inline int _make_room(self, int more) except -1 nogil:
        self.rows.reserve((self.count + more) * self.row_size)
        if unlikely(2 * (self.count + more) > <int64_t>1 << self.slot_bits):
            with gil:
                self._grow()
        return 0

    cdef int _grow(self) except -1:
        cdef int bits = self.slot_bits + (2 if self.slot_bits < 14 else 1)
        cdef Buffer grown = Buffer(<int64_t>8 << bits)
        cdef uint64_t* slots = <uint64_t*>grown.data
        cdef const uint64_t* old = <const uint64_t*>self.slots.data
        cdef uint32_t at, last_slot = low_bits(bits)
        cdef int64_t i
        with nogil:
            memset(slots, 0, grown.size)
            for i in range(self.slots.size // 8):  # High bits pick the slot, so this runs in order.
                at = _first_slot(old[i] >> 32, bits)
                while old[i] and slots[at]:
                    at = (at + 1) & last_slot
                slots[at] |= old[i]
        self.slots, self.slot_bits = grown, bits
        if self.front.size:
            self._clear_front()
        return 0

    cdef int copy_keys(self, const uint32_t* ids, int64_t count, Column out) except -1 nogil:
        """Append the keys of these rows to `out`; of the first `count` rows if `ids` is NULL."""
        cdef const uint64_t* row
        cdef int64_t i, size
        out.reserve(count, 0 if ids else count * SHORT_KEY + self.arena.size)
        for i in range(count):
            if ids:
                row = self._row(ids[min(i + 24, count - 1)])
                prefetch(row)
                prefetch(<const uint8_t*>row + self.row_size - 1)
                row = self._row(ids[min(i + 12, count - 1)])
                if row[1] >= LONG_KEY:
                    prefetch(self.arena.data + row[0])
            row = self._row(ids[i] if ids else i)
            size = row[1] >> 56 if row[1] < LONG_KEY else row[1] ^ LONG_KEY
            if unlikely(out.starts[out.length] + size > out.bytes_held.capacity):
                out.reserve(count - i, size)
            copy_bytes(out.data + out.starts[out.length],
                       <const uint8_t*>row if row[1] < LONG_KEY else self.arena.data + row[0], size)
            out.ends[out.length] = out.starts[out.length] + size
            out.length += 1
        return 0

    cdef void close(self) noexcept:
        """Nothing more can be looked up."""
        self.slots = self.front = self.by_code = Buffer()

    cdef Column finish(self):
        """Close the table, and return all the keys."""
        cdef Column keys = new_column(Kind.RAW, self.count)
        self.close()
        with nogil:
            self.copy_keys(NULL, self.count, keys)
        return keys
