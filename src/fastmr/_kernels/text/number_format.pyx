# How one column writes its numbers: the marks, a unit, and the words that mean missing.
#
# Plain numbers never come here. A cell does only once the usual way of reading it has failed.
cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp

cdef enum:
    NO_SIGN = 0
    BAD_SIGN = 2

cdef tuple _SPACES = (b" ", b"\t", b"\xc2\xa0", b"\xe2\x80\xaf")


cdef inline bint _take_start(CellText* cell, const char* text, int64_t size) noexcept nogil:
    if size == 0 or cell.size < size or memcmp(cell.text, text, size):
        return False
    cell.text += size
    cell.size -= size
    return True


cdef inline bint _take_end(CellText* cell, const char* text, int64_t size) noexcept nogil:
    if size == 0 or cell.size < size or memcmp(cell.text + cell.size - size, text, size):
        return False
    cell.size -= size
    return True


cdef void _drop_spaces(CellText* cell) noexcept nogil:
    """Spreadsheets put a no-break space between a number and its unit."""
    while cell.size and not c" " < cell.text[0] < 0x80 and (
            _take_start(cell, " ", 1) or _take_start(cell, "\t", 1)
            or _take_start(cell, b"\xc2\xa0", 2) or _take_start(cell, b"\xe2\x80\xaf", 3)):
        pass
    while cell.size and not c" " < cell.text[cell.size - 1] < 0x80 and (
            _take_end(cell, " ", 1) or _take_end(cell, "\t", 1)
            or _take_end(cell, b"\xc2\xa0", 2) or _take_end(cell, b"\xe2\x80\xaf", 3)):
        pass


@cython.final
@cython.no_gc
cdef class NumberFormat:
    cdef uint8_t point, thousands
    cdef bytes unit_held
    cdef const char* unit
    cdef int64_t unit_size
    cdef Column missing
    cdef uint8_t starts_missing[256]  # Whether a word for missing, or a space, starts with a byte.
    cdef bint needs_unit, doubts_point, refuses_zeros, has_numeric_words, is_dressed
    cdef bint checks_plain  # Whether a cell that reads as a plain number may yet be none.

    def __init__(self, uint8_t point=c".", uint8_t thousands=0, bytes unit not None=b"",
                 missing=(), *, bint dressed=False, bint needs_unit=False,
                 bint doubts_point=False, bint refuses_zeros=False):
        self.point, self.thousands = point, thousands
        self.unit_held, self.unit, self.unit_size = unit, unit, len(unit)
        words = [word.strip().lower() for word in missing]
        self.missing = Column.of(RAW, words)
        for first in b"".join([word[:1] + word[:1].upper() for word in (*words, *_SPACES)]):
            self.starts_missing[<uint8_t>first] = True
        self.needs_unit, self.doubts_point = needs_unit, doubts_point
        self.refuses_zeros, self.is_dressed = refuses_zeros, dressed
        self.has_numeric_words = any([word.translate(None, b"-.,").isdigit() for word in words])
        self.checks_plain = needs_unit or doubts_point or refuses_zeros or self.has_numeric_words

    cdef bint means_missing(self, CellText cell) noexcept nogil:
        if not self.starts_missing[cell.text[0]]:
            return False
        _drop_spaces(&cell)
        return cell.size > 0 and _is_among(cell, self.missing)

    cdef int undress(self, CellText* cell, bint* has_unit) noexcept nogil:
        """Take off spaces, the unit and a sign or brackets. Return 1, -1, NO_SIGN or BAD_SIGN."""
        cdef int sign = NO_SIGN, found
        has_unit[0] = False
        while True:
            _drop_spaces(cell)
            if cell.size == 0:
                return sign
            if not has_unit[0] and (_take_start(cell, self.unit, self.unit_size)
                                    or _take_end(cell, self.unit, self.unit_size)):
                has_unit[0] = True
                continue
            if _take_start(cell, "-", 1):
                found = -1
            elif _take_start(cell, "+", 1):
                found = 1
            elif not self.is_dressed:
                return sign
            elif _take_start(cell, b"\xe2\x88\x92", 3):
                found = -1
            elif cell.text[0] == c"(" and _take_end(cell, ")", 1) and _take_start(cell, "(", 1):
                found = -1
            else:
                return sign
            if sign != NO_SIGN or (cell.size and cell.text[0] <= c" " and not self.is_dressed):
                return BAD_SIGN
            sign = found

    cdef bint refuses(self, CellText cell) noexcept nogil:
        """Whether a cell that reads as a number might mean something else in this column."""
        cdef bint has_unit = False, is_zero = True
        cdef int64_t at
        if not self.needs_unit and cell.size < 5 and c"1" <= cell.text[0] <= c"9":
            return False
        self.undress(&cell, &has_unit)
        if self.refuses_zeros and cell.size > 1 and cell.text[0] == c"0" and (
                <uint8_t>(cell.text[1] - c"0") < 10):
            return True
        if self.doubts_point and 5 <= cell.size <= 7 and cell.text[0] != c"0" and (
                cell.text[cell.size - 4] == c"." and not _is_letter(cell.text[cell.size - 2])):
            return True
        for at in range(cell.size if self.needs_unit and not has_unit else 0):
            is_zero &= not c"1" <= cell.text[at] <= c"9"
        return not is_zero

    def parse(self, Column text not None, Kind kind):
        return _parse_numbers(text, kind, self)

    cdef int64_t mask_missing(self, Column text) except -1 nogil:
        """Mark blanks and missing words as missing, and return how many were such words."""
        cdef int64_t row, words = 0
        cdef CellText cell
        for row in range(text.length):
            cell = _cell_at(text, row)
            if (cell.size and not self.starts_missing[cell.text[0]]) or text.is_missing(row):
                continue
            _drop_spaces(&cell)
            if cell.size == 0 or _is_among(cell, self.missing):
                text.mark_missing(row)
                words += cell.size > 0
        return words

    def without_missing(self, Column text not None):
        require_kind(text, TEXT, RAW)
        cdef Column masked = text.with_validity(None)
        cdef int64_t row, words
        masked.valid_held = Buffer()
        with nogil:
            for row in range(text.length if text.valid else 0):
                if not text.valid[row]:
                    masked.mark_missing(row)
            words = self.mask_missing(masked)
        return masked, words


def first_figure(Column text not None):
    require_kind(text, TEXT, RAW)
    cdef int64_t at, row, found = -1
    cdef bint has_digit
    with nogil:
        for row in range(text.length):
            at, has_digit = text.starts[row], False
            while at < text.ends[row] and not _is_letter(text.data[at]) and text.data[at] < 0xE3:
                has_digit |= <uint8_t>(text.data[at] - c"0") < 10
                at += 1
            if has_digit and at == text.ends[row]:
                found = row
                break
    return found
