# The feed of lines and of CSV rows: it reads blocks, and makes the wanted columns of their fields.
#
# It does that only for a block in which nothing is wrong or doubtful. Any other goes to Python,
# which knows what to skip and what to say. formats/text/feed.py has the methods that are called.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from fastmr._kernels.utf8 cimport valid_utf8


cdef int _view_spans(Column text, Column view) except -1 nogil:
    view.point_into(text, text.length)
    memcpy(view.starts, text.starts, 8 * text.length)
    memcpy(view.ends, text.ends, 8 * text.length)
    if text.valid:
        view.mark_missing(0)
        memcpy(view.valid, text.valid, text.length)
    return 0


@cython.final
cdef class FieldReader:
    cdef int64_t position  # -1 for the record's offset
    cdef bint blank_is_missing
    cdef NumberFormat style
    cdef Column spans, plain, numbers, faulty
    cdef int64_t words_in_block
    cdef readonly int64_t missing_words

    def __init__(self, position, Kind kind, bint blank_is_missing=False, NumberFormat style=None):
        cdef bint is_text = kind < OBJECT and position is not None
        if not is_text and (kind != INT64 if position is None else style is None or kind not in (
                INT32, INT64, FLOAT32, FLOAT64, NUMBER)):
            raise TypeError(f"cannot read field {position} as {Kind(kind).name}")
        self.position = -1 if position is None else position
        self.blank_is_missing, self.style = blank_is_missing, style
        self.spans = reused_spans(kind if is_text else TEXT)
        self.plain = reused_column(self.spans.kind)
        self.numbers = None if is_text else reused_column(kind)
        self.faulty = new_column(INT64, 0)

    cdef int read(self, Scan scan, int64_t offset, PyObject** out) except -1 nogil:
        """Return 0 if a cell needs Python."""
        if self.position < 0:
            out[0] = <PyObject*>self.numbers
            scan.list_offsets(offset, self.numbers)
            return 1
        if not scan.list_field(self.position, self.spans):
            return self.convert(self.spans, out)
        scan.unescape(self.spans, self.plain)
        return self.convert(self.plain, out)

    cdef int convert(self, Column cells, PyObject** out) except -1 nogil:
        """Text is marked as missing where it is, if `cells` are its own, and else in a view."""
        if self.numbers is None:
            out[0] = <PyObject*>cells
            if self.style is None and not self.blank_is_missing:
                return 1
            if cells is not self.spans and cells is not self.plain:
                out[0] = <PyObject*>self.spans
                _view_spans(cells, self.spans)
            if self.style is not None:
                self.words_in_block = self.style.mask_missing(<Column>out[0])
            else:
                mark_blanks_missing(<Column>out[0])
            return 1
        self.numbers.refill(cells.length)
        self.faulty.clear()
        self.words_in_block = parse_cells(cells, self.style, self.numbers, self.faulty, self.faulty)
        out[0] = <PyObject*>self.numbers
        return self.faulty.length == 0

    cdef void count_block(self) noexcept nogil:
        """Called once no field of the block has needed Python, which would count it again."""
        self.missing_words += self.words_in_block


cdef class TextFeed(Feed):
    cdef Blocks blocks, lines
    cdef tuple readers  # None if every block needs Python
    cdef Buffer held    # the columns that it passes on
    cdef int64_t plain_from, data_end, guess_bytes, edge
    cdef bint is_table, doubts_quotes
    cdef object made, locate  # by Python, of the block in hand
    cdef Column seams_seen
    cdef readonly int64_t rows_read

    def __init__(self, file, scanner, readers, int64_t plain_from, *, int64_t data_end=INT64_MAX,
                 int64_t guess_bytes=0, bint doubts_quotes=False):
        self.blocks = Blocks(file, scanner)
        self.is_table = self.blocks.scan.found.delimiter != NO_BYTE
        self.lines = Blocks(file, Scan) if self.is_table else self.blocks
        if readers is not None:
            self.readers = tuple([<FieldReader?>reader for reader in readers])
            self.held = Buffer(sizeof(PyObject*) * len(self.readers))
            for reader in self.readers:
                if (<FieldReader>reader).position >= self.blocks.scan.width:
                    raise IndexError((<FieldReader>reader).position)
        self.plain_from, self.data_end, self.guess_bytes = plain_from, data_end, guess_bytes
        self.doubts_quotes, self.seams_seen = doubts_quotes, new_column(INT64, 0)

    def seams(self, source):
        cdef const int64_t* seen = <const int64_t*>self.seams_seen.data
        cdef int64_t i
        return [(source, seen[i], seen[i + 1]) for i in range(0, self.seams_seen.length, 2)]

    cdef int begin(self, int64_t start, int64_t length) except -1 nogil:
        cdef int64_t first = -1, last_start = start + length
        if self.plain_from <= start < self.data_end:
            first = self._plain_start(start)
        if first < 0:
            with gil:
                first, last_start = self.bounds(start, length)
        self.blocks.move_to(first, min(last_start, self.data_end - 1))
        self.edge = start + length
        if start:
            self._note_seam(start)
        return 1

    cdef int64_t _plain_start(self, int64_t start) except -2 nogil:
        """The start of the next line, or -1 if that may lie within a quoted field."""
        self.lines.move_to(start, start)
        self.lines.advance()
        start = self.lines.following
        if self.guess_bytes:
            self.blocks.read(start, self.guess_bytes)
            self.blocks.scan.run(0, INT64_MAX, self.blocks.is_final, False)
            if self.blocks.scan.rejected.length or not self.blocks.scan.rows:
                return -1
        return start

    cdef int _note_seam(self, int64_t edge) except -1 nogil:
        self.seams_seen.push_integer(edge)
        return self.seams_seen.push_integer(min(self.blocks.following, self.data_end))

    cdef int next_chunk(self, Chunk* chunk) except -1 nogil:
        if self.made is not None:
            with gil:
                self.made = self.locate = None
        if not self.blocks.advance():
            return self._note_seam(self.edge)
        if self._is_clean(self.blocks.scan) and self._read_fields(chunk):
            return 1
        with gil:
            columns, rows, self.locate = self.rows_of(self.blocks.lend())
            self.made = fill_chunk(chunk, columns, rows)
        return 1

    cdef bint _is_clean(self, Scan scan) noexcept nogil:
        if self.readers is None or not self.is_table:
            return self.readers is not None
        if scan.rejected.length or scan.suspected.length or self._may_end_data(scan) or (
                self.doubts_quotes and scan.found.has_quotes):
            return False
        return scan.found.is_ascii or valid_utf8(scan.text.data, 0, scan.consumed)

    cdef bint _may_end_data(self, Scan scan) noexcept nogil:
        """The last row may be a footer. Only blank rows can follow it."""
        cdef int64_t at
        for at in range(scan.consumed, min(scan.text.size, self.data_end - self.blocks.offset)):
            if scan.text.data[at] > c" " and scan.text.data[at] != scan.found.delimiter:
                return False
        return True

    cdef int _read_fields(self, Chunk* chunk) except -1 nogil:
        cdef PyObject** readers = tuple_items(self.readers)
        cdef PyObject** columns = <PyObject**>self.held.data
        cdef int64_t i, width = self.held.size // sizeof(PyObject*)
        for i in range(width):
            if not (<FieldReader>readers[i]).read(self.blocks.scan, self.blocks.offset,
                                                  columns + i):
                return False
        for i in range(width):
            (<FieldReader>readers[i]).count_block()
        chunk.columns, chunk.width, chunk.rows = columns, width, self.blocks.scan.rows
        self.rows_read += chunk.rows
        return True

    cdef tuple lend(self):
        block = self.blocks.lend()
        return self.locate or self.locator_for(block), self.blocks.scan.text
