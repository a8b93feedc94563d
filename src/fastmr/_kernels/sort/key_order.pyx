# Ordering keys by partition and then by their bytes, and finding keys among sorted boundaries.
#
# One pass over the keys deals them to buckets, each a range of one partition that is small enough
# to be sorted within the cache. A sample gives the ranges, so they are even whatever the keys are.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport sort as sort_words

from fastmr._kernels.bits cimport (
    claim_places, compare_bytes, load_word, low_bits, lowest_bit, prefetch, unlikely)

from fastmr.threads import ordered_map

cdef enum:
    SHARED_SORT = 1 << 16  # fewer keys are not worth more threads
    BUCKET_KEYS = 1 << 14
    MOST_BUCKETS = 1 << 11
    SAMPLES_PER_BUCKET = 8
    SEARCH_STRIP = 64
    SEARCHES = 8  # at once


cdef int64_t _shared_start(Column keys) noexcept nogil:
    """How many bytes begin every key."""
    cdef const uint8_t* first = keys.data + keys.starts[0]
    cdef int64_t row, at, shared = keys.ends[0] - keys.starts[0]
    cdef uint64_t differing
    for row in range(1, keys.length):
        shared = min(shared, keys.ends[row] - keys.starts[row])
        for at in range(0, shared, 8):
            differing = load_word(first + at) ^ load_word(keys.data + keys.starts[row] + at)
            if unlikely(differing & low_bits(8 * (shared - at))):
                shared = at + lowest_bit(differing) // 8
                break
        if shared == 0:
            break
    return shared


cdef inline void _count_below(const uint64_t* rising, int64_t count, Keys keys, int64_t depth,
                              int64_t start, int64_t rows, uint32_t* out) noexcept nogil:
    """For each key of a strip, how many of `rising` are below its prefix.

    The searches take each step together, so that none waits for its last, and none branches.
    """
    cdef uint64_t prefixes[SEARCH_STRIP]
    cdef const uint64_t* found[SEARCHES]
    cdef int64_t i, first, half, left
    for i in range(rows):
        prefixes[i] = _entry(keys, start + i, depth).prefix
    for i in range(rows, rows + 7 & ~7):
        prefixes[i] = 0
    for first in range(0, rows, 8):
        for i in range(SEARCHES):
            found[i] = rising
        left = count
        while left:
            half = (left + 1) >> 1
            for i in range(SEARCHES):
                found[i] += half & -<int64_t>(found[i][half - 1] < prefixes[first + i])
            left -= half
        for i in range(SEARCHES):  # Every column has room past its end.
            out[first + i] = found[i] - rising


@cython.final
@cython.no_gc
cdef class _Buckets:
    """Each thread counts the keys of one slice, and then deals them."""
    cdef Column keys, numbers  # for each key, its bucket
    cdef const uint32_t* partition
    cdef Entry* entries
    cdef int64_t depth, slices, partitions
    cdef int64_t width, count  # of buckets: in each partition, and in all
    cdef Buffer splitters
    cdef Buffer places  # for each slice and bucket, its count and then its next free place

    cdef int choose(self, int64_t threads) except -1:
        cdef int64_t i, rows = self.keys.length
        self.width = max(1, min(rows // BUCKET_KEYS, MOST_BUCKETS // self.partitions))
        self.count = self.width * self.partitions
        self.slices = max(1, min(threads, rows // SHARED_SORT, rows // self.count))
        self.numbers = filled_column(INDEX, rows)
        self.places = Buffer(4 * self.slices * self.count)
        cdef int64_t samples = SAMPLES_PER_BUCKET * self.width if self.width > 1 else 0
        self.splitters = Buffer(8 * samples)
        cdef uint64_t* sample = <uint64_t*>self.splitters.data
        with nogil:
            memset(self.places.data, 0, self.places.size)
            self.depth = _shared_start(self.keys) if rows else 0
            for i in range(samples):  # Steps of the golden ratio fall in with no period.
                sample[i] = _entry(keys_in(self.keys),
                                   <uint32_t>(i * 0x9E3779B9U) * <uint64_t>rows >> 32,
                                   self.depth).prefix
            sort_words(sample, sample + samples)
            for i in range(self.width - 1):
                sample[i] = sample[SAMPLES_PER_BUCKET * (i + 1)]
        return 0

    cdef inline int64_t _first_row(self, int64_t number) noexcept nogil:
        """A strip's search writes whole eights, so slices begin at them."""
        return min(self.keys.length * number // self.slices + 7 & ~7, self.keys.length)

    def count_slice(self, int64_t number):
        cdef uint32_t* counts = <uint32_t*>self.places.data + number * self.count
        cdef uint32_t* numbers = <uint32_t*>self.numbers.data
        cdef const uint32_t* partition = self.partition
        cdef int64_t start = self._first_row(number), stop = self._first_row(number + 1)
        cdef int64_t i, rows = 0
        with nogil:
            while start + rows < stop:
                start += rows
                rows = min(SEARCH_STRIP, stop - start)
                _count_below(<const uint64_t*>self.splitters.data, self.width - 1,
                             keys_in(self.keys), self.depth, start, rows, numbers + start)
                for i in range(start, start + rows if partition else start):
                    if unlikely(partition[i] >= self.partitions):
                        with gil:
                            raise ValueError(f"there is no partition {partition[i]}")
                    numbers[i] += partition[i] * self.width
                for i in range(start, start + rows):
                    counts[numbers[i]] += 1

    cdef void find_places(self) noexcept nogil:
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef uint32_t keys, place = 0
        cdef int64_t bucket, number
        for bucket in range(self.count):
            for number in range(self.slices):
                keys = places[number * self.count + bucket]
                places[number * self.count + bucket] = place
                place += keys

    def deal_slice(self, int64_t number):
        cdef uint32_t* places = <uint32_t*>self.places.data + number * self.count
        cdef Entry* entries = self.entries
        cdef Keys keys = keys_in(self.keys)
        cdef int64_t depth = self.depth
        cdef uint32_t* numbers = <uint32_t*>self.numbers.data
        cdef int64_t start = self._first_row(number), stop = self._first_row(number + 1)
        cdef int64_t i, rows = 0
        with nogil:
            while start + rows < stop:
                start += rows
                rows = min(SEARCH_STRIP, stop - start)
                claim_places(numbers + start, rows, places)
                for i in range(start, start + rows):
                    prefetch(entries + numbers[i] + 8)
                    entries[numbers[i]] = _entry(keys, i, depth)

    cdef inline int64_t start_of(self, int64_t bucket) noexcept nogil:
        """Once all are dealt."""
        cdef const uint32_t* ends = <uint32_t*>self.places.data + (self.slices - 1) * self.count
        return ends[bucket - 1] if bucket else 0


cdef int _for_each(function, items, int64_t threads) except -1:
    if len(items) == 1:
        function(items[0])
    else:
        list(ordered_map(function, items, min(threads, len(items)), ahead=len(items)))
    return 0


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
        cdef Buffer entries = Buffer(sizeof(Entry) * keys.length)
        cdef _Buckets buckets = _Buckets.__new__(_Buckets)
        buckets.keys, buckets.entries, buckets.partitions = keys, <Entry*>entries.data, 1
        if partitions is not None:
            require_kind(partitions, INDEX, INDEX)
            common_length((keys, partitions))
            buckets.partition, buckets.partitions = <const uint32_t*>partitions.data, count
        buckets.choose(threads)
        _for_each(buckets.count_slice, range(buckets.slices), threads)
        buckets.find_places()
        _for_each(buckets.deal_slice, range(buckets.slices), threads)
        cdef _Sorter sorter = _new_sorter(keys, buckets.entries)
        cdef int64_t bucket
        for bucket in range(buckets.count):
            if buckets.start_of(bucket + 1) - buckets.start_of(bucket) > 1:
                sorter.push(buckets.start_of(bucket), buckets.start_of(bucket + 1), buckets.depth)
        is_shared = threads > 1 and keys.length >= SHARED_SORT
        sorters = sorter.shared_out(keys.length, threads) if is_shared else [sorter]
        sorter = None
        _for_each(_Sorter.run, sorters, threads)
        sorters = None  # Their spare memory may be as large as the entries.
        self._collect(buckets)

    cdef _collect(self, _Buckets buckets):
        self.rows, self.firsts = buckets.numbers, new_column(INDEX, buckets.keys.length + 1)
        cdef Column found = new_column(INT64, 0)
        cdef const Entry* entries = buckets.entries
        cdef uint32_t* rows = <uint32_t*>self.rows.data
        cdef uint32_t* firsts = <uint32_t*>self.firsts.data
        cdef int64_t p, i, first_group, groups = 0, width = buckets.width
        with nogil:
            for p in range(buckets.partitions):
                first_group = groups
                for i in range(buckets.start_of(p * width), buckets.start_of((p + 1) * width)):
                    rows[i], firsts[groups] = entries[i].row, i
                    groups += 1 - entries[i].repeats
                if groups > first_group:
                    found.push_integer(p)
                    found.push_integer(first_group)
                    found.push_integer(groups)
        firsts[groups] = self.rows.length
        self.firsts.length = groups + 1
        cdef const int64_t* three = <const int64_t*>found.data
        self.partitions = [(three[i], three[i + 1], three[i + 2])
                           for i in range(0, found.length, 3)]


def count_not_above(Column boundaries not None, Column keys not None, bint strictly_below=False):
    require_kind(boundaries, TEXT, BINARY)
    require_kind(keys, TEXT, BINARY)
    cdef Column counts = filled_column(INDEX, keys.length)
    cdef uint32_t* out = <uint32_t*>counts.data
    cdef Keys own = keys_in(keys)
    cdef int64_t row, low, high, middle, start = 0, rows = 0, count = boundaries.length
    # Many keys settle on their first 8 bytes, unless they are too few to list the boundaries' for.
    cdef int64_t listed = count if count <= keys.length else 0
    cdef Buffer held = Buffer(8 * (listed + 1))
    cdef uint64_t* prefixes = <uint64_t*>held.data
    with nogil:
        for row in range(listed):
            prefixes[row] = _entry(keys_in(boundaries), row, 0).prefix
        prefixes[listed] = 0
        while start + rows < keys.length:
            start += rows
            rows = min(SEARCH_STRIP, keys.length - start)
            _count_below(prefixes, listed, own, 0, start, rows, out + start)
            for row in range(start, start + rows):
                low, high = out[row], count
                if listed and prefixes[low] != _entry(own, row, 0).prefix:
                    continue
                while low < high:
                    middle = (low + high) // 2
                    if compare_bytes(keys.data + keys.starts[row],
                                     keys.ends[row] - keys.starts[row],
                                     boundaries.data + boundaries.starts[middle],
                                     boundaries.ends[middle] - boundaries.starts[middle]
                                     ) >= <int>strictly_below:
                        low = middle + 1
                    else:
                        high = middle
                out[row] = low
    return counts
