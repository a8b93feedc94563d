# Deals rows into parcels, which slices.pyx lays out.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._core cimport Buffer, Column, Kind
from fastmr._kernels.bits cimport claim_places, copy_bytes, store_word

cdef enum:
    PARCEL_ROWS = 1 << 14

cdef struct Source:  # Some rows of a column that is being dealt.
    Kind kind
    int width, cell
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* valid
    uint64_t sizes  # Of text: all of their bits together.


@cython.final
@cython.no_gc
cdef class _Page:
    """Its memory is used again once no parcel is left in it: fresh pages cost more than filling."""

    cdef Buffer memory
    cdef list spare

    def __dealloc__(self):
        self.spare.append(self.memory)


@cython.final
cdef class _Dealer:
    cdef Parcels parcels
    cdef _Page page
    cdef list spare
    cdef uint8_t* free
    cdef int64_t room, page_size, partitions
    cdef uint64_t seed
    cdef Buffer scratch, sources

    def __cinit__(self, int64_t partitions, uint64_t level, int64_t page_size, list spare not None):
        if not 0 < partitions <= 1 << 16:
            raise ValueError(f"partitions must be from 1 to 65536, got {partitions}")
        self.parcels, self.partitions = Parcels(partitions), partitions
        self.page_size, self.spare = page_size, spare
        self.scratch, self.sources = Buffer(), Buffer()
        # Not the table's own seed, or a partition would crowd into a few of its slots.
        self.seed = _mix(_seed + level, 0xD6E8FEB86659FD93ULL)

    cdef Parcels take(self):
        taken, self.parcels = self.parcels, Parcels(self.partitions)
        if self.page is not None:
            self.parcels.pages.append(self.page)
        return taken

    cdef int _turn_page(self, int64_t least) except -1:
        cdef Buffer memory = self.spare.pop() if self.spare else Buffer(self.page_size)
        memory.reserve(least)
        self.page = _Page.__new__(_Page)
        self.page.memory, self.page.spare = memory, self.spare
        self.parcels.pages.append(self.page)
        self.free, self.room = memory.data, memory.capacity
        return 0

    cdef int deal_all(self, Column keys, object values, bint holds_states) except -1:
        cdef PyObject** columns = items_of(values)
        cdef int64_t count, start = 0, width = len(values)
        with nogil:
            while start < keys.length:
                count = min(PARCEL_ROWS, keys.length - start)
                self.deal(keys, start, columns, width, start, count, holds_states)
                start += count
        return 0

    cdef int deal(self, Column keys, int64_t key_start, PyObject** columns, int64_t width,
                  int64_t start, int64_t count, bint holds_states) except -1 nogil:
        """Make one parcel, of at most PARCEL_ROWS."""
        cdef int64_t i, partition, partitions = self.partitions
        self.scratch.reserve(4 * (2 * count + partitions + 2))
        self.sources.reserve(sizeof(Source) * (width + 1))
        cdef Source* sources = <Source*>self.sources.data
        cdef uint32_t* order = <uint32_t*>self.scratch.data
        cdef uint32_t* ends = order + 2 * count
        cdef int64_t size = _describe(keys, key_start, count, sources) + 8 + partitions * (
            8 + sizeof(SliceHead) + COLUMN_HEAD * (width + 1))
        for i in range(width):
            size += _describe(<Column>columns[i], start, count, sources + i + 1)
        if size > self.room:
            with gil:
                self._turn_page(size)
        _order_by_partition(sources[0], count, self.seed, partitions, order + count, ends, order)
        cdef uint8_t* parcel = self.free
        cdef uint8_t* out = parcel + 8 * (partitions + 1)
        cdef SliceHead head = SliceHead(0, width + 1, holds_states)
        for partition in range(partitions):
            store_word(parcel + 8 * partition, out - parcel)
            head.rows = ends[partition + 1] - ends[partition]
            if head.rows:
                memcpy(out, &head, sizeof(SliceHead))
                out += sizeof(SliceHead)
                for i in range(width + 1):
                    out = _pack(sources[i], order + ends[partition], head.rows, out)
        store_word(parcel + 8 * partitions, out - parcel)
        self.free, self.room = out, self.room - (out - parcel)
        self.parcels.nbytes += out - parcel
        return _append(self.parcels.starts, &parcel, sizeof(parcel))


cdef int64_t _describe(Column column, int64_t start, int64_t count, Source* source) noexcept nogil:
    """Return the bytes that the rows will take."""
    cdef const int64_t* words = <const int64_t*>(column.data + start * column.width)
    cdef const int64_t* starts = column.starts + start if column.width == 0 else NULL
    cdef const int64_t* ends = column.ends + start if column.width == 0 else NULL
    cdef const uint8_t* valid = column.valid + start if column.valid else NULL
    cdef uint64_t spread = 0, high = 0
    cdef int64_t i, text = 0
    cdef int cell = 8
    if column.width == 0:
        for i in range(count):
            text += ends[i] - starts[i]
            spread |= ends[i] - starts[i]
        cell = 8 if spread >> 8 else 1
    elif column.kind == Kind.NUMBER:
        for i in range(count):
            spread |= <uint64_t>words[2 * i] + 0x80000000ULL
            high |= words[2 * i + 1] ^ words[2 * i] >> 63
        cell = 16 if high else 8 if spread >> 32 else 4
    elif is_integer(column.kind):
        for i in range(count):
            spread |= <uint64_t>words[i] + 0x80000000ULL
        cell = 8 if spread >> 32 else 4
    source[0] = Source(column.kind, column.width, cell, <const uint8_t*>words, starts, ends, valid,
                       spread)
    return text + count * (cell + (column.valid != NULL))


cdef void _order_by_partition(Source keys, int64_t count, uint64_t seed, uint64_t partitions,
                              uint32_t* chosen, uint32_t* ends, uint32_t* order) noexcept nogil:
    """A counting sort. Partition `p` then has the rows `order[ends[p]:ends[p + 1]]`."""
    cdef int64_t row
    cdef uint64_t low, high, mixed, partition
    if keys.sizes <= SHORT_KEY:
        for row in range(count):
            low, high = _short_words(keys.data + keys.starts[row],
                                     keys.ends[row] - keys.starts[row])
            chosen[row] = _finish_hash(_hash_words(low, high, seed)) * partitions >> 32
    else:
        for row in range(count):
            mixed = _hash_any(keys.data + keys.starts[row], keys.ends[row] - keys.starts[row], seed)
            chosen[row] = _finish_hash(mixed) * partitions >> 32
    memset(ends, 0, 4 * (partitions + 2))
    for row in range(count):
        ends[chosen[row] + 2] += 1
    for partition in range(partitions):
        ends[partition + 2] += ends[partition + 1]
    claim_places(chosen, count, ends + 1)
    for row in range(count):
        order[chosen[row]] = row


cdef inline uint8_t* _pack_cells(const uint8_t* data, int64_t width, int64_t cell,
                                 const uint32_t* rows, int64_t count, uint8_t* out) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        memcpy(out + i * cell, data + rows[i] * width, cell)
    return out + count * cell


cdef inline uint8_t* _pack_text(Source source, int64_t cell, const uint32_t* rows, int64_t count,
                                uint8_t* sizes) noexcept nogil:
    cdef uint8_t* out = sizes + count * cell
    cdef int64_t i, start, size
    for i in range(count):
        start = source.starts[rows[i]]
        size = source.ends[rows[i]] - start
        memcpy(sizes + i * cell, &size, cell)
        copy_bytes(out, source.data + start, size)
        out += size
    return out


cdef inline uint8_t* _pack(Source source, const uint32_t* rows, int64_t count,
                           uint8_t* out) noexcept nogil:
    out[0], out[1], out[2] = source.kind, source.cell, source.valid != NULL
    out += COLUMN_HEAD
    if source.width == 0:
        out = (_pack_text(source, 1, rows, count, out) if source.cell == 1
               else _pack_text(source, 8, rows, count, out))
    elif source.cell == 4:
        out = _pack_cells(source.data, source.width, 4, rows, count, out)
    elif source.cell == 8:
        out = _pack_cells(source.data, source.width, 8, rows, count, out)
    else:
        out = _pack_cells(source.data, 16, 16, rows, count, out)
    return _pack_cells(source.valid, 1, 1, rows, count, out) if source.valid else out
