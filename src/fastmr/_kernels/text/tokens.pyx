# Cutting lines into words, or into keys and values; and checking that text is UTF-8.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastmr._kernels.bits cimport equal_mask, low_bits, lowest_bit
from fastmr._kernels.forms cimport equal_mask_in, in_best_form, list_bits_in
from fastmr._kernels.utf8 cimport all_ascii, valid_utf8


cdef inline int64_t find_byte(const uint8_t* data, int64_t at, int64_t end,
                              uint8_t byte) noexcept nogil:
    """The first position of `byte`, or `end`."""
    cdef uint64_t found
    while at < end:
        found = equal_mask(data + at, byte)
        if found:
            return min(at + lowest_bit(found), end)
        at += 64
    return end


def cut_at(Column lines not None, bytes separator not None, int64_t occurrence=1):
    require_kind(lines, TEXT, RAW)
    if not separator or occurrence < 1:
        raise ValueError("expected a separator, and an occurrence of at least 1")
    cdef Column before = spans_within(lines, lines.kind, 0)
    cdef Column after = spans_within(lines, lines.kind, 0)
    cdef const uint8_t* wanted = separator
    cdef int64_t size = len(separator)
    with nogil:
        cut_lines(lines, wanted, size, occurrence, before, after)
    return before, after


cdef inline int64_t _cut_at_byte(int form, const uint8_t* data, const int64_t* starts,
                                 const int64_t* ends, int64_t rows, uint8_t byte,
                                 int64_t* before_ends, int64_t* after_starts) noexcept nogil:
    cdef int64_t row, at
    cdef uint64_t found
    for row in range(rows):
        found = equal_mask_in(form, data + starts[row], byte)
        at = (min(starts[row] + lowest_bit(found), ends[row]) if found
              else find_byte(data, starts[row] + 64, ends[row], byte))
        before_ends[row], after_starts[row] = at, min(at + 1, ends[row])
    return 0


cdef int cut_lines(Column lines, const uint8_t* separator, int64_t size, int64_t occurrence,
                   Column before, Column after) except -1 nogil:
    cdef int64_t row, at, end, left
    before.point_into(lines, lines.length)
    after.point_into(lines, lines.length)
    memcpy(before.starts, lines.starts, 8 * lines.length)
    memcpy(after.ends, lines.ends, 8 * lines.length)
    if size == occurrence == 1:
        return in_best_form(_cut_at_byte, lines.data, lines.starts, lines.ends, lines.length,
                            separator[0], before.ends, after.starts)
    for row in range(lines.length):
        at, end, left = lines.starts[row], lines.ends[row], occurrence
        while True:
            at = find_byte(lines.data, at, end, separator[0])
            if at + size > end:
                at = end
                break
            if size > 1 and memcmp(lines.data + at, separator, size):
                at += 1
                continue
            left -= 1
            if left == 0:
                break
            at += size
        before.ends[row], after.starts[row] = at, min(at + size, end)
    return 0


@cython.final
cdef class LineCutter(Operator):
    cdef bytes separator_held
    cdef const uint8_t* separator
    cdef int64_t size
    cdef Column before, after
    cdef Buffer held  # the columns that it passes on

    def __init__(self, bytes separator not None, halves, Kind kind):
        if not separator or kind >= OBJECT:
            raise ValueError("expected a separator, and a kind of text")
        self.separator_held, self.separator, self.size = separator, separator, len(separator)
        self.before, self.after = reused_spans(kind), reused_spans(kind)
        self.held = Buffer(sizeof(PyObject*) * len(halves))
        for i, half in enumerate(halves):
            (<PyObject**>self.held.data)[i] = (<PyObject*>self.after if half
                                               else <PyObject*>self.before)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        require_width(chunk, 1)
        if (<Column>chunk.columns[0]).width:
            return Operator.push(self, chunk)
        cut_lines(<Column>chunk.columns[0], self.separator, self.size, 1, self.before, self.after)
        return self.pass_on(chunk, <PyObject**>self.held.data, self.held.size // sizeof(PyObject*),
                            chunk.rows, NULL)


cdef inline int64_t _word_edges(int form, const uint8_t* data, int64_t start, int64_t end,
                                uint32_t* edges) noexcept nogil:
    """List where the words start and end, by turns, and return how many edges there are."""
    cdef uint32_t* out = edges
    cdef uint64_t letters, carried = 0
    cdef int64_t at
    for at in range(start, end + 1, 64):
        letters = ~equal_mask_in(form, data + at, c" ", c"\t", c"\n", c"\r", c"\f")
        letters &= low_bits(end - at)
        out = list_bits_in(form, letters ^ ((letters << 1) | carried), at, out)
        carried = letters >> 63
    return out - edges


cdef inline bint _is_word_byte(uint8_t byte) noexcept nogil:
    return (<uint8_t>((byte | 32) - c"a") < 26) | (<uint8_t>(byte - c"0") < 10) | (byte == c"_")


cdef uint32_t* _split_edges(const uint8_t* data, int64_t start, int64_t end,
                            uint32_t* out) noexcept nogil:
    """The same for Java's split on \\W+, which keeps an empty first piece but no empty last one."""
    cdef bint inside = True, letter
    cdef uint32_t* first = out
    cdef int64_t at
    out[0] = start
    out += 1
    for at in range(start, end):
        letter = _is_word_byte(data[at])
        out[0] = at
        out += letter != inside
        inside = letter
    out[0] = end
    out += inside
    return first if end > start and out == first + 2 and first[0] == first[1] else out


def split_words(Column lines not None, bint on_non_word=False):
    require_kind(lines, TEXT, RAW)
    cdef Column words = spans_within(lines, lines.kind, 0)
    cdef Buffer edges = Buffer()
    with nogil:
        _split_words(lines, on_non_word, edges, words)
    return words


cdef int _split_words(Column lines, bint on_non_word, Buffer scratch,
                      Column words) except -1 nogil:
    cdef int64_t row, rows = lines.length
    cdef bint at_once = lines.whole_lines and rows > 0 and not on_non_word
    cdef int64_t size = lines.ends[rows - 1] - lines.starts[0] if at_once else (
        lines.value_bytes(0, rows))
    scratch.reserve(4 * (size + 3 * rows + 80))
    cdef uint32_t* edges = <uint32_t*>scratch.data
    cdef uint32_t* out = edges
    if at_once:
        out += in_best_form(_word_edges, lines.data, lines.starts[0], lines.ends[rows - 1], out)
    for row in range(0 if at_once else rows):
        if lines.is_missing(row):
            continue
        if on_non_word:
            out = _split_edges(lines.data, lines.starts[row], lines.ends[row], out)
        else:
            out += in_best_form(_word_edges, lines.data, lines.starts[row], lines.ends[row], out)
    words.point_into(lines, (out - edges) // 2)
    in_best_form(_pair_up, edges, words.length, words.starts, words.ends)
    return 0


cdef class WordCutter(Operator):
    cdef bint on_non_word
    cdef Buffer edges
    cdef Column words, one, ones
    cdef int64_t ones_written

    def __init__(self, bint on_non_word, Kind count_kind):
        self.on_non_word, self.edges, self.words = on_non_word, Buffer(), reused_spans(TEXT)
        self.one, self.ones = cast(Column.counting(1, 1), count_kind), reused_column(count_kind)

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        require_width(chunk, 1)
        cdef PyObject* lines = chunk.columns[0]
        if (<Column>lines).width or not (self.on_non_word or _holds_utf8(<Column>lines)):
            return Operator.push(self, chunk)
        _split_words(<Column>lines, self.on_non_word, self.edges, self.words)
        self.ones.length = self.ones_written
        while self.ones.length < self.words.length:
            self.ones.extend(self.one, 0, 1)
        self.ones_written, self.ones.length = self.ones.length, self.words.length
        cdef PyObject* columns[2]
        columns[0], columns[1] = <PyObject*>self.words, <PyObject*>self.ones
        return self.pass_on(chunk, columns, 2, self.words.length, UNKNOWN_ORIGINS)


cdef inline int64_t _pair_up(int form, const uint32_t* edges, int64_t count, int64_t* starts,
                             int64_t* ends) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        starts[i], ends[i] = edges[2 * i], edges[2 * i + 1]
    return 0


def is_utf8(Buffer text not None, int64_t start, int64_t end):
    if not 0 <= start <= end <= text.size:
        raise IndexError(f"bytes {start} to {end} lie outside the buffer")
    cdef bint valid
    with nogil:
        valid = valid_utf8(text.data, start, end)
    return valid


def holds_utf8(Column column not None):
    require_kind(column, TEXT, BINARY)
    cdef bint valid
    with nogil:
        valid = _holds_utf8(column)
    return valid


cdef bint _holds_utf8(Column column) noexcept nogil:
    cdef int64_t row, rows = column.length
    if column.whole_lines and rows:
        return valid_utf8(column.data, column.starts[0], column.ends[rows - 1])
    if column.ends == column.starts + 1 and all_ascii(column.data, column.starts[0],
                                                      column.starts[rows]):
        return True
    for row in range(rows):
        if not valid_utf8(column.data, column.starts[row], column.ends[row]):
            return False
    return True
