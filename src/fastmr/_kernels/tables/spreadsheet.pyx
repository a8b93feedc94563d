# Rows as CSV that a spreadsheet can open without running any of it.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from fastmr._core cimport Buffer, Column, Kind, new_column
from fastmr._kernels.bits cimport copy_bytes, count_bits, equal_mask, low_bits
from fastmr._kernels.cursor cimport Cursor, digits, skip, skip_digits

cdef extern from "Python.h" nogil:
    PyObject** tuple_items "PySequence_Fast_ITEMS"(object)

cdef enum:
    MOST_ZEROS = 20
    CSV_STRIP = 32  # Rows that are copied as they are, and then checked together.

cdef struct CsvCells:
    const uint8_t* data
    const int64_t* starts
    const int64_t* ends
    const uint8_t* valid

cdef uint8_t _may_run[256]  # By a cell's first byte.
for _byte in bytearray(b"=+-@ \xef"):
    _may_run[_byte] = True


cdef bint _is_signed_number(const uint8_t* text, const uint8_t* end) noexcept nogil:
    """Whether this is like -12.5 or -1.0E-7, which a spreadsheet reads as that number."""
    cdef Cursor cursor = Cursor(text, end, False)
    if not skip(&cursor, c"-"):
        return False
    skip_digits(&cursor, 1)
    if skip(&cursor, c"."):
        skip_digits(&cursor, 1)
    if skip(&cursor, c"E") or skip(&cursor, c"e"):
        skip(&cursor, c"-")
        skip_digits(&cursor, 1)
    return cursor.at == end and not cursor.failed


cdef inline bint _would_run(const uint8_t* text, const uint8_t* end) noexcept nogil:
    while text < end and text[0] == c" ":
        text += 1
    if text == end:
        return False
    if text[0] == 0xEF:  # Some spreadsheets take the full-width forms of = + - @ too.
        return end - text >= 3 and text[1] == 0xBC and text[2] in (0x9D, 0x8B, 0x8D, 0xA0)
    return text[0] in b"=+-@\t\r\n" and not _is_signed_number(text, end)


cdef inline bint _needs_quotes(const uint8_t* text, int64_t size) noexcept nogil:
    # A spreadsheet may be set to cut at semicolons or tabs, and would find a new cell there.
    while size > 0:
        if equal_mask(text, c",", c'"', c"\n", c"\r", c";", c"\t") & low_bits(size):
            return True
        text, size = text + 64, size - 64
    return False


cdef int _put_cell(Buffer out, Column column, int64_t row, bint alone,
                   bint guard) except -1 nogil:
    """Return whether it had to be guarded."""
    cdef const uint8_t* text = column.data + column.starts[row]
    cdef int64_t i, size = column.ends[row] - column.starts[row]
    if column.valid and not column.valid[row]:
        size = 0
    cdef bint guarded = guard and _would_run(text, text + size)
    # Readers drop a blank line.
    cdef bint quoted = guarded or _needs_quotes(text, size) or (alone and size == 0)
    out.reserve(out.size + 2 * size + 4)
    cdef uint8_t* at = out.data + out.size
    if quoted:
        at[0], at[1] = c'"', c"'"
        at += 1 + guarded
        for i in range(size):
            at[0] = at[1] = text[i]
            at += 1 + (text[i] == c'"')
        at[0] = c'"'
        at += 1
    else:
        memcpy(at, text, size)
        at += size
    at[0] = c","
    out.size = at + 1 - out.data
    return guarded


cdef bint _put_as_they_are(Buffer out, const CsvCells* columns, int64_t count, int64_t start,
                           int64_t stop, bint guard) noexcept nogil:
    """Add these rows unless a cell needs quotes or a guard, which few do. There must be room."""
    cdef uint8_t* first = out.data + out.size
    cdef uint8_t* at = first
    cdef const CsvCells* cells
    cdef const uint8_t* text
    cdef int64_t row, i, size, marks = 0
    for row in range(start, stop):
        for i in range(count):
            cells = columns + i
            text, size = cells.data + cells.starts[row], cells.ends[row] - cells.starts[row]
            if cells.valid and not cells.valid[row]:
                size = 0
            if size and _may_run[text[0]] and guard and _would_run(text, text + size):
                return False
            copy_bytes(at, text, size)
            at[size] = c","
            at += size + 1
        if count == 1 and size == 0:
            return False
        (at - 1)[0] = c"\n"
    for i in range(0, at - first, 64):
        marks += count_bits(equal_mask(first + i, c",", c'"', c"\n", c"\r", c";", c"\t")
                            & low_bits(at - first - i))
    if marks > count * (stop - start):
        return False
    out.size += at - first
    return True


cdef inline int64_t _describe_cells(Column column, int64_t rows, CsvCells* cells) noexcept nogil:
    cells[0] = CsvCells(column.data, column.starts, column.ends, column.valid)
    return column.value_bytes(0, rows) + rows


def format_csv(columns, bint guard=True):
    cdef tuple cells = tuple(columns)
    cdef int64_t row, i, stop, start = 0, plain_size = 0, guarded = 0
    cdef int64_t count = len(cells), rows = min(map(len, cells))
    cdef PyObject** column = tuple_items(cells)
    cdef Buffer out = Buffer(), held = Buffer(sizeof(CsvCells) * count)
    cdef int64_t added = 0  # At least as many as the bytes that quotes and guards have added.
    for text in cells:
        expect(<Column?>text, Kind.TEXT, Kind.RAW)
    with nogil:
        for i in range(count):
            plain_size += _describe_cells(<Column>column[i], rows, <CsvCells*>held.data + i)
        while start < rows:
            stop = min(start + CSV_STRIP, rows)
            out.reserve(plain_size + added)
            if not _put_as_they_are(out, <CsvCells*>held.data, count, start, stop, guard):
                added -= out.size
                for row in range(start, stop):
                    for i in range(count):
                        guarded += _put_cell(out, <Column>column[i], row, count == 1, guard)
                    out.data[out.size - 1] = c"\n"
                added += out.size
            start = stop
    return out, guarded


cdef int _put_plain(Column out, const uint8_t* text, int64_t size) except -1 nogil:
    """Turn Java's -1.25E7 into -12500000.0, unless that would take very many zeros."""
    cdef uint8_t[64] plain
    cdef int64_t i, mark = size - 1, point = 1 + (size > 0 and text[0] == c"-")
    while mark > point and text[mark] != c"E":
        mark -= 1
    cdef Cursor rest = Cursor(text + mark + 1, text + size, False)
    if mark <= point or mark > 20 or text[point] != c".":
        return out.push_bytes(text, size)
    cdef int exponent = -digits(&rest, 1, 3) if skip(&rest, c"-") else digits(&rest, 1, 3)
    if rest.failed or not -MOST_ZEROS <= exponent <= MOST_ZEROS:
        return out.push_bytes(text, size)
    cdef int at = point - 1, count = mark - point - (text[mark - 1] == c"0")
    plain[0] = c"-"
    for i in range(min(exponent, 0), max(count, exponent + 2)):
        if i == exponent + 1:
            plain[at], at = c".", at + 1
        plain[at], at = text[point + i - (i == 0)] if 0 <= i < count else c"0", at + 1
    return out.push_bytes(plain, at)


def plain_digits(Column numbers not None):
    expect(numbers, Kind.TEXT, Kind.RAW)
    cdef Column plain = new_column(Kind.TEXT, numbers.length)
    cdef int64_t row
    with nogil:
        for row in range(numbers.length):
            _put_plain(plain, numbers.data + numbers.starts[row],
                       numbers.ends[row] - numbers.starts[row])
        copy_validity(plain, numbers)
    return plain
