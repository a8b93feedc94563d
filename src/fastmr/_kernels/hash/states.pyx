# Counts, sums and extremes, kept side by side in a row for each key.
#
# A zeroed row is the state of no values. What outgrows a cell moves to a dict of Python numbers,
# so a sum never wraps and only the keys that need it pay.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._kernels.bits cimport likely, unlikely
from fastmr._kernels.number cimport (
    TAG_DOUBLE, TAG_EMPTY, TAG_INTEGER, Number, add_overflows, make_number, ordered_bits, tag_of,
    unwrap_double, wrap_double)


cpdef enum Operation:
    COUNT_ROWS
    COUNT_VALUES
    ADD_COUNTS
    SUM
    MIN
    MAX


cdef enum:
    # Many rows of few keys are added up apart first, each key's count and sum in one word.
    TALLY_KEYS = 256
    TALLY_ROWS = 2048
    COUNT_BITS = 12
    COUNT_MASK = (1 << COUNT_BITS) - 1
    VALUE_BITS = 40


cdef struct State:
    Operation operation
    int64_t column
    int64_t offset


cdef struct Rows:
    uint8_t* first
    int64_t size
    int64_t count


@cython.final
cdef class _States:
    cdef Buffer held
    cdef State* states
    cdef int64_t count, size
    cdef dict wide  # (state, row) -> int or Decimal

    def __cinit__(self, operations):
        self.count, self.wide = len(operations), {}
        self.held = Buffer(sizeof(State) * self.count)
        self.states = <State*>self.held.data
        for i, (operation, column) in enumerate(operations):
            self.states[i] = State(operation, column, self.size)
            self.size += 8 if operation < SUM else 16

    cdef int check(self, tuple columns, int64_t rows) except -1:
        cdef int64_t i
        cdef Column column
        if columns and common_length(columns) != rows:
            raise ValueError(f"expected {rows} values")
        for i in range(self.count):
            if self.states[i].operation == COUNT_ROWS:
                continue
            column = columns[range(len(columns))[self.states[i].column]]
            if self.states[i].operation == ADD_COUNTS:
                require_kind(column, INT64, INT64)
            elif self.states[i].operation >= SUM:
                require_kind(column, OBJECT, NUMBER)
        return 0

    cdef int update(self, Rows rows, const uint32_t* ids, PyObject** columns, int64_t start,
                    int count) except -1 nogil:
        cdef int64_t tallies[TALLY_KEYS]
        cdef bint tallied = False, are_few = rows.count <= min(TALLY_KEYS, count // 8)
        cdef int64_t i, row
        cdef int tag
        cdef Rows cells = rows
        cdef PyObject* column
        for i in range(self.count):
            if self.states[i].operation < SUM:
                continue
            cells.first, column = rows.first + self.states[i].offset, columns[self.states[i].column]
            if are_few and self.states[i].operation == SUM and (<Column>column).valid == NULL:
                tag = _tally(<Column>column, ids, start, count, tallies, cells)
                tallied = are_few = tag != TAG_EMPTY
                if tallied:
                    self._add_tallies(i, cells, tallies, tag)
                    continue
            self._update(i, cells, ids, <Column>column, start, count)
        for i in range(self.count):
            if self.states[i].operation >= SUM:
                continue
            cells.first = rows.first + self.states[i].offset
            if self.states[i].operation != COUNT_ROWS:
                column = columns[self.states[i].column]
                if self.states[i].operation == ADD_COUNTS or (<Column>column).valid:
                    self._update(i, cells, ids, <Column>column, start, count)
                    continue
            for row in range(rows.count if tallied else 0):
                (<int64_t*>(cells.first + row * rows.size))[0] += tallies[row] & COUNT_MASK
            for row in range(0 if tallied else count):
                (<int64_t*>(cells.first + ids[row] * rows.size))[0] += 1
        return 0

    cdef int _add_tallies(self, int64_t state, Rows cells, const int64_t* tallies,
                          int tag) except -1 nogil:
        cdef int64_t row
        cdef Number* cell
        cdef Number total
        for row in range(cells.count):
            cell = <Number*>(cells.first + row * cells.size)
            total = make_number(tallies[row] >> COUNT_BITS, tag - 1)
            if tallies[row] & COUNT_MASK and unlikely(not add_numbers(cell, total)):
                with gil:
                    self._combine_slowly(state, row, cell, number_to_object(total))
        return 0

    cdef int _update(self, int64_t state, Rows cells, const uint32_t* ids, Column column,
                     int64_t start, int count) except -1 nogil:
        cdef Operation operation = self.states[state].operation
        cdef Number* cell
        cdef Number value
        cdef int i = 0
        if operation < SUM:
            for i in range(count):
                (<int64_t*>(cells.first + ids[i] * cells.size))[0] += (
                    (<int64_t*>column.data)[start + i] if operation == ADD_COUNTS
                    else 1 - <int64_t>column.is_missing(start + i))
            return 0
        while i < count:
            if operation == SUM and column.kind == NUMBER:
                i = _add_alike(cells, ids, column, NUMBER, start, i, count)
            elif operation == SUM and holds_integers(column.kind):
                i = _add_alike(cells, ids, column, INT64, start, i, count)
            elif operation == SUM and column.kind == FLOAT64:
                i = _add_alike(cells, ids, column, FLOAT64, start, i, count)
            elif operation != SUM and column.kind == NUMBER:
                i = _compare_alike(cells, ids, column, NUMBER, operation, start, i, count)
            elif operation != SUM and holds_integers(column.kind):
                i = _compare_alike(cells, ids, column, INT64, operation, start, i, count)
            elif operation != SUM and holds_doubles(column.kind):
                i = _compare_alike(cells, ids, column, FLOAT64, operation, start, i, count)
            if i < count and not column.is_missing(start + i):
                cell = <Number*>(cells.first + ids[i] * cells.size)
                value = (box_number(column.data + column.starts[start + i])
                         if column.kind == OBJECT else number_at(column, start + i))
                if unlikely(tag_of(value) == TAG_EMPTY or not _combine(operation, cell, value)):
                    with gil:
                        self._combine_slowly(state, ids[i], cell, object_at(column, start + i))
                if column.kind == FLOAT32 and operation == SUM:
                    cell[0] = wrap_double(<float>unwrap_double(cell[0]))
            i += 1
        return 0

    cdef int _combine_slowly(self, int64_t state, uint32_t row, Number* cell,
                             object value) except -1:
        cdef Number number = 0
        cdef Operation operation = self.states[state].operation
        if not object_to_number(value, &number) or not _combine(operation, cell, number):
            self.wide[state, row] = _combine_objects(operation, self.wide.get((state, row)), value)
        return 0

    cdef tuple new_columns(self, int64_t rows):
        return tuple([filled_column(INT64 if self.states[i].operation < SUM else NUMBER, rows)
                      for i in range(self.count)])

    cdef int copy(self, Rows rows, const uint32_t* ids, int64_t start, int64_t stop,
                  PyObject** columns) except -1 nogil:
        """Fill these places in the columns, from the same rows if `ids` is NULL."""
        cdef int64_t i, at
        cdef const uint8_t* cell
        cdef uint8_t* out
        for i in range(self.count):
            out = (<Column>columns[i]).data
            for at in range(start, stop):
                cell = rows.first + self.states[i].offset + (ids[at] if ids else at) * rows.size
                if self.states[i].operation < SUM:
                    (<int64_t*>out)[at] = (<int64_t*>cell)[0]
                else:
                    (<Number*>out)[at] = (<Number*>cell)[0]
                    if unlikely(cell[0] == TAG_EMPTY):
                        (<Column>columns[i]).mark_missing(at)
        return 0

    cdef list widened(self, tuple narrow, const uint32_t* ids):
        """The copied columns, with what had outgrown its cell."""
        cdef list columns = list(narrow)
        cdef int64_t i, at
        for i in range(self.count if self.wide else 0):
            wide = {}
            for at in range(len(narrow[i]) if self.states[i].operation >= SUM else 0):
                if (rest := self.wide.get((i, ids[at] if ids else at))) is not None:
                    wide[at] = _combine_objects(self.states[i].operation, narrow[i][at], rest)
            if wide:
                columns[i] = with_wide(narrow[i], wide)
        return columns


cdef int _tally(Column column, const uint32_t* ids, int64_t start, int64_t count, int64_t* tallies,
                Rows cells) noexcept nogil:
    """Return the values' tag, or TAG_EMPTY unless they are exact, small and of one scale."""
    cdef const uint64_t* words = <const uint64_t*>(column.data + start * column.width)
    cdef uint64_t* sums = <uint64_t*>tallies
    cdef uint64_t half = <uint64_t>1 << VALUE_BITS - 1, spread = 0, unlike = 0, tag = TAG_INTEGER
    cdef int64_t i
    for i in range(cells.count):
        if cells.first[i * cells.size] == TAG_DOUBLE:  # It is rounded after each value.
            return TAG_EMPTY
        sums[i] = 0
    if holds_integers(column.kind):
        for i in range(count):
            spread |= words[i] + half
            sums[ids[i]] += (words[i] << COUNT_BITS) + 1
    elif column.kind == NUMBER and <uint8_t>words[0] != TAG_DOUBLE:
        tag = <uint8_t>words[0]
        for i in range(count):
            spread |= words[2 * i] + (half << 8) - tag
            unlike |= words[2 * i + 1] ^ <uint64_t>(<int64_t>words[2 * i] >> 63)
            sums[ids[i]] += (words[2 * i] - tag << COUNT_BITS - 8) + 1
        unlike, spread = unlike | <uint8_t>spread, spread >> 8
    else:
        return TAG_EMPTY
    return TAG_EMPTY if unlike or spread >> VALUE_BITS else tag


cdef inline int _add_alike(Rows cells, const uint32_t* ids, Column column, Kind kind,
                           int64_t start, int i, int count) noexcept nogil:
    """Add while each value has its sum's tag, and return the first row that does not."""
    cdef const uint8_t* data = column.data + start * column.width
    cdef const uint8_t* valid = column.valid + start if column.valid else NULL
    cdef Number* cell
    cdef Number value, total
    while i < count:
        cell = <Number*>(cells.first + ids[i] * cells.size)
        if unlikely(valid != NULL) and not valid[i]:
            pass
        elif kind == FLOAT64:
            if unlikely((<uint8_t*>cell)[0] != TAG_DOUBLE):
                break
            (<double*>cell)[1] += (<double*>data)[i]
        else:
            value = (<Number*>data)[i] if kind == NUMBER else make_number((<int64_t*>data)[i], 0)
            total = cell[0]
            if unlikely(tag_of(total) != tag_of(value)):
                if tag_of(total) != TAG_EMPTY or tag_of(value) == TAG_DOUBLE:
                    break
                total = tag_of(value)
            if unlikely(tag_of(value) == TAG_DOUBLE
                        or add_overflows(total, value - tag_of(value), &total)):
                break
            cell[0] = total
        i += 1
    return i


cdef inline int _compare_alike(Rows cells, const uint32_t* ids, Column column, Kind kind,
                               Operation operation, int64_t start, int i, int count) noexcept nogil:
    """Pass over values that are no new extreme, and return the first row that may be one."""
    cdef const uint8_t* data = column.data + start * column.width
    cdef Number value, extreme
    cdef uint64_t real, bound
    cdef bint may_be
    while i < count:
        extreme = (<Number*>(cells.first + ids[i] * cells.size))[0]
        if kind == FLOAT64:
            real, bound = ordered_bits((<double*>data)[i]), ordered_bits(unwrap_double(extreme))
            may_be = tag_of(extreme) != TAG_DOUBLE or (
                real < bound if operation == MIN else real > bound)
        else:
            value = (<Number*>data)[i] if kind == NUMBER else make_number((<int64_t*>data)[i], 0)
            may_be = tag_of(value) != tag_of(extreme) or tag_of(value) == TAG_DOUBLE or (
                value < extreme if operation == MIN else value > extreme)
        if unlikely(may_be) and not column.is_missing(start + i):
            break
        i += 1
    return i


cdef inline bint _combine(Operation operation, Number* cell, Number value) noexcept nogil:
    cdef int order
    if operation == SUM:
        return add_numbers(cell, value)
    if likely(tag_of(cell[0]) == tag_of(value) != TAG_DOUBLE):
        if value < cell[0] if operation == MIN else value > cell[0]:
            cell[0] = value
        return True
    order = 0 if tag_of(cell[0]) == TAG_EMPTY else compare_numbers(value, cell[0])
    # Of 1.5 and 1.50 the longer wins, whichever came first.
    if (order < 0) == (operation == MIN) if order else tag_of(value) > tag_of(cell[0]):
        cell[0] = value
    return True


cdef object _combine_objects(Operation operation, object a, object b):
    if a is None or b is None:
        return b if a is None else a
    if operation == SUM:
        return add_exactly(a, b)
    if a == b:
        return max(a, b, key=_printed_length)
    return min(a, b) if operation == MIN else max(a, b)


def _printed_length(number):
    return len(str(number))


def fold_groups(Batch batch not None, operations, earlier=None):
    cdef _States states = _States(operations)
    cdef int64_t groups = batch.keys.length, group = 0, start = 0
    cdef Buffer held = Buffer(groups * states.size)
    cdef Rows rows = Rows(held.data, states.size, groups)
    cdef const int64_t* bounds = <const int64_t*>batch.bounds.data
    cdef PyObject** columns = tuple_items(batch.values)
    cdef tuple folded = states.new_columns(groups)
    cdef PyObject** targets = tuple_items(folded)
    cdef uint32_t ids[TALLY_ROWS]
    cdef int i, count
    states.check(batch.values, batch.records)
    memset(held.data, 0, held.size)
    if earlier is not None and groups:
        _restore(states, rows, earlier)
    with nogil:
        while start < batch.records:
            count = min(TALLY_ROWS, batch.records - start)
            for i in range(count):
                group += start + i == bounds[group + 1]
                ids[i] = group
            states.update(rows, ids, columns, start, count)
            start += count
        states.copy(rows, NULL, 0, groups, targets)
    return states.widened(folded, NULL)


cdef int _restore(_States states, Rows rows, object earlier) except -1:
    cdef int64_t i
    cdef uint8_t* cell
    for i in range(states.count):
        cell, value = rows.first + states.states[i].offset, earlier[i][0]
        if states.states[i].operation < SUM:
            (<int64_t*>cell)[0] = value
        elif value is not None:
            states._combine_slowly(i, 0, <Number*>cell, value)
    return 0
