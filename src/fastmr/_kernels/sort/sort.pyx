# A stable sort of byte strings: a radix partition by reducer, then a radix sort from the front.
#
# Entries hold 8 bytes of the key, and fetch the next 8 only where those tie. Each pass makes its
# digit from bits that really vary within the range, so letters, digits, small integers and URLs
# with a long shared start all spread as widely as random bytes do.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport (
    claim_places, compare_bytes, key_prefix, leading_zeros, low_bits, prefetch, unlikely)

from fastmr.threads import ordered_map

cdef enum:
    SMALL_RANGE = 20   # at most this many entries are sorted by insertion
    DIGIT_BITS = 12
    SHARED_SORT = 1 << 16  # fewer keys are not worth more threads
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

cdef struct Digit:     # three bit fields of the prefix, side by side
    int shifts[3]
    uint64_t masks[3]
    int bits


cdef inline Entry _entry(Column keys, uint32_t row, int64_t depth) noexcept nogil:
    cdef int64_t start = keys.starts[row] + depth, rest = keys.ends[row] - start
    return Entry(key_prefix(keys.data + start, rest), row, min(rest, GOES_ON), 0)


cdef Digit _choose_digit(uint64_t varying, int wanted) noexcept nogil:
    cdef Digit digit
    cdef int widths[3]
    cdef int field, top, below
    digit.bits = 0
    for field in range(3):
        digit.shifts[field] = widths[field] = 0
        if varying and digit.bits < wanted:
            top = 64 - leading_zeros(varying)
            widths[field] = min(wanted - digit.bits, top,
                                leading_zeros(~(varying << (64 - top)) | 1))
            digit.shifts[field] = top - widths[field]
            digit.bits += widths[field]
            varying &= low_bits(digit.shifts[field])
    below = digit.bits
    for field in range(3):
        below -= widths[field]
        digit.masks[field] = low_bits(widths[field]) << below
        digit.shifts[field] -= below
    return digit


@cython.final
@cython.no_gc
cdef class _Sorter:
    cdef Column keys
    cdef Entry* entries
    cdef Buffer spare, digits, pending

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
        return 0

    cdef int _spread(self, int64_t start, int64_t stop, int64_t depth) except -1 nogil:
        cdef Entry* entries = self.entries + start
        cdef int64_t i, at, small_from, count = stop - start
        cdef uint64_t prefix, varying = 0, varying_rest = 0
        cdef uint32_t places[(1 << DIGIT_BITS) + 1]
        for i in range(count):
            varying |= entries[i].prefix ^ entries[0].prefix
            varying_rest |= entries[i].rest ^ entries[0].rest
        if not varying and not varying_rest:
            return self._settle_ties(start, stop, depth)
        self.spare.reserve(sizeof(Entry) * count)
        self.digits.reserve(4 * count)
        cdef Entry* spare = <Entry*>self.spare.data
        cdef uint32_t* digits = <uint32_t*>self.digits.data
        cdef Digit digit = _choose_digit(varying, min(DIGIT_BITS, 65 - leading_zeros(count)))
        cdef int64_t buckets = 1 << digit.bits if varying else GOES_ON + 1
        for i in range(count):
            prefix = entries[i].prefix
            digits[i] = (prefix >> digit.shifts[0] & digit.masks[0]
                         | prefix >> digit.shifts[1] & digit.masks[1]
                         | prefix >> digit.shifts[2] & digit.masks[2]
                         ) if varying else entries[i].rest
        memset(places, 0, 4 * (buckets + 1))
        for i in range(count):
            places[digits[i] + 1] += 1
        for i in range(buckets):
            places[i + 1] += places[i]
        claim_places(digits, count, places)
        for i in range(count):
            spare[digits[i]] = entries[i]
        memcpy(entries, spare, sizeof(Entry) * count)
        at = small_from = 0
        for i in range(buckets):  # Neighbouring small buckets share one insertion sort.
            if unlikely(places[i] - at > SMALL_RANGE):
                self._insert(start + small_from, start + at, depth)
                self.push(start + at, start + places[i], depth)
                small_from = places[i]
            at = places[i]
        return self._insert(start + small_from, stop, depth)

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
        for i in range(start, stop):
            prefetch(self.keys.starts + entries[min(i + 16, stop - 1)].row)
            prefetch(self.keys.data + self.keys.starts[entries[min(i + 8, stop - 1)].row] + depth)
            entries[i] = _entry(self.keys, entries[i].row, depth + 8)
        return self.push(start, stop, depth + 8)


cdef _Sorter _new_sorter(Column keys, Entry* entries):
    cdef _Sorter sorter = _Sorter.__new__(_Sorter)
    sorter.keys, sorter.spare, sorter.digits, sorter.pending = keys, Buffer(), Buffer(), Buffer()
    sorter.entries = entries
    return sorter


cdef int64_t _shared_start(Column keys) noexcept nogil:
    """How many whole words begin every key."""
    cdef int64_t row, shared = keys.ends[0] - keys.starts[0] & ~7
    for row in range(1, keys.length):
        while shared and (keys.ends[row] - keys.starts[row] < shared or compare_bytes(
                keys.data + keys.starts[0], shared, keys.data + keys.starts[row], shared)):
            shared = shared // 2 & ~7
        if shared == 0:
            break
    return shared


@cython.final
@cython.no_gc
cdef class KeyOrder:
    cdef readonly Column rows
    cdef readonly Column firsts
    cdef readonly list partitions

    def __init__(self, Column keys not None, Column partitions=None, int64_t count=1,
                 int64_t threads=1):
        require_kind(keys, TEXT, BINARY)
        if keys.length >= UINT32_MAX or count < 1:
            raise ValueError("expected fewer than 2**32 keys, and at least one partition")
        cdef const uint32_t* partition = NULL
        if partitions is not None:
            require_kind(partitions, INDEX, INDEX)
            common_length((keys, partitions))
            partition = <const uint32_t*>partitions.data
        cdef int64_t i, p, depth, rows = keys.length
        cdef Buffer entries = Buffer(sizeof(Entry) * rows), ends_held = Buffer(8 * (count + 1))
        cdef int64_t* ends = <int64_t*>ends_held.data
        cdef _Sorter sorter = _new_sorter(keys, <Entry*>entries.data)
        memset(ends, 0, 8 * (count + 1))
        with nogil:
            for i in range(rows if partition else 0):
                if unlikely(partition[i] >= count):
                    with gil:
                        raise ValueError(f"partition {partition[i]} is not below {count}")
                ends[partition[i] + 1] += 1
            for p in range(count):
                ends[p + 1] += ends[p]
            depth = _shared_start(keys) if rows else 0
            for i in range(rows):
                p = partition[i] if partition else 0
                sorter.entries[ends[p]] = _entry(keys, i, depth)
                ends[p] += 1
            for p in range(count if partition else 1):
                sorter.push(ends[p - 1] if p else 0, ends[p], depth)
        is_shared = threads > 1 and rows >= SHARED_SORT
        sorters = sorter.shared_out(rows, threads) if is_shared else [sorter]
        sorter = None
        list(ordered_map(_Sorter.run, sorters, min(threads, len(sorters)), ahead=len(sorters)))
        sorters = None  # Their spare memory is as large as the entries.
        self._collect(<Entry*>entries.data, rows, ends, count if partition else 1)

    cdef _collect(self, const Entry* entries, int64_t count, const int64_t* ends, int64_t parts):
        self.rows, self.firsts = filled_column(INDEX, count), new_column(INDEX, count + 1)
        self.partitions = []
        cdef uint32_t* rows = <uint32_t*>self.rows.data
        cdef uint32_t* firsts = <uint32_t*>self.firsts.data
        cdef int64_t p, i, start = 0, first_group, groups = 0
        for p in range(parts):
            first_group = groups
            for i in range(start, ends[p]):
                rows[i], firsts[groups] = entries[i].row, i
                groups += 1 - entries[i].repeats
            if groups > first_group:
                self.partitions.append((p, first_group, groups))
            start = ends[p]
        firsts[groups] = count
        self.firsts.length = groups + 1


cdef inline int64_t _count_below(const uint64_t* rising, int64_t count,
                                 uint64_t value) noexcept nogil:
    cdef int64_t low = 0
    while count > 1:
        low += count >> 1 & -<int64_t>(rising[low + (count >> 1) - 1] < value)
        count -= count >> 1
    return low + (rising[low] < value)


def count_not_above(Column boundaries not None, Column keys not None, bint strictly_below=False):
    require_kind(boundaries, TEXT, BINARY)
    require_kind(keys, TEXT, BINARY)
    cdef Column counts = filled_column(INDEX, keys.length)
    cdef int64_t row, low, high, middle, count = boundaries.length
    cdef const uint8_t* key
    cdef uint64_t prefix
    # Many keys settle on their first 8 bytes, by a search that has no branch to mispredict.
    cdef bint by_prefix = 0 < count <= keys.length
    cdef Buffer held = Buffer(8 * count * by_prefix)
    cdef uint64_t* prefixes = <uint64_t*>held.data
    with nogil:
        for row in range(count * by_prefix):
            prefixes[row] = _entry(boundaries, row, 0).prefix
        for row in range(keys.length):
            low, high, key = 0, count, keys.data + keys.starts[row]
            if by_prefix:
                prefix = _entry(keys, row, 0).prefix
                low = _count_below(prefixes, count, prefix)
                high = count if low < count and prefixes[low] == prefix else low
            while low < high:
                middle = (low + high) // 2
                if compare_bytes(key, keys.ends[row] - keys.starts[row],
                                 boundaries.data + boundaries.starts[middle],
                                 boundaries.ends[middle] - boundaries.starts[middle]
                                 ) >= <int>strictly_below:
                    low = middle + 1
                else:
                    high = middle
            (<uint32_t*>counts.data)[row] = low
    return counts
