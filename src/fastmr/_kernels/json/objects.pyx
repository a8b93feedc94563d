# Rows as lines of JSON.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport strchr

from fastmr._kernels.bits cimport at_least_mask, equal_mask, low_bits, lowest_bit

cdef const char* _HEX_DIGITS = b"0123456789abcdef"


cdef int _put_json_string(Buffer out, JsonPlace at, JsonPlace end) except -1 nogil:
    cdef uint64_t stops
    cdef int64_t size
    put_byte(out, c'"')
    while at < end:
        stops = (equal_mask(at, c'"', c"\\") | ~at_least_mask(at, 32)) & low_bits(end - at)
        size = lowest_bit(stops) if stops else min(64, end - at)
        put(out, at, size)
        at += size
        if not stops:
            continue
        if at[0] and strchr(_ESCAPED_BYTES, at[0]):
            put_byte(out, c"\\")
            put_byte(out, _ESCAPE_LETTERS[strchr(_ESCAPED_BYTES, at[0]) - _ESCAPED_BYTES])
        else:
            put(out, b"\\u00", 4)
            put_byte(out, _HEX_DIGITS[at[0] >> 4])
            put_byte(out, _HEX_DIGITS[at[0] & 15])
        at += 1
    return put_byte(out, c'"')


cdef int _put_json_cell(Buffer out, Column text, int64_t row, bint is_literal) except -1 nogil:
    cdef JsonPlace at = text.data + text.starts[row]
    cdef JsonPlace end = text.data + text.ends[row]
    if text.is_missing(row) or (is_literal and at == end):
        return put(out, b"null", 4)
    if is_literal and past_value(at, end, 0) == end:
        return put(out, at, end - at)
    return _put_json_string(out, at, end)


def format_json(columns, gaps, bytes are_literal not None):
    cdef tuple texts = tuple(columns)
    cdef int64_t i, row, count = len(texts), rows = common_length(texts)
    cdef Column joints = Column.of(RAW, gaps)
    cdef const uint8_t* literal = are_literal
    cdef PyObject** column = tuple_items(texts)
    cdef Buffer out = Buffer()
    if joints.length != count + 1 or len(are_literal) != count:
        raise ValueError(f"expected {count} flags, and one more gap")
    for text in texts:
        require_kind(text, TEXT, RAW)
    with nogil:
        for row in range(rows):
            for i in range(count + 1):
                put(out, joints.data + joints.starts[i], joints.ends[i] - joints.starts[i])
                if i < count:
                    _put_json_cell(out, <Column>column[i], row, literal[i])
    return out
