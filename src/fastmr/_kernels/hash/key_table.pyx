# Gives each distinct key a number, and a row that others may keep state in.
#
#     slots   | hash: 32 bits | row + 1: 32 bits |     open addressing by fours, at most half full
#     rows    | key: 16 bytes | state ...        |     dense, in order of first sight
#     front   | key: 16 bytes | row              |     while keys are few: one place for each
#
# A key of up to 15 bytes lies in its row with its size in the last byte, so that comparing it is
# two word compares. A longer one lies in the arena, and the row holds its place and size. Keys are
# looked up a stride at a time, in stages, so that the cache misses of a stage overlap.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

from fastmr._kernels.bits cimport copy_bytes, likely, load_word, low_bits, prefetch, unlikely
from fastmr._kernels.number cimport uint128

import os

cdef enum:
    STRIDE = 128
    SHORT_KEY = 15
    KEY_BYTES = 16
    FIRST_SLOT_BITS = 10
    MOST_FRONT_BITS = 14
    CACHED_KEYS = 4096  # Beyond this many, prefetching pays.

cdef struct Front:
    uint64_t low
    uint64_t high  # all ones while the place is free
    uint64_t row
    uint64_t padding

cdef uint64_t LONG_KEY = <uint64_t>0xFF << 56
cdef uint64_t _key_masks[2 * (SHORT_KEY + 1)]
# Unknown outside the process, so that no input can be made to collide.
cdef uint64_t _seed = int.from_bytes(os.urandom(8), "little")

for _size in range(SHORT_KEY + 1):
    _key_masks[2 * _size] = low_bits(8 * _size)
    _key_masks[2 * _size + 1] = low_bits(8 * max(_size - 8, 0))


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
    return (load_word(key) & _key_masks[2 * size],
            load_word(key + 8) & _key_masks[2 * size + 1] | <uint64_t>size << 56)


cdef inline uint64_t _hash_long(const uint8_t* key, int64_t size, uint64_t seed) noexcept nogil:
    cdef uint64_t total = size
    cdef int64_t at
    for at in range(0, size - 16, 16):
        total = _mix(load_word(key + at) ^ seed, load_word(key + at + 8) ^ total ^ ~seed << 1)
    return _mix(load_word(key + size - 16) ^ seed, load_word(key + size - 8) ^ total ^ ~seed << 1)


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
    cdef Buffer by_code  # the row for each code of the column in hand, or all ones if not seen yet
    cdef int slot_bits
    cdef int64_t count, row_size

    def __cinit__(self, int64_t state_size):
        self.rows, self.arena, self.by_code = Buffer(), Buffer(), Buffer()
        self.row_size, self.slot_bits = KEY_BYTES + state_size, FIRST_SLOT_BITS
        self.slots = Buffer(8 << self.slot_bits)
        memset(self.slots.data, 0, self.slots.size)
        self._clear_front()

    cdef _clear_front(self):
        cdef int64_t places = 1 << min(self.slot_bits + 1, MOST_FRONT_BITS)
        self.front = Buffer(sizeof(Front) * places * (self.count <= CACHED_KEYS))
        memset(self.front.data, 0xFF, self.front.size)

    cdef int64_t nbytes(self) noexcept nogil:
        return self.slots.size + self.count * self.row_size + self.arena.size

    cdef inline uint64_t* _row(self, int64_t number) noexcept nogil:
        return <uint64_t*>(self.rows.data + number * self.row_size)

    cdef int begin(self, Column keys) except -1 nogil:
        """Call before looking up the keys of a new column."""
        self.by_code.size = 0
        if keys.codes is not None and keys.code_count <= keys.length:
            self.by_code.reserve(4 * keys.code_count)
            self.by_code.size = 4 * keys.code_count
            memset(self.by_code.data, 0xFF, self.by_code.size)
        return 0

    cdef int look_up(self, Column keys, int64_t start, int64_t stop, uint32_t* ids) except -1 nogil:
        """Number the keys of these rows, adding those that are new."""
        cdef int count
        while start < stop:
            count = min(STRIDE, stop - start)
            if not (self.by_code.size and self._find_by_code(keys, start, count, ids)):
                self._find(keys, start, count, ids)
            start, ids = start + count, ids + count
        return 0

    cdef inline bint _find_by_code(self, Column keys, int64_t start, int count,
                                   uint32_t* ids) noexcept nogil:
        cdef const uint32_t* known = <const uint32_t*>self.by_code.data
        cdef const uint32_t* codes = <const uint32_t*>keys.codes.data + start
        cdef uint32_t unseen = 0
        cdef int64_t i
        for i in range(count):
            ids[i] = known[codes[i]]
        for i in range(count):
            unseen |= ids[i] == UINT32_MAX
        return not unseen

    cdef int _find(self, Column keys, int64_t start, int count, uint32_t* ids) except -1 nogil:
        cdef const int64_t* starts = keys.starts + start
        cdef const int64_t* ends = keys.ends + start
        cdef int64_t i = 0
        self._make_room(count)
        if self.count <= CACHED_KEYS:
            i = self._find_in_front(keys.data, starts, ends, 0, count, ids, 8)
            i = self._find_in_front(keys.data, starts, ends, i, count, ids, SHORT_KEY)
        if i < count:
            self._hash_and_find(keys.data, starts + i, ends + i, count - i, ids + i)
        for i in range(count if self.by_code.size else 0):
            (<uint32_t*>self.by_code.data)[(<uint32_t*>keys.codes.data)[start + i]] = ids[i]
        return 0

    cdef inline int64_t _find_in_front(self, const uint8_t* data, const int64_t* starts,
                                       const int64_t* ends, int64_t i, int64_t count, uint32_t* ids,
                                       int64_t longest) except -1 nogil:
        """Go on from row `i`, and return the first whose key is longer than `longest`."""
        cdef Front* front = <Front*>self.front.data
        cdef Front* entry
        cdef uint64_t low, high, multiplier = _seed | 1
        cdef int64_t size
        cdef int shift = 64 - min(self.slot_bits + 1, MOST_FRONT_BITS)
        while i < count:
            size = ends[i] - starts[i]
            if unlikely(size > longest):
                break
            if longest == 8:
                low, high = load_word(data + starts[i]) & _key_masks[2 * size], size << 56
            else:
                low, high = _short_words(data + starts[i], size)
            entry = front + ((low + high) * multiplier >> shift)
            if likely(entry.low == low and entry.high == high):
                ids[i] = entry.row
            else:
                ids[i] = self._find_behind(entry, low, high)
            i += 1
        return i

    cdef int64_t _find_behind(self, Front* entry, uint64_t low, uint64_t high) except -1 nogil:
        cdef int64_t row = self._probe(_finish_hash(_hash_words(low, high, _seed)), low, high, NULL)
        if entry.high >= LONG_KEY:  # The first key to come is likely the commoner, so it stays.
            entry.low, entry.high, entry.row = low, high, row
        return row

    cdef int _hash_and_find(self, const uint8_t* data, const int64_t* starts, const int64_t* ends,
                            int count, uint32_t* ids) except -1 nogil:
        cdef uint64_t lows[STRIDE]
        cdef uint64_t highs[STRIDE]
        cdef uint32_t hashes[STRIDE]
        cdef uint64_t low, high, mixed, seed = _seed, any_long = 0
        cdef int64_t size, row_size = self.row_size
        cdef uint32_t at
        cdef const uint64_t* row
        cdef int i
        cdef uint64_t* slots = <uint64_t*>self.slots.data
        cdef uint8_t* rows = self.rows.data - row_size  # Slots count rows from 1.
        cdef int bits = self.slot_bits
        cdef bint large = self.count > CACHED_KEYS
        for i in range(count):
            size = ends[i] - starts[i]
            if likely(size <= SHORT_KEY):
                low, high = _short_words(data + starts[i], size)
                mixed = _hash_words(low, high, seed)
            else:
                low, high, any_long = 0, LONG_KEY | size, 1
                mixed = _hash_long(data + starts[i], size, seed)
            lows[i], highs[i], hashes[i] = low, high, _finish_hash(mixed)
            if large:
                prefetch(slots + _first_slot(hashes[i], bits))
        if large:
            for i in range(count):
                ids[i] = _likely_row(slots + _first_slot(hashes[i], bits), hashes[i])
                at = max(ids[i], 1)  # Asking for an unmapped page costs a page walk each time.
                prefetch(rows + at * row_size)
                prefetch(rows + at * row_size + row_size - 1)
            for i in range(count if any_long else 0):
                if ids[i] and highs[i] >= LONG_KEY:
                    low = (<uint64_t*>(rows + ids[i] * row_size))[0]
                    prefetch(self.arena.data + low)
                    prefetch(self.arena.data + low + (highs[i] ^ LONG_KEY) - 1)
        else:
            for i in range(count):
                ids[i] = _likely_row(slots + _first_slot(hashes[i], bits), hashes[i])
        for i in range(count):  # ids hold a likely row; confirm it.
            row = <const uint64_t*>(rows + ids[i] * row_size)
            if likely(ids[i] and row[1] == highs[i]) and (
                    row[0] == lows[i] if likely(highs[i] < LONG_KEY) else
                    _same_long(self.arena.data + row[0], data + starts[i], ends[i] - starts[i])):
                ids[i] -= 1
            else:
                ids[i] = self._probe(hashes[i], lows[i], highs[i], data + starts[i])
        return 0

    cdef int64_t _probe(self, uint32_t hashed, uint64_t low, uint64_t high,
                        const uint8_t* key) except -1 nogil:
        cdef uint64_t* slots = <uint64_t*>self.slots.data
        cdef uint32_t at = _first_slot(hashed, self.slot_bits), last_slot = low_bits(self.slot_bits)
        cdef uint64_t* row
        cdef int64_t i
        while slots[at]:
            if slots[at] >> 32 == hashed:
                row = self._row(<uint32_t>slots[at] - 1)
                if row[1] == high and (row[0] == low if high < LONG_KEY else
                                       _same_long(self.arena.data + row[0], key, high ^ LONG_KEY)):
                    return <uint32_t>slots[at] - 1
            at = (at + 1) & last_slot
        if high >= LONG_KEY:
            low = self.arena.size
            put(self.arena, key, high ^ LONG_KEY)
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
            out.reserve(1, size)
            copy_bytes(out.data + out.starts[out.length],
                       <const uint8_t*>row if row[1] < LONG_KEY else self.arena.data + row[0], size)
            out.ends[out.length] = out.starts[out.length] + size
            out.length += 1
        return 0

    cdef Column finish(self):
        """Return all the keys. Nothing more can be looked up."""
        cdef Column keys = new_column(RAW, self.count)
        self.slots = self.front = Buffer()
        with nogil:
            self.copy_keys(NULL, self.count, keys)
        return keys
