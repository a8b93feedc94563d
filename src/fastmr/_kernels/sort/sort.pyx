# A stable radix sort of byte strings, from the front.
#
# Entries hold 8 bytes of the key, and fetch the next 8 only where those tie. Each pass makes its
# digit from bits that really vary within the range, so letters, digits, small integers and URLs
# with a long shared start all spread as widely as random bytes do.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport (
    key_prefix, leading_zeros, low_bits, prefetch, unlikely)

cdef enum:
    SMALL_RANGE = 20   # at most this many entries are sorted by insertion
    DIGIT_BITS = 11    # of one pass
    TWO_PASSES = 256   # are made over at least this many entries
    SPARE_BITS = 7     # in a digit, beyond those that it takes to count the entries
    FIELDS = 5
    KEYS_AHEAD = 24
    GOES_ON = 9        # an entry's `rest` when the key has more than its 8 bytes left

cdef struct Entry:
    uint64_t prefix
    uint32_t row
    uint16_t rest      # bytes left from the prefix on; it orders keys whose padding ties
    uint16_t repeats   # 1 if the key equals the one before

cdef struct Range:
    int64_t start
    int64_t stop
    int64_t depth      # the bytes before this are the same throughout the range

cdef struct Digit:     # some bit fields of the prefix, side by side
    int shifts[FIELDS]
    uint64_t masks[FIELDS]
    int bits

cdef struct Keys:      # a column's pointers, which a loop can then keep in registers
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends


cdef inline Keys keys_in(Column column) noexcept nogil:
    return Keys(column.data, column.starts, column.ends)


cdef inline Entry _entry(Keys keys, uint32_t row, int64_t depth) noexcept nogil:
    cdef int64_t start = keys.starts[row] + depth, rest = keys.ends[row] - start
    return Entry(key_prefix(keys.data + start, rest), row, min(rest, GOES_ON), 0)


cdef Digit _choose_digit(uint64_t varying, int wanted) noexcept nogil:
    cdef Digit digit
    cdef int widths[FIELDS]
    cdef int field, top, below
    digit.bits = 0
    for field in range(FIELDS):
        digit.shifts[field] = widths[field] = 0
        if varying and digit.bits < wanted:
            top = 64 - leading_zeros(varying)
            widths[field] = min(wanted - digit.bits, top,
                                leading_zeros(~(varying << (64 - top)) | 1))
            digit.shifts[field] = top - widths[field]
            digit.bits += widths[field]
            varying &= low_bits(digit.shifts[field])
    below = digit.bits
    for field in range(FIELDS):
        below -= widths[field]
        digit.masks[field] = low_bits(widths[field]) << below
        digit.shifts[field] -= below
    return digit


cdef inline uint64_t _digit_of(const Digit* digit, uint64_t prefix) noexcept nogil:
    cdef uint64_t bits = 0
    cdef int field
    for field in range(FIELDS):
        bits |= prefix >> digit.shifts[field] & digit.masks[field]
    return bits


cdef inline void _sort_by_bits(const uint64_t* words, uint64_t* out, int64_t count, int shift,
                               int bits) noexcept nogil:
    cdef uint32_t places[1 << DIGIT_BITS]
    cdef uint32_t size, place = 0
    cdef uint64_t word, mask = low_bits(bits)
    cdef int64_t i
    memset(places, 0, 4 << bits)
    for i in range(count):
        places[words[i] >> shift & mask] += 1
    for i in range(1 << bits):
        size, places[i] = places[i], place
        place += size
    for i in range(count):
        word = words[i]
        out[places[word >> shift & mask]] = word
        places[word >> shift & mask] += 1


@cython.final
@cython.no_gc
cdef class _Sorter:
    cdef Column keys
    cdef Entry* entries
    cdef Buffer spare, digits, pending
    cdef Buffer tied  # the places of entries that need their next 8 bytes

    cdef inline int push(self, int64_t start, int64_t stop, int64_t depth) except -1 nogil:
        cdef Range waiting = Range(start, stop, depth)
        return put(self.pending, &waiting, sizeof(Range))

    def run(self):
        with nogil:
            self._run(0, self.pending)

    cdef list shared_out(self, int64_t count, int64_t threads):
        """Spread until the ranges are small, and deal them to sorters that can run at once."""
        cdef Buffer small = Buffer()
        cdef int64_t i, dealt = 0, share = count // (4 * threads) + 1
        cdef list sorters = []
        cdef Range* ranges
        with nogil:
            self._run(2 * share, small)
        ranges = <Range*>small.data
        for i in range(small.size // <int64_t>sizeof(Range)):
            if dealt >= share * len(sorters):
                sorters.append(_new_sorter(self.keys, self.entries))
            (<_Sorter>sorters[len(sorters) - 1]).push(ranges[i].start, ranges[i].stop,
                                                      ranges[i].depth)
            dealt += ranges[i].stop - ranges[i].start
        return sorters

    cdef int _run(self, int64_t left_up_to, Buffer left) except -1 nogil:
        cdef Range top
        while self.pending.size:
            self.pending.size -= sizeof(Range)
            top = (<Range*>(self.pending.data + self.pending.size))[0]
            if top.stop - top.start <= left_up_to:
                put(left, &top, sizeof(Range) * (top.stop > top.start))
            elif top.stop - top.start <= SMALL_RANGE:
                self._insert(top.start, top.stop, top.depth)
            else:
                self._spread(top.start, top.stop, top.depth)
            if self.tied.size:
                self._read_on(top.depth + 8)
        return 0

    cdef int _spread(self, int64_t start, int64_t stop, int64_t depth) except -1 nogil:
        cdef Entry* entries = self.entries + start
        cdef int64_t i, at, count = stop - start
        cdef uint64_t varying = 0, varying_rest = 0
        for i in range(count):
            varying |= entries[i].prefix ^ entries[0].prefix
            varying_rest |= entries[i].rest ^ entries[0].rest
        if not varying and not varying_rest:
            return self._settle_ties(start, stop, depth)
        self.spare.reserve(sizeof(Entry) * count)
        self.digits.reserve(8 * count)
        cdef Entry* spare = <Entry*>self.spare.data
        cdef int wanted = 64 - leading_zeros(count)
        wanted = wanted + 3 if count < TWO_PASSES else min(wanted + SPARE_BITS, 2 * DIGIT_BITS)
        cdef Digit digit = _choose_digit(varying, wanted)
        cdef int bits = digit.bits if varying else 4
        cdef int low = bits // 2 if count >= TWO_PASSES and bits > 8 else 0
        # Words of a digit and a place are sorted, and each entry then moves only once.
        cdef uint64_t* moved = <uint64_t*>self.digits.data
        cdef uint64_t* words = moved if low else <uint64_t*>spare
        for i in range(count):
            words[i] = (_digit_of(&digit, entries[i].prefix) if varying else entries[i].rest
                        ) << 32 | i
        if low:
            _sort_by_bits(words, <uint64_t*>spare, count, 32, low)
        _sort_by_bits(<uint64_t*>spare, moved, count, 32 + low, bits - low)
        memcpy(spare, entries, sizeof(Entry) * count)
        for i in range(count):
            entries[i] = spare[<uint32_t>moved[i]]
        i = 1
        while i < count:  # With more digits than entries, most are in their places now.
            if unlikely((moved[i - 1] ^ moved[i]) >> 32 == 0):
                at = i - 1
                while i < count and (moved[at] ^ moved[i]) >> 32 == 0:
                    i += 1
                if i - at > SMALL_RANGE:
                    self.push(start + at, start + i, depth)
                else:
                    self._insert(start + at, start + i, depth)
            i += 1
        return 0

    cdef int _insert(self, int64_t start, int64_t stop, int64_t depth) except -1 nogil:
        cdef Entry* entries = self.entries
        cdef Entry moving
        cdef int64_t i, at
        for i in range(start + 1, stop):
            moving, at = entries[i], i
            while at > start and (entries[at - 1].prefix > moving.prefix or unlikely(
                    entries[at - 1].prefix == moving.prefix
                    and entries[at - 1].rest > moving.rest)):
                entries[at] = entries[at - 1]
                at -= 1
            entries[at] = moving
        at = start
        for i in range(start + 1, stop + 1):
            if (i == stop or entries[i].prefix != entries[at].prefix
                    or entries[i].rest != entries[at].rest):
                if i - at > 1:
                    self._settle_ties(at, i, depth)
                at = i
        return 0

    cdef int _settle_ties(self, int64_t start, int64_t stop, int64_t depth) except -1 nogil:
        cdef Entry* entries = self.entries
        cdef int64_t i
        if entries[start].rest < GOES_ON:
            for i in range(start + 1, stop):
                entries[i].repeats = 1
            return 0
        self.tied.reserve(self.tied.size + 4 * (stop - start))
        cdef uint32_t* tied = <uint32_t*>(self.tied.data + self.tied.size)
        for i in range(start, stop):
            tied[i - start] = i
        self.tied.size += 4 * (stop - start)
        return self.push(start, stop, depth + 8)

    cdef void _read_on(self, int64_t depth) noexcept nogil:
        """Most ties are among a few keys, so only by taking many can their cache misses overlap."""
        cdef const uint32_t* tied = <const uint32_t*>self.tied.data
        cdef Keys keys = keys_in(self.keys)
        cdef Entry* entries = self.entries
        cdef int64_t i, count = self.tied.size // 4, ahead = min(KEYS_AHEAD, count)
        cdef const uint8_t* key
        for i in range(-2 * ahead, count):
            if i + 2 * ahead < count:
                prefetch(keys.starts + entries[tied[i + 2 * ahead]].row)
            if 0 <= i + ahead < count:
                key = keys.data + keys.starts[entries[tied[i + ahead]].row] + depth
                prefetch(key)
                prefetch(key + 15)
            if i >= 0:
                entries[tied[i]] = _entry(keys, entries[tied[i]].row, depth)
        self.tied.size = 0


cdef _Sorter _new_sorter(Column keys, Entry* entries):
    cdef _Sorter sorter = _Sorter.__new__(_Sorter)
    sorter.keys, sorter.spare, sorter.digits, sorter.pending = keys, Buffer(), Buffer(), Buffer()
    sorter.entries, sorter.tied = entries, Buffer()
    return sorter
