# Comparing a column with constants, and listing the rows that pass.
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from fastmr._core cimport Buffer, Column, Kind, compare_numbers
from fastmr._kernels.bits cimport compare_bytes, likely
from fastmr._kernels.number cimport TAG_DOUBLE, Number, tag_of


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
    for row in range(rows):
        low, high, order = 0, count, 1
        if count == 1:
            high, order = 0, _order(column, row, constants, 0, layout)
        while low < high and order:
            order = _order(column, row, constants, (low + high) >> 1, layout)
            if order < 0:
                high = (low + high) >> 1
            else:
                low = ((low + high) >> 1) + 1
        out[row] = accepted >> (<int>(order >= 0) + <int>(order > 0)) & 1


def compare(Column column not None, Column constants not None, bint below, bint equal, bint above):
    if column.kind != constants.kind or column.kind in (Kind.OBJECT, Kind.INDEX):
        raise TypeError(f"cannot compare {column!r} with {constants!r}")
    cdef Buffer passed = Buffer(column.length)
    cdef int accepted = below | equal << 1 | above << 2
    with nogil:  # A constant layout lets the compiler make a loop for it alone.
        if column.width == 0:
            _compare_rows(column, constants, accepted, Kind.TEXT, passed.data)
        elif column.kind == Kind.NUMBER:
            _compare_rows(column, constants, accepted, Kind.NUMBER, passed.data)
        elif column.kind >= Kind.FLOAT32:
            _compare_rows(column, constants, accepted, Kind.FLOAT64, passed.data)
        else:
            _compare_rows(column, constants, accepted, Kind.INT64, passed.data)
        if column.valid:
            _intersect(passed.data, column.valid, column.length)
    return passed


def is_blank(Column column not None, bint wanted, bint or_empty):
    cdef Buffer passed = Buffer(column.length)
    cdef int64_t row
    or_empty &= column.width == 0
    with nogil:
        for row in range(column.length):
            passed.data[row] = wanted == ((column.valid != NULL and not column.valid[row])
                                          or (or_empty and column.starts[row] == column.ends[row]))
    return passed


cdef inline void _intersect(uint8_t* flags, const uint8_t* others, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        flags[i] &= others[i] != 0


def passing_rows(clauses, int64_t rows):
    cdef Buffer passed = Buffer(rows), clause_passed = Buffer(rows)
    cdef uint8_t* any_clause = passed.data
    cdef uint8_t* this_clause = clause_passed.data
    cdef const uint8_t[::1] flags
    cdef Column kept = unwritten_column(Kind.INDEX, rows + 1)
    cdef uint32_t* out = <uint32_t*>kept.data
    cdef int64_t row, count = 0
    memset(any_clause, 0, rows)
    for clause in clauses:
        memset(this_clause, 1, rows)
        for flags in clause:
            expect_size(flags.shape[0], 0, rows)
            _intersect(this_clause, &flags[0], rows)
        for row in range(rows):
            any_clause[row] |= this_clause[row]
    with nogil:
        for row in range(rows):
            out[count] = row
            count += any_clause[row]
    kept.length = count
    return kept


def with_one_zero(Column reals not None):
    expect(reals, Kind.FLOAT32, Kind.FLOAT64)
    cdef Column same = unwritten_column(reals.kind, reals.length)
    cdef int64_t row
    with nogil:
        for row in range(reals.length):
            (<double*>same.data)[row] = (<double*>reals.data)[row] + 0.0
    return missing_where(same, reals)
