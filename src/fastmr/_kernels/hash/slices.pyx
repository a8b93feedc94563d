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
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from fastmr._core cimport Buffer, Column, Kind, new_column
from fastmr._kernels.bits cimport load_word, prefetch

cdef extern from "Python.h" nogil:
    PyObject** items_of "PySequence_Fast_ITEMS"(object)
    int64_t list_size "PyList_GET_SIZE"(PyObject*)

cdef enum:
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


@cython.final
cdef class Parcels:
    cdef Buffer starts
    cdef list pages
    cdef readonly int64_t nbytes, partitions

    def __cinit__(self, int64_t partitions):
        self.starts, self.pages, self.partitions = Buffer(), [], partitions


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
