# Deals records into buckets by their keys' hashes, so that each bucket can be folded alone.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._kernels.bits cimport claim_places


@cython.final
cdef class Buckets:
    cdef tuple kinds
    cdef tuple columns  # for each bucket: its keys, and then its values
    cdef int64_t count, block_size

    def __init__(self, int64_t count, int64_t block_size):
        if not 0 < count <= 1 << 16:
            raise ValueError(f"count must be from 1 to 65536, got {count}")
        self.count, self.block_size, self.columns = count, block_size, ()

    def add(self, Column keys not None, values):
        require_kind(keys, TEXT, BINARY)
        cdef tuple given = (keys, *values), kinds = tuple([column.kind for column in given])
        cdef int64_t i, bucket, size, width = len(given), rows = common_length(given)
        if self.kinds is None:
            self.kinds = kinds
            self.columns = tuple([new_column(kind, 0) for kind in kinds * self.count])
        if kinds != self.kinds:
            return None
        cdef Column order = filled_column(INDEX, rows), full = new_column(INT64, 0)
        cdef Column ends_held = filled_column(INDEX, self.count + 2)
        cdef Buffer chosen = Buffer(4 * rows)
        cdef uint32_t* ends = <uint32_t*>ends_held.data
        cdef PyObject** sources = tuple_items(given)
        cdef PyObject** targets = tuple_items(self.columns)
        with nogil:
            _order_by_bucket(keys, self.count, <uint32_t*>chosen.data, ends, <uint32_t*>order.data)
            for bucket in range(self.count):
                size = 0
                for i in range(width):
                    (<Column>targets[i]).gather(<Column>sources[i],
                                                <uint32_t*>order.data + ends[bucket],
                                                ends[bucket + 1] - ends[bucket])
                    size += (<Column>targets[i]).value_bytes(0, (<Column>targets[i]).length)
                if size + 8 * (<Column>targets[0]).length >= self.block_size:
                    full.push_integer(bucket)
                targets += width
        return full.to_list()

    def take(self, int64_t bucket):
        if not 0 <= bucket < self.count:
            raise IndexError(bucket)
        cdef int64_t width = len(self.columns) // self.count
        cdef tuple own = self.columns[bucket * width:(bucket + 1) * width]
        cdef Column column
        if not own or not len(own[0]):
            return None
        packed = pack_columns(own)
        for column in own:
            column.length = 0
            column.valid = NULL
        return packed

    @staticmethod
    def unpack(Buffer packed not None):
        return _unpack_columns(packed)


cdef void _order_by_bucket(Column keys, uint64_t count, uint32_t* chosen, uint32_t* ends,
                           uint32_t* order) noexcept nogil:
    """A counting sort. Bucket `b` then has the rows from `order[ends[b]]` to `order[ends[b+1]]`."""
    cdef const int64_t* starts = keys.starts
    cdef const int64_t* stops = keys.ends
    cdef const uint8_t* data = keys.data
    cdef int64_t row, size, rows = keys.length
    cdef uint64_t low, high, mixed, bucket
    # Not the table's own seed, or a bucket would crowd into a few of its slots.
    cdef uint64_t seed = _seed * 0xD6E8FEB86659FD93ULL
    for row in range(rows):
        size = stops[row] - starts[row]
        if size <= SHORT_KEY:
            low, high = _short_words(data + starts[row], size)
            mixed = _hash_words(low, high, seed)
        else:
            mixed = _hash_long(data + starts[row], size, seed)
        chosen[row] = _finish_hash(mixed) * count >> 32
    memset(ends, 0, 4 * (count + 2))
    for row in range(rows):
        ends[chosen[row] + 2] += 1
    for bucket in range(count):
        ends[bucket + 2] += ends[bucket + 1]
    claim_places(chosen, rows, ends + 1)
    for row in range(rows):
        order[chosen[row]] = row
