# Spot the CSV rows that may not be data: a header that comes again, or a row of totals.
#
# Every row is asked, so the first test is two look-ups in a table: of the first two bytes of its
# first cell, and of the last two. Only the few rows that pass it are looked at closely.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

cdef enum:
    MAY_START = 1
    MAY_END = 2
    NAMES_WATCHED = 64  # A header in another order is missed if it starts with a later name.

cdef struct CellText:
    const uint8_t* text
    int64_t size


cdef inline uint16_t _load_pair(const uint8_t* data) noexcept nogil:
    cdef uint16_t pair
    memcpy(&pair, data, 2)
    return pair


cdef inline bint _is_letter(uint8_t byte) noexcept nogil:
    return <uint8_t>((byte | 0x20) - c"a") < 26


cdef inline bint _same_but_for_case(const uint8_t* text, CellText lower) noexcept nogil:
    cdef int64_t at
    for at in range(lower.size):
        if text[at] | (0x20 if _is_letter(text[at]) else 0) != lower.text[at]:
            return False
    return True


cdef inline CellText _cell_at(Column words, int64_t row) noexcept nogil:
    return CellText(words.data + words.starts[row], words.ends[row] - words.starts[row])


cdef bint _is_among(CellText cell, Column lower_words) noexcept nogil:
    cdef int64_t row
    for row in range(lower_words.length):
        if (lower_words.ends[row] - lower_words.starts[row] == cell.size
                and _same_but_for_case(cell.text, _cell_at(lower_words, row))):
            return True
    return False


cdef inline bint _may_be_of_note(const uint8_t* pairs, const uint8_t* data, const uint32_t* marks,
                                 int quote) noexcept nogil:
    """The quick test of the row that follows marks[0]. A blank row always passes it."""
    cdef int64_t start = <uint32_t>(marks[0] + 1), end = marks[1]
    if unlikely(end < 3):  # The bytes before it would lie outside the text.
        return True
    if quote >= 0:
        start += data[start] == quote
        end -= data[end - 1] == quote
    return ((pairs[_load_pair(data + start)] & MAY_START)
            | (pairs[_load_pair(data + end - 2)] & MAY_END))


@cython.final
@cython.no_gc
cdef class RowWatch:
    cdef Buffer pairs_held
    cdef uint8_t* pairs  # For each two bytes, whether a cell of note may start or end with them.
    cdef Column names, labels
    cdef int delimiter, quote

    def __init__(self, names, labels, uint8_t delimiter, int quote):
        names, labels = [name.lower() for name in names if name], [text.lower() for text in labels]
        self.names, self.labels = Column.of(RAW, names), Column.of(RAW, labels)
        self.delimiter, self.quote = delimiter, quote
        self.pairs_held = Buffer(1 << 16)
        self.pairs = self.pairs_held.data
        memset(self.pairs, 0, 1 << 16)
        for byte in (*range(c" " + 1), delimiter, max(quote, 0)):  # The first cell may be blank.
            self._note(byte, -1, MAY_START)
        for byte in (c" ", c"\r", c":"):
            self._note(-1, byte, MAY_END)
        for word in (*names[:NAMES_WATCHED], *labels):
            self._note(word[len(word) - 2] if len(word) > 1 else -1, word[len(word) - 1], MAY_END)
        for word in labels:
            self._note(word[0], word[1] if len(word) > 1 else -1, MAY_START)

    cdef void _note(self, int first, int second, uint8_t flag) noexcept:
        """Flag these two bytes, in either case. -1 stands for any byte."""
        cdef uint8_t pair[2]
        cdef int i
        for i in range(256):
            pair[0] = i if first < 0 else first ^ (0x20 * (i & 1) * _is_letter(first))
            pair[1] = i if second < 0 else second ^ (0x10 * (i & 2) * _is_letter(second))
            self.pairs[_load_pair(pair)] |= flag
            if min(first, second) < 0:  # The bits of `i` also chose the other byte.
                pair[first < 0] ^= 0x20 * _is_letter(pair[first < 0])
                self.pairs[_load_pair(pair)] |= flag

    cdef CellText _bare(self, const uint8_t* data, const uint32_t* marks) noexcept nogil:
        """The cell after this mark, less any byte-order mark, quotes and spaces."""
        cdef int64_t start = <uint32_t>(marks[0] + 1), end = marks[1]
        if end - start >= 3 and memcmp(data + start, b"\xef\xbb\xbf", 3) == 0:
            start += 3
        while start < end and (data[start] <= c" " or data[start] == self.quote):
            start += 1
        while start < end and (data[end - 1] <= c" " or data[end - 1] == self.quote):
            end -= 1
        return CellText(data + start, end - start)

    cdef bint suspects(self, const uint8_t* data, const uint32_t* marks,
                       int64_t width) noexcept nogil:
        """Whether the row that follows marks[0] may be a header or a row of totals."""
        cdef int64_t i, at, first = 0
        cdef CellText other, cell = self._bare(data, marks)
        while cell.size == 0 and first + 1 < width:
            first += 1
            cell = self._bare(data, marks + first)
        if first < 2 and _is_among(cell, self.names):
            other = self._bare(data, marks + min(first + 1, width - 1))
            if other.size == 0 or _is_among(other, self.names):
                return True
        cell.size -= cell.size > 0 and cell.text[cell.size - 1] == c":"
        if not self._holds_label(cell):
            return False
        cdef bint has_blank = first > 0
        for i in range(first + 1, width):
            other = self._bare(data, marks + i)
            has_blank |= other.size == 0
            for at in range(other.size - 3):  # A unit or NA is shorter than four letters.
                if _is_letter(other.text[at]) and _is_letter(other.text[at + 3]):
                    return False
        return has_blank or _is_among(cell, self.labels)

    cdef bint _holds_label(self, CellText cell) noexcept nogil:
        """Whether a label is the cell's first or last word."""
        cdef int64_t row, rest
        cdef CellText label
        for row in range(self.labels.length):
            label = _cell_at(self.labels, row)
            rest = cell.size - label.size
            if rest < 0:
                continue
            if (rest == 0 or cell.text[label.size] == c" ") and _same_but_for_case(
                    cell.text, label):
                return True
            if rest and cell.text[rest - 1] == c" " and _same_but_for_case(cell.text + rest, label):
                return True
        return False
