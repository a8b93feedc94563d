# Comparing a column with constants, and passing on the rows that meet a filter.
cimport cython
from cpython.object cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, columns_of, compare_numbers, new_column,
    require_width, reused_column)
from fastmr._kernels.bits cimport compare_bytes, equal_mask, likely, list_bits, low_bits
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.number cimport TAG_DOUBLE, Number, tag_of

from itertools import accumulate

ctypedef fused Plain:
    int64_t
    double


cdef inline int _order(Column column, int64_t row, Column constants, int64_t i,
                       Kind layout) noexcept nogil:
    cdef int64_t a, b
    cdef double x, y
    cdef Number m, n
    if layout == Kind.TEXT:
        a, b = column.starts[row], constants.starts[i]
        return compare_bytes(column.data + a, column.ends[row] - a,
                             constants.data + b, constants.ends[i] - b)
    if layout == Kind.INT64:
        a, b = (<int64_t*>column.data)[row], (<int64_t*>constants.data)[i]
        return <int>(a > b) - <int>(a < b)
    if layout == Kind.FLOAT64:  # As in SQL, NaN equals itself and lies above all else.
        x, y = (<double*>column.data)[row], (<double*>constants.data)[i]
        return <int>(x > y) - <int>(x < y) + <int>(x != x) - <int>(y != y)
    m, n = (<Number*>column.data)[row], (<Number*>constants.data)[i]
    if likely(tag_of(m) == tag_of(n) != TAG_DOUBLE):
        return <int>(m > n) - <int>(m < n)
    return compare_numbers(m, n)


cdef inline void _compare_rows(Column column, Column constants, int accepted, Kind layout,
                               uint8_t* out) noexcept nogil:
    cdef int64_t row, low, high, rows = column.length, count = constants.length
    cdef int order
    for row in range(rows if count == 1 else 0):
        order = _order(column, row, constants, 0, layout)
        out[row] = accepted >> (<int>(order >= 0) + <int>(order > 0)) & 1
    for row in range(0 if count == 1 else rows):
        low, high, order = 0, count, 1
        while low < high and order:
            order = _order(column, row, constants, (low + high) >> 1, layout)
            if order < 0:
                high = (low + high) >> 1
            else:
                low = ((low + high) >> 1) + 1
        out[row] = accepted >> (<int>(order >= 0) + <int>(order > 0)) & 1


cdef inline void _compare_to_one(const Plain* values, int64_t rows, Plain constant, int accepted,
                                 uint8_t* out) noexcept nogil:
    """The constant is not NaN, so a value that is lies above it."""
    cdef uint8_t below = accepted & 1, equal = accepted >> 1 & 1, above = accepted >> 2 & 1
    cdef int64_t row
    for row in range(rows):
        out[row] = (above ^ ((above ^ below) & (values[row] < constant))
                    ^ ((above ^ equal) & (values[row] == constant)))


cdef int64_t _compare_words(int form, const uint8_t* values, int64_t rows, const uint8_t* constant,
                            bint are_real, int accepted, uint8_t* out) noexcept nogil:
    if are_real:
        _compare_to_one(<const double*>values, rows, (<double*>constant)[0], accepted, out)
    else:
        _compare_to_one(<const int64_t*>values, rows, (<int64_t*>constant)[0], accepted, out)
    return 0


cdef void _compare(Column column, Column constants, int accepted, uint8_t* out) noexcept nogil:
    cdef bint are_real = column.kind >= Kind.FLOAT32
    if column.width == 8 and constants.length == 1 and not (
            are_real and isnan((<double*>constants.data)[0])):
        in_best_form(_compare_words, column.data, column.length, constants.data, are_real, accepted,
                     out)
    elif column.width == 0:  # A constant layout lets the compiler make a loop for it alone.
        _compare_rows(column, constants, accepted, Kind.TEXT, out)
    elif column.kind == Kind.NUMBER:
        _compare_rows(column, constants, accepted, Kind.NUMBER, out)
    elif are_real:
        _compare_rows(column, constants, accepted, Kind.FLOAT64, out)
    else:
        _compare_rows(column, constants, accepted, Kind.INT64, out)
    if column.valid:
        _intersect(out, column.valid, column.length)


def compare(Column column not None, Column constants not None, bint below, bint equal, bint above):
    if column.kind != constants.kind or column.kind in (Kind.OBJECT, Kind.INDEX):
        raise TypeError(f"cannot compare {column!r} with {constants!r}")
    cdef Buffer passed = Buffer(column.length)
    with nogil:
        _compare(column, constants, below | equal << 1 | above << 2, passed.data)
    return passed


cdef inline bint _is_blank(Column column, int64_t row, bint or_empty) noexcept nogil:
    return (column.valid != NULL and not column.valid[row]) or (
        or_empty and column.width == 0 and column.starts[row] == column.ends[row])


def is_blank(Column column not None, bint wanted, bint or_empty):
    cdef Buffer passed = Buffer(column.length)
    cdef int64_t row
    with nogil:
        for row in range(column.length):
            passed.data[row] = wanted == _is_blank(column, row, or_empty)
    return passed


cdef inline void _intersect(uint8_t* flags, const uint8_t* others, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        flags[i] &= others[i] != 0


@cython.final
cdef class Comparison:
    cdef int64_t position
    cdef Column constants
    cdef int accepted
    cdef bint names_missing, or_empty
    cdef object in_python

    def __init__(self, int64_t position, Column constants, accepts, bint names_missing,
                 bint or_empty, in_python):
        if position < 0 or (constants is not None and constants.kind in (Kind.OBJECT, Kind.INDEX)):
            raise ValueError(f"cannot compare column {position} with {constants!r}")
        self.position, self.constants, self.in_python = position, constants, in_python
        self.accepted = accepts[0] | accepts[1] << 1 | accepts[2] << 2
        self.names_missing, self.or_empty = names_missing, or_empty

    cdef int flag(self, const Chunk* chunk, uint8_t* out) except -1 nogil:
        require_width(chunk, self.position + 1)
        cdef PyObject* column = chunk.columns[self.position]
        cdef bint equal = self.accepted >> 1 & 1
        cdef int64_t row
        if self.names_missing and self.constants is not None and self.constants.length == 0:
            for row in range(chunk.rows):
                out[row] = equal == _is_blank(<Column>column, row, self.or_empty)
            return 0
        if self.constants is not None and self.constants.kind == (<Column>column).kind:
            _compare(<Column>column, self.constants, self.accepted, out)
        else:
            with gil:
                flags = bytes(self.in_python(columns_of(chunk)[self.position]))
                expect_size(len(flags), 0, chunk.rows)
                memcpy(out, <const char*>flags, chunk.rows)
        for row in range(chunk.rows if self.names_missing and equal else 0):
            out[row] |= _is_blank(<Column>column, row, self.or_empty)
        return 0


@cython.final
cdef class Filter(Operator):
    cdef tuple comparisons
    cdef Column clause_ends, positions, kept
    cdef _Selection selection
    cdef Buffer flags

    def __init__(self, clauses, positions):
        self.comparisons = tuple([<Comparison?>each for clause in clauses for each in clause])
        self.clause_ends = Column.of(Kind.INDEX, accumulate(map(len, clauses)))
        self.positions, self.kept = Column.of(Kind.INDEX, positions), new_column(Kind.INDEX, 0)
        self.flags, self.selection = Buffer(), _Selection()

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef const uint32_t* positions = <const uint32_t*>self.positions.data
        cdef int64_t i, width = self.positions.length
        cdef PyObject** columns = self.selection.resized(width)
        cdef int64_t rows = self._list_passing(chunk) if self.clause_ends.length else chunk.rows
        for i in range(width):
            require_width(chunk, positions[i] + 1)
            columns[i] = chunk.columns[positions[i]]
        if rows == chunk.rows:
            return self.pass_on(chunk, columns, width, rows, NULL)
        self.selection.keep(width, <const uint32_t*>self.kept.data, rows)
        return self.pass_on(chunk, columns, width, rows, <const uint32_t*>self.kept.data)

    cdef int64_t _list_passing(self, const Chunk* chunk) except -1 nogil:
        cdef int64_t clause, row, i = 0, rows = chunk.rows
        self.flags.reserve(3 * rows)
        self.kept.refill(rows + 64)
        cdef uint8_t* any_clause = self.flags.data
        cdef uint8_t* this_clause = any_clause + rows
        cdef uint8_t* this_test = this_clause + rows
        cdef uint32_t* out = <uint32_t*>self.kept.data
        memset(any_clause, 0, rows)
        for clause in range(self.clause_ends.length):
            memset(this_clause, 1, rows)
            while i < (<uint32_t*>self.clause_ends.data)[clause]:
                (<Comparison>items_of(self.comparisons)[i]).flag(chunk, this_test)
                _intersect(this_clause, this_test, rows)
                i += 1
            for row in range(rows):
                any_clause[row] |= this_clause[row]
        for row in range(0, rows, 64):
            out = list_bits(equal_mask(any_clause + row, 1) & low_bits(rows - row), row, out)
        return out - <uint32_t*>self.kept.data


def with_one_zero(Column reals not None):
    expect(reals, Kind.FLOAT32, Kind.FLOAT64)
    cdef Column same = unwritten_column(reals.kind, reals.length)
    cdef int64_t row
    with nogil:
        for row in range(reals.length):
            (<double*>same.data)[row] = (<double*>reals.data)[row] + 0.0
        copy_validity(same, reals)
    return same


@cython.final
cdef class NoKey(Operator):
    cdef Column nothing
    cdef _Selection selection

    def __init__(self):
        self.nothing, self.selection = reused_column(Kind.NOTHING), _Selection()

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        cdef PyObject** columns = self.selection.resized(chunk.width + 1)
        self.nothing.refill(chunk.rows)
        memset(self.nothing.data, 0, 8 * chunk.rows)
        columns[0] = <PyObject*>self.nothing
        memcpy(columns + 1, chunk.columns, sizeof(PyObject*) * chunk.width)
        return self.pass_on(chunk, columns, chunk.width + 1, chunk.rows, NULL)
