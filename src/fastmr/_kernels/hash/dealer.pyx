# Deals rows into slices, which slices.pyx lays out. Each partition has one open slice.
#
# A strip of rows first gets the places of its records, and then each column is written to those.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastmr._core cimport Buffer, Column, Kind
from fastmr._kernels.bits cimport copy_bytes, prefetch, store_word, unlikely

cdef enum:
    DEALT_AT_ONCE = 256
    SLICES_PER_PAGE = 4  # For each partition. Its last is half empty when the page is handed in.
    OVERSHOOT = 32  # Of a copy of text.

cdef struct Source:  # Some rows of a column that is being dealt.
    ColumnHead head
    int64_t width, offset  # The latter is of its cell in a record.
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* valid

cdef struct OpenSlice:
    uint8_t* record  # The last one.
    uint8_t* limit   # Records may not pass this, which is OVERSHOOT after the end of the text.
    uint8_t* start
    int64_t size, link

cdef struct Places:  # Of a strip's rows.
    uint8_t* records[DEALT_AT_ONCE]
    uint8_t* slices[DEALT_AT_ONCE]
    int64_t text[DEALT_AT_ONCE]  # First its size, and then where in the slice it goes.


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
    cdef int64_t room, page_size, slice_size, partitions
    cdef uint64_t seed
    cdef Buffer slices, sources
    # What all the open slices have in common, with the heads in `sources`.
    cdef int64_t columns, record_size
    cdef bint holds_states, has_text

    def __cinit__(self, int64_t partitions, uint64_t level, int64_t page_size, list spare not None):
        if not 0 < partitions <= 1 << 16:
            raise ValueError(f"partitions must be from 1 to 65536, got {partitions}")
        self.partitions, self.page_size, self.spare = partitions, page_size, spare
        # An odd number of cache lines, or the slices' ends would compete for a few sets.
        self.slice_size = min(page_size // (SLICES_PER_PAGE * partitions), LARGEST_SLICE) // 64
        self.slice_size = 64 * (max(self.slice_size - 1, 4) | 1)
        self.slices, self.sources = Buffer(sizeof(OpenSlice) * partitions), Buffer()
        # Not the table's own seed, or a partition would crowd into a few of its slots.
        self.seed = _mix(_seed + level, 0xD6E8FEB86659FD93ULL)
        self._begin()

    cdef _begin(self):
        cdef int64_t partition
        self.parcels, self.columns = Parcels(self.partitions), 0
        if self.page is not None:
            self.parcels.pages.append(self.page)
        for partition in range(self.partitions):
            (<OpenSlice*>self.slices.data)[partition] = OpenSlice(NULL, NULL, NULL, 0, partition)

    cdef Parcels take(self):
        taken = self.parcels
        self._close_all()
        self._begin()
        return taken

    cdef int _turn_page(self, int64_t least) except -1:
        cdef Buffer memory = self.spare.pop() if self.spare else Buffer(self.page_size)
        memory.reserve(least)
        self.page = _Page.__new__(_Page)
        self.page.memory, self.page.spare = memory, self.spare
        self.parcels.pages.append(self.page)
        self.free, self.room = memory.data, memory.capacity
        return 0

    cdef void _close(self, OpenSlice* own) noexcept nogil:
        cdef int64_t i
        cdef SliceHead head
        if own.start == NULL:
            return
        head = SliceHead(own.size, own.limit - OVERSHOOT - own.start,
                         (own.start + own.size - own.record) // self.record_size, self.record_size,
                         self.columns, self.holds_states)
        memcpy(own.start, &head, sizeof(head))
        for i in range(self.columns):
            (<ColumnHead*>(own.start + sizeof(head)))[i] = (<Source*>self.sources.data)[i].head
        own.start = own.record = own.limit = NULL

    cdef void _close_all(self) noexcept nogil:
        cdef int64_t partition
        for partition in range(self.partitions):
            self._close(<OpenSlice*>self.slices.data + partition)

    cdef int _open(self, OpenSlice* own, int64_t needed) except -1 nogil:
        cdef int64_t used = sizeof(SliceHead) + self.columns * sizeof(ColumnHead) + OVERSHOOT
        # Rows that are large for a slice get room for a few, and huge ones for themselves alone.
        cdef int64_t size = max(self.slice_size, used + max(min(8 * needed, LARGEST_SLICE), needed))
        self._close(own)
        if size > self.room:
            with gil:
                self._turn_page(size)
        own[0] = OpenSlice(self.free + size, self.free + used, self.free, size,
                           self.parcels.add(self.free, own.link))
        self.free, self.room = self.free + size, self.room - size
        self.parcels.nbytes += size
        return 0

    cdef int deal_all(self, Column keys, object values, bint holds_states) except -1:
        cdef PyObject** columns = items_of(values)
        cdef int64_t width = len(values)
        with nogil:
            self.deal(keys, 0, columns, width, 0, keys.length, holds_states)
        return 0

    cdef int deal(self, Column keys, int64_t key_start, PyObject** columns, int64_t width,
                  int64_t start, int64_t count, bint holds_states) except -1 nogil:
        cdef int64_t i, done = 0, spare = max(width + 1, self.columns)
        self.sources.reserve(2 * spare * sizeof(Source))
        cdef Source* given = <Source*>self.sources.data + spare
        cdef int64_t longest = _describe(keys, key_start, count, given)
        if longest <= SHORT_KEY:
            given.head.form = ONE_WORD if longest < 8 else TWO_WORDS
        given.head.has_validity = False
        for i in range(width):
            longest += _describe(<Column>columns[i], start, count, given + i + 1)
        self._lay_out(given, width + 1, holds_states, longest + 32 * width > LARGEST_SLICE)
        while done < count:
            self._deal_strip(done, min(DEALT_AT_ONCE, count - done))
            done += DEALT_AT_ONCE
        return 0

    cdef void _lay_out(self, Source* given, int64_t columns, bint holds_states,
                       bint is_far) noexcept nogil:
        """Go on with the open slices if their cells can hold these columns."""
        cdef Source* sources = <Source*>self.sources.data
        cdef bint is_alike = columns == self.columns and holds_states == self.holds_states
        cdef int64_t i
        for i in range(columns if is_alike else 0):
            if given[i].head.kind == sources[i].head.kind:
                given[i].head.form = max(given[i].head.form, sources[i].head.form)
                given[i].head.has_validity |= sources[i].head.has_validity
        for i in range(columns):
            given[i].head.form += is_far and given[i].head.form == NEAR_TEXT
            is_alike = is_alike and not memcmp(&given[i].head, &sources[i].head, sizeof(ColumnHead))
        if not is_alike:
            self._close_all()
        self.columns, self.holds_states = columns, holds_states
        self.record_size, self.has_text = 0, False
        for i in range(columns):
            sources[i] = given[i]
            sources[i].offset = self.record_size
            self.record_size += _cell_size(given[i].head.form) + given[i].head.has_validity
            self.has_text |= _has_text(given + i)

    cdef int _deal_strip(self, int64_t first, int64_t count) except -1 nogil:
        cdef const Source* sources = <const Source*>self.sources.data
        cdef KeyWords words[DEALT_AT_ONCE]
        cdef uint32_t chosen[DEALT_AT_ONCE]
        cdef Places places
        cdef int64_t i
        _choose_partitions(sources[0], first, count, self.seed, self.partitions, words, chosen)
        if self.has_text:
            _measure_text(sources, self.columns, first, count, places.text)
            self._place(chosen, count, &places, True)
            _pack_text(sources, self.columns, first, count, &places)
        else:
            self._place(chosen, count, &places, False)
        if sources.head.form == ONE_WORD:
            for i in range(count):
                store_word(places.records[i], words[i].low | words[i].high)
        elif sources.head.form == TWO_WORDS:
            _pack_cells(<const uint8_t*>words, 16, 16, count, places.records, 0)
        for i in range(1, self.columns):
            _pack_value(sources[i], first, count, places.records)
        return 0

    cdef inline int _place(self, const uint32_t* chosen, int64_t count, Places* places,
                           bint has_text) except -1 nogil:
        cdef OpenSlice* slices = <OpenSlice*>self.slices.data
        cdef OpenSlice* own
        cdef int64_t i, text = 0, size = self.record_size
        cdef uint8_t* record
        for i in range(count):
            own = slices + chosen[i]
            if has_text:
                text = places.text[i]
            if unlikely(own.record - own.limit < size + text):
                self._open(own, size + text)
            places.records[i] = own.record = record = own.record - size
            prefetch(record - 128)
            if has_text:
                places.slices[i], places.text[i] = own.start, own.limit - OVERSHOOT - own.start
                own.limit += text
                prefetch(own.limit + 64)
        return 0


cdef int64_t _describe(Column column, int64_t start, int64_t count, Source* source) noexcept nogil:
    """Return a size that none of its text exceeds."""
    cdef const int64_t* words = <const int64_t*>(column.data + start * column.width)
    cdef const int64_t* starts = column.starts + start if column.width == 0 else NULL
    cdef const int64_t* ends = column.ends + start if column.width == 0 else NULL
    cdef const uint8_t* valid = column.valid + start if column.valid else NULL
    cdef uint64_t spread = 0, high = 0
    cdef int64_t i, longest = 0
    cdef CellForm form = LOW_8
    if column.width == 0:
        for i in range(count):
            longest |= ends[i] - starts[i]
        form = NEAR_TEXT
    elif column.kind == Kind.NUMBER:
        for i in range(count):
            spread |= <uint64_t>words[2 * i] + 0x80000000ULL
            high |= words[2 * i + 1] ^ words[2 * i] >> 63
        form = LOW_16 if high else LOW_8 if spread >> 32 else LOW_4
    elif is_integer(column.kind):
        for i in range(count):
            spread |= <uint64_t>words[i] + 0x80000000ULL
        form = LOW_8 if spread >> 32 else LOW_4
    source[0] = Source(ColumnHead(column.kind, form, valid != NULL), column.width, 0,
                       <const uint8_t*>words, starts, ends, valid)
    return longest


cdef void _choose_partitions(Source keys, int64_t first, int64_t count, uint64_t seed,
                             uint64_t partitions, KeyWords* words, uint32_t* chosen) noexcept nogil:
    cdef const int64_t* starts = keys.starts + first
    cdef const int64_t* ends = keys.ends + first
    cdef KeyWords key
    cdef int64_t i
    if keys.head.form <= TWO_WORDS:
        for i in range(count):
            words[i] = key = _words_of(keys.data + starts[i], ends[i] - starts[i])
            chosen[i] = _hash_short(key, seed) * partitions >> 32
    else:
        for i in range(count):
            chosen[i] = _finish_hash(
                _hash_any(keys.data + starts[i], ends[i] - starts[i], seed)) * partitions >> 32


cdef inline bint _has_text(const Source* source) noexcept nogil:
    return NEAR_TEXT <= source.head.form <= FAR_TEXT


cdef void _measure_text(const Source* sources, int64_t columns, int64_t first, int64_t count,
                        int64_t* sizes) noexcept nogil:
    cdef Source source
    cdef int64_t i, column
    memset(sizes, 0, 8 * count)
    for column in range(columns):
        source = sources[column]
        for i in range(count if _has_text(&source) else 0):
            sizes[i] += source.ends[first + i] - source.starts[first + i]


cdef void _pack_text(const Source* sources, int64_t columns, int64_t first, int64_t count,
                     const Places* places) noexcept nogil:
    """Row by row, so that what a copy writes past its end is written over later."""
    cdef const Source* source
    cdef const Source* last = sources + columns - 1
    cdef int64_t i, at, start, size
    cdef int64_t far[2]
    cdef uint32_t near
    while not _has_text(last):
        last -= 1
    for i in range(count):
        at, source = places.text[i], sources
        while source <= last:
            if _has_text(source):
                start = source.starts[first + i]
                size = source.ends[first + i] - start
                copy_bytes(places.slices[i] + at, source.data + start, size)
                if source.head.form == NEAR_TEXT:
                    near = at | (at + size) << 16
                    memcpy(places.records[i] + source.offset, &near, 4)
                else:
                    far[0], far[1] = at, at + size
                    memcpy(places.records[i] + source.offset, far, 16)
                at += size
            source += 1


cdef inline void _pack_cells(const uint8_t* data, int64_t width, int64_t cell, int64_t count,
                             uint8_t** records, int64_t offset) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        memcpy(records[i] + offset, data + i * width, cell)


cdef void _pack_value(Source source, int64_t first, int64_t count,
                      uint8_t** records) noexcept nogil:
    """All but its text."""
    cdef const uint8_t* data = source.data + first * source.width
    cdef int64_t i, after = source.offset + _cell_size(source.head.form)
    if source.head.form == LOW_4:
        _pack_cells(data, source.width, 4, count, records, source.offset)
    elif source.head.form == LOW_8:
        _pack_cells(data, source.width, 8, count, records, source.offset)
    elif source.head.form == LOW_16:
        _pack_cells(data, 16, 16, count, records, source.offset)
    for i in range(count if source.head.has_validity else 0):
        records[i][after] = source.valid[first + i] if source.valid else 1
