# A row's cells in one byte string, so that sorting or finding a wide row moves a single value.
#
#     | size: 1 byte | bytes |            a cell of up to 253 bytes
#     | 254 | size: 8 bytes | bytes |     a longer one, or a Python object
#     | 255 |                             a missing one
#
# The cells lie end to end, so whoever knows their kinds needs only the row's address.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, new_column, new_spans, object_at, require_width,
    reused_column, with_wide)
from fastmr._kernels.bits cimport copy_bytes, likely, load_word, prefetch, store_word, unlikely

cdef extern from "Python.h" nogil:
    PyObject** items_of "PySequence_Fast_ITEMS"(object)  # Of a list or a tuple.
    Py_ssize_t list_size "PyList_GET_SIZE"(object)

cdef enum:
    LONG_CELL = 254
    MISSING_CELL = 255
    STRIP = 128  # So many rows stay in the nearest cache while each column is taken from them.

cdef struct Cells:
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* valid
    int64_t width
    int64_t short_below


cdef inline uint8_t* put_cell(uint8_t* out, const uint8_t* value, int64_t size,
                              int64_t short_below) noexcept nogil:
    if likely(size < short_below):
        out[0] = size
    else:
        out[0] = LONG_CELL
        store_word(out + 1, size)
        out += 8
    copy_bytes(out + 1, value, size)
    return out + 1 + size


@cython.final
cdef class RowPacker(Operator):
    cdef int64_t kept
    cdef Column packed
    cdef Buffer cells, held

    def __init__(self, int64_t kept):
        if kept < 0:
            raise ValueError(f"cannot keep {kept} columns")
        self.kept, self.packed = kept, reused_column(Kind.RAW)
        self.cells, self.held = Buffer(), Buffer(sizeof(PyObject*) * (kept + 1))

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef PyObject** columns = <PyObject**>self.held.data
        require_width(chunk, self.kept)
        self._pack(chunk.columns + self.kept, chunk.width - self.kept, chunk.rows)
        memcpy(columns, chunk.columns, sizeof(PyObject*) * self.kept)
        columns[self.kept] = <PyObject*>self.packed
        return self.pass_on(chunk, columns, self.kept + 1, chunk.rows, NULL)

    cdef int64_t _describe(self, Column column, Cells* cells) noexcept nogil:
        """Return the most bytes that its cells can take."""
        cdef int64_t size = column.value_bytes(0, column.length)
        cells[0] = Cells(column.data, column.starts, column.ends, column.valid, column.width,
                         0 if column.kind == Kind.OBJECT else LONG_CELL)
        return size + column.length + 8 * (size // LONG_CELL if cells.short_below
                                           else column.length)

    cdef int _pack(self, PyObject** columns, int64_t count, int64_t rows) except -1 nogil:
        cdef int64_t i, row, size = 0
        self.cells.reserve(sizeof(Cells) * count)
        cdef Cells* first = <Cells*>self.cells.data
        cdef const Cells* cells
        for i in range(count):
            size += self._describe(<Column>columns[i], first + i)
        self.packed.clear()
        self.packed.reserve(rows, size)
        cdef uint8_t* base = self.packed.data
        cdef uint8_t* out = base
        cdef int64_t* ends = self.packed.ends
        for row in range(rows):
            for i in range(count):
                cells = first + i
                if unlikely(cells.valid != NULL) and not cells.valid[row]:
                    out[0] = MISSING_CELL
                    out += 1
                elif cells.width:
                    out = put_cell(out, cells.data + row * cells.width, cells.width, LONG_CELL)
                else:
                    out = put_cell(out, cells.data + cells.starts[row],
                                   cells.ends[row] - cells.starts[row], cells.short_below)
            ends[row] = out - base
        self.packed.length = rows
        return 0


cdef int _take_text(Column column, const uint8_t** cursors, int64_t start,
                    int64_t stop) except -1 nogil:
    cdef const uint8_t* base = column.data
    cdef int64_t* starts = column.starts
    cdef int64_t* ends = column.ends
    cdef const uint8_t* at
    cdef int64_t row, size
    for row in range(start, stop):
        size, at = cursors[row][0], cursors[row] + 1
        if unlikely(size == MISSING_CELL):
            column.mark_missing(row)
            size = 0
        elif unlikely(size == LONG_CELL):
            size, at = load_word(at), at + 8
        starts[row], ends[row], cursors[row] = at - base, at - base + size, at + size
    return 0


cdef int _take_fixed(Column column, const uint8_t** cursors, int64_t start, int64_t stop,
                     int64_t width, list wide, int64_t number) except -1 nogil:
    """A number that is too wide for a cell goes to `wide`, with its row and column."""
    cdef uint8_t* out = column.data
    cdef const uint8_t* at
    cdef int64_t row
    for row in range(start, stop):
        at = cursors[row]
        if likely(at[0] == width):
            memcpy(out + row * width, at + 1, width)
            cursors[row] = at + 1 + width
            continue
        store_word(out + row * width, 0)
        store_word(out + row * width + width - 8, 0)
        if at[0] == MISSING_CELL:
            column.mark_missing(row)
            cursors[row] = at + 1
        else:
            cursors[row] = at + 9 + load_word(at + 1)
            with gil:
                wide.append((number, row, _unboxed(at)))
    return 0


cdef object _unboxed(const uint8_t* cell):
    cdef Column boxes = new_column(Kind.OBJECT, 1)
    if cell[0] != LONG_CELL:
        raise TypeError("a row was packed from columns of other kinds")
    boxes.push_bytes(cell + 9, load_word(cell + 1))
    return object_at(boxes, 0)


@cython.final
cdef class _Unpacker:
    """Fills columns from packed rows. Their text stays where it lies."""
    cdef list plain, columns, wide
    cdef int64_t count
    cdef bint has_wide

    def __init__(self, list columns):
        if any([column.kind == Kind.INDEX for column in columns]):
            raise TypeError("a row cannot hold INDEX")
        self.plain, self.columns, self.wide, self.count = columns, list(columns), [], len(columns)

    cdef int fill(self, const uint8_t** cursors, int64_t rows) except -1 nogil:
        """Each cursor is a row's address, and is moved past it."""
        cdef PyObject** columns = items_of(self.plain)
        cdef int64_t i, stop, start = 0
        for i in range(self.count):
            self._begin(<Column>columns[i], cursors[0] if rows else NULL, rows)
        while start < rows:
            stop = min(start + STRIP, rows)
            for i in range(stop, min(stop + STRIP, rows)):
                prefetch(cursors[i])
                prefetch(cursors[i] + 32)
            for i in range(self.count):
                if (<Column>columns[i]).width == 0:
                    _take_text(<Column>columns[i], cursors, start, stop)
                elif (<Column>columns[i]).width == 8:
                    _take_fixed(<Column>columns[i], cursors, start, stop, 8, self.wide, i)
                else:
                    _take_fixed(<Column>columns[i], cursors, start, stop, 16, self.wide, i)
            start = stop
        if unlikely(self.has_wide or list_size(self.wide)):
            with gil:
                self._place_wide()
        return 0

    cdef int _begin(self, Column column, const uint8_t* base, int64_t rows) except -1 nogil:
        if column.width:
            return column.refill(rows)
        column.clear()
        if column.is_reused:
            column.data = <uint8_t*>base
        return column.make_spans(rows)

    cdef _place_wide(self):
        by_column = {}
        for number, row, value in self.wide:
            by_column.setdefault(number, {})[row] = value
        self.columns = [with_wide(column, by_column[i]) if i in by_column else column
                        for i, column in enumerate(self.plain)]
        self.has_wide, self.wide = bool(self.wide), []


cdef int require_bytes(Column column) except -1:
    if column.kind >= Kind.OBJECT:
        raise TypeError(f"expected a column of bytes, got {column!r}")
    return 0


def unpack_rows(Column packed not None, kinds):
    cdef Buffer held = Buffer(8 * packed.length)
    cdef const uint8_t** cursors = <const uint8_t**>held.data
    cdef Column column
    cdef int64_t row
    cdef list columns = []
    require_bytes(packed)
    for kind in kinds:
        if kind <= Kind.OBJECT:
            column = new_spans(kind, packed.bytes_held, 0)
            column.data, column.owner = packed.data, packed
        else:
            column = new_column(kind, 0)
        columns.append(column)
    cdef _Unpacker unpacker = _Unpacker(columns)
    with nogil:
        for row in range(packed.length):
            cursors[row] = packed.data + packed.starts[row]
        unpacker.fill(cursors, packed.length)
    return unpacker.columns
