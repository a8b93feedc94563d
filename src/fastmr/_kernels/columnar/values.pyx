# What Arrow and Parquet have in common: numbers of several widths, and dictionaries.
cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.atomic cimport atomic
from libcpp.mutex cimport mutex

from fastmr._core cimport Buffer, Column, Kind, reused_column
from fastmr._kernels.forms cimport choose_form, in_best_form
from fastmr._kernels.number cimport Number, make_number


cpdef enum Layout:
    SIGNED
    UNSIGNED
    REAL
    BIG_ENDIAN  # signed, of any width
    OFFSETS     # text, with offsets of the given width or, in Parquet, a size before each value
    VIEWS

cdef struct Storage:  # of one value
    Layout layout
    int width
    int scale         # of a decimal

ctypedef fused Narrow:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    float

ctypedef fused Cell:
    uint32_t
    uint64_t
    Number

cdef atomic[uint64_t] _code_books
cdef uint8_t _NO_TEXT[64]


cdef Storage _storage_for(Kind kind, tuple given) except *:
    cdef Storage storage = Storage(given[0], given[1], given[2])
    widths = {SIGNED: (1, 2, 4, 8), UNSIGNED: (1, 2, 4), REAL: (4, 8), BIG_ENDIAN: range(1, 15),
              OFFSETS: (4, 8), VIEWS: (16,)}
    kinds = ((Kind.TEXT, Kind.BINARY) if storage.layout >= OFFSETS
             else (Kind.FLOAT32, Kind.FLOAT64) if storage.layout == REAL
             else (Kind.NUMBER, Kind.NUMBER) if storage.layout == BIG_ENDIAN or kind == Kind.NUMBER
             else (Kind.INT32, Kind.INSTANT_NS))
    if storage.width not in widths[storage.layout] or not kinds[0] <= kind <= kinds[1]:
        raise ValueError(f"{Kind(kind).name} cannot be read from {given}")
    return storage


cdef inline void _widen(const Narrow* values, int64_t count, uint8_t* out) noexcept nogil:
    cdef Narrow value
    cdef int64_t i
    for i in range(count):
        memcpy(&value, <const uint8_t*>values + i * sizeof(Narrow), sizeof(Narrow))  # Unaligned.
        if Narrow is float:
            (<double*>out)[i] = value
        else:
            (<int64_t*>out)[i] = value


cdef inline void widen(Storage storage, const uint8_t* values, int64_t count,
                       uint8_t* out) noexcept nogil:
    """Write stored numbers as a column holds them, in 8 bytes each."""
    in_best_form(_widen_in, storage, values, count, out)


cdef int64_t _widen_in(int form, Storage storage, const uint8_t* values, int64_t count,
                       uint8_t* out) noexcept nogil:
    cdef bint is_signed = storage.layout == SIGNED
    if storage.width == 8:
        memcpy(out, values, 8 * count)
    elif storage.layout == REAL:
        _widen(<const float*>values, count, out)
    elif storage.width == 4 and is_signed:
        _widen(<const int32_t*>values, count, out)
    elif storage.width == 4:
        _widen(<const uint32_t*>values, count, out)
    elif storage.width == 2 and is_signed:
        _widen(<const int16_t*>values, count, out)
    elif storage.width == 2:
        _widen(<const uint16_t*>values, count, out)
    elif is_signed:
        _widen(<const int8_t*>values, count, out)
    else:
        _widen(values, count, out)
    return 0


cdef void _widen_decimals(Storage storage, const uint8_t* values, int64_t count,
                          Number* out) noexcept nogil:
    cdef Number mantissa
    cdef int64_t i, at, word = 0
    if storage.layout == BIG_ENDIAN:
        for i in range(count):
            mantissa = <int8_t>values[i * storage.width]
            for at in range(i * storage.width + 1, (i + 1) * storage.width):
                mantissa = mantissa * 256 + values[at]
            out[i] = make_number(mantissa, storage.scale)
        return
    widen(storage, values, count, <uint8_t*>out)
    for i in range(count - 1, -1, -1):
        memcpy(&word, <uint8_t*>out + 8 * i, 8)
        out[i] = make_number(word, storage.scale)


cdef int _refill(Column column, int64_t rows) except -1 nogil:
    """Make it `rows` cells of its own, and one spare, even if it last pointed into an array."""
    column.refill(rows + 1)
    column.data, column.length = column.bytes_held.data, rows
    return 0


cdef void _fill_cells(Storage storage, const uint8_t* values, int64_t count,
                      Column column) noexcept nogil:
    if column.kind == Kind.NUMBER:
        _widen_decimals(storage, values, count, <Number*>column.data)
    else:
        widen(storage, values, count, column.data)


cdef int _point_at(Column text, const uint8_t* data, int64_t rows) except -1 nogil:
    text.clear()
    text.data = <uint8_t*>data
    return text.make_spans(rows)


cdef void _look_up(const Cell* entries, const uint32_t* codes, int64_t count,
                   Cell* out) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        out[i] = entries[codes[i]]


cdef Column _coded(Kind kind):
    cdef Column column = _reused(kind)
    column.codes = reused_column(Kind.INDEX)
    return column


@cython.final
cdef class Dictionary:
    """Its last code is one past its entries, and stands for a missing value."""
    cdef Column entries
    cdef uint64_t code_book  # 0 until it has entries
    cdef Buffer page         # of a Parquet file, in which its text lies
    cdef mutex filling
    cdef object __weakref__

    def __init__(self, Kind kind):
        self.entries, self.page = _reused(kind), Buffer()

    cdef int empty(self) except -1 nogil:
        if self.entries.width:
            return _refill(self.entries, 0)
        return _point_at(self.entries, _NO_TEXT, 0)

    cdef void settle(self) noexcept nogil:
        """Call once `entries` is filled."""
        cdef int64_t i, longest = 0, count = self.entries.length
        if self.entries.width:
            memset(self.entries.data + count * self.entries.width, 0, self.entries.width)
        else:
            for i in range(count):
                longest = max(longest, self.entries.ends[i] - self.entries.starts[i])
            self.entries.longest = longest
            # If the text is packed, the last entry ends at starts[count], so that must stay.
            if self.entries.ends != self.entries.starts + 1:
                self.entries.starts[count] = 0
            self.entries.ends[count] = self.entries.starts[count]
        self.code_book = _code_books.fetch_add(1) + 1

    cdef int spell_out(self, Column column) except -1 nogil:
        cdef const uint32_t* codes = <const uint32_t*>column.codes.data
        cdef int64_t rows = column.codes.length
        if column.width == 0:
            _point_at(column, self.entries.data, rows)
            _look_up(<uint64_t*>self.entries.starts, codes, rows, <uint64_t*>column.starts)
            _look_up(<uint64_t*>self.entries.ends, codes, rows, <uint64_t*>column.ends)
            column.longest = self.entries.longest
        else:
            _refill(column, rows)
            if column.width == 8:
                _look_up(<uint64_t*>self.entries.data, codes, rows, <uint64_t*>column.data)
            else:
                _look_up(<Number*>self.entries.data, codes, rows, <Number*>column.data)
        column.code_count, column.code_book = self.entries.length + 1, self.code_book
        return 0


def use_form(int form):
    return choose_form(form)
