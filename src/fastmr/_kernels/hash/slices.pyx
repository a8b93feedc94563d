# Rows that are dealt by the hashes of their keys, so that each partition can be folded alone.
#
#     parcel   | where each slice starts, and the last ends | slice | slice | ...    one a partition
#     slice    | rows | columns | states? | column | column | ...                    the keys first
#     column   | kind | cell size | missing? | cells | text | validity |
#
# A slice stands alone, so those of one partition can be joined, written to a file and read again.
# Cells are as narrow as the parcel's values allow. For text they are the sizes.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._core cimport Buffer, Column, Kind, new_column
from fastmr._kernels.bits cimport claim_places, copy_bytes, load_word, prefetch, store_word

cdef extern from "Python.h" nogil:
    PyObject** items_of "PySequence_Fast_ITEMS"(object)
    int64_t list_size "PyList_GET_SIZE"(PyObject*)

cdef enum:
    PARCEL_ROWS = 1 << 14
    UNPACKED_ROWS = 1024
    UNPACKED_BYTES = 256 << 10
    COLUMN_HEAD = 3

cdef struct SliceHead:
    uint32_t rows
    uint16_t columns
    uint16_t holds_states

cdef struct Span:
    const uint8_t* start
    const uint8_t* end

cdef struct Source:  # Some rows of a column that is being dealt.
    Kind kind
    int width, cell
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* valid
    uint64_t sizes  # Of text: all of their bits together.


@cython.final
cdef class Parcels:
    cdef Buffer starts
    cdef list pages
    cdef readonly int64_t nbytes, partitions

    def __cinit__(self, int64_t partitions):
        self.starts, self.pages, self.partitions = Buffer(), [], partitions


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


cdef inline int64_t _cell_at(const uint8_t* cells, int64_t cell, int64_t i) noexcept nogil:
    cdef int32_t narrow
    if cell != 4:
        return cells[i] if cell == 1 else <int64_t>load_word(cells + 8 * i)
    memcpy(&narrow, cells + 4 * i, 4)
    return narrow


cdef const uint8_t* _unpack(const uint8_t* at, int64_t count, Column out) except NULL nogil:
    """Append a slice's column, and return where the next begins."""
    cdef int64_t i, value, cell = at[1], size = 0, length = out.length
    cdef bint has_validity = at[2]
    cdef const uint8_t* cells = at + COLUMN_HEAD
    cdef int64_t* words
    out.reserve(count, 0)
    words = out.ends + length if out.width == 0 else <int64_t*>(out.data + length * out.width)
    at = cells + count * cell
    if out.width == 0:
        value = out.starts[length]
        for i in range(count):
            size += _cell_at(cells, cell, i)
            words[i] = value + size
        out.reserve(count, size)
        memcpy(out.data + value, at, size)
    elif out.width == cell:
        memcpy(words, cells, count * cell)
    elif out.width == 8:
        for i in range(count):
            words[i] = _cell_at(cells, 4, i)
    else:
        for i in range(count):
            value = _cell_at(cells, cell, i)
            words[2 * i], words[2 * i + 1] = value, value >> 63
    if has_validity:
        out.mark_missing(length)
        memcpy(out.valid + length, at + size, count)
    out.length += count
    return at + size + count * has_validity


cdef const uint8_t* _skip_column(const uint8_t* at, int64_t count) noexcept nogil:
    cdef int64_t i, size = count * (at[1] + at[2])
    for i in range(count if at[0] <= Kind.OBJECT else 0):
        size += _cell_at(at + COLUMN_HEAD, at[1], i)
    return at + COLUMN_HEAD + size


@cython.final
cdef class Slices:
    cdef Buffer spans
    cdef object owner
    cdef int64_t done
    cdef int64_t nbytes
    cdef list unpacked  # The columns for values, and those for states.
    cdef bint holds_states

    def __cinit__(self):
        self.spans, self.unpacked = Buffer(), [[], []]

    def __bool__(self):
        return self.done * <int64_t>sizeof(Span) < self.spans.size

    @staticmethod
    def of(parcels, int64_t partition):
        cdef Slices slices = Slices()
        cdef Parcels some
        cdef int64_t i, count = len(parcels)
        slices.owner = tuple(parcels)
        cdef PyObject** each = items_of(slices.owner)
        for some in slices.owner:
            if some is None or not 0 <= partition < some.partitions:
                raise IndexError(partition)
        with nogil:  # Each parcel is a cache miss.
            for i in range(count):
                slices._add_from(<Parcels>each[i], partition)
        return slices

    @staticmethod
    def unpack(Buffer packed not None):
        cdef Slices slices = Slices()
        slices.owner = packed
        slices._add(Span(packed.data, packed.data + packed.size))
        return slices

    cdef int _add_from(self, Parcels some, int64_t partition) except -1 nogil:
        cdef const uint8_t* parcel
        cdef int64_t i
        for i in range(some.starts.size // <int64_t>sizeof(parcel)):
            parcel = (<uint8_t**>some.starts.data)[i]
            self._add(Span(parcel + load_word(parcel + 8 * partition),
                           parcel + load_word(parcel + 8 * partition + 8)))
        return 0

    cdef int _add(self, Span span) except -1 nogil:
        self.nbytes += span.end - span.start
        return _append(self.spans, &span, sizeof(Span)) if span.end > span.start else 0

    def pack(self):
        cdef Buffer packed = Buffer(self.nbytes)
        cdef const Span* spans = <const Span*>self.spans.data
        cdef int64_t i
        with nogil:
            packed.size = 0
            for i in range(self.done, self.spans.size // <int64_t>sizeof(Span)):
                _append(packed, spans[i].start, spans[i].end - spans[i].start)
        return packed

    cdef inline PyObject** columns(self) noexcept nogil:
        return items_of(<object>items_of(self.unpacked)[self.holds_states])

    cdef int64_t unpack_some(self, int64_t wanted) except -1 nogil:
        """Fill `columns` from the next slices that are alike, and return the rows: 0 at the end."""
        cdef Span* spans = <Span*>self.spans.data
        cdef int64_t i, rows = 0, size = 0, last = self.spans.size // <int64_t>sizeof(Span) - 1
        cdef const uint8_t* at
        cdef PyObject** columns = NULL
        cdef SliceHead head
        while rows < wanted and size < UNPACKED_BYTES and self.done <= last:
            _prefetch_span(spans[min(self.done + 2, last)])
            memcpy(&head, spans[self.done].start, sizeof(SliceHead))
            at = spans[self.done].start + sizeof(SliceHead)
            if rows == 0:
                columns = self._emptied_for(head, at)
            elif head.holds_states != self.holds_states:
                break
            for i in range(head.columns):
                if at[0] != (<Column>columns[i]).kind:  # One has numbers too wide for cells.
                    _truncate(columns, i, rows)
                    return rows
                at = _unpack(at, head.rows, <Column>columns[i])
            rows, size = rows + head.rows, size + (at - spans[self.done].start)
            spans[self.done].start = at
            self.done += at >= spans[self.done].end
        return rows

    cdef PyObject** _emptied_for(self, SliceHead head, const uint8_t* at) except NULL nogil:
        cdef PyObject* held = items_of(self.unpacked)[head.holds_states != 0]
        cdef int64_t i
        self.holds_states = head.holds_states != 0
        for i in range(head.columns):
            if i >= list_size(held) or (<Column>self.columns()[i]).kind != at[0]:
                with gil:
                    (<list>held)[i:i + 1] = [new_column(<Kind>at[0], UNPACKED_ROWS)]
            (<Column>self.columns()[i]).clear()
            at = _skip_column(at, head.rows)
        return self.columns()


cdef inline void _prefetch_span(Span span) noexcept nogil:
    cdef int64_t at
    for at in range(0, min(span.end - span.start, 4096), 64):
        prefetch(span.start + at)


cdef inline void _truncate(PyObject** columns, int64_t count, int64_t rows) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        (<Column>columns[i]).length = rows
