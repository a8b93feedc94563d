# Values as Hadoop prints them.
from libc.math cimport fabs, isinf, signbit
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy, memmove, memset

from fastmr._kernels.bits cimport copy_bytes, load_word
from fastmr._kernels.number cimport (
    TAG_DOUBLE, Number, double_from_bits, mantissa_of, tag_of, uint128, unwrap_double,
    write_shortest, write_two_digits, write_unsigned)

cdef enum:
    LONGEST_SCALAR = 256  # A decimal with the largest scale, printed in full.


cdef inline int write_integer(int64_t value, uint8_t* out) noexcept nogil:
    out[0] = c"-"
    if value < 0:
        return 1 + write_unsigned(-<uint64_t>value, out + 1)
    return write_unsigned(value, out)


cdef int write_number(Number number, uint8_t* out) noexcept nogil:
    cdef int size, zeros, scale = max(tag_of(number) - 1, 0)
    cdef bint negative = number < 0
    cdef uint128 magnitude = -mantissa_of(number) if negative else mantissa_of(number)
    cdef uint8_t* digits = out + negative
    if scale == TAG_DOUBLE - 1:
        return write_double(unwrap_double(number), False, out)
    out[0] = c"-"
    if magnitude >> 64:
        size = snprintf(<char*>digits, 48, "%llu%019llu",
                        <unsigned long long>(magnitude // <uint128>_powers[19]),
                        <unsigned long long>(magnitude % <uint128>_powers[19]))
    else:
        size = write_unsigned(<uint64_t>magnitude, digits)
    if scale:
        zeros = scale + 1 - size
        if zeros > 0:
            memmove(digits + zeros, digits, size)
            memset(digits, c"0", zeros)
            size += zeros
        memmove(digits + size - scale + 1, digits + size - scale, scale)
        digits[size - scale] = c"."
        size += 1
    return negative + size


cdef inline int _write_word(const char* word, int size, uint8_t* out) noexcept nogil:
    memcpy(out, word, size)
    return size


cdef inline int _write_few_places(double value, uint8_t* out) noexcept nogil:
    """Write a value from 0.001 to 1e7 that has at most four places, as prices do. Or return 0.

    No two decimals of so few digits give one double, so these digits are the shortest.
    """
    cdef int64_t scaled = <int64_t>(value * 10000 + 0.5)
    if <double>scaled / 10000 != value:
        return 0
    cdef int point = write_unsigned(scaled // 10000, out)
    cdef unsigned places = scaled % 10000
    out[point] = c"."
    _write_pair(places // 100, out + point + 1)
    _write_pair(places % 100, out + point + 3)
    return point + 5 - (places % 10 == 0) - (places % 100 == 0) - (places % 1000 == 0)


cdef int write_double(double value, bint single, uint8_t* out) noexcept nogil:
    """Java's form of the shortest digits: 100.0 and 0.001, but 1.0E7 and 1.0E-4."""
    cdef char text[40]
    cdef char* digits = text + 1
    cdef int size, count, i, exponent = 0, at = 0
    if value != value:
        return _write_word(b"NaN", 3, out)
    if signbit(value):
        out[0], at, value = c"-", 1, fabs(value)
    if isinf(value):
        return at + _write_word(b"Infinity", 8, out + at)
    if 1e-3 <= value < 1e7 and not single:
        size = _write_few_places(value, out + at)
        if size:
            return at + size
    size = write_shortest(<float>value, text) if single else write_shortest(value, text)
    if text[1] == c"e" and value < (1e-37 if single else 1e-307):  # Java prints the closest two.
        size = write_two_digits(value, text)
    count = size - (4 if text[size - 4] == c"e" else 5)
    for i in range(count + 2, size):
        exponent = 10 * exponent + text[i] - c"0"
    if text[count + 1] == c"-":
        exponent = -exponent
    count, text[1] = max(count - 1, 1), text[0]  # The first digit moves onto the point.
    cdef bint plain = -3 <= exponent < 7
    cdef int before_point = exponent + 1 if plain else 1
    if 0 < before_point < count:
        memcpy(out + at, digits, 8)
        out[at + before_point] = c"."
        memcpy(out + at + before_point + 1, digits + before_point, 16)
        at += count + 1
    else:
        for i in range(min(before_point - 1, 0), max(count, before_point + 1)):
            if i == before_point:
                out[at], at = c".", at + 1
            out[at], at = digits[i] if 0 <= i < count else c"0", at + 1
    if not plain:
        out[at] = c"E"
        at += 1 + write_integer(exponent, out + at + 1)
    return at


cdef inline int64_t _floor_divide(int64_t a, int64_t b) noexcept nogil:
    return a // b - (a % b < 0)


cdef inline void _write_pair(unsigned value, uint8_t* out) noexcept nogil:
    out[0], out[1] = c"0" + value // 10, c"0" + value % 10


cdef inline int date_size(int64_t days) noexcept nogil:
    cdef uint8_t text[48]
    return 10 if -719162 <= days <= 2932896 else _write_date(days, text)  # The years 1 to 9999.


cdef int _write_date(int64_t days, uint8_t* out) noexcept nogil:
    # Years that start in March put the leap day last, and make the months a steady 153 days to 5.
    cdef int64_t since = days + 719468, cycles = _floor_divide(since, 146097)
    since -= cycles * 146097
    cdef int64_t century = min(since // 36524, 3)
    since -= century * 36524
    cdef int64_t year = (4 * since + 3) // 1461
    since -= 1461 * year // 4
    cdef int64_t month = (5 * since + 2) // 153
    year += 400 * cycles + 100 * century + (month >= 10)
    cdef int at = 4
    if 0 <= year <= 9999:
        _write_pair(year // 100, out)
        _write_pair(year % 100, out + 2)
    else:
        at = snprintf(<char*>out, 32, "%04lld", <long long>year)
    out[at] = out[at + 3] = c"-"
    _write_pair((month + 2) % 12 + 1, out + at + 1)
    _write_pair(since - (153 * month + 2) // 5 + 1, out + at + 4)
    return at + 6


cdef int _write_moment(int64_t ticks, Kind kind, uint8_t* out) noexcept nogil:
    cdef int64_t per_second = 1000000000 if kind >= TIMESTAMP_NS else 1000000
    cdef int64_t seconds = _floor_divide(ticks, per_second), days = _floor_divide(seconds, 86400)
    cdef int nanos = (ticks % per_second + per_second) % per_second * (1000000000 // per_second)
    cdef int clock = seconds - days * 86400, at = _write_date(days, out)
    out[at], out[at + 3], out[at + 6] = c" ", c":", c":"
    _write_pair(clock // 3600, out + at + 1)
    _write_pair(clock // 60 % 60, out + at + 4)
    _write_pair(clock % 60, out + at + 7)
    at += 9
    if nanos:
        write_unsigned(1000000000 + nanos, out + at)  # The point takes the place of the 1.
        out[at] = c"."
        at += 7 if nanos % 1000 == 0 else 10
    return at + (_write_word(b"+00:00", 6, out + at) if kind in (INSTANT, INSTANT_NS) else 0)


cdef inline int moment_size(int64_t ticks, Kind kind) noexcept nogil:
    cdef bint in_nanos = kind >= TIMESTAMP_NS
    cdef int64_t micros = _floor_divide(ticks, 1000) if in_nanos else ticks
    cdef int fraction = 10 if in_nanos and ticks % 1000 else 7 if micros % 1000000 else 0
    return (date_size(_floor_divide(micros, 86400000000)) + 9 + fraction
            + 6 * (kind in (INSTANT, INSTANT_NS)))


cdef inline int integer_size(int64_t value) noexcept nogil:
    return (value < 0) + max(1, count_digits(-<Number>value if value < 0 else <Number>value))


cdef inline int put(Buffer out, const void* text, int64_t size) except -1 nogil:
    out.reserve(out.size + size)
    memcpy(out.data + out.size, text, size)
    out.size += size
    return 0


cdef inline int put_byte(Buffer out, uint8_t byte) except -1 nogil:
    out.reserve(out.size + 1)
    out.data[out.size] = byte
    out.size += 1
    return 0


cdef int _put_box(Buffer out, const uint8_t* box) except -1 nogil:
    cdef uint32_t i
    cdef const uint8_t* item = box + 5
    out.reserve(out.size + LONGEST_SCALAR)
    if box[0] == BOX_STR or box[0] == BOX_BYTES:
        put(out, item, box_count(box))
    elif box[0] == BOX_INT:
        out.size += write_integer(<int64_t>load_word(box + 1), out.data + out.size)
    elif box[0] == BOX_FLOAT:
        out.size += write_double(double_from_bits(load_word(box + 1)), False, out.data + out.size)
    elif box[0] == BOX_DECIMAL:
        out.size += write_number(box_decimal(box), out.data + out.size)
    elif box[0] == BOX_TRUE or box[0] == BOX_FALSE:
        _put_bool(out, box[0] == BOX_TRUE)
    elif box[0] == BOX_PICKLE:
        with gil:
            _put_foreign(out, _unbox(box))
    elif box[0] != BOX_NONE:
        put(out, b"[", box[0] == BOX_LIST)
        for i in range(box_count(box)):
            if i and box[0] == BOX_LIST:
                put(out, b", ", 2)
            elif i:
                put_byte(out, c"\t")
            _put_box(out, item)
            item = box_end(item)
        put(out, b"]", box[0] == BOX_LIST)
    return 0


cdef inline int _put_bool(Buffer out, bint value) except -1 nogil:
    return put(out, b"true", 4) if value else put(out, b"false", 5)


cdef int _put_foreign(Buffer out, object value) except -1:
    if isinstance(value, (tuple, float)):  # A named tuple, say.
        plain = tuple(value) if isinstance(value, tuple) else float(value)
        return put_value(out, Column.of(OBJECT, [plain]), 0)
    if type(value) is int or is_decimal(value):
        value = format(exact_context().create_decimal(value), "f")
    cdef bytes text = text_bytes(str(value))
    return put(out, <const char*>text, len(text))


cdef inline int put_value(Buffer out, Column column, int64_t row) except -1 nogil:
    cdef int64_t size
    if column.is_missing(row):
        return 0
    if column.kind <= RAW:
        size = column.ends[row] - column.starts[row]
        out.reserve(out.size + size)
        copy_bytes(out.data + out.size, column.data + column.starts[row], size)
        out.size += size
        return 0
    return _put_non_text(out, column, row)


cdef int _put_non_text(Buffer out, Column column, int64_t row) except -1 nogil:
    cdef Kind kind = column.kind
    cdef int64_t i
    cdef char digits[4]
    out.reserve(out.size + LONGEST_SCALAR)
    cdef uint8_t* at = out.data + out.size
    if kind == INT64 or kind == INT32:
        out.size += write_integer((<int64_t*>column.data)[row], at)
    elif kind == NUMBER:
        out.size += write_number((<Number*>column.data)[row], at)
    elif kind == OBJECT:
        _put_box(out, column.data + column.starts[row])
    elif holds_doubles(kind):
        out.size += write_double((<double*>column.data)[row], kind == FLOAT32, at)
    elif kind == INDEX:
        out.size += write_unsigned((<uint32_t*>column.data)[row], at)
    elif kind == BOOL:
        _put_bool(out, (<int64_t*>column.data)[row] != 0)
    elif kind == DATE:
        out.size += _write_date((<int64_t*>column.data)[row], at)
    elif kind == BINARY:
        for i in range(column.starts[row], column.ends[row]):
            snprintf(digits, 4, "%02x ", column.data[i])
            put(out, digits, 3 - (i + 1 == column.ends[row]))
    elif kind != NOTHING:
        out.size += _write_moment((<int64_t*>column.data)[row], kind, at)
    return 0


cdef Column printed(Column column):
    """The column as text, in which a missing value is empty."""
    if column.kind <= RAW and column.valid == NULL:
        return column
    cdef Column text = new_column(TEXT, column.length)
    cdef Buffer out = text.bytes_held
    cdef int64_t row = 0
    with nogil:
        if column.valid == NULL and column.kind in (INT32, INT64, NUMBER):
            out.reserve(21 * column.length)
            row = _print_integers(column, out.data, text.ends)
            out.size = text.starts[row]
        for row in range(row, column.length):
            put_value(out, column, row)
            text.ends[row] = out.size
    text.data, text.length = out.data, column.length
    return text


cdef int64_t _print_integers(Column column, uint8_t* out, int64_t* ends) noexcept nogil:
    """Return the first row that is not an int64."""
    cdef int64_t row, value, at = 0
    cdef const uint8_t* data = column.data
    cdef bint in_cells = column.kind == NUMBER
    for row in range(column.length):
        if in_cells and not is_int64((<Number*>data)[row]):
            return row
        value = <int64_t>mantissa_of((<Number*>data)[row]) if in_cells else (<int64_t*>data)[row]
        at += write_integer(value, out + at)
        ends[row] = at
    return column.length
