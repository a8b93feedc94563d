# What Hadoop's types would hash to, and how many bytes they would take.
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, INT64_MAX, int8_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr._kernels.bits cimport load_word
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.number cimport double_bits
from fastmr._kernels.vint cimport prefixed


cdef inline uint32_t text_hash(const uint8_t* key, int64_t size) noexcept nogil:
    """Hadoop's Text.hashCode(), unsigned so that overflow wraps as it does in Java."""
    cdef uint32_t h = 1
    cdef int64_t i
    for i in range(size):
        h = 31 * h + <uint32_t><int8_t>key[i]  # Java bytes are signed: 0xC3 adds -61.
    return h


cdef inline uint32_t _hash_at(Column column, int64_t row) noexcept nogil:
    cdef float single
    cdef uint32_t bits = 0x7FC00000  # Java's NaN
    if column.width == 0:
        return text_hash(column.data + column.starts[row], column.ends[row] - column.starts[row])
    if column.kind == FLOAT64:
        return <uint32_t>double_bits((<double*>column.data)[row])
    if column.kind == FLOAT32:
        single = <float>(<double*>column.data)[row]
        if single == single:
            memcpy(&bits, &single, 4)
        return bits
    return <uint32_t>(<int64_t*>column.data)[row]


cdef inline bint _has_twin(Column column) noexcept:
    return column.kind in (TEXT, RAW, BINARY, INT32, INT64, NOTHING, FLOAT32, FLOAT64)


def hadoop_hashes(columns):
    cdef tuple fields = tuple(columns)
    cdef int64_t row, rows = common_length(fields)
    cdef Column column, hashes = filled_column(INDEX, rows)
    cdef uint32_t* out = <uint32_t*>hashes.data
    cdef uint32_t field_hash, start = len(fields) > 1
    for row in range(rows):
        out[row] = start
    for column in fields:
        if not _has_twin(column):
            column = as_text([column])
        with nogil:
            for row in range(rows):
                field_hash = 1 if column.is_missing(row) else _hash_at(column, row)
                out[row] = 31 * out[row] + field_hash
    return hashes


def partitions_of(Column hashes not None, int64_t num_reducers):
    require_kind(hashes, INDEX, INDEX)
    if not 1 <= num_reducers <= INT32_MAX:
        raise ValueError(f"num_reducers must be from 1 to {INT32_MAX}, got {num_reducers}")
    cdef Column partitions = filled_column(INDEX, hashes.length)
    cdef int64_t row
    with nogil:
        for row in range(hashes.length):
            (<uint32_t*>partitions.data)[row] = (
                (<uint32_t*>hashes.data)[row] & INT32_MAX) % <uint32_t>num_reducers
    return partitions


cdef inline int _fixed_size(Kind kind) noexcept nogil:
    return 0 if kind == NOTHING else 1 if kind == BOOL else 4 if kind in (INT32, FLOAT32) else 8


cdef inline int64_t _size_at(Column column, int64_t row, Buffer scratch) except -1 nogil:
    cdef const uint8_t* box
    if column.kind <= RAW:
        return prefixed(column.ends[row] - column.starts[row])
    if column.kind == BINARY:
        return 4 + column.ends[row] - column.starts[row]
    box = column.data + column.starts[row]
    if BOX_INT <= box[0] <= BOX_DECIMAL or column.valid:  # Only wide numbers have a mask.
        return 8
    if box[0] < BOX_INT:
        return box[0] != BOX_NONE
    if box[0] <= BOX_PICKLE:
        return prefixed(<uint32_t>load_word(box + 1))
    scratch.size = 0
    _put_box(scratch, box)
    return prefixed(scratch.size)


def hadoop_sizes(columns, int64_t rows, bint joined=False):
    cdef tuple given = tuple(columns)
    cdef PyObject** fields = tuple_items(given)
    cdef int64_t count = len(given)
    cdef Column sizes = filled_column(INDEX, rows)
    cdef Buffer scratch = Buffer()
    common_length((*given, sizes))
    with nogil:
        list_sizes(fields, count, joined, scratch, sizes)
    return sizes


cdef int64_t list_sizes(PyObject** columns, int64_t count, bint joined, Buffer scratch,
                        Column sizes) except -1 nogil:
    """Write what each key or value takes in Hadoop, and return the total."""
    cdef uint32_t* out = <uint32_t*>sizes.data
    cdef int64_t i, row, rows = sizes.length
    cdef uint32_t fixed = count - 1 if joined else 0
    for i in range(0 if joined else count):
        fixed += _fixed_size((<Column>columns[i]).kind) if (<Column>columns[i]).width else 0
    for row in range(rows):
        out[row] = fixed
    for i in range(count):
        _add_sizes(<Column>columns[i], joined, scratch, out)
    for row in range(rows if joined else 0):
        out[row] = prefixed(out[row])
    return sum_of_counts(sizes)


cdef int _add_sizes(Column column, bint printed, Buffer scratch, uint32_t* out) except -1 nogil:
    cdef const int64_t* starts = column.starts
    cdef const int64_t* ends = column.ends
    cdef int64_t row, rows = column.length
    if printed:
        for row in range(rows):
            out[row] += _printed_size(column, row, scratch)
    elif column.kind <= RAW:
        in_best_form(_add_text_sizes, starts, ends, rows, out)
    elif column.width == 0:
        for row in range(rows):
            out[row] += _size_at(column, row, scratch)
    return 0


cdef inline int64_t _add_text_sizes(int form, const int64_t* starts, const int64_t* ends,
                                    int64_t rows, uint32_t* out) noexcept nogil:
    cdef int64_t row, sizes = 0
    for row in range(rows):  # Most text has a count of one byte, and this loop is vectorised.
        sizes |= ends[row] - starts[row]
        out[row] += ends[row] - starts[row] + 1
    for row in range(rows if sizes >= 128 else 0):
        out[row] += prefixed(ends[row] - starts[row]) - (ends[row] - starts[row] + 1)
    return 0


def hadoop_bytes(columns):
    return _bytes_of(tuple(columns), False)


def joined_text_bytes(columns):
    return _bytes_of(tuple(columns), True)


cdef int64_t _bytes_of(tuple columns, bint joined) except -1:
    cdef PyObject** fields = tuple_items(columns)
    cdef int64_t total, count = len(columns)
    cdef Buffer scratch = Buffer()
    common_length(columns)
    with nogil:
        total = side_bytes(fields, count, joined, scratch)
    return total


cdef int64_t side_bytes(PyObject** columns, int64_t count, bint joined,
                        Buffer scratch) except -1 nogil:
    """What keys or values take in Hadoop. `joined` fields are one Text, with tabs between them."""
    cdef int64_t i, total = 0
    if joined and count:
        return _joined_bytes(columns, count, scratch)
    for i in range(count):
        total += _column_bytes(<Column>columns[i], scratch)
    return total


cdef int64_t _column_bytes(Column column, Buffer scratch) except -1 nogil:
    if column.width:
        return _fixed_size(column.kind) * column.length
    cdef int64_t row, total = 0, short = 0
    if column.kind <= RAW and _bound_sizes(column, &short) < 128:  # Each size takes one byte.
        return short + column.length
    for row in range(column.length):
        total += _size_at(column, row, scratch)
    return total


cdef inline int64_t _bound_sizes(Column column, int64_t* total) noexcept nogil:
    """Add the values' bytes to `total`, and return a size that none of them exceeds."""
    if 0 < column.longest < 128 and column.ends == column.starts + 1:
        total[0] += column.value_bytes(0, column.length)
        return column.longest
    return in_best_form(_add_up_sizes, column.starts, column.ends, column.length, total)


cdef inline int64_t _add_up_sizes(int form, const int64_t* starts, const int64_t* ends,
                                  int64_t rows, int64_t* total) noexcept nogil:
    cdef int64_t row, sizes = 0, any_size = 0
    for row in range(rows):
        sizes += ends[row] - starts[row]
        any_size |= ends[row] - starts[row]
    total[0] += sizes
    return any_size


cdef inline int64_t _printed_size(Column column, int64_t row, Buffer scratch) except -1 nogil:
    if column.is_missing(row):
        return 0
    if column.kind <= RAW:
        return column.ends[row] - column.starts[row]
    if column.kind in (INT32, INT64):
        return integer_size((<int64_t*>column.data)[row])
    if column.kind == DATE:
        return date_size((<int64_t*>column.data)[row])
    if TIMESTAMP <= column.kind <= INSTANT_NS:
        return moment_size((<int64_t*>column.data)[row], column.kind)
    scratch.size = 0
    put_value(scratch, column, row)
    return scratch.size


cdef int64_t _add_up_digits(int form, const int64_t* values, int64_t rows) noexcept nogil:
    """With their signs. A vectorised pass for each power of ten is quicker than one by values."""
    cdef uint64_t sign, longer = rows, total = rows, greatest = 9  # Of those with so many digits.
    cdef int64_t row
    for row in range(rows):
        total += <uint64_t>values[row] >> 63
    while longer and greatest < INT64_MAX:
        longer = 0
        for row in range(rows):
            sign = values[row] >> 63
            longer += (greatest - ((values[row] ^ sign) - sign)) >> 63
        total, greatest = total + longer, 10 * greatest + 9
    return total


cdef int64_t _joined_bytes(PyObject** columns, int64_t count, Buffer scratch) except -1 nogil:
    cdef int64_t i, row, size, total = 0, rows = (<Column>columns[0]).length
    cdef int64_t text_bytes = 0, longest = count - 1
    for i in range(count):  # While every row is short, text need not be measured row by row.
        if (<Column>columns[i]).kind <= RAW and (<Column>columns[i]).valid == NULL:
            longest += _bound_sizes(<Column>columns[i], &text_bytes)
        elif (<Column>columns[i]).kind in (INT32, INT64) and (<Column>columns[i]).valid == NULL:
            longest += 20
            text_bytes += in_best_form(_add_up_digits, <int64_t*>(<Column>columns[i]).data, rows)
        elif (<Column>columns[i]).kind in (INT32, INT64, DATE):
            longest += 20
            for row in range(rows):
                text_bytes += _printed_size(<Column>columns[i], row, scratch)
        else:
            longest = 128
    if longest < 128:
        return text_bytes + count * rows
    for row in range(rows):
        size = count - 1
        for i in range(count):
            size += _printed_size(<Column>columns[i], row, scratch)
        total += prefixed(size)
    return total
