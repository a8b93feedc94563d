# Text to moments.
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastmr._core cimport Column, Kind, new_column
from fastmr._kernels.bits cimport likely, load_word
from fastmr._kernels.cursor cimport Cursor, at_digit, digits, skip, skip_digits

cdef enum:
    DATE_SIZE = 10  # Of 2024-03-31, or of 31/03/2024.
    KNOWN_DATES = 1024
    DAYS_BEFORE_1970 = 719162  # Counted from 0001-01-01.
    DAYS_BEFORE_10000 = 3652059

cdef int64_t MICROS = 1000000
cdef int[13] _DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]
cdef const char* _MONTHS = (b"january february march april may june july august september october "
                            b"november december ")
cdef const char* _WEEKDAYS = b"monday tuesday wednesday thursday friday saturday sunday "

# Rows far outnumber their dates, so the dates that a chunk has had are remembered.
cdef struct KnownDate:
    uint8_t text[DATE_SIZE]
    bint is_filled
    int64_t ticks

cdef struct Moment:
    int year, month, day, day_of_year, hour, minute, second, micros
    int offset  # Seconds ahead of UTC.


cdef inline bint _is_leap(int year) noexcept nogil:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


cdef inline int _days_before(int year, int month) noexcept nogil:
    """The days from 0001-01-01 to the first of this month, which may be 13."""
    cdef unsigned past = year - 1
    return (365 * past + past // 4 - past // 100 + past // 400 + _DAYS_BEFORE_MONTH[month - 1]
            + (month > 2 and _is_leap(year)))


cdef inline int _fraction(Cursor* text) noexcept nogil:
    cdef const uint8_t* start = text.at
    cdef int _, micros = digits(text, 1, 6)
    for _ in range(6 - (text.at - start)):
        micros *= 10
    skip_digits(text, 0)
    return micros


cdef int _zone(Cursor* text) noexcept nogil:
    cdef int hours, minutes = 0
    if text.end - text.at >= 3 and memcmp(text.at, b"UTC", 3) == 0:
        text.at += 3
        return 0
    if skip(text, c"Z") or skip(text, c"z"):
        return 0
    cdef bint behind = skip(text, c"-")
    text.failed |= not (behind or skip(text, c"+"))
    hours = digits(text, 2, 2)
    if skip(text, c":") or at_digit(text):
        minutes = digits(text, 2, 2)
    text.failed |= hours > 23 or minutes > 59
    return (-60 if behind else 60) * (60 * hours + minutes)


cdef int _name(Cursor* text, const char* names) noexcept nogil:
    """Read one of `names`, whole or its first three letters, and return its number from 1."""
    cdef int size, number = 1
    while names[0]:
        size = 0
        while names[size] != c" " and text.at + size < text.end and (
                text.at[size] | 0x20 == names[size]):
            size += 1
        if size >= 3:
            text.at += size if names[size] == c" " else 3
            return number
        while names[size] != c" ":
            size += 1
        names, number = names + size + 1, number + 1
    text.failed = True
    return 1


cdef inline void _read_iso(Cursor* text, Moment* moment) noexcept nogil:
    moment.year = digits(text, 4, 4)
    text.failed |= not skip(text, c"-")
    moment.month = digits(text, 2, 2)
    text.failed |= not skip(text, c"-")
    moment.day = digits(text, 2, 2)
    if not (skip(text, c"T") or skip(text, c" ") or skip(text, c"t")):
        return
    moment.hour = digits(text, 1, 2)
    if skip(text, c":"):
        moment.minute = digits(text, 2, 2)
        if skip(text, c":"):
            moment.second = digits(text, 2, 2)
            if skip(text, c".") or skip(text, c","):
                moment.micros = _fraction(text)
    if text.at < text.end:
        skip(text, c" ")
        moment.offset = _zone(text)


cdef void _read_pattern(Cursor* text, const char* pattern, Moment* moment) noexcept nogil:
    cdef char code
    cdef bint twelve_hours = False, afternoon = False
    while pattern[0] and not text.failed:
        code = pattern[1] if pattern[0] == c"%" else 0
        if pattern[0] == c" ":
            text.failed |= not skip(text, c" ")
            while skip(text, c" "):
                pass
        elif code == 0 or code == c"%":
            text.failed |= not skip(text, pattern[0])
        elif code == c"Y":
            moment.year = digits(text, 4, 4)
        elif code == c"y":
            moment.year = 1969 + (digits(text, 2, 2) + 31) % 100
        elif code == c"m":
            moment.month = digits(text, 1, 2)
        elif code in b"bB":
            moment.month = _name(text, _MONTHS)
        elif code in b"aA":
            _name(text, _WEEKDAYS)
        elif code == c"d":
            moment.day = digits(text, 1, 2)
        elif code == c"j":
            moment.day_of_year = digits(text, 1, 3)
            text.failed |= moment.day_of_year == 0
        elif code in b"HI":
            moment.hour, twelve_hours = digits(text, 1, 2), code == c"I"
            text.failed |= twelve_hours and not 1 <= moment.hour <= 12
        elif code == c"M":
            moment.minute = digits(text, 1, 2)
        elif code == c"S":
            moment.second = digits(text, 1, 2)
        elif code == c"f":
            moment.micros = _fraction(text)
        elif code == c"p":
            afternoon = skip(text, c"P") or skip(text, c"p")
            text.failed |= not ((afternoon or skip(text, c"A") or skip(text, c"a"))
                                and (skip(text, c"M") or skip(text, c"m")))
        elif code == c"z":
            moment.offset = _zone(text)
        else:
            text.failed = True
        pattern += 1 + (code != 0)
    if twelve_hours:
        moment.hour = moment.hour % 12 + 12 * afternoon


cdef inline bint _to_ticks(Moment* moment, Kind kind, int64_t* out) noexcept nogil:
    """Return False if there is no such moment."""
    if not (moment.year and 1 <= moment.month <= 12 and moment.day and moment.hour < 24
            and moment.minute < 60 and moment.second <= 60):
        return False
    cdef int64_t days = _days_before(moment.year, moment.month) + moment.day - 1
    cdef int following = moment.month + 1
    if moment.day_of_year:
        days, following = _days_before(moment.year, 1) + moment.day_of_year - 1, 13
    if (moment.day > 28 or moment.day_of_year) and days >= _days_before(moment.year, following):
        return False
    days -= DAYS_BEFORE_1970
    cdef int64_t seconds = 60 * (60 * (24 * days + moment.hour) + moment.minute) + min(
        moment.second, 59) - (moment.offset if kind == Kind.INSTANT else 0)
    out[0] = days if kind == Kind.DATE else seconds * MICROS + moment.micros
    return True


cdef inline uint64_t _pairs(const uint8_t* text, uint64_t zeros, uint64_t digit_bytes,
                            uint64_t* faults) noexcept nogil:
    """Compare 8 bytes with a template in which digits are zeros. Each byte of the result is the
    number that the digit there and the next one spell."""
    cdef uint64_t word = load_word(text) ^ zeros
    faults[0] |= (word & ~digit_bytes) | ((word + 0x7676767676767676ULL | word)
                                          & 0x8080808080808080ULL)
    return word * 10 + (word >> 8)


cdef inline bint _read_usual_iso(const uint8_t* text, int64_t size, Moment* moment) noexcept nogil:
    """Read exactly 2024-03-31, or 2024-03-31 23:59:59 with a space or a T."""
    cdef uint64_t faults = 0
    cdef uint64_t start = _pairs(text, load_word(b"0000-00-"), 0x00FFFF00FFFFFFFFULL, &faults)
    cdef uint64_t rest = _pairs(text + 2, load_word(b"00-00-00"), 0xFFFF00FFFF00FFFFULL, &faults)
    moment.year = 100 * <uint8_t>start + <uint8_t>rest
    moment.month, moment.day = <uint8_t>(rest >> 24), <uint8_t>(rest >> 48)
    if size == 19 and text[10] in b" T":
        rest = _pairs(text + 11, load_word(b"00:00:00"), 0xFFFF00FFFF00FFFFULL, &faults)
        moment.hour, moment.minute = <uint8_t>rest, <uint8_t>(rest >> 24)
        moment.second = <uint8_t>(rest >> 48)
        return faults == 0
    return faults == 0 and size == 10


cdef inline KnownDate* _place_among(KnownDate* known, const uint8_t* text) noexcept nogil:
    cdef uint64_t mixed = (load_word(text) * 31 + load_word(text + 2)) * 0x9E3779B97F4A7C15ULL
    return known + (mixed >> 54) % <uint64_t>KNOWN_DATES


cdef inline void _remember(KnownDate* date, const uint8_t* text, int64_t ticks) noexcept nogil:
    if date:
        memcpy(date.text, text, DATE_SIZE)
        date.is_filled, date.ticks = True, ticks


cdef int _parse_moments(Column text, const char* pattern, Column moments,
                        Column malformed) except -1 nogil:
    moments.refill(text.length)
    cdef int64_t* out = <int64_t*>moments.data
    cdef int64_t row
    cdef Kind kind = moments.kind
    cdef Cursor cursor
    cdef Moment moment
    cdef KnownDate known[KNOWN_DATES]
    cdef KnownDate* date
    memset(known, 0, sizeof(known))
    for row in range(text.length):
        cursor = Cursor(text.data + text.starts[row], text.data + text.ends[row], False)
        moment = Moment(1900, 1, 1, 0, 0, 0, 0, 0, 0)
        out[row] = 0
        if text.valid and not text.valid[row]:
            moments.mark_missing(row)
            continue
        date = _place_among(known, cursor.at) if cursor.end - cursor.at == DATE_SIZE else NULL
        if date and date.is_filled and memcmp(date.text, cursor.at, DATE_SIZE) == 0:
            out[row] = date.ticks
            continue
        if likely(pattern == NULL and _read_usual_iso(cursor.at, cursor.end - cursor.at, &moment)
                  and _to_ticks(&moment, kind, out + row)):
            _remember(date, cursor.at, out[row])
            continue
        while skip(&cursor, c" "):
            pass
        while cursor.end > cursor.at and (cursor.end - 1)[0] == c" ":
            cursor.end -= 1
        if cursor.at == cursor.end:
            moments.mark_missing(row)
            continue
        moment = Moment(1900, 1, 1, 0, 0, 0, 0, 0, 0)
        if pattern:
            _read_pattern(&cursor, pattern, &moment)
        else:
            _read_iso(&cursor, &moment)
        if cursor.failed or cursor.at < cursor.end or not _to_ticks(&moment, kind, out + row):
            moments.mark_missing(row)
            malformed.push_integer(row)
        else:
            _remember(date, text.data + text.starts[row], out[row])
    return 0


def parse_moments(Column text not None, Kind kind, bytes pattern=None):
    expect(text, Kind.TEXT, Kind.RAW)
    cdef Column moments = new_column(kind, 0), malformed = new_column(Kind.INT64, 0)
    expect(moments, Kind.DATE, Kind.INSTANT)
    cdef const char* codes = NULL
    if pattern is not None:
        codes = pattern
    with nogil:
        _parse_moments(text, codes, moments, malformed)
    return moments, malformed.to_list()
