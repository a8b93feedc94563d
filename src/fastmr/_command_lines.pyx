"""The lines that a command reads and writes. _command_lines.pyi has the contracts."""
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastmr._core cimport INT64, RAW, TEXT, Buffer, Column, new_spans
from fastmr._kernels.bits cimport copy_bytes, count_bits, equal_mask, low_bits, lowest_bit, unlikely
from fastmr._kernels.spans cimport Span, find, separator_span


cdef inline uint64_t _line_ends(Span text, int64_t at) noexcept nogil:
    return equal_mask(text.data + at, c"\n", c"\r") & low_bits(text.size - at)


cdef int64_t _end_of_key(Span line, int64_t start, Span separator, int64_t fields) noexcept nogil:
    cdef int64_t cut = start - separator.size if fields else line.size
    while fields and cut < line.size:
        cut = find(line, cut + separator.size, separator)
        fields -= 1
    return cut


def cut_lines(block, bytes separator not None, int64_t key_fields):
    cdef Buffer padded = block if isinstance(block, Buffer) else Buffer.copy_of(block)
    cdef Span between = separator_span(separator), text = Span(padded.data, padded.size)
    cdef int64_t at, most_lines = 1
    with nogil:
        for at in range(0, text.size, 64):
            most_lines += count_bits(_line_ends(text, at))
    cdef Column keys = new_spans(TEXT, padded, most_lines)
    cdef Column values = new_spans(TEXT, padded, most_lines)
    with nogil:
        keys.length = values.length = _cut(text, between, key_fields, keys.starts, keys.ends,
                                           values.starts, values.ends)
    return keys, values


cdef int64_t _cut(Span text, Span separator, int64_t key_fields, int64_t* key_starts,
                  int64_t* key_ends, int64_t* value_starts, int64_t* value_ends) noexcept nogil:
    cdef bint is_usual = separator.size == 1 and key_fields == 1
    cdef int64_t at, end, cut, start = 0, row = 0
    cdef uint64_t ends, cuts
    for at in range(0, text.size + 1, 64):
        ends = _line_ends(text, at)
        if text.size - at < 64:
            ends |= <uint64_t>1 << (text.size - at)  # The last line may have no end.
        while ends:
            end, ends = at + lowest_bit(ends), ends & (ends - 1)
            if unlikely(end < start or start >= text.size):  # The LF of a CRLF, or no line.
                continue
            cuts = equal_mask(text.data + start, separator.data[0])
            if is_usual and cuts:
                cut = min(start + lowest_bit(cuts), end)
            else:
                cut = _end_of_key(Span(text.data, end), start, separator, key_fields)
            key_starts[row], key_ends[row] = start, cut
            value_starts[row], value_ends[row] = min(cut + separator.size, end), end
            row += 1
            start = end + 1
            if unlikely(text.data[end] == c"\r") and text.data[start] == c"\n":
                start += 1
    return row


cdef inline bint _is_plain(Column column) noexcept:
    return column.kind <= RAW and column.valid == NULL


def lines_as_read(Column lines not None):
    cdef int64_t row, last = lines.length - 1
    cdef bint differs = False
    if last < 0 or not _is_plain(lines):
        return None
    cdef const uint8_t* data = lines.data
    cdef const int64_t* starts = lines.starts
    cdef const int64_t* ends = lines.ends
    with nogil:
        for row in range(last):
            differs |= (starts[row + 1] != ends[row] + 1) | (data[ends[row]] != c"\n")
    if differs:
        return None
    cdef Buffer block = Buffer(ends[last] - starts[0] + 1)
    with nogil:
        memcpy(block.data, data + starts[0], block.size - 1)
        block.data[block.size - 1] = c"\n"
    return block


def grouped_lines(Column keys not None, Column bounds not None, Column values not None,
                  bytes separator not None):
    if not (_is_plain(keys) and _is_plain(values) and len(separator) == 1):
        return None
    cdef const int64_t* firsts = <const int64_t*>bounds.data
    cdef int64_t key, key_size, row, size = 0
    if (bounds.kind != INT64 or bounds.length != keys.length + 1 or firsts[0] != 0
            or firsts[keys.length] != values.length):
        raise ValueError("expected a bound before each key, and one after the last value")
    with nogil:
        for key in range(keys.length):
            size += (keys.ends[key] - keys.starts[key] + 2) * (firsts[key + 1] - firsts[key])
        size += values.value_bytes(0, values.length)
    cdef Buffer block = Buffer(size)
    cdef uint8_t between = separator[0]
    cdef uint8_t* out = block.data
    cdef const uint8_t* name
    cdef const uint8_t* data = values.data
    cdef const int64_t* starts = values.starts
    cdef const int64_t* ends = values.ends
    with nogil:
        for key in range(keys.length):
            name, key_size = keys.data + keys.starts[key], keys.ends[key] - keys.starts[key]
            for row in range(firsts[key], firsts[key + 1]):
                size = ends[row] - starts[row]
                copy_bytes(out, name, key_size)
                copy_bytes(out + key_size + 1, data + starts[row], size)
                out[key_size], out[key_size + 1 + size] = between, c"\n"
                out += key_size + size + 2
    return block
