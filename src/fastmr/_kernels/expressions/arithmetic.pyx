# Arithmetic, comparisons and logic, a column at a time. They cover most expressions, and unlike
# compiled code they cost nothing to start. Any value that is out of the ordinary, such as a very
# long number or a zero divisor, leaves its whole chunk to the expression's Python code.
cimport cython
from libc.stdint cimport int64_t, uint8_t

from fastmr._core cimport (
    Column, Kind, compare_numbers, number_as_double, rescale, reused_column, reused_spans)
from fastmr._kernels.bits cimport compare_bytes, likely, unlikely
from fastmr._kernels.number cimport (
    MAX_SCALE, TAG_DOUBLE, Number, make_number, mantissa_of, tag_of)

cpdef enum Opcode:
    ADD
    SUBTRACT
    MULTIPLY
    DIVIDE
    COMPARE
    TO_EXACT
    TO_FLOAT
    NOT
    BLANK_AS_MISSING
    IS_MISSING
    AND
    OR


cdef struct Operand:
    const uint8_t* data
    const uint8_t* valid
    int64_t step  # 0 for a constant, which is a column of one row


cdef inline Operand _operand(Column column, bint is_constant) noexcept nogil:
    return Operand(column.data, column.valid, not is_constant)


cdef inline bint _is_short(Number number) noexcept nogil:
    """Whether it is exact, with a mantissa of at most 56 bits."""
    return <Number><int64_t>number == number and tag_of(number) != TAG_DOUBLE


cdef inline bint _fits_double(int64_t whole) noexcept nogil:
    return -(1LL << 53) <= whole <= 1LL << 53


cdef inline bint _exact_arithmetic(Opcode opcode, Operand left, Operand right,
                                   Column out) noexcept nogil:
    cdef Number* cells = <Number*>out.data
    cdef const uint8_t* valid = out.valid
    cdef Number a, b
    cdef int64_t row
    cdef int tag
    for row in range(out.length):
        a, b = (<Number*>left.data)[row * left.step], (<Number*>right.data)[row * right.step]
        if unlikely(valid and not valid[row]):
            a, b = make_number(0, 0), make_number(1, 0)
        if unlikely(not (_is_short(a) and _is_short(b))):
            return False
        if opcode == MULTIPLY:
            tag = tag_of(a) + tag_of(b) - 1
            if unlikely(tag > MAX_SCALE + 1):
                return False
            cells[row] = make_number(<Number>(<int64_t>a >> 8) * (<int64_t>b >> 8), tag - 1)
            continue
        tag = max(tag_of(a), tag_of(b))
        if tag_of(a) != tag_of(b) and not (
                rescale(&a, tag) and rescale(&b, tag) and _is_short(a) and _is_short(b)):
            return False
        if opcode != DIVIDE:
            cells[row] = a + (b - tag) if opcode == ADD else a - (b - tag)
        elif mantissa_of(b) and _fits_double(<int64_t>a >> 8) and _fits_double(<int64_t>b >> 8):
            (<double*>cells)[row] = <double>(<int64_t>a >> 8) / <double>(<int64_t>b >> 8)
        else:
            return False
    return True


cdef inline bint _float_arithmetic(Opcode opcode, Operand left, Operand right,
                                   Column out) noexcept nogil:
    cdef double a, b
    cdef int64_t row
    for row in range(out.length):
        a, b = (<double*>left.data)[row * left.step], (<double*>right.data)[row * right.step]
        if opcode == DIVIDE and b == 0 and not (out.valid and not out.valid[row]):
            return False
        (<double*>out.data)[row] = (a + b if opcode == ADD else a - b if opcode == SUBTRACT
                                    else a * b if opcode == MULTIPLY else a / b)
    return True


@cython.final
cdef class Instruction:
    cdef Opcode opcode
    cdef int64_t left, right
    cdef int accepted  # A bit each for below, equal, above and unordered.
    cdef Column out

    def __init__(self, Opcode opcode, Kind kind, int64_t left, int64_t right, int accepted=0):
        self.opcode, self.left, self.right, self.accepted = opcode, left, right, accepted
        self.out = reused_spans(kind) if opcode == BLANK_AS_MISSING else reused_column(kind)

    cdef int run(self, Column a, Column b, bint is_a_constant, bint is_b_constant,
                 int64_t rows) except -1 nogil:
        """Return whether it has filled `out`."""
        cdef Operand left = _operand(a, is_a_constant), right = _operand(b, is_b_constant)
        if self.opcode == BLANK_AS_MISSING:
            return self._without_blanks(a)
        self.out.refill(rows)
        if self.opcode >= IS_MISSING:
            return self._logic(left, right)
        self._mark_missing(left)
        self._mark_missing(right)
        if self.opcode == COMPARE:
            return self._compare(a, b, left, right)
        if self.opcode > COMPARE:
            return self._convert(a, left)
        if a.kind != Kind.NUMBER:
            return _float_arithmetic(self.opcode, left, right, self.out)
        if self.opcode == MULTIPLY:  # A constant lets the C++ compiler make a loop for it alone.
            return _exact_arithmetic(MULTIPLY, left, right, self.out)
        return _exact_arithmetic(self.opcode, left, right, self.out)

    cdef int _mark_missing(self, Operand operand) except -1 nogil:
        cdef int64_t row
        cdef uint8_t* valid
        if operand.valid:
            if self.out.valid == NULL:
                self.out.mark_missing(0)
                self.out.valid[0] = 1
            valid = self.out.valid
            for row in range(self.out.length):
                valid[row] &= operand.valid[row] != 0
        return 0

    cdef int _without_blanks(self, Column text) except -1 nogil:
        cdef int64_t row
        self.out.point_into(text, text.length)
        for row in range(text.length):
            self.out.starts[row], self.out.ends[row] = text.starts[row], text.ends[row]
            if text.starts[row] == text.ends[row] or (text.valid and not text.valid[row]):
                self.out.mark_missing(row)
        return True

    cdef int _convert(self, Column column, Operand given) except -1 nogil:
        cdef const int64_t* integers = <const int64_t*>given.data
        cdef int64_t row
        for row in range(self.out.length):
            if self.opcode == TO_EXACT:
                (<Number*>self.out.data)[row] = make_number(integers[row * given.step], 0)
            elif self.opcode == NOT:
                (<int64_t*>self.out.data)[row] = not integers[row * given.step]
            elif given.valid and not given.valid[row]:
                (<double*>self.out.data)[row] = 0
            elif tag_of((<Number*>given.data)[row * given.step]) == TAG_DOUBLE:
                return False
            else:
                (<double*>self.out.data)[row] = number_as_double(column, row * given.step)
        return True

    cdef bint _compare(self, Column a, Column b, Operand left, Operand right) noexcept nogil:
        cdef int64_t* out = <int64_t*>self.out.data
        cdef const uint8_t* valid = self.out.valid
        cdef Kind kind = a.kind
        cdef int64_t row, i, j, whole, other
        cdef Number m, n
        cdef double x, y
        cdef int order
        for row in range(self.out.length):
            i, j = row * left.step, row * right.step
            if valid and not valid[row]:
                order = 0
            elif kind == Kind.NUMBER:
                m, n = (<Number*>left.data)[i], (<Number*>right.data)[j]
                if tag_of(m) == TAG_DOUBLE or tag_of(n) == TAG_DOUBLE:
                    return False
                order = (<int>(m > n) - <int>(m < n) if likely(tag_of(m) == tag_of(n))
                         else compare_numbers(m, n))
            elif kind <= Kind.RAW:
                order = compare_bytes(left.data + a.starts[i], a.ends[i] - a.starts[i],
                                      right.data + b.starts[j], b.ends[j] - b.starts[j])
                order = <int>(order > 0) - <int>(order < 0)
            elif kind >= Kind.FLOAT32:
                x, y = (<double*>left.data)[i], (<double*>right.data)[j]
                order = 2 if x != x or y != y else <int>(x > y) - <int>(x < y)
            else:
                whole, other = (<int64_t*>left.data)[i], (<int64_t*>right.data)[j]
                order = <int>(whole > other) - <int>(whole < other)
            out[row] = self.accepted >> (order + 1) & 1
        return True

    cdef int _logic(self, Operand left, Operand right) except -1 nogil:
        cdef int64_t* out = <int64_t*>self.out.data
        cdef bint has_left, has_right, is_settled, settling = self.opcode == OR
        cdef int64_t row
        for row in range(self.out.length):
            has_left = left.valid == NULL or left.valid[row]
            if self.opcode == IS_MISSING:
                out[row] = not has_left
                continue
            has_right = right.valid == NULL or right.valid[row]
            is_settled = (has_left & ((<int64_t*>left.data)[row * left.step] == settling)) | (
                has_right & ((<int64_t*>right.data)[row * right.step] == settling))
            out[row] = is_settled == settling
            if not (has_left and has_right or is_settled):
                self.out.mark_missing(row)
        return True
