# Rows that are dealt by the hashes of their keys, so that each partition can be folded alone.
#
#     slice    | head | a head for each column | text ...  -->      <-- ... record | record |
#     record   | the key's cell | a value's cell | is it present? | ... |
#
# A slice holds a few kilobytes of one partition, and is filled from both ends. It stands alone, so
# slices can be written to a file and read again. Cells are as narrow as their values allow.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._core cimport Buffer, Column, Kind, reused_column, reused_spans
from fastmr._kernels.bits cimport load_word, low_bits, prefetch

cdef extern from "Python.h" nogil:
    PyObject** items_of "PySequence_Fast_ITEMS"(object)
    int64_t list_size "PyList_GET_SIZE"(PyObject*)
    int64_t tuple_size "PyTuple_GET_SIZE"(PyObject*)

cdef enum:
    LARGEST_SLICE = 16 << 10  # Unless one row needs more.

cdef enum CellForm:  # Of the forms that one column can have, a later one holds more.
    ONE_WORD    # A key of up to 7 bytes, and its size.
    TWO_WORDS   # A short key.
    NEAR_TEXT   # Where it starts and ends in the slice, in 16 bits each.
    FAR_TEXT    # The same in 64 bits each.
    LOW_4       # The low bytes of a number.
    LOW_8
    LOW_16

cdef struct SliceHead:
    int64_t size, text_end
    uint32_t rows, record_size, columns, holds_states

cdef struct ColumnHead:
    uint8_t kind, form, has_validity

cdef struct Link:  # A slice, and the number of the next of its partition.
    const uint8_t* start
    int64_t following


cdef inline int64_t _cell_size(uint8_t form) noexcept nogil:
    return 4 if form in (NEAR_TEXT, LOW_4) else 8 if form in (ONE_WORD, LOW_8) else 16


cdef inline SliceHead _head_of(const uint8_t* start) noexcept nogil:
    cdef SliceHead head
    memcpy(&head, start, sizeof(SliceHead))
    return head


@cython.final
cdef class Parcels:
    cdef Buffer links  # Each partition's chain begins with the link of its own number.
    cdef list pages
    cdef readonly int64_t nbytes, partitions

    def __cinit__(self, int64_t partitions):
        self.links, self.pages, self.partitions = Buffer(sizeof(Link) * partitions), [], partitions
        memset(self.links.data, 0, self.links.size)

    cdef int64_t add(self, const uint8_t* start, int64_t after) except -1 nogil:
        """Return the number of the new link."""
        cdef Link link = Link(start, 0)
        cdef int64_t number = self.links.size // <int64_t>sizeof(Link)
        _append(self.links, &link, sizeof(Link))
        (<Link*>self.links.data)[after].following = number
        return number


cdef tuple _checked_parcels(object parcels, int64_t partition):
    cdef tuple checked = tuple(parcels)
    if not all([0 <= partition < (<Parcels?>some).partitions for some in checked]):
        raise IndexError(partition)
    return checked


cdef void _unpack_keys(const uint8_t* cell, int64_t step, int64_t rows, uint8_t form,
                       KeyWords* keys, const uint8_t* ahead) noexcept nogil:
    cdef int64_t i
    cdef uint64_t word
    for i in range(rows):
        prefetch(ahead + i * step)
        if form == TWO_WORDS:
            memcpy(keys + i, cell + i * step, sizeof(KeyWords))
        else:
            word = load_word(cell + i * step)
            keys[i] = KeyWords(word & low_bits(56), word & ~low_bits(56))


cdef int _unpack_text(const uint8_t* cell, int64_t step, int64_t rows, uint8_t form,
                      Column out) except -1 nogil:
    cdef uint16_t near[2]
    cdef int64_t i
    out.make_spans(rows)
    cdef int64_t* starts = out.starts
    cdef int64_t* ends = out.ends
    for i in range(rows):
        if form == NEAR_TEXT:
            memcpy(near, cell + i * step, 4)
            starts[i], ends[i] = near[0], near[1]
        else:
            starts[i], ends[i] = load_word(cell + i * step), load_word(cell + i * step + 8)
    return 0


cdef int _unpack_numbers(const uint8_t* cell, int64_t step, int64_t rows, uint8_t form,
                         Column out) except -1 nogil:
    cdef int64_t i, value, width = out.width
    cdef int32_t narrow
    out.refill(rows)
    cdef int64_t* words = <int64_t*>out.data
    if form == LOW_16:
        for i in range(rows):
            memcpy(words + 2 * i, cell + i * step, 16)
        return 0
    for i in range(rows):
        memcpy(&narrow, cell + i * step, 4)
        value = narrow if form == LOW_4 else <int64_t>load_word(cell + i * step)
        if width == 8:
            words[i] = value
        else:
            words[2 * i], words[2 * i + 1] = value, value >> 63
    return 0


@cython.final
cdef class Slices:
    cdef Buffer starts
    cdef object owner
    cdef int64_t done, count
    cdef list unpacked  # The columns for values, and those for states.
    # The slice in hand. Short keys are in `words`, and not in the first column.
    cdef PyObject** columns
    cdef Buffer words
    cdef int64_t rows, column_count
    cdef bint holds_states, has_short_keys

    def __cinit__(self):
        self.starts, self.words, self.unpacked = Buffer(), Buffer(), [[], []]

    def __bool__(self):
        return self.done < self.count

    @staticmethod
    def of(parcels, int64_t partition):
        cdef Slices slices = Slices()
        slices.owner = _checked_parcels(parcels, partition)
        with nogil:
            slices.gather(partition)
        return slices

    cdef int gather(self, int64_t partition) except -1 nogil:
        """Make it this partition's slices, of the parcels that it owns."""
        cdef const Link* links
        cdef int64_t i, at
        self.starts.size = self.done = self.count = 0
        for i in range(tuple_size(<PyObject*>self.owner)):
            links, at = <const Link*>(<Parcels>items_of(self.owner)[i]).links.data, partition
            while at := links[at].following:
                self._add(links[at].start)
        return 0

    @staticmethod
    def unpack(Buffer packed not None):
        cdef Slices slices = Slices()
        cdef int64_t at = 0
        slices.owner = packed
        while at < packed.size:
            slices._add(packed.data + at)
            at += _head_of(packed.data + at).size
        return slices

    cdef inline int _add(self, const uint8_t* start) except -1 nogil:
        self.count += 1
        return _append(self.starts, &start, sizeof(start))

    cdef inline const uint8_t* _start(self, int64_t number) noexcept nogil:
        return (<const uint8_t**>self.starts.data)[min(number, self.count - 1)]

    cdef int64_t likely_size(self) noexcept nogil:
        return self.count * _head_of(self._start(0)).size if self.count else 0

    def pack(self):
        cdef Buffer packed = Buffer(self.likely_size())
        cdef SliceHead head
        cdef int64_t i, records
        cdef const uint8_t* end
        with nogil:
            packed.size = 0
            for i in range(self.done, self.count):  # Each without the gap in its middle.
                head = _head_of(self._start(i))
                end, records = self._start(i) + head.size, <int64_t>head.rows * head.record_size
                head.size = head.text_end + records
                _append(packed, &head, sizeof(head))
                _append(packed, self._start(i) + sizeof(head), head.text_end - sizeof(head))
                _append(packed, end - records, records)
        return packed

    cdef bint unpack_next(self) except -1 nogil:
        if self.done == self.count:
            return False
        cdef const uint8_t* start = self._start(self.done)
        cdef const uint8_t* ahead = self._start(self.done + 1)
        cdef const ColumnHead* heads = <const ColumnHead*>(start + sizeof(SliceHead))
        cdef SliceHead head = _head_of(start), following = _head_of(ahead)
        cdef int64_t i, row, step = -<int64_t>head.record_size
        cdef const uint8_t* cell = start + head.size + step
        prefetch(self._start(self.done + 2))
        self._make_columns(head, heads)
        self.done += 1
        for i in range(head.columns):
            (<Column>self.columns[i]).clear()
            if heads[i].form <= TWO_WORDS:
                self.words.reserve(self.rows * sizeof(KeyWords))
                _unpack_keys(cell, step, self.rows, heads[i].form, <KeyWords*>self.words.data,
                             ahead + following.size)
            elif heads[i].form <= FAR_TEXT:
                (<Column>self.columns[i]).data = <uint8_t*>start
                _unpack_text(cell, step, self.rows, heads[i].form, <Column>self.columns[i])
            else:
                _unpack_numbers(cell, step, self.rows, heads[i].form, <Column>self.columns[i])
            cell += _cell_size(heads[i].form)
            if heads[i].has_validity:
                (<Column>self.columns[i]).mark_missing(0)
                for row in range(self.rows):
                    (<Column>self.columns[i]).valid[row] = cell[row * step]
                cell += 1
        if not self.has_short_keys:
            _warm(ahead, min(following.size, 2 * LARGEST_SLICE))
        return True

    cdef int _make_columns(self, SliceHead head, const ColumnHead* heads) except -1 nogil:
        cdef PyObject* held = items_of(self.unpacked)[head.holds_states]
        cdef int64_t i
        for i in range(head.columns):
            if i >= list_size(held) or (<Column>items_of(<object>held)[i]).kind != heads[i].kind:
                with gil:
                    kind = <Kind>heads[i].kind
                    (<list>held)[i:i + 1] = [
                        reused_spans(kind) if kind <= Kind.OBJECT else reused_column(kind)]
        self.columns, self.column_count, self.rows = items_of(<object>held), head.columns, head.rows
        self.holds_states, self.has_short_keys = head.holds_states, heads.form <= TWO_WORDS
        return 0

    cdef int spell_out_keys(self) except -1 nogil:
        """Put the keys in the first column, whatever their form."""
        cdef PyObject* keys = self.columns[0]
        cdef int64_t i
        if self.has_short_keys:
            (<Column>keys).data = self.words.data
            (<Column>keys).make_spans(self.rows)
            for i in range(self.rows):
                (<Column>keys).starts[i] = i * sizeof(KeyWords)
                (<Column>keys).ends[i] = i * sizeof(KeyWords) + (
                    (<KeyWords*>self.words.data)[i].high >> 56)
        return 0


cdef void _warm(const uint8_t* data, int64_t size) noexcept nogil:
    cdef int64_t at
    for at in range(0, size, 64):
        prefetch(data + at)
