# The values in Parquet's pages: plain, or as codes into a dictionary, with or without gaps.
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastmr._core cimport Buffer, Column, Kind
from fastmr._kernels.bits cimport load_word, low_bits, unlikely
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.number cimport Number

cdef extern from "unpack.h" namespace "fastmr" nogil:
    int64_t unpack_eights(int form, const uint8_t* packed, int64_t bit, int bits, int64_t count,
                          uint32_t* out)

cdef enum:
    SKIP_ROWS = 8192

cdef struct Runs:  # of small integers. A run repeats one, or packs eight at a time into bits.
    Bytes source
    int bits
    int64_t left           # in the run in hand
    uint32_t repeated
    const uint8_t* packed  # NULL in a run of repeats
    int64_t bit            # in `packed`, of the next integer


cdef bint _next_run(Runs* runs) noexcept nogil:
    cdef uint64_t head = <uint32_t>read_varint(&runs.source)
    cdef int64_t size = (runs.bits + 7) // 8
    runs.left, runs.bit = head >> 1, 0
    runs.packed = NULL
    if head & 1 and runs.bits:  # Some writers leave out the padding of the last run.
        size = min(runs.left * runs.bits, runs.source.end - runs.source.at)
        runs.left, runs.packed = 8 * size // runs.bits, runs.source.at
    elif head & 1:
        runs.left *= 8
    runs.repeated = load_word(pass_bytes(&runs.source, size)) & low_bits(8 * size)
    return runs.left > 0 and not runs.source.is_spent


cdef inline void _unpack(int form, const uint8_t* packed, int64_t bit, int bits, int64_t count,
                         uint32_t* out) noexcept nogil:
    cdef uint64_t word, mask = low_bits(bits)
    cdef int64_t i = unpack_eights(form, packed, bit, bits, count, out)
    cdef int j
    bit += i * bits
    while bits <= 14 and i + 4 <= count:  # Four fit in a word, wherever in a byte they start.
        word = load_word(packed + (bit >> 3)) >> (bit & 7)
        for j in range(4):
            out[i + j] = word & mask
            word >>= bits
        i, bit = i + 4, bit + 4 * bits
    while i < count:
        out[i] = load_word(packed + (bit >> 3)) >> (bit & 7) & mask
        i, bit = i + 1, bit + bits


cdef int64_t _read_runs(int form, Runs* runs, int64_t count, uint32_t* out) noexcept nogil:
    cdef int64_t i, step
    cdef uint32_t repeated
    while count:
        if runs.left == 0 and not _next_run(runs):
            return False
        step, repeated = min(count, runs.left), runs.repeated
        if runs.packed:
            _unpack(form, runs.packed, runs.bit, runs.bits, step, out)
            runs.bit += step * runs.bits
        else:
            for i in range(step):
                out[i] = repeated
        runs.left -= step
        out, count = out + step, count - step
    return True


cdef int64_t _are_below(int form, const uint32_t* codes, int64_t count,
                        uint32_t limit) noexcept nogil:
    cdef uint32_t outside = 0
    cdef int64_t i
    for i in range(count):  # Unlike a comparison, this suits any vector unit.
        outside |= (limit - 1 - codes[i]) | codes[i]
    return not outside >> 31


cdef void _open_gaps(Cell* cells, int64_t present, const uint8_t* valid, int64_t rows,
                     Cell filler) noexcept nogil:
    """Move the first `present` cells to the valid rows. There is a spare one after the rows."""
    cdef int64_t row
    cdef Cell choices[2]
    choices[0] = filler
    for row in range(rows - 1, -1, -1):
        present -= valid[row]
        choices[1] = cells[present]
        cells[row] = choices[valid[row]]


@cython.final
cdef class PageCursor(_PageReader):
    cdef Storage storage
    cdef bint is_optional
    cdef int64_t to_skip
    cdef Page dictionary_page  # It is read only once a page needs it. Its start is 0 until found.
    cdef Dictionary dictionary
    cdef bint has_dictionary
    cdef Buffer page, levels_read, valid
    cdef int64_t left          # rows in the page
    cdef Runs levels, codes
    cdef Bytes values
    cdef bint is_coded

    def __init__(self, file, tuple extent, int64_t skip, unpack, str subject not None, Kind kind,
                 tuple storage, bint is_optional, Dictionary dictionary not None):
        self.descriptor, self.read_into, self.file_size, self.read_ahead = file
        self.next_page, self.chunk_end = extent[0], min(sum(extent), self.file_size)
        self.unpack, self.subject, self.to_skip = unpack, subject, skip
        self.storage, self.is_optional = _storage_for(kind, storage), is_optional
        if dictionary.entries.kind != kind:
            raise ValueError("expected a dictionary of the column's kind")
        self.column, self.dictionary = _coded(kind), dictionary
        self.window, self.page = Buffer(), Buffer()
        self.levels_read, self.valid = Buffer(), Buffer()
        if min(extent) < 0:
            self.fail("its footer is damaged")

    cdef int64_t available(self) except -1 nogil:
        cdef Page page
        cdef int64_t rows
        while self.left == 0 or self.to_skip:
            if self.left:
                rows = min(self.left, self.to_skip, <int64_t>SKIP_ROWS)
                self.take(rows)
                self.to_skip -= rows
            elif not self.find_page(&page):
                return 0
            elif page.kind == DICTIONARY_PAGE:
                if self.dictionary_page.start:
                    self.fail("a column has two dictionaries")
                self.dictionary_page = page
            elif page.kind in (DATA_PAGE, DATA_PAGE_2):
                if page.count <= self.to_skip:
                    self.to_skip -= page.count
                else:
                    self._open(&page)
        return self.left

    cdef int _open(self, const Page* page) except -1 nogil:
        self.is_coded = page.encoding in (PLAIN_DICTIONARY, RLE_DICTIONARY)
        if not (self.is_coded or page.encoding == PLAIN) or (
                self.is_optional and page.level_encoding != RLE):
            self.fail("a page has an encoding that the footer does not list")
        if self.is_coded and not self.has_dictionary:
            self.dictionary.filling.lock()
            try:
                if not self.dictionary.code_book:
                    self._read_dictionary(&self.dictionary_page)
            finally:
                self.dictionary.filling.unlock()
            self.has_dictionary = True
        self.load(page, self.page)
        cdef Bytes rest = Bytes(self.page.data, self.page.data + self.page.size, False)
        cdef int64_t size = page.level_bytes
        if self.is_optional and page.kind == DATA_PAGE:
            size = <uint32_t>load_word(pass_bytes(&rest, 4))
        cdef const uint8_t* levels = pass_bytes(&rest, size)
        if rest.is_spent:
            self.fail("a page ends too early")
        self.levels = Runs(Bytes(levels, rest.at, False), 1, 0, 0, NULL, 0)
        cdef int bits = read_byte(&rest) if self.is_coded else 0
        if bits > 32:
            self.fail("a page's codes are too wide")
        self.codes, self.values, self.left = Runs(rest, bits, 0, 0, NULL, 0), rest, page.count
        return 0

    cdef int _read_dictionary(self, const Page* page) except -1 nogil:
        if page.start == 0 or page.encoding not in (PLAIN, PLAIN_DICTIONARY):
            self.fail("a column's dictionary is missing")
        self.load(page, self.dictionary.page)
        cdef const uint8_t* start = self.dictionary.page.data
        cdef Bytes values = Bytes(start, start + self.dictionary.page.size, False)
        if page.count > self.dictionary.page.size:
            self.fail("a page ends too early")
        self._read_plain(&values, page.count, page.count, NULL, self.dictionary.entries)
        self.dictionary.settle()
        return 0

    cdef int take(self, int64_t rows) except -1 nogil:
        cdef int64_t present = self._read_levels(rows) if self.is_optional else rows
        cdef uint8_t* valid = self.valid.data if present < rows else NULL
        cdef uint32_t* codes
        if self.is_coded:
            _refill(self.column.codes, rows)
            codes = <uint32_t*>self.column.codes.data
            if not in_best_form(_read_runs, &self.codes, present, codes):
                self.fail("a page ends too early")
            if not in_best_form(_are_below, codes, present, self.dictionary.entries.length):
                self.fail("a code lies outside its dictionary")
            if valid:
                _open_gaps(codes, present, valid, rows, <uint32_t>self.dictionary.entries.length)
            self.dictionary.spell_out(self.column)
        else:
            self._read_plain(&self.values, present, rows, valid, self.column)
        self.column.valid = valid
        self.left -= rows
        return 0

    cdef int64_t _read_levels(self, int64_t rows) except -1 nogil:
        """Return how many of the rows have a value and, unless all do, mark those in `valid`."""
        if self.levels.left == 0 and not _next_run(&self.levels):
            self.fail("a page ends too early")
        if self.levels.packed == NULL and self.levels.repeated == 1 and self.levels.left >= rows:
            self.levels.left -= rows
            return rows
        self.levels_read.reserve(4 * rows)
        self.valid.reserve(rows)
        cdef uint32_t* levels = <uint32_t*>self.levels_read.data
        cdef uint8_t* valid = self.valid.data
        cdef uint32_t present = 0
        cdef int64_t row
        if not in_best_form(_read_runs, &self.levels, rows, levels):
            self.fail("a page ends too early")
        for row in range(rows):
            valid[row] = levels[row] & 1
            present += levels[row] & 1
        return present

    cdef int _read_plain(self, Bytes* values, int64_t present, int64_t rows, const uint8_t* valid,
                         Column column) except -1 nogil:
        if column.width == 0:
            return self._read_text(values, rows, valid, column)
        cdef const uint8_t* cells = pass_bytes(values, present * self.storage.width)
        if values.is_spent:
            self.fail("a page ends too early")
        _refill(column, rows)
        _fill_cells(self.storage, cells, present, column)
        if valid and column.width == 8:
            _open_gaps(<uint64_t*>column.data, present, valid, rows, <uint64_t>0)
        elif valid:
            _open_gaps(<Number*>column.data, present, valid, rows, <Number>0)
        return 0

    cdef int _read_text(self, Bytes* values, int64_t rows, const uint8_t* valid,
                        Column column) except -1 nogil:
        cdef const uint8_t* data = values.at
        cdef int64_t row, size, sizes = 0, at = 0, end = values.end - data
        _point_at(column, data, rows)
        cdef int64_t* starts = column.starts
        cdef int64_t* ends = column.ends
        for row in range(rows):
            if valid and not valid[row]:
                starts[row] = ends[row] = at
                continue
            size = <uint32_t>load_word(data + at)
            starts[row], at, sizes = at + 4, at + 4 + size, sizes | size
            ends[row] = at
            if unlikely(at > end):
                self.fail("a page ends too early")
        values.at, column.longest = data + at, sizes
        return 0
