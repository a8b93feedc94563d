# Text to numbers: eight bytes at a time for the usual, byte by byte for the rest.
from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memcmp, memset

from fastmr._kernels.bits cimport likely, load_word, lowest_bit, unlikely
from fastmr._kernels.forms cimport in_best_form
from fastmr._kernels.number cimport (
    MAX_DIGITS, MAX_SCALE, Number, make_number, mantissa_of, read_double, read_float)

include "short_numbers.pyx"

cdef enum Parse:
    PARSED
    BLANK
    MISSING_WORD
    MALFORMED
    TOO_WIDE

cdef enum:
    MAX_NUMBER_LENGTH = 1000  # Also the largest exponent, so that 1e999999999 is refused at once.
    MOST_MISSES = 2  # Strips in a row that `_parse_strips` refuses, before it is asked no more.


cdef inline bint _is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c"0") < 10


cdef inline bint _read_short(const uint8_t* text, int64_t size, uint8_t point,
                             int64_t* mantissa, int* scale) noexcept nogil:
    """Read up to 8 bytes of digits with at most one point. With none, `scale` is -1."""
    # Shifted so that the last digit is the top byte, and the bytes below the first are zeros.
    cdef uint64_t digits = (load_word(text) ^ ZEROS) << (64 - 8 * size)
    cdef uint64_t others = _non_digits(digits)
    cdef uint64_t below
    cdef int at
    scale[0] = -1
    if others:
        at = lowest_bit(others) - 7
        if others & (others - 1) or <uint8_t>(digits >> at) != point ^ 0x30 or size == 1:
            return False
        below = (<uint64_t>1 << at) - 1
        digits = (digits & ~((below << 8) | 0xFF)) | ((digits & below) << 8)
        scale[0] = 7 - at // 8
    digits = (digits * 2561) >> 8 & 0x00FF00FF00FF00FFULL
    digits = (digits * 6553601) >> 16 & 0x0000FFFF0000FFFFULL
    mantissa[0] = (digits * 42949672960001ULL) >> 32
    return True


cdef inline bint _read_long_integer(const uint8_t* text, int64_t size,
                                    int64_t* value) noexcept nogil:
    """Read 9 to 18 digits as three words, with no branch on how many there are."""
    cdef int64_t first = max(size - 16, 0)
    cdef uint64_t high = (load_word(text) ^ ZEROS) << (63 - 8 * first) << 1
    cdef uint64_t middle = (load_word(text + first) ^ ZEROS) << (128 - 8 * (size - first))
    cdef uint64_t low = load_word(text + size - 8) ^ ZEROS
    if _non_digits(low) | _non_digits(middle) | _non_digits(high):
        return False
    value[0] = ((high >> 48 & 0xFF) * 10 + (high >> 56)) * 100000000 + _joined(middle)
    value[0] = value[0] * 100000000 + _joined(low)
    return True


cdef inline bint _read_usual(const uint8_t* text, int64_t size, uint8_t point,
                             int64_t* mantissa, int* scale) noexcept nogil:
    """Read an optional minus, then up to 18 digits with at most one point."""
    cdef int64_t negative = text[0] == c"-"  # Signs are often mixed, so nothing branches on it.
    cdef int64_t at, value = 0, more = 0
    cdef int more_scale = 0
    text += negative
    size -= negative
    if likely(<uint64_t>(size - 1) < 8):
        if not _read_short(text, size, point, &value, scale):
            return False
    elif <uint64_t>(size - 1) < 18 and _read_long_integer(text, size, &value):
        scale[0] = 0
    elif <uint64_t>(size - 1) < 18:
        if not _read_short(text, (size - 1 & 7) + 1, point, &value, scale):
            return False
        for at in range((size - 1 & 7) + 1, size, 8):
            if not _read_short(text + at, 8, point, &more, &more_scale) or min(
                    scale[0], more_scale) >= 0:
                return False
            value = value * (100000000 if more_scale < 0 else 10000000) + more
            scale[0] = more_scale if scale[0] < 0 else scale[0] + 8
    else:
        return False
    scale[0] = max(scale[0], 0)
    mantissa[0] = (value ^ -negative) + negative
    return True


cdef int _group_mark(const uint8_t* text, int64_t size, uint8_t thousands) noexcept nogil:
    """The length of the thousands mark here, if any. Spreadsheets write spaces as no-break."""
    if thousands and text[0] == thousands:
        return 1
    if thousands == c" " and size >= 2 and memcmp(text, b"\xc2\xa0", 2) == 0:
        return 2
    if thousands == c" " and size >= 3 and memcmp(text, b"\xe2\x80\xaf", 3) == 0:
        return 3
    return 0


cdef int64_t _make_plain(CellText cell, NumberFormat style, uint8_t* out) noexcept nogil:
    """Leave a minus, digits and a full stop for the point. Return the size, or -1."""
    cdef bint has_unit = False
    cdef int mark, sign = style.undress(&cell, &has_unit)
    cdef const uint8_t* text = cell.text
    cdef uint8_t point = style.point, thousands = style.thousands
    cdef int64_t at = 0, size = cell.size, written = sign < 0
    cdef int64_t run = 0, first_run = 0, middle_run = 0
    if size >= MAX_NUMBER_LENGTH + (sign == NO_SIGN) or sign == BAD_SIGN:
        return -1
    if size == 0:
        out[0] = c"0"  # The accounting format writes zero as "$ -".
        return 1 if has_unit and sign < 0 else -(has_unit or sign != NO_SIGN)
    out[0] = c"-"
    while at < size:
        mark = _group_mark(text + at, size - at, thousands)
        if mark:  # Groups go 1,234,567 or, in India, 12,34,567.
            if first_run == 0 and 1 <= run <= 3 and out[written - run] != c"0":
                first_run = run
            elif first_run and max(2, first_run) <= run <= 3 and middle_run in (0, run):
                middle_run = run
            else:
                return -1
            at, run = at + mark, 0
        elif _is_digit(text[at]):
            out[written] = text[at]
            at, written, run = at + 1, written + 1, run + 1
        else:
            break
    if first_run and run != 3:
        return -1
    for at in range(at, size):
        if text[at] == c"." and point != c".":
            return -1
        out[written] = c"." if text[at] == point else text[at]
        written += 1
    return written


cdef Parse read_plain_number(const uint8_t* text, int64_t size, Number* out) noexcept nogil:
    """Read -123.45e6 exactly."""
    cdef bint negative = size > 0 and text[0] == c"-", falling
    cdef int64_t at = negative, digits = 0, significant = 0, scale = -1, exponent = 0
    cdef Number mantissa = 0
    while at < size and (_is_digit(text[at]) or (text[at] == c"." and scale < 0)):
        if text[at] != c".":
            digits += 1
            significant += significant > 0 or text[at] != c"0"
            if significant <= MAX_DIGITS:
                mantissa = mantissa * 10 + (text[at] - c"0")
        scale += scale >= 0 or text[at] == c"."
        at += 1
    scale = max(scale, 0)
    if at + 1 < size and text[at] in b"eE":
        falling = text[at + 1] == c"-"
        at += 1 + (text[at + 1] in b"+-" and at + 2 < size)
        while at < size and _is_digit(text[at]) and exponent <= MAX_NUMBER_LENGTH:
            exponent = exponent * 10 + (text[at] - c"0")
            at += 1
        scale += exponent if falling else -exponent
    if digits == 0 or at < size or exponent > MAX_NUMBER_LENGTH:
        return MALFORMED
    if scale > MAX_SCALE or significant - min(scale, 0) > MAX_DIGITS:
        return TOO_WIDE
    if scale < 0:
        mantissa, scale = mantissa * _powers[-scale], 0
    out[0] = make_number(-mantissa if negative else mantissa, scale)
    return PARSED


cdef Parse _read_unusual(CellText cell, NumberFormat style, Kind kind, uint8_t* out) noexcept nogil:
    cdef uint8_t plain[MAX_NUMBER_LENGTH + 1]
    cdef Number number = 0
    cdef float single = 0
    cdef int status
    cdef Parse outcome
    if style.means_missing(cell):
        return MISSING_WORD
    cdef int64_t size = _make_plain(cell, style, plain)
    if size <= 0:
        return BLANK if size == 0 else MALFORMED
    if kind == FLOAT64:
        status = read_double(plain, size, <double*>out)
    elif kind == FLOAT32:
        status = read_float(plain, size, &single)
        (<double*>out)[0] = single
    else:
        outcome = read_plain_number(plain, size, &number)
        if kind == NUMBER:
            (<Number*>out)[0] = number
            return outcome
        (<int64_t*>out)[0] = <int64_t>mantissa_of(number)
        return PARSED if outcome == PARSED and _fits(number, kind) else MALFORMED
    if status == 2:  # Out of range: an infinity or a zero.
        plain[size] = 0
        (<double*>out)[0] = strtod(<char*>plain, NULL)
        if kind == FLOAT32:
            (<double*>out)[0] = <float>(<double*>out)[0]
    return MALFORMED if status == 1 else PARSED


cdef inline bint _fits(Number number, Kind kind) noexcept nogil:
    return is_int64(number) and (kind != INT32 or INT32_MIN <= mantissa_of(number) <= INT32_MAX)


cdef inline int64_t _parse_usual_rows(Column text, int64_t row, int64_t rows, uint8_t point,
                                      Kind kind, uint8_t* out) noexcept nogil:
    """Parse from `row` up to `rows`, and return the first row that needs the slow path."""
    cdef const int64_t* starts = text.starts
    cdef const int64_t* ends = text.ends
    cdef const uint8_t* data = text.data
    cdef int64_t mantissa = 0
    cdef int scale = 0
    while row < rows:
        if unlikely(not _read_usual(data + starts[row], ends[row] - starts[row], point,
                                    &mantissa, &scale)):
            break
        if kind == NUMBER:
            (<int64_t*>out)[2 * row] = <int64_t>((<uint64_t>mantissa << 8) | <uint64_t>(scale + 1))
            (<int64_t*>out)[2 * row + 1] = mantissa >> 56
        elif kind == FLOAT64:
            if unlikely(not -EXACT_INTEGERS <= mantissa <= EXACT_INTEGERS
                        or (mantissa == 0 and data[starts[row]] == c"-")):
                break
            (<double*>out)[row] = <double>mantissa / _double_powers[scale]
        elif kind == FLOAT32 or scale or (kind == INT32 and mantissa != <int>mantissa):
            break
        else:
            (<int64_t*>out)[row] = mantissa
        row += 1
    return row


cdef int64_t parse_cells(Column text, NumberFormat style, Column numbers, Column malformed,
                         Column wide) except -1 nogil:
    """Fill `numbers`, which is as long as `text`, and return how many cells were missing words.

    Rows that hold no number go to `malformed`, and those too wide for a cell to `wide`.
    """
    cdef Kind kind = numbers.kind
    cdef int64_t row = 0, stop = 0, misses = 0, words = 0
    cdef uint8_t* out
    cdef Parse outcome
    while True:
        if row >= stop and kind != FLOAT32 and misses <= MOST_MISSES:
            stop = row + in_best_form(_parse_strips, text.data, text.starts + row, text.ends + row,
                                      text.length - row, style.point, kind,
                                      numbers.data + row * numbers.width)
            misses = misses + 1 if stop == row else 0
            row = stop
        if row >= stop:
            stop = min(row + STRIP, text.length) if misses <= MOST_MISSES else text.length
        if kind == NUMBER:  # A constant kind lets the compiler make a loop for it alone.
            row = _parse_usual_rows(text, row, stop, style.point, NUMBER, numbers.data)
        else:
            row = _parse_usual_rows(text, row, stop, style.point, kind, numbers.data)
        if row == text.length:
            break
        if row == stop:
            continue
        out = numbers.data + row * numbers.width
        outcome = _read_unusual(_cell_at(text, row), style, kind, out)
        if outcome != PARSED:
            memset(out, 0, numbers.width)
            numbers.mark_missing(row)
        if outcome == MALFORMED and not text.is_missing(row):
            malformed.push_integer(row)
        elif outcome == TOO_WIDE:
            wide.push_integer(row)
        words += outcome == MISSING_WORD
        row += 1
    for row in range(text.length if style.checks_plain else 0):
        if numbers.is_missing(row):
            continue
        if style.has_numeric_words and style.means_missing(_cell_at(text, row)):
            words += 1
        elif style.refuses(_cell_at(text, row)):
            malformed.push_integer(row)
        else:
            continue
        memset(numbers.data + row * numbers.width, 0, numbers.width)
        numbers.mark_missing(row)
    if text.valid:
        for row in range(text.length):
            if not text.valid[row]:
                numbers.mark_missing(row)
    return words


cdef tuple _parse_numbers(Column text, Kind kind, NumberFormat style):
    require_kind(text, TEXT, RAW)
    if kind not in (INT32, INT64, FLOAT32, FLOAT64, NUMBER):
        raise TypeError(f"text cannot be parsed as {Kind(kind).name}")
    cdef Column numbers = filled_column(kind, text.length)
    cdef Column malformed = new_column(INT64, 0), wide = new_column(INT64, 0)
    cdef uint8_t plain[MAX_NUMBER_LENGTH + 1]
    cdef int64_t size, words
    with nogil:
        words = parse_cells(text, style, numbers, malformed, wide)
    if wide.length:
        values = {}
        for row in wide.to_list():
            size = _make_plain(_cell_at(text, row), style, plain)
            value = exact_context().create_decimal((<char*>plain)[:size].decode("ascii"))
            values[row] = int(value) if value.as_tuple().exponent >= 0 else value
        numbers = with_wide(numbers, values)
    return numbers, sorted(malformed.to_list()), words


def parse_numbers(Column text not None, Kind kind, uint8_t point=c".", uint8_t thousands=0):
    return _parse_numbers(text, kind, NumberFormat(point, thousands))[:2]
