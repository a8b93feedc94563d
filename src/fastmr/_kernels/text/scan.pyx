# Find the records and fields of a block of text.
#
# A row is `width` consecutive marks, and a field is what lies between two of them.
cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t

from fastmr._kernels.bits cimport likely, load_word
from fastmr._kernels.forms cimport in_best_form

cdef enum:
    BAD_QUOTE = -1  # These two stand in for the field count of a row that is set aside.
    COMMENT = -2


@cython.final
@cython.no_gc
cdef class Scan:
    cdef readonly Buffer text
    cdef Buffer marks_held, firsts_held
    cdef bytes terminator_held
    cdef Marks found
    cdef uint32_t* firsts    # each row's first mark, or NULL if row r starts at mark r * width
    cdef int64_t width
    cdef RowWatch watch
    cdef bint has_suspects, keeps_blanks
    cdef readonly int64_t rows, consumed
    cdef Column rejected     # start, end and field count of each row that is set aside
    cdef Column suspected    # the rows, still among the others, that the watch suspects

    def __init__(self, Buffer text not None, int64_t start, int64_t last_start, bint final, *,
                 int delimiter=NO_BYTE, int quote=NO_BYTE, int64_t width=1,
                 bytes terminator=None, bint in_quotes=False, bint trims=False,
                 int escape=NO_BYTE, int comment=NO_BYTE, RowWatch watch=None,
                 bint keeps_blanks=False):
        if not 0 <= start <= text.size < 1 << 31 or width < 1 or terminator == b"":
            raise ValueError("start, size, width or terminator is out of range")
        self.text, self.width, self.watch, self.terminator_held = text, width, watch, terminator
        self.keeps_blanks = keeps_blanks
        self.found.delimiter, self.found.quote, self.found.trims = delimiter, quote, trims
        self.found.escape, self.found.comment, self.found.terminator_size = escape, comment, 1
        if terminator is not None:
            self.found.terminator, self.found.terminator_size = terminator, len(terminator)
        self.marks_held, self.firsts_held = empty_buffer(), empty_buffer()
        self.rejected, self.suspected = new_column(INT64, 0), new_column(INT64, 0)
        if text.size == 0:  # Too little to give up the GIL for.
            self.run(start, last_start, final, in_quotes)
            return
        with nogil:
            self.run(start, last_start, final, in_quotes)

    cdef int run(self, int64_t start, int64_t last_start, bint final,
                 bint in_quotes) except -1 nogil:
        """Scan whatever the text holds now."""
        self.text.reserve(self.text.size + 64)
        self.marks_held.reserve(4 * (self.text.size - start + 80))
        self.found.text, self.found.size = self.text.data, self.text.size
        self.found.marks = <uint32_t*>self.marks_held.data
        self.firsts = NULL
        self.rows = self.has_suspects = self.rejected.length = self.suspected.length = 0
        find_marks(&self.found, start, in_quotes)
        self._drop_unfinished_row(final)
        if self.found.delimiter == NO_BYTE or self._is_regular():
            self._keep_regular_rows(last_start)
        else:
            self._sift_rows(last_start)
        self.consumed = min(self.consumed, self.text.size)
        if self.watch is not None and (self.has_suspects or self.firsts):
            self._list_suspects()
        return 0

    @property
    def is_ascii(self):
        return self.found.is_ascii

    @property
    def has_quotes(self):
        return self.found.has_quotes

    @property
    def ends_in_quotes(self):
        return self.found.ends_in_quotes

    cdef inline void _trim(self, int64_t* start, int64_t* end) noexcept nogil:
        while self.found.trims and start[0] < end[0] and self.text.data[start[0]] == c" ":
            start[0] += 1
        while self.found.trims and start[0] < end[0] and self.text.data[end[0] - 1] in b" \r":
            end[0] -= 1

    cdef inline int64_t _start(self, int64_t mark) noexcept nogil:
        return <uint32_t>(self.found.marks[mark] + 1)

    cdef inline bint _ends_row(self, int64_t mark) noexcept nogil:
        return self.found.delimiter == NO_BYTE or (
            self.text.data[self.found.marks[mark]] != self.found.delimiter)

    cdef void _drop_unfinished_row(self, bint final) noexcept nogil:
        cdef int64_t last = self.found.count
        if last and self.found.marks[last] >= self.text.size:  # The line end that the scan added.
            if final and self._start(last - 1) < self.text.size + (
                    last > 1 and not self._ends_row(last - 1)):
                return
            last -= 1
            self.found.line_ends -= 1
        while last and not self._ends_row(last):
            last -= 1
        self.found.count = last

    cdef bint _is_regular(self) noexcept nogil:
        """Whether every row has the right width, and none is blank or badly quoted."""
        cdef int64_t first, width = self.width
        cdef const uint32_t* end = self.found.marks + self.found.count
        cdef int delimiter = self.found.delimiter, quote = self.found.quote
        cdef const uint32_t* marks = self.found.marks
        cdef const uint8_t* data = self.text.data
        cdef const uint8_t* pairs = <uint8_t*>NULL if self.watch is None else self.watch.pairs
        cdef bint has_quotes = self.found.has_quotes
        if (self.found.has_text_after_quote or self.found.has_comments
                or self.found.count != self.found.line_ends * width):
            return False
        while True:
            if pairs and has_quotes:
                marks = _skip_plain_rows(pairs, data, marks, end, width, delimiter, quote)
            elif pairs:
                marks = _skip_plain_rows(pairs, data, marks, end, width, delimiter, NO_BYTE)
            if marks == end:
                return True
            first = marks - self.found.marks
            if data[marks[width]] == delimiter or self._is_blank(first, first + width):
                return False
            self.has_suspects |= pairs != NULL and self.watch.suspects(data, marks, width)
            marks += width

    cdef bint _is_blank(self, int64_t first, int64_t last) noexcept nogil:
        cdef int64_t mark, start, end
        cdef const uint8_t* data = self.text.data
        if self.keeps_blanks and last - first == self.width:
            return False
        for mark in range(first, last):
            start, end = self._start(mark), self.found.marks[mark + 1]
            self._trim(&start, &end)
            if end - start >= 2 and self.width > 1 and (
                    data[start] == data[start + 1] == self.found.quote):
                start += 2
            while start < end and data[start] in b" \t\r":
                start += 1
            if start < end:
                return False
        return True

    cdef bint _has_text_after_quote(self, int64_t first, int64_t last) noexcept nogil:
        cdef int64_t mark, at, end
        cdef int quote = self.found.quote
        cdef const uint8_t* data = self.text.data
        for mark in range(first, last):
            at, end = self._start(mark), self.found.marks[mark + 1]
            self._trim(&at, &end)
            if at < end and data[at] == self.found.quote:
                end -= data[end - 1] == c"\r"
                at += 1
                while at < end and (data[at] != quote or data[at + 1] == quote):
                    at += 1 + (data[at] == self.found.quote or _escapes(&self.found, data + at))
                if at != end - 1:
                    return True
        return False

    cdef void _keep_regular_rows(self, int64_t last_start) noexcept nogil:
        self.rows = self.found.count // self.width
        while self.rows and self._start((self.rows - 1) * self.width) > last_start:
            self.rows -= 1
        self.consumed = self._start(self.rows * self.width)

    cdef int _sift_rows(self, int64_t last_start) except -1 nogil:
        cdef int64_t first = 0, last, fields
        self.firsts_held.reserve(4 * self.found.line_ends)
        self.firsts = <uint32_t*>self.firsts_held.data
        while first < self.found.count and self._start(first) <= last_start:
            last = first + 1
            while not self._ends_row(last):
                last += 1
            fields = last - first
            if self.found.has_text_after_quote and self._has_text_after_quote(first, last):
                fields = BAD_QUOTE
            if self.found.has_comments and self.text.data[self._start(first)] == self.found.comment:
                fields = COMMENT
            if self._is_blank(first, last):
                pass
            elif fields == self.width:
                self.firsts[self.rows] = first
                self.rows += 1
            else:
                self.rejected.push_integer(self._start(first))
                self.rejected.push_integer(self.found.marks[last])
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
            marks = self.found.marks + self._first_mark(row)
            if (_may_be_of_note(self.watch.pairs, self.text.data, marks, self.found.quote)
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
        return self._start(first), self._start(first + self.width) - self.found.terminator_size

    def offsets(self, int64_t base):
        cdef Column offsets = new_column(INT64, 0)
        self.list_offsets(base, offsets)
        return offsets

    cdef int list_offsets(self, int64_t base, Column offsets) except -1 nogil:
        cdef int64_t row
        offsets.refill(self.rows)
        if self.firsts == NULL:
            return in_best_form(_list_starts, self.found.marks, self.width, self.rows, base,
                                <int64_t*>offsets.data)
        for row in range(self.rows):
            (<int64_t*>offsets.data)[row] = base + self._start(self.firsts[row])
        return 0

    def field(self, int64_t position, bint blank_is_missing=False):
        if not 0 <= position < self.width:
            raise IndexError(position)
        cdef Column spans = new_spans(TEXT, self.text, self.rows), column = spans
        cdef bint is_escaped
        with nogil:
            is_escaped = self.list_field(position, spans)
        if is_escaped:
            column = new_column(TEXT, self.rows)
            with nogil:
                self.unescape(spans, column)
        if blank_is_missing:
            mark_blanks_missing(column)
        return column

    cdef int list_field(self, int64_t position, Column spans) except -1 nogil:
        """Point `spans` at a field of each row, and return whether they need `unescape`."""
        cdef int64_t row, rows = self.rows
        spans.clear()
        spans.make_spans(rows)
        spans.data = self.text.data
        spans.whole_lines = self.found.delimiter == NO_BYTE and self.found.terminator == NULL
        cdef int64_t* starts = spans.starts
        cdef int64_t* ends = spans.ends
        cdef const uint32_t* marks = self.found.marks + position
        cdef const uint8_t* data = self.text.data
        cdef int quote = self.found.quote
        cdef bint quoted, doubled = False
        if self.firsts:
            for row in range(rows):
                starts[row] = <uint32_t>(marks[self.firsts[row]] + 1)
                ends[row] = marks[self.firsts[row] + 1]
        else:
            in_best_form(_list_spans, marks, self.width, rows, starts, ends)
        for row in range(rows if self.found.terminator_size > 1 else 0):
            ends[row] -= self.found.terminator_size - 1
        if self.found.has_returns and position == self.width - 1:
            for row in range(rows):
                ends[row] -= (ends[row] > starts[row]) & (data[max(ends[row], 1) - 1] == c"\r")
        for row in range(rows if self.found.trims else 0):
            self._trim(starts + row, ends + row)
        for row in range(rows if self.found.has_quotes else 0):
            quoted = (data[starts[row]] == quote) & (ends[row] - starts[row] > 1)
            starts[row] += quoted
            ends[row] -= quoted
            if quoted and self.found.has_doubled_quotes:
                doubled |= find_byte(data, starts[row], ends[row], quote) < ends[row]
        return doubled or self.found.has_escapes

    cdef int unescape(self, Column spans, Column plain) except -1 nogil:
        cdef const uint8_t* data = spans.data
        cdef int64_t row, at, out = 0
        cdef bint quoted
        plain.clear()
        plain.reserve(spans.length, spans.value_bytes(0, spans.length))
        for row in range(spans.length):
            at = spans.starts[row]
            quoted = at > 0 and data[at - 1] == self.found.quote
            while at < spans.ends[row]:
                at += at + 1 < spans.ends[row] and (
                    _escapes(&self.found, data + at) or (quoted and data[at] == self.found.quote))
                plain.data[out] = data[at]
                out += 1
                at += 1
            plain.ends[row] = out
        plain.length = spans.length
        return 0


cdef inline const uint32_t* _skip_plain_rows(const uint8_t* pairs, const uint8_t* data,
                                             const uint32_t* marks, const uint32_t* end,
                                             int64_t width, uint8_t delimiter,
                                             int quote) noexcept nogil:
    """Return the first mark of the next row that does not end in its place, or may be of note."""
    while marks != end and likely(data[marks[width]] != delimiter
                                  and not _may_be_of_note(pairs, data, marks, quote)):
        marks += width
    return marks


cdef inline int64_t _list_starts(int form, const uint32_t* marks, int64_t width, int64_t rows,
                                 int64_t base, int64_t* starts) noexcept nogil:
    cdef int64_t row
    for row in range(rows):
        starts[row] = base + <uint32_t>(marks[row * width] + 1)
    return 0


cdef inline int64_t _list_spans(int form, const uint32_t* marks, int64_t width, int64_t rows,
                                int64_t* starts, int64_t* ends) noexcept nogil:
    cdef int64_t row
    cdef uint64_t both
    if width == 1:
        for row in range(rows):
            starts[row], ends[row] = <uint32_t>(marks[row] + 1), marks[row + 1]
        return 0
    for row in range(rows):
        ends[row] = load_word(<const uint8_t*>(marks + row * width))
    for row in range(rows):
        both = ends[row]
        starts[row], ends[row] = (both + 1) & UINT32_MAX, both >> 32
    return 0


cdef inline int64_t _count_blanks(int form, const int64_t* starts, const int64_t* ends,
                                  int64_t rows) noexcept nogil:
    cdef int64_t row, blanks = 0
    for row in range(rows):
        blanks += <uint64_t>(ends[row] - starts[row] - 1) >> 63
    return blanks


cdef int mark_blanks_missing(Column text) except -1 nogil:
    cdef int64_t row
    if in_best_form(_count_blanks, text.starts, text.ends, text.length):
        text.mark_missing(0)
        for row in range(text.length):
            text.valid[row] = text.starts[row] != text.ends[row]
    return 0
