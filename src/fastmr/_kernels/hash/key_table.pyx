# Gives each distinct key a number, and a row that others may keep state in.
#
#     groups  | 8 hashes | their 8 rows      |     a cache line each; a full one spills to the next
#     rows    | key: 16 bytes | state ...    |     dense, in order of first sight
#     front   | key: 24 bytes | size | row   |     while keys are few: two places for each
#
# A short key lies in its row as its two words. A longer one lies in the arena, and the row holds
# its place and size. Keys are looked up a stride at a time, in stages, so that the cache misses of
# a stage overlap and no stage branches on what it has found.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._kernels.bits cimport (
    copy_bytes, equal_of_eight, likely, low_bits, lowest_bit, prefetch, unlikely)

include "hashing.pyx"
include "key_forms.pyx"

cdef enum:
    STRIDE = 128
    FETCHED_AHEAD = 48
    KEY_BYTES = 16
    FIRST_GROUP_BITS = 7
    KEYS_PER_GROUP = 5  # At most, on average.
    FEW_KEYS = 16
    NEAR_KEYS = 256  # The front's places for so many stay in the nearest cache.
    MOST_FRONT_GROUP_BITS = 11
    CACHED_KEYS = 1 << 13  # Beyond this many, a table outgrows the cache.

cdef struct SlotGroup:
    uint32_t hashes[8]  # 0 where a slot is free
    uint32_t rows[8]


@cython.final
@cython.no_gc
cdef class _KeyTable:
    cdef Buffer slots, rows, arena, front, displaced
    cdef Buffer by_code  # the row for each code of the columns in hand, or all ones if not seen yet
    cdef uint64_t code_book
    cdef int group_bits
    cdef int64_t count, row_size
    cdef bint has_collided  # Whether two keys have come to one pair of places in the front.
    cdef bint is_frozen  # A new key is then not added, but given the row after the last.

    def __cinit__(self, int64_t state_size, int64_t expected=0):
        """A table that expects some number of keys has no front, which takes a while to pay."""
        self.rows, self.arena, self.by_code, self.front = Buffer(), Buffer(), Buffer(), Buffer()
        self.slots, self.displaced = Buffer(), Buffer()
        self.row_size, self.group_bits = KEY_BYTES + state_size, FIRST_GROUP_BITS
        with nogil:
            self.expect(expected)
        if expected == 0:
            self._clear_front()

    cdef int expect(self, int64_t keys) except -1 nogil:
        """Make room for so many, in a table that has none yet."""
        while keys + STRIDE > <int64_t>KEYS_PER_GROUP << self.group_bits:
            self.group_bits += 1
        self.slots.reserve(sizeof(SlotGroup) << self.group_bits)
        self.slots.size = sizeof(SlotGroup) << self.group_bits
        memset(self.slots.data, 0, self.slots.size)
        return self.rows.reserve((keys + STRIDE) * self.row_size)

    cdef _clear_front(self):
        cdef int64_t size = sizeof(Front) << self.group_bits + 4
        self.front = Buffer(size - 64 if self.group_bits <= MOST_FRONT_GROUP_BITS else 0)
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
        cdef KeyWords keys[STRIDE]
        cdef int64_t i = 0, sizes = 0
        self._make_room(count)
        if self.front.size and self.count <= FEW_KEYS and not self.has_collided:
            i = self._find_in_front(data, starts, ends, i, count, ids, 1, False, False)
            i = self._find_in_front(data, starts, ends, i, count, ids, 3, False, False)
        elif self.front.size and self.count <= NEAR_KEYS:
            i = self._find_in_front(data, starts, ends, i, count, ids, 1, True, False)
            i = self._find_in_front(data, starts, ends, i, count, ids, 3, True, False)
        elif self.front.size:
            i = self._find_in_front(data, starts, ends, i, count, ids, 1, True, True)
            i = self._find_in_front(data, starts, ends, i, count, ids, 2, True, True)
            i = self._find_in_front(data, starts, ends, i, count, ids, 3, True, True)
        if i == count:
            return 0
        starts, ends, ids, count = starts + i, ends + i, ids + i, count - i
        for i in range(count):
            sizes |= ends[i] - starts[i]
        if sizes > SHORT_KEY:
            return self._find_any(data, starts, ends, count, ids)
        for i in range(count):
            keys[i] = _words_of(data + starts[i], ends[i] - starts[i])
        return self.find_short(keys, count, ids)

    cdef inline int64_t _find_in_front(
            self, const uint8_t* data, const int64_t* starts, const int64_t* ends, int64_t i,
            int64_t count, uint32_t* ids, int64_t words, bint may_collide,
            bint fetches) except -1 nogil:
        """Go on from row `i`, and return the first whose key is longer than so many words."""
        cdef Front* front = <Front*>self.front.data
        cdef Front* pairs[STRIDE]
        cdef Front* pair
        cdef Front* entry
        cdef Front key
        cdef uint64_t seed = _seed | 1, size
        cdef int shift = 61 - self.group_bits
        cdef int64_t ahead = i
        while fetches and ahead < count:
            size = ends[ahead] - starts[ahead]
            if unlikely(size > 8 * words):
                count = ahead
                break
            key = _in_front(data + starts[ahead], size, words)
            pairs[ahead] = pair = front + 2 * (_front_hash(key, seed) >> shift)
            prefetch(pair)
            ahead += 1
        while i < count:
            size = ends[i] - starts[i]
            if not fetches and unlikely(size > 8 * words):
                break
            key = _in_front(data + starts[i], size, words)
            entry = pair = pairs[i] if fetches else front + 2 * (_front_hash(key, seed) >> shift)
            if may_collide:  # The second place is tried without a branch.
                entry += _difference(entry, key, words) != 0
            if likely((_difference(entry, key, words) | entry.size ^ size) == 0):
                ids[i] = entry.row
            else:
                ids[i] = self._find_behind(pair, data + starts[i], size)
            i += 1
        return i

    cdef int64_t _find_behind(self, Front* pair, const uint8_t* key, int64_t size) except -1 nogil:
        cdef Front* entry = pair + (pair.size != UINT32_MAX)
        self.has_collided |= entry != pair
        self._clear_rows(1)
        cdef int64_t row = self._probe(_finish_hash(_hash_any(key, size, _seed)),
                                       _as_in_row(key, size), key)
        if entry.size == UINT32_MAX:  # The first keys to come are likely the commoner, and stay.
            entry[0] = _in_front(key, size, 3)
            entry.row = row
        return row

    cdef int find_short(self, const KeyWords* keys, int64_t count, uint32_t* ids) except -1 nogil:
        """For at most STRIDE keys."""
        cdef uint32_t hashes[STRIDE]
        cdef uint32_t missed[STRIDE]
        cdef uint64_t seed = _seed
        cdef int64_t i, misses = 0, row_size = self.row_size
        cdef const KeyWords* row
        self._make_room(count)
        cdef const uint8_t* rows = self.rows.data
        cdef const SlotGroup* groups = <const SlotGroup*>self.slots.data
        cdef int shift = 32 - self.group_bits
        for i in range(count):
            hashes[i] = _hash_short(keys[i], seed)
            prefetch(groups + (hashes[i] >> shift))
        self._guess_rows(hashes, count, ids)
        for i in range(count):
            row, missed[misses] = <const KeyWords*>(rows + ids[i] * row_size), i
            misses += (row.low ^ keys[i].low | row.high ^ keys[i].high) != 0
        self._clear_rows(misses)
        for i in missed[:misses]:
            ids[i] = self._probe(hashes[i], keys[i], NULL)
        return 0

    cdef int _find_any(self, const uint8_t* data, const int64_t* starts, const int64_t* ends,
                       int64_t count, uint32_t* ids) except -1 nogil:
        cdef uint32_t hashes[STRIDE]
        cdef uint32_t missed[STRIDE]
        cdef const uint8_t* held[STRIDE]
        cdef int64_t held_sizes[STRIDE]
        cdef uint64_t seed = _seed
        cdef int64_t i, size, misses = 0, row_size = self.row_size
        cdef const KeyWords* row
        cdef const uint8_t* rows = self.rows.data
        cdef const SlotGroup* groups = <const SlotGroup*>self.slots.data
        cdef const uint8_t* arena = self.arena.data
        cdef int shift = 32 - self.group_bits
        for i in range(count):
            hashes[i] = _finish_hash(_hash_any(data + starts[i], ends[i] - starts[i], seed))
            prefetch(groups + (hashes[i] >> shift))
        self._guess_rows(hashes, count, ids)
        for i in range(count):
            row = <const KeyWords*>(rows + ids[i] * row_size)
            held[i], held_sizes[i] = _place_of(row, arena), _size_of(row)
            prefetch(held[i])
            prefetch(held[i] + <uint8_t>held_sizes[i])
        for i in range(count):
            size, missed[misses] = ends[i] - starts[i], i
            if size <= MIDDLING_KEY:
                misses += (held_sizes[i] != size) | (not _same_any(held[i], data + starts[i], size))
            else:
                misses += held_sizes[i] != size or not _same_long(held[i], data + starts[i], size)
        self._clear_rows(misses)
        for i in missed[:misses]:
            ids[i] = self._probe(hashes[i], _as_in_row(data + starts[i], ends[i] - starts[i]),
                                 data + starts[i])
        return 0

    cdef inline void _guess_rows(self, const uint32_t* hashes, int64_t count,
                                 uint32_t* ids) noexcept nogil:
        """The row in the first slot that has each hash, or else one that will not match."""
        cdef const SlotGroup* groups = <const SlotGroup*>self.slots.data
        cdef const SlotGroup* group
        cdef const uint8_t* rows = self.rows.data
        cdef int64_t i, row_size = self.row_size
        cdef int shift = 32 - self.group_bits
        cdef uint32_t guess
        if self.count == 0:
            (<KeyWords*>rows)[0] = KeyWords(0, ~<uint64_t>0)  # Like no key.
        for i in range(count):
            group = groups + (hashes[i] >> shift)
            ids[i] = guess = group.rows[lowest_bit(equal_of_eight(group.hashes, hashes[i]) | 0x80)]
            prefetch(rows + guess * row_size)
            prefetch(rows + guess * row_size + row_size - 1)

    cdef inline void _clear_rows(self, int64_t count) noexcept nogil:
        """The next rows, which `_probe` may give out."""
        memset(self._row(self.count), 0, 0 if self.is_frozen else count * self.row_size)

    cdef int freeze(self) except -1 nogil:
        self._make_room(STRIDE)
        self._clear_rows(1)
        self.is_frozen = True
        return 0

    cdef inline int64_t _probe(self, uint32_t hashed, KeyWords words,
                               const uint8_t* key) except -1 nogil:
        cdef uint32_t lanes, at = hashed >> (32 - self.group_bits)
        cdef SlotGroup* group
        cdef const KeyWords* row
        while True:
            group = <SlotGroup*>self.slots.data + at
            lanes = equal_of_eight(group.hashes, hashed)
            while lanes:
                row = <const KeyWords*>self._row(group.rows[lowest_bit(lanes)])
                if row.high == words.high and (
                        row.low == words.low if words.high < LONG_KEY else
                        _same_long(self.arena.data + row.low, key, words.high ^ LONG_KEY)):
                    return group.rows[lowest_bit(lanes)]
                lanes &= lanes - 1
            if likely((lanes := equal_of_eight(group.hashes, 0)) != 0):
                break
            at = (at + 1) & low_bits(self.group_bits)
        if self.is_frozen:
            return self.count
        if words.high >= LONG_KEY:
            words.low = self.arena.size
            self.arena.size += words.high ^ LONG_KEY
            self.arena.reserve(self.arena.size)
            copy_bytes(self.arena.data + words.low, key, words.high ^ LONG_KEY)
        (<KeyWords*>self._row(self.count))[0] = words
        group.hashes[lowest_bit(lanes)], group.rows[lowest_bit(lanes)] = hashed, self.count
        self.count += 1
        return self.count - 1

    cdef inline int _make_room(self, int more) except -1 nogil:
        self.rows.reserve((self.count + more) * self.row_size)
        if unlikely(self.count + more > <int64_t>KEYS_PER_GROUP << self.group_bits):
            self._grow()
        return 0

    cdef int _grow(self) except -1 nogil:
        """High bits pick a group, so each splits in place, from the last. A few must wait."""
        cdef int extra = 2 if self.group_bits < 9 else 1, bits = self.group_bits + extra
        cdef uint32_t filled[4]
        cdef uint32_t at
        cdef uint64_t slot
        cdef SlotGroup old
        cdef SlotGroup* group
        cdef int64_t i, lane, waiting = 0
        self.slots.reserve(sizeof(SlotGroup) << bits)
        self.slots.size = sizeof(SlotGroup) << bits
        cdef SlotGroup* groups = <SlotGroup*>self.slots.data
        for i in reversed(range(<int64_t>1 << self.group_bits)):
            old, group = groups[i], groups + (i << extra)
            memset(group, 0, sizeof(SlotGroup) << extra)
            memset(filled, 0, sizeof(filled))
            for lane in range(lowest_bit(equal_of_eight(old.hashes, 0) | 0x100)):
                at = (old.hashes[lane] >> (32 - bits)) - (i << extra)
                if unlikely(at >> extra != 0):
                    self.displaced.reserve(8 * waiting + 8)
                    (<uint64_t*>self.displaced.data)[waiting] = (
                        <uint64_t>old.hashes[lane] << 32 | old.rows[lane])
                    waiting += 1
                    continue
                group[at].hashes[filled[at]] = old.hashes[lane]
                group[at].rows[filled[at]] = old.rows[lane]
                filled[at] += 1
        for slot in (<uint64_t*>self.displaced.data)[:waiting]:
            at = slot >> (64 - bits)
            while groups[at].hashes[7]:
                at = (at + 1) & low_bits(bits)
            lane = lowest_bit(equal_of_eight(groups[at].hashes, 0))
            groups[at].hashes[lane], groups[at].rows[lane] = slot >> 32, <uint32_t>slot
        self.group_bits = bits
        if self.front.size:
            with gil:
                self._clear_front()
        return 0

    cdef int copy_keys(self, const uint32_t* ids, int64_t count, Column out,
                       int64_t more=0) except -1 nogil:
        """Append the keys of these rows to `out`; of the first `count` rows if `ids` is NULL.

        `ids` goes on for `more` rows, which will be wanted next.
        """
        cdef const uint8_t* held[STRIDE]
        cdef const uint8_t* rows = self.rows.data
        cdef const uint8_t* row
        cdef const uint8_t* arena = self.arena.data
        cdef int64_t* offsets
        cdef int64_t i, step, end, start = 0, row_size = self.row_size, last = count + more - 1
        out.reserve(count, 0 if ids else count * SHORT_KEY + self.arena.size)
        while start < count:
            step, offsets = min(STRIDE, count - start), out.starts + out.length
            end = offsets[0]
            for i in range(step):
                if ids:
                    row = rows + ids[min(start + i + FETCHED_AHEAD, last)] * row_size
                    prefetch(row)
                    prefetch(row + row_size - 1)
                row = rows + (ids[start + i] if ids else start + i) * row_size
                held[i] = _place_of(<const KeyWords*>row, arena)
                offsets[i + 1] = end = end + _size_of(<const KeyWords*>row)
                prefetch(held[i])
            out.reserve(0, end - offsets[0])
            for i in range(step):
                copy_bytes(out.data + offsets[i], held[i], offsets[i + 1] - offsets[i])
            out.length += step
            start += step
        return 0

    cdef void close(self) noexcept:
        """Nothing more can be looked up."""
        self.slots = self.front = self.by_code = self.displaced = Buffer()

    cdef Column finish(self):
        """Close the table, and return all the keys."""
        cdef Column keys = new_column(Kind.RAW, self.count)
        self.close()
        with nogil:
            self.copy_keys(NULL, self.count, keys)
        return keys
