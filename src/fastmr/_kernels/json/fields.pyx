# Cutting the fields out of lines that each hold a JSON object.
#
# Most lines of a file differ only in their values. So the text between the values, such as
# `, "page": {"ms": `, is kept in a trie, and a line that follows a known path through it costs one
# comparison for each field. Any other line is parsed in full, which adds its path to the trie.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from fastmr._kernels.bits cimport likely, load_word, low_bits, unlikely
from fastmr._kernels.utf8 cimport valid_utf8

cdef enum:
    MOST_GAPS = 1 << 14
    MOST_BRANCHES = 24  # With more to try after one value, parsing in full would be quicker.
    UNWANTED = -1
    LINE_END = -2

cpdef enum JsonType:
    JSON_STRING = 1
    JSON_NUMBER = 2
    JSON_BOOLEAN = 4
    JSON_ARRAY = 8

cdef struct Gap:  # the text before a value, or after the last
    uint64_t words[2]  # its first 16 bytes
    uint64_t masks[2]
    int32_t start, size  # in `gap_text`
    int32_t slot         # of the value after it; or UNWANTED or LINE_END
    int32_t next, other  # the first gap that may follow, and the next to try instead; or 0

cdef struct Slot:  # a wanted field
    int64_t* starts
    int64_t* ends
    uint8_t* valid
    int types
    bint escaped


cdef inline bint _follows(const Gap* gap, const uint8_t* known, JsonPlace at,
                          JsonPlace end) noexcept nogil:
    if ((load_word(at) ^ gap.words[0]) & gap.masks[0]
            | (load_word(at + 8) ^ gap.words[1]) & gap.masks[1]) or gap.size > end - at:
        return False
    return gap.size <= 16 or same_bytes(at + 16, gap.size - 16, known + gap.start + 16,
                                        gap.size - 16)


@cython.final
cdef class JsonFields:
    cdef dict seen
    cdef bint is_closed
    cdef tuple spans, plain
    cdef Buffer slots, cells, gaps, gap_text, path
    cdef int64_t count
    cdef Column names, faulty
    # The line that is being parsed in full.
    cdef const uint8_t* text
    cdef JsonPlace gap_start
    cdef int64_t row, last_gap

    def __init__(self, names, bint is_closed=False, dict seen=None):
        self.count, self.is_closed = len(names), is_closed
        self.names, self.seen = Column.of(TEXT, names), seen
        self.spans = tuple([reused_spans(TEXT) for _ in names])
        self.plain = tuple([reused_column(TEXT) for _ in names])
        self.slots, self.cells = Buffer(sizeof(Slot) * self.count), Buffer(8 * self.count)
        self.gaps, self.gap_text, self.path = Buffer(sizeof(Gap)), Buffer(), Buffer()
        memset(self.slots.data, 0, self.slots.size)
        memset(self.gaps.data, 0, sizeof(Gap))  # The root, which is before the first gap.
        self.faulty = new_column(INT64, 0)

    def cut(self, Column lines not None):
        cdef int64_t i
        require_kind(lines, TEXT, RAW)
        with nogil:
            self.cut_lines(lines)
        cells = [_kept(<Column>(<PyObject**>self.cells.data)[i], None) for i in range(self.count)]
        return cells, sorted(set(self.faulty.to_list()))

    @property
    def types(self):
        return [(<Slot*>self.slots.data)[i].types for i in range(self.count)]

    cdef int cut_lines(self, Column lines) except -1 nogil:
        """Fill `cells` with a column for each slot, and `faulty` with the rows that have none."""
        cdef Slot* slots = <Slot*>self.slots.data
        cdef PyObject** spans = tuple_items(self.spans)
        cdef int64_t i, row, rows = lines.length
        self.faulty.clear()
        self.text = lines.data
        if rows == 0:
            for i in range(self.count):
                (<Column>spans[i]).clear()
            memcpy(self.cells.data, spans, 8 * self.count)
            return 0
        for i in range(self.count):
            (<Column>spans[i]).point_into(lines, rows)
            (<Column>spans[i]).mark_missing(0)
            slots[i].starts, slots[i].ends = (<Column>spans[i]).starts, (<Column>spans[i]).ends
            slots[i].valid, slots[i].escaped = (<Column>spans[i]).valid, False
            memset(slots[i].starts, 0, 8 * rows)
            memset(slots[i].ends, 0, 8 * rows)
            memset(slots[i].valid, 0, rows)
        cdef bint is_utf8 = lines.whole_lines and valid_utf8(lines.data, lines.starts[0],
                                                             lines.ends[rows - 1])
        for row in range(rows):
            if not ((is_utf8 or valid_utf8(lines.data, lines.starts[row], lines.ends[row])) and (
                    self._follow(lines.data + lines.starts[row], lines.data + lines.ends[row], row)
                    or self._parse(lines.data + lines.starts[row], lines.data + lines.ends[row],
                                   row))):
                self.faulty.push_integer(row)
        for i in range(self.count):
            if memchr(slots[i].valid, 0, rows) == NULL:
                (<Column>spans[i]).valid = NULL
            (<PyObject**>self.cells.data)[i] = spans[i]
            if slots[i].escaped:
                (<PyObject**>self.cells.data)[i] = tuple_items(self.plain)[i]
                self._unescape(<Column>spans[i], <Column>tuple_items(self.plain)[i])
        return 0

    cdef inline bint _follow(self, JsonPlace at, JsonPlace end, int64_t row) noexcept nogil:
        cdef const Gap* gaps = <const Gap*>self.gaps.data
        cdef const Gap* gap = gaps
        cdef const uint8_t* known = self.gap_text.data
        cdef int32_t number
        while True:
            number = gap.next
            while number and unlikely(not _follows(gaps + number, known, at, end)):
                number = gaps[number].other
            if unlikely(number == 0):
                return False
            gap = gaps + number
            at += gap.size
            if gap.slot == LINE_END:
                return at == end
            at = self._take(at, end, gap.slot, row)
            if unlikely(at == NULL):
                return False

    cdef inline JsonPlace _take(self, JsonPlace at, JsonPlace end, int32_t number,
                                int64_t row) noexcept nogil:
        """Put a value that is no object into its slot."""
        cdef uint8_t first = json_peek(at, end)
        cdef bint escaped = False, is_string = first == c'"'
        cdef int found = JSON_NUMBER
        if is_string:
            end, found = past_string(at, end, &escaped), JSON_STRING
        elif likely(_is_digit(first)):
            end = past_number(at, end)
        elif first == c"{":
            return NULL
        else:
            end = past_value(at, end, 0)
            found = (0 if first == c"n" else JSON_ARRAY if first == c"["
                     else JSON_BOOLEAN if first in b"tf" else JSON_NUMBER)
        if unlikely(end == NULL or (self.is_closed and number == UNWANTED and found)):
            return NULL
        if number == UNWANTED:
            return end
        cdef Slot* slot = <Slot*>self.slots.data + number
        slot.starts[row] = at + is_string - self.text
        slot.ends[row] = end - is_string - self.text if found else slot.starts[row]
        slot.valid[row] = found != 0
        slot.types |= found
        slot.escaped |= escaped
        return end

    cdef int _parse(self, JsonPlace at, JsonPlace end, int64_t row) except -1 nogil:
        cdef JsonPlace first = past_blanks(at, end)
        self.gap_start, self.row, self.last_gap, self.path.size = at, row, 0, 0
        at = self._parse_object(first, end, 0) if json_peek(first, end) == c"{" else NULL
        if at == NULL or past_blanks(at, end) != end:
            return 0
        self._learn(end, LINE_END)
        return 1

    cdef JsonPlace _parse_object(self, JsonPlace at, JsonPlace end, int depth) except? NULL nogil:
        cdef int64_t prefix = self.path.size
        cdef bint escaped = False
        cdef JsonPlace name, value
        cdef int32_t slot
        at = past_blanks(at + 1, end)
        if json_peek(at, end) == c"}":
            return at + 1
        while depth < DEEPEST_JSON and json_peek(at, end) == c'"':
            name, at = at + 1, past_string(at, end, &escaped)
            value, self.path.size = past_colon(at, end), prefix
            if value == NULL or not put_unescaped(self.path, name, at - 1):
                return NULL
            if json_peek(value, end) == c"{":
                put_byte(self.path, c".")
                at = self._parse_object(value, end, depth + 1)
            else:
                slot = self._slot_of_path()
                self._learn(value, slot)
                at = self.gap_start = self._take(value, end, slot, self.row)
            if at == NULL:
                return NULL
            at = past_blanks(at, end)
            if json_peek(at, end) != c",":
                return at + 1 if json_peek(at, end) == c"}" else NULL
            at = past_blanks(at + 1, end)
        return NULL

    cdef int32_t _slot_of_path(self) except -3 nogil:
        cdef int32_t slot
        for slot in range(self.count):
            if same_bytes(self.path.data, self.path.size, self.names.data + self.names.starts[slot],
                          self.names.ends[slot] - self.names.starts[slot]):
                return slot
        if self.seen is not None:
            with gil:
                self.seen[(<char*>self.path.data)[:self.path.size].decode()] = None
        return UNWANTED

    cdef int _learn(self, JsonPlace gap_end, int32_t slot) except -1 nogil:
        """Step through the trie, and add this gap if it is new and there is room."""
        cdef int64_t size = gap_end - self.gap_start, count = self.gaps.size // sizeof(Gap)
        cdef int64_t branches = 0
        if self.last_gap < 0:
            return 0
        self.gaps.reserve(self.gaps.size + sizeof(Gap))
        cdef Gap* gaps = <Gap*>self.gaps.data
        cdef int32_t* link = &gaps[self.last_gap].next
        while link[0] and not same_bytes(self.gap_start, size,
                                         self.gap_text.data + gaps[link[0]].start,
                                         gaps[link[0]].size):
            link, branches = &gaps[link[0]].other, branches + 1
        if link[0] == 0 and branches < MOST_BRANCHES and count < MOST_GAPS and size < 4096:
            memset(gaps + count, 0, sizeof(Gap))
            memcpy(gaps[count].words, self.gap_start, 16)
            gaps[count].masks[0] = low_bits(8 * size)
            gaps[count].masks[1] = low_bits(8 * max(0, size - 8))
            gaps[count].start, gaps[count].size, gaps[count].slot = self.gap_text.size, size, slot
            put(self.gap_text, self.gap_start, size)
            link[0] = count
            self.gaps.size += sizeof(Gap)
        self.last_gap = link[0] if link[0] else -1
        return 0

    cdef int _unescape(self, Column spans, Column plain) except -1 nogil:
        cdef JsonPlace at
        cdef int64_t row
        plain.clear()
        plain.reserve(spans.length, spans.value_bytes(0, spans.length))
        plain.bytes_held.size = 0
        for row in range(spans.length):
            at = spans.data + spans.starts[row]
            if spans.ends[row] == spans.starts[row] or (at - 1)[0] != c'"':  # An array is kept.
                put(plain.bytes_held, at, spans.ends[row] - spans.starts[row])
            elif not put_unescaped(plain.bytes_held, at, spans.data + spans.ends[row]):
                self.faulty.push_integer(row)
            plain.ends[row] = plain.bytes_held.size
        plain.data, plain.length = plain.bytes_held.data, spans.length
        if spans.valid:
            plain.mark_missing(0)
            memcpy(plain.valid, spans.valid, spans.length)
        return 0


cdef class JsonReader(Operator):
    cdef readonly JsonFields fields
    cdef tuple readers  # None if every chunk needs Python
    cdef Buffer held    # the columns that it passes on

    def __init__(self, JsonFields fields not None, readers):
        self.fields = fields
        if readers is not None:
            self.readers = tuple([<FieldReader?>reader for reader in readers])
            self.held = Buffer(sizeof(PyObject*) * len(self.readers))
            if any([(<FieldReader>each).position >= fields.count for each in self.readers]):
                raise IndexError("a reader's position is beyond the fields")

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        if self.readers is None or not self._read(chunk):
            return Operator.push(self, chunk)
        return self.pass_on(chunk, <PyObject**>self.held.data, self.held.size // sizeof(PyObject*),
                            chunk.rows, NULL)

    cdef int _read(self, const Chunk* chunk) except -1 nogil:
        """Return 0 if a line or a cell needs Python."""
        cdef PyObject** readers = tuple_items(self.readers)
        cdef PyObject** cells = <PyObject**>self.fields.cells.data
        cdef PyObject** columns = <PyObject**>self.held.data
        cdef int64_t i, position, width = self.held.size // sizeof(PyObject*)
        require_width(chunk, 1)
        if (<Column>chunk.columns[0]).width:
            return 0
        self.fields.cut_lines(<Column>chunk.columns[0])
        if self.fields.faulty.length:
            return 0
        for i in range(width):
            position = (<FieldReader>readers[i]).position
            if position < 0:
                require_width(chunk, 2)
                columns[i] = chunk.columns[1]
            elif not (<FieldReader>readers[i]).convert(<Column>cells[position], columns + i):
                return 0
        for i in range(width):
            (<FieldReader>readers[i]).count_block()
        return 1
