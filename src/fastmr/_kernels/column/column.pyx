# A column of values of one kind: built by appending, then read, sliced and gathered.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._kernels.bits cimport copy_exactly, unlikely
from fastmr._kernels.number cimport Number

cdef extern from "Python.h" nogil:
    PyObject** tuple_items "PySequence_Fast_ITEMS"(object)


cdef inline int width_of(Kind kind) noexcept nogil:
    return 0 if kind <= OBJECT else 16 if kind == NUMBER else 4 if kind == INDEX else 8


cdef inline bint holds_integers(Kind kind) noexcept nogil:
    return INT32 <= kind <= NOTHING


cdef inline bint holds_doubles(Kind kind) noexcept nogil:
    return kind == FLOAT32 or kind == FLOAT64


cdef Column new_column(Kind kind, int64_t rows):
    """An empty column with room for `rows`."""
    cdef Column column = Column.__new__(Column)
    column.kind, column.width = kind, width_of(kind)
    column.bytes_held, column.valid_held = empty_buffer(), empty_buffer()
    if column.width == 0:
        column.offsets_held = Buffer(8)
        column.starts = <int64_t*>column.offsets_held.data
        column.starts[0] = 0
    column._grow(rows, 0)
    return column


cdef Column filled_column(Kind kind, int64_t rows):
    """A column of fixed width whose values the caller will write."""
    cdef Column column = new_column(kind, rows)
    column.length = rows
    return column


cdef Column new_spans(Kind kind, Buffer data, int64_t rows):
    """A column of values that lie anywhere in `data`; the caller writes starts and ends."""
    cdef Column column = Column.__new__(Column)
    column.kind, column.room = kind, -1
    column.bytes_held, column.data = data, data.data
    column.offsets_held, column.valid_held = empty_buffer(), empty_buffer()
    column.make_spans(rows)
    return column


cdef Column spans_within(Column source, Kind kind, int64_t rows):
    cdef Column column = new_spans(kind, source.bytes_held, rows)
    column.data, column.owner = source.data, source
    return column


cdef Column reused_column(Kind kind):
    """For an operator's output: `clear` and append to it, or `refill` it and write its values."""
    cdef Column column = new_column(kind, 0)
    column.is_reused, column.codes = True, new_column(INDEX, 0)
    return column


cdef Column reused_spans(Kind kind):
    """For an operator's output of text that stays where it lies: see `point_into`."""
    cdef Column column = new_spans(kind, Buffer(), 0)
    column.is_reused, column.codes = True, new_column(INDEX, 0)
    return column


cdef int64_t common_length(tuple columns) except -1:
    """Check that these are columns of one length, as kernels assume once they drop the GIL."""
    lengths = {(<Column?>column).length for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"columns differ in length: {sorted(lengths)}")
    return lengths.pop() if lengths else 0


cdef inline int64_t column_size(Column column) noexcept nogil:
    return column.value_bytes(0, column.length) + column.length * (
        8 * (column.width == 0) + (column.valid != NULL))


cdef int require_kind(Column column, Kind lowest, Kind highest) except -1:
    if not lowest <= column.kind <= highest:
        raise TypeError(f"expected a column like {Kind(lowest).name}, got {column!r}")
    return 0


@cython.final
@cython.no_gc
cdef class Column:
    def __init__(self):
        raise TypeError("use Column.of, Column.wrap or Column.from_offsets")

    @staticmethod
    def of(Kind kind, values):
        cdef Column column = new_column(kind, 0)
        for value in values:
            push_object(column, value)
        return column

    @staticmethod
    def wrap(Kind kind, data, valid=None):
        cdef Column column = Column.__new__(Column)
        view = memoryview(data)
        column.kind, column.width, column.room = kind, width_of(kind), -1
        if column.width == 0 or view.nbytes % column.width:
            raise ValueError(f"{view.nbytes} bytes are not whole values of {Kind(kind).name}")
        column.owner, column.data, column.length = view, _address(view), view.nbytes // column.width
        return column if valid is None else column.with_validity(valid)

    @staticmethod
    def from_offsets(Kind kind, data, offsets, valid=None):
        view, text = memoryview(offsets), memoryview(data)
        if width_of(kind) or view.itemsize not in (4, 8) or view.ndim != 1 or not len(view):
            raise ValueError("expected a kind of text, and one or more 32- or 64-bit offsets")
        cdef const uint8_t* given = _address(view)
        cdef const uint8_t* source = _address(text)
        cdef bint narrow = view.itemsize == 4
        cdef int64_t size = text.nbytes, rows = len(view) - 1
        cdef Column column = new_column(kind, rows)
        with nogil:
            if narrow:
                column.longest = _import_text(<const uint32_t*>given, rows, source, size, column)
            else:
                column.longest = _import_text(<const uint64_t*>given, rows, source, size, column)
        if column.longest < 0:
            raise ValueError(f"offsets must rise, and lie within the {size}-byte buffer")
        column.length = rows
        return column if valid is None else column.with_validity(valid)

    @staticmethod
    def counting(int64_t rows, int64_t start=0, int64_t step=1, Kind kind=INT64):
        cdef Column column = filled_column(kind, rows)
        cdef int64_t row
        cdef int64_t* out = <int64_t*>column.data
        require_kind(column, INT32, NOTHING)
        with nogil:
            for row in range(rows):
                out[row] = start + row * step
        return column

    def __len__(self):
        return self.length

    def __repr__(self):
        return f"<Column of {self.length} {Kind(self.kind).name}>"

    def __reduce__(self):
        return _unpack_one, (bytes(pack_columns((self,))),)

    def __getitem__(self, int64_t row):
        if not -self.length <= row < self.length:
            raise IndexError(row)
        return object_at(self, row + self.length if row < 0 else row)

    def to_list(self):
        cdef int64_t row
        return [object_at(self, row) for row in range(self.length)]

    @property
    def nbytes(self):
        return column_size(self)

    @property
    def values(self):
        if self.width == 0:
            return _view(self, self.data, self.offsets[self.length], 1, b"B")
        if self.kind == NUMBER:
            return _view(self, self.data, 2 * self.length, 8, b"q")
        format = b"I" if self.kind == INDEX else b"d" if holds_doubles(self.kind) else b"q"
        return _view(self, self.data, self.length, self.width, format)

    @property
    def offsets(self):
        if self.width or self.ends != self.starts + 1:
            raise ValueError("only a packed column of text has offsets")
        return _view(self, self.starts, self.length + 1, 8, b"q")

    @property
    def validity(self):
        return None if self.valid == NULL else _view(self, self.valid, self.length, 1, b"B")

    def with_validity(self, valid):
        cdef Column column = self.slice(0, self.length)
        column.codes, column.code_count, column.code_book = None, 0, 0
        column.valid = NULL
        if valid is not None:
            column.valid_held = Buffer.copy_of(valid)
            if column.valid_held.size != self.length:
                raise ValueError(f"expected {self.length} validity bytes")
            column.valid = column.valid_held.data
        return column

    def viewed_as(self, Kind kind):
        if width_of(kind) != self.width or (kind == OBJECT) != (self.kind == OBJECT):
            raise TypeError(f"{self!r} cannot be viewed as {Kind(kind).name}")
        cdef Column column = self.slice(0, self.length)
        column.kind = kind
        return column

    def slice(self, int64_t start, int64_t stop):
        if not 0 <= start <= stop <= self.length:
            raise IndexError(f"rows {start} to {stop} lie outside {self!r}")
        cdef Column part = Column.__new__(Column)
        part.kind, part.width, part.length, part.room = self.kind, self.width, stop - start, -1
        part.owner, part.bytes_held, part.whole_lines = self, self.bytes_held, self.whole_lines
        part.data, part.longest = self.data + start * self.width, self.longest
        if self.width == 0:
            part.starts, part.ends = self.starts + start, self.ends + start
        if self.valid:
            part.valid = self.valid + start
        if self.code_count:
            part.codes, part.code_count = self.codes.slice(start, stop), self.code_count
            part.code_book = self.code_book
        return part

    def packed(self):
        if self.width or self.ends == self.starts + 1:
            return self
        cdef Column column = new_column(self.kind, self.length)
        with nogil:
            column.extend(self, 0, self.length)
        return column

    def take(self, Column rows not None):
        """Text is not copied: the result points into this column, and remembers `rows`."""
        require_kind(rows, INDEX, INDEX)
        cdef const uint32_t* index = <const uint32_t*>rows.data
        cdef int64_t row, count = rows.length
        cdef uint32_t outside = 0, length = min(self.length, UINT32_MAX)
        cdef Column column
        with nogil:
            for row in range(count):
                outside |= index[row] >= length
        if outside:
            raise IndexError(f"row {max(rows.values)} lies outside {self!r}")
        if self.width or self.valid:
            column = new_column(self.kind, count)
            with nogil:
                column.gather(self, index, count)
            return column
        column = spans_within(self, self.kind, count)
        column.codes, column.code_count = rows, self.length
        with nogil:
            _gather_spans(column, self, index)
        return column

    cdef inline void clear(self) noexcept nogil:
        self.length, self.longest, self.whole_lines = 0, 0, False
        self.code_count = self.code_book = 0
        self.valid = NULL

    cdef int refill(self, int64_t rows) except -1 nogil:
        """Make it `rows` values of fixed width, which the caller will write."""
        self.clear()
        self.reserve(rows, 0)
        self.length = rows
        return 0

    cdef int point_into(self, Column source, int64_t rows) except -1 nogil:
        """Make it `rows` spans of the source's bytes; the caller writes starts and ends."""
        self.clear()
        self.data = source.data
        return self.make_spans(rows)

    cdef int select(self, Column source, const uint32_t* rows, int64_t count) except -1 nogil:
        """Make it these rows of `source`. For text, it must be one of `reused_spans`."""
        cdef int64_t i
        if self.width:
            self.clear()
            self.gather(source, rows, count)
        else:
            self.point_into(source, count)
            _gather_spans(self, source, rows)
            if source.valid and count:
                self.mark_missing(0)
                for i in range(count):
                    self.valid[i] = source.valid[rows[i]]
        if source.code_count and source.codes is not None:
            self.codes.clear()
            self.codes.gather(source.codes, rows, count)
            self.code_count, self.code_book = source.code_count, source.code_book
        return 0

    cdef inline bint is_missing(self, int64_t row) noexcept nogil:
        return self.valid != NULL and not self.valid[row]

    cdef inline int reserve(self, int64_t rows, int64_t size) except -1 nogil:
        """Make room for `rows` more values which, if they vary in length, take `size` bytes."""
        if unlikely(self.length + rows > self.room or (
                self.width == 0 and self.starts[self.length] + size > self.bytes_held.capacity)):
            return self._grow(rows, size)
        return 0

    cdef int _grow(self, int64_t rows, int64_t size) except -1 nogil:
        cdef int64_t old_room = self.room
        if self.width:
            self.bytes_held.reserve((self.length + rows) * self.width)
            self.room = self.bytes_held.capacity // self.width
        else:
            self.offsets_held.reserve(8 * (self.length + rows + 1))
            self.starts = <int64_t*>self.offsets_held.data
            self.ends = self.starts + 1
            self.room = self.offsets_held.capacity // 8 - 1
            self.bytes_held.reserve(self.starts[self.length] + size)
        self.data = self.bytes_held.data
        if self.valid:
            self.valid_held.reserve(self.room)
            self.valid = self.valid_held.data
            memset(self.valid + old_room, 1, self.room - old_room)
        return 0

    cdef int make_spans(self, int64_t rows) except -1 nogil:
        self.offsets_held.reserve(16 * (rows + 16))
        self.starts = <int64_t*>self.offsets_held.data
        self.ends = self.starts + (rows + 9 & ~7)  # On a cache line of its own.
        self.length = rows
        return 0

    cdef int mark_missing(self, int64_t row) except -1 nogil:
        if self.valid == NULL:
            self.valid_held.reserve(max(self.room, self.length))
            self.valid = self.valid_held.data
            memset(self.valid, 1, max(self.room, self.length))
        self.valid[row] = 0
        return 0

    cdef int push_missing(self) except -1 nogil:
        self.reserve(1, 0)
        if self.width:
            memset(self.data + self.length * self.width, 0, self.width)
        else:
            self.ends[self.length] = self.starts[self.length]
        self.length += 1
        return self.mark_missing(self.length - 1)

    cdef inline int push_bytes(self, const uint8_t* value, int64_t size) except -1 nogil:
        self.reserve(1, size)
        copy_exactly(self.data + self.starts[self.length], value, size)
        self.ends[self.length] = self.starts[self.length] + size
        self.length += 1
        return 0

    cdef inline int push_integer(self, int64_t value) except -1 nogil:
        self.reserve(1, 0)
        (<int64_t*>self.data)[self.length] = value
        self.length += 1
        return 0

    cdef inline int push_double(self, double value) except -1 nogil:
        self.reserve(1, 0)
        (<double*>self.data)[self.length] = value
        self.length += 1
        return 0

    cdef inline int push_number(self, Number value) except -1 nogil:
        self.reserve(1, 0)
        (<Number*>self.data)[self.length] = value
        self.length += 1
        return 0

    cdef int64_t value_bytes(self, int64_t start, int64_t count) noexcept nogil:
        cdef int64_t row, size = 0
        if self.width:
            return count * self.width
        if self.ends == self.starts + 1:
            return self.starts[start + count] - self.starts[start]
        for row in range(start, start + count):
            size += self.ends[row] - self.starts[row]
        return size

    cdef int extend(self, Column source, int64_t start, int64_t count) except -1 nogil:
        cdef int64_t size = source.value_bytes(start, count)
        if count == 0:
            return 0
        self.reserve(count, size)
        if self.width:
            memcpy(self.data + self.length * self.width, source.data + start * self.width, size)
        else:
            sum_sizes(source.starts + start, source.ends + start, count, self.starts + self.length)
            copy_text(self.data, self.starts + self.length, source, start, count)
        if source.valid:
            self.mark_missing(self.length)
            memcpy(self.valid + self.length, source.valid + start, count)
        self.length += count
        return 0

    cdef int gather(self, Column source, const uint32_t* rows, int64_t count) except -1 nogil:
        cdef int64_t i
        if count == 0:
            return 0
        self.reserve(count, 0)
        if self.width == 0:
            _gather_text(self, source, rows, count)
        elif self.width == 4:
            _gather_fixed(<uint32_t*>self.data + self.length, <uint32_t*>source.data, rows, count)
        elif self.width == 8:
            _gather_fixed(<uint64_t*>self.data + self.length, <uint64_t*>source.data, rows, count)
        else:
            _gather_fixed(<Number*>self.data + self.length, <Number*>source.data, rows, count)
        if source.valid:
            self.mark_missing(self.length)
            for i in range(count):
                self.valid[self.length + i] = source.valid[rows[i]]
        self.length += count
        return 0


cdef Column appended(Column target, Column source, int64_t start, int64_t count):
    """Extend `target`, which may be None, and return it or its replacement."""
    if target is None:
        target = new_column(source.kind, count)
    if target.kind != source.kind:  # One of them holds a number that is too wide for a cell.
        source, start = as_objects(source.slice(start, start + count)), 0
        target = as_objects(target)
    with nogil:
        target.extend(source, start, count)
    return target


cdef int _reserve_text(Column whole, tuple columns) except -1:
    cdef int64_t i, size = 0, count = 0 if whole.width else len(columns)
    cdef PyObject** parts = tuple_items(columns)
    with nogil:
        for i in range(count):
            size += (<Column>parts[i]).value_bytes(0, (<Column>parts[i]).length)
        whole.reserve(0, size)
    return 0


def concatenate(columns):
    cdef Column column, whole = None
    if len(columns) == 1:
        return columns[0]
    for column in columns:
        if whole is None:
            whole = new_column(column.kind, sum(map(len, columns)))
            _reserve_text(whole, tuple([<Column?>each for each in columns]))
        whole = appended(whole, column, 0, column.length)
    return whole
