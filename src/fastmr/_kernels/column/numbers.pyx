# Arithmetic on, and conversion of, the cells that number.pxd lays out.
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._kernels.bits cimport leading_zeros
from fastmr._kernels.number cimport (
    MAX_DIGITS, TAG_DOUBLE, TAG_EMPTY, TAG_INTEGER, Number, add_overflows, make_number,
    mantissa_of, multiply_overflows, ordered_bits, read_double, tag_of, unwrap_double, wrap_double)

cdef enum:
    EXACT_POWERS = 23  # 10**22 is the last power of ten that a double holds exactly.

cdef int64_t EXACT_INTEGERS = <int64_t>1 << 53
cdef Number _powers[MAX_DIGITS + 2]
cdef double _double_powers[EXACT_POWERS]
cdef object _exact_context = None


cdef void _fill_powers() noexcept:
    cdef int i
    _powers[0] = 1
    for i in range(1, MAX_DIGITS + 2):
        _powers[i] = _powers[i - 1] * 10
    for i in range(EXACT_POWERS):
        _double_powers[i] = <double>_powers[i]


_fill_powers()


cdef object exact_context():
    """The decimal context in which nothing is rounded."""
    global _exact_context
    if _exact_context is None:
        import decimal
        _exact_context = decimal.Context(
            prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
    return _exact_context


cdef bint rescale(Number* number, int tag) noexcept nogil:
    """Give a decimal more digits after the point. Return False, and leave it, if it overflows."""
    cdef int more = tag - tag_of(number[0])
    cdef Number scaled = number[0] - tag_of(number[0])
    if scaled and (more > MAX_DIGITS or multiply_overflows(scaled, _powers[more], &scaled)):
        return False
    number[0] = scaled + tag
    return True


cdef inline double number_to_double(Number number) noexcept nogil:
    cdef int scale = tag_of(number) - 1
    cdef Number mantissa = mantissa_of(number)
    cdef uint8_t text[256]
    cdef double value = 0
    if scale == TAG_DOUBLE - 1:
        return unwrap_double(number)
    if 0 <= scale < EXACT_POWERS and -EXACT_INTEGERS <= mantissa <= EXACT_INTEGERS:
        return <double><int64_t>mantissa / _double_powers[scale]  # Both exact: rounded once.
    read_double(text, write_number(number, text), &value)
    return value


cdef bint add_numbers(Number* total, Number value) noexcept nogil:
    """Add any two cells. Return False, and leave `total`, if the sum is too wide."""
    cdef Number result = total[0]
    cdef int tag = max(tag_of(result), tag_of(value))
    if tag_of(result) == TAG_EMPTY:
        result = make_number(0, 0)
    if tag == TAG_DOUBLE:
        total[0] = wrap_double(number_to_double(result) + number_to_double(value))
        return True
    if not rescale(&result, tag) or not rescale(&value, tag):
        return False
    if add_overflows(result, value - tag, &result):
        return False
    total[0] = result
    return True


cdef int compare_numbers(Number a, Number b) noexcept nogil:
    cdef int tag = max(tag_of(a), tag_of(b))
    cdef uint64_t left, right
    if tag == TAG_DOUBLE:
        left, right = ordered_bits(number_to_double(a)), ordered_bits(number_to_double(b))
        return (left > right) - (left < right)
    if not rescale(&a, tag):  # Too wide for b's scale, so further from zero than b.
        return 1 if a > 0 else -1
    if not rescale(&b, tag):
        return -1 if b > 0 else 1
    return (a > b) - (a < b)


cdef inline int count_digits(Number magnitude) noexcept nogil:
    cdef uint64_t high = <uint64_t>(magnitude >> 64)
    cdef int bits = 128 - leading_zeros(high) if high else 64 - leading_zeros(magnitude | 1)
    cdef int digits = bits * 1233 >> 12  # Times log 2.
    if high == 0:  # A comparison of 128 bits would branch.
        return digits + <int>(<uint64_t>magnitude >= <uint64_t>_powers[digits])
    return digits + (magnitude >= _powers[digits])


cdef inline bint is_int64(Number number) noexcept nogil:
    return tag_of(number) == TAG_INTEGER and INT64_MIN <= mantissa_of(number) <= INT64_MAX


cdef object number_to_decimal(Number number):
    cdef uint8_t text[256]
    cdef int size = write_number(number, text)
    return exact_context().create_decimal((<char*>text)[:size].decode("ascii"))


cdef object number_to_object(Number number):
    if is_int64(number):
        return <int64_t>mantissa_of(number)
    if tag_of(number) == TAG_DOUBLE:
        return unwrap_double(number)
    value = number_to_decimal(number)
    return int(value) if tag_of(number) == TAG_INTEGER else value


cdef bint object_to_number(object value, Number* out) except -1:
    """Convert an int, float or Decimal. Return False if it is too wide or not finite."""
    if isinstance(value, float):
        out[0] = wrap_double(value)
        return True
    if isinstance(value, int) and INT64_MIN <= value <= INT64_MAX:
        out[0] = make_number(<int64_t>value, 0)
        return True
    cdef bytes text = str(exact_context().create_decimal(value)).encode()
    return read_plain_number(text, len(text), out) == PARSED


cdef object add_exactly(object a, object b):
    if isinstance(a, float) or isinstance(b, float):
        return float(exact_context().create_decimal(a)) + float(exact_context().create_decimal(b))
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return exact_context().add(a, b)


def total(Column counts not None):
    cdef int64_t row, count = 0
    if counts.kind != INT64:
        require_kind(counts, INDEX, INDEX)
        return sum_of_counts(counts)
    for row in range(counts.length):
        count += (<int64_t*>counts.data)[row]
    return count


cdef int64_t sum_of_counts(Column counts) noexcept nogil:
    """Of an INDEX column."""
    cdef int64_t count = 0
    cdef uint32_t each
    for each in (<const uint32_t*>counts.data)[:counts.length]:
        count += each
    return count


def largest_scale(Column numbers not None):
    cdef int64_t row
    cdef int tag = TAG_INTEGER
    cdef const Number* cells = <const Number*>numbers.data
    require_kind(numbers, NUMBER, NUMBER)
    with nogil:
        for row in range(numbers.length):
            tag = max(tag, tag_of(cells[row]))
    return tag - 1


def divide(Column sums not None, Column counts not None):
    cdef Column means = filled_column(FLOAT64, common_length((sums, counts)))
    cdef double* out = <double*>means.data
    cdef int64_t row, count
    cdef Number total, divisor
    cdef int scale
    require_kind(counts, INT64, INT64)
    if sums.kind != OBJECT:
        require_kind(sums, NUMBER, NUMBER)
    with nogil:
        for row in range(means.length):
            count, out[row] = (<int64_t*>counts.data)[row], 0
            if count == 0:
                means.mark_missing(row)
                continue
            if sums.kind == NUMBER:
                total = (<Number*>sums.data)[row]
                scale = tag_of(total) - 1
                if scale == TAG_DOUBLE - 1:
                    out[row] = unwrap_double(total) / count
                    continue
                if 0 <= scale < 16 and -EXACT_INTEGERS <= mantissa_of(total) <= EXACT_INTEGERS:
                    divisor = _powers[scale] * count
                    if divisor <= EXACT_INTEGERS:
                        out[row] = <double><int64_t>mantissa_of(total) / <double><int64_t>divisor
                        continue
            with gil:
                out[row] = _divide_exactly(object_at(sums, row), count)
    return means


cdef double _divide_exactly(object total, object count) except? -1:
    if isinstance(total, float):
        return total / count
    numerator, denominator = total.as_integer_ratio()
    try:
        return numerator / (denominator * count)  # Python rounds a quotient of integers once.
    except OverflowError:
        return float("inf") if numerator > 0 else float("-inf")


def cast(Column column not None, Kind kind):
    cdef Column out = filled_column(kind, column.length)
    cdef int64_t row, unfit = -1
    cdef Number number
    if kind == OBJECT:
        return as_objects(column)
    if column.kind == OBJECT:
        column = Column.of(kind, [0 if value is None else float(value) if holds_doubles(kind)
                                  else value for value in column.to_list()]
                           ).with_validity(column.validity)
    if column.kind == kind:
        return column
    require_kind(column, INT32, NUMBER)
    require_kind(out, INT32, NUMBER)
    with nogil:
        for row in range(column.length):
            if column.is_missing(row):
                memset(out.data + row * out.width, 0, out.width)
                out.mark_missing(row)
                continue
            number = number_at(column, row)
            if kind == NUMBER:
                (<Number*>out.data)[row] = number
            elif holds_doubles(kind):
                (<double*>out.data)[row] = (
                    <float>number_to_double(number) if kind == FLOAT32
                    else number_to_double(number))
            elif _fits(number, kind):
                (<int64_t*>out.data)[row] = <int64_t>mantissa_of(number)
            else:
                unfit = row
                break
    if unfit >= 0:
        raise OverflowError(f"{column[unfit]} does not fit {Kind(kind).name}")
    return out


cdef inline Number number_at(Column column, int64_t row) noexcept nogil:
    if column.kind == NUMBER:
        return (<Number*>column.data)[row]
    if holds_doubles(column.kind):
        return wrap_double((<double*>column.data)[row])
    return make_number((<int64_t*>column.data)[row], 0)
