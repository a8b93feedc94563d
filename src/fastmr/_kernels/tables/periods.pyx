# Moments to the hours, days, weeks, months and years in which they fall, on any zone's clock.
cimport cython
from cpython.object cimport PyObject
from libc.math cimport floor
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr._core cimport (
    Buffer, Chunk, Column, Kind, Operator, new_column, number_as_double, require_width,
    reused_column)
from fastmr._kernels.bits cimport load_word, store_word
from fastmr._kernels.number cimport TAG_INTEGER, Number, mantissa_of, tag_of

cpdef enum Unit:
    MOMENT
    HOUR
    DAY
    WEEK
    MONTH
    YEAR

cdef enum:
    DAY_SECONDS = 86400
    ERA_DAYS = 256  # A zone's changes are looked up for so many days at a time.
    FIRST_ERA = -DAYS_BEFORE_1970 // ERA_DAYS - 1
    ERAS = DAYS_BEFORE_10000 // ERA_DAYS + 3

ERA_SECONDS = ERA_DAYS * DAY_SECONDS
cdef int64_t NO_SECOND = INT64_MAX // 2


cdef inline int64_t _floored(int64_t a, int64_t b) noexcept nogil:
    return a // b - (a % b < 0)


cdef inline bint _is_in_calendar(int64_t day) noexcept nogil:
    return -DAYS_BEFORE_1970 <= day < DAYS_BEFORE_10000 - DAYS_BEFORE_1970


cdef inline unsigned _year_of(unsigned day) noexcept nogil:
    """`day` counts from 0001-01-01. The guess is right or one too low."""
    cdef unsigned year = day * 400U // 146097U + 1
    return year + (day >= <unsigned>_days_before(year + 1, 1))


cdef uint64_t _name_of(int64_t since_1970, Unit unit) noexcept nogil:
    """A year, or the bytes of 2024-03 or 2024-W09. An ISO week is of its Thursday's year."""
    cdef uint8_t out[8]
    cdef unsigned day = since_1970 + DAYS_BEFORE_1970
    if unit == WEEK:
        day = day // 7U * 7U + 3U
    cdef unsigned year = _year_of(day)
    if unit == YEAR:
        return year
    cdef unsigned number = (day - _days_before(year, 1)) // (7U if unit == WEEK else 31U) + 1
    if unit == MONTH:
        number += day >= <unsigned>_days_before(year, number + 1)
    out[0], out[1] = c"0" + year // 1000, c"0" + year // 100 % 10
    out[2], out[3], out[4], out[5] = c"0" + year // 10 % 10, c"0" + year % 10, c"-", c"W"
    out[7] = 0
    out[5 + (unit == WEEK)], out[6 + (unit == WEEK)] = c"0" + number // 10, c"0" + number % 10
    return load_word(out)


cdef inline bint _is_bare_date(Column text, int64_t row) noexcept nogil:
    """Of ISO 8601 that is known to be sound."""
    cdef int64_t start = text.starts[row], end = text.ends[row]
    while text.data[start] == c" ":
        start += 1
    while text.data[end - 1] == c" ":
        end -= 1
    return end - start == 10


@cython.final
cdef class _Clock:
    """A zone's offsets from UTC. Python gives them for each era when it is first met."""
    cdef object changes_in
    cdef Buffer firsts   # for each era, where it is among `changes`, or 0
    cdef Column changes  # pairs of a second and the offset from then on; NO_SECOND ends an era

    def __init__(self, changes_in):
        self.changes_in, self.firsts = changes_in, Buffer.copy_of(bytes(4 * ERAS))
        self.changes = Column.of(Kind.INT64, [NO_SECOND])

    cdef inline int64_t offset_at(self, int64_t second) except? -1 nogil:
        cdef int64_t era = _floored(second, ERA_DAYS * DAY_SECONDS)
        cdef uint32_t* first = <uint32_t*>self.firsts.data + (era - FIRST_ERA)
        if first[0] == 0:
            with gil:
                self._look_up(era, first)
        cdef const int64_t* change = <const int64_t*>self.changes.data + first[0]
        while change[2] <= second:
            change += 2
        return change[1]

    cdef int _look_up(self, int64_t era, uint32_t* first) except -1:
        listed = [number for change in self.changes_in(era) for number in change]
        if not listed or len(listed) % 2:
            raise ValueError("expected pairs of a second and an offset")
        first[0] = self.changes.length
        for number in (*listed, NO_SECOND):
            self.changes.push_integer(number)
        return 0


cdef class DateReader(Operator):
    cdef int64_t position, per_second
    cdef Unit unit
    cdef bytes pattern_held
    cdef const char* pattern
    cdef _Clock clock
    cdef Column parsed, days, names, added, malformed
    cdef Buffer held  # the columns that it passes on

    def __init__(self, int64_t position, Kind kind, Unit unit=MOMENT, bytes pattern=None,
                 int epoch_digits=0, changes=None):
        kinds = {HOUR: Kind.TIMESTAMP, DAY: Kind.DATE, YEAR: Kind.INT64}
        is_right = (kind == kinds.get(unit, Kind.TEXT) if unit != MOMENT
                    else Kind.DATE <= kind <= Kind.INSTANT)
        if position < 0 or not is_right or not 0 <= epoch_digits <= 9:
            raise ValueError(f"cannot read column {position} as {Kind(kind).name}")
        self.position, self.unit, self.pattern_held, self.held = position, unit, pattern, Buffer()
        self.per_second = int("1" + "0" * epoch_digits)
        if pattern is not None:
            self.pattern = pattern
        self.clock = changes and _Clock(changes)
        self.parsed = reused_column(kind if unit == MOMENT else Kind.INSTANT if changes
                                    else Kind.TIMESTAMP if unit == HOUR else Kind.DATE)
        self.days, self.added = reused_column(Kind.DATE), reused_column(kind)
        self.names, self.malformed = new_column(Kind.INT64, 0), new_column(Kind.INT64, 0)

    def read(self, Column column not None):
        cdef PyObject* found = self._read(column)
        if found == NULL:
            raise TypeError(f"{column!r} holds no dates")
        cdef Column copy = new_column(self.added.kind, column.length)
        copy.extend(<Column>found, 0, column.length)
        return copy, sorted(self.malformed.to_list())

    cdef int push(self, const Chunk* chunk) except -1 nogil:
        require_width(chunk, self.position + 1)
        cdef PyObject* added = self._read(<Column>chunk.columns[self.position])
        if added == NULL or self.malformed.length:
            return Operator.push(self, chunk)
        self.held.reserve(sizeof(PyObject*) * (chunk.width + 1))
        cdef PyObject** columns = <PyObject**>self.held.data
        memcpy(columns, chunk.columns, sizeof(PyObject*) * chunk.width)
        columns[chunk.width] = added
        return self.pass_on(chunk, columns, chunk.width + 1, chunk.rows, NULL)

    cdef PyObject* _read(self, Column source) except? NULL nogil:
        """NULL if the column is of no kind that holds dates."""
        cdef PyObject* moments = <PyObject*>source
        self.malformed.clear()
        if source.kind <= Kind.RAW:
            _parse_moments(source, self.pattern, self.parsed, self.malformed)
            moments = <PyObject*>self.parsed
        elif source.kind <= Kind.OBJECT or source.kind in (Kind.NOTHING, Kind.INDEX):
            return NULL
        if self.unit == MOMENT:
            return moments if (<Column>moments).kind == self.added.kind else NULL
        if (<Column>moments).kind != Kind.DATE or self.unit == HOUR:
            self._find_days_or_hours(<Column>moments, source)
            moments = <PyObject*>self.added if self.unit <= DAY else <PyObject*>self.days
        if self.unit > DAY:
            self._name_periods(<Column>moments)
            moments = <PyObject*>self.added
        return moments

    cdef inline int64_t _second_of(self, Column moments, int64_t row) except? -1 nogil:
        cdef Kind kind = moments.kind
        cdef int64_t ticks = (<int64_t*>moments.data)[row]
        cdef Number number
        cdef double second
        if kind == Kind.TIMESTAMP or kind == Kind.INSTANT:  # Constant divisors are quick.
            return _floored(ticks, 1000000)
        if kind == Kind.TIMESTAMP_NS or kind == Kind.INSTANT_NS:
            return _floored(ticks, 1000000000)
        if kind == Kind.DATE:
            return ticks * DAY_SECONDS if _is_in_calendar(ticks) else NO_SECOND
        if kind == Kind.NUMBER:
            number = (<Number*>moments.data)[row]
            ticks = <int64_t>mantissa_of(number)
            if tag_of(number) == TAG_INTEGER and <Number>ticks == mantissa_of(number):
                kind = Kind.INT64
        if kind < Kind.FLOAT32:
            return ticks if self.per_second == 1 else _floored(ticks, self.per_second)
        second = floor(number_as_double(moments, row) / self.per_second)
        return <int64_t>second if -1e15 < second < 1e15 else NO_SECOND

    cdef int _find_days_or_hours(self, Column moments, Column source) except -1 nogil:
        cdef PyObject* found = <PyObject*>self.added if self.unit <= DAY else <PyObject*>self.days
        (<Column>found).refill(moments.length)
        copy_validity(<Column>found, moments)
        cdef int64_t* out = <int64_t*>(<Column>found).data
        cdef bint moves = self.clock is not None and moments.kind != Kind.DATE
        cdef bint is_iso = source.width == 0 and self.pattern == NULL
        cdef int64_t row, second, day
        for row in range(moments.length):
            out[row] = 0
            if moments.valid and not moments.valid[row]:
                continue
            second = self._second_of(moments, row)
            day = _floored(second, DAY_SECONDS)
            if moves and _is_in_calendar(day) and not (is_iso and _is_bare_date(source, row)):
                second += self.clock.offset_at(second)
                day = _floored(second, DAY_SECONDS)
            if _is_in_calendar(day):
                out[row] = _floored(second, 3600) * 3600 * MICROS if self.unit == HOUR else day
            else:
                (<Column>found).mark_missing(row)
                self.malformed.push_integer(row)
        return 0

    cdef int _name_periods(self, Column days) except -1 nogil:
        """A chunk seldom spans many days. Each is then named once, and its number is a code."""
        cdef const int64_t* given = <const int64_t*>days.data
        cdef const uint8_t* valid = days.valid
        cdef int64_t row, day, rows = days.length, first = INT64_MAX, last = -INT64_MAX
        for row in range(rows):
            if valid == NULL or valid[row]:
                first, last = min(first, given[row]), max(last, given[row])
        cdef bint are_few = _is_in_calendar(first) and _is_in_calendar(last) and (
            last - first + 2 <= rows)
        self.added.codes.refill(rows)
        self.names.refill(last - first + 2 if are_few else rows)
        cdef uint32_t* codes = <uint32_t*>self.added.codes.data
        cdef uint64_t* names = <uint64_t*>self.names.data
        for day in range(self.names.length if are_few else 0):
            names[day] = _name_of(first + day - (day > 0), self.unit)  # Code 0 is for missing.
        for row in range(rows if are_few else 0):
            codes[row] = given[row] - first + 1 if valid == NULL or valid[row] else 0
        for row in range(0 if are_few else rows):
            day = given[row] if valid == NULL or valid[row] else 0
            if not _is_in_calendar(day):
                self.malformed.push_integer(row)
                day = 0
            codes[row], names[row] = row, _name_of(day, self.unit)
        self._write_names(names, codes, rows)
        self.added.code_count = self.names.length if are_few and self.unit != YEAR else 0
        return copy_validity(self.added, days)

    cdef int _write_names(self, const uint64_t* names, const uint32_t* codes,
                          int64_t rows) except -1 nogil:
        cdef int64_t row, size = 7 if self.unit == MONTH else 8
        self.added.clear()
        self.added.reserve(rows, size * rows)
        self.added.length = rows
        cdef uint8_t* out = self.added.data
        cdef int64_t* ends = self.added.ends
        for row in range(rows):
            store_word(out + size * row, names[codes[row]])
        if self.unit != YEAR:
            self.added.longest = size
            for row in range(rows):
                ends[row] = size * (row + 1)
        return 0
