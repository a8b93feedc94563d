# Packed rows by their keys. Each row's first cell is its key, so the table holds only addresses.
#
#     slot    | hash: 15 bits | 0 | address of the key's only row: 48 bits |
#             | hash: 15 bits | 1 | number of its `Matches`                |
#
# Finding a row thus misses the cache twice: for the slot, and for the row, which is wanted anyway.
# A key's further rows are linked in a ring, in the order in which they were added.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memset

from fastmr._core cimport Buffer, Column
from fastmr._kernels.bits cimport likely, load_word, prefetch, unlikely
from fastmr._kernels.number cimport uint128

cdef enum:
    ADDRESS_BITS = 48
    ROOMY_ROWS = 1 << 15  # A table for so few stays in the cache even if it is mostly empty.

cdef uint64_t SEVERAL = <uint64_t>1 << ADDRESS_BITS

cdef struct Matches:
    const uint8_t* first
    int64_t count
    int64_t last  # The link to the last of the further rows, which leads to the first of them.

cdef struct Link:
    const uint8_t* row
    int64_t following

cdef struct Key:
    const uint8_t* data
    int64_t size


cdef inline Key key_of(const uint8_t* row) noexcept nogil:
    if unlikely(row[0] == LONG_CELL):
        return Key(row + 9, load_word(row + 1))
    return Key(row + 1, row[0])


cdef inline const uint8_t* after_key(const uint8_t* row) noexcept nogil:
    cdef Key key = key_of(row)
    return key.data + key.size


cdef int64_t _slots_for(int64_t rows) noexcept:
    return 2 * rows + 6 * min(rows, ROOMY_ROWS) + 8


@cython.final
cdef class JoinTable:
    cdef Buffer slots, matches, links
    cdef list held  # The columns that its rows lie in.
    cdef int64_t capacity, keys
    cdef readonly int64_t repeated_keys, most_matches

    def __init__(self, int64_t expected):
        self.capacity = _slots_for(max(expected, 0))
        self.slots, self.matches, self.links = Buffer(8 * self.capacity), Buffer(), Buffer()
        self.held = []
        with nogil:
            memset(self.slots.data, 0, self.slots.size)

    @staticmethod
    def overhead(int64_t rows):
        return 8 * _slots_for(rows) + rows * (sizeof(Matches) + sizeof(Link)) // 2

    def add(self, Column packed not None):
        cdef Key keys[STRIDE]
        cdef uint64_t hashes[STRIDE]
        cdef int64_t i, count, start = 0
        require_bytes(packed)
        self.held.append(packed)
        with nogil:
            while start < packed.length:
                count = min(STRIDE, packed.length - start)
                for i in range(count):
                    keys[i] = key_of(packed.data + packed.starts[start + i])
                    hashes[i] = self._hashed(keys[i])
                for i in range(count):
                    if keys[i].size:
                        self._add(hashes[i], keys[i], packed.data + packed.starts[start + i])
                start += count

    cdef inline int _add(self, uint64_t hashed, Key key, const uint8_t* row) except -1 nogil:
        cdef uint64_t* slot = self._slot_of(key, hashed, self._home(hashed))
        if unlikely(slot[0] != 0):
            return self._add_further(slot, row)
        self.keys += 1
        if unlikely(self.keys == self.capacity or <uintptr_t>row >= SEVERAL):
            with gil:
                raise ValueError("expected no more keys, and addresses of 48 bits")
        slot[0] = hashed << (ADDRESS_BITS + 1) | <uintptr_t>row
        self.most_matches = max(self.most_matches, 1)
        return 0

    cdef int _add_further(self, uint64_t* slot, const uint8_t* row) except -1 nogil:
        cdef int64_t new = self.links.size // sizeof(Link)
        self.links.reserve(self.links.size + sizeof(Link))
        self.links.size += sizeof(Link)
        cdef Link* links = <Link*>self.links.data
        links[new] = Link(row, new)
        if not slot[0] & SEVERAL:
            self.matches.reserve(sizeof(Matches) * (self.repeated_keys + 1))
            (<Matches*>self.matches.data)[self.repeated_keys] = Matches(
                self.first_row(slot[0]), 1, new)
            slot[0] = slot[0] & -SEVERAL | SEVERAL | self.repeated_keys
            self.repeated_keys += 1
        cdef Matches* matches = self.matches_of(slot[0])
        links[new].following, links[matches.last].following = links[matches.last].following, new
        matches.count, matches.last = matches.count + 1, new
        self.most_matches = max(self.most_matches, matches.count)
        return 0

    cdef inline Matches* matches_of(self, uint64_t slot) noexcept nogil:
        return <Matches*>self.matches.data + (slot & SEVERAL - 1)

    cdef inline const uint8_t* first_row(self, uint64_t slot) noexcept nogil:
        if unlikely(slot & SEVERAL != 0):
            return self.matches_of(slot).first
        return <const uint8_t*><uintptr_t>(slot & SEVERAL - 1)

    cdef inline uint64_t _hashed(self, Key key) noexcept nogil:
        """It also starts to fetch the key's slot."""
        cdef uint64_t hashed = _mix(_hash_any(key.data, key.size, _seed), 0x9E3779B97F4A7C15ULL)
        prefetch(self._home(hashed))
        return hashed

    cdef inline uint64_t* _home(self, uint64_t hashed) noexcept nogil:
        return <uint64_t*>self.slots.data + <uint64_t>(<uint128>hashed * self.capacity >> 64)

    cdef inline uint64_t* _next(self, uint64_t* slot) noexcept nogil:
        cdef uint64_t* first = <uint64_t*>self.slots.data
        return slot + 1 if likely(slot + 1 < first + self.capacity) else first

    cdef inline uint64_t* _likely_slot(self, uint64_t hashed, uint64_t* slot) noexcept nogil:
        """From this one on, the first that is free or has these bits of the hash."""
        while slot[0] and (slot[0] ^ hashed << (ADDRESS_BITS + 1)) >> (ADDRESS_BITS + 1):
            slot = self._next(slot)
        return slot

    cdef inline uint64_t* _slot_of(self, Key key, uint64_t hashed, uint64_t* slot) noexcept nogil:
        """From this one on, the slot that has the key, or the free one that it would take."""
        cdef Key own
        while True:
            slot = self._likely_slot(hashed, slot)
            if slot[0] == 0:
                return slot
            own = key_of(self.first_row(slot[0]))
            if likely(own.size == key.size and _same_any(own.data, key.data, key.size)):
                return slot
            slot = self._next(slot)

    cdef void find(self, Column column, int64_t start, int64_t count,
                   uint64_t* found) noexcept nogil:
        """The slots' contents for a stride of keys. Any number of threads may call this at once."""
        cdef Key keys[STRIDE]
        cdef uint64_t hashes[STRIDE]
        cdef uint64_t* slots[STRIDE]
        cdef int64_t i
        for i in range(count):
            keys[i] = Key(column.data + column.starts[start + i],
                          column.ends[start + i] - column.starts[start + i])
            hashes[i] = self._hashed(keys[i])
        for i in range(count):
            slots[i] = self._likely_slot(hashes[i], self._home(hashes[i]))
            if slots[i][0]:
                prefetch(self.first_row(slots[i][0]))
                prefetch(self.first_row(slots[i][0]) + 31)
        for i in range(count):
            found[i] = self._slot_of(keys[i], hashes[i], slots[i])[0]
