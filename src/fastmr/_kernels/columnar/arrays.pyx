# Arrow's arrays, read through its C stream interface. Text and 64-bit numbers stay where they lie.
#
# Kernels may read 64 bytes past any text, which Arrow's buffers do not allow for. So text that lies
# at the very end of a buffer is copied.
cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from fastmr._core cimport Buffer, Column, Kind, new_column
from fastmr._kernels.bits cimport load_word, store_word, unlikely
from fastmr._kernels.forms cimport in_best_form

cdef enum:
    PADDING = 64
    INLINE_VIEW = 12
    VIEW_STRIP = 256

cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const uint8_t** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowArrayStream:  # only its start
    void* get_schema
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil

cdef packed struct View:  # Up to INLINE_VIEW bytes lie in the view itself, after the size.
    uint32_t size, prefix, buffer, offset

cdef struct Extent:  # of a buffer of text
    uintptr_t start  # counted from the views
    int64_t size


cdef int64_t _place_views(int form, const View* views, int64_t first, int64_t stop, uint32_t buffer,
                          Extent extent, int64_t* starts, int64_t* ends) noexcept nogil:
    """Return all the bits of the sizes, and the sign if some text is not well inside `buffer`."""
    cdef const uint8_t* words = <const uint8_t*>views
    cdef uint64_t start, size, place, is_long, sizes = 0, outside = 0
    cdef uint64_t room = extent.size - PADDING, wanted = buffer
    cdef int64_t i
    for i in range(first, stop):
        size, place = load_word(words + 16 * i) & 0xFFFFFFFFULL, load_word(words + 16 * i + 8)
        is_long = -((INLINE_VIEW - size) >> 63)
        start = (extent.start + (place >> 32)) & is_long | (16 * i + 4) & ~is_long
        starts[i], ends[i], sizes = start, start + size, sizes | size
        outside |= (room - (place >> 32) - size | -(place & 0xFFFFFFFFULL ^ wanted)) & is_long
    return sizes | outside & 1ULL << 63


@cython.final
@cython.no_gc
cdef class _ArrayReader:
    """Points a column at some rows of an array."""
    cdef Storage storage
    cdef Buffer tail, views, valid
    cdef vector[Extent] extents
    cdef vector[uint32_t] at_an_end
    cdef uint32_t last_buffer  # that long text was found in

    def __init__(self, Storage storage):
        self.storage, self.tail, self.views, self.valid = storage, Buffer(), Buffer(), Buffer()

    cdef int read(self, const ArrowArray* array, int64_t first, int64_t rows, Column column,
                  bint in_place) except -1 nogil:
        """Return 0 if the array's text lies outside its buffers."""
        cdef uint8_t* valid = self.validity(array, first, rows)
        cdef const uint8_t* values = array.buffers[1] + (array.offset + first) * self.storage.width
        cdef int is_sound = True
        if self.storage.layout == VIEWS:
            is_sound = self._read_views(array, <const View*>values, first, rows, column, valid)
        elif self.storage.layout == OFFSETS:
            is_sound = self._read_offsets(array, values, first, rows, column)
        elif in_place and self.storage.width == column.width and <uintptr_t>values % 8 == 0:
            column.clear()
            column.data, column.length = <uint8_t*>values, rows
        else:
            _refill(column, rows)
            _fill_cells(self.storage, values, rows, column)
        column.valid = valid
        return is_sound

    cdef uint8_t* validity(self, const ArrowArray* array, int64_t first,
                           int64_t rows) except? NULL nogil:
        if array.null_count == 0 or array.buffers[0] == NULL:
            return NULL
        cdef int64_t i, start = array.offset + first, skipped = start & 7
        cdef const uint8_t* bits = array.buffers[0] + (start >> 3)
        cdef uint64_t spread
        self.valid.reserve(rows + 16)
        cdef uint8_t* flags = self.valid.data
        for i in range((skipped + rows + 7) >> 3):  # Each byte keeps one bit, and moves it down.
            spread = bits[i] * 0x0101010101010101ULL & 0x8040201008040201ULL
            store_word(flags + 8 * i, (spread + 0x7F7F7F7F7F7F7F7FULL) >> 7 & 0x0101010101010101ULL)
        return flags + skipped

    cdef int _read_offsets(self, const ArrowArray* array, const uint8_t* offsets, int64_t first,
                           int64_t rows, Column column) except -1 nogil:
        cdef Storage as_numbers = Storage(SIGNED, self.storage.width, 0)
        cdef int64_t i, end = 0, sizes = 0
        _point_at(column, array.buffers[2], rows)
        cdef int64_t* starts = column.starts
        widen(as_numbers, offsets, rows + 1, <uint8_t*>starts)
        widen(as_numbers, offsets + (array.length - first) * as_numbers.width, 1, <uint8_t*>&end)
        for i in range(rows):
            sizes |= starts[i + 1] - starts[i]
        if (sizes | starts[0] | end - starts[rows]) < 0:
            return False
        if starts[rows] + PADDING > end:
            end = starts[0]
            self.tail.reserve(starts[rows] - end)
            if starts[rows] > end:
                memcpy(self.tail.data, column.data + end, starts[rows] - end)
            column.data = self.tail.data
            for i in range(rows + 1):
                starts[i] -= end
        column.ends, column.longest = starts + 1, sizes
        return True

    cdef int _read_views(self, const ArrowArray* array, const View* views, int64_t first,
                         int64_t rows, Column column, const uint8_t* valid) except -1 nogil:
        cdef int64_t i, count = array.n_buffers - 3
        if (array.length - first - rows) * <int64_t>sizeof(View) < PADDING:
            self.views.reserve(rows * sizeof(View))
            views = <const View*>memcpy(self.views.data, views, rows * sizeof(View))
        cdef uintptr_t base = <uintptr_t>views
        self.extents.assign(count + 1, Extent(0, -1))  # The last is for faulty buffer numbers.
        for i in range(count):
            self.extents[i] = Extent(<uintptr_t>array.buffers[2 + i] - base,
                                     load_word(array.buffers[2 + count] + 8 * i))
        self.at_an_end.clear()
        _point_at(column, <const uint8_t*>views, rows)
        # Most often all the long text of a strip is in one buffer, and far from its end.
        cdef int64_t sizes, stop = 0
        column.longest = 0
        while stop < rows:
            first, stop = stop, min(stop + VIEW_STRIP, rows)
            sizes = in_best_form(_place_views, views, first, stop, self.last_buffer,
                                 self.extents[min(self.last_buffer, count)], column.starts,
                                 column.ends)
            column.longest |= <uint32_t>sizes
            if sizes < 0:
                self._place_anywhere(views, first, stop, column.starts, column.ends)
        for i in range(rows if valid else 0):
            if not valid[i]:
                column.starts[i] = column.ends[i] = 0
        return self._copy_ends(views, column, valid)

    cdef int _place_anywhere(self, const View* views, int64_t first, int64_t stop, int64_t* starts,
                             int64_t* ends) except -1 nogil:
        cdef const Extent* extents = self.extents.data()
        cdef const Extent* extent
        cdef uint64_t is_long, count = self.extents.size() - 1
        cdef int64_t i, start, size
        for i in range(first, stop):
            size = views[i].size  # Long and short text is often mixed, so this has no branch.
            is_long = -<uint64_t>(size > INLINE_VIEW)
            extent = extents + min(views[i].buffer & is_long, count)
            start = (extent.start + views[i].offset) & is_long | (16 * i + 4) & ~is_long
            starts[i], ends[i] = start, start + size
            self.last_buffer = views[i].buffer & is_long | self.last_buffer & ~is_long
            if unlikely(<int64_t>((extent.size - PADDING - views[i].offset - size) & is_long) < 0):
                self.at_an_end.push_back(i)
        return 0

    cdef int _copy_ends(self, const View* views, Column column,
                        const uint8_t* valid) except -1 nogil:
        cdef int64_t size = 0
        cdef uint32_t row, count = self.extents.size() - 1
        for row in self.at_an_end:
            if not valid or valid[row]:
                if (<int64_t>views[row].offset + views[row].size
                        > self.extents[min(views[row].buffer, count)].size):
                    return False
                size += views[row].size
        self.tail.reserve(size)
        cdef uint8_t* out = self.tail.data
        for row in self.at_an_end:
            if not valid or valid[row]:
                memcpy(out, column.data + column.starts[row], views[row].size)
                column.starts[row] = out - column.data
                out += views[row].size
                column.ends[row] = out - column.data
        return True


@cython.final
cdef class ArrayCursor(Cursor):
    cdef object sources, source, capsule
    cdef ArrowArrayStream* stream
    cdef ArrowArray array  # in hand, unless its `release` is NULL
    cdef int64_t at
    cdef _ArrayReader values, indices
    cdef Dictionary dictionary  # None if the arrays have none
    cdef Column wide_codes
    cdef uintptr_t dictionary_place[5]

    def __init__(self, sources, str subject not None, Kind kind, tuple storage, tuple codes=None):
        self.sources, self.subject, self.column = iter(sources), subject, _coded(kind)
        self.values = _ArrayReader(_storage_for(kind, storage))
        if codes is not None:
            self.indices = _ArrayReader(_storage_for(Kind.INT64, codes))
            self.dictionary, self.wide_codes = Dictionary(kind), _reused(Kind.INT64)

    def __dealloc__(self):
        if self.array.release:
            self.array.release(&self.array)

    cdef int64_t available(self) except -1 nogil:
        while self.array.release == NULL or self.at == self.array.length:
            if self.array.release:
                self.array.release(&self.array)
            self.at = 0
            if self.stream and self.stream.get_next(self.stream, &self.array):
                self.fail("its stream failed")
            if self.array.release == NULL:
                with gil:
                    if not self._next_stream():
                        return 0
        return self.array.length - self.at

    def read_all(self):
        cdef Column whole = new_column(self.column.kind, 0)
        with nogil:
            while self.available():
                self.take(self.available())
                whole.extend(self.column, 0, self.column.length)
        return whole

    cdef bint _next_stream(self) except -1:
        self.stream = NULL
        self.dictionary_place[1] = 0
        self.source = next(self.sources, None)
        if self.source is None:
            return False
        self.capsule = self.source.__arrow_c_stream__()
        self.stream = <ArrowArrayStream*>PyCapsule_GetPointer(self.capsule, "arrow_array_stream")
        return True

    cdef int take(self, int64_t rows) except -1 nogil:
        if self.dictionary is not None:
            self._take_coded(rows)
        elif not self.values.read(&self.array, self.at, rows, self.column, True):
            self.fail("its text lies outside its buffer")
        self.at += rows
        return 0

    cdef int _take_coded(self, int64_t rows) except -1 nogil:
        self._read_dictionary(self.array.dictionary)
        self.indices.read(&self.array, self.at, rows, self.wide_codes, True)
        self.column.codes.refill(rows)
        cdef const uint64_t* wide = <const uint64_t*>self.wide_codes.data
        cdef uint32_t* codes = <uint32_t*>self.column.codes.data
        cdef uint8_t* valid = self.wide_codes.valid
        cdef const uint8_t* valid_entries = self.dictionary.entries.valid
        cdef uint64_t outside = 0, missing = self.dictionary.entries.length
        cdef int64_t i
        if valid:
            for i in range(rows):
                outside |= (missing - 1 - wide[i] | wide[i]) & -<uint64_t>valid[i]
                codes[i] = wide[i] if valid[i] else missing
        else:
            for i in range(rows):
                outside |= missing - 1 - wide[i] | wide[i]
                codes[i] = wide[i]
        if outside >> 31:
            self.fail("a code lies outside its dictionary")
        if valid_entries:
            self.indices.valid.reserve(rows)
            valid = self.indices.valid.data
            for i in range(rows):
                valid[i] = codes[i] != missing and valid_entries[codes[i]]
                codes[i] = codes[i] if valid[i] else missing
        self.dictionary.spell_out(self.column)
        self.column.valid = valid
        return 0

    cdef int _read_dictionary(self, const ArrowArray* entries) except -1 nogil:
        """Neighbouring arrays often share one. The source keeps it, so its place identifies it."""
        cdef uintptr_t place[5]
        place[:] = [entries.offset, entries.length + 1, <uintptr_t>entries.buffers[0],
                    <uintptr_t>entries.buffers[1],
                    <uintptr_t>entries.buffers[2] if entries.n_buffers > 2 else 0]
        if memcmp(place, self.dictionary_place, sizeof(place)) == 0:
            return 0
        if entries.length == 0:  # Its buffers may be absent.
            self.dictionary.empty()
        elif not self.values.read(entries, 0, entries.length, self.dictionary.entries, False):
            self.fail("its text lies outside its buffer")
        self.dictionary.settle()
        memcpy(self.dictionary_place, place, sizeof(place))
        return 0
