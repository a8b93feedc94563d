# Find the records and fields of a block of text, 64 bytes at a time.
#
# The scan lists the position of every separator and line end that is outside quotes. A row is
# then `width` consecutive marks, and a field is what lies between two of them.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memset

from fastmr._kernels.bits cimport (
    count_bits, equal_mask, likely, list_bits, non_ascii_mask, unlikely)

cdef extern from "<string.h>" nogil:
    void* memmem(const void* haystack, size_t size, const void* needle, size_t needle_size)

cdef enum:
    NO_BYTE = -1
    BAD_QUOTE = -1  # These two stand in for the field count of a row that is set aside.
    COMMENT = -2


cdef inline uint64_t _between_pairs(uint64_t marks) noexcept nogil:
    """Set the bits from each odd mark up to, but not including, the next one."""
    cdef int step
    for step in range(6):
        marks ^= marks << (1 << step)
    return marks


@cython.final
@cython.no_gc
cdef class Scan:
    cdef readonly Buffer text
    cdef Buffer marks_held, firsts_held
    cdef uint32_t* marks     # marks[i] + 1 starts a field; marks[0] stands just before the first
    cdef uint32_t* firsts    # each row's first mark, or NULL if row r starts at mark r * width
    cdef int64_t mark_count, line_ends, width, terminator_size
    cdef int delimiter, quote, escape, comment
    cdef RowWatch watch
    cdef bint has_escapes, has_comments, has_suspects
    cdef bint trims          # whether spaces around a field, outside any quotes, are dropped
    cdef bint has_doubled_quotes, has_text_after_quote, has_returns, has_terminator
    cdef readonly bint is_ascii, has_quotes, ends_in_quotes
    cdef readonly int64_t rows, consumed
    cdef Column rejected     # start, end and field count of each row that is set aside
    cdef Column suspected    # the rows, still among the others, that the watch suspects

    def __init__(self, Buffer text not None, int64_t start, int64_t last_start, bint final, *,
                 int delimiter=NO_BYTE, int quote=NO_BYTE, int64_t width=1,
                 bytes terminator=None, bint in_quotes=False, bint trims=False,
                 int escape=NO_BYTE, int comment=NO_BYTE, RowWatch watch=None):
        if not 0 <= start <= text.size < 1 << 31 or width < 1 or terminator == b"":
            raise ValueError("start, size, width or terminator is out of range")
        cdef const char* ending = NULL
        if terminator is not None:
            ending = terminator
            self.has_terminator = True
        self.text, self.delimiter, self.quote, self.width = text, delimiter, quote, width
        self.trims, self.escape, self.comment, self.watch = trims, escape, comment, watch
        self.suspected = new_column(INT64, 0)
        self.terminator_size = 1 if terminator is None else len(terminator)
        self.marks_held, self.firsts_held = Buffer(4 * (text.size - start + 80)), Buffer()
        self.marks, self.rejected = <uint32_t*>self.marks_held.data, new_column(INT64, 0)
        self.marks[0] = <uint32_t>(start - 1)
        text.reserve(text.size + 64)
        with nogil:
            if ending:
                self._mark_terminators(start, <const uint8_t*>ending)
            elif self._holds(escape, start) or self._holds(comment, start):
                self._mark_bytewise(start, in_quotes)
            else:
                self._mark(start, in_quotes)
            self._drop_unfinished_row(final)
            if self.delimiter == NO_BYTE or self._is_regular():
                self._keep_regular_rows(last_start)
            else:
                self._sift_rows(last_start)
            self.consumed = min(self.consumed, text.size)
            if watch is not None and (self.has_suspects or self.firsts):
                self._list_suspects()

    cdef inline bint _holds(self, int byte, int64_t start) noexcept nogil:
        return byte != NO_BYTE and memchr(self.text.data + start, byte,
                                          self.text.size - start) != NULL

    cdef inline bint _escapes(self, const uint8_t* at) noexcept nogil:
        """Before any other byte an escape is itself, as in a Windows path."""
        return at[0] == self.escape and (
            at[1] == self.quote or at[1] == self.delimiter or at[1] == at[0] or at[1] == c"\n")

    cdef void _mark_bytewise(self, int64_t at, bint inside) noexcept nogil:
        """As `_mark`, for text in which an escape or a comment may hide a quote or a separator."""
        cdef uint8_t* data = self.text.data
        cdef int64_t size = self.text.size
        cdef uint32_t* out = self.marks + 1
        cdef bint starts_row = not inside, starts_field = not inside, closed = False
        cdef bint in_comment = False, ends_line
        cdef uint8_t byte, any_high = 0
        memset(data + size, 0, 64)
        data[size] = c"\n"
        while at <= size:
            byte = data[at]
            any_high |= byte
            self.has_returns |= byte == c"\r"
            ends_line = byte == c"\n" or (byte == c"\r" and data[at + 1] != c"\n")
            if starts_row and byte == self.comment:
                in_comment = self.has_comments = True
            starts_row = False
            if in_comment and not ends_line:
                pass
            elif unlikely(at + 1 < size and self._escapes(data + at)):
                self.has_text_after_quote |= closed
                self.has_escapes, starts_field, closed = True, False, False
                at += 1
            elif inside:
                closed = byte == self.quote
                inside = not closed
            elif ends_line or byte == self.delimiter:
                out[0] = at
                out += 1
                self.line_ends += ends_line
                starts_row, starts_field, closed, in_comment = ends_line, True, False, False
            elif byte == self.quote and (starts_field or closed):
                self.has_doubled_quotes |= closed
                self.has_quotes, inside, starts_field, closed = True, True, False, False
            else:
                self.has_text_after_quote |= closed and byte != c"\r"
                starts_field, closed = starts_field and self.trims and byte == c" ", False
            at += 1
        self.mark_count, self.ends_in_quotes = out - self.marks - 1, inside
        self.is_ascii = any_high < 0x80

    cdef void _mark(self, int64_t start, bint in_quotes) noexcept nogil:
        cdef uint8_t* data = self.text.data
        cdef int64_t at, line_ends = 0, size = self.text.size
        cdef uint8_t delimiter = c"\n" if self.delimiter == NO_BYTE else self.delimiter
        cdef uint8_t quote = c"\r" if self.quote == NO_BYTE else self.quote
        cdef uint32_t* out = self.marks + 1
        cdef uint64_t ends, fields, returns, quotes, quoted, stray, closing, after_closing
        cdef uint64_t starts, spaces
        cdef uint64_t inside = -<uint64_t>in_quotes  # all ones within a quoted field
        cdef uint64_t after_mark = 1, after_quote = 0  # what the last 64 bytes ended with
        cdef uint64_t any_high = 0, any_returns = 0, any_quotes = 0, doubled = 0, trailing = 0
        memset(data + size, 0, 64)
        data[size] = c"\n"  # So that a last line needs no ending of its own.
        for at in range(start, size + 1, 64):
            ends = equal_mask(data + at, c"\n")
            fields = equal_mask(data + at, delimiter) | ends
            if non_ascii_mask(data + at, c"\r", quote) | inside | after_quote:
                any_high |= non_ascii_mask(data + at)
                returns = equal_mask(data + at, c"\r")
                any_returns |= returns
                ends |= returns & ~((ends >> 1) | (<uint64_t>(data[at + 64] == c"\n") << 63))
                fields |= ends
                quotes = 0 if self.quote == NO_BYTE else equal_mask(data + at, quote)
                starts = (fields << 1) | after_mark
                if unlikely(self.trims):  # Adding carries each start to the end of its spaces.
                    spaces = equal_mask(data + at, c" ")
                    starts |= self._follows_padding(at, (out - 1)[0])
                    starts |= (starts & spaces) + spaces
                while True:  # A quote opens only at the start of a field: elsewhere it is text.
                    quoted = _between_pairs(quotes) ^ inside
                    closing = quotes & ~quoted
                    after_closing = (closing << 1) | after_quote
                    stray = quotes & quoted & ~(starts | after_closing)
                    if likely(stray == 0):
                        break
                    quotes ^= stray & -stray
                any_quotes |= quotes
                doubled |= after_closing & quotes
                trailing |= after_closing & ~(quotes | fields | returns)
                fields &= ~quoted
                ends &= ~quoted
                inside, after_quote = <uint64_t>(<int64_t>quoted >> 63), closing >> 63
            after_mark = fields >> 63
            line_ends += count_bits(ends)
            out = list_bits(fields, at, out)
        self.mark_count, self.line_ends = out - self.marks - 1, line_ends
        self.is_ascii, self.ends_in_quotes = any_high == 0, inside != 0
        self.has_returns, self.has_quotes = any_returns != 0, any_quotes != 0
        self.has_doubled_quotes, self.has_text_after_quote = doubled != 0, trailing != 0

    cdef bint _follows_padding(self, int64_t at, uint32_t last_mark) noexcept nogil:
        """Whether only spaces lie between the last mark and `at`."""
        while at > <uint32_t>(last_mark + 1) and self.text.data[at - 1] == c" ":
            at -= 1
        return at == <uint32_t>(last_mark + 1)

    cdef inline void _trim(self, int64_t* start, int64_t* end) noexcept nogil:
        while self.trims and start[0] < end[0] and self.text.data[start[0]] == c" ":
            start[0] += 1
        while self.trims and start[0] < end[0] and self.text.data[end[0] - 1] in b" \r":
            end[0] -= 1

    cdef void _mark_terminators(self, int64_t at, const uint8_t* terminator) noexcept nogil:
        cdef const uint8_t* data = self.text.data
        cdef const uint8_t* found = data
        while found:
            found = <uint8_t*>memmem(data + at, self.text.size - at, terminator,
                                     self.terminator_size)
            at = (found - data if found else self.text.size) + self.terminator_size
            self.mark_count += 1
            self.marks[self.mark_count] = at - 1

    cdef inline int64_t _start(self, int64_t mark) noexcept nogil:
        return <uint32_t>(self.marks[mark] + 1)

    cdef inline bint _ends_row(self, int64_t mark) noexcept nogil:
        return self.delimiter == NO_BYTE or self.text.data[self.marks[mark]] != self.delimiter

    cdef void _drop_unfinished_row(self, bint final) noexcept nogil:
        cdef int64_t last = self.mark_count
        if last and self.marks[last] >= self.text.size:  # The line end that the scan added.
            if final and self._start(last - 1) < self.text.size + (
                    last > 1 and not self._ends_row(last - 1)):
                return
            last -= 1
            self.line_ends -= 1
        while last and not self._ends_row(last):
            last -= 1
        self.mark_count = last

    cdef bint _is_regular(self) noexcept nogil:
        """Whether every row has the right width, and none is blank or badly quoted."""
        cdef int64_t row, width = self.width
        cdef int delimiter = self.delimiter, quote = self.quote
        cdef const uint32_t* marks = self.marks
        cdef const uint8_t* data = self.text.data
        cdef const uint8_t* pairs = <uint8_t*>NULL if self.watch is None else self.watch.pairs
        cdef bint has_quotes = self.has_quotes
        if (self.has_text_after_quote or self.has_comments
                or self.mark_count != self.line_ends * width):
            return False
        for row in range(self.line_ends):
            if unlikely(data[marks[width]] == delimiter):
                return False
            if unlikely(pairs == NULL or (
                    _may_be_of_note(pairs, data, marks, quote) if has_quotes
                    else _may_be_of_note(pairs, data, marks, NO_BYTE))):
                if self._is_blank(row * width, (row + 1) * width):
                    return False
                self.has_suspects |= pairs != NULL and self.watch.suspects(data, marks, width)
            marks += width
        return True

    cdef bint _is_blank(self, int64_t first, int64_t last) noexcept nogil:
        cdef int64_t mark, start, end
        cdef const uint8_t* data = self.text.data
        for mark in range(first, last):
            start, end = self._start(mark), self.marks[mark + 1]
            self._trim(&start, &end)
            if end - start >= 2 and data[start] == data[start + 1] == self.quote and self.width > 1:
                start += 2
            while start < end and data[start] in b" \t\r":
                start += 1
            if start < end:
                return False
        return True

    cdef bint _has_text_after_quote(self, int64_t first, int64_t last) noexcept nogil:
        cdef int64_t mark, at, end
        cdef const uint8_t* data = self.text.data
        for mark in range(first, last):
            at, end = self._start(mark), self.marks[mark + 1]
            self._trim(&at, &end)
            if at < end and data[at] == self.quote:
                end -= data[end - 1] == c"\r"
                at += 1
                while at < end and (data[at] != self.quote or data[at + 1] == self.quote):
                    at += 1 + (data[at] == self.quote or self._escapes(data + at))
                if at != end - 1:
                    return True
        return False

    cdef void _keep_regular_rows(self, int64_t last_start) noexcept nogil:
        self.rows = self.mark_count // self.width
        while self.rows and self._start((self.rows - 1) * self.width) > last_start:
            self.rows -= 1
        self.consumed = self._start(self.rows * self.width)

    cdef int _sift_rows(self, int64_t last_start) except -1 nogil:
        cdef int64_t first = 0, last, fields
        self.firsts_held.reserve(4 * self.line_ends)
        self.firsts = <uint32_t*>self.firsts_held.data
        while first < self.mark_count and self._start(first) <= last_start:
            last = first + 1
            while not self._ends_row(last):
                last += 1
            fields = last - first
            if self.has_text_after_quote and self._has_text_after_quote(first, last):
                fields = BAD_QUOTE
            if self.has_comments and self.text.data[self._start(first)] == self.comment:
                fields = COMMENT
            if self._is_blank(first, last):
                pass
            elif fields == self.width:
                self.firsts[self.rows] = first
                self.rows += 1
            else:
                self.rejected.push_integer(self._start(first))
                self.rejected.push_integer(self.marks[last])
                self.rejected.push_integer(fields)
            first = last
        self.consumed = self._start(first)
        return 0

    cdef inline int64_t _first_mark(self, int64_t row) noexcept nogil:
        return self.firsts[row] if self.firsts else row * self.width

    cdef int _list_suspects(self) except -1 nogil:
        cdef const uint32_t* marks
        cdef int64_t row
        for row in range(self.rows):
            marks = self.marks + self._first_mark(row)
            if (_may_be_of_note(self.watch.pairs, self.text.data, marks, self.quote)
                    and self.watch.suspects(self.text.data, marks, self.width)):
                self.suspected.push_integer(row)
        return 0

    @property
    def suspects(self):
        return self.suspected.to_list()

    @property
    def bad_rows(self):
        numbers = self.rejected.to_list()
        return list(zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=True))

    def row_span(self, int64_t row):
        if not 0 <= row < self.rows:
            raise IndexError(row)
        cdef int64_t first = self._first_mark(row)
        return self._start(first), self._start(first + self.width) - self.terminator_size

    def offsets(self, int64_t base):
        cdef Column offsets = filled_column(INT64, self.rows)
        cdef int64_t row
        for row in range(self.rows):
            (<int64_t*>offsets.data)[row] = base + self._start(self._first_mark(row))
        return offsets

    def field(self, int64_t position, bint blank_is_missing=False):
        if not 0 <= position < self.width:
            raise IndexError(position)
        cdef Column column = new_spans(TEXT, self.text, self.rows)
        cdef int64_t* starts = column.starts
        cdef int64_t* ends = column.ends
        cdef const uint32_t* marks = self.marks + position
        cdef const uint8_t* data = self.text.data
        cdef int64_t row, rows = self.rows, width = self.width, trim = self.terminator_size - 1
        cdef bint quoted, doubled = False
        with nogil:
            if self.firsts:
                for row in range(rows):
                    starts[row] = <uint32_t>(marks[self.firsts[row]] + 1)
                    ends[row] = marks[self.firsts[row] + 1]
            else:
                for row in range(rows):
                    starts[row] = <uint32_t>(marks[row * width] + 1)
                    ends[row] = marks[row * width + 1] - trim
            if self.has_returns and position == width - 1:
                for row in range(rows):
                    ends[row] -= ends[row] > starts[row] and data[ends[row] - 1] == c"\r"
            for row in range(rows if self.trims else 0):
                self._trim(starts + row, ends + row)
            if self.has_quotes:
                for row in range(rows):
                    quoted = (data[starts[row]] == self.quote) & (ends[row] - starts[row] > 1)
                    starts[row] += quoted
                    ends[row] -= quoted
                    if self.has_doubled_quotes and quoted:
                        doubled |= find_byte(data, starts[row], ends[row], self.quote) < ends[row]
        column.whole_lines = self.delimiter == NO_BYTE and not self.has_terminator
        if doubled or self.has_escapes:
            column = self._undoubled(column)
        for row in range(rows if blank_is_missing else 0):
            if unlikely(column.starts[row] == column.ends[row]):
                column.mark_missing(row)
        return column

    cdef Column _undoubled(self, Column column):
        cdef Column plain = new_column(TEXT, column.length)
        cdef const uint8_t* data = column.data
        cdef int64_t row, at, out = 0
        cdef bint quoted
        with nogil:
            plain.reserve(column.length, column.value_bytes(0, column.length))
            for row in range(column.length):
                at = column.starts[row]
                quoted = at > 0 and data[at - 1] == self.quote
                while at < column.ends[row]:
                    at += at + 1 < column.ends[row] and (
                        self._escapes(data + at) or (quoted and data[at] == self.quote))
                    plain.data[out] = data[at]
                    out += 1
                    at += 1
                plain.ends[row] = out
        plain.length = column.length
        return plain
