# Rows as CSV that a spreadsheet can open without running any of it.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from fastmr._core cimport Buffer, Column, Kind, new_column
from fastmr._kernels.bits cimport equal_mask, low_bits
from fastmr._kernels.cursor cimport Cursor, digits, skip, skip_digits

cdef extern from "Python.h" nogil:
    PyObject** tuple_items "PySequence_Fast_ITEMS"(object)

cdef enum:
    MOST_ZEROS = 20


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


def format_csv(columns, bint guard=True):
    cdef tuple cells = tuple(columns)
    cdef int64_t row, i, guarded = 0, count = len(cells), rows = min(map(len, cells))
    cdef PyObject** column = tuple_items(cells)
    cdef Buffer out = Buffer()
    for text in cells:
        expect(<Column?>text, Kind.TEXT, Kind.RAW)
    with nogil:
        for row in range(rows):
            for i in range(count):
                guarded += _put_cell(out, <Column>column[i], row, count == 1, guard)
            out.data[out.size - 1] = c"\n"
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
